import json

import pytest

from lookalike import LookalikeError, read_corpus

POSTS = [{"user_id": 7, "text": "café"}, {"user_id": "b", "text": "two\nlines"}]
LINES = "".join(json.dumps(post) + "\n" for post in POSTS)
FILLER = '{"author": "z", "text": ""}\n' * 300


@pytest.mark.parametrize(
    "content",
    [
        pytest.param(LINES, id="lines"),
        pytest.param("\ufeff\n" + LINES.replace("\n", "\r\n\r\n"), id="Windows"),
        pytest.param(LINES.replace("\n", "\r"), id="old Mac"),
        pytest.param(LINES.encode("utf-16"), id="PowerShell"),
        pytest.param(json.dumps(POSTS), id="array"),
        pytest.param(json.dumps(POSTS, indent=2), id="indented array"),
        pytest.param("\n".join(json.dumps(post, indent=2) for post in POSTS), id="jq"),
        pytest.param(json.dumps({"count": 2, "posts": POSTS}, indent=2), id="wrapped"),
        pytest.param("\n".join(json.dumps({"data": [post]}) for post in POSTS), id="pages"),
        pytest.param(LINES.replace("}", ', "score": NaN}'), id="NaN"),
        pytest.param(LINES.replace("lines", "lines\\ude00"), id="half an emoji"),
    ],
)
def test_read_corpus_parses_json_layouts(write_file, content):
    corpus = read_corpus(write_file("posts.json", content))
    assert corpus.documents.rows() == [("7", "café"), ("b", "two\nlines")]


@pytest.mark.parametrize("before", ["", FILLER], ids=["early", "late"])
def test_read_corpus_finds_fields_after_sample(write_file, before):
    content = before + (
        '{"author": "a", "text": ["one", "t\\"wo\\n"], "age": 30}\n'
        '{"author": "a", "text": "not mine", "is_retweet": true}\n'
        '{"author": "a", "text": "nor this", "retweeted_status": {"id": 5}}\n'
        '{"author": "a", "text": "[three]"}\n'
    )
    corpus = read_corpus(write_file("posts.jsonl", content), target="age:number")
    assert corpus.documents["text"].to_list() == ["one", 't"wo\n', "[three]"]
    assert corpus.labels.row(-1) == ("a", 30)


def test_read_corpus_keeps_distinct_texts_with_same_id(write_file):
    content = "".join(f'{{"id": 1, "author_id": "a", "text": "{text}"}}\n' for text in "xy")
    assert read_corpus(write_file("posts.jsonl", content)).documents["text"].to_list() == ["x", "y"]


def test_read_corpus_accepts_nested_field_as_column(write_file):
    path = write_file(
        "posts.jsonl", '{"from": {"name": "ann"}, "text": "hi"}\n{"from": 3, "text": "x"}'
    )
    assert read_corpus(path, author_column="from.name").documents.rows() == [("ann", "hi")]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (LINES + "oops\n" + LINES, "line 3: this is not valid JSON"),
        (json.dumps(POSTS, indent=1)[:-9], "not valid JSON"),
        ('{"author": 1.2345678901234568e18, "text": "hi"}', "lost digits"),
        ('{"id": 1, "user": {"name": "a"}, "text": "hi"}', "each look like the author"),
        ('{"name": "a", "posts": [{"id": 1, "text": "hi"}]}', "no column looks like the text"),
        ("[[1, 2]]", "expected JSON objects"),
    ],
)
def test_read_corpus_rejects_invalid_input(write_file, content, message):
    with pytest.raises(LookalikeError, match=message):
        read_corpus(write_file("posts.json", content))


@pytest.mark.parametrize("fields", [{"subreddit": "baking", "title": "Loaf"}, {"id_str": "1"}])
def test_platform_detection_ignores_partial_field_match(write_file, fields):
    for author in ("author", "user"):
        path = write_file("posts.jsonl", json.dumps({author: "a", "text": "hi", **fields}))
        assert read_corpus(path).documents.rows() == [("a", "hi")]
