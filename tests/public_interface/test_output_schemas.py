"""Documented output columns and JSON keys."""

import io
import json
import zipfile
from xml.etree import ElementTree

import polars as pl
import pytest

PROFILE_COLUMNS = (
    "author status language words drink drink_p_tea drink_p_coffee age age_low age_high"
)
TRAITS = ["extroverted", "stable", "agreeable", "conscientious", "open"]


def prefix_names(prefix, names):
    return " ".join(prefix + name for name in names.split())


def list_metric_paths(prefix, metrics):
    return " ".join(
        prefix_names(f"{prefix}{metric}.", "value low high baseline") for metric in metrics.split()
    )


def list_score_paths(prefix=""):
    categorical = list_metric_paths(
        f"{prefix}targets.drink.", "accuracy balanced_accuracy macro_f1 auc ece"
    )
    categorical += " " + list_metric_paths(f"{prefix}classes.drink.tea.", "precision recall f1")
    numeric = list_metric_paths(f"{prefix}targets.age.", "rmse mae r coverage")
    return f"{prefix}authors {prefix}missing {categorical} {numeric}"


EXPLANATION_KEYS = "intercept rest score link answer features.0.contribution"
MANIFEST_KEYS = (
    "method settings seed targets baselines languages authors people validation"
    " errors prior has_lookalike_step private strongest"
)
JSON_KEYS_BY_COMMAND = {
    "audience {posts} -m {model} --by forum": [
        "by",
        prefix_names("groups.0.", "group authors unanswered answered.drink"),
        prefix_names("groups.0.targets.drink.tea.", "raw value low high"),
        prefix_names("groups.0.targets.age.mean.", "raw value low high"),
    ],
    "explain {posts} -m {model} --author writer-0-000 --top 3": [
        prefix_names("authors.0.", "author status targets.drink.probability"),
        prefix_names("authors.0.targets.drink.", EXPLANATION_KEYS),
        prefix_names("authors.0.targets.age.", EXPLANATION_KEYS),
    ],
    "evaluate {posts} --labels {labels} --folds 2 --by forum --set prior=none": [
        "authors people method settings seed folds note groups.0",
        list_score_paths("new_people."),
        list_score_paths("random_split."),
    ],
    "evaluate {posts} --labels {labels} --test {posts} --test-labels {labels} --set prior=none": [
        "authors people method settings seed trained_on",
        list_score_paths("test."),
    ],
    "evaluate {posts} --labels {labels} -m {model}": [list_score_paths("test.")],
    "models {model}": [MANIFEST_KEYS],
    "models": [],
}
FEATURE_COLUMNS_BY_METHOD = {
    "auto": [
        prefix_names(
            "style:",
            "capitalised upperCase loneCapital hashtag emoji emoticon number shortWord longWord"
            " stretchedWord apostrophe mark runOfMarks documentLength",
        ),
        "term:the",
    ],
    "przybyla2015": [
        "length wordLength urls hashtags citations capitals exclamations questions emoticonsPos",
        "emoticonsNeg numbers repeatedLetters repeatedMarks errors yuleK lemma:the",
    ],
    "pimas2016": ["hashtag_any hashtag_count hashtag_share tokenLength_mean tokenLength_median"],
}


@pytest.fixture
def run_json(run):
    def run_and_parse(*arguments):
        result = run(*arguments, "--json")
        assert result.status == 0, result.err
        document = json.loads(result.out)
        assert document["version"] == 1
        return document

    return run_and_parse


@pytest.mark.parametrize("command", JSON_KEYS_BY_COMMAND)
def test_json_has_documented_keys(
    run_json, assert_key_paths, forum_posts, study, model_path, command
):
    paths = {"posts": forum_posts, "labels": study.labels, "model": model_path}
    document = run_json(*(argument.format(**paths) for argument in command.split()))
    assert_key_paths(document, " ".join(JSON_KEYS_BY_COMMAND[command]))


def test_score_json_has_documented_keys(
    run, run_json, assert_key_paths, study, model_path, tmp_path
):
    run("predict", study.posts, "-m", model_path, "-o", tmp_path / "profiles.csv")
    document = run_json("score", tmp_path / "profiles.csv", study.labels)
    assert_key_paths(document, list_score_paths())


def test_score_json_has_pan_metrics(run_json, assert_key_paths, tmp_path):
    path = tmp_path / "labels.csv"
    labels = {"author": ["a", "b", "c"], "gender": ["female", "male", "male"]}
    labels |= {"age_group": ["18-24", "25-34", "18-24"]} | dict.fromkeys(TRAITS, (0.1, 0.2, 0.3))
    pl.DataFrame(labels).write_csv(path)
    assert_key_paths(
        run_json("score", path, path), list_metric_paths("", "joint_accuracy pan_rank")
    )


def test_explanation_has_documented_values(run_json, study, model_path):
    document = run_json("explain", study.posts, "-m", model_path, "--author", "writer-0-000")
    targets = document["authors"][0]["targets"]
    assert (targets["drink"]["link"], targets["age"]["link"]) == ("logit", "identity")
    assert '"term:' in json.dumps(targets["drink"]["features"])


@pytest.mark.parametrize(
    ("suffix", "read_table"),
    [("csv", pl.read_csv), ("parquet", pl.read_parquet), ("jsonl", pl.read_ndjson)],
)
def test_profiles_have_documented_columns(
    run, forum_posts, model_path, tmp_path, suffix, read_table
):
    path = tmp_path / f"profiles.{suffix}"
    assert run("predict", forum_posts, "-m", model_path, "--keep", "forum", "-o", path).status == 0
    assert {*PROFILE_COLUMNS.split(), "forum"} <= set(read_table(path).columns)


def test_profiles_have_documented_statuses(run, model_path, tmp_path):
    path = tmp_path / "posts.csv"
    path.write_text(
        f"author,lang,text\na,en,{'the tea ' * 60}\nb,en,the tea\nc,en,\nd,fr,le café\n"
    )
    profiles = pl.read_csv(io.StringIO(run("predict", path, "-m", model_path).out))
    assert profiles["status"].to_list() == ["ok", "short", "empty", "other_language"]


def test_lookalike_model_adds_weight_column(run, shared_corpus, tmp_path):
    corpus, model = shared_corpus("pan15") / "nl", tmp_path / "model.lookalike"
    assert run("train", corpus, "--set", "prior=none", "-o", model).status == 0
    assert "lookalike_weight" in pl.read_csv(io.StringIO(run("predict", corpus, "-m", model).out))


@pytest.mark.parametrize(("language", "targets"), [("en", "gender age"), ("es", "gender variety")])
def test_ready_models_have_documented_targets(run, example_posts, language, targets):
    output = run("predict", example_posts, "-m", language, "--lang", language).out
    expected = {*targets.split(), "gender_p_female", "gender_p_male"}
    assert expected <= set(pl.read_csv(io.StringIO(output)).columns)


def test_pan_output_has_one_xml_file_per_author(run, example_posts, tmp_path):
    assert run("predict", example_posts, "--pan", tmp_path / "answers").status == 0
    element = ElementTree.parse(tmp_path / "answers" / "invented-1.xml").getroot()
    assert element.tag == "author"
    assert {"id", "lang", "gender", "age_group"} <= set(element.attrib)


def test_inspect_writes_author_and_text_columns(run, example_posts, tmp_path):
    assert run("inspect", example_posts, "-o", tmp_path / "cleaned.csv").status == 0
    assert {"author", "text"} <= set(pl.read_csv(tmp_path / "cleaned.csv").columns)


@pytest.mark.parametrize("method", FEATURE_COLUMNS_BY_METHOD)
def test_features_have_documented_columns(run, forum_posts, lexicon_home, tmp_path, method):
    dictionary, path = tmp_path / "my.dic", tmp_path / "features.csv"
    dictionary.write_text("%\n1\tpets\n%\nkitt*\t1\n")
    arguments = ["--method", method, "--allow-missing-lexicons", "--dictionary", dictionary]
    arguments += ["--by", "document", "--document-column", "id", "--keep", "forum", "--lang", "en"]
    assert run("features", forum_posts, *arguments, "-o", path).status == 0
    expected = " ".join(["author id forum pets", *FEATURE_COLUMNS_BY_METHOD[method]])
    assert set(expected.split()) <= set(pl.read_csv(path).columns)


def test_model_file_has_documented_members(model_path):
    with zipfile.ZipFile(model_path) as archive:
        assert {"manifest.json", "state.json"} <= set(archive.namelist())
        manifest = json.loads(archive.read("manifest.json"))
    assert {"format_version", *MANIFEST_KEYS.split()} <= set(manifest)
