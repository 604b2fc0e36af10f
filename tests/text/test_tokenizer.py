from itertools import pairwise

import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from lookalike.text.cleaning import clean_documents, remove_markup
from lookalike.text.tokenizer import tokenize

deterministic = settings(derandomize=True, max_examples=100, deadline=None)


def tokenize_to_lists(*documents, preprocess=remove_markup):
    tokens = tokenize(preprocess(pl.Series(documents, dtype=pl.String)))
    forms = tokens.values.gather(tokens.ids).to_list()
    return [forms[start:stop] for start, stop in pairwise(tokens.offsets)]


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        pytest.param("Don’t stop, Bob!!", "Don't stop , Bob !!", id="words and punctuation"),
        pytest.param("well… 3.5 #Yes", "well ... 3.5 #Yes", id="dots, numbers, hashtags"),
        pytest.param("hi:) :-D <3 ^_^ note:Do", "hi :) :-D <3 ^_^ note : Do", id="emoticons"),
        pytest.param("❤️you👨‍👩‍👧🇳🇱👍🏽", "❤️ you 👨‍👩‍👧 🇳🇱 👍🏽", id="emoji stay whole"),
        pytest.param("@tern_x: @a@b.example u/tern", "<user> : <user> <user>", id="handles"),
        pytest.param("(a.b+1@mail.example)", "( <email> )", id="email address"),
        pytest.param("tern12345678@mail.org", "<email>", id="email address with digits"),
        pytest.param("HTTP://x.y/1 www.a.b a.co.uk t.me/x", "<url> " * 4, id="URLs"),
        pytest.param("so.it goes", "so . it goes", id="a missing space"),
        pytest.param("+1 (555) 010-4477 or 06 12 34 56 78", "<phone> or <phone>", id="phones"),
        pytest.param("in 2004 at 10:30", "in 2004 at 10:30", id="not phones"),
        pytest.param("我喜欢tea", "我 喜 欢 tea", id="no spaces"),
        pytest.param("नमस्ते مرحبا", "नमस्ते مرحبا", id="combining marks, right to left"),
        pytest.param("", "", id="empty"),
    ],
)
def test_tokenize_returns_expected_tokens(text, expected, kernel_path):
    assert tokenize_to_lists(text) == [expected.split()]


@deterministic
@given(st.lists(st.text(max_size=30) | st.text("ab1 <>@.:/&;\n", max_size=30), max_size=5))
def test_tokenize_treats_documents_independently(documents):
    assert tokenize_to_lists(*documents) == [
        tokenize_to_lists(document)[0] for document in documents
    ]


@deterministic
@given(st.lists(st.sampled_from([*"ae. \n\r\x00\u00a0\u200b\u0301…", "&lt;", "&#10;", "<br>"])))
def test_tokenize_normalizes_segments_like_whole_documents(fragments):
    assert tokenize_to_lists("".join(fragments)) == tokenize_to_lists(
        "".join(fragments), preprocess=clean_documents
    )


@deterministic
@given(st.text("abcXYZéñ ,!?'\n", max_size=60))
def test_tokenize_preserves_all_visible_characters(text):
    assert "".join(tokenize_to_lists(text)[0]) == "".join(text.split())
