"""Fit both stages for one language, and calibrate their selection on out-of-fold outputs."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import polars as pl

from lookalike.core.errors import ParameterError
from lookalike.core.events import format_parameter, log_warning
from lookalike.features.lexicons.selection import LexiconSelection
from lookalike.features.ngrams import MIN_PERSON_COUNT
from lookalike.features.przybyla2015 import select_lemmas
from lookalike.io.corpus import Target
from lookalike.models.base import Predictions, TrainingData
from lookalike.models.conformal import ConformalInterval
from lookalike.models.cross_validation import predict_out_of_fold
from lookalike.models.forest_training import fit_forest
from lookalike.models.label_aggregation import compute_label_range
from lookalike.models.przybyla2015.features import AuthorFeatures, extract_dense_features
from lookalike.models.przybyla2015.first_stage import (
    FirstStage,
    GroupForest,
    Matches,
    NearestNeighbor,
    group_by_labels,
)
from lookalike.models.przybyla2015.linear import LinearPredictor
from lookalike.models.przybyla2015.stage_selector import StageSelector, find_best_threshold
from lookalike.models.przybyla2015.two_stage import SecondStage, StageOutputs, TwoStageModel

# A tree's time and memory grow with author_count * class_count.
MAX_GROUP_COUNT = 1000
_MAX_FOREST_LEMMAS, _MAX_FOREST_CELLS = 5_000, 100_000_000
# Relative to the loss of a constant prediction.
_WARNING_LOSS = 0.1
# Enough to compare vote proportions with p_min, at a fifth of the default cost.
_MAX_FOLD_TREE_COUNT = 100
_CLASSIFICATION_NODE_SIZE, _REGRESSION_NODE_SIZE = 1, 5  # the defaults of R's randomForest
_PAPER_D_MAX = {"es": 90.0, "it": np.inf, "nl": np.inf}
_AGE_TARGETS = ("age", "age_group")


@dataclass(frozen=True)
class StageTrainer:
    """Fits either stage to any subset of one language's authors.

    Attributes:
        first_kind, second_kind: `forest`, `neighbour` or None; `forest` or `logistic`.
        all_labels: The labels of all languages, for a target that the subset has no label for.
    """

    first_kind: str | None
    second_kind: str
    tree_count: int
    seed: int
    all_labels: Mapping[str, np.ndarray]

    def fit_first_stage(self, features: AuthorFeatures, labels: np.ndarray) -> FirstStage | None:
        """Fit stage 1, if enabled, to `labels` of shape (author_count, target_count)."""
        if self.first_kind == "forest":
            return GroupForest.fit(features, labels, self.tree_count, self.seed)
        return NearestNeighbor.fit(features, labels) if self.first_kind else None

    def fit_second_stage(
        self, dense: np.ndarray, labels: np.ndarray, target: Target
    ) -> SecondStage:
        """Fit stage 2 to one target's `labels`, using the `dense` features only."""
        class_count = len(target.classes)
        if np.isnan(labels).all():
            labels = self.all_labels[target.name]
            return LinearPredictor.fit_constant(labels, class_count, dense.shape[1])
        if self.second_kind == "logistic":
            return LinearPredictor.fit(dense, labels, class_count, target.is_ordinal)
        size = _CLASSIFICATION_NODE_SIZE if target.kind == "category" else _REGRESSION_NODE_SIZE
        return fit_forest(
            dense,
            labels,
            class_count,
            tree_count=self.tree_count,
            node_size=size,
            seed=self.seed,
            is_ordinal=target.is_ordinal,
        )


def fit_two_stage_model(
    data: TrainingData,
    language: str | None,
    lexicons: LexiconSelection,
    corpus: TrainingData,
) -> tuple[TwoStageModel, dict[str, Predictions]]:
    """Return one language's model, and its out-of-fold predictions by validation scheme.

    `data` holds the authors of that language, and `corpus` those of all languages.
    """
    texts, targets, settings = data.texts, data.targets, data.settings
    labels = np.column_stack([data.labels[target.name] for target in targets])
    kind = _select_first_stage(data, language, len(group_by_labels(labels)[0]))
    trainer = StageTrainer(
        kind, settings["second_step"], settings["trees"], data.seed, corpus.labels
    )
    dense = extract_dense_features(texts, language, lexicons)
    lemmas = select_lemmas(texts, data.person_ids, language) if kind else pl.Series(dtype=pl.String)
    if kind == "forest":
        lemmas = lemmas.head(min(_MAX_FOREST_LEMMAS, _MAX_FOREST_CELLS // len(texts)))
    features = AuthorFeatures.from_corpus(texts, dense, lemmas, language)

    thresholds = get_fixed_thresholds(kind, language, settings, targets)
    schemes = _cross_validate(data, trainer, features, labels, is_tuned=thresholds is None)
    outputs = schemes.get("random_split", schemes["new_people"])
    if thresholds is None:
        # One threshold for all targets: separate ones would each rest on less evidence.
        gains = _compute_copy_gains(outputs, labels, targets).sum(axis=1)
        thresholds = [find_best_threshold(outputs.get_matches(0)[1], gains)] * len(targets)
    elif outputs.matches and data.validate:
        accepted = outputs.matches.similarity[:, None] > thresholds
        if (_compute_copy_gains(outputs, labels, targets) * accepted).mean() < -_WARNING_LOSS:
            hint = format_parameter("settings", {"p_min" if kind == "forest" else "d_max": "tuned"})
            log_warning(
                f"The threshold does not suit these authors (language: {language or 'unknown'}):"
                f" on held-out authors, the second step alone did better. {hint} fits one to them."
            )
    stages, selectors = {}, {}
    for index, target in enumerate(targets):
        name = target.name
        bounds = compute_label_range(corpus.labels[name], corpus.person_ids)
        stages[name] = _fit_stored_stage(trainer, features.dense, data, target, bounds)
        selectors[name] = _fit_selector(data, index, thresholds[index], schemes, bounds)
    first_stage = trainer.fit_first_stage(features, labels)
    model = TwoStageModel(language, list(dense.names), lemmas, first_stage, stages, selectors)
    reported = schemes if data.validate else {}
    return model, {scheme: reported[scheme].select_predictions(selectors) for scheme in reported}


def get_fixed_thresholds(
    kind: str | None, language: str | None, settings: Mapping[str, Any], targets: Sequence[Target]
) -> list[float] | None:
    """Return each target's similarity threshold for a first stage `kind`, or None if tuned."""
    if kind is None:
        return [np.inf] * len(targets)
    if kind == "forest":
        return None if settings["p_min"] == "tuned" else [settings["p_min"]] * len(targets)
    d_max = settings["d_max"]
    if d_max == "paper" and language in _PAPER_D_MAX:
        threshold = -_PAPER_D_MAX[language]
        return [-np.inf if target.name.lower() in _AGE_TARGETS else threshold for target in targets]
    if d_max in ("paper", "tuned"):
        return None
    return [-np.inf if d_max == "always" else -d_max] * len(targets)


def _compute_copy_gains(
    outputs: StageOutputs, labels: np.ndarray, targets: Sequence[Target]
) -> np.ndarray:
    """Return (stage 2 loss - stage 1 loss) / loss of a constant, in the shape of `labels`."""
    gains = np.zeros(labels.shape)
    for index, (target, truth) in enumerate(zip(targets, labels.T, strict=True)):
        fallback, copied = outputs.fallback[target.name], outputs.get_matches(index)[0]
        known = truth[~np.isnan(truth)]
        if len(counts := np.unique_counts(known).counts) < 2:
            continue
        if target.is_numeric:
            gains[:, index] = ((fallback - truth) ** 2 - (copied - truth) ** 2) / known.var()
        else:
            # The 0/1 loss, written so that a missing label propagates as NaN.
            losses = np.abs(np.sign([fallback.argmax(axis=1) - truth, copied - truth]))
            gains[:, index] = (losses[0] - losses[1]) / (1 - counts.max() / len(known))
    return np.nan_to_num(gains)


def _select_first_stage(data: TrainingData, language: str | None, group_count: int) -> str | None:
    """Return `forest`, `neighbour`, or None if the look-alike step is disabled."""
    requested = data.settings["first_step"]
    if not data.lookalike:
        return None
    if requested == "neighbour" or (requested == "paper" and language != "en"):
        return "neighbour"
    if group_count <= MAX_GROUP_COUNT:
        return "forest"
    cause = (
        f"The authors have {group_count:,} distinct sets of labels, and the first step's forest"
        f" supports at most {MAX_GROUP_COUNT:,}."
    )
    if requested == "forest":
        hint = format_parameter("settings", {"first_step": "neighbour"})
        raise ParameterError(f"{cause} Use {hint}, or fewer targets.", parameter="settings")
    log_warning(f"{cause} The nearest neighbour is used instead.")
    return "neighbour"


def _cross_validate(
    data: TrainingData,
    trainer: StageTrainer,
    features: AuthorFeatures,
    labels: np.ndarray,
    is_tuned: bool,
) -> dict[str, StageOutputs]:
    """Return out-of-fold outputs: `new_people`, and `random_split` if a person has several ids."""
    trainer = replace(trainer, tree_count=min(trainer.tree_count, _MAX_FOLD_TREE_COUNT))

    def run_scheme(targets: Sequence[Target], group_by_person: bool) -> StageOutputs:
        def predict_fold(is_test: np.ndarray) -> dict[str, np.ndarray]:
            train, test, arrays = features[~is_test], features[is_test], {}
            for target in targets:
                target_labels = data.labels[target.name][~is_test]
                stage = trainer.fit_second_stage(train.dense, target_labels, target)
                arrays[f"fallback {target.name}"] = stage.predict(test.dense)
            if first_stage := trainer.fit_first_stage(train, labels[~is_test]):
                arrays["labels"], arrays["similarity"] = first_stage.find_matches(test)
            return arrays

        arrays = predict_out_of_fold(data, predict_fold, group_by_person)
        fallback = {target.name: arrays.pop(f"fallback {target.name}") for target in targets}
        return StageOutputs(fallback, Matches(**arrays) if arrays else None)

    # Stage 2 is needed for validation, for tuning, and for the intervals of numeric targets.
    evaluated = data.targets if data.validate or is_tuned else []
    numeric = [target for target in data.targets if target.is_numeric]
    schemes = {"new_people": run_scheme(evaluated or numeric, group_by_person=True)}
    if len(np.unique(data.person_ids)) < len(data.person_ids):
        schemes["random_split"] = run_scheme(evaluated, group_by_person=False)
    return schemes


def _fit_stored_stage(
    trainer: StageTrainer,
    dense: np.ndarray,
    data: TrainingData,
    target: Target,
    bounds: tuple[float, float],
) -> SecondStage:
    """Return the final stage 2. Unless it is a forest, it holds no rare person's numeric label."""
    labels = data.labels[target.name]
    person_count = len(np.unique(data.person_ids[~np.isnan(labels)]))
    if target.is_numeric and trainer.second_kind == "logistic" and person_count < MIN_PERSON_COUNT:
        labels = np.full(len(labels), np.nan)  # The intercept would be their label.
    stage = trainer.fit_second_stage(dense, labels, target)
    if target.is_numeric and isinstance(stage, LinearPredictor):
        return replace(stage, label_range=np.array(bounds))
    return stage


def _fit_selector(
    data: TrainingData,
    target_index: int,
    threshold: float,
    schemes: Mapping[str, StageOutputs],
    bounds: tuple[float, float],
) -> StageSelector:
    """Calibrate stage 2 on unseen people, and stage 1 on all schemes, as it serves both cases."""
    target, grouped = data.targets[target_index], schemes["new_people"]
    labels, person_ids = data.labels[target.name], data.person_ids
    interval = ConformalInterval(0, *bounds)
    if target.is_numeric:
        interval = ConformalInterval.fit(grouped.fallback[target.name], labels, person_ids, bounds)
    selector = StageSelector(threshold, interval, np.empty(0), np.zeros(1))
    if grouped.matches is None:
        return selector
    samples = [(*each.get_matches(target_index), labels, person_ids) for each in schemes.values()]
    return selector.fit_bins(target, *map(np.concatenate, zip(*samples, strict=True)))
