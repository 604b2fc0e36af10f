"""Wrapped rows, fields of mixed type, and the splitting of large JSON documents."""

import json
import random

import pytest
from exports import build_json_lines

from lookalike import LookalikeError, read_corpus
from lookalike.io.formats.json_pages import split_pages

POSTS = [{"id": 1, "author": "a", "text": "one"}]


@pytest.mark.parametrize(
    "wrapper",
    [
        {"id": 5, "user": "exporter", "message": "ok", "posts": POSTS},
        {"users": [{"author": "b"}], "tags": ["x"], "result": {"posts": POSTS}},
        {"posts": POSTS, "direct_messages": [{"author": "a", "text": "secret"}]},
        {"author": "a", "posts": [{"id": 1, "text": "one"}]},
    ],
    ids=["scalars", "other lists", "private list", "author in the wrapper"],
)
def test_read_corpus_finds_wrapped_rows(write_file, read_rows, wrapper):
    assert read_rows(write_file("a.json", json.dumps(wrapper, indent=1))) == [("a", "one")]


def test_sheet_selects_one_of_several_lists(write_file, read_rows):
    path = write_file("a.json", json.dumps({"drafts": POSTS * 2, "posts": POSTS}))
    with pytest.raises(LookalikeError, match="sheet= to one of: drafts, posts"):
        read_corpus(path)
    assert read_rows(path, sheet="posts") == [("a", "one")]


@pytest.mark.parametrize("filler_count", [0, 300])
@pytest.mark.parametrize("dump", [json.dumps, lambda rows: build_json_lines(*rows)])
def test_read_corpus_decodes_mixed_types(write_file, read_rows, filler_count, dump):
    rows = [{"author": "z", "text": ""}] * filler_count + [
        {"author": "a", "text": ["x\t", {"type": "bold", "text": "y"}]},
        {"author": {"name": "a"}, "text": {"text": "z"}},
        {"author": 7, "text": 42},
        {"author": 7, "text": '["Hi," she said]'},
    ]
    expected = [("a", "x\ty"), ("a", "z"), ("7", "42"), ("7", '["Hi," she said]')]
    assert read_rows(write_file("a.json", dump(rows))) == expected


@pytest.mark.parametrize("seed", range(10))
def test_split_pages_preserves_rows_and_scalar_fields(seed):
    rng = random.Random(seed)
    rows = [{"text": "".join(rng.choices('a"\\[]{},', k=8)), "tags": [{}]} for _ in range(40)]
    document = {"id": 5, "users": [{"name": "}"}] * 9, "data": {"rows": rows}}
    data, size = json.dumps(document, indent=rng.choice([None, 1])).encode(), rng.randint(20, 300)
    blocks = (data[start : start + size] for start in range(0, len(data), size))
    pages = list(map(json.loads, split_pages(blocks, "a.json")))
    assert len(pages) > 3
    assert all(page["id"] == 5 for page in pages)
    assert [row for page in pages for row in page.get("data", {}).get("rows", [])] == rows


@pytest.mark.parametrize(
    "content",
    [
        json.dumps({"hits": {"total": 1, "hits": [{"_id": "1", "_source": POSTS[0]}]}}),
        json.dumps({"version": 1, "users": [{"user_id": "a", "posts": [{"text": "one"}]}]}),
        json.dumps(
            {"ok": True, "messages": [{"type": "message", "user": "a", "text": "one", "ts": "1"}]}
        ),
        build_json_lines(json.dumps(POSTS[0])),
        f"{POSTS[0]!r}\n",
    ],
    ids=["envelopes", "list in a list", "Slack API", "encoded twice", "printed by Python"],
)
def test_read_corpus_finds_rows_as_programs_save_them(write_file, read_rows, content):
    assert read_rows(write_file("a.json", content)) == [("a", "one")]


def test_read_corpus_names_orientation_of_keyed_table(write_file):
    with pytest.raises(LookalikeError, match='orient="records"'):
        read_corpus(write_file("a.json", '{"author": {"0": "a"}, "text": {"0": "one"}}'))


def test_read_corpus_ignores_nested_list_with_same_key(write_file, read_rows):
    nested = {"posts": [{"author": "a", "text": "secret"}]}
    content = json.dumps({"quoted": nested, "posts": POSTS, "tags": ["x"]})
    assert read_rows(write_file("a.json", content)) == [("a", "one")]
