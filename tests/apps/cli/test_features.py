"""The subcommand `features`."""

import polars as pl
import pytest
from synthetic_lexicons import install_lexicons, write_files

PAPER = ["--method", "przybyla2015"]


@pytest.fixture
def posts(tmp_path, lexicon_home):
    text = "author,id,text\n007,p1,The dogs walked so glumpy\nb,p2,zibble\n007,p3,a dog\nc,p4,\n"
    return write_files(tmp_path, {"posts.csv": text}) / "posts.csv"


def parse_output(outcome):
    assert outcome.status == 0, outcome.err
    return pl.read_csv(outcome.out.encode(), schema_overrides={"author": pl.String})


@pytest.mark.parametrize(("language", "count"), [("en", 46), ("es", 23), ("nl", 21), ("it", 17)])
def test_features_column_count_matches_paper(run, posts, tmp_path, language, count):
    install_lexicons(tmp_path)
    features = parse_output(run("features", posts, *PAPER, "--lang", language, "--terms", 0))
    assert features.shape == (3, len(["author", "words"]) + count)


def test_features_aggregates_by_author_or_document(run, posts, tmp_path):
    install_lexicons(tmp_path, "afinn")
    arguments = ["features", posts, *PAPER, "--allow-missing-lexicons"]
    columns = ["author", "LexiconAFINN", "lemma:dog"]
    assert parse_output(run(*arguments))[columns].rows() == [
        ("007", -5, 2),
        ("b", 3, 0),
        ("c", None, None),
    ]
    by_document = parse_output(run(*arguments, "--by", "document", "--document-column", "id"))
    assert by_document[["id", *columns]].rows() == [
        ("p1", "007", -5, 1),
        ("p3", "007", None, 1),
        ("p2", "b", 3, 0),
    ]


def test_features_fails_without_lexicons_and_writes_nothing(run, posts, tmp_path):
    outcome = run("features", posts, *PAPER, "-o", tmp_path / "out.csv")
    assert (outcome.status, "lookalike lexicons fetch mrc" in outcome.err) == (2, True)
    assert not (tmp_path / "out.csv").exists()


def test_features_prefixes_category_only_on_name_collision(run, posts, tmp_path):
    files = {"a.dic": "%\n1\tpets\n2\tauthor\n%\ndog*\t1\n", "b.csv": "term,weight\na,7\n"}
    write_files(tmp_path, files)
    options = [word for name in files for word in ("--dictionary", tmp_path / name)]
    features = parse_output(run("features", posts, *options))
    assert features["pets", "a:author", "b"].row(0) == (2 / 7, 0, 1)


@pytest.mark.parametrize("method", ["auto", "przybyla2015", "pimas2016"])
def test_features_columns_of_model_do_not_depend_on_input(run, study, posts, tmp_path, method):
    model = tmp_path / "m.lookalike"
    options = ["--method", method, "--allow-missing-lexicons", "--lang", "en"]
    options += ["--set", "prior=none" if method == "auto" else "trees=3"]
    trained = run("train", study.posts, "--labels", study.labels, "-o", model, *options)
    assert trained.err.count("missing lexicons") == (method != "auto")
    own, other = (
        parse_output(run("features", p, "-m", model, "--lang", "en")) for p in (study.posts, posts)
    )
    assert own.columns == other.columns
    unfitted = parse_output(run("features", study.posts, *options, "--terms", 10_000))
    assert own.equals(unfitted[own.columns])


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (["--by", "forum"], "by author or by document"),
        (["--terms", "-1"], "from 0 up"),
        (["--document-column", "id"], "needs --by document"),
        (["-m", "en", *PAPER], "its own method"),
        (["--dictionary", "gone.dic"], "Could not read gone.dic"),
    ],
)
def test_features_rejects_invalid_options(run, posts, options, message):
    outcome = run("features", posts, *options)
    assert (outcome.status, message in outcome.err) == (2, True)
