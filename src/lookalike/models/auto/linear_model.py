"""The calibrated linear model of `auto`, over n-grams and style features."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import field
from functools import cached_property, partial
from typing import TYPE_CHECKING

import numpy as np
import polars as pl

from lookalike.core import sparse
from lookalike.core.definitions import array_dataclass
from lookalike.features import style
from lookalike.io.corpus import Target
from lookalike.models.auto.domain_shift import (
    DomainModel,
    ShiftResponse,
    compute_cross_domain_weights,
)
from lookalike.models.base import Contributions, State, TargetPredictions, compute_clipped_logit
from lookalike.models.calibration import Calibration
from lookalike.models.ngram_scorer import NgramScorer
from lookalike.models.target_encoding import compute_column_slices, validate_shape
from lookalike.text.tokenized_corpus import TokenizedCorpus

if TYPE_CHECKING:
    from lookalike.models.auto.embedding_scorer import EmbeddingScorer

# The token count at which a style feature is shrunk by half.
_HALF_RELIABILITY_TOKEN_COUNT = 200
# The z-scores of document length at which the length shift leaves 0 and reaches 1.
_LENGTH_SHIFT_Z_RANGE = (3, 5)
_MIN_LENGTH_DEVIATION = 0.15
_LENGTH_INDEX = style.STYLE_FEATURE_NAMES.index("documentLength")
_TOP_TERM_COUNT = 20


@array_dataclass
class StyleScaler:
    """Standardizes the style features by their statistics among the training authors."""

    means: np.ndarray
    standard_deviations: np.ndarray

    def transform(self, features: np.ndarray, token_counts: np.ndarray) -> np.ndarray:
        """Return z-scores clipped to ±3, and shrunk for a short text."""
        z_scores = (features[:, : len(self.means)] - self.means) / self.standard_deviations
        return z_scores.clip(-3, 3) * _compute_reliability(token_counts)[:, None]

    def compute_length_shift(self, log_lengths: np.ndarray, token_counts: np.ndarray) -> np.ndarray:
        """Return per author 0 (training genre) to 1 (another genre), from log document length."""
        deviation = max(self.standard_deviations[_LENGTH_INDEX], _MIN_LENGTH_DEVIATION)
        z_scores = np.abs(log_lengths - self.means[_LENGTH_INDEX]) / deviation
        shrunk = z_scores * _compute_reliability(token_counts)
        return np.interp(shrunk, _LENGTH_SHIFT_Z_RANGE, (0, 1))


def _compute_reliability(token_counts: np.ndarray) -> np.ndarray:
    """Return the shrinkage factor in [0, 1) of a rate measured on `token_counts` tokens."""
    return token_counts / (token_counts + _HALF_RELIABILITY_TOKEN_COUNT)


@array_dataclass
class LinearModel:
    """Calibrates `intercepts + n-gram scores + style features @ style_weights`, by target name.

    Each target in `cross_domain_targets` has one score and one more, in the last columns of
    `ngram_scorer`. That one has no intercept, and replaces the in-domain score for another genre.
    It also replaces half of it for a text of `half_in_domain_token_count` tokens, which is too
    short to show its genre.

    The last `prior_view_count` views of `ngram_scorer` are the prior's. The others were fitted on
    the training corpus.

    A model from format 1 has no `domain_model`. It detects another genre by document length, and
    does not report the result.
    """

    ngram_scorer: NgramScorer
    style_scaler: StyleScaler
    style_weights: np.ndarray
    intercepts: np.ndarray
    calibrations: Mapping[str, Calibration]
    cross_domain_targets: Sequence[str] = ()
    domain_model: DomainModel | None = None
    shift_responses: Mapping[str, ShiftResponse] = field(default_factory=dict)
    prior_view_count: int = 0
    embedding_scorer: EmbeddingScorer | None = None
    half_in_domain_token_count: float = 0

    def __post_init__(self) -> None:
        score_count = sum(each.slopes.shape[1] for each in self.calibrations.values())
        scaler, weights = self.style_scaler, self.ngram_scorer.weights
        style_count = min(len(scaler.means), len(style.STYLE_FEATURE_NAMES))
        column_count = score_count + len(self.cross_domain_targets)
        validate_shape("weights", weights, *weights.shape[:2], column_count)
        if self.embedding_scorer:
            self.embedding_scorer.validate_shapes(column_count)
        validate_shape("means", scaler.means, style_count)
        validate_shape("standard_deviations", scaler.standard_deviations, style_count)
        validate_shape("style_weights", self.style_weights, style_count, score_count)
        validate_shape("intercepts", self.intercepts, score_count)
        needs_length = self.cross_domain_targets and not self.domain_model and style_count
        if (needs_length or self.style_weights.any()) and style_count <= _LENGTH_INDEX:
            raise ValueError(f"style_scaler has {style_count} features and lacks documentLength")
        for name in self.cross_domain_targets:
            codes = self.calibrations[name].encoding.codes
            validate_shape(f"codes of the cross-domain target {name!r}", codes, len(codes), 1)
        if not (token_count := self.half_in_domain_token_count) >= 0:
            raise ValueError(f"half_in_domain_token_count must be at least 0, got {token_count}")

    @cached_property
    def column_slices(self) -> dict[str, slice]:
        """The score columns of each target."""
        return compute_column_slices({n: c.encoding for n, c in self.calibrations.items()})

    def get_cross_domain_columns(self, target_name: str) -> slice:
        """Return the columns of `ngram_scorer` that score a target in another genre."""
        if target_name not in self.cross_domain_targets:
            return self.column_slices[target_name]
        column = len(self.intercepts) + self.cross_domain_targets.index(target_name)
        return slice(column, column + 1)

    @property
    def corpus_view_count(self) -> int:
        """The number of leading views of `ngram_scorer` that are not the prior's."""
        return self.ngram_scorer.idf.shape[1] - self.prior_view_count

    def _transform_style(self, texts: TokenizedCorpus, shifts: np.ndarray) -> np.ndarray:
        """Return the scaled style features times `1 - shifts`; zeros if the model uses none."""
        if not self.style_weights.any():
            return np.zeros((len(texts), len(self.style_weights)))
        features = style.compute_style_features(texts)
        return self.style_scaler.transform(features, texts.token_counts) * (1 - shifts)[:, None]

    def compute_domain_shift(self, texts: TokenizedCorpus) -> np.ndarray:
        """Return per author 0 (like the training texts) to 1 (another genre)."""
        if self.domain_model:
            return self.domain_model.compute_shift(texts)
        if not len(self.style_scaler.means):
            return np.zeros(len(texts))
        log_lengths = style.compute_log_document_lengths(texts)
        return self.style_scaler.compute_length_shift(log_lengths, texts.token_counts)

    def _get_response(self, target_name: str) -> ShiftResponse:
        """Return the target's response to domain shift; by default the identity."""
        return self.shift_responses.get(target_name, ShiftResponse())

    def _compute_threshold_offsets(
        self, target_name: str, shifts: np.ndarray, token_counts: np.ndarray, weights: np.ndarray
    ) -> np.ndarray:
        """Return the addends that align a cross-domain target's threshold with its calibration.

        The cross-domain score, of the given `weights`, has its threshold at 0 and not at the
        neutral score. Shrinkage toward 0 would also move the threshold, unless it is offset.
        """
        neutral = self.calibrations[target_name].compute_neutral_scores(token_counts)
        scales = self._get_response(target_name).compute_score_scales(shifts)[:, 0]
        return neutral * (weights + 1 / scales.clip(1e-6) - 1)

    def _score_embeddings(self, texts: TokenizedCorpus) -> np.ndarray:
        """Return the embeddings' part of each column of `ngram_scorer`; 0 without an encoder."""
        if self.embedding_scorer:
            return self.embedding_scorer.compute_scores(texts)
        return np.zeros((len(texts), self.ngram_scorer.weights.shape[2]), np.float32)

    def _compute_scores(self, texts: TokenizedCorpus, shifts: np.ndarray) -> dict[str, np.ndarray]:
        """Return each target's (authors, scores) array, before shrinkage and calibration."""
        ngram_scores = self.ngram_scorer.compute_scores(texts) + self._score_embeddings(texts)
        in_domain, cross_domain = np.hsplit(ngram_scores, [len(self.intercepts)])
        style_scores = self._transform_style(texts, shifts) @ self.style_weights
        totals = self.intercepts + in_domain + style_scores
        scores = {name: totals[:, columns] for name, columns in self.column_slices.items()}
        weights = compute_cross_domain_weights(
            shifts, texts.token_counts, self.half_in_domain_token_count
        )
        for name, replacement in zip(self.cross_domain_targets, cross_domain.T, strict=True):
            score = scores[name][:, 0]
            score += weights * (replacement - score)
            score += self._compute_threshold_offsets(name, shifts, texts.token_counts, weights)
        return scores

    def predict(
        self, texts: TokenizedCorpus, shifts: np.ndarray | None = None
    ) -> dict[str, TargetPredictions]:
        """Return the calibrated predictions by target name. `shifts` saves computing them."""
        shifts = self.compute_domain_shift(texts) if shifts is None else shifts
        lengths = texts.token_counts
        return {
            name: self._get_response(name).predict(self.calibrations[name], scores, lengths, shifts)
            for name, scores in self._compute_scores(texts, shifts).items()
        }

    def explain(
        self, texts: TokenizedCorpus, final: Mapping[str, TargetPredictions]
    ) -> dict[str, Contributions]:
        """Decompose this model's numeric prediction, or its logit of the top class in `final`."""
        scorer, token_counts = self.ngram_scorer, texts.token_counts
        shifts = self.compute_domain_shift(texts)
        style_features = self._transform_style(texts, shifts)
        style_names = [f"style:{n}" for n in style.STYLE_FEATURE_NAMES[: len(self.style_weights)]]
        embedding_scores = self._score_embeddings(texts)
        weights = compute_cross_domain_weights(
            shifts, token_counts, self.half_in_domain_token_count
        )
        dense_names = pl.Series([*style_names, "embedding", "calibration"])
        names = pl.concat(["term:" + scorer.vocabulary.names, dense_names])
        decompose = partial(scorer.compute_contributions, texts, split_view=self.corpus_view_count)
        contributions = {}
        for name, scores in self._compute_scores(texts, shifts).items():
            scales = self._get_response(name).compute_score_scales(shifts)
            scores = scores * scales
            calibration, columns = self.calibrations[name], self.column_slices[name]
            classes = final[name].value.reshape(len(texts), -1).argmax(axis=1)
            gradients = scales * calibration.compute_path_gradients(scores, token_counts, classes)
            output, intercept = (
                _select_output(calibration.predict(inputs, token_counts).value, classes)
                for inputs in (scores, np.zeros_like(scores))
            )
            parts = []
            by_embedding = np.zeros(len(texts))
            if name in self.cross_domain_targets:
                offsets = self._compute_threshold_offsets(name, shifts, token_counts, weights)
                intercept += gradients[:, 0] * offsets
                cross_domain_columns = self.get_cross_domain_columns(name)
                shifted = gradients * weights[:, None]
                parts.append(decompose(cross_domain_columns, shifted))
                by_embedding += (shifted * embedding_scores[:, cross_domain_columns])[:, 0]
                gradients -= shifted
            intercept += gradients @ self.intercepts[columns]
            parts.append(decompose(columns, gradients))
            by_term, by_prior = (sum(rest, first) for first, *rest in zip(*parts, strict=True))
            by_embedding += (gradients * embedding_scores[:, columns]).sum(axis=1)
            by_style = style_features * (gradients @ self.style_weights[:, columns].T)
            by_dense = np.column_stack([by_style, by_embedding])
            residual = output - intercept - by_term.sum(axis=1) - by_dense.sum(axis=1)
            dense = sparse.csr_array(np.column_stack([by_dense, residual]))
            values = sparse.hstack([by_term, dense], format="csr")
            contributions[name] = Contributions(
                "identity" if calibration.encoding.is_numeric else "logit",
                *(output, intercept, values, names),
                prior_values=by_prior if self.prior_view_count else None,
            )
        return contributions

    def find_top_terms(self, target: Target) -> dict[str, list]:
        """Return `[term, weight]` lists, descending, for each class or for `lower` and `higher`.

        The weights are those learned from the training corpus, without the prior's.
        """
        views, scores = slice(self.corpus_view_count), self.column_slices[target.name]
        weights = self.ngram_scorer.weights[:, views, scores].sum(axis=1)
        names, labels = self.ngram_scorer.vocabulary.names, target.classes or ("lower", "higher")
        if target.is_ordinal and len(labels) > 2:
            labels = ("lower", "higher")
        columns = (-weights[:, 0], weights[:, 0]) if len(labels) == 2 else weights.T.copy()
        top_terms = {}
        for label, column in zip(labels, columns, strict=True):
            top = np.argpartition(-column, min(_TOP_TERM_COUNT, len(column) - 1))[:_TOP_TERM_COUNT]
            top = top[np.argsort(-column[top], kind="stable")].tolist()
            top_terms[label] = [
                [f"term:{names[row]}", round(float(column[row]), 4)]
                for row in top
                if column[row] > 0
            ]
        return top_terms

    def get_state(self) -> State:
        """Return the state to save in a model file."""
        return {
            "ngram_scorer": self.ngram_scorer.get_state(),
            "style_means": self.style_scaler.means,
            "style_standard_deviations": self.style_scaler.standard_deviations,
            "style_weights": self.style_weights,
            "intercepts": self.intercepts,
            "calibrations": [calibration.get_state() for calibration in self.calibrations.values()],
            "cross_domain_targets": list(self.cross_domain_targets),
            "embedding_scorer": self.embedding_scorer and self.embedding_scorer.get_state(),
            "domain_model": self.domain_model and self.domain_model.get_state(),
            "prior_view_count": self.prior_view_count,
            "half_in_domain_token_count": self.half_in_domain_token_count,
            "shift_responses": {n: each.get_state() for n, each in self.shift_responses.items()},
        }

    @classmethod
    def from_state(cls, state: State, targets: Sequence[Target]) -> LinearModel:
        """Restore the result of `get_state`, and validate it against `targets`."""
        calibrations = {}
        for target, calibration_state in zip(targets, state["calibrations"], strict=True):
            calibrations[target.name] = Calibration.from_state(calibration_state)
            encoding, expected = calibrations[target.name].encoding, len(target.classes)
            if (count := 0 if encoding.is_numeric else len(encoding.priors)) != expected:
                raise ValueError(f"calibration of {target.name!r}: {count} classes, not {expected}")
        embedding_scorer = None
        if embedding_state := state.get("embedding_scorer"):
            from lookalike.models.auto.embedding_scorer import EmbeddingScorer

            embedding_scorer = EmbeddingScorer.from_state(embedding_state)
        domain_state, responses = state.get("domain_model"), state.get("shift_responses", {})
        return cls(
            NgramScorer.from_state(state["ngram_scorer"]),
            StyleScaler(state["style_means"], state["style_standard_deviations"]),
            state["style_weights"],
            state["intercepts"],
            calibrations,
            state["cross_domain_targets"],
            DomainModel.from_state(domain_state) if domain_state else None,
            {name: ShiftResponse.from_state(each) for name, each in responses.items()},
            state.get("prior_view_count", 0),
            embedding_scorer,
            state.get("half_in_domain_token_count", 0),
        )


def _select_output(values: np.ndarray, class_indices: np.ndarray) -> np.ndarray:
    """Return numeric predictions unchanged; for probabilities, the logit of each row's class."""
    if values.ndim == 1:
        return values
    return compute_clipped_logit(values[np.arange(len(values)), class_indices])
