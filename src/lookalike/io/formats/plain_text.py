"""Plain text with one document per file: `AUTHOR.txt`, or `AUTHOR/DOCUMENT.txt`."""

import csv
from collections.abc import Callable
from pathlib import Path

from lookalike.core.definitions import defer_pattern
from lookalike.io import limits
from lookalike.io.columns import score_header
from lookalike.io.escapes import unescape_texts
from lookalike.io.formats import delimited
from lookalike.io.formats.base import FileSample, PostFrames, Reader, ReadRequest
from lookalike.io.options import ReadOptions
from lookalike.io.own_words import remove_retweet_lines
from lookalike.io.pipes import get_pipe_copy
from lookalike.io.rows import batch_author_texts
from lookalike.io.streams import decode_text, get_content_stem, iter_file_blocks, join_blocks
from lookalike.io.table import HEADER_SEARCH_ROWS

_PROSE = defer_pattern(r"\w \w+ \w+ \w+ \w|[.!]\s*$")
_COLUMN_NAME = defer_pattern(r"[^\W\d][\w .-]{0,29}")


def is_matching_file(sample: FileSample) -> bool:
    """Return whether the file is a `.txt` file, or a pipe of prose, and not a table."""
    is_text = sample.suffix == ".txt" or (
        get_pipe_copy(str(sample.path)) and _is_prose(sample.text)
    )
    return bool(is_text) and not _is_table(sample.text, sample.options)


def _is_prose(text: str) -> bool:
    """Return whether `text` starts with a sentence, and not with lines of equally many cells."""
    first, second, *_ = [*text.splitlines(), "", ""]
    cells = [[len(row) for row in csv.reader([first, second], delimiter=d)] for d in "\t,;|"]
    return bool(_PROSE.search(first)) and not any(c[0] > 1 and c[0] == c[-1] for c in cells)


def _is_table(text: str, options: ReadOptions) -> bool:
    """Return whether `text` starts with a header, or `options` imply that it is a table."""
    lines = text.splitlines()[:HEADER_SEARCH_ROWS]
    for index, line in enumerate(lines):
        separators = [separator for separator in "\t,;|" if separator in line]
        for separator in separators if separators and not _PROSE.search(line) else []:
            cells = line.replace('"', "").split(separator)
            score = score_header(cells, options)
            next_widths = {next_line.count(separator) + 1 for next_line in lines[1:3]}
            is_header = index == 0 and next_widths == {len(cells)}
            has_only_names = separator == "\t" and all(map(_COLUMN_NAME.fullmatch, cells))
            if score == 2 or (is_header and (score or has_only_names)):
                return True
    return bool(options.separator or options.text_column)


def read_author_files(request: ReadRequest) -> PostFrames:
    """Return one post per file, with the file's stem as the author."""
    request.record_input("text, one file per author")
    return _read_files(request, get_content_stem)


def read_author_directories(request: ReadRequest) -> PostFrames:
    """Return one post per file, with the name of its directory as the author."""
    request.statistics.record_input(request.path.parent.parent, "text, one directory per author")
    return _read_files(request, lambda path: path.parent.name.removesuffix(".zip"))


def _read_files(request: ReadRequest, get_author: Callable[[Path], str]) -> PostFrames:
    """Yield one post per file."""
    posts = ((get_author(path), None, [_read_text(path, request)]) for path in request.paths)
    for rows in batch_author_texts(posts):
        texts = unescape_texts(rows["text"])
        yield rows.with_columns(remove_retweet_lines(texts, request.statistics))


def _read_text(path: Path, request: ReadRequest) -> str:
    """Return the text of one file, detecting its encoding separately from the others."""
    blocks = iter_file_blocks(path, request.statistics.advance_progress)
    data = join_blocks(blocks, path, limits.MAX_DOCUMENT_BYTES)
    text, encoding = decode_text(data, path, request.options.encoding)
    if encoding != "utf-8":
        request.statistics.record_input(path, f"in {encoding}")
    return text


# As labels or profiles, a text file can only be a delimited table.
FILE_READER = Reader(read_author_files, delimited.open_table, is_matching_file=is_matching_file)
DIRECTORY_READER = Reader(read_author_directories)
