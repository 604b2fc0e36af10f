"""The part of `auto`'s linear scores that comes from transformer embeddings."""

from typing import NamedTuple, Self

import numpy as np

from lookalike.core.definitions import array_dataclass
from lookalike.features.embeddings import Encoder, join_documents
from lookalike.models.base import State
from lookalike.models.target_encoding import validate_shape
from lookalike.text.tokenized_corpus import TokenizedCorpus

# Embedding every calibration excerpt would take longer than the corpus does. An excerpt gets the
# embedding of its author's prefix, or whole text, that is nearest to it in log length.
_PREFIX_WORD_COUNTS = (3, 20)
_PREFIX_BATCH_SIZE = 32
# Added to a dimension's standard deviation, as a proportion of the mean over all dimensions.
_DEVIATION_FLOOR = 0.01


@array_dataclass
class EmbeddingScorer:
    """Computes `normalize((embedding - means) / deviations) @ weights`."""

    encoder: Encoder
    means: np.ndarray
    deviations: np.ndarray
    weights: np.ndarray

    def compute_scores(self, texts: TokenizedCorpus) -> np.ndarray:
        """Return the (authors, scores) array."""
        embeddings = self.encoder.embed_texts(join_documents(texts))
        embeddings = embeddings.reshape(len(texts), len(self.means))
        return _standardize_rows(embeddings, self.means, self.deviations) @ self.weights

    def validate_shapes(self, score_count: int) -> None:
        """Raise ValueError unless the arrays agree with each other and with `score_count`."""
        validate_shape("deviations", self.deviations, len(self.means))
        validate_shape("embedding weights", self.weights, len(self.means), score_count)

    def get_state(self) -> State:
        """Return the state to save in a model file."""
        return {
            "encoder": self.encoder.get_state(),
            "means": self.means,
            "deviations": self.deviations,
            "weights": self.weights,
        }

    @classmethod
    def from_state(cls, state: State) -> Self:
        """Restore the result of `get_state`."""
        encoder = Encoder.from_state(state["encoder"])
        return cls(encoder, state["means"], state["deviations"], state["weights"])


class EmbeddingFeatures(NamedTuple):
    """Standardized unit-length embeddings, with a row per author and then a row per excerpt."""

    encoder: Encoder
    means: np.ndarray
    deviations: np.ndarray
    values: np.ndarray

    def build_scorer(self, weights: np.ndarray) -> EmbeddingScorer:
        """Return the scorer with these (dimension, scores) `weights`."""
        return EmbeddingScorer(self.encoder, self.means, self.deviations, weights)


def embed_training_texts(encoder: Encoder, texts: TokenizedCorpus) -> list[np.ndarray]:
    """Return the (authors, dimension) embeddings of each prefix length, then of the whole texts.

    `encoder` retains them, so a later call for any of these authors computes nothing.
    """
    strings = join_documents(texts)
    whole = encoder.embed_texts(strings, retain=True)
    prefixes = [
        # The character limit shortens a text in a script without spaces.
        [" ".join(text[: 8 * word_count].split()[:word_count]) for text in strings]
        for word_count in _PREFIX_WORD_COUNTS
    ]
    return [*(encoder.embed_texts(each, True, _PREFIX_BATCH_SIZE) for each in prefixes), whole]


def compute_embedding_features(
    encoder: Encoder, texts: TokenizedCorpus, excerpts: TokenizedCorpus, excerpt_authors: np.ndarray
) -> EmbeddingFeatures:
    """Return the embeddings of the training authors and their excerpts, scaled by the authors'."""
    by_length = np.array(embed_training_texts(encoder, texts))
    whole = by_length[-1]
    means, deviations = whole.mean(axis=0), whole.std(axis=0)
    deviations += max(_DEVIATION_FLOOR * deviations.mean(), 1e-12)
    lengths = np.broadcast_arrays(*_PREFIX_WORD_COUNTS, texts.token_counts[excerpt_authors])
    nearest = np.abs(np.log(lengths / excerpts.token_counts)).argmin(axis=0)
    rows = np.vstack([whole, by_length[nearest, excerpt_authors]])
    return EmbeddingFeatures(encoder, means, deviations, _standardize_rows(rows, means, deviations))


def _standardize_rows(rows: np.ndarray, means: np.ndarray, deviations: np.ndarray) -> np.ndarray:
    """Return z-scores with each row scaled to unit length, like a tf-idf vector."""
    z_scores = (rows - means) / deviations
    return z_scores / np.maximum(np.linalg.norm(z_scores, axis=1, keepdims=True), 1e-12)
