"""Chat exports. Every word that must not be read is `secret`."""

import json
from functools import partial

import pytest
from exports import build_zip

from lookalike import read_corpus
from lookalike.io import streams
from lookalike.io.formats import base

TIME, DATE = 1709629200, "2024-03-05T09:00:00Z"
ANDROID = """3/5/24, 9:00\u202fAM - Messages and calls are end-to-end encrypted. secret
3/5/24, 9:00\u202fAM - Ann changed the subject to "secret: secret"
3/5/24, 9:00\u202fAM - Ann: Note: two
lines <This message was edited>
3/5/24, 9:01\u202fAM - Bo: <Media omitted>
3/5/24, 9:02\u202fAM - Bo: This message was deleted
3/13/24, 1:00\u202fPM - Bo: IMG-1.jpg (file attached)
Café
"""
IOS = """[05.03.24, 09:00:00] Club: \u200eMessages and calls are secret\r
[05.03.24, 09:00:00] Ann: Note: two
lines \u200e<This message was edited>\r
\u200e[05.03.24, 09:01:00] Bo: \u200eimage omitted\r
\u200e[05.03.24, 09:01:00] Bo: secret.pdf • \u200e2 pages \u200edocument omitted\r
\u200e[13.03.24, 13:00:00] ~\u202fBo: Café \u200e<attached: 1.jpg>"""
WHATSAPP_ROWS = [("Ann", "Note: two\nlines", DATE), ("Bo", "Café", "2024-03-13T13:00:00Z")]


@pytest.fixture(params=[8_000_000, 97], ids=["one block", "small blocks"])
def block_size(request, monkeypatch):
    iter_blocks = partial(streams.iter_file_blocks, block_bytes=request.param)
    monkeypatch.setattr(base, "iter_file_blocks", iter_blocks)


@pytest.mark.parametrize("content", [ANDROID, IOS], ids=["Android", "iOS"])
def test_whatsapp_reader_returns_messages(write_file, read_rows, block_size, content):
    path = write_file("chat.txt", content)
    assert read_rows(path, by="date", encoding="utf-8") == WHATSAPP_ROWS


def test_whatsapp_reader_ignores_attachments(write_file, read_rows):
    members = {"_chat.txt": IOS, "list.csv": "author,text\na,secret\n"}
    assert read_rows(write_file("club.zip", build_zip(members)), by="date") == WHATSAPP_ROWS


def test_whatsapp_reader_warns_about_ambiguous_dates(write_file, read_rows, user_log):
    path = write_file("chat.txt", "05/03/2024, 09:00 - Ann: Hi\n")
    assert read_rows(path, by="date") == [("Ann", "Hi", DATE)]
    assert "read as day, month" in user_log.text


def test_directory_scan_skips_chat_beside_other_texts(write_directory, read_rows, user_log):
    directory = write_directory("study", {"chat.txt": ANDROID, "p01.txt": "An essay."})
    assert read_rows(directory) == [("p01", "An essay.")]
    assert "chat.txt. To read one, name it" in user_log.text


def build_telegram_chat(chat_type):
    message = {"type": "message", "date_unixtime": str(TIME), "from": "Bo", "from_id": "user2"}
    rich_text = [{"type": "blockquote", "text": "secret"}, "a ", {"type": "bold", "text": "b]"}]
    messages = [
        {"type": "service", "actor_id": "user1", "action": "pin_message", "text": ""},
        message | {"text": rich_text},
        message | {"text": "secret", "forwarded_from": "News"},
        message | {"text": "secret", "forwarded_from": None},
        message | {"text": 'So "{"'},
    ]
    return {"name": "Club", "type": chat_type, "id": 5, "messages": messages}


TELEGRAM_ROWS = [("user2", "a b]", DATE), ("user2", 'So "{"', DATE)]


@pytest.mark.parametrize("indent", [None, 1])
def test_telegram_reader_returns_own_messages(write_file, read_rows, block_size, indent):
    path = write_file(
        "a/result.json", json.dumps(build_telegram_chat("personal_chat"), indent=indent)
    )
    write_file("a/files/list.csv", "author,text\na,secret\n")
    assert read_rows(path, by="date") == read_rows(path.parent, by="date") == TELEGRAM_ROWS


def test_telegram_reader_skips_private_chats_of_account(write_file, read_rows):
    chats = [build_telegram_chat("personal_chat"), build_telegram_chat("public_supergroup")]
    content = json.dumps({"about": "", "chats": {"about": "", "list": chats}})
    assert read_rows(write_file("result.json", content), by="date") == TELEGRAM_ROWS


def build_slack_day(*messages):
    defaults = {"type": "message", "user": "U02"}
    return json.dumps([defaults | {"ts": f"{TIME}.{i}"} | m for i, m in enumerate(messages)])


SLACK = {
    "channels.json": '[{"name": "general"}]',
    "users.json": '[{"id": "U01", "name": "ann"}, {"id": "U02", "name": "bo"}]',
    "general/2024-03-05.json": build_slack_day(
        {"subtype": "channel_topic", "user": "U01", "text": "secret"},
        {"text": "&gt; secret\n<@U01|ann> see <https://example.org|this> in <#C1|general>"},
        {"text": "secret draft"},
        {"text": "secret, since deleted"},
        {"text": "secret", "user": "U09", "bot_id": "B1"},
        {
            "subtype": "message_changed",
            "message": {"user": "U02", "ts": f"{TIME}.2", "text": "New"},
        },
        {"subtype": "message_deleted", "deleted_ts": f"{TIME}.3"},
    ),
    "D123/2024-03-05.json": build_slack_day({"text": "secret"}),
}


def test_slack_reader_returns_public_messages(write_file, write_directory, read_rows):
    expected = [("U02", "@U01 see this in #general", DATE), ("U02", "New", DATE)]
    directory = write_directory("export", SLACK)
    for source in (directory, directory / "general", write_file("a.zip", build_zip(SLACK))):
        assert read_rows(source, by="date") == expected
    authors = read_corpus(directory, author_column="name").authors
    assert authors.select("author", "documents").rows() == [("ann", 0), ("bo", 2)]


def test_messenger_reader_returns_messages_of_named_chat(write_file, read_rows):
    contents = ["Caf\u00c3\u00a9", "Bo sent an attachment.", "Liked a message"]
    messages = [
        {"sender_name": "Bo", "timestamp_ms": 1709629200000, "content": c} for c in contents
    ]
    path = write_file("message_1.json", json.dumps({"participants": [], "messages": messages}))
    assert read_rows(path, by="date") == [("Bo", "Café", "2024-03-05T09:00:00Z")]


def test_whatsapp_reader_removes_pasted_messages(write_file, read_rows):
    content = "3/5/24, 9:04 AM - Ann: Look\n[3/4, 8:00 AM] Bo: secret\nsecret\n"
    assert read_rows(write_file("chat.txt", content)) == [("Ann", "Look")]
