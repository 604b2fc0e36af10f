"""Paths of inputs that are not regular files: the members of a zip, and pipes."""

import errno
import os
import stat
import zipfile
from collections import defaultdict
from collections.abc import Iterator
from functools import lru_cache
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self

from lookalike.io.pipes import get_pipe_copy
from lookalike.io.streams import translate_read_errors

# RuntimeError covers encrypted members and unknown compression methods.
ZIP_ERRORS = (RuntimeError, ValueError)

if TYPE_CHECKING:
    _ConcretePath = Path
else:
    _ConcretePath = type(Path())  # Before Python 3.12, Path itself cannot be subclassed.


class ZipIndex:
    """An open zip, with its `members` by name and the `children` of each directory (root: "")."""

    def __init__(self, path: Path) -> None:
        with translate_read_errors(path, *ZIP_ERRORS):
            source = get_disk_path(path) or path.open("rb")
            try:
                # macOS writes UTF-8 names without the flag that declares them.
                self.file = zipfile.ZipFile(source, metadata_encoding="utf-8")
            except UnicodeDecodeError:
                self.file = zipfile.ZipFile(source)
        self.members: dict[str, zipfile.ZipInfo] = {}
        self.children: dict[str, set[str]] = defaultdict(set)
        for entry in self.file.infolist():
            raw_parts = entry.filename.replace("\\", "/").split("/")
            parts = [part for part in raw_parts if part not in ("", ".", "..")]
            if parts and raw_parts[-1]:
                self.members["/".join(parts)] = entry
                for depth, part in enumerate(parts):
                    self.children["/".join(parts[:depth])].add(part)


@lru_cache(maxsize=8)
def _load_index(name: str, version: tuple[int, ...]) -> ZipIndex:
    """Return the index of the zip at `name`. `version` invalidates the cache if it changes."""
    return ZipIndex(VirtualPath(name))


def close_cached_zips() -> None:
    """Release the zips that VirtualPath keeps open. They are reopened on demand."""
    _load_index.cache_clear()


def _locate_member(name: str) -> tuple[ZipIndex, str] | None:
    """Return the innermost zip that contains the path `name` and its member name, if any."""
    parts: list[str] = []
    while not os.path.exists(get_pipe_copy(name) or name):  # noqa: PTH110 (10 times as fast)
        name, part = os.path.split(name)
        if not name or not part:
            return None
        parts.insert(0, part)
    status = os.stat(get_pipe_copy(name) or name)  # noqa: PTH116
    if not parts or not stat.S_ISREG(status.st_mode):
        return None
    version = (status.st_ino, status.st_size, status.st_mtime_ns)
    index, start = _load_index(name, version), 0
    for end in range(1, len(parts)):
        if "/".join(parts[start:end]) in index.members:
            index, start = _load_index(os.sep.join([name, *parts[:end]]), version), end  # noqa: PTH118
    return index, "/".join(parts[start:])


def get_disk_path(path: Path) -> Path | None:
    """Return the path under which a library can open the content of `path`; None for a member."""
    if not isinstance(path, VirtualPath):
        return path
    return None if _locate_member(str(path)) else Path(get_pipe_copy(str(path)) or path)


class VirtualPath(_ConcretePath):
    """A read-only path that may lead into a zip (`study.zip/p01.txt`), or name a copied pipe.

    A zip is a file, but `iterdir` lists its root. The path has no state, so it can be pickled.
    """

    def stat(self, *, follow_symlinks: bool = True) -> os.stat_result:
        """Return the file status. For a member, only the type and the size are set."""
        if not (located := _locate_member(str(self))):
            return Path(get_pipe_copy(str(self)) or self).stat()
        index, name = located
        if name in index.members:
            mode, size = stat.S_IFREG, index.members[name].file_size
        elif name in index.children:
            mode, size = stat.S_IFDIR, 0
        else:
            raise FileNotFoundError(errno.ENOENT, os.strerror(errno.ENOENT), str(self))
        return os.stat_result((mode, 0, 0, 1, 0, 0, size, 0, 0, 0))

    def _get_mode(self) -> int:
        """Return `st_mode`, or 0 if the path does not exist."""
        try:
            return self.stat().st_mode
        except OSError:
            return 0

    def is_file(self, **_: Any) -> bool:
        """Return whether this is a file or a member."""
        return stat.S_ISREG(self._get_mode())

    def is_dir(self, **_: Any) -> bool:
        """Return whether this is a directory on disk or inside a zip."""
        return stat.S_ISDIR(self._get_mode())

    def resolve(self, strict: bool = False) -> Self:
        """Return the absolute path. Links are not followed, since a zip has none."""
        return self.absolute()

    def open(self, *args: Any, **kwargs: Any) -> Any:
        """Return a binary stream of the content."""
        if not (located := _locate_member(str(self))):
            return Path(get_pipe_copy(str(self)) or self).open("rb")
        index, name = located
        with translate_read_errors(self, KeyError, *ZIP_ERRORS):
            return index.file.open(index.members[name])

    def iterdir(self) -> Any:
        """Return an iterator over the entries of a directory, or of the root of a zip."""
        if not (located := _locate_member(f"{self}{os.sep}.")):
            return Path(self).iterdir()
        index, name = located
        return (self / child for child in index.children.get(name[:-2], ()))


def iter_files(directory: Path) -> Iterator[Path]:
    """Yield the files under a directory, recursively."""
    if not isinstance(directory, VirtualPath):
        yield from filter(Path.is_file, directory.rglob("*"))
        return
    pending = [directory]
    while pending:
        for path in pending.pop().iterdir():
            if path.is_dir():
                pending.append(path)
            else:
                yield path


def list_zip_members(path: VirtualPath) -> dict[str, int]:
    """Return the decompressed size of each member of a zip, by name."""
    located = _locate_member(f"{path}{os.sep}.")
    return {name: entry.file_size for name, entry in located[0].members.items()} if located else {}
