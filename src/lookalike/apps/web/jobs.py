"""Jobs that run in threads, report their progress, and can be cancelled."""

import threading
import traceback
from collections.abc import Callable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import Any

from lookalike.apps.web.messages import MessageSink
from lookalike.apps.web.uploads import TooLargeError
from lookalike.core.errors import LookalikeError
from lookalike.core.events import ProgressCallback, install_sink

_MIN_LARGE_INPUT_BYTES = 1_000_000
_WAITING, _RUNNING = "Waiting for an earlier job", "Working"


class JobCancelledError(BaseException):
    """The job was cancelled. Like KeyboardInterrupt, `except Exception` does not catch it."""


def get_error_details(error: BaseException) -> tuple[str, int]:
    """Return the message and the HTTP status for an exception."""
    if isinstance(error, LookalikeError):
        return str(error), 413 if isinstance(error, TooLargeError) else 400
    if isinstance(error, OSError):
        return f"{error.strerror or error}.", 500
    if isinstance(error, JobCancelledError):
        return "`lookalike serve` was stopped.", 503
    traceback.print_exception(error)
    return "lookalike failed on this input. Its terminal has the details.", 500


@dataclass
class Job(MessageSink):
    """A unit of work, and the sink of its events.

    Attributes:
        state: `running`, and then `done`, `failed` or `cancelled`.
        value: What the work returned.
        error: The message and the HTTP status of a job that did not finish.
        parameter: The parameter that the error is about, if any.
        steps: The `description`, `done` and `total` of the open tasks, outermost first.
    """

    title: str = ""
    state: str = "running"
    value: Any = None
    error: tuple[str, int] | None = None
    parameter: str = ""
    steps: dict[object, dict[str, Any]] = field(default_factory=dict)
    has_started: bool = False
    _lock: threading.Lock = field(default_factory=threading.Lock)

    def cancel(self) -> None:
        """Discard the job's outcome. Its thread stops at the next progress update."""
        with self._lock:
            if self.state == "running":
                self.error, self.state = get_error_details(JobCancelledError()), "cancelled"

    def run_work(self, work: Callable[[], Any], commit: Callable[[Any], None] | None) -> None:
        """Call `work` and, unless it fails or is cancelled, pass its value to `commit`."""
        self.has_started = True
        try:
            with install_sink(self):
                self._raise_if_cancelled()
                value = work()
            with self._lock:
                self._raise_if_cancelled()
                if commit:
                    commit(value)
                self.value, self.state = None if commit else value, "done"
        except BaseException as error:  # A Polars panic is not an Exception.
            with self._lock:
                if self.state == "running":
                    message, status = get_error_details(error)
                    self.parameter = getattr(error, "parameter", "")
                    self.error, self.state = (self.strip_directories(message), status), "failed"

    def get_progress(self) -> dict[str, Any]:
        """Return the outermost task that has a total, else the innermost task."""
        steps = list(self.steps.values())
        idle = {"description": _RUNNING if self.has_started else _WAITING, "done": 0, "total": None}
        return next((step for step in steps if step["total"]), steps[-1] if steps else idle)

    @contextmanager
    def track_progress(self, description: str, total: float | None) -> Iterator[ProgressCallback]:
        """Yield a callback that records progress, and raises JobCancelledError if cancelled."""
        key, step = object(), dict[str, Any](description=description, done=0, total=total)

        def report_progress(amount: float) -> None:
            self._raise_if_cancelled()
            step["done"] += float(amount)

        self._raise_if_cancelled()
        self.steps[key] = step
        try:
            yield report_progress
        finally:
            del self.steps[key]

    def _raise_if_cancelled(self) -> None:
        """Raise JobCancelledError if `cancel` was called."""
        if self.state == "cancelled":
            raise JobCancelledError


class JobRunner:
    """Runs one training job and one large input at a time, and small inputs beside them."""

    def __init__(self) -> None:
        self._small_pool = ThreadPoolExecutor(2)
        self._large_pool, self._training_pool = ThreadPoolExecutor(1), ThreadPoolExecutor(1)
        self._active_jobs: dict[Future[None], Job] = {}

    def start_job(
        self,
        job: Job,
        work: Callable[[], Any],
        byte_count: int,
        is_training: bool = False,
        commit: Callable[[Any], None] | None = None,
    ) -> Future[None]:
        """Queue `job.run_work`, and return the future that completes when its thread is free."""
        pool = self._large_pool if byte_count >= _MIN_LARGE_INPUT_BYTES else self._small_pool
        future = (self._training_pool if is_training else pool).submit(job.run_work, work, commit)
        self._active_jobs[future] = job
        future.add_done_callback(self._active_jobs.pop)
        return future

    def cancel_jobs(self) -> None:
        """Cancel every running and waiting job."""
        for job in list(self._active_jobs.values()):
            job.cancel()
