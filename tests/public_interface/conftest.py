"""Fixtures for the tests that pin the documented interface.

These tests import only documented names. They assert that documented items are present, so an
addition does not fail them, but a rename or a removal does.
"""

import polars as pl
import pytest

import lookalike


@pytest.fixture(scope="session")
def forum_posts(study, tmp_path_factory):
    """Path of `study.posts` with the added columns `id`, `forum` and `person`."""
    path = tmp_path_factory.mktemp("public_interface") / "posts.csv"
    posts = pl.read_csv(study.posts).with_row_index("id")
    forum = pl.when(pl.col("author") < "writer-0-030").then(pl.lit("north"))
    posts.with_columns(forum=forum.otherwise(pl.lit("south")), person="author").write_csv(path)
    return path


@pytest.fixture(scope="session")
def model_path(study, tmp_path_factory):
    """Path of an `auto` model with the categorical target `drink` and the numeric target `age`."""
    path = tmp_path_factory.mktemp("public_interface") / "study.lookalike"
    profiler = lookalike.Profiler(settings={"prior": "none"})
    profiler.fit(study.posts, labels=study.labels).save(path)
    return path


@pytest.fixture(scope="session")
def assert_key_paths():
    """`assert_key_paths(document, "a.b c.0.d")` asserts that each dotted key path exists."""

    def assert_paths_exist(document, key_paths):
        for key_path in key_paths.split():
            value = document
            for key in key_path.split("."):
                if isinstance(value, list):
                    value = value[int(key)]
                else:
                    assert key in value, f"missing key {key!r} of {key_path}"
                    value = value[key]

    return assert_paths_exist
