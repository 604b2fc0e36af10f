"""The schema of the profile table: column names, statuses, and each target's columns.

No other module builds or parses the names `T_p_CLASS`, `T_low` and `T_high`.
"""

import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import field
from typing import Self

import numpy as np
import polars as pl

from lookalike.core.definitions import array_dataclass
from lookalike.core.errors import LookalikeError
from lookalike.core.series import build_series, take_rows
from lookalike.io.corpus import Target

STATUS_EMPTY = "empty"
STATUS_OTHER_LANGUAGE = "other_language"
STATUS_NON_PERSONAL = "non_personal"
STATUS_SHORT = "short"
STATUS_OK = "ok"
UNPREDICTED_STATUSES = (STATUS_EMPTY, STATUS_OTHER_LANGUAGE, STATUS_NON_PERSONAL)
PREDICTED_STATUSES = (STATUS_SHORT, STATUS_OK)
MIN_OK_WORD_COUNT = 100
_STATUSES = pl.Series("status", [STATUS_EMPTY, STATUS_OTHER_LANGUAGE, *PREDICTED_STATUSES])

LEADING_COLUMNS = ("author", "status", "language", "words")
LOOKALIKE_WEIGHT_COLUMN = "lookalike_weight"
DOMAIN_SHIFT_COLUMN = "domain_shift"
PERSON_PROBABILITY_COLUMN = "person_probability"
# The optional numeric columns that follow the targets' columns, in output order.
DIAGNOSTIC_COLUMNS = (LOOKALIKE_WEIGHT_COLUMN, DOMAIN_SHIFT_COLUMN, PERSON_PROBABILITY_COLUMN)


@array_dataclass
class TargetColumns:
    """One target's predictions, one row per author, null where there is no prediction.

    Attributes:
        values: The predicted classes or numbers. The series has the target's name.
        probabilities: Each class's probabilities, by class name. Empty if none are stated.
        low, high: The bounds of the prediction intervals, if stated.
        is_ordinal: Whether `probabilities` is known to be ordered from lowest to highest class.
    """

    values: pl.Series
    probabilities: dict[str, pl.Series] = field(default_factory=dict)
    low: pl.Series | None = None
    high: pl.Series | None = None
    is_ordinal: bool = False

    @classmethod
    def from_probabilities(cls, target: Target, probabilities: np.ndarray) -> Self:
        """Pick the likeliest class from shape (author_count, class_count). NaN becomes null."""
        is_missing = np.isnan(probabilities[:, 0])
        best = np.where(is_missing, len(target.classes), probabilities.argmax(axis=1))
        columns = {
            name: build_series(f"{target.name}_p_{name}", values)
            for name, values in zip(target.classes, probabilities.T, strict=True)
        }
        classes = pl.Series(target.name, [*target.classes, None])
        return cls(take_rows(classes, best), columns, is_ordinal=target.is_ordinal)

    @classmethod
    def from_intervals(
        cls, target: Target, values: np.ndarray, low: np.ndarray, high: np.ndarray
    ) -> Self:
        """Wrap numeric predictions, each of shape (author_count,). NaN becomes null."""
        columns = list(map(build_series, list_target_columns(target), (values, low, high)))
        return cls(columns[0], low=columns[1], high=columns[2])

    @classmethod
    def from_table(cls, profiles: pl.DataFrame, name: str) -> Self:
        """Collect the columns of target `name` from a profile table, without casting them."""
        prefix = f"{name}_p_"
        probabilities = {
            column.removeprefix(prefix): profiles[column]
            for column in profiles.columns
            if column.startswith(prefix)
        }
        low, high = (profiles.get_column(f"{name}_{end}", default=None) for end in ("low", "high"))
        return cls(profiles[name], probabilities, low, high)

    @property
    def name(self) -> str:
        return self.values.name

    def to_columns(self) -> list[pl.Series]:
        """Return the target's columns of the profile table, in output order."""
        details = {f"p_{name}": column for name, column in self.probabilities.items()}
        return [self.values] + [
            column.alias(f"{self.name}_{suffix}")
            for suffix, column in {**details, "low": self.low, "high": self.high}.items()
            if column is not None
        ]


def list_target_columns(target: Target) -> list[str]:
    """Return the names of a target's columns: `T`, then `T_p_CLASS` or `T_low` and `T_high`."""
    suffixes = [f"p_{name}" for name in target.classes] or ["low", "high"]
    return [target.name, *(f"{target.name}_{suffix}" for suffix in suffixes)]


def validate_column_names(targets: Sequence[Target], kept_columns: Iterable[str] = ()) -> None:
    """Raise LookalikeError if the profile table would have two columns with the same name."""
    seen = {*LEADING_COLUMNS, *DIAGNOSTIC_COLUMNS}
    for name in [*(n for target in targets for n in list_target_columns(target)), *kept_columns]:
        if name in seen:
            raise LookalikeError(
                f"The profiles would have two columns named {name!r}. Rename yours in the input."
            )
        seen.add(name)


def compute_statuses(
    word_counts: np.ndarray, is_other_language: np.ndarray | bool = False
) -> pl.Series:
    """Return the `status` column. Every array has shape (author_count,)."""
    indices = np.where(is_other_language, 1, 2 + (word_counts >= MIN_OK_WORD_COUNT))
    return take_rows(_STATUSES, indices * (word_counts > 0))


def build_profile_table(
    authors: pl.Series,
    statuses: pl.Series,
    languages: pl.Series,
    word_counts: np.ndarray,
    targets: Iterable[TargetColumns],
    diagnostics: Mapping[str, np.ndarray],
) -> pl.DataFrame:
    """Return the profile table. Every argument has one row per author; NaN becomes null."""
    leading = (authors, statuses, languages, build_series("", word_counts))
    columns = [column.alias(name) for name, column in zip(LEADING_COLUMNS, leading, strict=True)]
    columns += [column for target in targets for column in target.to_columns()]
    names = [name for name in DIAGNOSTIC_COLUMNS if name in diagnostics]
    columns += [build_series(name, diagnostics[name]) for name in names]
    return pl.DataFrame(columns)


def infer_target_kinds(columns: list[str]) -> dict[str, str]:
    """Return `number` or `category` for each column that has interval or probability columns."""
    kinds = {}
    for name in columns:
        if f"{name}_low" in columns and f"{name}_high" in columns:
            kinds[name] = "number"
        elif any(other.startswith(f"{name}_p_") for other in columns):
            kinds[name] = "category"
    return kinds


def restore_column_name(name: str, columns: list[str]) -> str:
    """Undo another program's changes to a header: `AGE LOW` beside `AGE` becomes `AGE_low`."""
    if name.lower() in LEADING_COLUMNS[1:]:
        return name.lower()
    for target in columns:
        if match := re.fullmatch(rf"(?i){re.escape(target)}[ _](?:(low|high)|p[ _](.+))", name):
            return f"{target}_{match[1].lower()}" if match[1] else f"{target}_p_{match[2]}"
    return name
