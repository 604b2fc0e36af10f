"""YouTube comments, as yt-dlp writes them into a video's `.info.json`."""

from lookalike.io.formats.base import JsonPlatform, PostFrames, Reader, ReadRequest
from lookalike.io.formats.json_fields import ROOT, extract_posts
from lookalike.io.formats.json_files import JsonFile
from lookalike.io.formats.json_wrappers import WrappedRows

_LAYOUT = {"author": "author_id author", "text": "text", "post": "id", "date": "timestamp"}


def _is_video(record: dict) -> bool:
    """Return whether `record` is the metadata of a video or playlist, even without comments."""
    if record.keys() & {"extractor", "extractor_key"} and "id" in record:
        return True
    comments = record.get("comments")
    return type(comments) is list and any(map(_is_comment, comments[:1]))


def _is_comment(record: object) -> bool:
    """Return whether `record` has the fields that yt-dlp gives a comment."""
    return type(record) is dict and (
        {"text", "author_is_uploader"} <= record.keys()
        or {"id", "text", "parent", "author", "author_id"} <= record.keys()
    )


def read_json_posts(file: JsonFile, request: ReadRequest) -> PostFrames:
    """Yield the comments and replies. The video's title and description are not read."""
    if not any(map(_is_comment, file.sample)):
        file = WrappedRows(file, ("comments",))
    return extract_posts(file, request, "YouTube comments", {ROOT: _LAYOUT})


READER = Reader(
    json_platform=JsonPlatform(
        ("text",), lambda record: _is_video(record) or _is_comment(record), read_json_posts
    )
)
