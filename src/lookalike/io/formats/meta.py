"""Meta's JSON account exports: Facebook, Instagram and Threads."""

import re
from collections.abc import Iterable, Iterator
from itertools import chain, filterfalse
from pathlib import Path

import polars as pl

from lookalike.core.definitions import defer_pattern
from lookalike.core.errors import LookalikeError
from lookalike.io.archives import ANY_FILE_NAME, Archive, open_archive
from lookalike.io.formats.base import (
    DirectoryListing,
    JsonPlatform,
    PostFrames,
    Reader,
    ReadRequest,
)
from lookalike.io.formats.batching import add_author, convert_in_batches, read_exports
from lookalike.io.formats.json_files import JsonFile
from lookalike.io.formats.meta_posts import convert_posts, is_matching_record, iter_post_frames
from lookalike.io.streams import get_content_stem

_FACEBOOK_POSTS = r"your_posts.*|profile_posts_[0-9]+|posts_on_other_pages_and_profiles.*"
_INSTAGRAM_COMMENTS = r"(post|reels)_comments(_[0-9]+)?|threads_and_replies(_[0-9]+)?"
# The allowlist of members.
_STEMS = (
    rf"({_FACEBOOK_POSTS}|comments(_[0-9]+)?|.*group.*(post|comment).*|.*(post|comment).*group.*"
    rf"|{_INSTAGRAM_COMMENTS}|(posts|archived_posts|reels|igtv_videos|stories)(_[0-9]+)?)"
)
_JSON_FILE, _HTML_FILE = re.compile(rf"{_STEMS}\.(?i:json)"), re.compile(rf"{_STEMS}\.html")
_EXCLUDED_MEMBER = defer_pattern(
    r"(^|/)(messages|ads_information|saved|likes)/|(liked|viewed|pending)[^/]*$"
)
# Names and paths that only Meta's exports have.
_SIGNATURE_FILE = defer_pattern(
    rf"({_FACEBOOK_POSTS}|group_posts_and_comments|threads_and_replies)\.(json|html)"
)
_SIGNATURE_PATH = defer_pattern(
    r"(^|/)(your_(facebook|instagram|threads)_activity/|your_activity_across_facebook/"
    rf"|(comments(_and_reactions)?/(comments|{_INSTAGRAM_COMMENTS})|(content|media)/posts_1)"
    r"\.(json|html)$)"
)
_EXPORT_SUBDIRECTORY = defer_pattern(
    r"posts|comments(_and_reactions)?|groups|content|media|threads|(your_)?activity"
    r"|.*(facebook.*activity|activity.*facebook).*|your_(instagram|threads)_activity"
)
_DESCRIPTION = (
    "Facebook, Instagram or Threads, whose posts do not record their audience: "
    "any for friends only are read too"
)


def is_matching_archive(archive: Archive) -> bool:
    """Return whether any member has a name or path that is specific to Meta."""
    return bool(archive.find_members(_SIGNATURE_FILE)) or any(
        map(_SIGNATURE_PATH.search, archive.find_members(ANY_FILE_NAME))
    )


def is_matching_directory(listing: DirectoryListing) -> bool:
    """Return whether the directory is the root of an extracted export."""
    subdirectories = [p for p in listing.subdirectories if _EXPORT_SUBDIRECTORY.fullmatch(p.name)]
    nested = [path for subdirectory in subdirectories for path in subdirectory.iterdir()]
    return listing.has_file(_SIGNATURE_FILE, nested) or any(
        _SIGNATURE_PATH.search(f"{path.parent.name}/{path.name}") for path in nested
    )


def read_posts(request: ReadRequest) -> PostFrames:
    """Return the posts and comments of each export."""
    return read_exports(request, _read_export, convert_posts)


def _read_export(request: ReadRequest) -> Iterator[pl.DataFrame]:
    """Yield the frames of the allowed members. Private messages are never opened."""
    path = request.path
    with open_archive(path, request.statistics.advance_progress) as archive:
        names = list(filterfalse(_EXCLUDED_MEMBER.search, archive.find_members(_JSON_FILE)))
        if not names and archive.find_members(_HTML_FILE):
            raise LookalikeError(f"{path} is an export in HTML. Ask Meta for one in JSON format.")
        if len(set(map(_get_export_root, names))) > 1:
            raise LookalikeError(f"{path} contains several exports. Extract it first.")
        files = (JsonFile(archive.iter_blocks(name), archive.get_location(name)) for name in names)
        yield from _read_files(files, request)


def read_json_posts(file: JsonFile, request: ReadRequest) -> PostFrames:
    """Return the posts and comments in one file of an export."""
    return convert_in_batches(_read_files([file], request), convert_posts, request.statistics)


def _read_files(files: Iterable[JsonFile], request: ReadRequest) -> Iterator[pl.DataFrame]:
    """Return the frames of `iter_post_frames`, with the author."""
    request.record_input(_DESCRIPTION)
    frames = chain.from_iterable(map(iter_post_frames, files))
    return add_author(frames, _infer_author(request.path))


def _get_export_root(member: str) -> tuple[str, ...]:
    """Return the directories above a member that Meta did not create."""
    return tuple(filterfalse(_EXPORT_SUBDIRECTORY.fullmatch, member.split("/")[:-2]))


def _infer_author(path: Path) -> str:
    """Return the last name in `path` that Meta did not choose."""
    path = path.absolute() if path.name not in ("", "..") else path.resolve()
    while _JSON_FILE.fullmatch(path.name) or _EXPORT_SUBDIRECTORY.fullmatch(path.name):
        path = path.parent
    return path.name if path.is_dir() else get_content_stem(path)


READER = Reader(
    read_posts,
    json_platform=JsonPlatform(("post", "comment"), is_matching_record, read_json_posts),
    is_matching_archive=is_matching_archive,
    is_matching_directory=is_matching_directory,
)
