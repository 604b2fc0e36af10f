"""Atomic file output."""

import os
import re
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from lookalike.core.errors import LookalikeError


def validate_writable_path(path: str | os.PathLike[str]) -> None:
    """Raise if no file can be written at `path`. Call it before any long work."""
    target = Path(path).expanduser()
    with convert_write_errors(path):
        if target.is_dir():
            raise LookalikeError(f"{path} is a directory. Give the name of a file to write.")
        if target.exists() and not target.is_file():
            raise LookalikeError(f"{path} is a device or a pipe. Give the name of a file to write.")
        # The mode counts too: os.access is always true for root.
        if target.exists() and not (os.access(target, os.W_OK) and target.stat().st_mode & 0o222):
            raise LookalikeError(f"{path} is read-only. Make it writable, or choose another name.")
        directory = target.resolve().parent
        if not directory.is_dir():
            raise LookalikeError(f"{path}: there is no directory {target.parent}. Create it first.")
        if not os.access(directory, os.W_OK | os.X_OK):
            raise LookalikeError(f"{path}: you may not write in this directory. Choose another.")


@contextmanager
def convert_write_errors(path: str | os.PathLike[str]) -> Iterator[None]:
    """Convert an operating system error raised while writing `path` into a LookalikeError."""
    try:
        yield
    except BrokenPipeError:
        raise  # Standard output was closed, which has nothing to do with `path`.
    except LookalikeError:
        raise
    except Exception as error:
        if isinstance(error, OSError) and error.strerror:
            cause = error.strerror
        elif match := re.search(r"\(os error (\d+)\)", str(error)):  # as Polars wraps it
            cause = os.strerror(int(match[1]))
        elif isinstance(error, OSError):
            cause = str(error)
        else:
            raise
        raise LookalikeError(
            f"Could not write {path}: {cause}. Check the name, the permissions and the free space."
        ) from error


@contextmanager
def write_atomically(path: str | os.PathLike[str], private: bool = False) -> Iterator[Path]:
    """Yield an empty temporary file that replaces `path` if the block succeeds.

    A `private` file is created with mode 600. Any other gets the mode of the file that it
    replaces, or the umask's default.
    """
    validate_writable_path(path)
    target = Path(path).expanduser().resolve()  # Follow a symbolic link.
    temporary = target.with_name(f".partial-{os.urandom(6).hex()}{target.suffix}")
    try:
        with convert_write_errors(path):
            temporary.touch(0o600 if private else 0o666, exist_ok=False)
            if target.exists() and not private:
                temporary.chmod(target.stat().st_mode & 0o777 | 0o200)
            yield temporary
            temporary.replace(target)
    finally:
        with suppress(OSError):
            temporary.unlink()
