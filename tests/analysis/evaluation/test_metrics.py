import numpy as np
import pytest
from sklearn import metrics as reference

from lookalike.analysis.evaluation import metrics
from lookalike.analysis.evaluation.metrics import ClusterBootstrap, summarize_replicates


def compute_on_sample(metric, *columns):
    columns = [np.asarray(column) for column in columns]
    return metric(*columns, ClusterBootstrap(np.arange(len(columns[0])), replicate_count=0))[0]


def test_class_metrics_match_scikit_learn():
    rng = np.random.default_rng(0)
    y_true, y_pred = rng.integers(-1, 4, 3000), rng.integers(-1, 5, 3000)
    labeled_true, labeled_pred = y_true[y_true >= 0], y_pred[y_true >= 0]
    assert compute_on_sample(metrics.compute_accuracy, y_true, y_pred) == pytest.approx(
        reference.accuracy_score(labeled_true, labeled_pred)
    )
    by_class = metrics.compute_class_metrics(y_true, y_pred, ClusterBootstrap(np.arange(3000)))
    assert by_class.compute_macro_average(by_class.f1)[0] == pytest.approx(
        reference.f1_score(labeled_true, labeled_pred, labels=range(4), average="macro")
    )


@pytest.mark.parametrize(
    ("metric", "y_true", "y_pred", "expected"),
    [
        pytest.param(metrics.compute_rmse, [0, 0, np.nan], [3, -4, 9], 12.5**0.5, id="rmse"),
        pytest.param(metrics.compute_mae, [0, 0, np.nan], [3, -4, 9], 3.5, id="mae"),
        pytest.param(metrics.compute_pearson_r, [1.0, 2, 3], [1, 3, 2], 0.5, id="r"),
        pytest.param(
            metrics.compute_pearson_r, 1e9 + np.arange(3), [1, 3, 2], 0.5, id="r far from 0"
        ),
        pytest.param(
            metrics.compute_pearson_r, [1.0, 2, 3], [0.1] * 3, np.nan, id="r of a constant"
        ),
    ],
)
def test_numeric_metrics_match_expected_values(metric, y_true, y_pred, expected):
    assert compute_on_sample(metric, y_true, y_pred) == pytest.approx(expected, nan_ok=True)


@pytest.mark.parametrize(
    ("is_correct", "confidence", "expected"),
    [
        # Ten bins of two, one correct in each: gaps of 0, 0.05, ..., 0.45.
        pytest.param([1, 0] * 10, np.repeat(np.arange(10, 20) / 20, 2), 0.225, id="ten bins"),
        pytest.param([1] * 10 + [0] * 10, [0.5] * 20, 0, id="ties share a bin"),
        pytest.param([1, 0], [0.8, np.nan], 0.2, id="no confidence stated"),
    ],
)
def test_calibration_error_matches_expected_value(is_correct, confidence, expected):
    assert compute_on_sample(
        metrics.compute_calibration_error, is_correct, confidence
    ) == pytest.approx(expected)


def test_calibration_error_replicates_are_centered_on_sample():
    confidence = np.repeat(np.arange(10, 20) / 20, 20)
    is_correct = np.tile(np.arange(20), 10) < np.repeat(
        np.arange(9, 19), 20
    )  # one short in each bin
    errors = metrics.compute_calibration_error(
        is_correct, confidence, ClusterBootstrap(np.arange(200))
    )
    assert errors[0] == pytest.approx(0.05)
    assert np.mean(errors < 0.05) == pytest.approx(0.5, abs=0.05)


def test_coverage_includes_bounds_and_ignores_missing_intervals():
    y_true, low, high = [1.0, 5, 9, 2], [1.0, 0, 0, np.nan], [2.0, 5, 8, np.nan]
    assert compute_on_sample(metrics.compute_coverage, y_true, low, high) == pytest.approx(2 / 3)


def compute_interval_width(values, person_ids):
    replicates = ClusterBootstrap(person_ids).compute_mean(values, where=np.ones(len(values), bool))
    result = summarize_replicates(replicates, baseline=0)
    return result["high"] - result["low"]


@pytest.mark.parametrize("person_count", [400, 40_000], ids=["by_person", "by_bucket"])
def test_bootstrap_interval_width_matches_normal_approximation(person_count):
    values = np.arange(person_count) % 2
    expected = 2 * 1.96 * np.sqrt(0.25 / person_count)
    assert compute_interval_width(values, np.arange(person_count)) == pytest.approx(
        expected, rel=0.1
    )


def test_bootstrap_resamples_ids_of_a_person_together():
    person_ids = np.repeat(np.arange(400), 4)
    assert compute_interval_width(person_ids % 2, person_ids) == pytest.approx(
        2 * 1.96 * 0.5 / 20, rel=0.1
    )


def test_summarize_replicates_returns_none_for_nan():
    assert summarize_replicates(np.full(5, np.nan), 0) == {
        "value": None,
        "low": None,
        "high": None,
        "baseline": 0,
    }
