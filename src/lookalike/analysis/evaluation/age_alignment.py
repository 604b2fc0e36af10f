"""Make predicted age groups comparable with true ages or age groups, for `evaluate` and `score`."""

from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from typing import TYPE_CHECKING, Any

import numpy as np
import polars as pl

from lookalike.core.errors import LookalikeError
from lookalike.core.events import log_info, log_warning
from lookalike.io.age_groups import (
    AGE_COLUMN_NAMES,
    PAN_2015_AGE_GROUPS,
    PAN_AGE_GROUPS,
    bin_ages,
    merge_age_groups,
    parse_age_groups,
)
from lookalike.io.corpus import Target
from lookalike.io.options import ReadOptions
from lookalike.io.profile_schema import TargetColumns
from lookalike.io.reader import read_labels

if TYPE_CHECKING:
    from lookalike.models.prediction import PredictionBatch


def align_ages(
    batch: "PredictionBatch", labels: pl.DataFrame
) -> tuple["PredictionBatch", pl.DataFrame]:
    """Return batch and labels with their ages in the finest groups that both allow.

    Predictions in years are unchanged, because pairing bins them into the true groups.
    """
    name = find_age_name(batch.by_target)
    if (target := next((each for each in batch.targets if each.name == name), None)) is None:
        return batch, labels
    labels, unions = _align_labels(target, labels)
    if not unions:
        return batch, labels
    predictions = batch.by_target[target.name]
    merged, probabilities = _merge_classes(target, predictions.value, unions)
    targets = [merged if other == target else other for other in batch.targets]
    by_target = {**batch.by_target, target.name: replace(predictions, value=probabilities)}
    return replace(batch, targets=targets, by_target=by_target), labels


def align_profile_ages(
    predictions: Mapping[str, TargetColumns], labels: pl.DataFrame
) -> tuple[Mapping[str, TargetColumns], pl.DataFrame]:
    """Return the result of `align_ages` for the columns of saved profiles."""
    if (name := find_age_name(predictions)) is None:
        return predictions, labels
    columns = predictions[name]
    target = Target(name, tuple(columns.probabilities) or _infer_age_groups(columns.values, labels))
    labels, unions = _align_labels(target, labels)
    if not unions:
        return predictions, labels
    if columns.probabilities:
        probabilities = pl.DataFrame(columns.probabilities).cast(pl.Float64).to_numpy()
        columns = TargetColumns.from_probabilities(*_merge_classes(target, probabilities, unions))
    else:
        columns = TargetColumns(columns.values.replace(unions))
    return {**predictions, name: columns}, labels


def find_age_name(names: Iterable[str]) -> str | None:
    """Return the name that is `age_group`, or else `age`, ignoring case."""
    by_lowercase = {name.lower(): name for name in names}
    return next((by_lowercase[name] for name in AGE_COLUMN_NAMES if name in by_lowercase), None)


def infer_age_kind(name: str, source: Any, options: ReadOptions) -> str | None:
    """Return `category` if the label column has age groups, else `number`; None if unreadable."""
    with suppress(LookalikeError):  # Reading the labels reports the error later.
        options = replace(options, target=f"{name}:category", allow_outliers=name)
        ages = read_labels(source, options)[name].drop_nulls().unique()
        return "category" if any(parse_age_groups([age]) for age in ages) else "number"
    return None


def _infer_age_groups(predicted: pl.Series, labels: pl.DataFrame) -> tuple[str, ...]:
    """Return the classes of predictions that have no probabilities, such as PAN's XML files."""
    groups = tuple(predicted.cast(pl.String).drop_nulls().unique().sort())
    label_name = find_age_name(labels.columns)
    if groups and label_name and labels[label_name].dtype.is_numeric():
        # True ages in a group that was never predicted must still be scored.
        schemes: Sequence[tuple[str, ...]] = (PAN_AGE_GROUPS, PAN_2015_AGE_GROUPS, groups)
        return next(scheme for scheme in schemes if set(groups) <= set(scheme))
    return groups


def _align_labels(target: Target, labels: pl.DataFrame) -> tuple[pl.DataFrame, dict[str, str]]:
    """Return labels in groups that target allows, and each group's new name if any are merged."""
    label_name = find_age_name(labels.columns)
    if not label_name or not (model_ranges := parse_age_groups(target.classes)):
        return labels, {}
    ages, unions = labels[label_name], {}
    if ages.dtype == pl.Enum:
        ages = ages.cast(pl.String)
    if ages.dtype.is_numeric():
        groups = bin_ages(ages.to_numpy(), target.classes)
        if unbinned_count := ages.count() - groups.count():
            log_warning(
                "Not scored for age, as theirs is in none of the model's groups"
                f" ({', '.join(target.classes)}): {unbinned_count:,} authors."
            )
    elif true_ranges := parse_age_groups(ages.drop_nulls().unique()):
        unions = merge_age_groups(model_ranges | true_ranges)
        names = sorted(set(unions.values()))
        if len(names) < len({*model_ranges.values(), *true_ranges.values()}):
            if len(names) == 1:
                log_warning("Age is not scored: the model's groups and the truth's share no bound.")
                return labels.drop(label_name), {}
            log_info(f"Ages are compared in the groups that both allow: {', '.join(names)}.")
        elif len(names) == len(unions):
            unions = {}
        groups = ages.replace(unions)
        if labels[label_name].dtype == pl.Enum:
            groups = groups.cast(pl.Enum(names)) if unions else labels[label_name]
    else:
        return labels, {}
    return labels.with_columns(groups.alias(label_name)).rename({label_name: target.name}), unions


def _merge_classes(
    target: Target, probabilities: np.ndarray, unions: Mapping[str, str]
) -> tuple[Target, np.ndarray]:
    """Return target with its classes replaced by their unions, and the summed probabilities."""
    new_names = [unions[name] for name in target.classes]
    merged = replace(target, classes=tuple(dict.fromkeys(new_names)))
    return merged, probabilities @ np.equal.outer(new_names, merged.classes)
