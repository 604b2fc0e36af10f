"""`scipy.sparse`, imported when an attribute is first read.

Its import takes longer than a small prediction, which uses `SparseRows` instead. A module that
prediction imports must therefore defer its annotations.
"""

from importlib import import_module
from typing import Any


def __getattr__(name: str) -> Any:
    if name.startswith("__"):
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module("scipy.sparse"), name)
