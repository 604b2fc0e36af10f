import numpy as np
import pytest
from scipy import sparse

from lookalike.people.neighbor_index import LeaveOneOutIndex
from lookalike.people.neighbor_search import InvertedIndex


def generate_vectors(row_count, seed):
    shape = (row_count, 300)
    return sparse.random_array(shape, density=0.3, dtype=np.float32, rng=seed, format="csr")


def test_find_matches_returns_largest_dot_products(kernel_path):
    vectors, queries = generate_vectors(50, 0), generate_vectors(6, 1)
    products = queries.toarray() @ vectors.toarray().T
    matches = InvertedIndex(vectors).find_matches(queries)
    assert matches.rows.tolist() == np.argsort(-products)[:, :32].tolist()
    assert matches.similarities == pytest.approx(-np.sort(-products)[:, :32], rel=1e-5)


def test_find_matches_uses_frequent_columns_only_for_reranking():
    vectors = sparse.csr_array(np.float32([[1, 2, 0], [1, 0, 0], [1, 0, 0], [1, 0, 5]]))
    query = sparse.csr_array(np.float32([[3, 1, 0]]))
    matches = InvertedIndex(vectors, visit_budget=1).find_matches(query)
    assert matches.rows[0, :2].tolist() == [0, -1]
    assert matches.similarities[0, :2].tolist() == [5, -np.inf]


def test_find_neighbors_without_person_equals_rebuilt_index():
    vectors, person_ids = generate_vectors(24, 2), np.arange(24) // 2
    token_counts = np.arange(24) + 10
    index = LeaveOneOutIndex(vectors, person_ids, token_counts)
    _, without_person = index.find_neighbors(vectors[[0]], np.array([0]))
    rebuilt = LeaveOneOutIndex(vectors[2:], person_ids[2:], token_counts[2:]).neighbor_index
    expected = rebuilt.find_neighbors(vectors[[0]])
    assert without_person.margins == pytest.approx(expected.margins, abs=1e-4)


def test_find_neighbors_excludes_query_author():
    vectors, authors = generate_vectors(24, 3), np.arange(24)
    index = LeaveOneOutIndex(vectors, np.minimum(authors, 22), np.ones(24))
    neighbors, _ = index.find_neighbors(vectors, authors)
    assert not (neighbors.person_indices == index.person_indices[:, None])[:22].any()
    # The last two have one person id but unrelated vectors. A self-match would have margin 10.
    assert neighbors.margins[22:].max() < 3
