"""Which label columns are targets by default."""

import numpy as np
import polars as pl
import pytest

from lookalike import read_corpus
from lookalike.io.options import ReadOptions
from lookalike.io.reader import read_labels


def list_default_targets(name, generate_cell, row_count):
    rng = np.random.default_rng(0)
    cells = [str(generate_cell(index, rng)) for index in range(row_count)]
    table = pl.DataFrame({"author": [f"a{index}" for index in range(row_count)], name: cells})
    return read_labels(table).columns[1:]


@pytest.mark.parametrize("row_count", [12, 400])
@pytest.mark.parametrize(
    ("name", "generate_cell"),
    [
        ("Q1", lambda i, rng: f"person{i // 4}@example.org"),
        ("Q2", lambda i, rng: f"07700 900{i:03}"),
        ("Q3", lambda i, rng: f"+4477009{i:05}"),
        ("Q4", lambda i, rng: 7700900001 + 37 * i),
        ("Q5", lambda i, rng: f"{rng.integers(10**7, 10**8)}.0"),
        ("Q6", lambda i, rng: rng.bytes(6).hex()),
        ("Q7", lambda i, rng: f"{i:04}"),
        ("Q8", lambda i, rng: f"I liked part {i} of the study" if i % 2 else "none"),
        ("Q9", lambda i, rng: f"{i} High Street"),
        ("FirstName", lambda i, rng: f"Name{i % 60 // 2 if i < 12 else i % 60}"),
        ("student_id", lambda i, rng: i + 1),
        ("Record No.", lambda i, rng: 100 + i),
        ("StartDate", lambda i, rng: 44_000 + i),  # a spreadsheet's date serial number
        ("ZIP code", lambda i, rng: rng.integers(10_000, 99_999)),
        ("LocationLatitude", lambda i, rng: rng.uniform(50, 55)),
    ],
)
def test_read_labels_excludes_identifiers(name, generate_cell, row_count, user_log):
    assert list_default_targets(name, generate_cell, row_count) == []
    assert repr(name) in user_log.text


@pytest.mark.parametrize("row_count", [12, 400])
@pytest.mark.parametrize(
    ("name", "generate_cell"),
    [
        ("income", lambda i, rng: rng.integers(2_000_000, 9_000_000)),
        ("Q1", lambda i, rng: int(rng.lognormal(10.5, 0.8))),
        ("Q2", lambda i, rng: rng.normal()),
        ("Q3", lambda i, rng: ["10000-19999", "20000-29999", "30000-39999"][i % 3]),
        ("age", lambda i, rng: 18 + i % 60),
        ("minutes_on_phone", lambda i, rng: 10 + i),
        ("party_name", lambda i, rng: ["red", "green", "blue"][i % 3]),
        ("phone", lambda i, rng: ["Android", "iPhone"][i % 2]),
    ],
)
def test_read_labels_keeps_measurements_and_classes(name, generate_cell, row_count):
    assert list_default_targets(name, generate_cell, row_count) == [name]


def test_read_labels_reads_requested_identifier():
    table = pl.DataFrame({"author": list("abc"), "zip": ["10115", "20095", "80331"]})
    assert read_labels(table, ReadOptions(target="zip:category")).equals(table)


def test_all_labels_has_usable_columns_whichever_are_targets():
    posts = pl.DataFrame({"author": list("cba"), "text": "hello"})
    labels = pl.DataFrame(
        {
            "author": list("abc"),
            "sex": list("ffm"),
            "rating": [1, 2, 3],
            "email": [f"{name}@example.org" for name in "abc"],
            "invalid": ["1.5", "2.5", "many"],
            "nested": [[1], [2], [3]],
        }
    )
    corpus = read_corpus(posts, labels=labels, target="sex")
    assert corpus.labels.columns == ["author", "sex"]
    assert corpus.take(np.array([2, 0])).all_labels.rows() == [("a", "f", 1), ("c", "m", 3)]
    assert read_corpus(corpus, lang="en").all_labels.equals(corpus.all_labels)
