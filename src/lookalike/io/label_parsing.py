"""Parsing of a label column's cells as classes or numbers."""

import math
import re
import unicodedata
from collections import Counter, defaultdict
from collections.abc import Collection, Iterable

import polars as pl

from lookalike.core.definitions import defer_pattern
from lookalike.core.errors import LookalikeError, ParameterError
from lookalike.core.events import format_parameter
from lookalike.core.formatting import format_truncated_list
from lookalike.io.author_ids import normalize_unicode
from lookalike.io.ordinal_levels import infer_level_order, is_ordinal_kind, parse_ordinal_kind

MISSING_VALUES = ["", "?", "na", "n/a", "n.a.", "nan", "<na>", "null"]
MISSING_VALUES += ["#n/a", "#null!", "#div/0!", "#value!", "#ref!", "#name?", "#num!"]
# Prolific's codes, which replace a participant's demographic data.
CONSENT_REVOKED_PATTERN = r"(?i)^\s*consent[ _]revoked\s*$"
MISSING_VALUES += ["consent_revoked", "consent revoked", "data_expired", "data expired"]
# Each mapping applies only to a column that also contains one of its full words.
_ABBREVIATIONS = (
    {"m": "male", "f": "female"},
    {"y": "yes", "n": "no"},
    {"t": "true", "f": "false", "1": "true", "0": "false"},
)
_MAX_AMBIGUOUS_INTEGERS = 10  # Up to this many distinct integers may be a scale or class codes.
_UNIT_PATTERN = defer_pattern(r"[$€£¥%]|(?:years?(?: old)?|yrs?)$")
_INTEGER_PATTERN = defer_pattern(r"(-?[0-9]+)[.,](?:00?|0{4,})")  # Three zeros may be thousands.
_NUMBER_PATTERNS = {
    decimal: defer_pattern(
        f"[+-]?(?:(?:[0-9]+|[1-9][0-9]{{0,2}}(?:[ '{thousands}][0-9]{{3}})+)"
        f"(?:[{decimal}][0-9]*)?|[{decimal}][0-9]+)(?:e[+-]?[0-9]+)?"
    )
    for decimal, thousands in (".,", ",.")
}


def parse_labels(
    cells: pl.Series, kind: str | None, missing: Iterable[str], decimal_comma: bool, location: str
) -> pl.Series:
    """Return String cells as Float64 numbers, String classes or Enum levels, null where unknown.

    kind is a value of `ReadOptions.targets`. `missing` lists further codes for unknown.
    """
    name, counts = cells.name, Counter(cells.drop_nulls().to_list())
    keys = _normalize_known_cells(counts, missing)
    candidates = {cell: parsed for cell, key in keys.items() if (parsed := _parse_number(key))}
    words = [cell for cell in keys if cell not in candidates]
    if kind is None and len(set(keys.values())) > 2:
        is_numeric = sum(counts[c] for c in words) <= sum(counts[c] for c in candidates)
    else:
        is_numeric = kind == "number"
    if not is_numeric:
        classes = _choose_class_names(keys, counts)
        labels = pl.Series(name, [classes.get(cell) for cell in cells.to_list()], pl.String)
        return _order_levels(labels, kind, location) if kind and is_ordinal_kind(kind) else labels

    location = f"{location}: {name!r}"
    as_number = format_parameter("target", f"{name}:number")
    as_category = format_parameter("target", f"{name}:category")
    if words:
        raise LookalikeError(
            f"{location} should hold numbers, but a cell reads {words[0][:40]!r}. Correct it, mark"
            f" it as unknown with {format_parameter('missing')}, or get classes with {as_category}."
        )
    if len(units := {unit for cell in candidates for unit in _find_units(keys[cell])}) > 1:
        raise LookalikeError(f"{location} mixes {' and '.join(sorted(units))}. Use one unit.")
    numbers = _resolve_decimal_separator(candidates, "," if decimal_comma else ".", location)
    unique = sorted(set(numbers.values()))
    may_be_codes = len(unique) <= _MAX_AMBIGUOUS_INTEGERS and all(map(float.is_integer, unique))
    if kind is None and may_be_codes:
        raise ParameterError(
            f"{location} has the values {', '.join(f'{value:.0f}' for value in unique)}, which may "
            f"be a scale or codes. Say which: {as_number} or {as_category}; for a Likert item, "
            f"{format_parameter('target', f'{name}:ordinal')}.",
            parameter="target",
        )
    return pl.Series(name, [numbers.get(cell) for cell in cells.to_list()], pl.Float64)


def _order_levels(labels: pl.Series, kind: str, location: str) -> pl.Series:
    """Return String labels as an Enum, in the order that the ordinal `kind` lists or implies."""
    name, observed = labels.name, labels.drop_nulls().unique().sort().to_list()
    stated = parse_ordinal_kind(kind)
    spellings = {normalize_class_name(level): level for level in [*stated, *observed]}
    listed = dict.fromkeys(spellings[normalize_class_name(level)] for level in stated)
    levels = list(listed) or infer_level_order(observed) or []
    if unranked := [level for level in observed if level not in levels]:
        names = format_truncated_list((repr(level[:40]) for level in unranked), 12)
        cause = (
            f"the levels of {name!r} do not include" if stated else f"{name!r} has no known order:"
        )
        raise ParameterError(
            f"{location}: {cause} {names}. List all levels from lowest to highest, as in"
            f" {format_parameter('target', f'{name}:ordinal=low,medium,high')}, and mark other"
            f" answers as unknown with {format_parameter('missing')}.",
            parameter="target",
        )
    return labels.cast(pl.Enum(levels))


def drop_unknown_cells(cells: pl.Series, missing: Iterable[str]) -> pl.Series:
    """Return the String `cells` that are neither null nor a code for unknown, stripped."""
    known = _normalize_known_cells(cells.drop_nulls().unique().to_list(), missing)
    return cells.filter(cells.is_in(list(known))).str.strip_chars()


def is_number(cell: str) -> bool:
    """Return whether `parse_labels` can read `cell` as a number."""
    return bool(_parse_number(_normalize_cell(cell)))


def _normalize_known_cells(cells: Collection[str], missing: Iterable[str]) -> dict[str, str]:
    """Return the normalized key of each of the distinct `cells` that is not a code for unknown."""
    missing_keys = set(map(_normalize_cell, [*MISSING_VALUES, *missing]))
    if "+" not in map(str.strip, cells):
        missing_keys.add("-")
    missing_keys |= {key.replace(".", ",") for key in missing_keys if _parse_number(key)}
    return {cell: key for cell in cells if (key := _normalize_cell(cell)) not in missing_keys}


def _normalize_cell(cell: str) -> str:
    """Return a key that is equal for all spellings of one value, such as `1` and `1.0`."""
    key = normalize_unicode(unicodedata.normalize("NFKC", cell)).casefold().removesuffix(".")
    if not key.isascii():  # Convert the digits of other scripts.
        key = re.sub(r"\d", lambda digit: str(int(digit[0])), key.replace("\u066b", "."))
    return match[1] if (match := _INTEGER_PATTERN.fullmatch(key)) else key


def normalize_class_name(cell: str) -> str:
    """Return a key that is equal for all spellings of one class, such as `25-34` and `25 - 34`."""
    return re.sub(r"(?<=\w) ?[-_] ?(?=\w)|(?<=[^\W\d]) (?=\w)", "-", _normalize_cell(cell))


def _parse_number(key: str) -> dict[str, float]:
    """Return a key's finite value under each decimal separator (`.`, `,`) that can parse it."""
    key = _UNIT_PATTERN.sub("", key).strip()
    numbers = {
        separator: float(re.sub(f"[^0-9e+{separator}-]", "", key).replace(separator, "."))
        for separator, pattern in _NUMBER_PATTERNS.items()
        if pattern.fullmatch(key)
    }
    return {separator: number for separator, number in numbers.items() if math.isfinite(number)}


def _find_units(key: str) -> list[str]:
    """Return a key's unit symbols. `years` counts as no unit, since it does not change scale."""
    return [unit for unit in _UNIT_PATTERN.findall(key) if len(unit) == 1] or ["plain numbers"]


def _resolve_decimal_separator(
    candidates: dict[str, dict[str, float]], default_separator: str, location: str
) -> dict[str, float]:
    """Return one number per cell. For `1,500`, the other cells decide, else default_separator."""
    observed = {next(iter(parsed)) for parsed in candidates.values() if len(parsed) == 1}
    numbers = {}
    for cell, parsed in candidates.items():
        if len(set(parsed.values())) == 1:
            numbers[cell] = next(iter(parsed.values()))
        elif len(observed) == 1:
            numbers[cell] = parsed[next(iter(observed))]
        elif default_separator in cell:
            numbers[cell] = parsed[default_separator]
        else:
            raise LookalikeError(
                f"{location} has the value {cell.strip()}, whose separator may group thousands or "
                "start the decimals. Save the numbers without a thousands separator."
            )
    return numbers


def _choose_class_names(keys: dict[str, str], counts: Counter[str]) -> dict[str, str]:
    """Map each cell to the most frequent spelling of its class."""
    expansions: dict[str, str] = {}
    for abbreviations in _ABBREVIATIONS:
        if not set(keys.values()).isdisjoint(abbreviations.values()):
            expansions = abbreviations | expansions
    class_keys = {cell: expansions.get(k) or normalize_class_name(cell) for cell, k in keys.items()}
    spellings: dict[str, Counter[str]] = defaultdict(Counter)
    for cell, key in keys.items():
        spelling = key if _INTEGER_PATTERN.fullmatch(cell.strip()) else " ".join(cell.split())
        spellings[class_keys[cell]][spelling] += counts[cell]
    # Ties go to the ASCII, longer, lowercase spelling, so that row order does not matter.
    names = {
        key: max(seen, key=lambda s: (seen[s], s.isascii(), s[-1] != ".", len(s), s))
        for key, seen in spellings.items()
    }
    return {cell: names[key] for cell, key in class_keys.items()}
