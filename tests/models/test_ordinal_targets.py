"""Ordinal targets in each kind of model."""

import numpy as np
import polars as pl
import pytest
from scipy.special import softmax

import lookalike
from lookalike.models.forest_training import fit_forest
from lookalike.models.przybyla2015.linear import LinearPredictor

LEVELS = ["never", "rarely", "often", "always"]


def simulate_levels(size):
    """Return features, levels and true probabilities from an adjacent-category logit model."""
    rng = np.random.default_rng(0)
    features = rng.normal(size=(size, 3))
    logits = np.outer(features @ [1.5, -0.5, 0], np.arange(4)) + np.array([0, 1, 1, 0])
    levels = (logits + rng.gumbel(size=logits.shape)).argmax(axis=1)
    return features, levels.astype(float), softmax(logits, axis=1)


def assert_stochastically_ordered(probabilities):
    """Assert that P(level <= k) falls for every k as the expected level rises."""
    cumulative = probabilities[np.argsort(probabilities @ np.arange(4))].cumsum(axis=1)
    assert (np.diff(cumulative, axis=0) < 1e-6).all()


def test_linear_predictor_recovers_ordinal_probabilities():
    features, levels, expected = simulate_levels(3000)
    probabilities = LinearPredictor.fit(features, levels, 4, is_ordinal=True).predict(features)
    assert np.abs(probabilities - expected).mean() < 0.015
    assert_stochastically_ordered(probabilities)


def test_ordinal_forest_predicts_level_probabilities():
    features, levels, expected = simulate_levels(1200)
    levels[1000:] = np.nan
    forest = fit_forest(features, levels, 4, tree_count=30, node_size=30, seed=0, is_ordinal=True)
    probabilities = forest.predict(features[1000:])
    assert probabilities.sum(axis=1) == pytest.approx(1)
    baseline_error = np.abs(expected.mean(axis=0) - expected).mean()
    assert np.abs(probabilities - expected[1000:]).mean() < baseline_error / 2


def test_auto_model_keeps_the_order_in_its_file_and_predictions(tmp_path):
    rng = np.random.default_rng(0)
    levels = np.arange(120) % 4
    texts = [
        " ".join(np.where(rng.random(40) < 0.1 + level / 5, "run", rng.choice([*"abcdefgh"], 40)))
        for level in levels
    ]
    frame = pl.DataFrame({"author": range(120), "text": texts, "y": np.array(LEVELS)[levels]})
    profiler = lookalike.Profiler(settings={"prior": "none"}, lookalike=False)
    profiler.fit(frame, target="y:ordinal", lang="en").save(tmp_path / "model.lookalike")
    profiler = lookalike.load(tmp_path / "model.lookalike")
    assert profiler.describe()["targets"] == {"y": {"kind": "ordinal", "classes": LEVELS}}
    probabilities = profiler.predict(frame, lang="en").select("^y_p_.*$")
    assert probabilities.columns == [f"y_p_{level}" for level in LEVELS]
    assert_stochastically_ordered(probabilities.to_numpy())
    scores = lookalike.evaluate(frame, model=profiler, lang="en").scores["test"]["targets"]["y"]
    assert min(scores["spearman"]["value"], scores["weighted_kappa"]["value"]) > 0.7
