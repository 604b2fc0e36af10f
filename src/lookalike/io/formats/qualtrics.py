"""Qualtrics exports: tables with extra header rows, preview responses and respondent metadata."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace

import polars as pl

from lookalike.core.definitions import defer_pattern
from lookalike.io.columns import normalize_column_name
from lookalike.io.options import to_string_list
from lookalike.io.rows import drop_rows
from lookalike.io.statistics import ReadStatistics
from lookalike.io.table import Table, cast_to_strings

_METADATA_COLUMN = defer_pattern(
    r"status|ipaddress|recipient.*|location(latitude|longitude|accuracy)|(start|end|recorded)date"
    r"|progress|finished|duration\(inseconds\)|external(data)?reference|distributionchannel"
    r"|userlanguage|responseset|emailaddress"
)
_EXCLUSION_PATTERNS = {
    # 1 is a preview and 2 a test; 8 is spam, alone or added to another code.
    "status": r"(?i)preview|spam|survey test|^(1|2|8|9|12|17)(\.0)?$",
    "distributionchannel": r"(?i)^(preview|test)$",
}


def filter_responses(table: Table, statistics: ReadStatistics) -> Table:
    """Return a Qualtrics export without previews, spam and metadata; other tables unchanged."""
    keys = list(map(normalize_column_name, table.columns))
    if is_legacy := is_legacy_header(table.columns, table.first_row):
        # The second header row names the columns V1 to V10.
        for index, cell in enumerate(table.first_row[: len(keys)]):
            if re.fullmatch("v([1-9]|10)", keys[index]):
                keys[index] = "recipient" if cell == "Name" else normalize_column_name(cell)
    names = dict(zip(keys, table.columns, strict=True))
    if not (id_column := names.get("responseid")):
        return table
    patterns = {names[key]: pattern for key, pattern in _EXCLUSION_PATTERNS.items() if key in names}

    def read_chunks(columns: list[str]) -> Iterator[pl.DataFrame]:
        is_export = False
        chunks = table.read_chunks(to_string_list([*columns, id_column, *patterns]))
        for index, chunk in enumerate(chunks):
            ids = cast_to_strings(chunk[id_column], table.name).fill_null("")
            is_export = is_export or ids.str.starts_with("R_").any()
            if index == 0 and len(ids) and _is_question_row(ids[0], is_export):
                chunk, is_export = chunk[1:], True
            for name, pattern in patterns.items() if is_export else []:
                is_excluded = cast_to_strings(chunk[name], table.name).str.contains(pattern)
                chunk = drop_rows(chunk, is_excluded, "survey previews and spam", statistics)
            yield chunk

    # A blank name hides a column, and keeps the numbers of the others.
    pairs = zip(keys, table.columns, strict=True)
    return replace(
        table,
        description=f"Qualtrics {table.description}",
        columns=["" if _METADATA_COLUMN.fullmatch(key) else name for key, name in pairs],
        read_chunks=read_chunks,
        id_column=table.id_column or (id_column if is_legacy else None),
        date_column=names.get("recordeddate") or names.get("enddate"),
    )


def is_legacy_header(row: Sequence[str], next_row: Sequence[str]) -> bool:
    """Return whether two rows are the header of a legacy export: `V1` over `ResponseID`."""
    pairs = zip(row, next_row, strict=False)
    return any(
        a.strip().lower() == "v1" and normalize_column_name(b) == "responseid" for a, b in pairs
    )


def _is_question_row(id_cell: str, has_response_ids: bool) -> bool:
    """Return whether `id_cell` is in the row of question texts, which may be in any language."""
    is_english_label = normalize_column_name(id_cell) == "responseid"
    return is_english_label or (has_response_ids and not re.search("^R_|[0-9]", id_cell))
