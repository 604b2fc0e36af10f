"""Uniform access to the members of a zip, a tar or a directory, without extracting to disk."""

import re
import tarfile
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from functools import partial
from pathlib import Path, PurePosixPath
from typing import Any, NamedTuple

from lookalike.core.definitions import defer_pattern
from lookalike.core.errors import LookalikeError
from lookalike.core.events import ProgressCallback, ignore_progress
from lookalike.io import limits
from lookalike.io.rows import CHUNK_BYTES
from lookalike.io.streams import (
    check_compression_ratio,
    join_blocks,
    read_head,
    translate_read_errors,
)
from lookalike.io.virtual_paths import ZIP_ERRORS, ZipIndex, iter_files

ANY_FILE_NAME = defer_pattern(".+")
_ARCHIVE_ERRORS = (tarfile.TarError, *ZIP_ERRORS)


class _Member(NamedTuple):
    size: int
    open: Callable[[], Any]


class Archive:
    """An open zip, tar or directory. Member names use forward slashes."""

    def __init__(self, path: Path, members: dict[str, _Member]) -> None:
        self.path = path
        self._members = members
        self._decompressed_bytes = 0

    def __contains__(self, name: str) -> bool:
        return name in self._members

    @property
    def content_bytes(self) -> int:
        """The total decompressed size of the members."""
        return sum(member.size for member in self._members.values())

    def find_members(self, pattern: re.Pattern[str]) -> list[str]:
        """Return the non-hidden members whose base name matches `pattern`, in natural order."""
        names = [
            name
            for name in self._members
            if pattern.fullmatch(base_name := name.rpartition("/")[2]) and base_name[:1] != "."
        ]
        return sorted(names, key=_get_natural_sort_key)

    def find_single_member(self, pattern: re.Pattern[str]) -> str | None:
        """Return the first match, or None. Matches in several directories raise LookalikeError."""
        names = self.find_members(pattern)
        if len({PurePosixPath(name).parent for name in names}) > 1:
            raise LookalikeError(f"{self.path} contains several exports. Extract it first.")
        return names[0] if names else None

    def get_location(self, name: str) -> str:
        """Return the path of a member, for messages."""
        return f"{self.path}/{name}"

    def iter_blocks(self, name: str) -> Iterator[bytes]:
        """Yield the decompressed content of a member."""
        member = self._members[name]
        with translate_read_errors(self.get_location(name), *_ARCHIVE_ERRORS):
            if self.path.is_file():
                # zipfile and tarfile never return more than the declared size.
                self._decompressed_bytes += member.size
                archive_bytes = self.path.stat().st_size
                check_compression_ratio(self.path, archive_bytes, self._decompressed_bytes)
            with member.open() as stream:
                while block := stream.read(CHUNK_BYTES):
                    yield block

    def read(self, name: str) -> bytes:
        """Return the content of a member of at most MAX_FILE_BYTES."""
        if self._members[name].size > limits.MAX_FILE_BYTES:
            raise limits.make_size_error(self.get_location(name), "the file", limits.MAX_FILE_BYTES)
        return join_blocks(self.iter_blocks(name), self.get_location(name))


def _get_natural_sort_key(name: str) -> str:
    """Return a key that orders `tweets.js`, `tweets-part2.js`, `tweets-part10.js`."""
    return re.sub("[0-9]+", lambda digits: digits[0].zfill(9), name.removesuffix(".js"))


@contextmanager
def open_archive(path: Path, advance: ProgressCallback = ignore_progress) -> Iterator[Archive]:
    """Open a zip, a tar or a directory, and report its size to `advance` on exit."""
    members = {}
    with ExitStack() as stack:
        with translate_read_errors(path, *_ARCHIVE_ERRORS):
            if path.is_dir():
                for file in iter_files(path):
                    name = file.relative_to(path).as_posix()
                    members[name] = _Member(file.stat().st_size, partial(file.open, "rb"))
            elif is_zip(read_head(path, 4)):
                index = ZipIndex(path)
                stack.enter_context(index.file)
                for name, entry in index.members.items():
                    members[name] = _Member(entry.file_size, partial(index.file.open, entry))
            else:
                tar_stream, tar_bytes = stack.enter_context(path.open("rb")), path.stat().st_size
                tar_file = stack.enter_context(tarfile.open(fileobj=tar_stream))
                for info in tar_file:
                    check_compression_ratio(path, tar_bytes, info.offset_data + info.size)
                    if info.isfile():
                        members[info.name] = _Member(info.size, partial(tar_file.extractfile, info))
        yield Archive(path, members)
        advance(path.stat().st_size)


def is_zip(head: bytes) -> bool:
    """Return whether `head`, the start of a file, has the magic number of a zip."""
    return head.startswith((b"PK\3\4", b"PK\5\6"))


def is_archive(head: bytes) -> bool:
    """Return whether `head`, the decompressed start of a file, is that of a zip or a tar."""
    return is_zip(head) or head[257:265] in (b"ustar\x0000", b"ustar  \0")
