"""Starting a local Dask cluster, or connecting to a running one."""

import gc
import logging
from collections.abc import Iterator
from concurrent.futures import CancelledError
from contextlib import ExitStack, contextmanager, suppress

import dask
from distributed import Client, KilledWorker, LocalCluster
from distributed.comm import CommClosedError

from lookalike.cluster.startup import START_METHOD, is_local_cluster
from lookalike.core.errors import LookalikeError, ParameterError
from lookalike.core.events import log_warning
from lookalike.core.parallel import get_thread_count
from lookalike.io.spill import make_spill_directory

_LOOPBACK = "127.0.0.1"
_CONNECT_TIMEOUT_SECONDS = 3
_LOCAL_CONFIG = {
    "distributed.worker.multiprocessing-method": START_METHOD,
    "distributed.worker.profile.enabled": False,  # Only the dashboard shows the profile.
    # Moving a partition to an idle worker takes about as long as predicting it.
    "distributed.scheduler.work-stealing": False,
    "distributed.scheduler.bandwidth": "10 MB",  # per second, as estimated when placing a task
    "distributed.admin.tick.interval": "1s",  # It only measures the event loop's latency.
    "distributed.admin.system-monitor.interval": "5s",  # Memory limits have their own monitor.
}
_EXPECTED_ADDRESS = (
    "the address that `dask scheduler` printed, such as tcp://10.0.0.5:8786, or local"
)


@contextmanager
def open_client(cluster: str | Client | None) -> Iterator[Client]:
    """Yield a client, closing only what was opened here. None means current, else local."""
    if cluster is None:
        with suppress(ValueError):
            cluster = Client.current()
    # The finalizer of a client that failed to connect takes a lock that Dask holds while it starts
    # another. Collecting that client now keeps the finalizer from running there and deadlocking.
    gc.collect()
    with ExitStack() as stack, _translate_cluster_errors():
        if isinstance(cluster, Client):
            yield cluster
        elif cluster is None or is_local_cluster(cluster):
            stack.enter_context(dask.config.set(_LOCAL_CONFIG))
            directory = stack.enter_context(make_spill_directory())
            local_cluster = stack.enter_context(_start_local_cluster(directory))
            yield stack.enter_context(Client(local_cluster, set_as_default=False))
        else:
            # Dask logs its own tracebacks for the failures that are translated here.
            dask_logger = logging.getLogger("distributed.client")
            stack.callback(dask_logger.setLevel, dask_logger.level)
            dask_logger.setLevel(logging.CRITICAL)
            yield stack.enter_context(_connect_to_scheduler(cluster))


@contextmanager
def _translate_cluster_errors() -> Iterator[None]:
    """Reraise Dask's failures as LookalikeError, with a likely cause."""
    try:
        yield
    except KilledWorker:
        raise LookalikeError(
            "Several workers died on the same task, most likely for lack of memory. Give each"
            " worker 2 GB per thread, and see the workers' logs."
        ) from None
    except (CancelledError, CommClosedError):
        raise LookalikeError(
            "The scheduler disconnected, or canceled the job. Check it, and try again."
        ) from None
    except (ImportError, RuntimeError) as error:
        if not isinstance(error, ImportError) and "deserialization" not in str(error):
            raise
        raise LookalikeError(
            "The cluster cannot load this job. Install the same versions of lookalike[cluster]"
            " for the scheduler and for every worker as on this machine."
        ) from error


def _start_local_cluster(scratch_directory: str) -> LocalCluster:
    """Start single-threaded workers that listen on loopback only, with TLS."""
    return LocalCluster(
        n_workers=get_thread_count(),
        threads_per_worker=1,
        host=_LOOPBACK,
        # A scheduler runs any code it receives, and other users of this machine can reach loopback.
        security=True,
        dashboard_address=None,
        # Even without a dashboard, the scheduler would bind port 8787 for health checks.
        scheduler_kwargs={"dashboard_address": f"{_LOOPBACK}:0"},
        local_directory=scratch_directory,
        silence_logs=logging.CRITICAL,
    )


def _connect_to_scheduler(address: str) -> Client:
    """Return a client of the scheduler at `address`, with a warning if it has no workers."""

    def make_error(cause: str) -> ParameterError:
        return ParameterError(cause, parameter="cluster", value=address, expected=_EXPECTED_ADDRESS)

    # Dask treats an empty host as this machine, and starts a cluster for an empty address.
    if not isinstance(address, str) or not address.strip().rpartition("/")[2].partition(":")[0]:
        raise make_error(f"{address!r} is not an address")
    try:
        client = Client(address.strip(), timeout=_CONNECT_TIMEOUT_SECONDS, set_as_default=False)
    except OSError:
        raise make_error(
            f"No Dask scheduler answered at {address} in {_CONNECT_TIMEOUT_SECONDS} seconds. "
            "Check that it is running"
        ) from None
    except (ValueError, TypeError, RuntimeError) as error:
        raise make_error(f"Cannot use the address {address!r} ({error})") from None
    if not client.nthreads():
        log_warning(
            f"The scheduler has no workers yet. Waiting for one: run `dask worker {address}`."
        )
    return client
