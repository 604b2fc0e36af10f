"""Stratified cross-validation with folds grouped by person."""

from collections.abc import Callable, Mapping

import numpy as np

from lookalike.io.corpus import Target
from lookalike.models.base import TrainingData

FOLD_COUNT = 5
# Up to this many people, each is a fold. Above it the fold count falls with the square of theirs.
_MAX_LEAVE_ONE_OUT_COUNT = 150
# Limits on the fold count times the corpus's tokens, and times the target's classes.
_MAX_FOLD_TOKEN_COUNT, _MAX_FOLD_CLASS_COUNT = 20_000_000, 1_000


def assign_folds(
    person_ids: np.ndarray, strata: np.ndarray, fold_count: int, seed: int | np.random.Generator
) -> np.ndarray:
    """Return each author's fold index. All authors of one person have the same fold.

    People are shuffled, sorted by the stratum of their first author (a class index or a value;
    NaN is allowed) and assigned round-robin. A fold is empty only if there are too few people.
    """
    _, first_authors, person_indices = np.unique(person_ids, return_index=True, return_inverse=True)
    shuffled = np.random.default_rng(seed).permutation(len(first_authors))
    order = shuffled[np.argsort(strata[first_authors][shuffled], kind="stable")]
    return np.argsort(order)[person_indices] % fold_count


def assign_target_folds(training: TrainingData, target: Target) -> np.ndarray:
    """Return each author's fold, stratified by the labels of `target` alone.

    A small corpus gets more folds, which remove more of the variance between seeds than as many
    fits of a repeated cross-validation would. People without a label are in fold 0.
    """
    labels = training.labels[target.name]
    is_labeled, people = ~np.isnan(labels), np.unique(training.person_ids, return_inverse=True)[1]
    labeled_people = people[is_labeled]
    affordable_count = min(
        _MAX_LEAVE_ONE_OUT_COUNT**3 // len(np.unique(labeled_people)) ** 2,
        _MAX_FOLD_TOKEN_COUNT // len(training.texts.token_ids),
        _MAX_FOLD_CLASS_COUNT // (len(target.classes) or 1),
    )
    fold_count = FOLD_COUNT if training.is_repeated else max(FOLD_COUNT, affordable_count)
    folds = np.zeros(people.max() + 1, dtype=np.int64)
    folds[labeled_people] = assign_folds(
        labeled_people, labels[is_labeled], fold_count, training.seed
    )
    return folds[people]


def predict_out_of_fold(
    training: TrainingData,
    fit_and_predict: Callable[[np.ndarray], Mapping[str, np.ndarray]],
    group_by_person: bool = True,
) -> dict[str, np.ndarray]:
    """Return named arrays with one row per author, each from a fit without that author's fold.

    `fit_and_predict` takes the mask of a fold, and returns arrays with a row per author in it.
    """
    groups = training.person_ids if group_by_person else np.arange(len(training.person_ids))
    folds = assign_folds(groups, training.compute_strata(), FOLD_COUNT, training.seed)
    predictions: dict[str, np.ndarray] = {}
    for fold in np.unique(folds):
        for name, values in fit_and_predict(folds == fold).items():
            if name not in predictions:
                predictions[name] = np.full((len(folds), *values.shape[1:]), np.nan)
            predictions[name][folds == fold] = values
    return predictions
