"""Finding the header of a CSV file or worksheet, and removing repeated headers below it."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import pairwise

import polars as pl

from lookalike.core.errors import LookalikeError
from lookalike.io.columns import deduplicate_column_names, find_author_indices, score_header
from lookalike.io.formats.qualtrics import is_legacy_header
from lookalike.io.options import ReadOptions
from lookalike.io.statistics import ReadStatistics
from lookalike.io.table import FORMULA_PREFIX_PATTERN

_ESCAPED_FORMULA = f"^'{FORMULA_PREFIX_PATTERN}"


def find_header_row(rows: Sequence[Sequence[str]], location: str, options: ReadOptions) -> int:
    """Return the index of the header among a table's first `rows`, which may start with titles."""
    widths = [sum(bool(cell.strip()) for cell in row) for row in rows]
    if not any(widths):
        raise LookalikeError(f"{location} is empty. It needs a header and a row for each text.")
    for index, (row, next_row) in enumerate(pairwise(rows)):
        if is_legacy_header(row, next_row):
            return index
    candidates = [index for index, width in enumerate(widths) if width >= min(2, max(widths))]
    scores = {index: score_header(rows[index], options) for index in candidates}
    best_score = max(scores.values())
    header_index, *tied_indices = (index for index in candidates if scores[index] == best_score)
    # "Author, Jo" is a title if a wider header or a new table follows. "p1, user" is only data.
    for index in tied_indices if best_score else []:
        if index == candidates[-1]:  # A header has rows below it.
            break
        row, header = rows[index], rows[header_index]
        same_authors = find_author_indices(row, options) & find_author_indices(header, options)
        is_new_table = same_authors and not widths[index - 1] and row != header
        if is_new_table or widths[index] > max(widths[:index]):
            header_index = index
    return header_index


def select_data_rows(
    chunks: Iterable[pl.DataFrame], columns: list[str], location: str, statistics: ReadStatistics
) -> Iterator[pl.DataFrame]:
    """Yield `columns` of each chunk, without additional header rows and formula escapes."""
    for index, chunk in enumerate(chunks):
        second_row = chunk.row(1) if index == 0 and chunk.height > 1 else ()
        if any(cell and cell.startswith('{"ImportId"') for cell in second_row):
            chunk = chunk[2:]  # Qualtrics writes three header rows.
        chunk = _drop_repeated_headers(chunk, location, statistics)
        chunk = pl.DataFrame([chunk[name] for name in dict.fromkeys(columns)])
        is_escaped = chunk.select(pl.all().str.contains(_ESCAPED_FORMULA))
        yield pl.DataFrame(list(map(_unescape_formulas, chunk, is_escaped)))


def _drop_repeated_headers(
    chunk: pl.DataFrame, location: str, statistics: ReadStatistics
) -> pl.DataFrame:
    """Remove the header rows of concatenated files, each of which may start with a BOM."""
    names = [name for name in chunk.columns if not name.startswith(" ")]  # skip generated names
    if len(names) < 2:
        return chunk
    variants = [form.format(name) for name in names for form in ("{}", "\ufeff{}", '\ufeff"{}"')]
    if not (is_candidate := chunk[names[0]].is_in(variants)).any():
        return chunk
    candidates, indices = is_candidate.arg_true(), []
    for index, cells in zip(candidates, chunk[candidates].iter_rows(), strict=True):
        header = deduplicate_column_names(cell and cell.strip('\ufeff"') for cell in cells)
        if header == chunk.columns:
            indices.append(index)
        elif set(names) <= set(header):
            raise LookalikeError(
                f"{location} has a second header, with the columns in another order. "
                "Give the files that it was concatenated from instead."
            )
    statistics.record_skipped("repeats of the header", len(indices))
    return chunk.remove(pl.int_range(pl.len()).is_in(indices)) if indices else chunk


def _unescape_formulas(column: pl.Series, is_escaped: pl.Series) -> pl.Series:
    """Remove the apostrophe that `write_table` puts before a cell that looks like a formula."""
    if not is_escaped.any():
        return column
    return column.rechunk().scatter(is_escaped.arg_true(), column.filter(is_escaped).str.slice(1))
