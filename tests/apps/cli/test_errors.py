"""Invalid input gives exit code 2 and one message, and modifies no file."""

import json
import shutil
import zipfile
from pathlib import Path

import polars as pl
import pytest

PREVIOUS_CONTENT = b"an earlier result"


def copy_with_newer_format(model, path):
    with zipfile.ZipFile(model) as old, zipfile.ZipFile(path, "w") as new:
        for name in old.namelist():
            content = old.read(name)
            if name == "manifest.json":
                content = json.dumps(json.loads(content) | {"format_version": 999})
            new.writestr(name, content)


def read_all_files(working_directory):
    return {path: path.read_bytes() for path in working_directory.rglob("*") if path.is_file()}


@pytest.fixture
def working_directory(study, model, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for path in (*study, model):
        shutil.copy(path, tmp_path)
    Path("in").mkdir()
    shutil.copy(study.posts, "in")
    Path("link.csv").symlink_to("posts.csv")
    Path("out.csv").write_bytes(PREVIOUS_CONTENT)
    Path("out.lookalike").write_bytes(PREVIOUS_CONTENT)
    Path("nameless.csv").write_text("author,sent,msg\na,today,hello\n")
    pl.read_csv(study.labels).select("author", drink=pl.lit("tea")).write_csv("one.csv")
    Path("cut.lookalike").write_bytes(model.read_bytes()[:-200])
    copy_with_newer_format(model, "newer.lookalike")
    return tmp_path


@pytest.mark.parametrize(
    ("command", "expected_fragments"),
    [
        ("predict absent.csv -o out.csv", ["absent.csv"]),
        ("predict nameless.csv -o out.csv", ["nameless.csv", "msg", "--text-column"]),
        ("predict posts.csv --author-column who -o out.csv", ["posts.csv", "who"]),
        ("predict posts.csv -m absent.lookalike -o out.csv", ["absent.lookalike"]),
        ("predict posts.csv -m cut.lookalike -o out.csv", ["cut.lookalike", "damaged"]),
        ("predict posts.csv -m newer.lookalike -o out.csv", ["newer.lookalike", "newer "]),
        ("predict posts.csv -o out.docx", ["out.docx", ".csv"]),
        ("predict posts.csv -o nowhere/out.csv", ["nowhere"]),
        ("predict posts.csv --pan out.csv", ["out.csv", "directory"]),
        ("predict posts.csv -o posts.csv", ["overwritten"]),
        ("predict posts.csv -o link.csv", ["overwritten"]),
        ("predict p*.csv -o posts.csv", ["overwritten"]),
        ("predict in -o in/posts.csv", ["overwritten"]),
        ("train absent.csv --labels labels.csv -o out.lookalike", ["absent.csv"]),
        ("train posts.csv --labels absent.csv -o out.lookalike", ["absent.csv"]),
        ("train posts.csv -o out.lookalike", ["--labels"]),
        ("train posts.csv --labels one.csv -o out.lookalike", ["drink", "tea"]),
        ("train posts.csv --labels labels.csv --target sex -o out.lookalike", ["sex", "drink"]),
        ("train posts.csv --labels labels.csv --method magic -o out.lookalike", ["magic", "auto"]),
        ("train posts.csv --labels labels.csv --set prior -o out.lookalike", ["KEY=VALUE"]),
        ("train posts.csv --labels labels.csv --set depth=3 -o out.lookalike", ["depth"]),
        ("train posts.csv --labels labels.csv -o labels.csv", ["overwritten"]),
        ("score absent.csv labels.csv", ["absent.csv"]),
        ("score nameless.csv labels.csv", ["drink", "msg"]),
        ("models cut.lookalike", ["cut.lookalike", "damaged"]),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_invalid_input_prints_one_error_and_modifies_no_file(
    run, working_directory, command, expected_fragments
):
    before = read_all_files(working_directory)
    status, out, err = run(*command.split())
    assert (status, out) == (2, "")
    _, message = err.split("Error: ")
    for fragment in expected_fragments:
        assert fragment in message
    assert read_all_files(working_directory) == before


def test_train_overwrites_model_inside_corpus_directory(run, working_directory):
    Path("in/m.lookalike").write_bytes(PREVIOUS_CONTENT)
    assert run("train", "in", "--labels", "labels.csv", "-o", "in/m.lookalike").status == 0
    assert zipfile.is_zipfile("in/m.lookalike")


def test_os_error_prints_one_message(run, working_directory):
    status, _, err = run("predict", "posts.csv", "-o", "out.csv", "-m", "x" * 5000)
    assert status == 2
    assert err.count("Error: ") == 1
