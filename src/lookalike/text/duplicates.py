"""Detection and removal of an author's repeated documents."""

from dataclasses import replace

import numpy as np

from lookalike.core.arrays import compute_offsets
from lookalike.core.jit import JitKernel, view_as_unsigned
from lookalike.core.series import take_rows
from lookalike.text.tokenized_corpus import TokenizedCorpus

_HASH_MULTIPLIER = 0x2545F4914F6CDD1D
_HASH_MASK = (1 << 63) - 1


def drop_duplicate_documents(texts: TokenizedCorpus) -> TokenizedCorpus:
    """Return `texts` with only the first copy of each author's documents.

    Copies have equal tokens, so they may differ in whitespace, markup, handles and links. They are
    compared by a 63-bit hash of the author index and the token ids.
    """
    hashes = texts.document_authors.astype(np.int64)
    arguments = view_as_unsigned(texts.token_ids), texts.document_offsets, hashes
    _hash_documents(*arguments)
    first_copies = np.unique(hashes, return_index=True)[1]
    if len(first_copies) == len(hashes):
        return texts
    is_first = np.bincount(first_copies, minlength=len(hashes)) > 0
    lengths = np.diff(texts.document_offsets)
    return replace(
        texts,
        raw_documents=take_rows(texts.raw_documents, is_first.nonzero()[0]),
        token_ids=texts.token_ids[is_first.repeat(lengths)],
        document_offsets=compute_offsets(lengths[is_first]),
        author_offsets=compute_offsets(is_first)[texts.author_offsets],
    )


@JitKernel
def _hash_documents(token_ids: np.ndarray, offsets: np.ndarray, hashes: np.ndarray) -> int:
    """Replace each document's seed in `hashes` by the hash of that seed and its tokens."""
    for document in range(len(hashes)):
        state = (hashes[document] + 1) * _HASH_MULTIPLIER & _HASH_MASK
        for token_id in token_ids[offsets[document] : offsets[document + 1]]:
            state = ((state ^ state >> 29) + token_id + 1) * _HASH_MULTIPLIER & _HASH_MASK
        hashes[document] = state
    return 0
