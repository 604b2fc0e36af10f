"""Documented Python names, parameter names and result attributes."""

import inspect
import logging
import pkgutil

import polars as pl
import pytest

import lookalike
from lookalike.extraction import feature_batches
from lookalike.sklearn import (
    AuthorClassifier,
    AuthorFeatures,
    AuthorRegressor,
    PersonKFold,
    people_of,
)

ESTIMATOR_PARAMETERS = "method settings lookalike language allow_missing_lexicons random_state"
# Name: "leading positional parameters / keyword parameters". The parameters that a function may
# take through **options are tested by calling it.
PARAMETERS_BY_NAME = {
    "lookalike:read_corpus": "source",
    "lookalike:ready": "language",
    "lookalike:load": "path",
    "lookalike:evaluate": "source method / model test test_labels folds",
    "lookalike:extract_features": "source profiler",
    "lookalike:Profiler": "method / settings lookalike seed allow_missing_lexicons",
    "lookalike:Profiler.fit": "source",
    "lookalike:Profiler.predict": "source",
    "lookalike:Profiler.predict_batches": "source",
    "lookalike:Profiler.explain": "source",
    "lookalike:Profiler.explain_each": "source / author top shaded",
    "lookalike:Profiler.audience": "source by",
    "lookalike:Profiler.describe": "",
    "lookalike:Profiler.save": "path",
    "lookalike.extraction:feature_batches": "source profiler / by dictionaries terms",
    "lookalike.people.finding:find_people": "texts labels stated",
    "lookalike.cluster:predict": "profiler source cluster",
    "lookalike.cluster:predict_batches": "profiler source cluster / share_bytes",
    "lookalike.sklearn:AuthorFeatures": "/ method settings terms dictionaries language"
    " allow_missing_lexicons sparse_output",
    "lookalike.sklearn:AuthorFeatures.get_feature_names_out": "",
    "lookalike.sklearn:AuthorClassifier": f"/ {ESTIMATOR_PARAMETERS}",
    "lookalike.sklearn:AuthorClassifier.fit": "X y groups",
    "lookalike.sklearn:AuthorClassifier.predict_proba": "X",
    "lookalike.sklearn:AuthorRegressor": f"/ {ESTIMATOR_PARAMETERS}",
    "lookalike.sklearn:AuthorRegressor.fit": "X y groups",
    "lookalike.sklearn:AuthorRegressor.predict_interval": "X",
    "lookalike.sklearn:PersonKFold": "n_splits / random_state",
    "lookalike.sklearn:PersonKFold.split": "X y groups",
    # The docs pass the first argument by position only.
    "lookalike.sklearn:people_of": "/ labels",
}
DEFAULTS_BY_NAME = {
    "lookalike:ready": {"language": None},
    "lookalike:evaluate": {"method": "auto"},
    "lookalike:extract_features": {"profiler": "auto"},
    "lookalike:Profiler": {
        "method": "auto",
        "settings": None,
        "lookalike": True,
        "seed": 0,
        "allow_missing_lexicons": False,
    },
    "lookalike.sklearn:AuthorFeatures": {
        "method": "auto",
        "terms": 1000,
        "allow_missing_lexicons": False,
        "sparse_output": False,
    },
    "lookalike.sklearn:PersonKFold": {"n_splits": 5, "random_state": 0},
}
READ_OPTIONS = {
    "lang": "en",
    "author_column": "author",
    "text_column": ["text"],
    "format": "csv",
    "encoding": "utf-8",
    "separator": ",",
    "sheet": None,
}
LABEL_OPTIONS = {"target": ["drink"], "missing": ["-99"], "person_column": "person"}
NO_PRIOR = {"prior": "none"}


def get_parameters(name):
    if name.startswith("lookalike.cluster"):
        pytest.importorskip("distributed")
    return inspect.signature(pkgutil.resolve_name(name)).parameters


def assert_result_methods(result, report_path):
    assert isinstance(result.table(), pl.DataFrame)
    assert result.to_dict()["version"] == 1
    assert result._repr_html_()
    result.save_report(path=report_path)
    assert "<html" in report_path.read_text(encoding="utf-8")


@pytest.fixture(scope="module")
def profiler(model_path):
    return lookalike.load(model_path)


@pytest.fixture(scope="module")
def author_texts(study):
    posts = pl.read_csv(study.posts).group_by("author", maintain_order=True).agg("text")
    return posts["text"].to_list()


@pytest.mark.parametrize("name", PARAMETERS_BY_NAME)
def test_signature_has_documented_parameters(name):
    positional, _, keywords = (part.split() for part in PARAMETERS_BY_NAME[name].partition("/"))
    actual = [parameter for parameter in get_parameters(name) if parameter != "self"]
    assert actual[: len(positional)] == positional
    assert set(keywords) <= set(actual)


@pytest.mark.parametrize("name", DEFAULTS_BY_NAME)
def test_signature_has_documented_defaults(name):
    expected, parameters = DEFAULTS_BY_NAME[name], get_parameters(name)
    assert {key: parameters[key].default for key in expected} == expected


def test_read_corpus_accepts_documented_options(forum_posts, study):
    options = READ_OPTIONS | LABEL_OPTIONS | {"keep": ["forum"], "by": "forum"}
    corpus = lookalike.read_corpus(forum_posts, labels=study.labels, **options)
    assert isinstance(corpus, lookalike.Corpus)
    assert {"author", "text"} <= set(corpus.documents.columns)
    assert "drink" in corpus.labels.columns


def test_invalid_input_raises_lookalike_error(tmp_path):
    with pytest.raises(lookalike.LookalikeError):
        lookalike.read_corpus(tmp_path / "missing.csv")


def test_messages_use_lookalike_logger(caplog, example_posts):
    with caplog.at_level(logging.INFO, logger="lookalike"):
        lookalike.ready("en").predict(example_posts)
    assert any(record.name.split(".")[0] == "lookalike" for record in caplog.records)


def test_fit_accepts_documented_options(forum_posts, study):
    profiler = lookalike.Profiler(settings=NO_PRIOR, lookalike=False)
    options = READ_OPTIONS | LABEL_OPTIONS
    assert profiler.fit(forum_posts, labels=study.labels, **options) is profiler
    assert {"targets", "languages", "settings", "validation"} <= set(profiler.describe())


def test_predict_returns_polars_frames(profiler, forum_posts):
    profiles = profiler.predict(forum_posts, keep="forum", **READ_OPTIONS)
    batches = profiler.predict_batches(pl.read_csv(forum_posts), keep="forum")
    assert pl.concat(batches).columns == profiles.columns
    assert {"author", "forum", "drink", "age"} <= set(profiles.columns)


def test_explain_result_has_documented_attributes(profiler, study, tmp_path):
    result = profiler.explain(study.posts, author="writer-0-000", top=3, shaded=1, **READ_OPTIONS)
    assert result.authors[0]["targets"]["drink"]["features"]
    passage = result.authors[0]["passages"][0]
    assert len(passage["spans"]) == len(passage["pulls"]["drink"])
    assert next(iter(profiler.explain_each(study.posts)))["targets"]["drink"]["features"]
    assert_result_methods(result, tmp_path / "report.html")


def test_audience_result_has_documented_attributes(profiler, forum_posts, tmp_path):
    result = profiler.audience(forum_posts, **READ_OPTIONS)
    assert result.to_dict()["groups"][0]["group"] == "all"
    assert {"group", "authors", "target", "class", "raw"} <= set(result.table().columns)
    assert_result_methods(profiler.audience(forum_posts, by="forum"), tmp_path / "report.html")


def test_evaluate_result_has_documented_attributes(forum_posts, study, tmp_path):
    options = READ_OPTIONS | LABEL_OPTIONS | {"labels": study.labels, "by": "forum"}
    options |= {"settings": NO_PRIOR, "lookalike": False, "allow_missing_lexicons": False}
    result = lookalike.evaluate(forum_posts, method="auto", folds=2, seed=0, **options)
    assert "drink" in result["new_people"]["targets"]
    assert {"author", "drink"} <= set(result.profiles.columns)
    assert {"target", "metric", "baseline"} <= set(result.table().columns)
    assert_result_methods(result, tmp_path / "report.html")


def test_feature_functions_accept_documented_options(profiler, study, tmp_path):
    dictionary = tmp_path / "weights.csv"
    dictionary.write_text("term,category,weight\n_intercept,cute,0.2\nkitten,cute,1.5\n")
    options = {"by": "document", "dictionaries": [dictionary], "terms": 5, **READ_OPTIONS}
    features = lookalike.extract_features(study.posts, "auto", **options)
    assert {"author", "cute"} <= set(features.columns)
    assert pl.concat(feature_batches(study.posts, "auto", **options)).equals(features)
    assert "author" in lookalike.extract_features(study.posts, profiler).columns


def test_sklearn_transformer_has_documented_methods(author_texts):
    transformer = AuthorFeatures(terms=5).set_output(transform="polars")
    features = transformer.fit_transform(author_texts)
    assert features.columns == list(transformer.get_feature_names_out())


def test_sklearn_estimators_have_documented_attributes(author_texts, study):
    labels = pl.read_csv(study.labels)
    classifier = AuthorClassifier(settings=NO_PRIOR).fit(author_texts, labels["drink"].to_list())
    assert classifier.predict_proba(author_texts).shape == (60, 2)
    assert "y" in classifier.profiler_.predict(study.posts).columns
    ages = labels.select("age", doubled=pl.col("age") * 2).to_numpy()
    regressor = AuthorRegressor(settings=NO_PRIOR).fit(author_texts, ages)
    assert [bound.shape for bound in regressor.predict_interval(author_texts)] == [(60, 2)] * 2
    assert {"y0", "y1"} <= set(regressor.profiler_.predict(study.posts).columns)


def test_people_of_returns_groups_for_person_k_fold(author_texts):
    labels = ["tea", "coffee"] * 30
    groups = people_of(author_texts, labels)
    assert len(list(PersonKFold().split(author_texts, labels, groups))) == 5
