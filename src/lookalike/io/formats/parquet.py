"""Parquet tables."""

import shutil
import tempfile
from collections.abc import Iterator
from pathlib import Path

import polars as pl

from lookalike.io.formats.base import Reader, ReadRequest
from lookalike.io.spill import convert_spill_errors
from lookalike.io.streams import translate_read_errors
from lookalike.io.table import Table
from lookalike.io.virtual_paths import get_disk_path


def _scan_file(path: Path) -> pl.LazyFrame:
    """Return a lazy frame of the file, or of a temporary copy if it is a member of a zip."""
    if disk_path := get_disk_path(path):
        return pl.scan_parquet(disk_path.absolute(), glob=False)
    # The copy has no name, and exists until Polars closes its duplicate of the descriptor.
    with path.open("rb") as member, convert_spill_errors(), tempfile.TemporaryFile() as file:
        shutil.copyfileobj(member, file)
        file.seek(0)
        return pl.scan_parquet(file)


def count_rows(path: Path) -> int:
    """Return the row count from the file's metadata."""
    with translate_read_errors(path, pl.exceptions.PolarsError):
        return _scan_file(path).select(pl.len()).collect().item()


def open_table(request: ReadRequest) -> Table:
    """Return the file, or its `request.row_range`, as a lazy table."""
    path, row_range = request.path, request.row_range
    with translate_read_errors(path, pl.exceptions.PolarsError):
        scan = _scan_file(path)
        if row_range is not None:
            scan = scan.slice(row_range.start, len(row_range))
        columns = scan.collect_schema().names()

    def read_chunks(names: list[str]) -> Iterator[pl.DataFrame]:
        with translate_read_errors(path, pl.exceptions.PolarsError):
            yield from scan.select(pl.nth(list(map(columns.index, names)))).collect_batches()
            request.statistics.advance_progress(path.stat().st_size)

    return Table(str(path), "Parquet", columns, read_chunks)


READER = Reader(
    open_table=open_table,
    is_matching_file=lambda file: file.head.startswith(b"PAR1\x15") or file.suffix == ".parquet",
)
