import numpy as np
import pytest

from lookalike.analysis.evaluation.cross_validation import build_fold_plan, limit_fold_count
from lookalike.core.errors import LookalikeError
from lookalike.io.corpus import Target
from lookalike.models.base import TrainingData


def make_training_data(person_ids):
    person_ids = np.array(person_ids)
    return TrainingData(None, [Target("side", ("a", "b"))], {"side": person_ids % 2.0}, person_ids)


@pytest.mark.parametrize(
    ("person_ids", "fit_count"),
    [
        pytest.param(range(200), 5, id="no recurring person"),
        pytest.param([*range(400), 0, 1, 2, 2, 2], 5, id="few recurring people"),
        pytest.param([*range(400), *[7] * 15], 5, id="one person in every fold"),
        pytest.param([*range(100)] * 2, 10, id="all people recurring"),
    ],
)
def test_build_fold_plan_excludes_test_authors_from_training(person_ids, fit_count):
    training = make_training_data(person_ids)
    plan = build_fold_plan(training, 5, np.random.default_rng(0))
    assert plan.fit_count == fit_count
    for fit_index in range(fit_count):
        is_training = plan.get_training_mask(fit_index)
        assert is_training.mean() > 0.75
        assert not (is_training & (plan.fit_indices["random_split"] == fit_index)).any()
        test_person_ids = training.person_ids[plan.fit_indices["new_people"] == fit_index]
        assert not np.isin(test_person_ids, training.person_ids[is_training]).any()


@pytest.mark.parametrize("pair_count", [100, 4000], ids=["shared fits", "separate fits"])
def test_build_fold_plan_random_split_trains_on_other_id_in_four_of_five_folds(pair_count):
    training = make_training_data([*range(4000), *range(pair_count)])
    plan = build_fold_plan(training, 5, np.random.default_rng(0))
    fits = plan.fit_indices["random_split"][:pair_count]
    is_other_id_in_training = [
        plan.get_training_mask(fit_index)[4000 + person] for person, fit_index in enumerate(fits)
    ]
    assert np.mean(is_other_id_in_training) == pytest.approx(0.8, abs=3 * 0.4 / pair_count**0.5)


def test_limit_fold_count_reduces_fold_count_for_few_people(caplog):
    assert limit_fold_count(make_training_data([*range(16)] * 2), 20) == 8
    assert "only 16 people, so 8 folds, not 20" in caplog.text


def test_limit_fold_count_rejects_single_fold():
    with pytest.raises(LookalikeError, match="at least 2 folds"):
        limit_fold_count(make_training_data(range(20)), 1)
