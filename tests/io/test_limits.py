"""Input size limits, and safe handling of XML entities and archive paths."""

import gzip
import io

import exports
import pytest
import xlsxwriter

from lookalike import LookalikeError, read_corpus
from lookalike.io import limits

LONG_TEXT = "word " * 1000


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("a.csv", f"author,text\na,{LONG_TEXT}\n"),
        ("a.csv", f'author,text\na,"{LONG_TEXT}'),
        ("a.jsonl", exports.build_json_lines({"author": "a", "text": LONG_TEXT})),
        ("a.txt", LONG_TEXT),
        ("a.xml", f"<author><document>{LONG_TEXT}</document></author>"),
    ],
    ids=["csv", "open quote", "json", "text", "xml"],
)
def test_read_corpus_rejects_oversized_document(write_file, monkeypatch, name, content):
    monkeypatch.setattr(limits, "MAX_DOCUMENT_BYTES", 1000)
    with pytest.raises(LookalikeError, match="larger than the limit"):
        read_corpus(write_file(name, content))


def test_read_corpus_rejects_oversized_archive_member(write_file, monkeypatch):
    monkeypatch.setattr(limits, "MAX_FILE_BYTES", 300)
    with pytest.raises(
        LookalikeError, match=r"tweets.*\.js: a JSON value is larger than the limit"
    ):
        read_corpus(write_file("x.zip", exports.build_zip(exports.X_ARCHIVE)))


def test_read_corpus_rejects_excessive_compression_ratio(write_file, monkeypatch):
    monkeypatch.setattr(limits, "MAX_DOCUMENT_BYTES", 1000)
    monkeypatch.setattr(limits, "MAX_COMPRESSION_RATIO", 10)
    table = "author,text\n" + "a,b\n" * 10_000
    for path in (
        write_file("a.csv.gz", gzip.compress(table.encode())),
        write_file("a.zip", exports.build_zip({"a.csv": table})),
    ):
        with pytest.raises(LookalikeError, match="limit of 10 times its size"):
            read_corpus(path)


def build_nested_json(depth):
    return '{"author": "a", "text": "hi", "x": ' + "[" * depth + "]" * depth + "}\n"


def build_nested_xml(depth):
    return f"<author><document>{'<b>' * depth}hi{'</b>' * depth}</document></author>"


@pytest.mark.parametrize(
    ("name", "build_content"), [("a.jsonl", build_nested_json), ("a.xml", build_nested_xml)]
)
def test_read_corpus_rejects_excessive_nesting(write_file, name, build_content):
    assert read_corpus(write_file(name, build_content(200))).documents.rows() == [("a", "hi")]
    with pytest.raises(LookalikeError, match="nested deeper than the limit"):
        read_corpus(write_file(name, build_content(1_000_000)))


def test_read_corpus_rejects_sheet_with_too_many_cells(write_file):
    content = io.BytesIO()
    with xlsxwriter.Workbook(content) as book:
        sheet = book.add_worksheet()
        sheet.write_row(0, 0, ["author", "text"])
        sheet.write("XFD1048576", "stray")
    with pytest.raises(LookalikeError, match="limit of 50,000,000 cells"):
        read_corpus(write_file("a.xlsx", content.getvalue()))


@pytest.mark.parametrize("definition", ['"laugh"', 'SYSTEM "{uri}"'])
def test_read_corpus_rejects_xml_entities(write_file, definition):
    definition = definition.format(uri=write_file("private.dat", "secret").as_uri())
    content = (
        f"<!DOCTYPE author [<!ENTITY e {definition}>]><author><document>&e;</document></author>"
    )
    with pytest.raises(LookalikeError, match="never expanded"):
        read_corpus(write_file("a.xml", content))


def test_read_corpus_extracts_no_archive_member(write_file, tmp_path):
    members = {f"../../{name}": text for name, text in exports.X_ARCHIVE.items()}
    path = write_file("a/b/x.zip", exports.build_zip(members))
    assert len(read_corpus(path)) == 1
    assert [entry for entry in tmp_path.rglob("*") if entry.is_file()] == [path]
