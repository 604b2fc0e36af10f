"""Splitting a source into partitions that separate processes read with the ordinary readers.

The rows of a source's partitions, concatenated in order, are the rows of the source.
"""

import codecs
import json
import math
from collections import Counter, deque
from collections.abc import Sequence
from contextlib import closing, suppress
from dataclasses import dataclass, field, replace
from itertools import pairwise
from pathlib import Path
from typing import IO, Any, NamedTuple, Self

import polars as pl

from lookalike.core.errors import LookalikeError
from lookalike.io import limits
from lookalike.io.columns import NoTextColumnError
from lookalike.io.formats import delimited, parquet, quoting
from lookalike.io.formats.base import PostFrames
from lookalike.io.formats.registry import FORMATS
from lookalike.io.options import ReadOptions
from lookalike.io.sources import Source
from lookalike.io.spill import coalesce_frames, write_spill_file
from lookalike.io.statistics import ReadStatistics
from lookalike.io.streams import (
    COMPRESSION_SUFFIXES,
    iter_file_blocks,
    transcode_to_utf8,
    translate_read_errors,
)
from lookalike.io.virtual_paths import VirtualPath

# Larger than the sample for encoding detection, and smaller than one block.
_HEAD_BYTES = 5_000_000
_QUOTING_SAMPLE_BYTES = 100_000
_TYPICAL_COMPRESSION_RATIO = 4
# In these encodings, the byte of a line end or a quote is never part of another character.
_SPLITTABLE_ENCODINGS = ("utf-8", "cp1252", "iso8859-1", "ascii")

# The offset after a segment's last complete row, if it starts (outside quotes, inside quotes).
RowEnds = tuple[int | None, int | None]


@dataclass(frozen=True)
class InputPartition(Source):
    """Complete files or a range of Parquet rows, of about `estimated_bytes` when decompressed."""

    estimated_bytes: int = 0

    @classmethod
    def from_source(cls, source: Source, estimated_bytes: int, **fields: Any) -> Self:
        """Return a partition with the fields of `source`, overridden by `fields`."""
        return cls(**{**vars(source), **fields, "estimated_bytes": estimated_bytes})

    @property
    def size(self) -> int:
        return self.estimated_bytes


@dataclass(frozen=True)
class ByteRangePartition(InputPartition):
    """Complete rows of an uncompressed file, whose first partition is `head_range`.

    `head_row_count` and `head_skipped` count the head's posts, and are set by `count_head_rows`.
    """

    byte_range: range = range(0)
    head_range: range = range(0)
    head_row_count: int = 0
    head_skipped: Counter[str] = field(default_factory=Counter)

    def read_posts(self, options: ReadOptions, statistics: ReadStatistics) -> PostFrames:
        """Yield the posts in `byte_range`. Errors give the row number in the whole file."""
        try:
            yield from self._read_byte_range(options, statistics)
        except NoTextColumnError:
            raise
        except LookalikeError:
            deque(super().read_posts(options, ReadStatistics()), maxlen=0)
            raise

    def _read_byte_range(self, options: ReadOptions, statistics: ReadStatistics) -> PostFrames:
        """Read the head first, for its encoding and header, and discard its rows."""
        flags = (self.is_explicit, self.is_only_file, self.account)
        ranges = list(dict.fromkeys([self.head_range, self.byte_range]))
        source = Source(self.format, self.paths, None, *flags, byte_ranges=ranges)
        head_row_count = self.head_row_count
        for frame in source.read_posts(options, statistics):
            yield frame[head_row_count:]
            head_row_count = max(head_row_count - len(frame), 0)
        statistics.skipped -= self.head_skipped


@dataclass(frozen=True)
class StagedPartition(InputPartition):
    """Rows of an unsplittable file that another process wrote to `spill_path`."""

    spill_path: Path = Path()
    statistics: ReadStatistics = field(default_factory=ReadStatistics)

    def read_posts(self, options: ReadOptions, statistics: ReadStatistics) -> PostFrames:
        """Yield the staged rows, and add the statistics of the original read."""
        statistics.merge(self.statistics)
        _check_shared_directory(self.spill_path.parent, self.paths[0])
        with translate_read_errors(self.spill_path):
            yield pl.read_parquet(self.spill_path, glob=False)


class LineSegment(NamedTuple):
    """Complete lines of a file. With a `separator`, it may start or end inside a quoted cell."""

    path: Path
    byte_range: range
    separator: str | None


def estimate_source_size(source: Source) -> int:
    """Return the approximate decompressed size of `source` in bytes."""
    is_compressed = source.paths[0].suffix.lower() in (*COMPRESSION_SUFFIXES, ".zip")
    is_compressed |= source.format in ("parquet", "excel")
    return source.size * (_TYPICAL_COMPRESSION_RATIO if is_compressed else 1)


def split_source(
    source: InputPartition, options: ReadOptions, partition_bytes: int
) -> Sequence[InputPartition | LineSegment]:
    """Return smaller partitions, or segments for `find_row_ends`, or `[source]` if unsplittable."""
    partition_count = math.ceil(source.size / partition_bytes)
    if FORMATS[source.format].group_level is not None:
        ranges = _split_evenly(len(source.paths), partition_count)
        source = replace(source, estimated_bytes=source.size // len(ranges))
        return [replace(source, paths=source.paths[files.start : files.stop]) for files in ranges]
    if source.format == "parquet":
        ranges = _split_evenly(parquet.count_rows(source.paths[0]), partition_count)
        size = source.size // len(ranges)
        return [replace(source, estimated_bytes=size, row_range=rows) for rows in ranges]
    if source.format in ("delimited", "json") and not isinstance(source.paths[0], VirtualPath):
        return _split_lines(source, options, partition_bytes) or [source]
    return [source]


def _split_evenly(item_count: int, range_count: int) -> list[range]:
    """Return up to `range_count` ranges of nearly equal length that cover `range(item_count)`."""
    range_count = max(min(range_count, item_count), 1)
    boundaries = (item_count * index // range_count for index in range(range_count + 1))
    return [range(*pair) for pair in pairwise(boundaries)]


def _split_lines(source: Source, options: ReadOptions, segment_bytes: int) -> list[LineSegment]:
    """Return the segments of a delimited or JSON Lines file; none if it cannot be split."""
    path, is_json = source.paths[0], source.format == "json"
    with translate_read_errors(path), path.open("rb") as file:
        with closing(iter_file_blocks(path)) as blocks:
            head = next(blocks)
        if file.read(len(head)) != head or b"\0" in head[:100]:  # compressed, or UTF-16
            return []
        encoding = options.encoding or ("utf-8" if is_json else None)
        _, encoding = transcode_to_utf8(iter([head]), path, encoding)
        sample = head.removeprefix(codecs.BOM_UTF8)[:1_000_000]
        if encoding not in _SPLITTABLE_ENCODINGS:
            return []
        separator = None
        if not is_json:
            separator = delimited.detect_separator(sample.decode(encoding, "replace"), options)
        elif not _is_json_object(sample.partition(b"\n")[0]):
            return []
        size, boundaries, step = path.stat().st_size, [0], min(_HEAD_BYTES, segment_bytes)
        while boundaries[-1] < size:
            file.seek(min(boundaries[-1] + step, size))
            if not _seek_line_end(file, is_json):
                return []
            boundaries.append(file.tell())
            step = segment_bytes
    return [LineSegment(path, range(*pair), separator) for pair in pairwise(boundaries)]


def _seek_line_end(file: IO[bytes], is_json: bool) -> bool:
    """Advance to a line end, and return whether it is within MAX_DOCUMENT_BYTES.

    JSON stops only after a valid line, since an invalid last line is skipped as truncated.
    """
    max_offset = file.tell() + limits.MAX_DOCUMENT_BYTES
    line = file.readline(limits.MAX_DOCUMENT_BYTES)
    while is_json and line and file.tell() < max_offset:
        if _is_json_object(line := file.readline(limits.MAX_DOCUMENT_BYTES)):
            break
    return file.tell() < max_offset


def _is_json_object(line: bytes) -> bool:
    """Return whether `line` is one complete JSON object."""
    try:
        return isinstance(json.loads(line.decode(errors="replace"), strict=False), dict)
    except (ValueError, RecursionError):
        return False


def find_row_ends(segment: LineSegment) -> RowEnds:
    """Return both possible row ends: None for invalid quoting, at most the start if no row ends."""
    path, byte_range, separator = segment
    if separator is None:
        return byte_range.stop, None
    with translate_read_errors(path), path.open("rb") as file:
        file.seek(byte_range.start)
        data = file.read(len(byte_range))
    if separator == "\t" and b'"' in data:  # Only the whole file shows whether TSV is quoted.
        return None, None
    if byte_range.start == 0:
        data = data.removeprefix(codecs.BOM_UTF8)

    def find_end_offset(opening: bytes) -> int | None:
        # The wrong assumption usually fails in the first rows, which saves a pass over the rest.
        sample = opening + data[:_QUOTING_SAMPLE_BYTES]
        if quoting.find_last_row_end(sample, separator, b"\n") is None:
            return None
        end = quoting.find_last_row_end(opening + data, separator, b"\n")
        return None if end is None else byte_range.stop - (len(opening) + len(data) - end)

    return find_end_offset(b""), find_end_offset(b'"')


def align_segments_to_rows(
    source: InputPartition, segments: Sequence[LineSegment], row_ends: Sequence[RowEnds]
) -> list[InputPartition]:
    """Return partitions that end at row ends, or `[source]` if quoting is invalid. Does no I/O."""
    boundaries = [0]
    for segment, (end_if_outside, end_if_inside) in zip(segments, row_ends, strict=True):
        start = segment.byte_range.start
        end = end_if_outside if boundaries[-1] == start else end_if_inside
        if end is None or (start == 0 and end <= len(codecs.BOM_UTF8)):
            return [source]
        if end > start:
            boundaries.append(end)
    # The last line may have no line end.
    boundaries[max(len(boundaries) - 1, 1) :] = [segments[-1].byte_range.stop]
    ranges = [range(*pair) for pair in pairwise(boundaries)]
    return [
        ByteRangePartition.from_source(source, len(part), byte_range=part, head_range=ranges[0])
        for part in ranges
    ]


def count_head_rows(
    partitions: Sequence[InputPartition], options: ReadOptions
) -> Sequence[InputPartition]:
    """Return the result of `align_segments_to_rows`, ready to be read."""
    (head, *others), statistics = partitions, ReadStatistics()
    if not others:
        return partitions
    with suppress(LookalikeError):  # Reading the partitions raises it again.
        row_count = sum(map(len, head.read_posts(options, statistics)))
        counts: dict[str, Any] = {"head_row_count": row_count, "head_skipped": statistics.skipped}
        others = [replace(partition, **counts) for partition in others]
    return [head, *others]


def stage_source(
    source: InputPartition, options: ReadOptions, partition_bytes: int, spill_directory: Path
) -> list[InputPartition]:
    """Read `source` in bounded memory, and return its rows as partitions in `spill_directory`."""
    _check_shared_directory(spill_directory, source.paths[0])
    statistics, sizes = ReadStatistics(), {}
    try:
        for rows in coalesce_frames(source.read_posts(options, statistics), partition_bytes):
            sizes[write_spill_file(rows, spill_directory)] = int(rows.estimated_size())
    except NoTextColumnError:
        return [source]  # The task that reads it reports or skips the file.
    # Only the first partition reports the skipped rows.
    inputs_only = replace(statistics, skipped=Counter())
    return [
        StagedPartition.from_source(
            source, size, spill_path=path, statistics=inputs_only if index else statistics
        )
        for index, (path, size) in enumerate(sizes.items())
    ]


def _check_shared_directory(directory: Path, source_path: Path) -> None:
    """Raise LookalikeError if this process cannot see the client's spill directory."""
    if not directory.is_dir():
        raise LookalikeError(
            f"{source_path} can only be read from its start, so its rows are distributed through"
            f" {directory.parent}, which a worker cannot access. Set TMPDIR to a directory that"
            " all workers share, or give several smaller files."
        )
