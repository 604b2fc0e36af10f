"""Age groups such as `25-34`, `50-xx` and `65+`: parsing, binning ages, and merging."""

import math
from collections.abc import Iterable, Mapping

import numpy as np
import polars as pl

from lookalike.core.definitions import defer_pattern

AGE_COLUMN_NAMES = ("age_group", "age")
PAN_AGE_GROUPS = ("18-24", "25-34", "35-49", "50-64", "65-xx")
PAN_2015_AGE_GROUPS = ("18-24", "25-34", "35-49", "50-xx")
_MIN_PAN_AGE = 18
_AGE_GROUP_PATTERN = defer_pattern(r"(\d+) ?(?:(?:[-_\u2013\u2014]|to) ?(\d+|xx)|\+)")

AgeRange = tuple[float, float]  # first and last age in years, inclusive; `xx` is infinity


def parse_age_groups(names: Iterable[str]) -> dict[str, AgeRange]:
    """Return the range of each name, or an empty dict unless all names are age groups."""
    ranges: dict[str, AgeRange] = {}
    for name in names:
        if not (match := _AGE_GROUP_PATTERN.fullmatch(name.strip().lower())):
            return {}
        ranges[name] = (int(match[1]), math.inf if match[2] in ("xx", None) else int(match[2]))
    return ranges


def bin_ages(ages: np.ndarray, names: Iterable[str], clip_to_youngest: bool = False) -> pl.Series:
    """Return the group of each age, rounded to whole years; null if it is NaN or in no group.

    Names that are not age groups are ignored. With clip_to_youngest, an age is first raised to
    18, or to the start of the youngest group if that is lower.
    """
    ranges = {name: parsed[name] for name in names if (parsed := parse_age_groups([name]))}
    years = np.floor(ages + 0.5)
    if clip_to_youngest:
        years = np.maximum(years, min([_MIN_PAN_AGE, *(first for first, _ in ranges.values())]))
    groups = pl.Series([None] * len(ages), dtype=pl.String)
    for name, (first, last) in ranges.items():
        groups.scatter(np.flatnonzero((first <= years) & (years <= last)), name)
    return groups


def merge_age_groups(ranges: Mapping[str, AgeRange]) -> dict[str, str]:
    """Map each group to the name of its union with all groups that transitively overlap it."""
    unions: list[tuple[float, float, list[str]]] = []
    for name, (first, last) in sorted(ranges.items(), key=lambda item: item[1]):
        members = [name]
        if unions and first <= unions[-1][1]:
            first, previous_last, previous_members = unions.pop()
            last, members = max(last, previous_last), previous_members + members
        unions.append((first, last, members))
    return {
        name: f"{first}-{'xx' if last == math.inf else last}"
        for first, last, members in unions
        for name in members
    }
