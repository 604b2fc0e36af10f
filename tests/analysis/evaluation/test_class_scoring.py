"""The metrics of categorical and ordinal targets, compared with scikit-learn and SciPy."""

import numpy as np
import polars as pl
import pytest
from scipy.stats import spearmanr
from sklearn import metrics as reference

from lookalike.analysis.evaluation import rank_metrics
from lookalike.analysis.evaluation.metrics import ClusterBootstrap
from lookalike.analysis.evaluation.scoring import (
    build_score_table,
    score_profiles,
    select_distinct_scores,
)
from lookalike.models.model import is_better_than_baseline

LEVELS = ["never", "rarely", "often", "always"]  # not in alphabetical order


def simulate_predictions(class_count, size=300):
    """Return true class indices, and informative probabilities that have ties."""
    rng = np.random.default_rng(class_count)
    y_true = rng.binomial(class_count - 1, 0.4, size)
    signal = (y_true + rng.normal(size=size)).round(1)
    odds = np.exp(-((signal[:, None] - np.arange(class_count) - 0.01) ** 2) / 3)
    return y_true, odds / odds.sum(axis=1, keepdims=True)


def score_indices(y_true, probabilities, with_probabilities=True):
    levels = np.array(LEVELS[: probabilities.shape[1]])
    authors = [f"a{index:03}" for index in range(len(y_true))]
    profiles = {"author": authors, "y": levels[probabilities.argmax(axis=1)]}
    if with_probabilities:
        profiles |= {f"y_p_{n}": p for n, p in zip(levels, probabilities.T, strict=True)}
    labels = {"author": authors, "y": pl.Series(levels[y_true]).cast(pl.Enum(levels.tolist()))}
    return score_profiles(pl.DataFrame(profiles), pl.DataFrame(labels))


@pytest.mark.parametrize("class_count", [2, 4])
def test_target_metrics_match_scikit_learn_and_scipy(class_count):
    y_true, probabilities = simulate_predictions(class_count)
    y_pred, scores = probabilities.argmax(axis=1), probabilities
    if class_count == 2:
        scores = probabilities[:, 1]
    expected = {
        "balanced_accuracy": reference.balanced_accuracy_score(y_true, y_pred),
        "auc": reference.roc_auc_score(y_true, scores, multi_class="ovr"),
        "weighted_kappa": reference.cohen_kappa_score(y_true, y_pred, weights="quadratic"),
        "spearman": spearmanr(y_true, probabilities @ np.arange(class_count)).statistic,
    }
    estimates = score_indices(y_true, probabilities)["targets"]["y"]
    assert {name: estimates[name]["value"] for name in expected} == pytest.approx(expected)


def test_class_metrics_match_scikit_learn_in_level_order():
    y_true, probabilities = simulate_predictions(4)
    score = score_indices(y_true, probabilities)
    by_class = score["classes"]["y"]
    expected = reference.precision_recall_fscore_support(y_true, probabilities.argmax(axis=1))
    assert list(by_class) == LEVELS
    for name, values in zip(["precision", "recall", "f1"], expected[:3], strict=True):
        assert [by_class[level][name]["value"] for level in LEVELS] == pytest.approx(values)
    assert build_score_table(score).filter(metric="recall:never")["value"].item() == expected[1][0]


def test_score_without_probabilities_ranks_the_predicted_levels():
    y_true, probabilities = simulate_predictions(4)
    estimates = score_indices(y_true, probabilities, with_probabilities=False)["targets"]["y"]
    expected = spearmanr(y_true, probabilities.argmax(axis=1)).statistic
    assert estimates["spearman"]["value"] == pytest.approx(expected)
    assert "auc" not in estimates


def test_constant_prediction_scores_the_baselines():
    score = score_indices(np.array([0, 0, 1, 2]), np.tile([0.5, 0.25, 0.25], (4, 1)))
    estimates = score["targets"]["y"]
    for name, expected in {"auc": 0.5, "balanced_accuracy": 1 / 3, "weighted_kappa": 0}.items():
        assert (estimates[name]["value"], estimates[name]["baseline"]) == (expected, expected)
    assert estimates["spearman"]["value"] is None
    assert score["classes"]["y"]["often"]["precision"]["value"] is None


def test_ordinal_target_beats_its_baseline_by_rank_alone():
    y_true, probabilities = simulate_predictions(4)
    always_lowest = 0.4 * probabilities + [0.6, 0, 0, 0]
    assert is_better_than_baseline(score_indices(y_true, always_lowest)["targets"]["y"])
    shuffled = np.random.default_rng(0).permutation(always_lowest)
    assert not is_better_than_baseline(score_indices(y_true, shuffled)["targets"]["y"])


def test_rank_metric_replicates_vary_like_an_exact_bootstrap():
    y_true, probabilities = simulate_predictions(2)
    scores, bootstrap = probabilities[:, 1], ClusterBootstrap(np.arange(len(y_true)))
    samples = np.random.default_rng(1).integers(len(y_true), size=(400, len(y_true)))
    exact_auc = [reference.roc_auc_score(y_true[rows], scores[rows]) for rows in samples]
    exact_rho = [spearmanr(y_true[rows], scores[rows]).statistic for rows in samples]
    auc = rank_metrics.compute_auc(y_true, probabilities, bootstrap)
    rho = rank_metrics.compute_spearman_rho(y_true.astype(float), scores, bootstrap)
    # The standard deviation of 400 replicates has a relative standard error of 3.5%.
    assert [auc.std(), rho.std()] == pytest.approx([np.std(exact_auc), np.std(exact_rho)], rel=0.12)


def test_select_distinct_scores_keeps_the_first_of_equal_schemes():
    assert list(select_distinct_scores({"a": {"x": 1}, "b": {"x": 1}, "c": {"x": 2}})) == ["a", "c"]
