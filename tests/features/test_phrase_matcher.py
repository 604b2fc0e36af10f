import re
from unittest.mock import Mock

import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from synthetic_texts import tokenize_authors

from lookalike.features import phrase_matcher
from lookalike.features.lexicons import store
from lookalike.features.lexicons.selection import LexiconSelection
from lookalike.features.phrase_matcher import PhraseMatcher


def find_terms(terms, documents, stems=True, **options):
    matches = PhraseMatcher(pl.Series(terms, dtype=pl.String), stems).find_matches(
        tokenize_authors(documents), **options
    )
    return [terms[row] for row in matches.terms]


@pytest.mark.parametrize(
    ("terms", "text", "expected"),
    [
        pytest.param(["Good"], "GOOD, good goods", ["Good"] * 2, id="case"),
        pytest.param(["good", "not good"], "not good good", ["not good", "good"], id="longest"),
        pytest.param(["a b", "b c", "c"], "a b c", ["a b", "c"], id="leftmost"),
        pytest.param(["a b"], ["x a", "b x"], [], id="not across documents"),
        pytest.param(
            ["ad*", "admir*", "admire"],
            "admire admired ad bad",
            ["admire", "admir*", "ad*"],
            id="exact, then longest stem",
        ),
        pytest.param(["hot dog*"], "hot dogs, cold dogs", ["hot dog*"], id="stem in a phrase"),
        pytest.param([":*", "*"], ":* * :)", [":*", "*"], id="literal asterisk"),
        pytest.param(
            [":d", "well-known"], "well-known :D", ["well-known", ":d"], id="tokenized terms"
        ),
        pytest.param(["don’t", "don't"], "Don’t", ["don't"], id="canonical spelling"),
        pytest.param(["@ann", "http://a.com", ""], "@bob http://b.com", [], id="masks"),
        pytest.param(["cafe\u0301"], "café", ["cafe\u0301"], id="composed"),
        pytest.param([], "anything", [], id="no terms"),
        pytest.param(["a*"], "", [], id="no text"),
    ],
)
def test_find_matches_returns_expected_terms(terms, text, expected, kernel_path):
    assert find_terms(terms, text) == expected


def test_find_matches_treats_asterisk_literally_without_stems():
    assert find_terms(["f*"], "fun f*", stems=False) == ["f*"]


def test_find_matches_tries_lemma_only_for_unlisted_word():
    lemmas = pl.Series(["dog", "cat"])
    assert find_terms(["dog", "cat", "cats"], "dogs cats", lemmas=lemmas) == ["dog", "cats"]


WORDS = st.lists(st.sampled_from(["a", "b", "ab", "abc"]), min_size=1, max_size=3).map(" ".join)
TERMS = st.lists(st.tuples(WORDS, st.sampled_from(["", "*"])).map("".join), unique=True, max_size=8)
DOCUMENTS = st.lists(st.lists(WORDS, max_size=3).map(" ".join), max_size=3)


def find_terms_reference(terms, document):
    words, start, matches = document.split(), 0, []
    while start < len(words):
        candidates = []
        for length in range(1, len(words) - start + 1):
            phrase = " ".join(words[start : start + length])
            stems = [phrase[:end] + "*" for end in range(len(phrase), phrase.rfind(" ") + 1, -1)]
            candidates += [term for term in [phrase, *stems] if term in terms][:1]
        matches += candidates[-1:]
        start += len(candidates[-1].split()) if candidates else 1
    return matches


@settings(derandomize=True, max_examples=100, deadline=None)
@given(TERMS, DOCUMENTS)
def test_find_matches_equals_reference(terms, documents):
    expected = [term for document in documents for term in find_terms_reference(terms, document)]
    assert find_terms(terms, documents) == expected


def count_overlapping(matcher, *authors):
    counts = matcher.count_overlapping(tokenize_authors(*authors))
    return sum(each.to_csr().toarray() for each in counts)


@settings(derandomize=True, max_examples=60, deadline=None)
@given(
    st.lists(WORDS, unique=True, min_size=1, max_size=8),
    st.lists(DOCUMENTS, min_size=1, max_size=3),
)
def test_count_overlapping_equals_regex_counts(terms, authors):
    expected = [
        [sum(len(re.findall(rf"(?=\b{term}\b)", text)) for text in documents) for term in terms]
        for documents in authors
    ]
    assert count_overlapping(PhraseMatcher(pl.Series(terms)), *authors).tolist() == expected


@pytest.mark.parametrize(("state", "phrase_count"), [({"matches_all_phrases": True}, 1), ({}, 0)])
def test_phrases_of_large_lexicon_match_unless_model_is_older(lexicon_home, state, phrase_count):
    # The square of this word count exceeds the range of int32.
    terms = pl.Series([f"w{index}" for index in range(50_000)] + ["w49999 w0"])
    store.save_lexicon("afinn", {"terms": terms.to_frame("term")})
    saved = {"lexicons": {"afinn": store.read_stored_checksum("afinn")}, "missing_lexicons": []}
    matcher = PhraseMatcher(terms, lexicon=LexiconSelection.from_state(saved | state)["afinn"])
    counts = count_overlapping(matcher, "w49999 w0")[0]
    assert counts[[0, 49_999, 50_000]].tolist() == [1, 1, phrase_count]


def test_saved_trie_is_reused_until_terms_change_or_file_is_truncated(lexicon_home, monkeypatch):
    store.save_lexicon("afinn", {"terms": pl.DataFrame({"term": ["good"]})})
    lexicon, texts = store.load_lexicon("afinn"), tokenize_authors("not good at all")
    monkeypatch.setattr(
        phrase_matcher, "build_trie", build := Mock(wraps=phrase_matcher.build_trie)
    )

    def find_rows(*terms):
        return PhraseMatcher(pl.Series(terms), lexicon=lexicon).find_matches(texts).terms.tolist()

    assert find_rows("at all", "good") == find_rows("at all", "good") == [1, 0]
    assert build.call_count == 1
    assert find_rows("not good", "all") == [0, 1]
    path = store.get_store_directory() / "afinn.index"
    path.write_bytes(path.read_bytes()[:-8])
    assert find_rows("not good", "all") == [0, 1]
    assert build.call_count == 3
