import numpy as np
import pytest

from lookalike.models.auto.neighbor_model import LabelMixer
from lookalike.models.base import TargetPredictions


def test_mix_labels_mixes_probabilities_and_ignores_unknown_labels():
    mixer = LabelMixer(np.array([[1, 0], [np.nan, np.nan]]), 1.0, 0.0, np.array([0, 1]))
    mixed = mixer.mix_labels(
        TargetPredictions(np.array([[0.2, 0.8]])), mixer.labels[None], np.array([[0.5, 0.3]])
    )
    assert mixed.value == pytest.approx(np.array([[0.6, 0.4]]))


@pytest.mark.parametrize(
    ("weight", "consistency", "residual_bound", "expected"),
    [
        pytest.param(0, 1, 0, (50, 20, 80), id="no_neighbor"),
        pytest.param(0.99, 1, 0, (69.8, 69.8, 70), id="certain_match"),
        # A 0.05 tail is 0.1 of the halved distribution: its own 0.05, and 1/9 of the next 0.45.
        pytest.param(0.5, 1, 0, (60, 20 + 30 / 9, 80 - 30 / 9), id="uncertain_match"),
        pytest.param(1, 0.5, 10, (60, 51, 69), id="inconsistent_label"),
    ],
)
def test_mix_labels_returns_mixture_quantiles_as_interval(
    weight, consistency, residual_bound, expected
):
    mixer = LabelMixer(np.array([[70.0]]), consistency, residual_bound, np.array([0.0, 100.0]))
    linear = TargetPredictions(*np.array([[50.0], [20.0], [80.0]]))
    mixed = mixer.mix_labels(linear, mixer.labels[None], np.array([[weight]], dtype=float))
    assert (mixed.value[0], mixed.low[0], mixed.high[0]) == pytest.approx(expected)
