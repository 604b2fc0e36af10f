"""The JSON records of an audience result, and the differences between groups."""

import math
from collections.abc import Iterator, Sequence
from itertools import combinations
from typing import TypedDict

from lookalike.core.formatting import format_group_name
from lookalike.io.corpus import Target

# The methods besides the two assumptions: prediction-powered inference, and the raw value.
LABELED_SAMPLE, UNCORRECTED = "labeled-sample", "uncorrected"
MAX_ALL_PAIRS_GROUP_COUNT = 20

# The plain count or mean, the estimate, and its 95% interval; None without predictions.
ESTIMATE_KEYS = ("raw", "value", "low", "high")
Estimate = dict[str, float | None]


class Group(TypedDict):
    """One group, with the keys of the JSON output."""

    group: str | None  # None for authors without a value in the only grouping column
    keys: dict[str, str | None]  # the value in each grouping column, and last the period
    authors: int
    unanswered: dict[str, int]  # the number of authors without predictions, by status
    answered: dict[str, int]  # the number of authors in the estimate, by target
    targets: dict[str, dict[str, Estimate]]  # by target, then by class or `mean`
    methods: dict[str, str]  # by target that has an estimate
    uninformative: list[str]  # the targets with an interval that spans most of the range
    labeled: dict[str, int]  # the number of authors in the labeled sample, by target
    labels_to_halve: dict[str, int | None]  # by target whose method is LABELED_SAMPLE


def create_group(
    keys: dict[str, str | None], size: int, unanswered: dict[str, int], targets: Sequence[Target]
) -> Group:
    """Return a group of `size` authors that has no estimates yet."""
    values = list(keys.values()) or ["all"]
    return Group(
        group=values[0] if len(values) == 1 else " / ".join(map(format_group_name, values)),
        keys=keys,
        authors=size,
        unanswered=unanswered,
        answered={target.name: 0 for target in targets},
        targets={
            target.name: {name: dict.fromkeys(ESTIMATE_KEYS) for name in target.classes or ["mean"]}
            for target in targets
        },
        methods={},
        uninformative=[],
        labeled={},
        labels_to_halve={},
    )


def round_estimate(value: float) -> float:
    """Return `value` with 10 significant digits, which hides the order of summation."""
    return float(f"{value:.10g}")


def get_period(group: Group) -> str | None:
    """Return the period of a group in a result that has periods."""
    return list(group["keys"].values())[-1]


def get_series_key(group: Group) -> tuple[str | None, ...]:
    """Return a group's values in the `by` columns, in a result that has periods."""
    return tuple(group["keys"].values())[:-1]


def select_pairs(groups: Sequence[Group], has_periods: bool) -> Iterator[tuple[Group, Group]]:
    """Yield the (group, reference) pairs to compare, given `groups` in the result's order.

    These are all pairs of a few groups. Otherwise a group's references are the largest group of
    its period, and the previous period that has its `by` values.
    """
    if len(groups) <= MAX_ALL_PAIRS_GROUP_COUNT:
        yield from ((group, reference) for reference, group in combinations(groups, 2))
        return
    largest: dict[str | None, Group] = {}
    previous: dict[tuple[str | None, ...], Group] = {}
    for group in groups:
        period = get_period(group) if has_periods else None
        if largest.setdefault(period, group) is not group:
            yield group, largest[period]
        if period:
            if reference := previous.get(get_series_key(group)):
                yield group, reference
            previous[get_series_key(group)] = group


def subtract_estimates(first: Estimate, second: Estimate) -> list[float]:
    """Return [value, low, high] of `first - second`, for independent estimates with values.

    This is the method of variance estimates recovery (Zou and Donner 2008). For two Wilson
    intervals it is Newcombe's interval.
    """
    (value, low, high), (other, other_low, other_high) = (
        [estimate[key] or 0.0 for key in ESTIMATE_KEYS[1:]] for estimate in (first, second)
    )
    below = math.hypot(value - low, other_high - other)
    above = math.hypot(high - value, other - other_low)
    return [round_estimate(value - other + margin) for margin in (0, -below, above)]
