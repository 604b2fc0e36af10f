"""The account archive of X (Twitter)."""

import html
import os
import re
import time
from collections import defaultdict
from collections.abc import Iterable, Iterator
from datetime import datetime
from itertools import chain

import polars as pl

from lookalike.core.definitions import defer_pattern
from lookalike.core.errors import LookalikeError
from lookalike.io.archives import Archive, open_archive
from lookalike.io.columns import require_column
from lookalike.io.formats import x_api
from lookalike.io.formats.base import DirectoryListing, PostFrames, Reader, ReadRequest
from lookalike.io.formats.batching import add_author, read_exports
from lookalike.io.formats.json_fields import FieldSelector, parse_layout
from lookalike.io.formats.json_files import JsonFile
from lookalike.io.formats.json_records import get_nested_value
from lookalike.io.own_words import skip_reposts_and_notices
from lookalike.io.rich_text import format_value
from lookalike.io.rows import replace_rows, skip_texts
from lookalike.io.statistics import ReadStatistics
from lookalike.io.streams import get_content_stem

TWEETS_FILE = defer_pattern(r"tweets?(-part[0-9]+)?\.(?i:js)")
_ACCOUNT_FILE = defer_pattern(r"account\.js")
_SIGNATURE_FILE = defer_pattern(f"{TWEETS_FILE.pattern}|{_ACCOUNT_FILE.pattern}")
_POSTS_FILE = defer_pattern(rf"(community-)?{TWEETS_FILE.pattern}")
_LONG_POSTS_FILE = defer_pattern(r"note-tweet(-part[0-9]+)?\.js")
_CIRCLE_FILE = defer_pattern(r"twitter-circle-tweet(-part[0-9]+)?\.js")
_LAYOUT = {
    "post": "id_str id",
    "date": "created_at",
    "text": "full_text text",
    "language": "lang",
    "versions": "edit_info.initial.editTweetIds edit_info.edit.editControlInitial.editTweetIds",
}
_TWEET = FieldSelector(parse_layout(_LAYOUT), {"versions": pl.List(pl.String)})
# Before 2020, the items had no `tweet` wrapper.
_WRAPPED_SCHEMA = {"tweet": pl.Struct(_TWEET.schema)}
_WRAPPER_KEY = defer_pattern(rb'\s*\[\s*\{\s*"tweet"')


def is_matching_directory(listing: DirectoryListing) -> bool:
    """Return whether the directory, or its `data` subdirectory, has tweets or an account."""
    nested = [path for d in listing.subdirectories if d.name == "data" for path in d.iterdir()]
    return listing.has_file(_SIGNATURE_FILE, nested)


def read_posts(request: ReadRequest) -> PostFrames:
    """Return the public tweets of each archive."""
    return read_exports(request, _read_archive, _convert_tweets)


def _read_archive(request: ReadRequest) -> Iterator[pl.DataFrame]:
    """Yield the columns of _LAYOUT, `author`, and `is_private` if the archive has Circle posts."""
    with open_archive(request.path, request.statistics.advance_progress) as archive:
        if not archive.find_single_member(TWEETS_FILE) and not archive.find_members(_ACCOUNT_FILE):
            raise LookalikeError(f"{request.path} has no tweets.js. Give the whole archive from X.")
        author, frames = _read_author(archive, request), _iter_tweets(archive, _POSTS_FILE)
        if long_texts := _read_long_texts(archive):
            frames = (_restore_long_texts(rows, long_texts) for rows in _align_to_seconds(frames))
        if circle_ids := [i for rows in _iter_tweets(archive, _CIRCLE_FILE) for i in rows["post"]]:
            is_listed = pl.concat_list("post", pl.col("versions").fill_null([])).list.eval(
                pl.element().is_in(circle_ids)
            )
            frames = (rows.with_columns(is_private=is_listed.list.any()) for rows in frames)
        yield from add_author(frames, author)


def _convert_tweets(rows: pl.DataFrame, statistics: ReadStatistics) -> pl.DataFrame:
    """Return the frames of `_read_archive` as posts, without Circle posts and retweets."""
    text = pl.col("text").fill_null("")
    rows = rows.with_columns(text, is_truncated=x_api.has_truncation_mark(text))
    rows = x_api.set_post_versions(rows, pl.col("versions").list.first()).drop("versions")
    if "is_private" in rows:
        is_private = rows.drop_in_place("is_private")
        rows = skip_texts(rows, is_private, "posts that are not public", statistics)
    rows = skip_texts(rows, rows["text"].str.starts_with("RT:"), "reposts", statistics)
    return skip_reposts_and_notices(rows, statistics)


def _open_scripts(archive: Archive, pattern: re.Pattern[str]) -> Iterator[JsonFile]:
    """Yield the JSON in each matching `window.YTD... = [...]` script."""
    for name in archive.find_members(pattern):
        location, blocks = archive.get_location(name), archive.iter_blocks(name)
        if not (head := next(blocks, b"").partition(b"=")[2]).strip():
            raise LookalikeError(f"{location} is damaged. Download the archive again.")
        yield JsonFile(_strip_semicolon(chain([head], blocks)), location)


def _strip_semicolon(blocks: Iterator[bytes]) -> Iterator[bytes]:
    """Yield `blocks` without a semicolon at the end of the last one."""
    block = next(blocks)
    for next_block in blocks:
        yield block
        block = next_block
    yield block.rstrip(b"; \r\n")


def _iter_tweets(archive: Archive, pattern: re.Pattern[str]) -> Iterator[pl.DataFrame]:
    """Yield the columns of _LAYOUT for the tweets in the matching scripts."""
    for file in _open_scripts(archive, pattern):
        is_wrapped = _WRAPPER_KEY.match(file.first_block)
        for frame in file.iter_frames(_WRAPPED_SCHEMA if is_wrapped else _TWEET.schema):
            yield _TWEET.select_columns(frame["tweet"].struct.unnest() if is_wrapped else frame)


def _iter_items(archive: Archive, pattern: re.Pattern[str], wrapper_key: str) -> Iterator[dict]:
    """Yield the objects in the matching scripts, unwrapped."""
    for file in _open_scripts(archive, pattern):
        yield from (get_nested_value(i, dict, wrapper_key) or i for i in file.iter_records())


def _read_author(archive: Archive, request: ReadRequest) -> str:
    """Return the account's id or `author_column`, else the name of the archive."""
    account, field = next(_iter_items(archive, _ACCOUNT_FILE, "account"), {}), "accountId"
    if author_column := request.options.author_column:
        fields = [name for name in (field, "username") if name in account]
        field = require_column(author_column, fields, str(archive.path), "author_column")
    if author := format_value(account.get(field)):
        request.record_input(f"X archive; author {field!r}")
        return author
    request.record_input("X archive without account.js; the author is its name")
    path = archive.path.resolve()
    return get_content_stem(path.parent if path.name == "data" else path)


def _read_long_texts(archive: Archive) -> dict[str, list[str]]:
    """Return the texts of the long posts, by their time in the format of `created_at`."""
    texts = defaultdict(list)
    for post in _iter_items(archive, _LONG_POSTS_FILE, "noteTweet"):
        try:
            created_at = datetime.fromisoformat(get_nested_value(post, str, "createdAt"))
        except ValueError:
            continue
        weekday, month, day, clock, year = time.asctime(created_at.timetuple()).split()
        if text := get_nested_value(post, str, "core", "text"):
            texts[f"{weekday} {month} {day:0>2} {clock} +0000 {year}"].append(text)
    return texts


def _align_to_seconds(frames: Iterable[pl.DataFrame]) -> Iterator[pl.DataFrame]:
    """Yield the same rows, with no cut between consecutive tweets of the same second."""
    pending: list[pl.DataFrame] = []
    for frame in filter(len, frames):
        rows = pl.concat([*pending, frame])
        end = len(rows) - rows["date"].rle().struct["len"][-1]
        yield rows[:end]
        pending = [rows[end:]]
    yield from pending


def _restore_long_texts(rows: pl.DataFrame, long_texts: dict[str, list[str]]) -> pl.DataFrame:
    """Return `rows` with truncated texts replaced by the long text of the same second."""
    candidates: dict[str, dict[int, str]] = defaultdict(dict)
    replacements = {}
    matches = rows.with_row_index().filter(pl.col("date").is_in(list(long_texts)))
    for index, date, text in matches.select("index", "date", "text").iter_rows():
        candidates[date][index] = text or ""
    for date, texts in candidates.items():
        for long_text in long_texts.pop(date)[: len(texts)]:
            # The posts of a thread have the same timestamp, so the longest common prefix decides.
            lengths = {i: _count_common_prefix(long_text, text) for i, text in texts.items()}
            index = max(lengths, key=lengths.__getitem__)
            replacements[index] = long_text
            del texts[index]
    return rows.with_columns(replace_rows(rows["text"], replacements))


def _count_common_prefix(*texts: str) -> int:
    """Return the number of leading letters that `texts` share, ignoring mentions and links."""
    letters = [re.sub(r"@\w+|https?://\S+|\W", "", html.unescape(text[:1000])) for text in texts]
    return len(os.path.commonprefix(letters))  # noqa: RUF071 (not paths)


READER = Reader(
    read_posts,
    is_matching_file=lambda sample: sample.text.startswith("window.YTD."),
    is_matching_archive=lambda archive: bool(archive.find_members(_SIGNATURE_FILE)),
    is_matching_directory=is_matching_directory,
)
