"""The corpus, and the targets that its labels define."""

from collections import Counter
from dataclasses import dataclass

import numpy as np
import polars as pl

from lookalike.core.formatting import format_truncated_list

_MIN_VALIDATED_CLASS_SIZE = 5  # one author per fold


@dataclass(frozen=True, repr=False, eq=False)
class Corpus:
    """Authors with all their documents and labels: a corpus, or one batch of a larger one.

    `authors`, `labels` and `kept` have one row per author in the same order, even without a text.

    Attributes:
        documents: `author`, `text` (never null) and the `by` column, if any. An author's rows are
            adjacent, in the order of `authors`.
        labels: `author` and one column per target: String, Float64 or, if it is ordinal, an Enum
            of its levels in order; null where unknown.
        authors: `author`, `documents` (their count), `position` (increases with first appearance,
            across all batches), and `language` and `person` (null unless the input states them).
            With `by`, `group` is its first value for the author, even for one without a text.
        kept: `author` and the `keep` columns.
        unlisted_labels: The label table's usable columns that are not targets, without `author`.
    """

    documents: pl.DataFrame
    labels: pl.DataFrame
    authors: pl.DataFrame
    kept: pl.DataFrame
    unlisted_labels: pl.DataFrame | None = None

    @property
    def all_labels(self) -> pl.DataFrame:
        """`labels` with `unlisted_labels`: the same columns, whichever targets were requested."""
        unlisted = [] if self.unlisted_labels is None else self.unlisted_labels.get_columns()
        return self.labels.hstack([column for column in unlisted if column.name not in self.labels])

    def __len__(self) -> int:
        return self.authors.height

    def __repr__(self) -> str:
        targets = ", ".join(self.labels.columns[1:]) or "none"
        return f"<Corpus: {len(self):,} authors, {len(self.documents):,} texts; labels: {targets}>"

    def take(self, indices: np.ndarray) -> "Corpus":
        """Return the authors at these indices, in that order, or those under a boolean mask."""
        indices = np.arange(len(self))[indices]
        all_counts = self.authors["documents"].to_numpy().astype(np.int64)
        ends, counts = all_counts.cumsum()[indices], all_counts[indices]
        rows = np.arange(counts.sum()) + np.repeat(ends - counts.cumsum(), counts)
        return self.select_authors(indices, self.documents[rows])

    def select_authors(self, rows: np.ndarray | slice, documents: pl.DataFrame) -> "Corpus":
        """Return the authors at `rows`, whose texts are `documents`."""
        unlisted = None if self.unlisted_labels is None else self.unlisted_labels[rows]
        return Corpus(documents, self.labels[rows], self.authors[rows], self.kept[rows], unlisted)


@dataclass(frozen=True)
class Target:
    """A label column: numeric if it has no classes. An ordinal one lists them lowest first."""

    name: str
    classes: tuple[str, ...] = ()
    is_ordinal: bool = False

    @property
    def is_numeric(self) -> bool:
        return not self.classes

    @property
    def kind(self) -> str:
        """`number`, `category` or `ordinal`."""
        return "number" if self.is_numeric else "ordinal" if self.is_ordinal else "category"


def infer_targets(labels: pl.DataFrame) -> list[Target]:
    """Return a Target, with sorted classes, for each column of Corpus.labels that has a value."""
    return [
        Target(column.name)
        if column.dtype.is_numeric()
        else Target(column.name, tuple(column.unique().sort()), column.dtype == pl.Enum)
        for column in map(pl.Series.drop_nulls, labels.drop("author"))
        if len(column)
    ]


def summarize_labels(labels: pl.DataFrame) -> list[str]:
    """Return one line per column of Corpus.labels: its class sizes, or its range."""
    lines = []
    for column in labels.drop("author"):
        known = column.drop_nulls()
        if known.is_empty():
            summary = "no values"
        elif known.dtype.is_numeric():
            numbers = known.to_numpy()
            summary = f"{len(known):,} numbers from {numbers.min():g} to {numbers.max():g}"
        else:
            counts = Counter(known.sort())
            sizes = list(counts.items()) if known.dtype == pl.Enum else counts.most_common()
            summary = format_truncated_list((f"{name} {size:,}" for name, size in sizes), 12)
            summary += ", from lowest to highest" if known.dtype == pl.Enum else ""
            if small := [name for name, size in sizes if size < _MIN_VALIDATED_CLASS_SIZE]:
                summary += f" (too small to validate: {format_truncated_list(small)})"
        unknown = f"; unknown {column.null_count():,}" if column.has_nulls() and len(known) else ""
        lines.append(f"{column.name}: {summary}{unknown}")
    return lines
