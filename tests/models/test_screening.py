"""What training leaves out for lack of people, and what the model file then holds."""

import stat
import zipfile

import numpy as np
import polars as pl
import pytest
from synthetic import generate_labeled_authors

import lookalike
from lookalike.models.screening import screen_labels, select_languages


def make_labels(**columns):
    labels = pl.DataFrame(columns)
    return labels.select(pl.int_range(len(labels)).cast(pl.String).alias("author"), pl.all())


def test_screen_labels_counts_people_not_ids(caplog):
    labels = make_labels(y=list("aaabbbccc"))
    screened = screen_labels(labels, np.array([0, 1, 2, 3, 4, 5, 6, 6, 7]))
    assert screened["y"].to_list() == [*"aaabbb", None, None, None]
    assert "'c' (2 people)" in caplog.text


@pytest.mark.parametrize(
    ("values", "message"),
    [
        (list("aaaaaa"), "only one class, a"),
        (list("aaaaab"), "only one class, a"),
        (list("abcdef"), "no class of 3 people"),
        ([2.5] * 6, "only one value, 2.5"),
        ([1.0, 2.0, 3.0, None, None, None], "Only 3 people"),
    ],
)
def test_screen_labels_drops_untrainable_target(values, message, caplog):
    labels = make_labels(good=list("aaabbb"), bad=values)
    assert screen_labels(labels, np.arange(6)).columns == ["author", "good"]
    assert message in caplog.text
    with pytest.raises(lookalike.LookalikeError, match=message):
        screen_labels(labels.drop("good"), np.arange(6))


@pytest.mark.parametrize(
    ("counts", "expected"),
    [
        ({"de": 9, "en": 120}, ["en"]),
        ({"de": 10, "en": 120}, ["en", "de"]),
        ({"de": 1, "en": 6, "es": 5, None: 20}, ["en", "es"]),
    ],
)
def test_select_languages_requires_enough_people(counts, expected):
    languages = pl.Series([code for code, count in counts.items() for _ in range(count)])
    assert select_languages(languages, np.arange(len(languages))) == expected


@pytest.fixture(scope="module")
def model_path(tmp_path_factory):
    """A model of a corpus with a rare class, a constant column and one German author."""
    posts, labels = generate_labeled_authors()
    text = "ich habe das nicht mit dem Hund gemacht und wir sind auch noch da"
    posts = pl.concat([posts.select("author", "text"), pl.DataFrame({"author": "x", "text": text})])
    german_labels = pl.DataFrame({"author": "x", "drink": "absinthe", "age": 30})
    labels = pl.concat([labels, german_labels], how="diagonal").with_columns(wave=pl.lit("first"))
    path = tmp_path_factory.mktemp("screening") / "model.lookalike"
    profiler = lookalike.Profiler(settings={"prior": "none"}, lookalike=False, seed=7)
    profiler.fit(posts, labels=labels).save(path)
    return path


def test_saved_model_omits_rare_class_and_constant_target(model_path):
    with zipfile.ZipFile(model_path) as archive:
        assert not any(b"absinthe" in archive.read(name) for name in archive.namelist())
    description = lookalike.load(model_path).describe()
    assert "wave" not in description["targets"]
    assert description["authors"] == 61


def test_predict_skips_language_of_one_training_author(model_path):
    text = "wir sind heute nicht mit dem Zug gefahren und ich habe auch noch Zeit"
    profiles = lookalike.load(model_path).predict(pl.DataFrame({"author": "a", "text": text}))
    assert profiles["status"].to_list() == ["other_language"]


def test_model_without_lookalike_step_is_private(model_path):
    assert lookalike.load(model_path).describe()["private"]
    assert stat.S_IMODE(model_path.stat().st_mode) == 0o600


def test_fit_after_load_keeps_training_options(model_path, study):
    description = lookalike.load(model_path).fit(study.posts, labels=study.labels).describe()
    options = [description[key] for key in ("settings", "prior", "lookalike", "seed")]
    assert options == [{"prior": "none"}, {}, False, 7]


def test_screen_labels_keeps_order_of_ordinal_levels():
    levels = pl.Series(["low"] * 3 + ["mid"] + ["high"] * 3, dtype=pl.Enum(["low", "mid", "high"]))
    screened = screen_labels(make_labels(y=levels), np.arange(7))
    assert screened["y"].drop_nulls().unique().sort().to_list() == ["low", "high"]
