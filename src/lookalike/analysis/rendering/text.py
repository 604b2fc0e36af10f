"""Plain-text formatting of feature names and tables."""

import polars as pl

from lookalike.features.ngrams import BOUNDARY_TOKEN


def format_feature_name(name: str) -> str:
    """Return a display name: `term:my wife` is `“my wife”`; a boundary bigram is `“hi” first`."""
    kind, _, term = name.partition(":")
    if kind != "term":
        return name.replace(":", ": ", 1)
    if term.startswith(f"{BOUNDARY_TOKEN} "):
        return f"“{term.removeprefix(f'{BOUNDARY_TOKEN} ')}” first"
    if term.endswith(f" {BOUNDARY_TOKEN}"):
        return f"“{term.removesuffix(f' {BOUNDARY_TOKEN}')}” last"
    return f"“{term}”"


def format_table(table: pl.DataFrame) -> str:
    """Return `table` with its header as left-aligned columns of text."""
    rows = [table.columns, *([str(cell) for cell in row] for row in table.iter_rows())]
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    return "\n".join("  ".join(map(str.ljust, row, widths)).rstrip() for row in rows)
