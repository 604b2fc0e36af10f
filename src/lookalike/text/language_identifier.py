"""py3langid's naive Bayes model, applied to many texts at once.

The package decompresses its model in every process, and scores one text at a time in Python.
Here the model is cached uncompressed, and a kernel runs its automaton.
"""

import threading
from functools import cache
from importlib.util import find_spec
from pathlib import Path

import numpy as np
import polars as pl

from lookalike.core.cache import build_record, load_cached_array
from lookalike.core.jit import JitKernel
from lookalike.core.sparse_rows import SparseRows, count_row_values
from lookalike.core.strings import PackedStrings

_MODEL_PATH = "data/model.npz.xz"
_CACHE_VERSION = 1
_LOAD_LOCK = threading.Lock()


def compute_language_scores(samples: pl.Series) -> tuple[list[str], np.ndarray]:
    """Return the language codes, and the (sample_count, language_count) log posteriors.

    `samples` are lowercase NFC texts. One without a known feature scores the float32 minimum in
    every language.
    """
    with _LOAD_LOCK:
        model = _load_model()
    packed = PackedStrings.from_series(samples)
    features, offsets = np.empty(len(packed.data), np.int32), np.zeros(len(packed) + 1, np.int64)
    automaton = model["transitions"], model["state_rows"], model["state_features"]
    arguments = packed.data, packed.bounds, *automaton, features, offsets
    size = _find_features(*arguments)
    counts = count_row_values(features[:size], offsets, len(model["weights"]), np.float32)
    # Only the weights of the features that occur are read, and converted from float16.
    is_used = np.bincount(counts.indices, minlength=counts.column_count) > 0
    columns = (is_used.cumsum(dtype=np.int32) - 1)[counts.indices]
    weights = model["weights"][is_used].astype(np.float32)
    entries = SparseRows(np.log1p(counts.data), columns, counts.indptr, len(weights))
    scores = (entries.multiply(weights) + model["priors"]).astype(np.float32)
    scores[np.diff(offsets) == 0] = np.finfo(np.float32).min
    # A language that has several scripts has one class for each.
    classes = model["classes"].tolist()
    for index, code in enumerate(classes):
        if (first := classes.index(code)) != index:
            scores[:, first] = np.maximum(scores[:, first], scores[:, index])
    codes = list(dict.fromkeys(classes))
    return codes, scores.take([classes.index(code) for code in codes], axis=1)


@JitKernel
def _find_features(
    data: np.ndarray,
    bounds: np.ndarray,
    transitions: np.ndarray,
    state_rows: np.ndarray,
    state_features: np.ndarray,
    features: np.ndarray,
    offsets: np.ndarray,
) -> int:
    """Fill the ragged array (`features`, `offsets`) with each text's features; return its size."""
    size = 0
    for row in range(len(bounds)):
        state = 0
        for byte in data[bounds[row, 0] : bounds[row, 1]]:
            state = transitions[256 * state_rows[state] + byte]
            features[size] = state_features[state]
            size += state_features[state] >= 0
        offsets[row + 1] = size
    return size


@cache
def _load_model() -> np.ndarray:
    """Return the memory-mapped result of `_convert_model`."""
    spec = find_spec("py3langid")
    assert spec is not None
    status = (Path(str(spec.origin)).parent / _MODEL_PATH).stat()
    return load_cached_array("py3langid", (_CACHE_VERSION, status.st_size), _convert_model)


def _convert_model() -> np.ndarray:
    """Return py3langid's model as one record, whose fields are its arrays."""
    from py3langid.langid import LanguageIdentifier

    identifier = LanguageIdentifier.from_model_file(_MODEL_PATH)
    # Regional languages (three-letter codes, Aragonese) mostly match a major language's slang.
    identifier.set_languages([c for c in identifier.labels if len(c) == 2 and c != "an"])
    arrays = {
        "transitions": np.asarray(identifier.tk_nextmove, dtype=np.int32),
        "state_rows": np.asarray(identifier.tk_row, dtype=np.int32),
        "state_features": np.asarray(identifier.tk_output, dtype=np.int32),
        "priors": identifier.nb_pc,
        "classes": np.array(identifier.nb_classes),
        "weights": identifier.nb_ptc,
    }
    return build_record(arrays)
