"""Parsing, binning and merging of age groups."""

import math

import numpy as np
import pytest

from lookalike.io.age_groups import bin_ages, merge_age_groups, parse_age_groups


def test_parse_age_groups_requires_all_names_to_be_groups():
    assert parse_age_groups(["18-24", " 50-XX"]) == {"18-24": (18, 24), " 50-XX": (50, math.inf)}
    assert parse_age_groups(["18-24", "20s"]) == {}


@pytest.mark.parametrize(("clip_to_youngest", "expected_first"), [(False, None), (True, "18-24")])
def test_bin_ages_rounds_to_whole_years(clip_to_youngest, expected_first):
    ages = np.array([13, 24.4, 24.5, 40, 90, np.nan])
    groups = bin_ages(ages, ["18-24", "25-34", "other", "50-xx"], clip_to_youngest)
    assert groups.to_list() == [expected_first, "18-24", "25-34", None, "50-xx", None]


def test_merge_age_groups_unites_overlapping_groups():
    merged = merge_age_groups(parse_age_groups(["18-49", "50-64", "65-xx", "50-xx"]))
    assert merged == {"18-49": "18-49", "50-64": "50-xx", "65-xx": "50-xx", "50-xx": "50-xx"}
