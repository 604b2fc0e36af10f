"""Reading a corrupt file returns a corpus or raises LookalikeError."""

import gzip
import io
import json
import os
import re
import tempfile
import zipfile
from contextlib import suppress
from pathlib import Path

import exports
import polars as pl
import pytest
import zstandard
from hypothesis import given, settings
from hypothesis import strategies as st

from lookalike import LookalikeError, read_corpus
from lookalike.io.profile_reader import read_profiles
from lookalike.io.reader import read_labels

# For a longer search, set DAMAGE_EXAMPLES.
DETERMINISTIC = settings(
    derandomize=True, deadline=None, max_examples=int(os.environ.get("DAMAGE_EXAMPLES", "20"))
)
VALUES = [
    None,
    True,
    7,
    1e300,
    float("nan"),
    "",
    "\ud83d",
    "<",
    [],
    [None],
    [[1]],
    ["a"],
    {},
    {"": {}},
]
TABLE = pl.DataFrame(
    {"id": [1, 2], "user": ["a", "b"], "text": ['é, "x"\ny', "z"], "lang": "en", "age": [20.5, 31]}
)


def write_to_bytes(write, **options):
    content = io.BytesIO()
    write(content, **options)
    return content.getvalue()


RECORDS = {
    "x-1": exports.X_V1,
    "x-2": exports.X_V2,
    "reddit": exports.REDDIT,
    "jetstream": exports.JETSTREAM,
    "feed": [exports.FEED],
    "outbox": [exports.OUTBOX],
    "table": [{"user": "a", "text": ["one"], "about": {"age": 20}}, {"user": "b", "text": "two"}],
}
ARCHIVES = {"x": exports.X_ARCHIVE, "facebook": exports.FACEBOOK, "convokit": exports.CONVOKIT}
FILES = {
    **{
        f"{name}.jsonl": exports.build_json_lines(*records).encode()
        for name, records in RECORDS.items()
    },
    **{f"{name}.zip": exports.build_zip(members) for name, members in ARCHIVES.items()},
    "posts.xlsx": exports.build_workbook(posts=[TABLE.columns, *TABLE.rows()]),
    "essay.txt": "It’s an essay,\nin two lines.".encode("cp1252"),
    "posts.csv": write_to_bytes(TABLE.write_csv),
    "posts.tsv": write_to_bytes(TABLE.write_csv, separator="\t"),
    "wide.txt": TABLE.write_csv(separator="\t").encode("utf-16"),
    "posts.csv.gz": gzip.compress(write_to_bytes(TABLE.write_csv), mtime=0),
    "posts.jsonl.zst": zstandard.compress(write_to_bytes(TABLE.write_ndjson)),
    "posts.jsonl": write_to_bytes(TABLE.write_ndjson),
    "posts.json": write_to_bytes(TABLE.write_json),
    "posts.parquet": write_to_bytes(TABLE.write_parquet),
    "survey.csv": b'ResponseId,Status,text\nResponse ID,Type,Say\nR_1,0,"Hi, all"\nR_2,1,Test\n',
    "a1.xml": b'<author lang="en"><document><![CDATA[one]]>&amp;</document></author>',
    "answer.xml": b'<author id="a" lang="en" gender="male" open="0.1"/>',
    "1.male.20.Arts.Leo.xml": b"<Blog><post>one</post></Blog>",
    "truth.txt": b"a:::F:::18-24:::0.1:::0:::0:::0:::0\nb:::M:::XX-XX:::0.2:::0:::0:::0:::0\n",
}
SNIPPETS = [
    b"",
    *(bytes([byte]) for byte in b"\",;\t\n\r\0\xff\xc3{}[]<>&:\\'^*"),
    b"null",
    b"1e999",
]
EDITS = st.lists(
    st.tuples(
        st.floats(0, 1),
        st.sampled_from([0, 1, 1, 4, 30, 10_000]),
        st.sampled_from(SNIPPETS) | st.binary(max_size=3),
    ),
    min_size=1,
    max_size=3,
)


def assert_readers_survive(name, content):
    with tempfile.TemporaryDirectory() as directory:
        path = Path(directory, name)
        path.write_bytes(content)
        with suppress(LookalikeError):
            corpus = read_corpus(path)
            assert corpus.documents["text"].null_count() == 0
            assert corpus.authors["author"].is_unique().all()
            assert corpus.authors["documents"].sum() == len(corpus.documents)
        for read in (read_labels, read_profiles):
            with suppress(LookalikeError):
                assert read(path)["author"].dtype == pl.String


def apply_edits(content, edits):
    for fraction, length, snippet in edits:
        start = int(fraction * len(content))
        content = content[:start] + snippet + content[start + length :]
    return content


def replace_random_value(value, data):
    keys = (
        list(value)
        if isinstance(value, dict)
        else range(len(value))
        if isinstance(value, list)
        else []
    )
    if not keys or not data.draw(st.integers(0, 5)):
        return data.draw(st.sampled_from(VALUES))
    key, changed = data.draw(st.sampled_from(keys)), value.copy()
    changed[key] = replace_random_value(value[key], data)
    return changed


@pytest.mark.parametrize("name", FILES)
@DETERMINISTIC
@given(edits=EDITS)
def test_read_survives_corrupt_bytes(name, edits):
    assert_readers_survive(name, apply_edits(FILES[name], edits))


@DETERMINISTIC
@given(edits=EDITS, data=st.data())
def test_read_survives_corrupt_workbook_member(edits, data):
    with zipfile.ZipFile(io.BytesIO(FILES["posts.xlsx"])) as book:
        members = {name: book.read(name) for name in book.namelist()}
    name = data.draw(st.sampled_from([name for name in members if name.startswith("xl/")]))
    assert_readers_survive(
        "a.xlsx", exports.build_zip(members | {name: apply_edits(members[name], edits)})
    )


@pytest.mark.parametrize("name", RECORDS)
@DETERMINISTIC
@given(data=st.data())
def test_read_survives_wrong_json_value_type(name, data):
    records = RECORDS[name]
    changed = [replace_random_value(record, data) for record in records]
    assert_readers_survive(
        "a.jsonl",
        exports.build_json_lines(*data.draw(st.sampled_from([records, []])), *changed).encode(),
    )


@pytest.mark.parametrize("name", ARCHIVES)
@DETERMINISTIC
@given(data=st.data())
def test_read_survives_wrong_json_value_type_in_archive(name, data):
    members = dict(ARCHIVES[name])
    member = data.draw(st.sampled_from(list(members)[:5]))
    start, content = re.fullmatch(r"(?s)(window\S+ = |)(.*)", members[member]).groups()
    value = json.JSONDecoder().raw_decode(content)[0]
    members[member] = start + json.dumps(replace_random_value(value, data))
    assert_readers_survive("a.zip", exports.build_zip(members))
