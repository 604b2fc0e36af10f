"""Prediction on a Dask cluster, with the same profiles and order as on one machine."""

from collections.abc import Iterator
from importlib.util import find_spec
from typing import Any, Unpack

import polars as pl

from lookalike.cluster.startup import is_local_cluster, start_fork_server
from lookalike.core.errors import LookalikeError, ParameterError
from lookalike.io.options import ReadKwargs, ReadOptions
from lookalike.io.spill import sort_by_position
from lookalike.models.prediction import warn_about_domain_shift
from lookalike.profiler import Profiler

__all__ = ["predict", "predict_batches"]

_REQUIRED_PACKAGES = ("cryptography", "dask", "distributed", "pandas", "pyarrow")


def predict(
    profiler: Profiler,
    source: Any,
    cluster: Any = None,
    *,
    share_bytes: int | None = None,
    include_non_personal: bool = False,
    **options: Unpack[ReadKwargs],
) -> pl.DataFrame:
    """Return one profile per author. The arguments are those of `predict_batches`."""
    profiler = profiler.with_non_personal(include_non_personal)
    return pl.concat(predict_batches(profiler, source, cluster, share_bytes=share_bytes, **options))


def predict_batches(
    profiler: Profiler,
    source: Any,
    cluster: Any = None,
    *,
    share_bytes: int | None = None,
    include_non_personal: bool = False,
    **options: Unpack[ReadKwargs],
) -> Iterator[pl.DataFrame]:
    """Yield batches of profiles in order of first appearance, in bounded memory.

    Args:
        source: A Dask DataFrame, or files, directories and globs that every worker can open.
        cluster: `local`, a scheduler's address or a `distributed.Client`. The default is the
            current client, else `local`.
        share_bytes: The size of the input partition that one task reads; by default 32 to 128 MB.
        include_non_personal: As for `Profiler.predict`.
        **options: The read options of `Profiler.predict`, except `labels` and `target`.
    """
    if not all(map(find_spec, _REQUIRED_PACKAGES)):
        raise LookalikeError("A cluster needs Dask. Run: pip install 'lookalike[cluster]'")
    read_options = ReadOptions.from_kwargs(options, ReadKwargs)
    if read_options.labels is not None or read_options.target:
        message = "A cluster reads no labels. Join them to the profiles afterwards."
        raise ParameterError(message, parameter="target" if read_options.target else "labels")
    if share_bytes is not None and share_bytes < 1:
        raise ParameterError(
            f"A partition cannot have {share_bytes} bytes",
            parameter="share_bytes",
            value=share_bytes,
            expected="a positive integer",
        )
    profiler.warn_about_weak_targets()
    if is_local_cluster(cluster):
        start_fork_server()  # It imports Dask while this process does.
    from lookalike.cluster.client import predict_unordered

    router = profiler.with_non_personal(include_non_personal).router
    batches = predict_unordered(router, source, cluster, read_options, share_bytes)
    return warn_about_domain_shift(sort_by_position(batches))
