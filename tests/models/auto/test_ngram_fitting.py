import numpy as np
import pytest

from lookalike.models.auto.ngram_fitting import PriorTermWeights


def test_compute_z_scores_scales_weights_by_weighted_correlation():
    prior = PriorTermWeights(np.array([[2.0], [0]]), np.array([[1.0], [3], [1], [3], [90]]))
    # The weighted correlations of the score with the three label columns are 1, -1 and 0.
    labels = np.array([[-1.0, 1, 1], [1, -1, 1], [-1, 1, -1], [1, -1, -1], [5, 5, 5]])
    sample_weights = np.repeat([[1.0], [1], [1], [1], [0]], 3, axis=1)
    expected = np.array([[2 * 1.3, -2 * 1.3, 0], [0, 0, 0]])
    assert prior.compute_z_scores(labels, sample_weights) == pytest.approx(expected)
