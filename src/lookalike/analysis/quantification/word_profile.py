"""The distance between a group's word frequencies and those of the training authors.

Words are hashed into a few buckets, so a profile holds no word and no author's frequencies.
"""

import zlib
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, NamedTuple, Self

import numpy as np
import polars as pl
from scipy import sparse

from lookalike.core.arrays import count_row_categories
from lookalike.text.tokenized_corpus import TokenizedCorpus

# Saved models depend on the hash function and on this constant.
BUCKET_COUNT = 256
# A shorter text has a proportionally lower weight, because its frequencies are noisy.
_FULL_WEIGHT_TOKEN_COUNT = 100
_AUTHOR_BATCH_SIZE = 8192
_FREQUENCY_SMOOTHING = 1e-4
_MAX_DIRECTION_COUNT = 12
_MIN_RELIABILITY = 0.4


def count_hashed_words(texts: TokenizedCorpus) -> sparse.csr_array:
    """Return each author's token counts by hash bucket, shape (author_count, BUCKET_COUNT)."""
    forms = texts.vocabulary.lowercase_forms.cast(pl.Binary).to_list()
    hashes = np.fromiter(map(zlib.crc32, forms), np.uint32, len(forms))
    buckets, blocks = (hashes % BUCKET_COUNT).astype(np.uint8), []
    # Dense counting is several times faster than sparse algebra; blocks bound its memory.
    for start in range(0, len(texts), _AUTHOR_BATCH_SIZE):
        offsets = texts.token_offsets[start : start + _AUTHOR_BATCH_SIZE + 1]
        token_ids = texts.token_ids[offsets[0] : offsets[-1]]
        counts = count_row_categories(token_ids, offsets - offsets[0], buckets, BUCKET_COUNT)
        blocks.append(sparse.csr_array(counts))
    return sparse.vstack(blocks, format="csr")


def compute_frequencies(counts: sparse.csr_array) -> tuple[sparse.csr_array, np.ndarray]:
    """Return the relative frequencies of `counts`, and each author's weight in (0, 1]."""
    totals = np.maximum(counts.sum(axis=1), 1)
    entries = counts.data / np.repeat(totals, np.diff(counts.indptr)), counts.indices, counts.indptr
    return sparse.csr_array(entries, counts.shape), np.minimum(totals / _FULL_WEIGHT_TOKEN_COUNT, 1)


class Distance(NamedTuple):
    """Each group's squared chi-square distance from the training authors, shape (group_count,).

    Attributes:
        excess: The distance minus `noise`. It is near 0 for a sample of the training population.
        noise: The distance that is expected from sampling the group and the training authors.
    """

    excess: np.ndarray
    noise: np.ndarray


@dataclass(frozen=True)
class WordProfile:
    """The mean word frequencies in training, and how they change with one target's label.

    Attributes:
        frequencies: Shape (BUCKET_COUNT,).
        label_directions: Orthogonal rows, shape (direction_count, BUCKET_COUNT). Distances ignore
            them, so a group that differs only in its labels has no excess distance.
        sampling_noise: The expected squared distance of `frequencies` from the population's.
    """

    frequencies: np.ndarray
    label_directions: np.ndarray
    sampling_noise: float

    @classmethod
    def from_counts(cls, counts: sparse.csr_array, labels: np.ndarray) -> Self:
        """Return the profile of authors with `labels`, shape (author_count, column_count)."""
        frequencies, weights = compute_frequencies(counts)
        means = weights @ frequencies / weights.sum()
        squares = cls(means, np.empty((0, BUCKET_COUNT)), 0)._compute_squared_distances(frequencies)
        noise = float(weights**2 @ squares / weights.sum() ** 2)
        # Each row of `slopes` is the change in frequencies per standard deviation of a contrast.
        roots = np.sqrt(weights / weights.sum())[:, None]
        centered = roots * (labels - weights @ labels / weights.sum())
        contrasts, spreads, _ = np.linalg.svd(centered, full_matrices=False)
        contrasts = roots * contrasts[:, spreads > 1e-6 * spreads.max()]
        slopes = (frequencies.T @ contrasts).T / np.sqrt(means + _FREQUENCY_SMOOTHING)
        _, lengths, directions = np.linalg.svd(slopes, full_matrices=False)
        # An estimated direction is partly noise, so it captures only this part of a label shift.
        reliabilities = np.maximum(1 - noise / np.maximum(lengths**2, 1e-30), _MIN_RELIABILITY)
        directions = (directions / np.sqrt(reliabilities)[:, None])[:_MAX_DIRECTION_COUNT]
        return cls(means, directions, noise)

    def get_state(self) -> dict[str, Any]:
        """Return the constructor's arguments as rounded JSON values."""
        return {
            "frequencies": self.frequencies.round(7).tolist(),
            "label_directions": self.label_directions.round(5).tolist(),
            "sampling_noise": self.sampling_noise,
        }

    @classmethod
    def from_state(cls, state: Mapping[str, Any]) -> Self:
        """Return the profile that `get_state` describes."""
        directions = np.reshape(state["label_directions"], (-1, BUCKET_COUNT))
        return cls(np.array(state["frequencies"]), directions, state["sampling_noise"])

    def sum_by_group(self, counts: sparse.csr_array, membership: sparse.csr_array) -> np.ndarray:
        """Return additive statistics for `measure_distances`, shape (group_count, buckets + 3).

        `membership`, shape (group_count, author_count), holds the authors' survey weights.
        """
        frequencies, weights = compute_frequencies(counts)
        weighted = sparse.csr_array(membership * weights)
        squared = weighted.power(2)
        scatter = squared @ self._compute_squared_distances(frequencies)
        totals = (weighted @ frequencies).toarray()
        return np.column_stack([weighted.sum(axis=1), squared.sum(axis=1), scatter, totals])

    def measure_distances(self, sums: np.ndarray) -> Distance:
        """Return each group's distance, given the sum of its rows of `sum_by_group`."""
        weight, squared_weight, scatter = sums[:, :3].T
        distances = self._compute_squared_distances(sums[:, 3:] / weight[:, None])
        # A U-statistic: only pairs of different authors contribute, so it is unbiased.
        pair_weight = weight**2 - squared_weight
        has_pairs = pair_weight > 1e-9 * weight**2
        unbiased = (distances * weight**2 - scatter) / np.where(has_pairs, pair_weight, np.inf)
        return Distance(unbiased - self.sampling_noise, scatter / weight**2 + self.sampling_noise)

    def _compute_squared_distances(self, rows: sparse.csr_array | np.ndarray) -> np.ndarray:
        """Return each row's squared distance from `frequencies`, without `label_directions`."""
        precisions = 1 / (self.frequencies + _FREQUENCY_SMOOTHING)
        directions = (self.label_directions * np.sqrt(precisions)).T
        projections = rows @ directions - self.frequencies @ directions
        squares = rows**2 @ precisions - 2 * (rows @ (self.frequencies * precisions))
        return squares + self.frequencies**2 @ precisions - (projections**2).sum(axis=1)
