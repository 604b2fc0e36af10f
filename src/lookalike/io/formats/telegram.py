"""Telegram Desktop's JSON export of one chat, or of a whole account."""

import json
from collections.abc import Iterator

import polars as pl

from lookalike.core.definitions import defer_pattern
from lookalike.core.errors import LookalikeError
from lookalike.io.formats.base import (
    DirectoryListing,
    JsonPlatform,
    PostFrames,
    Reader,
    ReadRequest,
)
from lookalike.io.formats.json_fields import ROOT, extract_posts
from lookalike.io.formats.json_files import JsonFile
from lookalike.io.formats.json_records import (
    JsonPage,
    get_nested_value,
    iter_nested_objects,
    parse_records,
)
from lookalike.io.formats.json_scanning import convert_rows_to_lines, extract_rows
from lookalike.io.formats.json_wrappers import WrappedRows
from lookalike.io.rich_text import format_value
from lookalike.io.rows import drop_rows, skip_texts
from lookalike.io.statistics import ReadStatistics
from lookalike.io.streams import decode_sample, read_head

_RESULT_FILE = defer_pattern(r"result\.json")
_HTML_FILE = defer_pattern(r"(messages[0-9]*|export_results)\.html")
_CHAT_TYPE = (
    r"personal_chat|bot_chat|saved_messages|replies|(private|public)_(group|supergroup|channel)"
)
_HEAD = defer_pattern(
    rf'\s*\{{[^\[]*("type":\s*"({_CHAT_TYPE})"[^\[]*"messages"|"personal_information"'
    r'|"chats":\s*\{[^\[]*"list")'
)
_TYPE_KEY = defer_pattern(rb'\{[^{\[]*"type":[^{\[]*,\s*')
_ACCOUNT_KEYS = ("chats", "left_chats")
_LAYOUT = {
    "author": "from_id from",
    "text": "text",
    "post": "id",
    "version": "edited",
    "date": "date_unixtime date",
    "sent": "date",
    "type": "type",
    "origin": "forwarded_from via_bot",
}
# A message from a deleted account is forwarded from null, which Polars reads like an absent field.
_NULL_ORIGIN = defer_pattern(rb'"forwarded_from":\s*null')


def _is_message(record: object) -> bool:
    """Return whether `record` is a message or a service message."""
    is_known_type = get_nested_value(record, str, "type") in ("message", "service")
    return (
        isinstance(record, dict) and is_known_type and bool(record.keys() & {"from_id", "actor_id"})
    )


def is_matching_record(record: dict) -> bool:
    """Return whether `record` is a message or a chat."""
    return _is_message(record) or any(
        map(_is_message, get_nested_value(record, list, "messages")[:20])
    )


def is_matching_directory(listing: DirectoryListing) -> bool:
    """Return whether the directory is an export. Its subdirectories hold only attachments."""
    if listing.path.name.startswith(("ChatExport", "DataExport")) and listing.has_file(_HTML_FILE):
        raise LookalikeError(f"{listing.path} is a Telegram export in HTML. Export it as JSON.")
    if [path.name for path in listing.files] != ["result.json"]:
        return False
    return bool(_HEAD.match(decode_sample(read_head(listing.files[0]))))


def read_posts(request: ReadRequest) -> PostFrames:
    """Yield the messages of an export's directory, zip or `result.json`."""
    for blocks, location in request.iter_export_files(_RESULT_FILE):
        # A chat in an account's list of chats is split too. Its type precedes its messages.
        file = JsonFile(blocks, location, request.options.encoding, max_array_depth=2)
        yield from read_json_posts(file, request)


def read_json_posts(file: JsonFile, request: ReadRequest) -> PostFrames:
    """Yield the messages without notices and forwards. Of an account, only public chats count."""
    statistics = request.statistics
    if any(record.keys() & {"personal_information", *_ACCOUNT_KEYS} for record in file.sample):
        file = JsonFile(_iter_public_chats(file, statistics), file.location)
    file.replace_bytes(_NULL_ORIGIN, b'"forwarded_from": ""', b"forwarded_from")
    if not any(map(_is_message, file.sample)):
        file = WrappedRows(file, ("messages",))
    for rows in extract_posts(file, request, "Telegram", {ROOT: _LAYOUT}):
        rows = drop_rows(
            rows, rows["type"].is_in(["service", "unsupported"]), "platform notices", statistics
        )
        # Ids are unique only within a chat.
        post = pl.col("post") + " " + pl.col("sent")
        rows = rows.with_columns(pl.col("text").fill_null(""), post=post)
        rows = skip_texts(rows, rows["origin"].is_not_null(), "forwarded messages", statistics)
        yield rows.drop("sent", "type", "origin")


def _iter_public_chats(file: JsonFile, statistics: ReadStatistics) -> Iterator[bytes]:
    """Yield each public group or channel of an account export as lines of JSON."""
    private_ids = set()
    for page, key in ((page, key) for page in file.iter_pages() for key in _ACCOUNT_KEYS):
        for chat in _split_chats(page, (key, "list")) if key.encode() in page.data else []:
            # The scalar fields suffice, if they come first as Telegram writes them.
            head = chat.partition(b'"messages"')[0]
            scalars = head.rstrip(b", ") + b"}" if _TYPE_KEY.fullmatch(head) else chat
            fields = next(iter(parse_records(scalars, page.location)), {})
            if get_nested_value(fields, str, "type").startswith("public_"):
                yield chat + b"\n"
            else:
                private_ids.add(format_value(fields.get("id")) or hash(chat))
    statistics.record_skipped("private chats", len(private_ids))


def _split_chats(page: JsonPage, path: tuple[str, ...]) -> list[bytes]:
    """Return the JSON of each chat under the keys `path`."""
    if rows := extract_rows(page.data, path):
        return convert_rows_to_lines(rows).split(b"\n")
    return [json.dumps(chat).encode() for chat in iter_nested_objects(page.iter_records(), path)]


READER = Reader(
    read_posts,
    json_platform=JsonPlatform(("text",), is_matching_record, read_json_posts),
    is_matching_file=lambda sample: (
        sample.options.format is None and bool(_HEAD.match(sample.text))
    ),
    is_matching_directory=is_matching_directory,
)
