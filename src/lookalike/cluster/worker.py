"""The workers' tasks: read a partition, shard its shared authors' rows, and predict.

A shard is the compressed rows that one partition sends to one bucket. Dask shuffles the shards,
unless they are small enough for one bucket.
"""

import importlib
import io
import math
from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np
import pandas as pd
import polars as pl
from distributed import WorkerPlugin

from lookalike.cluster.job import HASH_SEED, Job, WorkerDiagnostics
from lookalike.cluster.partitions import AUTHOR_KEY_COUNT, InputOverview, Partition
from lookalike.core.allocator import enable_memory_reuse
from lookalike.core.events import (
    ignore_progress,
    install_sink,
    log_warning,
)
from lookalike.core.formatting import format_truncated_list
from lookalike.io.columns import NoTextColumnError
from lookalike.io.grouping import group_rows, split_corpus
from lookalike.io.reader import BATCH_BYTES, read_rows
from lookalike.io.sources import Source
from lookalike.io.spill import (
    coalesce_frames,
    hash_author_ids,
    partition_by_author,
    split_into_buckets,
)
from lookalike.models.model import ModelRouter
from lookalike.models.prediction import predict_positioned_profiles

_MAX_ROWS_PER_TASK = 2**40

# Profiles with their positions, and the diagnostics of the task that predicted them.
TaskResult = tuple[list[pl.DataFrame], WorkerDiagnostics]


class WorkerSetup(WorkerPlugin):
    """Prepares each worker before it gets a task, including one that replaces a killed worker."""

    def setup(self, worker: Any) -> None:
        """Import the shuffle's modules, and let the allocator reuse the memory of arrays."""
        # Two threads that import these circular modules at once can raise ImportError.
        importlib.import_module("dask.dataframe")
        # Dask sets a trim threshold of 64 kB, which makes every array cause new page faults.
        enable_memory_reuse()


def build_shard_frame(shards: list[bytes]) -> pd.DataFrame:
    """Return a frame with the columns `bucket` (the index in `shards`) and `shard`."""
    column = pd.Series(shards, dtype="large_binary[pyarrow]")
    return pd.DataFrame({"bucket": np.arange(len(shards)), "shard": column})


def read_partition(task_index: int, sources: Sequence[Source], job: Job) -> Partition:
    """Return the rows of `sources`, positioned after those of every lower `task_index`."""
    job.check_versions()
    diagnostics = WorkerDiagnostics(job.parameter_formats)
    rows = pl.DataFrame(schema={"author": pl.String, "text": pl.String})
    with install_sink(diagnostics):
        try:
            frames = read_rows(list(sources), job.options, diagnostics.statistics)
            (rows,) = list(coalesce_frames(frames, math.inf)) or [rows]
        except NoTextColumnError:
            if any(source.is_explicit for source in sources):
                raise
            names = format_truncated_list(source.paths[0] for source in sources)
            log_warning(f"Not read, for lack of a text column: {names}.")
    diagnostics.statistics.advance_progress = ignore_progress  # A callback may not be picklable.
    keys = hash_author_ids(rows["author"], diagnostics.statistics, HASH_SEED) % AUTHOR_KEY_COUNT
    rows = rows.with_columns(position=np.arange(len(rows)) + task_index * _MAX_ROWS_PER_TASK)
    return Partition(rows, keys.to_numpy().astype(np.uint32), diagnostics)


def read_dask_partition(task_index: int, frame: pd.DataFrame, job: Job) -> Partition:
    """Return `read_partition` of one partition of a Dask DataFrame."""
    return read_partition(task_index, [Source("frames", frame=frame)], job)


def build_shards(partition: Partition, overview: InputOverview, job: Job) -> pd.DataFrame:
    """Return one shard per bucket, with the rows of the authors that other partitions share."""
    rows, statistics = (
        partition.rows.filter(partition.flag_shared_rows(overview)),
        overview.diagnostics.statistics,
    )
    shards = [b""] * job.bucket_count
    for index, bucket in split_into_buckets(rows, statistics, job.bucket_count, HASH_SEED).items():
        shards[index] = _compress_rows(bucket)
    return build_shard_frame(shards)


def build_shard(partition: Partition, overview: InputOverview) -> bytes:
    """Return the shard of `build_shards` for a job with only one bucket."""
    return _compress_rows(partition.rows.filter(partition.flag_shared_rows(overview)))


def _compress_rows(rows: pl.DataFrame) -> bytes:
    """Return the shard of `rows`, which is empty if they are."""
    if rows.is_empty():
        return b""
    rows.write_ipc(buffer := io.BytesIO(), compression="lz4")
    return buffer.getvalue()


def report_reading(overview: InputOverview) -> TaskResult:
    """Return no profiles, and the diagnostics of all read tasks."""
    return [], overview.diagnostics


def predict_partition(
    partition: Partition, overview: InputOverview, router: ModelRouter, job: Job
) -> TaskResult:
    """Return the profiles of the authors that are only in `partition`."""
    rows = partition.rows.filter(~partition.flag_shared_rows(overview))
    return _predict_rows([rows], overview, router, job)


def predict_bucket(
    shards: Iterable[bytes], overview: InputOverview, router: ModelRouter, job: Job
) -> TaskResult:
    """Return the profiles of one bucket's authors."""
    frames = [pl.read_ipc(shard) for shard in shards if shard]
    frames.sort(key=lambda rows: rows["position"][0])
    return _predict_rows(frames, overview, router, job)


def _predict_rows(
    frames: list[pl.DataFrame], overview: InputOverview, router: ModelRouter, job: Job
) -> TaskResult:
    """Return the profiles of whole authors, whose rows are in input order in `frames`."""
    job.check_versions()
    diagnostics = WorkerDiagnostics(job.parameter_formats)
    statistics = diagnostics.statistics
    statistics.merge(overview.diagnostics.statistics)
    statistics.skipped.clear()  # The overview reports those.
    frames = [pl.concat([overview.empty_rows, rows], how="diagonal_relaxed") for rows in frames]
    with install_sink(diagnostics):
        profiles = [
            predict_positioned_profiles(router, batch)
            for rows in partition_by_author(frames, statistics)
            if len(rows) and len(corpus := group_rows(rows, job.options, statistics))
            for batch in split_corpus(corpus, BATCH_BYTES, statistics.input_names, thread_count=1)
        ]
    return profiles, diagnostics
