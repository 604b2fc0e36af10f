"""Find a lexicon's words, phrases and stems in a corpus, with a trie over token types."""

from __future__ import annotations

import math
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import polars as pl

from lookalike.core import sparse
from lookalike.core.arrays import Reduction, compute_offsets, reduce_segments
from lookalike.core.cache import compute_digest, compute_file_digest
from lookalike.core.jit import view_as_unsigned
from lookalike.core.sparse_rows import SparseRows
from lookalike.core.string_index import StringIndex
from lookalike.core.strings import PackedStrings, pack_strings
from lookalike.features import phrase_trie
from lookalike.features.base import RowUnit
from lookalike.features.lexicons.store import Lexicon
from lookalike.features.phrase_trie import FIRST_NODE, FIRST_TERM, NO_MATCH, PhraseTrie, build_trie
from lookalike.text import cleaning, interning, tokenizer, vocabulary
from lookalike.text.tokenized_corpus import TokenizedCorpus
from lookalike.text.vocabulary import TokenVocabulary

# A saved trie is built again if the source of one of these modules changes.
_TRIE_MODULES = (phrase_trie, cleaning, interning, tokenizer, vocabulary)
# See `Lexicon.matches_all_phrases`.
_MAX_LEGACY_WORD_COUNT = math.isqrt(2**31)


@dataclass(frozen=True)
class PhraseMatches:
    """Occurrences of terms in text order. None crosses a document boundary.

    Attributes:
        terms: Each match's index in the lexicon.
        starts: Each match's start in `texts.token_ids`.
        lengths: Each match's token count.
    """

    texts: TokenizedCorpus
    terms: np.ndarray
    starts: np.ndarray
    lengths: np.ndarray

    def compute_offsets(self, by: RowUnit) -> np.ndarray:
        """Return the offsets that group the matches by author or by document."""
        bounds = self.texts.token_offsets if by == "author" else self.texts.document_offsets
        return np.searchsorted(self.starts, bounds)

    def count_terms(self, term_count: int, by: RowUnit) -> sparse.csr_array:
        """Return (row_count, term_count) match counts, with duplicate entries not summed."""
        offsets = self.compute_offsets(by)
        entries = np.ones(len(self.terms)), self.terms, offsets
        return sparse.csr_array(entries, (len(offsets) - 1, term_count))

    def reduce_values(self, values: np.ndarray, reduction: Reduction, by: RowUnit) -> np.ndarray:
        """Reduce `values[term]` over each author's or document's matches; NaN without a match."""
        return reduce_segments(values, self.compute_offsets(by), reduction, self.terms)


class PhraseMatcher:
    """A case-insensitive matcher of `terms`, which are tokenized like documents.

    With `stems`, a final `*` matches any suffix; an exact term has priority, then the longest stem.
    Among terms with equal tokens, the canonical spelling (`don't`, not `Don’t`) has priority, then
    the first. Terms that contain a masked token never match, and are in `unmatchable_terms`.

    If `terms` come from an installed `lexicon`, their trie is saved beside it for later processes.
    """

    def __init__(
        self, terms: pl.Series, stems: bool = False, lexicon: Lexicon | None = None
    ) -> None:
        trie = _load_trie(terms, stems, lexicon) if lexicon else build_trie(terms, stems)
        self.unmatchable_terms = terms.gather(trie.unmatchable_rows)
        self._edges, self._term_count = trie.edges, len(terms)
        words = PackedStrings(trie.word_data, trie.word_bounds)
        stem_words = words.take(trie.stem_words)
        self._word_index, self._stem_index = StringIndex(words), StringIndex(stem_words)
        is_large = len(words) > _MAX_LEGACY_WORD_COUNT
        self._skips_phrases = is_large and lexicon is not None and not lexicon.matches_all_phrases
        self._stem_symbols = trie.stem_words + len(words)
        self._stem_lengths = np.unique(np.diff(stem_words.bounds))[::-1]

    def find_matches(
        self, texts: TokenizedCorpus, lemmas: pl.Series | None = None
    ) -> PhraseMatches:
        """Return the leftmost-longest matches.

        `lemmas` has one lowercase form per vocabulary type, tried if the type is not a term.
        To bound memory, pass one of `texts.split_batches()` at a time.
        """
        stems, forms = self._look_up_vocabulary(texts.vocabulary)
        if lemmas is not None:
            lemma_terms = self._look_up_forms(pack_strings(lemmas))[1][:, FIRST_TERM]
            forms, is_unlisted = forms.copy(), forms[:, FIRST_TERM] == NO_MATCH
            np.copyto(
                forms[:, FIRST_TERM], lemma_terms[texts.vocabulary.type_ids], where=is_unlisted
            )
        token_ids = view_as_unsigned(texts.token_ids)
        inputs = self._edges, stems, forms, token_ids, texts.document_offsets
        outputs = [np.empty(len(token_ids), dtype) for dtype in (np.int32, np.int64, np.int32)]
        count = phrase_trie.match_longest_terms(*inputs, *outputs)
        return PhraseMatches(texts, *(output[:count] for output in outputs))

    def count_overlapping(self, texts: TokenizedCorpus) -> Iterator[SparseRows]:
        """Yield (author_count, term_count) counts of all terms of 1 token, of 2, and so on.

        Matches may overlap, and duplicate entries are not summed. Stems are not supported.
        """
        forms, form_counts = self._look_up_vocabulary(texts.vocabulary)[1], texts.form_rows
        words, first_nodes, first_terms = forms.T[[phrase_trie.WORD, FIRST_NODE, FIRST_TERM]]
        terms = first_terms.take(form_counts.indices)
        entries = np.flatnonzero(terms != NO_MATCH)
        offsets = np.searchsorted(entries, form_counts.indptr).astype(np.int32)
        yield SparseRows(
            form_counts.data.take(entries), terms.take(entries), offsets, self._term_count
        )

        token_ids, counts = view_as_unsigned(texts.token_ids), np.empty(2, dtype=np.int64)
        is_boundary = np.zeros(len(token_ids) + 1, dtype=bool)
        is_boundary[texts.document_offsets] = True
        stops, nodes = np.empty(len(token_ids), np.uint32), np.empty(len(token_ids), np.int32)
        count = phrase_trie.start_phrases(first_nodes, token_ids, stops, nodes)
        while count:
            terms, positions = np.empty(count, np.int32), np.empty(count, np.uint32)
            inputs = self._edges, words, token_ids, is_boundary, stops[:count], nodes
            phrase_trie.extend_phrases(*inputs, terms, positions, counts)
            size, count = counts.tolist()
            bounds = np.searchsorted(positions[:size], texts.token_offsets.astype(np.uint32))
            yield SparseRows(np.ones(size), terms[:size], bounds.astype(np.int32), self._term_count)

    def _look_up_vocabulary(self, tokens: TokenVocabulary) -> tuple[np.ndarray, np.ndarray]:
        """Return `_look_up_forms` of the surface forms in `tokens`, which caches the result."""
        return tokens.get_or_compute(
            self, lambda: self._look_up_forms(tokens.packed_lowercase_forms)
        )

    def _look_up_forms(self, strings: PackedStrings) -> tuple[np.ndarray, np.ndarray]:
        """Return the `stems` and `forms` of `match_longest_terms` for lowercase `strings`."""
        forms = np.empty((len(strings), FIRST_TERM + 1), dtype=np.int32)
        stems, offsets = self._find_stems(strings)
        forms[:, phrase_trie.WORD] = self._word_index.get_indices(strings)
        forms[:, phrase_trie.STEM_START], forms[:, phrase_trie.STEM_STOP] = (
            offsets[:-1],
            offsets[1:],
        )
        phrase_trie.match_first_tokens(self._edges, stems, forms)
        if self._skips_phrases:
            forms[:, FIRST_NODE] = NO_MATCH
        return stems, forms

    def _find_stems(self, strings: PackedStrings) -> tuple[np.ndarray, np.ndarray]:
        """Return a ragged array of the stem symbols that start each string, longest first."""
        starts, stops = strings.bounds.T
        lengths, matches = stops - starts, [np.empty((2, 0), dtype=np.int64)]
        for length in self._stem_lengths:
            rows = np.flatnonzero(lengths >= length)
            bounds = np.column_stack([starts[rows], starts[rows] + length])
            indices = self._stem_index.get_indices(PackedStrings(strings.data, bounds))
            matches.append(np.stack([rows[indices >= 0], indices[indices >= 0]]))
        rows, indices = np.hstack(matches)
        symbols = self._stem_symbols[indices[np.argsort(rows, kind="stable")]]
        return symbols, compute_offsets(np.bincount(rows, minlength=len(strings)))


def _load_trie(terms: pl.Series, stems: bool, lexicon: Lexicon) -> PhraseTrie:
    """Return `build_trie(terms, stems)`, from the saved index of `lexicon` if possible."""
    sources = [compute_file_digest(str(module.__file__)) for module in _TRIE_MODULES]
    key = compute_digest(terms.hash().to_numpy().tobytes()), stems, pl.__version__, sources
    record = lexicon.load_index(key, lambda: build_trie(terms, stems)._asdict())
    return PhraseTrie(*(record[name] for name in PhraseTrie._fields))
