"""Splitting a large JSON document into smaller valid documents, without parsing it."""

import json
from collections.abc import Iterable, Iterator
from typing import Any

import numpy as np

from lookalike.core.definitions import defer_pattern
from lookalike.io import limits
from lookalike.io.formats.json_scanning import find_brackets

_COMMA = defer_pattern(rb"\s*,")


def split_pages(
    blocks: Iterable[bytes], location: str, max_array_depth: int = 1
) -> Iterator[bytes]:
    """Yield documents of about a block each, which together hold the values in `blocks`.

    The cuts are between top-level values, or else between the objects of one of the outermost
    `max_array_depth` open arrays. The next page reopens that array, with the scalar fields that
    preceded it.
    """
    pending, min_bytes = b"", 1
    for block in blocks:
        if len(pending) >= min_bytes:
            page, pending = _cut_page(pending, max_array_depth)
            # Doubling keeps the time linear if one value spans many blocks.
            min_bytes = 1 if page else 2 * len(pending)
            yield from filter(None, [page])
        pending += block
        if len(pending) > limits.MAX_FILE_BYTES:
            raise limits.make_size_error(location, "a JSON value", limits.MAX_FILE_BYTES)
    yield pending


def _cut_page(data: bytes, max_array_depth: int) -> tuple[bytes, bytes]:
    """Return a complete document from the start of `data` (empty if none), and the remainder."""
    offsets, is_opening = find_brackets(data)
    depths = np.cumsum(np.where(is_opening, 1, -1))  # after each bracket
    if len(ends := offsets[~is_opening & (depths == 0)]):
        return data[: ends[-1] + 1], data[ends[-1] + 1 :]
    closing = b""
    for depth in range(1, min(depths[-1], limits.MAX_JSON_DEPTH) + 1 if len(depths) else 0):
        start = offsets[is_opening & (depths == depth)][-1]
        closing = (b"]" if data[start] == ord("[") else b"}") + closing
        if closing[0] != ord("]"):
            continue
        for end in offsets[~is_opening & (depths == depth) & (offsets > start)][:-3:-1] + 1:
            comma = _COMMA.match(data, end)
            if comma and (opening := _build_opening(data[: start + 1] + closing, depth)):
                return data[:end] + closing, opening + data[comma.end() :]
        if closing.count(b"]") == max_array_depth:
            break
    return b"", data


def _build_opening(head: bytes, depth: int) -> bytes:
    """Return the text that reopens the last array of `head` at `depth`; empty if it is invalid."""

    def drop_siblings(value: Any) -> Any:
        if isinstance(value, list):
            return list(map(drop_siblings, value[-1:]))
        if not isinstance(value, dict) or not value:
            return value
        *fields, (key, last) = value.items()
        scalars = {name: field for name, field in fields if not isinstance(field, dict | list)}
        return {**scalars, key: drop_siblings(last)}

    try:
        return json.dumps(drop_siblings(json.loads(head, strict=False))).encode()[:-depth]
    except (ValueError, RecursionError):
        return b""
