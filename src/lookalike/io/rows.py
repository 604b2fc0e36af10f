"""The frames that every post reader yields, with rows in input order.

A frame has the String columns `author` and `text`. A null text was skipped and is already
counted; its author still gets a profile. Optional columns:

- `post`: the post's id. Of an author's rows with the same id, only the last is used.
- `version`: if given, the row with the greatest version is used instead of the last.
- `event`: null in a post. A row with an event changes other rows, and creates no author.
  Without an `author`, it may concern any author's rows.
- `account`: the id that an event names, if `author` is another field.
- `language`: the language tag in the input.
- `column:NAME`: each input column NAME that the read options request.

`Source.read_posts` consumes two more: `date`, in any form that `timestamps.py` parses, and the
Boolean `is_truncated`.
"""

import os
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence

import numpy as np
import polars as pl

from lookalike.io.statistics import ReadStatistics

CHUNK_BYTES = 8_000_000
POST_DELETED, ACCOUNT_DEACTIVATED, ACCOUNT_ACTIVATED = "deleted", "deactivated", "activated"


def prefix_user_column(name: str) -> str:
    """Return the internal name of an input column, which cannot collide with a built-in one."""
    return f"column:{name}"


def append_text_hash(post_id: pl.Expr) -> pl.Expr:
    """Append the text's hash to non-unique post ids, so that only equal texts are duplicates."""
    return pl.when(post_id != "").then(post_id + ":" + pl.col("text").hash().cast(pl.String))


def skip_texts(
    rows: pl.DataFrame, mask: pl.Series, reason: str, statistics: ReadStatistics
) -> pl.DataFrame:
    """Set the text of the masked rows to null, which keeps their authors, and count them."""
    if not mask.any():
        return rows
    mask = mask.fill_null(False) & rows["text"].is_not_null()
    statistics.record_skipped(reason, mask.sum())
    return rows.with_columns(text=pl.when(~mask).then("text"))


def drop_rows(
    rows: pl.DataFrame, mask: pl.Series, reason: str, statistics: ReadStatistics
) -> pl.DataFrame:
    """Remove the masked rows, which belong to no author, and count them."""
    if not mask.any():
        return rows
    statistics.record_skipped(reason, mask.sum())
    return rows.filter(~mask.fill_null(False))


def replace_matching_texts(
    texts: pl.Series, filter_pattern: str, replacements: Iterable[tuple[str, str]]
) -> pl.Series:
    """Return `texts`, with (pattern, replacement) pairs applied to those that match the filter."""
    texts = texts.rechunk()
    if (indices := texts.str.contains(filter_pattern).arg_true()).is_empty():
        return texts
    expression = pl.first()
    for pattern, replacement in replacements:
        expression = expression.str.replace_all(pattern, replacement)
    replaced = texts[indices].to_frame().select(expression.str.strip_chars()).to_series()
    return texts.clone().scatter(indices, replaced)


def replace_rows(values: pl.Series, replacements: Mapping[int, str | None]) -> pl.Series:
    """Return the String series `values` with `replacements`, which are keyed by index."""
    if not replacements:
        return values
    new_values = build_string_series(list(replacements.values()))
    return values.rechunk().clone().scatter(list(replacements), new_values)


def map_rows(
    texts: pl.Series, indices: pl.Series | np.ndarray, function: Callable[[str], str]
) -> pl.Series:
    """Return `texts` with `function` applied at `indices`."""
    if not len(indices):
        return texts
    values = build_string_series(list(map(function, texts[indices].to_list())))
    return texts.rechunk().clone().scatter(indices, values)


def build_string_frame(**columns: Sequence[object]) -> pl.DataFrame:
    """Return a frame with `build_string_series` of each keyword argument as a column."""
    return pl.DataFrame({name: build_string_series(values) for name, values in columns.items()})


def build_string_series(values: Sequence[object]) -> pl.Series:
    """Return a String series, without lone surrogates. Values other than numbers become null."""
    try:
        return pl.Series(values, dtype=pl.String)
    except (UnicodeError, TypeError, ValueError, pl.exceptions.PolarsError):
        texts = (str(value) if isinstance(value, str | int | float) else None for value in values)
        valid = [text and text.encode(errors="ignore").decode() for text in texts]
        return pl.Series(valid, dtype=pl.String)


def escape_file_name(name: str) -> str:
    """Return a file name, which may be in any encoding, as valid Unicode."""
    return os.fsencode(name).decode(errors="backslashreplace")


def batch_author_texts(
    authors: Iterable[tuple[str, str | None, Sequence[str]]],
) -> Iterator[pl.DataFrame]:
    """Collect (author, language, texts) tuples into frames with about CHUNK_BYTES of text."""
    columns: dict[str, list[str | None]] = {"author": [], "language": [], "text": []}
    size = 0
    for author, language, texts in authors:
        author = escape_file_name(author)
        columns["author"] += [author] * (len(texts) or 1)
        columns["language"] += [language] * (len(texts) or 1)
        columns["text"] += texts or [None]
        size += sum(map(len, texts))
        if size > CHUNK_BYTES:
            yield build_string_frame(**columns)
            columns, size = {name: [] for name in columns}, 0
    if columns["author"]:
        yield build_string_frame(**columns)
