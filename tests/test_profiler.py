"""Tests of training and prediction through `Profiler`."""

import numpy as np
import polars as pl
import pytest
from polars.testing import assert_frame_equal
from synthetic import generate_labeled_authors

import lookalike

POSTS, LABELS = generate_labeled_authors(80)
NEW_POSTS, NEW_LABELS = generate_labeled_authors(40, seed=1)


@pytest.fixture(scope="module")
def profiler():
    return lookalike.Profiler().fit(POSTS, labels=LABELS)


def build_posts(**texts):
    return pl.DataFrame({"author": list(texts), "text": list(texts.values())})


def test_fit_learns_categorical_and_numeric_targets(profiler):
    profiles = profiler.predict(NEW_POSTS)
    assert profiles.columns == [
        *("author", "status", "language", "words"),
        *("drink", "drink_p_coffee", "drink_p_tea", "age", "age_low", "age_high"),
        "domain_shift",
    ]
    assert profiles["drink"].to_list() == NEW_LABELS["drink"].to_list()
    assert (profiles["age"] - NEW_LABELS["age"]).abs().mean() < 7  # a constant gets 12.5
    assert NEW_LABELS["age"].is_between(profiles["age_low"], profiles["age_high"]).mean() > 0.75


def test_fit_ignores_label_column_order():
    labels = LABELS.with_columns(
        stage=pl.when(pl.col("age") < 40).then(pl.lit("early")).otherwise(pl.lit("late")),
        savings=pl.col("age") % 20 + pl.col("age") / 2,
    )
    original, reordered = (
        lookalike.Profiler().fit(POSTS, labels=table).predict(NEW_POSTS)
        for table in (labels, labels.select(labels.columns[::-1]))
    )
    assert_frame_equal(original, reordered, check_column_order=False, rel_tol=1e-3, abs_tol=1e-3)


def test_predict_ignores_other_authors_and_order(profiler):
    expected = profiler.predict(NEW_POSTS)
    shuffled = profiler.predict(
        pl.concat([NEW_POSTS, POSTS]).sample(fraction=1, shuffle=True, seed=0)
    )
    assert_frame_equal(
        expected.select("author").join(shuffled, on="author", maintain_order="left"),
        expected,
        check_exact=True,
    )
    assert_frame_equal(profiler.predict(NEW_POSTS.tail(6)), expected.tail(1), check_exact=True)


def test_fit_ignores_author_order(profiler):
    retrained = lookalike.Profiler().fit(
        POSTS.sort("author", descending=True, maintain_order=True), labels=LABELS
    )
    assert_frame_equal(retrained.predict(NEW_POSTS), profiler.predict(NEW_POSTS), check_exact=True)


def test_predict_returns_row_and_status_for_every_author(profiler):
    german = "Ich habe heute nicht viel Zeit und das ist auch nicht gut für mich"
    profiles = profiler.predict(build_posts(z="", y="ok", x=german, w="the kettle " * 50))
    assert profiles.select("author", "status", "language", "words").rows() == [
        ("z", "empty", None, 0),
        ("y", "short", "en", 1),
        ("x", "other_language", "de", 14),
        ("w", "ok", "en", 100),
    ]
    assert profiles["drink"].is_null().to_list() == [True, False, True, False]
    assert profiles["age_low"].is_null().to_list() == [True, False, True, False]
    short_profile = profiles.row(1, named=True)
    assert short_profile["drink_p_tea"] == pytest.approx(0.5, abs=0.15)
    assert 15 <= short_profile["age_low"] < 25 < 55 < short_profile["age_high"] <= 65


def test_fit_accepts_missing_labels_and_rare_classes():
    row = pl.int_range(pl.len())
    labels = LABELS.with_columns(
        age=pl.when(row % 3 > 0).then("age"),
        drink=pl.when(row < 3).then(pl.lit("water")).otherwise("drink"),
    )
    profiler = lookalike.Profiler().fit(POSTS, labels=labels)
    profiles = profiler.predict(NEW_POSTS)
    assert profiler.describe()["authors"] == 80
    assert profiles["drink"].to_list() == NEW_LABELS["drink"].to_list()
    assert 0 < profiles["drink_p_water"].max() < 0.3
    assert profiles["age"].min() >= 15


def test_fit_returns_baseline_and_warns_for_random_labels(caplog):
    coins = np.random.default_rng(0).permutation(["heads", "tails"] * 40)
    profiler = lookalike.Profiler().fit(POSTS, labels=LABELS.select("author", coin=coins))
    assert "does not clearly beat its baseline for: coin" in caplog.text
    assert (profiler.predict(NEW_POSTS)["coin_p_heads"] - 0.5).abs().mean() < 0.05


@pytest.mark.parametrize(
    ("labels", "message"),
    [
        (LABELS.head(3).select("author", age=pl.col("age") + 0.5), "Only 3 people"),
        (LABELS.select("author", status="drink"), "two columns named 'status'"),
    ],
)
def test_fit_rejects_untrainable_labels(labels, message):
    with pytest.raises(lookalike.LookalikeError, match=message):
        lookalike.Profiler().fit(POSTS, labels=labels)


def test_fit_accepts_minimum_corpus_size():
    profiler = lookalike.Profiler().fit(
        build_posts(a="x", b="y", c="z", d="w", e="v", f="u"),
        labels=pl.DataFrame({"author": list("abcdef"), "side": list("lllrrr")}),
    )
    assert profiler.predict(build_posts(e="x"))["side_p_l"].item() == pytest.approx(0.5, abs=0.1)


@pytest.mark.parametrize(
    ("method", "option"),
    [
        ("fit", "by"),
        ("predict", "by"),
        ("predict", "misspelled"),
        ("explain", "by"),
        ("audience", "misspelled"),
    ],
)
def test_profiler_rejects_option_without_effect(profiler, method, option):
    with pytest.raises(lookalike.LookalikeError, match=f"{option}= does not apply"):
        getattr(profiler, method)(POSTS, **{option: "forum"})


@pytest.mark.parametrize("options", [{}, {"target": "age", "missing": "-99"}])
def test_predict_and_extract_features_keep_label_column(profiler, options):
    options = {"labels": NEW_LABELS.rename({"drink": "order"}), "keep": "order", **options}
    expected = NEW_LABELS["drink"].to_list()
    assert profiler.predict(NEW_POSTS, **options)["order"].to_list() == expected
    assert lookalike.extract_features(NEW_POSTS, terms=0, **options)["order"].to_list() == expected


def test_audience_groups_by_label_column(profiler):
    labels = NEW_LABELS.select("author", order="drink")
    joined = NEW_POSTS.join(labels, on="author", maintain_order="left")
    assert_frame_equal(
        profiler.audience(NEW_POSTS, labels=labels, by="order").table(),
        profiler.audience(joined, by="order").table(),
    )


def test_explain_does_not_read_labels_file_as_posts(profiler, tmp_path):
    build_posts(a="the kettle").write_csv(tmp_path / "posts.csv")
    labels = pl.DataFrame({"author": ["a", "b"], "text": "a comment", "side": ["l", "r"]})
    labels.write_csv(labels_path := tmp_path / "people.csv")
    assert len(list(profiler.explain_each(tmp_path, labels=labels_path))) == 1


def test_fit_excludes_kept_column_from_targets():
    profiler = lookalike.Profiler().fit(POSTS, labels=LABELS, keep="age")
    assert list(profiler.describe()["targets"]) == ["drink"]
