"""Workbooks, SPSS and Stata files, checked against pandas and pyreadstat as other readers."""

import re
import zipfile

import pandas as pd
import polars as pl
import pyreadstat
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from lookalike import LookalikeError, read_corpus
from lookalike.io import excel_writer
from lookalike.io.corpus import Target, infer_targets
from lookalike.io.profile_reader import read_profiles
from lookalike.io.statistical_files import RULES_BY_SUFFIX, build_variable_names
from lookalike.io.writer import write_table

PROFILES = pl.DataFrame(
    {
        "author": ["007", "=1+1", "<r><t>Zoë & co</t></r>"],
        "words": [120, 0, 7],
        "age group": ["18-24", None, "50+"],
        "age group_p_18-24": [0.75, None, 0.125],
        "age group_p_50+": [0.25, None, 0.875],
    }
)
SURVEY = pd.DataFrame(
    {
        "id": [1, 2, 3, 4],
        "text": ["café", "two words", "three more words", "the last"],
        "sex": [2.0, 1.0, 9.0, 1.0],
        "heat": [3.0, 1.0, 2.0, 1.0],
        "age": [31.5, -7.0, 40.0, 22.0],
    }
)
VALUE_LABELS = {
    "sex": {1: "man", 2: "woman", 9: "other"},
    "heat": {1: "cold", 2: "warm", 3: "hot"},
    "age": {-7: "Refused"},
}


@pytest.fixture(params=["sav", "dta"])
def survey_path(request, tmp_path):
    """The survey, in which the third `sex` is a user-missing code."""
    path = tmp_path / f"survey.{request.param}"
    if request.param == "sav":
        ranges = {"sex": [9]}
        pyreadstat.write_sav(
            SURVEY, path, variable_value_labels=VALUE_LABELS, missing_ranges=ranges
        )
    else:
        survey = SURVEY.assign(sex=[2, 1, "a", 1])
        codes = {"sex": ["a"]}
        pyreadstat.write_dta(
            survey, path, variable_value_labels=VALUE_LABELS, missing_user_values=codes
        )
    return path


@pytest.mark.parametrize("suffix", ["xlsx", "sav", "dta"])
def test_written_profiles_are_read_back_unchanged(tmp_path, suffix):
    write_table([PROFILES[:2], PROFILES[2:]], path := tmp_path / f"profiles.{suffix}")
    assert read_profiles(path).rows(named=True) == PROFILES.rows(named=True)


def test_stata_file_has_valid_names_and_variable_labels(tmp_path):
    write_table(PROFILES, path := tmp_path / "profiles.dta")
    with pd.read_stata(path, iterator=True) as reader:
        frame, labels = reader.read(), reader.variable_labels()
    assert list(labels) == ["author", "words", "age_group", "age_group_p_18_24", "age_group_p_50"]
    assert list(labels.values()) == PROFILES.columns
    assert frame["author"].tolist() == PROFILES["author"].to_list()


@settings(max_examples=60, derandomize=True, deadline=None)
@given(st.lists(st.text("aA1_ é:!語", max_size=70) | st.sampled_from(["in", "BY"]), unique=True))
def test_variable_names_are_valid_and_unique(columns):
    for rules in RULES_BY_SUFFIX.values():
        names = build_variable_names(columns, rules)
        assert len({name.lower() for name in names}) == len(columns)
        for name in names:
            assert re.fullmatch(r"[A-Za-z]([A-Za-z0-9_]*[A-Za-z0-9])?", name)
            assert len(name) <= rules.max_name_length
            assert not re.fullmatch(rules.reserved_names, name)


def test_workbook_stores_formulas_and_long_integers_as_text(tmp_path):
    write_table(pl.DataFrame({"a": ["=1+1"], "b": [2**60]}), path := tmp_path / "table.xlsx")
    with zipfile.ZipFile(path) as archive:
        sheet = archive.read("xl/worksheets/sheet1.xml").decode()
    assert re.findall("<t>(.*?)</t>", sheet) == ["a", "b", "=1+1", "1152921504606846976"]


def test_workbook_past_the_row_limit_is_not_written(tmp_path, monkeypatch):
    monkeypatch.setattr(excel_writer, "MAX_ROW_COUNT", 2)
    with pytest.raises(LookalikeError, match="at most 2 rows"):
        write_table(PROFILES, tmp_path / "profiles.xlsx")
    assert not list(tmp_path.iterdir())


def test_value_labels_and_missing_codes_are_applied(survey_path):
    corpus = read_corpus(survey_path, target=["sex", "heat:ordinal", "age"])
    assert corpus.documents["text"].to_list() == SURVEY["text"].tolist()
    assert corpus.labels.rows() == [
        ("1", "woman", "hot", 31.5),
        ("2", "man", "cold", None),
        ("3", None, "warm", 40),
        ("4", "man", "cold", 22),
    ]
    assert infer_targets(corpus.labels)[1] == Target("heat", ("cold", "warm", "hot"), True)


@pytest.mark.parametrize(
    ("options", "expected"),
    [
        ({"target": "heat:number"}, [3, 1, 2, 1]),
        ({"target": "heat:ordinal", "missing": "3"}, [None, "cold", "warm", "cold"]),
    ],
)
def test_label_table_follows_the_requested_kind(survey_path, options, expected):
    corpus = read_corpus(SURVEY[["id", "text"]], labels=survey_path, **options)
    assert corpus.labels["heat"].to_list() == expected


def test_spss_measurement_level_makes_a_target_ordinal(tmp_path):
    path, measures = tmp_path / "survey.zsav", {"heat": "ordinal"}
    pyreadstat.write_sav(
        SURVEY, path, compress=True, variable_value_labels=VALUE_LABELS, variable_measure=measures
    )
    targets = infer_targets(read_corpus(path, target=["heat", "sex"]).labels)
    assert [target.kind for target in targets] == ["ordinal", "category"]


def test_truncated_file_is_rejected(survey_path):
    survey_path.write_bytes(survey_path.read_bytes()[:300])
    with pytest.raises(LookalikeError, match=survey_path.name):
        read_corpus(survey_path)
