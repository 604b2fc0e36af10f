"""Audience estimation, from a fitted profiler to the command's output."""

import json

import numpy as np
import polars as pl
import pytest
from synthetic import generate_labeled_authors

import lookalike
from lookalike.analysis.quantification.error_model import ErrorModel
from lookalike.analysis.quantification.groups import estimate_audience
from lookalike.analysis.quantification.label_shift import NumericAccumulator
from lookalike.analysis.quantification.options import AudienceOptions
from lookalike.analysis.quantification.sums import GroupRows
from lookalike.io.options import ReadOptions
from lookalike.io.reader import read_batches
from lookalike.models.persistence.format_v1 import migrate_errors

TEA = "the kettle was on and we have a scone with the teapot in the garden"
FINNISH = "Tänään on ollut todella kaunis päivä, ja kävimme yhdessä järven rannalla uimassa. " * 9


# The correction for 5 words is fitted on excerpts only, so its interval is wider.
@pytest.mark.parametrize(("word_count", "max_width"), [(5, 0.4), (60, 0.2)])
def test_audience_corrects_label_shift_at_any_length(profiler, word_count, max_width):
    posts, labels = generate_labeled_authors(4000, 1, word_count, seed=1)
    is_kept = (pl.col("age") < 30) & ((pl.col("drink") == "tea") | (pl.int_range(4000) % 9 == 0))
    labels = labels.filter(is_kept)
    posts = posts.join(labels, on="author", how="semi")
    (group,) = profiler.audience(posts, lang="en", assume="label-shift")["groups"]
    tea, age = group["targets"]["drink"]["tea"], group["targets"]["age"]["mean"]
    assert tea["low"] < (labels["drink"] == "tea").mean() < tea["high"] < tea["low"] + max_width
    assert age["low"] < labels["age"].mean() < age["high"] < age["low"] + 100 * max_width
    assert abs(age["value"] - labels["age"].mean()) < abs(age["raw"] - labels["age"].mean())
    assert age["raw"] == pytest.approx(profiler.predict(posts, lang="en")["age"].mean())


def test_audience_returns_wide_interval_for_one_author(profiler):
    result = profiler.audience(pl.DataFrame({"author": ["a"], "text": [TEA]}))
    table = result.table().filter(target="drink")
    assert (table["high"] - table["low"]).min() > 0.8


def test_audience_returns_wide_intervals_for_random_labels():
    posts, labels = generate_labeled_authors(100)
    rng = np.random.default_rng(7)
    labels = labels.select("author", coin=rng.choice(["h", "t"], 100), noise=rng.random(100))
    profiler = lookalike.Profiler(lookalike=False).fit(posts, labels=labels)
    result = profiler.audience(generate_labeled_authors(2000, 2, seed=1)[0])
    table = result.table()
    assert "cannot tell coin in this input" in repr(result)
    assert "labeled_sample=" in repr(result)
    assert (table["high"] - table["low"]).min() > 0.8


def test_audience_counts_every_author_in_each_of_their_groups(profiler):
    rows = [("a", TEA, "x"), ("a", TEA, "x"), ("a", "mug", "y"), ("b", TEA, "x"), ("c", TEA, None)]
    rows += [("empty", "", "x"), ("finnish", FINNISH, "z")]
    posts = pl.DataFrame(rows, schema=["author", "text", "forum"], orient="row")
    result = profiler.audience(posts, by="forum")
    groups = {group["group"]: group for group in result.groups}
    author_counts = {name: group["authors"] for name, group in groups.items()}
    assert author_counts == {"x": 2, "y": 1, "z": 1, None: 2}
    assert groups["y"]["targets"]["drink"]["tea"]["raw"] == 1  # from all of a's text
    assert groups["z"]["targets"]["age"]["mean"]["value"] is None
    assert "1 with no text, 1 with another language" in repr(result)
    assert "<svg" in result._repr_html_()


def test_estimate_audience_is_independent_of_batch_size_and_order(profiler):
    posts = generate_labeled_authors(90, 2, seed=2)[0].with_columns(forum=pl.int_range(180) % 7)
    expected = profiler.audience(posts, by="forum").table()
    batches = read_batches(posts.reverse(), ReadOptions(by="forum"), 2000)
    actual = estimate_audience(profiler.router, batches, AudienceOptions(["forum"])).table()
    assert actual[:, :5].equals(expected[:, :5])
    assert actual[:, 5:].to_numpy() == pytest.approx(expected[:, 5:].to_numpy())


def test_numeric_accumulator_combines_models_with_different_units():
    # Both models predict the midpoint of their label mean and the true value, 40.
    state = {"bin_word_counts": [9], "word_count_range": [9, 9], "prediction_variance": [0]}
    state |= {"slope": [0.5], "offsets": [[0]], "parameter_covariance": np.zeros((1, 1, 2, 2))}
    state |= {"domain_shift_covariance": np.zeros((1, 1, 2, 2))}
    accumulator = NumericAccumulator()
    groups, word_counts = np.zeros(9999, dtype=int), np.full(9999, 9)
    for mean, std, low, high in [(20, 5, 10, 30), (50, 12, 20, 70)]:
        statistics = {"mean": mean, "std": std, "min": low, "max": high}
        errors = ErrorModel.from_state(state | {"label_statistics": statistics})
        values = np.full((9999, 1), (mean + 40) / 2)
        accumulator.add_rows(GroupRows(groups, values, word_counts, np.ones(9999)), errors)
    value, _, _ = accumulator.estimate_groups(np.array([2 * 9999]), (10, 70))[0, 0]
    assert value == pytest.approx(40, abs=0.02)


def test_migrate_errors_returns_current_state():
    shifts = [[[[0.5, 0], [0, 1]]] * 2]  # log likelihood ratios with the variance 0.5 / 0.25^2 = 8
    categorical = {"slope": [1], "offsets": [[0, 0]], "doubts": [3], "drifts": shifts, "noise": [5]}
    categorical |= {"words": [6], "tried_words": [7, 8]}
    numeric = categorical | {
        "offsets": [2],
        "drifts": [4],
        "centre": 30,
        "unit": 9,
        "span": [13, 70],
    }
    drink, age = map(
        ErrorModel.from_state, migrate_errors({"drink": categorical, "age": numeric}).values()
    )
    assert [field.item() for field in age.bins] == [1, 2, 3, 4, 5]
    assert (age.bin_word_counts, age.word_count_range) == ([6], [7, 8])
    assert age.label_statistics == {"mean": 30, "std": 9, "min": 13, "max": 70}
    assert (age.effects.label_means, age.effects.label_variances) == ([30], [81])
    assert drink.label_statistics == {}
    # d^2 + d^4 / 4 = 8 gives d^2 = 4, and the sensitivity is (d^2 / 4) / (1 + d^2 / 4).
    assert drink.effects.sensitivities[0] == pytest.approx([0.5, 0.5])


def test_audience_command_writes_json_csv_and_report(profiler, run, tmp_path):
    model, posts, report = tmp_path / "m.lookalike", tmp_path / "posts.csv", tmp_path / "r.html"
    profiler.save(model)
    generate_labeled_authors(20, seed=3)[0].with_columns(f=pl.lit("<b>=")).write_csv(posts)
    outcome = run("audience", posts, "-m", model, "--by", "f", "--json", "--report", report)
    assert json.loads(outcome.out) == profiler.audience(posts, by="f").to_dict()
    assert "<svg" in report.read_text()
    assert "<b>" not in report.read_text()
    lines = run("audience", posts, "-m", model).out.splitlines()
    assert lines[0] == "group,authors,target,answered,class,raw,value,low,high"
    assert lines[1].startswith("all,20,drink,20,coffee,0.5,")
    failure = run("audience", posts, "-m", model, "--by", "forum")
    assert failure.status == 2
    assert "no column 'forum'" in failure.err
