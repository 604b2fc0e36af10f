import numpy as np
import pytest
from synthetic_texts import tokenize_authors

from lookalike.io.corpus import Target
from lookalike.models.base import TrainingData
from lookalike.models.cross_validation import assign_folds, predict_out_of_fold


@pytest.mark.parametrize("group_by_person", [True, False])
def test_predict_out_of_fold_groups_by_person(group_by_person):
    person_ids = np.arange(30) // 3
    training = TrainingData(
        tokenize_authors(*["a"] * 30), [Target("x")], {"x": person_ids * 1.0}, person_ids
    )

    def find_seen_people(is_held_out):
        return {
            "seen": np.isin(person_ids[is_held_out], person_ids[~is_held_out]),
            "row": np.flatnonzero(is_held_out),
        }

    predictions = predict_out_of_fold(training, find_seen_people, group_by_person)
    assert predictions["row"].tolist() == list(range(30))
    assert predictions["seen"].any() != group_by_person


def test_assign_folds_groups_by_person_and_stratifies():
    person_ids = np.arange(40).repeat(3)
    classes = (person_ids < 10).astype(float)
    folds = assign_folds(person_ids, classes, 5, seed=1)
    assert (folds.reshape(40, 3) == folds[::3, None]).all()
    assert np.bincount(folds, classes).tolist() == [6] * 5
    assert np.bincount(folds).tolist() == [24] * 5
