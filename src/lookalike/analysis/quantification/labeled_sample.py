"""The true labels of a random sample of authors, matched to a model's targets."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace
from typing import Any, Self

import numpy as np
import polars as pl

from lookalike.analysis.quantification.prediction_powered import (
    MIN_LABEL_COUNT,
    PoweredEstimate,
    estimate_with_labels,
)
from lookalike.analysis.quantification.sums import GroupRows
from lookalike.core.errors import LookalikeError, ParameterError
from lookalike.core.events import log_warning
from lookalike.core.formatting import format_count, format_truncated_list
from lookalike.io.author_ids import normalize_author_ids
from lookalike.io.columns import find_column
from lookalike.io.corpus import Target
from lookalike.io.formats.pan_truth import GENDERS
from lookalike.io.label_parsing import normalize_class_name
from lookalike.io.options import ReadOptions
from lookalike.io.reader import list_label_names, read_labels
from lookalike.io.sources import buffer_pipes

_LOCATION = "The labeled sample"


class LabeledSample:
    """The labels, and the predictions of the labeled authors that have been added so far."""

    def __init__(self, authors: pl.Series, labels: dict[str, np.ndarray]) -> None:
        """`labels` has, by target name, a class index or a number per author; NaN if unknown."""
        self._authors, self._labels = authors, labels
        self._keys = normalize_author_ids(authors, lambda: _LOCATION)[1]
        self._is_matched = np.zeros(len(authors), dtype=bool)
        # By target name and group index, rows of (label, weight, *prediction).
        self._rows: dict[tuple[str, int], list[np.ndarray]] = defaultdict(list)

    @classmethod
    def from_source(cls, source: Any, targets: Sequence[Target], options: ReadOptions) -> Self:
        """Return the sample in a table or frame. Columns that are not `targets` are ignored."""
        options = ReadOptions(
            author_column=options.author_column,
            missing=options.missing,
            allow_outliers=options.allow_outliers,
        )
        source = buffer_pipes(source)
        columns = list_label_names(source, options)
        specifications = [
            f"{target.name}:{'number' if target.is_numeric else 'category'}"
            for target in targets
            if find_column(target.name, columns, _LOCATION)
        ]
        options = replace(options, target=specifications, skips_default_targets=True)
        table = read_labels(source, options)
        labels = {
            target.name: _encode_labels(target, table[target.name])
            for target in targets
            if target.name in table and table[target.name].count()
        }
        if not labels:
            names = ", ".join(target.name for target in targets)
            raise ParameterError(
                f"{_LOCATION} has no label for any target of the model. Fill in a column named as"
                f" one of: {names}.",
                parameter="labeled_sample",
            )
        return cls(table["author"], labels)

    @property
    def target_names(self) -> list[str]:
        """The targets that have at least one label."""
        return list(self._labels)

    def find_authors(self, authors: pl.Series) -> np.ndarray:
        """Return each author's row in the sample, or -1, and record the rows as matched."""
        keys = normalize_author_ids(authors, lambda: _LOCATION)[1]
        rows = keys.replace_strict(self._keys, range(len(self._keys)), default=-1).to_numpy()
        self._is_matched[rows[rows >= 0]] = True
        return rows

    def add_rows(self, target_name: str, rows: GroupRows, sample_rows: np.ndarray) -> None:
        """Keep the labeled ones of `rows`, given their results of `find_authors`."""
        if target_name not in self._labels:
            return
        labels = np.append(self._labels[target_name], np.nan)[sample_rows]
        is_labeled = ~np.isnan(labels)
        values = np.column_stack([labels, rows.weights, rows.values])[is_labeled]
        for group, row in zip(rows.groups[is_labeled].tolist(), values, strict=True):
            self._rows[target_name, group].append(row)

    def estimate_group(
        self, target: Target, group: int, predictions: np.ndarray, size: float
    ) -> tuple[int, list[PoweredEstimate]]:
        """Return a group's label count, and each class's estimate unless the labels are too few.

        `predictions` is the group's mean prediction, and `size` its effective number of authors.
        """
        rows = np.array(self._rows.get((target.name, group), []))
        if len(rows) < MIN_LABEL_COUNT:
            return len(rows), []
        labels, weights, *columns = rows.T
        return len(rows), [
            estimate_with_labels(
                labels if target.is_numeric else 1.0 * (labels == index),
                *(column, weights, prediction, size, not target.is_numeric),
            )
            for index, (column, prediction) in enumerate(zip(columns, predictions, strict=True))
        ]

    def report_unmatched(self) -> None:
        """Warn about labeled authors who are not in the input. Raise an error if none is."""
        unmatched = self._authors.filter(~self._is_matched)
        examples = format_truncated_list(map(repr, unmatched))
        if not self._is_matched.any():
            raise ParameterError(
                f"{_LOCATION} has no author of the input ({examples}). Use the same ids in both.",
                parameter="labeled_sample",
            )
        if len(unmatched):
            count = format_count(len(unmatched), "author")
            log_warning(f"{_LOCATION} has {count} that the input lacks ({examples}).")


def _encode_labels(target: Target, labels: pl.Series) -> np.ndarray:
    """Return `labels` as numbers or as indices into `target.classes`; NaN where unknown."""
    if target.is_numeric:
        return labels.to_numpy()

    def normalize_name(name: str) -> str:
        return GENDERS.get(key := normalize_class_name(name), key)

    indices = {normalize_name(name): index for index, name in enumerate(target.classes)}
    if unknown := sorted(
        n for n in labels.drop_nulls().unique() if normalize_name(n) not in indices
    ):
        raise LookalikeError(
            f"{_LOCATION} has {format_truncated_list(map(repr, unknown))} for {target.name}, but"
            f" the model's classes are {format_truncated_list(target.classes, 12)}. Use those, or"
            " leave the cell empty."
        )
    return np.array([indices[normalize_name(name)] if name else np.nan for name in labels], float)
