"""Metrics of order: the area under the ROC curve, Spearman's correlation and weighted kappa.

The shapes of the arguments and of the results are those of `metrics`.
"""

import numpy as np

from lookalike.analysis.evaluation.metrics import (
    ClusterBootstrap,
    assign_quantile_bins,
    compute_ratio,
)

# Replicates of Spearman's correlation rank at most this many distinct values per variable.
_MAX_RANK_BIN_COUNT = 32


def compute_midranks(values: np.ndarray) -> np.ndarray:
    """Return, for each of values, how many are smaller plus half of how many are equal."""
    _, indices, counts = np.unique(values, return_inverse=True, return_counts=True)
    return _convert_counts_to_midranks(counts)[indices]


def _convert_counts_to_midranks(counts: np.ndarray) -> np.ndarray:
    """Return the midrank of each ordered bin, given the bin sizes along the last axis."""
    return counts.cumsum(axis=-1) - counts / 2


def compute_auc(
    y_true: np.ndarray, probabilities: np.ndarray, bootstrap: ClusterBootstrap
) -> np.ndarray:
    """Return the mean one-against-the-rest AUC; probabilities is (author_count, class_count).

    NaN probabilities are ignored. A replicate averages the sample's placement values (DeLong,
    DeLong and Clarke-Pearson 1988, Biometrics 44), which avoids ranking every resample.
    """
    by_class = []
    for index, scores in enumerate(probabilities.T):
        is_scored = (y_true >= 0) & ~np.isnan(scores)
        is_positive, is_negative = is_scored & (y_true == index), is_scored & (y_true != index)
        if not is_positive.any() or not is_negative.any():
            continue
        ranks = np.zeros(len(scores))
        ranks[is_scored] = compute_midranks(scores[is_scored])
        for mask in (is_positive, is_negative):  # Leaves the rank among the other group.
            ranks[mask] -= compute_midranks(scores[mask])
        by_positive = bootstrap.compute_mean(ranks / is_negative.sum(), is_positive)
        by_negative = 1 - bootstrap.compute_mean(ranks / is_positive.sum(), is_negative)
        # A replicate that lacks one of the groups keeps the sample's value.
        by_class.append(
            np.nan_to_num(by_positive + by_negative - by_negative[0], nan=by_positive[0])
        )
    return np.mean(by_class, axis=0).clip(0, 1) if by_class else np.full(1, np.nan)


def compute_spearman_rho(
    y_true: np.ndarray, y_pred: np.ndarray, bootstrap: ClusterBootstrap
) -> np.ndarray:
    """Return Spearman's correlation, which is NaN where either argument is constant.

    The replicates are ranked anew in a contingency table, and centered on the exact value.
    """
    is_labeled, size = ~np.isnan(y_true), _MAX_RANK_BIN_COUNT
    variables = y_true[is_labeled], y_pred[is_labeled]
    if not all(np.ptp(values) for values in variables):
        return np.full(1, np.nan)
    cells = np.zeros(len(y_true), np.int64)
    cells[is_labeled] = _assign_rank_bins(variables[0]) * size + _assign_rank_bins(variables[1])
    tables = bootstrap.sum_by_bin(cells, size * size, is_labeled).reshape(-1, size, size)
    ranks, variances = [], []
    for counts in (tables.sum(axis=2), tables.sum(axis=1)):
        ranks.append(_convert_counts_to_midranks(counts) - counts.sum(axis=1, keepdims=True) / 2)
        variances.append((counts * ranks[-1] ** 2).sum(axis=1))
    covariances = np.einsum("ri,rij,rj->r", ranks[0], tables, ranks[1])
    replicates = compute_ratio(covariances, np.sqrt(variances[0] * variances[1]))
    exact = np.corrcoef(np.array([compute_midranks(values) for values in variables]))[0, 1]
    return np.append(exact, replicates[1:] + exact - replicates[0]).clip(-1, 1)


def _assign_rank_bins(values: np.ndarray) -> np.ndarray:
    """Return ordered bin indices: one bin per distinct value, or quantile bins if many."""
    distinct, indices = np.unique(values, return_inverse=True)
    if len(distinct) <= _MAX_RANK_BIN_COUNT:
        return indices
    return assign_quantile_bins(values, _MAX_RANK_BIN_COUNT)


def compute_weighted_kappa(
    y_true: np.ndarray, y_pred: np.ndarray, bootstrap: ClusterBootstrap
) -> np.ndarray:
    """Return Cohen's (1968) kappa with quadratic weights, for level indices as floats."""
    true_mean, predicted_mean, squares, disagreement = (
        bootstrap.compute_mean(values, ~np.isnan(y_true))
        for values in (y_true, y_pred, y_true**2 + y_pred**2, (y_true - y_pred) ** 2)
    )
    kappa = 1 - compute_ratio(disagreement, squares - 2 * true_mean * predicted_mean)
    return kappa.round(12) + 0.0  # A constant prediction scores 0, not a rounding error or -0.
