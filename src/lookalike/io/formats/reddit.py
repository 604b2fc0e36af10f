"""Dumps of Reddit comments and submissions."""

import polars as pl

from lookalike.io.formats.base import JsonPlatform, PostFrames, Reader, ReadRequest
from lookalike.io.formats.json_fields import ROOT, extract_posts
from lookalike.io.formats.json_files import JsonFile
from lookalike.io.own_words import DELETED_AUTHOR, REMOVED_PATTERN
from lookalike.io.rows import drop_rows, replace_matching_texts, skip_texts
from lookalike.io.statistics import ReadStatistics

_TEXT_FIELDS = ("body", "title", "selftext")
_LAYOUT = {"author": "author", "text": "body selftext", "title": "title", "post": "id"}
_LAYOUT |= {"date": "created_utc created", "version": "retrieved_on retrieved_utc edited"}
_EXCLUDED_AUTHORS = [DELETED_AUTHOR, "AutoModerator"]
_REMOVED_PATTERN = (
    f"{REMOVED_PATTERN}|^This post contains content not supported on old Reddit"
    "|mass deleted and anonymized with"
)
_MARKDOWN_REPLACEMENTS = [
    (r"&(?:amp;)?#x200[Bb];", ""),  # zero-width space
    (r"(?m)^[ \t]*(?:>|&gt;)[ \t\r]*$", ""),  # empty quoted line
    # A quote continues to the next blank line, heading or list, even without another `>`.
    (r"(?m)^[ \t]*(?:>|&gt;)[^!\n].*(?:\n[ \t]*(?:[^\s#*+-]|[#*+-]\S).*)*(?:\n|\z)", ""),
    (r"(?:>|&gt;)!(.*?)!(?:<|&lt;)", "$1"),  # spoiler
    (r"!\[(?:gif|img)\]\([^()]*\)", ""),  # image
    (r'\[([^\[\]]*)\]\((?:[^()\s]|\([^()]*\))*(?: "[^"]*")?\)', "$1"),  # link
    (r"\\([*_~^#>.()\[\]-]|&gt;)", "$1"),  # escaped character
]


def is_matching_record(record: dict) -> bool:
    """Return whether `record` has the keys of a comment or a submission."""
    has_subreddit = not record.keys().isdisjoint(("subreddit", "subreddit_id", "link_id"))
    return "author" in record and ("selftext" in record or ("body" in record and has_subreddit))


def read_json_posts(file: JsonFile, request: ReadRequest) -> PostFrames:
    """Yield comments, and submissions with their titles."""
    for rows in extract_posts(file, request, "Reddit", {ROOT: _LAYOUT}):
        # Of a post that was collected twice, the later or the edited copy is used.
        yield build_posts(
            rows.with_columns(pl.col("version").replace("false", None)), request.statistics
        )


def build_posts(rows: pl.DataFrame, statistics: ReadStatistics) -> pl.DataFrame:
    """Return the authors' own words, with any column `title` merged into `text`."""
    rows = rows.with_columns(pl.col("text").fill_null(""))
    if "title" in rows and rows["title"].count():
        # Comments and submissions have separate id spaces.
        prefix = pl.when(pl.col("title").is_null()).then(pl.lit("")).otherwise(pl.lit("t3_"))
        rows = rows.with_columns(text=_join_title_and_text())
        rows = rows.with_columns(post=prefix + pl.col("post")) if "post" in rows else rows
    return filter_original_posts(rows.drop("title", strict=False), statistics)


def _join_title_and_text() -> pl.Expr:
    """Return an expression for the title followed by the text, omitting whichever was removed."""
    title = pl.when(~pl.col("title").str.contains(_REMOVED_PATTERN)).then("title")
    # A title is not Markdown, so a leading > is escaped to keep it from being removed as a quote.
    escaped_title = title.str.replace(r"^\s*(>|&gt;)", r"\$1")
    text = pl.when(~pl.col("text").str.contains(f"^$|{_REMOVED_PATTERN}")).then("text")
    joined = pl.concat_str(escaped_title, text, separator="\n\n", ignore_nulls=True)
    # If both parts are missing, the notice remains, so that the post is counted as removed.
    fallback = pl.when(pl.col("text") == "").then(pl.col("title").fill_null("")).otherwise("text")
    return pl.when(escaped_title.is_null()).then(fallback).otherwise(joined)


def filter_original_posts(rows: pl.DataFrame, statistics: ReadStatistics) -> pl.DataFrame:
    """Return `rows` without deleted accounts, bots, removed texts, quotes and Markdown."""
    # Removal notices are posted by the account SUBREDDIT-ModTeam.
    is_excluded = rows["author"].is_in(_EXCLUDED_AUTHORS) | rows["author"].str.ends_with("-ModTeam")
    rows = drop_rows(rows, is_excluded, "posts by deleted accounts or bots", statistics)
    is_removed = rows["text"].str.contains(_REMOVED_PATTERN)
    rows = skip_texts(rows, is_removed, "deleted or removed posts", statistics)
    markup_pattern = r">|&gt;|#x200|\]\(|\\"
    return rows.with_columns(
        replace_matching_texts(rows["text"], markup_pattern, _MARKDOWN_REPLACEMENTS)
    )


READER = Reader(json_platform=JsonPlatform(_TEXT_FIELDS, is_matching_record, read_json_posts))
