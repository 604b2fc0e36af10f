"""The order of ordinal levels, from their names, from the target option and from frame dtypes."""

import pandas as pd
import polars as pl
import pytest

from lookalike import LookalikeError, read_corpus
from lookalike.io.corpus import Target, infer_targets
from lookalike.io.ordinal_levels import format_ordinal_kind, infer_level_order, parse_ordinal_kind

ANSWERS = ["warm", "cold", "hot", "cold"]
LEVELS = ["icy", "cold", "warm", "hot"]


def build_columns(answers):
    return {"author": list("abcd"), "text": ["some words"] * 4, "answer": answers}


@pytest.mark.parametrize(
    "expected",
    [
        pytest.param(["-2", "-1", "0", "2", "10"], id="integers"),
        pytest.param(["0,25", "0,5", "1"], id="decimal_comma"),
        pytest.param(["1 - Never", "2", "3 - Always"], id="labeled_codes"),
        pytest.param(["Under 18", "18-24", "25-64", "65+"], id="age_groups"),
        pytest.param(["Less than $9,000", "$9,000 to $19,999", "$20k-$50k"], id="incomes"),
        pytest.param(["Strongly disagree", "Disagree", "Neutral", "Agree"], id="agreement"),
        pytest.param(["low", "medium", "high", "very_high"], id="magnitude"),
    ],
)
def test_infer_level_order(expected):
    assert infer_level_order(sorted(expected, reverse=True)) == expected


@pytest.mark.parametrize("levels", [["red", "blue"], ["1", "2", "refused"], ["1a", "1b"]])
def test_infer_level_order_returns_none_for_unranked_levels(levels):
    assert infer_level_order(levels) is None


def test_ordinal_kind_round_trips_commas_and_quotes():
    levels = ["no, never", 'a "little"', "a=b"]
    assert parse_ordinal_kind(format_ordinal_kind(levels)) == levels


@pytest.mark.parametrize(
    ("frame", "target"),
    [
        (pl.DataFrame(build_columns(ANSWERS)), "answer:ordinal=Icy, Cold, Warm, Hot"),
        (pl.DataFrame(build_columns(pl.Series(ANSWERS, dtype=pl.Enum(LEVELS)))), "answer"),
        (pd.DataFrame(build_columns(pd.Categorical(ANSWERS, LEVELS, True))), "answer:ordinal"),
    ],
    ids=["option", "polars_enum", "pandas_ordered"],
)
def test_read_corpus_keeps_the_stated_order(frame, target):
    corpus = read_corpus(frame, target=target)
    expected = [Target("answer", ("cold", "warm", "hot"), is_ordinal=True)]
    assert infer_targets(corpus.labels) == expected
    assert infer_targets(read_corpus(corpus, lang="en").labels) == expected


def test_category_kind_overrides_an_enum():
    frame = pl.DataFrame(build_columns(pl.Series(ANSWERS, dtype=pl.Enum(LEVELS))))
    labels = read_corpus(frame, target="answer:category").labels
    assert infer_targets(labels) == [Target("answer", ("cold", "hot", "warm"))]


@pytest.mark.parametrize(
    ("target", "message"),
    [("answer:ordinal", "no known order"), ("answer:ordinal=cold,warm", "do not include 'hot'")],
)
def test_read_corpus_rejects_unranked_levels(target, message):
    with pytest.raises(LookalikeError, match=message):
        read_corpus(pl.DataFrame(build_columns(ANSWERS)), target=target)
