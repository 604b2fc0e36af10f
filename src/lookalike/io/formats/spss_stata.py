"""SPSS (`.sav`, `.zsav`) and Stata (`.dta`) tables, with value labels and missing codes."""

import io
from collections.abc import Iterator, Mapping
from functools import partial
from typing import Any

import polars as pl

from lookalike.core.definitions import defer_pattern
from lookalike.io import columns
from lookalike.io.formats.base import Reader, ReadRequest
from lookalike.io.label_parsing import normalize_class_name
from lookalike.io.options import to_string_list
from lookalike.io.ordinal_levels import is_ordinal_kind
from lookalike.io.statistical_files import FILE_LABEL, import_pyreadstat
from lookalike.io.streams import read_file_bytes, translate_read_errors
from lookalike.io.table import Table

# The value label of a code that is no quantity, such as -9 among ages in years.
_NONRESPONSE_PATTERN = defer_pattern(
    r"(?i)\b(refus|missing|unknown|n/a\b|no (answer|response)|(do not|don.?t) know|prefer not"
    r"|not (applicable|answered|asked|stated)|inapplicable)"
)
# Whole numbers from these up may have been rounded, which the check of author ids reports.
_MAX_EXACT_FLOAT32, _MAX_EXACT_FLOAT64 = 2**24, 10**15


def open_table(package: str, request: ReadRequest) -> Table:
    """Return the file of `package` (`SPSS` or `Stata`) as a table. User-missing codes are null."""
    path, options = request.path, request.options
    pyreadstat = import_pyreadstat(path)
    content = read_file_bytes(path, request.statistics.advance_progress)

    def read_variables(**arguments: Any) -> tuple[pl.DataFrame, Any]:
        read_file = pyreadstat.read_sav if package == "SPSS" else pyreadstat.read_dta
        errors = (pyreadstat.ReadstatError, pyreadstat.PyreadstatError, ValueError, OverflowError)
        with translate_read_errors(path, *errors):
            file = io.BytesIO(content)
            return read_file(file, encoding=options.encoding, output_format="polars", **arguments)

    metadata = read_variables(metadataonly=True)[1]
    names = metadata.column_names
    if metadata.file_label == FILE_LABEL:
        pairs = zip(metadata.column_labels, names, strict=True)
        names = columns.deduplicate_column_names(label or name for label, name in pairs)
    variables = dict(zip(names, metadata.column_names, strict=True))
    requested = columns.find_requested_columns(names, str(path), options)
    kinds = {column: options.targets.get(name) for name, column in requested.items()}
    id_names = {names[index] for index in columns.find_author_indices(names, options)}

    def convert_variable(frame: pl.DataFrame, name: str) -> pl.Series:
        variable = variables[name]
        codes = _cast_numbers(frame[variable], metadata.readstat_variable_types[variable])
        if not (labels := metadata.variable_value_labels.get(variable)):
            return codes
        missing = [] if name in id_names else to_string_list(options.missing)
        is_ordinal = metadata.variable_measure.get(variable) == "ordinal"
        return _apply_value_labels(codes, labels, kinds.get(name), is_ordinal, missing)

    def read_chunks(selected: list[str]) -> Iterator[pl.DataFrame]:
        frame = read_variables(usecols=[variables[name] for name in selected])[0]
        yield pl.DataFrame({name: convert_variable(frame, name) for name in selected})

    return Table(str(path), package, names, read_chunks)


def _cast_numbers(column: pl.Series, stored_type: str) -> pl.Series:
    """Return a Float64 column as integers if all are exact, else at its stored precision."""
    if column.dtype != pl.Float64:
        return column
    column, is_single = column.fill_nan(None), stored_type == "float"
    limit = _MAX_EXACT_FLOAT32 if is_single else _MAX_EXACT_FLOAT64
    if ((column == column.floor()) & (column.abs() < limit)).all():
        return column.cast(pl.Int64)
    return column.cast(pl.Float32) if is_single else column


def _apply_value_labels(
    codes: pl.Series,
    labels: Mapping[Any, str],
    kind: str | None,
    is_ordinal: bool,
    missing: list[str],
) -> pl.Series:
    """Return codes as their labels, or as numbers if kind is `number` or some have no label.

    `missing` lists codes or labels that mean unknown. Ordinal labels are an Enum in code order.
    """
    names = {code: labels.get(code) or str(code) for code in codes.drop_nulls().unique().sort()}
    missing_keys = set(map(normalize_class_name, missing))
    names = {
        code: name
        for code, name in names.items()
        if missing_keys.isdisjoint(map(normalize_class_name, (str(code), name)))
    }
    is_quantity = kind == "number" or (kind is None and not names.keys() <= labels.keys())
    if is_quantity and codes.dtype.is_numeric():
        values = {code: code for code in names if not _NONRESPONSE_PATTERN.search(names[code])}
        return pl.Series([values.get(code) for code in codes], dtype=codes.dtype)
    is_ordered = is_ordinal_kind(kind) or (kind is None and is_ordinal)
    dtype = pl.Enum(list(dict.fromkeys(names.values()))) if is_ordered else pl.Categorical()
    return pl.Series([names.get(code) for code in codes], dtype=dtype)


SPSS_READER = Reader(
    open_table=partial(open_table, "SPSS"),
    is_matching_file=lambda file: file.head.startswith((b"$FL2", b"$FL3")),
)
STATA_READER = Reader(
    open_table=partial(open_table, "Stata"),
    # Files before Stata 13 have no signature. They start with a version and a byte order.
    is_matching_file=lambda file: (
        file.head.startswith(b"<stata_dta>")
        or (file.suffix == ".dta" and file.head[1:2] in (b"\x01", b"\x02"))
    ),
)
