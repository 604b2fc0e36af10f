import numpy as np
import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from lookalike.core import strings
from lookalike.core.series import build_series, match_strings, take_rows
from lookalike.core.strings import PackedStrings, count_bytes
from lookalike.io import author_ids, escapes, own_words

ROW_COUNTS = [3, 3 * strings.MAX_SMALL_ROW_COUNT]
READER_PATTERNS = [
    author_ids._IRREGULAR_ID_PATTERN,
    escapes._ESCAPE_FILTER,
    escapes._LITERAL_PATTERN,
    own_words.REMOVED_PATTERN,
    "|".join(own_words._SKIP_PATTERNS.values()),
    r"\S",
]
FRAGMENTS = [
    *" \n\r\x1c\u00a0\u2003'\"\\[]():@.,=-+0eEbuxé😀",
    *("RT ", "rt @a", "Retweeted a (@b):", "#USER#", "uSer:", "[deleted", "[ Removed by a", "b'"),
    *("This Tweet ", "is unavailable", "this poſt was deleted", " by a", "<U+", "_x000D_", '="'),
]


@pytest.mark.parametrize("pattern", READER_PATTERNS)
@settings(max_examples=30, deadline=None, derandomize=True)
@given(st.lists(st.lists(st.sampled_from(FRAGMENTS), max_size=4).map("".join), max_size=60))
def test_match_strings_on_few_rows_equals_polars(pattern, texts):
    series = pl.Series(texts, dtype=pl.String)
    assert match_strings(series, pattern).tolist() == series.str.contains(pattern).to_list()


@pytest.mark.parametrize("row_count", ROW_COUNTS)
def test_match_strings_is_false_for_null(row_count):
    series = pl.Series(["", None, "a"] * (row_count // 3))
    assert match_strings(series, "^$").tolist() == [True, False, False] * (row_count // 3)


@pytest.mark.parametrize("row_count", ROW_COUNTS)
def test_packing_and_byte_counts_do_not_depend_on_row_count(row_count):
    texts = ["é😀", "", "a"] * (row_count // 3)
    assert count_bytes(pl.Series(texts)).tolist() == [6, 0, 1] * (row_count // 3)
    assert PackedStrings.from_series(pl.Series(texts)).to_list() == texts


@pytest.mark.parametrize("row_count", ROW_COUNTS)
def test_build_series_converts_nan_to_null_and_keeps_dtype(row_count):
    series = build_series("a", np.tile([0.5, np.nan, np.inf], row_count // 3))
    assert (series.name, series.dtype) == ("a", pl.Float64)
    assert series.to_list() == [0.5, None, np.inf] * (row_count // 3)
    assert build_series("a", np.arange(row_count)).dtype == pl.Int64


def test_take_rows_repeats_and_reorders():
    assert take_rows(pl.Series(["a", None, "c"]), np.array([2, 1, 2])).to_list() == ["c", None, "c"]
