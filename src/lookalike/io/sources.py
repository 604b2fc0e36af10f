"""Resolving paths, globs, directories and data frames into sources that one reader reads."""

import glob
import os
from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any

import polars as pl

from lookalike.core.errors import LookalikeError
from lookalike.core.events import log_warning
from lookalike.core.formatting import format_count, format_truncated_list
from lookalike.io.columns import find_author_column
from lookalike.io.corpus import Corpus
from lookalike.io.formats.base import PostFrames, ReadRequest
from lookalike.io.formats.frames import is_frame, open_corpus_labels
from lookalike.io.formats.registry import FORMATS, load_reader
from lookalike.io.options import ReadOptions
from lookalike.io.pipes import STANDARD_INPUT, copy_pipe, get_pipe_copy
from lookalike.io.private_messages import (
    filter_public_rows,
    has_recipient_column,
    is_private_section,
    report_private_inputs,
)
from lookalike.io.statistics import ReadStatistics
from lookalike.io.streams import is_unicode_file, translate_read_errors
from lookalike.io.table import Table, cast_to_strings
from lookalike.io.table_authors import infer_account_names
from lookalike.io.table_posts import read_table_posts
from lookalike.io.timestamps import DATE_COLUMN, format_utc_timestamps
from lookalike.io.virtual_paths import VirtualPath


@dataclass(frozen=True)
class Source:
    """The input of one reader call: a file, an archive, a group of small files or a data frame.

    Attributes:
        format: A key of `formats.registry.FORMATS`.
        is_explicit: Whether the user named this input, rather than a directory that contains it.
        is_only_file: Whether it is a named file and the whole input, rather than one of a set.
        account: The author if this is a table without an author column, among others like it.
        byte_ranges: If not empty, the only parts of a delimited or JSON Lines file to read.
        row_range: If given, the only rows of a Parquet file to read.
    """

    format: str
    paths: tuple[Path, ...] = ()
    frame: Any = None
    is_explicit: bool = True
    is_only_file: bool = True
    account: str | None = None
    byte_ranges: Sequence[range] = ()
    row_range: range | None = None

    @property
    def size(self) -> int:
        """The total size of the files in bytes."""
        with translate_read_errors(self.paths[:1]):
            return sum(path.stat().st_size for path in self.paths)

    def read_posts(self, options: ReadOptions, statistics: ReadStatistics) -> PostFrames:
        """Return frames of posts with the schema that `io.rows` describes."""
        reader = load_reader(self.format)
        read_posts = reader.read_posts or reader.open_table
        assert read_posts, f"format {self.format!r} has neither read_posts nor open_table"
        ranges = (self.byte_ranges, self.row_range)
        request = ReadRequest(self.paths, options, statistics, self.frame, *ranges)
        posts = read_posts(request)
        if isinstance(posts, Table):
            posts = self._read_table(posts, options, statistics)
        return _finish_frames(posts, request)

    def _read_table(
        self, table: Table, options: ReadOptions, statistics: ReadStatistics
    ) -> PostFrames:
        """Return the posts of `table`; none if it has private messages and was not named."""
        if not (self.is_explicit or self.is_only_file):
            if has_recipient_column(table.columns) or is_private_section(table.section):
                report_private_inputs([self.paths[0]], statistics)
                return iter([])
            table = filter_public_rows(table, statistics)
        return read_table_posts(
            table, options, statistics, self.account, partial(_read_label_ids, options)
        )

    def open_table(self, options: ReadOptions, statistics: ReadStatistics) -> Table:
        """Open the source as a table of labels or profiles."""
        if not (open_table := load_reader(self.format).open_table):
            raise LookalikeError(
                f"{self.paths[0]} is not a table. Give one with a header and one row per author."
            )
        return open_table(ReadRequest(self.paths, options, statistics, self.frame))

    def open_embedded_labels(self) -> Table | None:
        """Open the labels that are distributed with the corpus, if there are any."""
        open_labels = load_reader(self.format).open_labels
        return open_labels(self.paths) if open_labels else None


def _finish_frames(frames: PostFrames, request: ReadRequest) -> PostFrames:
    """Yield `frames` with dates as a requested column, and warn about truncated posts."""
    truncated_count = 0
    for rows in frames:
        if "is_truncated" in rows:
            is_truncated = rows.drop_in_place("is_truncated") & rows["text"].is_not_null()
            truncated_count += int(is_truncated.sum())
        if DATE_COLUMN in rows:
            if request.needs_dates:
                rows = rows.with_columns(format_utc_timestamps(rows[DATE_COLUMN]))
            rows = request.select_column(rows, DATE_COLUMN)
        yield rows
    if truncated_count:
        log_warning(
            f"{format_truncated_list(request.paths) or 'The data frame'} has "
            f"{format_count(truncated_count, 'truncated post')}. Only the start of each is read."
        )


def open_label_tables(options: ReadOptions, has_posts: bool = True) -> list[Table]:
    """Open the tables of options.labels.

    If has_posts, the file options describe the posts. Only author_column then applies to the
    labels, and so does encoding if their file is not Unicode.
    """
    if isinstance(options.labels, Corpus):
        return [open_corpus_labels(options.labels)]
    base = ReadOptions(author_column=options.author_column) if has_posts else options
    base = replace(base, labels=None)
    tables: list[Table] = []
    for source in find_sources(options.labels, base, ReadStatistics()):
        if load_reader(source.format).open_labels:
            tables += filter(None, [source.open_embedded_labels()])
            continue
        encoding = base.encoding
        if has_posts and options.encoding and source.paths and not is_unicode_file(source.paths[0]):
            encoding = options.encoding
        file_options = replace(
            base, encoding=encoding, target=options.target, missing=options.missing
        )
        tables.append(source.open_table(file_options, ReadStatistics()))
    if not tables:
        raise LookalikeError(f"{options.labels} has no labels. Give a table or a PAN truth file.")
    return tables


def _read_label_ids(options: ReadOptions) -> pl.Series:
    """Return the author ids of `options.labels`; none if there is no recognizable id column."""
    ids = [pl.Series(dtype=pl.String)]
    for table in open_label_tables(options) if options.labels is not None else []:
        with suppress(LookalikeError):  # It is reported when the labels are read.
            name = find_author_column(table.columns, table.name, [table.id_column or "id"])
            ids.append(cast_to_strings(table.read_columns([name])[name], table.name))
    return pl.concat(ids).drop_nulls()


def find_sources(inputs: Any, options: ReadOptions, statistics: ReadStatistics) -> list[Source]:
    """Return the sources in a path, glob, directory or data frame, or in a list of those."""
    if is_frame(inputs):
        return [Source("frames", frame=inputs)]
    if hasattr(inputs, "npartitions"):
        raise LookalikeError(
            "This is a Dask collection. Pass a Dask DataFrame to"
            " lookalike.cluster.predict(profiler, frame), or call its compute() first."
        )
    is_single = isinstance(inputs, str | os.PathLike | dict) or not isinstance(inputs, Iterable)
    items = [inputs] if is_single else list(inputs)
    if not items:
        raise LookalikeError("No input was given. Name a file or a directory.")
    # Deferred, because a single data frame needs no file reader.
    from lookalike.io.discovery import InputFinder

    finder = InputFinder(options, statistics)
    groups: dict[tuple[str, Path], list[Path]] = {}
    seen_paths = set()
    for item in (item for item in items if not is_frame(item)):
        paths = _expand_path(item)
        item_inputs = finder.find_inputs(paths, is_only_input=len(paths) == len(items) == 1)
        if not item_inputs and not (paths[0].is_file() and len(items) > 1):
            raise LookalikeError(
                f"{item} contains nothing that can be read. It needs tables, .txt files, "
                "PAN or blog XML files, or a platform's export."
            )
        for name, path in item_inputs:
            absolute_path = os.path.abspath(path)  # noqa: PTH100 (10 times as fast)
            if absolute_path not in seen_paths:
                seen_paths.add(absolute_path)
                level = FORMATS[name].group_level
                group_root = path if level is None else path.absolute().parents[level]
                groups.setdefault((name, group_root), []).append(path)
    _check_unique_stems(
        [path for (name, _), paths in groups.items() if name == "text_files" for path in paths]
    )
    accounts = infer_account_names([paths[0] for paths in groups.values()])
    return [Source("frames", frame=item) for item in items if is_frame(item)] + [
        Source(
            name,
            tuple(paths),
            is_explicit=paths[0] in finder.named_paths and not finder.is_labels_file(paths[0]),
            is_only_file=paths[0] in finder.named_paths and len(items) == 1,
            account=accounts.get(paths[0]),
        )
        for (name, _), paths in groups.items()
    ]


def _check_unique_stems(paths: list[Path]) -> None:
    """Reject text files in different directories that would be merged into one author."""
    first_paths: dict[str, Path] = {}
    for path in paths:
        if first_paths.setdefault(path.stem, path).parent != path.parent:
            raise LookalikeError(
                f"{first_paths[path.stem]} and {path} would be one author, {path.stem!r}. If each "
                "directory is an author, give their parent directory. Otherwise, put each "
                "author's files in a separate directory."
            )


def buffer_pipes(source: Any) -> Any:
    """Return `source` with each pipe replaced by a copy that can be read more than once."""
    if isinstance(source, list | tuple):
        return list(map(buffer_pipes, source))
    # `os.path` raises no error for an unknown user or for a name that is too long.
    if isinstance(source, str | os.PathLike) and os.path.exists(name := os.path.expanduser(source)):  # noqa: PTH110, PTH111
        return _expand_path(source)[0] if Path(name).is_fifo() else source
    return source


def _expand_path(item: object) -> list[Path]:
    """Return the path `item` if it exists, else the sorted matches of it as a glob pattern."""
    if not isinstance(item, str | os.PathLike):
        raise LookalikeError(
            f"Cannot read a {type(item).__name__}. Give a path, or a pandas or Polars frame "
            "with the columns author and text."
        )
    if isinstance(item, VirtualPath) and get_pipe_copy(str(item)):
        return [item]
    name = os.path.expanduser(item)  # noqa: PTH111 (no error for an unknown user)
    if name in ("-", STANDARD_INPUT):
        copy_pipe(Path(STANDARD_INPUT))
        return [VirtualPath(STANDARD_INPUT)]
    if os.path.exists(name):  # noqa: PTH110 (no error for a name that is too long)
        if not Path(name).is_fifo():
            return [Path(name)]
        copy_pipe(Path(name))
        return [VirtualPath(name)]
    matches = sorted(glob.glob(name, recursive=True)) if "\0" not in name else []  # noqa: PTH207
    if not matches:
        label = name if len(name) < 300 and "\n" not in name else "The input"
        raise LookalikeError(
            f"{label or repr(name)}: there is no such file or directory. Check the name."
        )
    return list(map(Path, matches))
