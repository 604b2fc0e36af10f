"""The inspection of a dataset: what `inspect` finds, a preview, and the columns to choose from."""

import shutil
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Any

import polars as pl

from lookalike.analysis.inspection import summarize_input
from lookalike.apps.web.messages import MessageSink
from lookalike.apps.web.records import Dataset, Inspection
from lookalike.apps.web.uploads import validate_author_count
from lookalike.apps.web.workspace import Workspace
from lookalike.core.errors import LookalikeError
from lookalike.io.columns import AUTHOR_COLUMN_NAMES, normalize_column_name
from lookalike.io.options import ReadOptions, to_string_list
from lookalike.io.sources import Source, find_sources, open_label_tables
from lookalike.io.statistics import ReadStatistics
from lookalike.io.table import Table
from lookalike.io.virtual_paths import get_disk_path

_TABLE_FORMATS = ("delimited", "json", "excel", "parquet", "spss", "stata")
_MAX_TABLE_COUNT = 20
_PREVIEW_ROW_COUNT, _MAX_PREVIEW_COLUMN_COUNT = 5, 40


def inspect_dataset(dataset: Dataset, workspace: Workspace, sink: MessageSink) -> Dataset:
    """Return `dataset` with a new inspection. After an error, that still has the columns."""
    labels = dataset.labels_path
    # Label values are validated by each task, whose form has the fields that correct them.
    options = ReadOptions(**dataset.options, labels=labels, skips_default_targets=bool(labels))
    found: dict[str, Any] = {}
    try:
        sources = find_sources(dataset.source, options, ReadStatistics())
        table_sources = [each for each in sources if each.format in _TABLE_FORMATS]
        del table_sources[_MAX_TABLE_COUNT:]
        if len(sources) > 1 and not dataset.tables:
            dataset = replace(dataset, tables=_list_tables(dataset, table_sources, workspace, sink))
        table_sources = [each for each in table_sources if each.paths[0] != labels]
        found |= _read_post_preview(table_sources, options)
        if label_table := next(iter(open_label_tables(options)) if labels else iter([]), None):
            found["label_preview"] = _read_first_rows(label_table)
        summary = summarize_input(dataset.source, options)
        validate_author_count(summary.statistics.author_count)
        if not summary.word_count:
            raise LookalikeError(
                f"{dataset.name} contains no text. Check that it is the right file."
            )
        label_table = label_table or sources[0].open_embedded_labels()
        found["label_columns"] = _list_label_columns(label_table, summary.statistics)
        found["post_columns"] = to_string_list(filter(None, summary.statistics.post_columns))
        if len(sources) > 1 or found["preview"] is None:
            found["preview"] = summary.preview
        sections = {
            title: list(map(sink.strip_directories, lines))
            for title, lines in summary.sections.items()
        }
        if labels:
            sections["Labels"] = [f"{dataset.labels}: {', '.join(found['label_columns'])}"]
        found["summary"] = replace(summary, sections=sections)
    except LookalikeError as error:
        found["error"] = sink.strip_directories(str(error))
    return replace(dataset, inspection=Inspection(**found), messages=sink.messages)


def _list_tables(
    dataset: Dataset, sources: Sequence[Source], workspace: Workspace, sink: MessageSink
) -> dict[str, Path]:
    """Return the sources' files by name. A member of a zip is extracted, to serve as labels."""
    tables = {}
    for path in (source.paths[0] for source in sources):
        if not (disk_path := get_disk_path(path)):
            disk_path = workspace.create_upload_directory(dataset.id) / path.name
            with path.open("rb") as member, disk_path.open("wb") as output:
                shutil.copyfileobj(member, output)
        tables[sink.strip_directories(str(path))] = disk_path
    return tables


def _read_post_preview(sources: Sequence[Source], options: ReadOptions) -> dict[str, Any]:
    """Return the tables' `columns`, and the `sheets` and the `preview` of the first."""
    columns: list[str] = []
    preview, sheets = None, []
    for source in sources:
        with suppress(LookalikeError):  # `summarize_input` reports it.
            table = source.open_table(options, ReadStatistics())
            columns += filter(None, table.columns)
            if source is sources[0]:
                preview = _read_first_rows(table)
            if source is sources[0] and source.format == "excel":
                import fastexcel

                with source.paths[0].open("rb") as file:
                    sheets = fastexcel.read_excel(file.read()).sheet_names
    return {"columns": to_string_list(columns), "preview": preview, "sheets": sheets}


def _read_first_rows(table: Table) -> pl.DataFrame | None:
    """Return the first rows of a table's first columns; None if it has no row."""
    columns = list(filter(None, table.columns))[:_MAX_PREVIEW_COLUMN_COUNT]
    chunk = next(table.read_chunks(columns), None) if columns else None
    if chunk is None:
        return None
    return pl.DataFrame([chunk[name].head(_PREVIEW_ROW_COUNT) for name in columns])


def _list_label_columns(table: Table | None, statistics: ReadStatistics) -> list[str]:
    """Return the columns of a labels table, except for its author ids."""
    id_names = {"", "id", *map(normalize_column_name, statistics.id_columns.values())}
    id_names |= AUTHOR_COLUMN_NAMES
    columns = table.columns if table else []
    return [name for name in columns if normalize_column_name(name) not in id_names]
