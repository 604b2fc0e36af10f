"""The metrics of a categorical or an ordinal target, with their baselines."""

import numpy as np

from lookalike.analysis.evaluation import metrics, rank_metrics
from lookalike.analysis.evaluation.metrics import (
    ClusterBootstrap,
    MetricEstimate,
    summarize_replicates,
)
from lookalike.analysis.evaluation.pairing import CategoricalPairs

Estimates = dict[str, MetricEstimate]


def score_classes(
    pairs: CategoricalPairs, bootstrap: ClusterBootstrap
) -> tuple[Estimates, dict[str, Estimates]]:
    """Return the target's metrics, and each true class's `precision`, `recall` and `f1`.

    `auc` and `ece` need probabilities. A class's baseline is its prevalence, which is what random
    guesses in the true proportions score.
    """
    y_true, y_pred = pairs.y_true, pairs.y_pred
    prevalences = np.bincount(y_true[y_true >= 0]) / (y_true >= 0).sum()
    majority, class_count = prevalences.max(), len(prevalences)
    by_class = metrics.compute_class_metrics(y_true, y_pred, bootstrap)
    f1_baseline = 2 * majority / (1 + majority) / class_count
    results = {
        "accuracy": (metrics.compute_accuracy(y_true, y_pred, bootstrap), majority),
        "balanced_accuracy": (by_class.compute_macro_average(by_class.recall), 1 / class_count),
        "macro_f1": (by_class.compute_macro_average(by_class.f1), f1_baseline),
    }
    confidence = np.where(y_true >= 0, pairs.confidence, np.nan)
    if not np.isnan(confidence).all():
        results["auc"] = rank_metrics.compute_auc(y_true, pairs.probabilities, bootstrap), 0.5
        errors = metrics.compute_calibration_error(y_true == y_pred, confidence, bootstrap)
        results["ece"] = errors, 0
    class_order = np.arange(class_count)
    if pairs.levels is not None:
        true, predicted, expected = _convert_to_levels(pairs, pairs.levels)
        results["spearman"] = rank_metrics.compute_spearman_rho(true, expected, bootstrap), 0
        kappa = rank_metrics.compute_weighted_kappa(true, predicted, bootstrap)
        results["weighted_kappa"] = kappa, 0
        class_order = np.argsort(pairs.levels[:class_count])
    class_estimates = {
        pairs.class_names[index]: {
            name: summarize_replicates(replicates[:, index], prevalences[index])
            for name, replicates in by_class._asdict().items()
        }
        for index in class_order
    }
    return {name: summarize_replicates(*pair) for name, pair in results.items()}, class_estimates


def _convert_to_levels(pairs: CategoricalPairs, levels: np.ndarray) -> tuple[np.ndarray, ...]:
    """Return each author's true level (NaN if unknown), predicted level and expected level.

    A missing prediction is the true mean. Without probabilities, the expected level is predicted.
    """
    true = np.where(pairs.y_true >= 0, levels[pairs.y_true], np.nan)
    predicted = np.where(pairs.is_predicted, levels[pairs.y_pred], np.nanmean(true))
    probabilities = np.nan_to_num(pairs.probabilities)
    expected = metrics.compute_ratio(probabilities @ levels, probabilities.sum(axis=1))
    # Rounding keeps equal probabilities tied, whatever the order of summation.
    return true, predicted, np.where(np.isnan(expected), predicted, expected.round(12))
