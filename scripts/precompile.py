"""Update `core/precompiled.zip`, the kernels and automata that the most common jobs use.

Run this after changing a file that has a kernel, or a pattern that `core/regex` compiles.
"""

import argparse
import runpy
import tempfile
from pathlib import Path
from zipfile import ZIP_DEFLATED, ZipFile, ZipInfo

import polars as pl

import lookalike
from lookalike.core import cache

EXAMPLES = Path(__file__).parent.parent / "examples"
PORTABLE_PREFIXES = ("bitcode-", "automaton-")
# Each rule of the tokenizer applies to this text, and stop words do not identify its language.
IRREGULAR_TEXT = (
    "“Čaj’s” dan… Ж&amp; https://a.example/b @a@b.example a@b.example @a a.com +1 555 0100 123"
)


def run_common_jobs(directory: Path) -> None:
    """Train, predict and explain on the example files, which are written to `directory`."""
    runpy.run_path(str(EXAMPLES / "make_study.py"))["main"](directory)
    posts, model_path = directory / "posts.csv", directory / "model.lookalike"
    for target in "sport", ["sport", "age"]:
        fitted = lookalike.Profiler().fit(posts, labels=directory / "people.csv", target=target)
        fitted.save(model_path)
    examples = pl.read_csv(EXAMPLES / "posts.csv", columns=["author", "text"])
    texts = ["", *[IRREGULAR_TEXT] * 9]  # With an empty text, the models get a subset.
    irregular = pl.DataFrame({"author": list("abcdefghij"), "text": texts})
    pl.concat([examples, irregular]).write_json(directory / "posts.json")
    for profiler in lookalike.ready(), lookalike.load(model_path):
        profiler.predict(posts)
        profiler.predict(EXAMPLES / "posts.csv")
        profiler.predict(directory / "posts.json")
        profiler.explain(examples)


def collect_portable_entries() -> dict[str, bytes]:
    """Return the portable files, by name, that `run_common_jobs` adds to an empty cache."""
    with tempfile.TemporaryDirectory() as name:
        cache.iter_cache_directories = lambda: iter([Path(name, "cache")])
        run_common_jobs(Path(name))
        paths = sorted(Path(name, "cache").iterdir())
        return {p.name: p.read_bytes() for p in paths if p.name.startswith(PORTABLE_PREFIXES)}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("-o", "--output", type=Path, default=cache.PRECOMPILED_PATH)
    output_path = parser.parse_args().output
    entries = collect_portable_entries()
    with ZipFile(output_path, "w") as archive:
        for name, content in entries.items():
            archive.writestr(ZipInfo(name), content, ZIP_DEFLATED)


if __name__ == "__main__":
    main()
