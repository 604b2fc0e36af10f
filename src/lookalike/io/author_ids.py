"""Normalization of author ids, and detection of ids that lost digits."""

import unicodedata
from collections.abc import Callable

import polars as pl

from lookalike.core.definitions import defer_pattern
from lookalike.core.errors import LookalikeError
from lookalike.core.series import match_strings

_INVISIBLE = "\u00ad\u200b\u200e\u200f\u202a\u202b\u202c\u202d\u202e\u2060\ufeff"
_HOMOGLYPHS = str.maketrans("‘’ʼ´‐‑–−", "''''----", _INVISIBLE)
_PADDING = rf"[\s\0\x1a{_INVISIBLE}]"  # Fixed-width exports pad with NUL; DOS appends \x1a.
_PADDING_PATTERN = defer_pattern(rf"^{_PADDING}+|(?<!{_PADDING}){_PADDING}+$")
_TEXT_FORMULA_PATTERN = defer_pattern(r'^="([^"]*)"$')  # keeps leading zeros in a spreadsheet
_IRREGULAR_ID_PATTERN = r'^$|[^!-~]|^="|^-?[0-9]+[.,]|^-?[0-9][eE]\+'
_INTEGER_FLOAT_PATTERN = defer_pattern(r"(-?(?:0|[1-9][0-9]*))\.0")
_SCIENTIFIC_PATTERN = defer_pattern(r"-?[0-9](?:[.,][0-9]+[eE]\+?|[eE]\+)[0-9]{1,3}")
_MAX_EXACT_DIGITS = 15  # of a spreadsheet number or a float64


def normalize_unicode(text: str) -> str:
    """Return a form that is equal for strings that look the same."""
    return " ".join(unicodedata.normalize("NFC", text.translate(_HOMOGLYPHS)).split())


def normalize_author_ids(
    ids: pl.Series, get_location: Callable[[], str]
) -> tuple[pl.Series, pl.Series]:
    """Return the ids for output, and their keys for comparison. A missing id is "" in both.

    If no id needs a change, both are one object. get_location is called only for an error.
    """
    if ids.has_nulls():
        ids = ids.fill_null("")
    is_irregular = match_strings(ids, _IRREGULAR_ID_PATTERN)
    if not is_irregular.any():
        return ids, ids
    raw_ids = ids.filter(is_irregular).unique(maintain_order=True).to_list()
    cleaned = [_clean_id(raw_id, get_location) for raw_id in raw_ids]
    return ids.replace(raw_ids, cleaned), ids.replace(raw_ids, [*map(normalize_unicode, cleaned)])


def _clean_id(raw_id: str, get_location: Callable[[], str]) -> str:
    """Remove padding, `="..."` and a trailing `.0`. Raise an error if the id was rounded."""
    text = _TEXT_FORMULA_PATTERN.sub(r"\1", _PADDING_PATTERN.sub("", raw_id))
    match = _INTEGER_FLOAT_PATTERN.fullmatch(text)
    digit_count = len(match[1].lstrip("-")) if match else 0
    if digit_count > _MAX_EXACT_DIGITS or _SCIENTIFIC_PATTERN.fullmatch(text):
        raise make_rounded_id_error(get_location(), text)
    return match[1] if match else text


def make_rounded_id_error(location: str, example: str) -> LookalikeError:
    """Return the error for ids that were stored as floating-point numbers."""
    return LookalikeError(
        f"{location}: ids such as {example} were stored as numbers and lost digits, so different "
        "people may have been merged. Export the original data again, with this column as text."
    )
