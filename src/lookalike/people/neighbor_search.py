"""Approximate maximum inner product search over sparse vectors, in linear time."""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
from scipy import sparse

from lookalike.core.arrays import split_row_ranges
from lookalike.core.jit import JitKernel
from lookalike.core.parallel import map_in_threads

# The rare columns rank a true match lower in a larger index, so the candidate count grows with it.
_MIN_CANDIDATE_COUNT, _MAX_CANDIDATE_COUNT, _ROWS_PER_CANDIDATE = 32, 96, 40
_ENTRY_BATCH_SIZE = 500_000


class Matches(NamedTuple):
    """(queries, candidates) row indices and dot products. No candidate is row -1 with -inf."""

    rows: np.ndarray
    similarities: np.ndarray

    def exclude_rows(self, rows: np.ndarray) -> "Matches":
        """Return the matches without one row for each query."""
        mask = self.rows == rows[:, None]
        return Matches(np.where(mask, -1, self.rows), np.where(mask, -np.inf, self.similarities))

    def exclude_self(self) -> "Matches":
        """Return the matches without row i for query i."""
        return self.exclude_rows(np.arange(len(self.rows)))

    def select_top(self, count: int) -> "Matches":
        """Return the `count` most similar candidates of each query, in descending order."""
        order = np.argsort(-self.similarities, axis=1, kind="stable")[:, :count]
        return Matches(*(np.take_along_axis(values, order, axis=1) for values in self))

    def sort_similarities(self) -> np.ndarray:
        """Return the similarities in descending order, padded with each query's smallest."""
        is_found = self.rows >= 0
        smallest = self.similarities.min(axis=1, where=is_found, initial=1, keepdims=True)
        return -np.sort(-np.where(is_found, self.similarities, smallest), axis=1)

    def compute_mean_similarity(self, start: int, stop: int) -> np.ndarray:
        """Return each query's mean similarity over the 0-based ranks in `[start, stop)`."""
        return self.sort_similarities()[:, start:stop].mean(axis=1)


@dataclass(frozen=True)
class InvertedIndex:
    """Indexes the rarest columns of `vectors`; a query visits about `visit_budget` postings."""

    vectors: sparse.csr_array
    visit_budget: int = 200_000

    @cached_property
    def _postings(self) -> sparse.csc_array:
        """`vectors` in CSC form, with every column but the rarest emptied."""
        row_count, column_count = self.vectors.shape
        frequencies = np.bincount(self.vectors.indices, minlength=column_count)
        visits = np.cumsum(
            np.bincount(frequencies) * np.arange(frequencies.max(initial=0) + 1) ** 2
        )
        max_frequency = np.searchsorted(visits, self.visit_budget * row_count, side="right") - 1
        is_rare = frequencies <= max(max_frequency, 2)
        rare = self.vectors[:, np.flatnonzero(is_rare)].tocsc()
        offsets = np.r_[0, np.cumsum(frequencies * is_rare)].astype(rare.indptr.dtype)
        return sparse.csc_array((rare.data, rare.indices, offsets), self.vectors.shape)

    def find_matches(self, queries: sparse.csr_array) -> Matches:
        """Return each query's best candidates, reranked by the dot product over all columns."""
        count = max(self.vectors.shape[0] // _ROWS_PER_CANDIDATE, _MIN_CANDIDATE_COUNT)
        rows = self.find_candidates(queries, min(count, _MAX_CANDIDATE_COUNT)).rows
        products = compute_dot_products(queries, self.vectors, rows)
        return Matches(rows, np.where(rows < 0, -np.inf, products)).select_top(_MIN_CANDIDATE_COUNT)

    def find_candidates(
        self, queries: sparse.csr_array, count: int = _MIN_CANDIDATE_COUNT
    ) -> Matches:
        """Return each query's `count` rows with the largest dot product over the rare columns."""
        postings, row_count = self._postings, self.vectors.shape[0]
        rows = np.full((queries.shape[0], count), -1, dtype=np.int32)
        products = np.zeros(rows.shape)

        def search_batch(bounds: tuple[int, int]) -> None:
            start, stop = bounds
            _search_postings(
                *(queries.indptr[start : stop + 1], queries.indices, queries.data),
                *(postings.indptr, postings.indices, postings.data),
                *(np.zeros(row_count), np.empty(row_count + 1, dtype=np.int32)),
                *(count, rows[start:stop].ravel(), products[start:stop].ravel()),
            )

        list(map_in_threads(search_batch, split_row_ranges(queries.indptr, _ENTRY_BATCH_SIZE // 4)))
        return Matches(rows, np.where(rows < 0, -np.inf, products))


def compute_dot_products(
    queries: sparse.csr_array, vectors: sparse.csr_array, rows: np.ndarray
) -> np.ndarray:
    """Return each query's dot products with the (queries, count) `rows` of `vectors`; 0 for -1."""
    rows, products = np.ascontiguousarray(rows, dtype=np.int32), np.zeros(rows.shape)

    def multiply_batch(bounds: tuple[int, int]) -> None:
        start, stop = bounds
        _multiply_rows(
            *(queries.indptr[start : stop + 1], queries.indices, queries.data),
            *(vectors.indptr, vectors.indices, vectors.data, np.zeros(vectors.shape[1])),
            *(rows.shape[1], rows[start:stop].ravel(), products[start:stop].ravel()),
        )

    list(map_in_threads(multiply_batch, split_row_ranges(queries.indptr, _ENTRY_BATCH_SIZE)))
    return products


@JitKernel
def _search_postings(
    query_offsets: np.ndarray,
    query_columns: np.ndarray,
    query_values: np.ndarray,
    offsets: np.ndarray,
    rows: np.ndarray,
    values: np.ndarray,
    sums: np.ndarray,
    visited: np.ndarray,
    count: int,
    top_rows: np.ndarray,
    products: np.ndarray,
) -> int:
    """Write each query's top `count` rows and their products. `sums` and `visited` are buffers."""
    for query in range(len(query_offsets) - 1):
        visited_count = 0
        for entry in range(query_offsets[query], query_offsets[query + 1]):
            column, value = query_columns[entry], query_values[entry] * 1.0
            for index in range(offsets[column], offsets[column + 1]):
                row = rows[index]
                visited[visited_count] = row
                visited_count += sums[row] == 0
                sums[row] += value * values[index] + 1e-30  # 0 would mark the row as unvisited
        first = query * count
        for index in range(visited_count):
            row = visited[index]
            product, sums[row] = sums[row], 0.0
            slot = first + count - 1
            if product > products[slot]:
                while slot > first and products[slot - 1] < product:
                    products[slot], top_rows[slot] = products[slot - 1], top_rows[slot - 1]
                    slot -= 1
                products[slot], top_rows[slot] = product, row
    return 0


@JitKernel
def _multiply_rows(
    query_offsets: np.ndarray,
    query_columns: np.ndarray,
    query_values: np.ndarray,
    offsets: np.ndarray,
    columns: np.ndarray,
    values: np.ndarray,
    dense_query: np.ndarray,
    count: int,
    rows: np.ndarray,
    products: np.ndarray,
) -> int:
    """Write each query's dot products with its `count` `rows`. `dense_query` is a buffer."""
    for query in range(len(query_offsets) - 1):
        for entry in range(query_offsets[query], query_offsets[query + 1]):
            dense_query[query_columns[entry]] = query_values[entry]
        for slot in range(query * count, (query + 1) * count):
            row = rows[slot]
            if row >= 0:
                product = 0.0
                for index in range(offsets[row], offsets[row + 1]):
                    product += dense_query[columns[index]] * values[index]
                products[slot] = product
        for entry in range(query_offsets[query], query_offsets[query + 1]):
            dense_query[query_columns[entry]] = 0.0
    return 0
