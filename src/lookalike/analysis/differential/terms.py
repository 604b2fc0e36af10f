"""Counts of words, and of the two- and three-word phrases that are collocations."""

from dataclasses import dataclass

import numpy as np
import polars as pl
from scipy import sparse

from lookalike.core.arrays import compute_offsets
from lookalike.core.parallel import map_in_threads
from lookalike.features.tfidf import count_column_entries
from lookalike.text.tokenized_corpus import TokenizedCorpus

# The minimum pointwise mutual information of a phrase, in bits per word after the first.
MIN_PMI_BITS = 3
_WORD_ID_BITS = 21
_HASH_MULTIPLIER = np.uint64(0x9E3779B97F4A7C15)
_TOKEN_BATCH_SIZE = 200_000


@dataclass(frozen=True)
class TermCounts:
    """Terms whose tokens are separated by spaces, and their (terms, people) `counts`."""

    terms: pl.Series
    counts: sparse.csr_array


def count_words(texts: TokenizedCorpus, min_person_count: int) -> tuple[TermCounts, np.ndarray]:
    """Return the sorted types that enough people use, and each surface form's index in them or -1.

    Each author of `texts` is one person.
    """
    types, type_ids = texts.vocabulary.types, texts.vocabulary.type_ids
    counts = texts.count_columns(type_ids, len(types))
    selected = np.flatnonzero(count_column_entries(counts) >= min_person_count)
    selected = selected[types.gather(selected).arg_sort().to_numpy()]
    word_ids = np.full(len(types), -1, dtype=np.int32)
    word_ids[selected] = np.arange(len(selected))
    return TermCounts(types.gather(selected), counts.T.tocsr()[selected]), word_ids[type_ids]


def count_phrases(
    texts: TokenizedCorpus,
    words: TermCounts,
    word_ids: np.ndarray,
    length: int,
    min_person_count: int,
) -> TermCounts:
    """Return the phrases of `length` words that enough people use and that pass `MIN_PMI_BITS`.

    `words` and `word_ids` are from `count_words`. A first pass counts hashed phrases, which bounds
    each count from above, so that the exact second pass keeps few occurrences in memory.
    """
    batches, token_count = texts.split_batches(_TOKEN_BATCH_SIZE), len(texts.token_ids)
    probabilities = words.counts.sum(axis=1) / token_count
    hash_bits = max(token_count // 8, 1024).bit_length()
    # A phrase's PMI reaches the threshold at this count times its words' probabilities.
    pmi_factor = token_count * 2.0 ** (MIN_PMI_BITS * (length - 1))

    def hash_keys(keys: np.ndarray) -> np.ndarray:
        return (keys.view(np.uint64) * _HASH_MULTIPLIER >> np.uint64(64 - hash_bits)).view(np.int64)

    def hash_batch(batch: TokenizedCorpus) -> np.ndarray:
        keys = _encode_phrases(word_ids.take(batch.token_ids), batch.document_offsets, length)
        return hash_keys(keys[keys >= 0])

    upper_bounds = np.zeros(1 << hash_bits, dtype=np.int32)
    for slots in map_in_threads(hash_batch, batches):
        np.add.at(upper_bounds, slots, np.int32(1))

    rounded = probabilities.astype(np.float32)  # The factor 0.999 allows for its rounding errors.

    def select_occurrences(item: tuple[TokenizedCorpus, int]) -> pl.DataFrame:
        batch, first_person = item
        ids = word_ids.take(batch.token_ids)
        keys = _encode_phrases(ids, batch.document_offsets, length)
        thresholds, factors = np.full(len(keys), 0.999 * pmi_factor, np.float32), rounded.take(ids)
        for offset in range(length):
            thresholds *= factors[offset : offset + len(keys)]
        bounds = upper_bounds.take(hash_keys(keys))
        starts = np.flatnonzero((bounds >= np.maximum(thresholds, min_person_count)) & (keys >= 0))
        people = np.arange(len(batch), dtype=np.int32).repeat(batch.token_counts)[starts]
        return pl.DataFrame({"key": keys[starts], "person": people + np.int32(first_person)})

    first_people = compute_offsets(np.array([len(batch) for batch in batches]))
    frames = map_in_threads(select_occurrences, zip(batches, first_people, strict=False))
    phrases = pl.concat(frames).group_by("key").agg("person")
    phrases = phrases.filter(pl.col("person").list.len() >= min_person_count).sort("key")
    totals = phrases["person"].list.len().to_numpy()
    people = phrases["person"].explode(empty_as_null=False).to_numpy(writable=True)
    entries = np.ones(len(people), np.int32), people, compute_offsets(totals).astype(np.int32)
    counts = sparse.csr_array(entries, (len(phrases), len(texts)))
    counts.sum_duplicates()
    shifts = _WORD_ID_BITS * np.arange(length)[::-1, None]
    parts = phrases["key"].to_numpy() >> shifts & (1 << _WORD_ID_BITS) - 1
    is_kept = totals >= pmi_factor * probabilities[parts].prod(axis=0)
    is_kept &= np.diff(counts.indptr) >= min_person_count
    tokens = [pl.lit(words.terms.gather(ids[is_kept])) for ids in parts]
    return TermCounts(pl.select(pl.concat_str(tokens, separator=" ")).to_series(), counts[is_kept])


def _encode_phrases(ids: np.ndarray, document_offsets: np.ndarray, length: int) -> np.ndarray:
    """Return a key per start position; negative if a word id is -1 or a document ends inside."""
    size = max(len(ids) - length + 1, 0)
    keys = ids[:size].astype(np.int64)
    for offset in range(1, length):
        keys <<= _WORD_ID_BITS
        keys |= ids[offset : offset + size]
    crossing = (document_offsets[:, None] - np.arange(1, length)).ravel()
    keys[crossing[(crossing >= 0) & (crossing < size)]] = -1
    return keys
