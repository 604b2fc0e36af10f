"""Calibration of a ready model for unseen genres."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from operator import attrgetter

import numpy as np
from scipy.optimize import minimize_scalar

from lookalike.models.auto.domain_fitting import fit_shift_response
from lookalike.models.auto.domain_shift import ShiftResponse
from lookalike.models.calibration import Calibration, fit_calibration, fit_intervals
from lookalike.models.target_encoding import TargetEncoding
from pretraining.samples import Samples, TargetSamples

# A language with fewer corpora is filled up to this weight with those of the other languages.
_MIN_CORPUS_COUNT = 4
_FOREIGN_SAMPLING_STEP = 5
_MIN_SLOPE = 0.5


def compute_slope_ratio(samples: TargetSamples) -> float:
    """Return a binary target's calibration slope on left-out corpora over its in-domain slope."""
    left_out, in_domain = (
        _calibrate_classes(samples.encoding, list(part.values())).slopes.sum()
        for part in (samples.left_out, samples.in_domain)
    )
    return float(left_out / in_domain)


def calibrate_target(
    samples: TargetSamples, foreign: Sequence[TargetSamples], slope_ratio: float
) -> tuple[Calibration, ShiftResponse]:
    """Return the pooled model's calibration and response, given the `foreign` languages' samples.

    Classes that a single corpus has are calibrated in-domain. Their scores are then multiplied by
    `slope_ratio` at domain shift 1, and by its square root at 0.
    """
    encoding, in_domain = samples.encoding, list(samples.in_domain.values())
    if not encoding.is_numeric and len(in_domain) == 1:
        response = ShiftResponse((slope_ratio**0.5, slope_ratio))
        return _calibrate_classes(encoding, in_domain), response
    left_out, interval_parts = _collect_corpora(samples, foreign, attrgetter("left_out"))
    if encoding.is_numeric:
        calibration = _calibrate_number(encoding, left_out + in_domain, interval_parts)
        rows = Samples.concatenate(
            interval_parts + _weight_by_precision(samples, samples.in_domain)
        )
    else:
        calibration, rows = _calibrate_classes(encoding, left_out), Samples.concatenate(left_out)
    return calibration, fit_shift_response(calibration, *rows)


def calibrate_subsets(samples: TargetSamples, foreign: Sequence[TargetSamples]) -> Calibration:
    """Return the calibration that all means of the sources' own models share."""
    parts, interval_parts = _collect_corpora(samples, foreign, attrgetter("averaged"))
    if samples.encoding.is_numeric:
        return _calibrate_number(samples.encoding, parts, interval_parts)
    return _calibrate_classes(samples.encoding, parts)


def _weight_by_precision(samples: TargetSamples, by_corpus: Mapping[str, Samples]) -> list[Samples]:
    """Return the corpora of `by_corpus`, reweighted by their `interval_weights`."""
    weights = samples.interval_weights
    return [part.reweight(weights[name]) for name, part in by_corpus.items() if weights[name]]


def _collect_corpora(
    samples: TargetSamples, foreign: Sequence[TargetSamples], get_corpora: attrgetter
) -> tuple[list[Samples], list[Samples]]:
    """Return the corpora to calibrate on, foreign ones included, and those for intervals."""
    parts, interval_parts = (
        list(get_corpora(samples).values()),
        _weight_by_precision(samples, get_corpora(samples)),
    )
    others = [part for each in foreign for part in _weight_by_precision(each, get_corpora(each))]
    multiplier = (_MIN_CORPUS_COUNT - len(parts)) / max(len(others), 1)
    others = [
        part.reweight(multiplier, _FOREIGN_SAMPLING_STEP) for part in others if multiplier > 0
    ]
    return parts + others, interval_parts + others


def _calibrate_classes(encoding: TargetEncoding, parts: Sequence[Samples]) -> Calibration:
    """Return a calibration without bias terms."""
    samples = Samples.concatenate(parts)
    if len(encoding.priors) == 2:
        # Each sample is also mirrored, because a new genre may shift the score either way.
        samples = samples._replace(weights=samples.weights / 2)
        mirrored = samples._replace(scores=-samples.scores, labels=1 - samples.labels)
        samples = Samples.concatenate([samples, mirrored])
    calibration = fit_calibration(encoding, *samples[:-1])
    return replace(calibration, bias_terms=np.zeros_like(calibration.bias_terms))


def _calibrate_number(
    encoding: TargetEncoding, parts: Sequence[Samples], interval_parts: Sequence[Samples]
) -> Calibration:
    """Return slopes fitted within `parts`, one level for all of them, and conformal intervals.

    A few corpora cannot show how the level depends on the text length or on the score.
    """
    samples = Samples.concatenate(parts)
    calibration = fit_calibration(encoding, *_align_levels(encoding, parts)[:-1])
    if encoding.label_range[0] < 0:
        # Standard scores have the same distribution in every corpus.
        calibration = replace(calibration, bias_terms=np.zeros_like(calibration.bias_terms))
        return fit_intervals(calibration, *Samples.concatenate(interval_parts)[:-1])

    def shift_level(offset: float) -> Calibration:
        change = offset * calibration.slopes @ encoding.codes.T
        return replace(calibration, bias_terms=calibration.bias_terms + change)

    def compute_absolute_error(offset: float) -> float:
        probabilities = shift_level(offset).predict_probabilities(*samples[:2])
        return samples.weights @ np.abs(probabilities @ encoding.bin_means - samples.labels)

    best = minimize_scalar(compute_absolute_error, bounds=(-1, 1), options={"xatol": 0.005})
    return fit_intervals(shift_level(best.x), *Samples.concatenate(interval_parts)[:-1])


def _align_levels(encoding: TargetEncoding, parts: Sequence[Samples]) -> Samples:
    """Return `parts`, with the scores of each shifted so that its mean residual is 0."""
    centered, code_means = [], []
    for part in parts:
        codes = encoding.codes[encoding.get_outcome_indices(part.labels), 0]
        columns = np.column_stack([part.scores, codes])
        means = np.average(columns, axis=0, weights=part.weights)
        centered.append(columns - means)
        code_means.append(np.full(len(codes), means[1]))
    samples, (scores, codes) = Samples.concatenate(parts), np.vstack(centered).T
    slope = np.average(scores * codes, weights=samples.weights)
    slope /= np.average(scores**2, weights=samples.weights)
    aligned = scores + np.concatenate(code_means) / max(slope, _MIN_SLOPE)
    return samples._replace(scores=aligned[:, None])
