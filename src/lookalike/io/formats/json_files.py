"""Reading JSON Lines, JSON arrays and concatenated objects as pages, records or frames."""

import json
import re
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from functools import cached_property
from itertools import chain, islice
from typing import Any

import polars as pl

from lookalike.core.definitions import defer_pattern
from lookalike.core.parallel import map_in_threads
from lookalike.io import limits
from lookalike.io.formats.json_frames import Schema, parse_pages
from lookalike.io.formats.json_pages import split_pages
from lookalike.io.formats.json_records import JsonPage, iter_values
from lookalike.io.streams import transcode_to_utf8

SAMPLE_RECORD_COUNT = 200
_OBJECT_START = defer_pattern(rb'\s*"?\{')


class JsonFile:
    """The records (top-level objects) of a file, which can be iterated once, in bounded memory.

    Attributes:
        first_block: The content of the first page.
    """

    def __init__(
        self,
        blocks: Iterator[bytes],
        location: str,
        encoding: str | None = None,
        max_array_depth: int = 1,
    ) -> None:
        self.location = location
        first_block = next(blocks, b"")
        encoding = encoding or json.detect_encoding(first_block).removesuffix("-sig")
        blocks, _ = transcode_to_utf8(chain([first_block], blocks), location, encoding)
        head = list(islice(blocks, 2))
        self._is_json_lines = _is_first_line_complete(head[0], is_whole_file=len(head) == 1)
        if self._is_json_lines:
            self._blocks = _align_blocks_to_lines(chain(head, blocks), location)
        else:
            self._blocks = split_pages(chain(head, blocks), location, max_array_depth)
        self.first_block = next(self._blocks)

    @cached_property
    def sample(self) -> list[dict]:
        """The first records, for schema detection."""
        page = JsonPage(self.first_block, self.location, 0, self._is_json_lines, is_last=True)
        return self._sample_array() or list(islice(page.iter_records(True), SAMPLE_RECORD_COUNT))

    def replace_bytes(self, pattern: re.Pattern[bytes], replacement: bytes, keyword: bytes) -> None:
        """Replace the matches of `pattern` in the pages that contain `keyword`, before parsing."""

        def replace_in_block(block: bytes) -> bytes:
            return pattern.sub(replacement, block) if keyword in block else block

        self.first_block = replace_in_block(self.first_block)
        self._blocks = map(replace_in_block, self._blocks)

    def iter_pages(self) -> Iterator[JsonPage]:
        """Yield the content, in pages of about a block."""
        block, line_offset = self.first_block, 0
        for next_block in self._blocks:
            yield JsonPage(block, self.location, line_offset, self._is_json_lines, is_last=False)
            block, line_offset = next_block, line_offset + block.count(b"\n")
        yield JsonPage(block, self.location, line_offset, self._is_json_lines, is_last=True)

    def iter_records(self, quiet: bool = False) -> Iterator[dict]:
        """Yield every record. If `quiet`, a truncated last line causes no warning."""
        return chain.from_iterable(page.iter_records(quiet) for page in self.iter_pages())

    def iter_frames(
        self,
        schema: Schema,
        path: Sequence[str] = (),
        use_python_parser: bool = False,
        polars_schema: Schema | None = None,
    ) -> Iterator[pl.DataFrame]:
        """Yield the frames that `parse_pages` returns for each page."""

        def parse_page(page: JsonPage) -> list[pl.DataFrame]:
            return parse_pages([page], schema, path, use_python_parser, polars_schema)

        return chain.from_iterable(map_in_threads(parse_page, self.iter_pages()))

    def _sample_array(self) -> list[dict]:
        """Return the first objects of a top-level array without parsing the rest."""
        text = self.first_block[:1_000_000].decode(errors="replace").lstrip()
        items: list[Any] = []
        if text.startswith("["):
            with suppress(ValueError, RecursionError):
                items.extend(islice(iter_values(text, 1), SAMPLE_RECORD_COUNT))
        return [item for item in items if isinstance(item, dict)]


def _is_first_line_complete(block: bytes, is_whole_file: bool) -> bool:
    """Return whether the first line is an object, unlike the first line of an indented one."""
    if not (start := _OBJECT_START.match(block)):
        return False
    ends = [end for end in (block.find(b, start.end()) for b in b"\r\n") if end >= 0]
    line = block[: min(ends, default=len(block))]
    return bool(ends or is_whole_file) and line.rstrip(b" \t,").removesuffix(b'"').removesuffix(
        b"\\r\\n"
    ).endswith(b"}")


def _align_blocks_to_lines(blocks: Iterable[bytes], location: str) -> Iterator[bytes]:
    """Yield blocks that end at line ends, one block late so that a small file is not split."""
    pending: list[bytes] = []
    for block in filter(None, blocks):
        last = pending[-1] if pending else b""
        if (end := last.rfind(b"\n") + 1 or last.rfind(b"\r") + 1) and not last.isspace():
            yield b"".join([*pending[:-1], memoryview(last)[:end]])
            pending = [last[end:]]
        pending.append(block)
        if sum(map(len, pending)) > limits.MAX_FILE_BYTES:
            raise limits.make_size_error(location, "a line", limits.MAX_FILE_BYTES)
    if (remainder := b"".join(pending)) and not remainder.isspace():
        yield remainder
