"""A format-independent table of posts, labels or profiles."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import field
from typing import Any, Self

import polars as pl

from lookalike.core.definitions import array_dataclass
from lookalike.core.errors import LookalikeError
from lookalike.io.author_ids import make_rounded_id_error
from lookalike.io.columns import format_column_names

HEADER_SEARCH_ROWS = 30
# A spreadsheet evaluates a cell with this prefix, unless an apostrophe precedes it.
FORMULA_PREFIX_PATTERN = r"'*[=+\-@\t\r]"
# The id cell of a row of totals, or the end of a Markdown code block.
FOOTER_PATTERN = r"(?i)^\s*((grand )?total|sum|mean|average|```):?\s*$"


@array_dataclass
class Table:
    """An open table, with its `name` and a `description` of its format for messages.

    Attributes:
        read_chunks: Takes column names, and yields frames with at least those. Call it only once.
        decimal_comma: Whether `1,500` is certain to mean 1.5.
        kinds: `number` or `category`, for the label columns whose kind the format defines.
        opt_in_targets: The label columns that are targets only if requested by name.
        is_json: Whether read_chunks accepts names that are not in `columns`, and returns lists
            and objects as JSON text.
        id_column: The author column, if the format defines it.
        has_validated_labels: Whether the labels were already checked for identifiers and outliers.
        date_column: The column of the posts' dates, if the format defines it.
        first_row: The cells below the header of a CSV file or sheet, which may be a second header.
        section: The name of its sheet, or the keys of its list in JSON.
    """

    name: str
    description: str
    columns: list[str]
    read_chunks: Callable[[list[str]], Iterator[pl.DataFrame]]
    decimal_comma: bool = False
    kinds: dict[str, str] = field(default_factory=dict)
    opt_in_targets: tuple[str, ...] = ()
    is_json: bool = False
    id_column: str | None = None
    has_validated_labels: bool = False
    date_column: str | None = None
    first_row: Sequence[str] = ()
    section: str = ""

    @classmethod
    def from_frame(cls, frame: pl.DataFrame, name: str, description: str, **fields: Any) -> Self:
        """Wrap an in-memory frame as a table with one chunk."""
        return cls(name, description, frame.columns, lambda _: iter([frame]), **fields)

    def read_columns(self, columns: list[str]) -> pl.DataFrame:
        """Return all rows of these columns as one frame."""
        chunks = [c.select(map(c.get_column, columns)) for c in self.read_chunks(columns)]
        if not chunks:
            return pl.DataFrame(schema=dict.fromkeys(columns, pl.String))
        return pl.concat(chunks, how="vertical_relaxed")


def cast_to_strings(column: pl.Series, location: str) -> pl.Series:
    """Return a column of any scalar type as String, with null for NaN."""
    if column.dtype == pl.String:
        return column
    if not column.dtype.is_nested():
        with suppress(pl.exceptions.PolarsError):
            return (column.fill_nan(None) if column.dtype.is_float() else column).cast(pl.String)
    raise LookalikeError(
        f"{location}: column {format_column_names([column.name])} holds {column.dtype.base_type()} "
        "values, not text or numbers. Choose another column, or convert this one."
    )


def cast_author_ids(column: pl.Series, location: str) -> pl.Series:
    """Return ids as String. Raise an error if Float32 cannot have stored them exactly."""
    if column.dtype == pl.Float32 and (column.fill_nan(None).abs() >= 2**24).any():
        raise make_rounded_id_error(f"{location}, column {column.name!r}", str(column.max()))
    return cast_to_strings(column, location)
