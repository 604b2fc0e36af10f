"""The compiled text path against the same rules, applied by Polars to whole documents."""

import random
import sys
from itertools import pairwise

import polars as pl

from lookalike.text import tokenizer
from lookalike.text.cleaning import normalize_text
from lookalike.text.vocabulary import TokenVocabulary

FRAGMENTS = [
    *"abcuwDPoOsS3019@#<>/\\|*:;=()[]'^-_.,!?+& \n\t…’`“”＠ßİΣſ漢ーก😀🏽🇳🇱٣",
    *"\u0301\ufe0f\u200d\u20e3\u200b\u3000\x85\U000e0067",
    *["http://", "HTTPS://", "www.", "wWw.", ".com", ".CO", ".uk", "u/", "123", "555 1234"],
    *["&amp;", "&#64;", "&lt;", "urlLink", "#USER#", "#URL#", "<url>"],
]


def test_tokenize_equals_rules_applied_by_polars():
    rng = random.Random(0)
    texts = ["".join(rng.choices(FRAGMENTS, k=rng.randint(0, 12))) for _ in range(20_000)]
    # Spaces are removed, because a phone number may contain one only between digits.
    documents = pl.Series(texts).str.replace_all(r"([^0-9]) +|^ +", "$1\t")
    documents = documents.str.replace_all(" +([^0-9])", "\t$1")
    expected = normalize_text(documents)
    for pattern, replacement in tokenizer._REWRITE_RULES:
        expected = expected.str.replace_all(pattern, replacement)
    tokens = tokenizer.tokenize(documents)
    values = tokens.values.gather(tokens.ids).to_list()
    rows = [values[start:stop] for start, stop in pairwise(tokens.offsets)]
    assert rows == expected.str.extract_all(tokenizer._TOKEN).to_list()


def test_lowercase_forms_equal_polars_for_every_code_point():
    code_points = [*range(33, 0xD800), *range(0xE000, sys.maxunicode + 1)]
    forms = pl.Series([f"A{chr(code_point)}" for code_point in code_points])
    assert TokenVocabulary(forms).lowercase_forms.equals(forms.str.to_lowercase())
