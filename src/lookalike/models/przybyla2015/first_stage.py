"""Stage 1: match each author to the most similar training author or group of authors."""

from dataclasses import dataclass
from functools import cached_property
from typing import ClassVar, NamedTuple, Self

import numpy as np
from scipy import sparse

from lookalike.models.base import State
from lookalike.models.forest import Forest, validate_shapes
from lookalike.models.przybyla2015.features import (
    AuthorFeatures,
    compute_column_means,
    impute_missing,
)

_DISTANCE_BATCH_SIZE = 4_000_000
# Nearly all authors use the most frequent lemmas, so a dense product is much faster for those.
_DENSE_LEMMA_COUNT = 512


class Matches(NamedTuple):
    """Each author's best match.

    Attributes:
        labels: (author_count, target_count) labels of the match; NaN where it has none.
        similarity: (author_count,) its proportion of the trees' votes, or its negated distance.
    """

    labels: np.ndarray
    similarity: np.ndarray


@dataclass(frozen=True)
class GroupForest:
    """A forest whose classes are the distinct rows `labels`; `means` imputes NaN features."""

    kind: ClassVar[str] = "forest"
    labels: np.ndarray
    means: np.ndarray
    forest: Forest

    @classmethod
    def fit(cls, features: AuthorFeatures, labels: np.ndarray, tree_count: int, seed: int) -> Self:
        """Fit to `labels` of shape (author_count, target_count)."""
        from lookalike.models.forest_training import fit_forest

        means = compute_column_means(features.dense)
        members, group_ids = group_by_labels(labels)
        matrix = _stack_columns(features, means).tocsc().toarray(order="F")
        forest = fit_forest(matrix, group_ids * 1.0, len(members), tree_count=tree_count, seed=seed)
        return cls(labels[members], means, forest)

    def find_matches(self, features: AuthorFeatures) -> Matches:
        """Return the group with the most votes for each author."""
        votes = self.forest.predict(_stack_columns(features, self.means)).reshape(len(features), -1)
        return Matches(self.labels[votes.argmax(axis=1)], votes.max(axis=1))

    def get_state(self) -> State:
        """Return the serializable state."""
        return {"labels": self.labels, "means": self.means, "forest": self.forest.get_state()}

    @classmethod
    def from_state(cls, state: State, lemma_count: int) -> Self:
        """Restore and validate the result of `get_state`."""
        labels, means = state["labels"], state["means"]
        forest = Forest.from_state(state["forest"], len(means) + lemma_count, len(labels))
        return cls(labels, means, forest)


@dataclass(frozen=True)
class NearestNeighbor:
    """Euclidean search over the training authors' unscaled features, imputed with `means`."""

    kind: ClassVar[str] = "neighbour"  # Spelled as in the setting first_step.
    labels: np.ndarray
    means: np.ndarray
    references: AuthorFeatures

    @classmethod
    def fit(cls, features: AuthorFeatures, labels: np.ndarray) -> Self:
        """Store the training authors; `labels` has shape (author_count, target_count)."""
        means = compute_column_means(features.dense)
        dense = impute_missing(features.dense, means)
        return cls(labels, means, AuthorFeatures(dense, features.lemma_counts))

    def find_matches(self, features: AuthorFeatures) -> Matches:
        """Return the nearest training author for each author."""
        nearest, similarity = np.empty(len(features), dtype=np.int64), np.empty(len(features))
        batch_size = max(_DISTANCE_BATCH_SIZE // max(len(self.labels), _DENSE_LEMMA_COUNT), 1)
        for start in range(0, len(features), batch_size):
            batch = slice(start, start + batch_size)
            distances = self.compute_distances(features[batch])
            nearest[batch], similarity[batch] = distances.argmin(axis=1), -distances.min(axis=1)
        return Matches(self.labels[nearest], similarity)

    def compute_distances(self, features: AuthorFeatures) -> np.ndarray:
        """Return the Euclidean distances, shape (author_count, training_author_count)."""
        from scipy.spatial.distance import cdist

        # |a|^2 + |b|^2 - 2ab is exact for integer counts, so it does not depend on the batch.
        frequent, rare, norms = _split_counts(features.lemma_counts)
        reference_frequent, reference_rare, reference_norms = self._transposed_counts
        squares = frequent @ reference_frequent
        squares += (rare @ reference_rare).toarray()
        squares *= -2
        squares += norms[:, None] + reference_norms
        dense = impute_missing(features.dense, self.means)
        squares += cdist(dense, self.references.dense, "sqeuclidean")
        return np.sqrt(squares, out=squares)

    @cached_property
    def _transposed_counts(self) -> tuple[np.ndarray, sparse.csr_array, np.ndarray]:
        frequent, rare, norms = _split_counts(self.references.lemma_counts)
        return frequent.T, rare.T.tocsr(), norms

    def get_state(self) -> State:
        """Return the serializable state."""
        counts = self.references.lemma_counts.sorted_indices()
        return {
            "labels": self.labels,
            "means": self.means,
            "dense_features": self.references.dense,
            "lemma_counts": [counts.data, counts.indices, counts.indptr],
        }

    @classmethod
    def from_state(cls, state: State, lemma_count: int) -> Self:
        """Restore and validate the result of `get_state`."""
        labels, means = state["labels"], state["means"]
        if not len(labels):
            raise ValueError("labels must not be empty")
        validate_shapes(state, {"dense_features": (len(labels), len(means))})
        shape = (len(labels), lemma_count)
        counts = sparse.csr_array(tuple(state["lemma_counts"]), shape, copy=True)
        counts.check_format(full_check=True)
        return cls(labels, means, AuthorFeatures(state["dense_features"], counts))


FirstStage = GroupForest | NearestNeighbor


def group_by_labels(labels: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return the first row index of each group of equal label rows, and each row's group id."""
    comparable = np.nan_to_num(labels, nan=np.inf)
    _, members, group_ids = np.unique(comparable, axis=0, return_index=True, return_inverse=True)
    return members, group_ids.ravel()


def _stack_columns(features: AuthorFeatures, means: np.ndarray) -> sparse.csr_array:
    """Return the imputed dense features followed by the lemma counts."""
    dense = sparse.csr_array(impute_missing(features.dense, means))
    return sparse.hstack([dense, features.lemma_counts], format="csr", dtype=np.float32)


def _split_counts(counts: sparse.csr_array) -> tuple[np.ndarray, sparse.csr_array, np.ndarray]:
    """Return the frequent lemmas' counts, the rare lemmas' counts and each row's squared norm."""
    counts = counts.astype(np.float64)
    frequent, rare = counts[:, :_DENSE_LEMMA_COUNT].toarray(), counts[:, _DENSE_LEMMA_COUNT:]
    return frequent, rare, counts.power(2).sum(axis=1)
