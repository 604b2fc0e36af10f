"""Vectorized analysis of the quotes in delimited text. All `data` starts at the start of a row."""

import re

import numpy as np


def find_last_row_end(data: bytes, separator: str, line_end: bytes) -> int | None:
    """Return the offset after the last complete row; None if an unquoted cell contains a quote."""
    end = data.rfind(line_end) + 1
    values = np.frombuffer(data, np.uint8, end)
    quote_offsets = _find_offsets(values, b'"')
    opening, closing = quote_offsets[::2], quote_offsets[1::2]
    is_boundary = np.zeros(256, bool)
    is_boundary[list(f'"\r\n{separator}'.encode())] = True
    if not (is_boundary[values[opening - 1]].all() and is_boundary[values[closing + 1]].all()):
        return None
    while (quote_count := np.searchsorted(quote_offsets, end)) % 2:
        end = data.rfind(line_end, 0, quote_offsets[quote_count - 1]) + 1
    return end


def has_rows_inside_quotes(data: bytes, separator: str, line_end: bytes, width: int) -> bool:
    """Return whether some lines start inside quotes, and all of those have `width` cells."""
    values = np.frombuffer(data, np.uint8)
    line_ends = _find_offsets(values, line_end)
    is_inside = np.searchsorted(_find_offsets(values, b'"'), line_ends[:-1]) % 2 == 1
    is_inside &= np.diff(line_ends) > len(b"\r\n")
    if not is_inside.any():
        return False
    cell_counts = np.diff(np.searchsorted(_find_offsets(values, separator.encode()), line_ends)) + 1
    is_indented = values[line_ends[:-1] + 1] <= ord(" ")
    return bool(((cell_counts == width) & ~is_indented)[is_inside].all())


def has_backslash_escapes(data: bytes, separator: str, line_end: bytes) -> bool:
    r"""Return whether the quoting is valid only if `\"` is an escape, as R and Spark write it."""
    if b'\\"' not in data or find_last_row_end(data, separator, line_end) is not None:
        return False
    converted = convert_backslash_escapes(data.decode(errors="replace")).encode()
    return find_last_row_end(converted, separator, line_end) is not None


def convert_backslash_escapes(text: str) -> str:
    r"""Replace `\"` with the standard `""`, and `\\` with one backslash."""
    return re.sub(r'\\([\\"])', lambda escape: '""' if escape[1] == '"' else "\\", text)


def _find_offsets(values: np.ndarray, character: bytes) -> np.ndarray:
    """Return the indices at which the byte array `values` equals `character`."""
    return np.flatnonzero(values == ord(character))
