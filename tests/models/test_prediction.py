"""Tests of `PredictionBatch`."""

import numpy as np
import polars as pl
import pytest
from polars.testing import assert_frame_equal
from synthetic_texts import tokenize_authors

from lookalike.io.corpus import Target
from lookalike.models.base import Predictions, TargetPredictions
from lookalike.models.prediction import PredictionBatch


@pytest.fixture(scope="module")
def batch():
    """Author `a` has only a class, `b` has no text, and `c` has both targets."""
    drink_only = Predictions({"drink": TargetPredictions(np.array([[1 / 3, 2 / 3]]))})
    both_targets = Predictions(
        {
            "drink": TargetPredictions(np.array([[0.75, 0.25]])),
            "age": TargetPredictions(np.array([100 / 3]), np.array([20.0]), np.array([50.0])),
        },
        lookalike_weight=np.array([0.5]),
    )
    return PredictionBatch.from_predictions(
        pl.Series(["a", "b", "c"]),
        tokenize_authors("one", "", "two words", language="en"),
        [Target("drink", ("coffee", "tea")), Target("age")],
        [(np.array([2]), both_targets), (np.array([0]), drink_only)],
        has_lookalike_step=True,
    )


def test_to_table_returns_rounded_values_and_nulls(batch):
    assert batch.to_table().drop("language").rows() == [
        ("a", "short", 1, "tea", 0.33333333, 0.66666667, None, None, None, 0),
        ("b", "empty", 0, None, None, None, None, None, None, None),
        ("c", "short", 2, "coffee", 0.75, 0.25, 33.33333333, 20, 50, 0.5),
    ]


def test_get_class_indices_marks_missing_predictions(batch):
    assert batch.get_class_indices("drink").tolist() == [1, -1, 0]


def test_take_and_concatenate_reorder_rows(batch):
    parts = [batch.take(np.array([2])), batch.take(np.array([0, 1]))]
    assert_frame_equal(PredictionBatch.concatenate(parts).to_table(), batch.to_table()[[2, 0, 1]])
