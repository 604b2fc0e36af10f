"""The manual's examples run on the tutorial's files, and print what the manual is_similar_line."""

import re
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
import synthetic_lexicons
import synthetic_wordnet

import lookalike

REPOSITORY = Path(__file__).parent.parent
PAGES = [*REPOSITORY.glob("*.md"), *REPOSITORY.glob("docs/*.md"), REPOSITORY / "examples/README.md"]
BLOCK = re.compile(r"^```(\w*)\n(.*?)^```$", re.MULTILINE | re.DOTALL)
NUMBER = re.compile(r"\d+(?:\.\d+)?")


def find_code_blocks(page):
    return BLOCK.findall(page.read_text(encoding="utf-8"))


def is_example(kind, code):
    # The README's two set-up commands are covered by `.ci/run`.
    return kind == "python" or (kind == "sh" and not code.startswith("python3 -m venv"))


@pytest.fixture(scope="module")
def tutorial_files(tmp_path_factory):
    directory = tmp_path_factory.mktemp("tutorial")
    subprocess.run([sys.executable, REPOSITORY / "examples/make_study.py", directory], check=True)
    profiler = lookalike.Profiler().fit(directory / "posts.csv", labels=directory / "people.csv")
    profiler.save(directory / "study.lookalike")
    shown = dict(find_code_blocks(REPOSITORY / "docs/features.md"))
    (directory / "my.dic").write_text(shown["dic"])
    (directory / "weights.csv").write_text(shown["csv"])
    return directory


def is_similar_line(printed, documented):
    """Return whether two lines have equal words, and numbers equal within 2%."""
    words, numbers = [], []
    for line in (printed, documented):
        words.append(re.sub(r"[\s█]", "", NUMBER.sub("0", line)))
        numbers.append([float(number) for number in NUMBER.findall(line)])
    return words[0] == words[1] and numbers[0] == pytest.approx(numbers[1], rel=0.02, abs=0.005)


@pytest.mark.usefixtures("restore_max_repeat_count")
@pytest.mark.parametrize(
    "page",
    [page for page in sorted(PAGES) if any(is_example(*block) for block in find_code_blocks(page))],
    ids=lambda page: page.name,
)
def test_documented_examples_run_and_print_documented_output(
    page, tutorial_files, tmp_path, lexicon_home, monkeypatch, run
):
    synthetic_lexicons.install_lexicons(tmp_path / "lexicons")
    synthetic_wordnet.install_wordnet_lexicons(tmp_path / "lexicons")
    monkeypatch.chdir(shutil.copytree(tutorial_files, tmp_path / "study"))
    monkeypatch.setattr(sys.stdout, "isatty", lambda: True, raising=False)
    monkeypatch.setenv("COLUMNS", "100")
    printed = []
    for kind, code in find_code_blocks(page):
        if kind == "text":
            for documented in code.splitlines():
                assert any(is_similar_line(line, documented) for line in printed), "\n".join(
                    [documented, *printed]
                )
        elif kind == "python":
            exec(code, {})
        elif is_example(kind, code):
            for line in code.splitlines():
                program, *arguments = shlex.split(line, comments=True)
                outcome = run(*arguments)
                assert (program, outcome.status) == ("lookalike", 0), outcome.err
                printed = re.sub(r"\x1b\[[0-9;]*m", "", outcome.out).splitlines()


@pytest.mark.parametrize("page", sorted(PAGES), ids=lambda page: page.name)
def test_documentation_links_resolve(page):
    text = BLOCK.sub("", page.read_text(encoding="utf-8"))
    for path, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", re.sub("`.*?`", "", text)):
        target = page.parent / path if path else page
        assert target.exists(), path
        if anchor:
            headings = re.findall("^#+ (.*)", target.read_text(encoding="utf-8"), re.MULTILINE)
            assert anchor in {re.sub(r"[^\w -]", "", h.lower()).replace(" ", "-") for h in headings}
