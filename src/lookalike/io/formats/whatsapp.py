"""WhatsApp's chat export as text, from Android or iOS."""

import codecs
from collections.abc import Iterator
from dataclasses import replace

import polars as pl

from lookalike.core.definitions import defer_pattern
from lookalike.core.events import log_warning
from lookalike.core.parallel import map_in_threads
from lookalike.io import limits
from lookalike.io.formats.base import DirectoryListing, FileSample, PostFrames, Reader, ReadRequest
from lookalike.io.rows import drop_rows, replace_matching_texts, skip_texts
from lookalike.io.statistics import ReadStatistics
from lookalike.io.streams import transcode_to_utf8, translate_decoding_errors

_CHAT_FILE = defer_pattern(r"_chat\.txt|.*WhatsApp.*\.txt")
_MARK = "\u200e"  # iOS puts it before what the app wrote, and before the header of a media message.
_DATE = r"[0-9]{1,4}[./-] ?[0-9]{1,2}[./-] ?[0-9]{1,4}"
_TIME = r"[^0-9\n]{1,12}[0-9]{1,2}[:.][0-9]{2}(?:[:.][0-9]{2})?[^0-9\n\]:-]{0,12}"
# `[05/03/2024, 09:00:00] ` on iOS, and `3/5/24, 9:00 AM - ` on Android.
_HEADER = rf"[{_MARK}\u200f]*(?:\[{_DATE}{_TIME}\] |{_DATE}{_TIME} [-–] )"
_FIRST_MESSAGE = defer_pattern(rf"{_HEADER}(?:.*\n){{0,20}}?(?:(?<=\n){_HEADER})?[^:\n]+: ")
_LINE_HEADER = defer_pattern(rf"(?<=[\r\n]){_HEADER}")
_TAIL_LENGTH = 70_000  # longer than any message
_TIMESTAMP = (
    r"(?<a>\d+)[./-] ?(?<b>\d+)[./-] ?(?<c>\d+)\D+"
    r"(?<hour>\d+)[:.](?<minute>\d+)(?:[:.](?<second>\d+))?"
)
# A notice has no sender, but may quote a title with a colon: `Ann changed the subject to "a: b"`.
_NOTICE_SENDER = r'["“„«\n]|^.{70}'
_SYSTEM_TEXT = (
    rf"^{_MARK}|^(?:Messages and calls are|Messages to this \w+ are now secured with) end-to-end"
)
_PLACEHOLDER = (
    r"(?i)^(?:(?:this message was deleted|you deleted this message|se eliminó este mensaje"
    r"|eliminaste este mensaje|este mensaje fue eliminado|questo messaggio è stato eliminato"
    r"|hai eliminato questo messaggio|dit bericht is verwijderd|"
    r"(?:je|u) hebt dit bericht verwijderd"
    r"|diese nachricht wurde gelöscht|du hast diese nachricht gelöscht|ce message a été supprimé"
    r"|vous avez supprimé ce message|mensagem apagada|esta mensagem foi apagada|null"
    r"|this message was deleted by admin.*|you deleted this message as admin"
    r"|waiting for this message(?:\. this may take a while)?"
    r"|missed (?:group )?(?:voice|video) call|live location shared"
    r"|(?:image|video|audio|sticker|gif|document|contact card) omitted)\.?$"
    r"|[\w ]{1,20}: https://maps\.google\.com/\S*$|(?-i:POLL|ENCUESTA|SONDAGGIO|PEILING):\n"
    r"|(?-i:EVENT): .*\n(?s:.*)start time: )"
)
# Several copied messages are pasted as `[3/4, 8:00 AM] Bo: ...`, and so are their other lines.
_PASTED_MESSAGES = r"(?m)^\[[0-9][0-9 ./:,APMapm\u202f-]{8,24}\] [^:\n]+: (?s:.*)"
_ATTACHMENT_REPLACEMENTS = [
    (_PASTED_MESSAGES, ""),
    (r"(?i)\s*<[^<>\n]* (?:edited|editó|editad|modifi|bewerkt|bearbeitet)[^<>\n]*>$", ""),
    (rf"^[^\n{_MARK}]*\.\w{{2,4}}(?: • [^\n]*)? {_MARK}[^\n]*$", ""),  # a document, on iOS
    (rf"{_MARK}(?:<[^<>\n]*>|\w+ (?:omit|omess|weggela|absent|omis|ocult)\w*$)", ""),
    (r"^<\w[^<>\n]* [^<>\n]*\w>(?:\n|$)", ""),  # `<Media omitted>`, in any language
    (rf"^{_MARK}?[^\n]*\.\w{{2,4}} \([\w ]{{6,30}}\)(?:\n|$)", ""),  # `a.jpg (file attached)`
]


def is_matching_file(sample: FileSample) -> bool:
    """Return whether the file starts with a timestamp, and soon has a message with a sender."""
    return bool(_FIRST_MESSAGE.match(sample.text.replace("\xa0", " ").replace("\r", "\n")))


def is_matching_directory(listing: DirectoryListing) -> bool:
    """Return whether the directory is one export, whose other files are attachments."""
    names = {"_chat.txt", f"{listing.path.name.removesuffix('.zip')}.txt"}
    return any(path.name in names and _CHAT_FILE.fullmatch(path.name) for path in listing.files)


def read_posts(request: ReadRequest) -> PostFrames:
    """Yield the messages, with the sender's name or number as the author."""
    request.record_input("WhatsApp")
    statistics = request.statistics
    is_day_first = request.needs_dates and _detect_day_first(request)
    for messages in _iter_messages(request):
        fields = messages["body"].str.splitn(": ", 2).struct.rename_fields(["author", "text"])
        rows = fields.struct.unnest().with_columns(header=messages["header"])
        # On iOS, the sender of a notice is the group.
        is_system = rows["text"].str.contains(_SYSTEM_TEXT) & ~rows["header"].str.starts_with(_MARK)
        is_notice = rows["text"].is_null() | rows["author"].str.contains(_NOTICE_SENDER) | is_system
        rows = drop_rows(rows, is_notice, "platform notices", statistics)
        rows = drop_rows(rows, rows["author"] == "Meta AI", "messages by bots", statistics)
        texts = rows["text"].str.strip_chars()
        captions = replace_matching_texts(
            texts, rf">(?:\n|$)|[0-9Mm]\] |{_MARK}|\.\w{{2,4}} \(", _ATTACHMENT_REPLACEMENTS
        )
        is_placeholder = captions.str.contains(rf"^{_MARK}|{_PLACEHOLDER}") | (captions == "")
        rows = rows.with_columns(pl.col("author").str.strip_chars_start("~\u202f "), text=captions)
        rows = skip_texts(rows, is_placeholder, "attachments and deleted messages", statistics)
        if request.needs_dates:
            rows = rows.with_columns(
                date=_parse_times(rows["header"], is_day_first).cast(pl.String)
            )
        yield rows.drop("header")


def _iter_messages(request: ReadRequest) -> Iterator[pl.DataFrame]:
    """Return frames of each message's `header` and `body`, which may have several lines."""
    return map_in_threads(lambda text: _split_headers(_split_messages(text)), _iter_texts(request))


def _iter_texts(request: ReadRequest) -> Iterator[str]:
    """Yield the chat in parts of about a block, each of which ends with a whole message."""
    for raw_blocks, location in request.iter_export_files(_CHAT_FILE):
        blocks, encoding = transcode_to_utf8(raw_blocks, location, request.options.encoding)
        decoder, remainder = codecs.getincrementaldecoder("utf-8")(), ""
        for block in blocks:
            with translate_decoding_errors(location, encoding):
                text = (remainder + decoder.decode(block)).replace("\0", "")
            # The last message may continue in the next block.
            start = max(len(text) - _TAIL_LENGTH, 0)
            headers = _LINE_HEADER.finditer(text[start:].replace("\xa0", " "))
            end = max((start + header.start() for header in headers), default=0)
            remainder = text[end:]
            if len(remainder) > limits.MAX_DOCUMENT_BYTES:
                raise limits.make_size_error(location, "a message", limits.MAX_DOCUMENT_BYTES)
            yield text[:end]
        yield remainder


def _split_messages(text: str) -> pl.Series:
    """Return the messages in `text`, with a NUL after each header."""
    lines = pl.Series([text]).str.replace_many(
        ["\r\n", "\r", "\xa0"], ["\n", "\n", " "], leftmost=True
    )
    marked = lines.str.replace_all(f"(?m)^{_HEADER}", "\0\0${0}\0")
    return marked.str.split("\0\0").explode(empty_as_null=True)


def _split_headers(messages: pl.Series) -> pl.DataFrame:
    """Return the `header` and the `body` of the results of `_split_messages`."""
    fields = messages.str.splitn("\0", 2).struct.rename_fields(["header", "body"])
    return fields.struct.unnest().drop_nulls("body")


def _parse_times(headers: pl.Series, is_day_first: bool) -> pl.Series:
    """Return the local time of each header; null if the date is invalid in this order."""
    parts = headers.str.extract_groups(_TIMESTAMP).struct.unnest().cast(pl.Int32)
    a, b, c, hour = map(pl.col, ("a", "b", "c", "hour"))
    day, month = (a, b) if is_day_first else (b, a)
    year_first = pl.format("{}-{}-{}", a, b, c)
    year_last = pl.format("{}-{}-{}", pl.when(c < 100).then(c + 2000).otherwise(c), month, day)
    is_am, is_pm = (pl.lit(headers).str.contains(rf"(?i)[\d\s]{half}\.?\s?m\b") for half in "ap")
    hour = pl.when(is_am | is_pm).then(hour % 12 + 12 * is_pm).otherwise(hour)
    date = pl.when(a > 31).then(year_first).otherwise(year_last)
    text = pl.format("{} {}:{}:{}", date, hour, "minute", pl.col("second").fill_null(0))
    return parts.select(text.str.to_datetime("%Y-%m-%d %H:%M:%S", strict=False)).to_series()


def _detect_day_first(request: ReadRequest) -> bool:
    """Return whether dates are day-month-year. The phone's locale decides, and is not recorded."""
    # For each order, the number of invalid dates and of dates before their predecessor.
    errors, is_ambiguous, has_american_clock = {True: 0, False: 0}, False, False
    for messages in _iter_messages(replace(request, statistics=ReadStatistics())):
        dates = {order: _parse_times(messages["header"], order).dt.date() for order in errors}
        for order, values in dates.items():
            errors[order] += values.null_count() + int((values < values.shift()).sum())
        is_ambiguous |= not dates[True].equals(dates[False])
        has_american_clock |= messages["header"].str.contains(r"/.*[AP]M").any()
    if is_ambiguous and errors[True] == errors[False]:
        order_name = "month, day" if has_american_clock else "day, month"
        log_warning(f"{request.path}: the dates fit either order, and are read as {order_name}.")
        return not has_american_clock
    return errors[True] <= errors[False]


READER = Reader(
    read_posts, is_matching_file=is_matching_file, is_matching_directory=is_matching_directory
)
