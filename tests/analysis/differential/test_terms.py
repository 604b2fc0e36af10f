"""Term counts agree with a direct count of the tokens."""

import math
from collections import Counter

import numpy as np
import polars as pl
import pytest

from lookalike.analysis.differential import terms
from lookalike.analysis.differential.examples import find_excerpt
from lookalike.text.tokenized_corpus import TokenizedCorpus


def tokenize_people(people):
    documents = pl.Series([document for person in people for document in person])
    counts = np.array([len(person) for person in people])
    return TokenizedCorpus.from_documents(documents, counts, pl.Series([None] * len(people)))


@pytest.mark.parametrize("length", [2, 3])
@pytest.mark.parametrize("batch_size", [200, 1_000_000])
def test_count_phrases_matches_direct_count(length, batch_size, monkeypatch):
    monkeypatch.setattr(terms, "_TOKEN_BATCH_SIZE", batch_size)
    rng = np.random.default_rng(0)
    segments = [*"abcdefghij", *["the"] * 5, "New York", "new york city", "ice cream", "rare pair"]
    segments += [f"w{index}" for index in range(20)]
    people = [
        [" ".join(rng.choice(segments, rng.integers(9))) for _ in range(6)] for _ in range(60)
    ]
    tokens = [[document.lower().split() for document in person] for person in people]
    totals = Counter(token for person in tokens for document in person for token in document)
    by_person = [
        Counter(tuple(d[i : i + length]) for d in person for i in range(len(d) - length + 1))
        for person in tokens
    ]
    expected = {}
    for phrase, count in sum(by_person, Counter()).items():
        chance = math.prod(totals[token] / totals.total() for token in phrase)
        counts = [person[phrase] for person in by_person]
        pmi = math.log2(count / totals.total() / chance)
        if pmi >= 3 * (length - 1) and np.count_nonzero(counts) >= 3:
            expected[" ".join(phrase)] = counts

    texts = tokenize_people(people)
    phrases = terms.count_phrases(texts, *terms.count_words(texts, 3), length, 3)
    assert {"ice cream", "new york city"} & expected.keys()
    assert dict(zip(phrases.terms, phrases.counts.toarray().tolist(), strict=True)) == expected


def test_count_words_requires_people_not_occurrences():
    words, _ = terms.count_words(tokenize_people([["Tea tea mine mine mine"], ["TEA"], ["tea"]]), 3)
    assert (words.terms.to_list(), words.counts.toarray().tolist()) == (["tea"], [[2, 1, 1]])


def test_find_excerpt_stays_in_one_document_and_masks_handles():
    texts = tokenize_people(
        [["ice cream"], ["thin ice", "cream tea", "@ann likes Ice Cream!", "more"]]
    )
    expected = {"before": "<user> likes", "match": "Ice Cream", "after": "!"}
    assert find_excerpt(texts, 1, "ice cream") == expected
