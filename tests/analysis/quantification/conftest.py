"""Fixtures of the audience tests."""

import pytest
from synthetic import generate_labeled_authors

import lookalike


@pytest.fixture(scope="module")
def profiler():
    """Return a model of `generate_labeled_authors(400)`."""
    posts, labels = generate_labeled_authors(400)
    return lookalike.Profiler().fit(posts, labels=labels)
