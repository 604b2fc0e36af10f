"""Disk buffering of data that does not fit in memory: queueing, partitioning and sorting."""

import pickle
import tempfile
import uuid
from collections import defaultdict
from collections.abc import Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import AbstractContextManager
from itertools import chain
from pathlib import Path
from typing import Any, Self, TypeVar

import numpy as np
import polars as pl

from lookalike.core.files import convert_write_errors
from lookalike.io.author_ids import normalize_author_ids
from lookalike.io.statistics import ReadStatistics

POSITION_COLUMN = "__position"
MAX_PARTITION_BYTES = 450_000_000
_MAX_BUFFER_BYTES = 64_000_000
_FLUSH_BYTES = 48_000_000
_BUCKET_COUNT = 64
_MAX_DEPTH = 2  # A partition that is still too large at this depth is a single author.
_POSITION_SAMPLE_STEP = 64

_Item = TypeVar("_Item")


class SpillBuffer:
    """A context manager that queues picklable items, on disk beyond max_memory_bytes."""

    def __init__(self, max_memory_bytes: float = _MAX_BUFFER_BYTES) -> None:
        # max_size=0 would mean no limit.
        self._file = tempfile.SpooledTemporaryFile(int(max_memory_bytes) or 1)  # noqa: SIM115
        self._item_count = 0

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self._file.close()

    def __iter__(self) -> Iterator[Any]:
        """Yield the items in order. Append all items first."""
        self._file.seek(0)
        return (pickle.load(self._file) for _ in range(self._item_count))

    def append(self, item: object) -> None:
        """Add an item to the end of the queue."""
        with convert_spill_errors():
            pickle.dump(item, self._file, pickle.HIGHEST_PROTOCOL)
        self._item_count += 1


def make_spill_directory() -> tempfile.TemporaryDirectory[str]:
    """Return a temporary directory that only the current user can read."""
    with convert_spill_errors():
        return tempfile.TemporaryDirectory(prefix="lookalike-")


def write_spill_file(
    frame: pl.DataFrame, directory: str | Path, row_group_size: int | None = None
) -> Path:
    """Write a frame to a uniquely named Parquet file in directory, and return its path."""
    path = Path(directory, f"{uuid.uuid4()}.parquet")
    with convert_write_errors(directory):
        frame.write_parquet(path, compression="lz4", row_group_size=row_group_size)
    return path


def write_parquet_frames(frames: Iterator[pl.DataFrame], path: Path) -> None:
    """Write one Parquet file. Polars cannot append, so several frames are spilled next to it."""
    first, second = next(frames, pl.DataFrame()), next(frames, None)
    if second is None:
        first.write_parquet(path)
        return
    with tempfile.TemporaryDirectory(prefix=".partial-", dir=path.parent) as directory:
        paths = [write_spill_file(frame, directory) for frame in chain([first, second], frames)]
        pl.scan_parquet(paths, glob=False).sink_parquet(path)


def convert_spill_errors() -> AbstractContextManager[None]:
    """Return a context that reports a failed write to a temporary file as a LookalikeError."""
    location = f"temporary files in {tempfile.gettempdir()} (set TMPDIR to move them)"
    return convert_write_errors(location)


def hash_author_ids(ids: pl.Series, statistics: ReadStatistics, seed: int) -> pl.Series:
    """Return a UInt64 hash of each id that is equal for all spellings of one author's id."""
    return normalize_author_ids(ids, lambda: statistics.id_location)[1].hash(seed)


def split_into_buckets(
    rows: pl.DataFrame, statistics: ReadStatistics, bucket_count: int, seed: int
) -> dict[int, pl.DataFrame]:
    """Return the rows by bucket index, which is equal for all spellings of one author's id.

    Every bucket gets the events without an author, such as the deletion of a post by its id.
    """
    events = rows.clear()
    if (
        "event" in rows
        and (is_common := rows["event"].is_not_null() & rows["author"].is_null()).any()
    ):
        events, rows = rows.filter(is_common), rows.filter(~is_common)
    hashes = hash_author_ids(rows["author"], statistics, seed)
    parts = rows.with_columns(bucket=hashes % bucket_count).partition_by(
        "bucket", as_dict=True, include_key=False
    )
    if events.is_empty():
        return {key[0]: part for key, part in parts.items()}
    return {i: pl.concat([parts.get((i,), rows.clear()), events]) for i in range(bucket_count)}


def partition_by_author(
    frames: Iterable[pl.DataFrame],
    statistics: ReadStatistics,
    may_spill: bool = True,
    depth: int = 0,
) -> Iterator[pl.DataFrame]:
    """Consume all frames, then yield partitions that each hold all the rows of their authors.

    Above MAX_PARTITION_BYTES, rows are hashed into bucket files, recursively, and get a
    `position` column with their index in the input.
    """
    frames = iter(frames)
    buffered, is_complete = take_frames(frames, MAX_PARTITION_BYTES if may_spill else np.inf)
    if is_complete:
        if buffered:
            yield _concatenate_frames(buffered)
        return
    with make_spill_directory() as directory:
        chunks = coalesce_frames(_iter_and_release(buffered, frames), _FLUSH_BYTES)
        end_offsets = _write_buckets(chunks, Path(directory), statistics, seed=depth)
        for path in sorted(end_offsets):
            bucket = _read_bucket(path, end_offsets[path])
            yield from partition_by_author(bucket, statistics, depth < _MAX_DEPTH, depth + 1)


def _write_buckets(
    frames: Iterable[pl.DataFrame], directory: Path, statistics: ReadStatistics, seed: int
) -> dict[Path, list[int]]:
    """Append rows to their authors' bucket files. Return the end offsets of each file's frames."""
    end_offsets = defaultdict(list)

    def write_frame(frame: pl.DataFrame) -> None:
        for index, rows in split_into_buckets(frame, statistics, _BUCKET_COUNT, seed).items():
            path = directory / str(index)
            with convert_spill_errors(), path.open("ab", buffering=0) as file:
                rows.write_ipc(file)
                end_offsets[path].append(path.stat().st_size)

    # One frame is written while the next one is read.
    with ThreadPoolExecutor(1) as executor:
        pending_write, row_count = executor.submit(lambda: None), 0
        for frame in frames:
            if "position" not in frame:
                frame = frame.with_columns(position=np.arange(frame.height) + row_count)
                row_count += frame.height
            pending_write.result()
            pending_write = executor.submit(write_frame, frame.rechunk())
        pending_write.result()
    return end_offsets


def _read_bucket(path: Path, end_offsets: list[int]) -> Iterator[pl.DataFrame]:
    """Yield the frames of a bucket file, then delete it."""
    with path.open("rb") as file:
        for end in end_offsets:
            yield pl.read_ipc(file.read(end - file.tell()))
    path.unlink()


def coalesce_frames(frames: Iterable[pl.DataFrame], min_bytes: float) -> Iterator[pl.DataFrame]:
    """Concatenate consecutive frames until each result, except the last, exceeds min_bytes."""
    frames = iter(frames)
    while buffered := take_frames(frames, min_bytes)[0]:
        yield _concatenate_frames(buffered)


def sort_by_position(frames: Iterable[pl.DataFrame]) -> Iterator[pl.DataFrame]:
    """Yield all rows sorted by POSITION_COLUMN, without that column, in bounded memory."""
    frames = iter(frames)
    buffered, is_complete = take_frames(frames, _MAX_BUFFER_BYTES, view_bytes=0)
    if is_complete:
        if buffered:
            yield _drop_positions(_sort_rows(_concatenate_frames(buffered)))
        return
    with make_spill_directory() as directory:
        paths, samples = [], []
        while buffered:
            run = _sort_rows(_concatenate_frames(buffered))
            # Small row groups let a range query skip most of the file.
            paths.append(write_spill_file(run, directory, row_group_size=len(run) // 64 + 1))
            samples.append(run[POSITION_COLUMN].gather_every(_POSITION_SAMPLE_STEP).to_numpy())
            buffered, _ = take_frames(frames, _MAX_BUFFER_BYTES, view_bytes=0)
        # Quantiles of the sampled positions split the output into ranges of similar size.
        positions = np.sort(np.concatenate(samples))
        starts = np.unique(positions[:: len(positions) // len(paths) + 1]).tolist()
        for start, stop in zip(starts, [*starts[1:], 2**63 - 1], strict=True):
            is_in_range = pl.col(POSITION_COLUMN).is_between(start, stop, closed="left")
            rows = pl.scan_parquet(paths, glob=False).filter(is_in_range).collect()
            yield _drop_positions(_sort_rows(rows))


def sort_items_by_position(chunks: Iterable[tuple[pl.Series, Iterable[_Item]]]) -> Iterator[_Item]:
    """Yield the picklable items of (positions, items) chunks by position, in bounded memory."""
    frames = (
        pl.DataFrame({POSITION_COLUMN: positions, "item": [*map(pickle.dumps, items)]})
        for positions, items in chunks
    )
    return (pickle.loads(item) for frame in sort_by_position(frames) for item in frame["item"])


def _drop_positions(frame: pl.DataFrame) -> pl.DataFrame:
    """Return the frame without POSITION_COLUMN. Unlike `drop`, this needs no query."""
    frame = frame.clone()
    frame.drop_in_place(POSITION_COLUMN)
    return frame


def _sort_rows(frame: pl.DataFrame) -> pl.DataFrame:
    """Return the frame sorted by POSITION_COLUMN, without a copy if it is already sorted."""
    is_sorted = frame[POSITION_COLUMN].is_sorted()
    return frame if is_sorted else frame.sort(POSITION_COLUMN, maintain_order=True)


def take_frames(
    frames: Iterator[pl.DataFrame], max_bytes: float, view_bytes: int = 16
) -> tuple[list[pl.DataFrame], bool]:
    """Return the next frames until they exceed max_bytes, and whether `frames` ended first.

    view_bytes is added per cell, because Polars does not count string views in a frame's size.
    """
    buffered, size = [], 0.0
    for frame in frames:
        buffered.append(frame)
        size += frame.estimated_size() + view_bytes * frame.width * frame.height
        if size > max_bytes:
            return buffered, False
    return buffered, True


def _concatenate_frames(frames: list[pl.DataFrame]) -> pl.DataFrame:
    """Return the frames as one, and empty the list so that it keeps no rows alive."""
    result = frames[0] if len(frames) == 1 else pl.concat(frames, how="diagonal_relaxed")
    frames.clear()
    return result


def _iter_and_release(
    buffered: list[pl.DataFrame], remaining: Iterator[pl.DataFrame]
) -> Iterator[pl.DataFrame]:
    """Yield the buffered frames, removing each from the list, and then the remaining ones."""
    buffered.reverse()
    while buffered:
        yield buffered.pop()
    yield from remaining
