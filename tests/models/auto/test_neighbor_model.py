import json
import zipfile
from dataclasses import replace

import numpy as np
import polars as pl
import pytest
from synthetic_people import (
    generate_class_label,
    generate_corpus,
    generate_documents,
    generate_numeric_label,
    generate_posts,
)
from synthetic_texts import tokenize_authors

import lookalike
from lookalike.models.auto.method import Auto
from lookalike.models.base import compute_link_score

TRAINING_PEOPLE = np.repeat(np.arange(60), [1, 2, 3] * 20).tolist()
SEEN_PEOPLE, UNSEEN_PEOPLE = list(range(40)), list(range(100, 140))


def fit_profiler(posts, lookalike_step=True, target=("coin", "number"), **options):
    profiler = lookalike.Profiler(settings={"prior": "none"}, lookalike=lookalike_step)
    return profiler.fit(posts, target=list(target), lang="en", **options)


def predict_people(profiler, people, **sizes):
    return profiler.predict(generate_posts(people, 1000, **sizes)[["author", "text"]], lang="en")


@pytest.fixture(scope="module")
def profiler():
    rare_term = pl.when(pl.col("person").is_in(["person-1", "person-2"])).then(pl.lit(" ζωή"))
    return fit_profiler(
        generate_posts(TRAINING_PEOPLE).with_columns(
            pl.col("text") + rare_term.otherwise(pl.lit(""))
        )
    )


def test_predict_propagates_labels_of_seen_people(profiler):
    profiles = predict_people(profiler, SEEN_PEOPLE)
    numbers = np.array([generate_numeric_label(person) for person in SEEN_PEOPLE])
    assert profiles["coin"].to_list() == [generate_class_label(person) for person in SEEN_PEOPLE]
    assert profiles["lookalike_weight"].median() > 0.95
    assert (profiles["number"] - numbers).abs().median() < 2
    assert ((profiles["number_low"] <= numbers) & (profiles["number_high"] >= numbers)).all()


def test_predict_returns_low_lookalike_weight_for_unseen_authors(profiler):
    unseen = predict_people(profiler, UNSEEN_PEOPLE)
    assert unseen["lookalike_weight"].mean() < 0.1
    assert (unseen["number_high"] - unseen["number_low"]).median() > 70


def test_predict_returns_low_lookalike_weight_for_short_texts(profiler):
    assert (
        predict_people(profiler, SEEN_PEOPLE, document_count=1, word_count=4)[
            "lookalike_weight"
        ].median()
        < 0.7
    )


def test_validation_separates_new_people_from_random_split(profiler):
    validation = profiler.describe()["validation"]
    accuracy = {name: s["targets"]["coin"]["accuracy"]["value"] for name, s in validation.items()}
    assert accuracy["new_people"] < 0.68  # chance, and three standard errors
    assert accuracy["random_split"] > 0.85  # five ids in six recur


def test_explain_sums_to_mixed_prediction(profiler):
    method, texts = profiler.model.method, generate_corpus([*SEEN_PEOPLE[:10], *UNSEEN_PEOPLE[:5]])
    predictions = method.predict(texts).by_target
    for name, contributions in method.explain(texts).items():
        total = contributions.intercept + contributions.values.sum(axis=1)
        assert total == pytest.approx(compute_link_score(predictions[name]))
        effects = contributions.values.toarray()[
            :, contributions.feature_names.index_of("look-alike")
        ]
        assert np.abs(effects[:10]).mean() > 5 * np.abs(effects[10:]).mean()


def test_save_writes_private_file_without_rare_terms_or_ids(profiler, tmp_path):
    path = tmp_path / "model.lookalike"
    profiler.save(path)
    assert predict_people(lookalike.load(path), SEEN_PEOPLE).equals(
        predict_people(profiler, SEEN_PEOPLE)
    )
    assert path.stat().st_mode & 0o077 == 0
    with zipfile.ZipFile(path) as archive:
        assert json.loads(archive.read("manifest.json"))["private"]
        for name in archive.namelist():
            assert b"writer-" not in archive.read(name)
        assert "ζ" not in archive.read("state.json").decode()


def test_predict_is_independent_of_other_authors(profiler):
    method = profiler.model.method
    single = method.predict(tokenize_authors(generate_documents(70, 5)))
    in_batch = method.predict(
        tokenize_authors("字", generate_documents(3, 5), generate_documents(70, 5))
    )
    assert single.lookalike_weight[0] == in_batch.lookalike_weight[2]
    assert np.isfinite(in_batch.by_target["number"].low).all()


def test_from_state_rejects_out_of_range_column_indices(profiler):
    state = profiler.model.method.get_state()
    index_state = state["neighbor_model"]["index"]
    index_state["indices"] = index_state["indices"] + 10**6
    with pytest.raises(ValueError, match="indices"):
        Auto.from_state(state, profiler.model.targets)


@pytest.mark.parametrize(
    ("people", "is_allowed"),
    [(TRAINING_PEOPLE, False), (range(100), True)],
    ids=["disabled", "no_recurring_people"],
)
def test_fit_omits_neighbor_model_when_disabled_or_unneeded(people, is_allowed):
    profiler = fit_profiler(generate_posts(people), is_allowed)
    assert set(profiler.model.method.get_state()) == {"linear_model", "term_authors"}
    assert not profiler.describe()["has_lookalike_step"]
    assert "lookalike_weight" not in predict_people(profiler, [1]).columns


def test_fit_omits_neighbor_model_when_labels_vary_within_people():
    posts = generate_posts(TRAINING_PEOPLE)
    noise = np.random.default_rng(0).random(len(TRAINING_PEOPLE)).repeat(12)
    profiler = fit_profiler(
        posts.with_columns(noise=noise), target=["noise"], person_column="person"
    )
    assert profiler.model.person_count == 60
    assert profiler.model.method.neighbor_model is None


def test_predict_falls_back_to_linear_model_for_unlabeled_neighbor():
    number = pl.when(pl.col("person") != "person-2").then("number")
    method = fit_profiler(generate_posts(TRAINING_PEOPLE).with_columns(number)).model.method
    texts = tokenize_authors(generate_documents(2, 1000))
    mixed, base = method.predict(texts), replace(method, neighbor_model=None).predict(texts)
    assert mixed.lookalike_weight[0] > 0.9
    assert mixed.by_target["number"].value == pytest.approx(base.by_target["number"].value, abs=1)
