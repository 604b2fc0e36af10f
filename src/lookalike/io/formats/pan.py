"""PAN's author profiling corpora: one XML file per author, and labels in `truth.txt`."""

import re
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

from lookalike.core.errors import LookalikeError
from lookalike.io.escapes import unescape_texts
from lookalike.io.formats import pan_truth
from lookalike.io.formats.base import FileSample, PostFrames, Reader, ReadRequest
from lookalike.io.formats.xml_files import stream_xml
from lookalike.io.options import ReadOptions
from lookalike.io.own_words import skip_reposts_and_notices
from lookalike.io.rows import batch_author_texts
from lookalike.io.statistics import ReadStatistics
from lookalike.io.streams import get_content_stem, iter_file_blocks
from lookalike.io.table import Table

_AUTHOR_TAGS = ("{*}author", "{*}Author", "{*}AUTHOR")
_DOCUMENT_TAGS = ("{*}document", "{*}Document", "{*}DOCUMENT", "{*}conversation")  # last: PAN 2013


def is_matching_file(sample: FileSample) -> bool:
    """Return whether the file is XML."""
    return bool(re.match(r"<\?xml|<author\b", sample.text)) or sample.suffix == ".xml"


def read_posts(request: ReadRequest) -> PostFrames:
    """Yield the documents of every author file, without retweets."""
    request.record_input("PAN XML")
    for rows in batch_author_texts(
        t for path in request.paths for t in _read_author(path, request)
    ):
        rows = rows.with_columns(unescape_texts(rows["text"], is_verbatim=True))
        yield skip_reposts_and_notices(rows, request.statistics)


def open_labels(paths: Sequence[Path]) -> Table | None:
    """Return the labels of `truth.txt` in the same directory, or None if there is none."""
    matches = [path for path in paths[0].parent.iterdir() if path.name.lower() == "truth.txt"]
    request = ReadRequest(matches, ReadOptions(), ReadStatistics())
    return pan_truth.open_table(request) if matches else None


def _read_author(path: Path, request: ReadRequest) -> Iterator[tuple[str, str | None, list[str]]]:
    """Yield (author id, language, texts). Other attributes are ignored, as they may be labels."""
    has_documents = False

    def extract_texts(root: Any, is_complete: bool) -> list[tuple[str, str | None, list[str]]]:
        nonlocal has_documents
        if root.tag.rpartition("}")[2].lower() != "author":
            raise LookalikeError(
                f"{path} is not a PAN file: it starts with <{root.tag}>, not <author>. "
                "Move it out of the directory."
            )
        documents = list(root.iter(*_DOCUMENT_TAGS))
        has_documents |= bool(documents)
        if is_complete and not has_documents and "".join(root.itertext()).strip():
            raise LookalikeError(f"{path} has text, but no <document> around it. Add those tags.")
        unfinished = documents.pop() if documents and not is_complete else None
        texts = [_flatten_markup(each) if len(each) else each.text or "" for each in documents]
        documents.clear()
        while unfinished is not None and (parent := unfinished.getparent()) is not None:
            del parent[: parent.index(unfinished)]
            unfinished = parent
        return [(get_content_stem(path), root.get("lang") or root.get("LANG"), texts)]

    advance = request.statistics.advance_progress
    return stream_xml(lambda: iter_file_blocks(path, advance), path, extract_texts, _AUTHOR_TAGS)


def _flatten_markup(document: Any) -> str:
    """Return the text of an element and its children, with line breaks around block tags."""
    for block in document.iter("{*}br", "{*}p", "{*}div", "{*}li"):
        block.text, block.tail = f"\n{block.text or ''}", f"\n{block.tail or ''}"
    return "".join(document.itertext())


READER = Reader(read_posts, open_labels=open_labels, is_matching_file=is_matching_file)
