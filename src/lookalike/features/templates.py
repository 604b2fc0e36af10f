"""Language-independent rates of token shapes, repetition and templates.

They separate personal writing from automated and formal text. No feature depends on the order of
an author's documents. The packaged person detector refers to the columns by position.
"""

from functools import cache

import numpy as np

from lookalike.core.arrays import compute_offsets, count_row_categories
from lookalike.core.string_index import StringIndex
from lookalike.core.strings import PackedStrings
from lookalike.text.tokenized_corpus import TokenizedCorpus
from lookalike.text.tokenizer import URL, USER

# Token classes by the first UTF-8 byte. 0xE2 starts most symbols, and 0xF0 most emoji.
_FIRST_BYTES = (
    *(b".", b",", b"!", b"?", b":", b";", b"#", b"-", b"\"'", b"()", b"[]{}", b"=<>", b"/\\|_*"),
    *(b"0123456789", b"\xe2", b"\xf0"),
)
# Token classes by the lowercase form. The pronouns are of the ready models' languages.
_WORD_LISTS = (
    URL,
    USER,
    "rt",
    "i my me i'm im i've myself yo mi mis ich mir mich mein meine je j'ai moi mon io mio mia ho"
    " ik mijn mij eu meu minha",
    "we our us we're nosotros nuestro nuestra nuestros wir uns unser unsere nous notre noi nostro"
    " nostra wij ons onze nós nosso nossa",
    "you your you're tu tú te ti tus du dich dir dein vous votre toi tuo jij jouw jullie você",
)
_SHORT_WORD, _MEDIUM_WORD, _LONG_WORD, _CAPITALIZED, _UPPERCASE, _URL, _USER = range(
    len(_FIRST_BYTES), len(_FIRST_BYTES) + 7
)
_CLASS_COUNT = _URL + len(_WORD_LISTS)
_MEDIUM_WORD_BYTES, _LONG_WORD_BYTES = 4, 9
_WORD_CLASSES = {w: _URL + i for i, words in enumerate(_WORD_LISTS) for w in words.split()}


@cache
def _build_word_index() -> StringIndex:
    """Return the index of the keys of `_WORD_CLASSES`."""
    return StringIndex(PackedStrings.from_list(_WORD_CLASSES))


def compute_template_features(texts: TokenizedCorpus) -> np.ndarray:
    """Return an (author_count, feature_count) array. An author without tokens gets zeros."""
    classes = _classify_forms(texts)
    class_counts = texts.count_categories(classes, _CLASS_COUNT)
    token_counts, counts = np.maximum(texts.token_counts, 1), texts.form_rows
    distinct_counts = np.maximum(np.diff(counts.indptr), 1)
    is_hapax = (counts.data == 1).view(np.uint8)
    hapax_counts = count_row_categories(is_hapax, counts.indptr, np.arange(2, dtype=np.uint8), 2)
    return np.column_stack(
        [
            np.sqrt(class_counts / token_counts[:, None]),
            np.log(token_counts),
            np.log(token_counts / distinct_counts),
            hapax_counts[:, 1] / distinct_counts,
            *_compute_document_features(texts, classes),
        ]
    )


def _classify_forms(texts: TokenizedCorpus) -> np.ndarray:
    """Return the uint8 class of each surface form."""
    forms = texts.vocabulary.packed_forms
    starts, ends = forms.bounds.T
    first, last, sizes = forms.data[starts], forms.data[ends - 1], ends - starts
    by_byte = np.full(256, _SHORT_WORD, dtype=np.uint8)
    by_byte[ord("A") : ord("Z") + 1] = _CAPITALIZED
    for index, members in enumerate(_FIRST_BYTES):
        by_byte[list(members)] = index
    classes = by_byte[first]
    is_lowercase = classes == _SHORT_WORD
    classes += (classes == _CAPITALIZED) & (by_byte[last] == _CAPITALIZED) & (sizes > 1)
    classes += is_lowercase & (sizes >= _MEDIUM_WORD_BYTES)
    classes += is_lowercase & (sizes >= _LONG_WORD_BYTES)
    indices = _build_word_index().get_indices(texts.vocabulary.packed_lowercase_forms)
    classes[indices >= 0] = np.array(list(_WORD_CLASSES.values()))[indices[indices >= 0]]
    return classes


def _compute_document_features(texts: TokenizedCorpus, classes: np.ndarray) -> list[np.ndarray]:
    """Return (author_count,) features of the nonempty documents: their lengths, starts and ends."""
    lengths = np.diff(texts.document_offsets)
    documents = np.flatnonzero(lengths)
    authors, lengths = texts.document_authors[documents], lengths[documents]
    starts = texts.document_offsets[documents]
    offsets = compute_offsets(np.bincount(authors, minlength=len(texts)))
    document_counts = np.maximum(np.diff(offsets), 1)
    first, second, last = (
        texts.token_ids[starts + index] for index in (0, lengths > 1, lengths - 1)
    )
    squares = np.bincount(authors, lengths.astype(np.float64) ** 2, len(texts))
    variation = squares * document_counts / np.maximum(texts.token_counts, 1.0) ** 2 - 1
    first_rates, last_rates = (
        count_row_categories(ids, offsets, classes, _CLASS_COUNT) / document_counts[:, None]
        for ids in (first, last)
    )
    return [
        np.log(document_counts),
        np.sqrt(variation.clip(0, 4)),
        *(_compute_match_rates(authors, ids, document_counts) for ids in (first, second, last)),
        _compute_match_rates(authors, lengths, document_counts),
        first_rates[:, _SHORT_WORD:_CAPITALIZED].sum(axis=1),
        first_rates[:, _USER],
        last_rates[:, _URL],
        last_rates[:, 0],
        np.log(np.maximum(texts.token_counts, 1) / document_counts),
    ]


def _compute_match_rates(
    authors: np.ndarray, values: np.ndarray, document_counts: np.ndarray
) -> np.ndarray:
    """Return the square root of the proportion of each author's document pairs with equal `values`.

    That proportion is Simpson's index. It is 0 for fewer than two documents.
    """
    keys, counts = np.unique(authors << 32 | values, return_counts=True)
    pair_counts = np.bincount(keys >> 32, counts * (counts - 1.0), len(document_counts))
    return np.sqrt(pair_counts / np.maximum(document_counts * (document_counts - 1.0), 1))
