"""Install lexicons into the store, from local files or from their download locations."""

import os
import tempfile
from collections.abc import Iterable
from importlib.util import find_spec
from pathlib import Path
from pkgutil import resolve_name

from lookalike.core.errors import LookalikeError
from lookalike.core.events import log_info, log_warning, track_progress
from lookalike.core.formatting import format_count
from lookalike.features.lexicons import store
from lookalike.features.lexicons.catalog import CATALOG, get_install_command, resolve_lexicon_names
from lookalike.features.lexicons.files import LexiconSource, LexiconTables
from lookalike.features.lexicons.formats.sentistrength import split_by_language


def parse_lexicon(name: str, source: LexiconSource) -> LexiconTables:
    """Return the tables that the parser of the lexicon `name` reads from `source`."""
    return resolve_name(f"{__package__}.formats.{CATALOG[name].parser}")(source)


def add_lexicon(name: str, path: str | os.PathLike[str]) -> list[str]:
    """Store the lexicon or family `name` if all of `path` parses; return the stored names."""
    names = resolve_lexicon_names(name)
    source = LexiconSource.from_path(Path(path).expanduser())
    sources = {names[0]: source}
    if CATALOG[names[0]].family:
        sources = split_by_language(source, {CATALOG[key].language: key for key in names})
    parsed = {key: parse_lexicon(key, files) for key, files in sources.items()}
    for key, tables in parsed.items():
        store.save_lexicon(key, tables)
        entry, size = CATALOG[key], format_count(sum(map(len, tables.values())), "row")
        log_info(f"Installed {key} ({size}). Cite {entry.citation}. Terms: {entry.terms}.")
    return list(parsed)


def fetch_lexicons(names: Iterable[str] = ()) -> None:
    """Download and store `names`; by default, every missing lexicon that can be downloaded.

    A failure does not stop the other downloads: all failures are raised together at the end.
    """
    requested = list(dict.fromkeys(key for name in names for key in resolve_lexicon_names(name)))
    if not requested:
        missing = [name for name, info in store.describe_lexicons().items() if not info["checksum"]]
        for name in missing:
            if _is_downloadable(name):
                requested.append(name)
            else:
                log_warning(f"{name} must be installed separately: {get_install_command(name)}")
        if not missing:
            log_info("Every lexicon is installed.")
    failures = []
    for name in requested:
        try:
            _fetch_lexicon(name)
        except LookalikeError as error:
            failures.append(f"Could not fetch {name}: {error}")
    if failures:
        raise LookalikeError("\n".join(failures))


def _is_downloadable(name: str) -> bool:
    downloads = CATALOG[name].downloads
    return bool(downloads) and all(find_spec(file.package) for file in downloads if file.package)


def _fetch_lexicon(name: str) -> None:
    entry = CATALOG[name]
    if not _is_downloadable(name):
        raise LookalikeError(f"it cannot be downloaded directly. Run: {get_install_command(name)}")
    with (
        tempfile.TemporaryDirectory(prefix="lookalike-") as directory,
        track_progress(f"Fetching {name}", len(entry.downloads)) as advance,
    ):
        for download in entry.downloads:
            try:
                download.save_file(Path(directory))
            except LookalikeError as error:
                # A publisher's own distribution may differ from the files that the parser reads.
                urls = "".join(f"\n  {file.url}" for file in entry.downloads if not file.package)
                raise LookalikeError(
                    f"{error}. Try again, or run `lookalike lexicons add {name} PATH` on a"
                    f" directory with the files from{urls or f' {entry.source}'}"
                ) from error
            advance(1)
        add_lexicon(name, directory)
