"""The first stage of the linear model: a ridge regression on tf-idf for every score and fold."""

from collections.abc import Sequence
from itertools import groupby
from typing import NamedTuple

import numpy as np
from scipy import sparse

from lookalike.core.events import track_progress
from lookalike.core.parallel import start_in_thread
from lookalike.features.ngrams import NgramVocabulary
from lookalike.features.tfidf import apply_sublinear_tf, compute_idf, normalize_rows
from lookalike.models.ngram_scorer import NgramScorer
from lookalike.models.ridge import LANCZOS_STEP_COUNT, ColumnBlockMatrix, RidgePath
from lookalike.text.tokenized_corpus import TokenizedCorpus

# Multiplier for bigram idf. Bigrams outnumber unigrams and would dominate the L2 norm at 1.0.
_BIGRAM_IDF_MULTIPLIER = 0.65
_L2_PENALTIES = np.array([0.125, 0.25, 0.5, 1.0, 2.0, 4.0])
# The number of regressions that share a pass over the matrix, unless one score has more folds.
_REGRESSION_BATCH_SIZE = 20
# Lanczos steps for a target with more regressions than the given count. It has so few authors per
# class that the iteration converges early.
_STEP_COUNTS = ((1_000, 3), (50, 8), (0, LANCZOS_STEP_COUNT))
# The z-score of a prior weight of 1, if the prior's score has correlation 1 with the label.
_PRIOR_Z_SCALE = 1.3


class PriorTermWeights(NamedTuple):
    """The prior's standardized (terms, scores) weights, and the (authors, scores) they give."""

    weights: np.ndarray
    scores: np.ndarray

    def compute_z_scores(self, labels: np.ndarray, sample_weights: np.ndarray) -> np.ndarray:
        """Return (terms, problems): `weights` times each score's correlation with `labels`.

        Both arguments are (authors, problems), and `labels` are centered.
        """
        proportions = sample_weights / np.maximum(sample_weights.sum(axis=0), 1e-12)
        variances = (self.scores**2).T @ proportions - (self.scores.T @ proportions) ** 2
        variances *= (proportions * labels**2).sum(axis=0)
        covariances = self.scores.T @ (proportions * labels)
        correlations = covariances / np.sqrt(np.maximum(variances, 1e-12))
        return self.weights @ (_PRIOR_Z_SCALE * correlations).astype(np.float32)


class RegressionProblem(NamedTuple):
    """One target's (authors, scores) `codes`, and each author's sample weight and fold.

    The weight of an author without a label is 0.
    """

    codes: np.ndarray
    weights: np.ndarray
    folds: np.ndarray


def fit_ngram_scorer(
    vocabulary: NgramVocabulary,
    texts: TokenizedCorpus,
    excerpts: TokenizedCorpus,
    excerpt_authors: np.ndarray,
    problems: Sequence[RegressionProblem],
    prior: PriorTermWeights,
    embeddings: np.ndarray,
) -> tuple[NgramScorer, np.ndarray, np.ndarray, np.ndarray]:
    """Return the folds' mean scorer, embedding weights and intercepts, and out-of-fold scores.

    The scores of all `problems` are adjacent columns, with a row per author and then a row per
    excerpt. `embeddings` have the same rows and any number of columns, and are features beside the
    terms.
    """
    counts = vocabulary.count_terms(texts)
    idf = compute_idf(counts)
    idf[len(vocabulary.unigrams) :] *= _BIGRAM_IDF_MULTIPLIER
    tfidf = normalize_rows(apply_sublinear_tf(counts), idf)
    author_embeddings, excerpt_embeddings = np.vsplit(embeddings, [counts.shape[0]])
    if dimension := embeddings.shape[1]:
        tfidf = sparse.hstack([tfidf, sparse.csr_array(author_embeddings)], format="csr")
        prior = prior._replace(weights=np.pad(prior.weights, [(0, dimension), (0, 0)]))
    pending_features = start_in_thread(ColumnBlockMatrix, tfidf)
    del counts, tfidf  # The columns are a copy.
    excerpt_features = normalize_rows(apply_sublinear_tf(vocabulary.count_terms(excerpts)), idf)
    features = pending_features.result()
    squared_norms = features.compute_squared_column_norms()

    def fit_batch(step_count: int, batch: list[RegressionProblem]) -> tuple[np.ndarray, ...]:
        # One regression per score and fold, with the folds of one score adjacent.
        codes, weights, folds = (np.column_stack(part) for part in zip(*batch, strict=True))
        fold_count = folds.max() + 1
        is_training = folds[:, :, None] != np.arange(fold_count)
        fold_weights = (weights[:, :, None] * is_training).reshape(len(codes), -1)
        labels = np.repeat(codes, fold_count, axis=1)
        columns = folds + fold_count * np.arange(len(batch))
        # Center per fold: the training mean is anticorrelated with the held-out labels.
        labels -= (fold_weights * labels).sum(axis=0) / np.maximum(fold_weights.sum(axis=0), 1e-12)
        prior_z = prior.compute_z_scores(labels, fold_weights)
        variances = _compute_variances(features, squared_norms, labels * fold_weights, prior_z)
        path = RidgePath(features, labels, fold_weights, variances, step_count)
        candidates = [
            np.take_along_axis(path.predict(p), columns, 1) for p in _L2_PENALTIES.tolist()
        ]
        penalties = np.repeat(_average_penalties(np.array(candidates), codes, weights), fold_count)
        coefficients, intercepts = path.compute_coefficients(penalties)
        by_term, by_dimension = np.vsplit(coefficients, [len(idf)])
        excerpt_scores = excerpt_features @ by_term + excerpt_embeddings @ by_dimension + intercepts
        scores = np.vstack([path.predict(penalties), excerpt_scores])
        return (
            coefficients.reshape(len(coefficients), -1, fold_count).mean(axis=2),
            intercepts.reshape(-1, fold_count).mean(axis=1),
            np.take_along_axis(scores, np.vstack([columns, columns[excerpt_authors]]), 1),
        )

    batches, results = _split_into_batches(problems), []
    with track_progress("Fitting", len(batches)) as advance:
        for step_count, batch in batches:
            results.append(fit_batch(step_count, batch))
            advance(1)
    coefficients, intercepts, scores = (np.hstack(part) for part in zip(*results, strict=True))
    term_weights, embedding_weights = np.vsplit(coefficients, [len(idf)])
    scorer = NgramScorer(vocabulary, idf[:, None], term_weights[:, None, :])
    return scorer, embedding_weights, intercepts, scores


def _split_into_batches(
    problems: Sequence[RegressionProblem],
) -> list[tuple[int, list[RegressionProblem]]]:
    """Return consecutive batches of one problem per score, each with its Lanczos step count."""

    def get_configuration(problem: RegressionProblem) -> tuple[int, int]:
        fold_count = int(problem.folds.max()) + 1
        regression_count = fold_count * problem.codes.shape[1]
        return fold_count, next(steps for count, steps in _STEP_COUNTS if regression_count > count)

    batches = []
    for (fold_count, step_count), group in groupby(problems, get_configuration):
        scores = [each._replace(codes=column) for each in group for column in each.codes.T]
        size = max(_REGRESSION_BATCH_SIZE // fold_count, 1)
        batches += [(step_count, scores[i : i + size]) for i in range(0, len(scores), size)]
    return batches


def _average_penalties(
    candidates: np.ndarray, codes: np.ndarray, weights: np.ndarray
) -> np.ndarray:
    """Return each score's geometric mean of `_L2_PENALTIES`, weighted by their likelihood.

    `candidates` are the (penalties, authors, scores) out-of-fold predictions of `codes`.
    """
    norms = np.sqrt((weights * candidates**2).sum(axis=1))
    z_scores = (weights * candidates * codes).sum(axis=1) / np.maximum(norms, 1e-12)
    log_likelihoods = z_scores.clip(0) ** 2 / 2
    likelihoods = np.exp(log_likelihoods - log_likelihoods.max(axis=0))
    return np.exp(np.log(_L2_PENALTIES) @ likelihoods / likelihoods.sum(axis=0))


def _compute_variances(
    features: ColumnBlockMatrix, squared_norms: np.ndarray, labels: np.ndarray, prior_z: np.ndarray
) -> np.ndarray:
    """Return (terms, problems) coefficient variances that grow with `|z-score + prior_z|`.

    They are scaled so that the mean squared norm of an author's vector remains 1.
    """
    deviations = np.sqrt(np.maximum((labels**2).mean(axis=0), 1e-12))
    z_scores = features.multiply_transposed((labels / deviations).astype(np.float32))
    z_scores /= np.sqrt(np.maximum(squared_norms, 1e-12))[:, None]
    variances = np.abs(z_scores + prior_z) + 0.2
    variances /= np.maximum(squared_norms @ variances / features.shape[0], 1e-12)
    return variances
