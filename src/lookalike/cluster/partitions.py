"""Input partitions on the workers, and the overview that tells which rows must be shuffled.

Most files list an author's rows together. An author who occurs in only one partition is predicted
where that partition was read, so those rows never cross the network.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import polars as pl

from lookalike.cluster.job import WorkerDiagnostics

# Bounds the size of an overview. Authors whose keys collide are merely shuffled without need.
AUTHOR_KEY_COUNT = 1 << 26
# A larger partition is shuffled entirely, which spreads its prediction over the workers.
_MAX_LOCAL_BYTES = 192_000_000


@dataclass(frozen=True)
class Partition:
    """The `rows` of one read task, with their `position`, and each row's uint32 author key."""

    rows: pl.DataFrame
    author_keys: np.ndarray
    diagnostics: WorkerDiagnostics

    def __sizeof__(self) -> int:
        """Return the size in bytes, by which Dask places tasks and spills to disk."""
        return int(self.rows.estimated_size()) + self.author_keys.nbytes

    def flag_shared_rows(self, overview: "InputOverview") -> np.ndarray:
        """Return whether each row must be sent to its author's bucket."""
        if "event" in overview.empty_rows:  # An event without an author may concern anyone's post.
            return np.ones(len(self.rows), dtype=bool)
        return (
            pl.Series(self.author_keys).is_in(pl.Series(overview.shared_keys).implode()).to_numpy()
        )


@dataclass(frozen=True)
class InputOverview:
    """What every task needs to know about some consecutive partitions.

    Attributes:
        author_keys: The distinct keys.
        shared_keys: The keys in more than one partition, or in an oversized one.
        empty_rows: A frame without rows that has the columns of all partitions.
    """

    author_keys: np.ndarray
    shared_keys: np.ndarray
    empty_rows: pl.DataFrame
    diagnostics: WorkerDiagnostics


def summarize_partition(partition: Partition) -> InputOverview:
    """Return the overview of one partition."""
    keys = np.unique(partition.author_keys)
    is_oversized = partition.rows.estimated_size() > _MAX_LOCAL_BYTES
    shared_keys = keys if is_oversized else keys[:0]
    return InputOverview(keys, shared_keys, partition.rows.clear(), partition.diagnostics)


def measure_shared_bytes(partition: Partition, overview: InputOverview) -> int:
    """Return the size of the rows of `partition` whose authors other partitions share."""
    return int(partition.rows.filter(partition.flag_shared_rows(overview)).estimated_size())


def merge_overviews(overviews: Sequence[InputOverview]) -> InputOverview:
    """Return the overview of all the partitions of `overviews`, which are in input order."""
    keys, counts = np.unique(np.concatenate([o.author_keys for o in overviews]), return_counts=True)
    shared_keys = np.unique(np.concatenate([keys[counts > 1], *(o.shared_keys for o in overviews)]))
    empty_rows = pl.concat([overview.empty_rows for overview in overviews], how="diagonal_relaxed")
    diagnostics = WorkerDiagnostics(overviews[0].diagnostics.parameter_formats)
    for overview in overviews:
        diagnostics.merge(overview.diagnostics)
    return InputOverview(keys, shared_keys, empty_rows, diagnostics)
