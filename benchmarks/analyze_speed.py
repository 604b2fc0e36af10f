"""Speed of `analyze` on the blogs, beside `train`, a statsmodels loop and optionally DLATK.

Run `python -m benchmarks.analyze_speed CORPORA_DIRECTORY [--dlatk PYTHON]`. DLATK pins old
libraries, so PYTHON is the interpreter of a separate environment that has it.
"""

import argparse
import os
import sqlite3
import subprocess
import sys
import tempfile
import time
from contextlib import closing
from pathlib import Path

import numpy as np
import polars as pl

from benchmarks.inputs import InputStore
from benchmarks.runner import DEFAULT_WORK_DIRECTORY

TARGETS, COVARIATES = ("gender", "age"), ("log_posts", "log_id")
# DLATK runs on every nth author.
DLATK_AUTHOR_STEP = 300
LOOP_FEATURE_COUNT = 300


def run_timed(name: str, commands: list[list[object]]) -> float:
    """Run `commands` in turn, print their wall time, CPU time and peak memory; return CPU time."""
    start, cpu_seconds, peak_kilobytes = time.perf_counter(), 0.0, 0
    for command in commands:
        with tempfile.TemporaryFile() as log:
            process = subprocess.Popen(list(map(str, command)), stdout=log, stderr=log)
            _, status, usage = os.wait4(process.pid, 0)
            if status:
                log.seek(0)
                sys.exit(log.read().decode(errors="replace")[-3000:])
        cpu_seconds += usage.ru_utime + usage.ru_stime
        peak_kilobytes = max(peak_kilobytes, usage.ru_maxrss)
    seconds, megabytes = time.perf_counter() - start, peak_kilobytes * 1.024e-3
    print(f"{name}: {seconds:.1f} s, {cpu_seconds:.1f} CPU s, {megabytes:.0f} MB", flush=True)
    return cpu_seconds


def build_command(name: str, posts: Path, labels: Path, output: Path) -> list[object]:
    """Return the lookalike command `analyze` or `train`."""
    options = ["--target=gender", "--target=age:number"]
    options += [f"--covariate={covariate}" for covariate in COVARIATES if name == "analyze"]
    return [
        sys.executable,
        "-m",
        "lookalike",
        name,
        posts,
        "--labels",
        labels,
        "-o",
        output,
        *options,
    ]


def write_labels(inputs: InputStore, path: Path) -> None:
    """Write the blogs' labels with two covariates: the log post count and the log account id."""
    counts = pl.scan_csv(inputs.get_path("blogs.csv"), infer_schema=False).group_by("author").len()
    labels = inputs.read_table("blogs-labels.csv").join(
        counts.collect(engine="streaming"), "author"
    )
    log_id = pl.col("author").cast(pl.Float64).log()
    labels.select("author", *TARGETS, log_posts=pl.col("len").log(), log_id=log_id).write_csv(path)


def time_statsmodels_loop(labels: Path, effects: Path) -> float:
    """Return the CPU seconds of one least squares fit per row of `effects`, from a sample of fits.

    The time does not depend on a feature's values, so they are random and need no extraction.
    """
    import statsmodels.api as sm

    columns = pl.read_csv(labels).select("age", *COVARIATES).to_numpy()
    features = np.random.default_rng(0).random((LOOP_FEATURE_COUNT, len(columns)))
    start = time.process_time()
    for feature in features:
        design = np.column_stack([feature, np.ones(len(columns)), columns[:, 1:]])
        _ = sm.OLS(columns[:, 0], design).fit().pvalues
    test_count = len(pl.read_parquet(effects))
    seconds = (time.process_time() - start) / LOOP_FEATURE_COUNT * test_count
    print(f"statsmodels loop, extrapolated to {test_count:,} tests: {seconds:.0f} CPU s")
    return seconds


def compare_with_dlatk(python: Path, posts: Path, labels: Path, directory: Path) -> None:
    """Time both programs from stored texts to tested n-grams, on a sample of the authors."""
    people = pl.read_csv(labels).sort("author").gather_every(DLATK_AUTHOR_STEP)
    texts = pl.read_csv(posts).join(people.select("author"), "author")
    people.write_csv(labels := directory / "sample-labels.csv")
    texts.write_csv(posts := directory / "sample.csv")
    with closing(sqlite3.connect(directory / "blogs.db")) as database, database:
        database.execute(
            "CREATE TABLE msgs (message_id INTEGER PRIMARY KEY, user_id INT, message TEXT)"
        )
        database.executemany(
            "INSERT INTO msgs VALUES (?, ?, ?)", texts.with_row_index().iter_rows()
        )
        database.execute("CREATE INDEX by_user ON msgs (user_id)")
        columns = ", ".join(f"{name} REAL" for name in (*TARGETS, *COVARIATES))
        database.execute(f"CREATE TABLE outcomes (user_id INTEGER PRIMARY KEY, {columns})")
        rows = people.with_columns(pl.col("gender") == "male").iter_rows()
        database.executemany("INSERT INTO outcomes VALUES (?, ?, ?, ?, ?)", rows)
    base = [
        python,
        python.with_name("dlatkInterface.py"),
        "-e",
        "sqlite",
        "-d",
        directory / "blogs",
    ]
    base += ["-t", "msgs", "-c", "user_id", "--group_freq_thresh", 1]
    table, proportion = "feat$1to3gram$msgs$user_id", round(5 / len(people), 3)
    extract = [*base, "--add_ngrams", "-n", 1, 2, 3, "--combine_feat_tables", "1to3gram"]
    select = [*base, "-f", table, "--feat_occ_filter", "--set_p_occ", proportion]
    correlate = [*base, "-f", f"{table}${proportion}".replace(".", "_"), "--correlate", "--csv"]
    correlate += ["--outcome_table", "outcomes", "--outcomes", *TARGETS, "--controls", *COVARIATES]
    correlate += ["--output_name", directory / "dlatk"]
    command = build_command("analyze", posts, labels, directory / "sample.parquet")
    ours = run_timed(f"analyze, {len(people)} authors", [command])
    peer = run_timed(f"DLATK, {len(people)} authors", [extract, select, correlate])
    print(f"DLATK's CPU time over ours: {peer / ours:.1f}")


def main() -> None:
    """Parse the arguments, and print each measurement."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpora", type=Path, help="holds blogs, as .tar.xz or extracted")
    parser.add_argument("--work", type=Path, default=DEFAULT_WORK_DIRECTORY)
    parser.add_argument("--dlatk", type=Path, metavar="PYTHON")
    arguments = parser.parse_args()
    arguments.work.mkdir(parents=True, exist_ok=True)
    # A child's peak memory starts at its parent's, so a subprocess generates the large input.
    generate = ["-m", "benchmarks.inputs", arguments.corpora, arguments.work, "blogs.csv"]
    subprocess.run([sys.executable, *generate, "blogs-labels.csv"], check=True)
    inputs = InputStore(arguments.corpora, arguments.work)
    with tempfile.TemporaryDirectory() as name:
        directory, posts = Path(name), inputs.get_path("blogs.csv")
        write_labels(inputs, labels := directory / "labels.csv")
        effects = directory / "effects.parquet"
        ours = run_timed("analyze", [build_command("analyze", posts, labels, effects)])
        train = build_command(
            "train", posts, inputs.get_path("blogs-labels.csv"), directory / "model"
        )
        print(f"train's CPU time over ours: {run_timed('train', [train]) / ours:.2f}")
        print(f"the loop's CPU time over ours: {time_statsmodels_loop(labels, effects) / ours:.1f}")
        if arguments.dlatk:
            compare_with_dlatk(arguments.dlatk, posts, labels, directory)


if __name__ == "__main__":
    main()
