"""Lemmas and misspellings from simplemma's dictionaries, looked up once per type."""

import threading
from collections.abc import Callable
from functools import cache
from typing import Any

import numpy as np
import polars as pl

from lookalike.core.cache import load_cached_array
from lookalike.text.cleaning import convert_to_nfc
from lookalike.text.vocabulary import TokenVocabulary

_WORD_PATTERN = r"^\p{L}[\p{L}\p{M}']*$"
_MAX_WORD_LENGTH = 64
# Languages for which simplemma does not use the ISO 639-1 code.
_DICTIONARY_CODES = {"no": "nb", "bs": "hbs", "hr": "hbs", "sr": "hbs"}
# Several times a batch's word count. simplemma's default is about one batch's, and rarely hits.
_CACHED_WORD_COUNT = 250_000
# Lookups hold the GIL anyway. With the lock, a dictionary is decoded once instead of per thread.
_LOOKUP_LOCK = threading.Lock()


def lemmatize_tokens(vocabulary: TokenVocabulary, language: str | None) -> pl.Series:
    """Return the lemma of each surface form; see `lemmatize_types`."""
    return lemmatize_types(vocabulary, language).gather(vocabulary.type_ids)


def lemmatize_types(vocabulary: TokenVocabulary, language: str | None) -> pl.Series:
    """Return each type's lowercase lemma: itself, if it is no word or there is no dictionary."""

    def compute_lemmas() -> pl.Series:
        from simplemma.strategies import RulesStrategy

        if (code := _get_dictionary_code(language)) is None:
            return vocabulary.types
        rows, words, entries = _look_up_types(vocabulary, code)
        lemmatizer, apply_rules = _load_lemmatizer(), RulesStrategy().get_lemma
        with _LOOKUP_LOCK:
            # Of simplemma's many strategies, only the dictionary and the suffix rules apply to an
            # English word without an apostrophe.
            lemmatize = apply_rules if code == "en" else lemmatizer.lemmatize
            lemmas = [
                lemmatizer.lemmatize(word, code)
                if "'" in word
                else entry or lemmatize(word, code) or word
                for word, entry in zip(words, entries, strict=True)
            ]
        lowercase = pl.Series(lemmas, dtype=pl.String).str.to_lowercase()
        return vocabulary.types.clone().scatter(rows, lowercase)

    return vocabulary.get_or_compute(("lemmas", language), compute_lemmas)


def find_misspellings(vocabulary: TokenVocabulary, language: str | None) -> np.ndarray | None:
    """Return whether each surface form is an unknown word, or None if there is no dictionary.

    Case is ignored. A word with an apostrophe is known if its longest part is.
    """

    def compute_mask() -> np.ndarray | None:
        if (code := _get_dictionary_code(language)) is None:
            return None
        rows, words, entries = _look_up_types(vocabulary, code)
        is_unknown, get_lemma = np.zeros(len(vocabulary.types), dtype=bool), _load_lookup()
        is_unknown[rows] = [
            entry is None
            and ("'" not in word or get_lemma(max(word.split("'"), key=len), code) is None)
            for word, entry in zip(words, entries, strict=True)
        ]
        return is_unknown[vocabulary.type_ids]

    return vocabulary.get_or_compute(("misspellings", language), compute_mask)


def _look_up_types(
    vocabulary: TokenVocabulary, code: str
) -> tuple[np.ndarray, list[str], list[str | None]]:
    """Return the alphabetic types' indices, NFC forms and dictionary entries (None if absent)."""

    def look_up_words() -> tuple[np.ndarray, list[str], list[str | None]]:
        types = vocabulary.types
        is_word = types.str.contains(_WORD_PATTERN) & (types.str.len_chars() <= _MAX_WORD_LENGTH)
        words = convert_to_nfc(types.filter(is_word)).to_list()
        with _LOOKUP_LOCK:
            get_entry, get_lemma = _DictionaryFactory.get_dictionary(code).get, _load_lookup()
            # For ASCII letters, the only variant that `get_lemma` tries is the capitalized one.
            entries = [
                get_entry(word) or get_entry(word.capitalize())
                if word.isascii() and "'" not in word
                else get_lemma(word, code)
                for word in words
            ]
        return np.flatnonzero(is_word.to_numpy()), words, entries

    return vocabulary.get_or_compute(("dictionary_entries", code), look_up_words)


@cache
def _load_lookup() -> Callable[[str, str], str | None]:
    """Return simplemma's lookup of a word in a language, which also tries variant spellings."""
    from simplemma.strategies import DictionaryLookupStrategy

    return DictionaryLookupStrategy(_DictionaryFactory()).get_lemma


@cache
def _load_lemmatizer() -> Any:
    """Return the simplemma lemmatizer that all batches share."""
    from simplemma import Lemmatizer
    from simplemma.strategies import DefaultStrategy

    strategy = DefaultStrategy(dictionary_factory=_DictionaryFactory())
    return Lemmatizer(_CACHED_WORD_COUNT, lemmatization_strategy=strategy)


class _DictionaryFactory:
    """simplemma's dictionaries as plain dicts, which load and look up several times faster."""

    @staticmethod
    @cache
    def get_dictionary(lang: str) -> dict[str, str]:
        """Return the lemma of each known word of a language, from the disk cache if possible."""
        import simplemma
        from simplemma.strategies import DefaultDictionaryFactory

        def encode_entries() -> np.ndarray:
            entries = DefaultDictionaryFactory().get_dictionary(lang).items()
            return np.frombuffer("\0".join(map("\0".join, entries)).encode(), np.uint8)

        data = load_cached_array("simplemma", (simplemma.__version__, lang), encode_entries)
        items = iter(str(data.data, "utf-8").split("\0"))
        return dict(zip(items, items, strict=True))


def _get_dictionary_code(language: str | None) -> str | None:
    """Return simplemma's code for `language`, or None if it is unsupported."""
    from simplemma.strategies.dictionaries.dictionary_factory import SUPPORTED_LANGUAGES

    code = _DICTIONARY_CODES.get(language or "", language)
    return code if code in SUPPORTED_LANGUAGES else None
