"""The incremental test: does language predict a target beyond the covariates, out of fold?"""

from typing import TypedDict

import numpy as np
from scipy import sparse

from lookalike.analysis.differential.sample import Design
from lookalike.analysis.evaluation.metrics import (
    ClusterBootstrap,
    MetricEstimate,
    summarize_replicates,
)
from lookalike.models.cross_validation import FOLD_COUNT, assign_folds
from lookalike.models.ridge import ColumnBlockMatrix, RidgePath

# A larger penalty would shrink the gain and its interval to 0, which would suggest certainty.
_L2_PENALTIES = (0.125, 0.25, 0.5, 1.0, 2.0, 4.0)
_OUTCOME_BATCH_SIZE = 4


class IncrementalTest(TypedDict):
    """The out-of-fold R² of three models, and that of `both` minus that of `covariates`."""

    covariates: MetricEstimate
    language: MetricEstimate
    both: MetricEstimate
    gain: MetricEstimate


class _PartialledMatrix(ColumnBlockMatrix):
    """A matrix whose columns are residualized on `basis`, for the problems in `is_partialled`."""

    def __init__(self, matrix: sparse.csr_array, basis: np.ndarray, is_partialled: np.ndarray):
        super().__init__(matrix)
        self._basis, self._is_partialled = basis.astype(np.float32), is_partialled

    def _remove_projections(self, dense: np.ndarray) -> np.ndarray:
        """Return (people, problems) `dense`, with the selected problems' projections removed."""
        return dense - self._basis @ (self._basis.T @ dense * self._is_partialled)

    def multiply_gram(self, dense: np.ndarray, variances: np.ndarray) -> np.ndarray:
        """Return the product of the matrix's Gram matrix with (people, problems) `dense`."""
        product = super().multiply_gram(self._remove_projections(dense), variances)
        return self._remove_projections(product)

    def multiply_transposed(self, dense: np.ndarray) -> np.ndarray:
        """Return the product of the transposed matrix with (people, problems) `dense`."""
        return super().multiply_transposed(self._remove_projections(dense))


def run_incremental_test(design: Design, tfidf: sparse.csr_array, seed: int) -> IncrementalTest:
    """Return the R² estimates for `design`, whose people are the rows of `tfidf`.

    The covariates get least squares and the words ridge regression. `both` adds to the covariates'
    prediction a ridge regression of its residuals on the words' residuals. R² is relative to the
    training folds' mean, and sums squared errors over the classes of a nominal target.
    """
    person_count, class_count = design.outcomes.shape
    outcomes = design.outcomes - design.outcomes.mean(axis=0)
    outcomes /= np.sqrt((outcomes**2).mean())
    people = np.arange(person_count)
    strata = design.outcomes.argmax(axis=1) if class_count > 1 else outcomes[:, 0]
    folds = assign_folds(people, strata, FOLD_COUNT, seed)
    is_training = folds[:, None] != np.arange(FOLD_COUNT)
    bases = [design.basis[:, :1], design.basis][: min(design.basis.shape[1], 2)]
    # (people, bases, outcomes, folds): the residuals of the mean, and of the covariates if any.
    residuals = np.stack([_compute_residuals(b, outcomes, is_training) for b in bases], axis=1)
    errors = np.zeros((len(_L2_PENALTIES), person_count, len(bases)))
    for start in range(0, class_count, _OUTCOME_BATCH_SIZE):
        batch = residuals[:, :, start : start + _OUTCOME_BATCH_SIZE]
        labels = batch.reshape(person_count, -1).astype(np.float32)
        weights = np.tile(is_training, labels.shape[1] // FOLD_COUNT).astype(np.float32)
        is_partialled = np.arange(len(bases)).repeat(labels.shape[1] // len(bases)) > 0
        features = _PartialledMatrix(tfidf, design.basis, is_partialled)
        path = RidgePath(features, labels, weights, np.ones((1, 1), np.float32))
        for index, penalty in enumerate(_L2_PENALTIES):
            remainders = (labels - path.predict(penalty)).reshape(batch.shape)
            errors[index] += (remainders[people, :, :, folds] ** 2).sum(axis=2)
    # Each fold gets the penalty with the lowest error on the other folds.
    choices = np.einsum("lpb,pf->lfb", errors, is_training).argmin(axis=0)[folds]
    with_language = np.take_along_axis(errors, choices[None], axis=0)[0]
    without_language = (residuals[people, :, :, folds] ** 2).sum(axis=2)
    bootstrap, everybody = ClusterBootstrap(people, seed), np.ones(person_count, dtype=bool)
    total = np.maximum(bootstrap.compute_mean(without_language[:, 0], everybody), 1e-300)
    covariates, language, both = (
        1 - bootstrap.compute_mean(squares, everybody) / total
        for squares in (without_language[:, -1], with_language[:, 0], with_language[:, -1])
    )
    return IncrementalTest(
        covariates=summarize_replicates(covariates, 0),
        language=summarize_replicates(language, 0),
        both=summarize_replicates(both, 0),
        gain=summarize_replicates(both - covariates, 0),
    )


def _compute_residuals(
    basis: np.ndarray, outcomes: np.ndarray, is_training: np.ndarray
) -> np.ndarray:
    """Return (people, outcomes, folds) residuals of least squares on each fold's training rows."""
    fits = [basis @ np.linalg.lstsq(basis[rows], outcomes[rows], 1e-8)[0] for rows in is_training.T]
    return outcomes[:, :, None] - np.stack(fits, axis=2)
