"""Fixtures for the command-line tests."""

import sys

import pytest

from lookalike.apps.cli.main import main


@pytest.fixture(scope="session")
def model(study, tmp_path_factory):
    path = tmp_path_factory.mktemp("model") / "study.lookalike"
    assert main(["train", str(study.posts), "--labels", str(study.labels), "-o", str(path)]) == 0
    return path


@pytest.fixture
def run_on_terminal(run, monkeypatch):
    """Like `run`, with both streams emulating a wide monochrome terminal."""

    def run_command(*arguments):
        monkeypatch.setenv("COLUMNS", "160")
        monkeypatch.setenv("TERM", "dumb")
        for stream in (sys.stdout, sys.stderr):
            monkeypatch.setattr(stream, "isatty", lambda: True)
        return run(*arguments)

    return run_command
