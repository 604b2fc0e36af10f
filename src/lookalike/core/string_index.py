"""A hash table of packed strings, for interning and for lookups."""

import numpy as np
import polars as pl

from lookalike.core.jit import JitKernel
from lookalike.core.kernel_abi import prefetch_row
from lookalike.core.strings import PackedStrings, pack_strings

# Item n selects the first n bytes of a little-endian word.
_PREFIX_MASKS = np.array([(1 << 8 * length) - 1 for length in range(8)] + [-1], dtype=np.int64)
_LOOKUP_BATCH_SIZE = 256  # Lookups are batched so that their cache misses overlap.
_MAX_EXACT_KEY_BYTES = 11


class StringIndex:
    """A hash index of distinct strings."""

    def __init__(self, strings: PackedStrings | pl.Series) -> None:
        self._strings = pack_strings(strings)
        distinct, _, self._table = _build_table(self._strings, len(strings))
        if duplicate_count := len(strings) - len(distinct):
            raise ValueError(f"strings must be distinct, got {duplicate_count} duplicates")

    def get_indices(self, queries: PackedStrings | pl.Series) -> np.ndarray:
        """Return the int32 index of each query string, or -1 if it is not indexed."""
        return _probe_table(self._table, self._strings, pack_strings(queries), 0)[0]


def intern_strings(strings: PackedStrings, expected_count: int) -> tuple[PackedStrings, np.ndarray]:
    """Return the distinct strings in order of first occurrence, and each string's int32 index.

    `expected_count` estimates the distinct count. It affects only the speed.
    """
    distinct, ids, _ = _build_table(strings, expected_count)
    return distinct.compact(), ids


def _build_table(
    strings: PackedStrings, expected_count: int
) -> tuple[PackedStrings, np.ndarray, np.ndarray]:
    """Return the distinct strings, each string's index among them, and their hash table."""
    entries = PackedStrings(strings.data, np.empty_like(strings.bounds))
    slot_count, entry_count = 1 << (3 * expected_count // 2 + 2).bit_length(), -1
    while entry_count < 0:  # A table that is too full is rebuilt in a larger size.
        table = np.zeros((slot_count, 2), dtype=np.int64)
        ids, entry_count = _probe_table(table, entries, strings, 3 * slot_count // 4)
        slot_count *= 4
    return PackedStrings(strings.data, entries.bounds[:entry_count]), ids, table


def _probe_table(
    table: np.ndarray, entries: PackedStrings, queries: PackedStrings, capacity: int
) -> tuple[np.ndarray, int]:
    """Return each query's index in `entries`, and the result of `_assign_ids`."""
    ids = np.empty(len(queries), dtype=np.int32)
    entry_count = _assign_ids(
        *(queries.words, queries.bounds, entries.words, entries.bounds, table, capacity),
        *(_PREFIX_MASKS, np.empty((_LOOKUP_BATCH_SIZE, 4), dtype=np.int64), ids),
    )
    return ids, entry_count


def _mix_bits(word: int) -> int:
    """Return a 63-bit hash of an int64, computed without overflow."""
    return (word & 0xFFFFFFFF) * 0x4F6CDD1D ^ (word >> 32 & 0xFFFFFFFF) * 0x61C88647


@JitKernel
def _assign_ids(
    words: np.ndarray,
    bounds: np.ndarray,
    entry_words: np.ndarray,
    entry_bounds: np.ndarray,
    table: np.ndarray,
    capacity: int,
    masks: np.ndarray,
    batch: np.ndarray,
    ids: np.ndarray,
) -> int:
    """Fill `ids`. Return the number of inserted entries, or -1 if that would exceed `capacity`.

    With `capacity` 0, nothing is inserted, and an absent string gets the id -1.

    A key is a string's first 8 bytes (`head`), and 31 bits (`tail`) that hold a length and either
    the next 3 bytes or, for a longer string, a hash. A slot of `table` is (head, tail << 32 |
    id + 1), or zeros. A row of `batch` is a head, a tail, a slot, and the row of a miss.
    """
    slot_mask, entry_count = (len(table) - 1) & 0xFFFFFFFF, 0
    for first in range(0, len(ids), _LOOKUP_BATCH_SIZE):
        batch_size = min(_LOOKUP_BATCH_SIZE, len(ids) - first)
        for item in range(batch_size):
            row = (first + item) & 0xFFFFFFFF
            start = bounds[row, 0]
            length = (bounds[row, 1] - start) & 0xFFFFFFFF
            head = words[start] & masks[min(length, 8)]
            tail = words[start + 8] & masks[max(min(length, 16), 8) - 8 & 15]
            if length > _MAX_EXACT_KEY_BYTES:
                for offset in range(16, length, 8):
                    tail = _mix_bits(tail) ^ words[start + offset] & masks[min(length - offset, 8)]
                tail = _mix_bits(tail) >> 24 & 0xFFFFFF
            tail |= min(length + 1, 127) << 24
            slot = _mix_bits(_mix_bits(head) ^ tail) >> 28 & slot_mask
            batch[item, 0], batch[item, 1], batch[item, 2] = head, tail, slot
            prefetch_row(table, slot)
        for item in range(batch_size):
            slot, tail = batch[item, 2] & slot_mask, batch[item, 1]
            head_difference, entry = table[slot, 0] ^ batch[item, 0], table[slot, 1]
            ids[(first + item) & 0xFFFFFFFF] = (entry & 0x7FFFFFFF) - 1
            is_long = tail >> 24 > _MAX_EXACT_KEY_BYTES + 1
            batch[item, 3] = ((head_difference | entry >> 32 ^ tail) != 0) | is_long
        # A store to a computed address can stall later loads, so this is a loop of its own.
        miss_count = 0
        for item in range(batch_size):
            is_miss = batch[item, 3]
            batch[miss_count & 0xFFFF, 3] = item
            miss_count += is_miss
        for miss in range(miss_count):
            item = batch[miss, 3] & 0xFFFF
            head, tail, slot = batch[item, 0], batch[item, 1], batch[item, 2] & slot_mask
            start, end = bounds[first + item, 0], bounds[first + item, 1]
            entry = table[slot, 1]
            while entry:
                if (table[slot, 0] == head) & (entry >> 32 == tail):
                    if end - start <= _MAX_EXACT_KEY_BYTES:
                        break
                    other, length = (entry & 0x7FFFFFFF) - 1, (end - start) & 0xFFFFFFFF
                    other_start = entry_bounds[other, 0]
                    difference = (entry_bounds[other, 1] - other_start) & 0xFFFFFFFF ^ length
                    for offset in range(8, 0 if difference else length, 8):
                        word = words[start + offset] ^ entry_words[other_start + offset]
                        difference |= word & masks[min(length - offset, 8)]
                    if not difference:
                        break
                slot = (slot + 1) & slot_mask
                entry = table[slot, 1]
            if capacity and not entry:
                if entry_count == capacity:
                    return -1
                entry_bounds[entry_count, 0], entry_bounds[entry_count, 1] = start, end
                entry_count += 1
                entry = tail << 32 | entry_count
                table[slot, 0], table[slot, 1] = head, entry
            ids[first + item] = (entry & 0x7FFFFFFF) - 1
    return entry_count
