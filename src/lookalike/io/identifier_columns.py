"""Detection of label columns that identify people, and so are not targets by default."""

import re

import polars as pl

from lookalike.core.definitions import defer_pattern
from lookalike.io.label_parsing import is_number

_CONTACT_PATTERN = "|".join(
    [
        r"\S@\S+\.\w|^@\w+$|^(?:https?://|www\.)",  # email address, handle, URL
        r"^(?:\d{1,3}\.){3}\d{1,2}$",  # IPv4; three final digits could be grouped thousands
        r"^(?:\+[1-9]|\(\d|0\d)[\d ()-]{7,}$|^\d{3}[ .-]\d{3}[ .-]\d{4}$",  # phone number
    ]
)
# Each pattern is matched against the end of a header, in lowercase and with words split by spaces.
_CONTACT_HEADER_PATTERN = defer_pattern(
    r"\b(e?mail|(tele|cell)?phone|tel|mobile|fax|address|street|ip|url|handle|initials"
    r"|(first|last|full|sur|fore|nick|user|screen)?name|zip|(zip|post|postal) ?code"
    r"|ssn|passport|iban|dob|birth ?(date|day)|date of birth)( (number|no|nr))?( \d)?$"
)
_ID_HEADER_PATTERN = defer_pattern(
    r"\b([pu]?id|[gu]uid|identifier|ip|latitude|longitude|date|timestamp)$"
)
_SERIAL_HEADER_PATTERN = defer_pattern(
    r"\b(no|nr|num|number|code|ref|reference|key|serial|record|case|respondent|subject|pin)$"
)
_MEASUREMENT_HEADER_PATTERN = defer_pattern(
    r"income|salary|wage|earning|wealth|revenue|price|cost|amount|population|follower|view"
    r"|duration|score|total|\bcount\b"
)
_MIN_VALUE_COUNT = 6  # With fewer values, distinct words are no evidence of an identifier.
_MAX_NAMED_CLASS_COUNT = 50  # A header such as `party_name` may have up to this many classes.
_MIN_FREE_TEXT_WORD_COUNT = 5
_MIN_CONTACT_DIGITS, _MIN_FIXED_WIDTH_DIGITS, _MIN_VARIABLE_WIDTH_DIGITS = 4, 6, 9


def is_identifier_column(values: pl.Series) -> bool:
    """Return whether a column holds contact details, names, ids, dates or free text.

    `values` has the column's name, and one stripped, known String value per author.
    """
    distinct = values.unique()
    if _is_majority(distinct.str.contains(_CONTACT_PATTERN)):
        return True
    if len(distinct) <= 2:
        return False
    header = _split_header(values.name)
    has_many_values = len(distinct) > min(len(values) / 3, _MAX_NAMED_CLASS_COUNT)
    if has_many_values and _ID_HEADER_PATTERN.search(header):
        return True
    has_contact_header = has_many_values and bool(_CONTACT_HEADER_PATTERN.search(header))
    is_mostly_unique = _is_majority(values.str.to_lowercase().is_unique())
    if _is_majority(values.is_in([value for value in distinct if is_number(value)])):
        digits = values.str.extract(r"^([0-9]+)(?:\.0)?$").drop_nulls()
        if len(digits) < 0.9 * len(values):
            return False
        if has_contact_header:
            return _is_majority(digits.str.len_bytes() >= _MIN_CONTACT_DIGITS)
        return is_mostly_unique and _is_serial_number(digits, header)
    if len(values) < _MIN_VALUE_COUNT:
        return has_contact_header
    return has_contact_header or is_mostly_unique or _is_free_text(values)


def _split_header(name: str) -> str:
    """Return a header's words in lowercase: `RecipientEmail2` becomes `recipient email 2`."""
    spaced = re.sub(r"(?<=[a-z])(?=[A-Z0-9])", " ", name)
    return " ".join(re.findall(r"[^\W_]+", spaced.lower()))


def _is_majority(mask: pl.Series) -> bool:
    """Return whether more than half of the Boolean `mask` is true."""
    return 2 * mask.sum() > len(mask)


def _is_serial_number(digits: pl.Series, header: str) -> bool:
    """Return whether mostly unique digit strings are assigned numbers rather than measurements."""
    if _MEASUREMENT_HEADER_PATTERN.search(header):
        return False
    if _SERIAL_HEADER_PATTERN.search(header) or digits.str.contains("^0[0-9]{2}").any():
        return True
    if _is_majority(digits.str.ends_with("00")):  # rounded amounts
        return False
    lengths = digits.str.len_bytes()
    is_fixed_width = lengths.n_unique() == 1 and lengths[0] >= _MIN_FIXED_WIDTH_DIGITS
    return is_fixed_width or _is_majority(lengths >= _MIN_VARIABLE_WIDTH_DIGITS)


def _is_free_text(values: pl.Series) -> bool:
    """Return whether most distinct values are unique sentences, beside answers such as `none`."""
    is_sentence = values.str.count_matches(r"\S+") >= _MIN_FREE_TEXT_WORD_COUNT
    sentence_count = (is_sentence & values.is_unique()).sum()
    return sentence_count >= _MIN_VALUE_COUNT and 2 * sentence_count > values.n_unique()
