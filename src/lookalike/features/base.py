"""The input and output types of feature extractors."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Literal

import numpy as np
import polars as pl

from lookalike.core import sparse
from lookalike.core.definitions import array_dataclass
from lookalike.text.tokenized_corpus import TokenizedCorpus

RowUnit = Literal["author", "document"]


@array_dataclass
class FeatureMatrix:
    """A matrix with named columns and one row per author or document, as `by` says.

    `values` is sparse for term counts. Otherwise it is dense, with NaN where nothing matched.
    """

    names: Sequence[str] | pl.Series
    values: np.ndarray | sparse.csr_array
    by: RowUnit = "author"

    def __getitem__(self, name: str) -> np.ndarray:
        column = self.values[:, [list(self.names).index(name)]]
        return (column if isinstance(column, np.ndarray) else column.toarray()).ravel()


FeatureExtractor = Callable[[TokenizedCorpus], FeatureMatrix]


@array_dataclass
class FeatureSet:
    """The features that a method exports.

    Attributes:
        extractors: Extractors whose column names do not depend on the input.
        open_vocabulary_extractor: Counts every term of its input by author, for later selection.
        missing_lexicons: Lexicons whose columns are omitted.
    """

    extractors: Sequence[FeatureExtractor]
    open_vocabulary_extractor: FeatureExtractor | None = None
    missing_lexicons: Sequence[str] = ()


def stack_features(matrices: Sequence[FeatureMatrix], row_count: int) -> FeatureMatrix:
    """Concatenate the columns of zero or more dense matrices with one row per author."""
    names = [name for matrix in matrices for name in matrix.names]
    values = np.hstack([np.empty((row_count, 0)), *(matrix.values for matrix in matrices)])
    return FeatureMatrix(names, values)
