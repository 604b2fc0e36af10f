"""Date spellings and calendar periods."""

from datetime import UTC, datetime, timedelta, timezone

import numpy as np
import polars as pl
import pytest

from lookalike import LookalikeError
from lookalike.io.dates import DATE_ORDERS, assign_periods, list_periods


def read_periods(cells, period="day"):
    """Return the periods of `cells`, which no date order may change."""
    by_order, ambiguous = assign_periods(pl.Series("date", cells, pl.String), period, DATE_ORDERS)
    assert ambiguous is None
    return next(iter(by_order.values())).to_list()


@pytest.mark.parametrize(
    "cell",
    [
        "2020-03-25",
        "2020-03-25 09:00:00.000000",
        "2020-03-25T09:00:00.123Z",
        "2020-03-25 09:00:00 UTC",
        "2020-03-24T23:30:00-02:00",
        "2020-03-26 00:30+0100",
        "2020/3/25",
        "20200325",
        "25.03.2020",
        "25/3/20 9:05",
        "3/25/2020 11:59:00 PM",
        "3/25/2020 12:10 AM EST",
        "25-Mar-20",
        "25MAR2020:09:00:00",
        "25,March,2020",
        "March 25th, 2020 at 9:00 p.m.",
        "Wed Mar 25 20:19:24 +0000 2020",
        "Tue, 24 Mar 2020 20:19:24 -0700",
        "1585126800",
        "1585126800.5",
        "1585126800000",
        "43915.375",
    ],
)
def test_assign_periods_reads_common_spellings(cell):
    assert read_periods([cell, None, "NA"]) == ["2020-03-25", None, None]


def test_assign_periods_converts_random_offsets_to_utc():
    rng = np.random.default_rng(0)
    times = [
        datetime.fromtimestamp(int(seconds), timezone(timedelta(minutes=30 * int(offset))))
        for seconds, offset in rng.integers([0, -24], [2e9, 25], (300, 2))
    ]
    expected = [time.astimezone(UTC).date().isoformat() for time in times]
    assert read_periods([time.isoformat() for time in times]) == expected
    assert read_periods([time.strftime("%b %d %Y %I:%M %p %z") for time in times]) == expected


@pytest.mark.parametrize(
    ("cell", "period", "expected"),
    [
        ("2021-01-03", "week", "2020-W53"),
        ("2021-03-31", "quarter", "2021-Q1"),
        ("2021-04", "quarter", "2021-Q2"),
        ("Sept 2021", "month", "2021-09"),
        ("2021.0", "year", "2021"),
        ("01/02/2021", "year", "2021"),
    ],
)
def test_assign_periods_labels_each_period(cell, period, expected):
    assert read_periods([cell], period) == [expected]


@pytest.mark.parametrize(
    ("cells", "message"),
    [
        (["2021-02-30"], "'2021-02-30' is not a date"),
        (["yesterday"], "'yesterday' is not a date"),
        (["2021-04"], "does not name one day"),
        (["25/02/2020", "02/25/2020"], "'02/25/2020' is not a day-first date"),
        (["a private text that is in the wrong column"], "a long text is not a date"),
    ],
)
def test_assign_periods_rejects_other_cells(cells, message):
    with pytest.raises(LookalikeError, match=message):
        read_periods(cells)


def test_list_periods_fills_gaps():
    assert list_periods("2020-W52", "2021-W01", "week") == ["2020-W52", "2020-W53", "2021-W01"]
