"""In-memory inputs: Polars and pandas frames, and a Corpus that is read again with new options."""

import sys
from collections.abc import Iterator
from typing import Any

import numpy as np
import polars as pl

from lookalike.io.columns import deduplicate_column_names
from lookalike.io.corpus import Corpus
from lookalike.io.formats.base import Reader, ReadRequest
from lookalike.io.rows import build_string_series, prefix_user_column
from lookalike.io.table import Table

_LOCATION = "the data frame"


def is_frame(source: object) -> bool:
    """Return whether `source` is a Polars or pandas frame, without importing pandas."""
    pandas = sys.modules.get("pandas")
    return isinstance(source, pl.DataFrame | pl.LazyFrame) or (
        pandas is not None and isinstance(source, pandas.DataFrame)
    )


def is_list(value: object) -> bool:
    """Return whether `value` is a list, a tuple or a one-dimensional array."""
    return isinstance(value, list | tuple) or getattr(value, "ndim", 0) == 1


def open_table(request: ReadRequest) -> Table:
    """Return `request.frame` as a table. Named pandas index levels become columns."""
    frame = request.frame.collect() if isinstance(request.frame, pl.LazyFrame) else request.frame
    if isinstance(frame, pl.DataFrame):
        return Table.from_frame(frame, _LOCATION, "Polars")
    if levels := [name for name in frame.index.names if name and name not in frame.columns]:
        frame = frame.reset_index(levels)
    columns = deduplicate_column_names(map(str, frame.columns))

    def read_chunks(names: list[str]) -> Iterator[pl.DataFrame]:
        yield pl.DataFrame({n: _convert_series(frame.iloc[:, columns.index(n)]) for n in names})

    return Table(_LOCATION, "pandas", columns, read_chunks)


def _convert_series(column: Any) -> pl.Series:
    """Convert a pandas Series without pyarrow, which `pl.from_pandas` needs for text."""
    if column.dtype.kind in "biuf" and not column.hasnans:
        return pl.Series(column.to_numpy())
    values = column.astype(object).to_numpy(na_value=None, copy=True).tolist()
    if column.dtype.kind in "biuf":
        return pl.Series(values, dtype=pl.Float32 if column.dtype == "float32" else None)
    if any(map(is_list, values)):
        lists = [_convert_to_strings(value if is_list(value) else [value]) for value in values]
        return pl.Series(lists, dtype=pl.List(pl.String))
    series = _convert_to_strings(values)
    if column.dtype.name != "category":
        return series
    levels = _convert_to_strings(column.dtype.categories.astype(object)).unique(maintain_order=True)
    return series.cast(pl.Enum(levels) if column.dtype.ordered else pl.Categorical)


def _convert_to_strings(values: Any) -> pl.Series:
    """Return `values` as a String series, decoding bytes and keeping None as null."""
    decoded = (v.decode(errors="replace") if isinstance(v, bytes) else v for v in values)
    return build_string_series([None if value is None else str(value) for value in decoded])


def convert_corpus_to_rows(corpus: Corpus) -> pl.DataFrame:
    """Return the documents as posts, after one row without text per author, so none is lost."""
    indices = np.arange(len(corpus))
    author_indices = np.append(indices, np.repeat(indices, corpus.authors["documents"].to_numpy()))
    documents = corpus.documents.drop("author")
    documents = pl.concat([documents.clear(len(corpus)), documents])
    user_columns = [*corpus.kept[author_indices, 1:], *documents[:, 1:]]
    rows = corpus.authors.select("author", "position", "language")[author_indices]
    return rows.with_columns(
        documents["text"], **{prefix_user_column(column.name): column for column in user_columns}
    )


def open_corpus_labels(corpus: Corpus) -> Table:
    """Return the labels of `corpus` as a table that keeps the kind of each target."""
    kinds = {
        column.name: "number" if column.dtype.is_numeric() else "category"
        for column in corpus.labels.drop("author")
        if column.dtype != pl.Enum  # An Enum states its kind and its order.
    }
    return Table.from_frame(
        corpus.labels, "the corpus", "Corpus", kinds=kinds, has_validated_labels=True
    )


READER = Reader(open_table=open_table)
