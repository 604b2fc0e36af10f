"""Array helpers. A ragged array is flat `values` and `offsets` of shape (row_count + 1,)."""

from __future__ import annotations

from itertools import pairwise
from typing import Literal, get_args

import numpy as np

from lookalike.core import sparse
from lookalike.core.jit import JitKernel, view_as_unsigned

Reduction = Literal["sum", "mean", "min", "max"]


def compute_offsets(lengths: np.ndarray) -> np.ndarray:
    """Return the start of each row with the given `lengths`, followed by the end of the last."""
    offsets = np.zeros(len(lengths) + 1, dtype=np.int64)
    np.add.accumulate(lengths, dtype=np.int64, out=offsets[1:])
    return offsets


def concatenate_ranges(starts: np.ndarray, stops: np.ndarray) -> np.ndarray:
    """Return the concatenation of `range(start, stop)` for each pair."""
    offsets = compute_offsets(stops - starts)
    return np.arange(offsets[-1]) + np.repeat(starts - offsets[:-1], stops - starts)


def split_row_ranges(offsets: np.ndarray, batch_size: int) -> list[tuple[int, int]]:
    """Return one or more `(start, stop)` row ranges of about `batch_size` values each."""
    if offsets[-1] <= batch_size:
        return [(0, len(offsets) - 1)]
    splits = np.searchsorted(offsets, np.arange(batch_size, offsets[-1], batch_size))
    return list(pairwise(sorted({0, len(offsets) - 1, *splits.tolist()})))


def build_membership_matrix(group_ids: np.ndarray, weights: np.ndarray) -> sparse.csr_array:
    """Return the (group_count, row_count) matrix that computes each group's weighted row sum."""
    rows = np.arange(len(group_ids), dtype=np.int32)
    return sparse.csr_array((weights, (group_ids.astype(np.int32), rows)))


def reduce_segments(
    values: np.ndarray, offsets: np.ndarray, reduction: Reduction, rows: np.ndarray | None = None
) -> np.ndarray:
    """Reduce `values[offsets[i]:offsets[i + 1]]` along axis 0 for each i, skipping NaN.

    A segment without a number gives NaN, even as a sum. `offsets` must cover all items. With
    `rows`, the items are `values[rows]`, which is never materialized.
    """
    table = np.ascontiguousarray(values[:, None] if values.ndim == 1 else values, dtype=np.float64)
    rows = np.arange(len(table), dtype=np.int32) if rows is None else rows
    if offsets[-1] > len(rows):
        raise ValueError(f"offsets must end at the item count {len(rows)}, got {offsets[-1]}")
    reduced = np.empty((len(offsets) - 1, table.shape[1]))
    indices = view_as_unsigned(np.ascontiguousarray(rows)), offsets.astype(np.int64)
    _reduce_items(table, *indices, get_args(Reduction).index(reduction), reduced)
    return reduced[:, 0] if values.ndim == 1 else reduced


@JitKernel
def _reduce_items(
    table: np.ndarray, rows: np.ndarray, offsets: np.ndarray, reduction: int, reduced: np.ndarray
) -> int:
    """Fill `reduced` for `reduce_segments`. `reduction` is an index into `Reduction`."""
    for segment in range(len(offsets) - 1):
        for column in range(table.shape[1]):
            total, minimum, maximum, count = 0.0, np.inf, -np.inf, 0
            for row in rows[offsets[segment] : offsets[segment + 1]]:
                value = table[row, column]
                total += value if value == value else 0.0
                minimum = value if value < minimum else minimum
                maximum = value if value > maximum else maximum
                count += value == value
            results = total, total / max(count, 1), minimum, maximum
            reduced[segment, column] = results[reduction] if count else np.nan
    return 0


def gather_rows(
    values: np.ndarray, offsets: np.ndarray, rows: np.ndarray, group_offsets: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Concatenate `rows` of a ragged array; return the values and `group_offsets` into them.

    The given `group_offsets` index `rows`, from 0 to its length.
    """
    size = _sum_row_lengths(offsets, view_as_unsigned(rows))
    output = np.empty(size + 2, dtype=values.dtype)
    output_offsets = np.zeros(len(group_offsets), dtype=np.int64)
    padded = np.append(values, np.zeros(2, dtype=values.dtype))
    index_arrays = map(view_as_unsigned, (offsets, rows, group_offsets))
    _copy_rows(padded, *index_arrays, output, output_offsets)
    return output[:size], output_offsets


@JitKernel
def _sum_row_lengths(offsets: np.ndarray, rows: np.ndarray) -> int:
    """Return the total length of `rows` of a ragged array."""
    size, ends = 0, offsets[1:]
    for row in rows:
        size += ends[row] - offsets[row]
    return size


@JitKernel
def _copy_rows(
    values: np.ndarray,
    offsets: np.ndarray,
    rows: np.ndarray,
    group_offsets: np.ndarray,
    output: np.ndarray,
    output_offsets: np.ndarray,
) -> int:
    """Fill the outputs of `gather_rows`. `values` and `output` need two elements of padding."""
    size = 0
    for group in range(len(group_offsets) - 1):
        for position in range(group_offsets[group], group_offsets[group + 1]):
            row = rows[position]
            start = offsets[row]
            length = offsets[row + 1] - start
            # Most rows have one or two values. Always copying two avoids a branch.
            output[size], output[size + 1] = values[start], values[start + 1]
            for index in range(2, length):
                output[size + index] = values[start + index]
            size += length
        output_offsets[group + 1] = size
    return size


def count_row_categories(
    values: np.ndarray, offsets: np.ndarray, categories: np.ndarray, category_count: int
) -> np.ndarray:
    """Return (row_count, category_count) counts of `categories[value]` in each ragged row."""
    counts = np.zeros((len(offsets) - 1, category_count), dtype=np.int64)
    _count_categories(view_as_unsigned(values), offsets, categories, counts)
    return counts


@JitKernel
def _count_categories(
    values: np.ndarray, offsets: np.ndarray, categories: np.ndarray, counts: np.ndarray
) -> int:
    """Fill `counts` for `count_row_categories`."""
    for row in range(len(offsets) - 1):
        for value in values[offsets[row] : offsets[row + 1]]:
            counts[row, categories[value]] += 1
    return 0
