"""A disk cache for arrays that are slow to build and depend only on the installed software."""

import hashlib
import io
from collections.abc import Callable, Iterator, Mapping
from contextlib import suppress
from functools import cache
from pathlib import Path
from zipfile import ZipFile

import numpy as np

from lookalike.core.errors import LookalikeError
from lookalike.core.events import track_progress
from lookalike.core.files import write_atomically

# The entries that are valid on every machine, which `scripts/precompile.py` collects.
PRECOMPILED_PATH = Path(__file__).with_name("precompiled.zip")


def load_cached_array(name: str, key: object, build: Callable[[], np.ndarray]) -> np.ndarray:
    """Return `build()`, memory-mapped from the cache if any process has stored it before.

    `repr(key)` must identify everything that the result depends on. Never cache users' data.
    """
    file_name = f"{name}-{compute_digest(repr(key).encode())}.npy"
    for directory in iter_cache_directories():
        if (array := read_cache_file(directory / file_name)) is not None:
            return array
    if (array := _read_precompiled_array(file_name)) is None:
        with track_progress("Filling the cache"):
            array = build()
    for directory in iter_cache_directories():
        if write_cache_file(directory / file_name, array):
            break
    return array


def read_cache_file(path: Path) -> np.ndarray | None:
    """Return the memory-mapped array at `path`, or None if the file is absent or truncated."""
    with suppress(OSError, ValueError, EOFError):
        return np.asarray(np.lib.format.open_memmap(str(path), "r"))
    return None


def write_cache_file(path: Path, array: np.ndarray) -> bool:
    """Save `array` atomically, and return whether `path` was writable."""
    with suppress(OSError, LookalikeError):
        path.parent.mkdir(parents=True, exist_ok=True)
        with write_atomically(path) as temporary_path, temporary_path.open("wb") as stream:
            np.save(stream, array)
        return True
    return False


def _read_precompiled_array(file_name: str) -> np.ndarray | None:
    """Return a cache entry from PRECOMPILED_PATH, or None if that lacks it."""
    with ZipFile(PRECOMPILED_PATH) as archive:
        if file_name not in archive.namelist():
            return None
        return np.load(io.BytesIO(archive.read(file_name)))


def compute_digest(data: bytes) -> str:
    """Return a 96-bit hash of `data` in hexadecimal."""
    return hashlib.sha256(data).hexdigest()[:24]


@cache
def compute_file_digest(path: str | Path) -> str:
    """Return `compute_digest` of a source file, whichever line ends it was checked out with."""
    return compute_digest(Path(path).read_bytes().replace(b"\r", b""))


def build_record(arrays: Mapping[str, np.ndarray]) -> np.ndarray:
    """Return a structured scalar array whose fields are `arrays`, so that one file caches all."""
    dtype = np.dtype([(name, a.dtype, a.shape) for name, a in arrays.items()], align=True)
    return np.array(tuple(arrays.values()), dtype)


def iter_cache_directories() -> Iterator[Path]:
    """Yield the package's bytecode directory, then the user's, for a read-only installation."""
    yield Path(__file__).with_name("__pycache__")
    from platformdirs import user_cache_path

    yield user_cache_path("lookalike")
