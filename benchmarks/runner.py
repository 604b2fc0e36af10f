"""Execution and measurement of a case's commands, each in its own process.

A child's peak memory starts at its parent's, so this process must stay small: it imports no data
library, and it generates inputs and scores profiles in subprocesses.
"""

import json
import os
import shlex
import statistics
import subprocess
import sys
import tempfile
import time
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from benchmarks.cases import CASES, LOOKALIKE, PROGRAMS

REPOSITORY = Path(__file__).parent.parent
DEFAULT_WORK_DIRECTORY = Path.home() / ".cache" / "lookalike-benchmarks"
MAXRSS_UNIT_BYTES = 1 if sys.platform == "darwin" else 1024


class RunError(Exception):
    """A command exited with a nonzero status."""


class ProcessRun(NamedTuple):
    """The wall time, CPU time (user and system), peak memory and output of one process."""

    seconds: float
    cpu_seconds: float
    peak_megabytes: float
    stdout: bytes


@dataclass(frozen=True)
class Measurement:
    """A case's median times and peak memory. `result` is its accuracy, or a probe's output."""

    seconds: float
    cpu_seconds: float
    peak_megabytes: float
    input_megabytes: float | None
    result: str


@dataclass(frozen=True)
class BenchmarkRunner:
    """Runs cases, and caches their inputs and outputs in work_directory."""

    corpora_directory: Path
    work_directory: Path

    def measure_case(self, name: str, program: str) -> Measurement:
        """Run CASES[name] with PROGRAMS[program], after its dependency."""
        case = CASES[name]
        if case.dependency:
            self.ensure_output(case.dependency, program)
        command = case.get_command(program)
        arguments = self._build_arguments(command, program)
        home = {"LOOKALIKE_HOME": self._resolve_path(case.home, program)} if case.home else {}
        runs = [run_python(arguments, **home) for _ in range(case.repeat_count)]
        self._get_marker_path(name, program).touch()
        if case.predict_command:
            run_python(self._build_arguments(case.predict_command, program))
        inputs = [
            self._resolve_path(token, program) for token in command.split() if token[0] in "<."
        ]
        result = runs[0].stdout.decode().strip() if case.is_probe else ""
        return Measurement(
            seconds=statistics.median(run.seconds for run in runs),
            cpu_seconds=statistics.median(run.cpu_seconds for run in runs),
            peak_megabytes=max(run.peak_megabytes for run in runs),
            input_megabytes=Path(inputs[0]).stat().st_size / 1e6 if inputs else None,
            result=self._score_profiles(case.truth, program) if case.truth else result,
        )

    def ensure_output(self, name: str, program: str) -> None:
        """Run a case unless its output is already cached."""
        if not self._get_marker_path(name, program).exists():
            self.measure_case(name, program)

    def _score_profiles(self, truth: str, program: str) -> str:
        """Return each target's accuracy or MAE for the program's `@profiles.csv`, as text."""
        command = f"{PROGRAMS[LOOKALIKE]} score @profiles.csv {truth} --json"
        stdout = run_python(self._build_arguments(command, program)).stdout
        return ", ".join(
            f"{target} {metrics['accuracy']['value']:.3f}"
            if "accuracy" in metrics
            else f"{target} MAE {metrics['mae']['value']:.2f}"
            for target, metrics in json.loads(stdout)["targets"].items()
        )

    def _get_marker_path(self, name: str, program: str) -> Path:
        """Return the file whose existence records that a case has completed."""
        return Path(self._resolve_path(f"@{name}.done", program))

    def _build_arguments(self, command: str, program: str) -> list[str]:
        """Return the Python arguments for a command template, with its paths resolved."""
        tokens = shlex.split(command.replace("{run}", PROGRAMS[program]))
        return [self._resolve_path(token, program) for token in tokens]

    def _resolve_path(self, token: str, program: str) -> str:
        """Return the path for `<NAME` (generated if absent), `@NAME` or `./NAME`, else token."""
        work, name = self.work_directory, token[1:]
        if token.startswith("<"):
            if not (work / name).exists():
                run_python(
                    ["-m", "benchmarks.inputs", str(self.corpora_directory), str(work), name]
                )
            return str(work / name)
        if token.startswith("@"):
            (work / program).mkdir(exist_ok=True)
            return str(work / program / name)
        return str(REPOSITORY / token) if token.startswith("./") else token


def run_python(arguments: list[str], **environment: str) -> ProcessRun:
    """Run Python, and return its measurements."""
    with tempfile.TemporaryFile() as stdout, tempfile.TemporaryFile() as stderr:
        start = time.perf_counter()
        with subprocess.Popen(
            [sys.executable, *arguments],
            cwd=REPOSITORY,
            env=os.environ | environment,
            stdout=stdout,
            stderr=stderr,
        ) as process:
            _, status, usage = os.wait4(process.pid, 0)
        seconds = time.perf_counter() - start
        stdout.seek(0)
        stderr.seek(0)
        if status:
            message = stderr.read().decode(errors="replace")
            raise RunError(f"python {shlex.join(arguments)} failed:\n{message}")
        peak_megabytes = usage.ru_maxrss * MAXRSS_UNIT_BYTES / 1e6
        return ProcessRun(seconds, usage.ru_utime + usage.ru_stime, peak_megabytes, stdout.read())
