"""Explanations of every method, and their consistency with the predictions."""

import numpy as np
import polars as pl
import pytest
from scipy import sparse
from scipy.special import expit
from synthetic import generate_labeled_authors

import lookalike
from lookalike.analysis.explanation import contributions
from lookalike.analysis.explanation.result import ExplanationResult
from lookalike.models.base import Contributions


@pytest.fixture(scope="module", params=["auto", "przybyla2015", "pimas2016"])
def profiler(request, tmp_path_factory):
    posts, labels = generate_labeled_authors(24)
    if request.param == "pimas2016":
        labels = labels.drop("age")
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("LOOKALIKE_HOME", str(tmp_path_factory.mktemp("no-lexicons")))
        profiler = lookalike.Profiler(request.param, allow_missing_lexicons=True)
        return profiler.fit(posts, labels=labels)


@pytest.fixture(scope="module")
def posts():
    empty = pl.DataFrame({"author": ["empty"], "text": [" "]})
    return pl.concat([empty, generate_labeled_authors(5, seed=1)[0].reverse()])


def test_explain_contributions_sum_to_prediction(profiler, posts):
    empty, *explained = profiler.explain(posts, top=3).authors
    assert (empty["status"], empty["targets"]) == ("empty", {})
    for author, profile in zip(explained, profiler.predict(posts)[1:].to_dicts(), strict=True):
        assert author["author"] == profile["author"]
        assert list(author["targets"]) == [target.name for target in profiler.model.targets]
        for name, target in author["targets"].items():
            listed = sum(feature["contribution"] for feature in target["features"])
            score = target["intercept"] + listed + target["rest"]
            assert score == pytest.approx(target["score"], abs=1e-9)
            expected = profile.get(f"{name}_p_{profile[name]}", profile[name])
            actual = expit(score) if target["link"] == "logit" else score
            assert actual == pytest.approx(expected, abs=1e-6)


def test_explain_span_attributions_sum_to_term_contributions(profiler, posts):
    (author,) = profiler.explain(posts, author=posts["author"][1], top=10_000).authors
    for name, target in author["targets"].items():
        terms = [item["contribution"] for item in target["features"] if "term:" in item["name"]]
        values = [value for passage in author["passages"] for value in passage["pulls"][name]]
        assert sum(values) == pytest.approx(sum(terms))


def test_explain_batches_is_independent_of_batch_order(posts):
    profiler, corpus = lookalike.ready("en"), lookalike.read_corpus(posts)
    batches = [corpus.take(np.array(rows)) for rows in ([4, 2], [5, 1], [0, 3])]
    explanations = list(contributions.explain_batches(profiler.router, batches, [], 4, 3))
    assert ["passages" in author for author in explanations] == [
        False,
        True,
        True,
        False,
        False,
        False,
    ]
    expected = profiler.explain(posts, top=4).table()
    table = ExplanationResult(explanations, profiler.router).table()
    assert table.drop("contribution").equals(expected.drop("contribution"))
    assert table["contribution"][1:].to_list() == pytest.approx(
        expected["contribution"][1:].to_list()
    )


@pytest.mark.parametrize(
    ("top", "expected_names", "rest"),
    [
        (0, ["look-alike"], 2),
        (2, ["b", "a", "look-alike"], 3),
        (9, ["b", "a", "c", "look-alike"], 0),
    ],
)
def test_select_top_features_lists_largest_and_lookalike(top, expected_names, rest):
    values = sparse.csr_array([[3, -4, 3, 0.5, 0]])
    feature_names = pl.Series(["a", "b", "c", "look-alike", "unused"])
    explained = Contributions("logit", [3.5], [1], values, feature_names)
    ((features, remainder),) = contributions.select_top_features(explained, top)
    assert ([feature["name"] for feature in features], remainder) == (expected_names, rest)
