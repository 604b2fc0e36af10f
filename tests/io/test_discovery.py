"""Zipped directories, pipes, private tables, encodings and binary files."""

import io
import os
import random
import sys
import threading

import exports
import pytest
from exports import build_zip

from benchmarks.reader_inputs import WRITERS
from lookalike import LookalikeError, read_corpus
from lookalike.analysis.evaluation.scoring import score_files
from lookalike.io.options import ReadOptions

TABLE = "author,text\na,one\n"


@pytest.mark.parametrize(
    "name", ["csv.gz", "parquet", "xlsx", "text-files", "text-folders", "pan", "blogs", "facebook"]
)
def test_zip_is_read_like_its_directory(tmp_path, write_file, name):
    (directory := tmp_path / "study").mkdir()
    posts = read_corpus(write_file("a.csv", f"{TABLE}josé,two\n")).documents
    WRITERS[name](posts, directory)
    files = [path for path in directory.rglob("*") if path.is_file()]
    members = {path.relative_to(tmp_path).as_posix(): path.read_bytes() for path in files}
    corpus = read_corpus(write_file("all.zip", build_zip(members | {"__MACOSX/._a.txt": "x"})))
    assert corpus.documents.equals(posts)
    assert corpus.labels.equals(read_corpus(directory).labels)


def test_zip_supplies_pan_truth(write_file):
    members = {"a.xml": "<author><document>Hi</document></author>", "truth.txt": "a:::F:::18-24"}
    assert read_corpus(write_file("a.zip", build_zip(members))).labels["gender"][0] == "female"


@pytest.mark.parametrize(
    ("content", "expected"),
    [
        (TABLE.encode(), ("a", "one")),
        (build_zip({"essays/a.txt": "one"}), ("a", "one")),
        (b"Well, it rained all day here.", ("stdin", "Well, it rained all day here.")),
    ],
    ids=["CSV", "zip", "prose"],
)
def test_standard_input_can_be_read_twice(monkeypatch, read_rows, content, expected):
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(content)))
    assert read_rows("-") == read_rows("-") == [expected]


@pytest.mark.skipif(sys.platform == "win32", reason="needs /dev/fd")
def test_pipe_is_read(read_rows):
    read_end, write_end = os.pipe()
    with os.fdopen(write_end, "w") as pipe:
        pipe.write(exports.build_json_lines({"author": "a", "text": "one"}))
    with os.fdopen(read_end):
        assert read_rows(f"/dev/fd/{read_end}") == [("a", "one")]


@pytest.mark.parametrize(
    ("name", "header"),
    [
        ("direct_messages.csv", "author,text"),
        ("messages.csv", "author,text"),
        ("inbox/bo.csv", "author,text"),
        ("other.csv", "author,text,recipient"),
    ],
)
def test_private_table_is_read_only_if_named(write_directory, read_rows, user_log, name, header):
    directory = write_directory("study", {"posts.csv": TABLE, name: f"{header}\nb,private\n"})
    assert read_rows(directory) == [("a", "one")]
    assert "may be private" in user_log.text
    assert read_rows(directory / name) == [("b", "private")]


def test_directory_with_only_messages_is_read(write_directory, read_rows):
    files = {"messages.csv": TABLE, "people.csv": "author,age\na,30\n"}
    assert read_rows(write_directory("study", files)) == [("a", "one")]


@pytest.mark.parametrize(
    ("encoding", "text"),
    [
        ("utf-8", "\x1b[32mok\x1b[0m\x1b[32m"),
        ("utf-8", "é" * 9),
        ("utf-16-le", "Only plain words"),
        ("utf-16-le", "Сегодня идёт дождь"),
        ("mac_roman", "¿Qué harán mañana los niños? Aquí también está lloviendo"),
        ("cp1252", "¿Qué harán mañana los niños? Aquí también está lloviendo"),
    ],
)
def test_encoding_is_detected(write_file, encoding, text):
    path = write_file("a.csv", f"author,text\na,{text}\n".encode(encoding))
    assert read_corpus(path).documents.rows() == [("a", text)]


@pytest.mark.parametrize(
    ("start", "message"),
    [(b"\x89PNG\r\n", "a PNG image"), (b":\xa2eroots", "Bluesky"), (b"", "a binary file")],
)
def test_binary_file_is_named(write_file, start, message):
    with pytest.raises(LookalikeError, match=message):
        read_corpus(write_file("data", start + random.Random(0).randbytes(2000)))


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("ann_messages.csv", "author,text\nbo,secret"),
        ("mensajes_privados.csv", "author,text\nbo,secret"),
        ("a.csv", "author,text,dm_conversation_id\nbo,secret,1"),
        ("a.csv", "author,text,visibility\nbo,secret,private"),
        ("a.json", '{"Direct Messages": {"bo": [{"author": "bo", "text": "secret"}]}}'),
    ],
)
def test_private_rows_are_read_only_from_named_file(write_directory, read_rows, name, content):
    directory = write_directory("study", {"posts.csv": "author,text\nann,Mine", name: content})
    assert read_rows(directory) == [("ann", "Mine")]
    assert read_rows(directory / name) == [("bo", "secret")]


@pytest.mark.skipif(not hasattr(os, "mkfifo"), reason="needs named pipes")
def test_score_reads_named_pipe_once(tmp_path, write_file):
    profiles = write_file("profiles.csv", "author,pet\na,cat\nb,dog\n")
    os.mkfifo(pipe := tmp_path / "truth")
    scores = []
    reader = threading.Thread(
        target=lambda: scores.append(score_files(profiles, pipe, ReadOptions())), daemon=True
    )
    reader.start()
    pipe.write_text("author,pet\na,cat\nb,cat\n")
    reader.join(60)
    assert scores[0]["targets"]["pet"]["accuracy"]["value"] == 0.5
