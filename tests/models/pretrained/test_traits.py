"""Tests of the recognition of Big Five targets, and of their prior."""

import numpy as np
import polars as pl
import pytest
from synthetic_texts import tokenize_authors

import lookalike
from lookalike.io.corpus import Target
from lookalike.models.pretrained.leakage import select_prior
from lookalike.models.pretrained.traits import match_trait


@pytest.mark.parametrize(
    ("target", "expected"),
    [
        (Target("openness"), ("openness", 1)),
        (Target("extroverted"), ("extraversion", 1)),
        (Target("stable"), ("neuroticism", -1)),
        (Target("Emotional Stability"), ("neuroticism", -1)),
        (Target("BFI_Agreeableness_score"), ("agreeableness", 1)),
        (Target("neuroticism", ("n", "y")), ("neuroticism", 1)),
        (Target("neuroticism", ("high", "low")), ("neuroticism", -1)),
        (Target("introversion", ("High", "Low")), ("extraversion", 1)),
        (Target("openness", ("a", "b")), None),
        (Target("open_rate"), None),
        (Target("age"), None),
    ],
)
def test_match_trait(target, expected):
    assert match_trait(target) == expected


def test_select_prior_adds_a_score_per_trait_target_and_reverses_stable():
    texts = tokenize_authors("I worry about everything and I hate it", language="en")
    targets = [Target("age"), Target("neuroticism"), Target("stable")]
    prior = select_prior("all", texts, targets=targets)
    assert prior.trait_targets == ("neuroticism", "stable")
    assert "essays" in prior.sources
    ready_scores = lookalike.ready("en-big5").model.method.term_scorer.compute_scores(texts)[0]
    scores = prior.scores.compute_scores(texts)[0, prior.groups[-1].stop :]
    assert scores == pytest.approx([ready_scores[-1], -ready_scores[-1]])


@pytest.mark.parametrize(("language", "target"), [("en", "mood"), ("nl", "openness")])
def test_select_prior_has_no_trait_score_for_other_targets_or_languages(language, target):
    prior = select_prior("all", tokenize_authors("a b", language=language), None, [Target(target)])
    assert prior.trait_targets == ()
    assert "essays" not in prior.sources


def test_fit_follows_the_trait_prior_when_a_few_labels_are_noise():
    rng = np.random.default_rng(0)
    words = lookalike.ready("en").model.method.term_scorer.vocabulary.unigrams[1:1000].to_numpy()
    texts = [" ".join(rng.choice(words, 150)) for _ in range(160)]
    labels = dict.fromkeys(["stable", "mood"], rng.normal(size=len(texts)))
    posts = pl.DataFrame({"author": np.arange(len(texts)), "text": texts, **labels})
    profiler = lookalike.Profiler().fit(posts.head(60), target=list(labels), lang="en")
    profiles = profiler.predict(posts.tail(100), lang="en")
    ready_profiler = lookalike.ready("en-big5").with_non_personal()
    neuroticism = ready_profiler.predict(posts.tail(100), lang="en")["neuroticism"]
    assert np.corrcoef(profiles["stable"], neuroticism)[0, 1] < -0.5
    assert np.corrcoef(profiles["mood"], neuroticism)[0, 1] > -0.3


def test_evaluate_standardizes_labels_for_the_ready_trait_model():
    texts = [f"I think that we should go out {count} times" for count in range(20)]
    posts = pl.DataFrame({"author": texts, "text": texts, "openness": [3.0, 7.0] * 10})
    result = lookalike.evaluate(
        posts, model="en-big5", target="openness", include_non_personal=True
    )
    # The standard scores are ±0.97, and the predictions are near 0.
    assert result["test"]["targets"]["openness"]["rmse"]["value"] == pytest.approx(1, abs=0.15)
