"""The prevalence and mean estimators, and the corrections that they rely on."""

import numpy as np
import pytest
from scipy.special import expit

from lookalike.analysis.quantification.corrections import (
    LengthBinCorrection,
    ValidationSample,
    compute_likelihoods,
    fit_categorical_correction,
    fit_numeric_correction,
    shrink_offsets,
)
from lookalike.analysis.quantification.estimators import (
    estimate_mean,
    estimate_prevalence,
    maximize_likelihood,
)

ZERO_COVARIANCE = np.zeros((3, 2, 2))
ONE_HOT_LIKELIHOODS = np.eye(2) + 1e-9


def test_maximize_likelihood_matches_em():
    likelihoods = np.random.default_rng(0).dirichlet([1, 2, 3], 200)
    expected = np.full(3, 1 / 3)
    for _ in range(5000):
        posteriors = likelihoods * expected / (likelihoods @ expected)[:, None]
        expected = (posteriors.sum(axis=0) + 1 / 3) / 201
    assert maximize_likelihood(likelihoods, np.ones(200)) == pytest.approx(expected, abs=1e-6)


def test_estimate_prevalence_returns_binomial_interval_for_one_hot_likelihoods():
    estimates = estimate_prevalence(ONE_HOT_LIKELIHOODS, np.array([500, 500]), ZERO_COVARIANCE)
    assert estimates[0] == pytest.approx([0.5, 0.469, 0.531], abs=0.001)  # 1.96 * sqrt(.25 / 1000)


def test_estimate_prevalence_interval_includes_zero_for_absent_class():
    _, low, high = estimate_prevalence(ONE_HOT_LIKELIHOODS[:1], np.array([100]), ZERO_COVARIANCE)[1]
    assert low == 0
    assert high == pytest.approx(1 - np.exp(-(1.92 + 0.5) / 100), abs=0.001)


def test_estimate_prevalence_widens_interval_with_parameter_covariance():
    likelihoods, author_counts = np.array([[0.6, 0.4], [0.4, 0.6]]), np.array([52_000, 48_000])
    narrow = estimate_prevalence(likelihoods, author_counts, ZERO_COVARIANCE)[0]
    assert narrow == pytest.approx(
        [0.6, 0.585, 0.615], abs=0.002
    )  # adjusted count: (.52 - .4) / .2
    wide = estimate_prevalence(likelihoods, author_counts, np.tile(np.eye(2), (2, 1, 1)))[0]
    assert wide == pytest.approx([0.5, 0, 1], abs=0.01)


@pytest.mark.parametrize(
    ("excess", "slope", "variances", "expected"),
    [
        pytest.param(1, 0.5, [0.01, 0], (0.5 / 0.26, 1.608, 2.392), id="exact_slope"),
        pytest.param(1, 0.5, [0, 0.01], (2, 1 / 0.696, 1 / 0.304), id="uncertain_slope"),
        pytest.param(1, 0.1, [0, 0.01], (1.5, -5, 5), id="insignificant_slope"),
        pytest.param(9, 0.5, [0.01, 0], (5, 4.608, 5), id="outside_limits"),
    ],
)
def test_estimate_mean(excess, slope, variances, expected):
    actual = estimate_mean(excess + 0.5, 0.5, slope, np.diag(variances), np.array([-5, 5]))
    assert actual == pytest.approx(expected)


def generate_gaussian_sample(rng, prevalence, size, scale=1.0, shifts=(0.0,)):
    """Draw scores from N(+1, 1) and N(-1, 1), whose log likelihood ratio is twice the score."""
    labels, domain_ids = rng.random(size) < prevalence, np.arange(size) % len(shifts)
    log_ratio = 2 * (rng.normal(size=size) + 2 * labels - 1)
    positive = expit(scale * log_ratio + 1 + np.take(shifts, domain_ids))
    probabilities = np.column_stack([1 - positive, positive])
    return ValidationSample(probabilities, labels * 1.0, np.arange(size), domain_ids)


def test_fit_categorical_correction_recovers_likelihood_ratio():
    sample = generate_gaussian_sample(np.random.default_rng(0), 0.8, 20_000, 0.5)
    correction = fit_categorical_correction(sample, cross_domain=False)
    assert correction.slope == pytest.approx(2, abs=0.1)
    assert correction.offsets[1] - correction.offsets[0] == pytest.approx(-2, abs=0.1)


def test_estimate_prevalence_keeps_coverage_with_small_validation_sample():
    rng, is_covered = np.random.default_rng(1), []
    for prevalence in np.linspace(0.05, 0.95, 100):
        correction = fit_categorical_correction(generate_gaussian_sample(rng, 0.4, 80), False)
        group = generate_gaussian_sample(rng, prevalence, 1500)
        likelihoods = compute_likelihoods(group.predictions, correction.slope, correction.offsets)
        covariance = correction.parameter_covariance
        _, low, high = estimate_prevalence(likelihoods, np.ones(1500), covariance)[1]
        is_covered.append(low <= prevalence <= high)
    assert 0.88 <= np.mean(is_covered) < 1


def test_fit_categorical_correction_adds_variance_between_domains():
    rng = np.random.default_rng(0)
    unshifted = generate_gaussian_sample(rng, 0.5, 8000, shifts=(0, 0, 0, 0))
    shifted = generate_gaussian_sample(rng, 0.5, 8000, shifts=(-1, -1, 1, 1))
    in_domain_variance, unshifted_variance, shifted_variance = (
        fit_categorical_correction(sample, cross_domain).parameter_covariance[0, 0, 0]
        for sample, cross_domain in [(unshifted, False), (unshifted, True), (shifted, True)]
    )
    assert in_domain_variance < unshifted_variance / 10 < shifted_variance / 50


@pytest.mark.parametrize(("deviation", "expected"), [(0.1, 0), (0.2, 0.1), (1, 0.98)])
def test_shrink_offsets_keeps_only_significant_deviations(deviation, expected):
    covariance = np.tile(0.01 * np.eye(2), (2, 1, 1))  # The weight is 1 - 2 * 0.01 / deviation^2.
    correction = LengthBinCorrection(
        np.ones(()), np.array([0, deviation]), covariance, covariance, 0
    )
    offsets = shrink_offsets(correction, np.array([0.5, 0.5])).offsets
    assert offsets[1] - offsets[0] == pytest.approx(expected)


def test_fit_numeric_correction_recovers_slope_and_offset_variance():
    rng = np.random.default_rng(0)
    labels = rng.normal(size=10_000)
    predictions = 0.4 * labels + rng.normal(0, 0.5, 10_000)
    sample = ValidationSample(predictions, labels, np.arange(10_000), np.zeros(10_000, dtype=int))
    correction = fit_numeric_correction(sample, cross_domain=False)
    assert correction.slope == pytest.approx(0.4, abs=0.015)
    assert correction.parameter_covariance[0, 0, 0] == pytest.approx(0.25 / 10_000, rel=0.1)
