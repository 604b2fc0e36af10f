"""Tests of the script that trains the ready models."""

import zlib

import numpy as np
import polars as pl
import pytest
from pretraining import catalog
from pretraining.domain import FittedDomain
from pretraining.feature_space import FeatureSpace
from pretraining.fitting import LanguageData, fit_target
from pretraining.pipeline import build_ready_models, load_or_compute
from pretraining.regression import (
    CorpusProblems,
    _compute_prior_variances,
    compute_moments,
    fit_term_weights,
    solve_moments,
)
from pretraining.sources import Source
from pretraining.targets import RegressionLabels, build_target
from pretraining.term_classes import list_class_terms
from scipy import sparse
from synthetic import generate_labeled_authors
from synthetic_texts import tokenize_authors

import lookalike

ENGLISH = catalog.ModelConfig("en", "en", ["blogs", "pan16"], ["gender", "age"], ["gender"])
FRENCH = catalog.ModelConfig("fr", "fr", ["trustpilot"], ["gender"], ["genre"])


def build_source(seed, age_groups=False, swap_genders=False):
    """Return synthetic authors, of whom the first 19 write `nineteen` and the first 20 `twenty`."""
    posts, labels = generate_labeled_authors(120, seed=seed)
    authors = posts.group_by("author", maintain_order=True).agg("text")["text"].to_list()
    for index, author in enumerate(authors):
        author += ["nineteen"] * (index < 19) + ["twenty"] * (index < 20)
    genders = ["female", "male"][:: -1 if swap_genders else 1]
    gender = pl.col("drink").replace(["tea", "coffee"], genders).alias("gender")
    age = pl.col("age").cast(pl.Float64)
    if age_groups:
        age = pl.when(age < 35).then(pl.lit("18-34")).otherwise(pl.lit("35-xx")).alias("age_group")
    return Source.from_texts(tokenize_authors(*authors), labels.select("author", gender, age))


def embed_words(words):
    """Return a random vector per word, which is the same in every language."""
    seeds = (zlib.crc32(word.encode()) for word in words)
    vectors = np.array([np.random.default_rng(seed).normal(size=16) / 4 for seed in seeds])
    return {"first": vectors[:, :10], "second": vectors[:, 10:]}


def build_language(sources):
    return LanguageData(
        sources,
        FeatureSpace.from_sources(sources, ["common"], embed_words, list_class_terms("en", [])),
    )


@pytest.fixture(scope="module")
def languages():
    english = {"blogs": build_source(1), "pan16": build_source(2, age_groups=True)}
    return {"en": build_language(english), "fr": build_language({"trustpilot": build_source(4)})}


def test_vocabulary_has_common_words_and_terms_of_twenty_people_in_one_corpus(languages):
    words = languages["en"].space.vocabulary.unigrams
    assert [word in words for word in ("common", "twenty", "nineteen")] == [True, True, False]


def test_age_group_is_distributed_over_its_years(languages):
    source = languages["en"].sources["pan16"]
    ages = RegressionLabels.from_source(source, *build_target("age", [source])).values
    is_young = (source.labels["age_group"] == "18-34").to_numpy()
    assert 18 <= ages[is_young].min() < ages[is_young].max() <= 34 < ages[~is_young].min()


def test_source_drops_copies_of_a_post():
    texts = tokenize_authors(["a b", "a b", "c"])
    assert Source.from_texts(texts, pl.DataFrame({"author": ["x"]})).texts.token_counts == [3]


@pytest.mark.parametrize("level_weight", [1.0, 0.1])
def test_regressions_match_dense_generalized_least_squares(level_weight):
    rng = np.random.default_rng(0)
    features, responses = rng.random((30, 4), np.float32), rng.normal(1, size=(30, 1))
    weights, prior_means = rng.uniform(0.5, 2, 30), rng.normal(size=(4, 1))
    labels = RegressionLabels(responses[:, 0], responses, weights, level_weight)
    precision = np.diag(weights) - (1 - level_weight) * np.outer(weights, weights) / weights.sum()
    gram = features.T @ precision @ features
    expected = np.linalg.solve(gram + 3 * np.eye(4), features.T @ precision @ responses)
    assert solve_moments([compute_moments(features, labels)], 3) == pytest.approx(expected, 1e-3)

    corpora = [CorpusProblems(sparse.csr_array(features), labels, np.ones((30, 1), dtype=bool))]
    penalties = np.diag(3 / _compute_prior_variances(corpora).ravel())
    right_side = features.T @ precision @ responses + penalties @ prior_means
    fitted = fit_term_weights(corpora, prior_means[:, None], 3)[:, 0]
    assert fitted == pytest.approx(np.linalg.solve(gram + penalties, right_side), abs=0.02)


def test_weights_of_other_sources_do_not_depend_on_a_corpus_labels(languages):
    sources = {**languages["en"].sources, "blogs": build_source(1, swap_genders=True)}
    swapped = languages | {"en": LanguageData(sources, languages["en"].space)}
    first, second = (fit_target(ENGLISH, "gender", each) for each in (languages, swapped))
    for name in ("pan16", "other-languages"):
        assert np.array_equal(first.by_source[name], second.by_source[name])
    assert first.by_source["blogs"] == pytest.approx(-second.by_source["blogs"], abs=0.01)
    expected = pytest.approx(second.left_out["blogs"].cross_domain, abs=0.07)
    assert first.left_out["blogs"].cross_domain == expected


def test_load_or_compute_reuses_cached_result(tmp_path):
    results = [load_or_compute(tmp_path, "stage", lambda v=value: v) for value in (1, 2)]
    assert results == [1, 1]


def test_build_ready_models_predicts_unseen_authors(languages, tmp_path):
    build_ready_models([ENGLISH, FRENCH], languages, tmp_path, {"en": tmp_path / "en.lookalike"})
    profiler = lookalike.load(tmp_path / "en.lookalike")
    posts, labels = generate_labeled_authors(seed=3)
    profiles = profiler.predict(posts, lang="en")
    assert ((profiles["gender"] == "female") == (labels["drink"] == "tea")).all()
    assert np.corrcoef(profiles["age"], labels["age"])[0, 1] > 0.8
    card = profiler.describe()["card"]
    assert list(card["left_out"]) == ["blogs", "pan16"]
    assert list(card["sources"]) == ["blogs", "pan16", "other-languages"]


def test_saved_model_predicts_as_its_validation_assumed(languages, tmp_path):
    build_ready_models([ENGLISH], languages, tmp_path, {"en": tmp_path / "en.lookalike"})
    model = lookalike.load(tmp_path / "en.lookalike").model.method.linear_model
    data = languages["en"]
    texts, weights = data.sources["blogs"].texts, fit_target(ENGLISH, "age", languages).pooled
    features, shifts = data.space.features["blogs"][: len(texts)], np.linspace(0, 1, len(texts))
    in_domain_weights = (1 - shifts) * texts.token_counts / (texts.token_counts + 500)
    cross_domain, in_domain = (features @ each.astype(np.float32) for each in weights)
    scores = cross_domain + in_domain_weights[:, None] * (in_domain - cross_domain)
    assert np.abs(in_domain - cross_domain).max() > 0.01
    assert weights.compute_scores(features, texts.token_counts, shifts) == pytest.approx(
        scores, abs=1e-5
    )
    response, calibration = model.shift_responses["age"], model.calibrations["age"]
    expected = response.predict(calibration, scores, texts.token_counts, shifts)
    assert model.predict(texts, shifts)["age"].value == pytest.approx(expected.value, abs=1e-3)


def test_domain_model_stores_only_forms_of_twenty_people(languages):
    model = FittedDomain.from_sources(languages["en"].sources, "en").model
    assert [form in model.forms for form in ("twenty", "nineteen")] == [True, False]


def test_catalog_excludes_the_outside_test_corpora():
    corpora = {name for config in catalog.MODELS for name in config.corpora}
    assert corpora <= set(catalog.CORPORA)
    assert not corpora & {"pan15", "worry", "pan14-socialmedia"}
