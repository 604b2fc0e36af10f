"""Language detection by stop word counts, with the much slower py3langid for unclear authors."""

from collections.abc import Sequence
from functools import cache

import numpy as np
import polars as pl

from lookalike.core.arrays import compute_offsets, concatenate_ranges
from lookalike.core.string_index import StringIndex
from lookalike.core.strings import PackedStrings
from lookalike.text.language_identifier import compute_language_scores
from lookalike.text.tokenized_corpus import TokenizedCorpus

# Frequent words of each language that related languages lack.
_STOP_WORDS = {
    "en": "the and you that it with this have are be my but not just what they from your she"
    " it's i'm don't about would there when if how who out get like been will our were can",
    "es": "y los las pero muy hay yo eso esto cuando ahora hoy sin ya más qué cómo gracias"
    " estoy tengo tiene hace bien nos sus fue ella usted también siempre mucho quiero día",
    "it": "che di il non è sono della più anche ho questo perché gli ci nel sei cosa tutto"
    " alla delle essere fatto oggi grazie molto tutti dei nella ancora c'è",
    "nl": "het een ik niet van dat op voor met zijn maar ook nog wel naar bij aan mijn weer heb"
    " wat uit dit geen heeft deze zo jij wordt",
    "de": "und der ich nicht ist das ein zu mit sich auf für auch eine wir aber noch wie dem"
    " sind von nur oder wenn schon sie mir habe nach",
    "fr": "et est pas pour une dans qui c'est avec sur vous je j'ai au ce nous mais elle sont"
    " très tout aussi être cette ça moi suis fait",
    "pt": "não um uma com é eu você em muito meu minha isso também são tem foi ao mas pra ele"
    " ela seu sua hoje já vou essa obrigado",
    "ca": "amb els és però molt això aquest aquesta també què més són avui hi dels perquè"
    " tot als seva ara gràcies",
}
# Afrikaans has these Dutch stop words too, so they decide only beside enough of the others.
_AFRIKAANS_WORDS = "het van dat op met maar ook nog wel aan weer wat uit dit geen voor"
_MAX_AFRIKAANS_PROPORTION = 0.8
_CODES = list(_STOP_WORDS)
_DUTCH_INDEX = _CODES.index("nl")
_WORD_LANGUAGES = {word: i for i, code in enumerate(_CODES) for word in _STOP_WORDS[code].split()}
_WORD_LANGUAGES |= dict.fromkeys(_AFRIKAANS_WORDS.split(), len(_CODES))
# The last category, at index -1, is for words that are not stop words.
_CATEGORIES = np.array([*_WORD_LANGUAGES.values(), len(_CODES) + 1], dtype=np.uint8)
# Stop words decide if one language's exceed this proportion of all words and ratio to the next.
_MIN_PROPORTION, _MIN_RATIO = 0.04, 2
# An unexpected language needs this many stop words, or this log-likelihood margin.
_MIN_UNEXPECTED_COUNT, _MIN_UNEXPECTED_MARGIN = 6, 20.0
# An expected language other than the first needs this count, or this margin over the word count.
_MIN_SECONDARY_COUNT, _MIN_SECONDARY_MARGIN = 2, 12.0
# Fewer words can only decide between the expected languages.
_MIN_WORD_COUNT, _SAMPLE_WORD_COUNT = 3, 300


def detect_languages(texts: TokenizedCorpus, expected: Sequence[str] = ()) -> pl.Series:
    """Return each author's declared language, or else the detected one.

    Weak evidence gives the most likely of `expected`, with a preference for the first, or null if
    `expected` is empty.
    """
    if not texts.languages.has_nulls():
        return texts.languages
    types = texts.vocabulary.packed_lowercase_forms
    categories = _CATEGORIES[_build_stop_word_index().get_indices(types)]
    all_counts = texts.count_categories(categories, len(_CODES) + 2)
    counts, afrikaans_counts = all_counts[:, :-2], all_counts[:, -2]
    counts[:, _DUTCH_INDEX] += afrikaans_counts
    is_expected = np.array([code in expected for code in _CODES])
    best = (2 * counts + is_expected).argmax(axis=1)
    second, highest = np.sort(counts, axis=1)[:, -2:].T
    is_clear = (highest > _MIN_PROPORTION * texts.word_counts) & (highest > _MIN_RATIO * second)
    min_counts = np.where(is_expected, _MIN_SECONDARY_COUNT, _MIN_UNEXPECTED_COUNT)
    min_counts[[code in expected[:1] for code in _CODES]] = 1
    is_clear &= highest >= min_counts[best]
    is_clear &= (best != _DUTCH_INDEX) | (afrikaans_counts <= _MAX_AFRIKAANS_PROPORTION * highest)
    detected = np.array([*_CODES, None], dtype=object)[np.where(is_clear, best, -1)]
    declared = texts.languages.to_numpy()
    is_declared = declared.astype(bool)
    is_unclear = ~is_clear & (texts.word_counts > 0) & ~is_declared
    detected[is_unclear] = expected[0] if expected else None
    if len(expected) < 2:
        is_unclear &= texts.word_counts >= _MIN_WORD_COUNT
    if is_unclear.any():
        detected[is_unclear] = _classify_authors(texts, np.flatnonzero(is_unclear), expected)
    languages = np.where(is_declared, declared, detected).tolist()
    return pl.Series(texts.languages.name, languages, pl.String)


@cache
def _build_stop_word_index() -> StringIndex:
    """Return the index of the keys of `_WORD_LANGUAGES`."""
    return StringIndex(PackedStrings.from_list(_WORD_LANGUAGES))


def _classify_authors(
    texts: TokenizedCorpus, authors: np.ndarray, expected: Sequence[str]
) -> np.ndarray:
    """Return py3langid's language, or None, for each of the `authors` indices."""
    is_short = texts.word_counts[authors] < _MIN_WORD_COUNT
    samples, word_counts = _sample_words(texts, authors)
    samples = (" " + samples + " ").zip_with(pl.Series(is_short), samples)
    codes, scores = compute_language_scores(samples)
    best, top_scores = np.array(codes, dtype=object)[scores.argmax(axis=1)], scores.max(axis=1)
    if not expected:
        margins = top_scores - np.partition(scores, -2, axis=1)[:, -2]
        best[margins <= _MIN_UNEXPECTED_MARGIN / 5] = None
        return best
    if not (known := [code for code in expected if code in codes]):
        return np.full(len(authors), expected[0], dtype=object)
    scores = scores[:, [codes.index(code) for code in known]].astype(np.float64)
    is_unexpected = ~is_short & (top_scores - scores.max(axis=1) > _MIN_UNEXPECTED_MARGIN)
    if known[0] == expected[0]:
        scores[:, 0] += _MIN_SECONDARY_MARGIN / np.maximum(word_counts, 1)
    # Text without any known feature gives a tie, which the order of `expected` decides.
    return np.where(is_unexpected, best, np.array(known, dtype=object)[scores.argmax(axis=1)])


def _sample_words(texts: TokenizedCorpus, authors: np.ndarray) -> tuple[pl.Series, np.ndarray]:
    """Return each author's sample of alphabetic words as one text, and their alphabetic word count.

    The words are sorted, so that the sample is independent of document order.
    """
    starts, stops = texts.token_offsets[authors], texts.token_offsets[authors + 1]
    ids = texts.token_ids[concatenate_ranges(starts, stops)]
    used_ids = np.flatnonzero(np.bincount(ids))
    used_types = texts.vocabulary.packed_lowercase_forms.take(used_ids).to_series()
    words = pl.DataFrame({"word": used_types, "id": used_ids})
    words = words.filter(pl.col("word").str.contains(r"^\p{L}")).sort("word")
    ranks = np.full(len(texts.vocabulary), -1)
    ranks[words["id"].to_numpy()] = np.arange(len(words))
    keys = np.arange(len(authors)).repeat(stops - starts) << 32 | ranks[ids]
    keys = np.sort(keys[keys >= 0])
    rows = keys >> 32
    counts = np.bincount(rows, minlength=len(authors))
    steps = counts // _SAMPLE_WORD_COUNT + 1
    keys = keys[(np.arange(len(keys)) - compute_offsets(counts)[rows]) % steps[rows] == 0]
    sampled = words["word"].str.normalize("NFC")[keys & 0xFFFFFFFF]
    frame = pl.DataFrame({"row": keys >> 32, "word": sampled})
    joined = frame.group_by("row", maintain_order=True).agg(pl.col("word").str.join(" "))
    samples = pl.repeat("", len(authors), dtype=pl.String, eager=True)
    return samples.scatter(joined["row"], joined["word"]), counts
