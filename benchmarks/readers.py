"""Time each reader against CSV, on the same texts: `python -m benchmarks.readers CORPUS`.

As in `runner.py`, this process imports no data library, since its children inherit its peak memory.
"""

import argparse
from pathlib import Path

from benchmarks.runner import DEFAULT_WORK_DIRECTORY, ProcessRun, run_python

INPUTS = ["-m", "benchmarks.reader_inputs"]
# Discards each frame, so that the peak memory is the reader's alone.
READ_SCRIPT = """
import collections, sys
from lookalike.io.reader import ReadOptions, ReadStatistics, find_sources, read_rows
arguments = ReadOptions(), ReadStatistics()
collections.deque(read_rows(find_sources(sys.argv[1], *arguments), *arguments), maxlen=0)
"""


def ensure_input(name: str, corpus: Path, megabytes: float, work: Path) -> Path:
    """Return the directory of the posts in format `name`, writing it if it is absent."""
    directory = work.absolute() / f"{corpus.resolve().name}-{megabytes:g}-{name}"
    if not directory.exists():
        run_python([*INPUTS, str(corpus.absolute()), name, str(megabytes), str(directory)])
    return directory


def run_predict(directory: Path, repeat_count: int) -> ProcessRun:
    """Return the fastest of several runs of `lookalike predict` on a directory."""
    output = directory.with_name("profiles.csv")
    arguments = ["-m", "lookalike", "predict", str(directory), "-o", str(output)]
    return min(run_python(arguments) for _ in range(repeat_count))


def main(arguments: list[str] | None = None) -> None:
    """Print a Markdown table with a row per format."""
    names = run_python(INPUTS).stdout.decode().split()
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpus", type=Path, help="the source of the texts, such as pan17/en")
    parser.add_argument("formats", nargs="*", help=f"by default, all: {', '.join(names)}")
    parser.add_argument("--megabytes", type=float, default=100, help="of text, not of the files")
    parser.add_argument("--repeats", type=int, default=2)
    parser.add_argument(
        "--work", type=Path, default=DEFAULT_WORK_DIRECTORY / "readers", help="caches the inputs"
    )
    options = parser.parse_intermixed_args(arguments)
    if unknown := set(options.formats) - set(names):
        parser.error(f"unknown formats: {', '.join(unknown)}")

    print("| format | files | `predict` | its time / CSV's | its memory | memory of reading |")
    print("|---|---|---|---|---|---|")
    runs = {}
    for name in dict.fromkeys(["csv", *(options.formats or names)]):
        directory = ensure_input(name, options.corpus, options.megabytes, options.work)
        file_bytes = sum(path.stat().st_size for path in directory.rglob("*") if path.is_file())
        reading = run_python(["-c", READ_SCRIPT, str(directory)])
        # Every ratio depends on the time of CSV, which therefore gets two more runs.
        run = runs[name] = run_predict(directory, options.repeats + 2 * (name == "csv"))
        print(
            f"| `{name}` | {file_bytes / 1e6:.0f} MB | {run.seconds:.1f} s"
            f" | {run.seconds / runs['csv'].seconds:.1f} | {run.peak_megabytes:.0f} MB"
            f" | {reading.peak_megabytes:.0f} MB |",
            flush=True,
        )


if __name__ == "__main__":
    main()
