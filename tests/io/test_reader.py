"""read_corpus and read_batches."""

import tempfile

import numpy as np
import pandas as pd
import polars as pl
import pytest

from lookalike import LookalikeError, read_corpus
from lookalike.io import spill
from lookalike.io.options import ReadOptions
from lookalike.io.reader import read_batches

POSTS = pl.DataFrame(
    {
        "author": ["b", "a", "b", "c", None, "b"],
        "text": ["one", "two", "three", " ", "nobody's", "four"],
        "lang": ["en-GB", "und", "nl", "NL", "en", "EN"],
        "forum": ["x", "x", "y", "x", "x", "y"],
        "wave": [1, 2, None, 3, 4, 1],
        "side": ["l", "r", "l", None, "r", "l"],
    }
)


def test_read_corpus_orders_authors_by_first_appearance(user_log):
    corpus = read_corpus(POSTS, keep="wave", by="forum", target="side")
    assert corpus.documents.rows() == [
        ("b", "one", "x"),
        ("b", "three", "y"),
        ("b", "four", "y"),
        ("a", "two", "x"),
    ]
    assert corpus.authors.rows() == [
        ("b", 3, 0, "en", None, "x"),
        ("a", 1, 1, None, None, "x"),
        ("c", 0, 3, "nl", None, "x"),
    ]
    assert corpus.kept.rows() == [("b", 1), ("a", 2), ("c", 3)]
    assert repr(corpus) == "<Corpus: 3 authors, 4 texts; labels: side>"
    assert "empty texts: 1; texts without an author: 1" in user_log.text


def test_corpus_take_reorders_documents_and_labels():
    subset = read_corpus(POSTS, target="side").take(np.array([2, 1, 0]))
    assert subset.documents["text"].to_list() == ["two", "one", "three", "four"]
    assert subset.labels.rows() == [("c", None), ("a", "r"), ("b", "l")]


def test_read_corpus_applies_options_to_corpus():
    corpus = read_corpus(POSTS, keep="wave", by="forum", target=["side", "wave:category"])
    assert read_corpus(corpus) is corpus
    updated = read_corpus(corpus, target="wave:number", lang="IT")
    assert updated.labels.rows() == [("b", 1.0), ("a", 2.0), ("c", 3.0)]
    assert updated.authors.equals(corpus.authors.with_columns(language=pl.lit("it")))
    assert updated.documents.equals(corpus.documents)
    assert updated.kept.equals(corpus.kept)


def test_read_corpus_reads_pandas_frame():
    frame = pd.DataFrame(
        {
            "text": ["one\ud83d", np.nan, ["two", "three"]],
            "age": pd.array([20, None, 31], dtype="Int64"),
            "code": pd.Categorical([1, 2, 3]),
        },
        index=pd.Index([17.0, 18.0, 19.0], name="user"),
    )
    corpus = read_corpus(frame, target=["age:number", "code"])
    assert corpus.documents.rows() == [("17", "one"), ("19", "two"), ("19", "three")]
    assert corpus.labels.rows() == [("17", 20.0, "1"), ("18", None, "2"), ("19", 31.0, "3")]


def test_read_corpus_reads_globs_directories_and_lists(write_file, tmp_path, user_log):
    first = write_file("in/a[1].csv", "author,text\na,one\n")
    POSTS[:1].write_parquet(tmp_path / "in" / "b[2].parquet")
    write_file("in/._a.csv", b"\x00\x05")
    for source in (first.parent, f"{first.parent}/*", [first, first.parent]):
        assert read_corpus(source).documents.rows() == [("a", "one"), ("b", "one")]
    write_file("in/people.csv", "author,age\na,30\n")
    assert len(read_corpus(first.parent)) == 2
    assert "for lack of a text column" in user_log.text


@pytest.mark.parametrize(
    ("source", "options", "message"),
    [
        ("no such.csv", {}, "no such file"),
        ([], {}, "No input"),
        (7, {}, "Cannot read"),
        (POSTS, {"keep": "forum"}, "author 'b' has more than one value for 'forum'"),
        (POSTS, {"by": "topic"}, "no column 'topic' for by=.*'forum'"),
        (POSTS, {"lang": "Klingon"}, "not a language code"),
        (POSTS, {"author_column": "text"}, "both the author and the text"),
    ],
)
def test_read_corpus_rejects_invalid_input(source, options, message):
    with pytest.raises(LookalikeError, match=message):
        read_corpus(source, **options)


@pytest.fixture
def interleaved_frames(tmp_path, monkeypatch):
    """Frames of 40 authors with interleaved rows, which exceed the patched memory limit."""
    monkeypatch.setattr(spill, "MAX_PARTITION_BYTES", 4_000)
    monkeypatch.setattr(spill, "_FLUSH_BYTES", 1_000)
    monkeypatch.setattr(spill, "_BUCKET_COUNT", 4)
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path))
    rows = [(f"a{row * 7 % 40}{' ' * (row % 3)}", f"text {row}", row % 2) for row in range(400)]
    return list(pl.DataFrame(rows, ["author", "text", "side"], orient="row").iter_slices(50))


def test_read_batches_keeps_authors_whole_when_spilling(interleaved_frames, tmp_path):
    batches = []
    for batch in read_batches(interleaved_frames, ReadOptions(target="side"), batch_bytes=200):
        assert {directory.stat().st_mode & 0o777 for directory in tmp_path.iterdir()} == {0o700}
        batches.append(batch)
    assert not list(tmp_path.iterdir())
    assert max(batch.documents["text"].str.len_bytes().sum() for batch in batches) < 300
    authors = pl.concat(batch.authors.hstack(batch.labels[:, 1:]) for batch in batches)
    assert authors.sort("position").select("author", "documents", "side").rows() == [
        (f"a{row * 7 % 40}", 10, str(row % 2)) for row in range(40)
    ]
    texts = pl.concat(batch.documents for batch in batches).filter(author="a0")["text"]
    assert texts.to_list() == [f"text {row}" for row in range(0, 400, 40)]


def test_read_batches_removes_spill_files_on_error(interleaved_frames, tmp_path):
    with pytest.raises(LookalikeError) as caught:
        list(read_batches(interleaved_frames, ReadOptions(keep="text")))
    assert "more than one value" in str(caught.value)
    assert not list(tmp_path.iterdir())
