"""Pool the predictions of several cross-validation fits into one prediction per author."""

from collections.abc import Sequence
from dataclasses import fields, replace

import numpy as np

from lookalike.models.base import Predictions, TargetPredictions, TrainingData
from lookalike.models.prediction import PartialPredictions


def restore_label_distribution(
    predictions: Predictions, training_set: TrainingData, corpus: TrainingData
) -> Predictions:
    """Return `predictions` as if `training_set` had the label distribution of `corpus`.

    A training set's mean label is anticorrelated with the held-out labels, which biases pooled
    metrics downward. Stratified folds prevent that, but tie each target's folds to the others.
    """
    by_target = {}
    for target in corpus.targets:
        predicted = predictions.by_target[target.name]
        overall, trained = (each.labels[target.name] for each in (corpus, training_set))
        if target.is_numeric:
            shift = np.nanmean(overall) - np.nanmean(trained)
            by_target[target.name] = TargetPredictions(*(a + shift for a in predicted.arrays))
            continue
        overall, trained = (
            np.bincount(each[~np.isnan(each)].astype(np.int64), minlength=len(target.classes))
            for each in (overall, trained)
        )
        odds = predicted.value * np.divide(
            overall, trained, out=np.ones(len(overall)), where=trained > 0
        )
        by_target[target.name] = TargetPredictions(odds / odds.sum(axis=1, keepdims=True))
    return replace(predictions, by_target=by_target)


def average_predictions(parts: Sequence[PartialPredictions], row_count: int) -> Predictions:
    """Return each row's mean over the `parts` that contain it. Every row must be in a part.

    An optional array such as `lookalike_weight` counts as 0 in a part that lacks it.
    """
    counts = np.bincount(np.concatenate([rows for rows, _ in parts]), minlength=row_count)

    def compute_mean(arrays: Sequence[np.ndarray | None]) -> np.ndarray:
        shape = next(array.shape[1:] for array in arrays if array is not None)
        sums = np.zeros((row_count, *shape))
        for (rows, _), array in zip(parts, arrays, strict=True):
            sums[rows] += 0 if array is None else array
        return (sums.T / counts).T

    by_target = {}
    for name in parts[0][1].by_target:
        by_array = zip(*(part.by_target[name].arrays for _, part in parts), strict=True)
        by_target[name] = TargetPredictions(*map(compute_mean, by_array))
    optional = {
        f.name: [getattr(part, f.name) for _, part in parts] for f in fields(Predictions)[1:]
    }
    present = {
        name: arrays for name, arrays in optional.items() if any(a is not None for a in arrays)
    }
    return Predictions(
        by_target, **{name: compute_mean(arrays) for name, arrays in present.items()}
    )
