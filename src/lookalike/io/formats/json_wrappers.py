"""Rows inside a wrapper object, such as `{"count": 2, "posts": [...]}`."""

import json
import re
from collections.abc import Collection, Iterable, Iterator, Sequence
from functools import cached_property
from itertools import islice

import polars as pl

from lookalike.core.errors import ParameterError
from lookalike.io.columns import (
    find_author_indices,
    find_text_indices,
    normalize_column_name,
)
from lookalike.io.formats.json_fields import FieldIndex, FieldPath, build_nested_schema, get_field
from lookalike.io.formats.json_files import SAMPLE_RECORD_COUNT, JsonFile
from lookalike.io.formats.json_frames import Schema
from lookalike.io.formats.json_records import JsonPage, iter_nested_objects
from lookalike.io.formats.json_scanning import extract_rows
from lookalike.io.options import ReadOptions
from lookalike.io.private_messages import is_private_section

_MAX_WRAPPER_DEPTH = 4
# Keys under which an API wraps each single row, beside its metadata.
_ENVELOPE_KEYS = ("data", "_source", "row", "node", "doc", "fields", "attributes")
_ROW_COLUMN = "\0row"


class WrappedRows(JsonFile):
    """The objects in the list at `path` of each record, with the record's `inherited` keys."""

    def __init__(self, file: JsonFile, path: FieldPath, inherited: Collection[str] = ()) -> None:
        self.location, self.path = file.location, path
        self._file, self._inherited, self.first_block = file, inherited, b""

    @cached_property
    def sample(self) -> list[dict]:
        """The first rows, for schema detection."""
        return list(islice(self._iter_rows(self._file.sample), SAMPLE_RECORD_COUNT))

    def _iter_rows(self, records: Iterable[dict]) -> Iterator[dict]:
        """Yield the rows of `records`."""
        for record in records:
            inherited = {key: record.get(key) for key in self._inherited}
            for row in iter_nested_objects([record], self.path):
                yield row | inherited if inherited else row

    def replace_bytes(self, pattern: re.Pattern[bytes], replacement: bytes, keyword: bytes) -> None:
        """Replace the matches of `pattern` in the wrapper's content."""
        self._file.replace_bytes(pattern, replacement, keyword)

    def iter_pages(self) -> Iterator[JsonPage]:
        """Yield the rows of each page as an array, without inherited keys."""
        for page in self._file.iter_pages():
            rows = iter_nested_objects(page.iter_records(), self.path)
            data = extract_rows(page.data, self.path) or json.dumps(list(rows)).encode()
            yield page._replace(data=data, is_json_lines=False)

    def iter_records(self, quiet: bool = False) -> Iterator[dict]:
        """Yield every row."""
        return self._iter_rows(self._file.iter_records(quiet))

    def _wrap_schema(self, schema: Schema) -> Schema:
        """Return the schema of a record whose rows have `schema`."""
        own = {key: dtype for key, dtype in schema.items() if key not in self._inherited}
        inherited = {key: dtype for key, dtype in schema.items() if key not in own}
        return inherited | build_nested_schema({self.path: pl.List(pl.Struct(own))})

    def iter_frames(
        self,
        schema: Schema,
        path: Sequence[str] = (),
        use_python_parser: bool = False,
        polars_schema: Schema | None = None,
    ) -> Iterator[pl.DataFrame]:
        """Yield the fields in `schema` of every row, or of the objects under its keys `path`."""
        if path or not self._inherited:
            path = (*self.path, *path)
            yield from self._file.iter_frames(schema, path, use_python_parser, polars_schema)
            return
        schema, polars_schema = map(self._wrap_schema, (schema, polars_schema or schema))
        for frame in self._file.iter_frames(schema, (), use_python_parser, polars_schema):
            rows = frame.with_columns(get_field(frame, self.path).alias(_ROW_COLUMN))
            rows = rows.drop(self.path[0]).explode(_ROW_COLUMN, empty_as_null=True)
            yield rows.drop_nulls(_ROW_COLUMN).unnest(_ROW_COLUMN)


def find_nested_rows(file: JsonFile, options: ReadOptions) -> JsonFile | None:
    """Return the posts that are two steps deep: each in an envelope, or in lists within a list."""
    lists: dict[FieldPath, list[dict]] = {(): file.sample}
    for record in file.sample:
        _collect_lists(record, (), lists)
    for path, rows in lists.items():
        if is_private_section(".".join(path)):
            continue
        for key in _ENVELOPE_KEYS:
            inner = [row[key] for row in rows if type(row.get(key)) is dict]
            names = list(FieldIndex(inner).paths)
            if find_author_indices(names, options) and (
                find_text_indices(names, options) or "selftext" in names
            ):
                return WrappedRows(file, (*path, key))
        if path and (found := find_wrapped_rows(rows, file.location, options, has_posts=True)):
            return WrappedRows(WrappedRows(file, path), *found)
    return None


def find_wrapped_rows(
    records: list[dict], location: str, options: ReadOptions, has_posts: bool
) -> tuple[FieldPath, set[str]] | None:
    """Return the path of the rows and their inherited keys; None if `records` are the rows.

    Rows of posts have a text, and an author of their own or of the wrapper. Other rows have an id.
    """
    outer = FieldIndex(records).paths
    outer_authors = _find_author_fields(outer, options)
    has_outer_text = bool(find_text_indices(list(outer), options))
    if len(records) > 1 and outer_authors and (has_outer_text or not has_posts):
        return None
    lists: dict[FieldPath, list[dict]] = {}
    for record in records:
        _collect_lists(record, (), lists)
    requested = set(map(normalize_column_name, [*options.passthrough_columns, *options.targets]))
    candidates = {}
    for path, rows in lists.items():
        names = FieldIndex(rows).paths
        if has_posts and not find_text_indices(list(names), options):
            continue
        authors = _find_author_fields(names, options)
        inherited = [name for name in outer if normalize_column_name(name) in requested]
        if has_named_author := any(normalize_column_name(name) != "id" for name in authors):
            pass
        elif has_outer_text or not (authors or (has_posts and outer_authors)):
            continue
        elif has_posts:
            if (
                not outer_authors
            ):  # The rows' `id` is a post's, and the wrapper may name the author.
                continue
            inherited += outer_authors
        keys = {outer[name][0] for name in inherited} - {p[0] for p in names.values()} - {path[0]}
        candidates[path] = ((not has_named_author and not keys, len(path)), keys)
    if not candidates:
        return None
    path = _choose_list({path: rank for path, (rank, _) in candidates.items()}, location, options)
    return path, candidates[path][1]


def _find_author_fields(names: Iterable[str], options: ReadOptions) -> list[str]:
    """Return the names that could be the author column."""
    names = list(names)
    return [names[index] for index in sorted(find_author_indices(names, options))]


def _collect_lists(record: dict, parent: FieldPath, lists: dict[FieldPath, list[dict]]) -> None:
    """Add the first objects of each list in `record` to `lists`, by path."""
    for key, value in record.items():
        path = (*parent, key)
        if type(value) is dict and len(path) < _MAX_WRAPPER_DEPTH:
            _collect_lists(value, path, lists)
        elif type(value) is list and key.isprintable():
            rows = lists.setdefault(path, [])
            rows += (row for row in value[: SAMPLE_RECORD_COUNT - len(rows)] if type(row) is dict)


def _choose_list(ranks: dict[FieldPath, tuple], location: str, options: ReadOptions) -> FieldPath:
    """Return the path that `options.sheet` names, else the only one with the lowest rank."""
    paths = {".".join(path): path for path in ranks}
    if options.sheet in paths:
        return paths[options.sheet]
    public = [path for path in ranks if not is_private_section(".".join(path))]
    best_rank = min(ranks[path] for path in public or ranks)
    best_paths = [path for path in public or ranks if ranks[path] == best_rank]
    if len(best_paths) > 1:
        cause = f"{location} has several lists of rows"
        raise ParameterError(cause, parameter="sheet", value=options.sheet, choices=paths)
    return best_paths[0]
