"""The vocabulary, idf and word embeddings of one language, which are fitted without labels."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
import polars as pl
from scipy import sparse

from lookalike.features.ngrams import NgramVocabulary, select_ngrams
from lookalike.features.tfidf import apply_sublinear_tf, count_column_entries, normalize_rows
from lookalike.models.ngram_scorer import NgramScorer, sum_scorers
from pretraining.sources import Source
from pretraining.term_classes import build_class_vocabulary, encode_term_classes

MIN_PERSON_COUNT = 20
CLASS_KEY = "term classes"
_MAX_UNIGRAM_COUNT, _MAX_BIGRAM_COUNT = 25_000, 40_000
_COMMON_WORD_COUNT = 30_000
_BIGRAM_IDF_MULTIPLIER = 0.65
_IDF_EXPONENT = 1.5
_PLATFORM_TERM_PATTERN = r"<user>|<url>|<edge>|(?:^| )(?:rt|via)(?: |$)"


@dataclass(frozen=True)
class FeatureSpace:
    """The corpora of one language as tf-idf vectors and as sums of word embeddings.

    Attributes:
        embeddings: By embedding model, centered (unigrams, dimensions).
        class_signs: The result of `encode_term_classes`.
        features: By corpus, the tf-idf matrix of its rows: the authors, then the excerpts.
        embedded_authors: By embedding model and corpus, the authors' sums of `embeddings`; under
            `CLASS_KEY`, those of `class_signs`.
    """

    vocabulary: NgramVocabulary
    idf: np.ndarray
    embeddings: Mapping[str, np.ndarray]
    class_signs: np.ndarray
    features: Mapping[str, sparse.csr_array]
    embedded_authors: Mapping[str, Mapping[str, np.ndarray]]

    @classmethod
    def from_sources(
        cls,
        sources: Mapping[str, Source],
        common_words: Sequence[str],
        embed_words: Callable[[list[str]], Mapping[str, np.ndarray]],
        class_terms: pl.DataFrame,
    ) -> Self:
        """Return the space of the frequent terms of `sources`, and of the arguments' terms."""
        vocabulary = _select_vocabulary(list(sources.values()), common_words, class_terms)
        counts = {name: vocabulary.count_terms(source.texts) for name, source in sources.items()}
        # Corpora have equal weight, so a term that is common in a small one gets a low idf.
        rates = np.mean([count_column_entries(c) / c.shape[0] for c in counts.values()], axis=0)
        idf = (1 - np.log(rates + 1e-4)) ** _IDF_EXPONENT
        unigram_count = len(vocabulary.unigrams)
        idf[unigram_count:] *= _BIGRAM_IDF_MULTIPLIER
        idf[vocabulary.names.str.contains(_PLATFORM_TERM_PATTERN).to_numpy()] = 0
        idf = idf.astype(np.float16).astype(np.float32)
        features = {}
        for name, source in sources.items():
            rows = sparse.vstack([counts.pop(name), vocabulary.count_terms(source.excerpts)], "csr")
            features[name] = normalize_rows(apply_sublinear_tf(rows), idf)
        unigrams = {n: features[n][: len(s.texts), :unigram_count] for n, s in sources.items()}
        mean_row = np.mean([matrix.mean(axis=0) for matrix in unigrams.values()], axis=0)
        embeddings, embedded_authors = {}, {}
        words = vocabulary.unigrams.str.strip_prefix("#").to_list()
        for model, vectors in embed_words(words).items():
            # Centering removes the direction that identifies the language.
            embeddings[model] = (vectors - mean_row @ vectors / mean_row.sum()).astype(np.float32)
            embedded_authors[model] = {n: rows @ embeddings[model] for n, rows in unigrams.items()}
        class_signs = encode_term_classes(class_terms, vocabulary)
        embedded_authors[CLASS_KEY] = {
            name: features[name][: len(source.texts)] @ class_signs
            for name, source in sources.items()
        }
        return cls(vocabulary, idf, embeddings, class_signs, features, embedded_authors)


def _select_vocabulary(
    sources: Sequence[Source], common_words: Sequence[str], class_terms: pl.DataFrame
) -> NgramVocabulary:
    """Return the terms that enough people use within one corpus, then those of the other arguments.

    People are not summed across corpora, which may share some.
    """
    limits = MIN_PERSON_COUNT, _MAX_UNIGRAM_COUNT, _MAX_BIGRAM_COUNT
    parts = [select_ngrams(each.texts, np.arange(len(each.texts)), *limits) for each in sources]
    parts.append(NgramVocabulary(pl.Series(common_words), np.empty((0, 2), dtype=np.int32)))
    parts.append(build_class_vocabulary(class_terms))
    scorers = [NgramScorer(p, np.ones((len(p), 1)), np.ones((len(p), 1, 1))) for p in parts]
    return sum_scorers(scorers).vocabulary


def list_common_words(language: str) -> list[str]:
    """Return the most frequent alphabetic words of `language`, according to wordfreq."""
    from wordfreq import top_n_list

    return [word for word in top_n_list(language, _COMMON_WORD_COUNT) if word.isalpha()]
