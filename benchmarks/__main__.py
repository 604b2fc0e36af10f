"""Measure lookalike and its peers: `python -m benchmarks CORPORA_DIRECTORY [CASE]...`."""

import argparse
import compileall
import fnmatch
import os
import platform
import sys
from pathlib import Path

from benchmarks.cases import CASES, LOOKALIKE, PROGRAMS
from benchmarks.runner import (
    DEFAULT_WORK_DIRECTORY,
    REPOSITORY,
    BenchmarkRunner,
    Measurement,
    RunError,
)

HEADER = ("case", "program", "seconds", "CPU s", "MB/s", "peak MB", "time / ours", "result")
ROW_FORMAT = "{:<20} {:<10} {:>8} {:>8} {:>7} {:>8} {:>12}  {}"


def main() -> int:
    parser = argparse.ArgumentParser(prog="python -m benchmarks", description=__doc__)
    parser.add_argument("corpora", type=Path, help="holds the corpora, as .tar.xz or extracted")
    parser.add_argument(
        "cases", nargs="*", help=f"names or patterns (default: all) out of {', '.join(CASES)}"
    )
    parser.add_argument(
        "--without", action="append", default=[], choices=PROGRAMS, help="exclude a program"
    )
    parser.add_argument(
        "--work",
        type=Path,
        default=DEFAULT_WORK_DIRECTORY,
        help="where inputs and models are cached between runs (default: %(default)s)",
    )
    arguments = parser.parse_intermixed_args()
    names: list[str] = []
    for pattern in arguments.cases or ["*"]:
        names += fnmatch.filter(CASES, pattern) or parser.error(f"no case matches {pattern}")
    arguments.work.mkdir(parents=True, exist_ok=True)
    compileall.compile_dir(REPOSITORY / "src", quiet=1)  # as an installation does
    runner = BenchmarkRunner(arguments.corpora.resolve(), arguments.work.resolve())

    print(f"{platform.machine()}, {os.cpu_count()} cores, Python {platform.python_version()}")
    print(ROW_FORMAT.format(*HEADER), flush=True)
    has_failed = False
    for name in names:
        results: dict[str, Measurement] = {}
        for program in (LOOKALIKE, *CASES[name].peers):
            if program in arguments.without:
                continue
            try:
                results[program] = runner.measure_case(name, program)
            except RunError as error:
                print(error, file=sys.stderr)
                has_failed = True
            else:
                cells = _format_cells(results[program], results.get(LOOKALIKE))
                if CASES[name].is_probe:
                    cells = [""] * (len(cells) - 1) + cells[-1:]
                print(ROW_FORMAT.format(name, program, *cells), flush=True)
    return int(has_failed)


def _format_cells(result: Measurement, reference: Measurement | None) -> list[str]:
    """Return the cells of a result, with its time relative to the reference, which is lookalike."""
    return [
        f"{result.seconds:.2f}",
        f"{result.cpu_seconds:.2f}",
        f"{result.input_megabytes / result.seconds:.1f}" if result.input_megabytes else "",
        f"{result.peak_megabytes:.0f}",
        f"{result.seconds / reference.seconds:.2f}" if reference else "",
        result.result,
    ]


if __name__ == "__main__":
    sys.exit(main())
