"""The mean style vectors of the training people, and the search for an author's neighbors."""

from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from scipy import sparse

from lookalike.core.arrays import build_membership_matrix
from lookalike.people.neighbor_search import InvertedIndex, Matches, compute_dot_products

_NEIGHBOR_COUNT = 3
# A margin subtracts a weighted mean of two baselines: the similarity of the query to its
# runners-up, and that of the matched person to their own nearest people.
_REFERENCE_COUNT = 2
_PERSON_BASELINE_WEIGHT = 0.4


class Neighbors(NamedTuple):
    """(queries, neighbors) arrays by descending margin. No neighbor is index -1 with margin 0."""

    person_indices: np.ndarray
    margins: np.ndarray


def _select_neighbors(matches: Matches, person_baselines: np.ndarray) -> Neighbors:
    """Return the matches with the largest margins, given (queries, candidates) baselines."""
    query_baselines = matches.compute_mean_similarity(1, 1 + _REFERENCE_COUNT)[:, None]
    margins = matches.similarities - (1 - _PERSON_BASELINE_WEIGHT) * query_baselines
    margins -= _PERSON_BASELINE_WEIGHT * person_baselines
    rows, margins = Matches(matches.rows, margins).select_top(_NEIGHBOR_COUNT)
    return Neighbors(rows, np.where(rows < 0, 0, margins))


@dataclass(frozen=True)
class NeighborIndex:
    """Each person's mean style vector, and their mean similarity to their nearest people.

    The means are not renormalized, or a person with many ids would be similar to everybody.
    """

    inverted_index: InvertedIndex
    baselines: np.ndarray

    def find_neighbors(self, queries: sparse.csr_array) -> Neighbors:
        """Return the nearest people to each style vector in `queries`."""
        matches = self.inverted_index.find_matches(queries)
        return _select_neighbors(matches, self.baselines[matches.rows])

    def get_state(self) -> dict[str, Any]:
        """Return the state to save in a model file, with the vectors in float16 CSR form."""
        vectors = self.inverted_index.vectors
        return {
            "data": vectors.data.astype(np.float16),
            "indices": vectors.indices,
            "indptr": vectors.indptr,
            "baselines": self.baselines,
        }

    @classmethod
    def from_state(cls, state: dict[str, Any], column_count: int) -> "NeighborIndex":
        """Restore the result of `get_state`, for vectors with `column_count` columns."""
        (person_count,) = state["baselines"].shape
        arrays = state["data"].astype(np.float32), state["indices"], state["indptr"]
        vectors = sparse.csr_array(arrays, (person_count, column_count), copy=True)
        vectors.check_format()  # the compiled search has no bounds checks
        return cls(InvertedIndex(vectors), state["baselines"])


class LeaveOneOutIndex:
    """Builds a `NeighborIndex` from authors' style vectors, and searches it without one author.

    An author's weight in their person's mean is proportional to the root of their token count.
    `person_indices` holds each author's row in `neighbor_index`.
    """

    def __init__(
        self, vectors: sparse.csr_array, person_ids: np.ndarray, token_counts: np.ndarray
    ) -> None:
        people = np.unique(person_ids, return_inverse=True)[1]
        # Rows are sorted by content, so that a saved model does not reveal the order of the ids.
        people = np.argsort(np.argsort(np.bincount(people, vectors.sum(axis=1))))[people]
        self.person_indices, self._vectors = people, vectors
        self._weights = np.sqrt(token_counts) / np.bincount(people, np.sqrt(token_counts))[people]
        means = build_membership_matrix(people, self._weights.astype(np.float32)) @ vectors
        means.sort_indices()
        means.data[:] = means.data.astype(np.float16)  # the precision of a saved model
        index = InvertedIndex(means)
        self._references = index.find_matches(means).exclude_self().select_top(_REFERENCE_COUNT + 1)
        baselines = self._references.compute_mean_similarity(0, _REFERENCE_COUNT)
        self.neighbor_index = NeighborIndex(index, baselines)

    def find_neighbors(
        self, queries: sparse.csr_array, authors: np.ndarray
    ) -> tuple[Neighbors, Neighbors]:
        """Return each query's neighbors without its entry in `authors`, and without that person."""
        matches = self.neighbor_index.inverted_index.find_matches(queries)
        people, weights = self.person_indices[authors], self._weights[authors, None]
        removed = weights * compute_dot_products(queries, self._vectors, authors[:, None])
        remainder = (matches.similarities - removed) / np.where(weights < 1, 1 - weights, 1)
        similarities = np.where(matches.rows == people[:, None], remainder, matches.similarities)
        empty_people = np.where(weights[:, 0] < 1, -1, people)
        seen = Matches(matches.rows, similarities).exclude_rows(empty_people)
        # The query's person is excluded from the baselines of the other people too.
        references = Matches(*(values[matches.rows.ravel()] for values in self._references))
        references = references.exclude_rows(np.repeat(people, matches.rows.shape[1]))
        baselines = references.compute_mean_similarity(0, _REFERENCE_COUNT)
        baselines, unseen = baselines.reshape(matches.rows.shape), matches.exclude_rows(people)
        return _select_neighbors(seen, baselines), _select_neighbors(unseen, baselines)
