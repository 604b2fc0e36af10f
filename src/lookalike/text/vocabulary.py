"""The distinct tokens of a corpus, with a cache of per-token results."""

from collections.abc import Callable, Hashable
from functools import cached_property
from typing import Any, TypeVar

import numpy as np
import polars as pl

from lookalike.core.regex.matching import match_patterns
from lookalike.core.string_index import intern_strings
from lookalike.core.strings import PackedStrings, pack_strings

Result = TypeVar("Result")

_WORD = r"^#?_*[\p{L}\p{N}][^\u{20E3}]*$"
# The case mappings of Polars may be of a later Unicode version than its character classes.
_NON_ASCII_CAPITAL = r"[[\p{Changes_When_Lowercased}\p{Unassigned}]--\p{ASCII}]"
_WORD_BIT, _NON_ASCII_CAPITAL_BIT = 1, 2


class TokenVocabulary:
    """Distinct tokens as written. `Love` and `love` are two surface forms of the type `love`.

    All subsets of a `TokenizedCorpus` share one vocabulary, so all folds share its cache.
    """

    def __init__(self, surface_forms: PackedStrings | pl.Series) -> None:
        self.packed_forms = pack_strings(surface_forms)
        self._cache: dict[Hashable, Any] = {}

    def __len__(self) -> int:
        return len(self.packed_forms)

    @cached_property
    def surface_forms(self) -> pl.Series:
        """`packed_forms` as a series."""
        return self.packed_forms.to_series()

    @cached_property
    def _match_bits(self) -> np.ndarray:
        return match_patterns(self.packed_forms, (_WORD, _NON_ASCII_CAPITAL))

    @cached_property
    def packed_lowercase_forms(self) -> PackedStrings:
        """The type of each surface form."""
        forms = self.packed_forms
        # `bytes.lower` converts only ASCII, which suffices for most forms.
        lowercase = PackedStrings(np.frombuffer(forms.data.tobytes().lower(), "u1"), forms.bounds)
        if not len(rows := (self._match_bits & _NON_ASCII_CAPITAL_BIT).nonzero()[0]):
            return lowercase
        converted = forms.take(rows).to_series().str.to_lowercase()
        return lowercase.replace_rows(rows, PackedStrings.from_list(converted.to_list()))

    @cached_property
    def lowercase_forms(self) -> pl.Series:
        """`packed_lowercase_forms` as a series."""
        return self.packed_lowercase_forms.to_series()

    @cached_property
    def _interned_types(self) -> tuple[PackedStrings, np.ndarray]:
        return intern_strings(self.packed_lowercase_forms, len(self))

    @cached_property
    def types(self) -> pl.Series:
        """The distinct lowercase forms."""
        return self._interned_types[0].to_series()

    @property
    def type_ids(self) -> np.ndarray:
        """The index in `types` of each surface form."""
        return self._interned_types[1]

    @cached_property
    def is_word(self) -> np.ndarray:
        """Whether each form is a word, number or hashtag, not punctuation, an emoji or a mask."""
        return (self._match_bits & _WORD_BIT).astype(bool)

    def get_or_compute(self, key: Hashable, compute: Callable[[], Result]) -> Result:
        """Return the result cached under `key`, calling `compute` on a cache miss."""
        if key not in self._cache:
            self._cache[key] = compute()
        return self._cache[key]
