"""The subcommand `explain`."""

import io
import json
import stat

import lxml.html
import polars as pl
import pytest

import lookalike

TEXT = "My KETTLE, <svg onload=alert(1)> & a scone… and the teapot is on!"
ID = "<b>\x1b[31mann</b>"


@pytest.fixture
def posts(tmp_path):
    path = tmp_path / "posts.csv"
    pl.DataFrame({"author": [ID, "silent"], "text": [TEXT, ""]}).write_csv(path)
    return path


def test_explain_json_matches_api_and_omits_text(run, model, posts, tmp_path):
    printed = run("explain", posts, "-m", model, "--json", "--report", tmp_path / "r.html").out
    assert json.loads(printed) == lookalike.load(model).explain(posts).to_dict()
    assert "onload" not in printed


def test_explain_contributions_sum_to_prediction(run, model, posts):
    table = pl.read_csv(io.StringIO(run("explain", posts, "-m", model).out))
    age = table.filter(target="age")
    assert age["contribution"].sum() == pytest.approx(float(age["answer"][0]))
    assert table.row(-1) == ("silent", "empty", *[None] * 5)


def test_explain_prints_chart_on_terminal(run_on_terminal, model, posts):
    shown = run_on_terminal("explain", posts, "-m", model).out
    assert "drink: tea (" in shown
    assert "│█" in next(line for line in shown.splitlines() if "“kettle”" in line)
    assert "No predictions, because there is no text." in shown
    assert "\x1b" not in shown


def test_explain_report_highlights_input_text(run, model, posts, tmp_path):
    report = tmp_path / "report.html"
    run("explain", posts, "-m", model, "--report", report)
    page = lxml.html.fromstring(report.read_text(encoding="utf-8"))
    for_drink = page.xpath("//div[@class='passages']/p")[0]
    assert for_drink.text_content() == TEXT
    assert {"KETTLE", "scone", "teapot"} <= set(for_drink.xpath("mark[not(@class)]/text()"))
    assert not page.xpath("//svg | //b | //script")
    assert stat.S_IMODE(report.stat().st_mode) == 0o600


def test_notebook_display_escapes_markup(model, posts):
    page = lxml.html.fromstring(lookalike.load(model).explain(posts)._repr_html_())
    assert TEXT in page.text_content()


def test_explain_rejects_unknown_author_before_printing(run, model, posts):
    failed = run("explain", posts, "-m", model, "--author", "silent", "--author", "bob", "--json")
    assert (failed.status, failed.out) == (2, "")
    assert "no author 'bob'" in failed.err


def test_models_lists_strongest_terms_by_class(run, model):
    lines = run("models", model).out.splitlines()
    heading, first = lines[lines.index("strongest features for drink:") + 1 :][:2]
    assert heading.split() == ["coffee", "tea"]
    assert first.split()[1] in ("“espresso”", "“beans”", "“mug”")
    assert first.split()[2:4] == ["(30", "authors)"]
    assert first.split()[5] in ("“kettle”", "“scone”", "“teapot”")
