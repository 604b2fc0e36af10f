"""Attribution of n-gram contributions to text spans."""

import numpy as np
import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import sparse
from synthetic_texts import tokenize_authors

from lookalike.analysis.explanation import attribution
from lookalike.models.base import Contributions


def attribute_documents(documents, feature_values):
    values = sparse.csr_array([list(feature_values.values())], dtype=float)
    contributions = Contributions(
        "identity", np.zeros(1), np.zeros(1), values, pl.Series(list(feature_values))
    )
    return attribution.attribute_tokens(tokenize_authors(documents), 0, {"t": contributions})


def list_attributions(documents, feature_values):
    passages, _ = attribute_documents(documents, feature_values)
    pairs = (zip(passage["spans"], passage["pulls"]["t"], strict=True) for passage in passages)
    return [(span, value) for document in pairs for span, value in document if value]


@pytest.mark.parametrize(
    ("documents", "feature_values", "expected"),
    [
        pytest.param(["Tea, TEA!"], {"term:tea": 6}, [("Tea", 3), ("TEA", 3)], id="occurrences"),
        pytest.param(
            ["my wife", "my", "wife"],
            {"term:my wife": 4, "term:my": -2},
            [("my", 1), ("wife", 2), ("my", -1)],
            id="bigram_within_document",
        ),
        pytest.param(["so so"], {"term:<edge> so": 2}, [("so", 2)], id="document_start"),
        pytest.param(["Don’t!"], {"term:don't": 1}, [("Don’t", 1)], id="typography"),
        pytest.param(
            ["(@Ann): http://a.org/ann.x ann."],
            {"term:<user>": 1, "term:<url>": 2, "term:ann": 3, "term:.": 4},
            [("@Ann", 1), ("http://a.org/ann.x", 2), ("ann", 3), (".", 4)],
            id="masks",
        ),
        pytest.param(["length"], {"length": 5}, [], id="non_ngram_feature"),
    ],
)
def test_attribute_tokens_splits_contribution_among_tokens(documents, feature_values, expected):
    assert list_attributions(documents, feature_values) == expected


@pytest.mark.parametrize("text", ["ab ab ab ab", "ab,ab,ab,ab"])
def test_attribute_tokens_truncates_text_without_changing_attributions(monkeypatch, text):
    monkeypatch.setattr(attribution, "MAX_CHARACTER_COUNT", 5)
    assert list_attributions([text], {"term:ab": 8}) == [("ab", 2), ("ab", 2)]
    assert attribute_documents([text], {"term:ab": 8})[1]


_FRAGMENTS = [
    "a",
    "É",
    " ",
    "\n",
    "’",
    "…",
    "@b",
    "http://c.d",
    "❤️",
    "<",
    "555 123 4567",
    "漢",
    "\x1f",
]


@settings(derandomize=True, max_examples=40, deadline=None)
@given(st.lists(st.lists(st.sampled_from(_FRAGMENTS), max_size=12).map("".join), max_size=3))
def test_attribute_tokens_returns_spans_that_concatenate_to_document(documents):
    documents = ["a", *documents]
    passages, _ = attribute_documents(documents, {"term:a": 1})
    cleaned = [text for text in tokenize_authors(documents).documents if text]
    assert ["".join(passage["spans"]) for passage in passages] == cleaned
