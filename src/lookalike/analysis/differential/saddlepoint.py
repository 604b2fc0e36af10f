"""Tail probabilities of a weighted sum of residuals, without assuming a normal distribution.

Under the null hypothesis, each person's residual is a draw from the observed residuals of their
stratum. The sum's cumulant generating function (CGF) is then the sum of the strata's empirical
CGFs at the scaled weights, and a saddlepoint approximation gives its tails.

Weights are interpolated onto fixed nodes, so one matrix product evaluates the CGFs of many sums on
a grid of arguments. CGFs are convex, so the interpolation error is conservative.

Barndorff-Nielsen (1986), Biometrika 73(2). Bi et al. (2020), Am. J. Hum. Genet. 107(2).
"""

import numpy as np
from scipy import special

# The ratio between consecutive weight nodes, and between consecutive CGF arguments.
_RATIO = 2 ** (1 / 4)
# Node magnitudes are _RATIO ** -index, from 1 to 2 ** -10.
_MAGNITUDE_COUNT = 41
_MAGNITUDES = _RATIO ** -np.arange(_MAGNITUDE_COUNT, dtype=np.float64)
_ARGUMENT_EXPONENTS = np.arange(-14, 34)
_ARGUMENTS = _RATIO**_ARGUMENT_EXPONENTS


class ResidualDistribution:
    """The null distribution of `residuals`, which have unit variance and mean 0 in each stratum."""

    def __init__(self, residuals: np.ndarray, strata: np.ndarray) -> None:
        self._stratum_count = int(strata.max()) + 1
        # A node times an argument is a power of _RATIO, so few distinct products occur.
        exponents = _ARGUMENT_EXPONENTS - np.arange(_MAGNITUDE_COUNT)[:, None]
        products = _RATIO ** np.arange(exponents.min(), exponents.max() + 1)
        tables = np.array(
            [
                [_compute_cgf(sign * residuals[strata == stratum], products) for sign in (1, -1)]
                for stratum in range(self._stratum_count)
            ]
        )[..., exponents - exponents.min()]
        tables *= _MAGNITUDES[:, None] ** np.arange(3)[:, None, None]  # the chain rule
        # Axes: stratum, weight sign, magnitude; then tail, derivative order, argument.
        tables = tables.transpose(0, 1, 3, 2, 4)
        tables = np.stack([tables, tables[:, ::-1]], axis=3)
        self._tables = tables.reshape(-1, 6 * len(_ARGUMENTS))

    def count_weights(
        self,
        weights: np.ndarray,
        sum_indices: np.ndarray,
        strata: np.ndarray,
        sum_count: int,
        multiplicities: np.ndarray | float = 1.0,
    ) -> np.ndarray:
        """Return (sum_count, node_count) fractional counts of `weights`, which are in [-1, 1].

        Each weight belongs to the sum `sum_indices` and to a person of the stratum `strata`.
        """
        magnitudes = np.clip(np.abs(weights), 1e-30, 1)
        indices = np.minimum(-4 * np.log2(magnitudes), _MAGNITUDE_COUNT - 2).astype(np.int64)
        ratios = magnitudes / _MAGNITUDES[indices]
        upper = (ratios * _RATIO - 1) / (_RATIO - 1)
        # Below the smallest node the CGF is quadratic, so a weight keeps its variance.
        lower = np.where(upper < 0, (ratios * _RATIO) ** 2, 1 - upper) * multiplicities
        upper = np.maximum(upper, 0) * multiplicities
        groups = (sum_indices * self._stratum_count + strata) * 2 + (weights < 0)
        indices += groups * _MAGNITUDE_COUNT
        size = sum_count * len(self._tables)
        counts = np.bincount(indices, upper, size)
        counts[1:] += np.bincount(indices, lower, size)[:-1]
        return counts.reshape(sum_count, -1)

    def compute_log_p_values(self, node_counts: np.ndarray, statistics: np.ndarray) -> np.ndarray:
        """Return log P(|sum| >= statistic) per row of `node_counts`, whose weights have norm 1."""
        cumulants = (node_counts @ self._tables).reshape(len(statistics), 2, 3, -1)
        tails = [_compute_log_tail(cumulants[:, tail], statistics) for tail in (0, 1)]
        return np.minimum(np.logaddexp(*tails), 0)


def _compute_cgf(values: np.ndarray, arguments: np.ndarray) -> np.ndarray:
    """Return the empirical CGF of `values` and its first two derivatives, shape (3, arguments)."""
    values, counts = np.unique(values, return_counts=True)
    offsets = values - values[-1]
    terms = np.exp(np.outer(arguments, offsets))
    total, first, second = (terms @ (counts * offsets**power) for power in range(3))
    cgf = np.log(total / counts.sum()) + arguments * values[-1]
    return np.array([cgf, first / total + values[-1], second / total - (first / total) ** 2])


def _compute_log_tail(cumulants: np.ndarray, statistics: np.ndarray) -> np.ndarray:
    """Return log P(sum >= statistic), given the (sums, 3, arguments) CGF and its derivatives."""
    cgf, slopes, curvatures = cumulants.transpose(1, 0, 2)
    # Each argument is the saddlepoint of the statistic `slopes`.
    signed_roots = np.sqrt(np.maximum(2 * (_ARGUMENTS * slopes - cgf), 1e-12))
    standardized = _ARGUMENTS * np.sqrt(np.maximum(curvatures, 1e-300))
    z_scores = signed_roots + np.log(standardized / signed_roots) / signed_roots
    # A discrete sum makes the formula oscillate. Take the lower envelope that increases, up to the
    # last argument before the distribution's support ends.
    is_before_peak = np.arange(len(_ARGUMENTS)) <= z_scores.argmax(axis=1)[:, None]
    z_scores = np.where(is_before_peak, z_scores, z_scores.max(axis=1, keepdims=True))
    z_scores = np.minimum.accumulate(z_scores[:, ::-1], axis=1)[:, ::-1]
    rows = np.arange(len(statistics))
    right = np.clip((slopes < statistics[:, None]).sum(axis=1), 1, len(_ARGUMENTS) - 1)
    start, stop = slopes[rows, right - 1], slopes[rows, right]
    fractions = np.clip((statistics - start) / np.maximum(stop - start, 1e-300), 0, 1)
    z = z_scores[rows, right - 1] * (1 - fractions) + z_scores[rows, right] * fractions
    chernoff_bounds = (cgf - _ARGUMENTS * statistics[:, None]).min(axis=1)
    return np.minimum(special.log_ndtr(-z), chernoff_bounds)
