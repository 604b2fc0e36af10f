"""JSON files: read by a platform's reader if one matches, else as a table of records."""

from collections.abc import Iterator
from dataclasses import replace
from itertools import islice

import polars as pl

from lookalike.core.definitions import defer_pattern
from lookalike.core.errors import LookalikeError
from lookalike.io.columns import (
    NoTextColumnError,
    find_author_indices,
    find_text_indices,
    normalize_column_name,
)
from lookalike.io.formats.base import JsonPlatform, PostFrames, Reader, ReadRequest
from lookalike.io.formats.json_fields import FieldIndex, build_nested_schema, get_field
from lookalike.io.formats.json_files import JsonFile
from lookalike.io.formats.json_wrappers import WrappedRows, find_nested_rows, find_wrapped_rows
from lookalike.io.formats.registry import FORMATS, load_reader
from lookalike.io.options import ReadOptions, to_string_list
from lookalike.io.statistics import ReadStatistics
from lookalike.io.table import Table

_JSON_START = defer_pattern(r"""\s*(\[\s*)?\{\s*(\}|"[^"\n]*"\s*:|'\w+':)|"\{\\"\w+\\":""")
_MAX_SCANNED_RECORDS = 2_000_000
_MAX_SCANNED_WRAPPERS = 200


def read_posts(request: ReadRequest) -> PostFrames | Table:
    """Return the posts of a known platform, else the records as a table."""
    file = _open_file(request)
    if not _detect_platform(file, request):
        file = _unwrap_rows(file, request, has_posts=True)
    if platform := _detect_platform(file, request):
        return platform.read_posts(file, request)
    if not request.options.text_column:
        _reject_keyed_table(file, request.options)
    return _build_table(file, request, has_posts=True)


def open_table(request: ReadRequest) -> Table:
    """Return the records as a table, with one column per leaf field."""
    file = _unwrap_rows(_open_file(request), request, has_posts=False)
    return _build_table(file, request, has_posts=False)


def _open_file(request: ReadRequest) -> JsonFile:
    """Open the requested file from its start."""
    return JsonFile(request.iter_blocks(), str(request.path), request.options.encoding)


def _reopen_file(request: ReadRequest) -> JsonFile:
    """Open the requested file for a second pass, which does not count as progress."""
    return _open_file(replace(request, statistics=ReadStatistics()))


def _detect_platform(file: JsonFile, request: ReadRequest) -> JsonPlatform | None:
    """Return the platform that the first records match, else the one that `format` names."""
    if request.options.format_name == "table":
        return None
    selected = None
    for name, entry in FORMATS.items():
        if "json" in entry.containers and (platform := load_reader(name).json_platform):
            if any(map(platform.is_matching_record, file.sample)):
                selected = platform
                break
            if request.options.format_name in entry.option_values:
                selected = platform
    text_columns = set(to_string_list(request.options.text_column))
    return selected if selected and text_columns <= set(selected.text_fields) else None


def _unwrap_rows(file: JsonFile, request: ReadRequest, has_posts: bool) -> JsonFile:
    """Return the rows inside wrappers such as `{"posts": [...]}`, else `file` itself."""
    arguments = (file.location, request.options, has_posts)
    if found := find_wrapped_rows(file.sample, *arguments):
        return WrappedRows(file, *found)
    has_text = find_text_indices(list(FieldIndex(file.sample).paths), request.options)
    if has_posts and not has_text and (rows := find_nested_rows(file, request.options)):
        return rows
    if has_posts and len(file.sample) == 1 and not has_text:
        # The rows may follow another list that fills the first pages.
        for page in islice(_reopen_file(request).iter_records(quiet=True), _MAX_SCANNED_WRAPPERS):
            if found := find_wrapped_rows([page], *arguments):
                file.sample = [page]
                return WrappedRows(file, *found)
    return file


def _build_table(file: JsonFile, request: ReadRequest, has_posts: bool) -> Table:
    """Return the records of `file` as a lazy table."""
    options, fields = request.options, FieldIndex(file.sample)
    required = [*to_string_list(options.author_column), *to_string_list(options.text_column)]
    required += [*options.passthrough_columns, *options.targets]
    sampled = set(map(normalize_column_name, fields.paths))
    has_required = sampled >= set(map(normalize_column_name, required))
    # A label or a rare field may first occur after the sample, which takes a second pass.
    if not has_required or not find_text_indices(list(fields.paths), options):
        records = _unwrap_rows(_reopen_file(request), request, has_posts).iter_records(quiet=True)
        fields = FieldIndex(islice(records, _MAX_SCANNED_RECORDS))
    if not fields.paths:
        raise LookalikeError(
            f"{file.location} has no rows. It needs an object for each text, "
            'such as {"author": "a1", "text": "Hello"}.'
        )

    def read_chunks(names: list[str]) -> Iterator[pl.DataFrame]:
        paths = {name: fields.paths.get(name, (name,)) for name in names}
        schema = build_nested_schema(dict.fromkeys(paths.values(), pl.String))
        has_large_floats = not fields.large_float_fields.isdisjoint(names)
        for frame in file.iter_frames(schema, use_python_parser=has_large_floats):
            yield pl.DataFrame({name: get_field(frame, path) for name, path in paths.items()})

    section = ".".join(file.path) if isinstance(file, WrappedRows) else ""
    description = f"JSON, the list {section!r}" if section else "JSON"
    columns = list(fields.paths)
    return Table(file.location, description, columns, read_chunks, is_json=True, section=section)


def _reject_keyed_table(file: JsonFile, options: ReadOptions) -> None:
    """Raise an error if the file is one object whose keys are columns, row numbers or authors."""
    record = file.sample[0] if len(file.sample) == 1 else {}
    if not record or not all(type(value) in (dict, list) for value in record.values()):
        return
    authors = [record[list(record)[index]] for index in find_author_indices(list(record), options)]
    if any(type(ids) is list and len(ids) > 1 for ids in authors) or not find_text_indices(
        list(FieldIndex([record]).paths), options
    ):
        raise NoTextColumnError(
            f"{file.location} is one object, keyed by column, row or author. It needs an object for"
            ' each text, such as {"author": "a1", "text": "Hello"}. In pandas, save it with'
            ' to_json(orient="records").'
        )


READER = Reader(
    read_posts,
    open_table,
    is_matching_file=lambda sample: bool(_JSON_START.match(sample.text)) or "json" in sample.suffix,
)
