"""The second stage of the linear model: Bayesian regression on n-gram scores and dense features.

No input is selected or rejected. Each group of features has a prior variance that adapts to the
data by the evidence framework (MacKay 1992, Bayesian interpolation, Neural Computation 4(3)), so
a small change in the data or the folds causes a small change in the model.
"""

from typing import NamedTuple

import numpy as np
from scipy.special import erfcx

# The default precision of the half-normal prior on the n-gram score's slope, in units of people.
SLOPE_PENALTY = 10.0
# The penalty of the other n-gram scores of the same target, which are inputs up to this count.
_CROSS_SCORE_PENALTY, _MAX_CROSS_SCORE_COUNT = 100.0, 32
# The weight of a group's default penalty against its fitted coefficients, in coefficients.
_PENALTY_PSEUDOCOUNT = 1.0
_ITERATION_COUNT = 8


class FeatureGroup(NamedTuple):
    """(rows, features) whose standardized coefficients are shrunk together toward `prior_mean`.

    `penalty` is their L2 penalty in units of people, before it adapts to the data.
    """

    features: np.ndarray
    penalty: float
    prior_mean: float = 0.0


class _Moments(NamedTuple):
    """Weighted sums over each training set, of inputs X, n-gram scores S and codes Y."""

    xx: np.ndarray  # (sets, inputs, inputs)
    xs: np.ndarray  # (sets, inputs, scores)
    xy: np.ndarray  # (sets, inputs, scores)
    ss: np.ndarray  # (sets,), the trace of S'S
    sy: np.ndarray  # (sets,), the trace of S'Y


def fit_stack(
    ngram_scores: np.ndarray,
    groups: list[FeatureGroup],
    codes: np.ndarray,
    weights: np.ndarray,
    folds: np.ndarray,
    row_authors: np.ndarray,
    slope_penalty: float = SLOPE_PENALTY,
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Regress `codes` on `[ngram_scores, *groups]`; return coefficients, intercepts and scores.

    `codes`, `weights` and `folds` have a row per author. The inputs continue with a row per
    excerpt, and `row_authors` has the author of each row. The scores are out of fold, and so are
    the penalties that they are computed with.
    """
    (author_count, score_count), proportions = codes.shape, weights / weights.sum()
    inputs = np.hstack([ngram_scores, *(group.features for group in groups)])
    means = proportions @ inputs[:author_count]
    deviations = np.sqrt(proportions @ (inputs[:author_count] - means) ** 2)
    # One scale for all n-gram scores, so that a class that is not predictable keeps a small score.
    deviations[:score_count] = np.sqrt(np.mean(deviations[:score_count] ** 2))
    scales = np.divide(1, deviations, out=np.zeros_like(deviations), where=deviations > 1e-9)
    inputs, codes = (inputs - means) * scales, codes - proportions @ codes
    start = score_count
    if 1 < score_count <= _MAX_CROSS_SCORE_COUNT:
        start, groups = 0, [FeatureGroup(ngram_scores, _CROSS_SCORE_PENALTY), *groups]
    own_scores, features = inputs[:, :score_count], inputs[:, start:]

    held_out = folds == np.arange(folds.max() + 1)[:, None]
    authors = features[:author_count], own_scores[:author_count], codes, weights
    by_fold = [_compute_moments(*(array[mask] for array in authors)) for mask in held_out]
    # The last training set is the whole corpus.
    moments = (
        np.concatenate([total - np.array(parts), [total]])
        for total, *parts in zip(_compute_moments(*authors), *by_fold, strict=True)
    )
    slopes, fitted = _solve_posterior(_Moments(*moments), groups, slope_penalty)

    scores = np.empty_like(own_scores)
    for mask, slope, fold_coefficients in zip(held_out, slopes, fitted, strict=False):
        rows = np.flatnonzero(mask[row_authors])
        scores[rows] = slope * own_scores[rows] + features[rows] @ fold_coefficients
    coefficients = slopes[-1] * np.eye(len(means), score_count)
    coefficients[start:] += fitted[-1]
    coefficients *= scales[:, None]
    return coefficients, -means @ coefficients, scores


def _compute_moments(
    features: np.ndarray, scores: np.ndarray, codes: np.ndarray, weights: np.ndarray
) -> _Moments:
    """Return the moments of one set of rows, without the leading axis."""
    weighted = features.T * weights
    traces = ((weights @ (scores * other)).sum() for other in (scores, codes))
    return _Moments(weighted @ features, weighted @ scores, weighted @ codes, *traces)


def _solve_posterior(
    moments: _Moments, groups: list[FeatureGroup], slope_penalty: float
) -> tuple[np.ndarray, np.ndarray]:
    """Return the posterior means in `Y = slope * S + X @ coefficients + noise`, for each set.

    The shapes are (sets,) and (sets, inputs, scores). The noise has variance 1, and `slope` is
    positive, because an n-gram score that is anticorrelated with its own label is noise.
    """
    sizes, (set_count, input_count, score_count) = (
        [group.features.shape[1] for group in groups],
        moments.xy.shape,
    )
    membership = np.repeat(np.eye(len(groups)), sizes, axis=0)
    defaults = np.array([group.penalty for group in groups])
    prior_means = membership @ [group.prior_mean for group in groups]
    penalties = np.tile(membership @ defaults, (set_count, 1))
    for _ in range(_ITERATION_COUNT):
        covariances = np.linalg.inv(moments.xx + penalties[:, :, None] * np.eye(input_count))
        by_score = covariances @ moments.xs
        by_code = covariances @ (moments.xy + (penalties * prior_means)[:, :, None])
        precisions = slope_penalty + moments.ss - (moments.xs * by_score).sum(axis=(1, 2))
        estimates = (moments.sy - (moments.xs * by_code).sum(axis=(1, 2))) / precisions
        slopes = _compute_positive_mean(estimates, 1 / np.sqrt(precisions))
        coefficients = by_code - slopes[:, None, None] * by_score
        # The effective number of parameters, and their squared distance from the prior mean.
        counts = score_count * (1 - penalties * covariances.diagonal(axis1=1, axis2=2)) @ membership
        squares = ((coefficients - prior_means[:, None]) ** 2).sum(axis=2) @ membership
        by_group = (counts + _PENALTY_PSEUDOCOUNT) / (squares + _PENALTY_PSEUDOCOUNT / defaults)
        penalties = by_group @ membership.T
    return slopes, coefficients


def _compute_positive_mean(means: np.ndarray, deviations: np.ndarray) -> np.ndarray:
    """Return the means of normal distributions that are truncated to positive values."""
    return means + deviations * np.sqrt(2 / np.pi) / erfcx(-means / deviations / np.sqrt(2))
