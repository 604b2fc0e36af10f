"""Writing of a table as an Excel workbook, row by row, with every text stored as text."""

import math
from collections.abc import Iterable
from datetime import date
from pathlib import Path
from typing import Any

import polars as pl
from xlsxwriter import Workbook
from xlsxwriter.exceptions import FileCreateError

from lookalike.core.errors import LookalikeError

MAX_ROW_COUNT, MAX_COLUMN_COUNT, MAX_CELL_LENGTH = 1_048_575, 16_384, 32_767
# Excel keeps 15 digits of a number.
_MAX_EXACT_INTEGER = 10**15 - 1
_OPTIONS = {
    "constant_memory": True,
    "use_zip64": True,
    "remove_timezone": True,
    "default_date_format": "yyyy-mm-dd hh:mm:ss",
}


def write_workbook(chunks: Iterable[pl.DataFrame], path: Path) -> None:
    """Write chunks with equal columns as one sheet. Raise LookalikeError past Excel's limits."""
    try:
        with Workbook(path, _OPTIONS) as workbook:
            sheet, row_count = workbook.add_worksheet(), 0
            sheet.freeze_panes(1, 0)
            for index, chunk in enumerate(chunks):
                _validate_size(chunk.width, MAX_COLUMN_COUNT, "columns")
                _validate_size(row_count + len(chunk), MAX_ROW_COUNT, "rows")
                if index == 0:
                    _write_row(sheet, 0, chunk.columns)
                for row_index, values in enumerate(chunk.iter_rows(), row_count + 1):
                    _write_row(sheet, row_index, values)
                row_count += len(chunk)
    except FileCreateError as error:
        raise error.args[0] from None  # the OSError, which the caller reports


def _validate_size(size: int, limit: int, unit: str) -> None:
    """Raise LookalikeError if size exceeds Excel's limit."""
    if size > limit:
        raise LookalikeError(
            f"An .xlsx file holds at most {limit:,} {unit}, and this table has more. Write a .csv"
            " or .parquet file instead."
        )


def _write_row(sheet: Any, row: int, values: Iterable[Any]) -> None:
    """Write one row's values by type. A null or NaN leaves its cell empty."""
    for column, value in enumerate(values):
        if isinstance(value, float):
            if math.isfinite(value):
                sheet.write_number(row, column, value)
        elif isinstance(value, bool):
            sheet.write_boolean(row, column, value)
        elif isinstance(value, int) and abs(value) <= _MAX_EXACT_INTEGER:
            sheet.write_number(row, column, value)
        elif isinstance(value, date):
            sheet.write_datetime(row, column, value)
        elif value is not None:
            _validate_size(len(text := str(value)), MAX_CELL_LENGTH, "characters in a cell")
            if text.startswith("<r>") and text.endswith("</r>"):
                # write_string would copy this text into the sheet as XML, without escaping it.
                sheet.write_rich_string(row, column, text[0], text[1], text[2:])
            else:
                sheet.write_string(row, column, text)
