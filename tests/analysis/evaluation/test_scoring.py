import json

import numpy as np
import polars as pl
import pytest

from lookalike import LookalikeError
from lookalike.analysis.evaluation.scoring import score_profiles
from lookalike.io.formats.pan_truth import TRAITS


def make_table(authors, **columns):
    return pl.DataFrame({"author": list(authors), **columns})


def make_traits(*values):
    return {name: list(values) for name in TRAITS}


def test_score_profiles_joins_by_id_and_penalizes_missing_authors():
    truth = make_table("abcd", gender=["F", "F", "F", "M"], age=[20.0, 30, 40, 70])
    profiles = make_table(
        "zcba", gender=["male", "male", "Female", "FEMALE"], age=[1.0, 40, 30, 20]
    )
    score = score_profiles(profiles, truth)
    assert (score["authors"], score["missing"]) == (4, 1)
    accuracy, rmse = score["targets"]["gender"]["accuracy"], score["targets"]["age"]["rmse"]
    assert (accuracy["value"], accuracy["baseline"]) == (0.5, 0.75)
    assert accuracy["low"] < 0.5 < accuracy["high"]
    assert rmse["value"] == pytest.approx(15)  # d is imputed with the mean, 40: sqrt(30^2 / 4)
    assert rmse["baseline"] == pytest.approx(350**0.5)
    assert score["targets"]["age"]["mae"]["baseline"] == 15  # around the median, 35
    assert score["targets"]["gender"]["macro_f1"]["baseline"] == pytest.approx(3 / 7)
    assert set(score) == {"authors", "missing", "targets", "classes"}


def test_score_profiles_scores_probabilities_and_intervals():
    truth = make_table("abc", kind=["X", "Y", None], size=[1.0, 5, None])
    profiles = make_table(
        "abc",
        kind=["X", "X", "Y"],
        kind_p_X=[0.9, 0.6, 0.0],
        kind_p_Y=[0.1, 0.4, 1.0],
        size=[2.0, 2, 2],
        size_low=[0.0, 0, 0],
        size_high=[3.0, 3, 3],
    )
    targets = score_profiles(profiles, truth)["targets"]
    assert targets["kind"]["ece"]["value"] == pytest.approx((0.1 + 0.6) / 2)
    assert targets["size"]["coverage"]["value"] == 0.5
    assert targets["size"]["r"]["value"] is None
    json.dumps(targets, allow_nan=False)


def test_score_profiles_bins_years_into_age_groups():
    truth = make_table("abcde", age_group=["18-24", "18-24", "35-49", "50-XX", "35-49"])
    profiles = make_table("abcde", age=[15.0, 24.4, 34.6, 80, 30])  # only the last is wrong
    assert score_profiles(profiles, truth)["targets"]["age_group"]["accuracy"]["value"] == 0.8


def test_score_profiles_averages_pan_rank_over_languages():
    truth = make_table(
        "abcdef",
        gender=["female", "male"] * 3,
        age_group=["18-24"] * 4 + [None] * 2,
        **make_traits(*[0.0] * 6),
    )
    profiles = make_table(
        "abcdef",
        language=["en"] * 4 + ["nl"] * 2,
        gender=["female", "female", "female", "male", "female", "male"],
        age_group=["18-24", "18-24", "25-34", "18-24", "50-xx", None],
        **make_traits(0.1, 0.1, -0.1, 0.1, 0.3, 0.3),
    )
    score = score_profiles(profiles, truth)
    assert score["joint_accuracy"]["value"] == 0.5
    # en: (0.9 + 0.5) / 2. nl, on gender alone: (0.7 + 1) / 2.
    assert score["pan_rank"]["value"] == pytest.approx((0.7 + 0.85) / 2)
    assert score["pan_rank"]["baseline"] == pytest.approx(0.75)
    assert "pan_rank" not in score_profiles(profiles.drop("age_group"), truth)


def test_score_profiles_widens_intervals_for_ids_of_one_person():
    authors = [str(index) for index in range(400)]
    truth, profiles = (
        make_table(authors, y=["a"] * 400),
        make_table(authors, y=["a"] * 200 + ["b"] * 200),
    )
    low = [
        score_profiles(profiles, truth, person_ids)["targets"]["y"]["accuracy"]["low"]
        for person_ids in (None, np.arange(400) // 4)
    ]
    assert low == pytest.approx([0.5 - 1.96 * 0.025, 0.5 - 1.96 * 0.05], abs=0.015)


@pytest.mark.parametrize(
    ("profiles", "message"),
    [
        (make_table("aa", age=[1, 2]), "'a' is in the profiles more than once"),
        (make_table("xy", age=[1, 2]), r"\(x, y\) and the truth \(a, b\) share no author"),
        (make_table("ab", height=[1, 2]), r"none of the truth's targets \(age\)"),
        (make_table("ab", age=["1", "old"]), "'b' has 'old' for age"),
    ],
)
def test_score_profiles_rejects_invalid_profiles(profiles, message):
    with pytest.raises(LookalikeError, match=message):
        score_profiles(profiles, make_table("ab", age=[20.0, 30.0]))
