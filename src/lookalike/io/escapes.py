"""Decoding of text that Python or R escaped when it saved a table."""

import ast
import codecs
import re
import warnings
from contextlib import suppress

import polars as pl

from lookalike.core.definitions import defer_pattern
from lookalike.core.series import find_matching_rows
from lookalike.io.rich_text import join_fragments
from lookalike.io.rows import build_string_series, map_rows

_QUOTED = r"""(?:'(?:[^'\\\n]|\\.)*'|"(?:[^"\\\n]|\\.)*")"""
_LITERAL = defer_pattern(rf"[bu]{_QUOTED}")
_LITERAL_PATTERN = rf"^ *{_LITERAL.pattern}[ \r]*$"
_ITEM = defer_pattern(rf"[bu]?{_QUOTED}")
# NumPy separates items with whitespace alone.
_ITEMS = rf"{_ITEM.pattern}(?:(?:,\s*|\s+){_ITEM.pattern})*"
_LIST_PATTERN = rf"^(?:\[{_ITEMS}\]|(?:c|list)\({_ITEMS}\))$"
_RICH_TEXT_PATTERN = r"^\[(?:.*, )?\{'type': '\w+', 'text': .*\]$"
# A cell's length limit may cut off the end of a literal.
_CUT_LITERAL = defer_pattern(r"""^b(['"])(.*\\x[0-9a-f]{2}.*?)(?:\\x?[0-9a-f]?)?$""")
# Only non-ASCII characters are escaped, which tells these from paths and tags: `C:\x64`, `<dd>`.
_BYTE_RUN = r"(?:\\x[c-f][0-9a-f](?:\\x[89ab][0-9a-f])+)+"
_CODE_POINT = r"\\u[0-9a-fA-F]{4}|\\U00[01][0-9a-fA-F]{5}"
_R_CODE_POINT = r"(?:<|&lt;)U\+(?:[0-9A-F]{4}|00[01][0-9A-F]{5})(?:>|&gt;)"
_OCTAL_RUN = r"(?:\\3[0-6][0-7](?:\\2[0-7]{2})+)+"
_R_BYTE_RUN = r"(?:<[c-f][0-9a-f]>(?:<[89ab][0-9a-f]>|<U\+00[89AB][0-9A-F]>)+)+"
# Single Windows-1252 bytes: accented letters, quotes and dashes.
_SINGLE_BYTE = r"\\x(?:9[1-7]|a[01]|bf|[c-f][0-9a-f])|<(?:9[1-7]|[cd][0-9]|[ef][0-9a-f])>"
_ESCAPE = defer_pattern(
    "|".join([_BYTE_RUN, _R_BYTE_RUN, _CODE_POINT, _R_CODE_POINT, _OCTAL_RUN, _SINGLE_BYTE])
)
_ESCAPED_TEXT_PATTERN = rf"(?m){_LITERAL_PATTERN}|{_ESCAPE.pattern}|_x000D_"
# A simpler pattern that every text with an escape or a literal contains.
_ESCAPE_FILTER = r"""\\[xuUn3]|<[U9c-f]|;U\+|(?-u:\b)[bu]['"]|_x000D_"""
# Signs that a backslash is the author's: a real line break, a path, or an unknown escape.
_LITERAL_BACKSLASH = r"""\n|\b[A-Za-z]:\\|\\[^nrt'"]"""
_SHORT_ESCAPES = {"n": "\n", "r": "\r", "t": "\t"}
_LINE_LITERAL = defer_pattern(f"(?m){_LITERAL_PATTERN}")
_CUT_CHARACTER = defer_pattern(rb"(?:\xe2\x80|\xf0\x9f[\x80-\xbf]?)\Z")  # punctuation or an emoji
_HEX_DIGITS = defer_pattern(r"[0-9a-fA-F]{2,}")


def unescape_texts(texts: pl.Series, is_verbatim: bool = False) -> pl.Series:
    r"""Return `texts` with `b'caf\xc3\xa9'`, `caf\u00e9` and R's `caf<U+00E9>` decoded.

    So is `one\ntwo`, unless the format `is_verbatim`: it stores line breaks as they are.
    """
    if not len(rows := find_matching_rows(texts, _ESCAPE_FILTER)):
        return texts
    candidates = pl.Series(rows)
    subset = texts[candidates]
    texts = map_rows(
        texts, candidates.filter(subset.str.contains(_ESCAPED_TEXT_PATTERN)), _unescape_text
    )
    if is_verbatim:
        return texts
    has_line_escapes = subset.str.contains(r"\n", literal=True)
    is_authored = subset.filter(has_line_escapes).str.contains(_LITERAL_BACKSLASH)
    indices = candidates.filter(has_line_escapes).filter(~is_authored)
    return map_rows(texts, indices, _unescape_line_breaks)


def _unescape_line_breaks(text: str) -> str:
    r"""Return `text` with `\n`, `\r`, `\t` and escaped quotes decoded."""
    return re.sub(r"""\\([nrt'"])""", lambda m: _SHORT_ESCAPES.get(m[1], m[1]), text)


def unescape_ids(ids: pl.Series) -> pl.Series:
    """Return `ids` with Python literals such as `b'ann'` decoded."""
    return map_rows(ids, find_matching_rows(ids, _LITERAL_PATTERN), _unescape_text)


def parse_list_literals(texts: pl.Series) -> pl.Series:
    """Return a List series if a cell is a list, `['a', 'b']` or `c("a", "b")`; else `texts`."""
    if texts.dtype != pl.String:
        return texts
    if not len(rows := find_matching_rows(texts, r"^(?:\[|c\(|list\()")):
        return texts
    candidates = pl.Series(rows)
    is_rich_text = texts[candidates].str.contains(_RICH_TEXT_PATTERN)
    texts = map_rows(texts, candidates.filter(is_rich_text), _join_rich_text)
    if not texts[candidates].str.contains(_LIST_PATTERN).any():
        return texts
    is_list = texts.str.contains(_LIST_PATTERN)
    lists = [
        build_string_series(list(map(_decode_literal, _ITEM.findall(text))) if is_match else [text])
        for text, is_match in zip(texts.replace("[]", ""), is_list, strict=True)
    ]
    return pl.Series(texts.name, lists, pl.List(pl.String))


def _join_rich_text(literal: str) -> str:
    """Return the text of a list of strings and typed fragments, as pandas saves Telegram's."""
    return join_fragments(_evaluate_literal(literal))


def _unescape_text(text: str) -> str:
    """Return `text` with its literals, one per line, or else its single escapes decoded."""
    text = text.replace("_x000D_", "")  # a carriage return, as Excel escapes it
    if not _LINE_LITERAL.search(text):
        text = _CUT_LITERAL.sub(r"b\1\2\1", text)
    decoded, literal_count = _LINE_LITERAL.subn(lambda match: _decode_literal(match[0]), text)
    if not literal_count:
        if re.search(rf"{_BYTE_RUN}|{_CODE_POINT}", text):  # Python escapes line breaks too.
            text = text.replace(r"\r\n", "\n").replace(r"\n", "\n")
        decoded = _ESCAPE.sub(_decode_escape, text)
    return _join_surrogates(decoded)


def _evaluate_literal(literal: str) -> object:
    """Return the value of a Python literal; `literal` itself if it is invalid."""
    with (
        suppress(ValueError, SyntaxError, TypeError, MemoryError, RecursionError),
        warnings.catch_warnings(),
    ):
        warnings.simplefilter("ignore")  # for unknown escapes such as `\d`
        return ast.literal_eval(literal.strip())
    return literal


def _decode_literal(literal: str) -> str:
    """Return the text of a Python string or bytes literal."""
    value = _evaluate_literal(literal)
    return _decode_bytes(value) if isinstance(value, bytes) else str(value)


def _decode_bytes(data: bytes) -> str:
    """Return UTF-8 `data` as text, with any escapes of `encode("unicode_escape")` decoded."""
    try:
        text = _CUT_CHARACTER.sub(b"", data).decode(errors="surrogatepass")
    except UnicodeDecodeError:
        text = data.decode("cp1252", "replace")
    return _ESCAPE.sub(_decode_escape, text)


def _decode_escape(match: re.Match[str]) -> str:
    """Return the characters of an escaped code point or of a run of escaped UTF-8 bytes."""
    base = 8 if match[0].startswith("\\3") else 16
    values = [int(digits, base) for digits in _HEX_DIGITS.findall(match[0])]
    try:
        if match[0][1] in "uUl":
            return chr(values[0])
        return bytes(values).decode("utf-8" if len(values) > 1 else "cp1252", "surrogatepass")
    except ValueError:
        return match[0]


def _join_surrogates(text: str) -> str:
    """Return `text` with surrogate pairs combined, and lone surrogates removed."""
    return codecs.decode(text.encode("utf-16-le", "surrogatepass"), "utf-16-le", "ignore")
