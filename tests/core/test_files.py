"""Atomic file output."""

import errno
import os

import pytest

from lookalike import LookalikeError
from lookalike.core.files import write_atomically


def get_mode(path):
    return path.stat().st_mode & 0o777


def test_write_atomically_creates_private_file_with_mode_600(tmp_path):
    target = tmp_path / "model"
    target.write_text("old")
    target.chmod(0o644)
    with write_atomically(target, private=True) as temporary:
        assert get_mode(temporary) == 0o600
        temporary.write_text("new")
    assert (target.read_text(), get_mode(target)) == ("new", 0o600)


def test_write_atomically_uses_umask_or_previous_mode(tmp_path):
    before = os.umask(0o027)
    try:
        with write_atomically(tmp_path / "a"):
            pass
    finally:
        os.umask(before)
    assert get_mode(tmp_path / "a") == 0o640
    (tmp_path / "a").chmod(0o600)
    with write_atomically(tmp_path / "a"):
        pass
    assert get_mode(tmp_path / "a") == 0o600


@pytest.mark.parametrize(
    ("failure", "expected"),
    [
        (KeyboardInterrupt(), KeyboardInterrupt),
        (OSError(errno.ENOSPC, "No space left on device"), LookalikeError),
    ],
)
def test_write_atomically_preserves_previous_file_on_failure(tmp_path, failure, expected):
    target = tmp_path / "out.csv"
    target.write_text("old")

    def write_partially():
        with write_atomically(target) as temporary:
            temporary.write_text("half")
            raise failure

    with pytest.raises(expected):
        write_partially()
    assert [(path.name, path.read_text()) for path in tmp_path.iterdir()] == [("out.csv", "old")]


@pytest.mark.parametrize(
    ("name", "message"),
    [(".", "is a directory"), ("no/out", "no directory"), ("x" * 300, "too long")],
)
def test_write_atomically_rejects_unwritable_path(tmp_path, name, message):
    with pytest.raises(LookalikeError, match=message), write_atomically(tmp_path / name):
        pass


def test_write_atomically_keeps_read_only_file(tmp_path):
    target = tmp_path / "out.csv"
    target.write_text("old")
    target.chmod(0o444)
    with pytest.raises(LookalikeError, match="is read-only"), write_atomically(target):
        pass
    assert target.read_text() == "old"
