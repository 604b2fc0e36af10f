"""Strings as spans of one UTF-8 buffer: the form in which kernels read and write them."""

from collections.abc import Iterable
from functools import cached_property

import numpy as np
import polars as pl

from lookalike.core.definitions import array_dataclass
from lookalike.core.jit import JitKernel
from lookalike.core.kernel_abi import prefetch_row

# Follows the last string of a buffer, so that a kernel may read whole words beyond its end.
PADDING = b" " * 64
_NEWLINE = 10
MAX_SMALL_ROW_COUNT, _MAX_SMALL_BYTES = 500, 50_000
_BYTE_LISTS = pl.List(pl.UInt8)


@array_dataclass
class PackedStrings:
    """A sequence of strings: string i is `data[bounds[i, 0]:bounds[i, 1]]`.

    Attributes:
        data: uint8, with at least `len(PADDING)` bytes after every string.
        bounds: (string_count, 2) uint32.
    """

    data: np.ndarray
    bounds: np.ndarray

    @classmethod
    def from_series(cls, strings: pl.Series) -> "PackedStrings":
        """Pack a String series. A null becomes the empty string."""
        strings = strings if strings.dtype == pl.String else strings.cast(pl.String)
        strings = strings.fill_null("") if strings.has_nulls() else strings
        if is_small_series(strings):
            return cls._from_encoded(strings.cast(pl.Binary).to_list())
        # With one chunk, only the cast to lists copies the text.
        rows = strings.cast(pl.Binary).append(pl.Series([PADDING])).rechunk().cast(_BYTE_LISTS)
        data = rows.explode(empty_as_null=False, keep_nulls=False).to_numpy()
        return cls(data, _compute_bounds(count_bytes(strings)))

    @classmethod
    def from_list(cls, strings: Iterable[str]) -> "PackedStrings":
        """Pack Python strings. For a few thousand, that is faster than a Polars query."""
        return cls._from_encoded(list(map(str.encode, strings)))

    @classmethod
    def _from_encoded(cls, encoded: list[bytes]) -> "PackedStrings":
        """Pack UTF-8 strings."""
        lengths = np.fromiter(map(len, encoded), np.uint32, len(encoded))
        return cls(np.frombuffer(b"".join([*encoded, PADDING]), np.uint8), _compute_bounds(lengths))

    def __len__(self) -> int:
        return len(self.bounds)

    @property
    def words(self) -> np.ndarray:
        """An unaligned view of `data`, whose item i is the little-endian int64 at byte i."""
        return np.ndarray(len(self.data) - 7, np.int64, self.data, strides=(1,))

    @cached_property
    def _length_statistics(self) -> list[int]:
        """The total and the maximum length of the strings."""
        statistics = np.zeros(2, dtype=np.int64)
        _measure_spans(self.bounds, statistics)
        return statistics.tolist()

    @property
    def byte_count(self) -> int:
        """The total length of the strings."""
        return self._length_statistics[0]

    @property
    def max_byte_count(self) -> int:
        """The length of the longest string."""
        return self._length_statistics[1]

    def take(self, indices: np.ndarray) -> "PackedStrings":
        """Return the strings at the integer `indices`, in the same buffer."""
        return PackedStrings(self.data, self.bounds.take(indices, axis=0))

    def compact(self) -> "PackedStrings":
        """Return the strings in a buffer of their own, each followed by a newline."""
        data = np.empty(self.byte_count + len(self) + len(PADDING), dtype=np.uint8)
        bounds = np.empty_like(self.bounds)
        _copy_lines(self.data, self.bounds, data, bounds)
        return PackedStrings(data, bounds)

    def replace_rows(self, indices: np.ndarray, strings: "PackedStrings") -> "PackedStrings":
        """Return a copy that has `strings` at the integer `indices`."""
        bounds = self.bounds.copy()
        bounds[indices] = strings.bounds + len(self.data)
        return PackedStrings(np.concatenate([self.data, strings.data]), bounds)

    def to_list(self) -> list[str]:
        """Return the Python strings, none of which may contain a newline."""
        return str(self.compact().data[: -len(PADDING)].data, "utf-8").split("\n")[:-1]

    def to_series(self) -> pl.Series:
        """Return `to_list` as a String series."""
        return pl.Series(self.to_list(), dtype=pl.String)


def is_small_series(strings: pl.Series) -> bool:
    """Return whether converting `strings` to Python objects is faster than a Polars query."""
    return len(strings) <= MAX_SMALL_ROW_COUNT and strings.estimated_size() <= _MAX_SMALL_BYTES


def count_bytes(strings: pl.Series) -> np.ndarray:
    """Return the uint32 length in UTF-8 of each string, none of which may be null."""
    if is_small_series(strings):
        return np.fromiter(map(len, strings.cast(pl.Binary).to_list()), np.uint32, len(strings))
    return strings.str.len_bytes().to_numpy()


def pack_strings(strings: PackedStrings | pl.Series) -> PackedStrings:
    """Return `strings` in packed form."""
    return strings if isinstance(strings, PackedStrings) else PackedStrings.from_series(strings)


def concatenate_strings(parts: list[PackedStrings]) -> PackedStrings:
    """Return the strings of all `parts`, in order."""
    shifts = _compute_bounds(np.array([len(part.data) for part in parts]))[:, 0]
    bounds = [part.bounds + shift for part, shift in zip(parts, shifts, strict=True)]
    return PackedStrings(np.concatenate([part.data for part in parts]), np.concatenate(bounds))


def _compute_bounds(lengths: np.ndarray) -> np.ndarray:
    """Return the (string_count, 2) bounds of adjacent strings with the given `lengths`."""
    bounds = np.empty((len(lengths), 2), dtype=np.uint32)
    ends = np.add.accumulate(lengths, dtype=np.uint32, out=bounds[:, 1])
    np.subtract(ends, lengths, out=bounds[:, 0], casting="unsafe")
    return bounds


@JitKernel
def _measure_spans(bounds: np.ndarray, statistics: np.ndarray) -> int:
    """Fill `statistics` with the total and the maximum length of the spans."""
    total = maximum = 0
    for row in range(len(bounds)):
        length = (bounds[row, 1] - bounds[row, 0]) & 0xFFFFFFFF
        total, maximum = total + length, max(maximum, length)
    statistics[0], statistics[1] = total, maximum
    return 0


@JitKernel
def _copy_lines(
    data: np.ndarray, bounds: np.ndarray, output: np.ndarray, output_bounds: np.ndarray
) -> int:
    """Fill the outputs of `PackedStrings.compact`."""
    size = 0
    for row in range(len(bounds)):
        prefetch_row(data, bounds[min(row + 8, len(bounds) - 1), 0])
        output_bounds[row, 0] = size
        for index in range(bounds[row, 0], bounds[row, 1]):
            output[size & 0xFFFFFFFF] = data[index & 0xFFFFFFFF]
            size += 1
        output_bounds[row, 1], output[size] = size, _NEWLINE
        size += 1
    return size
