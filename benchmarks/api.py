"""Time the Python API on frames, with the model loaded: `python -m benchmarks.api CORPORA`.

It uses the models that the cases `train-pan17`, `train-przybyla` and `train-pimas` write.
"""

import argparse
import logging
import os
import statistics
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import polars as pl

import lookalike
from benchmarks.cases import LOOKALIKE
from benchmarks.inputs import InputStore
from benchmarks.runner import DEFAULT_WORK_DIRECTORY, BenchmarkRunner

MODELS = {"train-pan17": "pan17", "train-przybyla": "pan15", "train-pimas": "pan16"}
RUN_COUNTS = {"one-author.csv": 51, "30mb.csv": 3, "300mb.csv": 1}
ROW_FORMAT = "{:<15} {:<26} {:>10} {:>16}"


def measure_median_seconds(call: Callable[[], object], run_count: int) -> float:
    """Return the median wall time of run_count calls."""
    times = []
    for _ in range(run_count):
        start = time.perf_counter()
        call()
        times.append(time.perf_counter() - start)
    return statistics.median(times)


def predict_with_peer(model: Any, posts: pl.DataFrame) -> object:
    """Return the fastText model's prediction for each author of `posts`."""
    from benchmarks.peers.fast_text import format_lines

    texts = posts.group_by("author").agg(pl.col("text").str.join(" "))["text"]
    return model.predict(format_lines(texts))


def main() -> None:
    import fasttext

    parser = argparse.ArgumentParser(prog="python -m benchmarks.api", description=__doc__)
    parser.add_argument("corpora", type=Path)
    parser.add_argument("--work", type=Path, default=DEFAULT_WORK_DIRECTORY)
    arguments = parser.parse_args()
    logging.disable(logging.WARNING)
    corpora, work = arguments.corpora.resolve(), arguments.work.resolve()
    inputs, runner = InputStore(corpora, work), BenchmarkRunner(corpora, work)
    runner.ensure_output("train-pan17", "fasttext")
    peer = fasttext.load_model(str(work / "fasttext" / "pan17.model"))
    os.environ["LOOKALIKE_HOME"] = str(inputs.get_path("lexicon-home"))

    calls: dict[str, Callable[[pl.DataFrame], object]] = {
        "ready predict": lookalike.ready().predict,
        "ready audience": lookalike.ready().audience,
    }
    for case, name in MODELS.items():
        runner.ensure_output(case, LOOKALIKE)
        profiler = lookalike.load(work / LOOKALIKE / f"{name}.model")
        calls[f"{profiler.config.method} predict"] = profiler.predict

    print(ROW_FORMAT.format("input", "call", "seconds", "fastText / ours"))
    for input_name, run_count in RUN_COUNTS.items():
        posts = inputs.read_table(input_name)
        peer_seconds = measure_median_seconds(partial(predict_with_peer, peer, posts), run_count)
        for name, call in calls.items():
            seconds = measure_median_seconds(partial(call, posts), run_count)
            cells = f"{seconds:.4f}", f"{peer_seconds / seconds:.2f}"
            print(ROW_FORMAT.format(input_name, name, *cells), flush=True)


if __name__ == "__main__":
    main()
