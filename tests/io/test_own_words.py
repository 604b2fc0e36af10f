"""Reposts, notices, edits, deletions and escapes. Every word that must not be read is `secret`."""

import exports
import polars as pl
import pytest
from exports import build_json_lines

from lookalike.io import spill
from lookalike.io.options import ReadOptions
from lookalike.io.reader import read_batches


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("RT #USER#: secret", None),
        ("RT <user>: secret", None),
        ("@a's account is temporarily unavailable because it violates a secret", None),
        (r"b'RT @bo: secret'", None),
        ("RT if you agree", "RT if you agree"),
        ("#USER# see #URL# #HASHTAG#", "@user see http://url #hashtag"),
        (r'''b"it's\ncaf\xc3\xa9"''', "it's\ncafé"),
        (r"caf\u00e9 \ud83d\ude02 don\xe2\x80\x99t", "café 😂 don’t"),
        ("caf<U+00E9> <U+0001F602>", "café 😂"),
        ("<ed><U+00A0><U+00BD><ed><U+00B8><U+0082> <f0><9f><98><82>", "😂 😂"),
        (r"C:\users\new b'x'", r"C:\users\new b'x'"),
        (r"caf\xe9 don<92>t", "café don’t"),
        ("['one']", "one"),
        (" RT [@bo]: secret", None),
        ("[removed]", None),
        ("[quote=bo]a [quote]secret[/quote] secret[/QUOTE]Yes [quote]no", "Yes [quote]no"),
        (r"one\ntwo", "one\ntwo"),
        (r"$a \neq \beta$", r"$a \neq \beta$"),
        (r"b'caf\xc3\xa9 \xe2\x80", "café"),
        (r"caf\303\251 &lt;U+00E9&gt;", "café é"),
        ('c("one")', "one"),
        ("['we ', {'type': 'bold', 'text': 'baked'}]", "we baked"),
    ],
)
def test_table_reader_returns_own_unescaped_words(read_rows, text, expected):
    rows = read_rows(pl.DataFrame({"author": ["a"], "text": [text]}))
    assert rows == ([("a", expected)] if expected else [])


def test_reddit_reader_skips_notices_and_continued_quotes(write_file, read_rows):
    posts = [
        exports.build_reddit_post(1, title="[ Removed by moderator ]", selftext=""),
        exports.build_reddit_post(2, title="[deleted by user]", selftext="[removed]"),
        exports.build_reddit_post(3, body="[ Removed by Reddit on account of [secret](/a). ]"),
        exports.build_reddit_post(4, body="&gt; secret\nsecret\n\n[removed] is what I saw"),
    ]
    path = write_file("posts.jsonl", build_json_lines(*posts))
    assert read_rows(path) == [("tern_r", "[removed] is what I saw")]


def test_mastodon_api_reader_matches_table_reader(write_file, read_rows):
    status = {
        "account": {"acct": "ann"},
        "visibility": "public",
        "spoiler_text": "",
        "reblog": None,
    }
    statuses = [
        status | {"spoiler_text": "Food", "content": "<blockquote>secret</blockquote><p>Yes</p>"},
        status | {"content": "secret", "reblog": {"id": "9"}},
        status | {"content": "secret", "visibility": "direct"},
    ]
    assert read_rows(write_file("a.jsonl", build_json_lines(*statuses))) == [("ann", "Food\nYes")]
    table = pl.DataFrame(statuses).with_columns(account=pl.lit("ann"))
    assert read_rows(table) == [("ann", "Food\nYes")]


def test_x_api_reader_applies_edits_and_deletions_across_files(
    write_directory, read_rows, user_log
):
    def build_post(post_id, text, *history, **fields):
        history_ids = {"edit_history_post_ids": list(history)}
        return {"id": post_id, "author_id": "7", "text": text, **history_ids, **fields}

    first = [
        build_post("10", "Cut", "9", "10", note_post={"text": "Newest"}),
        {"delete": {"status": {"id_str": "21", "user_id_str": "7"}}},
        {"delete": {"status": {"id_str": "99", "user_id_str": "8"}}},
    ]
    second = [
        build_post("9", "secret", "9"),
        build_post("50", "secret", author_id="6"),
        {"data": {"user_delete": {"user": {"id": "6"}}}},
        build_post("20", "secret", "20"),
        build_post("21", "secret", "20", "21"),
        build_post("30", "secret", referenced_posts=[{"type": "retweeted"}]),
        build_post("40", "Start", truncated=True),
    ]
    files = {"a.jsonl": build_json_lines(*first), "b.jsonl": build_json_lines(*second)}
    assert read_rows(write_directory("x", files)) == [("7", "Newest"), ("7", "Start")]
    assert "1 truncated post" in user_log.text
    assert "by 2 authors" in user_log.text


@pytest.mark.parametrize(("states", "text_count"), [([False], 0), ([False, True], 1)])
def test_bluesky_reader_applies_last_account_state(write_file, read_rows, states, text_count):
    events = [{"did": "did:plc:aaa", "kind": "account", "account": {"active": s}} for s in states]
    path = write_file("a.jsonl", build_json_lines(*exports.JETSTREAM, *events))
    assert len(read_rows(path)) == text_count


@pytest.mark.parametrize(
    ("column", "skipped", "kept"),
    [
        ("tweet_type", "retweet", "reply"),
        ("referenced_tweets", "[{'type': 'retweeted'}]", "[{'type': 'quoted'}]"),
        ("retweet", "True", "1"),
        ("retweetedTweet", "https://x.example/1", ""),
        ("is_deleted", "true", "false"),
        ("type", "GuildMemberJoin", "service"),
    ],
)
def test_table_reader_skips_marked_rows(read_rows, column, skipped, kept):
    table = pl.DataFrame({"author": "a", "text": ["secret", "Mine"], column: [skipped, kept]})
    assert read_rows(table) == [("a", "Mine")]


def test_table_reader_keeps_rows_that_a_requested_column_marks(read_rows):
    table = pl.DataFrame({"author": ["a"], "text": "Mine", "deleted": "true"})
    assert read_rows(table, by="deleted") == [("a", "Mine", "true")]


@pytest.mark.parametrize("column", ["full_text", "extended_tweet.full_text", "note_tweet.text"])
def test_table_reader_prefers_long_text(read_rows, user_log, column):
    table = pl.DataFrame(
        {"author": "a", "text": ["Cut", "Short"], column: ["Whole", None], "truncated": [1, 0]}
    )
    assert read_rows(table) == [("a", "Whole"), ("a", "Short")]
    assert "truncated" not in user_log.text


def test_table_reader_joins_title_of_reddit_submission(read_rows):
    table = pl.DataFrame({"author": ["a"], "title": "Pots", "selftext": "&gt; secret\n\nMine"})
    assert read_rows(table) == [("a", "Pots\n\n\nMine")]


def test_text_reader_removes_retweet_lines(write_directory, read_rows):
    directory = write_directory("tweets", {"a.txt": "One\nRT @bo: secret\nTwo"})
    assert read_rows(directory) == [("a", "One\nTwo")]


def test_reddit_reader_uses_latest_copy(write_file, read_rows):
    posts = [
        exports.build_reddit_post(1, body="New", edited=1700000000),
        exports.build_reddit_post(1, body="secret", edited=False),
    ]
    assert read_rows(write_file("a.jsonl", build_json_lines(*posts))) == [("tern_r", "New")]


@pytest.mark.parametrize("partition_bytes", [10**9, 1])
def test_x_api_reader_applies_deletions_to_authors_by_handle(
    write_file, monkeypatch, partition_bytes
):
    monkeypatch.setattr(spill, "MAX_PARTITION_BYTES", partition_bytes)
    monkeypatch.setattr(spill, "_BUCKET_COUNT", 4)
    records = [
        {"id_str": f"1{n}", "user": {"id_str": f"{n}", "screen_name": f"u{n}"}, "text": "Hi"}
        for n in range(4)
    ] + [
        {"delete": {"status": {"id_str": "10", "user_id_str": "0"}}},
        {"user_delete": {"id": 1}},
        {"id": "12", "action": "delete", "reason": "deleted", "created_at": "2024"},
    ]
    path = write_file("a.jsonl", build_json_lines(*records))
    batches = list(read_batches(path, ReadOptions(author_column="user.screen_name")))
    assert sum(map(len, batches)) == 4
    assert [row for batch in batches for row in batch.documents.rows()] == [("u3", "Hi")]
