"""The hash table of a vocabulary's bigrams, and the lookup of every n-gram in a text."""

import numpy as np

from lookalike.core.jit import JitKernel, view_as_unsigned
from lookalike.core.kernel_abi import prefetch_row
from lookalike.text.tokenized_corpus import TokenizedCorpus

# An int64 packs two unigram ids and a payload: a column, a person or a person count.
UNIGRAM_ID_BITS = 20
PAYLOAD_BITS = 63 - 2 * UNIGRAM_ID_BITS
PAYLOAD_MASK = (1 << PAYLOAD_BITS) - 1
_BLOCK_SIZE = 512


def build_bigram_table(bigrams: np.ndarray, first_column: int) -> np.ndarray:
    """Return a hash table of packed (key, column), with linear probing; 0 is an empty slot."""
    table = np.zeros(1 << (3 * len(bigrams)).bit_length(), dtype=np.int64)
    _insert_bigrams(bigrams.astype(np.int32, copy=False), first_column, table)
    return table


def find_term_columns(
    texts: TokenizedCorpus, unigram_ids: np.ndarray, table: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Return the ragged array of the columns of each author's known unigrams and bigrams.

    `unigram_ids` has the column of each surface form, or -1.
    """
    boundary_count = len(texts.document_offsets)
    sequence = np.zeros(len(texts.token_ids) + boundary_count, dtype=np.int32)
    columns = np.empty(2 * len(sequence), dtype=np.int32)
    offsets = np.zeros(len(texts) + 1, dtype=np.int64)
    size = _find_columns(
        *(view_as_unsigned(texts.token_ids), texts.document_offsets, texts.author_offsets),
        *(unigram_ids, table, sequence, np.empty(_BLOCK_SIZE, dtype=np.int64), columns, offsets),
    )
    return columns[:size], offsets


def _hash_bigram(key: int) -> int:
    """Return a 32-bit hash of a key, computed without overflow."""
    mixed = (key >> UNIGRAM_ID_BITS) * 0x39E3779B97F + (key & 0xFFFFF) * 0x2545F4914F7
    return mixed >> 18 & 0xFFFFFFFF


@JitKernel
def _insert_bigrams(bigrams: np.ndarray, first_column: int, table: np.ndarray) -> int:
    """Fill the `table` of `build_bigram_table`. The earlier bigram gets a contested slot."""
    slot_mask = len(table) - 1
    for index in range(len(bigrams)):
        key = (bigrams[index, 0] + 0) << UNIGRAM_ID_BITS | bigrams[index, 1]
        slot = _hash_bigram(key) & slot_mask
        while table[slot]:
            slot = (slot + 1) & slot_mask
        table[slot] = key << PAYLOAD_BITS | first_column + index
    return 0


def _encode_pair(sequence: np.ndarray, index: int) -> int:
    """Return the key of the bigram at `index`, or 0 if one of its tokens is unknown."""
    first, second = sequence[index & 0xFFFFFFFF] + 0, sequence[(index + 1) & 0xFFFFFFFF]
    return max(first << UNIGRAM_ID_BITS | second, 0)


@JitKernel
def _find_columns(
    token_ids: np.ndarray,
    document_offsets: np.ndarray,
    author_offsets: np.ndarray,
    unigram_ids: np.ndarray,
    table: np.ndarray,
    sequence: np.ndarray,
    hits: np.ndarray,
    columns: np.ndarray,
    offsets: np.ndarray,
) -> int:
    """Fill the outputs of `find_term_columns`, and return the number of columns.

    `sequence` is zeros, and receives the unigram ids with a 0 at every document boundary.
    """
    for document in range(len(document_offsets) - 1):
        for index in range(document_offsets[document], document_offsets[document + 1]):
            unigram = unigram_ids[token_ids[index & 0xFFFFFFFF]]
            sequence[(index + document + 1) & 0xFFFFFFFF] = unigram
    size, slot_mask = 0, (len(table) - 1) & 0xFFFFFFFF
    for author in range(len(author_offsets) - 1):
        first, last = author_offsets[author], author_offsets[author + 1]
        stop = document_offsets[last] + last
        for start in range(document_offsets[first] + first, stop, _BLOCK_SIZE):
            block_size = min(_BLOCK_SIZE, stop - start)
            # Short loops let the cache misses overlap, and need few branches.
            for index in range(block_size):
                hits[index] = _hash_bigram(_encode_pair(sequence, start + index)) & slot_mask
                prefetch_row(table, hits[index])
            for index in range(block_size):
                key, entry = _encode_pair(sequence, start + index), table[hits[index] & slot_mask]
                if min(entry, key, entry >> PAYLOAD_BITS ^ key):  # another key has the slot
                    slot = _hash_bigram(key) & slot_mask
                    while min(entry, entry >> PAYLOAD_BITS ^ key):
                        slot = (slot + 1) & slot_mask
                        entry = table[slot]
                hits[index] = entry & PAYLOAD_MASK * (key != 0)
            for index in range(block_size):
                unigram, bigram = sequence[(start + index) & 0xFFFFFFFF], hits[index]
                columns[size & 0xFFFFFFFF] = unigram
                size += unigram > 0
                columns[size & 0xFFFFFFFF] = bigram
                size += bigram > 0
        offsets[author + 1] = size
    return size
