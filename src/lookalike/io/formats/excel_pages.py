"""Splitting a large xlsx sheet into small workbooks, since fastexcel loads a whole sheet."""

import io
import posixpath
import re
import zipfile
from collections.abc import Callable, Iterable, Iterator
from functools import lru_cache
from pathlib import Path

import numpy as np
import polars as pl

from lookalike.core.definitions import defer_pattern
from lookalike.core.errors import LookalikeError
from lookalike.core.parallel import map_in_threads
from lookalike.io import limits
from lookalike.io.archives import ANY_FILE_NAME, Archive
from lookalike.io.formats.xml_files import parse_xml
from lookalike.io.spill import make_spill_directory, write_spill_file

WORKBOOK_FILE = defer_pattern(r"workbook\.xml")
_SETTINGS_FILE = defer_pattern(r"(workbook|styles)\.xml|workbook\.xml\.rels")
_ROOT_RELATIONSHIPS = "_rels/.rels"
_SHARED_CELL = defer_pattern(rb' t="s"([^<>]*><(?:\w+:)?v>)')
# A noncharacter, which precedes the index in a cell that refers to a shared string.
_INDEX_PREFIX = "\ufdd0"
# A last row with a cell in column A, so that the columns of all pages align.
_SHEET_END = b"<row><c><v>0</v></c></row></sheetData></worksheet>"
_CACHED_PAGE_COUNT = 4
_CELL_TAG = r"""<(?:\w+:)?c\s(?:[^<>]*\s)?r=["'][A-Za-z]{1,3}[0-9]{1,10}["'](?:[^<>]*[^/<>])?>"""
# A sheet without such a reference has at most 26 columns and 2 million rows.
_DISTANT_REFERENCE = r"""r=["'][A-Za-z](?:[A-Za-z]|[2-9][0-9]{6}|[0-9]{8})"""

# Takes a workbook with one sheet, and returns its cells as strings.
SheetLoader = Callable[[bytes], pl.DataFrame]


class PagedWorkbook:
    """An open xlsx file whose sheets are read in bounded memory.

    Attributes:
        sheet_members: The archive member of each sheet, by name.
    """

    def __init__(self, archive: Archive) -> None:
        self._archive, name = archive, archive.find_members(WORKBOOK_FILE)[0]
        members = {member.lower(): member for member in archive.find_members(ANY_FILE_NAME)}
        self._settings = {n: archive.read(n) for n in archive.find_members(_SETTINGS_FILE)}
        if _ROOT_RELATIONSHIPS in archive:
            self._settings[_ROOT_RELATIONSHIPS] = archive.read(_ROOT_RELATIONSHIPS)
        directory = posixpath.dirname(name)
        targets: dict[str, str | None] = {}
        relationships = self._settings.get(f"{directory}/_rels/workbook.xml.rels", b"")
        for link in parse_xml(relationships, archive.path).iter("{*}Relationship"):
            target = posixpath.normpath(posixpath.join(directory, link.get("Target", "")))
            keys = link.get("Id"), link.get("Type", "").rpartition("/")[2]
            targets |= dict.fromkeys(keys, members.get(target.lstrip("/").lower()))
        self._strings_member = targets.get("sharedStrings")
        self.sheet_members = {
            sheet.get("name"): member
            for sheet in parse_xml(self._settings[name], archive.path).iter("{*}sheet")
            for key, value in sheet.items()
            if key.endswith("}id") and (member := targets.get(value))
        }

    def iter_cells(self, sheet: str, load_sheet: SheetLoader) -> Iterator[pl.DataFrame]:
        """Yield the cells of consecutive rows of `sheet`, from column A."""
        member = self.sheet_members[sheet]

        def load_rows(rows: bytes) -> pl.DataFrame:
            with zipfile.ZipFile(workbook := io.BytesIO(), "w") as archive:
                for name, content in self._settings.items():
                    archive.writestr(name, content)
                archive.writestr(member, b"<worksheet><sheetData>" + rows + _SHEET_END)
            return load_sheet(workbook.getvalue())[:-1]

        def load_cells(rows: bytes) -> pl.DataFrame:
            check_sheet_dimensions(rows, self._archive.path)
            return load_rows(_mark_shared_cells(rows))

        def load_strings(items: bytes) -> pl.DataFrame:
            # The number keeps the row of an empty string.
            tag = items[items.rindex(b"</") + 2 : -1]
            start, end = b'<row><c><v>0</v></c><c t="inlineStr"><is>', b"</is></c></row>"
            for form, new in ((b"<%b>", start), (b"</%b>", end), (b"<%b/>", start + end)):
                items = items.replace(form % tag, new)
            cells = load_rows(items.replace(b"<%b />" % tag, start + end))
            return cells[:, 1:] if cells.width > 1 else cells.clear(len(cells))

        string_pages = map_in_threads(
            load_strings, self._split_elements(self._strings_member, "si")
        )
        with make_spill_directory() as directory:
            strings = _SharedStrings(string_pages, directory)
            for cells in map_in_threads(load_cells, self._split_elements(member, "row")):
                yield pl.DataFrame(map(strings.resolve_indices, cells))

    def _split_elements(self, member: str | None, tag: str) -> Iterator[bytes]:
        """Yield runs of the complete `tag` elements in `member`, of about a block each."""
        pending, end_tag = b"", b""
        for block in self._archive.iter_blocks(member) if member else []:
            pending += block
            if not end_tag and (start := re.search(rb"<((\w+:)?%b)[\s/>]" % tag.encode(), pending)):
                pending, end_tag = pending[start.start() :], b"</%b>" % start[1]
            if end_tag and (end := pending.rfind(end_tag)) >= 0:
                yield pending[: end + len(end_tag)]
                pending = pending[end + len(end_tag) :]
            if len(pending) > limits.MAX_DOCUMENT_BYTES:
                raise limits.make_size_error(self._archive.path, "a row", limits.MAX_DOCUMENT_BYTES)


def _mark_shared_cells(rows: bytes) -> bytes:
    """Return `rows` with each reference to a shared string as _INDEX_PREFIX and its index."""
    prefix = _INDEX_PREFIX.encode()
    rows = rows.replace(b' t="s"><v>', b' t="str"><v>' + prefix)  # faster than the pattern
    return _SHARED_CELL.sub(rb' t="str"\1' + prefix, rows)


class _SharedStrings:
    """A workbook's string table, which is parsed as far as needed and spilled to `directory`."""

    def __init__(self, pages: Iterable[pl.DataFrame], directory: str) -> None:
        self._pages, self._directory = iter(pages), directory
        self._paths: list[Path] = []
        self._offsets = [0]
        self._read_page = lru_cache(_CACHED_PAGE_COUNT)(pl.read_parquet)

    def resolve_indices(self, cells: pl.Series) -> pl.Series:
        """Return `cells` with each marked index replaced by its string."""
        if (rows := cells.str.starts_with(_INDEX_PREFIX).arg_true()).is_empty():
            return cells
        indices = cells[rows].str.slice(1).str.strip_chars().cast(pl.UInt32).to_numpy()
        while self._offsets[-1] <= indices.max():
            if (page := next(self._pages, None)) is None:
                raise EOFError
            self._paths.append(write_spill_file(page, self._directory))
            self._offsets.append(self._offsets[-1] + len(page))
        page_indices = np.searchsorted(self._offsets, indices, side="right") - 1
        cells = cells.rechunk().clone()
        for page_index in np.unique(page_indices):
            mask = page_indices == page_index
            strings = self._read_page(self._paths[page_index], glob=False).to_series()
            cells.scatter(rows.filter(mask), strings[indices[mask] - self._offsets[page_index]])
        return cells


def check_sheet_dimensions(xml: bytes, path: Path) -> None:
    """Reject a sheet that spans over MAX_SHEET_CELLS, since fastexcel loads a dense grid."""
    content = pl.Series([xml.decode(errors="replace")])
    if not content.str.contains(_DISTANT_REFERENCE).any():
        return
    if (tags := content.str.extract_all(_CELL_TAG).explode().drop_nulls()).is_empty():
        return
    references = tags.str.extract_groups(r"""\sr=["']([A-Za-z]+)([0-9]+)""").struct.unnest()
    width = max(map(_parse_column_letters, references[:, 0].unique()))
    if width * (np.ptp(references[:, 1].cast(pl.Int64).to_numpy()) + 1) > limits.MAX_SHEET_CELLS:
        raise LookalikeError(
            f"{path}: a sheet spans more than the limit of {limits.MAX_SHEET_CELLS:,} "
            "cells. Delete stray cells far from the data, or save the sheet as CSV."
        )


def _parse_column_letters(letters: str) -> int:
    """Return the 1-based number of a spreadsheet column: 27 for `AA`."""
    return sum(26**power * (ord(letter) - 64) for power, letter in enumerate(letters.upper()[::-1]))
