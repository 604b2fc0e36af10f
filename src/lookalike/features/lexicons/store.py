"""Parsed lexicons on disk: one zip per lexicon, with its checksum and a Parquet file per table."""

import hashlib
import json
import os
import threading
import zipfile
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Self, TypeVar

import numpy as np
import polars as pl

from lookalike.core.cache import build_record, compute_digest, read_cache_file, write_cache_file
from lookalike.core.errors import LookalikeError
from lookalike.core.files import convert_write_errors, write_atomically
from lookalike.features.lexicons.catalog import CATALOG, get_install_command
from lookalike.features.lexicons.files import LexiconTables

Result = TypeVar("Result")


@dataclass(frozen=True)
class Lexicon:
    """A parsed lexicon. `checksum` identifies its version.

    `matches_all_phrases` is False for an older model. An int32 overflow hid the phrases of a
    lexicon with over 46,340 distinct words from its training, so they must not match later either.
    """

    name: str
    checksum: str
    tables: LexiconTables
    matches_all_phrases: bool = True
    _cache: dict[Any, Any] = field(default_factory=dict, repr=False, compare=False)

    def get_or_build(self, build: Callable[[Self], Result]) -> Result:
        """Return `build(self)`, computed once per `build`."""
        key = build, self.matches_all_phrases
        with _build_locks.setdefault(self.name, threading.RLock()):
            if key not in self._cache:
                self._cache[key] = build(self)
        return self._cache[key]

    def load_index(self, key: object, build: Callable[[], Mapping[str, np.ndarray]]) -> np.ndarray:
        """Return a record of the arrays of `build()`, memory-mapped if it was saved with `key`.

        A lexicon has one index, in a file beside it. `repr(key)` must identify its content.
        """
        path = _get_path(self.name).with_suffix(".index")
        digest = np.array(compute_digest(repr(key).encode()).encode())
        record = read_cache_file(path)
        if record is None or record["digest"] != digest:
            record = build_record({**build(), "digest": digest})
            write_cache_file(path, record)
        return record


_loaded_lexicons: dict[str, Lexicon] = {}
# By lexicon name. They are not fields, because a lock cannot be pickled.
_build_locks: dict[str, Any] = {}


def get_store_directory() -> Path:
    """Return `$LOOKALIKE_HOME/lexicons`, by default inside the user's data directory."""
    if home := os.environ.get("LOOKALIKE_HOME"):
        return Path(home).expanduser() / "lexicons"
    import platformdirs

    return platformdirs.user_data_path("lookalike", appauthor=False) / "lexicons"


def save_lexicon(name: str, tables: LexiconTables) -> None:
    """Write a lexicon to the store, atomically replacing any other version."""
    path = _get_path(name)
    with convert_write_errors(path.parent):
        path.parent.mkdir(parents=True, exist_ok=True)
    with write_atomically(path) as temporary_path, zipfile.ZipFile(temporary_path, "w") as archive:
        archive.writestr("checksum", _compute_checksum(tables))
        for key, table in tables.items():
            with archive.open(f"{key}.parquet", "w") as member:
                table.write_parquet(member, compression="lz4")


def read_stored_checksum(name: str) -> str | None:
    """Return the checksum of the installed version, or None if there is none."""
    if not _get_path(name).is_file():
        return None
    with _open_archive(name) as archive:
        return archive.read("checksum").decode()


def load_lexicon(name: str) -> Lexicon:
    """Return the installed version, which is cached until its checksum changes."""
    checksum = read_stored_checksum(name)
    if checksum is None:
        raise LookalikeError(f"Lexicon {name} is not installed. Run: {get_install_command(name)}")
    if name not in _loaded_lexicons or _loaded_lexicons[name].checksum != checksum:
        with _open_archive(name) as archive:
            tables = {
                member.removesuffix(".parquet"): pl.read_parquet(archive.read(member))
                for member in archive.namelist()
                if member.endswith(".parquet")
            }
        _loaded_lexicons[name] = Lexicon(name, checksum, tables)
    return _loaded_lexicons[name]


def describe_lexicons() -> dict[str, dict[str, Any]]:
    """Return the metadata and installation status of each catalog entry, as JSON values."""
    descriptions = {}
    for name, entry in CATALOG.items():
        try:
            checksum = read_stored_checksum(name)
            status = "installed" if checksum else "missing"
        except LookalikeError:
            checksum, status = None, "damaged"
        descriptions[name] = {
            "language": entry.language,
            "citation": entry.citation,
            "terms": entry.terms,
            "source": entry.source,
            "mirror": entry.is_mirror,
            "status": status,
            "checksum": checksum,
            "command": get_install_command(name),
        }
    return descriptions


def _get_path(name: str) -> Path:
    return get_store_directory() / f"{name}.zip"


@contextmanager
def _open_archive(name: str) -> Iterator[zipfile.ZipFile]:
    """Yield a stored lexicon's zip, converting read errors in the block to LookalikeError."""
    try:
        with zipfile.ZipFile(_get_path(name)) as archive:
            yield archive
    except (zipfile.BadZipFile, EOFError, KeyError, OSError, RuntimeError, ValueError) as error:
        raise LookalikeError(
            f"{_get_path(name)} is damaged or cannot be read. Run: {get_install_command(name)}"
        ) from error


def _compute_checksum(tables: LexiconTables) -> str:
    """Return the SHA-256 of the parsed values, which does not depend on any file format."""
    digest = hashlib.sha256()
    for key in sorted(tables):
        digest.update(json.dumps([key, tables[key].to_dict(as_series=False)]).encode())
    return digest.hexdigest()
