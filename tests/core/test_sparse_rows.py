import numpy as np
import pytest
from scipy import sparse

from lookalike.core.sparse_rows import count_row_values


@pytest.fixture
def ragged_array():
    values = np.random.default_rng(0).integers(0, 40, 2500, dtype=np.int32)
    return values, np.array([0, 0, 3, 2400, 2500, 2500])


def test_count_row_values_equals_bincount(kernel_path, ragged_array):
    values, offsets = ragged_array
    expected = [np.bincount(row, minlength=40).tolist() for row in np.split(values, offsets[1:-1])]
    assert count_row_values(values, offsets, 40).to_csr().toarray().tolist() == expected


@pytest.mark.parametrize("column_count", [0, 1, 4, 7, 21])
def test_multiply_equals_scipy(kernel_path, ragged_array, column_count):
    rows = count_row_values(*ragged_array, 40)
    dense = np.random.default_rng(1).normal(size=(40, column_count)).astype(np.float32)
    matrix = sparse.csr_array(rows[:3], (5, 40))
    np.testing.assert_allclose(rows.multiply(dense), matrix @ dense)
    np.testing.assert_allclose(rows.multiply(dense, is_squared=True), matrix.power(2) @ dense)


def test_multiply_rejects_wrong_row_count(ragged_array):
    with pytest.raises(ValueError, match="40 rows, got 39"):
        count_row_values(*ragged_array, 40).multiply(np.zeros((39, 1)))
