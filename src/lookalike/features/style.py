"""The style features of `auto`: language-independent rates that lowercase n-grams miss."""

from functools import partial

import numpy as np

from lookalike.core.arrays import compute_offsets
from lookalike.core.regex.matching import match_patterns
from lookalike.features.base import FeatureMatrix
from lookalike.text.tokenized_corpus import TokenizedCorpus
from lookalike.text.vocabulary import TokenVocabulary

# Model files refer to these by position, so only append.
_TOKEN_PATTERNS = {
    "capitalised": r"^\p{Lu}\p{Ll}",
    "upperCase": r"^\p{Lu}{2,}$",
    "loneCapital": r"^\p{Lu}(?:'|$)",
    "hashtag": r"^#.",
    "emoji": r"^\p{Extended_Pictographic}",
    "emoticon": r"^(?:[:;=].|<3)",
    "number": r"^[0-9]",
    "shortWord": r"^\p{L}{1,3}$",
    "longWord": r"^\p{L}{8}",
    "stretchedWord": "|".join(letter * 3 for letter in "aeghilmnorsuwyzAEHO"),
    "apostrophe": r".'.",
    "runOfMarks": r"^(?:[!?]{2}|\.\.)",
    "mark": r"^[\p{P}--#]",
}
STYLE_FEATURE_NAMES = (*_TOKEN_PATTERNS, "documentLength")


def compute_style_features(texts: TokenizedCorpus) -> np.ndarray:
    """Return one row per author, with the columns `STYLE_FEATURE_NAMES`.

    All but the last are square roots of token proportions, which stabilizes their variance.
    """
    vocabulary = texts.vocabulary
    categories, is_match = vocabulary.get_or_compute("style", partial(_classify_forms, vocabulary))
    counts = texts.count_categories(categories, len(is_match)) @ is_match
    rates = np.sqrt(counts / np.maximum(texts.token_counts, 1)[:, None])
    return np.column_stack([rates, compute_log_document_lengths(texts)])


def _classify_forms(vocabulary: TokenVocabulary) -> tuple[np.ndarray, np.ndarray]:
    """Return each form's category, and the (category_count, pattern_count) 0 or 1 of a match.

    A category is a combination of token patterns that occurs. There are a few dozen.
    """
    bits = match_patterns(vocabulary.packed_forms, tuple(_TOKEN_PATTERNS.values()))
    combinations = np.bincount(bits).nonzero()[0]
    categories = np.empty(1 << len(_TOKEN_PATTERNS), dtype=np.uint16)
    categories[combinations] = np.arange(len(combinations))
    is_match = combinations[:, None] >> np.arange(len(_TOKEN_PATTERNS)) & 1
    return categories.take(bits), is_match.astype(np.float64)


def extract_style_features(texts: TokenizedCorpus) -> FeatureMatrix:
    """Return the unscaled style features, named `style:NAME`."""
    names = [f"style:{name}" for name in STYLE_FEATURE_NAMES]
    return FeatureMatrix(names, compute_style_features(texts))


def compute_log_document_lengths(texts: TokenizedCorpus) -> np.ndarray:
    """Return the log of each author's mean token count per nonempty document."""
    nonempty = np.diff(compute_offsets(np.diff(texts.document_offsets) > 0)[texts.author_offsets])
    return np.log(np.maximum(texts.token_counts, 1) / np.maximum(nonempty, 1))
