"""Reading many small exports at the speed of one large file."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from itertools import chain, groupby

import polars as pl

from lookalike.core.parallel import map_in_threads
from lookalike.io.formats.base import PostFrames, ReadRequest
from lookalike.io.rows import CHUNK_BYTES, escape_file_name
from lookalike.io.spill import coalesce_frames, take_frames
from lookalike.io.statistics import ReadStatistics

# Takes a frame and the statistics to update, and returns the posts in it.
PostConverter = Callable[[pl.DataFrame, ReadStatistics], pl.DataFrame]


def read_exports(
    request: ReadRequest,
    read_export: Callable[[ReadRequest], Iterator[pl.DataFrame]],
    convert: PostConverter,
) -> PostFrames:
    """Yield `convert` of the frames that `read_export` yields for each path, in order."""
    advance = request.statistics.advance_progress
    requests = [
        replace(request, paths=[path], statistics=ReadStatistics(advance_progress=advance))
        for path in request.paths
    ]

    frames = chain_prefetched_frames(map(read_export, requests))
    yield from convert_in_batches(frames, convert, request.statistics)
    for each in requests:
        request.statistics.merge(each.statistics)


def chain_prefetched_frames(iterators: Iterable[Iterator[pl.DataFrame]]) -> Iterator[pl.DataFrame]:
    """Return the frames of all `iterators`. Threads read the first frames of the next ones."""

    def prefetch_frames(frames: Iterator[pl.DataFrame]) -> Iterator[pl.DataFrame]:
        return chain(take_frames(frames, CHUNK_BYTES)[0], frames)

    return chain.from_iterable(map_in_threads(prefetch_frames, iterators))


def convert_in_batches(
    frames: Iterable[pl.DataFrame], convert: PostConverter, statistics: ReadStatistics
) -> PostFrames:
    """Yield `convert` of concatenated frames, since each query has a fixed cost.

    A frame with only the column `author` lists authors without posts, and is not converted.
    """

    def convert_batch(frame: pl.DataFrame) -> tuple[pl.DataFrame, ReadStatistics]:
        counts = ReadStatistics()
        if frame.width == 1:
            return frame.with_columns(text=pl.lit(None, pl.String)), counts
        return convert(frame.rechunk(), counts), counts

    groups = groupby(frames, lambda frame: frame.width == 1)
    batches = (batch for _, group in groups for batch in coalesce_frames(group, CHUNK_BYTES))
    for rows, counts in map_in_threads(convert_batch, batches):
        statistics.merge(counts)
        yield rows


def add_constant_column(frame: pl.DataFrame, name: str, value: str) -> pl.DataFrame:
    """Return `frame` with a String column, without the cost of a query."""
    return frame.hstack([_repeat_string(name, value, len(frame))])


def add_author(frames: Iterable[pl.DataFrame], author: str) -> Iterator[pl.DataFrame]:
    """Yield `frames` with the column `author`, or that column alone if they have no rows."""
    has_rows = False
    for frame in filter(len, frames):
        has_rows = True
        yield add_constant_column(frame, "author", author)
    if not has_rows:
        yield _repeat_string("author", author, 1).to_frame()


def _repeat_string(name: str, value: str, count: int) -> pl.Series:
    """Return a series of `value`, which may be a file name."""
    return pl.Series(name, [escape_file_name(value)]).new_from_index(0, count)
