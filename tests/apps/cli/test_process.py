"""Process-level behavior: imports, signals and pipes."""

import os
import signal
import subprocess
import sys

import pytest

from lookalike import __version__

# Signals itself once the first profiles have been written, so the test depends on no timing.
INTERRUPTED = """
import signal, sys
from lookalike import Profiler
from lookalike.apps.cli.main import main

def interrupted(*arguments, whole=Profiler.predict_batches, **options):
    yield from whole(*arguments, **options)
    signal.raise_signal(int(sys.argv[1]))

signal.signal(signal.SIGINT, signal.default_int_handler)
Profiler.predict_batches = interrupted
sys.exit(main(sys.argv[2:]))
"""


def run_python(*arguments, stdout=subprocess.PIPE, **options):
    command = [sys.executable, *map(str, arguments)]
    return subprocess.run(command, stdout=stdout, stderr=subprocess.PIPE, text=True, **options)


def list_imported_modules(*arguments):
    finished = run_python("-X", "importtime", "-m", "lookalike", *arguments, check=True)
    return {line.rpartition("|")[2].strip() for line in finished.stderr.splitlines()}


def test_help_imports_no_data_library():
    modules = list_imported_modules("train", "--help")
    assert "click" in modules
    assert not modules & {"numpy", "polars"}


def test_small_prediction_imports_no_heavy_library(example_posts):
    modules = list_imported_modules("predict", example_posts)
    assert "polars" in modules
    assert not modules & {"fastapi", "leather", "numba", "numpy.ma", "scipy", "sklearn"}


def test_version_flag_prints_version(run):
    assert run("--version")[:2] == (0, f"lookalike {__version__}\n")


def test_bash_completion_lists_commands():
    request = {"_LOOKALIKE_COMPLETE": "bash_complete", "COMP_WORDS": "lookalike pre"}
    finished = run_python("-m", "lookalike", env={**os.environ, **request, "COMP_CWORD": "1"})
    assert finished.stdout.split() == ["plain,predict"]


def test_install_completion_adds_one_line_to_startup_file(run, tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", str(tmp_path))
    monkeypatch.setattr("shellingham.detect_shell", lambda: ("bash", "/bin/bash"))
    (tmp_path / ".bashrc").write_text("alias a=b")
    assert [run("--install-completion").status for _ in range(2)] == [0, 0]
    lines = (tmp_path / ".bashrc").read_text().splitlines()
    assert lines == ["alias a=b", "source ~/.bash_completions/lookalike.sh"]
    assert "bash_complete" in (tmp_path / ".bash_completions" / "lookalike.sh").read_text()


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM], ids=["Ctrl-C", "SIGTERM"])
def test_signal_preserves_previous_output(study, model, tmp_path, number):
    output = tmp_path / "out.csv"
    output.write_text("earlier")
    command = ["predict", study.posts, "-m", model, "-o", output]
    finished = run_python("-c", INTERRUPTED, number.value, *command)
    assert finished.returncode == 128 + number
    assert "Traceback" not in finished.stderr
    assert [path.read_text() for path in tmp_path.iterdir()] == ["earlier"]


def test_closed_pipe_exits_without_error_message(study, model):
    reader, writer = os.pipe()
    os.close(reader)
    finished = run_python("-m", "lookalike", "predict", study.posts, "-m", model, stdout=writer)
    os.close(writer)
    assert finished.returncode == 1
    assert "Error" not in finished.stderr
