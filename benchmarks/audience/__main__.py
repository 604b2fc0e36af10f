"""Run the parts of the audience benchmark."""

import argparse
from pathlib import Path

from benchmarks.audience import groups, label_shift, labeled_sample
from benchmarks.inputs import InputStore
from benchmarks.runner import DEFAULT_WORK_DIRECTORY

PARTS = {
    "groups": groups.print_results,
    "label-shift": label_shift.print_results,
    "labeled-sample": labeled_sample.print_results,
}


def main() -> None:
    """Print the table of each requested part, or of all."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpora", type=Path, help="holds the corpora, extracted")
    parser.add_argument("parts", nargs="*", metavar="|".join(PARTS))
    parser.add_argument("--work", type=Path, default=DEFAULT_WORK_DIRECTORY)
    arguments = parser.parse_args()
    arguments.work.mkdir(parents=True, exist_ok=True)
    for name in arguments.parts or PARTS:
        PARTS[name](InputStore(arguments.corpora, arguments.work))


main()
