"""Tests of the scikit-learn estimators and splitter."""

import pickle

import numpy as np
import pandas as pd
import polars as pl
import pytest
from sklearn import clone, config_context
from sklearn.compose import make_column_transformer
from sklearn.exceptions import NotFittedError
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GridSearchCV, cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import MaxAbsScaler
from synthetic import generate_labeled_authors

import lookalike
from lookalike import LookalikeError
from lookalike.sklearn import (
    AuthorClassifier,
    AuthorFeatures,
    AuthorRegressor,
    PersonKFold,
    people_of,
)

TABLE, LABELS = generate_labeled_authors(40)
POSTS = TABLE.group_by("author", maintain_order=True).agg("text")["text"].to_list()
TEXTS = [" ".join(posts) for posts in POSTS]
DRINKS, AGES = LABELS["drink"].to_numpy(), LABELS["age"].to_numpy()
NO_PRIOR = {"prior": "none"}


@pytest.fixture(scope="module")
def classifier():
    return AuthorClassifier(settings=NO_PRIOR).fit(POSTS, DRINKS)


@pytest.mark.parametrize(
    ("container", "items"),
    [
        pytest.param(
            lambda items: pd.Series(items, index=range(9, 3, -1)), POSTS, id="pandas lists"
        ),
        pytest.param(lambda items: pd.Series(items, dtype="string"), TEXTS, id="pandas strings"),
        pytest.param(lambda items: pd.DataFrame({"posts": items}), POSTS, id="one column"),
        pytest.param(pl.Series, POSTS, id="polars lists"),
        pytest.param(np.array, TEXTS, id="array"),
        pytest.param(np.array, POSTS, id="array of equal lists"),
        pytest.param(tuple, TEXTS, id="tuple"),
    ],
)
def test_classifier_accepts_every_container(classifier, container, items):
    expected = classifier.predict_proba(items[:6])
    assert np.array_equal(classifier.predict_proba(container(items[:6])), expected)


def test_classifier_matches_profiler(classifier):
    profiles = (
        lookalike.Profiler(settings=NO_PRIOR).fit(TABLE, labels=LABELS.drop("age")).predict(TABLE)
    )
    expected = profiles.select("drink_p_coffee", "drink_p_tea").to_numpy()
    assert pickle.loads(pickle.dumps(classifier)).predict_proba(POSTS) == pytest.approx(expected)


def test_classifier_preserves_class_type_and_order():
    labels = np.where(DRINKS == "tea", 2, 10)  # as text, 10 sorts first
    fitted = AuthorClassifier(settings=NO_PRIOR).fit([*TEXTS, ""], [*labels, 7])
    assert fitted.classes_.tolist() == [2, 7, 10]
    assert fitted.predict(TEXTS).tolist() == labels.tolist()
    empty_probabilities = fitted.predict_proba(["", None, np.nan, pd.NA, []])
    assert empty_probabilities == pytest.approx(np.tile([20 / 41, 1 / 41, 20 / 41], (5, 1)))


def test_regressor_accepts_one_or_several_targets():
    assert cross_val_score(AuthorRegressor(settings=NO_PRIOR), POSTS, AGES, cv=2).min() > 0.5
    targets = np.column_stack([AGES, -AGES])
    fitted = AuthorRegressor(settings=NO_PRIOR).fit(POSTS, targets)
    predictions, (low, high) = fitted.predict([*POSTS, ""]), fitted.predict_interval([*POSTS, ""])
    assert np.abs(predictions[:-1] - targets).mean() < AGES.std() / 2
    assert predictions[-1] == pytest.approx(targets.mean(axis=0))
    assert ((low <= predictions) & (predictions <= high)).all()


def test_features_count_training_terms_by_name(tmp_path):
    (pets := tmp_path / "pets.dic").write_text("%\n1\tpets\n%\ncat*\t1\n")
    features = AuthorFeatures(dictionaries=pets).set_output(transform="pandas")
    features.fit(["the cat sat", "the dog"])
    table = features.transform(pd.Series([["The cats", "the the bird"], None], index=["a", "b"]))
    assert table.columns.tolist() == features.get_feature_names_out().tolist()
    assert table.loc["a", ["term:the", "term:dog", "pets"]].tolist() == [3, 0, 1 / 5]
    assert "term:bird" not in table
    assert not table.loc["b"].any()


@pytest.mark.parametrize("method", ["auto", "przybyla2015", "pimas2016"])
def test_features_match_extract_features(method, lexicon_home):
    features = AuthorFeatures(method, terms=30, allow_missing_lexicons=True, sparse_output=True)
    matrix = features.fit_transform(POSTS).toarray()
    profiler = lookalike.Profiler(method, allow_missing_lexicons=True)
    exported = lookalike.extract_features(TABLE, profiler, terms=30).drop("author", "words")
    assert features.get_feature_names_out().tolist() == exported.columns
    np.testing.assert_allclose(matrix, exported.to_numpy())
    np.testing.assert_allclose(features.transform(POSTS[3:5]).toarray(), matrix[3:5])


def test_estimators_work_in_pipelines_and_searches():
    pipeline = make_pipeline(AuthorFeatures(), MaxAbsScaler(), LogisticRegression())
    search = GridSearchCV(pipeline, {"authorfeatures__terms": [0, 100]}, cv=PersonKFold(2))
    search.fit(pd.Series(POSTS), DRINKS)
    assert (search.best_params_, search.best_score_) == ({"authorfeatures__terms": 100}, 1)
    search = GridSearchCV(
        AuthorClassifier(settings=NO_PRIOR), {"lookalike": [True, False]}, cv=2, scoring="roc_auc"
    )
    assert search.fit(TEXTS, DRINKS).best_score_ == 1
    columns = make_column_transformer((AuthorFeatures(terms=5), "posts"), remainder="passthrough")
    columns.fit(pd.DataFrame({"posts": POSTS, "age": AGES}))
    assert columns.get_feature_names_out()[-1] == "remainder__age"


@pytest.mark.parametrize("estimator_class", [AuthorClassifier, AuthorRegressor, AuthorFeatures])
def test_clone_copies_parameters_and_is_unfitted(estimator_class):
    original = estimator_class("pimas2016", settings={"trees": 3}, language="en")
    copy = clone(original)
    assert copy.get_params() == original.get_params()
    with pytest.raises(NotFittedError):
        (copy.transform if estimator_class is AuthorFeatures else copy.predict)(TEXTS)


def test_person_kfold_detects_people_and_stratifies():
    # The first ten authors are duplicated under new ids, with their posts reversed.
    authors, drinks = (
        [*POSTS, *(posts[::-1] for posts in POSTS[:10]), ""],
        [*DRINKS, *DRINKS[:10], "tea"],
    )
    assert people_of(authors, drinks).tolist() == [*range(40), *range(10), 40]
    tests = [test for _, test in PersonKFold(4).split(authors, drinks)]
    assert sorted(np.concatenate(tests)) == list(range(51))
    for test in tests:
        assert [row + 40 for row in test if row < 10] == [row for row in test if 40 <= row < 50]
        assert list(DRINKS[test[test < 40]]).count("coffee") == 5


@pytest.mark.parametrize("rows", [TEXTS, np.ones((40, 3))], ids=["texts", "features"])
def test_person_kfold_keeps_groups_together(rows):
    groups = np.array([f"p{row // 4}" for row in range(40)])
    for train, test in PersonKFold().split(rows, groups=groups):
        assert len(test) == 8
        assert set(groups[train]).isdisjoint(groups[test])


def test_person_kfold_receives_groups_by_metadata_routing():
    with (
        config_context(enable_metadata_routing=True),
        pytest.raises(LookalikeError, match="only 2"),
    ):
        cross_val_score(
            AuthorClassifier().set_fit_request(groups=True),
            TEXTS,
            DRINKS,
            cv=PersonKFold(),
            params={"groups": DRINKS},
        )


@pytest.mark.parametrize(
    ("texts", "message"),
    [
        ("one text", "single str"),
        ([], "X is empty"),
        (["a", 3], "row 1: expected text, not int"),
        (np.ones((2, 2)), "row 0: expected text, not float64"),
        (pd.DataFrame({"a": ["x"], "b": ["y"]}), "2 columns"),
    ],
)
def test_predict_rejects_non_text_input(classifier, texts, message):
    with pytest.raises(LookalikeError, match=message):
        classifier.predict(texts)


def test_fit_draws_seed_from_random_state_instance():
    texts, labels = ["tea and a scone", "coffee and a bagel"] * 5, ["tea", "coffee"] * 5
    classifier = AuthorClassifier(random_state=np.random.RandomState(0)).fit(texts, labels)
    assert classifier.profiler_.model.seed == np.random.RandomState(0).randint(2**31 - 1)
