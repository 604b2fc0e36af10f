"""Reddit's account export: a zip or directory of CSV files, of which only two are opened."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import replace
from itertools import chain
from pathlib import Path
from typing import NamedTuple

import polars as pl

from lookalike.core.definitions import defer_pattern
from lookalike.core.errors import LookalikeError
from lookalike.io.archives import open_archive
from lookalike.io.columns import find_author_indices, find_requested_columns, normalize_column_name
from lookalike.io.formats import delimited, quoting, reddit
from lookalike.io.formats.base import DirectoryListing, PostFrames, Reader, ReadRequest
from lookalike.io.formats.batching import (
    add_constant_column,
    chain_prefetched_frames,
    convert_in_batches,
)
from lookalike.io.options import ReadOptions
from lookalike.io.rows import CHUNK_BYTES, drop_rows, escape_file_name, prefix_user_column
from lookalike.io.statistics import ReadStatistics
from lookalike.io.streams import decode_sample, get_content_stem, read_head

_ALLOWED_FILE = defer_pattern(r"(comments|posts)\.(?i:csv)")
_SIGNATURE_COLUMNS = {"id", "permalink", "date", "subreddit", "body"}
_ROLES = {"post": "permalink", "date": "date", "title": "title", "text": "body"}
_HEADER_BYTES = 4_000
# A noncharacter, as the permalink of a row that precedes each file in a batch.
_FILE_MARKER = "\ufdd0"


def _has_export_header(text: str) -> bool:
    """Return whether `text` starts with the header of an export's comments or posts."""
    if (offset := text[: _HEADER_BYTES // 2].lower().find("permalink")) < 0:
        return False
    header = (
        text[:offset].rpartition("\n")[2].rpartition("\r")[2]
        + text[offset:_HEADER_BYTES].splitlines()[0]
    )
    names = set(map(normalize_column_name, re.split(r"[,;\t]", header.replace('"', "").strip())))
    return names >= _SIGNATURE_COLUMNS and not find_author_indices([*names - {"id"}], ReadOptions())


def is_export_file(path: Path) -> bool:
    """Return whether `path` is the `comments.csv` or `posts.csv` of an export."""
    if not _ALLOWED_FILE.fullmatch(path.name) or not path.is_file():
        return False
    return _has_export_header(decode_sample(read_head(path, _HEADER_BYTES)))


def is_matching_directory(listing: DirectoryListing) -> bool:
    """Return whether the directory has an export's comments or posts."""
    return any(map(is_export_file, listing.files))


class _ExportFile(NamedTuple):
    """A CSV file of `author`, whose content is `head` and then `blocks`."""

    author: str
    location: str
    head: bytes
    blocks: Iterator[bytes]


def read_posts(request: ReadRequest) -> PostFrames:
    """Return the comments and posts of each export, or of one of its files."""
    frames = chain_prefetched_frames(_iter_readers(request))
    return convert_in_batches(frames, _convert_rows, request.statistics)


def _convert_rows(rows: pl.DataFrame, statistics: ReadStatistics) -> pl.DataFrame:
    """Return `rows` as posts, without a spreadsheet's row of totals."""
    is_footer = rows["date"].is_null() & rows["text"].is_null()
    return reddit.build_posts(drop_rows(rows, is_footer, "rows of totals", statistics), statistics)


def _iter_readers(request: ReadRequest) -> Iterator[Iterator[pl.DataFrame]]:
    """Yield iterators of the authors, of each large file, and of small files with one header."""
    authors = list(map(_infer_author, request.paths))
    yield iter([pl.DataFrame({"author": authors})])
    batches: dict[bytes, list[_ExportFile]] = defaultdict(list)
    batch_bytes: Counter[bytes] = Counter()
    for path, author in zip(request.paths, authors, strict=True):
        for file in _open_files(replace(request, paths=[path]), author):
            if len(request.paths) == 1 or not (header := _get_batch_header(file.head)):
                yield _read_file(file, request)
                continue
            batches[header].append(file)
            batch_bytes[header] += len(file.head)
            if batch_bytes[header] > CHUNK_BYTES:
                yield _read_batch(batches.pop(header), request)
                del batch_bytes[header]
    for files in batches.values():
        yield _read_batch(files, request)


def _infer_author(path: Path) -> str:
    """Return the name of the export that `path` is, or is a file of."""
    path = path.resolve().parent if _ALLOWED_FILE.fullmatch(path.name) else path.resolve()
    return escape_file_name(path.name if path.is_dir() else get_content_stem(path))


def _open_files(request: ReadRequest, author: str) -> Iterator[_ExportFile]:
    """Yield the comments and the posts of an export, or the one file that is requested."""
    request.record_input("Reddit account export; the author is its name")
    if not request.is_archive:
        blocks = request.iter_blocks()
        yield _ExportFile(author, str(request.path), next(blocks), blocks)
        return
    with open_archive(request.path, request.statistics.advance_progress) as archive:
        for name in archive.find_members(_ALLOWED_FILE):
            blocks = archive.iter_blocks(name)
            head = next(blocks, b"")  # An open member remains readable after its archive closes.
            blocks = blocks if len(head) == CHUNK_BYTES else iter(list(blocks))
            if _has_export_header(decode_sample(head[:_HEADER_BYTES])):
                yield _ExportFile(author, archive.get_location(name), head, blocks)


def _get_batch_header(head: bytes) -> bytes | None:
    """Return the header if `head` is a whole file that can be appended to another; else None."""
    header = head[: head.find(b"\n") + 1]
    if len(head) >= CHUNK_BYTES or not header.startswith(b"id,permalink,"):
        return None
    try:
        head.decode()
    except UnicodeError:
        return None
    data = head + b"\n"
    return header if quoting.find_last_row_end(data, ",", b"\n") == len(data) else None


def _read_batch(files: list[_ExportFile], request: ReadRequest) -> Iterator[pl.DataFrame]:
    """Yield the frames of `_read_file` for files with the same header, from one parser call."""
    header = files[0].head[: files[0].head.find(b"\n") + 1]
    marker = b",%b%b\n" % (_FILE_MARKER.encode(), b"," * (header.count(b",") - 1))
    bodies = [file.head[len(header) :].rstrip(b"\r\n") for file in files]
    data = header + b"".join(marker + body + b"\n" * bool(body) for body in bodies)
    try:
        rows = pl.concat(_read_file(files[0]._replace(head=data), request))
    except LookalikeError:  # The error must name its own file and row.
        yield from (rows for file in files for rows in _read_file(file, request))
        return
    is_marker = rows["post"].eq_missing(_FILE_MARKER)
    authors = pl.Series([file.author for file in files]).gather(is_marker.cum_sum() - 1)
    yield rows.with_columns(author=authors).filter(~is_marker)


def _read_file(file: _ExportFile, request: ReadRequest) -> Iterator[pl.DataFrame]:
    """Yield `author`, the columns of _ROLES that `file` has, and the subreddit if requested."""
    table = delimited.parse_table(chain([file.head], file.blocks), file.location, request)
    names = {normalize_column_name(name): name for name in table.columns}
    roles = {role: names[name] for role, name in _ROLES.items() if name in names}
    # The IP address is never offered as a column.
    request.statistics.post_columns.append(names["subreddit"])
    requested = find_requested_columns([names["subreddit"]], table.name, request.options)
    roles |= {prefix_user_column(name): column for name, column in requested.items()}
    for chunk in table.read_chunks(list(set(roles.values()))):
        rows = pl.DataFrame({role: chunk[name] for role, name in roles.items()})
        yield add_constant_column(rows, "author", file.author)


READER = Reader(
    read_posts,
    is_matching_file=lambda file: not file.options.author_column and _has_export_header(file.text),
    is_matching_directory=is_matching_directory,
)
