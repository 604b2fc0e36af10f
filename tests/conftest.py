"""Fixtures for every test directory."""

import shutil
from collections import namedtuple
from functools import cache
from pathlib import Path

import numpy as np
import pytest
from synthetic import generate_labeled_authors

from benchmarks.archives import extract_archives, find_archives
from lookalike.analysis.evaluation import cross_validation
from lookalike.apps.cli.main import main
from lookalike.core import jit

REPOSITORY = Path(__file__).parent.parent
SHARED = REPOSITORY.parent / "shared"

CommandResult = namedtuple("CommandResult", "status out err")
StudyPaths = namedtuple("StudyPaths", "posts labels")


def _extract_shared_archive(kind, name, tmp_path_factory):
    archives = find_archives(name, SHARED / kind)
    if not archives:
        pytest.skip(f"needs ../shared/{kind}/{name}.tar.xz, which cannot be redistributed")
    directory = tmp_path_factory.mktemp(name)
    extract_archives(archives, directory)
    return directory


@pytest.fixture(scope="session")
def shared_corpus(tmp_path_factory):
    """`shared_corpus("pan15") / "en"` is a real corpus, extracted once per test run."""
    return cache(lambda name: _extract_shared_archive("corpora", name, tmp_path_factory) / name)


@pytest.fixture(scope="session")
def shared_lexicons(tmp_path_factory):
    """The directory that holds a directory for each published lexicon, such as `afinn`."""
    return _extract_shared_archive("lexicons", "lexicons", tmp_path_factory)


@pytest.fixture
def lexicon_home(tmp_path, monkeypatch):
    """An empty store of lexicons."""
    monkeypatch.setenv("LOOKALIKE_HOME", str(tmp_path / "home"))
    return tmp_path / "home"


@pytest.fixture(scope="session")
def example_posts():
    return REPOSITORY / "examples" / "posts.csv"


@pytest.fixture(scope="session")
def study(tmp_path_factory):
    """The paths of `synthetic.generate_labeled_authors()` as two CSV files. Do not change them."""
    directory = tmp_path_factory.mktemp("study")
    paths = StudyPaths(directory / "posts.csv", directory / "labels.csv")
    for table, path in zip(generate_labeled_authors(), paths, strict=True):
        table.write_csv(path)
    return paths


@pytest.fixture(scope="module")
def browser():
    """Headless Chromium."""
    from playwright.sync_api import expect, sync_playwright

    if not (executable := shutil.which("chromium") or shutil.which("chromium-browser")):
        pytest.skip("needs chromium on the PATH")
    expect.set_options(timeout=30_000)
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=executable)


@pytest.fixture(scope="session", autouse=True)
def default_max_repeat_count():
    """Limit repeated cross-validation to 2 repeats, for speed, and yield the product's limit."""
    default = cross_validation._MAX_REPEAT_COUNT
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(cross_validation, "_MAX_REPEAT_COUNT", 2)
        yield default


@pytest.fixture
def restore_max_repeat_count(default_max_repeat_count, monkeypatch):
    """Repeat cross-validation as often as the product does."""
    monkeypatch.setattr(cross_validation, "_MAX_REPEAT_COUNT", default_max_repeat_count)


@pytest.fixture
def run(capfd):
    """`run("predict", path)` runs the command in this process, and gives status, out and err."""

    def run_command(*arguments):
        capfd.readouterr()
        status = main([str(argument) for argument in arguments])
        return CommandResult(status, *capfd.readouterr())

    return run_command


@pytest.fixture
def interpret_kernels(monkeypatch):
    """After `interpret_kernels()`, every kernel runs as Python code, which checks bounds."""

    def convert_argument(argument):
        # A memoryview's items are Python numbers. It cannot index an unaligned array.
        if not isinstance(argument, np.ndarray):
            return argument
        return (argument if argument.flags.aligned else argument.copy()).data

    def interpret_kernel(kernel, *arguments):
        return kernel.function(*map(convert_argument, arguments))

    return lambda: monkeypatch.setattr(jit.JitKernel, "__call__", interpret_kernel)


@pytest.fixture(params=["interpreted", "compiled"])
def kernel_path(request, interpret_kernels):
    """Run a test twice: with every kernel interpreted, and as usual."""
    if request.param == "interpreted":
        interpret_kernels()
