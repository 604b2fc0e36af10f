"""Several grouping columns, periods, survey weights, and differences between groups."""

import polars as pl
import pytest
from synthetic import generate_labeled_authors

from lookalike import LookalikeError
from lookalike.analysis.quantification.groups import estimate_audience
from lookalike.analysis.quantification.options import AudienceOptions
from lookalike.analysis.quantification.prediction_powered import compute_wilson_interval
from lookalike.analysis.quantification.records import subtract_estimates
from lookalike.io.reader import read_batches

POSTS, LABELS = generate_labeled_authors(60, 1, seed=6)
ROW = pl.int_range(pl.len())


def test_subtract_estimates_matches_newcombe():
    first, second = (
        dict(
            zip(("value", "low", "high"), (k / n, *compute_wilson_interval(k / n, n)), strict=True)
        )
        for k, n in [(56, 70), (48, 80)]
    )
    # Newcombe (1998), Statistics in Medicine 17, example (a), method 10.
    assert subtract_estimates(first, second) == pytest.approx([0.2, 0.0524, 0.3339], abs=1e-4)


def test_audience_groups_by_columns_of_posts_and_labels(profiler):
    labels = LABELS.select("author", "drink", code=ROW % 3).rename({"drink": "class"})
    result = profiler.audience(POSTS.with_columns(site=ROW // 40), ["site", "class"], labels=labels)
    table = result.table().filter(pl.col("class") == "tea")
    assert table.select("group", "site", "by_class", "authors", "raw").rows() == [
        ("0 / coffee", "0", "coffee", 20, 0),
        ("0 / tea", "0", "tea", 20, 1),
        ("1 / coffee", "1", "coffee", 10, 0),
        ("1 / tea", "1", "tea", 10, 1),
    ]
    differences = result.differences().filter(pl.col("class") == "tea", reference="0 / coffee")
    assert (differences["low"] > 0).to_list() == [True, False, True]


def test_audience_orders_periods_and_draws_lines(profiler):
    dates = ["2 Feb 2021"] * 30 + ["2020-11-30T23:30:00-02:00"] * 20 + ["9/25/2020"] * 9 + [None]
    result = profiler.audience(POSTS.with_columns(Date=pl.Series(dates)), period="month")
    sizes = [(group["group"], group["authors"]) for group in result.groups]
    assert sizes == [("2020-09", 9), ("2020-12", 20), ("2021-02", 30), (None, 1)]
    assert "A line joins the estimates" in result.to_html()


def test_differences_of_many_periods_are_between_neighbors(profiler):
    posts = POSTS.with_columns(date=1950 + ROW // 2)
    differences = profiler.audience(posts, period="year").differences().filter(target="age")
    expected = [(str(year + 1), str(year)) for year in range(1950, 1979)]
    assert differences.select("group", "reference").rows() == expected


def count_by_month(profiler, dates, **options):
    """Return the author count by month of POSTS with `dates`, read in several batches."""
    options = AudienceOptions(period="month", **options)
    posts = POSTS.with_columns(date=pl.Series(dates))
    batches = read_batches(posts, options.build_read_options({"lang": "en"}), 2000)
    return {
        g["group"]: g["authors"]
        for g in estimate_audience(profiler.router, batches, options).groups
    }


@pytest.mark.parametrize(
    ("last_date", "expected"),
    [
        ("25/02/2020", {"2020-02": 40, "2020-03": 20}),
        ("01/25/2020", {"2020-01": 40, "2020-03": 20}),
    ],
)
def test_last_batch_decides_the_date_order(profiler, last_date, expected):
    assert (
        count_by_month(profiler, ["2020-03-01"] * 20 + ["01/02/2020"] * 39 + [last_date])
        == expected
    )


def test_ambiguous_dates_need_a_date_order(profiler):
    dates = ["01/02/2020"] * 60
    with pytest.raises(LookalikeError, match=r"ambiguous: '01/02/2020'.*date_order="):
        count_by_month(profiler, dates)
    assert count_by_month(profiler, dates, date_order="month-first") == {"2020-01": 60}
    with pytest.raises(LookalikeError, match="mixes day-first and month-first"):
        count_by_month(profiler, ["25/02/2020", *dates[2:], "02/25/2020"])


# The default takes the label's variance from training, where the classes are balanced.
@pytest.mark.parametrize(("assume", "variance"), [("topic-shift", 0.25), ("label-shift", 3 / 16)])
def test_audience_applies_weights_at_any_scale(profiler, assume, variance):
    weights = LABELS.select("author", weight=1 + 2 * (pl.col("drink") == "tea"))
    unit, scaled = (
        profiler.audience(POSTS, labels=each, weight_column="weight", assume=assume).table()
        for each in (weights, weights.with_columns(pl.col("weight") * 1000.5))
    )
    assert unit[:, 5:].to_numpy() == pytest.approx(scaled[:, 5:].to_numpy())
    raw, value, low, high = unit.filter(pl.col("class") == "tea").row(0)[5:]
    assert (raw, value) == pytest.approx((0.75, 0.75), abs=0.05)
    # Kish's effective size is 120^2 / (30 * 1 + 30 * 9) = 48.
    assert high - low == pytest.approx(2 * 1.96 * (variance / 48) ** 0.5, rel=0.1)


def test_audience_counts_authors_without_weight(profiler):
    posts = POSTS.with_columns(weight=pl.Series(["", "0", *["0,5"] * 58]))
    result = profiler.audience(posts, weight_column="weight")
    assert result.groups[0]["answered"]["age"] == 58
    assert "lack of a weight in 'weight': 1 author" in repr(result)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"weight_column": "negative"}, "cannot be negative"),
        ({"weight_column": "zero"}, "has a positive weight"),
        ({"weight_column": "absent"}, "no column 'absent' for weight_column="),
        ({"period": "month"}, "no column 'date' for date_column="),
        ({"period": "decade"}, "one of: day, week, month, quarter, year"),
        ({"date_column": "zero"}, "needs a period"),
        ({"assume": "nothing"}, "one of: topic-shift, label-shift"),
    ],
)
def test_audience_rejects_invalid_options(profiler, options, message):
    with pytest.raises(LookalikeError, match=message):
        profiler.audience(POSTS[:4].with_columns(negative=-1, zero=0), **options)


def test_audience_command_writes_table_and_differences(profiler, run, tmp_path):
    model, posts, table = (tmp_path / name for name in ("m.lookalike", "posts.csv", "table.csv"))
    profiler.save(model)
    POSTS.with_columns(site=ROW % 2, arm=ROW // 30, sent=1600000000).write_csv(posts)
    command = ["audience", posts, "-m", model, "--by", "site", "--by", "arm"]
    run(*command, "--period", "quarter", "--date-column", "sent", "-o", table)
    assert pl.read_csv(table).select("group", "site", "arm", "period").row(-1) == (
        "1 / 1 / 2020-Q3",
        1,
        1,
        "2020-Q3",
    )
    lines = run(*command, "--differences").out.splitlines()
    assert (lines[0], len(lines)) == ("group,reference,target,class,difference,low,high", 1 + 6 * 3)
