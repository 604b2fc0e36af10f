"""Starting local worker processes quickly. This module imports no part of Dask."""

import multiprocessing
import sys

# A fork server is unavailable on Windows, and unsafe with macOS's system libraries.
START_METHOD = "forkserver" if sys.platform == "linux" else "spawn"


def is_local_cluster(cluster: object) -> bool:
    """Return whether the `cluster` argument is the word `local`."""
    return isinstance(cluster, str) and cluster.strip().lower() == "local"


def start_fork_server() -> None:
    """Start the process that imports Dask once for all local workers, without waiting for it."""
    if START_METHOD == "forkserver":
        from multiprocessing import forkserver

        # Not Polars, whose thread pool does not survive a fork.
        multiprocessing.set_forkserver_preload(["distributed", "dask.dataframe"])
        forkserver.ensure_running()
