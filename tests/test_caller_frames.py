"""Predictions for a list of texts, and profiles joined to the caller's own frame."""

import pandas as pd
import polars as pl
import pytest

import lookalike

TEXTS = ["I drank an espresso this morning", None, "a pot of oolong is on the table", ""]
POSTS = {"user": [7, 3, 7, None], "text": [TEXTS[0], TEXTS[2], "and more", "no author"]}


@pytest.fixture(scope="module")
def profiler(study):
    profiler = lookalike.Profiler(settings={"prior": "none"}, lookalike=False)
    return profiler.fit(study.posts, labels=study.labels, target="drink:ordinal=tea,coffee")


@pytest.mark.parametrize(
    "texts",
    [TEXTS, iter(TEXTS), pl.Series(TEXTS), pd.Series(TEXTS, index=[9, 9, 2, 1], dtype="string")],
    ids=["list", "iterator", "polars", "pandas"],
)
def test_predict_texts_returns_one_row_per_text(profiler, texts):
    expected = profiler.predict(pl.DataFrame({"author": list("abcd"), "text": TEXTS}), lang="en")
    profiles = profiler.predict_texts(texts, lang="en")
    assert profiles["author"].to_list() == [0, 1, 2, 3]
    assert profiles["status"].to_list() == ["short", "empty", "short", "empty"]
    assert profiles.drop("author").equals(expected.drop("author"))


def test_predict_texts_reads_a_nested_list_as_one_author(profiler):
    profiles = profiler.predict_texts([["one two", "three"], [], "four"], lang="en")
    assert profiles["words"].to_list() == [3, 0, 1]


@pytest.mark.parametrize("texts", ["one text", [], [1, 2]])
def test_predict_texts_rejects_other_values(profiler, texts):
    with pytest.raises(lookalike.LookalikeError, match="texts"):
        profiler.predict_texts(texts)


def test_predict_refers_a_series_to_predict_texts(profiler):
    with pytest.raises(lookalike.LookalikeError, match="predict_texts"):
        profiler.predict(pd.Series(TEXTS))


@pytest.mark.parametrize("library", [pd.DataFrame, pl.DataFrame, pl.LazyFrame])
def test_join_profiles_keeps_the_rows_of_a_frame_of_posts(profiler, library):
    joined = profiler.join_profiles(library(POSTS), lang="en")
    assert isinstance(joined, library)
    joined = joined.collect() if library is pl.LazyFrame else joined
    assert list(joined["text"]) == POSTS["text"]
    assert list(joined["words"])[:3] == [8, 8, 8]
    expected = profiler.predict(pl.DataFrame(POSTS), lang="en")["drink_p_tea"].gather([0, 1, 0])
    assert list(joined["drink_p_tea"])[:3] == expected.to_list()
    assert pd.isna(joined["drink_p_tea"][3])


def test_join_profiles_keeps_ids_labels_and_index_of_a_frame_of_people(profiler):
    people = pd.DataFrame({"user": [3, 5, 7], "drink": ["a", "b", "c"]}, index=[2, 2, 0])
    joined = profiler.join_profiles(people, pl.DataFrame(POSTS), lang="en")
    pd.testing.assert_frame_equal(joined[["user", "drink"]], people)
    assert joined["drink_predicted"].isna().tolist() == [False, True, False]
    assert joined["drink_predicted"].dtype == pd.CategoricalDtype(["tea", "coffee"], ordered=True)
    with pytest.raises(lookalike.LookalikeError, match="two columns named 'drink_predicted'"):
        profiler.join_profiles(joined, pl.DataFrame(POSTS), lang="en")


def test_join_profiles_rejects_a_frame_without_a_shared_id(profiler):
    with pytest.raises(lookalike.LookalikeError, match="Use the same ids"):
        profiler.join_profiles(pl.DataFrame({"id": [1]}), pl.DataFrame(POSTS), lang="en")


@pytest.mark.parametrize(("by", "expected"), [("author", [8, 8]), ("document", [6, 2, 8])])
def test_feature_table_has_word_counts(by, expected):
    features = lookalike.extract_features(pl.DataFrame(POSTS), by=by, lang="en", terms=0)
    assert features["words"].to_list() == expected
