import numpy as np
import pytest

from lookalike.core import cache


@pytest.fixture
def directory(tmp_path, monkeypatch):
    """Return the second cache directory; the first cannot be created."""
    (tmp_path / "file").touch()
    directories = [tmp_path / "file" / "cache", tmp_path / "cache"]
    monkeypatch.setattr(cache, "iter_cache_directories", lambda: directories)
    return directories[1]


def load_values(key, values):
    return cache.load_cached_array("test", key, lambda: np.array(values)).tolist()


def test_load_cached_array_builds_once_per_key(directory):
    assert [load_values("a", [1]), load_values("a", [2]), load_values("b", [3])] == [[1], [1], [3]]


@pytest.mark.parametrize("byte_count", [0, 20, -1])
def test_load_cached_array_replaces_truncated_file(directory, byte_count):
    load_values("a", [1])
    (path,) = directory.iterdir()
    path.write_bytes(path.read_bytes()[:byte_count])
    assert [load_values("a", [2]), load_values("a", [3])] == [[2], [2]]
