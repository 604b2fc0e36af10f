"""Fit the linear model out of fold: n-gram ridge regression, then stacking, then calibration."""

from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from lookalike.core.parallel import start_in_thread
from lookalike.features.ngrams import NgramVocabulary
from lookalike.features.style import compute_style_features
from lookalike.io.corpus import Target
from lookalike.models.auto.embedding_scorer import compute_embedding_features
from lookalike.models.auto.linear_model import LinearModel, StyleScaler
from lookalike.models.auto.ngram_fitting import (
    PriorTermWeights,
    RegressionProblem,
    fit_ngram_scorer,
)
from lookalike.models.auto.stacking import SLOPE_PENALTY, FeatureGroup, fit_stack
from lookalike.models.base import (
    ExcerptPredictions,
    Predictions,
    Prior,
    TargetPredictions,
    TrainingData,
)
from lookalike.models.calibration import Calibration, fit_calibration
from lookalike.models.cross_validation import assign_target_folds
from lookalike.models.ngram_scorer import sum_scorers
from lookalike.models.target_encoding import TargetEncoding, compute_column_slices
from lookalike.text.tokenized_corpus import sample_excerpts

_MAX_EXCERPT_COUNT, _EXCERPTS_PER_AUTHOR = 8_000, 12
# The total sample weight of one person's excerpts. Their full text has weight 1.
_EXCERPT_WEIGHT = 3
# The default L2 penalty of each score group of the prior; the last applies to any further group.
_PRIOR_PENALTIES = (100.0, 300.0, 1000.0)
# The prior adds a weight per class for each of its terms, so a target with more classes omits it.
_MAX_PRIOR_CLASS_COUNT = 32
_STYLE_PENALTY = 3000.0
# The expected correlation of the prior with its own target, and its pseudocount in people.
_EXPECTED_CORRELATION, _EXPECTED_CORRELATION_PENALTY = 0.45, 20.0
# The same for the prior of a personality trait.
_TRAIT_CORRELATION, _TRAIT_PENALTY = 0.16, 1000.0
# The own n-gram score of a trait is expected to be as weak, so it must not outweigh that by chance.
_TRAIT_SLOPE_PENALTY = 150.0
# The prior's minimum label correlation for a cross-domain score: absolute, and relative.
_MIN_CORRELATION, _MIN_CORRELATION_RATIO = 0.3, 0.7
_CROSS_DOMAIN_PRIOR_WEIGHT = 0.5


@dataclass(frozen=True)
class _Rows:
    """The inputs that depend on no label, with a row per author and then a row per excerpt."""

    authors: np.ndarray
    token_counts: np.ndarray
    weights: np.ndarray
    prior_scores: np.ndarray
    style_features: np.ndarray


class _TargetFit(NamedTuple):
    """One target's second stage and calibration, and its out-of-fold predictions for all rows.

    The rows of `coefficients` are its n-gram scores, the prior's scores, then the style features.
    """

    coefficients: np.ndarray
    intercepts: np.ndarray
    cross_domain_coefficients: np.ndarray | None
    calibration: Calibration
    predictions: TargetPredictions


def fit_linear_model(
    training: TrainingData, vocabulary: NgramVocabulary
) -> tuple[LinearModel, Predictions, ExcerptPredictions]:
    """Return the model, and its out-of-fold predictions for the authors and for their excerpts.

    A target's result does not depend on the labels of any other target.
    """
    texts, person_ids, prior = training.texts, training.person_ids, training.prior
    author_count, rng = len(texts), np.random.default_rng(training.seed)
    per_author = _EXCERPT_WEIGHT if training.is_repeated else _EXCERPTS_PER_AUTHOR
    excerpt_count = min(_MAX_EXCERPT_COUNT, per_author * author_count)
    excerpt_authors = np.sort(np.resize(rng.permutation(author_count), excerpt_count))
    excerpts = sample_excerpts(texts, excerpt_authors, rng)
    row_authors = np.concatenate([np.arange(author_count), excerpt_authors])
    token_counts = np.concatenate([texts.token_counts, excerpts.token_counts])
    weights = 1 / np.bincount(person_ids)[person_ids][row_authors]
    weights[author_count:] *= min(1, _EXCERPT_WEIGHT * author_count / excerpt_count)
    prior_scores, term_weights = np.empty((len(weights), 0)), np.empty((len(vocabulary), 0), "f4")
    if prior is not None:
        pending_weights = start_in_thread(prior.compute_general_weights, vocabulary)
        prior_scores = np.vstack([prior.scores.compute_scores(part) for part in (texts, excerpts)])
        term_weights = pending_weights.result()
    term_prior = PriorTermWeights(
        term_weights, prior_scores[:author_count, : term_weights.shape[1]]
    )
    style = np.vstack([compute_style_features(texts), compute_style_features(excerpts)])
    author_style = style[:author_count]
    scaler = StyleScaler(author_style.mean(axis=0), np.maximum(author_style.std(axis=0), 1e-3))
    style = scaler.transform(style, token_counts)
    rows = _Rows(row_authors, token_counts, weights, prior_scores, style)

    encodings, problems = {}, {}
    for target in training.targets:
        encodings[target.name], problems[target.name] = _encode_target(training, target, rows)
    slices = compute_column_slices(encodings)
    embeddings = training.encoder and compute_embedding_features(
        training.encoder, texts, excerpts, excerpt_authors
    )
    dense = embeddings.values if embeddings else np.empty((len(row_authors), 0), "f4")
    scorer, embedding_weights, ngram_intercepts, ngram_scores = fit_ngram_scorer(
        vocabulary, texts, excerpts, excerpt_authors, list(problems.values()), term_prior, dense
    )

    # The rows of `coefficients` are the n-gram scores, the prior's scores, then the style features.
    score_count = len(ngram_intercepts)
    style_start = score_count + prior_scores.shape[1]
    coefficients = np.zeros((style_start + style.shape[1], score_count))
    intercepts = np.zeros(score_count)
    calibrations, by_author, by_excerpt, cross_domain = {}, {}, {}, {}
    for target, (name, columns) in zip(training.targets, slices.items(), strict=True):
        fit = _fit_target(
            training, target, encodings[name], problems[name], ngram_scores[:, columns], rows
        )
        inputs = np.r_[columns, score_count : len(coefficients)]
        coefficients[inputs, columns], intercepts[columns] = fit.coefficients, fit.intercepts
        if fit.cross_domain_coefficients is not None:
            cross_domain[name] = np.bincount(inputs, fit.cross_domain_coefficients)
        calibrations[name] = fit.calibration
        by_author[name] = fit.predictions.take(np.arange(author_count))
        by_excerpt[name] = fit.predictions.take(np.arange(author_count, len(row_authors)))

    intercepts += ngram_intercepts @ coefficients[:score_count]
    ngram_coefficients, prior_coefficients, style_weights = np.vsplit(
        np.column_stack([coefficients, *cross_domain.values()]), [score_count, style_start]
    )
    scorer = scorer.combine_scores(ngram_coefficients)
    if prior is not None and prior_coefficients.any():
        scorer = sum_scorers([scorer, prior.scores.combine_scores(prior_coefficients)])
    style_weights = style_weights[:, :score_count]
    model = LinearModel(
        scorer, scaler, style_weights, intercepts, calibrations, tuple(cross_domain)
    )
    if embeddings:
        embedding_scorer = embeddings.build_scorer(embedding_weights @ ngram_coefficients)
        model = replace(model, embedding_scorer=embedding_scorer)
    return (
        replace(model, prior_view_count=scorer.idf.shape[1] - 1),
        Predictions(by_author),
        ExcerptPredictions(excerpt_authors, excerpts.word_counts, Predictions(by_excerpt)),
    )


def _encode_target(
    training: TrainingData, target: Target, rows: _Rows
) -> tuple[TargetEncoding, RegressionProblem]:
    """Return the encoding of `target`, and its codes, sample weights and folds."""
    labels = training.labels[target.name]
    is_labeled = ~np.isnan(labels)
    encoding = TargetEncoding.from_target(
        target, labels[is_labeled], training.person_ids[is_labeled]
    )
    codes = encoding.codes[encoding.get_outcome_indices(np.nan_to_num(labels))]
    weights = is_labeled * rows.weights[: len(labels)]
    return encoding, RegressionProblem(codes, weights, assign_target_folds(training, target))


def _fit_target(
    training: TrainingData,
    target: Target,
    encoding: TargetEncoding,
    problem: RegressionProblem,
    ngram_scores: np.ndarray,
    rows: _Rows,
) -> _TargetFit:
    """Stack and calibrate the (rows, scores) out-of-fold `ngram_scores` of one target."""
    prior, author_count = training.prior, len(problem.codes)
    groups = _build_prior_groups(prior, rows.prior_scores, target)
    groups.append(FeatureGroup(rows.style_features, _STYLE_PENALTY))
    is_trait = prior is not None and target.name in prior.trait_targets
    slope_penalty = _TRAIT_SLOPE_PENALTY if is_trait else SLOPE_PENALTY
    coefficients, intercepts, scores = fit_stack(
        ngram_scores, groups, *problem, rows.authors, slope_penalty
    )
    cross_domain = None
    if prior is not None and len(target.classes) == 2:
        series = [each[:author_count, 0] for each in (problem.codes, rows.prior_scores, scores)]
        covariance = np.cov(series, aweights=problem.weights, ddof=0)
        cross_domain = _compute_cross_domain_weights(coefficients[:, 0], covariance)
    labels = training.labels[target.name][rows.authors]
    known = ~np.isnan(labels)
    labeled = scores[known], rows.token_counts[known], labels[known], rows.weights[known]
    calibration = fit_calibration(encoding, *labeled, is_stacked=True)
    predictions = calibration.predict(scores, rows.token_counts)
    return _TargetFit(coefficients, intercepts, cross_domain, calibration, predictions)


def _build_prior_groups(
    prior: Prior | None, scores: np.ndarray, target: Target
) -> list[FeatureGroup]:
    """Return the prior's (rows, scores) `scores` as stacking inputs for `target`."""
    if prior is None:
        return []
    if len(target.classes) > _MAX_PRIOR_CLASS_COUNT:
        scores = np.zeros_like(scores)  # A constant input gets a coefficient of 0.
    groups = [
        FeatureGroup(scores[:, group], _PRIOR_PENALTIES[: index + 1][-1])
        for index, group in enumerate(prior.groups)
    ]
    if direction := prior.get_class_direction(target):
        # The prior was trained on this target, so a small sample must not exclude it.
        prior_mean = direction * _EXPECTED_CORRELATION
        groups[0] = FeatureGroup(groups[0].features, _EXPECTED_CORRELATION_PENALTY, prior_mean)
    if prior.trait_targets:
        # The scores of the other targets' traits are masked, so they get no coefficient.
        is_own = np.equal(prior.trait_targets, target.name)
        own_scores = scores[:, prior.groups[-1].stop :] * is_own
        groups.append(FeatureGroup(own_scores, _TRAIT_PENALTY, _TRAIT_CORRELATION))
    return groups


def _compute_cross_domain_weights(
    coefficients: np.ndarray, covariance: np.ndarray
) -> np.ndarray | None:
    """Return a binary target's cross-domain stacking coefficients; None if the prior is too weak.

    They blend the in-domain `coefficients` with the prior's first score, which generalizes across
    genres. `covariance` is (3, 3): of the label code, that score and the stacked score.
    """
    deviations = np.sqrt(covariance.diagonal())
    if not deviations.all():
        return None
    _, prior_correlation, stack_correlation = covariance[0] / deviations / deviations[0]
    if abs(prior_correlation) < max(_MIN_CORRELATION, _MIN_CORRELATION_RATIO * stack_correlation):
        return None
    blended = (1 - _CROSS_DOMAIN_PRIOR_WEIGHT) * coefficients
    blended[1] += _CROSS_DOMAIN_PRIOR_WEIGHT * covariance[0, 1] / covariance[1, 1]
    return blended
