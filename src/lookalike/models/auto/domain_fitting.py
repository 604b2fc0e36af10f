"""Fitting of a domain model, and of a target's response to domain shift."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
import polars as pl
from scipy import sparse

from lookalike.core.arrays import build_membership_matrix
from lookalike.core.string_index import StringIndex
from lookalike.features.ngrams import MIN_PERSON_COUNT
from lookalike.models.auto.domain_shift import LOG_TOKEN_KNOTS, DomainModel, ShiftResponse
from lookalike.models.auto.token_frequencies import (
    OPEN_LICENSE_BACKGROUND,
    TokenFrequencies,
    find_form_rows,
    has_background,
    load_background,
)
from lookalike.models.base import TrainingData
from lookalike.models.calibration import Calibration
from lookalike.models.conformal import MISCOVERAGE_RATE
from lookalike.text.tokenized_corpus import TokenizedCorpus, sample_excerpts

_MAX_AUTHOR_COUNT, _EXCERPT_COUNT, _MAX_FORM_COUNT = 2_000, 2_000, 15_000
_FOLD_COUNT = 5
# Added to both frequencies of a likelihood ratio.
_SMOOTHING_FREQUENCY = 3e-6
# The quantile levels of the scores at shift 0 and at shift 1, and the mirror of the first.
_QUANTILE_LEVELS = np.array([0.17, 0.04, 0.83])
# The distance from the first of those quantiles to the last, in normal standard deviations.
_QUANTILE_RANGE = 1.9
# The thresholds decrease by this many standard errors of the mean score.
_STANDARD_ERROR_COUNT = 2
# The minimum distance between the thresholds: absolute, and relative to the score at shift 0.
_MIN_THRESHOLD_GAP, _MIN_RELATIVE_GAP = 0.01, 0.15
# The weight and exponent of a corpus's word frequencies in its own background, if it needs them.
_SELF_WEIGHT, _TEMPERING_EXPONENT = 0.7, 0.8
# The weight of all excerpts relative to all authors, and the kernel width in log tokens.
_EXCERPT_WEIGHT, _LENGTH_BANDWIDTH = 0.1, 0.4
# With fewer authors, a language shares the component of the most frequent language.
_MIN_COMPONENT_AUTHOR_COUNT = 10


@dataclass(frozen=True)
class DomainSample:
    """One corpus's token frequencies, and the rows that set its thresholds out of fold.

    Attributes:
        fold_frequencies: One column per fold, without that fold's people.
        rates: (rows, all_forms + 1) the relative frequencies of `all_forms` and of document ends,
            for the authors and then for excerpts.
        lengths, folds, sample_weight: (rows,).
    """

    frequencies: TokenFrequencies
    fold_frequencies: TokenFrequencies
    all_forms: pl.Series
    rates: sparse.csr_array
    lengths: np.ndarray
    folds: np.ndarray
    sample_weight: np.ndarray

    @classmethod
    def from_texts(
        cls,
        texts: TokenizedCorpus,
        person_ids: np.ndarray | None = None,
        min_person_count: int = MIN_PERSON_COUNT,
    ) -> Self:
        """Count a sample of the authors, who must have tokens. By default each is one person."""
        rng = np.random.default_rng(0)
        authors = np.sort(rng.permutation(len(texts))[:_MAX_AUTHOR_COUNT])
        sampled_ids = authors if person_ids is None else person_ids[authors]
        people = np.unique(sampled_ids, return_inverse=True)[1]
        texts, author_count = texts.take(authors), len(authors)
        excerpt_authors = np.resize(rng.permutation(author_count), _EXCERPT_COUNT)
        parts = texts, sample_excerpts(texts, excerpt_authors, rng)
        used = np.flatnonzero(np.bincount(texts.form_counts.indices))
        all_forms = texts.vocabulary.surface_forms.gather(used)
        ends = np.concatenate([np.diff(part.author_offsets) for part in parts])
        counts = sparse.vstack([part.form_counts for part in parts], format="csr")[:, used]
        counts = sparse.hstack([counts, sparse.csr_array(ends[:, None])], format="csr")
        lengths = counts.sum(axis=1)
        rates = sparse.diags_array(1 / lengths) @ counts

        author_weights = 1 / np.bincount(people)[people]
        person_rates = build_membership_matrix(people, author_weights) @ rates[:author_count]
        person_folds = rng.permutation(people.max() + 1) % _FOLD_COUNT
        table = _estimate_frequencies(all_forms, person_rates, person_folds, min_person_count)
        row_authors = np.r_[np.arange(author_count), excerpt_authors]
        weights = author_weights[row_authors]
        weights[author_count:] *= _EXCERPT_WEIGHT * author_count / _EXCERPT_COUNT
        full, by_fold = (replace(table, values=table.values[:, c]) for c in (-1, slice(-1)))
        folds = person_folds[people[row_authors]]
        return cls(full, by_fold, all_forms, rates, lengths, folds, weights)


def _estimate_frequencies(
    forms: pl.Series, person_rates: sparse.csr_array, folds: np.ndarray, min_person_count: int
) -> TokenFrequencies:
    """Return the mean of `person_rates` without each fold, and in a last column over everybody.

    A form that fewer than `min_person_count` of those people use counts as unknown.
    """
    is_included = folds[:, None] != np.arange(_FOLD_COUNT + 1)
    means = person_rates.T @ (is_included / np.maximum(is_included.sum(axis=0), 1))
    person_counts = (person_rates.sign().T @ is_included)[:-1]
    ranked = pl.DataFrame({"count": person_counts[:, -1], "form": forms}).with_row_index()
    ranked = ranked.filter(pl.col("count") >= min_person_count)
    ranked = ranked.sort("count", "form", descending=True).head(_MAX_FORM_COUNT)
    rows = ranked["index"].to_numpy()
    known = np.vstack([means[rows] * (person_counts[rows] >= min_person_count), means[-1]])
    return TokenFrequencies.from_known(ranked["form"], known)


def fit_domain_model(samples: Sequence[DomainSample], languages: Sequence[str]) -> DomainModel:
    """Return a model with one component per sample.

    A component's background is the mean of the other samples and of the packaged frequencies of
    `languages`.
    """
    tables = [*(sample.frequencies for sample in samples), *map(load_background, languages)]
    mixture = TokenFrequencies.from_mixture(tables)
    index, form_count = StringIndex(mixture.forms), len(mixture.forms)
    is_word = np.r_[mixture.forms.str.contains(r"^\p{L}").to_numpy(), False, False]
    lacks_background = is_word & (not any(map(has_background, languages)))
    weights, thresholds = [], []
    for sample in samples:
        own = sample.frequencies.align_values(index, form_count)[:, None]
        background = (mixture.values[:, None] * len(tables) - own).clip(0) / (len(tables) - 1)
        weights.append(_compute_log_ratios(own, background, lacks_background))
        by_fold = sample.fold_frequencies.align_values(index, form_count)
        rows = find_form_rows(index, sample.all_forms)[:-1]
        scores = sample.rates @ _compute_log_ratios(by_fold, background, lacks_background)[rows]
        thresholds.append(_fit_thresholds(sample, scores[np.arange(len(scores)), sample.folds]))
    return DomainModel(mixture.forms, np.hstack(weights).astype(np.float16), np.dstack(thresholds))


def fit_training_domain(training: TrainingData) -> DomainModel:
    """Return the domain model of `training.texts`, with one component per frequent language."""
    languages = training.texts.languages.fill_null("").to_numpy()
    names, indices, counts = np.unique(languages, return_inverse=True, return_counts=True)
    has_component = (counts >= _MIN_COMPONENT_AUTHOR_COUNT) & (names != "")
    indices[~has_component[indices]] = (counts * (names != "")).argmax()
    components = np.unique(indices)
    samples = [
        DomainSample.from_texts(training.texts.take(rows), training.person_ids[rows])
        for rows in (np.flatnonzero(indices == component) for component in components)
    ]
    if training.settings.get("prior") == "none":
        return fit_domain_model(samples, [OPEN_LICENSE_BACKGROUND])
    return fit_domain_model(samples, names[components].tolist())


def _compute_log_ratios(
    frequencies: np.ndarray, background: np.ndarray, lacks_background: np.ndarray
) -> np.ndarray:
    """Return each form's log-likelihood ratio; 0 for an unknown form.

    The mass of the unknown forms backs off to `background` (Jelinek-Mercer smoothing). For the
    forms in the mask `lacks_background`, it is mixed with their own tempered `frequencies`.
    Otherwise the score would measure the language, not the genre.
    """
    own = frequencies * lacks_background[:, None]
    tempered = own**_TEMPERING_EXPONENT
    tempered *= own.sum(axis=0) / np.maximum(tempered.sum(axis=0), _SMOOTHING_FREQUENCY)
    self_weights = _SELF_WEIGHT * lacks_background[:, None]
    background = background + self_weights * (tempered + (frequencies[-1] - 1) * background)
    smoothed = frequencies + frequencies[-1] * background + _SMOOTHING_FREQUENCY
    log_ratios = np.log(smoothed / (background + _SMOOTHING_FREQUENCY))
    log_ratios[-1] = 0
    return log_ratios


def _fit_thresholds(sample: DomainSample, scores: np.ndarray) -> np.ndarray:
    """Return the (2, knots) scores at shift 0 and 1, from the rows' out-of-fold `scores`.

    They are kernel-weighted quantiles, with a margin for the sampling error of a small corpus.
    The minimum gap keeps negligible differences in a low-variance corpus from reaching shift 1.
    """
    order = np.argsort(scores)
    distances = np.abs(np.log(sample.lengths[order]) - LOG_TOKEN_KNOTS[:, None])
    kernels = sample.sample_weight[order] * np.exp(-distances / _LENGTH_BANDWIDTH)
    # Interpolating the cumulative weights stores no single author's score.
    lower, lowest, upper = np.transpose(
        [np.interp(_QUANTILE_LEVELS * w.sum(), w.cumsum(), scores[order]) for w in kernels]
    )
    person_count = sample.sample_weight.sum() / (1 + _EXCERPT_WEIGHT)
    standard_error = (upper - lower) / _QUANTILE_RANGE / np.sqrt(person_count)
    start = lower - _STANDARD_ERROR_COUNT * standard_error
    gap = np.maximum(lower - lowest, _MIN_RELATIVE_GAP * start).clip(_MIN_THRESHOLD_GAP)
    return np.array([start, start - gap]).round(3)


def fit_shift_response(
    calibration: Calibration,
    scores: np.ndarray,
    token_counts: np.ndarray,
    labels: np.ndarray,
    weights: np.ndarray,
    shifts: np.ndarray,
) -> ShiftResponse:
    """Return the monotone response that fits rows of corpora that training left out.

    The arguments are those of `fit_calibration`, and each row's domain shift. The score scales
    maximize the likelihood. The interval scales minimize the interval score (Gneiting and Raftery
    2007) among those that keep the coverage that `calibration` has on these rows.
    """
    from scipy.optimize import minimize

    observed = np.arange(len(labels)), calibration.encoding.get_outcome_indices(labels)
    weights = weights / weights.sum()

    def build_response(parameters: np.ndarray) -> ShiftResponse:
        return ShiftResponse((float(parameters[0]), float(parameters.prod())))

    def compute_loss(parameters: np.ndarray) -> float:
        scaled = scores * build_response(parameters).compute_score_scales(shifts)
        likelihoods = calibration.predict_probabilities(scaled, token_counts)[observed]
        return float(-weights @ np.log(likelihoods + 1e-12))

    response = build_response(minimize(compute_loss, [1.0, 1.0], bounds=[(0.1, 2), (0.1, 1)]).x)
    predictions = response.predict(calibration, scores, token_counts, shifts)
    if predictions.low is None or predictions.high is None:
        return response
    value, label_range = predictions.value, calibration.encoding.label_range
    # No scale covers a label outside of the range to which the intervals are clipped.
    labels = labels.clip(*label_range)
    _, low, high = calibration.predict(scores, token_counts).arrays
    level, errors = min(weights @ ((low <= labels) & (labels <= high)), 1), labels - value
    half_widths = np.where(errors < 0, value - predictions.low, predictions.high - value)
    required_scales = np.abs(errors) / np.maximum(half_widths, 1e-9)
    candidates = []
    for ratio in np.arange(1, 2.55, 0.1):
        growth = 1 + (ratio - 1) * shifts
        scale = np.quantile(required_scales / growth, level, weights=weights, method="inverted_cdf")
        misses = (np.abs(errors) - scale * growth * half_widths).clip(0)
        widths = scale * growth * (predictions.high - predictions.low)
        candidates.append((weights @ (widths + 2 / MISCOVERAGE_RATE * misses), scale, ratio))
    _, scale, ratio = min(candidates)
    return replace(response, interval_scales=(float(scale), float(scale * ratio)))
