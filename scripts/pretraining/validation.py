"""Out-of-sample predictions of a ready model, for its card and for its error models."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
import polars as pl

from lookalike.analysis.evaluation.scoring import score_predictions
from lookalike.analysis.quantification.error_model import ValidationPredictions, fit_error_models
from lookalike.io.corpus import Target
from lookalike.models.auto.domain_shift import ShiftResponse
from lookalike.models.base import ExcerptPredictions, Predictions, TargetPredictions
from lookalike.models.calibration import Calibration
from lookalike.models.prediction import PredictionBatch
from pretraining.calibration import calibrate_subsets, calibrate_target
from pretraining.domain import FittedDomain
from pretraining.fitting import FittedTarget, LanguageData
from pretraining.samples import TargetSamples
from pretraining.sources import Source

_CARD_METRICS = ("accuracy", "balanced_accuracy", "ece", "mae", "r", "coverage")
# With fewer corpora, those of other languages help to estimate how errors vary between genres.
_MIN_ERROR_CORPUS_COUNT = 3


@dataclass(frozen=True)
class ValidatedTarget:
    """One target's calibrations, and by corpus its out-of-sample predictions.

    Attributes:
        in_domain: For the corpus's holdout set.
        left_out: From weights and a calibration that were fitted without the corpus.
        left_out_calibrations: That calibration, with its response to domain shift.
    """

    fit: FittedTarget
    calibration: Calibration
    response: ShiftResponse
    subset_calibration: Calibration
    in_domain: Mapping[str, ValidationPredictions]
    left_out: Mapping[str, ValidationPredictions]
    left_out_calibrations: Mapping[str, tuple[Calibration, ShiftResponse]]

    @classmethod
    def from_fit(
        cls,
        fit: FittedTarget,
        data: LanguageData,
        domain: FittedDomain,
        samples: TargetSamples,
        foreign: Sequence[TargetSamples],
        slope_ratio: float,
    ) -> Self:
        """Return `fit` with its calibrations; the last arguments are `calibrate_target`'s."""

        def predict_corpus(
            name: str, calibration: Calibration, response: ShiftResponse, is_in_domain: bool
        ) -> ValidationPredictions:
            source = data.sources[name]
            weights = fit.without_holdout if is_in_domain else fit.left_out[name]
            shifts = (domain.in_domain_shifts if is_in_domain else domain.left_out_shifts)[name]
            lengths = source.row_token_counts
            scores = weights.compute_scores(data.space.features[name], lengths, shifts)
            predictions = response.predict(calibration, scores, lengths, shifts)
            values = np.where(
                source.is_holdout | (not is_in_domain), fit.labels[name].values, np.nan
            )
            return _build_validation(source, fit.target, values, predictions)

        calibration, response = calibrate_target(samples, foreign, slope_ratio)
        in_domain = {name: predict_corpus(name, calibration, response, True) for name in fit.labels}
        left_out, nested = {}, {}
        for name in fit.left_out:
            own, *others = (each.exclude_corpus(name) for each in (samples, *foreign))
            nested[name] = calibrate_target(own, others, slope_ratio)
            left_out[name] = predict_corpus(name, *nested[name], False)
        subset_calibration = calibrate_subsets(samples, foreign) if fit.left_out else calibration
        return cls(fit, calibration, response, subset_calibration, in_domain, left_out, nested)

    def fit_errors(self, foreign: Sequence[Self]) -> dict[str, Any]:
        """Return this target's entry of `Model.errors`, given its `foreign` counterparts."""
        validations = list((self.left_out if len(self.left_out) > 1 else self.in_domain).values())
        if (own_count := len(validations)) < _MIN_ERROR_CORPUS_COUNT:
            validations += [v for each in foreign for v in each.left_out.values()]
        return fit_error_models([self.fit.target], validations, True, own_count=own_count)


def _build_validation(
    source: Source, target: Target, values: np.ndarray, predictions: TargetPredictions
) -> ValidationPredictions:
    """Return the rows of `predictions` whose author has a label in `values`, which may be NaN."""
    word_counts = np.concatenate([source.texts.word_counts, source.excerpts.word_counts])
    batch = PredictionBatch.from_excerpts(
        source.labels["author"],
        [target],
        ExcerptPredictions(
            source.row_authors, word_counts, Predictions({target.name: predictions})
        ),
    )
    author_mask = ~np.isnan(values)
    labels = values[author_mask]
    column = (
        pl.Series(labels) if target.is_numeric else pl.Series(target.classes)[labels.astype(int)]
    )
    excerpt_rows = len(values) + np.flatnonzero(author_mask[source.excerpt_authors])
    return ValidationPredictions(
        batch.take(np.flatnonzero(author_mask)),
        source.labels.filter(author_mask).select("author", column.alias(target.name)),
        excerpts=batch.take(excerpt_rows),
    )


def compute_card_metrics(
    by_target: Sequence[Mapping[str, ValidationPredictions]],
) -> dict[str, Any]:
    """Return by corpus the author count and, by target, the metrics that a model card shows."""
    card: dict[str, Any] = {}
    for validations in by_target:
        for name, validation in validations.items():
            score = score_predictions(validation.predictions, validation.labels)
            entry = card.setdefault(name, {"authors": score["authors"], "targets": {}})
            for target, metrics in score["targets"].items():
                entry["targets"][target] = {k: v for k, v in metrics.items() if k in _CARD_METRICS}
    return card
