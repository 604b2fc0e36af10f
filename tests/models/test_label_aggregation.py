"""Tests that a model file holds no numeric label that fewer than three people have."""

import io
import json
import re
import zipfile

import numpy as np
import pytest
from synthetic import generate_labeled_authors

import lookalike
from lookalike.models.label_aggregation import aggregate_labels, compute_label_range


@pytest.mark.parametrize(
    ("labels", "person_ids", "expected"),
    [
        pytest.param([0.1] * 3 + [7] * 3, range(6), [0.1] * 3 + [7] * 3, id="common_values"),
        pytest.param([30, 1, 2, 6, 10, 20], range(6), [20, 3, 3, 3, 20, 20], id="unique_values"),
        pytest.param([1, 1, 1, 2, 2, 2, 6], range(7), [1, 1, 1, 3, 3, 3, 3], id="rare_maximum"),
        pytest.param([1, 1, 1, 4, 8], [0, 0, 0, 1, 2], [3] * 5, id="one_person_with_three_ids"),
    ],
)
def test_aggregate_labels_returns_means_of_three_people(labels, person_ids, expected):
    assert aggregate_labels(np.array(labels, float), np.array(person_ids)).tolist() == expected


@pytest.mark.parametrize(
    ("labels", "expected"),
    [
        pytest.param([1, 1, 1, 5, 5, 5, np.nan], (1, 5), id="common_extremes"),
        # The means are 3 and 19: an eighth of the gap would give the minimum, and half fits.
        pytest.param([1, 2, 6, 10, 11, 36], (3, 27), id="rare_extremes"),
        pytest.param([1, 1, 3, 3], (0, 4), id="single_group"),
    ],
)
def test_compute_label_range_avoids_rare_values(labels, expected):
    assert compute_label_range(np.array(labels, float), np.arange(len(labels))) == expected


def read_stored_numbers(path):
    """Return every number in the JSON members and arrays of a model file."""
    numbers = []
    with zipfile.ZipFile(path) as archive:
        for name in archive.namelist():
            if name.endswith(".npy"):
                numbers.append(np.load(io.BytesIO(archive.read(name))).ravel())
            else:
                text = json.dumps(json.loads(archive.read(name)), ensure_ascii=False)
                numbers.append([float(each) for each in re.findall(r"\d+\.?\d*", text)])
    return np.concatenate(numbers)


@pytest.mark.parametrize("author_count", [5, 40])
@pytest.mark.parametrize(
    ("method", "settings"),
    [("auto", {"prior": "none"}), ("przybyla2015", {"second_step": "logistic"})],
)
def test_save_stores_no_unique_label(method, settings, author_count, lexicon_home, tmp_path):
    posts, labels = generate_labeled_authors(author_count)
    incomes = np.random.default_rng(0).uniform(2e6, 9e6, author_count).round()
    profiler = lookalike.Profiler(
        method, settings=settings, lookalike=False, allow_missing_lexicons=True
    )
    labels = labels.select("author", income=incomes)
    profiler.fit(posts, labels=labels, target="income:number", lang="en").save(tmp_path / "model")
    stored = read_stored_numbers(tmp_path / "model")
    assert np.isclose(stored, incomes.mean()).any()
    assert not np.isin(incomes, stored).any()
