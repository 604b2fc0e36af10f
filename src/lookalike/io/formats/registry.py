"""The registry of input formats. A reader's module is imported on first use."""

from collections.abc import Callable
from functools import cache
from importlib import import_module
from typing import Literal, NamedTuple

from lookalike.core.errors import ParameterError
from lookalike.io.formats.base import Reader

# A single file, an archive (zip, tar or extracted directory), or the records of a JSON file.
Container = Literal["file", "archive", "json"]


class Format(NamedTuple):
    """A registry entry.

    Attributes:
        reader: The `module.ATTRIBUTE` of the Reader in this package.
        option_values: The values of the `format` option that select it.
        containers: Where its detection functions apply.
        group_level: For formats of many small inputs, the index in `Path.parents` of the
            directory whose inputs are read together.
    """

    reader: str
    option_values: tuple[str, ...] = ()
    containers: tuple[Container, ...] = ()
    group_level: int | None = None


# Detection tries the entries in this order.
FORMATS = {
    "delimited": Format("delimited.READER", ("csv", "tsv")),
    "parquet": Format("parquet.READER", ("parquet",), ("file",)),
    "excel": Format("excel.READER", ("xlsx",), ("file", "archive")),
    "spss": Format("spss_stata.SPSS_READER", ("sav",), ("file",)),
    "stata": Format("spss_stata.STATA_READER", ("dta",), ("file",)),
    "x_archive": Format("x_archive.READER", (), ("file", "archive"), group_level=0),
    "telegram": Format("telegram.READER", ("telegram",), ("file", "archive", "json")),
    "json": Format("json_table.READER", ("json", "jsonl"), ("file",)),
    "mastodon": Format("mastodon.READER", ("mastodon",), ("archive", "json"), group_level=0),
    "bluesky": Format("bluesky.READER", ("bluesky",), ("json",)),
    "convokit": Format("convokit.READER", ("convokit",), ("archive", "json")),
    "reddit": Format("reddit.READER", ("reddit",), ("json",)),
    "x_api": Format("x_api.READER", ("x",), ("json",)),
    "meta": Format("meta.READER", ("facebook", "instagram"), ("archive", "json"), group_level=0),
    "messenger": Format("messenger.READER", (), ("json",)),
    "slack": Format("slack.READER", ("slack",), ("archive", "json")),
    "youtube": Format("youtube.READER", ("youtube",), ("json",)),
    "reddit_export": Format("reddit_export.READER", (), ("file", "archive"), group_level=0),
    "whatsapp": Format("whatsapp.READER", ("whatsapp",), ("file", "archive")),
    "pan": Format("pan.READER", ("pan",), ("file",), group_level=0),
    "pan_truth": Format("pan_truth.READER", (), ("file",)),
    "blogs": Format("blogs.READER", ("blogs",), group_level=0),
    "text_files": Format("plain_text.FILE_READER", ("text",), ("file",), group_level=0),
    "text_directories": Format("plain_text.DIRECTORY_READER", group_level=1),
    "frames": Format("frames.READER"),
}


@cache
def load_reader(name: str) -> Reader:
    """Import and return the reader of the format `name`."""
    module, _, attribute = FORMATS[name].reader.partition(".")
    return getattr(import_module(f"{__package__}.{module}"), attribute)


def find_format(container: Container, predicate: Callable[[Reader], bool]) -> str | None:
    """Return the first format for `container` whose reader satisfies `predicate`, or None."""
    names = (name for name, entry in FORMATS.items() if container in entry.containers)
    return next((name for name in names if predicate(load_reader(name))), None)


def parse_format_option(value: str | None) -> str | None:
    """Return the format of a single file for the option `format`; None if it is to be detected."""
    if value is None or value.lower() == "table":
        return None
    for name, entry in FORMATS.items():
        if value.lower() in entry.option_values:
            return "json" if "json" in entry.containers else name
    choices = [choice for entry in FORMATS.values() for choice in entry.option_values]
    raise ParameterError(
        f"{value!r} is not a format", parameter="format", value=value, choices=[*choices, "table"]
    )
