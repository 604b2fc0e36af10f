import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from benchmarks.cases import CASES
from benchmarks.inputs import GENERATORS


@pytest.mark.parametrize("name", CASES)
def test_case_reads_only_declared_inputs(name):
    case = CASES[name]
    tokens = " ".join(
        filter(None, [case.command, case.lookalike_command, case.predict_command, case.truth])
    ).split()
    assert {token[1:] for token in tokens if token.startswith("<")} <= set(GENERATORS)
    assert case.dependency in (None, *CASES)


def test_runner_scores_case_on_holdout_authors(study, tmp_path):
    shutil.copy(study.posts, tmp_path / "pan17.csv")
    (tmp_path / "pan17-labels.csv").write_text(study.labels.read_text().replace("drink", "gender"))
    command = [sys.executable, "-m", "benchmarks", tmp_path, "held-back-pan17", "--work", tmp_path]
    command += ["--without", "fasttext", "--without", "recipe"]
    stdout = subprocess.check_output(command, cwd=Path(__file__).parent.parent, text=True)
    assert stdout.split()[-3:] == ["1.00", "gender", "1.000"]
    train_rows, test_rows = (
        set((tmp_path / f"pan17-{part}-labels.csv").read_text().splitlines()[1:])
        for part in ("train", "test")
    )
    assert (len(train_rows), len(test_rows), train_rows & test_rows) == (48, 12, set())
