"""Mastodon's account archive, its `outbox.json` alone, and statuses from its API."""

import re
from collections.abc import Iterator

import polars as pl

from lookalike.core.definitions import defer_pattern
from lookalike.io.formats.base import JsonPlatform, PostFrames, Reader, ReadRequest
from lookalike.io.formats.batching import convert_in_batches, read_exports
from lookalike.io.formats.json_fields import ROOT, FieldSelector, extract_posts, parse_layout
from lookalike.io.formats.json_files import JsonFile
from lookalike.io.formats.json_records import get_nested_value
from lookalike.io.rows import map_rows, replace_matching_texts, skip_texts
from lookalike.io.statistics import ReadStatistics

_OUTBOX_FILE = defer_pattern(r"outbox\.json")
_PUBLIC_ADDRESSES = ("https://www.w3.org/ns/activitystreams#Public", "as:Public", "Public")
_ACTIVITY_LAYOUT = {
    "author": "actor",
    "post": "object.id",
    "version": "object.updated",
    "date": "object.published published",
    "language": "object.language",
    "warning": "object.summary",
    "text": "object.content",
    **{name: name for name in ("type", "to", "cc")},
}
_ACTIVITY = FieldSelector(
    parse_layout(_ACTIVITY_LAYOUT), dict.fromkeys(["to", "cc"], pl.List(pl.String))
)
# Polars needs fixed keys and types: the language is a key, and the object of a boost is an address.
_ACTIVITY_REPLACEMENTS = {
    b"contentMap": (rb'"contentMap":\s*\{\s*("[\w-]*")', rb'"language":\1,"contentMap":{\1'),
    b"Announce": (rb'"object":\s*"', b'"address":"'),
}
_STATUS = {
    "author": "account.acct",
    "post": "uri id",
    "version": "edited_at",
    "date": "created_at",
    "language": "language",
    "warning": "spoiler_text",
    "text": "content",
    "visibility": "visibility",
    "original": "reblog",
}
_DTYPES = {"original": pl.Struct({"id": pl.String})}
# A link or a mention spans several tags, so only block-level tags become whitespace.
_HTML_REPLACEMENTS = [(r"(?i)</(?:p|li|pre|h[1-6])>|<br\s*/?>", "\n"), ("</?[a-zA-Z][^<>]*>", "")]


def is_matching_record(record: dict) -> bool:
    """Return whether `record` is an outbox or a status."""
    has_account = "acct" in get_nested_value(record, dict, "account")
    return "orderedItems" in record or ("content" in record and has_account)


def read_posts(request: ReadRequest) -> PostFrames:
    """Return the public posts in the outbox of each archive or directory."""

    def read_archive(request: ReadRequest) -> Iterator[pl.DataFrame]:
        for blocks, location in request.iter_export_files(_OUTBOX_FILE):
            yield from _iter_activities(JsonFile(blocks, location), request.statistics)

    return read_exports(request, read_archive, _convert_activities)


def read_json_posts(file: JsonFile, request: ReadRequest) -> PostFrames:
    """Yield the public posts in a standalone outbox, or in a file of statuses."""
    if any("orderedItems" in record for record in file.sample):
        activities = _iter_activities(file, request.statistics)
        yield from convert_in_batches(activities, _convert_activities, request.statistics)
        return
    for rows in extract_posts(file, request, "Mastodon API", {ROOT: _STATUS}, _DTYPES):
        rows = rows.with_columns(pl.col("text").fill_null(""))
        rows = skip_texts(rows, rows["original"].is_not_null(), "reposts", request.statistics)
        yield filter_public_posts(rows, request.statistics).drop("visibility", "original")


def filter_public_posts(rows: pl.DataFrame, statistics: ReadStatistics) -> pl.DataFrame:
    """Return statuses as plain text, by their columns `visibility` and `warning`."""
    is_private = rows["visibility"].str.to_lowercase().is_in(["private", "direct", "limited"])
    return _convert_html(skip_texts(rows, is_private, "posts that are not public", statistics))


def _iter_activities(file: JsonFile, statistics: ReadStatistics) -> Iterator[pl.DataFrame]:
    """Return frames with the columns of _ACTIVITY_LAYOUT."""
    statistics.record_input(file.location, "Mastodon")
    for keyword, (pattern, replacement) in _ACTIVITY_REPLACEMENTS.items():
        file.replace_bytes(re.compile(pattern), replacement, keyword)
    return map(_ACTIVITY.select_columns, file.iter_frames(_ACTIVITY.schema, ["orderedItems"]))


def _convert_activities(rows: pl.DataFrame, statistics: ReadStatistics) -> pl.DataFrame:
    """Return activities as posts. A boost or a private post has no text."""
    is_public = pl.any_horizontal(
        pl.col("to", "cc").list.contains(address) for address in _PUBLIC_ADDRESSES
    )
    rows = rows.with_columns(
        pl.col("text").fill_null(""),
        is_repost=~pl.col("type").is_in(["Create", "Update"]).fill_null(False),
        is_private=~is_public.fill_null(False),
    )
    rows = skip_texts(rows, rows["is_repost"], "reposts", statistics)
    rows = skip_texts(rows, rows["is_private"], "posts that are not public", statistics)
    return _convert_html(rows.drop("type", "to", "cc", "is_repost", "is_private"))


def _convert_html(rows: pl.DataFrame) -> pl.DataFrame:
    """Return `rows` with `text` as the content warning and the content, without tags and quotes."""
    has_quote = rows["text"].str.contains("quote-inline|<blockquote")
    texts = map_rows(rows["text"], has_quote.arg_true(), _remove_quotes)
    # Most posts are one paragraph without other tags, and then need no pattern.
    texts = texts.str.strip_chars().str.strip_prefix("<p>").str.strip_suffix("</p>")
    rows = rows.with_columns(replace_matching_texts(texts, "<", _HTML_REPLACEMENTS))
    if rows["warning"].count():
        warning = pl.col("warning").replace(["", "NA"], None).str.replace_all("<", "&lt;") + "\n"
        rows = rows.with_columns(text=(warning.fill_null("") + pl.col("text")).str.strip_chars())
    return rows.drop("warning")


def _remove_quotes(content: str) -> str:
    """Return HTML `content` without block quotes and inline quoted posts."""
    from lxml import etree

    parser = etree.HTMLParser(encoding="utf-8", huge_tree=True, no_network=True)
    root = etree.fromstring(f"<div>{content}</div>".encode(errors="ignore"), parser)
    for element in list(root.iter(etree.Element)):
        if "quote-inline" in element.get("class", "").split():
            element.tag = "blockquote"
    etree.strip_elements(root, "blockquote", with_tail=False)
    return etree.tostring(root, encoding="unicode", method="html")


READER = Reader(
    read_posts,
    json_platform=JsonPlatform(("content",), is_matching_record, read_json_posts),
    is_matching_archive=lambda archive: bool(archive.find_members(_OUTBOX_FILE)),
    is_matching_directory=lambda listing: listing.has_file(_OUTBOX_FILE),
)
