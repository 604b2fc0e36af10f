import json
import zipfile
from dataclasses import replace

import numpy as np
import polars as pl
import pytest
from polars.testing import assert_frame_equal
from synthetic import generate_labeled_authors

import lookalike
from lookalike.core.errors import LookalikeError
from lookalike.models.config import TrainingConfig
from lookalike.models.przybyla2015 import training
from lookalike.models.przybyla2015.method import Przybyla2015
from lookalike.models.training import prepare_training_run
from lookalike.text.tokenized_corpus import TokenizedCorpus

pytestmark = pytest.mark.usefixtures("lexicon_home")


def generate_authors(count, seed):
    """Return posts and labels. Stage 2 ignores words, so the class tea also gets punctuation."""
    posts, labels = generate_labeled_authors(count, seed=seed)
    return posts.with_columns(pl.col("text").str.replace_all("scone", "scone!")), labels


POSTS, LABELS = generate_authors(40, seed=0)
NEW_POSTS, NEW_LABELS = generate_authors(20, seed=1)
VARIANTS = {
    "forest": {"p_min": 0.3},
    "forest, tuned": {"p_min": "tuned"},
    "neighbour": {"first_step": "neighbour", "d_max": 21},
    "neighbour, tuned": {"first_step": "neighbour"},
    "logistic": {"second_step": "logistic", "p_min": 0.3},
}


def fit_profiler(posts=POSTS, labels=LABELS, lookalike_step=True, **settings):
    return lookalike.Profiler(
        "przybyla2015",
        settings={"trees": 10, **settings},
        lookalike=lookalike_step,
        allow_missing_lexicons=True,
    ).fit(posts, labels=labels)


def build_training_data(posts=POSTS, labels=LABELS, **settings):
    config = TrainingConfig("przybyla2015", {"trees": 10, **settings}, allow_missing_lexicons=True)
    return prepare_training_run(lookalike.read_corpus(posts, labels=labels), config).data


def assert_explains(method, texts):
    predictions = method.predict(texts).by_target
    for name, contributions in method.explain(texts).items():
        value = predictions[name].value
        assert contributions.score == pytest.approx(value if value.ndim == 1 else value.max(axis=1))
        total = contributions.intercept + contributions.values.sum(axis=1)
        assert total == pytest.approx(contributions.score, abs=1e-10)


@pytest.mark.parametrize("settings", VARIANTS.values(), ids=VARIANTS)
def test_predictions_are_serializable_batch_independent_and_explained(settings, tmp_path):
    profiler = fit_profiler(**settings)
    posts = pl.concat([NEW_POSTS, POSTS[:30]])
    profiles = profiler.predict(posts)
    profiler.save(tmp_path / "model")
    assert_frame_equal(
        lookalike.load(tmp_path / "model").predict(posts), profiles, check_exact=True
    )
    assert_frame_equal(profiler.predict(posts[18:24].reverse()), profiles[3:4], check_exact=True)
    assert profiles.select(pl.col("age").is_between("age_low", "age_high").all()).item()
    assert_explains(
        profiler.model.method, TokenizedCorpus.from_corpus(lookalike.read_corpus(posts))
    )
    json.dumps(profiler.describe(), allow_nan=False)


def test_predict_copies_labels_only_for_training_authors():
    profiler = fit_profiler(first_step="neighbour", d_max=1)
    known, unseen = profiler.predict(POSTS), profiler.predict(NEW_POSTS)
    assert_frame_equal(known.select(LABELS.columns), LABELS, check_dtypes=False)
    assert set(known["lookalike_weight"]) == {1}
    assert set(unseen["lookalike_weight"]) == {0}
    assert (unseen["drink"] == NEW_LABELS["drink"]).mean() > 0.7
    texts = TokenizedCorpus.from_corpus(
        lookalike.read_corpus(pl.concat([POSTS[:6], NEW_POSTS[:6]]))
    )
    contributions = profiler.model.method.explain(texts)["age"]
    nonzero_features = [
        set(contributions.feature_names.filter(row != 0)) for row in contributions.values.toarray()
    ]
    assert nonzero_features[0] == {"look-alike"}
    assert "look-alike" not in nonzero_features[1]


def test_fit_warns_about_harmful_threshold_unless_tuned(caplog):
    # Punctuation predicts the drink in stage 2, while a random word dominates the distances.
    rng = np.random.default_rng(0)
    padding = pl.Series([" the" * count for count in rng.integers(0, 500, len(POSTS))])
    posts = POSTS.with_columns(pl.col("text") + padding)

    def compute_accuracy(d_max):
        profiler = fit_profiler(posts, LABELS.drop("age"), first_step="neighbour", d_max=d_max)
        metrics = profiler.describe()["validation"]["new_people"]["targets"]
        return metrics["drink"]["accuracy"]["value"]

    assert compute_accuracy("tuned") > 0.8
    assert "{'d_max': 'tuned'}" not in caplog.text
    assert compute_accuracy("always") < 0.8
    assert "{'d_max': 'tuned'}" in caplog.text


def test_predict_uses_second_stage_if_match_lacks_label():
    labels = LABELS.with_columns(pl.when(pl.int_range(40) > 0).then("age"))
    profiles = fit_profiler(labels=labels, first_step="neighbour", d_max="always").predict(
        POSTS[:12]
    )
    assert profiles["lookalike_weight"].to_list() == [0.5, 1]
    assert profiles["age"].null_count() == 0


def test_model_without_first_stage_stores_no_lemmas(tmp_path):
    profiler = fit_profiler(lookalike_step=False)
    profiler.save(tmp_path / "model")
    assert "lookalike_weight" not in lookalike.load(tmp_path / "model").predict(NEW_POSTS)
    assert b"kettle" not in zipfile.ZipFile(tmp_path / "model").read("state.json")


def test_model_file_excludes_identifying_terms(tmp_path):
    secret = pl.DataFrame({"author": LABELS["author"][:2], "text": "zebra @ann a@b.org"})
    fit_profiler(pl.concat([POSTS, secret]), first_step="neighbour").save(tmp_path / "model")
    archive = zipfile.ZipFile(tmp_path / "model")
    content = b"".join(map(archive.read, archive.namelist()))
    assert b"kettle" in content
    assert not any(word in content for word in (b"zebra", b"@ann", b"b.org", b"writer-"))
    assert json.loads(archive.read("manifest.json"))["private"]


def test_validation_does_not_change_model():
    data = replace(build_training_data(p_min=0.1), person_ids=np.arange(40) // 2)
    validated, unvalidated = (
        Przybyla2015.fit(replace(data, validate=flag)) for flag in (True, False)
    )
    assert (set(validated.validation), unvalidated.validation) == (
        {"new_people", "random_split"},
        {},
    )
    for name, predictions in validated.method.predict(data.texts).by_target.items():
        np.testing.assert_equal(
            vars(unvalidated.method.predict(data.texts).by_target[name]), vars(predictions)
        )


def test_fit_builds_one_model_per_language():
    # Japanese has no dictionary and here no ages; the two Dutch authors are too few for a model.
    languages = pl.Series(["en"] * 24 + ["ja"] * 14 + ["nl"] * 2)
    data = build_training_data()
    ages = np.where(languages == "ja", np.nan, data.labels["age"])
    data = replace(
        data,
        texts=data.texts.with_languages(languages),
        labels=data.labels | {"age": ages},
    )
    method = Przybyla2015.fit(data).method
    kinds = {language: step["kind"] for language, step in method.describe()["first_step"].items()}
    assert kinds == {"en": "forest", "ja": "neighbour"}
    order = np.random.default_rng(0).permutation(40)
    shuffled = data.texts.take(order)
    predictions = method.predict(shuffled).by_target["age"]
    assert predictions.value[(order >= 24) & (order < 38)] == pytest.approx(np.nanmean(ages))
    assert (
        predictions.value.tolist()
        == method.predict(data.texts).by_target["age"].value[order].tolist()
    )
    assert_explains(method, shuffled)
    dense, counts = (block(shuffled) for block in method.get_feature_set().extractors)
    assert np.isnan(dense["errors"]).tolist() == (shuffled.languages == "ja").to_list()
    assert (counts["lemma:kettle"] > 0).tolist() == (order % 2 == 0).tolist()


def test_fit_replaces_forest_if_group_count_exceeds_limit(monkeypatch, caplog):
    monkeypatch.setattr(training, "MAX_GROUP_COUNT", 5)
    assert fit_profiler().describe()["first_step"]["en"]["kind"] == "neighbour"
    assert "nearest neighbour is used instead" in caplog.text
    with pytest.raises(LookalikeError, match="'first_step': 'neighbour'"):
        fit_profiler(first_step="forest")


@pytest.mark.parametrize("settings", VARIANTS.values(), ids=VARIANTS)
def test_fit_accepts_six_authors_with_disjoint_words(settings):
    texts = ["one", "two", "four", "five", "six", "ten"]
    posts = pl.DataFrame({"author": LABELS["author"][:6], "text": texts})
    profiles = fit_profiler(
        posts, LABELS[:6].with_columns(pl.col("age") + 0.5), **settings
    ).predict(posts)
    assert profiles.select("drink", "age", "age_low").null_count().row(0) == (0, 0, 0)


def test_fit_rejects_missing_lexicons():
    with pytest.raises(LookalikeError, match="sentistrength-en"):
        lookalike.Profiler("przybyla2015").fit(POSTS, labels=LABELS)


@pytest.mark.parametrize(
    "settings", [{"p_min": 12}, {"p_min": "nan"}, {"d_max": -1}, {"first_step": 3}, {"trees": 0}]
)
def test_profiler_rejects_invalid_settings(settings):
    with pytest.raises(LookalikeError, match="is not valid"):
        lookalike.Profiler("przybyla2015", settings=settings)


@pytest.mark.parametrize(
    ("key", "corrupt"),
    [
        ("labels", lambda labels: labels + 2),
        ("labels", lambda labels: labels[:, :1]),
        ("dense_features", lambda dense: dense[1:]),
        ("lemma_counts", lambda counts: [counts[0], counts[1] + 10_000, counts[2]]),
    ],
)
def test_from_state_rejects_corrupt_first_stage(key, corrupt):
    data = build_training_data(first_step="neighbour", second_step="logistic")
    state = Przybyla2015.fit(data).method.get_state()
    first = state["models"][0]["first_stage"]
    first[key] = corrupt(first[key])
    with pytest.raises(ValueError):  # noqa: PT011
        Przybyla2015.from_state(state, data.targets)
