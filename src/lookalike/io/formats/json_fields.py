"""Projecting nested JSON fields, such as `user.name`, to columns."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any

import polars as pl

from lookalike.io.columns import (
    TEXT_COLUMN_NAMES,
    find_requested_columns,
    normalize_column_name,
    require_column,
)
from lookalike.io.escapes import unescape_texts
from lookalike.io.formats.base import PostFrames, ReadRequest
from lookalike.io.formats.json_files import JsonFile
from lookalike.io.formats.json_values import flatten_rich_texts
from lookalike.io.rows import prefix_user_column
from lookalike.io.timestamps import DATE_COLUMN

FieldPath = tuple[str, ...]

ROOT = ""
_MAX_FIELD_DEPTH = 4


class FieldIndex:
    """The leaf fields of some records, by dotted name.

    Attributes:
        paths: The keys that lead to each field.
        large_float_fields: The fields with a float that Polars would print as an exact integer.
    """

    def __init__(self, records: Iterable[dict]) -> None:
        self.paths: dict[str, FieldPath] = {}
        self.large_float_fields: set[str] = set()
        self._scalar_fields: set[str] = set()
        for record in records:
            self._add_fields(record, ())
        parents = {path[:end] for path in self.paths.values() for end in range(len(path))}
        self.paths = {
            name: path
            for name, path in self.paths.items()
            if path not in parents or name in self._scalar_fields
        }

    def _add_fields(self, record: dict[str, Any], parent: FieldPath) -> None:
        """Index the fields of `record` recursively. A list of containers counts only as a text."""
        for key, value in record.items():
            path = (*parent, key.encode(errors="ignore").decode())
            name = ".".join(path)
            if isinstance(value, dict) and len(path) < _MAX_FIELD_DEPTH:
                self._add_fields(value, path)
                continue
            if isinstance(value, list) and any(isinstance(item, dict | list) for item in value):
                if normalize_column_name(name) not in TEXT_COLUMN_NAMES:
                    continue
            elif isinstance(value, float) and abs(value) >= 1e15:
                self.large_float_fields.add(name)
            self.paths.setdefault(name, path)
            if value is not None:
                self._scalar_fields.add(name)


def build_nested_schema(dtypes: Mapping[FieldPath, Any]) -> dict[str, Any]:
    """Return the Polars schema that has the given type at the end of each path."""
    schema = {}
    for key in dict.fromkeys(path[0] for path in dtypes):
        inner = {path[1:]: dtype for path, dtype in dtypes.items() if path[0] == key and path[1:]}
        schema[key] = pl.Struct(build_nested_schema(inner)) if inner else dtypes[key,]
    return schema


def get_field(frame: pl.DataFrame, path: FieldPath) -> pl.Series:
    """Return the column, or the nested struct field, at `path`."""
    column = frame[path[0]]
    for key in path[1:]:
        column = column.struct.unnest()[key]
    return column


class FieldSelector:
    """Selects columns from parsed frames, each from the first of its fields that is not null.

    Attributes:
        schema: The schema that the frames must be parsed with.
    """

    def __init__(
        self, paths: Mapping[str, Sequence[FieldPath]], dtypes: Mapping[str, Any] | None = None
    ) -> None:
        self._paths, self._dtypes = paths, dict.fromkeys(paths, pl.String) | dict(dtypes or {})
        self.schema = build_nested_schema({p: self._dtypes[c] for c in paths for p in paths[c]})
        prefixes = {p[:end] for c in paths for p in paths[c] for end in range(1, len(p))}
        self._struct_paths = sorted(prefixes)

    def select_columns(self, frame: pl.DataFrame) -> pl.DataFrame:
        """Return a column for each key of `paths` or `dtypes`."""
        columns = {}
        structs: dict[FieldPath, pl.DataFrame] = {(): frame}
        for path in self._struct_paths:
            structs[path] = structs[path[:-1]][path[-1]].struct.unnest()
        for name, dtype in self._dtypes.items():
            fields = [structs[path[:-1]][path[-1]] for path in self._paths.get(name, ())]
            fields = [field for field in fields if field.null_count() < len(field)] or fields[:1]
            if len(fields) > 1 and fields[0].has_nulls():
                fields = pl.select(pl.coalesce(fields)).get_columns()
            if not fields:
                fields = [pl.Series([None], dtype=dtype).new_from_index(0, len(frame))]
            columns[name] = fields[0]
        return pl.DataFrame(columns)


def parse_layout(layout: Mapping[str, str]) -> dict[str, list[FieldPath]]:
    """Return the paths of each column's fields, which are given as `"user.id_str user.id"`."""
    return {c: [tuple(field.split(".")) for field in layout[c].split()] for c in layout}


def extract_posts(
    file: JsonFile,
    request: ReadRequest,
    description: str,
    layouts: Mapping[str, Mapping[str, str]],
    dtypes: Mapping[str, Any] | None = None,
) -> PostFrames:
    """Yield one row per post, with the columns of `layouts` and those that the options request.

    Args:
        description: The name of the format, for the read statistics.
        layouts: For ROOT, and for each key that may hold a post or a list of posts, a mapping from
            output column to its source fields in order of preference: `"user.id_str user.id"`.
        dtypes: The type of each output column that is not String.
    """
    user_paths = _resolve_user_fields(file, request, description, layouts)
    paths = {
        key: parse_layout({c: layout[c] for c in layout if c != DATE_COLUMN or request.needs_dates})
        | {column: [path] for column, path in user_paths.items()}
        for key, layout in layouts.items()
    }
    dtypes = {c: (dtypes or {}).get(c, pl.String) for layout in paths.values() for c in layout}
    selectors = {key: FieldSelector(layout, dtypes) for key, layout in paths.items()}
    schemas = {key: selector.schema for key, selector in selectors.items()}
    structs = {key: pl.Struct(schema) for key, schema in schemas.items() if key != ROOT}
    schema = schemas.get(ROOT, {}) | {key: pl.List(struct) for key, struct in structs.items()}
    single_post_keys = [k for k in structs if any(type(r.get(k)) is dict for r in file.sample)]
    polars_schema = schema | {key: structs[key] for key in single_post_keys}
    for frame in file.iter_frames(schema, polars_schema=polars_schema):
        for key, selector in selectors.items():
            if key != ROOT and not frame[key].count():
                continue
            rows = selector.select_columns(frame if key == ROOT else _unnest_posts(frame[key]))
            if all(column.has_nulls() for column in rows):
                rows = rows.filter(pl.any_horizontal(pl.all().is_not_null()))
            if len(rows):
                texts = flatten_rich_texts(rows["text"])
                yield rows.with_columns(unescape_texts(texts, is_verbatim=True))


def _resolve_user_fields(
    file: JsonFile, request: ReadRequest, description: str, layouts: Mapping[str, Mapping[str, str]]
) -> dict[str, FieldPath]:
    """Return the field of each output column that the options name, and record the input."""
    options, available = request.options, FieldIndex(_iter_sample_posts(file.sample, layouts)).paths
    if any(DATE_COLUMN in layout for layout in layouts.values()):
        available.pop(DATE_COLUMN, None)
        request.statistics.post_columns.append(DATE_COLUMN)
    paths = {
        prefix_user_column(name): available[field]
        for name, field in find_requested_columns(list(available), file.location, options).items()
    }
    if (name := options.author_column) and (available or file.sample):
        field = require_column(name, list(available), file.location, "author_column")
        paths["author"] = available[field]
        description += f"; author {field!r}"
    request.statistics.record_input(file.location, description)
    request.statistics.post_columns += [name for name in available if name not in ("id", "text")]
    return paths


def _iter_sample_posts(records: list[dict], keys: Iterable[str]) -> Iterator[dict]:
    """Yield up to 100 posts under the first of `keys` that each record has, else the record."""
    for record in records:
        value = next((record[key] for key in keys if key != ROOT and key in record), record)
        items = value if isinstance(value, list) else [value]
        yield from (item for item in items[:100] if isinstance(item, dict))


def _unnest_posts(posts: pl.Series) -> pl.DataFrame:
    """Return one row per struct in a column of structs, or of lists of structs."""
    posts = posts.drop_nulls()
    return (posts.explode() if posts.dtype == pl.List else posts).struct.unnest()
