"""Per-group sufficient statistics for the estimators that assume label shift.

In `estimate_groups`, `sizes` is each group's effective number of authors and `limits` is the range
of the label. It returns (value, low, high), shape (group_count, column_count, 3).
"""

import numpy as np

from lookalike.analysis.quantification.corrections import compute_likelihoods
from lookalike.analysis.quantification.error_model import ErrorModel
from lookalike.analysis.quantification.estimators import estimate_mean, estimate_prevalence
from lookalike.analysis.quantification.sums import GroupRows, KeyedSums

_QUANTIZATION_LEVEL_COUNT = 64
# With more classes than this, buckets ignore the second most likely class.
_MAX_RUNNER_UP_CLASS_COUNT = 12
# The weight of the validation variance in a group's variance, as a number of pseudo-authors.
_VARIANCE_PRIOR_WEIGHT = 5


class CategoricalAccumulator:
    """Pools authors with nearly equal likelihoods in a bounded number of buckets per group."""

    def __init__(self, class_count: int) -> None:
        self._bucket_count = (class_count * _QUANTIZATION_LEVEL_COUNT) ** 2
        self._covariances, self._buckets = KeyedSums(), KeyedSums()

    def add_rows(self, rows: GroupRows, errors: ErrorModel) -> None:
        """Add the class probabilities of a model with these `errors`."""
        groups, membership = rows.membership
        covariances = errors.sum_corrections(rows.word_counts, membership).parameter_covariance
        self._covariances.add_rows(groups, covariances)
        knots, bins = errors.compute_bin_weights(rows.word_counts), errors.bins
        likelihoods = compute_likelihoods(rows.values, knots @ bins.slope, knots @ bins.offsets)
        buckets = rows.groups * self._bucket_count + _assign_buckets(likelihoods)
        self._buckets.add_rows(buckets, rows.weights, rows.weights[:, None] * likelihoods)

    def estimate_groups(self, sizes: np.ndarray, limits: tuple[float, float]) -> np.ndarray:
        """Return each group's maximum likelihood class proportions with their intervals."""
        keys, buckets = self._buckets.merge_rows()
        groups, covariances = self._covariances.merge_rows()
        bounds = np.searchsorted(keys, np.add.outer(groups, [0, 1]) * self._bucket_count)
        estimates = []
        for size, covariance, (start, stop) in zip(sizes, covariances, bounds, strict=True):
            weights = buckets[start:stop, 0]
            likelihoods, total = buckets[start:stop, 1:] / weights[:, None], weights.sum()
            covariance = covariance.reshape(-1, 2, 2) / total
            estimates.append(estimate_prevalence(likelihoods, weights * size / total, covariance))
        return np.array(estimates)


class NumericAccumulator:
    """Sums predictions and corrections, in the standardized units of the first error model."""

    def __init__(self) -> None:
        self._groups = KeyedSums()
        self._mean = self._std = 0.0

    def add_rows(self, rows: GroupRows, errors: ErrorModel) -> None:
        """Add the predicted numbers of a model with these `errors`."""
        labels = errors.label_statistics
        if not self._std:
            self._mean, self._std = labels["mean"], labels["std"]
        shift, scale = (labels["mean"] - self._mean) / self._std, labels["std"] / self._std
        groups, membership = rows.membership
        sums = errors.sum_corrections(rows.word_counts, membership)
        moments = membership @ ((rows.values - self._mean) / self._std) ** np.arange(3)
        offsets = scale * sums.offsets[:, 0] + shift * (moments[:, 0] - sums.slope)
        jacobian = np.array([[scale, -shift], [0, 1]])
        covariance = jacobian @ sums.parameter_covariance @ jacobian.T
        variance = sums.prediction_variance * scale**2
        self._groups.add_rows(groups, moments, offsets, sums.slope, variance, covariance)

    def estimate_groups(self, sizes: np.ndarray, limits: tuple[float, float]) -> np.ndarray:
        """Return each group's mean with its interval, in the target's units."""
        estimates, bounds = [], (np.array(limits) - self._mean) / self._std
        for size, total in zip(sizes, self._groups.merge_rows()[1], strict=True):
            mean, mean_square, offset, slope, prior_variance, *entries = total[1:] / total[0]
            scatter = size * (mean_square - mean**2) + _VARIANCE_PRIOR_WEIGHT * prior_variance
            mean_variance = scatter / (size + _VARIANCE_PRIOR_WEIGHT - 1) / size
            covariance = np.reshape(entries, (2, 2)) + np.diag([mean_variance, 0])
            estimates.append([estimate_mean(mean, offset, slope, covariance, bounds)])
        return self._mean + self._std * np.array(estimates)


def _assign_buckets(likelihoods: np.ndarray) -> np.ndarray:
    """Return each row's bucket index, from its top classes and their quantized log-odds."""
    row_count, class_count = likelihoods.shape
    rows, remaining = np.arange(row_count), likelihoods.copy()
    buckets = np.zeros(row_count, dtype=np.int64)
    for rank in range(2 if 2 < class_count <= _MAX_RUNNER_UP_CLASS_COUNT else 1):
        best = remaining.argmax(axis=1)
        maxima = remaining[rows, best]
        remaining[rows, best] = 0
        log_odds = np.log(maxima * (class_count - rank - 1) / remaining.sum(axis=1)).clip(0, 10)
        # The resolution is finest near log-odds 0, and 8 times coarser for the second class.
        level = np.sqrt(log_odds / 10) * (_QUANTIZATION_LEVEL_COUNT - 1) / (1 + 7 * rank)
        buckets = (buckets * class_count + best) * _QUANTIZATION_LEVEL_COUNT + level.astype(int)
    return buckets
