"""Log messages and progress bars, on standard error."""

import re
import sys
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import TYPE_CHECKING, Self

from lookalike.core.events import EventSink, ProgressCallback, ignore_progress

if TYPE_CHECKING:
    from rich.progress import Progress

# Shells report termination by a signal as this offset plus the signal number.
EXIT_SIGNAL_OFFSET = 128
# Control characters except the line feed, and the Unicode bidirectional overrides.
_CONTROL_CHARACTERS = re.compile("[\x00-\x09\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]")
# The flags whose names differ from the Python parameter's.
_FLAGS = {
    "covariates": "--covariate",
    "settings": "--set",
    "dictionaries": "--dictionary",
    "output": "-o",
    "model": "-m",
}


def escape_control_characters(text: str) -> str:
    """Return `text` with backslash escapes for the characters that a terminal would interpret."""
    return _CONTROL_CHARACTERS.sub(lambda match: ascii(match[0])[1:-1], text)


class ConsoleSink(EventSink):
    """Prints messages and, on a terminal, one progress bar per running task."""

    def __init__(self) -> None:
        self._progress: Progress | None = None

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception_info: object) -> None:
        self._stop_progress()

    def log_message(self, message: str, is_warning: bool) -> None:
        """Print a message on standard error."""
        # sys.stderr is read on each call: Rich replaces it while bars are displayed.
        sys.stderr.write(f"{'Warning: ' * is_warning}{escape_control_characters(message)}\n")

    def format_parameter(self, name: str, value: object = None) -> str:
        """Return the flag for the Python parameter `name`, followed by `value` if any."""
        flag = _FLAGS.get(name, f"--{name.replace('_', '-')}")
        if isinstance(value, Mapping):
            return " ".join(f"{flag} {key}={setting}" for key, setting in value.items())
        if value is False:
            return flag.replace("--", "--no-")
        return flag if value is None or value is True else f"{flag} {value}"

    @contextmanager
    def track_progress(self, description: str, total: float | None) -> Iterator[ProgressCallback]:
        """Display a progress bar until the block ends, and yield its callback."""
        if not sys.stderr.isatty():
            yield ignore_progress
            return
        progress = self._progress = self._progress or _create_progress_display()
        task_id = progress.add_task(escape_control_characters(description), total=total)
        progress.start()
        try:
            yield lambda amount: progress.advance(task_id, amount)
        finally:
            progress.remove_task(task_id)
            if not progress.tasks:
                self._stop_progress()

    def _stop_progress(self) -> None:
        """Remove the progress display from the terminal."""
        if self._progress:
            self._progress.stop()
            self._progress = None


def _create_progress_display() -> "Progress":
    """Return a transient Rich progress display that does not interpret markup."""
    from rich import progress
    from rich.console import Console

    return progress.Progress(
        progress.TextColumn("{task.description}", markup=False),
        progress.BarColumn(),
        progress.TaskProgressColumn(),
        progress.TimeElapsedColumn(),
        console=Console(stderr=True, markup=False, emoji=False, highlight=False),
        transient=True,
        redirect_stdout=False,
        refresh_per_second=5,
    )
