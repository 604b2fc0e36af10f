"""Parsing of date cells, and their assignment to calendar periods."""

import re
from contextlib import suppress
from datetime import date, datetime, timedelta

import polars as pl

from lookalike.core.definitions import defer_pattern
from lookalike.core.errors import LookalikeError, ParameterError
from lookalike.io.label_parsing import MISSING_VALUES

PERIODS = ("day", "week", "month", "quarter", "year")
# The possible orders of the first two numbers in a date such as 01/02/2020.
DATE_ORDERS = ("day-first", "month-first")

_MIN_YEAR, _MAX_YEAR = 1500, 2200
_UTC_DATE_PATTERN = r"^[0-9]{4}-[0-9]{2}-[0-9]{2}(?:[T ][0-9:.]+(?:Z|\+00:?00)?)?$"
_TIME_PATTERN = (
    r"(?i)(?:T|:|\bat |\b)(?<hour>[0-9]{1,2}):(?<minute>[0-9]{2})(?::[0-9]{2}(?:[.,][0-9]+)?)?\s*"
    r"(?:(?<half>[ap])\.?m\b\.?)?\s*(?:(?:Z|UTC?|GMT|[A-Z]{1,3}[SDE]T)\b)?\s*"
    r"(?:(?<sign>[+-])(?<offset_hour>[0-9]{2}):?(?<offset_minute>[0-9]{2})?)?"
)
_WEEKDAY_PATTERN = defer_pattern(r"^(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*")
_ORDINAL_PATTERN = defer_pattern(r"(?<=[0-9])(?:st|nd|rd|th)\b|\bof\b")
_MONTH_NAMES = "january february march april may june july august september october november"
_MONTH_NAMES += " december"
# The format for each sequence of fields: a month name (b), or a number of 1-2, 4 or 8 digits.
_FORMATS = {
    "422": "%Y %m %d",
    "4b2": "%Y %m %d",
    "2b4": "%d %m %Y",
    "2b2": "%d %m %y",
    "b24": "%m %d %Y",
    "b22": "%m %d %y",
    "8": "%Y%m%d",
    "42": "%Y %m",
    "24": "%m %Y",
    "b4": "%m %Y",
    "4": "%Y",
}
_ORDERED_FORMATS = {
    "day-first": {"224": "%d %m %Y", "222": "%d %m %y"},
    "month-first": {"224": "%m %d %Y", "222": "%m %d %y"},
}
_SPREADSHEET_EPOCH = date(1899, 12, 30)


def assign_periods(
    cells: pl.Series, period: str, orders: tuple[str, ...]
) -> tuple[dict[str, pl.Series], str | None]:
    """Return the period of each cell under each of `orders` that can read all cells.

    A blank cell gives null, and a time with an offset is converted to UTC. The second result is a
    date whose period depends on the order, if there is one.

    Raises:
        LookalikeError: If none of `orders` can read all cells.
    """
    days = _remove_times(cells)
    unique_days = days.drop_nulls().unique(maintain_order=True).to_list()
    labels: dict[str, list[str | None]] = {}
    errors = []
    for order in orders:
        try:
            labels[order] = [_parse_period(day, period, order) for day in unique_days]
        except ValueError as error:
            errors.append(str(error))
    if not labels:
        hint = "Write every date as YYYY-MM-DD."
        raise LookalikeError(f"The column {cells.name!r}: {errors[0]}. {hint}")
    rows = zip(unique_days, *labels.values(), strict=True)
    ambiguous = next((day.partition("|")[0] for day, *names in rows if len({*names}) > 1), None)
    return {
        order: days.replace_strict(unique_days, names, default=None, return_dtype=pl.String)
        for order, names in labels.items()
    }, ambiguous


def make_ambiguous_date_error(column: str, example: str) -> ParameterError:
    """Return the error for a column whose dates can all be read in both of DATE_ORDERS."""
    cause = f"The dates in {column!r} are ambiguous: {example!r} may begin with a day or a month"
    return ParameterError(cause, parameter="date_order", choices=DATE_ORDERS)


def format_period(day: date, period: str) -> str:
    """Return a label such as `2020-W09` (an ISO week) or `2020-Q1`. Labels sort in time order."""
    if period == "quarter":
        return f"{day.year}-Q{(day.month + 2) // 3}"
    return day.strftime({"day": "%F", "week": "%G-W%V", "month": "%Y-%m", "year": "%Y"}[period])


def list_periods(first: str, last: str, period: str) -> list[str]:
    """Return the label of every period from `first` to `last`, inclusive."""
    start, stop = date(int(first[:4]) - 1, 12, 1), date(int(last[:4]) + 1, 2, 1)
    days = map(date.fromordinal, range(start.toordinal(), stop.toordinal()))
    labels = dict.fromkeys(format_period(day, period) for day in days)
    return [label for label in labels if first <= label <= last]


def _remove_times(cells: pl.Series) -> pl.Series:
    """Return each cell's date, followed by `|` and a number of days if UTC is on another day.

    Timestamps are mostly distinct, but the results are few enough to parse one by one.
    """
    if cells.str.contains(_UTC_DATE_PATTERN).all():
        return cells.str.head(10)
    cell, field = pl.col("cell"), pl.col("time").struct.field

    def get_minutes(hour: pl.Expr, minute_field: str) -> pl.Expr:
        return 60 * hour + field(minute_field).cast(pl.Int32).fill_null(0)

    hour, half = field("hour").cast(pl.Int32), field("half").str.to_lowercase()
    hour = pl.when(half.is_null()).then(hour).otherwise(hour % 12 + 12 * (half == "p"))
    offset = get_minutes(field("offset_hour").cast(pl.Int32), "offset_minute")
    offset *= (field("sign") + "1").cast(pl.Int32)
    day_shift = (get_minutes(hour, "minute") - offset) // (24 * 60)
    # Unix time has 9 or 10 digits of seconds, and 3 more for each finer unit.
    seconds = cell.str.extract(r"^([0-9]{9,10})(?:[0-9]{3}){0,3}(?:\.[0-9]*)?$").cast(pl.Int64)
    days = pl.coalesce(
        pl.from_epoch(seconds).dt.date().cast(pl.String),
        cell.str.extract(r"^([0-9]{4,5}|[0-9]{8})(?:[.,][0-9]+)?$"),
        pl.concat_str(
            cell.str.replace(_TIME_PATTERN, " ").str.strip_chars(),
            day_shift,
            separator="|",
            ignore_nulls=True,
        ),
    )
    frame = cells.to_frame("cell").with_columns(time=cell.str.extract_groups(_TIME_PATTERN))
    return frame.select(days.alias(cells.name)).to_series()


def _parse_period(day: str, period: str, order: str) -> str | None:
    """Return the period of one result of `_remove_times`; raise ValueError if it is no date."""
    text, _, day_shift = day.partition("|")
    if text.lower() in (*MISSING_VALUES, "-", "nat", "none"):
        return None
    shown = repr(text) if len(text) <= 30 else "a long text"
    if re.fullmatch("[0-9]{5}", text):
        return format_period(_SPREADSHEET_EPOCH + timedelta(int(text)), period)
    words = _ORDINAL_PATTERN.sub(" ", _WEEKDAY_PATTERN.sub("", text.lower()))
    tokens = re.findall(r"[0-9]+|[^\W\d_]+", words)
    shape = "".join("b" if token.isalpha() else str(max(len(token), 2)) for token in tokens)
    pattern, parsed = (_FORMATS | _ORDERED_FORMATS[order]).get(shape, "?"), None
    with suppress(ValueError):
        parsed = datetime.strptime(" ".join(map(_convert_month_name, tokens)), pattern).date()
    if parsed is None or not _MIN_YEAR <= parsed.year <= _MAX_YEAR:
        is_ordered = shape in _ORDERED_FORMATS[order]
        raise ValueError(f"{shown} is not a {f'{order} ' * is_ordered}date")
    if {"day": "%d", "week": "%d", "year": ""}.get(period, "%m") not in pattern:
        raise ValueError(f"{shown} does not name one {period}")
    return format_period(parsed + timedelta(int(day_shift or 0)), period)


def _convert_month_name(token: str) -> str:
    """Return the number of an English month name or abbreviation; any other token unchanged."""
    names = enumerate(_MONTH_NAMES.split(), 1)
    return next((str(n) for n, name in names if len(token) > 2 and name.startswith(token)), token)
