"""Accuracy by text length, against hand calculations."""

from types import SimpleNamespace

import numpy as np
import polars as pl
import pytest

from lookalike.analysis.reliability import describe_reliability, measure_length_bins
from lookalike.io.corpus import Target

AGE, DRINK = Target("age"), Target("drink", ("coffee", "tea"))


@pytest.mark.parametrize(
    ("target", "predictions", "labels", "value", "baseline"),
    [
        # Errors 2, 0, 3, 3; the median 20 has errors 10, 0, 0, 40.
        (AGE, [12.0, 20, 23, 57], [10.0, 20, 20, 60], 2, 12.5),
        (DRINK, [[0.9, 0.1], [0.6, 0.4], [0.7, 0.3], [0.2, 0.8]], [0.0, 1, 1, 1], 0.5, 0.75),
    ],
)
def test_measure_length_bins(target, predictions, labels, value, baseline):
    columns = {"words": [5, 6, 7, 9], "person": range(4), "domain": [0, 0, 1, 1]}
    rows = pl.DataFrame({"prediction": np.array(predictions), "label": labels, **columns})
    assert measure_length_bins(target, rows, [np.zeros(4, bool), np.ones(4, bool)]) == [
        {"min_words": 5, "max_words": 9, "people": 4, "value": value, "baseline": baseline}
    ]


@pytest.mark.parametrize(
    ("word_count", "expected_accuracy", "is_guess", "is_untested"),
    [(1, "54%", True, True), (99, "54%", True, False), (100, "80%", False, False)],
)
def test_describe_reliability_uses_bin_of_text(
    word_count, expected_accuracy, is_guess, is_untested
):
    bins = [
        {"min_words": 4, "max_words": 90, "value": 0.54, "baseline": 0.5},
        {"min_words": 100, "max_words": 900, "value": 0.8, "baseline": 0.5},
    ]
    model = SimpleNamespace(errors={"drink": {"length_metrics": bins}}, find_weak_targets=list)
    text = describe_reliability(model, DRINK, word_count)
    assert f"right {expected_accuracy} of the time" in text
    assert ("as guesses" in text, "not tested" in text) == (is_guess, is_untested)
