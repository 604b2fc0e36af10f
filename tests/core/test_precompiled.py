import io
import subprocess
import sys
from pathlib import Path
from zipfile import ZipFile

import numpy as np
import pytest
from llvmlite import binding as llvm

from lookalike.core.cache import PRECOMPILED_PATH
from lookalike.core.native import emit_object

SCRIPT = Path(__file__).parents[2] / "scripts" / "precompile.py"


def test_common_jobs_with_empty_cache_compile_nothing_from_source(tmp_path):
    command = [sys.executable, "-X", "importtime", SCRIPT, "-o", tmp_path / "current.zip"]
    imports = subprocess.run(command, capture_output=True, text=True, check=True).stderr
    with ZipFile(PRECOMPILED_PATH) as packaged, ZipFile(tmp_path / "current.zip") as current:
        assert packaged.namelist() == current.namelist(), "run scripts/precompile.py"
    assert "lookalike.core.native" in imports
    assert "numba" not in imports
    assert "lookalike.core.regex.dfa" not in imports


@pytest.mark.parametrize("triple", ["arm64-apple-darwin", "x86_64-pc-windows-msvc"])
def test_packaged_bitcode_compiles_for_other_platforms(triple):
    llvm.initialize_all_targets()
    llvm.initialize_all_asmprinters()
    machine = llvm.Target.from_triple(triple).create_target_machine(opt=0)
    with ZipFile(PRECOMPILED_PATH) as archive:
        names = [name for name in archive.namelist() if name.startswith("bitcode-")]
        modules = [np.load(io.BytesIO(archive.read(name))).tobytes() for name in names]
    assert modules
    for bitcode in modules:
        text = str(llvm.parse_bitcode(bitcode))
        assert "llvm.x86" not in text
        assert "target-features" not in text
        assert b"kernel_symbol" in emit_object(bitcode, "kernel_symbol", machine)
