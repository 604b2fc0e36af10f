"""Excel workbooks."""

import re
from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial
from itertools import chain, repeat
from pathlib import Path
from typing import Any

import polars as pl

from lookalike.core.errors import LookalikeError, ParameterError
from lookalike.core.events import format_parameter
from lookalike.core.formatting import format_truncated_list
from lookalike.io.archives import is_zip, open_archive
from lookalike.io.columns import deduplicate_column_names, find_column, score_header
from lookalike.io.formats.base import Reader, ReadRequest
from lookalike.io.formats.excel_pages import WORKBOOK_FILE, PagedWorkbook, check_sheet_dimensions
from lookalike.io.formats.headers import find_header_row, select_data_rows
from lookalike.io.private_messages import is_private_section
from lookalike.io.streams import read_file_bytes, read_head, translate_read_errors
from lookalike.io.table import HEADER_SEARCH_ROWS, Table

# The decompressed size above which a workbook is read in pages.
_MAX_WHOLE_BYTES = 16_000_000

# Takes a sheet's name, and yields its cells as frames of strings.
_CellReader = Callable[[str], Iterator[pl.DataFrame]]


def _open_best_sheet(request: ReadRequest, header_score: int) -> Table:
    """Open the first sheet whose `score_header` is `header_score`, else the highest scoring."""
    path, options = request.path, request.options
    names, iter_cells = _open_workbook(request)
    sheets: list[Table] = []
    public_first = sorted(names, key=is_private_section)
    for name in (
        public_first if options.sheet is None else [_find_sheet(options.sheet, names, path)]
    ):
        location = f"{path}, sheet {name!r}"
        if options.sheet is None and len(names) > 1:
            other_names = format_truncated_list((repr(n) for n in names if n != name), 10)
            location += f" (not {other_names}: see {format_parameter('sheet')})"
        if table := _build_table(iter_cells(name), location, request):
            table = replace(table, section=name)
            if score_header(table.columns, options) == header_score:
                return table
            sheets.append(table)
    if not sheets:
        raise LookalikeError(f"{path} is empty. It needs a header and a row for each text.")
    return max(sheets, key=lambda sheet: score_header(sheet.columns, options))


def _open_workbook(request: ReadRequest) -> tuple[list[str], _CellReader]:
    """Return the names of the sheets, and the function that reads one."""
    import fastexcel

    path, advance = request.path, request.statistics.advance_progress
    errors = (fastexcel.FastExcelError, RuntimeError, pl.exceptions.PolarsError)

    def iter_whole_sheet(name: str) -> Iterator[pl.DataFrame]:
        with translate_read_errors(path, *errors):
            yield _load_text_cells(workbook, name)

    def iter_sheet_pages(name: str) -> Iterator[pl.DataFrame]:
        def load_page(data: bytes) -> pl.DataFrame:
            return _load_text_cells(fastexcel.read_excel(data), name)

        with open_archive(path, advance) as archive, translate_read_errors(path, *errors):
            yield from PagedWorkbook(archive).iter_cells(name, load_page)

    if is_zip(read_head(path, 4)):
        with open_archive(path) as archive:
            if archive.content_bytes > _MAX_WHOLE_BYTES and archive.find_members(WORKBOOK_FILE):
                return list(PagedWorkbook(archive).sheet_members), iter_sheet_pages
            for name in archive.find_members(re.compile(r".*\.xml")):
                check_sheet_dimensions(archive.read(name), path)
    with translate_read_errors(path, *errors):
        workbook = fastexcel.read_excel(read_file_bytes(path, advance))
        return workbook.sheet_names, iter_whole_sheet


def load_sheet(workbook: Any, sheet: str | int, dtype: str) -> pl.DataFrame:
    """Return all rows of a fastexcel sheet as `dtype`, with null where a cell does not convert."""
    return workbook.load_sheet(sheet, header_row=None, dtypes=dtype).to_polars()


def _load_text_cells(workbook: Any, sheet: str) -> pl.DataFrame:
    """Return a sheet as strings, with `.0` appended to numbers that have lost digits."""
    cells = load_sheet(workbook, sheet, "string")
    # A numeric cell keeps 15 digits. Written as a float, a longer number is rejected as an id.
    long_masks = [column.str.contains(r"^-?[0-9]{16,}$") for column in cells]
    if not any(mask.any() for mask in long_masks):
        return cells
    is_number = load_sheet(workbook, sheet, "boolean").select(pl.all().is_not_null())
    return cells.with_columns(
        pl.when(mask & is_number[mask.name]).then(pl.col(mask.name) + ".0").otherwise(mask.name)
        for mask in long_masks
    )


def _build_table(
    pages: Iterator[pl.DataFrame], location: str, request: ReadRequest
) -> Table | None:
    """Return the rows of `pages` below the detected header; None if there are no cells."""
    if (cells := next((page for page in pages if not page.is_empty()), None)) is None:
        return None
    first_rows = cells.head(HEADER_SEARCH_ROWS).fill_null("").rows()
    header_index = find_header_row(first_rows, location, request.options)
    columns = deduplicate_column_names(cells.row(header_index))

    def name_columns(page: pl.DataFrame) -> pl.DataFrame:
        padding = repeat(pl.Series(dtype=pl.String).clear(len(page)))
        return pl.DataFrame(dict(zip(columns, chain(page, padding), strict=False)))

    chunks = map(name_columns, chain([cells[header_index + 1 :]], pages))
    read = partial(select_data_rows, chunks, location=location, statistics=request.statistics)
    first_row = next(iter(first_rows[header_index + 1 :]), ())
    return Table(location, "Excel", columns, read, first_row=first_row)


def _find_sheet(sheet: str | int, names: list[str], path: Path) -> str:
    """Return the one of `names` that `sheet` selects by name or by 1-based number."""
    names_by_number = {str(number): name for number, name in enumerate(names, 1)}
    if name := find_column(str(sheet), names, str(path)) or names_by_number.get(str(sheet)):
        return name
    expected = f"one of {format_truncated_list(map(repr, names), 20)}"
    raise ParameterError(
        f"{path} has no sheet {sheet!r}", parameter="sheet", value=sheet, expected=expected
    )


READER = Reader(
    # Posts have an author and a text column; labels and profiles have only the first.
    read_posts=partial(_open_best_sheet, header_score=2),
    open_table=partial(_open_best_sheet, header_score=1),
    is_matching_file=lambda sample: (
        sample.head.startswith(b"\xd0\xcf\x11\xe0")
        and sample.suffix not in (".doc", ".ppt", ".msg")
    ),
    is_matching_archive=lambda archive: bool(archive.find_members(WORKBOOK_FILE)),
)
