"""The data of the evaluation report's charts: error analysis and feature weights."""

from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import polars as pl

from lookalike.analysis.evaluation.metrics import (
    CALIBRATION_BIN_COUNT,
    ClusterBootstrap,
    assign_quantile_bins,
    summarize_replicates,
)
from lookalike.analysis.evaluation.pairing import CategoricalPairs, NumericPairs
from lookalike.analysis.evaluation.scoring import NOMINAL_COVERAGE

_MAX_DISPLAYED_CLASS_COUNT = 12
_GRID_SIZE = 30
_MAX_LENGTH_BIN_COUNT = 6
_MIN_AUTHORS_PER_LENGTH_BIN = 15
_TOP_FEATURE_COUNT = 12

ChartRows = list[dict[str, Any]]


@dataclass(frozen=True)
class ConfusionMatrix:
    """Author counts by true class (row) and predicted class (column)."""

    true_names: list[str]
    predicted_names: list[str]
    counts: np.ndarray


def compute_confusion_matrix(pairs: CategoricalPairs) -> ConfusionMatrix:
    """Return the matrix with rare classes pooled as `(other)`, and without unused classes."""
    is_labeled = pairs.y_true >= 0
    sizes = np.bincount(pairs.y_true[is_labeled], minlength=len(pairs.class_names))
    displayed = np.sort(np.argsort(-sizes, kind="stable")[:_MAX_DISPLAYED_CLASS_COUNT])
    displayed = displayed[sizes[displayed] > 0]
    if pairs.levels is not None:
        displayed = displayed[np.argsort(pairs.levels[displayed])]
    names = [*(pairs.class_names[index] for index in displayed), "(other)", "(no prediction)"]
    positions = np.full(len(pairs.class_names) + 1, len(displayed))
    positions[displayed], positions[-1] = np.arange(len(displayed)), len(displayed) + 1
    counts = np.zeros((len(names), len(names)), dtype=np.int64)
    np.add.at(counts, (positions[pairs.y_true[is_labeled]], positions[pairs.y_pred[is_labeled]]), 1)
    rows = np.flatnonzero(counts.any(axis=1))
    columns = np.union1d(rows, np.flatnonzero(counts.any(axis=0)))
    return ConfusionMatrix(
        [names[i] for i in rows], [names[i] for i in columns], counts[np.ix_(rows, columns)]
    )


def compute_reliability_curve(pairs: CategoricalPairs, bootstrap: ClusterBootstrap) -> ChartRows:
    """Return the mean `confidence` and the accuracy estimate of each calibration bin."""
    confidence = np.where(pairs.y_true >= 0, pairs.confidence, np.nan)
    return [
        {
            "confidence": float(confidence[mask].mean()),
            **summarize_replicates(bootstrap.compute_mean(pairs.y_true == pairs.y_pred, mask), 0),
        }
        for mask in _compute_bin_masks(confidence, CALIBRATION_BIN_COUNT)
    ]


def bin_scatter_points(pairs: NumericPairs) -> ChartRows:
    """Return the mean `true` and `predicted` value and the count of `authors` per grid cell."""
    points = np.column_stack([pairs.y_true, pairs.y_pred])
    if not len(points := points[~np.isnan(points).any(axis=1)]):
        return []
    coordinates = np.round((points - points.min()) / (np.ptp(points) or 1) * _GRID_SIZE)
    cells = coordinates @ [_GRID_SIZE + 1, 1]
    frame = pl.DataFrame({"true": points[:, 0], "predicted": points[:, 1], "cell": cells})
    by_cell = frame.group_by("cell").agg(pl.col("true", "predicted").mean(), authors=pl.len())
    return by_cell.sort("cell").drop("cell").to_dicts()


@dataclass(frozen=True)
class LengthCurves:
    """Metrics by text length: an estimate and the median `words` per equal-frequency bin."""

    word_counts: np.ndarray
    bootstrap: ClusterBootstrap

    def compute_accuracy(self, pairs: CategoricalPairs) -> ChartRows:
        """Return the accuracy per bin, with the majority class proportion as the baseline."""
        return self._average_by_bin(
            pairs.y_true == pairs.y_pred,
            pairs.is_predicted & (pairs.y_true >= 0),
            lambda mask: np.bincount(pairs.y_true[mask]).max() / mask.sum(),
        )

    def compute_mae(self, pairs: NumericPairs) -> ChartRows:
        """Return the mean absolute error per bin, with that of the bin's median as the baseline."""
        y_true, errors = pairs.y_true, np.abs(pairs.y_true - pairs.y_pred)
        return self._average_by_bin(
            errors, ~np.isnan(errors), lambda m: np.abs(y_true[m] - np.median(y_true[m])).mean()
        )

    def compute_coverage(self, pairs: NumericPairs) -> ChartRows:
        """Return the interval coverage per bin, with the nominal coverage as the baseline."""
        is_covered = (pairs.low <= pairs.y_true) & (pairs.y_true <= pairs.high)
        is_scored = ~np.isnan(pairs.y_true + pairs.low)
        return self._average_by_bin(is_covered, is_scored, lambda _: NOMINAL_COVERAGE)

    def _average_by_bin(
        self, values: np.ndarray, is_scored: np.ndarray, baseline: Callable[[np.ndarray], float]
    ) -> ChartRows:
        """Average the scored authors' values per bin. baseline is called with each bin's mask."""
        count = np.clip(is_scored.sum() // _MIN_AUTHORS_PER_LENGTH_BIN, 1, _MAX_LENGTH_BIN_COUNT)
        return [
            {
                "words": float(np.median(self.word_counts[mask])),
                **summarize_replicates(self.bootstrap.compute_mean(values, mask), baseline(mask)),
            }
            for mask in _compute_bin_masks(np.where(is_scored, self.word_counts, np.nan), count)
        ]


def compute_similarity_histogram(
    same_person: np.ndarray, other_person: np.ndarray
) -> tuple[np.ndarray, dict[str, np.ndarray]]:
    """Return shared bin edges, and the nonempty histograms of the ids' two nearest similarities."""
    series = {"nearest id of another person": other_person, "of the same person": same_person}
    series = {name: values[~np.isnan(values)] for name, values in series.items()}
    edges = np.histogram_bin_edges(np.concatenate(list(series.values())), _GRID_SIZE)
    return edges, {name: np.histogram(v, edges)[0] for name, v in series.items() if len(v)}


def _compute_bin_masks(values: np.ndarray, bin_count: int) -> list[np.ndarray]:
    """Return a mask per nonempty equal-frequency bin. NaNs are in no bin."""
    is_known = ~np.isnan(values)
    if not is_known.any():
        return []
    bins = assign_quantile_bins(values, bin_count)
    return [is_known & (bins == index) for index in np.unique(bins[is_known])]


def rank_features(
    descriptions: Sequence[Mapping[str, Any]], target_name: str
) -> dict[str, list[tuple[str, float]]]:
    """Return each class's top features by mean weight over the fits; an unlisted weight is 0."""
    by_class: dict[str, dict[str, float]] = defaultdict(lambda: defaultdict(float))
    for description in descriptions:
        for class_name, features in description.get("strongest", {}).get(target_name, {}).items():
            for name, weight in features:
                by_class[class_name][name] += weight / len(descriptions)
    return {
        class_name: sorted(weights.items(), key=lambda item: -abs(item[1]))[:_TOP_FEATURE_COUNT]
        for class_name, weights in list(by_class.items())[:_MAX_DISPLAYED_CLASS_COUNT]
    }
