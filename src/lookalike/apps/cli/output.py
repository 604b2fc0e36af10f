"""Results on standard output: a table on a terminal, CSV when piped, JSON on request."""

import json
import sys
from collections.abc import Callable, Iterable, Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from lookalike.apps.cli.console import escape_control_characters
from lookalike.core.events import log_info
from lookalike.core.formatting import format_number

if TYPE_CHECKING:
    import polars as pl

JSON_VERSION = 1
MAX_TERMINAL_ROWS = 200
METRICS_LEGEND = (
    "low and high bound a 95% interval. baseline is the score of the best constant prediction;"
    " for ece and coverage it is the ideal value, and for a class's precision, recall and f1,"
    " its share of the authors."
)


def print_json(result: Mapping[str, Any]) -> None:
    """Print `result` as one JSON object, with the schema version."""
    click.echo(json.dumps({"version": JSON_VERSION, **result}, indent=2, allow_nan=False))


def print_text(text: str) -> None:
    """Print `text` with its control characters escaped."""
    click.echo(escape_control_characters(text))


def print_table(
    chunks: "Iterable[pl.DataFrame]",
    format_for_terminal: "Callable[[pl.DataFrame], pl.DataFrame]" = lambda table: table,
) -> None:
    """Print a table: all of it as CSV if piped, else its first rows, reformatted."""
    import polars as pl

    from lookalike.io.writer import write_table

    if not sys.stdout.isatty():
        write_table(chunks, None)
        return
    head, row_count = [], 0
    for chunk in chunks:
        if row_count < MAX_TERMINAL_ROWS:
            head.append(chunk.head(MAX_TERMINAL_ROWS - row_count))
        row_count += len(chunk)
    _draw_table(format_for_terminal(pl.concat(head)))
    if row_count > MAX_TERMINAL_ROWS:
        log_info(f"These are {MAX_TERMINAL_ROWS} of {row_count:,} rows. -o FILE saves them all.")


def save_table(chunks: "Iterable[pl.DataFrame]", path: Path, description: str) -> None:
    """Write a table to `path`, and log that the `description`, such as `profiles`, is written."""
    from lookalike.io.writer import write_table

    write_table(chunks, path)
    log_info(f"Wrote the {description} to {path}.")


def _draw_table(frame: "pl.DataFrame") -> None:
    """Draw `frame` on the terminal with Rich, treating every cell as plain text."""
    from rich import box
    from rich.console import Console
    from rich.table import Table
    from rich.text import Text

    table = Table(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False, collapse_padding=True)
    for name, dtype in frame.schema.items():
        header = Text(escape_control_characters(name))
        table.add_column(header, justify="right" if dtype.is_numeric() else "left", overflow="fold")
    for row in frame.iter_rows():
        table.add_row(*(Text(escape_control_characters(format_cell(value))) for value in row))
    Console().print(table)


def format_cell(value: object) -> str:
    """Return a table cell's text: a float rounded for display, and None as an empty string."""
    if isinstance(value, float):
        return format_number(value)
    return "" if value is None else str(value)


def print_scores(scores: Mapping[str, dict[str, Any]]) -> None:
    """Print named score objects, such as `new_people` and `random_split`, as one table."""
    import polars as pl

    from lookalike.analysis.evaluation.scoring import build_score_table, select_distinct_scores

    print_table(
        build_score_table(score, per_class=False).select(pl.lit(name).alias("tested_on"), pl.all())
        for name, score in select_distinct_scores(scores).items()
    )
    log_info(METRICS_LEGEND)
