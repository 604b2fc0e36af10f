"""Operations on a Polars series that avoid a query's fixed cost, which dominates a small input."""

from collections.abc import Mapping

import numpy as np
import polars as pl

from lookalike.core.regex.matching import match_patterns
from lookalike.core.strings import MAX_SMALL_ROW_COUNT, PackedStrings, is_small_series

_POLARS_TYPES = {np.dtype("u4"): pl.UInt32, np.dtype("i8"): pl.Int64, np.dtype("f8"): pl.Float64}


def match_strings(strings: pl.Series, pattern: str) -> np.ndarray:
    """Return whether each string contains a match; False for a null.

    `pattern` must have the syntax of `core/regex`.
    """
    if is_small_series(strings) and not strings.has_nulls():
        return match_patterns(PackedStrings.from_series(strings), (pattern,)).astype(bool)
    is_match = strings.str.contains(pattern)
    return (is_match.fill_null(False) if is_match.has_nulls() else is_match).to_numpy()


def find_matching_rows(strings: pl.Series, pattern: str) -> np.ndarray:
    """Return the indices at which `match_strings` is True."""
    return match_strings(strings, pattern).nonzero()[0]


def take_rows(values: pl.Series, indices: np.ndarray) -> pl.Series:
    """Return `values[indices]` for non-negative integer `indices`."""
    if len(indices) == len(values) and (indices[1:] > indices[:-1]).all():
        return values.clone()
    return values[build_series("", indices.astype(np.uint32))]


def build_series(name: str, values: np.ndarray) -> pl.Series:
    """Return a series of the one-dimensional array `values`, in which NaN becomes null."""
    if len(values) > MAX_SMALL_ROW_COUNT or values.dtype not in _POLARS_TYPES:
        return pl.Series(name, values, nan_to_null=True)
    # Converting an array has a larger fixed cost, and imports `numpy.ma`.
    items = values.tolist()
    if values.dtype.kind == "f":
        items = [item if item == item else None for item in items]
    return pl.Series(name, items, _POLARS_TYPES[values.dtype])


def build_frame(columns: Mapping[str, pl.Series]) -> pl.DataFrame:
    """Return `pl.DataFrame(columns)`, which is several times as slow for a dict as for a list."""
    return pl.DataFrame([column.alias(name) for name, column in columns.items()])
