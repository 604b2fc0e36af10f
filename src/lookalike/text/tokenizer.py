"""The tokenizer. Saved models depend on its rules, so they are part of the model file format.

Documents are split at whitespace, and the rules run once per distinct segment. Handles, URLs,
email addresses and phone numbers are replaced by `MASK_TOKENS`.
"""

import polars as pl

from lookalike.core.arrays import gather_rows
from lookalike.core.regex.matching import find_matches, match_patterns, replace_matches
from lookalike.core.string_index import intern_strings
from lookalike.core.strings import PackedStrings
from lookalike.text.cleaning import NEEDS_NORMALIZATION, normalize_irregular
from lookalike.text.interning import InternedStrings, split_and_intern

USER, URL, EMAIL, PHONE = MASK_TOKENS = ("<user>", "<url>", "<email>", "<phone>")

# Scripts without spaces between words. Each character is a token, so a bigram approximates a word.
_UNSPACED = r"\p{Han}\p{Hiragana}\p{Katakana}\u{30FC}\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}"
_LETTER = rf"[\w--[{_UNSPACED}\u{{FE0F}}\u{{200D}}]]"
_URL_CHAR = rf"[\S--[{_UNSPACED}\p{{Extended_Pictographic}}]]"
_HOST = r"[a-zA-Z0-9-]+(?:\.[a-zA-Z0-9-]+)*"
# Top-level domains that are also words (it, de, me) need a path: `so.it` is a missing space.
_TLDS = "com|org|net|edu|gov|info|biz|io|ly|tv|fm|uk|nl|fr|ru|ca|au|br|mx|ar|cl|nz|ie|eu"
_MASK_RULES = [
    (rf"(?i-u:https?://|ftp://|www\.){_URL_CHAR}+", URL),
    (rf"@{_LETTER}+@{_HOST}", USER),
    (rf"[{_LETTER}.+-]+@[{_LETTER}-]+(?:\.[{_LETTER}-]+)*\.[a-zA-Z]{{2,}}", EMAIL),
    (rf"[@＠]{_LETTER}+(?:[.-]{_LETTER}+)*|(?-u:\b)u/[a-zA-Z0-9_-]{{3,}}", USER),
    (
        rf"{_HOST}\.(?:[a-z]{{2,6}}/{_URL_CHAR}*|(?i-u:{_TLDS})(?-u:\b)(?:\.[a-z]{{2}})?)",
        URL,
    ),
    (r"\+?\(?[0-9](?:[ .()/-]{0,2}[0-9]){6,}|\d{7,}", PHONE),
]

_EMOJI = r"\p{Extended_Pictographic}[\u{FE0F}\p{Emoji_Modifier}]*[\u{E0020}-\u{E007F}]*"
_TOKEN = "|".join(
    [
        *MASK_TOKENS,
        r"\p{Regional_Indicator}{2}|[0-9#*]\u{FE0F}?\u{20E3}",
        rf"{_EMOJI}(?:\u{{200D}}{_EMOJI})*",
        r"</?3+|[:;=]['^-]?(?:\)+|\(+|[\]\[/\\|*]|(?:D+|[PpOoSs3])(?-u:\b))",
        r"\^[_.-]*\^|-[_.]+-|>[_.]+<|[oO][_.][oO](?-u:\b)|\(-?[:;]",
        rf"#{_LETTER}+",
        r"[0-9]+(?:[.,:][0-9]+)+",
        rf"[{_UNSPACED}]\p{{M}}*",
        rf"{_LETTER}+(?:'{_LETTER}+)*",
        r"\.{2,}|[!?]{2,}|-{2,}",
        r"[^\s\x00-\x1F\u{FE0F}\u{200D}]",
    ]
)
# Typographic variants of ASCII punctuation.
_ASCII_RULES = [("[’‘´`ʼ]", "'"), ("[“”]", '"'), ("…", "...")]
_REWRITE_RULES = [*_ASCII_RULES, *((pattern, f" {mask} ") for pattern, mask in _MASK_RULES)]
# For each mask rule, a simpler pattern that a segment must contain before any rule is applied.
_MASK_FILTERS = ("://|(?i-u:www)", "@", "@", "[@＠]|u/", r"\.[a-zA-Z]", r"\d(?:[ .()/-]*\d){6}")
# Most segments match none of these. Bit i of their matches selects rule i of _REWRITE_RULES.
_FILTERS = (*(pattern for pattern, _ in _ASCII_RULES), *_MASK_FILTERS, NEEDS_NORMALIZATION)


def tokenize(documents: pl.Series) -> InternedStrings:
    """Normalize and tokenize markup-free documents; return one row of tokens per document."""
    segments = split_and_intern(PackedStrings.from_series(documents))
    tokens, token_offsets = find_matches(_rewrite_segments(segments.packed_values), _TOKEN)
    forms, form_ids = intern_strings(tokens, min(len(tokens), len(segments.packed_values)))
    ids, offsets = gather_rows(form_ids, token_offsets, segments.ids, segments.offsets)
    return InternedStrings(forms, ids, offsets)


def _rewrite_segments(segments: PackedStrings) -> PackedStrings:
    """Return `segments`, normalized and with `_REWRITE_RULES` applied in order."""
    match_bits = match_patterns(segments, _FILTERS)
    rows = match_bits.nonzero()[0]
    subset, match_bits = segments.take(rows).compact(), match_bits[rows]
    if len(irregular := (match_bits >> len(_REWRITE_RULES)).nonzero()[0]):
        normalized = PackedStrings.from_list(normalize_irregular(subset.take(irregular).to_list()))
        subset = subset.replace_rows(irregular, normalized)
        match_bits[irregular] = match_patterns(normalized, _FILTERS)
    for index, (pattern, replacement) in enumerate(_REWRITE_RULES):
        if len(candidates := (match_bits & 1 << index).nonzero()[0]):
            strings = subset.take(candidates)
            if (replaced := replace_matches(strings, pattern, replacement)) is not strings:
                subset = subset.replace_rows(candidates, replaced)
    return segments.replace_rows(rows, subset)
