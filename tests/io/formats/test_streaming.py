"""Inputs that are read in pages or in batches give the same rows as when they are read whole."""

import io
import json
import random
from functools import partial

import exports
import openpyxl
import polars as pl
import pytest
import xlsxwriter
from exports import build_zip

from lookalike import LookalikeError, read_corpus
from lookalike.io import archives
from lookalike.io.formats import blogs, excel, pan
from lookalike.io.formats.json_scanning import convert_rows_to_lines, extract_rows
from lookalike.io.streams import iter_file_blocks

REDDIT_HEADER = "id,permalink,date,subreddit,body\n"


@pytest.fixture
def small_blocks(monkeypatch):
    """Split every file and archive member into blocks of a few hundred bytes."""
    monkeypatch.setattr(archives, "CHUNK_BYTES", 300)
    monkeypatch.setattr(excel, "_MAX_WHOLE_BYTES", 0)
    for module in (blogs, pan):
        monkeypatch.setattr(module, "iter_file_blocks", partial(iter_file_blocks, block_bytes=97))


@pytest.mark.parametrize("seed", range(10))
def test_extract_rows_returns_objects_under_path(seed):
    rng = random.Random(seed)
    rows = [{"rows": "".join(rng.choices('a"\\[]{},:\n', k=8)), "data": [{}]} for _ in range(9)]
    decoys = {"row": [{"a": 1}], "x": "rows", "other": {"rows": [{"a": 1}]}}
    document = {"rows": [{"a": 1}], "data": decoys | {"rows": rows, "rows2": [{"a": 1}]}}
    data = json.dumps([document, document], indent=rng.choice([None, 1])).encode()
    extracted = extract_rows(data, ["data", "rows"])
    assert json.loads(extracted) == rows * 2
    assert list(map(json.loads, convert_rows_to_lines(extracted).split(b"\n"))) == rows * 2
    assert extract_rows(data[: rng.randrange(1, len(data))], ["data", "rows"]) is None


def write_with_xlsxwriter(rows, file, **options):
    with xlsxwriter.Workbook(file, options) as workbook:
        workbook.add_worksheet("notes").write_string(3, 0, "About this study")
        sheet = workbook.add_worksheet("posts")
        for index, row in enumerate(rows):
            sheet.write_row(index + 2, 1, row)


def write_with_openpyxl(rows, file):
    workbook = openpyxl.Workbook()
    for row in rows:
        workbook.active.append(row)
    workbook.save(file)


@pytest.mark.parametrize(
    "write",
    [
        write_with_xlsxwriter,
        partial(write_with_xlsxwriter, constant_memory=True),
        write_with_openpyxl,
    ],
    ids=["shared strings", "inline strings", "openpyxl"],
)
def test_excel_reader_reads_sheet_in_pages(write_file, small_blocks, write):
    posts = [(index // 9, f'é <si> & t="s"><v>{index % 25}') for index in range(40)]
    rows = [("note" if index < 3 else None, *post) for index, post in enumerate(posts)]
    write([("remark", "author", "text"), *rows], file := io.BytesIO())
    documents = read_corpus(write_file("a.xlsx", file.getvalue())).documents
    assert documents.rows() == [(str(author), text) for author, text in posts]


def test_pan_reader_streams_file_with_control_characters(write_file, small_blocks, read_rows):
    texts = [f"post {index}" for index in range(60)]
    markup = [
        f"<document>{t.replace(' ', '&#1;') if i > 20 else t}</document>"
        for i, t in enumerate(texts)
    ]
    path = write_file("a.xml", f"<author><documents>{''.join(markup)}</documents></author>")
    assert read_rows(path) == [("a", text) for text in texts]


def test_blog_reader_streams_file(write_file, small_blocks, read_rows):
    content = "".join(f"<date>{day},May,2004</date><post>é {day}</post>" for day in range(1, 30))
    expected = [("1", f"é {day}", f"2004-05-{day:02}T00:00:00Z") for day in range(1, 30)]
    assert read_rows(write_file("1.male.20.Arts.Leo.xml", content), by="date") == expected


def test_x_archive_reader_matches_long_posts_across_pages(write_file, small_blocks, read_rows):
    assert read_rows(write_file("x.zip", build_zip(exports.X_ARCHIVE))) == [
        ("9001", text) for text in exports.X_TEXTS
    ]


def test_telegram_reader_splits_chats_of_account_export(write_directory, small_blocks, user_log):
    def build_chat(chat_id, chat_type, text):
        message = {"type": "message", "date": "2024-03-05T09:00:00", "from_id": "u1", "text": text}
        messages = [message | {"id": 100 * chat_id + index} for index in range(30)]
        return {"name": "messages", "type": chat_type, "id": chat_id, "messages": messages}

    chats = [build_chat(1, "personal_chat", "secret"), build_chat(2, "public_channel", ["a", "b"])]
    content = json.dumps({"about": "", "chats": {"about": "", "list": chats}}, indent=1)
    corpus = read_corpus(write_directory("export", {"result.json": content}))
    assert corpus.documents.rows() == [("u1", "ab")] * 30
    assert "private chats: 1" in user_log.text


def test_telegram_reader_accepts_hexadecimal_escapes(write_file, read_rows):
    message = r'{"id": 1, "type": "message", "from_id": "u1", "text": "a\x09b C:\\x01"}'
    path = write_file("result.json", f'{{"type": "private_group", "messages": [{message}]}}')
    assert read_rows(path) == [("u1", "a\tb C:\\x01")]


def test_reddit_export_reader_assigns_batched_rows_to_authors(write_directory, read_rows):
    bodies = {"a": 'c1,/1,,tea,"One\ntwo"', "b": "", "c": "c2,/2,,tea,Three\r\n\r\n"}
    exports = {f"{name}/comments.csv": REDDIT_HEADER + body for name, body in bodies.items()}
    exports["d/comments.csv"] = (REDDIT_HEADER + "c3,/3,,tea,Café au lait\n").encode("cp1252")
    corpus = read_corpus(write_directory("study", exports))
    assert corpus.authors["author"].to_list() == ["a", "b", "c", "d"]
    assert corpus.documents.rows() == [("a", "One\ntwo"), ("c", "Three"), ("d", "Café au lait")]


def test_reddit_export_reader_names_invalid_file_of_batch(write_directory):
    bodies = {"a": "c1,/1,,tea,One\n", "b": "c2,/2,,tea,Two,three\n"}
    exports = {f"{name}/comments.csv": REDDIT_HEADER + body for name, body in bodies.items()}
    with pytest.raises(LookalikeError, match=r"b/comments\.csv, row 2"):
        read_corpus(write_directory("study", exports))


def test_parquet_reader_reads_member_of_zip(write_file, read_rows):
    pl.DataFrame({"author": ["a"], "text": ["One"]}).write_parquet(file := io.BytesIO())
    assert read_rows(write_file("a.zip", build_zip({"a.parquet": file.getvalue()}))) == [
        ("a", "One")
    ]


def test_whatsapp_reader_joins_messages_across_blocks(write_directory, small_blocks, read_rows):
    texts = [f"é {index}\nsecond line" for index in range(40)]
    content = "".join(f"[05/03/2024, 09:00:00] Ann: {text}\r\n" for text in texts)
    assert read_rows(write_directory("chat", {"_chat.txt": content})) == [("Ann", t) for t in texts]
