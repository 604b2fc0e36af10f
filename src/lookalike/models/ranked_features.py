"""A feature matrix as ranks, which is all that a decision tree compares."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from lookalike.core.arrays import compute_offsets
from lookalike.core.parallel import map_in_threads

# Narrow ranks keep the columns in the CPU cache. No rank spans two words.
_BIT_WIDTHS = np.array([1, 8, 16, 32])
_BATCH_CELL_COUNT = 250_000


@dataclass(frozen=True)
class RankedFeatures:
    """Each value's index among its column's *levels*: its distinct values, ascending, NaN last.

    Attributes:
        words: The uint32 words into which each column's ranks are packed, lowest bits first.
        word_offsets, bit_widths: Each column's first word, and the number of bits per rank.
        levels, level_counts: The float32 levels of all columns, and the number of each column's.
        missing_ranks: Each column's rank of NaN, or -1.
    """

    words: np.ndarray
    word_offsets: np.ndarray
    bit_widths: np.ndarray
    levels: np.ndarray
    level_counts: np.ndarray
    missing_ranks: np.ndarray

    @classmethod
    def from_matrix(cls, features: np.ndarray) -> Self:
        """Rank the (row_count, feature_count) `features`, as float32."""
        step = max(_BATCH_CELL_COUNT // len(features), 1)
        batches = (features.T[start : start + step] for start in range(0, features.shape[1], step))
        parts = zip(*map_in_threads(_rank_columns, batches), strict=True)
        words, word_counts, widths, levels, counts = map(np.concatenate, parts)
        offsets = compute_offsets(word_counts)[:-1].astype(np.int64)
        missing_ranks = np.where(np.isnan(levels[counts.cumsum() - 1]), counts - 1, -1)
        return cls(words, offsets, widths, levels, counts, missing_ranks)

    def compute_thresholds(
        self, columns: np.ndarray, low_ranks: np.ndarray, high_ranks: np.ndarray
    ) -> np.ndarray:
        """Return the float32 midpoints of pairs of levels; infinity if the higher one is NaN."""
        starts = compute_offsets(self.level_counts)[columns]
        low, high = (self.levels[starts + r].astype(np.float64) for r in (low_ranks, high_ranks))
        midpoints = np.where(np.isnan(high), np.inf, (low + high) / 2)
        # Rounding up would send a value just above the midpoint to the left.
        thresholds = midpoints.astype(np.float32)
        rounded_down = np.nextafter(thresholds, np.float32(-np.inf))
        return np.where(thresholds > midpoints, rounded_down, thresholds)


def _rank_columns(columns: np.ndarray) -> tuple[np.ndarray, ...]:
    """Return the words, word counts, bit widths, levels and level counts of `columns` (rows)."""
    columns = np.ascontiguousarray(columns, np.float32)
    ordered, is_level = np.sort(columns), np.ones(columns.shape, bool)
    is_level[:, 1:] = (ordered[:, 1:] != ordered[:, :-1]) & ~np.isnan(ordered[:, :-1])
    counts = np.count_nonzero(is_level, axis=1)
    ranks = (columns != ordered[:, :1]).astype(np.uint32)
    ranks[counts == 1] = 0  # NaN differs from itself.
    if len(indices := np.flatnonzero(counts > 2)):
        order = np.argsort(columns[indices])
        ranks[indices[:, None], order] = is_level[indices].cumsum(axis=1, dtype=np.uint32) - 1
    widths = _BIT_WIDTHS[np.searchsorted(1 << _BIT_WIDTHS, counts)]
    ranks = np.pad(ranks, [(0, 0), (0, -ranks.shape[1] % 32)])
    word_counts = widths * ranks.shape[1] // 32
    words, word_widths = np.empty(word_counts.sum(), np.uint32), widths.repeat(word_counts)
    for width in np.unique(widths):
        packed = ranks[widths == width].astype(f"<u{max(width // 8, 1)}")
        packed = np.packbits(packed, bitorder="little") if width == 1 else packed
        words[word_widths == width] = packed.ravel().view("<u4")
    return words, word_counts, widths, ordered[is_level], counts
