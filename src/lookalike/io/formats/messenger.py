"""One conversation of Messenger or Instagram: `message_1.json`, if the user names it."""

from lookalike.io.formats.base import JsonPlatform, PostFrames, Reader, ReadRequest
from lookalike.io.formats.json_fields import ROOT, extract_posts
from lookalike.io.formats.json_files import JsonFile
from lookalike.io.formats.json_records import get_nested_value
from lookalike.io.formats.json_wrappers import WrappedRows
from lookalike.io.formats.meta_posts import repair_encodings
from lookalike.io.rows import skip_texts

_LAYOUT = {"author": "sender_name", "text": "content", "date": "timestamp_ms"}
_LAYOUT |= {"type": "type", "call": "call_duration"}
# Meta writes these as the sender's content, and no field marks them.
_NOTICE_PATTERN = (
    r"^(?:Liked a message|Reacted \S+ to your message ?|You are now connected on Messenger\.?)$"
    r"|^(?:You|\p{Lu}\S*(?: \p{Lu}\S*){0,3}) (?:sent an attachment|sent a link|shared a story"
    r"|unsent a message|left the group|created the group|named the group .*|pinned a message"
    r"|(?:added|removed) .* (?:to|from) the group|changed the (?:group photo|theme.*)"
    r"|set (?:the|your|\w+ own) nickname .*|(?:started|joined) (?:a|the) (?:call|video chat))\.$"
)


def is_matching_record(record: dict) -> bool:
    """Return whether `record` is a conversation."""
    first = next(iter(get_nested_value(record, list, "messages")), None)
    return "participants" in record and bool(get_nested_value(first, str, "sender_name"))


def read_json_posts(file: JsonFile, request: ReadRequest) -> PostFrames:
    """Yield the messages, without calls and notices."""
    messages = WrappedRows(file, ("messages",))
    for rows in extract_posts(messages, request, "Messenger or Instagram chat", {ROOT: _LAYOUT}):
        rows = rows.with_columns(
            map(repair_encodings, [rows["author"], rows["text"].fill_null("")])
        )
        is_notice = rows["call"].is_not_null() | rows["text"].str.contains(_NOTICE_PATTERN)
        is_notice |= rows["type"].is_in(["Call", "Subscribe", "Unsubscribe"])
        yield skip_texts(
            rows.drop("type", "call"), is_notice, "platform notices", request.statistics
        )


READER = Reader(json_platform=JsonPlatform(("content",), is_matching_record, read_json_posts))
