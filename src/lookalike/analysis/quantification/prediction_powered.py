"""Prediction-powered inference with power tuning (PPI++) for a proportion or a mean.

The labeled authors are a random sample of a group whose authors all have predictions. The estimate
is `mean(label) + slope * (group's mean prediction - sample's mean prediction)`. With the slope
that minimizes its variance, this is PPI++, and also the regression estimator of survey sampling.

Angelopoulos, Duchi and Zrnic (2023), PPI++: Efficient Prediction-Powered Inference.
"""

import math
from typing import NamedTuple

import numpy as np

from lookalike.analysis.quantification.estimators import Z_95

MIN_LABEL_COUNT = 20
# A small sample may miss a model's rare large errors, so the residual variance includes
# pseudo-authors whose labels the model does not predict. A rare class gets more of them.
_NUMERIC_PSEUDO_COUNT, _BALANCED_PSEUDO_COUNT = 6.0, 1.25


class PoweredEstimate(NamedTuple):
    """An estimate with its 95% interval for the population.

    `labels_to_halve` is the number of further labels that would halve the interval; None if
    labeling the whole group would not.
    """

    value: float
    low: float
    high: float
    labels_to_halve: int | None


def compute_effective_size(weights: np.ndarray) -> float:
    """Return Kish's effective sample size of `weights`."""
    return float(weights.sum() ** 2 / (weights @ weights))


def estimate_with_labels(
    labels: np.ndarray,
    predictions: np.ndarray,
    weights: np.ndarray,
    group_prediction: float,
    group_size: float,
    is_proportion: bool,
) -> PoweredEstimate:
    """Return the PPI++ estimate, with a Wilson score interval or, for a mean, a t interval.

    Args:
        labels, predictions, weights: Of the labeled authors, shape (label_count,).
        group_prediction: The weighted mean prediction of all the group's authors.
        group_size: Their effective number.
    """
    from scipy.special import stdtrit

    count, size, weights = len(labels), compute_effective_size(weights), weights / weights.sum()
    label_mean, gap = weights @ labels, group_prediction - weights @ predictions
    labels, predictions = labels - label_mean, predictions - weights @ predictions
    scatter = weights @ predictions**2
    slope = leverage = 0.0
    if (
        covariance := weights @ (labels * predictions)
    ) > 0 and scatter > 1e-20 * group_prediction**2:
        slope, leverage = covariance / scatter, gap**2 / scatter
    # Linearized variances of the mean label, and of the mean residual.
    total = weights**2 @ labels**2
    residual = weights**2 @ (labels - slope * predictions) ** 2
    ratio = 1.0
    if total > 1e-24 * label_mean**2:
        ratio = residual / total * (count - 1) / (count - 1 - (slope > 0)) * (1 + leverage)
        pseudo_count = _NUMERIC_PSEUDO_COUNT
        if is_proportion:
            pseudo_count = _BALANCED_PSEUDO_COUNT / (4 * label_mean * (1 - label_mean))
        ratio += (1 - ratio) * pseudo_count / (count + pseudo_count)
    # The predictions explain the rest of the variance, which the group's size reduces instead.
    floor = min(size / group_size, 1)
    reducible = ratio * (1 - floor)
    relative_variance = floor + reducible
    value = float(label_mean + slope * gap)
    if is_proportion:
        value = min(max(value, 0.0), 1.0)
        low, high = compute_wilson_interval(value, size / relative_variance)
    else:
        margin = stdtrit(size - 1 + 1e-9, 0.975) * math.sqrt(
            total * count / (count - 1) * relative_variance
        )
        low, high = value - margin, value + margin
    # With k times the labels, the relative variance is `floor + ratio * (1 / k - floor)`.
    inverse_factor = (relative_variance / 4 - floor) / ratio + floor
    further_count = math.ceil(count / inverse_factor) - count if inverse_factor >= floor else None
    return PoweredEstimate(value, low, high, further_count)


def compute_wilson_interval(proportion: float, size: float) -> tuple[float, float]:
    """Return Wilson's (1927) 95% score interval for a `proportion` of `size` authors."""
    shrinkage = Z_95**2 / size
    center = (proportion + shrinkage / 2) / (1 + shrinkage)
    margin = math.sqrt(shrinkage * (proportion * (1 - proportion) + shrinkage / 4))
    margin /= 1 + shrinkage
    return min(max(center - margin, 0), proportion), max(min(center + margin, 1), proportion)
