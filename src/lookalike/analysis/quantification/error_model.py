"""A model's out-of-fold errors by target and text length. They hold no per-author data."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
import polars as pl
from scipy import sparse

from lookalike.analysis.quantification import corrections
from lookalike.analysis.quantification.corrections import LengthBinCorrection, ValidationSample
from lookalike.analysis.quantification.fingerprint import Fingerprint, hash_authors
from lookalike.analysis.quantification.group_effects import GroupEffects, fit_group_effects
from lookalike.analysis.quantification.word_profile import WordProfile
from lookalike.analysis.reliability import measure_length_bins
from lookalike.io.corpus import Target
from lookalike.models.calibration import compute_knot_weights
from lookalike.models.label_aggregation import compute_label_range
from lookalike.models.prediction import PredictionBatch

_BIN_EDGES = (4, 12, 35, 100, 300, 900, 2700)  # word counts
_MIN_BIN_PERSON_COUNT = 100
# From this training size, a model's own calibration is kept unless it is measurably wrong. With
# fewer people, recalibration removes the noise of each length's class proportions.
_WELL_CALIBRATED_PERSON_COUNT = 2000
# The cost is rows times classes, so the step between the excerpts used grows with the classes.
_CLASSES_PER_EXCERPT_STEP = 150
# The mean word frequencies of fewer people are not stored.
_MIN_PROFILE_PERSON_COUNT, _MIN_CLASS_PERSON_COUNT = 30, 10
# An excerpt lacks a short text's natural start and end. Up to this word count it has the
# uncertainty of a full domain shift, which then decreases in inverse proportion to its length.
_FULL_SHIFT_WORD_COUNT = 2


@dataclass(frozen=True)
class ValidationPredictions:
    """Out-of-fold predictions for authors and for excerpts of their texts, with the labels.

    `person_ids` has one entry per row of `labels`. By default each author is one person.
    """

    predictions: PredictionBatch
    labels: pl.DataFrame
    person_ids: np.ndarray | None = None
    excerpts: PredictionBatch | None = None


@dataclass(frozen=True)
class ErrorModel:
    """One target's corrections, interpolated between length bins by log word count.

    Attributes:
        bins: The corrections, with a leading axis of length bins.
        bin_word_counts: Each bin's geometric mean word count.
        word_count_range: The 2nd and 98th percentiles of the validation word counts.
        label_statistics: `mean`, `std`, `min` and `max` of a numeric target; otherwise empty.
        effects: The parameters of the estimator for topic shift.
        word_profile, fingerprint: Summaries of the training texts, if the model has them.
    """

    bins: LengthBinCorrection
    bin_word_counts: list[float]
    word_count_range: list[float]
    label_statistics: dict[str, float]
    effects: GroupEffects
    word_profile: WordProfile | None = None
    fingerprint: Fingerprint | None = None

    def get_state(self) -> dict[str, Any]:
        """Return this target's entry in the manifest's `errors`, as JSON values."""
        return {
            "slope": self.bins.slope.tolist(),
            "offsets": self.bins.offsets.tolist(),
            "parameter_covariance": self.bins.parameter_covariance.tolist(),
            "domain_shift_covariance": self.bins.domain_shift_covariance.tolist(),
            "prediction_variance": self.bins.prediction_variance.tolist(),
            "bin_word_counts": self.bin_word_counts,
            "word_count_range": self.word_count_range,
            "label_statistics": self.label_statistics,
            "group_effects": self.effects.get_state(),
            "word_profile": self.word_profile and self.word_profile.get_state(),
            "fingerprint": self.fingerprint and self.fingerprint.get_state(),
        }

    @classmethod
    def from_state(cls, state: Mapping[str, Any]) -> Self:
        """Return the error model that `get_state` describes. Its last three keys are optional."""
        bins = LengthBinCorrection(*(np.array(state[key]) for key in LengthBinCorrection._fields))
        statistics, effects = state["label_statistics"], state.get("group_effects")
        profile, fingerprint = state.get("word_profile"), state.get("fingerprint")
        return cls(
            bins,
            state["bin_word_counts"],
            state["word_count_range"],
            statistics,
            GroupEffects.from_state(effects)
            if effects
            else GroupEffects.from_corrections(bins, statistics),
            WordProfile.from_state(profile) if profile else None,
            Fingerprint.from_state(fingerprint) if fingerprint else None,
        )

    def get_label_range(self) -> tuple[float, float]:
        """Return the range of a numeric target in training, or that of a proportion."""
        return self.label_statistics.get("min", 0.0), self.label_statistics.get("max", 1.0)

    def compute_bin_weights(self, word_counts: np.ndarray) -> np.ndarray:
        """Return the interpolation weights, shape (author_count, bin_count)."""
        return compute_knot_weights(np.log(word_counts), np.log(self.bin_word_counts))

    def sum_corrections(
        self, word_counts: np.ndarray, membership: sparse.csr_array
    ) -> LengthBinCorrection:
        """Sum the authors' corrections by group; `membership` is (group_count, author_count).

        A length outside `word_count_range` adds one domain shift (in standard deviations) per
        factor of e by which it is too short, or half of one if it is too long.
        """
        weights, lengths = self.compute_bin_weights(word_counts), np.log(word_counts)
        min_length, max_length = np.log(self.word_count_range)
        distances = np.maximum(min_length - lengths, (lengths - max_length) / 2).clip(0)
        sums = LengthBinCorrection(*(np.tensordot(membership @ weights, v, 1) for v in self.bins))
        shift_weights = membership @ (weights * distances[:, None] ** 2)
        shifts = np.tensordot(shift_weights, self.bins.domain_shift_covariance, 1)
        return sums._replace(parameter_covariance=sums.parameter_covariance + shifts)


def fit_error_models(
    targets: Sequence[Target],
    validations: Sequence[ValidationPredictions],
    cross_domain: bool = False,
    hashed_counts: sparse.csr_array | None = None,
    own_count: int | None = None,
) -> dict[str, Any]:
    """Return `Model.errors`: the ErrorModel state of each target that has labeled predictions.

    With `cross_domain`, each validation is a left-out corpus, and the result is for an unseen one.
    For a single validation, `hashed_counts` is `count_hashed_words` of its labels' authors.
    Each state also has `length_metrics`, the accuracy by text length. If given, only the first
    `own_count` validations count towards it; the others are those of other models.
    """
    states = {}
    for target in targets:
        frames = [
            _join_labels(target, batch, validation).with_columns(domain=domain, is_excerpt=flag)
            for domain, validation in enumerate(validations)
            for batch, flag in [(validation.predictions, False), (validation.excerpts, True)]
            if batch and target.name in batch.by_target and target.name in validation.labels
        ]
        if any(map(len, frames)):
            rows = pl.concat(frames, how="vertical_relaxed")
            step = 1 + len(target.classes) // _CLASSES_PER_EXCERPT_STEP
            rows = rows.filter(~pl.col("is_excerpt") | (pl.int_range(pl.len()) % step == 0))
            states[target.name] = _fit_error_model(
                target, rows, cross_domain, hashed_counts
            ).get_state()
            rows = rows.filter(pl.col("domain") < (own_count or len(validations)))
            people = rows["person"].to_numpy() * len(validations) + rows["domain"].to_numpy()
            masks = _split_into_length_bins(rows["words"].to_numpy(), people)
            states[target.name]["length_metrics"] = measure_length_bins(target, rows, masks)
    return states


def _join_labels(
    target: Target, batch: PredictionBatch, validation: ValidationPredictions
) -> pl.DataFrame:
    """Return the `prediction`, `words`, `label`, `person` and `label_row` of the usable rows."""
    label, values = pl.col(target.name), batch.by_target[target.name].value
    if not target.is_numeric:
        label = label.cast(pl.Enum(target.classes), strict=False).to_physical()
    label_row = pl.int_range(pl.len())
    person = label_row if validation.person_ids is None else validation.person_ids
    labels = validation.labels.select(
        "author", label=label.cast(pl.Float64), person=person, label_row=label_row
    )
    rows = pl.DataFrame({"author": batch.authors, "words": batch.word_counts, "prediction": values})
    rows = rows.filter(~np.isnan(values.reshape(len(batch), -1)[:, 0]) & (batch.word_counts > 0))
    return rows.join(labels, on="author", maintain_order="left").drop_nulls()


def _fit_error_model(
    target: Target, rows: pl.DataFrame, cross_domain: bool, hashed_counts: sparse.csr_array | None
) -> ErrorModel:
    """Return the error model of the rows that `fit_error_models` collected."""
    columns = rows.select("prediction", "label", "words", "domain", "is_excerpt")
    predictions, labels, word_counts, domain_ids, is_excerpt = (c.to_numpy() for c in columns)
    person_ids = rows["person"].to_numpy() * (domain_ids.max() + 1) + domain_ids
    sample = ValidationSample(predictions, labels, person_ids, domain_ids)
    authors, masks = sample.take(~is_excerpt), _split_into_length_bins(word_counts, person_ids)
    profile = fingerprint = counts = None
    if hashed_counts is not None:
        fingerprint = Fingerprint.from_hashes(hash_authors(hashed_counts))
        counts = hashed_counts[rows["label_row"].to_numpy()[~is_excerpt]]
        if authors.person_ids.max() + 1 >= _MIN_PROFILE_PERSON_COUNT:
            profile = WordProfile.from_counts(counts, _select_common_labels(authors))
    effects = fit_group_effects(authors, [sample.take(m) for m in masks], counts, cross_domain)
    statistics = {}
    if target.is_numeric:
        fit_correction, windows = corrections.fit_numeric_correction, masks
        mean, std = float(labels.mean()), float(labels.std()) or 1.0
        low, high = compute_label_range(labels, person_ids)
        statistics = {"mean": mean, "std": std, "min": low, "max": high}
        sample = replace(
            sample, predictions=(predictions - mean) / std, labels=(labels - mean) / std
        )
    else:
        fit_correction, windows = corrections.fit_categorical_correction, _pool_neighbors(masks)
    shifts = is_excerpt * np.minimum(_FULL_SHIFT_WORD_COUNT / word_counts, 1)
    bins = [fit_correction(sample.take(mask), cross_domain) for mask in windows]
    if not cross_domain:  # A cross-domain covariance already includes a full domain shift.
        for correction, mask in zip(bins, masks, strict=True):
            shift = shifts[mask].mean() * correction.domain_shift_covariance
            correction.parameter_covariance[:] += shift
        if target.classes and authors.person_ids.max() + 1 >= _WELL_CALIBRATED_PERSON_COUNT:
            bins = [corrections.shrink_offsets(each, effects.label_means) for each in bins]
    return ErrorModel(
        LengthBinCorrection(*map(np.array, zip(*bins, strict=True))),
        [float(np.exp(np.log(word_counts[mask]).mean())) for mask in masks],
        np.quantile(word_counts, [0.02, 0.98]).round().tolist(),
        statistics,
        effects,
        profile,
        fingerprint,
    )


def _pool_neighbors(masks: list[np.ndarray]) -> list[np.ndarray]:
    """Return each bin's mask joined with its neighbors', except that of the longest texts.

    Short texts separate the classes weakly, so an estimate amplifies the noise of their offsets.
    """
    windows = [masks[max(index - 1, 0) : index + 2] for index in range(len(masks) - 1)]
    return [*map(np.logical_or.reduce, windows), masks[-1]]


def _select_common_labels(authors: ValidationSample) -> np.ndarray:
    """Return the label columns, with zeros for a class whose mean could describe a few people."""
    labels = authors.to_columns()[1]
    if labels.shape[1] == 1:
        return labels
    return labels * (authors.compute_weights() @ labels >= _MIN_CLASS_PERSON_COUNT)


def _split_into_length_bins(word_counts: np.ndarray, person_ids: np.ndarray) -> list[np.ndarray]:
    """Return a row mask per bin, shortest first. A bin with few people merges with a neighbor."""
    min_count = min(_MIN_BIN_PERSON_COUNT, len(np.unique(person_ids)) * 0.8)
    masks, remaining = [], np.ones(len(word_counts), dtype=bool)
    for edge in reversed(_BIN_EDGES):
        longer, shorter = remaining & (word_counts >= edge), word_counts < edge
        if all(len(np.unique(person_ids[mask])) >= min_count for mask in (longer, shorter)):
            masks.append(longer)
            remaining = shorter
    return [remaining, *reversed(masks)]
