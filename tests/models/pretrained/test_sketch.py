"""Tests of corpus detection by sketches."""

import numpy as np
import polars as pl
import pytest
from synthetic_texts import tokenize_authors

from lookalike.features.ngrams import BOUNDARY_TOKEN, NgramVocabulary
from lookalike.models.pretrained.sketch import Sketch, match_sketches

WORDS = [f"w{number}" for number in range(500)]
VOCABULARY = NgramVocabulary(pl.Series([BOUNDARY_TOKEN, *WORDS]), np.empty((0, 2), dtype=np.int32))


def generate_authors(count, seed):
    words = np.random.default_rng(seed).choice(WORDS, (count, 10, 25))
    return [[" ".join(document) for document in author] for author in words]


SOURCE, UNRELATED = generate_authors(200, 0), generate_authors(200, 1)


@pytest.fixture(scope="module")
def sketches():
    return {"source": Sketch.from_corpus(tokenize_authors(*SOURCE), VOCABULARY)}


@pytest.mark.parametrize(
    "authors",
    [
        pytest.param(SOURCE[::-1], id="reversed"),
        pytest.param(SOURCE[:5], id="five authors"),
        pytest.param([author[0][:60] for author in SOURCE[:50]], id="truncated"),
        pytest.param([" ".join(author) for author in SOURCE[:20]], id="one row per author"),
        pytest.param([text for author in SOURCE[:5] for text in author], id="one id per document"),
        pytest.param(
            [a[0].upper().replace(" ", ", @me ") for a in SOURCE], id="case and punctuation"
        ),
        pytest.param(SOURCE[:20] + UNRELATED, id="among unrelated authors"),
    ],
)
def test_match_sketches_detects_overlap(sketches, authors):
    assert match_sketches(tokenize_authors(*authors), VOCABULARY, sketches) == {"source"}


@pytest.mark.parametrize(
    "authors",
    [
        pytest.param(UNRELATED, id="unrelated authors"),
        pytest.param([[*a, b[0]] for a, b in zip(UNRELATED, SOURCE, strict=True)], id="quoting"),
        pytest.param(SOURCE[:1], id="single author"),
        pytest.param(["w1 w2", "", "!"], id="too short for a shingle"),
    ],
)
def test_match_sketches_ignores_unrelated_texts(sketches, authors):
    assert match_sketches(tokenize_authors(*authors), VOCABULARY, sketches) == set()


def test_sketch_keeps_lowest_values_of_fixed_hash(sketches):
    expected = set()
    for document in (document for author in SOURCE for document in author):
        word_ids = [int(word[1:]) + 1 for word in document.split()]
        for start in range(len(word_ids) - 5):
            hash_value = 0
            for word_id in word_ids[start : start + 6]:
                hash_value = (hash_value + word_id) * 0x9E3779B97F4A7C15 % 2**64
            if hash_value < 2**64 // 12:
                expected.add(hash_value >> 16 & 0xFFFFFFFF)
    assert sketches["source"].hashes.tolist() == sorted(expected)
