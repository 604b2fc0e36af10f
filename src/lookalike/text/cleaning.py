"""Text cleaning, which preserves the author's words and their case.

Markup spans words, so it is removed from whole documents. Normalization is local to a word, so
the tokenizer applies it to distinct segments only.
"""

import html
import re
import unicodedata
from functools import partial

import polars as pl

from lookalike.core.series import find_matching_rows, take_rows

# Only real tag names and `name=value` attributes: `<grin>` and `a <b and c> d` are not markup.
_BLOCK_TAGS = (
    "br|p|div|li|ul|ol|hr|tr|td|th|table|tbody|blockquote|h[1-6]|pre|center|dd|dl|dt|iframe"
)
_INLINE_TAGS = (
    "a|b|i|u|s|em|strong|span|font|img|small|big|sub|sup|strike|del|ins|code|tt|abbr|cite|wbr"
    "|object|param|embed|html|head|body"
)
_ATTRIBUTES = r"(?:\s+[a-z_:-]+\s*=[^<>]*)?\s*/?>"
_MARKUP_RULES = [
    (r"<@!?([A-Z0-9]{3,})(?:\|[^<>]*)?>", "@$1"),  # a handle on Slack or Discord
    (r"(?is)<!--.*?-->|<script[\s>].*?</script>|<style[\s>].*?</style>", " "),
    (r"""(?i)<img\s[^<>]*?alt=["']([^\x00-\x7F]+)["'][^<>]*>""", " $1 "),  # emoji as images
    (rf"(?i)</?(?:{_BLOCK_TAGS}){_ATTRIBUTES}", "\n"),
    (rf"(?i)</?(?:{_INLINE_TAGS}){_ATTRIBUTES}", ""),
]
# The semicolon is required, or `?a=1&copy=2` would gain a copyright sign.
_ENTITY = r"&(?:[a-zA-Z][a-zA-Z0-9]{1,30}|#[0-9]{1,7}|#[xX][0-9a-fA-F]{1,6});"
_INVISIBLE = map(chr, [*range(0x7F, 0xA0), 0xAD, 0x200B, 0x200E, 0x200F, 0x2060, 0xFEFF])
_SPACES = map(chr, [*range(9), *range(14, 32), 0xA0, *range(0x2000, 0x200B), 0x202F])
_REPLACEMENTS = {
    "\u00a0…": "",  # the suffix of a truncated link
    "urlLink": "",  # the blog corpus's placeholder for a link
    # The masks of PAN's corpora since 2020.
    "#USER#": "@user",
    "#URL#": "http://url",
    "#HASHTAG#": "#hashtag",
    **dict.fromkeys(_INVISIBLE, ""),
    **dict.fromkeys(_SPACES, " "),
    **dict.fromkeys(["\r\n", *"\r\x0b\x0c\x85\u2028\u2029"], "\n"),
}
_NON_NFC = (
    r"[\p{M}--[\u{FE0F}\u{20E3}]]|[\u{1100}-\u{11FF}\u{2126}\u{212A}\u{212B}\u{F900}-\u{FAFF}]"
)
# All but Latin letters, general punctuation and emoji, which NFC never changes or combines.
_NOT_ALWAYS_NFC = r"[^\x00-\u02FF\u2010-\u2027\uFE0F\U0001F300-\U0001FAFF]"
_CHARACTERS = "".join(key for key in _REPLACEMENTS if len(key) == 1)
_REPLACED = "|".join([*(key for key in _REPLACEMENTS if len(key) > 1), f"[{_CHARACTERS}]"])
NEEDS_NORMALIZATION = "|".join([_ENTITY, _REPLACED, _NON_NFC])


def clean_documents(documents: pl.Series) -> pl.Series:
    """Return the documents as plain NFC text without leading or trailing whitespace."""
    return normalize_text(remove_markup(documents))


def remove_markup(documents: pl.Series) -> pl.Series:
    """Return the documents without HTML tags, comments, scripts and style sheets."""
    if not len(rows := find_matching_rows(documents, "<[a-zA-Z/!@]")):
        return documents
    subset = documents[rows]
    for pattern, replacement in _MARKUP_RULES:
        subset = subset.str.replace_all(pattern, replacement)
    return documents.clone().scatter(rows, subset)


def normalize_text(strings: pl.Series) -> pl.Series:
    """Return stripped NFC strings with entities unescaped and invisible characters removed."""
    if len(rows := strings.str.contains(NEEDS_NORMALIZATION).to_numpy().nonzero()[0]):
        strings = strings.clone().scatter(rows, _normalize_in_bulk(strings[rows]))
    return strings.str.strip_chars()


def normalize_irregular(strings: list[str]) -> list[str]:
    """Return `normalize_text` of strings that match NEEDS_NORMALIZATION, without stripping."""
    # Python's functions suffice for the few such strings, and avoid the fixed cost of queries.
    unescape = partial(re.compile(_ENTITY).sub, lambda match: html.unescape(match[0]))
    replace = partial(re.compile(_REPLACED).sub, lambda match: _REPLACEMENTS[match[0]])
    return [unicodedata.normalize("NFC", replace(unescape(string))) for string in strings]


def convert_to_nfc(strings: pl.Series) -> pl.Series:
    """Return `strings` in Unicode's form NFC. That is slow, so Latin text skips it."""
    if not len(rows := find_matching_rows(strings, _NOT_ALWAYS_NFC)):
        return strings
    return strings.clone().scatter(rows, take_rows(strings, rows).str.normalize("NFC"))


def _normalize_in_bulk(strings: pl.Series) -> pl.Series:
    """Return `normalize_irregular` of many strings, several times as fast and without the GIL."""
    entities = strings.str.extract_all(_ENTITY).explode(empty_as_null=False).unique()
    if len(entities):
        strings = strings.str.replace_many({entity: html.unescape(entity) for entity in entities})
    return convert_to_nfc(strings.str.replace_many(_REPLACEMENTS, leftmost=True))
