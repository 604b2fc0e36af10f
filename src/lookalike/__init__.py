"""Estimate who wrote a body of text, and how far each prediction can be trusted."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from lookalike.core.errors import LookalikeError

if TYPE_CHECKING:
    from lookalike.differential import analyze
    from lookalike.extraction import extract_features
    from lookalike.io.corpus import Corpus
    from lookalike.io.reader import read_corpus
    from lookalike.profiler import Profiler, evaluate, load, ready


__version__ = "0.1.0"
__all__ = [
    "Corpus",
    "LookalikeError",
    "Profiler",
    "analyze",
    "evaluate",
    "extract_features",
    "load",
    "read_corpus",
    "ready",
]

# Imported on first use, so that `lookalike --help` does not wait for Polars.
_MODULES_BY_NAME = {
    "Corpus": "io.corpus",
    "Profiler": "profiler",
    "analyze": "differential",
    "evaluate": "profiler",
    "extract_features": "extraction",
    "load": "profiler",
    "read_corpus": "io.reader",
    "ready": "profiler",
}


def __getattr__(name: str) -> Any:
    if name not in _MODULES_BY_NAME:
        raise AttributeError(f"module 'lookalike' has no attribute {name!r}")
    return getattr(import_module(f"lookalike.{_MODULES_BY_NAME[name]}"), name)


def __dir__() -> list[str]:
    return [*__all__, "__version__"]
