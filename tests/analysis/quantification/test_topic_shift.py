"""The default estimator, the distance from the training texts, and the training set's detection."""

import numpy as np
import polars as pl
import pytest
from scipy import sparse
from scipy.special import expit
from synthetic import generate_labeled_authors

from lookalike.analysis.quantification.corrections import ValidationSample
from lookalike.analysis.quantification.fingerprint import Fingerprint, HashSketch
from lookalike.analysis.quantification.group_effects import fit_group_effects
from lookalike.analysis.quantification.topic_shift import GroupMoments, estimate_under_topic_shift
from lookalike.analysis.quantification.word_profile import BUCKET_COUNT, Distance, WordProfile

SENSITIVITY, SIZE = 0.3, 2000


def estimate_means(predictions, excess_distance):
    """Return (value, low, high) for groups whose standardized labels have SENSITIVITY."""
    constants = [SENSITIVITY, 0, 1, 0, SENSITIVITY, 0.6, 0, 0, 1e-5, 0, SENSITIVITY]
    moments = GroupMoments(*np.broadcast_arrays(predictions[:, None], *constants))
    ones = np.ones(len(predictions))
    distance = Distance(excess_distance * ones, 0.001 * ones)
    return estimate_under_topic_shift(moments, SIZE * ones, distance, (-9, 9))[:, 0].T


def test_estimate_keeps_coverage_and_does_not_amplify_topic_effects():
    rng = np.random.default_rng(0)
    label_effects, topic_effects = rng.normal(0, [[0.15], [0.23]], (2, 2000))
    truth, predictions = label_effects + topic_effects, SENSITIVITY * label_effects + topic_effects
    value, low, high = estimate_means(predictions, excess_distance=0.01)
    assert 0.92 < np.mean((low < truth) & (truth < high)) < 0.98
    assert np.abs(value - truth).mean() < np.abs(predictions - truth).mean()


def test_estimate_recovers_label_shift_in_group_with_training_topics():
    value, low, high = estimate_means(np.array([0.8 * SENSITIVITY]), excess_distance=0)
    assert value == pytest.approx(0.8, abs=0.02)
    assert high - low < 0.3


def test_estimate_widens_interval_in_another_genre():
    _, low, high = estimate_means(np.zeros(1), excess_distance=0.5)
    assert high - low > 2 * 1.96 * 1.2


def draw_counts(rng, labels, topic_strength=0.0):
    """Return 200 tokens per author. The label doubles 20 buckets; the topic scales 20 others."""
    rates = np.ones((len(labels), BUCKET_COUNT))
    rates[:, :20] += labels[:, None]
    rates[:, 20:40] += np.reshape(topic_strength, (-1, 1))
    return sparse.csr_array(rng.multinomial(200, rates / rates.sum(axis=1, keepdims=True)))


@pytest.mark.parametrize(
    ("share", "topic_strength", "expected"),
    [
        pytest.param(0.5, 0, 0, id="training_population"),
        pytest.param(0.95, 0, 0, id="label_shift"),
        # The chi-square distance when 7.5% of the tokens become 14%: 0.065^2 / (0.075 * 0.925).
        pytest.param(0.5, 1, 0.06, id="other_topic"),
    ],
)
def test_measure_distances_responds_to_topics_only(share, topic_strength, expected):
    rng, labels = np.random.default_rng(0), np.arange(1000) % 2
    profile = WordProfile.from_counts(draw_counts(rng, labels), labels[:, None])
    counts = draw_counts(rng, 1 * (np.arange(400) < 400 * share), topic_strength)
    sums = profile.sum_by_group(counts, sparse.csr_array(np.ones((1, 400))))
    excess, noise = profile.measure_distances(sums)
    # The estimator treats an excess of 0.4 times the noise as another topic.
    assert excess == pytest.approx([expected], abs=0.3 * noise.item(), rel=0.1)


@pytest.mark.parametrize("topic_std", [0.0, 0.5])
def test_fit_group_effects_measures_variance_between_topics(topic_std):
    rng, size = np.random.default_rng(0), 2000
    labels, topics = rng.normal(size=size), np.arange(size) % 2
    predictions = 0.5 * labels + topic_std * (2 * topics - 1) + rng.normal(0, 0.1, size)
    sample = ValidationSample(predictions, labels, np.arange(size), np.zeros(size, int))
    counts = draw_counts(rng, 0 * topics, 4 * topics)
    effects = fit_group_effects(sample, [sample], counts, cross_domain=False)
    assert effects.sensitivities.item() == pytest.approx(0.5, abs=0.04)
    assert effects.residual_variance == pytest.approx(topic_std**2, abs=0.04)
    assert (effects.topic_ratio > 0.7) == (topic_std > 0)


def test_fit_group_effects_measures_errors_of_left_out_corpora():
    labels, domain_ids = np.tile([0.0, 1.0], 200), np.arange(400) // 100
    positive = expit(4 * labels - 2) + np.array([0.1, -0.1, 0.1, -0.1])[domain_ids]
    probabilities = np.column_stack([1 - positive, positive])
    sample = ValidationSample(probabilities, labels, np.arange(400), domain_ids)
    effects = fit_group_effects(sample, [sample], None, cross_domain=True)
    assert effects.left_out_variance == pytest.approx((4 * 0.1**2 / 0.25 + 0.25**2) / 4)


def test_fingerprint_matches_large_subsets_but_says_little_about_one_author():
    members, others = np.random.default_rng(0).integers(2**64, size=(2, 2000), dtype=np.uint64)
    fingerprint = Fingerprint.from_state(Fingerprint.from_hashes(members).get_state())

    def build_sketch(hashes):
        sketch = HashSketch(len(fingerprint.bits))
        sketch.add_hashes(hashes)
        return sketch

    assert fingerprint.is_match(build_sketch(np.append(members[:500], others[:200])))
    assert not fingerprint.is_match(build_sketch(others))
    assert not fingerprint.is_match(build_sketch(members[:1].repeat(500)))
    agreement = build_sketch(members).sums @ (2.0 * fingerprint.bits - 1) / 2000
    assert 0.5 + agreement / 2 < 0.72


@pytest.mark.parametrize("assume", ["topic-shift", "label-shift"])
def test_audience_leaves_training_set_uncorrected(profiler, assume):
    posts = generate_labeled_authors(400)[0].reverse().with_columns(pl.col("author") + "b")
    result = profiler.audience(posts, assume=assume)
    assert result["is_training_set"]
    assert result.table()["value"].equals(result.table()["raw"], check_names=False)
    assert "own training set" in repr(result)
    assert "corrected" not in repr(result)
    assert not profiler.audience(generate_labeled_authors(400, seed=5)[0])["is_training_set"]


def test_cross_domain_topic_ratio_is_measured_on_the_corpora():
    labels, domain_ids = np.tile([-1.0, 1.0], 6), np.arange(6).repeat(2)
    predictions = 0.1 * labels + np.tile([-0.3, 0.3], 3).repeat(2)
    sample = ValidationSample(predictions, labels, np.arange(12), domain_ids)
    effects = fit_group_effects(sample, [sample], None, cross_domain=True)
    # (0.3 / 0.1)^2 with 5 degrees of freedom, and the typical 0.6 with the same weight.
    assert effects.topic_ratio == pytest.approx((9 + 0.6) / 2)
