"""Extraction of the corpus and lexicon archives, which are not part of the repository."""

import tarfile
from pathlib import Path


def find_archives(name: str, directory: Path) -> list[Path]:
    """Return `NAME.tar.xz`, or its parts `NAME-1.tar.xz`, `NAME-2.tar.xz` and so on."""
    return sorted([*directory.glob(f"{name}.tar.xz"), *directory.glob(f"{name}-[0-9].tar.xz")])


def extract_archives(paths: list[Path], destination: Path) -> None:
    """Extract tar archives into the directory `destination`."""
    for path in paths:
        with tarfile.open(path) as archive:
            archive.extractall(destination, filter="data")
