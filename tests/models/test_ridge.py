"""The batched ridge regression, against scikit-learn's."""

import numpy as np
import pytest
from scipy import sparse
from sklearn.linear_model import Ridge

from lookalike.models.ridge import ColumnBlockMatrix, RidgePath


@pytest.mark.parametrize("row_count", [5, 60, 2500])
@pytest.mark.parametrize("penalty", [0.5, 4.0])
def test_ridge_path_matches_scikit_learn(row_count, penalty):
    rng = np.random.default_rng(0)
    dense = (rng.random((row_count, 300)) * (rng.random((row_count, 300)) < 0.4) / 8).astype("f")
    labels = rng.normal(size=(row_count, 2))
    weights = np.column_stack([np.ones(row_count), np.arange(row_count) % 3 / 2])
    variances = rng.uniform(0.5, 2, (300, 2)).astype("f")
    path = RidgePath(ColumnBlockMatrix(sparse.csr_array(dense)), labels, weights, variances)
    coefficients, intercepts = path.compute_coefficients(penalty)
    for problem in range(2):
        scaled = dense * np.sqrt(variances[:, problem])
        reference = Ridge(penalty).fit(scaled, labels[:, problem], weights[:, problem])
        expected = pytest.approx(reference.predict(scaled), abs=2e-3)
        assert path.predict(penalty)[:, problem] == expected
        assert dense @ coefficients[:, problem] + intercepts[problem] == expected


@pytest.mark.parametrize("problem_count", [1, 5, 8])
def test_products_match_dense_algebra(problem_count, kernel_path):
    rng = np.random.default_rng(0)
    matrix = (rng.random((20, 30)) * (rng.random((20, 30)) < 0.1)).astype("f")
    dense, variances = rng.normal(size=(20, problem_count)), rng.random((30, problem_count), "f")
    features = ColumnBlockMatrix(sparse.csr_array(matrix))
    assert features.compute_squared_column_norms() == pytest.approx((matrix**2).sum(axis=0))
    assert features.multiply_transposed(dense) == pytest.approx(matrix.T @ dense, abs=1e-5)
    expected = matrix @ (variances * (matrix.T @ dense))
    assert features.multiply_gram(dense, variances) == pytest.approx(expected, abs=1e-5)
