"""Classes of terms that say the same about the writer, as listed in `term_classes.toml`.

Most of these terms are too rare to be learned singly, so a class has one regression coefficient
for all of its terms, in all languages. The file gives the members, and the data give the effect.
"""

import tomllib
from collections.abc import Iterator, Sequence
from itertools import product
from pathlib import Path

import numpy as np
import polars as pl

from lookalike.features.ngrams import NgramVocabulary

_RULES = tomllib.loads(Path(__file__).with_suffix(".toml").read_text(encoding="utf-8"))
_CLASS_NAMES = [*_RULES["agreement"], *_RULES["phrases"]]
# Shorter words are mostly articles and prepositions.
_MIN_INFLECTED_LENGTH = 4


def list_class_terms(language: str, common_words: Sequence[str]) -> pl.DataFrame:
    """Return the `term`, the `class_index` and the `sign` of each member in `language`.

    The sign is -1 for a feminine form in an agreement class, and otherwise 1.
    """
    signs = dict(_find_inflected_words(_RULES["endings"].get(language, []), common_words))
    rows = [
        (f"{first} {second}", _CLASS_NAMES.index(name), sign)
        for name, by_language in _RULES["agreement"].items()
        for first in by_language.get(language, "").split()
        for second, sign in signs.items()
    ]
    rows += [
        (" ".join(words), _CLASS_NAMES.index(name), 1)
        for name, by_language in _RULES["phrases"].items()
        for pattern in by_language.get(language, [])
        for words in product(*(alternatives.split("|") for alternatives in pattern.split()))
    ]
    schema = {"term": pl.String, "class_index": pl.Int64, "sign": pl.Int64}
    return pl.DataFrame(rows, schema, orient="row")


def _find_inflected_words(
    endings: Sequence[Sequence[str]], common_words: Sequence[str]
) -> Iterator[tuple[str, int]]:
    """Yield both words, with their signs, of each pair in `common_words` that differs in ending."""
    known = set(common_words)
    for (feminine, masculine), word in product(endings, common_words):
        counterpart = word.removesuffix(feminine) + masculine
        is_pair = word.endswith(feminine) and counterpart in known
        if is_pair and len(counterpart) >= _MIN_INFLECTED_LENGTH:
            yield from ((word, -1), (counterpart, 1))


def build_class_vocabulary(class_terms: pl.DataFrame) -> NgramVocabulary:
    """Return the vocabulary of the result of `list_class_terms`, and of the words in it."""
    split = class_terms["term"].unique(maintain_order=True).str.split(" ")
    words = split.explode(empty_as_null=False).unique(maintain_order=True)
    unigrams = NgramVocabulary(words, np.empty((0, 2), dtype=np.int32))
    pairs = split.filter(split.list.len() == 2)
    ids = [unigrams.get_unigram_ids(pairs.list.get(index)) for index in (0, 1)]
    return NgramVocabulary(words, np.column_stack(ids))


def encode_term_classes(class_terms: pl.DataFrame, vocabulary: NgramVocabulary) -> np.ndarray:
    """Return the (terms, classes) signs of the terms of `vocabulary`; 0 for a nonmember."""
    members = class_terms.join(vocabulary.names.to_frame("term").with_row_index(), "term")
    signs = np.zeros((len(vocabulary), len(_CLASS_NAMES)), dtype=np.float32)
    signs[members["index"], members["class_index"]] = members["sign"]
    return signs
