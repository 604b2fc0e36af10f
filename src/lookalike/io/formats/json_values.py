"""JSON fields of mixed type. The parsers return a list or an object in a String as JSON text."""

import json
from typing import Any

import polars as pl

from lookalike.core.errors import LookalikeError
from lookalike.io.rich_text import format_value, join_fragments
from lookalike.io.rows import build_string_series, replace_rows

_CONTAINER_PATTERN = r'(?s)^(?:\[(?:["{\[].*|null.*)?\]|\{(?:".*)?\})$'
_ID_KEYS = ("id", "id_str", "name", "username", "screen_name", "handle", "$oid", "$numberLong")


def _parse_containers(values: pl.Series) -> dict[int, Any]:
    """Return the lists and objects among `values`, by index."""
    containers = {}
    if values.dtype == pl.String and values.str.contains(r"^[\[{]").any():
        indices = values.str.contains(_CONTAINER_PATTERN).arg_true()
        for index, text in zip(indices.to_list(), values[indices].to_list(), strict=True):
            try:
                containers[index] = json.loads(text, strict=False)
            except (ValueError, RecursionError):
                continue  # a text such as `["Hi," she said]`
    return containers


def flatten_rich_texts(texts: pl.Series) -> pl.Series:
    """Return `texts` with each list or object, such as `["a ", {"text": "b"}]`, as one text."""
    containers = _parse_containers(texts)
    return replace_rows(texts, {i: join_fragments(value) for i, value in containers.items()})


def decode_post_texts(texts: pl.Series) -> pl.Series:
    """Return `texts` with rich text flattened; as a List series if any cell is a list of posts."""
    posts = {i: _split_posts(value) for i, value in _parse_containers(texts).items()}
    if all(len(items) == 1 for items in posts.values()):
        return replace_rows(texts, {index: items[0] for index, items in posts.items()})
    lists = [build_string_series(posts.get(i, [text])) for i, text in enumerate(texts.to_list())]
    return pl.Series(texts.name, lists, pl.List(pl.String))


def _split_posts(value: Any) -> list[str]:
    """Return the posts in a cell. A list with a typed object, or with both kinds, is one post."""
    items = [item for item in value if item is not None] if type(value) is list else [value]
    objects = [item for item in items if type(item) is dict]
    if objects and (len(objects) < len(items) or any("type" in item for item in objects)):
        items = [items]
    return list(map(join_fragments, items))


def decode_author_ids(ids: pl.Series, location: str) -> pl.Series:
    """Return `ids` with each list or object replaced by the only id that it holds."""
    replacements = {}
    for index, value in _parse_containers(ids).items():
        items = value if type(value) is list else [value[key] for key in _ID_KEYS if key in value]
        if len(items) > 1 or (value and not items) or any(type(i) in (dict, list) for i in items):
            raise LookalikeError(
                f"{location}: the field {ids.name!r} is an id in some rows, and a list or an "
                "object with several values in others. Store it in the same form in every row."
            )
        replacements[index] = format_value(items[0]) if items else None
    return replace_rows(ids, replacements)
