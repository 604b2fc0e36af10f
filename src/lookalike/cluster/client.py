"""The client side of a job: building the task graph and collecting the profiles."""

import os
import uuid
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

import dask
import dask.dataframe as dd
import polars as pl
from dask.delayed import Delayed
from distributed import Client, Future, as_completed

from lookalike.cluster import worker
from lookalike.cluster.connection import open_client
from lookalike.cluster.job import Job, WorkerDiagnostics, deserialize_router, serialize_router
from lookalike.cluster.partitions import measure_shared_bytes, merge_overviews, summarize_partition
from lookalike.cluster.planning import plan_tasks
from lookalike.core.errors import LookalikeError
from lookalike.core.events import log_info, log_warning, track_progress
from lookalike.io.options import ReadOptions
from lookalike.io.spill import make_spill_directory
from lookalike.models.model import ModelRouter

# Every read task sends a shard to every bucket, so the shuffle is quadratic in this number.
_MAX_BUCKET_COUNT = 1024
_MERGE_FAN_IN = 16
_LARGE_GRAPH_CONFIG = {"distributed.admin.large-graph-warning-threshold": "2GB"}
_MAX_UNSHUFFLED_BYTES = 32_000_000


def predict_unordered(
    router: ModelRouter,
    source: Any,
    cluster: Any,
    options: ReadOptions,
    partition_bytes: int | None,
) -> Iterator[pl.DataFrame]:
    """Yield profiles with their input positions, as the workers finish them."""
    paths = None if isinstance(source, dd.DataFrame) else _make_absolute_paths(source)
    diagnostics = WorkerDiagnostics()
    with (
        make_spill_directory() as directory,
        open_client(cluster) as client,
        _set_up_workers(client),
    ):

        def map_on_workers(function: Callable[[Any], Any], items: Sequence[Any]) -> list[Any]:
            return list(client.gather(client.map(function, items, pure=False))) if items else []

        read: Callable[..., Any]
        if paths is None:
            read, inputs = worker.read_dask_partition, source.to_delayed()
            partition_count = source.npartitions
        else:
            with track_progress("Partitioning"):
                plan = plan_tasks(paths, options, map_on_workers, Path(directory), partition_bytes)
            diagnostics.merge(plan.diagnostics)
            read, inputs = (
                worker.read_partition,
                [dask.delayed(t, traverse=False) for t in plan.tasks],
            )
            partition_count = plan.partition_count
        thread_count = sum(client.nthreads().values())
        job = Job(options, min(max(partition_count, thread_count), _MAX_BUCKET_COUNT))
        shared_job = dask.delayed(job, traverse=False)
        partitions = [dask.delayed(read)(*task, shared_job) for task in enumerate(inputs)]
        max_bytes = partition_bytes or _MAX_UNSHUFFLED_BYTES
        with track_progress("Reading"):
            results = _submit_tasks(
                client, partitions, router, shared_job, job.bucket_count, max_bytes
            )
        with track_progress("Profiling", len(results)) as advance:
            for future in as_completed(results, loop=client.loop):  # Once, even if Dask retries it.
                profiles, task_diagnostics = future.result()
                future.release()
                diagnostics.merge(task_diagnostics)
                yield from profiles
                advance(1)
    for warning in dict.fromkeys(diagnostics.warnings):
        log_warning(warning)
    summary = diagnostics.statistics.format_summary()
    if not diagnostics.statistics.author_count:
        raise LookalikeError(f"{summary} Check that this is the right input.")
    log_info(summary)


@contextmanager
def _set_up_workers(client: Client) -> Iterator[None]:
    """Apply `WorkerSetup` to the current workers, and to those that join during the block."""
    name = f"lookalike-{uuid.uuid4()}"
    try:
        client.register_plugin(worker.WorkerSetup(), name=name)
        yield
    finally:
        with suppress(OSError, ValueError):  # The scheduler is gone, or rejected the plugin.
            client.unregister_worker_plugin(name)


def _submit_tasks(
    client: Client,
    partitions: list[Delayed],
    router: ModelRouter,
    job: Delayed,
    bucket_count: int,
    max_unshuffled_bytes: int,
) -> list[Future]:
    """Wait until `partitions` are read, and return `TaskResult`s with each author exactly once."""
    with dask.config.set(_LARGE_GRAPH_CONFIG):
        overview, *partitions = client.persist([_build_overview_task(partitions), *partitions])
    sizes = [dask.delayed(measure_shared_bytes)(each, overview) for each in partitions]
    shared_bytes = sum(client.compute(sizes, sync=True))
    if shared_bytes <= max_unshuffled_bytes:  # A shuffle would cost more than these rows.
        buckets = [[dask.delayed(worker.build_shard)(each, overview) for each in partitions]]
    else:
        frames = [dask.delayed(worker.build_shards)(each, overview, job) for each in partitions]
        shards = dd.from_delayed(frames, worker.build_shard_frame([]), verify_meta=False)
        divisions = list(range(bucket_count + 1))
        shuffled = shards.set_index("bucket", divisions=divisions, shuffle_method="p2p")
        buckets = shuffled["shard"].to_delayed()
    # A task instead of scattered data, so that the scheduler can send the model again.
    arguments = overview, dask.delayed(deserialize_router)(serialize_router(router)), job
    results = [
        dask.delayed(worker.report_reading)(overview),
        *(dask.delayed(worker.predict_partition)(each, *arguments) for each in partitions),
        *(dask.delayed(worker.predict_bucket)(each, *arguments) for each in buckets),
    ]
    with dask.config.set(_LARGE_GRAPH_CONFIG):
        return client.compute(results)


def _build_overview_task(partitions: list[Delayed]) -> Delayed:
    """Return the task that merges the overviews of `partitions`."""
    overviews = list(map(dask.delayed(summarize_partition), partitions))
    while len(overviews) > 1:
        starts = range(0, len(overviews), _MERGE_FAN_IN)
        overviews = [
            dask.delayed(merge_overviews)(overviews[i : i + _MERGE_FAN_IN]) for i in starts
        ]
    return overviews[0]


def _make_absolute_paths(source: Any) -> list[str]:
    """Return `source` as absolute paths, since workers have other working directories."""
    paths = source if isinstance(source, list | tuple) else [source]
    if not all(isinstance(path, str | os.PathLike) for path in paths):
        raise LookalikeError(
            "A cluster reads paths that its workers can open, or one Dask DataFrame. For texts that"
            " are in this process already, call profiler.predict."
        )
    return [os.path.join(Path.cwd(), os.path.expanduser(path)) if path else "" for path in paths]  # noqa: PTH111, PTH118
