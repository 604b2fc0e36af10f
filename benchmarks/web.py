"""The speed of `lookalike serve`: `python -m benchmarks.web [POSTS.csv LABELS.csv]`.

Measures the latency of small requests, and a table of 100,000 authors. With a corpus, also compares
each job with the command, and measures small requests while a job runs.
"""

import argparse
import re
import statistics
import subprocess
import sys
import time
from collections.abc import Callable, Iterator, Mapping
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, NamedTuple

import httpx

EXAMPLE = Path(__file__).parent.parent / "examples" / "posts.csv"
COMMAND = [sys.executable, "-m", "lookalike"]
CLIENT_COUNT, REQUESTS_PER_CLIENT, TABLE_AUTHOR_COUNT = 20, 10, 100_000


class Server(NamedTuple):
    """A running server."""

    url: str
    token: str

    def create_client(self) -> httpx.Client:
        """Return an HTTP client that sends the token."""
        headers = {"authorization": f"Bearer {self.token}"}
        return httpx.Client(base_url=self.url, headers=headers, trust_env=False, timeout=600)


@contextmanager
def run_server(*arguments: str, env: Mapping[str, str] | None = None) -> Iterator[Server]:
    """Run `lookalike serve` on a free port until the block ends."""
    command = [*COMMAND, "serve", "--port", "0", "--no-browser", *arguments]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True, env=env) as process:
        try:
            output = ""
            for line in process.stderr:
                if match := re.search(r"(http://127\.0\.0\.1:\d+)/\?token=(\S+)", line):
                    break
                output += line
            else:
                raise RuntimeError(f"lookalike serve did not start:\n{output}")
            yield Server(*match.groups())
        finally:
            process.terminate()
            sys.stderr.write(process.stderr.read())


def wait_for_job(client: httpx.Client, response: httpx.Response) -> dict[str, Any]:
    """Return the final state of the job that `response` started."""
    assert response.status_code == 200, response.text
    while (job := client.get(f"/jobs/{response.json()['job']}").json())["state"] == "running":
        pass
    return job


def run_job(client: httpx.Client, path: str, files: Any = None, **fields: Any) -> str:
    """Submit a form, wait for its job, and return the URL of the record that it created."""
    job = wait_for_job(client, client.post(path, data=fields, files=files))
    assert job["state"] == "done", job
    return job["url"]


def upload_dataset(client: httpx.Client, posts: Path, labels: Path | None = None) -> str:
    """Upload a file and any labels table, and return the dataset's id."""
    url = run_job(client, "/datasets", {"files": (posts.name, posts.read_bytes())})
    if labels:
        run_job(client, url, {"labels_file": (labels.name, labels.read_bytes())})
    return url.rpartition("/")[2]


def measure_seconds(function: Callable[..., Any], *arguments: Any, **keywords: Any) -> float:
    """Return the wall time of one call."""
    start = time.perf_counter()
    function(*arguments, **keywords)
    return time.perf_counter() - start


def post_text(client: httpx.Client) -> None:
    """Predict for 300 words through the JSON endpoint."""
    body, headers = b" ".join(EXAMPLE.read_bytes().split()[:300]), {"content-type": "text/plain"}
    client.post("/api/profiles", content=body, headers=headers).raise_for_status()


def print_latencies(name: str, seconds: list[float]) -> None:
    """Print the median and the maximum in milliseconds."""
    print(f"{name}: median {statistics.median(seconds) * 1e3:.0f} ms, max {max(seconds) * 1e3:.0f}")


def measure_load(client: httpx.Client) -> None:
    """Print the latency of small requests from one client and from many."""
    for count in (1, CLIENT_COUNT):
        with ThreadPoolExecutor(count) as pool:
            requests = range(CLIENT_COUNT * REQUESTS_PER_CLIENT)
            seconds = list(pool.map(lambda _: measure_seconds(post_text, client), requests))
        print_latencies(f"300 words, {count} at once", seconds)


def measure_table(client: httpx.Client, directory: Path) -> None:
    """Print the latency of paging, searching and sorting a large table of profiles."""
    texts = [line.partition(",")[2] for line in EXAMPLE.read_text().splitlines()[1:]]
    rows = (f"a{index},{texts[index % len(texts)]}\n" for index in range(TABLE_AUTHOR_COUNT))
    (path := directory / "many.csv").write_text("author,text\n" + "".join(rows))
    url = run_job(client, "/tasks/predict", dataset=upload_dataset(client, path), model="default")
    for query in ("page=2000", "search=a999", "sort=-age", "sort=-gender", "sort=-author"):
        seconds = [measure_seconds(client.get, f"{url}?{query}") for _ in range(5)]
        print_latencies(f"{TABLE_AUTHOR_COUNT:,} authors, {query}", seconds)


def compare_jobs(client: httpx.Client, posts: Path, labels: Path, directory: Path) -> None:
    """Print the time of each task as a command and as a job, up to the download of its output."""
    print(f"upload and inspection: {measure_seconds(upload_dataset, client, posts):.1f} s")
    target = labels.read_text().partition("\n")[0].split(",")[1]
    fields = {"dataset": upload_dataset(client, posts, labels), "model": "default"}
    fields |= {"target": target, "lookalike": "on"}
    label_arguments = ["--labels", labels, "--target", target]
    for task, arguments, download in [
        ("predict", ["-o", "out.csv"], "profiles.csv"),
        ("audience", ["-o", "out.csv", "--report", "out.html"], "estimates.csv"),
        ("train", [*label_arguments, "-o", "out.lookalike"], "file"),
        ("evaluate", [*label_arguments, "--report", "out.html"], "metrics.csv"),
        ("analyze", [*label_arguments, "-o", "out.csv", "--report", "out.html"], "effects.csv"),
    ]:
        options = {"check": True, "capture_output": True, "cwd": directory}
        command = measure_seconds(subprocess.run, [*COMMAND, task, posts, *arguments], **options)
        start = time.perf_counter()
        client.get(f"{run_job(client, f'/tasks/{task}', **fields)}/{download}").raise_for_status()
        job = time.perf_counter() - start
        print(f"{task}: command {command:.1f} s, job {job:.1f} s, ratio {job / command:.2f}")
    with ThreadPoolExecutor(1) as pool:
        training, seconds = pool.submit(run_job, client, "/tasks/train", **fields), []
        while not training.done():
            seconds.append(measure_seconds(post_text, client))
    print_latencies("300 words during training", seconds)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpus", nargs="*", type=Path, help="the posts and the labels, as CSV")
    corpus = [path.resolve() for path in parser.parse_args().corpus]
    with run_server() as server, server.create_client() as client, TemporaryDirectory() as name:
        if corpus:
            compare_jobs(client, *corpus, Path(name))
        measure_load(client)
        measure_table(client, Path(name))


if __name__ == "__main__":
    main()
