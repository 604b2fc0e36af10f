import json

import numpy as np
import polars as pl
import pytest
from synthetic import generate_labeled_authors
from synthetic_texts import tokenize_authors
from synthetic_wordnet import install_wordnet_lexicons

import lookalike
from lookalike import LookalikeError

POSTS, LABELS = generate_labeled_authors(40, posts=8, words=12)
NEW_POSTS, NEW_LABELS = generate_labeled_authors(20, posts=8, words=12, seed=1)


def fit_profiler(labels=LABELS, allow_missing=False, **settings):
    profiler = lookalike.Profiler(
        "pimas2016", settings={"trees": 10, **settings}, allow_missing_lexicons=allow_missing
    )
    return profiler.fit(POSTS, labels=labels)


@pytest.fixture
def lexicons(lexicon_home, tmp_path):
    install_wordnet_lexicons(tmp_path)


def test_fit_learns_classes_and_values_with_missing_labels(lexicons, tmp_path):
    row = pl.int_range(pl.len())
    labels = LABELS.with_columns(pl.when(row > 5).then("drink"), pl.when(row < 34).then("age"))
    profiler = fit_profiler(labels)
    profiles, ages = profiler.predict(NEW_POSTS), NEW_LABELS["age"]
    assert profiles["drink"].to_list() == NEW_LABELS["drink"].to_list()
    assert np.corrcoef(profiles["age"], ages)[0, 1] > 0.6
    assert ((profiles["age_low"] <= ages) & (ages <= profiles["age_high"])).mean() >= 0.75
    profiler.save(tmp_path / "model")
    assert lookalike.load(tmp_path / "model").predict(NEW_POSTS).equals(profiles)


def test_validation_excludes_held_out_authors(lexicons):
    # An author's documents are identical, so one of them in training would leak the label.
    posts = pl.DataFrame(
        [(f"a{n}", "the " + "x" * (n + 1)) for n in range(40) for _ in range(12)],
        ["author", "text"],
        orient="row",
    )
    labels = pl.DataFrame({"author": [f"a{n}" for n in range(40)], "side": ["l", "r"] * 20})
    profiler = lookalike.Profiler("pimas2016", settings={"trees": 10})
    profiler.fit(posts, labels=labels, lang="en")
    assert (profiler.predict(posts, lang="en")["side"] == labels["side"]).all()
    metrics = profiler.describe()["validation"]["new_people"]["targets"]["side"]
    assert metrics["accuracy"]["value"] < 0.6


def test_predict_averages_documents_and_contributions_sum_to_score(lexicons):
    method = fit_profiler().model.method
    documents = ["a kettle and a teapot", "the pension", "school party #fine"]
    texts = tokenize_authors([*documents, ""], *documents)
    predictions, explanations = method.predict(texts).by_target, method.explain(texts)
    for target, scores in [
        ("drink", predictions["drink"].value.max(axis=1)),
        ("age", predictions["age"].value),
    ]:
        values, contributions = predictions[target].value, explanations[target]
        assert values[0] == pytest.approx(values[1:].mean(axis=0))
        assert contributions.score == pytest.approx(scores)
        assert contributions.intercept + contributions.values.sum(axis=1) == pytest.approx(scores)


def test_filter_drops_dense_documents_from_training(lexicons):
    def count_rows_per_tree(profiler):
        return profiler.model.method.forests["drink"].leaf_sizes.sum() / 10

    assert count_rows_per_tree(fit_profiler()) == len(POSTS)
    assert 0 < count_rows_per_tree(fit_profiler(filter="on")) < len(POSTS)
    with pytest.raises(LookalikeError, match="The filter leaves no document"):
        fit_profiler(filter="on", eps=100)


def test_fit_without_domains_does_not_require_wordnet(lexicon_home, tmp_path):
    install_wordnet_lexicons(tmp_path, ["brysbaert-concreteness", "sentiwordnet"])
    assert len(fit_profiler(domains="off").model.method.feature_names) == 9 + 4 + 3 + 2
    with pytest.raises(LookalikeError, match="lookalike lexicons fetch wordnet-domains"):
        fit_profiler()


def test_fit_omits_missing_lexicons_if_allowed(lexicon_home):
    profiler = fit_profiler(allow_missing=True)
    assert len(profiler.model.method.feature_names) == 3 + 2
    assert len(profiler.describe()["missing_lexicons"]) == 4


@pytest.mark.parametrize("setting", ["eps=0", "eps=nan", "trees=1.5", "filter=maybe", "leaf=-1"])
def test_profiler_rejects_invalid_setting(setting):
    with pytest.raises(LookalikeError, match=f"{setting} is not valid"):
        lookalike.Profiler("pimas2016", settings=dict([setting.split("=")]))


def test_commands_support_pimas2016(lexicons, run, study, tmp_path):
    model, table = tmp_path / "model", tmp_path / "features.csv"
    options = ["--method", "pimas2016", "--set", "trees=5"]
    assert run("train", study.posts, "--labels", study.labels, *options, "-o", model).status == 0
    assert "concreteness_" in run("models", model).out
    explanations = json.loads(run("explain", study.posts, "-m", model, "--json").out)
    assert len(explanations["authors"]) == 60
    assert run("features", study.posts, "-m", model, "--by", "document", "-o", table).status == 0
    assert pl.read_csv(table).select(pl.col("^domain_.*$")).shape == (360, 6)


@pytest.mark.parametrize(("balance", "expected_probability"), [("on", 1 / 2), ("off", 9 / 10)])
def test_balance_weights_classes_by_author_count(lexicons, balance, expected_probability):
    is_verbose = pl.col("drink") == "tea"
    posts = LABELS.select(
        pl.col("author").repeat_by(pl.when(is_verbose).then(45).otherwise(5)).explode()
    )
    posts = posts.with_columns(text=pl.lit("it was all the same"))
    profiler = lookalike.Profiler("pimas2016", settings={"trees": 10, "balance": balance})
    profiles = profiler.fit(posts, labels=LABELS).predict(posts)
    assert profiles["drink_p_tea"][0] == pytest.approx(expected_probability, abs=0.02)
