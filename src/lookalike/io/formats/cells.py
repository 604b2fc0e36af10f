"""Small in-memory tables, such as lexicons, as rows of strings with no header detection."""

import io

from lookalike.io.formats.delimited import Dialect, parse_records
from lookalike.io.formats.excel import load_sheet
from lookalike.io.streams import translate_read_errors


def parse_delimited_cells(text: str, location: str, separator: str = ",") -> list[list[str]]:
    """Return the stripped cells of every CSV or TSV row. Rows may be empty or differ in length."""
    # A TSV file may quote its cells, or have a cell that is a single quote character.
    is_quoted = separator != "\t" or not any(
        cell.count('"') % 2 for line in text.split("\n") for cell in line.split("\t")
    )
    dialect, rows = Dialect(location, separator, is_quoted), []
    for row_number, cells in parse_records(io.StringIO(text), dialect):
        if "\n" in (content := "".join(cells)) and separator in content:
            raise dialect.make_unclosed_quote_error(row_number)  # Two stray quotes enclose rows.
        rows.append([cell.strip() for cell in cells])
    return rows


def parse_workbook_cells(data: bytes, location: str) -> list[list[str]]:
    """Return the stripped cells of every row in the first sheet of an xlsx, xls or ods file."""
    import fastexcel

    with translate_read_errors(location, fastexcel.FastExcelError):
        cells = load_sheet(fastexcel.read_excel(data), 0, "string")
    return [[(cell or "").strip() for cell in row] for row in cells.iter_rows()]
