"""Disk buffering, with memory limits above and below the size of the data."""

import tempfile

import numpy as np
import polars as pl
import pytest

from lookalike.io import spill
from lookalike.io.spill import POSITION_COLUMN

POSITIONS = np.random.default_rng(0).permutation(3000) * 7


@pytest.fixture(params=[10**9, 4000], ids=["memory", "disk"])
def max_bytes(request, monkeypatch, tmp_path):
    """Set the memory limit, and check afterwards that no temporary file remains."""
    monkeypatch.setattr(spill, "_MAX_BUFFER_BYTES", request.param)
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path))
    yield request.param
    assert not list(tmp_path.iterdir())


def test_sort_by_position_restores_input_order(max_bytes):
    frames = pl.DataFrame({"value": POSITIONS // 7, POSITION_COLUMN: POSITIONS}).iter_slices(100)
    result = pl.concat(spill.sort_by_position(frames))
    assert result.to_dict(as_series=False) == {"value": list(range(3000))}


def test_sort_items_by_position_restores_input_order(max_bytes):
    chunks = [
        (pl.Series(positions), [{"value": position // 7} for position in positions.tolist()])
        for positions in np.split(POSITIONS, 30)
    ]
    assert list(spill.sort_items_by_position(chunks)) == [{"value": n} for n in range(3000)]


def test_spill_buffer_yields_items_in_order(max_bytes):
    items = [(index, "x" * 100) for index in range(100)]
    with spill.SpillBuffer(max_bytes) as buffer:
        for item in items:
            buffer.append(item)
        assert list(buffer) == items
