"""Tests of the linear model with a synthetic prior of 200 informative words."""

from dataclasses import replace

import numpy as np
import polars as pl
import pytest
from synthetic_texts import tokenize_authors

from lookalike.analysis.explanation.contributions import select_top_features
from lookalike.features.ngrams import BOUNDARY_TOKEN, NgramVocabulary, select_ngrams
from lookalike.io.corpus import Target
from lookalike.models.auto.domain_shift import ShiftResponse
from lookalike.models.auto.linear_fitting import fit_linear_model
from lookalike.models.auto.linear_model import LinearModel
from lookalike.models.base import Prior, TrainingData
from lookalike.models.ngram_scorer import NgramScorer

WORDS = [f"w{number}" for number in range(400)]
LOG_ODDS = np.r_[np.tile([-1.0, 1.0], 100), np.zeros(200)]
GENRE_WORDS = " ".join(WORDS[1:40:2])  # words of the second class, in every text of one genre
PRIOR_TARGET = Target("sex", ("F", "M"))
PRIOR = Prior(
    "en",
    ("elsewhere",),
    NgramScorer(
        NgramVocabulary(pl.Series([BOUNDARY_TOKEN, *WORDS]), np.empty((0, 2), dtype=np.int32)),
        np.ones((401, 1), dtype=np.float32),
        np.r_[0, LOG_ODDS].astype(np.float32)[:, None, None],
    ),
    (slice(0, 1),),
    ("female", "male"),
)


def generate_authors(count, seed, document_count=20, suffix=""):
    rng, labels = np.random.default_rng(seed), np.arange(count) % 2.0
    author_documents = []
    for label in labels:
        odds = np.exp(0.15 * LOG_ODDS * (2 * label - 1))
        words = rng.choice(WORDS, (document_count, 300 // document_count), p=odds / odds.sum())
        author_documents.append([f"{' '.join(document)} {suffix}" for document in words])
    return tokenize_authors(*author_documents), labels


def fit_model(texts, labels, target=PRIOR_TARGET, prior=PRIOR):
    person_ids = np.arange(len(labels))
    training = TrainingData(texts, [target], {target.name: labels}, person_ids, prior=prior)
    return fit_linear_model(training, select_ngrams(texts, person_ids))[0]


def compute_accuracy(model, texts, labels):
    (predictions,) = model.predict(texts).values()
    return (predictions.value.argmax(axis=1) == labels).mean()


@pytest.mark.parametrize(
    ("classes", "direction"),
    [
        (("F", "M"), 1),
        (("Male", "female"), -1),
        (("father", "mother"), 0),
        (("0", "1"), 0),
        ((), 0),
    ],
)
def test_get_class_direction_matches_class_names(classes, direction):
    assert PRIOR.get_class_direction(Target("any", classes)) == direction


@pytest.mark.parametrize(("count", "target"), [(6, PRIOR_TARGET), (30, Target("team", ("a", "b")))])
def test_fit_linear_model_uses_prior_on_small_corpus(count, target):
    training, held_out = generate_authors(count, 0), generate_authors(200, 1)
    assert compute_accuracy(fit_model(*training, target), *held_out) > 0.9
    assert compute_accuracy(fit_model(*training, target, prior=None), *held_out) < 0.85


def test_fit_linear_model_shrinks_uncorrelated_prior_on_large_corpus():
    texts, labels = generate_authors(200, 0)
    model = fit_model(texts, np.random.default_rng(0).permutation(labels))
    # Unshrunk, the prior would be right for over 90% of unseen authors, with confidence.
    assert np.abs(model.predict(generate_authors(200, 1)[0])["sex"].value - 0.5).mean() < 0.05


@pytest.fixture(scope="module")
def genre_model():
    return fit_model(*generate_authors(100, 0, suffix=GENRE_WORDS))


def test_predict_omits_genre_offset_across_domains(genre_model):
    assert compute_accuracy(genre_model, *generate_authors(200, 1, suffix=GENRE_WORDS)) > 0.9
    assert compute_accuracy(genre_model, *generate_authors(200, 1, document_count=1)) > 0.9


@pytest.mark.parametrize("shift", [0.9, 1])
def test_shrinkage_keeps_the_threshold_of_a_cross_domain_target(genre_model, shift):
    calibration = genre_model.calibrations["sex"]
    biased = {"sex": replace(calibration, bias_terms=calibration.bias_terms + np.array([0, 3]))}
    texts, shifts = generate_authors(200, 1)[0], np.full(200, shift)
    unshrunk, shrunk = (
        replace(genre_model, calibrations=biased, shift_responses={"sex": ShiftResponse(scales)})
        .predict(texts, shifts)["sex"]
        .value.argmax(axis=1)
        for scales in ((1, 1), (1, 0.2))
    )
    assert 0.3 < unshrunk.mean() < 0.7
    assert shrunk.tolist() == unshrunk.tolist()


@pytest.mark.parametrize(
    "document_count", [20, 6, 1], ids=["in_domain", "partial_shift", "cross_domain"]
)
def test_explain_leaves_no_residual_after_state_round_trip(genre_model, document_count):
    model = LinearModel.from_state(genre_model.get_state(), [PRIOR_TARGET])
    texts, _ = generate_authors(10, 2, document_count)
    predictions = model.predict(texts)
    assert predictions["sex"].value == pytest.approx(genre_model.predict(texts)["sex"].value)
    contributions = model.explain(texts, predictions)["sex"]
    residual = contributions.values[
        :, [contributions.feature_names.index_of("calibration")]
    ].toarray()
    assert residual == pytest.approx(0, abs=0.01)


def test_find_top_terms_omits_words_that_only_the_prior_has():
    texts = tokenize_authors(*[["w0 w0 w2 w300"], ["w1 w1 w3 w300"]] * 5)
    top_terms = fit_model(texts, np.arange(10) % 2.0).find_top_terms(PRIOR_TARGET)
    words = {word for name, _ in top_terms["M"] for word in name.removeprefix("term:").split()}
    assert {"w1", "w3"} <= words <= {"w1", "w3", "w300", BOUNDARY_TOKEN}


def test_explain_attributes_unseen_word_to_prior():
    model = fit_model(tokenize_authors(*[["w0 w300"], ["w1 w301"]] * 5), np.arange(10) % 2.0)
    texts = tokenize_authors(["w5 w301"])
    contributions = model.explain(texts, model.predict(texts))["sex"]
    features = {each["name"]: each for each in next(select_top_features(contributions, 9))[0]}
    assert features["term:w5"]["from_prior"] == features["term:w5"]["contribution"] > 0
    assert features["term:w301"]["from_prior"] == 0 < features["term:w301"]["contribution"]
