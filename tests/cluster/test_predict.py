"""With a real scheduler and worker processes, all on loopback."""

import logging
import os
import signal
import socket
import subprocess
import sys

import dask.dataframe as dd
import polars as pl
import psutil
import pytest
from distributed import WorkerPlugin
from polars.testing import assert_frame_equal
from synthetic import generate_labeled_authors

import lookalike
from lookalike import LookalikeError, cluster
from lookalike.cluster import worker
from lookalike.cluster.connection import open_client
from lookalike.cluster.job import Job
from lookalike.cluster.partitions import merge_overviews, summarize_partition
from lookalike.io.options import ReadOptions

POSTS, LABELS = generate_labeled_authors()
EDGE_CASE_ROWS = [
    (" writer-0-001 ", "the same tea, again"),
    ("silent", ""),
    ("a", "RT @b: no"),
    (None, "x"),
]
SHUFFLED = (
    pl.concat([POSTS, pl.DataFrame(EDGE_CASE_ROWS, POSTS.schema, orient="row")])
    .sample(fraction=1, shuffle=True, seed=0)
    .with_columns(initial=pl.col("author").str.strip_chars().str.head(1), id=pl.int_range(pl.len()))
)
SHUFFLED = pl.concat([SHUFFLED, SHUFFLED.head(20)])  # posts that come twice, far apart


@pytest.fixture(scope="module")
def client():
    with open_client("local") as client:
        yield client


@pytest.fixture(scope="module")
def profiler():
    return lookalike.Profiler(settings={"prior": "none"}).fit(POSTS, labels=LABELS)


@pytest.fixture(scope="module")
def posts(tmp_path_factory):
    SHUFFLED.write_csv(path := tmp_path_factory.mktemp("cluster") / "posts.csv")
    return path


def test_predict_matches_local_profiles_and_summary(client, profiler, posts, caplog):
    with caplog.at_level(logging.INFO, "lookalike"):
        expected = profiler.predict(posts, keep="initial")
        profiles = cluster.predict(profiler, posts, client, share_bytes=8000, keep="initial")
    assert_frame_equal(profiles, expected)
    local, remote = [message for message in caplog.messages if message.startswith("Read ")][-2:]
    assert sorted(local.replace(".", " ").replace(";", "").split()) == sorted(
        remote.replace(".", " ").replace(";", "").split()
    )
    assert "repeated" in remote


def test_predict_shuffles_only_authors_that_span_partitions(client, profiler, tmp_path):
    SHUFFLED.sort("author").write_csv(path := tmp_path / "sorted.csv")
    profiles = cluster.predict(profiler, path, client, share_bytes=8000, keep="initial")
    assert_frame_equal(profiles, profiler.predict(path, keep="initial"))

    job = Job(ReadOptions(), bucket_count=1)
    frames = [pl.DataFrame({"author": list(ids), "text": "x"}) for ids in ("aab", "bc", "d")]
    partitions = [worker.read_dask_partition(*task, job) for task in enumerate(frames)]
    overview = merge_overviews(list(map(summarize_partition, partitions)))
    flags = [partition.flag_shared_rows(overview).tolist() for partition in partitions]
    assert flags == [[False, False, True], [True, False], [False]]


def test_worker_setup_imports_dask_dataframe_before_any_task():
    code = (
        "import sys; from lookalike.cluster.worker import WorkerSetup\n"
        "print('dask.dataframe' in sys.modules); WorkerSetup().setup(None)\n"
        "print('dask.dataframe.dask_expr' in sys.modules)"
    )
    output = subprocess.check_output([sys.executable, "-c", code], text=True)
    assert output.split() == ["False", "True"]


def test_predict_matches_local_profiles_for_dask_frame(client):
    frame = dd.from_pandas(SHUFFLED.to_pandas(), npartitions=5)
    ready = lookalike.ready()
    assert_frame_equal(cluster.predict(ready, frame, client), ready.predict(SHUFFLED))
    with pytest.raises(LookalikeError, match=r"lookalike\.cluster\.predict"):
        ready.predict(frame)


def test_predict_opens_no_input_on_client(client, profiler, posts, monkeypatch):
    monkeypatch.setattr("lookalike.io.sources._expand_path", None)
    monkeypatch.setattr(type(posts), "open", None)
    monkeypatch.chdir(posts.parent)
    assert len(cluster.predict(profiler, posts.name, client, share_bytes=30_000)) == 62


@pytest.mark.parametrize("step", ["read_partition", "predict_partition", "predict_bucket"])
def test_predict_recovers_from_killed_worker(client, profiler, posts, tmp_path, step):
    class Killer(WorkerPlugin):
        """Kills the first worker that starts its second task of that step."""

        def setup(self, worker):
            self.started = 0

        def transition(self, key, start, finish, **details):
            if finish == "executing" and step in str(key):
                self.started += 1
                if self.started == 2 and not (tmp_path / "killed").exists():
                    (tmp_path / "killed").touch()
                    os.kill(os.getpid(), signal.SIGKILL)

    client.register_plugin(Killer(), name="killer")
    try:
        profiles = cluster.predict(profiler, posts, client, share_bytes=3000)
    finally:
        client.unregister_worker_plugin("killer")
    assert (tmp_path / "killed").exists()
    assert "ImportError" not in str(client.get_worker_logs())
    assert_frame_equal(profiles, profiler.predict(posts))


def test_predict_forwards_worker_warnings_and_errors(client, profiler, tmp_path, caplog):
    (tmp_path / "posts.jsonl").write_text(POSTS.write_ndjson() + '{"author": "z", "te')
    LABELS.write_csv(tmp_path / "people.csv")
    assert len(cluster.predict(profiler, tmp_path, client)) == 60
    assert "cut off" in caplog.text
    assert "people.csv" in caplog.text
    with pytest.raises(LookalikeError, match=r"people\.csv.*text"):
        cluster.predict(profiler, tmp_path / "people.csv", client)
    with pytest.raises(LookalikeError, match="no such file"):
        cluster.predict(profiler, tmp_path / "absent.csv", client)


def test_local_cluster_uses_loopback_and_tls(client):
    processes = [psutil.Process(), *map(psutil.Process, client.run(os.getpid).values())]
    sockets = [item for process in processes for item in process.net_connections()]
    assert {item.laddr.ip for item in sockets if item.status == "LISTEN"} == {"127.0.0.1"}
    assert client.scheduler.address.startswith("tls://127.0.0.1:")


def test_predict_command_connects_to_scheduler_address(run, example_posts, tmp_path):
    from distributed import LocalCluster

    with LocalCluster(
        n_workers=1,
        threads_per_worker=2,
        host="127.0.0.1",
        dashboard_address=None,
        scheduler_kwargs={"dashboard_address": "127.0.0.1:0"},
        local_directory=tmp_path,
    ) as workers:
        outcome = run("predict", example_posts, "--cluster", workers.scheduler_address)
    assert (outcome.status, outcome.out) == (0, run("predict", example_posts).out)


def test_predict_command_reports_unreachable_scheduler(run, example_posts, tmp_path):
    with socket.socket() as closed:  # bound, so that it is ours, but not listening
        closed.bind(("127.0.0.1", 0))
        address = f"tcp://127.0.0.1:{closed.getsockname()[1]}"
        outcome = run("predict", example_posts, "--cluster", address, "-o", tmp_path / "out.csv")
    assert outcome.status == 2
    assert outcome.err.startswith(f"Error: No Dask scheduler answered at {address}")
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize("address", ["", "tcp://", "127.0.0.1:port", "pigeon://127.0.0.1:1"])
def test_predict_command_rejects_invalid_address(run, example_posts, address):
    outcome = run("predict", example_posts, "--cluster", address)
    assert outcome.status == 2
    assert "Set --cluster to" in outcome.err


def test_predict_rejects_in_memory_frame(profiler):
    with pytest.raises(LookalikeError, match=r"call profiler\.predict"):
        cluster.predict(profiler, POSTS, "local")


@pytest.mark.parametrize(
    ("name", "message"),
    [("labels", "reads no labels"), ("target", "reads no labels"), ("by", "by= does not apply")],
)
def test_predict_rejects_inapplicable_option(profiler, posts, name, message):
    with pytest.raises(LookalikeError, match=message):
        cluster.predict(profiler, posts, "local", **{name: "initial"})
