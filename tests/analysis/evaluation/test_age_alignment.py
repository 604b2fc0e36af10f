import numpy as np
import polars as pl
import pytest

import lookalike
from lookalike.analysis.evaluation.age_alignment import align_ages
from lookalike.analysis.evaluation.scoring import score_files
from lookalike.io.age_groups import bin_ages
from lookalike.io.corpus import Target
from lookalike.io.options import ReadOptions
from lookalike.io.profile_schema import TargetColumns
from lookalike.models.base import TargetPredictions
from lookalike.models.prediction import PredictionBatch


def make_batch(probabilities):
    """Return one author with these probabilities by age group, and one without a prediction."""
    values = np.array([list(probabilities.values()), [np.nan] * len(probabilities)])
    return PredictionBatch(
        pl.Series(["a", "b"]),
        pl.Series(["ok", "empty"]),
        pl.Series(["en", None]),
        np.array([100, 0]),
        [Target("age_group", tuple(probabilities))],
        {"age_group": TargetPredictions(values)},
    )


def make_labels(name, values):
    return pl.DataFrame({"author": [str(index) for index in range(len(values))], name: values})


def test_align_ages_bins_true_years_into_model_groups(caplog):
    batch = make_batch({"18-24": 0.5, "25-49": 0.3, "50-xx": 0.2})
    _, labels = align_ages(batch, make_labels("age", [15.0, 18, 24.4, 24.5, 90, None]))
    assert labels["age_group"].to_list() == [None, "18-24", "18-24", "25-49", "50-xx", None]
    assert "none of the model's groups" in caplog.text


def test_align_ages_merges_finer_true_groups():
    batch = make_batch({"18-49": 0.6, "50-xx": 0.4})
    _, labels = align_ages(batch, make_labels("age_group", ["18-49", "50-64", "65-XX"]))
    assert labels["age_group"].to_list() == ["18-49", "50-xx", "50-xx"]


def test_align_ages_sums_probabilities_of_finer_predicted_groups():
    batch = make_batch({"18-49": 0.4, "50-64": 0.35, "65-xx": 0.25})
    profiles = align_ages(batch, make_labels("age_group", ["18-49", "50-xx"]))[0].to_table()
    assert profiles["age_group"].to_list() == ["50-xx", None]
    assert profiles["age_group_p_50-xx"].to_list() == [pytest.approx(0.6), None]


def test_align_ages_drops_groups_without_shared_bound(caplog):
    batch = make_batch({"18-29": 0.6, "30-xx": 0.4})
    _, labels = align_ages(batch, make_labels("age", ["18-39", "40-xx"]))
    assert labels.columns == ["author"]
    assert "Age is not scored" in caplog.text


@pytest.mark.parametrize("has_probabilities", [True, False])
@pytest.mark.parametrize(
    ("name", "truth"),
    [
        ("age_group", ["18-34", "35-49", "50-xx", "50-xx"]),
        ("age", ["18-34", "35-49", "50+", "50+"]),
        ("age", [20, 40, 70, 55]),
    ],
)
def test_score_files_aligns_age_groups(name, truth, has_probabilities):
    classes = ("18-24", "25-34", "35-49", "50-64", "65-xx")
    probabilities = np.eye(5)[[0, 1, 4, 3]]  # Only the second author's group is wrong.
    columns = TargetColumns.from_probabilities(Target("age_group", classes), probabilities)
    labels = make_labels(name, truth)
    predicted = columns.to_columns() if has_probabilities else [columns.values]
    score = score_files(labels.select("author", *predicted), labels, ReadOptions())
    assert score["targets"]["age_group"]["accuracy"]["value"] == 0.75


def test_score_and_evaluate_agree_on_other_age_groups(study):
    def bin_labels(names):
        labels = pl.read_csv(study.labels)
        return labels.select("author", age_group=bin_ages(labels["age"].to_numpy(), names))

    labels = bin_labels(["0-29", "30-39", "40-49", "50-xx"])
    profiler = lookalike.Profiler(settings={"prior": "none"}).fit(study.posts, labels=labels)
    truth = bin_labels(["0-39", "40-xx"])
    expected = lookalike.evaluate(study.posts, model=profiler, labels=truth)["test"]["targets"]
    score = score_files(profiler.predict(study.posts), truth, ReadOptions())
    for metric, estimate in expected["age_group"].items():
        assert score["targets"]["age_group"][metric]["value"] == pytest.approx(estimate["value"])
