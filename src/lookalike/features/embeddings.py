"""Transformer embeddings of authors, computed once per distinct text."""

import hashlib
import time
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Self

import numpy as np
import polars as pl

from lookalike.core.errors import LookalikeError
from lookalike.core.events import log_info, track_progress
from lookalike.features.base import FeatureMatrix
from lookalike.features.transformer import MAX_TOKEN_COUNT, Transformer, load_transformer
from lookalike.text.tokenized_corpus import TokenizedCorpus

DEFAULT_ENCODER = "default"
ENGLISH_ENCODER = "FacebookAI/roberta-base"
MULTILINGUAL_ENCODER = "FacebookAI/xlm-roberta-base"
# The English encoder is the default if at least this proportion of the authors write English.
_MIN_ENGLISH_PROPORTION = 0.9
# More than `MAX_TOKEN_COUNT` tokens take, so that a long text is not tokenized in full.
_MAX_CHARACTER_COUNT = 10 * MAX_TOKEN_COUNT
# The remaining time is estimated from the texts embedded in this many seconds.
_ESTIMATE_AFTER_SECONDS = 5


@dataclass(frozen=True)
class Encoder:
    """A reference to a transformer, which is loaded only when a text must be embedded.

    Attributes:
        name: A hub name, or the absolute path of a directory.
        checksum: The checksum that the transformer's files must have.
    """

    name: str
    checksum: str
    # Embeddings by text digest: those that `retain` asked for, and those of the latest call.
    _retained: dict[bytes, np.ndarray] = field(default_factory=dict, repr=False, compare=False)
    _latest: dict[bytes, np.ndarray] = field(default_factory=dict, repr=False, compare=False)

    @classmethod
    def from_name(cls, name: str, languages: pl.Series) -> Self:
        """Load a directory, a hub model, or the `default` for the authors' `languages`."""
        if name.strip().lower() == DEFAULT_ENCODER:
            known = languages.drop_nulls()
            is_english = (known == "en").sum() >= _MIN_ENGLISH_PROPORTION * len(known)
            name = ENGLISH_ENCODER if is_english else MULTILINGUAL_ENCODER
        elif name and (directory := Path(name).expanduser()).is_dir():
            name = str(directory.resolve())
        return cls(name, load_transformer(name).checksum)

    def get_state(self) -> dict[str, str]:
        """Return the name and checksum, without any embedding."""
        return {"name": self.name, "checksum": self.checksum}

    @classmethod
    def from_state(cls, state: Mapping[str, str]) -> Self:
        """Restore the result of `get_state`, without loading the transformer."""
        return cls(str(state["name"]), str(state["checksum"]))

    def embed_texts(
        self, texts: Sequence[str], retain: bool = False, batch_size: int = 1
    ) -> np.ndarray:
        """Return one embedding per text, shape (text_count, dimension).

        Args:
            retain: Whether to keep the embeddings for later calls, as cross-validation needs.
            batch_size: Texts per forward pass. With 1, not even rounding depends on other texts.
        """
        keys = [hashlib.blake2b(text.encode(), digest_size=16).digest() for text in texts]
        known = self._retained | self._latest
        missing = {key: text for key, text in zip(keys, texts, strict=True) if key not in known}
        if missing:
            computed = _run_batches(self._load_verified(), list(missing.values()), batch_size)
            known.update(zip(missing, computed, strict=True))
        self._latest.clear()
        (self._retained if retain else self._latest).update({key: known[key] for key in keys})
        return np.array([known[key] for key in keys])

    def extract_features(self, texts: TokenizedCorpus) -> FeatureMatrix:
        """Return each author's embedding, in columns named `embedding:INDEX`."""
        embeddings = self.embed_texts(join_documents(texts))
        return FeatureMatrix([f"embedding:{i}" for i in range(embeddings.shape[1])], embeddings)

    def _load_verified(self) -> Transformer:
        """Return the transformer; raise LookalikeError if its checksum has changed."""
        transformer = load_transformer(self.name)
        if transformer.checksum != self.checksum:
            raise LookalikeError(
                f"The encoder {self.name} differs from the one that this model was trained with:"
                f" its checksum is {transformer.checksum[:12]}, not {self.checksum[:12]}. Restore"
                " the original files, or train the model again."
            )
        return transformer


def join_documents(texts: TokenizedCorpus) -> list[str]:
    """Return the start of each author's documents, joined by spaces."""
    documents, offsets = texts.documents, texts.author_offsets
    return [
        " ".join(documents[start : min(stop, start + MAX_TOKEN_COUNT)])[:_MAX_CHARACTER_COUNT]
        for start, stop in zip(offsets[:-1].tolist(), offsets[1:].tolist(), strict=True)
    ]


def _run_batches(transformer: Transformer, texts: list[str], batch_size: int) -> list[np.ndarray]:
    """Return the embedding of each text. Report progress and, once, the estimated time left."""
    embeddings: list[np.ndarray] = []
    start_time, has_estimate = time.monotonic(), False
    with track_progress("Embedding", len(texts)) as advance:
        for start in range(0, len(texts), batch_size):
            batch = texts[start : start + batch_size]
            embeddings.extend(transformer.embed_texts(batch))
            advance(len(batch))
            elapsed = time.monotonic() - start_time
            remaining = elapsed * (len(texts) / len(embeddings) - 1)
            if not has_estimate and min(elapsed, remaining) > _ESTIMATE_AFTER_SECONDS:
                has_estimate = True
                duration = (
                    f"{remaining:.0f} seconds"
                    if remaining < 120
                    else f"{remaining / 60:.0f} minutes"
                )
                log_info(f"Embedding {len(texts):,} texts will take about {duration} more.")
    return embeddings
