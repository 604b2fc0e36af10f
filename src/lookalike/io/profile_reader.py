"""Reading of saved profiles: a table that `predict` wrote, or a directory of PAN predictions."""

from typing import Any

import polars as pl

from lookalike.io import columns, profile_schema
from lookalike.io.author_ids import normalize_author_ids
from lookalike.io.formats.pan_truth import TRAITS
from lookalike.io.label_parsing import parse_labels
from lookalike.io.options import ReadOptions
from lookalike.io.pan_predictions import read_pan_predictions
from lookalike.io.sources import Source, find_sources
from lookalike.io.statistics import ReadStatistics
from lookalike.io.table import cast_author_ids, cast_to_strings


def read_profiles(source: Any) -> pl.DataFrame:
    """Return a profile table. Columns that are known to be numeric are parsed; others are text."""
    sources = find_sources(source, ReadOptions(), ReadStatistics())
    return pl.concat(map(_read_source, sources), how="diagonal_relaxed")


def _read_source(source: Source) -> pl.DataFrame:
    """Return one source's profiles, with normalized ids and column names."""
    numeric_names = {"words", *profile_schema.DIAGNOSTIC_COLUMNS}
    if source.format == "pan":
        frame, location = read_pan_predictions(source.paths), str(source.paths[0].parent)
        decimal_comma = False
        numeric_names.update(TRAITS)
    else:
        table = source.open_table(ReadOptions(), ReadStatistics())
        frame, location = table.read_columns(table.columns), table.name
        decimal_comma = table.decimal_comma
    raw_ids = frame.drop_in_place(columns.find_author_column(frame.columns, location, ["author"]))
    ids, _ = normalize_author_ids(cast_author_ids(raw_ids, location), lambda: location)
    names = [profile_schema.restore_column_name(name, frame.columns) for name in frame.columns]
    frame.columns = columns.deduplicate_column_names(names)
    for name, kind in profile_schema.infer_target_kinds(frame.columns).items():
        target = profile_schema.TargetColumns.from_table(frame, name)
        numeric = [target.values, target.low, target.high]
        if kind == "category":
            numeric = [*target.probabilities.values()]
        numeric_names.update(column.name for column in numeric if column is not None)

    def parse_column(column: pl.Series) -> pl.Series:
        if column.dtype.is_numeric():
            return column
        cells = cast_to_strings(column, location).replace("", None)
        if column.name not in numeric_names:
            return cells
        numbers = cells.cast(pl.Float64, strict=False)
        if numbers.null_count() == cells.null_count():
            return numbers
        return parse_labels(cells, "number", (), decimal_comma, location)

    return pl.DataFrame([ids.alias("author"), *map(parse_column, frame)]).filter(ids != "")
