"""Log messages, progress and cancellation, routed to the application that runs the job."""

import logging
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar

# Takes the amount of work completed since the previous call.
ProgressCallback = Callable[[float], None]


def ignore_progress(amount: float) -> None:
    """Discard a progress update."""


class EventSink:
    """The receiver of a job's events. This base class serves the Python API.

    An application overrides these methods, and installs its sink with `install_sink`. It cancels
    a job by raising an exception from the progress callback.
    """

    def log_message(self, message: str, is_warning: bool) -> None:
        """Show a message to the user; here, through the logger `lookalike`."""
        level = logging.WARNING if is_warning else logging.INFO
        logging.getLogger("lookalike").log(level, "%s", message)

    @contextmanager
    def track_progress(self, description: str, total: float | None) -> Iterator[ProgressCallback]:
        """Yield the progress callback of a task with `total` units of work (None if unknown)."""
        yield ignore_progress

    def format_parameter(self, name: str, value: object = None) -> str:
        """Return the Python parameter `name`, with its value if any, as the user would set it."""
        return f"{name}={'' if value is None else repr(value)}"


_DEFAULT_SINK = EventSink()
_active_sink = ContextVar("event_sink", default=_DEFAULT_SINK)


@contextmanager
def install_sink(sink: EventSink) -> Iterator[None]:
    """Route the current context's events to `sink` until the block ends."""
    token = _active_sink.set(sink)
    try:
        yield
    finally:
        _active_sink.reset(token)


def get_sink() -> EventSink:
    """Return the current context's event sink."""
    return _active_sink.get()


def log_info(message: str) -> None:
    """Send an informational message to the user."""
    get_sink().log_message(message, is_warning=False)


def log_warning(message: str) -> None:
    """Send a warning to the user."""
    get_sink().log_message(message, is_warning=True)


def format_parameter(name: str, value: object = None) -> str:
    """Return a Python parameter as the active application spells it, for use in a message.

    `("text_column", "body")` is `text_column='body'` in Python and `--text-column body` in the
    command. Without a value, they are `text_column=` and `--text-column`.
    """
    return get_sink().format_parameter(name, value)


@contextmanager
def track_progress(description: str, total: float | None = None) -> Iterator[ProgressCallback]:
    """Announce a task with `total` units of work, and yield its progress callback."""
    with get_sink().track_progress(description, total) as advance:
        yield advance
