"""The process entry point: runtime settings, signals and exit codes."""

import atexit
import gc
import os
import signal
import sys
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from importlib.machinery import ModuleSpec, PathFinder
from importlib.util import LazyLoader
from typing import Any, NoReturn

from lookalike.apps.cli.console import EXIT_SIGNAL_OFFSET, ConsoleSink, escape_control_characters
from lookalike.core.allocator import enable_memory_reuse
from lookalike.core.errors import LookalikeError
from lookalike.core.events import install_sink

EXIT_INVALID_INPUT = 2

# SciPy imports every submodule of NumPy. These are slow to import, and no command uses them.
_DEFERRED_MODULES = ("numpy.f2py", "numpy.testing")


class _DeferringFinder(PathFinder):
    """An import finder that executes `_DEFERRED_MODULES` only when an attribute is read."""

    @classmethod
    def find_spec(cls, name: str, path: Any = None, target: Any = None) -> ModuleSpec | None:
        """Return a spec with a lazy loader, or None to leave `name` to the other finders."""
        spec = super().find_spec(name, path, target) if name in _DEFERRED_MODULES else None
        if spec and spec.loader:
            spec.loader = LazyLoader(spec.loader)
        return spec


def run() -> NoReturn:
    """Tune the process for a short-lived batch job, run the command and exit."""
    # Imports allocate most objects, and few of those become garbage.
    gc.set_threshold(200_000)
    # Idle BLAS threads would otherwise spin on the cores that the worker threads need.
    os.environ.setdefault("OPENBLAS_THREAD_TIMEOUT", "4")
    # Polars would otherwise release a batch's memory just before the next batch needs it.
    os.environ.setdefault("_RJEM_MALLOC_CONF", "dirty_decay_ms:5000,muzzy_decay_ms:5000")
    enable_memory_reuse()
    # After each array call, a thread waits this long for one that is running Python code.
    sys.setswitchinterval(0.0002)
    sys.meta_path.insert(0, _DeferringFinder)
    exit_codes: list[int] = []
    atexit.register(_skip_teardown, exit_codes)  # It runs after those that are registered later.
    exit_codes.append(main())
    sys.exit(exit_codes[0])


def _skip_teardown(exit_codes: list[int]) -> None:
    """End the process without freeing each module and object, if `main` has returned a code."""
    if exit_codes:
        with suppress(OSError, ValueError, AttributeError):  # The normal exit reports these.
            sys.stdout.flush()
            sys.stderr.flush()
            os._exit(exit_codes[0])


def main(arguments: Sequence[str] | None = None) -> int:
    """Run the command with `arguments` (default: `sys.argv`), and return its exit code."""
    try:
        with _handle_termination_signals(), ConsoleSink() as sink, install_sink(sink):
            from lookalike.apps.cli.app import app

            return app(arguments, prog_name="lookalike")
    except KeyboardInterrupt:
        return EXIT_SIGNAL_OFFSET + signal.SIGINT
    except SystemExit as exit_request:
        return int(exit_request.code or 0)
    except LookalikeError as error:
        message = str(error)
    except OSError as error:
        location = f"{error.filename}: " if error.filename else ""
        message = f"{location}{error.strerror or error}."
    print(f"Error: {escape_control_characters(message)}", file=sys.stderr)
    return EXIT_INVALID_INPUT


@contextmanager
def _handle_termination_signals() -> Iterator[None]:
    """Convert SIGTERM and SIGHUP to SystemExit, so that partial output files are removed."""
    available = [number for number in signal.Signals if number.name in ("SIGTERM", "SIGHUP")]
    # An ignored signal, as under nohup, stays ignored.
    handled = [number for number in available if signal.getsignal(number) == signal.SIG_DFL]
    for number in handled:
        signal.signal(number, lambda received, _: sys.exit(EXIT_SIGNAL_OFFSET + received))
    try:
        yield
    finally:
        for number in handled:
            signal.signal(number, signal.SIG_DFL)
