"""A target's result depends neither on the other targets nor much on the seed."""

import numpy as np
import polars as pl
import pytest
from synthetic import generate_labeled_authors

import lookalike

NO_PRIOR = {"prior": "none"}


def generate_survey(author_count):
    """Return posts and labels, of which `mood` is a noisy age and is missing for some authors."""
    posts, labels = generate_labeled_authors(author_count)
    noise = np.random.default_rng(0).normal(0, 35, author_count)
    is_known = pl.int_range(pl.len()) % 7 > 0
    return posts, labels.with_columns(mood=pl.when(is_known).then(pl.col("age") + noise))


def get_values(score):
    return {name: metric["value"] for name, metric in score["targets"]["mood"].items()}


def test_fit_gives_same_result_with_other_targets():
    posts, labels = generate_survey(40)
    alone, together = (
        lookalike.Profiler().fit(posts, labels=labels, target=targets)
        for targets in (["mood"], ["drink", "age", "mood"])
    )
    expected = together.model.validation["new_people"]["targets"]["mood"]["r"]
    assert alone.model.validation["new_people"]["targets"]["mood"]["r"] == pytest.approx(
        expected, abs=1e-4
    )
    assert alone.predict(posts)["mood"].to_numpy() == pytest.approx(
        together.predict(posts)["mood"].to_numpy(), abs=0.01
    )
    assert (alone.describe()["authors"], together.describe()["authors"]) == (34, 40)


def test_evaluate_gives_same_metrics_with_other_targets():
    posts, labels = generate_survey(30)
    alone, together = (
        lookalike.evaluate(posts, labels=labels, target=targets, settings=NO_PRIOR, folds=2)
        for targets in (["mood"], ["drink", "mood"])
    )
    assert alone["repeats"] > 1
    assert get_values(alone["new_people"]) == pytest.approx(
        get_values(together["new_people"]), abs=1e-3
    )


def test_fit_finds_people_from_unlisted_labels():
    posts, labels = generate_labeled_authors(40)
    # Two authors have the same posts and the same drink, and only their ages tell them apart.
    copy = posts.head(6).with_columns(author=pl.lit("copy"))
    labels = pl.concat(
        [labels, labels.head(1).with_columns(author=pl.lit("copy"), age=pl.col("age") + 1)]
    )
    profiler, posts = lookalike.Profiler(settings=NO_PRIOR), pl.concat([posts, copy])
    assert profiler.fit(posts, labels=labels.drop("age")).describe()["people"] == 40
    assert profiler.fit(posts, labels=labels, target="drink").describe()["people"] == 41


def test_fit_gives_similar_correlation_for_any_seed():
    posts, labels = generate_survey(150)
    profilers = (lookalike.Profiler(settings=NO_PRIOR, seed=seed) for seed in range(4))
    models = [profiler.fit(posts, labels=labels, target="mood").model for profiler in profilers]
    assert np.ptp([get_values(model.validation["new_people"])["r"] for model in models]) < 0.02
