"""Building and parsing of the profile table's columns."""

import numpy as np
import polars as pl

from lookalike.io.corpus import Target
from lookalike.io.profile_schema import TargetColumns, compute_statuses, infer_target_kinds


def test_target_columns_round_trip_through_table():
    probabilities = np.array([[0.25, 0.75], [np.nan, np.nan]])
    side = TargetColumns.from_probabilities(Target("side", ("l", "r")), probabilities)
    age = TargetColumns.from_intervals(Target("age"), *np.array([[30, 40], [20, 30], [50, np.nan]]))
    table = pl.DataFrame([*side.to_columns(), *age.to_columns()])
    assert table.columns == ["side", "side_p_l", "side_p_r", "age", "age_low", "age_high"]
    assert table.rows() == [("r", 0.25, 0.75, 30, 20, 50), (None, None, None, 40, 30, None)]
    assert infer_target_kinds(table.columns) == {"side": "category", "age": "number"}
    parsed = [TargetColumns.from_table(table, name) for name in ("side", "age")]
    assert pl.DataFrame([c for target in parsed for c in target.to_columns()]).equals(table)


def test_compute_statuses_prefers_empty_then_other_language():
    statuses = compute_statuses(np.array([0, 5, 99, 100]), np.array([True, True, False, False]))
    assert statuses.to_list() == ["empty", "other_language", "short", "ok"]
