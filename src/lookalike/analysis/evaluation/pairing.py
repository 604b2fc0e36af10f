"""Pair each author's predictions with the true labels, as arrays for the metrics."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass

import numpy as np
import polars as pl

from lookalike.core.errors import LookalikeError
from lookalike.core.events import log_warning
from lookalike.io.age_groups import bin_ages
from lookalike.io.formats.pan_truth import GENDERS
from lookalike.io.label_parsing import normalize_class_name
from lookalike.io.ordinal_levels import infer_level_order
from lookalike.io.profile_schema import TargetColumns


@dataclass(frozen=True)
class CategoricalPairs:
    """True and predicted indices into class_names, one per author; -1 if missing.

    class_names lists the true classes, then those that are only predicted. confidence is the
    probability of the predicted class, and probabilities is (author_count, class_count); NaN if
    not stated. levels has each class's index on an ordinal scale, and is None for nominal classes.
    """

    y_true: np.ndarray
    y_pred: np.ndarray
    confidence: np.ndarray
    class_names: list[str]
    probabilities: np.ndarray
    levels: np.ndarray | None = None

    @property
    def is_predicted(self) -> np.ndarray:
        return self.y_pred >= 0


@dataclass(frozen=True)
class NumericPairs:
    """True and predicted values and the prediction intervals, one per author; NaN if missing."""

    y_true: np.ndarray
    y_pred: np.ndarray
    low: np.ndarray
    high: np.ndarray

    @property
    def is_predicted(self) -> np.ndarray:
        return ~np.isnan(self.y_pred)


def build_pairs(
    predictions: Mapping[str, TargetColumns], labels: pl.DataFrame
) -> dict[str, CategoricalPairs | NumericPairs]:
    """Return the pairs of each predicted label column. The arguments are aligned by row."""
    label_names = [column.name for column in labels.drop("author") if column.count()]
    pairs: dict[str, CategoricalPairs | NumericPairs] = {}
    for name, prediction_name in match_target_names(label_names, predictions).items():
        build = _build_numeric_pairs if labels[name].dtype.is_numeric() else _build_class_pairs
        pairs[name] = build(labels[name], predictions[prediction_name], labels["author"])
    return pairs


def match_target_names(label_names: list[str], prediction_names: Collection[str]) -> dict[str, str]:
    """Map label names to prediction names, ignoring case. `age_group` and `age` are aliases."""
    by_lowercase = {name.lower(): name for name in prediction_names}
    if "age" in by_lowercase:
        by_lowercase.setdefault("age_group", by_lowercase["age"])
    elif "age_group" in by_lowercase and "age_group" not in map(str.lower, label_names):
        by_lowercase["age"] = by_lowercase["age_group"]
    matches = {
        name: name if name in prediction_names else by_lowercase[name.lower()]
        for name in label_names
        if name.lower() in by_lowercase
    }
    if not matches:
        raise LookalikeError(
            f"The profiles predict none of the truth's targets ({', '.join(label_names) or 'none'})"
            f". Their columns are {', '.join(prediction_names)}. Use the same target name in both."
        )
    return matches


def _build_numeric_pairs(
    labels: pl.Series, columns: TargetColumns, authors: pl.Series
) -> NumericPairs:
    """Pair numeric labels with the predicted values and intervals."""
    arrays = (_parse_numbers(c, authors) for c in (columns.values, columns.low, columns.high))
    return NumericPairs(labels.cast(pl.Float64).to_numpy(), *arrays)


def _build_class_pairs(
    labels: pl.Series, columns: TargetColumns, authors: pl.Series
) -> CategoricalPairs:
    """Pair class labels with the predicted classes. Ages in years are binned into the classes."""
    y_true, y_pred = _normalize_classes(labels), _normalize_classes(columns.values)
    classes = y_true.drop_nulls().unique().sort().to_list()
    if columns.name.lower() == "age" and not y_pred.str.contains("[-+]").any():
        ages = _parse_numbers(columns.values, authors)
        y_pred = bin_ages(ages, classes, clip_to_youngest=True).fill_null(y_pred)
    extra_classes = sorted(set(y_pred.drop_nulls().unique()) - set(classes))
    if extra_classes and not y_pred.is_in(classes).any():
        log_warning(
            f"No prediction for {labels.name} ({', '.join(extra_classes[:5])}) is a class of the"
            f" truth ({', '.join(classes[:5])}). Check that the class names match."
        )

    stated_classes = _normalize_classes(pl.Series(list(columns.probabilities), dtype=pl.String))
    stated = dict(zip(stated_classes, columns.probabilities.values(), strict=True))
    extra_classes += sorted(stated.keys() - {None, *classes, *extra_classes})
    probabilities = np.column_stack(
        [_parse_numbers(stated.get(name), authors) for name in classes + extra_classes]
    )
    true_indices, predicted_indices = (
        column.cast(pl.Enum(classes + extra_classes)).to_physical().cast(pl.Int64).fill_null(-1)
        for column in (y_true, y_pred)
    )
    spellings = labels.drop_nulls().cast(pl.String).unique().sort()
    spelling_by_class = dict(zip(_normalize_classes(spellings), spellings, strict=True))
    names = [spelling_by_class[name] for name in classes] + extra_classes
    predicted = predicted_indices.to_numpy()
    confidence = np.where(predicted >= 0, probabilities[np.arange(len(labels)), predicted], np.nan)
    levels = _find_levels(labels, columns, names)
    return CategoricalPairs(
        true_indices.to_numpy(), predicted, confidence, names, probabilities, levels
    )


def _find_levels(labels: pl.Series, columns: TargetColumns, names: list[str]) -> np.ndarray | None:
    """Return the index of each of names on the scale of the labels or of the predictions.

    Returns None if neither is ordinal, or if no known order includes all names.
    """
    scales = [labels.dtype.categories.to_list()] if isinstance(labels.dtype, pl.Enum) else []
    scales += [list(columns.probabilities)] if columns.is_ordinal else []
    if not scales:
        return None
    for scale in [*scales, infer_level_order(names) or []]:
        keys = _normalize_classes(pl.Series([*scale, *names])).to_list()
        indices = {key: index for index, key in enumerate(keys[: len(scale)])}
        if indices.keys() >= set(keys):
            return np.array([indices[key] for key in keys[len(scale) :]], np.float64)
    log_warning(
        f"{labels.name} is scored as unordered classes: its true and predicted levels"
        f" ({', '.join(names[:12])}) are not on one scale."
    )
    return None


def _normalize_classes(labels: pl.Series) -> pl.Series:
    """Return canonical class names: `M` and ` Male` are equal, and so are `1` and `1.0`."""
    names = labels.cast(pl.String)
    normalized = {name: normalize_class_name(name) for name in names.drop_nulls().unique()}
    return names.replace(normalized).replace({**GENDERS, "": None})


def _parse_numbers(column: pl.Series | None, authors: pl.Series) -> np.ndarray:
    """Return column as floats, all NaN if it is None. An invalid cell's error names its author."""
    if column is None:
        return np.full(len(authors), np.nan)
    if column.dtype == pl.String:
        column = column.str.strip_chars().replace("", None)
    numbers = column.cast(pl.Float64, strict=False)
    is_invalid = (numbers.is_null() & column.is_not_null()) | numbers.is_infinite()
    if is_invalid.any():
        row = is_invalid.arg_true()[0]
        raise LookalikeError(
            f"The profile of {authors[row]!r} has {column[row]!r} for {column.name}, which is not a"
            " number. Correct it, or leave the cell empty."
        )
    return numbers.to_numpy()
