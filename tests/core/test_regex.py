"""The expected values come from Polars's regex engine."""

import random
from itertools import pairwise

import polars as pl
import pytest

from lookalike.core.regex.matching import find_matches, match_patterns, replace_matches
from lookalike.core.regex.nfa import Nfa
from lookalike.core.strings import PackedStrings

PATTERNS = (
    r"a|ab|(?:b+c|b)",
    r"^\p{Lu}{2,}$|(?-u:\b)[ab]{1,3}(?-u:\b)",
    r"(?i-u:ab)c?[\w--[a-c\p{Han}]]*|\u{1F600}+.",
    r"(?:a|ab)(?:c|bcé)$|[^\sa]{2}",
)


@pytest.fixture(scope="module")
def strings():
    rng = random.Random(0)
    texts = ["".join(rng.choices("aaabbcABÉé 漢😀\n1", k=rng.randint(0, 9))) for _ in range(1500)]
    return pl.Series(texts)


def decode_strings(packed):
    return [packed.data[start:end].tobytes().decode() for start, end in packed.bounds]


def test_match_patterns_equals_contains(kernel_path, strings):
    bits = match_patterns(PackedStrings.from_series(strings), PATTERNS)
    for index, pattern in enumerate(PATTERNS):
        assert (bits >> index & 1).tolist() == strings.str.contains(pattern).to_list()


@pytest.mark.parametrize("pattern", PATTERNS)
def test_find_matches_equals_extract_all(kernel_path, strings, pattern):
    matches, offsets = find_matches(PackedStrings.from_series(strings), pattern)
    values = decode_strings(matches)
    rows = [values[start:stop] for start, stop in pairwise(offsets)]
    assert rows == strings.str.extract_all(pattern).to_list()


@pytest.mark.parametrize("pattern", PATTERNS)
def test_replace_matches_equals_replace_all(kernel_path, strings, pattern):
    replaced = replace_matches(PackedStrings.from_series(strings), pattern, "<ü>")
    assert decode_strings(replaced) == strings.str.replace_all(pattern, "<ü>").to_list()


@pytest.mark.parametrize("pattern", ["(a)", "a+?", "*a", r"\ba", "[a", "(?:a", "a)"])
def test_nfa_rejects_unsupported_syntax(pattern):
    with pytest.raises(ValueError, match="pattern"):
        Nfa((pattern,))
