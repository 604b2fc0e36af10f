"""Parsing JSON with Python's parser, which accepts more than Polars and locates errors."""

import ast
import io
import json
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from itertools import chain
from typing import Any, NamedTuple, TypeVar

from lookalike.core.definitions import defer_pattern
from lookalike.core.errors import LookalikeError
from lookalike.core.events import log_warning
from lookalike.io import limits
from lookalike.io.streams import translate_decoding_errors

T = TypeVar("T")

_DECODER = json.JSONDecoder(strict=False)
_NON_ASCII_BYTES = bytes(range(128, 256))
_VALUE_SEPARATOR = defer_pattern(r"[\s,]*")
_PYTHON_LITERAL_START = defer_pattern(r"\s*\[?\{u?'")
# Telegram Desktop writes a control character as `\x1B`, which is not JSON.
_CONTROL_ESCAPE = defer_pattern(r"\\\\|\\x(?=[01][0-9A-Fa-f])")


class _JsonSyntaxError(LookalikeError):
    """The input is not valid JSON."""


class JsonPage(NamedTuple):
    """Complete values of the file at `location`, which follow `line_offset` lines."""

    data: bytes
    location: str
    line_offset: int
    is_json_lines: bool
    is_last: bool

    def iter_records(self, quiet: bool = False) -> Iterator[dict]:
        """Yield the objects. The file's last line is skipped if truncated, silently if `quiet`."""
        if not self.is_json_lines:
            yield from parse_records(self.data, self.location, self.line_offset + 1)
            return
        stream, may_be_truncated = io.BytesIO(self.data), self.is_last or quiet
        for line_number, line in enumerate(stream, self.line_offset + 1):
            try:
                yield from parse_records(line, self.location, line_number)
            except _JsonSyntaxError:
                is_closed = line.rstrip().endswith(b"}") and line.count(b"{") == line.count(b"}")
                if not may_be_truncated or line_number == 1 or is_closed or stream.read().strip():
                    raise
                if not quiet:
                    location = f"{self.location}, line {line_number}"
                    log_warning(f"{location}: the last line is cut off, and was skipped.")


def iter_values(text: str, offset: int = 0) -> Iterator[Any]:
    """Yield the JSON values from `offset` on, separated by whitespace or commas."""
    while (separator := _VALUE_SEPARATOR.match(text, offset)) and separator.end() < len(text):
        value, offset = _DECODER.raw_decode(text, separator.end())
        # `json.dump` of a response that was JSON text already encodes it twice.
        is_encoded_twice = type(value) is str and value.startswith(('{"', "[{"))
        yield _DECODER.decode(value) if is_encoded_twice else value


def _parse_values(text: str) -> list[Any]:
    """Return the JSON values in `text`, or the dict or list that Python printed as `text`."""
    if _PYTHON_LITERAL_START.match(text):
        with suppress(SyntaxError, TypeError, MemoryError):
            return [json.loads(json.dumps(ast.literal_eval(text.strip()), default=str))]
    return list(iter_values(text))


def parse_records(data: bytes, location: str, line_number: int = 1) -> list[dict]:
    """Return the nonempty objects in `data`, flattening arrays. `data` starts at `line_number`."""
    data = data.rstrip(_NON_ASCII_BYTES)  # Truncation may split a multibyte character.
    data_location = f"{location}, from line {line_number}," if line_number > 1 else location
    with translate_decoding_errors(data_location, "utf-8"):
        text = data.decode().removeprefix("\ufeff")
    if "\\x" in text:
        text = _CONTROL_ESCAPE.sub(lambda match: match[0].replace("x", "u00"), text)
    try:
        values = _parse_values(text)
    except RecursionError:
        location = f"{location}, line {line_number}"
        raise limits.make_depth_error(location, limits.MAX_JSON_DEPTH) from None
    except ValueError as error:
        line_number += text.count("\n", 0, min(getattr(error, "pos", 0), len(text.rstrip())))
        raise _JsonSyntaxError(
            f"{location}, line {line_number}: this is not valid JSON. Fix or remove it."
        ) from None
    items = list(chain.from_iterable(value if type(value) is list else [value] for value in values))
    if not set(map(type, items)) <= {dict, type(None)}:
        raise LookalikeError(
            f"{location}, line {line_number}: expected JSON objects, "
            'such as {"author": "a1", "text": "Hello"}. Export the data in that form.'
        )
    return list(filter(None, items))


def iter_nested_objects(values: Iterable[Any], path: Sequence[str]) -> Iterator[dict]:
    """Yield the objects under the keys `path` of `values`, with lists flattened at every level."""
    for value in values:
        if type(value) is list:
            yield from iter_nested_objects(value, path)
        elif type(value) is dict and path:
            yield from iter_nested_objects([value.get(path[0])], path[1:])
        elif type(value) is dict:
            yield value


def get_nested_value(value: Any, value_type: type[T], *keys: str) -> T:
    """Return `value[keys[0]][keys[1]]...`, or `value_type()` if missing or of another type."""
    for key in keys:
        value = value.get(key) if type(value) is dict else None
    return value if type(value) is value_type else value_type()
