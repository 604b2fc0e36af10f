"""Writing of SPSS (`.sav`) and Stata (`.dta`) files, and the library that also reads them."""

import re
import unicodedata
from collections.abc import Iterable
from pathlib import Path
from typing import Any, NamedTuple

import polars as pl

from lookalike.core.errors import LookalikeError

# Marks a file whose variable labels are the original column names.
FILE_LABEL = "Written by lookalike"
_MAX_EXACT_INTEGER = 2**53


class FileRules(NamedTuple):
    """A statistics package's limits. Lengths are in bytes, and `reserved_names` is a pattern."""

    max_name_length: int
    max_label_length: int
    max_column_count: float
    reserved_names: str


RULES_BY_SUFFIX = {
    ".sav": FileRules(64, 255, float("inf"), "(?i)all|and|by|eq|ge|gt|le|lt|ne|not|or|to|with"),
    ".dta": FileRules(32, 80, 32_767, r"byte|double|float|if|in|int|long|str(\d+|L)|using|with"),
}


def import_pyreadstat(location: object) -> Any:
    """Return the module pyreadstat, or raise LookalikeError with the command that installs it."""
    try:
        import pyreadstat
    except ImportError as error:
        raise LookalikeError(
            f"{location}: SPSS and Stata files need the extra `stats`. In the repository, run:"
            " pip install '.[stats]'"
        ) from error
    return pyreadstat


def build_variable_names(columns: Iterable[str], rules: FileRules) -> list[str]:
    """Return valid ASCII variable names that differ in more than case. Valid names are kept."""
    stems = {column: _build_name_stem(column, rules) for column in columns}
    names, used, counters = {}, set(), dict.fromkeys(map(str.lower, stems.values()), 1)
    for column in sorted(stems, key=lambda column: stems[column] != column):
        name = stem = stems[column]
        while name.lower() in used:
            counters[stem.lower()] += 1
            suffix = f"_{counters[stem.lower()]}"
            name = stem[: rules.max_name_length - len(suffix)] + suffix
        names[column] = name
        used.add(name.lower())
    return [names[column] for column in stems]


def _build_name_stem(column: str, rules: FileRules) -> str:
    """Return column without accents and with `_` for other characters, as a valid name."""
    letters = (c for c in unicodedata.normalize("NFKD", column) if not unicodedata.combining(c))
    stem = re.sub(r"[^A-Za-z0-9_]+", "_", "".join(letters)).strip("_")
    if not stem[:1].isalpha() or re.fullmatch(rules.reserved_names, stem):
        stem = f"v_{stem}"
    return stem[: rules.max_name_length].rstrip("_")


def write_statistical_file(chunks: Iterable[pl.DataFrame], path: Path, suffix: str) -> None:
    """Write chunks in the format that suffix names, with the column names as variable labels."""
    pyreadstat, rules, frames = import_pyreadstat(suffix), RULES_BY_SUFFIX[suffix], []
    for chunk in chunks:
        if chunk.width > rules.max_column_count:
            raise LookalikeError(
                f"A {suffix} file holds at most {rules.max_column_count:,} columns, and this table"
                f" has {chunk.width:,}. Write a .csv or .parquet file instead."
            )
        frames.append(chunk)
    table = pl.concat(frames)
    names = build_variable_names(table.columns, rules)
    labels = [c.encode()[: rules.max_label_length].decode(errors="ignore") for c in table.columns]
    write_file = pyreadstat.write_sav if suffix == ".sav" else pyreadstat.write_dta
    variables = pl.DataFrame(dict(zip(names, map(_cast_variable, table), strict=True)))
    try:
        write_file(variables, str(path), file_label=FILE_LABEL, column_labels=labels)
    except (pyreadstat.ReadstatError, pyreadstat.PyreadstatError) as error:
        raise LookalikeError(
            f"Could not write the {suffix} file: {error}. Write a .csv or .parquet file instead."
        ) from error


def _cast_variable(column: pl.Series) -> pl.Series:
    """Return column as numbers, dates or strings. Both packages store a missing string as ""."""
    if column.dtype.is_integer() and (column.cast(pl.Float64).abs() >= _MAX_EXACT_INTEGER).any():
        column = column.cast(pl.String)
    if column.dtype.is_numeric() or column.dtype == pl.Boolean:
        return column.cast(pl.Float64)
    if column.dtype in (pl.Date, pl.Datetime):
        return column
    return pl.Series(
        ["" if value is None else str(value) for value in column.to_list()], dtype=pl.String
    )
