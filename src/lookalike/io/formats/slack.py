"""Slack's workspace export, and its messages in any JSON file."""

from collections.abc import Iterable, Iterator
from itertools import chain, groupby
from pathlib import PurePosixPath

import polars as pl

from lookalike.core.definitions import defer_pattern
from lookalike.core.parallel import map_in_threads
from lookalike.io.archives import Archive, open_archive
from lookalike.io.author_ids import normalize_unicode
from lookalike.io.columns import require_column
from lookalike.io.formats.base import (
    DirectoryListing,
    JsonPlatform,
    PostFrames,
    Reader,
    ReadRequest,
)
from lookalike.io.formats.batching import add_constant_column, convert_in_batches
from lookalike.io.formats.json_fields import FieldSelector, parse_layout
from lookalike.io.formats.json_files import JsonFile
from lookalike.io.formats.json_frames import parse_pages
from lookalike.io.formats.json_records import JsonPage, get_nested_value
from lookalike.io.rows import (
    CHUNK_BYTES,
    POST_DELETED,
    drop_rows,
    replace_matching_texts,
    skip_texts,
)
from lookalike.io.statistics import ReadStatistics

_CHANNELS_FILE = defer_pattern(r"channels\.json")
_USERS_FILE = defer_pattern(r"(org_)?users\.json")
_DAY_FILE = defer_pattern(r"[0-9]{4}-[0-9]{2}-[0-9]{2}\.json")
_AUTHOR_FIELDS = ["user", "name", "real_name"]
# An export logs an edit with `original_ts` or `original`, and the API with `message`.
_LAYOUT = {
    "author": "original.user previous_message.user message.user user",
    "text": "message.text text",
    "subtype": "subtype",
    "new_subtype": "message.subtype",
    "bot": "message.bot_id original.bot_id previous_message.bot_id bot_id",
    "date": "deleted_ts original_ts message.ts original.ts previous_message.ts ts",
    "version": "ts",
}
_MESSAGE = FieldSelector(parse_layout(_LAYOUT))
# Slack writes the text of every other subtype: joins, topic changes, pins, deletions.
_OWN_SUBTYPES = ["", "NA", "thread_broadcast", "reply_broadcast", "me_message", "file_share"]
_MARKUP_REPLACEMENTS = [
    (r"^<@[^<>]*> (?:uploaded|shared) a file: <[^<>]*>(?: and commented: )?", ""),
    (r"(?ms)^(?:&gt;|>){3}.*", ""),  # quotes the rest of the message
    (r"(?m)^(?:&gt;|>).*\n?", ""),
    (r"<[@!](?:subteam\^)?(\w+)(?:\|[^<>]*)?>", "@$1"),
    (r"<#(?:\w+\|)?([^<>|]+)\|?>", "#$1"),
    (r"<(?:https?|mailto|tel):[^<>|]*\|([^<>]*)>", "$1"),
    (r"<(?:mailto:)?((?:https?:|[\w.+-]+@)[^<>|]*)>", "$1"),
]


def is_matching_record(record: dict) -> bool:
    """Return whether `record` is a message."""
    is_message = record.get("type") == "message" and "ts" in record
    return is_message and bool(record.keys() & {"user", "subtype", "bot_id"})


def is_matching_directory(listing: DirectoryListing) -> bool:
    """Return whether the directory lists channels, and has a subdirectory with a file per day."""
    return listing.has_file(_CHANNELS_FILE) and any(
        _DAY_FILE.fullmatch(path.name) for d in listing.subdirectories for path in d.iterdir()
    )


def read_posts(request: ReadRequest) -> PostFrames:
    """Yield the messages of the public channels. Other conversations are never opened."""
    with open_archive(request.path, request.statistics.advance_progress) as archive:
        channels = {
            normalize_unicode(get_nested_value(channel, str, "name"))
            for channel in _iter_records(archive, archive.find_single_member(_CHANNELS_FILE))
            if not channel.get("is_private")
        }
        members = {
            name: PurePosixPath(name).parent.name for name in archive.find_members(_DAY_FILE)
        }
        private = {
            name for name in set(members.values()) if normalize_unicode(name) not in channels
        }
        request.statistics.record_skipped("private channels and direct messages", len(private))
        files = ((c, _open_member(archive, n)) for n, c in members.items() if c not in private)
        users = _iter_records(archive, next(iter(archive.find_members(_USERS_FILE)), None))
        yield from _read_messages(files, users, _AUTHOR_FIELDS, request)


def read_json_posts(file: JsonFile, request: ReadRequest) -> PostFrames:
    """Return the messages of one file, whose directory is taken for their channel."""
    channel = request.path.absolute().parent.name
    return _read_messages([(channel, file)], [], _AUTHOR_FIELDS[:1], request)


def _open_member(archive: Archive, name: str) -> JsonFile:
    """Open the member `name`."""
    return JsonFile(archive.iter_blocks(name), archive.get_location(name))


def _iter_records(archive: Archive, name: str | None) -> Iterator[dict]:
    """Yield the records of the member `name`, if there is one."""
    if name:
        yield from _open_member(archive, name).iter_records()


def _iter_frames(files: Iterable[tuple[str, JsonFile]]) -> Iterator[pl.DataFrame]:
    """Yield `channel` and the columns of _LAYOUT. A channel's small files are parsed together."""

    def batch_pages() -> Iterator[tuple[str, list[JsonPage]]]:
        for channel, group in groupby(files, lambda item: item[0]):
            pages: list[JsonPage] = []
            size = 0
            for page in (page for _, file in group for page in file.iter_pages()):
                if size > CHUNK_BYTES // 2:
                    yield channel, pages
                    pages, size = [], 0
                pages.append(page)
                size += len(page.data)
            yield channel, pages

    def parse_batch(batch: tuple[str, list[JsonPage]]) -> list[pl.DataFrame]:
        frames = map(_MESSAGE.select_columns, parse_pages(batch[1], _MESSAGE.schema))
        return [add_constant_column(frame, "channel", batch[0]) for frame in frames if len(frame)]

    return chain.from_iterable(map_in_threads(parse_batch, batch_pages()))


def _read_messages(
    files: Iterable[tuple[str, JsonFile]],
    users: Iterable[dict],
    author_fields: list[str],
    request: ReadRequest,
) -> PostFrames:
    """Yield the posts in (channel, file) pairs, with `author_column` looked up in `users`."""
    requested = request.options.author_column or "user"
    field = require_column(requested, author_fields, str(request.path), "author_column")
    pairs = ((user.get("id"), user.get(field)) for user in (users if field != "user" else []))
    names = {user_id: name for user_id, name in pairs if type(user_id) is type(name) is str}
    request.record_input(f"Slack; author {field!r}")
    for rows in convert_in_batches(_iter_frames(files), _convert_messages, request.statistics):
        rows = rows.with_columns(pl.col("author").replace(names)) if names else rows
        yield request.select_column(rows, "channel")


def _convert_messages(rows: pl.DataFrame, statistics: ReadStatistics) -> pl.DataFrame:
    """Return messages as posts. An edit or a deletion has the `date` of its original."""
    subtype = pl.col("subtype")
    # A deleted message that has replies is changed into a tombstone.
    is_deletion = subtype.eq_missing("message_deleted")
    is_deletion |= pl.col("new_subtype").eq_missing("tombstone")
    own_subtype = pl.when(subtype != "message_changed").then(subtype)
    rows = rows.with_columns(
        subtype=pl.when(pl.col("bot") != "").then(pl.lit("bot_message")).otherwise(own_subtype),
        text=pl.when(~is_deletion).then(pl.col("text").fill_null("")),
        post=pl.col("channel") + " " + pl.col("date"),
        version=pl.when(~is_deletion).then("version"),
        event=pl.when(is_deletion).then(pl.lit(POST_DELETED)),
    )
    return filter_own_messages(rows, statistics).drop("subtype", "new_subtype", "bot")


def filter_own_messages(rows: pl.DataFrame, statistics: ReadStatistics) -> pl.DataFrame:
    """Return messages without bots, notices, quotes and markup, by their column `subtype`."""
    is_bot = rows["subtype"].eq_missing("bot_message") | rows["author"].eq_missing("USLACKBOT")
    rows = drop_rows(rows, is_bot, "messages by bots", statistics)
    rows = skip_texts(rows, ~rows["subtype"].is_in(_OWN_SUBTYPES), "platform notices", statistics)
    texts = replace_matching_texts(rows["text"], r"<|(?m)^(?:&gt;|>)", _MARKUP_REPLACEMENTS)
    return rows.with_columns(texts)


READER = Reader(
    read_posts,
    json_platform=JsonPlatform(("text",), is_matching_record, read_json_posts),
    is_matching_directory=is_matching_directory,
)
