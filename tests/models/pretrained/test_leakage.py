"""Tests of the exclusion of overlapping corpora from the prior and from evaluation."""

import json

import numpy as np
import polars as pl
import pytest
from synthetic_texts import tokenize_authors

import lookalike
from lookalike.models.pretrained import leakage
from lookalike.models.pretrained.registry import index_pretrained_files

FILES = index_pretrained_files()
WITHOUT_REVIEWS = [name for name in FILES["en"].sources if name != "pan14-reviews"]


@pytest.mark.parametrize(
    ("setting", "language", "expected_language", "excluded"),
    [
        ("all", "en", "en", set()),
        ("-blogs", "en", "en", {"blogs"}),
        ("-blogs, -pan17", "en", "en", {"blogs", "pan17"}),
        ("-blogs", "es", "es", set()),
        ("-trustpilot", "fr", "fr", {"trustpilot"}),
        ("all", "nl", "nl", set()),
        ("all", "pl", "en", set()),
    ],
)
def test_select_prior_follows_setting_and_language(setting, language, expected_language, excluded):
    prior = leakage.select_prior(setting, tokenize_authors("some words", language=language))
    assert prior.language == expected_language
    assert set(prior.sources) == set(FILES[expected_language].sources) - excluded
    assert prior.groups[-1].stop == prior.scores.weights.shape[-1]


@pytest.mark.parametrize("setting", ["none", "-trustpilot,-other-languages"])
def test_select_prior_returns_none_without_sources(setting):
    assert leakage.select_prior(setting, tokenize_authors("des mots", language="fr")) is None


@pytest.mark.parametrize("setting", ["-blog", "blogs", "-blogs,-pan15", "", ","])
def test_profiler_rejects_unknown_prior_source(setting):
    with pytest.raises(lookalike.LookalikeError, match=r"-blogs, -bundestag, .* -pan17, "):
        lookalike.Profiler(settings={"prior": setting})


@pytest.fixture(scope="module")
def reviews_path(shared_corpus, tmp_path_factory):
    """A CSV file with truncated texts of a source corpus, under different author ids."""
    corpus = lookalike.read_corpus(shared_corpus("pan14-reviews") / "en").take(np.arange(100))
    posts = corpus.documents.join(corpus.labels, on="author")
    path = tmp_path_factory.mktemp("reviews") / "reviews.csv"
    posts.select(
        pl.col("author").rank("dense"), pl.col("text").str.slice(0, 300), "gender"
    ).write_csv(path)
    return path


def test_fit_excludes_overlapping_source_from_prior(reviews_path):
    profiler = lookalike.Profiler().fit(reviews_path, target="gender")
    assert profiler.describe()["prior"]["sources"] == WITHOUT_REVIEWS


def test_evaluate_excludes_overlapping_source_from_ready_model(run, reviews_path):
    status, out, err = run("evaluate", reviews_path, "-m", "en", "--target", "gender", "--json")
    assert status == 0
    assert "trained on some of these texts (pan14-reviews)" in err
    labels = lookalike.read_corpus(reviews_path, target="gender").labels["gender"]
    leaked_accuracy = (lookalike.ready("en").predict(reviews_path)["gender"] == labels).mean()
    assert (
        json.loads(out)["test"]["targets"]["gender"]["accuracy"]["value"] < leaked_accuracy - 0.03
    )


def test_evaluate_warns_when_prior_overlaps(run, reviews_path, tmp_path):
    posts = pl.DataFrame({"author": list("abcdef"), "text": "it is so", "gender": ["f", "m"] * 3})
    lookalike.Profiler().fit(posts, target="gender", lang="en").save(tmp_path / "m")
    _, _, err = run("evaluate", reviews_path, "-m", tmp_path / "m", "--target", "gender")
    assert "prior=-pan14-reviews" in err


def test_select_prior_excludes_sources_of_test_texts(reviews_path):
    test_texts = tokenize_authors(*pl.read_csv(reviews_path)["text"])
    prior = leakage.select_prior("all", tokenize_authors("other words", language="en"), test_texts)
    assert list(prior.sources) == WITHOUT_REVIEWS


def test_exclude_overlapping_sources_keeps_only_other_languages_of_a_single_corpus(monkeypatch):
    monkeypatch.setattr(leakage, "find_overlapping_sources", lambda *_: {"trustpilot"})
    router = leakage.exclude_overlapping_sources(lookalike.ready().router, tokenize_authors("mot"))
    assert list(router.get_model("fr").card["sources"]) == ["other-languages"]
