import numpy as np
import pytest

from lookalike.analysis.evaluation.pooling import average_predictions, restore_label_distribution
from lookalike.io.corpus import Target
from lookalike.models.base import Predictions, TargetPredictions, TrainingData


def build_data(sides, ages):
    labels = {"side": np.array(sides, float), "age": np.array(ages, float)}
    return TrainingData(None, [Target("side", ("a", "b")), Target("age")], labels, None)


def test_restore_label_distribution_maps_training_baseline_to_corpus_baseline():
    corpus = build_data([0, 0, 0, 1, 1, 1], [10, 20, 30, 40, 50, np.nan])
    training_set = build_data([0, 0, 0, 1], [10, 20, 30, 40])
    by_target = {
        "side": TargetPredictions(np.array([[0.75, 0.25]])),
        "age": TargetPredictions(*np.array([[25.0], [15], [35]])),
    }
    restored = restore_label_distribution(Predictions(by_target), training_set, corpus).by_target
    assert restored["side"].value == pytest.approx(np.array([[0.5, 0.5]]))
    assert np.ravel(restored["age"].arrays).tolist() == [30, 20, 40]


def test_average_predictions_divides_by_each_rows_count():
    first = Predictions({"age": TargetPredictions(np.array([10.0, 20]))}, np.array([1.0, 0.5]))
    second = Predictions({"age": TargetPredictions(np.array([40.0]))})
    mean = average_predictions([(np.array([0, 1]), first), (np.array([1]), second)], 2)
    assert mean.by_target["age"].value.tolist() == [10, 30]
    assert mean.lookalike_weight.tolist() == [1, 0.25]
