import numpy as np
import pytest

from lookalike.core.arrays import count_row_categories, gather_rows, reduce_segments

NAN = np.nan


@pytest.mark.parametrize(
    ("reduction", "expected"),
    [
        ("sum", [NAN, -3, NAN, NAN, 0, NAN]),
        ("mean", [NAN, -1.5, NAN, NAN, 0, NAN]),
        ("min", [NAN, -4, NAN, NAN, 0, NAN]),
        ("max", [NAN, 1, NAN, NAN, 0, NAN]),
    ],
)
def test_reduce_segments_skips_nan_and_returns_nan_for_empty_segments(reduction, expected):
    values, offsets = np.array([1, NAN, -4, NAN, 0]), np.array([0, 0, 3, 3, 4, 5, 5])
    np.testing.assert_array_equal(reduce_segments(values, offsets, reduction), expected)
    assert np.isnan(reduce_segments(np.empty(0), np.array([0, 0]), reduction)).all()


@pytest.mark.parametrize(
    ("reduction", "expected"), [("mean", [[2, 8], [1, NAN]]), ("max", [[4, 8], [1, NAN]])]
)
def test_reduce_segments_gathers_rows(reduction, expected):
    table, rows = np.array([[1, NAN], [4, 8]]), np.array([0, 1, 0, 0])
    np.testing.assert_array_equal(
        reduce_segments(table, np.array([0, 3, 4]), reduction, rows), expected
    )


def test_gather_rows_returns_values_and_group_offsets(kernel_path):
    values, offsets = np.arange(7, dtype=np.int32), np.array([0, 1, 1, 5, 7])
    rows, groups = np.array([2, 1, 0, 3, 0]), np.array([0, 0, 3, 5])
    gathered, group_offsets = gather_rows(values, offsets, rows, groups)
    assert gathered.tolist() == [1, 2, 3, 4, 0, 5, 6, 0]
    assert group_offsets.tolist() == [0, 0, 5, 8]


def test_count_row_categories_counts_each_row(kernel_path):
    values, offsets = np.int32([0, 2, 2, 1]), np.array([0, 3, 3, 4])
    counts = count_row_categories(values, offsets, np.uint8([1, 0, 2]), 3)
    assert counts.tolist() == [[0, 1, 2], [0, 0, 0], [1, 0, 0]]
