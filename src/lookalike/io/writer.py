"""Writing of tables as CSV, Parquet, JSON lines, or Excel, SPSS or Stata files."""

import io
import os
import sys
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path

import polars as pl

from lookalike.core.errors import LookalikeError
from lookalike.core.files import convert_write_errors, validate_writable_path, write_atomically
from lookalike.io.spill import write_parquet_frames
from lookalike.io.statistical_files import (
    RULES_BY_SUFFIX,
    import_pyreadstat,
    write_statistical_file,
)
from lookalike.io.table import FORMULA_PREFIX_PATTERN

_SUFFIXES = (".csv", ".parquet", ".jsonl", ".xlsx", *RULES_BY_SUFFIX)
_SIGNED_NUMBER_PATTERN = r"^[+-]([0-9]+\.?[0-9]*|\.[0-9]+)([eE][+-]?[0-9]+)?$"


def validate_table_path(path: str | os.PathLike[str]) -> None:
    """Raise LookalikeError unless path is writable and has the suffix of a supported format."""
    validate_writable_path(path)
    if Path(path).suffix.lower() not in _SUFFIXES:
        raise LookalikeError(
            f"{path}: the name does not say which format to write. "
            f"End it with one of {', '.join(_SUFFIXES)}."
        )
    if Path(path).suffix.lower() in RULES_BY_SUFFIX:
        import_pyreadstat(path)


def write_table(
    frames: pl.DataFrame | Iterable[pl.DataFrame], path: str | os.PathLike[str] | None
) -> None:
    """Write frames with equal columns as one table: atomically to path, or as CSV to stdout."""
    chunks = iter([frames] if isinstance(frames, pl.DataFrame) else frames)
    if path is None:
        with convert_write_errors("to standard output"):
            _write_csv(chunks, _write_stdout)
        return
    validate_table_path(path)
    suffix = Path(path).suffix.lower()
    with write_atomically(path) as temporary_path:
        if suffix == ".parquet":
            write_parquet_frames(chunks, temporary_path)
        elif suffix == ".xlsx":
            from lookalike.io.excel_writer import write_workbook

            write_workbook(chunks, temporary_path)
        elif suffix in RULES_BY_SUFFIX:
            write_statistical_file(chunks, temporary_path, suffix)
        elif suffix == ".csv":
            with temporary_path.open("wb") as file:
                _write_csv(chunks, file.write)
        else:
            with temporary_path.open("wb") as file:
                file.writelines(chunk.write_ndjson().encode() for chunk in chunks)


def _write_stdout(data: bytes) -> None:
    """Write UTF-8 data to stdout, bypassing its text encoding if it has a binary buffer."""
    sys.stdout.flush()
    if hasattr(sys.stdout, "buffer"):
        view = memoryview(data)
        while view:  # An unbuffered stream may write only a part.
            view = view[sys.stdout.buffer.write(view) :]
    else:
        sys.stdout.write(data.decode())
    sys.stdout.flush()


def _write_csv(chunks: Iterator[pl.DataFrame], write: Callable[[bytes], object]) -> None:
    """Pass each chunk to `write` as CSV, with one header and with formulas escaped."""
    for index, chunk in enumerate(chunks):
        texts = [c for c in chunk if c.dtype in (pl.String, pl.Categorical, pl.Enum)]
        chunk = chunk.with_columns(_escape_formulas(column.cast(pl.String)) for column in texts)
        chunk.columns = _escape_formulas(pl.Series(chunk.columns, dtype=pl.String)).to_list()
        buffer = io.BytesIO()
        chunk.write_csv(buffer, include_header=index == 0)
        write(buffer.getvalue())


def _escape_formulas(cells: pl.Series) -> pl.Series:
    """Prefix an apostrophe to the cells that a spreadsheet would evaluate as formulas."""
    is_formula = cells.str.contains(f"^{FORMULA_PREFIX_PATTERN}")
    if not is_formula.any():
        return cells
    is_formula = (is_formula & ~cells.str.contains(_SIGNED_NUMBER_PATTERN)).fill_null(False)
    return ("'" + cells).zip_with(is_formula, cells).alias(cells.name)
