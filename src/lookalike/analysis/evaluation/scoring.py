"""Score predictions against the true labels, with confidence intervals and baselines.

A score has `authors`, `missing`, `targets.TARGET.METRIC`, `classes.TARGET.CLASS.METRIC` and, where
they apply, PAN's metrics.
Every labeled author counts: a missing class is incorrect, and a missing number is imputed with the
true mean. A baseline is the best constant prediction's value; for `ece` and `coverage`, the ideal.
"""

from collections.abc import Mapping
from dataclasses import replace
from typing import TYPE_CHECKING, Any

import numpy as np
import polars as pl

from lookalike.analysis.evaluation import metrics
from lookalike.analysis.evaluation.age_alignment import (
    align_profile_ages,
    find_age_name,
    infer_age_kind,
)
from lookalike.analysis.evaluation.class_scoring import score_classes
from lookalike.analysis.evaluation.metrics import (
    ClusterBootstrap,
    MetricEstimate,
    summarize_replicates,
)
from lookalike.analysis.evaluation.pairing import (
    CategoricalPairs,
    NumericPairs,
    build_pairs,
    match_target_names,
)
from lookalike.core.errors import LookalikeError
from lookalike.core.events import log_info, log_warning
from lookalike.io.age_groups import parse_age_groups
from lookalike.io.author_ids import normalize_author_ids
from lookalike.io.formats.pan_truth import TRAITS
from lookalike.io.options import ReadOptions
from lookalike.io.profile_reader import read_profiles
from lookalike.io.profile_schema import TargetColumns, infer_target_kinds
from lookalike.io.reader import list_label_names, read_labels
from lookalike.io.sources import buffer_pipes

if TYPE_CHECKING:
    from lookalike.models.prediction import PredictionBatch

NOMINAL_COVERAGE = 0.9
PAN_LANGUAGES = ("en", "es", "it", "nl")
# A language with a smaller proportion of the authors is not scored as a separate PAN subtask.
MIN_LANGUAGE_PROPORTION = 0.05

Score = dict[str, Any]
# A metric's replicates, shape (1 + replicate_count,), and its baseline.
_Metric = tuple[np.ndarray, float]


def score_files(predictions: Any, truth: Any, options: ReadOptions, seed: int = 0) -> Score:
    """Read saved profiles from `predictions` and labels from `truth`, and return their score."""
    profiles, truth = read_profiles(predictions), buffer_pipes(truth)
    requested_kinds = options.targets or dict.fromkeys(list_label_names(truth, options))
    matches = match_target_names(list(requested_kinds), profiles.columns)
    if unmatched := [name for name in requested_kinds if name not in matches]:
        log_info(f"Not scored, as the profiles have no such column: {', '.join(unmatched)}.")
    profile_kinds = infer_target_kinds(profiles.columns)
    kinds = {name: requested_kinds[name] or profile_kinds.get(matches[name]) for name in matches}
    if (age := find_age_name(matches)) and not requested_kinds[age]:
        predicted_ages = profiles[matches[age]].cast(pl.String).drop_nulls().unique()
        if kinds[age] == "number" or parse_age_groups(predicted_ages):
            kinds[age] = infer_age_kind(age, truth, options)
    if "age_group" in requested_kinds:  # Predicted or not, it decides whether pan_rank applies.
        kinds["age_group"] = requested_kinds["age_group"] or "category"
    targets = [f"{name}:{kind}" if kind else name for name, kind in kinds.items()]
    labels = read_labels(truth, replace(options, target=targets))
    score = score_profiles(profiles, labels, seed=seed)
    log_message = log_warning if score["missing"] else log_info
    log_message(
        f"Authors scored: {score['authors']:,}. Of those, without a prediction:"
        f" {score['missing']:,}."
    )
    return score


def score_profiles(
    profiles: pl.DataFrame,
    labels: pl.DataFrame,
    person_ids: np.ndarray | None = None,
    seed: int = 0,
) -> Score:
    """Return the score of a profile table, which is joined with labels on `author`."""
    profiles = _align_profiles(profiles, labels)
    columns = {name: TargetColumns.from_table(profiles, name) for name in profiles.columns}
    languages = profiles.get_column("language", default=pl.Series([None] * len(profiles)))
    aligned_columns, labels = align_profile_ages(columns, labels)
    return _score_columns(aligned_columns, languages, labels, person_ids, seed)


def score_predictions(
    batch: "PredictionBatch",
    labels: pl.DataFrame,
    person_ids: np.ndarray | None = None,
    seed: int = 0,
) -> Score:
    """Return the score of batch, which is aligned with labels by row."""
    return _score_columns(batch.to_target_columns(), batch.languages, labels, person_ids, seed)


def group_metrics_by_target(score: Mapping[str, Any]) -> dict[str, dict[str, MetricEstimate]]:
    """Return a score's estimates by target and metric, with PAN's under the target `all`."""
    estimates = {name: dict(by_metric) for name, by_metric in score["targets"].items()}
    for name in ("joint_accuracy", "pan_rank"):
        if name in score:
            estimates.setdefault("all", {})[name] = score[name]
    return estimates


def build_score_table(score: Mapping[str, Any], per_class: bool = True) -> pl.DataFrame:
    """Return one row per target and metric, then, if per_class, rows such as `recall:CLASS`."""
    rows = [
        {"target": target, "metric": metric, **estimate}
        for target, estimates in group_metrics_by_target(score).items()
        for metric, estimate in estimates.items()
    ]
    rows += [
        {"target": target, "metric": f"{metric}:{class_name}", **estimate}
        for target, by_class in (score.get("classes", {}) if per_class else {}).items()
        for class_name, estimates in by_class.items()
        for metric, estimate in estimates.items()
    ]
    return pl.DataFrame(rows).cast(dict.fromkeys(("value", "low", "high"), pl.Float64))


def select_distinct_scores(scores: Mapping[str, Score]) -> dict[str, Score]:
    """Return the scores by scheme, without any that equals an earlier one."""
    values = list(scores.values())
    return {name: s for i, (name, s) in enumerate(scores.items()) if s not in values[:i]}


def _align_profiles(profiles: pl.DataFrame, labels: pl.DataFrame) -> pl.DataFrame:
    """Return one profile per row of labels, all null for an author who has none."""
    profile_ids, label_ids = (
        normalize_author_ids(table["author"].cast(pl.String), lambda: "column 'author'")[1]
        for table in (profiles, labels)
    )
    for ids, table_name in ((profile_ids, "profiles"), (label_ids, "truth")):
        if len(duplicates := ids.filter(ids.is_duplicated())):
            raise LookalikeError(
                f"Author {duplicates[0]!r} is in the {table_name} more than once. Keep one row per"
                " author."
            )
    unlabeled_count = (~profile_ids.is_in(label_ids.implode())).sum()
    if unlabeled_count == len(profiles):
        raise LookalikeError(
            f"The profiles ({', '.join(profile_ids.head(3))}) and the truth"
            f" ({', '.join(label_ids.head(3))}) share no author. Use the same ids in both."
        )
    if unlabeled_count:
        log_info(f"Not scored, as they are not in the truth: {unlabeled_count} of the profiles.")
    profiles = profiles.with_columns(profile_ids)
    return label_ids.to_frame().join(profiles, on="author", how="left", maintain_order="left")


def _score_columns(
    predictions: Mapping[str, TargetColumns],
    languages: pl.Series,
    labels: pl.DataFrame,
    person_ids: np.ndarray | None,
    seed: int,
) -> Score:
    """Return the score of row-aligned arguments. Without person_ids, each author is a person."""
    pairs_by_target = build_pairs(predictions, labels)
    if person_ids is None:
        person_ids = labels["author"].rank("dense").to_numpy()
    bootstrap = ClusterBootstrap(person_ids, seed)
    is_predicted = np.any([pairs.is_predicted for pairs in pairs_by_target.values()], axis=0)
    targets, classes = {}, {}
    for name, pairs in pairs_by_target.items():
        # Only the target's own people are resampled, so that no other target affects its intervals.
        is_labeled = labels[name].is_not_null().to_numpy()
        own_ids = np.where(is_labeled, person_ids, person_ids[is_labeled.argmax()])
        own_bootstrap = bootstrap if is_labeled.all() else ClusterBootstrap(own_ids, seed)
        if isinstance(pairs, CategoricalPairs):
            targets[name], classes[name] = score_classes(pairs, own_bootstrap)
        else:
            targets[name] = _score_numbers(pairs, own_bootstrap)
    score = {"authors": len(labels), "missing": int((~is_predicted).sum()), "targets": targets}
    score["classes"] = classes
    has_age_labels = "age_group" in labels and labels["age_group"].count() > 0
    return score | _score_pan_metrics(pairs_by_target, languages, has_age_labels, bootstrap)


def _score_numbers(pairs: NumericPairs, bootstrap: ClusterBootstrap) -> Score:
    """Return `rmse`, `mae`, `r` and, if intervals are stated, `coverage`."""
    y_true, y_pred = pairs.y_true, _impute_predictions(pairs)
    mae_baseline = np.nanmean(np.abs(y_true - np.nanmedian(y_true)))
    results = {
        "rmse": (metrics.compute_rmse(y_true, y_pred, bootstrap), np.nanstd(y_true)),
        "mae": (metrics.compute_mae(y_true, y_pred, bootstrap), mae_baseline),
        "r": (metrics.compute_pearson_r(y_true, y_pred, bootstrap), 0),
    }
    coverage = metrics.compute_coverage(y_true, pairs.low, pairs.high, bootstrap)
    if not np.isnan(coverage[0]):
        results["coverage"] = coverage, NOMINAL_COVERAGE
    return {name: summarize_replicates(*result) for name, result in results.items()}


def _impute_predictions(pairs: NumericPairs) -> np.ndarray:
    """Return y_pred with the mean of y_true in place of NaN."""
    return np.where(pairs.is_predicted, pairs.y_pred, np.nanmean(pairs.y_true))


def _score_pan_metrics(
    pairs_by_target: Mapping[str, CategoricalPairs | NumericPairs],
    languages: pl.Series,
    has_age_labels: bool,
    bootstrap: ClusterBootstrap,
) -> Score:
    """Return `joint_accuracy` and `pan_rank` where they apply, each a mean over languages."""
    gender, age = pairs_by_target.get("gender"), pairs_by_target.get("age_group")
    if not isinstance(gender, CategoricalPairs):
        return {}
    classes = [gender, age] if isinstance(age, CategoricalPairs) else [gender]
    traits = [p for name in TRAITS if isinstance(p := pairs_by_target.get(name), NumericPairs)]
    has_rank = len(traits) == len(TRAITS) and (age is not None or not has_age_labels)
    has_all_classes = np.all([pairs.y_true >= 0 for pairs in classes], axis=0)
    has_rank_labels = (gender.y_true >= 0) & ~np.isnan(sum(trait.y_true for trait in traits))
    results: dict[str, list[_Metric]] = {"joint_accuracy": [], "pan_rank": []}
    for is_in_language in _split_by_language(languages):
        if len(classes) == 2 and (mask := is_in_language & has_all_classes).any():
            results["joint_accuracy"].append(_compute_joint_accuracy(classes, mask, bootstrap))
        if has_rank and (mask := is_in_language & has_rank_labels).any():
            results["pan_rank"].append(_compute_pan_rank(classes, traits, mask, bootstrap))
    return {
        name: summarize_replicates(*(np.mean(part, axis=0) for part in zip(*rows, strict=True)))
        for name, rows in results.items()
        if rows
    }


def _split_by_language(languages: pl.Series) -> list[np.ndarray]:
    """Return an author mask per PAN subtask. Rare and null languages join the most common one."""
    codes = languages.cast(pl.String).str.to_lowercase()
    masks = [codes.eq_missing(language).to_numpy() for language in PAN_LANGUAGES]
    _, *minority_masks = sorted(masks, key=np.sum, reverse=True)
    separate = [mask for mask in minority_masks if mask.mean() >= MIN_LANGUAGE_PROPORTION]
    return [~np.any([np.zeros(len(codes), bool), *separate], axis=0), *separate]


def _compute_joint_accuracy(
    targets: list[CategoricalPairs], mask: np.ndarray, bootstrap: ClusterBootstrap
) -> _Metric:
    """Return the proportion of the authors in mask whose known classes are all predicted."""
    is_correct = np.all([(p.y_true == p.y_pred) | (p.y_true < 0) for p in targets], axis=0)
    codes = [pairs.y_true[mask] + 1 for pairs in targets]
    combinations = np.ravel_multi_index(codes, [column.max() + 1 for column in codes])
    return bootstrap.compute_mean(is_correct, mask), np.bincount(combinations).max() / mask.sum()


def _compute_pan_rank(
    classes: list[CategoricalPairs],
    traits: list[NumericPairs],
    mask: np.ndarray,
    bootstrap: ClusterBootstrap,
) -> _Metric:
    """Return PAN 2015's ((1 - mean trait RMSE) + joint accuracy) / 2 for the authors in mask."""
    accuracy, accuracy_baseline = _compute_joint_accuracy(classes, mask, bootstrap)
    errors = [
        metrics.compute_rmse(np.where(mask, p.y_true, np.nan), _impute_predictions(p), bootstrap)
        for p in traits
    ]
    rmse_baseline = np.mean([trait.y_true[mask].std() for trait in traits])
    return (1 - np.mean(errors, axis=0) + accuracy) / 2, (1 - rmse_baseline + accuracy_baseline) / 2
