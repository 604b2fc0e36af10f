"""Split strings at whitespace into segments, and give each distinct segment an id."""

from functools import cached_property

import numpy as np
import polars as pl

from lookalike.core.definitions import array_dataclass
from lookalike.core.jit import JitKernel
from lookalike.core.string_index import intern_strings
from lookalike.core.strings import PackedStrings

# A space between digits or their parentheses does not split, so a phone number is one segment.
# By byte: bit 0 if it may precede such a space, bit 1 if it may follow it.
_JOIN_FLAGS = np.array(
    [(b in b"0123456789)") + 2 * (b in b"0123456789(") for b in range(256)], "u1"
)
_BLOCK_BYTES = 56
_LOW_BITS = 0x0101010101010101
# Powers of two have distinct remainders modulo 67, so a table gives their exponents.
_MODULUS = 67
_EXPONENTS = np.zeros(_MODULUS, dtype=np.uint8)
_EXPONENTS[[2**exponent % _MODULUS for exponent in range(_BLOCK_BYTES)]] = range(_BLOCK_BYTES)


@array_dataclass
class InternedStrings:
    """A ragged array of strings: row i is `values[ids[offsets[i]:offsets[i + 1]]]`.

    `packed_values` holds each distinct string once, in order of first occurrence.
    """

    packed_values: PackedStrings
    ids: np.ndarray
    offsets: np.ndarray

    @cached_property
    def values(self) -> pl.Series:
        """`packed_values` as a series."""
        return self.packed_values.to_series()


def split_and_intern(strings: PackedStrings) -> InternedStrings:
    """Split at ASCII whitespace and control characters, except at a space between digits."""
    # The buffer has its worst-case size: pages that are never written use no memory.
    bounds = np.empty(strings.byte_count + len(strings) + 2, dtype=np.uint32)
    offsets = np.zeros(len(strings) + 1, dtype=np.int64)
    inputs = strings.data, strings.words, strings.bounds, _JOIN_FLAGS, _EXPONENTS
    count = _find_segments(*inputs, bounds, offsets)
    segments = PackedStrings(strings.data, bounds[: 2 * count].reshape(count, 2))
    # Heaps' law, with parameters that also cover text with many handles and links.
    distinct, ids = intern_strings(segments, min(count, int(5 * count**0.75)))
    return InternedStrings(distinct, ids, offsets)


def _flag_visible_bytes(word: int) -> int:
    """Return 8 bits, of which bit i is set if byte i of the int64 `word` exceeds 32."""
    bits = ((word & 0x3F * _LOW_BITS) + 0x1F * _LOW_BITS | word | word >> 1) >> 6 & _LOW_BITS
    bits |= bits >> 7
    bits |= bits >> 14
    return (bits | bits >> 28) & 0xFF


@JitKernel
def _find_segments(
    data: np.ndarray,
    words: np.ndarray,
    row_bounds: np.ndarray,
    flags: np.ndarray,
    exponents: np.ndarray,
    bounds: np.ndarray,
    offsets: np.ndarray,
) -> int:
    """Write each segment's start and end to `bounds`, and return the segment count."""
    count = 0
    for row in range(len(row_bounds)):
        first, in_segment, row_end = count, 0, row_bounds[row, 1] & 0xFFFFFFFF
        # A block is reduced to one bit per byte, which avoids a misprediction at each word end.
        for block in range(row_bounds[row, 0], row_end, _BLOCK_BYTES):
            is_visible = 0
            for index in range(0, _BLOCK_BYTES, 8):
                is_visible |= _flag_visible_bytes(words[(block + index) & 0xFFFFFFFF]) << index
            size = min(row_end - block, _BLOCK_BYTES)
            edges = (is_visible ^ (is_visible << 1 | in_segment)) & (1 << size) - 1
            in_segment = is_visible >> size - 1 & 1
            while edges:
                exponent = exponents[(edges & -edges & (1 << _BLOCK_BYTES) - 1) % _MODULUS]
                bounds[count & 0xFFFFFFFF] = block + exponent
                count += 1
                edges &= edges - 1
        bounds[count] = row_end
        stop, count = count + in_segment, min(first + 1, count)
        for bound in range(count, stop - 1, 2):  # Merge the segments of a phone number.
            end, start = bounds[bound & 0xFFFFFFFF], bounds[(bound + 1) & 0xFFFFFFFF]
            bounds[count & 0xFFFFFFFF], bounds[(count + 1) & 0xFFFFFFFF] = end, start
            may_join = flags[data[(end - 1) & 0xFFFFFFFF]] & 1
            if not (may_join and flags[data[end + 1]] & 2 and data[end] == 32):
                count += 2
        if stop > first:
            bounds[count] = bounds[stop - 1]
            count += 1
        offsets[row + 1] = count // 2
    return count // 2
