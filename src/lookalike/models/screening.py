"""Selection of the classes, targets and languages that have enough people to train on."""

import numpy as np
import polars as pl

from lookalike.core.errors import LookalikeError
from lookalike.core.events import format_parameter, log_warning
from lookalike.core.formatting import format_truncated_list

MIN_CLASS_PERSON_COUNT = 3  # A rarer class name in a model file could identify its people.
MIN_LABELED_PERSON_COUNT = 4
MIN_LANGUAGE_PERSON_COUNT = 10
MAX_CLASS_COUNT = 500


def screen_labels(labels: pl.DataFrame, person_ids: np.ndarray) -> pl.DataFrame:
    """Return `labels` with null for rare classes, and without targets that cannot be learned.

    `labels` has the form of `Corpus.labels`, and `person_ids` has one integer per row. Raises
    LookalikeError if no target remains.
    """
    columns, causes = [], []
    for column in labels.drop("author"):
        if not column.count():
            continue
        if not column.dtype.is_numeric():
            column = _mask_rare_classes(column, person_ids)
        if cause := _describe_untrainable_target(column, person_ids):
            causes.append(cause)
        else:
            columns.append(column)
    if not columns:
        hint = f"Add authors, or choose other targets with {format_parameter('target')}."
        raise LookalikeError(" ".join([*causes, hint]))
    for cause in causes:
        log_warning(f"{cause} It is left out.")
    return pl.DataFrame([labels["author"], *columns])


def select_languages(languages: pl.Series, person_ids: np.ndarray) -> list[str]:
    """Return the languages with enough people to validate a model, most frequent first.

    In a small corpus, half as many people as the most frequent language has are enough.
    """
    counts = _count_people(languages, person_ids)
    minimum = min(MIN_LANGUAGE_PERSON_COUNT, max(counts.values(), default=0) / 2)
    return [language for language, count in counts.items() if count >= minimum]


def warn_about_rare_languages(languages: pl.Series, person_ids: np.ndarray) -> None:
    """Log the languages that `select_languages` omits, with their numbers of people."""
    counts = _count_people(languages, person_ids)
    for language in select_languages(languages, person_ids):
        del counts[language]
    if counts:
        log_warning(
            f"The model does not predict for languages with fewer than {MIN_LANGUAGE_PERSON_COUNT}"
            f" training people: {_format_sizes(counts)}. If they were detected wrongly, set"
            f" {format_parameter('lang')}."
        )


def _count_people(values: pl.Series, person_ids: np.ndarray) -> dict[str, int]:
    """Return the number of people who have each non-null value, most frequent first."""
    pairs = (
        pl.DataFrame({"value": values.cast(pl.String), "person": person_ids}).drop_nulls().unique()
    )
    counts = pairs["value"].value_counts().sort("count", "value", descending=[True, False])
    return dict(counts.iter_rows())


def _format_sizes(counts: dict[str, int]) -> str:
    """Return the first names with their numbers of people, as in `'de' (1 person)`."""
    sizes = (f"{name!r} ({n} {'person' if n == 1 else 'people'})" for name, n in counts.items())
    return format_truncated_list(sizes, 5)


def _mask_rare_classes(column: pl.Series, person_ids: np.ndarray) -> pl.Series:
    """Return `column` with null for each class that fewer than MIN_CLASS_PERSON_COUNT have."""
    counts = _count_people(column, person_ids)
    rare = {name: count for name, count in counts.items() if count < MIN_CLASS_PERSON_COUNT}
    if (class_count := len(counts) - len(rare)) > MAX_CLASS_COUNT:
        raise LookalikeError(
            f"The target {column.name} has {class_count:,} classes, and the limit is"
            f" {MAX_CLASS_COUNT}. If it is a name or an id, choose the targets with"
            f" {format_parameter('target')}."
        )
    if not rare:
        return column
    log_warning(
        f"{column.name}: a class of fewer than {MIN_CLASS_PERSON_COUNT} people is neither learned"
        f" nor stored: {_format_sizes(rare)}. Its authors still train any other target."
    )
    return pl.select(pl.when(~column.cast(pl.String).is_in(list(rare))).then(column)).to_series()


def _describe_untrainable_target(column: pl.Series, person_ids: np.ndarray) -> str | None:
    """Return a sentence on why `column` cannot be learned, or None if it can."""
    values = column.drop_nulls().unique()
    if values.is_empty():
        return f"The target {column.name} has no class of {MIN_CLASS_PERSON_COUNT} people or more."
    if len(values) == 1:
        constant = f"value, {values[0]:g}" if values.dtype.is_numeric() else f"class, {values[0]}"
        return f"The target {column.name} has only one {constant}."
    person_count = len(np.unique(person_ids[column.is_not_null().to_numpy()]))
    if person_count < MIN_LABELED_PERSON_COUNT:
        return (
            f"Only {person_count} people have both a text and a label for {column.name}, and"
            f" training takes at least {MIN_LABELED_PERSON_COUNT}."
        )
    return None
