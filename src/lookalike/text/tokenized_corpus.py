"""Authors' documents, cleaned and tokenized once, as flat arrays."""

from __future__ import annotations

from dataclasses import replace
from functools import cached_property

import numpy as np
import polars as pl

from lookalike.core import sparse
from lookalike.core.arrays import (
    compute_offsets,
    concatenate_ranges,
    count_row_categories,
    gather_rows,
    split_row_ranges,
)
from lookalike.core.definitions import array_dataclass
from lookalike.core.events import track_progress
from lookalike.core.parallel import map_in_threads
from lookalike.core.sparse_rows import SparseRows, count_row_values
from lookalike.core.string_index import intern_strings
from lookalike.core.strings import concatenate_strings, count_bytes
from lookalike.io.corpus import Corpus
from lookalike.text.cleaning import normalize_text, remove_markup
from lookalike.text.interning import InternedStrings
from lookalike.text.tokenizer import tokenize
from lookalike.text.vocabulary import TokenVocabulary

_BYTE_BATCH_SIZE = 24_000_000
_TOKEN_BATCH_SIZE = 4_000_000


@array_dataclass
class TokenizedCorpus:
    """The input of every feature extractor. Its length is the author count.

    Attributes:
        raw_documents: Documents without markup, not yet normalized, grouped by author.
        vocabulary: The distinct tokens. In a subset, some of them do not occur.
        token_ids: The vocabulary index of every token, in text order.
        document_offsets: Each document's start in `token_ids`.
        author_offsets: Each author's start in `documents`. An author may have no documents.
        languages: Each author's language, null if unknown.
    """

    raw_documents: pl.Series
    vocabulary: TokenVocabulary
    token_ids: np.ndarray
    document_offsets: np.ndarray
    author_offsets: np.ndarray
    languages: pl.Series

    @classmethod
    def from_corpus(cls, corpus: Corpus) -> TokenizedCorpus:
        """Clean and tokenize `corpus`. Only declared languages are set; none is detected."""
        counts = corpus.authors["documents"].to_numpy()
        return cls.from_documents(corpus.documents["text"], counts, corpus.authors["language"])

    @classmethod
    def from_documents(
        cls, documents: pl.Series, document_counts: np.ndarray, languages: pl.Series
    ) -> TokenizedCorpus:
        """Clean and tokenize `documents`, of which each author in turn has `document_counts`."""
        byte_offsets = compute_offsets(count_bytes(documents))
        slices = [documents[a:b] for a, b in split_row_ranges(byte_offsets, _BYTE_BATCH_SIZE)]
        stripped, batches = [], []
        with track_progress("Tokenizing", len(slices)) as advance:
            for plain, batch in map_in_threads(_clean_and_tokenize, slices):
                stripped.append(plain)
                batches.append(batch)
                advance(1)
        tokens = _merge_batches(batches)
        plain = stripped[0] if len(stripped) == 1 else pl.concat(stripped)
        vocabulary, offsets = (
            TokenVocabulary(tokens.packed_values),
            compute_offsets(document_counts),
        )
        return cls(plain, vocabulary, tokens.ids, tokens.offsets, offsets, languages)

    def __len__(self) -> int:
        return len(self.author_offsets) - 1

    @cached_property
    def documents(self) -> pl.Series:
        """The cleaned documents, with their case preserved and nothing masked."""
        return normalize_text(self.raw_documents)

    @cached_property
    def token_offsets(self) -> np.ndarray:
        """Each author's start in `token_ids`."""
        return self.document_offsets[self.author_offsets]

    @cached_property
    def token_counts(self) -> np.ndarray:
        """The number of tokens per author."""
        return np.diff(self.token_offsets)

    @cached_property
    def document_authors(self) -> np.ndarray:
        """The author index of each document."""
        return np.repeat(np.arange(len(self)), np.diff(self.author_offsets))

    @cached_property
    def word_counts(self) -> np.ndarray:
        """The number of words, numbers and hashtags per author."""
        return self.count_categories(self.vocabulary.is_word, 2)[:, 1]

    @cached_property
    def form_rows(self) -> SparseRows:
        """The (author_count, form_count) float64 token counts."""
        return count_row_values(self.token_ids, self.token_offsets, len(self.vocabulary))

    @property
    def form_counts(self) -> sparse.csr_array:
        """`form_rows` as a SciPy matrix, with unsorted indices."""
        return self.form_rows.to_csr()

    def count_categories(self, categories: np.ndarray, category_count: int) -> np.ndarray:
        """Return (author_count, category_count) token counts, given each form's category."""
        categories = categories.astype(np.uint16, copy=False)
        return count_row_categories(self.token_ids, self.token_offsets, categories, category_count)

    def count_columns(self, columns: np.ndarray, column_count: int) -> sparse.csr_array:
        """Return (author_count, column_count) token counts, given each form's column or -1."""
        forms = np.flatnonzero(columns >= 0).astype(np.int32)
        entries = np.ones_like(forms), (forms, columns[forms].astype(np.int32))
        return self.sum_sparse_by_author(sparse.csr_array(entries, (len(columns), column_count)))

    def sum_by_author(self, values: np.ndarray) -> np.ndarray:
        """Return each author's sum of `values[token_id]`, as int32 unless `values` is float64."""
        table = (values[:, None] if values.ndim == 1 else values).astype(np.float64)
        sums = np.concatenate([batch.form_rows.multiply(table) for batch in self.split_batches()])
        sums = sums if values.dtype == np.float64 else sums.astype(np.int32)
        return sums[:, 0] if values.ndim == 1 else sums

    def sum_sparse_by_author(self, values: sparse.csr_array) -> sparse.csr_array:
        """Return each author's sum of the sparse rows `values[token_id]`."""

        def sum_batch(batch: TokenizedCorpus) -> sparse.csr_array:
            counts = batch.form_rows
            return counts._replace(data=counts.data.astype(values.dtype)).to_csr() @ values

        return sparse.vstack(list(map_in_threads(sum_batch, self.split_batches())), format="csr")

    def split_batches(self, batch_size: int | None = None) -> list[TokenizedCorpus]:
        """Return views of consecutive authors, with about `batch_size` tokens each."""
        ranges = split_row_ranges(self.token_offsets, batch_size or _TOKEN_BATCH_SIZE)
        return [self] if len(ranges) == 1 else [self._slice_authors(*pair) for pair in ranges]

    def _slice_authors(self, start: int, stop: int) -> TokenizedCorpus:
        """Return a view of the authors in `range(start, stop)`."""
        author_offsets = self.author_offsets[start : stop + 1]
        document_offsets = self.document_offsets[author_offsets[0] : author_offsets[-1] + 1]
        return TokenizedCorpus(
            self.raw_documents[int(author_offsets[0]) : int(author_offsets[-1])],
            self.vocabulary,
            self.token_ids[document_offsets[0] : document_offsets[-1]],
            document_offsets - document_offsets[0],
            author_offsets - author_offsets[0],
            self.languages[start:stop],
        )

    def take(self, authors: np.ndarray) -> TokenizedCorpus:
        """Return the authors at the given indices, in that order."""
        if np.array_equal(authors, np.arange(len(self))):
            return self
        starts, stops = self.author_offsets[authors], self.author_offsets[authors + 1]
        documents, offsets = concatenate_ranges(starts, stops), compute_offsets(stops - starts)
        return self.regroup_documents(documents, offsets, self.languages.gather(authors))

    def regroup_documents(
        self, documents: np.ndarray, author_offsets: np.ndarray, languages: pl.Series
    ) -> TokenizedCorpus:
        """Return the documents at the given indices, grouped into authors by `author_offsets`."""
        groups = np.arange(len(documents) + 1)
        ids, offsets = gather_rows(self.token_ids, self.document_offsets, documents, groups)
        raw = self.raw_documents.gather(documents)
        return TokenizedCorpus(raw, self.vocabulary, ids, offsets, author_offsets, languages)

    def compact_vocabulary(self) -> TokenizedCorpus:
        """Return the corpus with only the forms that occur, if it has fewer tokens than forms.

        Work per form then scales with this subset, not with the corpus that it was taken from.
        """
        if len(self.token_ids) >= len(self.vocabulary):
            return self
        is_used = np.bincount(self.token_ids, minlength=len(self.vocabulary)) > 0
        vocabulary = TokenVocabulary(
            self.vocabulary.packed_forms.take(is_used.nonzero()[0]).compact()
        )
        token_ids = (is_used.cumsum(dtype=np.int32) - 1)[self.token_ids]
        return replace(self, vocabulary=vocabulary, token_ids=token_ids)

    def with_languages(self, languages: pl.Series) -> TokenizedCorpus:
        """Return a copy with other author `languages`, which keeps the cached properties."""
        texts = replace(self)
        texts.__dict__.update(self.__dict__, languages=languages)
        return texts


def sample_excerpts(
    texts: TokenizedCorpus, authors: np.ndarray, rng: np.random.Generator
) -> TokenizedCorpus:
    """Return a corpus with one random excerpt per index in `authors`, who must have tokens.

    Lengths are log-uniform, from one token to half the author's text. An excerpt is consecutive
    whole documents, or the prefix of a longer one, whose raw text is truncated in proportion.
    """
    offsets = texts.document_offsets
    begins, ends = texts.token_offsets[authors], texts.token_offsets[authors + 1]
    lengths = np.maximum((ends - begins) / 2, 1) ** rng.random(len(authors))
    lengths = np.rint(lengths).astype(np.int64)
    first = np.searchsorted(offsets, rng.integers(begins, ends - lengths + 1), side="right") - 1
    token_limits = offsets[first] + lengths
    stop = np.searchsorted(offsets, token_limits, side="right") - 1
    stop = np.clip(stop, first + 1, texts.author_offsets[authors + 1])
    documents = concatenate_ranges(first, stop)
    starts = offsets[documents]
    stops = np.minimum(offsets[documents + 1], np.repeat(token_limits, stop - first))
    raw = texts.raw_documents.gather(documents)
    proportions = (stops - starts) / np.maximum(offsets[documents + 1] - starts, 1)
    return TokenizedCorpus(
        raw.str.head((raw.str.len_chars() * pl.Series(proportions)).cast(pl.Int64)),
        texts.vocabulary,
        texts.token_ids[concatenate_ranges(starts, stops)],
        compute_offsets(stops - starts),
        compute_offsets(stop - first),
        texts.languages.gather(authors),
    )


def _clean_and_tokenize(documents: pl.Series) -> tuple[pl.Series, InternedStrings]:
    """Return the documents without markup, and their tokens."""
    plain = remove_markup(documents)
    return plain, tokenize(plain)


def _merge_batches(batches: list[InternedStrings]) -> InternedStrings:
    """Concatenate `batches` under one vocabulary, emptying the list to limit peak memory."""
    if len(batches) == 1:
        return batches.pop()
    all_forms = concatenate_strings([batch.packed_values for batch in batches])
    forms, form_ids = intern_strings(all_forms, len(all_forms) // 2)
    offsets = compute_offsets(np.concatenate([np.diff(batch.offsets) for batch in batches]))
    ids = np.empty(offsets[-1], dtype=np.int32)
    form_start = token_start = 0
    while batches:
        batch = batches.pop(0)
        ids[token_start : token_start + len(batch.ids)] = form_ids[form_start:].take(batch.ids)
        form_start += len(batch.packed_values)
        token_start += len(batch.ids)
    return InternedStrings(forms, ids, offsets)
