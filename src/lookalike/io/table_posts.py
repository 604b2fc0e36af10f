"""Conversion of a Table to the post rows that `rows.py` describes."""

from collections.abc import Callable, Iterator
from itertools import chain

import polars as pl

from lookalike.core.errors import LookalikeError
from lookalike.core.series import build_frame
from lookalike.io import columns, table_authors
from lookalike.io.escapes import parse_list_literals, unescape_ids, unescape_texts
from lookalike.io.formats import qualtrics
from lookalike.io.formats.json_values import decode_author_ids, decode_post_texts
from lookalike.io.options import ReadOptions, to_string_list
from lookalike.io.platform_columns import PlatformColumns
from lookalike.io.rows import append_text_hash, drop_rows, prefix_user_column
from lookalike.io.statistics import ReadStatistics
from lookalike.io.table import FOOTER_PATTERN, Table, cast_author_ids, cast_to_strings
from lookalike.io.timestamps import DATE_COLUMN

# The normalized input names of each optional row column, in order of preference.
_OPTIONAL_COLUMN_NAMES = {
    "post": ("statusid", "tweetid", "postid", "commentid", "idstr", "id"),
    "language": ("lang", "language"),
}
_PLATFORM_DATE_NAMES = ("createdat", "createdutc", "ts")


def read_table_posts(
    table: Table,
    options: ReadOptions,
    statistics: ReadStatistics,
    account: str | None,
    read_label_ids: Callable[[], pl.Series],
) -> Iterator[pl.DataFrame]:
    """Yield post rows from a table with one row per post or per author.

    `account` is the author of all rows if the table turns out to have no author column.
    `read_label_ids` is called only if the column `id` looks like the id of a post.
    """
    table = qualtrics.filter_responses(table, statistics)
    location, platform = table.name, PlatformColumns(table, options)
    texts = to_string_list(platform.text_name)
    texts = texts or columns.find_text_columns(table.columns, location, options)
    long_texts = to_string_list(platform.long_text_name) if len(texts) == 1 else []
    author = _find_author_column(table, texts, platform, options, account)
    required = [*to_string_list(author), *texts]
    other_names = [name for name in table.columns if name and name not in required]
    optional = _find_optional_columns(table, required, options) | platform.columns

    may_be_post_id = (
        not options.author_column and columns.normalize_column_name(author or "") == "id"
    )
    identifiers = table_authors.list_identifier_columns(other_names) if may_be_post_id else []
    names = [*required, *long_texts, *optional.values(), *identifiers]
    chunks = table.read_chunks(to_string_list(names))
    if author and may_be_post_id and (identifiers or table_authors.has_date_column(other_names)):
        listing = columns.format_numbered_columns(table.columns)
        consumed, evidence = table_authors.find_post_id_evidence(
            chunks, author, texts, other_names, location, listing
        )
        chunks = chain(consumed, chunks)
        if evidence and not evidence.is_used_by_labels(read_label_ids()):
            if not account or evidence.has_several_people:
                raise evidence.make_error()
            optional, author = {"post": author} | optional, None

    description = f"{table.description}{' from Reddit' if platform.is_reddit else ''}"
    description += f"; author {author!r}" if author else "; the author is the file's name"
    description += f", text {columns.format_column_names(texts)}"
    if "language" in optional:
        description += f", language {optional['language']!r}"
    statistics.record_input(location, description)
    statistics.id_columns |= {location: author} if author else {}
    statistics.post_columns += other_names
    statistics.decimal_comma |= table.decimal_comma

    for chunk in chunks:
        if long_texts:
            long_text = cast_to_strings(chunk[long_texts[0]], location).replace(["", "NA"], None)
            short_text = cast_to_strings(chunk[texts[0]], location)
            chunk = chunk.with_columns(
                long_text.fill_null(short_text).alias(texts[0]),
                has_long_text=long_text.is_not_null(),
            )
        if chunk[required[0]].has_nulls():
            chunk = chunk.filter(pl.any_horizontal(chunk[name].is_not_null() for name in required))
        if author:
            ids = cast_author_ids(chunk[author], location)
            ids = decode_author_ids(ids, location) if table.is_json else unescape_ids(ids)
        else:
            ids = pl.repeat(account, len(chunk), dtype=pl.String, eager=True)
        cells = {role: chunk[name] for role, name in optional.items()}
        for role in optional.keys() & {*_OPTIONAL_COLUMN_NAMES, *platform.columns}:
            cells[role] = _cast_marker(cells[role], location)
        cells |= {"has_long_text": chunk["has_long_text"]} if long_texts else {}
        rows = build_frame({"author": ids, **cells})
        parse_lists = decode_post_texts if table.is_json else parse_list_literals
        rows = _explode_texts(rows, [parse_lists(chunk[name]) for name in texts], location)
        if "post" in optional:
            # A table's ids may not be unique: they may count an author's posts, or name a thread.
            rows = rows.with_columns(post=append_text_hash(pl.col("post")))
        if any(chunk[name].null_count() for name in texts):
            is_footer = (rows["text"] == "") & rows["author"].str.contains(FOOTER_PATTERN)
            rows = drop_rows(rows, is_footer, "rows of totals", statistics)
        yield platform.filter_original_posts(rows, statistics)


def _find_author_column(
    table: Table,
    texts: list[str],
    platform: PlatformColumns,
    options: ReadOptions,
    account: str | None,
) -> str | None:
    """Return the author column, or None if the table holds only the posts of `account`."""
    location, names = table.name, table.columns
    if options.author_column:
        author = columns.require_column(options.author_column, names, location, "author_column")
    elif (
        account
        and not table.id_column
        and not columns.find_author_indices(names, options)
        and table_authors.is_account_table([name for name in names if name not in texts])
    ):
        return None
    else:
        preferred = [*to_string_list(table.id_column), *platform.author_names]
        author = columns.find_author_column(names, location, preferred, has_posts=True)
    if author in texts:
        cause = f"{location}: column {author!r} cannot be both the author and the text."
        raise LookalikeError(f"{cause} {columns.format_column_hint()}")
    return author


def _find_optional_columns(table: Table, used: list[str], options: ReadOptions) -> dict[str, str]:
    """Map each optional row column to its column in the table, if there is one."""
    requested = columns.find_requested_columns(table.columns, table.name, options)
    optional = {prefix_user_column(name): column for name, column in requested.items()}
    used = [*used, *(requested[name] for name in options.targets if name in requested)]
    unused = {columns.normalize_column_name(c): c for c in table.columns if c not in used}
    for role, names in _OPTIONAL_COLUMN_NAMES.items():
        if matches := [unused[name] for name in names if name in unused]:
            optional[role] = matches[0]
    if DATE_COLUMN in options.passthrough_columns and DATE_COLUMN not in requested:
        dates = [table.date_column, *map(unused.get, _PLATFORM_DATE_NAMES)]
        if date_column := next(filter(None, dates), None):
            optional[DATE_COLUMN] = date_column
    return optional


def _cast_marker(column: pl.Series, location: str) -> pl.Series:
    """Return a column as String: of a list its first item, of a struct its type or `true`."""
    if column.dtype == pl.List:
        column = column.list.first()
    if column.dtype == pl.Struct and "type" in column.struct.fields:
        column = column.struct["type"]
    return cast_to_strings(column.is_not_null() if column.dtype.is_nested() else column, location)


def _explode_texts(rows: pl.DataFrame, texts: list[pl.Series], location: str) -> pl.DataFrame:
    """Add a `text` column, repeating a row for each text column and each item of a list cell."""
    text = texts[0]
    if len(texts) > 1 or text.dtype.is_nested():
        lists = [
            column.cast(pl.List(pl.String)).fill_null([None])
            if column.dtype in (pl.List(pl.String), pl.List(pl.Null))
            else cast_to_strings(column, location)
            for column in texts
        ]
        rows = rows.with_columns(text=pl.concat_list(lists)).explode("text", empty_as_null=True)
        text = rows.drop_in_place("text")
    text = unescape_texts(cast_to_strings(text, location))
    return rows.hstack([(text.fill_null("") if text.has_nulls() else text).alias("text")])
