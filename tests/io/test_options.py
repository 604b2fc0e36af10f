"""Validation of read options."""

import pytest

from lookalike.core.errors import ParameterError
from lookalike.io.options import CorpusKwargs, ReadKwargs, ReadOptions


def test_corpus_kwargs_match_read_options():
    audience_only = {"date_column", "weight_column", "skips_default_targets"}
    assert set(CorpusKwargs.__annotations__) == set(ReadOptions.__annotations__) - audience_only
    assert ReadKwargs.__annotations__.items() <= ReadOptions.__annotations__.items()


def test_from_kwargs_accepts_unset_options_and_overrides():
    options = ReadOptions.from_kwargs({"lang": "en", "by": None}, ReadKwargs, by="forum")
    assert options == ReadOptions(lang="en", by="forum")


@pytest.mark.parametrize(("name", "value"), [("by", "forum"), ("langauge", None)])
def test_from_kwargs_rejects_unsupported_option(name, value):
    with pytest.raises(ParameterError, match=f"{name}= does not apply") as caught:
        ReadOptions.from_kwargs({name: value}, ReadKwargs)
    assert caught.value.parameter == name
