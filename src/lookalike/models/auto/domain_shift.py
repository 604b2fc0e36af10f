"""The domain shift of an author, and its effect on predictions.

A component is a unigram language model of one training corpus. An author's score for it is the
mean log-likelihood ratio of their tokens against a background of other genres (Moore and Lewis
2010). Tokens keep their case, and include punctuation, masks and document ends, so the score
reflects style as well as vocabulary.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import polars as pl

from lookalike.core.definitions import array_dataclass
from lookalike.core.string_index import StringIndex
from lookalike.models.base import Serializable, State, TargetPredictions
from lookalike.models.calibration import Calibration, compute_knot_weights
from lookalike.models.target_encoding import validate_shape
from lookalike.text.tokenized_corpus import TokenizedCorpus

LOG_TOKEN_KNOTS = np.log(2.0 ** np.arange(1, 14))
_DOCUMENT_END_ROW = -2


@array_dataclass
class DomainModel:
    """Scores how unlike the training texts an author's text is.

    Attributes:
        forms: The surface forms that have a weight of their own.
        weights: (forms + 2, components) log-likelihood ratios, float16. The last two rows are
            for the end of a document and for an unknown form.
        thresholds: (2, knots, components) the scores at which the shift is 0 and 1, by length.
    """

    forms: pl.Series
    weights: np.ndarray
    thresholds: np.ndarray

    def __post_init__(self) -> None:
        component_count = max(self.weights.shape[-1], 1)
        validate_shape("weights", self.weights, len(self.forms) + 2, component_count)
        validate_shape("thresholds", self.thresholds, 2, len(LOG_TOKEN_KNOTS), component_count)
        if not (gap := (self.thresholds[0] - self.thresholds[1]).min()) > 0:
            raise ValueError(f"thresholds[0] - thresholds[1] must be positive, got {gap}")

    @cached_property
    def _index(self) -> StringIndex:
        return StringIndex(self.forms)

    @cached_property
    def _float32_weights(self) -> np.ndarray:
        return self.weights.astype(np.float32)

    def compute_shift(self, texts: TokenizedCorpus) -> np.ndarray:
        """Return per author 0 (typical of their best-scoring component) to 1 (unlike it)."""
        weights, rows = (
            self._float32_weights,
            self._index.get_indices(texts.vocabulary.packed_forms),
        )
        sums = texts.form_rows.multiply(weights.take(rows, axis=0))
        document_counts = np.diff(texts.author_offsets)
        sums += np.outer(document_counts, weights[_DOCUMENT_END_ROW])
        lengths = np.maximum(texts.token_counts + document_counts, 1)
        start, end = compute_knot_weights(np.log(lengths), LOG_TOKEN_KNOTS) @ self.thresholds
        shifts = (start - sums / lengths[:, None]) / (start - end)
        return shifts[np.arange(len(texts)), sums.argmax(axis=1)].clip(0, 1)

    def get_state(self) -> State:
        """Return the state to save in a model file."""
        arrays = {"weights": self.weights, "thresholds": self.thresholds}
        return {"forms": self.forms.to_list(), **arrays}

    @classmethod
    def from_state(cls, state: State) -> "DomainModel":
        """Restore the result of `get_state`."""
        forms = pl.Series(state["forms"], dtype=pl.String)
        if duplicate_count := len(forms) - forms.drop_nulls().n_unique():
            raise ValueError(f"forms must be distinct strings, got {duplicate_count} others")
        return cls(forms, state["weights"], state["thresholds"])


def compute_cross_domain_weights(
    shifts: np.ndarray, token_counts: np.ndarray, half_in_domain_token_count: float
) -> np.ndarray:
    """Return the weight of each author's cross-domain score; the in-domain score has the rest."""
    lengths = np.maximum(token_counts, 1)
    return 1 - (1 - shifts) * lengths / (lengths + half_in_domain_token_count)


@dataclass(frozen=True)
class ShiftResponse(Serializable):
    """Multipliers of one target's scores and interval widths, each linear in the domain shift.

    The defaults change nothing.
    """

    state_keys = ("score_scales", "interval_scales")
    # Each is the pair of multipliers at shift 0 and at shift 1.
    score_scales: Sequence[float] = (1.0, 1.0)
    interval_scales: Sequence[float] = (1.0, 1.0)

    def __post_init__(self) -> None:
        for name, scales in self.get_state().items():
            if len(scales) != 2 or not all(scale >= 0 for scale in scales):
                raise ValueError(f"{name} must be two non-negative numbers, got {scales}")

    def compute_score_scales(self, shifts: np.ndarray) -> np.ndarray:
        """Return the (authors, 1) multipliers of the scores."""
        return np.interp(shifts, (0, 1), self.score_scales)[:, None]

    def predict(
        self,
        calibration: Calibration,
        scores: np.ndarray,
        token_counts: np.ndarray,
        shifts: np.ndarray,
    ) -> TargetPredictions:
        """Return the calibrated predictions of the shrunk `scores`, with widened intervals."""
        predictions = calibration.predict(scores * self.compute_score_scales(shifts), token_counts)
        value, low, high = predictions.value, predictions.low, predictions.high
        if low is None or high is None:
            return predictions
        growth = np.interp(shifts, (0, 1), self.interval_scales) - 1
        low, high = (
            (bound + growth * (bound - value)).clip(*calibration.encoding.label_range)
            for bound in (low, high)
        )
        return replace(predictions, low=low, high=high)
