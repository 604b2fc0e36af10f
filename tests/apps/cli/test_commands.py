"""The main commands, end to end."""

import io
import json
import re

import polars as pl
import pytest
from synthetic import generate_labeled_authors

import lookalike


def parse_output(printed):
    return pl.read_csv(io.StringIO(printed))


def test_predict_uses_ready_model_by_default(run, example_posts):
    status, out, err = run("predict", example_posts)
    profiles = parse_output(out)
    assert status == 0
    assert profiles["author"].to_list() == [f"invented-{number}" for number in range(1, 7)]
    assert profiles["status"].to_list() == ["ok"] * 5 + ["short"]
    assert set(profiles["gender"]) == {"female", "male"}
    assert profiles["age"][0] < profiles["age"][2]  # a pupil, and a mother of teenagers
    assert "6 authors" in err


def test_train_prints_out_of_fold_metrics(run, study, tmp_path):
    arguments = ["--labels", study.labels, "--target", "drink", "--set", "prior=none"]
    status, out, err = run("train", study.posts, *arguments, "-o", tmp_path / "m.lookalike")
    assert status == 0
    accuracy = (
        parse_output(out).filter(tested_on="new_people", metric="accuracy").row(0, named=True)
    )
    assert (accuracy["target"], accuracy["baseline"]) == ("drink", 0.5)
    assert accuracy["value"] > 0.9
    assert "tuned on" in err
    assert lookalike.load(tmp_path / "m.lookalike").describe()["settings"]["prior"] == "none"


@pytest.mark.parametrize("suffix", ["csv", "parquet", "jsonl"])
def test_score_reads_predict_output_for_unseen_authors(run, model, tmp_path, suffix):
    posts, labels = generate_labeled_authors(authors=20, seed=1)
    posts.write_csv(tmp_path / "posts.csv")
    labels.write_csv(tmp_path / "truth.csv")
    profiles = tmp_path / f"profiles.{suffix}"
    assert run("predict", tmp_path / "posts.csv", "-m", model, "-o", profiles)[:2] == (0, "")
    score = json.loads(run("score", profiles, tmp_path / "truth.csv", "--json").out)
    assert (score["version"], score["authors"], score["missing"]) == (1, 20, 0)
    assert score["targets"]["drink"]["accuracy"]["value"] > 0.9
    error = score["targets"]["age"]["mae"]
    assert error["value"] < error["baseline"] * 0.75


def test_predict_passes_input_options_to_reader(run, model, tmp_path):
    posts = tmp_path / "posts.csv"
    posts.write_text("who,one,two,wave\n007,the kettle,a scone,3\n")
    columns = ["--author-column", "who", "--text-column", "one", "--text-column", "two"]
    out = run("predict", posts, "-m", model, *columns, "--keep", "wave", "--lang", "en").out
    profile = pl.read_csv(io.StringIO(out), infer_schema=False)
    assert profile.select("author", "words", "wave").rows() == [("007", "4", "3")]


def test_pan_2015_pipeline_beats_baseline_rank(run, shared_corpus, tmp_path):
    corpus, model, pan_directory = (
        shared_corpus("pan15") / "nl",
        tmp_path / "m",
        tmp_path / "answers",
    )
    assert run("train", corpus, "-o", model).status == 0
    assert run("predict", corpus, "-m", model, "--pan", pan_directory).status == 0
    assert len(list(pan_directory.glob("*.xml"))) == 34
    rank = json.loads(run("score", pan_directory, corpus / "truth.txt", "--json").out)["pan_rank"]
    assert rank["baseline"] < rank["value"] <= 1


def test_score_skips_unpredicted_targets_and_counts_missing_authors(run, tmp_path):
    (tmp_path / "profiles.csv").write_text(
        "author,mood,mood_low,mood_high\nb,2,1,3\na,2,1,3\nd,9,8,10\n"
    )
    (tmp_path / "truth.csv").write_text("author,mood,wave\na,1,1\nb,2,2\nc,3,3\nd,-9,4\n")
    _, out, err = run("score", tmp_path / "profiles.csv", tmp_path / "truth.csv", "--missing", "-9")
    assert parse_output(out).filter(metric="mae")["value"].item() == pytest.approx(2 / 3)
    assert "without a prediction: 1" in err
    assert "no such column: wave" in err


def test_models_lists_and_describes_models(run, model):
    assert "en" in parse_output(run("models").out)["model"]
    described = run("models", model).out
    assert "method: auto" in described
    assert "new_people,drink,accuracy" in described
    assert json.loads(run("models", model, "--json").out)["authors"] == 60


def test_train_and_models_print_privacy_notice(run, study, tmp_path):
    path = tmp_path / "m.lookalike"
    assert "as private as" in run("train", study.posts, "--labels", study.labels, "-o", path).err
    assert "as private as" in run("models", path).out


def test_terminal_table_escapes_markup_and_control_characters(run_on_terminal, model, tmp_path):
    ids = ["[bold]a[/]", "[/b]", ":smile:", "x\x1b[2Jy"]
    posts = tmp_path / "[red]\x1b[2J.csv"
    pl.DataFrame({"author": ids, "text": "the kettle and a scone " * 30}).write_csv(posts)
    status, out, err = run_on_terminal("predict", posts, "-m", model)
    assert status == 0
    for shown in [*ids[:3], r"x\x1b[2Jy"]:
        assert shown in out
    assert re.search(r"tea \(\d\d%\) +[\d.]+ \([\d.]+ to [\d.]+\)", out)
    assert r"[red]\x1b[2J.csv" in err
    assert "\x1b[2J" not in out + err


def test_terminal_table_reports_truncated_rows(run_on_terminal, model, tmp_path):
    pl.DataFrame({"author": range(205), "text": "the mug"}).write_csv(tmp_path / "posts.csv")
    _, out, err = run_on_terminal("predict", tmp_path / "posts.csv", "-m", model)
    assert out.count("short") == 200
    assert "200 of 205 rows" in err


def test_predict_summarizes_statuses_when_no_author_has_prediction(run, model, tmp_path):
    posts = tmp_path / "posts.csv"
    posts.write_text("author,text,lang\na,hyvää huomenta,fi\nb,,fi\n", encoding="utf-8")
    result = run("predict", posts, "-m", model, "-o", tmp_path / "out.csv")
    assert "0 of 2 authors got a prediction. Statuses: other_language 1, empty 1." in result.err
