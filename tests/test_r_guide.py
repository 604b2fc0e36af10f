"""The R code of docs/r.md runs on the tutorial's files."""

import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

REPOSITORY = Path(__file__).parent.parent
ASSERTIONS = """
stopifnot(nrow(profiles) == length(unique(posts$author)), is.character(profiles$author))
stopifnot(identical(grep("_p_", names(held_out), value = TRUE),
                    c("stage_p_young", "stage_p_middle", "stage_p_old")))
stopifnot(mean(joined$stage == joined$stage_predicted) > max(table(people$stage)) / nrow(people))
word_counts <- tapply(lengths(strsplit(posts$text, " ")), posts$author, sum)
stopifnot(all(features$words == word_counts[features$author]))
"""


@pytest.mark.skipif(not shutil.which("Rscript"), reason="needs Rscript, from r-base-core")
def test_r_guide_runs(tmp_path):
    subprocess.run([sys.executable, REPOSITORY / "examples/make_study.py", tmp_path], check=True)
    guide = (REPOSITORY / "docs/r.md").read_text(encoding="utf-8")
    blocks = re.findall(r"^```r\n(.*?)^```$", guide, re.MULTILINE | re.DOTALL)
    (tmp_path / "guide.R").write_text("\n".join([*blocks, ASSERTIONS]), encoding="utf-8")
    command = tmp_path / "lookalike"
    command.write_text(f'#!/bin/sh\nexec "{sys.executable}" -m lookalike "$@"\n')
    command.chmod(0o700)
    result = subprocess.run(
        ["Rscript", "guide.R"],
        cwd=tmp_path,
        env=os.environ | {"LOOKALIKE": str(command)},
        capture_output=True,
        text=True,
    )
    assert result.returncode == 0, result.stderr
    assert "Warning message" not in result.stderr
