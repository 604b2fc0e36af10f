import numpy as np
import pytest

from lookalike.io.corpus import Target
from lookalike.models.calibration import _BATCH_CELL_COUNT, fit_calibration
from lookalike.models.target_encoding import TargetEncoding

ROW_COUNT = 8000
TOKEN_COUNTS = np.repeat([5, 625], ROW_COUNT // 2)


def test_fit_calibration_recovers_slope_per_length():
    rng = np.random.default_rng(0)
    scores = rng.normal(size=(ROW_COUNT, 1))
    true_probabilities = 1 / (1 + np.exp(-np.where(TOKEN_COUNTS == 5, 0.3, 2) * scores[:, 0]))
    labels = (rng.random(ROW_COUNT) < true_probabilities).astype(float)
    calibration = fit_calibration(
        TargetEncoding.from_class_labels(labels, 2),
        scores,
        TOKEN_COUNTS,
        labels,
        np.ones(ROW_COUNT),
    )
    predicted = calibration.predict_probabilities(np.ones((2, 1)), np.array([5, 625]))[:, 1]
    assert predicted == pytest.approx([0.574, 0.881], abs=0.025)  # the logistic of 0.3 and of 2


def test_predict_matches_known_normal_model():
    rng = np.random.default_rng(0)
    signal = rng.normal(size=ROW_COUNT)
    correlation = np.where(TOKEN_COUNTS == 5, 0.0, 0.8)
    labels = correlation * signal + np.sqrt(1 - correlation**2) * rng.normal(size=ROW_COUNT)
    encoding = TargetEncoding.from_numeric_labels(labels)
    scores = np.zeros((ROW_COUNT, encoding.codes.shape[1]))
    scores[:, 0] = signal
    calibration = fit_calibration(encoding, scores, TOKEN_COUNTS, labels, np.ones(ROW_COUNT))
    token_counts, queries = np.array([5, 625]), np.eye(1, scores.shape[1]).repeat(2, axis=0)
    result = calibration.predict(queries, token_counts)
    assert result.value == pytest.approx([0, 0.8], abs=0.06)
    assert (result.high - result.low) / 2 == pytest.approx([1.645, 1.645 * 0.6], abs=0.1)


def test_predict_stays_in_training_range():
    labels = np.arange(20.0, 40.0).repeat(5)
    scores, token_counts = (labels[:, None] - 30) / 6, np.full(100, 500)
    calibration = fit_calibration(
        TargetEncoding.from_numeric_labels(labels), scores, token_counts, labels, np.ones(100)
    )
    result = calibration.predict(np.array([[-1e3], [1e3]]), token_counts[:2])
    for numbers in (result.value, result.low, result.high):
        assert 20 <= numbers[0] < numbers[1] <= 39


@pytest.fixture(scope="module")
def noisy_calibration():
    """15% of the labels are rng; the rest follow the logistic of 3 x score + 1."""
    rng = np.random.default_rng(0)
    scores = rng.normal(size=(ROW_COUNT, 1)) * 1.5
    true_probabilities = 0.075 + 0.85 / (1 + np.exp(-3 * scores[:, 0] - 1))
    labels = (rng.random(ROW_COUNT) < true_probabilities).astype(float)
    return fit_calibration(
        TargetEncoding.from_class_labels(labels, 2),
        scores,
        TOKEN_COUNTS,
        labels,
        np.ones(ROW_COUNT),
    )


def test_predict_probabilities_is_bounded_by_label_noise(noisy_calibration):
    predicted = noisy_calibration.predict_probabilities(
        np.array([[-9], [1 / 3], [9]]), np.full(3, 625)
    )[:, 1]
    assert predicted == pytest.approx([0.075, 0.824, 0.925], abs=0.025)  # 0.075 + 0.85 x 0.881


def test_compute_neutral_scores_gives_priors(noisy_calibration):
    token_counts = np.array([5, 625])
    predicted = noisy_calibration.predict_probabilities(
        noisy_calibration.compute_neutral_scores(token_counts)[:, None], token_counts
    )
    assert predicted == pytest.approx(np.tile(noisy_calibration.encoding.priors, (2, 1)))


def test_compute_path_gradients_sums_to_logit_change(noisy_calibration):
    scores, token_counts = np.array([[0.0], [2.0]]), np.full(2, 625)
    logits = np.diff(np.log(noisy_calibration.predict_probabilities(scores, token_counts)))[:, 0]
    gradient = noisy_calibration.compute_path_gradients(scores, token_counts, np.array([1, 1]))[
        1, 0
    ]
    assert 2 * gradient == pytest.approx(logits[1] - logits[0], rel=0.01)


def test_fit_calibration_recovers_quadratic_slope():
    rng = np.random.default_rng(0)
    scores = rng.normal(size=(ROW_COUNT, 3))
    # The logit is the square of a positive score, and 0 otherwise.
    labels = (scores.clip(0) ** 2 + rng.gumbel(size=scores.shape)).argmax(axis=1) * 1.0
    calibration = fit_calibration(
        TargetEncoding.from_class_labels(labels, 3),
        scores,
        TOKEN_COUNTS,
        labels,
        np.ones(ROW_COUNT),
    )
    queries, token_counts = np.array([[0, -2.0, -2], [2, 0, 0]]), np.array([625, 625])
    predicted = calibration.predict_probabilities(queries, token_counts)[:, 0]
    assert predicted == pytest.approx([1 / 3, 0.965], abs=0.04)  # e^4 / (e^4 + 2)
    attributions = (
        calibration.compute_path_gradients(queries, token_counts, np.zeros(2, int)) * queries
    ).sum(axis=1)
    baseline = calibration.predict_probabilities(0 * queries, token_counts)[:, 0]
    assert attributions == pytest.approx(
        np.log(predicted / (1 - predicted) * (1 - baseline) / baseline), abs=0.01
    )


def test_predict_in_batches_equals_predict_by_row():
    rng = np.random.default_rng(0)
    scores = rng.normal(size=(ROW_COUNT, 1))
    labels = scores[:, 0] + rng.normal(size=ROW_COUNT)
    encoding = TargetEncoding.from_target(Target("age"), labels, np.arange(ROW_COUNT))
    scores = np.tile(scores, (1, encoding.codes.shape[1]))
    calibration = fit_calibration(encoding, scores, TOKEN_COUNTS, labels, np.ones(ROW_COUNT))
    assert ROW_COUNT * len(encoding.priors) > 2 * _BATCH_CELL_COUNT
    rows = np.array([0, ROW_COUNT // 2, ROW_COUNT - 1])
    expected = calibration.predict(scores[rows], TOKEN_COUNTS[rows]).arrays
    np.testing.assert_allclose(
        calibration.predict(scores, TOKEN_COUNTS).take(rows).arrays, expected
    )
