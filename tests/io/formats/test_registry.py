import pytest

from lookalike import LookalikeError
from lookalike.io.formats.registry import FORMATS, load_reader, parse_format_option


@pytest.mark.parametrize("name", FORMATS)
def test_registry_entry_matches_reader(name):
    reader = load_reader(name)
    assert reader.read_posts or reader.open_table or reader.json_platform
    assert (reader.json_platform is not None) == ("json" in FORMATS[name].containers)


@pytest.mark.parametrize(
    ("value", "expected"),
    [(None, None), ("table", None), ("TSV", "delimited"), ("mastodon", "json"), ("xlsx", "excel")],
)
def test_parse_format_option_returns_file_format(value, expected):
    assert parse_format_option(value) == expected


def test_parse_format_option_rejects_unknown_value():
    with pytest.raises(LookalikeError, match=r"'docx' is not a format.*one of: csv, tsv"):
        parse_format_option("docx")
