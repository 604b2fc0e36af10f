import subprocess
import sys

import numpy as np
import pytest

from lookalike.core import cache
from lookalike.core.jit import JitKernel


@JitKernel
def _double_in_place(values):
    for index in range(len(values)):
        values[index] *= 2
    return len(values)


def test_call_writes_to_array_arguments(kernel_path):
    values = np.arange(3)
    assert _double_in_place(values) == 3
    assert values.tolist() == [0, 2, 4]


def test_call_respects_dtype_strides_and_offset(kernel_path):
    values = np.arange(6, dtype=np.int16)
    assert _double_in_place(values[1::2]) == 3
    assert values.tolist() == [0, 2, 2, 6, 4, 10]


@JitKernel
def _get_scaled_cell(scale, matrix, row, column):
    return scale * matrix[row, column]


def test_call_passes_matrices_and_negative_integers(kernel_path):
    matrix = np.arange(6).reshape(2, 3)
    assert _get_scaled_cell(-(2**40), matrix, 1, 2) == -5 * 2**40
    assert _get_scaled_cell(1, matrix.T, 2, 0) == 2


def test_call_works_without_writable_cache_directory(monkeypatch, tmp_path):
    (tmp_path / "file").touch()
    monkeypatch.setattr(cache, "iter_cache_directories", lambda: [tmp_path / "file" / "cache"])
    assert JitKernel(lambda value: value + 1)(1) == 2


def test_second_process_reuses_machine_code_until_source_changes(tmp_path):
    script = tmp_path / "script.py"

    def run_script(increment):
        script.write_text(
            "import pathlib, sys\n"
            "from lookalike.core import cache, jit\n"
            "cache.iter_cache_directories = lambda: [pathlib.Path(__file__).parent]\n"
            f"kernel = jit.JitKernel(lambda value: value + {increment})\n"
            "print(kernel(1), 'numba' in sys.modules)"
        )
        return subprocess.check_output([sys.executable, script], text=True).strip()

    assert [run_script(1), run_script(1), run_script(2)] == ["2 True", "2 False", "3 True"]


@JitKernel
def _get_tuple_item(index):
    return (1, 2)[index]


def test_call_reports_exception_in_kernel():
    assert _get_tuple_item(1) == 2
    with pytest.raises(RuntimeError, match="_get_tuple_item raised an exception"):
        _get_tuple_item(2)
