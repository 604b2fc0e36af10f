"""PAN's truth files, whose fields have no header and differ from year to year."""

import re

import polars as pl

from lookalike.core.definitions import defer_pattern
from lookalike.core.errors import LookalikeError
from lookalike.io.formats.base import FileSample, Reader, ReadRequest
from lookalike.io.streams import decode_text, read_file_bytes
from lookalike.io.table import Table

TRAITS = ("extroverted", "stable", "agreeable", "conscientious", "open")
GENDERS = {"f": "female", "m": "male", "female": "female", "male": "male"}
_MISSING_VALUES = ("", "xx", "xx-xx", "na", "n/a", "nan")
_AGE_GROUP = defer_pattern(r"(\d\d|xx)-(\d\d|xx)|\d\ds")
_LINE = defer_pattern(r"[^\s,;]+\s*(:::|[;,\t]\s*(f|m|female|male|bot|human)\s*([;,\t]|$))", re.I)


def is_matching_file(sample: FileSample) -> bool:
    """Return whether the file starts with a truth line, and uses `:::` or is named `truth*`."""
    has_signature = ":::" in sample.text or sample.path.stem.lower().startswith("truth")
    return has_signature and bool(_LINE.match(next(iter(sample.text.lstrip().splitlines()), "")))


def open_table(request: ReadRequest) -> Table:
    """Return the labels in lowercase, with column names inferred from the values."""
    path, advance = request.path, request.statistics.advance_progress
    text, _ = decode_text(read_file_bytes(path, advance), path, request.options.encoding)
    separator = next((separator for separator in (":::", ";", "\t") if separator in text), ",")
    rows: list[list[str]] = []
    for line_number, line in enumerate(text.splitlines(), 1):
        fields = [field.strip() for field in line.split(separator)]
        if not any(fields) or "gender" in fields[1:2]:  # blank, or a header added by the user
            continue
        rows.append(fields)
        if len(fields) != len(rows[0]) or len(fields) not in (2, 3, 8):
            raise LookalikeError(
                f"{path}, line {line_number}: this is not a line of a PAN truth file, such as "
                "id:::gender:::age, or it differs from the first line. Fix it."
            )
    if not rows:
        raise LookalikeError(f"{path} is empty. It needs a line for each author.")
    authors, *raw_columns = zip(*rows, strict=True)
    columns = [[cell.lower() for cell in column] for column in raw_columns]
    labels = {
        name: [None if cell in _MISSING_VALUES else cell for cell in column]
        for name, column in zip(_infer_column_names(columns), columns, strict=True)
    }
    schema = dict.fromkeys(["author", *labels], pl.String)
    frame = pl.DataFrame({"author": authors, **labels}, schema)
    if "gender" in labels:
        frame = frame.with_columns(pl.col("gender").replace({**GENDERS, "bot": None}))
    kinds = {name: "number" if name in (*TRAITS, "age") else "category" for name in labels}
    return Table.from_frame(frame, str(path), "PAN truth", kinds=kinds)


def _infer_column_names(columns: list[list[str]]) -> list[str]:
    """Return the name of each label column, from its values and the number of columns."""
    if set(columns[0]) <= {"human", "bot"}:
        return ["bot", "gender", "age_group", *TRAITS][: len(columns)]
    if len(columns) == 1 and GENDERS.keys().isdisjoint(columns[0]):
        return ["label"]
    if len(columns) == 2 and not any(map(_AGE_GROUP.fullmatch, columns[1])):
        return ["gender", "age" if any(map(str.isdigit, columns[1])) else "variety"]
    return ["gender", "age_group", *TRAITS][: len(columns)]


READER = Reader(open_table=open_table, is_matching_file=is_matching_file)
