"""Dictionaries with a row per term and a column per category, such as LIWC-22's `.dicx`."""

import re
from typing import NamedTuple

import polars as pl

from lookalike.features.lexicons.files import LexiconFile, is_workbook
from lookalike.features.lexicons.formats.weighted import (
    COLUMN_ALIASES,
    INTERCEPT_TERM,
    parse_weights,
)
from lookalike.io.columns import normalize_column_name
from lookalike.io.table import HEADER_SEARCH_ROWS

_LIWC_TERM_COLUMN = "dicterm"
_TERM_COLUMNS = {_LIWC_TERM_COLUMN, "entry", *COLUMN_ALIASES["term"]}
_MARKS = ["x", "×", "✓", "✔", "y", "yes", "true"]
_EMPTY_CELLS = ["", "-", "n", "no", "false", "na", "nan"]


class CategoryTable(NamedTuple):
    """Rows of term, category and score; all categories in order; and whether LIWC's rules apply."""

    entries: pl.DataFrame
    categories: list[str]
    is_liwc: bool


def read_category_columns(file: LexiconFile) -> CategoryTable | None:
    """Return the dictionary in `file`, or None if it does not have a column per category."""
    header = _find_header(file)
    keys = list(map(normalize_column_name, header))
    is_dicx = _LIWC_TERM_COLUMN in keys
    if len(header) < 2 or (not is_dicx and _has_row_per_category(keys)):
        return None
    term = header.pop(next(index for index, key in enumerate(keys) if key in _TERM_COLUMNS))
    names = {f"category {index}": name for index, name in enumerate(header)}
    table = file.read_columns({"term": [term]} | {key: [name] for key, name in names.items()})
    rows = table.unpivot(index=["row", "term"], variable_name="category", value_name="score")
    cell = pl.col("score").str.to_lowercase()
    rows = rows.filter(~cell.is_in(_EMPTY_CELLS)).sort("row", maintain_order=True)
    score = pl.when(cell.is_in(_MARKS)).then(pl.lit("1")).otherwise("score")
    rows = rows.with_columns(pl.col("category").replace(names), score=score)
    entries = parse_weights(file, file.require_rows(rows, "term, a mark or weight per category"))
    entries = entries.filter(pl.col("score") != 0)
    has_stems = entries["term"].str.contains(r"\w\*$").any()
    is_liwc = is_dicx or has_stems or (entries["score"] == 1).all()
    categories = list(dict.fromkeys([*header, *entries["category"].unique(maintain_order=True)]))
    return CategoryTable(entries, categories, is_liwc and INTERCEPT_TERM not in entries["term"])


def _has_row_per_category(keys: list[str]) -> bool:
    """Return whether a normalized header has a category or a weight column."""
    return not {*COLUMN_ALIASES["category"], *COLUMN_ALIASES["score"]}.isdisjoint(keys)


def _find_header(file: LexiconFile) -> list[str]:
    """Return the non-blank cells of the first row that has a term column and another; else none."""

    def is_header(cells: list[str]) -> bool:
        has_term = not _TERM_COLUMNS.isdisjoint(map(normalize_column_name, cells))
        return has_term and sum(map(bool, cells)) > 1

    separators = [","]
    if not is_workbook(file):
        lines = file.read_lines()[:HEADER_SEARCH_ROWS].str.replace_all('"', "")
        header_line = next((line for line in lines if is_header(re.split(r"[,;\t|]", line))), "")
        separators = [char for char in "\t;,|" if is_header(header_line.split(char))]
    rows = file.read_cells(separators[0])[:HEADER_SEARCH_ROWS] if separators else []
    return next(([cell for cell in row if cell] for row in rows if is_header(row)), [])
