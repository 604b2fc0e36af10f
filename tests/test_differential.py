"""`lookalike.analyze` and its command, on a corpus with planted effects."""

import json
import stat
from functools import partial

import numpy as np
import polars as pl
import pytest
import statsmodels.formula.api as smf
from lxml import html
from statsmodels.stats.multitest import multipletests

import lookalike

PERSON_COUNT = 200


@pytest.fixture(scope="module")
def survey():
    """`walk` rises with mood. `pension` rises with age, which also raises mood."""
    rng = np.random.default_rng(0)
    age = rng.uniform(20, 70, PERSON_COUNT)
    mood = (age - 45) / 15 + rng.normal(size=PERSON_COUNT)
    region, smoker = (
        rng.choice(["east", "north", "<b>west"], PERSON_COUNT),
        rng.random(PERSON_COUNT),
    )
    texts = []
    for index in range(PERSON_COUNT):
        rates = {"walk": np.exp(1 + 0.4 * mood[index]), "pension": (age[index] - 18) / 8}
        rates |= {"ash tray": 2 * (smoker[index] < 0.3), "fjord": 2 * (region[index] == "north")}
        words = [word for word, rate in rates.items() for _ in range(rng.poisson(rate))]
        words += [f"word{number}" for number in rng.integers(150, size=80 - len(words))]
        texts.append(" ".join(rng.permutation(words)))
    columns = {"author": [f"id{index}" for index in range(PERSON_COUNT)], "text": texts}
    columns |= {"mood": mood, "age": age, "region": region, "level": np.digitize(mood, [-1, 0, 1])}
    return pl.DataFrame(columns | {"smoker": np.where(smoker < 0.3, "yes", "no")})


@pytest.fixture(scope="module")
def result(survey):
    targets = ["mood", "smoker", "level:ordinal"]
    return lookalike.analyze(survey, target=targets, covariates=["age", "region"])


def list_discoveries(result, target):
    rows = result.table().filter(pl.col("q_value") < 0.05, pl.col("effect") > 0, target=target)
    return set(rows.filter(pl.col("feature").str.starts_with("term:"))["feature"])


@pytest.mark.parametrize(
    ("target", "outcome", "feature"),
    [
        ("mood", "mood", "term:walk"),
        ("level", "level", "term:pension"),
        ("smoker", "I(1.0 * (smoker == 'yes'))", "term:ash tray"),
    ],
)
def test_effect_is_partial_correlation_of_relative_frequency(
    survey, result, target, outcome, feature
):
    text = pl.col("text")
    rate = text.str.count_matches(feature.removeprefix("term:")) / text.str.count_matches(r"\w+")
    fit = smf.ols(
        f"{outcome} ~ rate + age + region", survey.with_columns(rate=rate).to_pandas()
    ).fit()
    expected = fit.tvalues["rate"] / np.hypot(fit.tvalues["rate"], np.sqrt(fit.df_resid))
    row = result.table().filter(target=target, feature=feature).row(0, named=True)
    assert row["effect"] == pytest.approx(expected, abs=1e-9)
    assert row["low"] < row["effect"] < row["high"]
    assert row["author_count"] == PERSON_COUNT
    assert (row["class"], row["cohens_d"] is None) == (
        ("yes", False) if target == "smoker" else (None, True)
    )


def test_covariate_removes_confounded_word(survey, result):
    unadjusted = lookalike.analyze(survey, target="mood")
    assert list_discoveries(unadjusted, "mood") == {"term:walk", "term:pension"}
    assert list_discoveries(result, "mood") == {"term:walk"}


def test_each_class_is_compared_with_the_rest_under_one_correction(survey):
    table = lookalike.analyze(survey, target="region").table()
    signs = table.filter(feature="term:fjord").select("class", pl.col("effect").sign())
    assert dict(signs.iter_rows()) == {"east": -1, "north": 1, "<b>west": -1}
    expected = multipletests(table["p_value"].to_numpy(), method="fdr_bh")[1]
    assert table["q_value"].to_numpy() == pytest.approx(expected)


def test_incremental_test_finds_gain_only_beyond_covariates(survey, result):
    test = result["targets"]["mood"]["incremental"]
    in_sample = smf.ols("mood ~ age + region", survey.to_pandas()).fit().rsquared
    assert in_sample - 0.05 < test["covariates"]["value"] < in_sample
    assert result["targets"]["smoker"]["incremental"]["gain"]["low"] > 0
    noise = pl.Series(np.random.default_rng(1).normal(0, 5, PERSON_COUNT))
    noisy_age = survey.with_columns(outcome=pl.col("age") + noise)
    table = lookalike.analyze(noisy_age, target="outcome", covariates="age").incremental_table()
    lows = dict(table.select("model", "low").iter_rows())
    assert lows["language"] > 0 >= lows["gain"]


def test_ids_of_one_person_count_once_in_any_order(survey):
    people = survey.with_columns(person="author")
    copies = pl.concat(people.with_columns(pl.col("author") + suffix) for suffix in "abc")
    analyze = partial(lookalike.analyze, target="mood", person_column="person")
    expected = analyze(people).table().filter(kind="word")
    actual = analyze(copies.sample(fraction=1, shuffle=True, seed=0)).table().filter(kind="word")
    for column in ("effect", "p_value", "author_count", "author_frequency"):
        assert actual[column].to_numpy() == pytest.approx(expected[column].to_numpy())


def test_people_with_unknown_covariate_are_omitted(survey):
    partial_ages = survey.with_columns(age=pl.when(pl.int_range(pl.len()) < 120).then("age"))
    actual, expected = (
        lookalike.analyze(frame, target="mood", covariates="age").table().filter(kind="word")
        for frame in (partial_ages, survey.head(120))
    )
    assert actual["feature"].equals(expected["feature"])
    assert actual["p_value"].to_numpy() == pytest.approx(expected["p_value"].to_numpy())


def test_dictionaries_and_topics_are_tested(survey, tmp_path):
    (path := tmp_path / "own.csv").write_text("term,category,weight\nfjord,nature,1\n")
    table = lookalike.analyze(survey, target="smoker", dictionaries=path, topics=4).table()
    effects = dict(table.select("feature", "effect").iter_rows())
    assert effects["nature"] == pytest.approx(effects["term:fjord"])
    assert len(table.filter(kind="topic")) == 4


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"covariates": "constant"}, "covariate constant is constant"),
        ({"covariates": ["age", "birth_year"]}, "birth_year is collinear with age"),
        ({"covariates": ["region", "is_north"]}, "is_north is collinear with region"),
        ({"target": "age", "covariates": "birth_year"}, "target age is collinear"),
        ({"target": "constant"}, "has the same value"),
        ({"covariates": "mood"}, "both a target and a covariate"),
        ({"covariates": "height"}, "no column 'height' to use as a covariate.*covariates="),
        ({"covariates": "level"}, "covariates='level:number'"),
        ({"target": "rare"}, "Too few authors to analyze rare: 6 people"),
        ({"target": ()}, "needs a target"),
        ({"min_people": 1}, "min_people=1 is too low"),
        ({"min_people": 201}, "No word is used by 201 people"),
        ({"topics": 999}, "cannot give 999 topics"),
    ],
)
def test_invalid_analysis_raises_clear_error(survey, options, message):
    frame = survey.with_columns(
        constant=pl.lit("x"),
        birth_year=2020 - pl.col("age"),
        is_north=pl.col("region") == "north",
        rare=pl.when(pl.int_range(pl.len()) < 6).then("age"),
    )
    with pytest.raises(lookalike.LookalikeError, match=message):
        lookalike.analyze(frame, **{"target": "mood", **options})


def test_command_writes_table_report_and_json(survey, run, tmp_path):
    posts, table, report = (tmp_path / name for name in ("posts.csv", "table.csv", "report.html"))
    survey.write_csv(posts)
    arguments = ["analyze", posts, "--target", "region", "--covariate", "age", "--report", report]
    printed = json.loads(run(*arguments, "-o", table, "--json").out)
    assert pl.read_csv(table).to_dicts() == printed["effects"]
    expected = "target class feature effect low high p_value q_value author_count cohens_d"
    assert list(printed["effects"][0])[:10] == expected.split()
    assert "controlling for age" in printed["methods"]["text"]
    page = html.parse(report)
    assert "fjord" in page.xpath("//svg//text/text()")
    assert "region: <b>west against the rest" in page.xpath("//h2/text()")
    assert not page.xpath("//mark")

    assert run(*arguments, "--examples").out.startswith("target,class,feature")
    assert "fjord" in html.parse(report).xpath("//mark/text()")
    assert stat.S_IMODE(report.stat().st_mode) == 0o600
    assert "id1" not in report.read_text(encoding="utf-8")
