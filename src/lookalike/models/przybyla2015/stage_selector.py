"""Select the stage that predicts a target, and estimate the reliability of a copied label."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from lookalike.io.corpus import Target
from lookalike.models.base import State, TargetPredictions
from lookalike.models.conformal import ConformalInterval
from lookalike.models.forest import validate_shapes

_MAX_BIN_COUNT = 5
_MIN_BIN_SIZE = 25
# A copied class stays the most probable one, even if copying was no better than chance.
_MIN_PROBABILITY_MARGIN = 0.001


@dataclass(frozen=True)
class StageSelector:
    """Combines the two stages' outputs for one target.

    Attributes:
        threshold: A match's label is copied if its similarity exceeds this.
        interval: The interval of stage 2; unused for a categorical target.
        bin_edges: Split the similarity range into bins.
        bin_values: Per bin, the accuracy of a copied class or the half-width of a copied value.
    """

    threshold: float
    interval: ConformalInterval
    bin_edges: np.ndarray
    bin_values: np.ndarray

    def fit_bins(
        self,
        target: Target,
        copied: np.ndarray,
        similarity: np.ndarray,
        labels: np.ndarray,
        person_ids: np.ndarray,
    ) -> "StageSelector":
        """Return a copy with bins fitted to out-of-fold `copied` labels and the true `labels`.

        Uses the matches above the threshold, or the `_MIN_BIN_SIZE` most similar if too few pass.
        """
        labeled = np.flatnonzero(~np.isnan(copied + labels))
        accepted_count = int((similarity[labeled] > self.threshold).sum())
        order = labeled[np.argsort(similarity[labeled], kind="stable")]
        order = order[-max(accepted_count, _MIN_BIN_SIZE) :]
        similarity = similarity[order]
        bin_count = min(len(order) // _MIN_BIN_SIZE, _MAX_BIN_COUNT)
        edges = similarity[np.arange(1, bin_count) * len(order) // max(bin_count, 1)]
        edges = np.setdiff1d(edges, similarity[:1])  # Ties would leave the first bin empty.
        values = []
        for rows in np.split(order, np.searchsorted(similarity, edges)):
            if target.is_numeric:
                bounds = (self.interval.label_min, self.interval.label_max)
                fitted = ConformalInterval.fit(copied[rows], labels[rows], person_ids[rows], bounds)
                values.append(fitted.half_width)
            else:
                chance = 1 / len(target.classes)
                accuracy = ((copied[rows] == labels[rows]).sum() + 2 * chance) / (len(rows) + 2)
                values.append(max(accuracy, chance + _MIN_PROBABILITY_MARGIN))
        return StageSelector(self.threshold, self.interval, edges, np.array(values))

    def is_accepted(self, copied: np.ndarray, similarity: np.ndarray) -> np.ndarray:
        """Return whether each author's match has a label and exceeds the threshold."""
        return (similarity > self.threshold) & ~np.isnan(copied)

    def predict(
        self, fallback: np.ndarray, copied: np.ndarray, similarity: np.ndarray
    ) -> TargetPredictions:
        """Return the accepted `copied` labels, and stage 2's `fallback` for the other authors."""
        accepted = self.is_accepted(copied, similarity)
        values = self.bin_values[np.searchsorted(self.bin_edges, similarity, side="right")]
        if fallback.ndim == 1:
            widths = np.where(accepted, values, self.interval.half_width)
            return self.interval.predict_intervals(np.where(accepted, copied, fallback), widths)
        class_count, accuracy = fallback.shape[1], values[:, None]
        is_copied = copied[:, None] == np.arange(class_count)
        probabilities = np.where(is_copied, accuracy, (1 - accuracy) / (class_count - 1))
        return TargetPredictions(np.where(accepted[:, None], probabilities, fallback))

    def get_state(self) -> State:
        """Return the serializable state."""
        return {
            "threshold": np.array([self.threshold]),  # An array, because JSON has no infinity.
            "interval": self.interval.get_state(),
            "bin_edges": self.bin_edges,
            "bin_values": self.bin_values,
        }

    @classmethod
    def from_state(cls, state: State) -> Self:
        """Restore and validate the result of `get_state`."""
        edges, interval = state["bin_edges"], ConformalInterval.from_state(state["interval"])
        validate_shapes(state, {"bin_edges": (edges.size,), "bin_values": (edges.size + 1,)})
        return cls(float(state["threshold"].item()), interval, edges, state["bin_values"])


def find_best_threshold(similarity: np.ndarray, gains: np.ndarray) -> float:
    """Return the threshold that maximizes the sum of `gains` over the authors who exceed it."""
    levels, level_indices = np.unique(-similarity, return_inverse=True)
    total_gains = np.cumsum(np.r_[0, np.bincount(level_indices, gains)])
    return -float(np.r_[-np.inf, (levels[:-1] + levels[1:]) / 2, np.inf][total_gains.argmax()])
