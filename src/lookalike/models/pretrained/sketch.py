"""Detection of a corpus from sampled hashes of its text, independent of ids, format and length.

A shingle is a sequence of in-vocabulary words within a document; case, punctuation and other
tokens are ignored. A sketch keeps only the lowest hashes, so a text gives the same sample wherever
it is truncated. It stores no order, author or label.
"""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Self

import numpy as np
import polars as pl

from lookalike.features.ngrams import NgramVocabulary
from lookalike.models.base import State
from lookalike.text.tokenized_corpus import TokenizedCorpus

_SHINGLE_LENGTH = 6
# Saved sketches depend on this constant, and on each word's index in the model's vocabulary.
_HASH_MULTIPLIER = np.uint64(0x9E3779B97F4A7C15)
# About half of the tokens start a shingle.
_SAMPLED_TOKENS_PER_AUTHOR = 15
_MIN_SAMPLED_TOKENS = 80_000
_MIN_SAMPLING_INTERVAL = 12
_MAX_QUERY_TOKENS = 1_500_000
_MIN_QUERY_AUTHORS = 150
# Unrelated authors share quotations and boilerplate, but rarely this fraction of their shingles.
_MIN_MATCHING_FRACTION = 0.4
# Upper bounds on the false match rate per author, by whether one hash suffices for a match.
_SINGLE_HASH_FALSE_RATE, _MULTIPLE_HASH_FALSE_RATE = 0.05, 0.015
_MIN_MATCHING_AUTHORS = 3


@dataclass(frozen=True)
class Sketch:
    """Sorted 32-bit hashes of 1 in `sampling_interval` shingles, each unique to one author."""

    sampling_interval: int
    hashes: np.ndarray

    @classmethod
    def from_corpus(cls, texts: TokenizedCorpus, vocabulary: NgramVocabulary) -> Self:
        """Return the sketch of `texts`, with shingles over the unigrams of `vocabulary`."""
        sample_size = max(_SAMPLED_TOKENS_PER_AUTHOR * len(texts), _MIN_SAMPLED_TOKENS)
        interval = max(len(texts.token_ids) // sample_size, _MIN_SAMPLING_INTERVAL)
        word_ids = _get_word_ids(texts, vocabulary)
        samples = [
            _sample_hashes(*_hash_shingles(batch, word_ids), interval)[0]
            for batch in texts.split_batches()
        ]
        hashes, author_counts = np.unique(np.concatenate(samples), return_counts=True)
        return cls(interval, hashes[author_counts == 1])

    def has_overlap(self, hashes: np.ndarray, authors: np.ndarray) -> bool:
        """Return whether more authors match than chance explains. Takes one row per shingle."""
        hashes, authors = _sample_hashes(hashes, authors, self.sampling_interval)
        authors = np.unique(authors, return_inverse=True)[1]
        required = _MIN_MATCHING_FRACTION * np.bincount(authors)
        is_match = pl.Series(hashes).is_in(pl.Series(self.hashes).implode()).to_numpy()
        matches = np.count_nonzero(np.bincount(authors, is_match) >= required)
        expected = np.where(required <= 1, _SINGLE_HASH_FALSE_RATE, _MULTIPLE_HASH_FALSE_RATE).sum()
        return bool(matches >= max(_MIN_MATCHING_AUTHORS, expected + 2.5 * np.sqrt(expected)))

    def get_state(self) -> State:
        """Return the constructor's arguments, for the model file."""
        return {"sampling_interval": self.sampling_interval, "hashes": self.hashes}


def match_sketches(
    texts: TokenizedCorpus, vocabulary: NgramVocabulary, sketches: Mapping[str, Sketch]
) -> set[str]:
    """Return the names of the sketched corpora that contain some or all of `texts`."""
    if len(texts.token_ids) > _MAX_QUERY_TOKENS:
        # Sample randomly: a fixed stride could miss a corpus that is interleaved with another.
        count = max(len(texts) * _MAX_QUERY_TOKENS // len(texts.token_ids), _MIN_QUERY_AUTHORS)
        texts = texts.take(np.sort(np.random.default_rng(0).permutation(len(texts))[:count]))
    shingles = _hash_shingles(texts, _get_word_ids(texts, vocabulary))
    return {name for name, sketch in sketches.items() if sketch.has_overlap(*shingles)}


def _get_word_ids(texts: TokenizedCorpus, vocabulary: NgramVocabulary) -> np.ndarray:
    """Return each token type's unigram id in `vocabulary`; -1 if absent or not a word."""
    types = texts.vocabulary
    return np.where(types.is_word, vocabulary.get_unigram_ids(types.lowercase_forms), -1)


def _hash_shingles(texts: TokenizedCorpus, word_ids: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return the 64-bit hash and the author index of every shingle."""
    words = word_ids.take(texts.token_ids)
    documents = np.arange(len(texts.document_offsets) - 1, dtype=np.int32)
    documents = np.repeat(documents, np.diff(texts.document_offsets))[words >= 0]
    words = words[words >= 0].astype(np.uint64)
    count = max(len(words) - _SHINGLE_LENGTH + 1, 0)
    hashes = np.zeros(count, dtype=np.uint64)
    for offset in range(_SHINGLE_LENGTH):
        hashes += words[offset : offset + count]
        hashes *= _HASH_MULTIPLIER
    is_in_one_document = documents[:count] == documents[_SHINGLE_LENGTH - 1 :]
    return hashes[is_in_one_document], texts.document_authors[documents[:count][is_in_one_document]]


def _sample_hashes(
    hashes: np.ndarray, authors: np.ndarray, interval: int
) -> tuple[np.ndarray, np.ndarray]:
    """Return the distinct (32-bit hash, author) pairs in the lowest 1/`interval` of hash space."""
    is_sampled = hashes <= np.uint64((2**64 - 1) // interval)
    short_hashes = (hashes[is_sampled] >> np.uint64(16)).astype(np.uint32)
    pairs = pl.Series(authors[is_sampled] << 32 | short_hashes).unique().sort().to_numpy()
    return pairs.astype(np.uint32), pairs >> 32
