"""Conversion of the platforms' timestamps to ISO 8601 text in UTC."""

import polars as pl

DATE_COLUMN = "date"
_UTC_FORMAT = "%Y-%m-%dT%H:%M:%SZ"
_X_FORMAT = "%a %b %d %H:%M:%S %z %Y"
_ISO_PATTERN = (
    r"^(?<day>\d{4}-\d\d-\d\d)(?:[T ](?<minute>\d\d:\d\d)(?<second>:\d\d)?(?:[.,]\d+)?"
    r" ?(?:Z|UTC|(?<offset>[+-]\d\d:?\d\d))?)?$"
)
_MAX_EPOCH_SECONDS = 1e11  # Larger values are milliseconds.


def format_utc_timestamps(values: pl.Series) -> pl.Series:
    """Return Unix, ISO 8601 or X timestamps as `2024-03-05T09:00:00Z`; null for other values.

    A time without an offset is taken to be in UTC.
    """
    value = pl.first().cast(pl.String)
    number = value.cast(pl.Float64, strict=False)
    seconds = pl.when(number < _MAX_EPOCH_SECONDS).then(number).otherwise(number / 1000)
    seconds = pl.when(seconds.is_between(0, _MAX_EPOCH_SECONDS, closed="none")).then(seconds)
    parts = value.str.extract_groups(_ISO_PATTERN).struct.with_fields(
        iso=pl.concat_str(
            pl.field("day") + "T",
            pl.field("minute").fill_null("00:00"),
            pl.field("second").fill_null(":00"),
            pl.field("offset").fill_null("+0000"),
        )
    )
    parsed = (
        text.str.to_datetime(text_format, time_unit="us", time_zone="UTC", strict=False)
        for text, text_format in ((parts.struct["iso"], "%Y-%m-%dT%H:%M:%S%z"), (value, _X_FORMAT))
    )
    from_epoch = pl.from_epoch(seconds.cast(pl.Int64, strict=False)).dt.replace_time_zone("UTC")
    formatted = pl.coalesce(from_epoch, *parsed).dt.strftime(_UTC_FORMAT)
    return values.to_frame().select(formatted).to_series().alias(values.name)
