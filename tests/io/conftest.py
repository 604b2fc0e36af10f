import logging

import pytest

from lookalike import read_corpus
from lookalike.text.cleaning import clean_documents


@pytest.fixture
def write_file(tmp_path):
    """`write_file("posts.csv", content)` writes text or bytes unchanged, and returns the path."""

    def write(name, content):
        path = tmp_path / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return path

    return write


@pytest.fixture
def write_directory(write_file, tmp_path):
    """`write_directory("essays", {"p01.txt": content})` writes files, and returns the directory."""

    def write(name, members):
        for member, content in members.items():
            write_file(f"{name}/{member}", content)
        return tmp_path / name

    return write


@pytest.fixture
def user_log(caplog, monkeypatch):
    """`user_log.text` has the informational messages and warnings that were sent to the user."""
    monkeypatch.setattr(logging.getLogger("lookalike"), "propagate", True)
    caplog.set_level(logging.INFO, "lookalike")
    return caplog


@pytest.fixture
def read_rows():
    """`read_rows(source, **options)` returns the documents as tuples, with cleaned texts."""

    def read(source, **options):
        documents = read_corpus(source, **options).documents
        return documents.with_columns(clean_documents(documents["text"])).rows()

    return read
