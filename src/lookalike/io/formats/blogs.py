"""The Blog Authorship Corpus: one file per author, named `ID.gender.age.industry.sign.xml`."""

import re
from collections.abc import Iterator, Sequence
from pathlib import Path

import polars as pl

from lookalike.core.definitions import defer_pattern
from lookalike.io.formats.base import PostFrames, Reader, ReadRequest
from lookalike.io.rows import batch_author_texts
from lookalike.io.streams import iter_file_blocks, join_blocks
from lookalike.io.table import Table

FILE_NAME = defer_pattern(r"([^.]+)\.(female|male)\.(\d+)\.([^.]+)\.([^.]+)\.xml", re.I)
_DATE = defer_pattern(r"\s*([0-9]{1,2}),([^,<]+),([0-9]{4})")
# The month is in the blog's language.
_MONTH_PREFIXES = (
    *(
        "jan ene gen",
        "feb fev f\ufffdv fév",
        "mar maa m\ufffdr mär",
        "apr abr avr",
        "may mai mei mag maj",
    ),
    *("jun juin giu", "jul juil lug", "aug ago ao", "sep set", "oct okt out ott", "nov"),
    "dec dic dez d\ufffdc déc",
)
_KINDS = {"gender": "category", "age": "number", "industry": "category", "sign": "category"}


def read_posts(request: ReadRequest) -> PostFrames:
    """Yield the posts of every file, with the id in its name as the author."""
    request.record_input("blog corpus")
    dates: list[str | None] = []  # of the posts that are read, but not yet in a frame

    def iter_texts(path: Path) -> Iterator[list[str]]:
        for text in _iter_complete_posts(path, request):
            parts = text.split("<post>")
            if request.needs_dates:
                dates.extend(map(_parse_date, parts[:-1] or [""]))
            yield [post.partition("</post>")[0].strip() for post in parts[1:]]

    authors = (
        (p.name.split(".")[0], None, texts) for p in request.paths for texts in iter_texts(p)
    )
    for rows in batch_author_texts(authors):
        yield rows.with_columns(date=pl.Series(dates, dtype=pl.String) if dates else None)
        dates.clear()


def _iter_complete_posts(path: Path, request: ReadRequest) -> Iterator[str]:
    """Yield the content of a file in parts of about a block, each of which ends after a post."""
    pending = b""
    for block in iter_file_blocks(path, request.statistics.advance_progress):
        posts, end_tag, pending = pending.rpartition(b"</post>")
        if end_tag:
            yield posts.decode(errors="replace")
        pending = join_blocks([pending, block], path)
    # Half of the files are not valid XML, and some mix encodings.
    yield pending.decode(errors="replace")


def _parse_date(markup: str) -> str | None:
    """Return the last `<date>31,May,2004</date>` in ISO 8601; None if its month is unknown."""
    if match := _DATE.match(markup.rpartition("<date>")[2]):
        day, month_name, year = match.groups()
        for month, prefixes in enumerate(_MONTH_PREFIXES, 1):
            if month_name.lower().startswith(tuple(prefixes.split())):
                return f"{year}-{month:02}-{day:0>2}"
    return None


def open_labels(paths: Sequence[Path]) -> Table:
    """Return the labels in the file names."""
    frame = pl.DataFrame(
        [match.groups() for path in paths if (match := FILE_NAME.fullmatch(path.name))],
        dict.fromkeys(["author", *_KINDS], pl.String),
        orient="row",
    ).with_columns(pl.col("gender").str.to_lowercase(), pl.col("industry").replace("indUnk", None))
    location = str(paths[0].parent)
    return Table.from_frame(
        frame, location, "blog file names", kinds=_KINDS, opt_in_targets=("industry", "sign")
    )


READER = Reader(read_posts, open_labels=open_labels)
