"""Discovery and loading of the ready models. A model's name is the stem of its file.

The model that is named after a language is that language's default.
"""

import json
import threading
from dataclasses import dataclass
from functools import cache
from pathlib import Path

import numpy as np

from lookalike.core.cache import load_cached_array
from lookalike.core.errors import LookalikeError
from lookalike.io.corpus import Target
from lookalike.models.model import Model, ModelRouter, parse_manifest_targets
from lookalike.models.persistence.storage import load_manifest, load_model

MODEL_DIRECTORY = Path(__file__).parent
# Text that is too short to identify is assumed to be in this language.
DEFAULT_LANGUAGE = "en"
# The source that stands for the corpora of all other languages, via multilingual word embeddings.
TRANSFER_SOURCE = "other-languages"
_load_lock = threading.Lock()
_load_cached_model = cache(load_model)


@dataclass(frozen=True)
class PretrainedFile:
    """A ready model's file, with what its manifest lists. `sources` names the training corpora."""

    name: str
    path: Path
    languages: list[str]
    targets: list[Target]
    sources: list[str]

    def load_model(self) -> Model:
        """Return the model, which is read only once per process."""
        with _load_lock:
            return _load_cached_model(self.path)


@cache
def index_pretrained_files(directory: Path = MODEL_DIRECTORY) -> dict[str, PretrainedFile]:
    """Return the model files by name: those of `DEFAULT_LANGUAGE`, then the others, each sorted."""
    paths = sorted(directory.glob("*.lookalike"))

    def encode_manifests() -> np.ndarray:
        summaries = [
            {key: m[key] for key in ("languages", "targets")} | {"sources": [*m["card"]["sources"]]}
            for m in map(load_manifest, paths)
        ]
        return np.frombuffer(json.dumps(summaries).encode(), np.uint8)

    # Each file has hundreds of members, so opening all of them would slow down a small job.
    key = [(path, path.stat().st_size, path.stat().st_mtime_ns) for path in paths]
    manifests = json.loads(load_cached_array("summaries", key, encode_manifests).tobytes())
    files = []
    for path, manifest in zip(paths, manifests, strict=True):
        targets, sources = parse_manifest_targets(manifest), manifest["sources"]
        files.append(PretrainedFile(path.stem, path, manifest["languages"], targets, sources))
    files.sort(key=lambda file: (DEFAULT_LANGUAGE not in file.languages, file.name))
    return {file.name: file for file in files}


def list_pretrained_names() -> list[str]:
    """Return the names of all ready models."""
    return list(index_pretrained_files())


def list_pretrained_languages() -> list[str]:
    """Return the codes of the languages that have a default model, `DEFAULT_LANGUAGE` first."""
    return [name for name, file in index_pretrained_files().items() if name in file.languages]


def load_pretrained_model(name: str) -> Model:
    """Return the ready model `name`, or raise LookalikeError if there is none."""
    if name not in index_pretrained_files():
        raise LookalikeError(
            f"There is no ready model for {name!r}, only for"
            f" {', '.join(list_pretrained_names())}. Train one with `lookalike train`."
        )
    return index_pretrained_files()[name].load_model()


def load_pretrained_router() -> ModelRouter:
    """Return a router over the default model of every language, which loads each on first use."""
    files, languages = index_pretrained_files(), list_pretrained_languages()
    targets = {target.name: target for language in languages for target in files[language].targets}
    return ModelRouter(languages, list(targets.values()), False, load_pretrained_model)
