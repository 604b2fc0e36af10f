"""Per-row counts of a ragged array, and their product with a dense matrix."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from lookalike.core import sparse
from lookalike.core.jit import JitKernel, view_as_unsigned
from lookalike.core.kernel_abi import prefetch_row

_BLOCK_SIZE = 1024
_MIN_WIDE_COLUMN_COUNT = 16


class SparseRows(NamedTuple):
    """The arrays of a CSR matrix with unsorted int32 `indices`, named as in SciPy."""

    data: np.ndarray
    indices: np.ndarray
    indptr: np.ndarray
    column_count: int

    def to_csr(self) -> sparse.csr_array:
        """Return the SciPy matrix of these arrays."""
        shape = len(self.indptr) - 1, self.column_count
        return sparse.csr_array((self.data, self.indices, self.indptr), shape)

    def multiply(self, dense: np.ndarray, is_squared: bool = False) -> np.ndarray:
        """Return the float64 product with `dense`; with `is_squared`, that of the squared entries.

        Unlike SciPy, this sums in float64 without converting either operand.
        """
        if len(dense) != self.column_count:
            raise ValueError(f"dense must have {self.column_count} rows, got {len(dense)}")
        products = np.empty((len(self.indptr) - 1, dense.shape[1]))
        entries = self.data, view_as_unsigned(self.indices), view_as_unsigned(self.indptr)
        kernel = _multiply_rows if dense.shape[1] < _MIN_WIDE_COLUMN_COUNT else _multiply_wide_rows
        kernel(*entries, np.ascontiguousarray(dense), is_squared, products)
        return products


@JitKernel
def _multiply_rows(
    values: np.ndarray,
    columns: np.ndarray,
    offsets: np.ndarray,
    dense: np.ndarray,
    is_squared: int,
    products: np.ndarray,
) -> int:
    """Fill `products` for `SparseRows.multiply`, four columns at a time, summing in registers."""
    last = dense.shape[1] - 1
    for row in range(len(offsets) - 1):
        for first in range(0, last + 1, 4):
            a, b = first & 0xFFFFFFFF, min(first + 1, last) & 0xFFFFFFFF
            c, d = min(first + 2, last) & 0xFFFFFFFF, min(first + 3, last) & 0xFFFFFFFF
            sum_a = sum_b = sum_c = sum_d = 0.0
            for entry in range(offsets[row], offsets[row + 1]):
                column, value = columns[entry], values[entry] * 1.0
                prefetch_row(dense, columns[min(entry + 24, len(columns) - 1) & 0xFFFFFFFF])
                value = value * value if is_squared else value
                sum_a += value * dense[column, a]
                sum_b += value * dense[column, b]
                sum_c += value * dense[column, c]
                sum_d += value * dense[column, d]
            products[row, a], products[row, b] = sum_a, sum_b
            products[row, c], products[row, d] = sum_c, sum_d
    return 0


@JitKernel
def _multiply_wide_rows(
    values: np.ndarray,
    columns: np.ndarray,
    offsets: np.ndarray,
    dense: np.ndarray,
    is_squared: int,
    products: np.ndarray,
) -> int:
    """Fill `products` as `_multiply_rows` does, adding whole rows with vector instructions."""
    for row in range(len(offsets) - 1):
        for index in range(dense.shape[1]):
            products[row, index] = 0.0
        for entry in range(offsets[row], offsets[row + 1]):
            column, value = columns[entry], values[entry] * 1.0
            value = value * value if is_squared else value
            for index in range(dense.shape[1]):
                products[row, index] += value * dense[column, index]
    return 0


def count_row_values(
    values: np.ndarray, offsets: np.ndarray, value_count: int, dtype: type = np.float64
) -> SparseRows:
    """Return (row_count, value_count) counts of each ragged row, in order of first occurrence."""
    capacity = min(len(values), (len(offsets) - 1) * value_count)
    columns = np.empty(capacity + 1, np.int32)
    counts: np.ndarray = np.empty(capacity + 1, dtype)
    row_offsets = np.zeros(len(offsets), dtype=np.int32)
    accumulator = np.empty(value_count, dtype=np.int32)
    accumulator[values if 10 * len(values) < value_count else slice(None)] = 0
    buffers = accumulator, np.empty(_BLOCK_SIZE, dtype=np.uint8)
    outputs = view_as_unsigned(columns), counts, row_offsets
    size = _count_values(view_as_unsigned(values), offsets, *buffers, *outputs)
    return SparseRows(counts[:size], columns[:size], row_offsets, value_count)


@JitKernel
def _count_values(
    values: np.ndarray,
    offsets: np.ndarray,
    accumulator: np.ndarray,
    is_new: np.ndarray,
    columns: np.ndarray,
    counts: np.ndarray,
    row_offsets: np.ndarray,
) -> int:
    """Fill the CSR arrays of `count_row_values`, and return the entry count."""
    size = 0
    for row in range(len(offsets) - 1):
        for start in range(offsets[row], offsets[row + 1], _BLOCK_SIZE):
            block = values[start : min(start + _BLOCK_SIZE, offsets[row + 1])]
            # In one loop, each store to `columns` would wait for a cache miss.
            for index in range(len(block)):
                count = accumulator[block[index]]
                accumulator[block[index]], is_new[index] = count + 1, count == 0
            for index in range(len(block)):
                columns[size & 0xFFFFFFFF] = block[index]
                size += is_new[index]
        for index in range(row_offsets[row], size):
            column = columns[index & 0xFFFFFFFF]
            counts[index & 0xFFFFFFFF], accumulator[column] = accumulator[column], 0
        row_offsets[row + 1] = size
    return size
