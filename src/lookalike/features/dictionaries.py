"""Dictionary-based features: weighted term counts divided by text length, as in WWBP and LIWC."""

import os
from collections.abc import Sequence
from pathlib import Path
from typing import Literal

import numpy as np
import polars as pl
from scipy import sparse

from lookalike.core.events import log_warning
from lookalike.core.formatting import format_truncated_list
from lookalike.core.string_index import StringIndex
from lookalike.features.base import FeatureMatrix
from lookalike.features.lexicons.files import is_workbook, open_lexicon_file
from lookalike.features.lexicons.formats.category_columns import read_category_columns
from lookalike.features.lexicons.formats.liwc import is_section_delimiter, read_liwc
from lookalike.features.lexicons.formats.weighted import INTERCEPT_TERM, read_weighted_terms
from lookalike.features.phrase_matcher import PhraseMatcher
from lookalike.text.tokenized_corpus import TokenizedCorpus


class DictionaryScorer:
    """A feature extractor: intercept + sum(weight * count) / N per category, NaN if N is 0.

    `entries` has the columns term, category and score. With `wwbp` rules, N counts all tokens,
    matches may overlap, and the term `_intercept` is the intercept. With `liwc` rules, N counts
    words, a final `*` matches any suffix, and only the longest match counts.

    Sap et al. (2014), Developing age and gender predictive lexica over social media, EMNLP.
    """

    def __init__(
        self, entries: pl.DataFrame, categories: Sequence[str], rules: Literal["wwbp", "liwc"]
    ) -> None:
        self.names = list(categories)
        self._is_liwc = rules == "liwc"
        terms = entries["term"].unique(maintain_order=True)
        rows = StringIndex(terms).get_indices(entries["term"])
        columns = StringIndex(pl.Series(self.names)).get_indices(entries["category"])
        shape = (len(terms), len(categories))
        weights = sparse.csr_array((entries["score"].to_numpy(), (rows, columns)), shape)
        is_intercept = (terms == INTERCEPT_TERM).to_numpy() & (not self._is_liwc)
        self._intercepts = weights[is_intercept].sum(axis=0)
        self._weights = weights[~is_intercept]
        self.matcher = PhraseMatcher(terms.filter(~is_intercept), stems=self._is_liwc)

    def __call__(self, texts: TokenizedCorpus) -> FeatureMatrix:
        scores = [self._score_batch(batch) for batch in texts.split_batches()]
        return FeatureMatrix(self.names, np.vstack(scores))

    def _score_batch(self, texts: TokenizedCorpus) -> np.ndarray:
        """Return the scores, shape (author_count, category_count)."""
        if self._is_liwc:
            counts = [
                self.matcher.find_matches(texts).count_terms(self._weights.shape[0], "author")
            ]
        else:
            counts = [
                each.to_csr() for each in self.matcher.count_overlapping(texts) if len(each.data)
            ]
        sums = sum(((each @ self._weights).toarray() for each in counts), np.zeros(len(self.names)))
        lengths = texts.word_counts if self._is_liwc else texts.token_counts
        return self._intercepts + sums / np.where(lengths > 0, lengths, np.nan)[:, None]


def read_dictionary(path: str | os.PathLike[str]) -> DictionaryScorer:
    """Read a LIWC `.dic` file, or a table with a row or a column per category."""
    file = open_lexicon_file(Path(path).expanduser())
    delimiter_count = 0 if is_workbook(file) else sum(map(is_section_delimiter, file.read_lines()))
    if delimiter_count >= 2 or file.name.endswith(".dic"):
        scorer = DictionaryScorer(*read_liwc(file), rules="liwc")
    elif table := read_category_columns(file):
        scorer = DictionaryScorer(
            table.entries, table.categories, "liwc" if table.is_liwc else "wwbp"
        )
    else:
        entries = read_weighted_terms(file)
        categories = entries["category"].unique(maintain_order=True).to_list()
        scorer = DictionaryScorer(entries, categories, rules="wwbp")
        if len(stems := entries["term"].filter(entries["term"].str.contains(r"^\w+\*$"))):
            examples = format_truncated_list(stems)
            log_warning(f"{path}: a `*` is literal here ({examples}). Only a .dic has stems.")
    if len(masked := scorer.matcher.unmatchable_terms):
        log_warning(
            f"{path}: handles, addresses and phone numbers are masked in texts, so these terms"
            f" match nothing: {format_truncated_list(masked)}."
        )
    return scorer
