"""Saving and loading of model files. Loading runs no code from the file."""

import os
import zipfile
import zlib
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import Any

from lookalike.core.errors import LookalikeError
from lookalike.core.files import write_atomically
from lookalike.models.model import Model, parse_manifest_targets
from lookalike.models.persistence.archive import read_document, write_archive
from lookalike.models.registry import METHODS, get_method_class

FORMAT_VERSION = 2
# What parsing a corrupt archive, or rebuilding a method from a corrupt state, can raise.
_CORRUPTION_ERRORS = (
    zipfile.BadZipFile,
    zlib.error,
    ArithmeticError,
    AttributeError,
    EOFError,
    LookupError,
    OSError,
    RuntimeError,
    SyntaxError,
    TypeError,
    ValueError,
)


def save_model(model: Model, path: str | os.PathLike[str], /, **documents: Any) -> None:
    """Write `model` atomically, with any extra `documents`, which `load_model` does not read."""
    manifest = {"format_version": FORMAT_VERSION, **model.build_manifest()}
    documents = {"manifest": manifest, "state": model.method.get_state(), **documents}
    with write_atomically(path, private=manifest["private"]) as temporary_path:
        write_archive(temporary_path, documents)


def load_model(path: str | os.PathLike[str]) -> Model:
    """Return the model in a file of any supported format version."""
    with _open_model_file(path) as (manifest, read):
        method_class = get_method_class(manifest["method"])
        method = method_class.from_state(read("state"), parse_manifest_targets(manifest))
        return Model.from_manifest(manifest, method)


def load_manifest(path: str | os.PathLike[str]) -> dict[str, Any]:
    """Return a model file's manifest, without reading the weights."""
    with _open_model_file(path) as (manifest, _):
        return manifest


def load_documents(path: str | os.PathLike[str], names: Iterable[str]) -> list[Any]:
    """Return the extra documents that were passed to `save_model` under `names`."""
    with _open_model_file(path) as (_, read):
        return [read(name) for name in names]


@contextmanager
def _open_model_file(
    path: str | os.PathLike[str],
) -> Iterator[tuple[dict[str, Any], Callable[[str], Any]]]:
    """Yield the manifest and a function that reads a document by name, in the current format.

    Errors from corrupt content, including those raised in the block, become LookalikeError.
    """
    file = Path(path).expanduser()
    if not file.is_file():
        raise LookalikeError(f"{path}: there is no such model file. Check the name.")
    with file.open("rb") as stream:
        try:
            with zipfile.ZipFile(stream) as archive:
                manifest = read_document(archive, "manifest")
                version, method_name = manifest["format_version"], manifest["method"]
                if version > FORMAT_VERSION or method_name not in METHODS:
                    raise LookalikeError(
                        f"{path} was saved by a newer lookalike (model format {version}; this one"
                        f" reads up to {FORMAT_VERSION}). Upgrade lookalike to use it."
                    )
                if version == 1:
                    from lookalike.models.persistence import format_v1

                    yield (
                        format_v1.migrate_manifest(manifest),
                        partial(format_v1.read_migrated_document, archive, method_name=method_name),
                    )
                else:
                    yield manifest, partial(read_document, archive)
        except LookalikeError:
            raise
        except _CORRUPTION_ERRORS as error:
            raise LookalikeError(
                f"{path} is damaged, or is not a lookalike model file. Copy or train it again."
            ) from error
