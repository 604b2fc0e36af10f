import numpy as np
import pytest
from scipy.stats import truncnorm

from lookalike.models.auto.stacking import FeatureGroup, fit_stack


def fit_single_target(score, features, code):
    rows = np.arange(len(code))
    groups = [FeatureGroup(features, 1000.0)]
    return fit_stack(score[:, None], groups, code[:, None], np.ones(len(code)), rows % 5, rows)


@pytest.mark.parametrize("covariance", [-0.3, 0, 0.5])
def test_fit_stack_returns_posterior_mean_of_positive_slope(covariance):
    score, noise = np.tile([1.0, 1, -1, -1], 10), np.tile([1.0, -1], 20)
    coefficients, _, _ = fit_single_target(score, np.zeros((40, 1)), covariance * score + noise)
    # The precision is 40 authors plus the prior's 10.
    mean, deviation = 40 * covariance / 50, 50**-0.5
    expected = truncnorm.mean(-mean / deviation, np.inf, mean, deviation)
    assert coefficients[:, 0] == pytest.approx([expected, 0])


@pytest.mark.parametrize("effect", [0, 0.5])
def test_fit_stack_adapts_penalty_to_evidence(effect):
    score, feature, noise = np.random.default_rng(0).normal(size=(3, 1000))
    coefficients, _, _ = fit_single_target(score, feature[:, None], effect * feature + noise)
    # The default penalty of 1,000 people would halve the effect.
    assert coefficients[1, 0] == pytest.approx(effect, abs=0.07)
