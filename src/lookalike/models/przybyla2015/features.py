"""The input features of both stages, for one language."""

from dataclasses import dataclass
from typing import Self

import numpy as np
import polars as pl
from scipy import sparse

from lookalike.features import przybyla2015
from lookalike.features.base import FeatureMatrix, stack_features
from lookalike.features.lexicons.selection import LexiconSelection
from lookalike.text.tokenized_corpus import TokenizedCorpus


@dataclass(frozen=True)
class AuthorFeatures:
    """One row per author: `dense` style and lexicon features (NaN if undefined), lemma counts."""

    dense: np.ndarray
    lemma_counts: sparse.csr_array

    @classmethod
    def from_corpus(
        cls, texts: TokenizedCorpus, dense: FeatureMatrix, lemmas: pl.Series, language: str | None
    ) -> Self:
        """Count `lemmas` in `texts`, and pair the counts with `dense`."""
        counts = sparse.csr_array((len(texts), 0), dtype=np.int32)
        if len(lemmas):  # A model without a first stage need not load the lemmatizer.
            counts = przybyla2015.count_lemmas(texts, lemmas, language)
        return cls(np.asarray(dense.values), counts)

    def __len__(self) -> int:
        return len(self.dense)

    def __getitem__(self, rows: np.ndarray | slice) -> "AuthorFeatures":
        return AuthorFeatures(self.dense[rows], self.lemma_counts[rows])


def extract_dense_features(
    texts: TokenizedCorpus, language: str | None, lexicons: LexiconSelection
) -> FeatureMatrix:
    """Return the style and lexicon features, treating all `texts` as written in `language`."""
    style_values = przybyla2015.compute_text_features(texts, language)
    style = FeatureMatrix(przybyla2015.TEXT_FEATURE_NAMES, style_values)
    lexicon_scores = przybyla2015.extract_lexicon_features(texts, language, lexicons)
    return stack_features([style, lexicon_scores], len(texts))


def compute_column_means(values: np.ndarray) -> np.ndarray:
    """Return each column's mean ignoring NaN, or 0 if it is all NaN."""
    return np.nansum(values, axis=0) / np.maximum((~np.isnan(values)).sum(axis=0), 1)


def impute_missing(values: np.ndarray, means: np.ndarray) -> np.ndarray:
    """Return `values` with each NaN replaced by its column's entry in `means`."""
    return np.where(np.isnan(values), means, values)
