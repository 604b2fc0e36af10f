"""The input of the lexicon parsers: a file, a directory or an archive."""

import gzip
import io
import re
import unicodedata
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from fnmatch import fnmatchcase
from functools import partial
from pathlib import Path, PurePath
from typing import Self

import polars as pl

from lookalike.core.errors import LookalikeError
from lookalike.io.archives import ANY_FILE_NAME, open_archive
from lookalike.io.columns import normalize_column_name
from lookalike.io.formats.cells import parse_delimited_cells, parse_workbook_cells
from lookalike.io.streams import decode_text, iter_file_blocks, join_blocks, translate_read_errors
from lookalike.io.table import HEADER_SEARCH_ROWS

LexiconTables = dict[str, pl.DataFrame]

_MAX_FILE_BYTES = 100_000_000
_ARCHIVE_SUFFIXES = (".zip", ".tar", ".tgz", ".tar.gz", ".tar.bz2", ".tar.xz")


@dataclass(frozen=True)
class LexiconFile:
    """A file on disk or in an archive; `location` names it in messages."""

    location: str
    read_bytes: Callable[[], bytes]

    @property
    def name(self) -> str:
        """The base name in lowercase, without `.gz`."""
        return PurePath(self.location).name.lower().removesuffix(".gz")

    @property
    def directory(self) -> PurePath:
        """The containing directory or archive."""
        return PurePath(self.location).parent

    def read_text(self) -> str:
        """Return the content in Unicode NFC, with line feeds as line endings."""
        data = self.read_bytes()
        try:
            text, _ = decode_text(data, self.location, None)
        except LookalikeError:  # Its hint names a parameter that lexicons do not have.
            raise LookalikeError(
                f"{self.location} is not text in UTF-8, UTF-16 or Windows-1252. Save it as UTF-8."
            ) from None
        return unicodedata.normalize("NFC", re.sub(r"\r\n?", "\n", text))

    def read_lines(self) -> pl.Series:
        """Return the lines, as a series named `line`."""
        return pl.Series("line", self.read_text().split("\n"), dtype=pl.String)

    def read_fields(self, *names: str) -> pl.DataFrame:
        """Return each line's first tab-separated fields, stripped, quotes kept; null if absent."""
        fields = self.read_lines().str.split_exact("\t", len(names) - 1)
        return fields.struct.rename_fields(names).struct.unnest().select(pl.all().str.strip_chars())

    def read_complete_rows(self, *names: str) -> pl.DataFrame:
        """Return the lines that have exactly these tab-separated fields, none of them empty."""
        rows = self.read_fields(*names, "extra").filter(pl.col("extra").fill_null("") == "")
        return rows.drop("extra").filter(pl.all_horizontal(pl.col(names) != ""))

    def read_cells(self, separator: str = ",") -> list[list[str]]:
        """Return the stripped cells of each row of a delimited file or a workbook."""
        if is_workbook(self):
            return parse_workbook_cells(self.read_bytes(), self.location)
        return parse_delimited_cells(self.read_text(), self.location, separator)

    def read_columns(
        self, aliases: Mapping[str, Sequence[str]], optional: Sequence[str] = ()
    ) -> pl.DataFrame:
        """Return the string columns `aliases` and the number `row`, for each non-empty row.

        The header is the first row that has an alias of every column not in `optional`.
        """
        required = [name for name in aliases if name not in optional]

        def is_header(row: list[str]) -> bool:
            return _find_columns(row, aliases).keys() >= set(required)

        separators = [","]
        if not is_workbook(self):
            lines = self.read_text().replace('"', "").split("\n", HEADER_SEARCH_ROWS)
            lines = lines[:HEADER_SEARCH_ROWS]
            separators = [char for line in lines for char in ",;\t|" if is_header(line.split(char))]
        rows = self.read_cells(separators[0]) if separators else []
        header = next(filter(is_header, rows[:HEADER_SEARCH_ROWS]), None)
        if header is None:
            raise LookalikeError(
                f"{self.location} has no header with the columns"
                f" {', '.join(aliases[name][0] for name in required)}. Check that this is the right"
                " file, or add the header."
            )
        start = rows.index(header) + 1
        for number, row in enumerate(rows[start:], start + 1):
            if any(row[len(header) :]):
                raise LookalikeError(
                    f"{self.location}, row {number}: {len(row)} cells, but the header has"
                    f" {len(header)}. Put quotes around any cell that contains {separators[0]!r}."
                )
        columns = {
            name: [row[index] if index < len(row) else "" for row in rows[start:]]
            for name, index in _find_columns(header, aliases).items()
        }
        table = pl.DataFrame(columns, dict.fromkeys(columns, pl.String))
        is_filled = pl.any_horizontal(pl.col(table.columns) != "")
        return table.with_row_index("row", start + 1).filter(is_filled)

    def require_rows(self, rows: pl.DataFrame, layout: str) -> pl.DataFrame:
        """Return the parsed `rows`; if there are none, raise an error that describes `layout`."""
        if rows.is_empty():
            raise LookalikeError(
                f"{self.location} has no row of the form {layout}. Check that it is the right file."
            )
        return rows


@dataclass(frozen=True)
class LexiconSource:
    """The files at `location`, including archive members, ordered by depth."""

    location: str
    files: list[LexiconFile]

    @classmethod
    def from_path(cls, path: Path) -> Self:
        """List a file, an archive or a directory tree, skipping hidden files."""
        with translate_read_errors(path):
            path.stat()
            visible = (child for child in path.rglob("*") if _is_visible(child.relative_to(path)))
            paths = filter(Path.is_file, visible) if path.is_dir() else [path]
            files = [file for child in paths for file in _expand_archive(child)]
        files.sort(key=lambda file: (len(file.directory.parts), file.location))
        return cls(str(path), files)

    def find_file(self, *patterns: str) -> LexiconFile | None:
        """Return the first file that matches the earliest matching glob, ignoring case."""
        globs = map(str.lower, patterns)
        matches = (file for glob in globs for file in self.files if fnmatchcase(file.name, glob))
        return next(matches, None)

    def require_file(self, *patterns: str) -> LexiconFile:
        """Return `find_file(*patterns)`, or raise LookalikeError if no file matches."""
        if file := self.find_file(*patterns):
            return file
        raise LookalikeError(
            f"{self.location}: there is no file named {patterns[0]}. Give the directory or zip that"
            " contains the lexicon's files, under their published names."
        )

    def require_main_file(self, *patterns: str) -> LexiconFile:
        """Return the only file whatever its name, or else `require_file(*patterns)`."""
        return self.files[0] if len(self.files) == 1 else self.require_file(*patterns)


def open_lexicon_file(path: Path) -> LexiconFile:
    """Return the file at `path`, which is read and decompressed on demand."""
    return LexiconFile(
        str(path), lambda: join_blocks(iter_file_blocks(path), path, _MAX_FILE_BYTES)
    )


def is_workbook(file: LexiconFile) -> bool:
    """Return whether `file` has the suffix of a spreadsheet."""
    return file.name.endswith((".xlsx", ".xls", ".ods"))


def parse_number_column(column: str) -> pl.Expr:
    """Parse `column` as floats with a decimal point or comma; null unless a finite number."""
    value = pl.col(column).str.replace(",", ".", literal=True).cast(pl.Float64, strict=False)
    return pl.when(value.is_finite()).then(value).alias(column)


def pivot_scores(rows: pl.DataFrame, categories: Sequence[str]) -> pl.DataFrame:
    """Pivot (term, category, score) to a column per category: the first score, or 0 if none."""
    scores = (
        pl.col("score").filter(pl.col("category") == category).first().fill_null(0).alias(category)
        for category in categories
    )
    return rows.group_by("term", maintain_order=True).agg(scores)


def _find_columns(header: list[str], aliases: Mapping[str, Sequence[str]]) -> dict[str, int]:
    """Return the index in `header` of each column's first alias that occurs there."""
    cells = list(map(normalize_column_name, header))
    indices: dict[str, int] = {}
    for name, candidates in aliases.items():
        for alias in filter(cells.__contains__, map(normalize_column_name, candidates)):
            indices.setdefault(name, cells.index(alias))
    return indices


def _is_visible(path: PurePath) -> bool:
    return not any(part.startswith((".", "__MACOSX")) for part in path.parts)


def _expand_archive(path: Path) -> Iterator[LexiconFile]:
    """Yield the visible members of an archive, or the file itself if it is not one."""
    if not path.name.lower().endswith(_ARCHIVE_SUFFIXES):
        yield open_lexicon_file(path)
        return
    with open_archive(path) as archive:
        for name in archive.find_members(ANY_FILE_NAME):
            if _is_visible(PurePath(name)):
                yield LexiconFile(archive.get_location(name), partial(_read_member, path, name))


def _read_member(path: Path, name: str) -> bytes:
    """Return the content of an archive member, decompressed if it is gzipped."""
    with open_archive(path) as archive:
        location = archive.get_location(name)
        data = join_blocks(archive.iter_blocks(name), location, _MAX_FILE_BYTES)
    if not data.startswith(b"\x1f\x8b"):
        return data
    with translate_read_errors(location), gzip.open(io.BytesIO(data)) as stream:
        return join_blocks([stream.read(_MAX_FILE_BYTES + 1)], location, _MAX_FILE_BYTES)
