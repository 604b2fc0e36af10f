"""Recognition of private messages, which are read only from a file that the user names."""

from collections.abc import Iterable, Iterator
from dataclasses import replace
from pathlib import Path

import polars as pl

from lookalike.core.definitions import defer_pattern
from lookalike.core.events import log_warning
from lookalike.core.formatting import format_truncated_list
from lookalike.io.columns import normalize_column_name
from lookalike.io.options import to_string_list
from lookalike.io.rows import drop_rows
from lookalike.io.statistics import ReadStatistics
from lookalike.io.streams import get_content_stem
from lookalike.io.table import Table, cast_to_strings

_PRIVATE_NAME = defer_pattern(
    r"(?i)(direct|private|personal)[ _-]?(messages?|msgs?|chats?|conversations?)|chat[ _-]?history"
    r"|messages?[ _-]archive|mod[ _-]?mail|mensajes[ _-]?(privados|directos)|messages[ _-]?priv"
    r"|messaggi[ _-]?(privati|diretti)|priv[eé][ _-]?berichten|(privat|direkt)e?[ _-]?nachrichten"
    r"|(?<![a-z])([dp]ms|inbox|e?mails|sms)(?![a-z])|^dm$"
)
# Corpora of public posts use these words too.
_CHAT_NAME = defer_pattern(
    r"(?i)(?<![a-z])((group|chat)?(messages?|msgs|chats?(logs?)?|conversations?)|dm|whispers"
    r"|i?messenger|imessages?|whatsapp)(?![a-z])"
)
_RECIPIENT_COLUMN = defer_pattern(
    r"(recipient|receiver|addressee)s?\.?(id|name|screenname|username)?|dmconversationid"
    r"|conversationtype"
)
# The pattern of the cells that mark a row as private, by normalized column name.
_PRIVATE_CELLS = {
    **dict.fromkeys(["isprivate", "isdm", "isdirectmessage"], "(?i)^(true|yes|1)$"),
    **dict.fromkeys(
        ["visibility", "privacy", "messagetype", "channeltype", "chattype"],
        "(?i)^((private|direct)([ _]?(message|chat))?|dm|group[ _]?dm|im|mpim)$",
    ),
}
_SENDER_COLUMN = defer_pattern(r"(from|sender)\.?(id|name)?")


def has_private_name(path: Path) -> bool:
    """Return whether a table or directory is named like private messages: `direct_messages`."""
    return is_private_section(get_content_stem(path))


def is_private_section(name: str) -> bool:
    """Return whether a sheet or a JSON key is named like private messages."""
    return bool(_PRIVATE_NAME.search(name))


def has_chat_name(path: Path) -> bool:
    """Return whether a table or directory is named like messages that may be private: `chats`."""
    return bool(_CHAT_NAME.search(get_content_stem(path)))


def has_recipient_column(columns: Iterable[str]) -> bool:
    """Return whether a table's rows are addressed to someone, as private messages are."""
    names = set(map(normalize_column_name, columns))
    # Tables of tweets have `to` for the account that a public reply answers.
    has_addresses = "to" in names and (
        "subject" in names or any(map(_SENDER_COLUMN.fullmatch, names))
    )
    return has_addresses or any(map(_RECIPIENT_COLUMN.fullmatch, names))


def filter_public_rows(table: Table, statistics: ReadStatistics) -> Table:
    """Return `table` without the rows that a column such as `is_private` marks."""
    keys = {name: normalize_column_name(name) for name in table.columns}
    patterns = {name: _PRIVATE_CELLS[key] for name, key in keys.items() if key in _PRIVATE_CELLS}

    def read_chunks(names: list[str]) -> Iterator[pl.DataFrame]:
        for chunk in table.read_chunks(to_string_list([*names, *patterns])):
            for name in (name for name in patterns if not chunk[name].dtype.is_nested()):
                is_private = cast_to_strings(chunk[name], table.name).str.contains(patterns[name])
                chunk = drop_rows(chunk, is_private, "posts that are not public", statistics)
            yield chunk

    return replace(table, read_chunks=read_chunks) if patterns else table


def report_private_inputs(paths: list[Path], statistics: ReadStatistics) -> None:
    """Count `paths` as skipped, and tell the user how to read them."""
    if paths:
        statistics.record_skipped("files or directories of private messages", len(paths))
        log_warning(
            f"Not read, since the messages may be private: {format_truncated_list(paths)}. "
            "To read one, name it as an input."
        )
