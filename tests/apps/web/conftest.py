"""A real server on a free loopback port, with a private model of the synthetic corpus."""

import os

import polars as pl
import pytest

import lookalike
from benchmarks.web import run_server


@pytest.fixture(scope="session")
def served_model(study, tmp_path_factory):
    path = tmp_path_factory.mktemp("served") / "drinks.lookalike"
    lookalike.Profiler(lookalike=False).fit(study.posts, labels=study.labels).save(path)
    return path


@pytest.fixture(scope="session")
def temporary_directory(tmp_path_factory):
    return tmp_path_factory.mktemp("temporary_directory")


@pytest.fixture(scope="session")
def server(served_model, temporary_directory):
    env = os.environ | {"TMPDIR": str(temporary_directory)}
    with run_server("-m", str(served_model), env=env) as server:
        yield server


@pytest.fixture
def client(server):
    with server.create_client() as client:
        yield client


@pytest.fixture(scope="session")
def forum_posts(study, tmp_path_factory):
    """The study's posts with 44 values of `forum`, 2 of `site` (one per author), and a `date`."""
    index = pl.int_range(pl.len())
    posts = pl.read_csv(study.posts).with_columns(
        forum=pl.format("forum {}", index % 44),
        site=pl.format("site {}", index // 6 % 4 // 2),
        date=pl.format("2024-0{}-15", index % 3 + 1),
    )
    posts.write_csv(path := tmp_path_factory.mktemp("forum") / "forum.csv")
    return path
