"""Measurements other than a whole process's time: `python -m benchmarks.probes NAME [PATH]...`."""

import os
import sys
import time
import tomllib
from functools import partial
from importlib import metadata
from pathlib import Path

import polars as pl
from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

import lookalike
from benchmarks.api import measure_median_seconds, predict_with_peer
from benchmarks.runner import REPOSITORY

CALL_COUNT, ROUND_COUNT = 501, 3


def measure_call(posts_path: str, model_path: str | None = None) -> str:
    """Return the median time of `predict` on a frame, with the model or the ready models loaded."""
    profiler = lookalike.load(model_path) if model_path else lookalike.ready()
    call = partial(profiler.predict, pl.read_csv(posts_path, infer_schema=False))
    return f"{1000 * measure_median_seconds(call, CALL_COUNT):.1f} ms per call"


def measure_peer_call(posts_path: str, model_path: str) -> str:
    """Return the result of `measure_call` for fastText."""
    import fasttext

    posts = pl.read_csv(posts_path, infer_schema=False)
    call = partial(predict_with_peer, fasttext.load_model(model_path), posts)
    return f"{1000 * measure_median_seconds(call, CALL_COUNT):.1f} ms per call"


def measure_worker(posts_path: str, model_path: str) -> str:
    """Return the MB per CPU second of running Dask workers, and of `predict` in this process."""
    from lookalike import cluster
    from lookalike.cluster.connection import open_client

    profiler, megabytes = lookalike.load(model_path), Path(posts_path).stat().st_size / 1e6
    local_seconds = worker_seconds = 0.0
    with open_client("local") as client:
        cluster.predict(profiler, REPOSITORY / "examples/posts.csv", client)  # imports the package
        for _ in range(ROUND_COUNT):  # Alternating cancels most of the drift in the CPU's speed.
            start = time.process_time()
            profiler.predict(posts_path)
            local_seconds += time.process_time() - start
            start = sum(client.run(time.process_time).values())
            cluster.predict(profiler, posts_path, client)
            worker_seconds += sum(client.run(time.process_time).values()) - start
    local_rate, worker_rate = (ROUND_COUNT * megabytes / s for s in (local_seconds, worker_seconds))
    rates = f"{worker_rate:.0f} MB per CPU second against {local_rate:.0f} without Dask"
    return f"{rates} ({worker_rate / local_rate:.0%})"


def measure_installation() -> str:
    """Return the size of the package and its installed dependencies, without extras or bytecode."""
    project = tomllib.loads((REPOSITORY / "pyproject.toml").read_text())["project"]
    pending, names = list(map(Requirement, project["dependencies"])), set()
    paths = list(Path(lookalike.__file__).parent.rglob("*"))
    while pending:
        requirement = pending.pop()
        is_required = not requirement.marker or requirement.marker.evaluate({"extra": ""})
        if is_required and (name := canonicalize_name(requirement.name)) not in names:
            names.add(name)
            pending += map(Requirement, metadata.requires(name) or [])
            paths += [Path(file.locate()) for file in metadata.files(name) or []]
    files = [path for path in paths if path.is_file() and "__pycache__" not in path.parts]
    return f"{sum(map(os.path.getsize, files)) / 1e6:.0f} MB with {len(names)} dependencies"


PROBES = {
    "call": measure_call,
    "peer-call": measure_peer_call,
    "worker": measure_worker,
    "installation": measure_installation,
}

if __name__ == "__main__":
    print(PROBES[sys.argv[1]](*sys.argv[2:]))
