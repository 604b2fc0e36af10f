"""The interface that the reader of each format implements."""

import re
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

import polars as pl

from lookalike.core.definitions import array_dataclass
from lookalike.io.archives import Archive, is_archive, open_archive
from lookalike.io.options import ReadOptions
from lookalike.io.rows import prefix_user_column
from lookalike.io.statistics import ReadStatistics
from lookalike.io.streams import iter_file_blocks, iter_range_blocks, read_head
from lookalike.io.table import Table
from lookalike.io.timestamps import DATE_COLUMN

if TYPE_CHECKING:
    from lookalike.io.formats.json_files import JsonFile

# Frames of posts, with the schema that `io.rows` describes.
PostFrames = Iterator[pl.DataFrame]


@array_dataclass
class ReadRequest:
    """What to read (`paths` or `frame`), the user's options, and the statistics to update.

    `byte_ranges` and `row_range` restrict the read, as in `Source`.
    """

    paths: Sequence[Path]
    options: ReadOptions
    statistics: ReadStatistics
    frame: Any = None
    byte_ranges: Sequence[range] = ()
    row_range: range | None = None

    @property
    def path(self) -> Path:
        return self.paths[0]

    @property
    def is_archive(self) -> bool:
        return self.path.is_dir() or is_archive(read_head(self.path))

    @property
    def needs_dates(self) -> bool:
        return DATE_COLUMN in self.options.passthrough_columns

    def record_input(self, description: str) -> None:
        """Record the file, or the directory of several files, as read in this format."""
        location = self.path.parent if len(self.paths) > 1 else self.path
        self.statistics.record_input(location, description)

    def iter_blocks(self) -> Iterator[bytes]:
        """Return the decompressed content of `path`, restricted to any `byte_ranges`."""
        if self.byte_ranges:
            return iter_range_blocks(self.path, self.byte_ranges)
        return iter_file_blocks(self.path, self.statistics.advance_progress)

    def iter_export_files(self, pattern: re.Pattern[str]) -> Iterator[tuple[Iterator[bytes], str]]:
        """Yield the content and location of the one matching member, or of `path` if no archive."""
        if not self.is_archive:
            yield self.iter_blocks(), str(self.path)
            return
        with open_archive(self.path, self.statistics.advance_progress) as archive:
            if name := archive.find_single_member(pattern):
                yield archive.iter_blocks(name), archive.get_location(name)

    def select_column(self, rows: pl.DataFrame, name: str) -> pl.DataFrame:
        """Return `rows` with the column `name` as a user column if requested, else without it."""
        if name not in self.statistics.post_columns:
            self.statistics.post_columns.append(name)
        if name in self.options.passthrough_columns:
            rows = rows.with_columns(rows[name].alias(prefix_user_column(name)))
        return rows.drop(name)


class FileSample(NamedTuple):
    """The start of a file, as `head` bytes and as loosely decoded `text`, for format detection."""

    path: Path
    suffix: str
    head: bytes
    text: str
    options: ReadOptions


class DirectoryListing(NamedTuple):
    """The sorted entries of a directory, without hidden ones, for format detection."""

    path: Path
    files: list[Path]
    subdirectories: list[Path]

    def has_file(self, pattern: re.Pattern[str], nested_paths: Sequence[Path] = ()) -> bool:
        """Return whether `pattern` matches the whole name of one of `files` or `nested_paths`."""
        return any(pattern.fullmatch(path.name) for path in [*self.files, *nested_paths])


class JsonPlatform(NamedTuple):
    """A platform's JSON schema. A `text_column` outside `text_fields` disables it."""

    text_fields: tuple[str, ...]
    is_matching_record: Callable[[dict], bool]
    read_posts: Callable[["JsonFile", ReadRequest], PostFrames]


def _match_nothing(candidate: object) -> bool:
    """Return False, as the default of a detection function."""
    return False


@array_dataclass
class Reader:
    """The functions that read and detect one format.

    Attributes:
        read_posts: Returns frames of posts, or a table whose columns the caller maps to posts.
            None if the format is read by `open_table` or `json_platform` alone.
        open_table: Opens the input as a table of labels or profiles.
        open_labels: Opens the labels that are distributed with the given files.
        json_platform: Reads a standalone JSON file from this platform.
    """

    read_posts: Callable[[ReadRequest], PostFrames | Table] | None = None
    open_table: Callable[[ReadRequest], Table] | None = None
    open_labels: Callable[[Sequence[Path]], Table | None] | None = None
    json_platform: JsonPlatform | None = None
    is_matching_file: Callable[[FileSample], bool] = _match_nothing
    is_matching_archive: Callable[[Archive], bool] = _match_nothing
    is_matching_directory: Callable[[DirectoryListing], bool] = _match_nothing
