"""A trie of a lexicon's tokenized terms, whose edges are in one hash table, and its traversal."""

from typing import NamedTuple

import numpy as np
import polars as pl

from lookalike.core.arrays import concatenate_ranges, reduce_segments
from lookalike.core.jit import JitKernel
from lookalike.core.kernel_abi import prefetch_row
from lookalike.core.strings import pack_strings
from lookalike.text.cleaning import convert_to_nfc
from lookalike.text.interning import InternedStrings
from lookalike.text.tokenizer import MASK_TOKENS, tokenize
from lookalike.text.vocabulary import TokenVocabulary

NO_MATCH, _ROOT = -1, 0
# The fields of an edge. _CHILD is NO_MATCH for a leaf, and _TERM where no term ends.
_PARENT, _SYMBOL, _CHILD, _TERM = range(4)
# The fields of a token's row in `forms`: its symbol or NO_MATCH; the range of `stems` that has the
# symbols of its prefixes, longest first; and its node and term as the first token of a phrase.
WORD, STEM_START, STEM_STOP, FIRST_NODE, FIRST_TERM = range(5)
_PREFETCH_DISTANCE = 16
_SLOTS_PER_EDGE = 3
# Lexicons lowercase `:D` to `:d`, which the tokenizer would split in two.
_LOWERCASE_EMOTICON = r"[:;=]['^-]?d+\b"


class PhraseTrie(NamedTuple):
    """A trie of symbols: word i has the symbol i, and as a stem the symbol `word_count + i`.

    Attributes:
        word_data, word_bounds: The `PackedStrings` of the terms' distinct lowercase tokens.
        stem_words: The indices of the words that are used as stems.
        edges: An int32 hash table with linear probing. All fields of an empty slot are NO_MATCH.
        unmatchable_rows: The indices of the terms that contain a masked token.
    """

    word_data: np.ndarray
    word_bounds: np.ndarray
    stem_words: np.ndarray
    edges: np.ndarray
    unmatchable_rows: np.ndarray


def build_trie(terms: pl.Series, stems: bool) -> PhraseTrie:
    """Return the trie of `terms`, with the priorities that `PhraseMatcher` describes."""
    entries = _prepare_entries(terms, stems)
    is_stem, rows = entries["is_stem"].to_numpy(), entries["row"].to_numpy()
    tokens = tokenize(entries["text"])
    vocabulary = TokenVocabulary(tokens.packed_values)
    words, symbols = pack_strings(vocabulary.types), vocabulary.type_ids[tokens.ids]
    is_mask = vocabulary.types.is_in(MASK_TOKENS).to_numpy()[symbols]
    mask_counts = reduce_segments(is_mask, tokens.offsets, "sum")
    usable = np.flatnonzero(mask_counts == 0)
    stem_positions = tokens.offsets[1:][usable[is_stem[usable]]] - 1
    stem_words = np.unique(symbols[stem_positions])
    symbols[stem_positions] += len(words)
    edges, nodes = _insert_terms(symbols, tokens.offsets[usable], np.diff(tokens.offsets)[usable])

    is_duplicate = np.bincount(nodes)[nodes] > 1
    is_canonical = is_duplicate & ~is_stem[usable]
    is_canonical[is_canonical] = _is_canonical(
        entries["text"], vocabulary, tokens, usable[is_canonical]
    )
    edges[nodes - 1, _TERM] = rows[usable]
    for preferred in map(np.flatnonzero, (is_duplicate, is_canonical)):
        end_nodes, first = np.unique(nodes[preferred], return_index=True)
        edges[end_nodes - 1, _TERM] = rows[usable[preferred[first]]]
    table = np.full((_SLOTS_PER_EDGE * len(edges) + 1, 4), NO_MATCH, dtype=np.int32)
    _insert_edges(edges, table)
    unmatchable_rows = np.unique(rows[mask_counts != 0])
    return PhraseTrie(words.data, words.bounds, stem_words, table, unmatchable_rows)


def _prepare_entries(terms: pl.Series, stems: bool) -> pl.DataFrame:
    """Return the `text` to tokenize, its `row` in `terms`, and `is_stem`."""
    text = pl.col("text")
    is_stem = text.str.contains(r"[\w']\*$") & stems
    entries = (
        pl.DataFrame({"text": convert_to_nfc(terms.cast(pl.String)).str.strip_chars()})
        .with_columns(row=pl.int_range(pl.len(), dtype=pl.Int32), is_stem=is_stem)
        .with_columns(pl.when("is_stem").then(text.str.strip_suffix("*")).otherwise(text))
    )
    emoticons = entries.filter(text.str.contains(_LOWERCASE_EMOTICON))
    return pl.concat([entries, emoticons.with_columns(text.str.replace_all("d", "D"))])


def _is_canonical(
    strings: pl.Series, vocabulary: TokenVocabulary, tokens: InternedStrings, rows: np.ndarray
) -> np.ndarray:
    """Return whether each of `strings[rows]` equals its lowercase tokens joined by spaces."""
    starts, stops = tokens.offsets[rows], tokens.offsets[rows + 1]
    types = vocabulary.lowercase_forms.gather(tokens.ids[concatenate_ranges(starts, stops)])
    table = pl.DataFrame({"row": np.repeat(rows, stops - starts), "type": types})
    joined = table.group_by("row", maintain_order=True).agg(pl.col("type").str.join(" "))
    return (joined["type"] == strings.gather(rows)).to_numpy()


def _insert_terms(
    symbols: np.ndarray, starts: np.ndarray, lengths: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Return edges without terms, of which edge i leads to node i + 1, and each term's end node."""
    nodes = np.full(len(starts), _ROOT, dtype=np.int64)
    levels, node_count = [np.empty(0, dtype=np.int64)], 1
    for depth in range(lengths.max(initial=0)):
        active = np.flatnonzero(lengths > depth)
        keys = nodes[active] << 32 | symbols[starts[active] + depth]
        level, edge_indices = np.unique(keys, return_inverse=True)
        nodes[active] = node_count + edge_indices
        levels.append(level)
        node_count += len(level)
    edges = np.full((node_count - 1, 4), NO_MATCH, dtype=np.int32)
    edges[:, _PARENT], edges[:, _SYMBOL] = np.divmod(np.concatenate(levels), 1 << 32)
    parents = edges[edges[:, _PARENT] != _ROOT, _PARENT]
    edges[parents - 1, _CHILD] = parents
    return edges, nodes


def _hash_edge(edges: np.ndarray, node: int, symbol: int) -> int:
    """Return the first slot to probe for the edge from `node` along `symbol`."""
    return ((node * 0x4F6CDD1D + symbol * 0x61C88647) & 0xFFFFFFFF) * len(edges) >> 32 & 0xFFFFFFFF


def _probe_edges(edges: np.ndarray, slot: int, node: int, symbol: int) -> int:
    """Return the first slot from `slot` on that is empty, or has this `node` and `symbol`."""
    while (edges[slot, _PARENT] != NO_MATCH) & (
        (edges[slot, _PARENT] != node) | (edges[slot, _SYMBOL] != symbol)
    ):
        slot = (slot + 1 if slot + 1 < len(edges) else 0) & 0xFFFFFFFF
    return slot


@JitKernel
def _insert_edges(edges: np.ndarray, table: np.ndarray) -> int:
    """Copy `edges` into the hash `table`, which must have more slots."""
    for index in range(len(edges)):
        node, symbol = edges[index, _PARENT], edges[index, _SYMBOL]
        slot = _probe_edges(table, _hash_edge(table, node, symbol), node, symbol)
        for field in range(4):
            table[slot, field] = edges[index, field]
    return 0


def _find_stem_term(
    edges: np.ndarray, node: int, stems: np.ndarray, forms: np.ndarray, form: int
) -> int:
    """Return the term of the longest stem of `form` that follows `node`, or NO_MATCH."""
    for index in range(forms[form, STEM_START], forms[form, STEM_STOP]):
        slot = _probe_edges(edges, _hash_edge(edges, node, stems[index]), node, stems[index])
        if edges[slot, _TERM] != NO_MATCH:
            return edges[slot, _TERM]
    return NO_MATCH


@JitKernel
def match_first_tokens(edges: np.ndarray, stems: np.ndarray, forms: np.ndarray) -> int:
    """Fill the last two fields of `forms`, given the first three."""
    for form in range(len(forms)):
        word = forms[form, WORD]
        slot = _probe_edges(edges, _hash_edge(edges, _ROOT, word), _ROOT, word)
        forms[form, FIRST_NODE], forms[form, FIRST_TERM] = edges[slot, _CHILD], edges[slot, _TERM]
        if edges[slot, _TERM] == NO_MATCH:
            forms[form, FIRST_TERM] = _find_stem_term(edges, _ROOT, stems, forms, form)
    return 0


@JitKernel
def match_longest_terms(
    edges: np.ndarray,
    stems: np.ndarray,
    forms: np.ndarray,
    token_ids: np.ndarray,
    document_offsets: np.ndarray,
    terms: np.ndarray,
    starts: np.ndarray,
    lengths: np.ndarray,
) -> int:
    """Write the leftmost-longest matches to the last three arrays, and return their count."""
    count = 0
    for document in range(len(document_offsets) - 1):
        start, end = document_offsets[document], document_offsets[document + 1]
        while start < end:
            form, length, stop = token_ids[start & 0xFFFFFFFF], 1, start + 1
            node, term = forms[form, FIRST_NODE], forms[form, FIRST_TERM]
            while node != NO_MATCH and stop < end:
                form, stop = token_ids[stop & 0xFFFFFFFF], stop + 1
                word = forms[form, WORD]
                slot = _probe_edges(edges, _hash_edge(edges, node, word), node, word)
                longer_term = edges[slot, _TERM]
                if longer_term == NO_MATCH:
                    longer_term = _find_stem_term(edges, node, stems, forms, form)
                if longer_term != NO_MATCH:
                    term, length = longer_term, stop - start
                node = edges[slot, _CHILD]
            # Writing always and counting conditionally avoids an unpredictable branch.
            index = count & 0xFFFFFFFF
            terms[index], starts[index], lengths[index] = term, start, length
            count, start = count + (term != NO_MATCH), start + length
    return count


@JitKernel
def start_phrases(
    first_nodes: np.ndarray, token_ids: np.ndarray, stops: np.ndarray, nodes: np.ndarray
) -> int:
    """Write the end and the node of each token that can start a phrase, and return their count."""
    count = 0
    for index in range(len(token_ids)):
        node = first_nodes[token_ids[index]]
        stops[count & 0xFFFFFFFF], nodes[count & 0xFFFFFFFF] = index + 1, node
        count += node != NO_MATCH
    return count


@JitKernel
def extend_phrases(
    edges: np.ndarray,
    words: np.ndarray,
    token_ids: np.ndarray,
    is_boundary: np.ndarray,
    stops: np.ndarray,
    nodes: np.ndarray,
    terms: np.ndarray,
    term_positions: np.ndarray,
    counts: np.ndarray,
) -> int:
    """Extend the phrases of `start_phrases` by a token each, without stems, and in place.

    Writes the complete terms, and the positions of their last tokens. `counts` receives the numbers
    of those terms, and of the phrases that can be extended further.
    """
    term_count = phrase_count = 0
    for index in range(len(stops)):  # Until it is overwritten, `terms` holds the next words.
        word = words[token_ids[min(stops[index], len(token_ids) - 1) & 0xFFFFFFFF]]
        terms[index] = NO_MATCH if is_boundary[stops[index]] else word
    for index in range(len(stops)):
        ahead = min(index + _PREFETCH_DISTANCE, len(stops) - 1) & 0xFFFFFFFF
        slot = _hash_edge(edges, nodes[ahead], terms[ahead])
        prefetch_row(edges, slot)
        prefetch_row(edges, slot + 2)
        node, word, stop = nodes[index], terms[index], stops[index]
        slot = _probe_edges(edges, _hash_edge(edges, node, word), node, word)
        term, child = edges[slot, _TERM], edges[slot, _CHILD]
        terms[term_count & 0xFFFFFFFF], term_positions[term_count & 0xFFFFFFFF] = term, stop
        nodes[phrase_count & 0xFFFFFFFF], stops[phrase_count & 0xFFFFFFFF] = child, stop + 1
        term_count += term != NO_MATCH
        phrase_count += child != NO_MATCH
    counts[0], counts[1] = term_count, phrase_count
    return 0
