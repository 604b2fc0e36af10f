"""The order of an ordinal target's levels: stated in its kind, or inferred from their names."""

import csv
import io
from collections.abc import Collection, Iterable

from lookalike.core.definitions import defer_pattern

ORDINAL_KIND = "ordinal"

# Common response scales, from lowest to highest. `|` separates synonyms of one level.
_SCALES = (
    "strongly disagree|disagree strongly|completely disagree, disagree, moderately disagree|"
    "disagree moderately, somewhat disagree|slightly disagree|disagree a little, neutral|undecided|"
    "neither agree nor disagree|neither disagree nor agree, somewhat agree|slightly agree|"
    "agree a little, moderately agree|agree moderately, agree, strongly agree|agree strongly|"
    "completely agree",
    "extremely dissatisfied, very dissatisfied, dissatisfied, somewhat dissatisfied, neutral|"
    "neither satisfied nor dissatisfied, somewhat satisfied, satisfied, very satisfied, "
    "extremely satisfied",
    "never, almost never, rarely|seldom, occasionally, sometimes, often|frequently, very often, "
    "almost always, always",
    "not at all, slightly|a little, somewhat, moderately, quite a bit, very|very much, extremely",
    "none, very low, low, medium|middle|mid|moderate, high, very high",
    "none, minimal, mild, moderate, moderately severe, severe, very severe",
    "very poor|very bad, poor|bad, fair|average, good, very good, excellent",
    "very negative, negative, neutral, positive, very positive",
    "no|false, yes|true",
)
# A level's first number, after an optional bound and currency: `3`, `<18`, `$10,000 to $19,999`.
_LEADING_NUMBER_PATTERN = defer_pattern(
    r"(?P<below><=?|≤|under|below|less than|up to)?(?P<above>>=?|≥|over|above|more than)?"
    r"[ (\[$€£]*(?P<number>[+-]?(?:[1-9][0-9]{0,2}(?P<groups>(?:,[0-9]{3})+)|[0-9]*[.,]?[0-9]+))"
    r"(?P<thousands>k\b)?"
)


def is_ordinal_kind(kind: str | None) -> bool:
    """Return whether kind is `ordinal`, with or without a list of levels."""
    return (kind or "").partition("=")[0] == ORDINAL_KIND


def format_ordinal_kind(levels: Iterable[str]) -> str:
    """Return the kind `ordinal=LEVEL,LEVEL`, with the levels as one CSV record."""
    buffer = io.StringIO()
    csv.writer(buffer).writerow(levels)
    return f"{ORDINAL_KIND}={buffer.getvalue().rstrip()}"


def parse_ordinal_kind(kind: str) -> list[str]:
    """Return the levels that an ordinal kind lists, lowest first; empty if it lists none."""
    records = csv.reader(io.StringIO(kind.partition("=")[2], newline=""), skipinitialspace=True)
    return [level.strip() for record in records for level in record if level.strip()]


def infer_level_order(levels: Collection[str]) -> list[str] | None:
    """Return levels from lowest to highest, or None unless numbers or a known scale rank all."""
    keys = {level: " ".join(level.casefold().replace("_", " ").split()) for level in levels}
    rankings: list[dict] = [{level: _parse_leading_number(key) for level, key in keys.items()}]
    for scale in _SCALES:
        ranks = {
            synonym: rank
            for rank, synonyms in enumerate(scale.split(", "))
            for synonym in synonyms.split("|")
        }
        rankings.append({level: ranks.get(key.replace("-", " ")) for level, key in keys.items()})
    for ranking in rankings:
        if len(set(ranking.values()) - {None}) == len(levels):
            return sorted(levels, key=ranking.__getitem__)
    return None


def _parse_leading_number(key: str) -> tuple[float, int] | None:
    """Return a level's first number, with -1 if it is below it and 1 if above; None if absent."""
    if not (match := _LEADING_NUMBER_PATTERN.match(key.replace("−", "-"))):
        return None
    number = float(match["number"].replace(",", "" if match["groups"] else "."))
    scale = 1000 if match["thousands"] else 1
    return number * scale, bool(match["above"]) - bool(match["below"])
