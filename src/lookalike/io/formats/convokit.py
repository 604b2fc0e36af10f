"""ConvoKit corpora: posts in `utterances.jsonl`, and labels in `speakers.json`."""

from collections.abc import Sequence
from pathlib import Path

import polars as pl

from lookalike.core.definitions import defer_pattern
from lookalike.io.archives import open_archive
from lookalike.io.formats import reddit
from lookalike.io.formats.base import JsonPlatform, PostFrames, Reader, ReadRequest
from lookalike.io.formats.json_fields import ROOT, extract_posts
from lookalike.io.formats.json_files import JsonFile
from lookalike.io.formats.json_records import get_nested_value, parse_records
from lookalike.io.own_words import filter_unknown_posts
from lookalike.io.rich_text import format_value
from lookalike.io.rows import build_string_frame
from lookalike.io.table import Table

UTTERANCES_FILE = defer_pattern(r"utterances\.jsonl?")
_SPEAKERS_FILE = defer_pattern(r"(speakers|users)\.json")
_LAYOUT = {"author": "speaker user", "text": "text", "post": "id", "date": "timestamp"}


def is_matching_record(record: dict) -> bool:
    """Return whether `record` has the keys of an utterance, in the current or the old schema."""
    return {"text", "meta"} <= record.keys() and any(
        keys <= record.keys() for keys in ({"speaker", "conversation_id"}, {"user", "root"})
    )


def read_posts(request: ReadRequest) -> PostFrames:
    """Yield the utterances of a corpus archive or directory."""
    with open_archive(request.path, request.statistics.advance_progress) as archive:
        if name := archive.find_single_member(UTTERANCES_FILE):
            blocks, location = archive.iter_blocks(name), archive.get_location(name)
            file = JsonFile(blocks, location, request.options.encoding)
            yield from read_json_posts(file, request)


def read_json_posts(file: JsonFile, request: ReadRequest) -> PostFrames:
    """Yield the utterances in `file`, with Reddit's filters if they come from there."""
    is_reddit = request.options.format_name == "reddit" or any(
        get_nested_value(record, dict, "meta").keys() & {"subreddit", "top_level_comment"}
        for record in file.sample
    )
    description = "ConvoKit, from Reddit" if is_reddit else "ConvoKit"
    for rows in extract_posts(file, request, description, {ROOT: _LAYOUT}):
        rows = rows.with_columns(pl.col("text").fill_null(""))
        filter_posts = reddit.filter_original_posts if is_reddit else filter_unknown_posts
        yield filter_posts(rows, request.statistics)


def open_labels(paths: Sequence[Path]) -> Table | None:
    """Return the scalar metadata fields of the speakers, or None if there are none."""
    with open_archive(paths[0]) as archive:
        if not (name := archive.find_single_member(_SPEAKERS_FILE)):
            return None
        location = archive.get_location(name)
        speakers = {
            speaker: get_nested_value(entry, dict, "meta") if "meta" in entry else entry
            for record in parse_records(archive.read(name), location)
            for speaker, entry in record.items()
            if isinstance(entry, dict)
        }
    fields = [field for entry in speakers.values() for field in entry.items()]
    nested_keys = {key for key, value in fields if isinstance(value, dict | list)}
    columns = {
        key.encode(errors="ignore").decode(): [format_value(e.get(key)) for e in speakers.values()]
        for key in dict(fields)
        if key not in nested_keys and key.lower() != "author"
    }
    if not columns:
        return None
    frame = build_string_frame(author=list(speakers), **columns)
    return Table.from_frame(frame, location, "ConvoKit speakers", id_column="author")


READER = Reader(
    read_posts,
    open_labels=open_labels,
    json_platform=JsonPlatform(("text",), is_matching_record, read_json_posts),
    is_matching_archive=lambda archive: bool(archive.find_members(UTTERANCES_FILE)),
    is_matching_directory=lambda listing: listing.has_file(UTTERANCES_FILE),
)
