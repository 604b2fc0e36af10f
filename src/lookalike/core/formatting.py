"""Numbers and lists formatted for messages, tables and reports."""

import math
from collections.abc import Iterable, Mapping
from itertools import islice
from typing import Any


def format_count(count: int, noun: str) -> str:
    """Return a count with its noun in the singular or plural, such as `1,200 texts`."""
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def format_truncated_list(names: Iterable[object], max_items: int = 3) -> str:
    """Return the first `max_items` names joined by commas, with `...` if there are more."""
    head = [str(name) for name in islice(names, max_items + 1)]
    return ", ".join(head[:max_items]) + (", ..." if len(head) > max_items else "")


def format_list(names: Iterable[str]) -> str:
    """Return `names` as in a sentence, such as `a, b and c`."""
    *others, last = [*names] or [""]
    return f"{', '.join(others)} and {last}" if others else last


def format_p_value(value: float) -> str:
    """Return a p-value with three decimals, or in scientific notation below 0.001."""
    return f"{value:.3f}" if value >= 0.001 else f"{value:.0e}" if value > 1e-99 else "<1e-99"


def format_number(value: float | None, like: float | None = None) -> str:
    """Return `value` with the decimals that `like` (default: itself) needs; `n/a` for None."""
    if value is None:
        return "n/a"
    magnitude = abs(value if like is None else like)
    decimal_places = 1 if magnitude >= 10 else 2 if magnitude > 1 else 3
    if 1e-9 < magnitude < 0.001:  # Numeric targets can have any scale.
        decimal_places = 1 - math.floor(math.log10(magnitude))
    return f"{value:z.{decimal_places}f}"


def format_interval(estimate: Mapping[str, Any]) -> str:
    """Return an estimate's interval as `0.819 to 0.843`; an empty string if it is undefined."""
    if estimate["value"] is None:
        return ""
    return " to ".join(format_number(estimate[end], estimate["value"]) for end in ("low", "high"))


def format_estimate(estimate: Mapping[str, Any]) -> str:
    """Return an estimate with its interval, as `0.831 (0.819 to 0.843)`."""
    interval = format_interval(estimate)
    return format_number(estimate["value"]) + (interval and f" ({interval})")


def format_probability(probability: float) -> str:
    """Return a whole percentage, capped at 99% so that rounding never implies certainty."""
    return f"{min(probability, 0.99):.0%}"


def format_group_name(name: str | None) -> str:
    """Return a group's display name; None is the group with no value in the grouping column."""
    return "(none)" if name is None else name
