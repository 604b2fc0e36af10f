"""Assigning input partitions to tasks. Only the workers open files."""

from collections.abc import Callable, Sequence
from functools import partial
from itertools import islice
from pathlib import Path
from typing import Any, NamedTuple

from lookalike.cluster.job import ParameterFormats, WorkerDiagnostics
from lookalike.core.events import install_sink
from lookalike.io import partitioning
from lookalike.io.options import ReadOptions
from lookalike.io.partitioning import InputPartition, LineSegment, estimate_source_size
from lookalike.io.sources import find_sources
from lookalike.io.statistics import ReadStatistics

# Like `map`, but runs on the workers.
RemoteMap = Callable[[Callable[[Any], Any], Sequence[Any]], list[Any]]

_MIN_PARTITION_BYTES, _MAX_PARTITION_BYTES = 32_000_000, 128_000_000
_TARGET_PARTITION_COUNT = 256
# An unsplittable file is staged if it is larger than this many partitions.
_STAGING_THRESHOLD = 8


class ReadPlan(NamedTuple):
    """The partitions of each task in input order, and the input size in full partitions."""

    tasks: list[list[InputPartition]]
    partition_count: int
    diagnostics: WorkerDiagnostics


def plan_tasks(
    inputs: Sequence[str],
    options: ReadOptions,
    map_on_workers: RemoteMap,
    spill_directory: Path,
    partition_bytes: int | None,
) -> ReadPlan:
    """Find and split the sources. Large unsplittable files are staged in `spill_directory`."""
    diagnostics = WorkerDiagnostics()

    def run_on_workers(function: Callable[..., Any], items: Sequence[Any], *args: Any) -> list[Any]:
        task = partial(_run_task, function, args, diagnostics.parameter_formats)
        outcomes = map_on_workers(task, items)
        diagnostics.warnings += [warning for _, warnings in outcomes for warning in warnings]
        return [result for result, _ in outcomes]

    ((sources, diagnostics.statistics),) = run_on_workers(_find_sized_sources, [inputs], options)
    even_bytes = sum(source.size for source in sources) // _TARGET_PARTITION_COUNT
    size = partition_bytes or min(max(even_bytes, _MIN_PARTITION_BYTES), _MAX_PARTITION_BYTES)

    large = {index: source for index, source in enumerate(sources) if source.size > size}
    results = run_on_workers(partitioning.split_source, list(large.values()), options, size)
    splits = dict(zip(large, results, strict=True))

    segments = {i: split for i, split in splits.items() if isinstance(split[0], LineSegment)}
    all_segments = [segment for split in segments.values() for segment in split]
    row_ends = iter(map_on_workers(partitioning.find_row_ends, all_segments))
    for index, split in segments.items():
        split_ends = list(islice(row_ends, len(split)))
        splits[index] = partitioning.align_segments_to_rows(sources[index], split, split_ends)
    results = run_on_workers(partitioning.count_head_rows, [splits[i] for i in segments], options)
    splits.update(zip(segments, results, strict=True))

    max_bytes = _STAGING_THRESHOLD * size
    oversized = {i: sources[i] for i in splits if any(p.size > max_bytes for p in splits[i])}
    arguments = (options, size, spill_directory)
    results = run_on_workers(partitioning.stage_source, list(oversized.values()), *arguments)
    splits.update(zip(oversized, results, strict=True))

    partitions = [part for i, source in enumerate(sources) for part in splits.get(i, [source])]
    partition_count = sum(partition.size for partition in partitions) // size + 1
    return ReadPlan(_group_into_tasks(partitions, size), partition_count, diagnostics)


def _run_task(
    function: Callable[..., Any], args: tuple, parameter_formats: ParameterFormats, item: Any
) -> tuple[Any, list[str]]:
    """Return `function(item, *args)` and the warnings that it logged."""
    with install_sink(diagnostics := WorkerDiagnostics(parameter_formats)):
        return function(item, *args), diagnostics.warnings


def _find_sized_sources(
    inputs: Sequence[str], options: ReadOptions
) -> tuple[list[InputPartition], ReadStatistics]:
    """Return one partition per source, and the statistics of the search."""
    statistics = ReadStatistics()
    sources = find_sources(inputs, options, statistics)
    return [InputPartition.from_source(s, estimate_source_size(s)) for s in sources], statistics


def _group_into_tasks(
    partitions: list[InputPartition], max_bytes: int
) -> list[list[InputPartition]]:
    """Group consecutive small partitions into tasks of at most `max_bytes`."""
    tasks: list[list[InputPartition]] = [[]]
    task_bytes = 0
    for partition in partitions:
        if tasks[-1] and task_bytes + partition.size > max_bytes:
            tasks.append([])
            task_bytes = 0
        tasks[-1].append(partition)
        task_bytes += partition.size
    return tasks
