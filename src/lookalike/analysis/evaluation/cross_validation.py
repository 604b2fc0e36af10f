"""Cross-validation under two schemes: folds grouped by person, and random folds of ids."""

from dataclasses import dataclass, replace

import numpy as np

from lookalike.analysis.evaluation.pooling import average_predictions, restore_label_distribution
from lookalike.analysis.evaluation.result import (
    NEW_PEOPLE,
    RANDOM_SPLIT,
    EvaluationResult,
    build_evaluation_result,
    find_group_members,
)
from lookalike.core.errors import LookalikeError, ParameterError
from lookalike.core.events import format_parameter, log_warning, track_progress
from lookalike.io.corpus import Corpus
from lookalike.models.base import Predictions, TrainingData
from lookalike.models.cross_validation import assign_folds
from lookalike.models.model import ModelRouter
from lookalike.models.prediction import PartialPredictions, PredictionBatch, predict_batch
from lookalike.models.registry import get_method_class
from lookalike.models.screening import MIN_LABELED_PERSON_COUNT
from lookalike.models.training import (
    TrainingConfig,
    build_model,
    prepare_training_run,
)

DEFAULT_FOLD_COUNT = 5
# Up to this proportion of ids whose person has several, both schemes share one set of fits. With
# five folds, that removes 1% of the corpus from each training set.
_MAX_RECURRING_PROPORTION_FOR_SHARED_FITS = 0.05
# Cross-validation is repeated until it has held out this many people, or processed this many
# tokens, up to `_MAX_REPEAT_COUNT` times.
_HELD_OUT_PERSON_COUNT, _MAX_TOKEN_COUNT, _MAX_REPEAT_COUNT = 2_400, 3_000_000, 16
# Random folds can hold out all of a small class at once, and are then drawn again.
_MAX_REJECTED_PLAN_COUNT = 30


@dataclass(frozen=True)
class FoldPlan:
    """By scheme, the index of the fit that predicts each author and is not trained on them."""

    fold_count: int
    fit_indices: dict[str, np.ndarray]

    @property
    def fit_count(self) -> int:
        return max(int(indices.max()) for indices in self.fit_indices.values()) + 1

    def get_training_mask(self, fit_index: int) -> np.ndarray:
        """Return a mask of the authors that a fit is trained on."""
        return np.all([indices != fit_index for indices in self.fit_indices.values()], axis=0)


def cross_validate(corpus: Corpus, config: TrainingConfig, folds: int | None) -> EvaluationResult:
    """Evaluate config on out-of-fold predictions. All tuning happens inside each fold.

    If the cross-validation is repeated, an author's prediction is the mean over the repeats.
    """
    find_group_members(corpus, corpus.authors)  # Rejects too many groups before training.
    run = prepare_training_run(corpus, config)
    fold_count = limit_fold_count(run.data, DEFAULT_FOLD_COUNT if folds is None else folds)
    plans = _build_fold_plans(run.data, fold_count, config.has_independent_targets)
    data = replace(run.data, validate=False, is_repeated=len(plans) > 1)
    # Authors without a text or a label are in no fold; the first fit predicts them.
    unused_indices = np.setdiff1d(np.arange(len(corpus)), run.corpus_indices)
    parts: dict[str, list[PartialPredictions]] = {name: [] for name in plans[0].fit_indices}
    fits = [(plan, fit_index) for plan in plans for fit_index in range(plan.fit_count)]
    descriptions, unused_batches = [], []
    with track_progress("Cross-validating", len(fits)) as advance:
        for position, (plan, fit_index) in enumerate(fits):
            training_set = data.take(np.flatnonzero(plan.get_training_mask(fit_index)))
            method = get_method_class(config.method).fit(training_set).method
            cache: dict[bytes, Predictions] = {}  # The schemes often have the same test rows.
            for scheme, fit_indices in plan.fit_indices.items():
                if len(rows := np.flatnonzero(fit_indices == fit_index)):
                    if (key := rows.tobytes()) not in cache:
                        cache[key] = method.predict(data.texts.take(rows))
                        if config.has_independent_targets:
                            cache[key] = restore_label_distribution(cache[key], training_set, data)
                    parts[scheme].append((rows, cache[key]))
            if position < fold_count:
                descriptions.append(method.describe())
            if position == 0 and len(unused_indices):
                router = ModelRouter.from_model(build_model(run, method))
                unused_batches.append(predict_batch(router, corpus.take(unused_indices)))
            advance(1)

    corpus_order = np.argsort(np.concatenate([run.corpus_indices, unused_indices]))
    batches = {}
    for scheme, scheme_parts in parts.items():
        batch = run.build_prediction_batch(average_predictions(scheme_parts, len(data.texts)))
        batches[scheme] = PredictionBatch.concatenate([batch, *unused_batches]).take(corpus_order)
    person_ids = np.concatenate([data.person_ids, -1 - unused_indices])[corpus_order]
    metadata = {"method": config.method, "settings": dict(data.settings), "folds": fold_count}
    metadata |= {"repeats": len(plans), "seed": config.seed}
    return build_evaluation_result(batches, corpus, person_ids, descriptions, metadata, data)


def limit_fold_count(data: TrainingData, fold_count: int) -> int:
    """Return the requested fold_count, or a smaller one if there are fewer people."""
    if fold_count < 2:
        cause = f"Cross-validation takes at least 2 folds, not {fold_count}."
        raise ParameterError(cause, parameter="folds", value=fold_count)
    if (person_count := len(np.unique(data.person_ids))) >= fold_count:
        return fold_count
    # Avoid leave-one-out, which biases the training labels against the held-out person.
    reduced = min(person_count, max(DEFAULT_FOLD_COUNT, person_count // 2))
    log_warning(f"There are only {person_count} people, so {reduced} folds, not {fold_count}.")
    return reduced


def _build_fold_plans(data: TrainingData, fold_count: int, is_repeated: bool) -> list[FoldPlan]:
    """Return one stratified plan or, if is_repeated, one plan per repeat that uses no label.

    Raise LookalikeError if no plan leaves every training set enough labels.
    """
    repeat_count, rng = 1, np.random.default_rng(data.seed)
    if is_repeated:
        person_count, token_count = len(np.unique(data.person_ids)), len(data.texts.token_ids)
        limits = _HELD_OUT_PERSON_COUNT // person_count, _MAX_TOKEN_COUNT // token_count
        # More folds cost more and vary less, so they need fewer repeats.
        fit_count = DEFAULT_FOLD_COUNT * min(_MAX_REPEAT_COUNT, *limits)
        repeat_count = max(1, fit_count // max(fold_count, DEFAULT_FOLD_COUNT))
    plans: list[FoldPlan] = []
    causes: list[str] = []
    max_rejected_count = _MAX_REJECTED_PLAN_COUNT if is_repeated else 1
    while len(plans) < repeat_count and len(causes) < max_rejected_count:
        plan = build_fold_plan(data, fold_count, rng, stratify=not is_repeated)
        if cause := _find_training_set_error(data, plan):
            causes.append(cause)
        elif plans and plan.fit_count > fold_count:  # Fits for the random split are not repeated.
            plans.append(FoldPlan(fold_count, {NEW_PEOPLE: plan.fit_indices[NEW_PEOPLE]}))
        else:
            plans.append(plan)
    if not plans:
        raise LookalikeError(
            f"{causes[0]} Add authors, raise {format_parameter('folds')}, or choose other targets"
            f" with {format_parameter('target')}."
        )
    return plans


def build_fold_plan(
    data: TrainingData, fold_count: int, rng: np.random.Generator, stratify: bool = False
) -> FoldPlan:
    """Assign the authors to folds twice: grouped by person, and by id regardless of person."""
    _, persons, id_counts = np.unique(data.person_ids, return_inverse=True, return_counts=True)
    person_count, one_stratum = len(id_counts), np.zeros(len(persons))
    strata = data.compute_strata() if stratify else one_stratum
    by_person = assign_folds(persons, strata, fold_count, rng)
    is_recurring = id_counts[persons] > 1
    if is_recurring.mean() > _MAX_RECURRING_PROPORTION_FOR_SHARED_FITS:
        # Stratifying by all targets would systematically separate the ids of a person.
        classes = (data.labels[t.name] for t in data.get_canonical_targets() if not t.is_numeric)
        strata = next(classes, one_stratum) if stratify else one_stratum
        by_id = fold_count + assign_folds(np.arange(len(persons)), strata, fold_count, rng)
    else:
        by_id = by_person.copy()
        by_id[is_recurring] = rng.integers(fold_count, size=is_recurring.sum())
        # Hold a person out of the fit that tests the fewest of their ids (ties at random), so that
        # the other fits are trained on the same ids as in a random split.
        tested_counts = rng.random((person_count, fold_count))
        np.add.at(tested_counts, (persons, by_id), 1)
        by_person[is_recurring] = tested_counts.argmin(axis=1)[persons[is_recurring]]
    return FoldPlan(fold_count, {NEW_PEOPLE: by_person, RANDOM_SPLIT: by_id})


def _find_training_set_error(data: TrainingData, plan: FoldPlan) -> str | None:
    """Return a message if some fit has too few people or label values for a target."""
    for name, labels in data.labels.items():
        for fit_index in range(plan.fit_count):
            mask = plan.get_training_mask(fit_index) & ~np.isnan(labels)
            if (count := len(np.unique(data.person_ids[mask]))) < MIN_LABELED_PERSON_COUNT:
                cause = f"{count} labelled people, and training takes {MIN_LABELED_PERSON_COUNT}"
            elif len(np.unique(labels[mask])) < 2:
                cause = "one value to learn from"
            else:
                continue
            return (
                f"Too few authors to evaluate {name}: with one of {plan.fold_count} folds held out,"
                f" there would be only {cause}."
            )
    return None
