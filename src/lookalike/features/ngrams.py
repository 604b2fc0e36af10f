"""Selection and per-author counting of word unigrams and bigrams."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from functools import cached_property, partial

import numpy as np
import polars as pl

from lookalike.core import sparse
from lookalike.core.parallel import map_in_threads
from lookalike.core.sparse_rows import SparseRows, count_row_values
from lookalike.core.string_index import StringIndex
from lookalike.core.strings import PackedStrings
from lookalike.features.ngram_lookup import (
    PAYLOAD_BITS,
    PAYLOAD_MASK,
    UNIGRAM_ID_BITS,
    build_bigram_table,
    find_term_columns,
)
from lookalike.text.tokenized_corpus import TokenizedCorpus
from lookalike.text.vocabulary import TokenVocabulary

# Stands for the start or end of a document in a bigram. It is always unigram 0.
BOUNDARY_TOKEN = "<edge>"
# A term that fewer people use could identify them, and is never stored.
MIN_PERSON_COUNT = 3
# The rarest candidates beyond this count are pruned, which bounds memory.
_MAX_CANDIDATE_COUNT = 12_000_000


class NgramVocabulary:
    """A fixed list of terms: the unigrams, followed by the bigrams.

    Attributes:
        unigrams: Lowercase types, starting with `BOUNDARY_TOKEN`.
        bigrams: Indices into `unigrams`, shape (bigram_count, 2).
    """

    def __init__(self, unigrams: pl.Series, bigrams: np.ndarray) -> None:
        size = len(unigrams)
        if size > 1 << UNIGRAM_ID_BITS or size + len(bigrams) > 1 << PAYLOAD_BITS:
            raise ValueError(f"too many terms: {size} unigrams and {len(bigrams)} bigrams")
        if bigrams.size and not 0 <= (low := bigrams.min()) <= bigrams.max() < size:
            raise ValueError(f"bigrams must be in [0, {size}), got {low} to {bigrams.max()}")
        self.unigrams = unigrams
        self.bigrams = bigrams.reshape(-1, 2)
        self._index = StringIndex(unigrams)

    def __len__(self) -> int:
        return len(self.unigrams) + len(self.bigrams)

    @cached_property
    def names(self) -> pl.Series:
        """The text of each term. A space separates the tokens of a bigram."""
        first, second = (self.unigrams.gather(ids) for ids in self.bigrams.T)
        return pl.concat([self.unigrams, first + " " + second])

    def get_unigram_ids(self, types: PackedStrings | pl.Series) -> np.ndarray:
        """Return the index of each type in `unigrams`, or -1."""
        return self._index.get_indices(types)

    def count_terms(self, texts: TokenizedCorpus) -> sparse.csr_array:
        """Return float32 counts, shape (author_count, term_count), with unsorted indices."""
        count_batch = self.make_counter(texts.vocabulary)
        batches = list(map_in_threads(lambda b: count_batch(b).to_csr(), texts.split_batches()))
        return batches[0] if len(batches) == 1 else sparse.vstack(batches, format="csr")

    def make_counter(self, vocabulary: TokenVocabulary) -> Callable[[TokenizedCorpus], SparseRows]:
        """Return a single-threaded `count_terms` for corpus batches that share `vocabulary`."""
        unigram_ids = self.get_unigram_ids(vocabulary.packed_lowercase_forms)
        return partial(self._count_batch, unigram_ids, self._bigram_table)

    def _count_batch(
        self, unigram_ids: np.ndarray, table: np.ndarray, texts: TokenizedCorpus
    ) -> SparseRows:
        """Return the term counts of one batch, given the unigram id of each surface form."""
        columns, offsets = find_term_columns(texts, unigram_ids, table)
        return count_row_values(columns, offsets, len(self), np.float32)

    @cached_property
    def _bigram_table(self) -> np.ndarray:
        return build_bigram_table(self.bigrams, len(self.unigrams))


def encode_bigrams(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """Return one int64 key per pair of unigram ids, negative if either id is -1."""
    return first.astype(np.int64) << UNIGRAM_ID_BITS | second


def decode_bigrams(keys: np.ndarray) -> np.ndarray:
    """Return the unigram ids of `encode_bigrams` keys, shape (key_count, 2)."""
    return np.column_stack(np.divmod(keys, 1 << UNIGRAM_ID_BITS)).astype(np.int32)


def select_ngrams(
    texts: TokenizedCorpus,
    person_ids: np.ndarray,
    min_person_count: int = MIN_PERSON_COUNT,
    max_unigram_count: int = 150_000,
    max_bigram_count: int = 250_000,
) -> NgramVocabulary:
    """Return the terms that most people use, in that order. `person_ids` has one id per author."""
    batches = merge_authors_by_person(texts, person_ids).split_batches()
    types, type_ids = texts.vocabulary.types, texts.vocabulary.type_ids

    def count_types(batch: TokenizedCorpus) -> np.ndarray:
        return _count_people(type_ids.take(batch.token_ids).astype(np.int64), batch.token_counts)

    ids, counts = _merge_counts(map_in_threads(count_types, batches))
    ids, counts = ids[counts >= min_person_count], counts[counts >= min_person_count]
    # Ties are broken alphabetically, so that the selection is independent of author order.
    ranked = pl.DataFrame({"id": ids, "count": counts, "type": types[ids]})
    ranked = ranked.sort(["count", "type"], descending=[True, False]).head(max_unigram_count)
    unigram_by_type = np.full(len(types), -1, dtype=np.int32)
    unigram_by_type[ranked["id"].to_numpy()] = np.arange(1, len(ranked) + 1)
    unigram_ids = unigram_by_type[type_ids]

    def count_bigrams(batch: TokenizedCorpus) -> np.ndarray:
        padded = np.insert(unigram_ids.take(batch.token_ids), batch.document_offsets, 0)
        lengths = np.diff(batch.token_offsets + batch.author_offsets)
        return _count_people(encode_bigrams(padded[:-1], padded[1:]), lengths)

    keys, counts = _merge_counts(map_in_threads(count_bigrams, batches))
    is_eligible = (counts >= min_person_count) & (keys > 0)
    order = np.argsort(-counts[is_eligible], kind="stable")[:max_bigram_count]
    unigrams = pl.concat([pl.Series([BOUNDARY_TOKEN]), ranked["type"].alias("")])
    return NgramVocabulary(unigrams, decode_bigrams(keys[is_eligible][order]))


def merge_authors_by_person(texts: TokenizedCorpus, person_ids: np.ndarray) -> TokenizedCorpus:
    """Return a corpus in which all authors with the same person id are one author."""
    if len(np.unique(person_ids)) == len(person_ids):
        return texts
    document_people = person_ids[texts.document_authors]
    order = np.argsort(document_people, kind="stable")
    offsets = np.append(_find_run_starts(document_people[order]), len(order))
    return texts.regroup_documents(order, offsets, pl.Series([None] * (len(offsets) - 1)))


def _count_people(keys: np.ndarray, lengths: np.ndarray) -> np.ndarray:
    """Return sorted, packed (key, person count) for the nonnegative `keys`, which it overwrites.

    `lengths` is the number of consecutive keys of each person.
    """
    keys <<= PAYLOAD_BITS
    keys |= np.repeat(np.arange(len(lengths), dtype=np.int32), lengths)
    keys.sort()
    keys = keys[np.searchsorted(keys, 0) :]
    keys = keys[_find_run_starts(keys)] >> PAYLOAD_BITS
    starts = _find_run_starts(keys)
    return keys[starts] << PAYLOAD_BITS | np.diff(starts, append=len(keys))


def _find_run_starts(keys: np.ndarray) -> np.ndarray:
    """Return the start index of each run of equal keys."""
    is_start = np.ones(len(keys), dtype=bool)
    np.not_equal(keys[1:], keys[:-1], out=is_start[1:])
    return np.flatnonzero(is_start)


def _merge_counts(batches: Iterable[np.ndarray]) -> tuple[np.ndarray, np.ndarray]:
    """Return the keys and total counts of `_count_people` results, pruning rare keys if needed."""
    buffered: list[np.ndarray] = []
    for batch in batches:
        buffered.append(batch)
        if sum(map(len, buffered)) > 2 * _MAX_CANDIDATE_COUNT:
            keys, counts = _sum_packed_counts(buffered)
            excess = len(keys) - _MAX_CANDIDATE_COUNT
            cutoff = np.sort(counts)[excess] if excess > 0 else 0
            buffered = [(keys << PAYLOAD_BITS | counts)[counts > cutoff]]
    return _sum_packed_counts(buffered)


def _sum_packed_counts(batches: list[np.ndarray]) -> tuple[np.ndarray, np.ndarray]:
    """Return the distinct keys of packed (key, count) arrays, and the sum of each one's counts."""
    packed = np.concatenate(batches)
    packed.sort()
    counts = (packed & PAYLOAD_MASK).astype(np.int32)
    packed >>= PAYLOAD_BITS
    starts = _find_run_starts(packed)
    return packed[starts], np.add.reduceat(counts, starts)
