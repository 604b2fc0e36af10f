"""Running sums by group, and the rows that are added to them."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy import sparse

from lookalike.core.arrays import build_membership_matrix


def _group_by_key(keys: np.ndarray, weights: np.ndarray) -> tuple[np.ndarray, sparse.csr_array]:
    """Return the sorted unique keys, and the (unique_count, len(keys)) matrix of `weights`."""
    unique_keys, indices = np.unique(keys, return_inverse=True)
    return unique_keys, build_membership_matrix(indices, weights)


@dataclass(frozen=True)
class GroupRows:
    """One target's predictions from one model, with one row per author and group.

    Attributes:
        groups: Each row's group index.
        values: Shape (row_count, column_count): class probabilities, or one column of numbers.
        weights: Positive survey weights.
        hashed_counts: The rows of `count_hashed_words`, if the model has a word profile.
    """

    groups: np.ndarray
    values: np.ndarray
    word_counts: np.ndarray
    weights: np.ndarray
    hashed_counts: sparse.csr_array | None = None

    @cached_property
    def membership(self) -> tuple[np.ndarray, sparse.csr_array]:
        """The sorted group indices, and the weight of each row in each of those groups."""
        return _group_by_key(self.groups, self.weights)


class KeyedSums:
    """A row of running sums for each integer key."""

    def __init__(self) -> None:
        self._keys: list[np.ndarray] = []
        self._rows: list[np.ndarray] = []

    def add_rows(self, keys: np.ndarray, *columns: np.ndarray) -> None:
        """Add one row per key: the entries of `columns`, flattened and concatenated."""
        self._keys.append(keys)
        self._rows.append(np.hstack([column.reshape(len(keys), -1) for column in columns]))
        # Merging only when the row count has doubled takes amortized linear time.
        if sum(map(len, self._keys)) > 2 * len(self._keys[0]):
            self.merge_rows()

    def merge_rows(self) -> tuple[np.ndarray, np.ndarray]:
        """Sum the rows with equal keys; return the sorted keys and their rows."""
        if not self._keys:
            return np.empty(0, dtype=np.int64), np.empty((0, 0))
        keys = np.concatenate(self._keys)
        keys, membership = _group_by_key(keys, np.ones(len(keys)))
        self._keys, self._rows = [keys], [membership @ np.vstack(self._rows)]
        return keys, self._rows[0]
