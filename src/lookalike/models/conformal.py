"""Conformal 90% prediction intervals, fitted on out-of-fold predictions."""

from dataclasses import dataclass

import numpy as np

from lookalike.models.base import Serializable, TargetPredictions
from lookalike.models.label_aggregation import compute_label_range

MISCOVERAGE_RATE = 0.1
_SIGNIFICANT_DIGITS = 9


@dataclass(frozen=True)
class ConformalInterval(Serializable):
    """The interval `prediction ± half_width`, clipped to `[label_min, label_max]`."""

    state_keys = ("half_width", "label_min", "label_max")
    half_width: float
    label_min: float
    label_max: float

    def __post_init__(self) -> None:
        if not self.half_width >= 0:
            raise ValueError(f"half_width must not be negative, got {self.half_width}")
        if not self.label_min <= self.label_max:
            raise ValueError(f"label_min {self.label_min} exceeds label_max {self.label_max}")

    @classmethod
    def fit(
        cls,
        predictions: np.ndarray,
        labels: np.ndarray,
        person_ids: np.ndarray,
        label_range: tuple[float, float] | None = None,
    ) -> "ConformalInterval":
        """Return the conformal quantile of the absolute errors, with weight 1 per person.

        NaN errors are skipped. With under 9 people, the interval is the whole `label_range`.
        """
        low, high = label_range or compute_label_range(labels, person_ids)
        errors = np.abs(predictions - labels)
        order = np.argsort(errors)[: np.count_nonzero(~np.isnan(errors))]
        weights = 1 / np.bincount(person_ids[order])[person_ids[order]]
        covered_weight = (1 - MISCOVERAGE_RATE) * (weights.sum() + 1) - 1e-9
        rank = np.searchsorted(np.cumsum(weights), covered_weight)
        return cls(float(errors[order[rank]]) if rank < len(order) else high - low, low, high)

    def predict_intervals(
        self, values: np.ndarray, half_widths: np.ndarray | None = None
    ) -> TargetPredictions:
        """Return `values` with their intervals; `half_widths` overrides `half_width` per author."""
        offset = self.half_width if half_widths is None else half_widths
        # Without rounding, 0.4 - 0.1 would exclude a label of 0.3. Adding 0.0 normalizes -0.0.
        decimals = _SIGNIFICANT_DIGITS - int(np.log10(self.label_max - self.label_min or 1))
        low, high = (np.round(values + sign * offset, decimals) + 0.0 for sign in (-1, 1))
        low, high = np.maximum(low, self.label_min), np.minimum(high, self.label_max)
        return TargetPredictions(values, np.minimum(low, values), np.maximum(high, values))


def compute_tail_probability(cdf_values: np.ndarray, weights: np.ndarray) -> float:
    """Return the largest probability that each tail can lose at 90% weighted label coverage.

    `cdf_values` holds each row's predictive CDF at its true label.
    """
    depths = np.minimum(cdf_values, 1 - cdf_values)
    order = np.argsort(depths)
    missed_weight = MISCOVERAGE_RATE * (weights.sum() + 1) - 1  # finite-sample correction
    rank = np.searchsorted(np.cumsum(weights[order]), missed_weight)
    return depths[order[rank]] * (1 - 1e-6) if missed_weight > 0 else 0.0
