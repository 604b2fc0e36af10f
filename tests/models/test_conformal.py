import numpy as np
import pytest

from lookalike.models.conformal import ConformalInterval


@pytest.mark.parametrize(
    ("errors", "person_ids", "half_width"),
    [
        pytest.param(range(1, 20), range(19), 18, id="rank_18_of_19"),
        # In units of 50 / 7 the groups are 0-2 and 3-7, so the range is 1 - 0.5 to 5 + 1.
        pytest.param(range(1, 9), range(8), 5.5 * 50 / 7, id="too_few_people"),
        pytest.param([*range(1, 20), *[1] * 50], [*range(19), *[0] * 50], 18, id="many_ids"),
        pytest.param([*range(1, 20), np.nan], range(20), 18, id="nan_prediction"),
    ],
)
def test_fit_returns_conformal_quantile(errors, person_ids, half_width):
    labels = np.linspace(0, 50, len(errors))
    interval = ConformalInterval.fit(labels + np.array(errors), labels, np.array(person_ids))
    assert interval.half_width == pytest.approx(half_width, rel=1e-5)


def test_predict_intervals_clips_to_label_range():
    predictions = ConformalInterval(3, 0, 10).predict_intervals(np.array([1.0, 5.0, 9.0]))
    assert (predictions.low.tolist(), predictions.high.tolist()) == ([0, 2, 6], [4, 8, 10])


def test_predict_intervals_rounds_floating_point_error():
    assert ConformalInterval(0.1, -0.5, 0.5).predict_intervals(
        np.array([0.4, 0.1])
    ).low.tolist() == [0.3, 0]


def test_from_state_restores_interval():
    interval = ConformalInterval(3, 0, 10)
    assert ConformalInterval.from_state(interval.get_state()) == interval
