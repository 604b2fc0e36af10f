import numpy as np
import pytest
from sklearn.cluster import DBSCAN
from sklearn.preprocessing import StandardScaler

from lookalike.models.pimas2016.density import find_noise_points


@pytest.mark.parametrize(("eps", "min_samples"), [(0.3, 2), (0.5, 5), (1, 12), (2.2, 90)])
def test_find_noise_points_matches_scikit_learn(eps, min_samples):
    rng = np.random.default_rng(0)
    values = rng.normal(size=(900, 3)) * [1, 10, 100]
    values[::7, 0] = np.nan
    flags = rng.random((900, 3)) < [0.5, 0.1, 0]
    features = np.hstack([values, flags])
    features = np.concatenate([features, features[:40], features[:10].repeat(6, axis=0)])
    standardized = np.nan_to_num(StandardScaler().fit_transform(features))
    expected = DBSCAN(eps=eps, min_samples=min_samples).fit_predict(standardized) == -1
    assert 0.02 < expected.mean() < 0.98
    assert find_noise_points(features, eps, min_samples).tolist() == expected.tolist()


def test_find_noise_points_excludes_border_points():
    features = np.array([[0.0], [0], [0], [1], [2], [3]])  # a step is 0.87 standard deviations
    assert find_noise_points(features, 1, 5).tolist() == [False] * 5 + [True]
