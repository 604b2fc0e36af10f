import subprocess
import sys

import numpy as np
import pytest
from scipy import sparse
from sklearn.ensemble import RandomForestClassifier, RandomForestRegressor
from sklearn.tree import DecisionTreeClassifier, DecisionTreeRegressor

from lookalike.models.forest import Forest, list_top_features
from lookalike.models.forest_training import build_tree_arrays, concatenate_trees, fit_forest
from lookalike.models.ranked_features import RankedFeatures
from lookalike.models.tree_growing import GrowthLimits, grow_trees


def generate_data(row_count, seed=0, missing_rate=0.1):
    rng = np.random.default_rng(seed)
    features = rng.normal(size=(row_count, 6))
    values = 2 * features[:, 0] + features[:, 1]
    features[:, 1:5][rng.random((row_count, 4)) < missing_rate] = np.nan
    return features, values, np.digitize(values, [-1, 1]).astype(float)


@pytest.mark.parametrize("class_count", [3, 0], ids=["classification", "regression"])
@pytest.mark.parametrize("seed", range(3))
def test_grown_tree_matches_scikit_learn(class_count, seed, kernel_path):
    features, values, labels = generate_data(500, seed)
    features[:, 4], features[:, 5] = features[:, 4].round(), features[:, 5] > 1
    if seed:  # With few distinct values, large nodes are split from histograms.
        features = (features * 4).round() / 4
    rng = np.random.default_rng(seed)
    labels = np.where(rng.random(500) < 0.3, rng.integers(3, size=500), labels)
    labels = labels if class_count else values + rng.normal(size=500)
    # Unequal weights and large leaves make ties, which either side may break, improbable.
    weights = rng.integers(0, 50, (1, 500)) * (rng.random(500) < 0.9)
    estimator_class = DecisionTreeClassifier if class_count else DecisionTreeRegressor
    is_used = weights[0] > 0
    reference = estimator_class(min_samples_leaf=25, random_state=0)
    reference.fit(features[is_used], labels[is_used], weights[0, is_used])
    ranked = RankedFeatures.from_matrix(features)
    trees = grow_trees(ranked, labels, class_count > 0, weights, GrowthLimits(6, 25, 1), seed)
    arrays = build_tree_arrays(trees, ranked, labels, class_count, weights)
    forest = Forest.from_state(concatenate_trees([arrays], class_count).get_state(), 6, class_count)
    # Values equal to a threshold, and NaN in a feature that had none in training.
    on_thresholds = np.repeat(reference.tree_.threshold[:, None], 6, axis=1).clip(-9, 9)
    queries = np.vstack([generate_data(200, seed=9)[0], on_thresholds, np.full((1, 6), np.nan)])
    expected = reference.predict_proba(queries) if class_count else reference.predict(queries)
    assert forest.predict(queries) == pytest.approx(expected, abs=1e-12)
    importances = reference.tree_.compute_feature_importances(normalize=False) * weights.sum()
    assert forest.importances == pytest.approx(importances, rel=1e-4)


@pytest.mark.parametrize("class_count", [3, 0], ids=["classification", "regression"])
def test_forest_is_as_accurate_as_scikit_learn(class_count):
    (features, values, labels), (queries, *truths) = generate_data(400), generate_data(2000, seed=1)
    labels, truth = (
        (labels, np.eye(3)[truths[1].astype(int)]) if class_count else (values, truths[0])
    )
    estimator_class = RandomForestClassifier if class_count else RandomForestRegressor
    reference = estimator_class(100, max_features=2, random_state=0).fit(features, labels)
    expected = reference.predict_proba(queries) if class_count else reference.predict(queries)
    predictions = fit_forest(features, labels, class_count, tree_count=100, seed=0).predict(queries)
    expected_error = np.mean((expected - truth) ** 2)
    assert np.mean((predictions - truth) ** 2) == pytest.approx(expected_error, rel=0.1)


def build_two_split_forest(**changes):
    """x0 > 0 ? (x1 > 5 ? one sample of 20 : one sample of 8) : two samples with mean 2."""
    state = {
        "output_count": 1,
        "importances": np.array([144.0, 72.0]),
        "roots": np.int32([0]),
        "split_features": np.int32([0, -1, 1, -1, -1]),
        "thresholds": np.float32([0, 0, 5, 0, 0]),
        "missing_goes_right": np.array([True, False, False, False, False]),
        "children": np.int32([[1, 2], [-1, -1], [3, 4], [-1, -1], [-1, -1]]),
        "leaf_sizes": np.int32([2, 1, 1]),
        "leaf_entry_counts": np.int16([1, 1, 1]),
        "leaf_columns": np.int16([0, 0, 0]),
        "leaf_sums": np.array([4.0, 8.0, 20.0]),
    }
    for name, (index, value) in changes.items():
        state[name][index] = value
    return Forest.from_state(state, 2, 0)


def test_compute_contributions_matches_worked_example():
    features = np.array([[1, 6], [0, 6], [np.nan, np.nan]])
    intercepts, contributions = build_two_split_forest().compute_contributions(features)
    assert build_two_split_forest().predict(features).tolist() == [20, 2, 8]
    assert intercepts.tolist() == [8, 8, 8]  # 32 / 4; the right node's mean is 14
    assert contributions.tolist() == [[6, 6], [-6, 0], [6, -6]]


@pytest.mark.parametrize(
    "changes",
    [
        pytest.param({"children": ((2, 0), 0)}, id="cycle"),
        pytest.param({"children": ((2, 0), 2)}, id="self loop"),
        pytest.param({"children": ((2, 0), 4)}, id="two parents"),
        pytest.param({"children": ((2, 1), 5)}, id="child out of range"),
        pytest.param({"children": ((0, 0), -1)}, id="negative child"),
        pytest.param({"roots": (0, 7)}, id="root out of range"),
        pytest.param({"split_features": (0, 2)}, id="unknown feature"),
        pytest.param({"split_features": (1, -2)}, id="negative feature"),
        pytest.param({"leaf_columns": (1, 1)}, id="unknown class"),
        pytest.param({"leaf_entry_counts": (1, 2)}, id="entries out of range"),
        pytest.param({"leaf_sizes": (1, 0)}, id="empty leaf"),
        pytest.param({"leaf_sums": (1, np.nan)}, id="NaN sum"),
    ],
)
def test_from_state_rejects_corrupt_arrays(changes):
    with pytest.raises(ValueError):  # noqa: PT011
        build_two_split_forest(**changes)


def test_compute_contributions_sum_to_any_class_probability():
    features, _, labels = generate_data(200)
    forest = fit_forest(features, labels, 3, tree_count=10, min_leaf_size=1, seed=0)
    class_indices = np.arange(200) % 3
    intercepts, contributions = forest.compute_contributions(features, class_indices)
    expected = forest.predict(features)[np.arange(200), class_indices]
    assert intercepts + contributions.sum(axis=1) == pytest.approx(expected, abs=1e-12)
    assert list_top_features(list("abcdef"), forest.importances)[0][0] == "a"


@pytest.mark.parametrize("matrix_type", [np.array, sparse.csr_array])
def test_fit_forest_ignores_unlabeled_rows(matrix_type):
    features, _, labels = generate_data(800, missing_rate=0)
    visible_labels = np.where((np.arange(800) < 600) & (labels != 1), labels, np.nan)
    forest = fit_forest(features, visible_labels, 3, tree_count=10, min_leaf_size=1, seed=0)
    proportions = forest.predict(matrix_type(features[600:]))
    assert not proportions[:, 1].any()
    assert (proportions.argmax(axis=1) == labels[600:])[labels[600:] != 1].mean() > 0.9
    refitted = fit_forest(features, visible_labels, 3, tree_count=10, min_leaf_size=1, seed=0)
    assert np.array_equal(refitted.thresholds, forest.thresholds)


def test_fit_forest_splits_on_missing_values():
    features = np.array([[np.nan], [1.0], [2.0], [np.nan]] * 10)
    forest = fit_forest(
        features, np.isnan(features[:, 0]) * 5.0, 0, tree_count=5, min_leaf_size=1, seed=0
    )
    assert forest.predict(features[:3]).tolist() == [5, 0, 0]


def test_forest_import_does_not_load_scikit_learn():
    code = "import sys, lookalike.models.forest; sys.exit('sklearn' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code]).returncode == 0


def test_fit_forest_splits_exactly_the_nodes_above_node_size():
    rng = np.random.default_rng(0)
    features, labels = rng.normal(size=(114, 6)), rng.normal(size=114)
    forest = fit_forest(features, labels, 0, tree_count=20, node_size=5, seed=0)
    is_leaf = forest.split_features < 0
    sizes = np.zeros(len(is_leaf))
    sizes[is_leaf] = forest.leaf_sizes
    for node in np.flatnonzero(~is_leaf)[::-1]:
        sizes[node] = sizes[forest.children[node]].sum()
    assert sizes[~is_leaf].min() == 6
    assert sizes[is_leaf].min() == 1
    assert (sizes[is_leaf] > 5).mean() < 0.01  # only a single row that was drawn that often
