"""The subcommand `evaluate`."""

import json

import lxml.html
import polars as pl
import pytest

MARKUP = "<script>alert(1)</script>"


def test_evaluate_output_reproduces_reported_metrics(run, study, tmp_path):
    saved = tmp_path / "held-out.csv"
    arguments = [study.posts, "--labels", study.labels, "--folds", 3, "-o", saved, "--json"]
    result = json.loads(run("evaluate", *arguments).out)
    scored = json.loads(run("score", saved, study.labels, "--json").out)
    assert (result["version"], result["folds"], result["people"]) == (1, 3, 60)
    assert {"version": 1, **result["new_people"]} == scored


def test_evaluate_prints_identical_schemes_once(run_on_terminal, study):
    shown = run_on_terminal("evaluate", study.posts, "--labels", study.labels, "--folds", 2)
    lines = [line.split() for line in shown.out.splitlines()]
    assert ["target", "metric", "new_people", "baseline"] in lines
    assert ["drink", "accuracy", "1.000", "(1.000", "to", "1.000)", "0.500"] in lines
    assert "Nobody was found under more than one id" in shown.err


def test_report_is_self_contained_and_escapes_markup(run, study, tmp_path):
    labels, report = tmp_path / "labels.csv", tmp_path / "report.html"
    table = pl.read_csv(study.labels).with_columns(pl.col("drink").replace("tea", MARKUP))
    table.rename({"age": "<img src=x>"}).write_csv(labels)
    options = ["--labels", labels, "--folds", 2, "--by", "drink", "--report", report]
    assert run("evaluate", study.posts, *options).status == 0
    page = lxml.html.fromstring(report.read_text(encoding="utf-8"))
    assert not page.xpath("//script | //link | //img | //@src | //@href")
    assert page.xpath("//table[contains(@class, 'matrix')]//td/text()") == ["30", "0", "0", "30"]
    text = page.text_content()
    for expected in (MARKUP, "<img src=x>", "stated probability", "predicted", "“espresso”"):
        assert expected in text
    assert "writer-" not in text


@pytest.mark.parametrize("command", ["evaluate", "explain"])
def test_invalid_report_path_fails_before_reading_input(run, study, tmp_path, command):
    failed = run(command, study.posts, "--report", tmp_path / "report.pdf")
    assert (failed.status, failed.err.count("\n")) == (2, 1)
    assert ".html" in failed.err
