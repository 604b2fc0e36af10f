"""A caller's own objects: texts as a table of posts, and profiles joined to the caller's frame."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import polars as pl

from lookalike.core.errors import LookalikeError, ParameterError
from lookalike.core.events import format_parameter
from lookalike.io import columns
from lookalike.io.author_ids import normalize_author_ids
from lookalike.io.corpus import Target
from lookalike.io.formats import frames
from lookalike.io.formats.base import ReadRequest
from lookalike.io.options import ReadOptions, to_string_list
from lookalike.io.rows import build_string_series
from lookalike.io.statistics import ReadStatistics
from lookalike.io.table import cast_author_ids


def build_text_frame(texts: Iterable[Any]) -> pl.DataFrame:
    """Return `author` (the index in texts) and `text`, with one row per document.

    An item is one text, a list of one author's texts, or a missing value.
    """
    if isinstance(texts, str | bytes | Mapping) or frames.is_frame(texts):
        cause, expected = f"texts is a {type(texts).__name__}", "a list or a Series of strings"
        raise ParameterError(cause, parameter="texts", expected=expected)
    if hasattr(texts, "to_numpy") and not isinstance(texts, pl.Series):
        texts = texts.to_numpy(dtype=object, na_value=None)  # pandas has several missing values
    authors, documents = [], []
    for index, item in enumerate(texts):
        is_nested = frames.is_list(item) or isinstance(item, pl.Series)
        for text in (list(item) if is_nested else [item]) or [None]:
            is_missing = text is None or (isinstance(text, float) and text != text)
            if not is_missing and not isinstance(text, str):
                cause = f"Item {index} of texts holds a value of type {type(text).__name__}"
                raise ParameterError(cause, parameter="texts", expected="strings")
            authors.append(index)
            documents.append(None if is_missing else text)
    if not authors:
        raise ParameterError("texts is empty", parameter="texts", expected="at least one string")
    return pl.DataFrame({"author": authors, "text": build_string_series(documents)})


def read_author_keys(frame: Any, author_column: str | None, has_posts: bool) -> pl.Series:
    """Return the comparison key of each row's author id, named as the column that holds the ids."""
    if not frames.is_frame(frame):
        cause, expected = f"frame is a {type(frame).__name__}", "a pandas or Polars frame"
        raise ParameterError(cause, parameter="frame", expected=expected)
    table = frames.open_table(ReadRequest([], ReadOptions(), ReadStatistics(), frame))
    if author_column and has_posts:
        name = columns.require_column(author_column, table.columns, table.name, "author_column")
    else:
        preferred = to_string_list(author_column)
        name = columns.find_author_column(table.columns, table.name, preferred, has_posts)
    ids = cast_author_ids(table.read_columns([name])[name], table.name)
    return normalize_author_ids(ids, lambda: f"{table.name}, column {name!r}")[1].alias(name)


def append_profiles(
    frame: Any, keys: pl.Series, profiles: pl.DataFrame, targets: Sequence[Target], suffix: str
) -> Any:
    """Return frame, in its own library, with the profile of each row's entry in keys appended.

    A profile column gets suffix if frame has a column of its name.
    """
    profile_keys = normalize_author_ids(profiles["author"], lambda: "the profiles")[1]
    if not keys.is_in(profile_keys.implode()).any():
        raise LookalikeError(
            f"No id in column {keys.name!r} of the data frame ({', '.join(keys.head(3))}) is an"
            f" author of the texts ({', '.join(profile_keys.head(3))}). Use the same ids in both."
        )
    profiles = profiles.with_columns(author=profile_keys)
    rows = keys.to_frame("author").join(profiles, on="author", how="left", maintain_order="left")
    rows = rows.drop("author").cast({t.name: pl.Enum(t.classes) for t in targets if t.is_ordinal})
    is_polars = isinstance(frame, pl.DataFrame | pl.LazyFrame)
    own_names = set(frame.collect_schema() if is_polars else [*frame.columns, *frame.index.names])
    renamed = {name: name + suffix for name in rows.columns if name in own_names}
    if taken := sorted({*renamed.values()} & {*own_names, *rows.columns}):
        raise ParameterError(
            f"The result would have two columns named {taken[0]!r}. Drop yours, or choose another"
            f" {format_parameter('suffix')}.",
            parameter="suffix",
            value=suffix,
        )
    rows = rows.rename(renamed)
    if is_polars:
        return frame.with_columns(rows.get_columns())
    return frame.assign(**{column.name: _convert_to_pandas(column) for column in rows})


def _convert_to_pandas(column: pl.Series) -> Any:
    """Return column as an array for pandas, without pyarrow. An Enum becomes ordered."""
    import pandas as pd

    if isinstance(column.dtype, pl.Enum):
        return pd.Categorical(column.to_list(), column.dtype.categories.to_list(), ordered=True)
    return column.to_numpy()
