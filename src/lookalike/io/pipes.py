"""Private temporary copies of standard input and other pipes, since readers open a file twice."""

import shutil
import sys
import tempfile
from contextlib import nullcontext
from pathlib import Path
from typing import NamedTuple

from lookalike.core.errors import LookalikeError
from lookalike.core.events import EventSink, get_sink
from lookalike.core.files import convert_write_errors
from lookalike.io.spill import make_spill_directory
from lookalike.io.streams import translate_read_errors

STANDARD_INPUT = "/dev/stdin"


class _PipeCopy(NamedTuple):
    """The `directory` that holds a pipe's content, which is removed with this object or at exit."""

    key: tuple[object, ...]
    directory: tempfile.TemporaryDirectory[str]


_copies: dict[str, _PipeCopy] = {}


def get_pipe_copy(name: str) -> str | None:
    """Return the file that `copy_pipe` wrote for the pipe `name`, or None if there is none."""
    return f"{_copies[name].directory.name}/content" if name in _copies else None


def copy_pipe(path: Path) -> None:
    """Read a pipe to its end. A job that reads the same pipe again reuses the first copy."""
    is_stdin, sink = path.as_posix() == STANDARD_INPUT, get_sink()
    if is_stdin and (sys.stdin is None or sys.stdin.isatty()):
        raise LookalikeError("Nothing is piped to standard input. Name a file, or pipe one in.")
    with translate_read_errors(path):
        key = (sink, sys.stdin if is_stdin else path.stat().st_ino)
        # Each call of the Python API is a job, and a named pipe can deliver new data to each.
        is_reusable = type(sink) is not EventSink or path.is_relative_to("/dev")
        if is_reusable and str(path) in _copies and _copies[str(path)].key == key:
            return
        directory = make_spill_directory()
        with (
            nullcontext(sys.stdin.buffer) if is_stdin else path.open("rb") as pipe,
            convert_write_errors(directory.name),
            Path(directory.name, "content").open("wb") as file,
        ):
            shutil.copyfileobj(pipe, file)
    _copies[str(path)] = _PipeCopy(key, directory)
