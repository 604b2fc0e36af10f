import numpy as np
import pytest
from scipy import sparse
from scipy.spatial.distance import cdist
from sklearn.linear_model import LogisticRegression
from sklearn.preprocessing import scale

from lookalike.io.corpus import Target
from lookalike.models.conformal import ConformalInterval
from lookalike.models.przybyla2015.features import AuthorFeatures
from lookalike.models.przybyla2015.first_stage import GroupForest, NearestNeighbor
from lookalike.models.przybyla2015.linear import LinearPredictor
from lookalike.models.przybyla2015.stage_selector import StageSelector, find_best_threshold
from lookalike.models.przybyla2015.training import get_fixed_thresholds
from lookalike.models.registry import parse_settings

NAN, INF = np.nan, np.inf


def build_selector(interval):
    return StageSelector(-1, interval, np.empty(0), np.zeros(1))


def build_features(dense, counts):
    return AuthorFeatures(
        np.array(dense, dtype=float), sparse.csr_array(np.array(counts, np.int32))
    )


def test_nearest_neighbor_matches_worked_example():
    references = build_features([[0], [20], [NAN]], [[3], [0], [50]])  # the mean is 10
    stage = NearestNeighbor.fit(references, np.array([[1.0], [2.0], [3.0]]))
    matches = stage.find_matches(build_features([[4], [NAN], [13]], [[0], [44], [24]]))
    assert matches.labels.ravel().tolist() == [1, 3, 1]
    assert -matches.similarity == pytest.approx([5, 6, (13**2 + 21**2) ** 0.5])


def test_compute_distances_is_euclidean_over_frequent_and_rare_lemmas():
    rng = np.random.default_rng(0)
    dense, counts = rng.normal(size=(9, 3)), rng.poisson(0.5, (9, 700))
    counts[0, 0] = 100_000  # its square overflows int32
    features, rows = build_features(dense, counts), np.hstack([dense, counts])
    distances = NearestNeighbor.fit(features, np.zeros((9, 1))).compute_distances(features)
    assert distances == pytest.approx(cdist(rows, rows))


def test_group_forest_treats_missing_labels_as_equal():
    labels = np.array([[0, NAN], [0, 0.5], [1, 0.5]] * 8)
    features = build_features([[NAN]] * 24, np.tile(np.eye(3), (8, 1)))
    stage = GroupForest.fit(features, labels, tree_count=10, seed=0)
    matches = stage.find_matches(features[:3])
    assert len(stage.labels) == 3
    assert np.array_equal(matches.labels, labels[:3], equal_nan=True)
    assert matches.similarity.tolist() == [1, 1, 1]


@pytest.mark.parametrize(
    ("stage", "language", "settings", "expected"),
    [
        ("forest", "en", {}, [0.12, 0.12]),
        ("neighbour", "es", {}, [-90, -INF]),
        ("neighbour", "it", {}, [-INF, -INF]),
        ("neighbour", "nl", {}, [-INF, -INF]),
        ("neighbour", "de", {}, None),
        ("neighbour", "es", {"d_max": 40}, [-40, -40]),
        ("neighbour", "en", {"d_max": "Always"}, [-INF, -INF]),
        ("neighbour", "it", {"d_max": "tuned"}, None),
        ("forest", "es", {"p_min": "tuned"}, None),
    ],
)
def test_get_fixed_thresholds_follows_settings(stage, language, settings, expected):
    targets = [Target("gender", ("f", "m")), Target("age_group", ("a", "b"))]
    parsed = parse_settings("przybyla2015", settings)
    assert get_fixed_thresholds(stage, language, parsed, targets) == expected


@pytest.mark.parametrize(
    ("gains", "expected"),
    [
        pytest.param([-1, 1, -1, 3], 0.625, id="most similar only"),
        pytest.param([-1, 2, -1, 3], 0.125, id="includes a negative gain"),
        pytest.param([1, 1, 1, 1], -INF, id="always"),
        pytest.param([0, 0, 0, -1], INF, id="never"),
    ],
)
def test_find_best_threshold_maximizes_total_gain(gains, expected):
    assert find_best_threshold(np.array([0, 0.25, 0.5, 0.75]), np.array(gains)) == expected


def test_selector_gives_copied_class_its_bin_accuracy():
    # The 25 less similar matches are all wrong, and the 25 more similar ones all correct.
    samples = (np.zeros(50), np.arange(50.0), np.repeat([1.0, 0.0], 25), np.arange(50))
    selector = build_selector(ConformalInterval(0, 0, 1)).fit_bins(
        Target("t", ("a", "b")), *samples
    )
    fallback = np.tile([0.3, 0.7], (4, 1))
    predictions = selector.predict(fallback, np.array([0, 0, 0, NAN]), np.array([40, 10, -1, 40]))
    assert predictions.value[:, 0] == pytest.approx([26 / 27, 0.501, 0.3, 0.3])
    assert predictions.value.sum(axis=1) == pytest.approx(1)


def test_selector_gives_copied_value_its_bin_interval():
    samples = (np.zeros(50), np.arange(50.0), np.repeat([4.0, 1.0], 25), np.arange(50))
    selector = build_selector(ConformalInterval(2, -9, 9)).fit_bins(Target("t"), *samples)
    predictions = selector.predict(np.zeros(3), np.full(3, 3.0), np.array([40, 10, -5]))
    assert predictions.value.tolist() == [3, 3, 0]
    assert predictions.high == pytest.approx([4, 7, 2], rel=1e-5)


@pytest.mark.parametrize("present_classes", [[0, 2], [0, 1, 3]])
def test_linear_predictor_matches_scikit_learn(present_classes):
    rng = np.random.default_rng(0)
    rows = rng.normal(5, 3, (60, 3))
    labels = np.array(present_classes, dtype=float)[
        np.argsort(np.argsort(rows[:, 0])) * len(present_classes) // 60
    ]
    model = LinearPredictor.fit(rows, labels, 4)
    expected = LogisticRegression().fit(scale(rows), labels).predict_proba(scale(rows))
    assert model.predict(rows)[:, present_classes] == pytest.approx(expected, abs=1e-6)
    # The intercept is the prediction at the feature means.
    intercepts, _ = model.compute_contributions(rows, np.zeros(60, dtype=int))
    assert intercepts == pytest.approx(model.predict(np.full((1, 3), NAN))[0, 0], abs=1e-6)
