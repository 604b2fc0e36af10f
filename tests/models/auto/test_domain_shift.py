"""Tests of the domain model, and of the response of predictions to domain shift."""

import logging
from dataclasses import replace

import numpy as np
import polars as pl
import pytest
from polars.testing import assert_frame_equal
from synthetic import generate_labeled_authors
from synthetic_texts import tokenize_authors

import lookalike
from lookalike.models.auto.domain_fitting import DomainSample, fit_domain_model, fit_shift_response
from lookalike.models.auto.domain_shift import LOG_TOKEN_KNOTS, DomainModel, ShiftResponse
from lookalike.models.calibration import fit_calibration
from lookalike.models.target_encoding import TargetEncoding

WORDS = [f"w{number}" for number in range(300)]
POSTS, LABELS = generate_labeled_authors(authors=100)
NEW_POSTS, _ = generate_labeled_authors(authors=40, seed=1)
GENRE_SUFFIX = " Thank you for your order, Sir; we would like to help!" * 2
SHIFTED_POSTS = NEW_POSTS.with_columns(pl.col("text") + GENRE_SUFFIX)


def generate_genre(genre, author_count, seed, word_count=200):
    """Return authors of Zipf-distributed words, whose ranks depend on `genre`."""
    probabilities = np.random.default_rng(genre).permutation(1 / np.arange(1, len(WORDS) + 1))
    shape, rng = (author_count, word_count), np.random.default_rng(seed)
    words = rng.choice(WORDS, shape, p=probabilities / probabilities.sum())
    return tokenize_authors(*map(" ".join, words))


@pytest.fixture(scope="module")
def domain_model():
    samples = [DomainSample.from_texts(generate_genre(genre, 300, 0)) for genre in (1, 2)]
    return fit_domain_model(samples, ["en"])


@pytest.fixture(scope="module")
def profiler():
    return lookalike.Profiler(lookalike=False).fit(POSTS, labels=LABELS)


def test_compute_shift_matches_hand_calculation():
    thresholds = np.broadcast_to([[[1.0]], [[-1.0]]], (2, len(LOG_TOKEN_KNOTS), 1))
    model = DomainModel(pl.Series(["a", "b"]), np.array([[3.0], [-4], [1], [0]]), thresholds)
    # The scores are (3 + 1) / 2, (3 - 4 + 0 + 1) / 4 and (-4 + 1) / 2.
    assert model.compute_shift(tokenize_authors("a", "a b c", "b")).tolist() == [0, 0.5, 1]


@pytest.mark.parametrize("word_count", [20, 200])
def test_compute_shift_separates_training_genres_from_unseen_genre(domain_model, word_count):
    first, second, unseen = (
        domain_model.compute_shift(generate_genre(genre, 300, 1, word_count)).mean()
        for genre in (1, 2, 3)
    )
    assert 0 < first <= 0.15
    assert 0 < second <= 0.15
    assert unseen > 0.9


@pytest.mark.parametrize("language", ["en", "sv"])
@pytest.mark.parametrize("author_count", [12, 40])
def test_compute_shift_is_low_in_domain_for_every_small_corpus(author_count, language):
    in_domain, unseen = (generate_genre(genre, 200, 99) for genre in (1, 2))
    for seed in range(10):
        sample = DomainSample.from_texts(generate_genre(1, author_count, seed))
        model = fit_domain_model([sample], [language])
        assert model.compute_shift(in_domain).mean() <= 0.15
        assert model.compute_shift(unseen).mean() >= 0.5


def test_compute_shift_has_no_in_domain_outliers_for_low_variance_corpus():
    model = fit_domain_model([DomainSample.from_texts(generate_genre(1, 300, 0))], ["en"])
    assert model.compute_shift(generate_genre(1, 1_000, 1)).max() < 0.5


def test_domain_sample_omits_forms_of_fewer_than_three_people():
    texts = tokenize_authors(*["common private"] * 4, *["common"] * 3)
    sample = DomainSample.from_texts(texts, np.array([0, 0, 1, 1, 2, 3, 4]))
    assert sample.frequencies.forms.to_list() == ["common"]
    # Two people have the rates 1/3, 1/3 (document end) and 1/3; three have 1/2, 1/2 and 0.
    assert sample.frequencies.values == pytest.approx([13 / 30, 13 / 30, 4 / 30])


def test_from_state_rejects_inverted_thresholds(domain_model):
    state = domain_model.get_state() | {"thresholds": domain_model.thresholds[::-1]}
    with pytest.raises(ValueError, match="must be positive"):
        DomainModel.from_state(state)


def test_fit_shift_response_recovers_simulated_score_scales():
    rng = np.random.default_rng(0)
    scores, shifts = rng.normal(size=(20_000, 1)), rng.random(20_000)
    lengths, weights = np.full(20_000, 125), np.ones(20_000)
    in_domain, shifted = (
        (rng.logistic(size=20_000) < 2 * scale * scores[:, 0]).astype(float)
        for scale in (1, 1 - 0.6 * shifts)
    )
    encoding = TargetEncoding.from_class_labels(in_domain, 2)
    calibration = fit_calibration(encoding, scores, lengths, in_domain, weights)
    response = fit_shift_response(calibration, scores, lengths, shifted, weights, shifts)
    assert response.score_scales == pytest.approx((1, 0.4), abs=0.07)


def test_fit_shift_response_equalizes_interval_coverage():
    rng = np.random.default_rng(0)
    scores, shifts = rng.normal(size=(4_000, 1)), rng.integers(2, size=4_000).astype(float)
    labels = scores[:, 0] + 0.3 * (1 + shifts) * rng.normal(size=4_000)
    lengths, weights = np.full(4_000, 125), np.ones(4_000)
    encoding = TargetEncoding.from_numeric_labels(labels)
    encoding = encoding.replace_basis([encoding.bin_means])
    calibration = fit_calibration(encoding, scores, lengths, labels, weights)

    def compute_coverage(response):
        _, low, high = response.predict(calibration, scores, lengths, shifts).arrays
        return [((low <= labels) & (labels <= high))[shifts == shift].mean() for shift in (0, 1)]

    assert compute_coverage(ShiftResponse())[1] < 0.85
    fitted = fit_shift_response(calibration, scores, lengths, labels, weights, shifts)
    assert compute_coverage(fitted) == pytest.approx([0.9, 0.9], abs=0.03)


def test_predict_shrinks_probabilities_and_widens_intervals_under_shift(profiler):
    model = profiler.model
    method = model.method.with_domain_model(model.method.linear_model.domain_model, {})
    unshrunk = lookalike.Profiler.from_model(replace(model, method=method)).predict(SHIFTED_POSTS)
    shrunk = profiler.predict(SHIFTED_POSTS)
    assert shrunk["domain_shift"].mean() > 0.9
    confidence = pl.max_horizontal("drink_p_tea", "drink_p_coffee").mean()
    width = (pl.col("age_high") - pl.col("age_low")).mean()
    assert shrunk.select(confidence).item() < unshrunk.select(confidence).item()
    assert shrunk.select(width).item() > 1.1 * unshrunk.select(width).item()


@pytest.mark.parametrize(("posts", "is_expected"), [(NEW_POSTS, False), (SHIFTED_POSTS, True)])
def test_predict_warns_only_if_most_authors_are_shifted(profiler, caplog, posts, is_expected):
    with caplog.at_level(logging.WARNING):
        profiler.predict(posts)
    assert ("unlike the model's training texts" in caplog.text) == is_expected


def test_shifted_profile_is_independent_of_other_authors_and_survives_save(profiler, tmp_path):
    profiler.save(path := tmp_path / "model.lookalike")
    alone = SHIFTED_POSTS.filter(pl.col("author") == "writer-1-000")
    among_others = lookalike.load(path).predict(pl.concat([alone, POSTS]))
    assert_frame_equal(profiler.predict(alone), among_others.head(1))


def test_explain_leaves_no_residual_under_shift(profiler):
    texts = tokenize_authors("the kettle and a mug" + GENRE_SUFFIX)
    assert profiler.model.method.predict(texts).domain_shift == [1]
    contributions = profiler.model.method.explain(texts)["drink"]
    residual = contributions.values[:, [contributions.feature_names.index_of("calibration")]]
    assert abs(residual.sum()) < 0.01 * abs(contributions.values).sum()
