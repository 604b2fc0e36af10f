"""Stylometric vectors for authorship matching: word, character and word-shape n-grams."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np
import polars as pl
from scipy import sparse

from lookalike.core.arrays import build_membership_matrix, compute_offsets
from lookalike.core.parallel import map_in_threads
from lookalike.core.string_index import StringIndex
from lookalike.features.ngrams import NgramVocabulary
from lookalike.features.tfidf import (
    apply_sublinear_tf,
    compute_idf,
    count_column_entries,
    normalize_rows,
)
from lookalike.text.tokenized_corpus import TokenizedCorpus

# The shape of the document `Hi Jo , at 10?!` is `Aa Aa , a 0?!`.
_SHAPE_RULES = [
    (r"(?:https?://|www\.)\S+", "§"),
    (r"@\w+", "@"),
    (r"[\p{Ll}\p{Lo}\p{Lm}\p{M}]+", "a"),
    (r"[\p{Lu}\p{Lt}]+", "A"),
    (r"\p{N}+", "0"),
]
_SHAPE_NGRAM_SIZES = (3, 5)  # in bytes
_CHARACTER_NGRAM_SIZES = (1, 3)
_MAX_TOKEN_LENGTH = 40
_TOKEN_BATCH_SIZE = 250_000

# A batch's sorted distinct shape n-grams, and their (author_count, ngram_count) counts.
_ShapeCounts = tuple[np.ndarray, sparse.csr_array]


@dataclass(frozen=True)
class StylometricVectorizer:
    """Maps an author to four equally weighted tf-idf blocks, with a total L2 norm of at most 1.

    Attributes:
        ngrams: The terms of the unigram block and the bigram block.
        character_ngrams: Case-sensitive, within a token; a space is the token's start or end.
        shape_ngrams: Sorted byte n-grams of document shapes, each packed into an integer.
        column_weights: The square root of each column's idf, float32.
    """

    ngrams: NgramVocabulary
    character_ngrams: pl.Series
    shape_ngrams: np.ndarray
    column_weights: np.ndarray

    def __post_init__(self) -> None:
        expected = (len(self.ngrams) + len(self.character_ngrams) + len(self.shape_ngrams),)
        if (shape := self.column_weights.shape) != expected:
            raise ValueError(f"column_weights must have shape {expected}, got {shape}")

    @classmethod
    def fit(
        cls,
        texts: TokenizedCorpus,
        ngrams: NgramVocabulary,
        person_ids: np.ndarray,
        min_person_count: int,
    ) -> tuple[Self, sparse.csr_array]:
        """Return a vectorizer of the n-grams that enough people use, and the vectors of `texts`."""
        characters = _index_character_ngrams(texts)[0]
        shape_batches = _count_shape_batches(texts)
        shapes = np.unique(np.concatenate([keys for keys, _ in shape_batches]))
        shape_counts = _align_shape_counts(shape_batches, shapes)
        character_counts = _count_character_ngrams(texts, characters)
        membership = build_membership_matrix(person_ids, np.ones(len(texts), dtype=np.float32))
        character_columns, shape_columns = (
            np.flatnonzero(count_column_entries(membership @ counts) >= min_person_count)
            for counts in (character_counts, shape_counts)
        )
        blocks = _count_word_ngrams(texts, ngrams)
        blocks += [character_counts[:, character_columns], shape_counts[:, shape_columns]]
        weights = np.sqrt(np.concatenate([compute_idf(block) for block in blocks]))
        fitted = cls(ngrams, characters.gather(character_columns), shapes[shape_columns], weights)
        return fitted, fitted._combine_blocks(blocks)

    def transform(self, texts: TokenizedCorpus) -> sparse.csr_array:
        """Return float32 vectors, shape (author_count, column_count)."""
        shapes = _align_shape_counts(_count_shape_batches(texts), self.shape_ngrams)
        characters = _count_character_ngrams(texts, self.character_ngrams)
        return self._combine_blocks([*_count_word_ngrams(texts, self.ngrams), characters, shapes])

    def _combine_blocks(self, blocks: list[sparse.csr_array]) -> sparse.csr_array:
        """Apply tf-idf to each block of counts in place, and return their scaled concatenation."""
        starts = compute_offsets(np.array([block.shape[1] for block in blocks]))
        for block, start in zip(blocks, starts, strict=False):
            block.sort_indices()  # makes float sums independent of document and author order
            normalize_rows(apply_sublinear_tf(block), self.column_weights[start:])
        vectors = sparse.hstack(blocks, format="csr")
        vectors.data /= np.float32(np.sqrt(len(blocks)))
        return vectors

    def get_state(self) -> dict[str, Any]:
        """Return the lists and arrays to store in a model file."""
        return {
            "unigrams": self.ngrams.unigrams.to_list(),
            "bigrams": self.ngrams.bigrams,
            "character_ngrams": self.character_ngrams.to_list(),
            "shape_ngrams": self.shape_ngrams,
            "column_weights": self.column_weights,
        }

    @classmethod
    def from_state(cls, state: dict[str, Any]) -> Self:
        """Restore a vectorizer from the result of `get_state`."""
        ngrams = NgramVocabulary(pl.Series(state["unigrams"], dtype=pl.String), state["bigrams"])
        characters = pl.Series(state["character_ngrams"], dtype=pl.String)
        return cls(ngrams, characters, state["shape_ngrams"], state["column_weights"])


def _count_word_ngrams(texts: TokenizedCorpus, ngrams: NgramVocabulary) -> list[sparse.csr_array]:
    """Return the unigram counts and the bigram counts by author."""
    counts = ngrams.count_terms(texts)
    return [counts[:, : len(ngrams.unigrams)], counts[:, len(ngrams.unigrams) :]]


def _index_character_ngrams(texts: TokenizedCorpus) -> tuple[pl.Series, sparse.csr_array]:
    """Return the vocabulary's sorted character n-grams, and their counts by surface form."""

    def build_index() -> tuple[pl.Series, sparse.csr_array]:
        forms = texts.vocabulary.surface_forms.str.head(_MAX_TOKEN_LENGTH)
        padded, token = pl.DataFrame({"token": " " + forms + " "}).with_row_index(), pl.col("token")
        found = pl.concat(
            padded.with_columns(start=pl.int_ranges(token.str.len_chars() - (size - 1)))
            .explode("start")
            .select("index", ngram=token.str.slice("start", size))
            for size in _CHARACTER_NGRAM_SIZES
        )
        ngrams = found["ngram"].unique().sort()
        rows = found["index"].cast(pl.Int32).to_numpy()
        columns = StringIndex(ngrams).get_indices(found["ngram"])
        ones = np.ones(len(found), dtype=np.float32)
        return ngrams, sparse.csr_array((ones, (rows, columns)), (len(padded), len(ngrams)))

    return texts.vocabulary.get_or_compute("character_ngrams", build_index)


def _count_character_ngrams(texts: TokenizedCorpus, selected: pl.Series) -> sparse.csr_array:
    """Return the counts of the `selected` character n-grams by author."""
    ngrams, counts = _index_character_ngrams(texts)
    columns = StringIndex(selected).get_indices(ngrams)
    return texts.sum_sparse_by_author(_reindex_columns(counts, columns, len(selected)))


def _count_shape_batches(texts: TokenizedCorpus) -> list[_ShapeCounts]:
    """Return `_count_shape_ngrams` for each batch of authors."""
    return list(map_in_threads(_count_shape_ngrams, texts.split_batches(_TOKEN_BATCH_SIZE)))


def _count_shape_ngrams(texts: TokenizedCorpus) -> _ShapeCounts:
    """Return the sorted shape n-grams that occur in `texts`, and their counts by author."""
    shapes = texts.documents
    for pattern, replacement in _SHAPE_RULES:
        shapes = shapes.str.replace_all(pattern, replacement)
    # Cleaned documents have no control characters, so these can delimit them.
    shapes = "\x02" + shapes + "\x03"
    data = np.frombuffer(shapes.str.join().cast(pl.Binary).item(), dtype=np.uint8)
    authors = np.repeat(texts.document_authors, shapes.str.len_bytes().to_numpy())
    keys, in_document = data.astype(np.int64), np.ones(len(data), dtype=bool)
    key_bits, packed = 8 * max(_SHAPE_NGRAM_SIZES), []
    for size in range(2, max(_SHAPE_NGRAM_SIZES) + 1):
        keys = keys[:-1] << 8 | data[size - 1 :]
        in_document = in_document[:-1] & (data[size - 1 :] != 2)
        if size in _SHAPE_NGRAM_SIZES:
            packed.append((authors[: len(keys)] << key_bits | keys)[in_document])
    entries, counts = np.unique(np.concatenate(packed), return_counts=True)
    rows, keys = np.divmod(entries, 1 << key_bits)
    keys, columns = np.unique(keys, return_inverse=True)
    indices = (rows.astype(np.int32), columns.astype(np.int32))
    return keys, sparse.csr_array((counts.astype(np.float32), indices), (len(texts), len(keys)))


def _align_shape_counts(batches: list[_ShapeCounts], selected: np.ndarray) -> sparse.csr_array:
    """Stack the counts of `batches`, with the sorted `selected` n-grams as columns."""
    aligned = []
    for keys, counts in batches:
        columns = np.where(np.isin(keys, selected), np.searchsorted(selected, keys), -1)
        aligned.append(_reindex_columns(counts, columns.astype(np.int32), len(selected)))
    return sparse.vstack(aligned, format="csr")


def _reindex_columns(counts: sparse.csr_array, columns: np.ndarray, width: int) -> sparse.csr_array:
    """Return a matrix of `width` columns with column i moved to `columns[i]`, or dropped for -1."""
    kept = counts[:, np.flatnonzero(columns >= 0)]
    indices = columns[columns >= 0].take(kept.indices)
    return sparse.csr_array((kept.data, indices, kept.indptr), (counts.shape[0], width))
