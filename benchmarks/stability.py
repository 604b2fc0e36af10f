"""How much a small corpus's metrics vary with the seed, and how often random labels pass.

Run it as `python -m benchmarks.stability CORPORA`, on extracted corpora.
"""

import argparse
import logging
from pathlib import Path

import numpy as np
import polars as pl

import lookalike

CORPUS_NAMES = ("worry", "persuasion", "wassa21")
AUTHOR_COUNT = 150
# The random columns that one model is trained on, by kind.
COLUMN_COUNTS = {"binary": 15, "ternary": 4, "numeric": 25}


def read_sample(directory: Path) -> tuple[pl.DataFrame, pl.DataFrame]:
    """Return the posts and the labels of `AUTHOR_COUNT` random authors."""
    posts, labels = (
        pl.read_csv(directory / name, schema_overrides={"author": pl.String})
        for name in ("posts.csv", "labels.csv")
    )
    labels = labels.sample(AUTHOR_COUNT, seed=1)
    return posts.join(labels, on="author", how="semi"), labels


def report_seed_ranges(name: str, posts: pl.DataFrame, labels: pl.DataFrame, count: int) -> None:
    """Print the range of gender accuracy and of age correlation over `count` seeds."""
    corpus = lookalike.read_corpus(posts, labels=labels, target=["gender", "age"])
    by_command = {
        "train": [lookalike.Profiler(seed=s).fit(corpus).model.validation for s in range(count)],
        "evaluate": [lookalike.evaluate(corpus, seed=seed).scores for seed in range(count)],
    }
    for command, results in by_command.items():
        for target, metric in (("gender", "accuracy"), ("age", "r")):
            values = [each["new_people"]["targets"][target][metric]["value"] for each in results]
            print(f"{name}, {command}: {target} {metric} has range {np.ptp(values):.3f}")


def count_passing_columns(posts: pl.DataFrame, authors: pl.Series, seed: int) -> dict[str, int]:
    """Return, by kind, how many random label columns pass the baseline test of `train`."""
    rng, size = np.random.default_rng(seed), len(authors)
    columns = {
        f"{kind} {index}": rng.normal(size=size)
        if kind == "numeric"
        else rng.choice(list("ab" if kind == "binary" else "abc"), size)
        for kind, count in COLUMN_COUNTS.items()
        for index in range(count)
    }
    labels = pl.DataFrame({"author": authors, **columns})
    model = lookalike.Profiler(seed=seed).fit(posts, labels=labels).model
    passing = {target.name for target in model.targets} - set(model.find_weak_targets())
    return {kind: sum(name.startswith(kind) for name in passing) for kind in COLUMN_COUNTS}


def main() -> None:
    """Print both measurements."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpora", type=Path, help=f"holds {', '.join(CORPUS_NAMES)}")
    parser.add_argument("--seeds", type=int, default=4, help="seeds per corpus; 0 for none")
    parser.add_argument("--rounds", type=int, default=23, help="models of 44 random columns")
    arguments = parser.parse_args()
    logging.disable(logging.WARNING)
    samples = [read_sample(arguments.corpora / name / "en") for name in CORPUS_NAMES]
    for name, sample in zip(CORPUS_NAMES, samples if arguments.seeds else [], strict=False):
        report_seed_ranges(name, *sample, arguments.seeds)
    totals = dict.fromkeys(COLUMN_COUNTS, 0)
    for index in range(arguments.rounds):
        posts, labels = samples[index % len(samples)]
        for kind, count in count_passing_columns(posts, labels["author"], index).items():
            totals[kind] += count
        tested = {kind: count * (index + 1) for kind, count in COLUMN_COUNTS.items()}
        print(f"random columns that pass: {totals} of {tested}", flush=True)


if __name__ == "__main__":
    main()
