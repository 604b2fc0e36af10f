"""Sublinear tf-idf weighting of term counts."""

from __future__ import annotations

from typing import TypeVar

import numpy as np

from lookalike.core import sparse
from lookalike.core.arrays import split_row_ranges
from lookalike.core.sparse_rows import SparseRows

_ENTRY_BATCH_SIZE = 4_000_000

Counts = TypeVar("Counts", bound="sparse.csr_array | SparseRows")


def apply_sublinear_tf(counts: Counts) -> Counts:
    """Replace each stored count with 1 + log(count) in place, and return `counts`."""
    np.add(np.log(counts.data, out=counts.data), 1, out=counts.data)
    return counts


def count_column_entries(matrix: sparse.csr_array) -> np.ndarray:
    """Return the number of stored entries per column: a count matrix's document frequencies."""
    totals = np.zeros(matrix.shape[1], dtype=np.int64)
    for start in range(0, matrix.nnz, _ENTRY_BATCH_SIZE):
        totals += np.bincount(matrix.indices[start : start + _ENTRY_BATCH_SIZE], None, len(totals))
    return totals


def compute_idf(counts: sparse.csr_array) -> np.ndarray:
    """Return each column's smoothed inverse document frequency, as float32."""
    idf = 1 + np.log((1 + counts.shape[0]) / (1 + count_column_entries(counts)))
    return idf.astype(np.float32)


def normalize_rows(matrix: sparse.csr_array, column_weights: np.ndarray) -> sparse.csr_array:
    """Multiply by `column_weights` and L2-normalize each nonempty row in place; return `matrix`."""
    for start, stop in split_row_ranges(matrix.indptr, _ENTRY_BATCH_SIZE):
        offsets = matrix.indptr[start : stop + 1]
        entries = slice(offsets[0], offsets[-1])
        values = matrix.data[entries]
        values *= column_weights.take(matrix.indices[entries])
        squares = np.add.reduceat(np.append(values * values, 0), offsets[:-1] - offsets[0])
        values /= np.repeat(np.sqrt(np.maximum(squares, 1e-30), dtype=np.float32), np.diff(offsets))
    return matrix
