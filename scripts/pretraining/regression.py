"""The two ridge regressions of a ready model: on word embeddings, then on n-grams.

Neither has an intercept, so a text without informative terms scores 0. With one, a genre that lacks
one class's terms would be assigned to the other class.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy import sparse
from scipy.sparse.linalg import LinearOperator, cg

from pretraining.targets import RegressionLabels

_ITERATION_COUNT = 24
_MIN_PRIOR_VARIANCE = 0.3


def _weight_residuals(residuals: np.ndarray, weights: np.ndarray, level: float) -> np.ndarray:
    """Return the gradient of the loss by (authors, columns) `residuals`, given `level_weight`."""
    means = (weights * residuals).sum(axis=0) / weights.sum(axis=0)
    return (weights * (residuals - (1 - level) * means)).astype(np.float32)


def compute_moments(
    embedded_authors: np.ndarray, labels: RegressionLabels, author_mask: np.ndarray | bool = True
) -> np.ndarray:
    """Return a corpus's normal equations `[X'WX, X'WY]`, which add up over corpora."""
    columns = np.hstack([embedded_authors, labels.responses])
    weights = (labels.sample_weight * author_mask)[:, None]
    return embedded_authors.T @ _weight_residuals(columns, weights, labels.level_weight)


def solve_moments(moments: Sequence[np.ndarray], l2_penalty: float) -> np.ndarray:
    """Return the (dimensions, scores) ridge coefficients for the corpora of `moments`."""
    gram, cross_products = np.hsplit(np.sum(moments, axis=0), [len(moments[0])])
    return np.linalg.solve(gram + l2_penalty * np.eye(len(gram)), cross_products)


@dataclass(frozen=True)
class CorpusProblems:
    """One corpus's part in a batch of regressions.

    Attributes:
        features: (authors, terms).
        author_masks: (authors, problems) whether a problem trains on an author.
    """

    features: sparse.csr_array
    labels: RegressionLabels
    author_masks: np.ndarray


def fit_term_weights(
    corpora: Sequence[CorpusProblems], prior_means: np.ndarray, l2_penalty: float
) -> np.ndarray:
    """Return (terms, problems, scores) ridge weights that are shrunk toward `prior_means`."""
    term_count, _, score_count = prior_means.shape
    means = prior_means.reshape(term_count, -1).astype(np.float32)
    deviations = np.sqrt(_compute_prior_variances(corpora)).reshape(means.shape)
    weights = [
        (corpus.labels.sample_weight[:, None] * corpus.author_masks + 1e-12).repeat(score_count, 1)
        for corpus in corpora
    ]

    def compute_gradient(coefficients: np.ndarray, use_responses: bool) -> np.ndarray:
        gradient = np.zeros_like(means)
        for corpus, corpus_weights in zip(corpora, weights, strict=True):
            residuals = corpus.features @ coefficients
            if use_responses:
                residuals -= np.tile(corpus.labels.responses, corpus.author_masks.shape[1])
            residuals = _weight_residuals(residuals, corpus_weights, corpus.labels.level_weight)
            gradient += corpus.features.T @ residuals
        return (deviations * gradient).ravel()

    def multiply_hessian(vector: np.ndarray) -> np.ndarray:
        coefficients = deviations * vector.reshape(means.shape)
        return compute_gradient(coefficients, False) + np.float32(l2_penalty) * vector

    # The problems form one block-diagonal system, so a pass over the features serves them all.
    hessian = LinearOperator((means.size, means.size), multiply_hessian, dtype=np.float32)
    solution, _ = cg(hessian, -compute_gradient(means, True), rtol=1e-3, maxiter=_ITERATION_COUNT)
    return (means + deviations * solution.reshape(means.shape)).reshape(prior_means.shape)


def _compute_prior_variances(corpora: Sequence[CorpusProblems]) -> np.ndarray:
    """Return (terms, problems, scores) variances that grow where the corpora agree on a term.

    They are the geometric mean of 1 and of values that keep the mean squared norm of a row at 1.
    """
    z_sums = squared_norms = total_weights = corpus_counts = 0
    for corpus in corpora:
        masks, mask_indices = np.unique(corpus.author_masks, axis=1, return_inverse=True)
        weights = corpus.labels.sample_weight[:, None] * masks + 1e-12
        squares = corpus.features.copy()
        squares.data **= 2  # `power` would first sort the indices, which is slow
        norms = squares.T @ weights.astype(np.float32)
        z_scores = []
        for responses in corpus.labels.responses.T:
            centered = _weight_residuals(responses[:, None], weights, 0)
            deviation = np.sqrt(responses @ centered / weights.sum(axis=0) + 1e-9)
            z_scores.append(corpus.features.T @ centered / deviation / np.sqrt(norms + 1e-9))
        is_used = corpus.author_masks.any(axis=0)
        z_sums += np.dstack(z_scores)[:, mask_indices] * is_used[:, None]
        squared_norms += norms[:, mask_indices, None]
        total_weights += weights.sum(axis=0)[mask_indices, None]
        corpus_counts += is_used[:, None]
    variances = np.abs(z_sums) / np.sqrt(np.maximum(corpus_counts, 1)) + _MIN_PRIOR_VARIANCE
    variances /= (squared_norms * variances).sum(axis=0) / total_weights
    return np.sqrt(variances).astype(np.float32)
