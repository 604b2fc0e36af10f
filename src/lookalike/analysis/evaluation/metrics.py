"""Metrics with confidence intervals from a cluster bootstrap over people.

A metric takes arrays of shape (author_count,) and returns shape (1 + replicate_count,): its value
on the original sample, then on each replicate. A missing class index is -1 and a missing number
NaN. Authors whose y_true is missing are ignored.
"""

from typing import NamedTuple, TypedDict

import numpy as np

CALIBRATION_BIN_COUNT = 10
REPLICATE_COUNT = 1000
# Above this count, people are pooled at random into buckets, which are resampled instead. Bucket
# sums vary as person sums do, so the cost is constant; interval widths change by about 2%.
MAX_BUCKET_COUNT = 1000


class MetricEstimate(TypedDict):
    """A metric's value, its 95% confidence interval and its baseline. None means undefined."""

    value: float | None
    low: float | None
    high: float | None
    baseline: float | None


class ClusterBootstrap:
    """Resamples of people with replacement. person_ids has one entry per author."""

    def __init__(
        self, person_ids: np.ndarray, seed: int = 0, replicate_count: int = REPLICATE_COUNT
    ) -> None:
        rng = np.random.default_rng(seed)
        unique_ids, person_indices = np.unique(person_ids, return_inverse=True)
        self._bucket_count = size = min(len(unique_ids), MAX_BUCKET_COUNT)
        self._buckets = (rng.permutation(len(unique_ids)) % size)[person_indices]
        self._weights = np.ones((1 + replicate_count, size))
        for row, drawn in enumerate(rng.integers(size, size=(replicate_count, size)), start=1):
            self._weights[row] = np.bincount(drawn, minlength=size)

    def sum_by_bin(self, bins: np.ndarray, bin_count: int, values: np.ndarray) -> np.ndarray:
        """Sum the authors' values by bin index; shape (1 + replicate_count, bin_count)."""
        sums = np.bincount(self._buckets * bin_count + bins, values, self._bucket_count * bin_count)
        return self._weights @ sums.reshape(-1, bin_count)

    def compute_mean(self, values: np.ndarray, where: np.ndarray) -> np.ndarray:
        """Average values over the authors in the mask `where`; shape (1 + replicate_count,)."""
        buckets, size = self._buckets[where], self._bucket_count
        sums, counts = np.bincount(buckets, values[where], size), np.bincount(buckets, None, size)
        return compute_ratio(self._weights @ sums, self._weights @ counts)


def compute_ratio(numerator: np.ndarray, denominator: np.ndarray) -> np.ndarray:
    """Divide elementwise, with NaN where the denominator is not positive."""
    return numerator / np.where(denominator > 0, denominator, np.nan)


def summarize_replicates(replicates: np.ndarray, baseline: float) -> MetricEstimate:
    """Return the estimate and percentile interval of replicates, shape (1 + replicate_count,)."""
    if np.isnan(replicates[0]):
        return MetricEstimate(value=None, low=None, high=None, baseline=float(baseline))
    low, high = np.nanquantile(replicates, [0.025, 0.975]).tolist()
    return MetricEstimate(value=float(replicates[0]), low=low, high=high, baseline=float(baseline))


def compute_accuracy(
    y_true: np.ndarray, y_pred: np.ndarray, bootstrap: ClusterBootstrap
) -> np.ndarray:
    """Return the proportion of correct predictions. A missing prediction is incorrect."""
    return bootstrap.compute_mean(y_true == y_pred, where=y_true >= 0)


class ClassMetrics(NamedTuple):
    """Metrics per class index of y_true, shape (1 + replicate_count, class_count)."""

    precision: np.ndarray
    recall: np.ndarray
    f1: np.ndarray

    def compute_macro_average(self, values: np.ndarray) -> np.ndarray:
        """Return the mean of values, one of the fields, over the classes that occur in y_true."""
        return compute_ratio(np.nansum(values, axis=1), (~np.isnan(self.recall)).sum(axis=1))


def compute_class_metrics(
    y_true: np.ndarray, y_pred: np.ndarray, bootstrap: ClusterBootstrap
) -> ClassMetrics:
    """Return each class's precision, recall and F1 score; NaN where a denominator is 0."""
    is_labeled, class_count = y_true >= 0, int(y_true.max()) + 1
    true_classes = np.maximum(y_true, 0)
    is_predicted = is_labeled & (y_pred >= 0) & (y_pred < class_count)
    support = bootstrap.sum_by_bin(true_classes, class_count, is_labeled)
    correct = bootstrap.sum_by_bin(true_classes, class_count, is_labeled & (y_true == y_pred))
    predicted = bootstrap.sum_by_bin(np.where(is_predicted, y_pred, 0), class_count, is_predicted)
    denominators = predicted, support, (support + predicted) / 2
    return ClassMetrics(*(compute_ratio(correct, total) for total in denominators))


def assign_quantile_bins(values: np.ndarray, bin_count: int) -> np.ndarray:
    """Return each value's equal-frequency bin index. Ties share a bin; NaNs affect no edge."""
    ordered = np.sort(values[~np.isnan(values)])
    upper_edge_indices = -(-np.arange(1, bin_count) * len(ordered) // bin_count) - 1
    return np.searchsorted(ordered[upper_edge_indices], values)


def compute_calibration_error(
    is_correct: np.ndarray, confidence: np.ndarray, bootstrap: ClusterBootstrap
) -> np.ndarray:
    """Return the expected calibration error over equal-frequency bins, ignoring NaN confidence."""
    is_stated, bins = ~np.isnan(confidence), assign_quantile_bins(confidence, CALIBRATION_BIN_COUNT)
    residuals = np.where(is_stated, is_correct - confidence, 0)
    gaps = bootstrap.sum_by_bin(bins, CALIBRATION_BIN_COUNT, residuals)
    counts = bootstrap.sum_by_bin(bins, CALIBRATION_BIN_COUNT, is_stated)
    errors = compute_ratio(np.abs(gaps).sum(axis=1), counts.sum(axis=1))
    # Resampling noise biases absolute gaps upward, so center the replicates on the sample.
    errors[1:] += errors[0] - np.nanmedian(errors)
    return errors.clip(0, 1)


def compute_rmse(y_true: np.ndarray, y_pred: np.ndarray, bootstrap: ClusterBootstrap) -> np.ndarray:
    """Return the root mean squared error."""
    return np.sqrt(bootstrap.compute_mean((y_true - y_pred) ** 2, where=~np.isnan(y_true)))


def compute_mae(y_true: np.ndarray, y_pred: np.ndarray, bootstrap: ClusterBootstrap) -> np.ndarray:
    """Return the mean absolute error."""
    return bootstrap.compute_mean(np.abs(y_true - y_pred), where=~np.isnan(y_true))


def compute_pearson_r(
    y_true: np.ndarray, y_pred: np.ndarray, bootstrap: ClusterBootstrap
) -> np.ndarray:
    """Return Pearson's correlation, which is NaN where either argument is constant."""
    is_labeled = ~np.isnan(y_true)
    # Centering avoids catastrophic cancellation in the differences of moments below.
    x, y = y_true - np.median(y_true[is_labeled]), y_pred - np.median(y_pred[is_labeled])
    mean_x, mean_y, xx, yy, xy = (
        bootstrap.compute_mean(values, is_labeled) for values in (x, y, x * x, y * y, x * y)
    )
    variance_product = (xx - mean_x**2) * (yy - mean_y**2)
    variance_product[variance_product < 1e-12 * xx * yy] = 0
    return np.clip(compute_ratio(xy - mean_x * mean_y, np.sqrt(variance_product)), -1, 1)


def compute_coverage(
    y_true: np.ndarray, low: np.ndarray, high: np.ndarray, bootstrap: ClusterBootstrap
) -> np.ndarray:
    """Return the proportion of stated intervals [low, high] that contain y_true."""
    is_stated = ~np.isnan(y_true + low + high)
    return bootstrap.compute_mean((low <= y_true) & (y_true <= high), where=is_stated)
