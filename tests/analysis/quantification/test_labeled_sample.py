"""Drawing a sample to label, and prediction-powered inference from its labels."""

import json

import numpy as np
import polars as pl
import pytest
from scipy import stats
from synthetic import generate_labeled_authors

from lookalike import LookalikeError
from lookalike.analysis.quantification.options import AudienceOptions
from lookalike.analysis.quantification.prediction_powered import estimate_with_labels
from lookalike.analysis.quantification.sampling import draw_sample
from lookalike.io.options import ReadOptions
from lookalike.io.reader import read_batches

POSTS, LABELS = generate_labeled_authors(300, 1, seed=4)
POSTS = POSTS.with_columns(forum=pl.Series(["large"] * 270 + ["small"] * 30))


def test_estimate_with_constant_predictions_equals_labels_alone():
    labels = 1.0 * (np.arange(50) < 15)
    arguments = labels, np.full(50, 0.9), np.ones(50), 0.9, 1e9
    share, mean = (estimate_with_labels(*arguments, flag) for flag in (True, False))
    assert share[:3] == pytest.approx(
        [0.3, *stats.binomtest(15, 50).proportion_ci(0.95, "wilson")], 1e-4
    )
    assert mean[1:3] == pytest.approx(stats.t.interval(0.95, 49, 0.3, stats.sem(labels)))
    assert share.labels_to_halve == pytest.approx(150, abs=1)


def test_estimate_equals_regression_line_at_group_prediction():
    predictions, noise = np.random.default_rng(0).normal(size=(2, 60))
    labels, weights = 3 + 2 * predictions + noise, np.linspace(1, 3, 60)
    expected = np.polyval(np.polyfit(predictions, labels, 1, w=np.sqrt(weights)), 0.4)
    estimate = estimate_with_labels(labels, predictions, weights, 0.4, 100, False)
    assert estimate.value == pytest.approx(expected)
    assert estimate.labels_to_halve is None


@pytest.mark.parametrize("share", [0.2, 0.5])
@pytest.mark.parametrize("is_weighted", [False, True])
def test_estimate_keeps_coverage_with_biased_model(share, is_weighted):
    rng, is_covered, widths = np.random.default_rng(0), [], []
    for _ in range(1000):
        labels = 1.0 * (rng.random(800) < share)
        scores, weights = (
            5 + labels + rng.normal(0, 0.5, 800),
            1 + is_weighted * 2 * rng.random(800),
        )
        group = np.average(scores, weights=weights), weights.sum() ** 2 / (weights @ weights)
        _, low, high, _ = estimate_with_labels(labels[:60], scores[:60], weights[:60], *group, True)
        is_covered.append(low <= share <= high)
        widths.append(high - low)
    assert 0.93 <= np.mean(is_covered) <= 0.98
    assert np.mean(widths) < 0.9 * 2 * 1.96 * np.sqrt(share * (1 - share) / 60)


def test_labels_to_halve_halves_the_interval():
    predictions, noise = np.random.default_rng(0).normal(size=(2, 20_000))

    def estimate_from(count):
        sample = (predictions + noise)[:count], predictions[:count], np.ones(count)
        return estimate_with_labels(*sample, predictions.mean(), 20_000, False)

    first = estimate_from(1000)
    second = estimate_from(1000 + first.labels_to_halve)
    assert (second.high - second.low) / (first.high - first.low) == pytest.approx(0.5, abs=0.03)


def test_audience_follows_labels_that_contradict_the_model(profiler):
    sample = LABELS.select("author", Age=pl.col("age") + 20, remark=pl.lit(1))[::3]
    result = profiler.audience(POSTS, by="forum", labeled_sample=sample)
    large, small = result.groups
    age = large["targets"]["age"]["mean"]
    assert age["low"] < LABELS["age"][:270].mean() + 20 < age["high"] < age["low"] + 6
    assert large["methods"] == {"drink": "topic-shift", "age": "labeled-sample"}
    assert (small["labeled"], small["methods"]["age"]) == ({"age": 10}, "topic-shift")
    assert "Too few labels for age in 1 group (small)" in repr(result)
    assert "Angelopoulos" in result.methods.text


@pytest.mark.parametrize(
    ("sample", "message"),
    [
        pytest.param(LABELS.select("author", height="age"), "no label for any target", id="column"),
        pytest.param(LABELS.select("author", drink=pl.lit("")), "no label for any", id="blank"),
        pytest.param(LABELS.with_columns(drink=pl.lit("milk")), "'milk' for drink", id="class"),
        pytest.param(LABELS.with_columns(pl.col("author") + "x"), "no author of the", id="ids"),
    ],
)
def test_audience_rejects_unusable_sample(profiler, sample, message):
    with pytest.raises(LookalikeError, match=message):
        profiler.audience(POSTS[:5], labeled_sample=sample)


def test_draw_sample_is_proportional_and_independent_of_order(profiler):
    sample = profiler.draw_sample(POSTS, 50, by="forum")
    assert sample.columns == ["author", "forum", "drink", "age"]
    assert dict(sample["forum"].value_counts().iter_rows()) == {"large": 45, "small": 5}
    batches = read_batches(POSTS.reverse(), ReadOptions(by="forum"), 10_000)
    assert draw_sample(profiler.router, batches, AudienceOptions(["forum"]), 50, 0).equals(sample)
    assert not profiler.draw_sample(POSTS, 50, by="forum", seed=1).equals(sample)


def test_draw_sample_lists_each_predicted_author_once(profiler):
    extra = pl.DataFrame({"author": ["empty"], "text": [""], "forum": ["large"]})
    posts = pl.concat([POSTS[:3], POSTS[:3].with_columns(forum=pl.lit("other")), extra])
    authors = profiler.draw_sample(posts, 50, by="forum")["author"]
    assert sorted(authors) == POSTS["author"][:3].to_list()


def test_audience_command_reads_back_the_sample_that_it_draws(profiler, run, tmp_path):
    model, posts, sample = (tmp_path / name for name in ("m.lookalike", "posts.csv", "sample.csv"))
    profiler.save(model)
    POSTS.write_csv(posts)
    assert run("audience", posts, "-m", model, "--sample", "30", "-o", sample).status == 0
    drawn = pl.read_csv(sample).drop("drink").join(LABELS.drop("age"), on="author")
    drawn.with_columns(pl.col("drink").str.to_uppercase()).write_csv(sample)
    outcome = run("audience", posts, "-m", model, "--labeled-sample", sample, "--json")
    (group,) = json.loads(outcome.out)["groups"]
    assert group["labeled"] == {"drink": 30}
    assert group["targets"]["drink"]["tea"]["value"] == pytest.approx(0.5, abs=0.05)
    assert "halve the interval of drink" in outcome.err
    overwriting = run("audience", posts, "-m", model, "--labeled-sample", sample, "-o", sample)
    assert "would be overwritten" in overwriting.err
