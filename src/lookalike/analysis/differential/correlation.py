"""Partial correlations of sparse features with an outcome, and their p-values and intervals."""

from dataclasses import dataclass

import numpy as np
from scipy import sparse, special

from lookalike.analysis.differential.saddlepoint import ResidualDistribution
from lookalike.core.arrays import build_membership_matrix, split_row_ranges
from lookalike.core.parallel import map_in_threads

# Below this |t|, the t-test's p-value exceeds 0.1 and is kept.
_MIN_SADDLEPOINT_STATISTIC = 1.64
_MIN_STRATUM_SIZE, _MAX_MEAN_BIN_COUNT = 50, 4
# A residual sum of squares below this proportion of the raw one is a rounding error.
MIN_RESIDUAL_PROPORTION = 1e-10
_ENTRY_BATCH_SIZE, _ROW_BATCH_SIZE = 250_000, 2_000
_CRITICAL_Z = special.ndtri(0.975)


@dataclass(frozen=True)
class Correlations:
    """Per feature: the partial correlation, its 95% interval, p-value and adjusted Cohen's d."""

    effect: np.ndarray
    low: np.ndarray
    high: np.ndarray
    p_value: np.ndarray
    cohens_d: np.ndarray


class AdjustedFeatures:
    """Features with the covariates regressed out implicitly, so that they stay sparse.

    Args:
        values: (features, people).
        basis: (people, columns) orthonormal basis of the intercept and the covariates.

    Attributes:
        is_testable: Whether each feature is eligible, and varies given the covariates. The others
            are dropped.
    """

    def __init__(
        self, values: sparse.csr_array, basis: np.ndarray, is_eligible: np.ndarray | bool = True
    ) -> None:
        coefficients, squares = values @ basis, values.power(2).sum(axis=1)
        residual_squares = squares - (coefficients**2).sum(axis=1)
        self.is_testable = (residual_squares > MIN_RESIDUAL_PROPORTION * squares) & is_eligible
        self._values = values if self.is_testable.all() else values[self.is_testable]
        self._coefficients = coefficients[self.is_testable]
        self._norms = np.sqrt(residual_squares[self.is_testable])
        self._basis = np.ascontiguousarray(basis)

    def compute_correlations(self, outcome: np.ndarray) -> Correlations:
        """Return the features' partial correlations with `outcome`, shape (people,)."""
        residuals = outcome - self._basis @ (self._basis.T @ outcome)
        norm, degrees = np.linalg.norm(residuals), len(outcome) - self._basis.shape[1] - 1
        effects = np.clip(self._values @ residuals / (self._norms * norm), -1, 1)
        t_scores = effects * np.sqrt(degrees / np.maximum(1 - effects**2, 1e-15))
        log_p = np.log(np.maximum(2 * special.stdtr(degrees, -np.abs(t_scores)), 1e-300))
        rows = np.flatnonzero(np.abs(t_scores) >= _MIN_SADDLEPOINT_STATISTIC)
        if len(rows):
            log_p[rows] = self._compute_log_p_values(rows, outcome, residuals, effects[rows])
        # Fisher's interval, widened to the test-based one where the null distribution is wider.
        z_scores = np.maximum(-special.ndtri_exp(log_p - np.log(2)), 1)
        errors = np.maximum(1 / np.sqrt(degrees - 1), np.abs(effects) / z_scores)
        centers = np.arctanh(np.clip(effects, -1 + 1e-15, 1 - 1e-15))
        low, high = (np.tanh(centers + sign * _CRITICAL_Z * errors) for sign in (-1, 1))
        return Correlations(effects, low, high, np.exp(log_p), t_scores / norm)

    def _compute_log_p_values(
        self, rows: np.ndarray, outcome: np.ndarray, residuals: np.ndarray, effects: np.ndarray
    ) -> np.ndarray:
        """Return the saddlepoint log p-values of the features `rows`, whose `effects` are given."""
        strata = assign_strata(self._basis, self._basis @ (self._basis.T @ outcome), residuals)
        sizes = np.bincount(strata)
        centered = residuals - (np.bincount(strata, residuals) / sizes)[strata]
        degrees = len(outcome) - max(self._basis.shape[1], len(sizes))
        deviation = np.linalg.norm(centered) / np.sqrt(degrees)
        if deviation < 1e-6 * residuals.std():  # The strata determine the outcome.
            return np.zeros(len(rows))
        distribution = ResidualDistribution(centered / deviation, strata)
        membership = build_membership_matrix(strata, np.ones(len(strata)))
        grams = np.array(
            [self._basis[mask].T @ self._basis[mask] for mask in membership.toarray() > 0]
        )

        def test_batch(batch: np.ndarray) -> np.ndarray:
            values, norms = self._values[rows[batch]], self._norms[rows[batch]]
            coefficients = self._coefficients[rows[batch]]
            # The association must also hold within the strata, where the null distribution applies.
            within = (values @ centered - coefficients @ (self._basis.T @ centered)) / norms
            overall = effects[batch] * np.linalg.norm(residuals)
            statistics = np.clip(within * np.sign(overall), 0, np.abs(overall)) / deviation
            counts = self._count_weights(distribution, values, coefficients, norms, strata, grams)
            return distribution.compute_log_p_values(counts, statistics)

        costs = np.diff(self._values.indptr)[rows] + _ENTRY_BATCH_SIZE // _ROW_BATCH_SIZE
        ranges = split_row_ranges(np.r_[0, costs.cumsum()], _ENTRY_BATCH_SIZE)
        return np.concatenate(list(map_in_threads(test_batch, (np.arange(*r) for r in ranges))))

    def _count_weights(
        self,
        distribution: ResidualDistribution,
        values: sparse.csr_array,
        coefficients: np.ndarray,
        norms: np.ndarray,
        strata: np.ndarray,
        grams: np.ndarray,
    ) -> np.ndarray:
        """Return the node counts of the features' normalized residuals.

        `grams` has each stratum's Gram matrix of the basis. The people who do not use a feature
        have small, similar residuals, which are replaced by their stratum's root mean square.
        """
        row_count, stratum_count, lengths = len(norms), len(grams), np.diff(values.indptr)
        rows, entry_strata = np.repeat(np.arange(row_count), lengths), strata[values.indices]
        users = np.split(values.indices, values.indptr[1:-1])
        pairs = zip(users, coefficients, strict=True)
        fitted = np.concatenate([self._basis.take(people, 0) @ row for people, row in pairs])
        weights = (values.data - fitted) / norms[rows]
        counts = distribution.count_weights(weights, rows, entry_strata, row_count)

        cells, cell_count = rows * stratum_count + entry_strata, row_count * stratum_count
        squares = ((coefficients @ grams) * coefficients).sum(axis=2).T.ravel()
        squares -= np.bincount(cells, fitted**2, cell_count)
        sizes = np.tile(np.bincount(strata), row_count) - np.bincount(cells, None, cell_count)
        rows, cell_strata = np.divmod(np.arange(cell_count), stratum_count)
        weights = -np.sqrt(np.maximum(squares, 0) / np.maximum(sizes, 1)) / norms[rows]
        return counts + distribution.count_weights(weights, rows, cell_strata, row_count, sizes)


def assign_strata(basis: np.ndarray, fitted: np.ndarray, residuals: np.ndarray) -> np.ndarray:
    """Return each person's stratum, by the mean and the spread that their covariates predict."""
    bin_count = min(len(fitted) // _MIN_STRATUM_SIZE, _MAX_MEAN_BIN_COUNT)
    strata = _assign_rank_bins(fitted, max(bin_count, 2 if len(fitted) >= _MIN_STRATUM_SIZE else 1))
    spreads = basis @ (basis.T @ np.abs(residuals))
    for stratum in np.flatnonzero(np.bincount(strata) >= 2 * _MIN_STRATUM_SIZE):
        members = strata == stratum
        strata[members] += _MAX_MEAN_BIN_COUNT * _assign_rank_bins(spreads[members], 2)
    return np.unique(strata, return_inverse=True)[1]


def _assign_rank_bins(values: np.ndarray, bin_count: int) -> np.ndarray:
    """Return the bin of each value's midrank. Values equal up to rounding errors share a bin."""
    scaled = (values - values[0]) / (np.abs(values).max() or 1)
    _, inverse, counts = np.unique(scaled.round(9), return_inverse=True, return_counts=True)
    midranks = counts.cumsum() - counts / 2
    return (midranks * bin_count / len(values)).astype(np.int64)[inverse]
