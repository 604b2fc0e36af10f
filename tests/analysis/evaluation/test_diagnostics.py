import numpy as np
import polars as pl
import pytest

from lookalike.analysis.evaluation import diagnostics
from lookalike.analysis.evaluation.metrics import ClusterBootstrap
from lookalike.analysis.evaluation.pairing import CategoricalPairs, NumericPairs, build_pairs
from lookalike.io.profile_schema import TargetColumns


def make_pairs(y_true, y_pred, confidence=np.nan, names="abc"):
    y_true = np.array(y_true)
    return CategoricalPairs(
        y_true, np.array(y_pred), np.zeros(len(y_true)) + confidence, list(names), np.empty(0)
    )


def test_confusion_matrix_counts_all_labeled_authors():
    matrix = diagnostics.compute_confusion_matrix(
        make_pairs([0, 0, 0, 1, 1, -1], [0, 1, -1, 1, 2, 0])
    )
    assert (matrix.true_names, matrix.predicted_names) == (
        ["a", "b"],
        ["a", "b", "(other)", "(no prediction)"],
    )
    assert matrix.counts.tolist() == [[1, 1, 0, 1], [0, 1, 1, 0]]


def test_confusion_matrix_pools_rare_classes():
    y_true = [*range(20), *range(8, 20)]
    matrix = diagnostics.compute_confusion_matrix(
        make_pairs(y_true, y_true, names=map(str, range(20)))
    )
    assert matrix.true_names == [*map(str, range(8, 20)), "(other)"]
    assert matrix.counts.diagonal().tolist() == [2] * 12 + [8]


def test_reliability_curve_pairs_confidence_with_accuracy():
    pairs = make_pairs([0] * 8, [0, 1, 1, 1, 0, 0, 0, 1], [0.6] * 4 + [0.9] * 4)
    bins = diagnostics.compute_reliability_curve(pairs, ClusterBootstrap(np.arange(8)))
    assert [(row["confidence"], row["value"]) for row in bins] == [(0.6, 0.25), (0.9, 0.75)]


def test_length_curves_average_metrics_per_bin():
    y_true, word_counts = np.tile([10.0, 20.0], 16), np.repeat([5, 500], 16)
    pairs = NumericPairs(
        y_true, y_true + np.repeat([4, -1], 16), y_true - np.repeat([1, -1], 16), y_true + 5
    )
    curves = diagnostics.LengthCurves(word_counts, ClusterBootstrap(np.arange(32)))
    assert [b["value"] for b in curves.compute_coverage(pairs)] == [1, 0]
    bins = curves.compute_mae(pairs)
    assert [(b["words"], b["value"], b["baseline"]) for b in bins] == [(5, 4, 5), (500, 1, 5)]


def test_bin_scatter_points_pools_neighbors_and_skips_missing():
    y_true, y_pred = np.array([0, 0, 100, 50.0]), np.array([10, 11, 90, np.nan])
    assert diagnostics.bin_scatter_points(NumericPairs(y_true, y_pred, y_true, y_true)) == [
        {"true": 0, "predicted": 10.5, "authors": 2},
        {"true": 100, "predicted": 90, "authors": 1},
    ]


def test_rank_features_averages_weights_over_folds():
    folds = [{"strongest": {"t": {"x": row}}} for row in ([["a", 3], ["b", 2]], [["b", 2]])]
    assert diagnostics.rank_features(folds, "t") == {"x": [("b", 2), ("a", pytest.approx(1.5))]}


def test_confusion_matrix_keeps_class_spelling():
    y_true = pl.DataFrame({"author": ["a", "b"], "size": ["M", "XL"]})
    pairs = build_pairs({"size": TargetColumns(y_true["size"])}, y_true)["size"]
    assert diagnostics.compute_confusion_matrix(pairs).true_names == ["M", "XL"]


def test_similarity_histogram_shares_bin_edges():
    edges, counts = diagnostics.compute_similarity_histogram(
        np.array([0.6, 0.6, np.nan]), np.array([0, 0.01, 0])
    )
    assert edges == pytest.approx(np.linspace(0, 0.6, 31))
    assert counts["nearest id of another person"].tolist() == [3] + [0] * 29
    assert counts["of the same person"].tolist() == [0] * 29 + [2]
