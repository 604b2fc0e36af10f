"""Parsing pages of JSON into frames, with the fastest parser that accepts them."""

import json
import re
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from itertools import chain, islice
from typing import Any

import polars as pl

from lookalike.io.formats.json_records import JsonPage, iter_nested_objects
from lookalike.io.formats.json_scanning import convert_rows_to_lines, extract_rows
from lookalike.io.rich_text import format_value

Schema = Mapping[str, Any]

_RECORD_BATCH_SIZE = 50_000
_MAX_HEAD_BYTES = 4_000  # of a wrapper's fields before its rows


def parse_pages(
    pages: Sequence[JsonPage],
    schema: Schema,
    path: Sequence[str] = (),
    use_python_parser: bool = False,
    polars_schema: Schema | None = None,
) -> list[pl.DataFrame]:
    """Return the fields in `schema` of the objects under the keys `path`.

    The leaves of `schema` are all String, and a nested value in one is JSON text. Input that
    Polars rejects (NaN, an object in place of a list) falls back to Python's parser. Polars uses
    `polars_schema` if given, which may have one item where `schema` has a list.
    """
    for parse, data in [] if use_python_parser else _iter_polars_inputs(pages, path):
        with suppress(pl.exceptions.PolarsError, pl.exceptions.PanicException):
            return [parse(data, schema=polars_schema or schema)]
    records = chain.from_iterable(page.iter_records() for page in pages)
    return list(_build_frames(iter_nested_objects(records, path), schema))


def _iter_polars_inputs(
    pages: Sequence[JsonPage], path: Sequence[str]
) -> Iterator[tuple[Callable[..., pl.DataFrame], bytes]]:
    """Yield (parser, data) by descending speed. Only read_ndjson accepts fields of mixed type."""
    data, has_top_level_rows = b"\n".join(p.data for p in pages), not path and len(pages) == 1
    if has_top_level_rows and pages[0].is_json_lines:
        yield pl.read_json, b"[%b]" % data.strip().replace(b"\n", b",")
        yield pl.read_ndjson, data
        return
    if array := len(pages) == 1 and _slice_array(data, path):
        yield pl.read_json, array
    if rows := extract_rows(data, path):
        if not array:
            yield pl.read_json, rows
        yield pl.read_ndjson, convert_rows_to_lines(rows)


def _slice_array(data: bytes, path: Sequence[str]) -> bytes | None:
    """Return the array of rows if it is all of `data`, or seems to be its only object's last field.

    In the second case, the result is valid JSON only if it is that field.
    """
    if not path:
        return data if data.lstrip().startswith(b"[") else None
    end, key = data.rfind(b"]") + 1, re.escape(json.dumps(path[0]).encode())
    match = re.search(rb"%b\s*:\s*(?=\[)" % key, data[:_MAX_HEAD_BYTES])
    is_last_field = len(path) == 1 and data[end:].strip() == b"}"
    return data[match.end() : end] if match and is_last_field else None


def _build_frames(records: Iterable[dict], schema: Schema) -> Iterator[pl.DataFrame]:
    """Yield `records` as frames, with every value coerced to `schema`."""
    records, shape = iter(records), _convert_to_shape(pl.Struct(schema))
    while batch := [_coerce_value(record, shape) for record in islice(records, _RECORD_BATCH_SIZE)]:
        data = json.dumps(batch, ensure_ascii=False).encode(errors="ignore")
        yield pl.read_json(data, schema=schema)


def _convert_to_shape(dtype: Any) -> Any:
    """Return a Polars type as nested dicts and lists with None leaves, for fast traversal."""
    if isinstance(dtype, pl.Struct):
        return {field.name: _convert_to_shape(field.dtype) for field in dtype.fields}
    return [_convert_to_shape(dtype.inner)] if isinstance(dtype, pl.List) else None


def _coerce_value(value: Any, shape: Any) -> Any:
    """Return `value` in `shape`: a single item becomes a list, and a mismatch becomes None."""
    if shape is None or value is None:
        return format_value(value)
    if isinstance(shape, list):
        items = value if isinstance(value, list) else [value]
        return [_coerce_value(item, shape[0]) for item in items]
    if not isinstance(value, dict):
        return None
    return {key: _coerce_value(value[key], inner) for key, inner in shape.items() if key in value}
