import bz2
import csv
import gzip
import io
import lzma
import tempfile
from functools import partial
from pathlib import Path
from unittest import mock

import pytest
import zstandard
from hypothesis import given, settings
from hypothesis import strategies as st

from lookalike import LookalikeError, read_corpus
from lookalike.io import streams
from lookalike.io.formats import base

TABLE = 'user_id,text\n007,"Rain again, ""lovely"""\nZoë,It’s café time\n'
ROWS = [("007", 'Rain again, "lovely"'), ("Zoë", "It’s café time")]


def read_rows(path, **options):
    return read_corpus(path, **options).documents.rows()


@pytest.mark.parametrize(
    "content",
    [
        pytest.param(TABLE.rstrip(), id="no last line end"),
        pytest.param(TABLE.replace("\n", "\r\n"), id="Windows"),
        pytest.param(TABLE.replace("\n", "\r"), id="old Mac"),
        pytest.param(TABLE.replace("\n", "\r\r\n"), id="doubled carriage return"),
        pytest.param(TABLE.replace('"\n', '"\r'), id="mixed line ends"),
        pytest.param(TABLE.replace("\n", "\n\n,\n"), id="empty rows"),
        pytest.param(TABLE.replace("\n", ",,\n"), id="empty columns"),
        pytest.param(TABLE.replace("time", "time,"), id="a separator too many"),
        pytest.param(TABLE.replace("user_id,text", " User ID , TEXT"), id="header as typed"),
        pytest.param(TABLE.replace("007,", " 007\u00a0, "), id="spaces"),
        pytest.param("My study, wave 1\nAuthor,Jo\n\n" + TABLE, id="titles"),
        pytest.param(TABLE.replace("Zoë", "user_id,text\nZoë"), id="two files joined"),
        pytest.param(TABLE.replace("Zoë", "\ufeffuser_id,text\nZoë"), id="joined, with a mark"),
        pytest.param(TABLE.replace("Zoë", '\ufeff"user_id","text"\nZoë'), id="joined, quoted"),
        pytest.param(TABLE + "\x1a", id="DOS"),
        pytest.param(TABLE.replace("007", '"=""007"""'), id="zeros kept by a formula"),
        pytest.param(TABLE.replace("user_id", "User.ID"), id="R's names"),
        pytest.param(TABLE.replace('""lovely""', r"\"lovely\""), id="Spark"),
        pytest.param(
            '"user"\t"text"\n"1"\t"007"\t"Rain again, \\"lovely\\""\n"2"\t"Zoë"\t"It’s café time"',
            id="write.table",
        ),
        pytest.param(TABLE + "Total,\n", id="total"),
        pytest.param("sep=;\n" + TABLE.replace(",", ";").replace("again;", "again,"), id="sep="),
        pytest.param(TABLE.replace(",", "\t").replace("again\t", "again,"), id="tabs"),
        pytest.param(TABLE.replace(",", "|").replace("again|", "again,"), id="bars"),
        pytest.param(TABLE.encode("utf-16"), id="UTF-16"),
        pytest.param(gzip.compress(TABLE.encode("cp1252")), id="gzip"),
        pytest.param(zstandard.compress(TABLE.encode()), id="zstandard"),
        pytest.param(bz2.compress(TABLE.encode()), id="bzip2"),
        pytest.param(lzma.compress(TABLE.encode()), id="xz"),
    ],
)
def test_read_corpus_parses_csv_variants(write_file, content):
    corpus = read_corpus(write_file("posts.csv", content))
    assert corpus.documents.rows() == ROWS
    assert len(corpus) == 2


def test_read_corpus_keeps_rows_with_stray_quotes_separate(write_file):
    path = write_file(
        "posts.csv", 'author,text\na,a 5" nail\nb,"x, y"\nc,a 6" nail\nd,"Hi" she said\n'
    )
    assert read_rows(path) == [
        ("a", 'a 5" nail'),
        ("b", "x, y"),
        ("c", 'a 6" nail'),
        ("d", "Hi she said"),
    ]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ('author,text\na,"open\nb,next\nc,"shut"\n', "row 2: a quote is not closed"),
        ('author,text\na,fine\nb,"cut sh', "row 3: a quote is not closed"),
        ("author,text\na,first line\nand the second line\n", "row 3: 1 cell, but the header has 2"),
        (
            "author,sent,msg\na,1,hi\n",
            "no column looks like the text.*2 'sent', 3 'msg'.*text_column=",
        ),
        ("user,author,text\na,b,hi\n", "'user', 'author' each look like the author"),
        ("id,Author Name,text\n1,a,hi\n", "'id', 'Author Name' each look like the author"),
        ("author,text\na,hi\ntext,author\nho,b\n", "columns in another order"),
        ('"author","text"\n"1","hi","there"\n"2","ho"\n', "row 2: 3 cells"),
        ("author,text,text\na,b,c\n", "each look like the text"),
        ("author,text\n", "0 texts by 0 authors"),
        ("\n\n", "is empty"),
        (gzip.compress(TABLE.encode())[:-12], "damaged or truncated"),
    ],
)
def test_read_corpus_rejects_invalid_input(write_file, content, message):
    with pytest.raises(LookalikeError, match=message):
        read_corpus(write_file("posts.csv", content))


def test_missing_header_error_omits_post_text(write_file):
    with pytest.raises(LookalikeError) as error:
        read_corpus(write_file("posts.csv", "a1,I have a secret to tell you\na2,so have I\n"))
    assert "secret" not in str(error.value)


def test_decoding_error_after_sample_names_encoding_parameter(write_file, monkeypatch):
    monkeypatch.setattr(streams, "_ENCODING_SAMPLE_BYTES", 100)
    path = write_file("posts.csv", b"author,text\n" + b"a,plain words\n" * 20 + b"b,caf\xe9 time\n")
    with pytest.raises(LookalikeError, match="encoding="):
        read_corpus(path)
    assert read_rows(path, encoding="latin-1")[-1] == ("b", "café time")


def test_read_corpus_applies_separator_and_column_options(write_file):
    path = write_file("posts.dat", "who^q1^q2\na^one^two\nb^^three\n")
    options = {"separator": "^", "author_column": "WHO", "text_column": ["q1", "q2"]}
    assert read_rows(path, **options) == [("a", "one"), ("a", "two"), ("b", "three")]


def test_read_corpus_filters_retweets_in_twarc_and_rtweet_tables(write_file):
    twarc = "id,author_id,author.username,text,referenced_tweets.retweeted.id\n"
    twarc += "1,9,t,one\\ntwo,\n2,9,t,not mine,5\n1,9,t,one\\ntwo,\n3,9,t,one\\ntwo,\n"
    assert read_rows(write_file("twarc.csv", twarc)) == [("9", "one\ntwo")] * 2
    rtweet = "user_id,screen_name,text,is_retweet\n9,t,mine,FALSE\n9,t,not mine,TRUE\n"
    assert read_rows(write_file("rtweet.csv", rtweet)) == [("9", "mine")]


def test_read_corpus_keeps_trailing_backslash(write_file):
    assert read_rows(write_file("a.csv", 'author,text\na,"so, \\"\nb,"\\o/ \\"""\n')) == [
        ("a", "so, \\"),
        ("b", '\\o/ \\"'),
    ]


def test_read_corpus_filters_reddit_and_mastodon_tables(write_file):
    content = "author,subreddit,body\na,x,[deleted]\n[deleted],x,hi\n"
    content += 'b,x,"> theirs\n\nmy\\_own"\n'
    assert read_rows(write_file("reddit.csv", content)) == [("b", "my_own")]
    assert len(read_rows(write_file("reddit.csv", content), format="table")) == 3
    toots = "account.id,visibility,spoiler_text,content\n9,direct,,secret\n9,unlisted,,mine\n"
    assert read_rows(write_file("toots.csv", toots)) == [("9", "mine")]


@pytest.mark.parametrize(
    "content",
    [
        "ResponseId,DistributionChannel,Q1\nAntwort-ID,Kanal,Sag es\nR_1,email,hi\nR_2,preview,x",
        'user,Q1\nYour id,Say it\n"{""ImportId"":""QID1""}","{""ImportId"":""QID2""}"\nR_1,hi',
    ],
    ids=["in German", "without its ids"],
)
def test_read_corpus_filters_qualtrics_export(write_file, content):
    assert read_rows(write_file("survey.csv", content), text_column="Q1") == [("R_1", "hi")]


@settings(derandomize=True, max_examples=120, deadline=None)
@given(
    texts=st.lists(
        st.text('ab é,;\t"\n\r', max_size=12).map("x{}".format), min_size=1, max_size=12
    ),
    separator=st.sampled_from(",;"),
    line_end=st.sampled_from(["\r\n", "\n", "\r"]),
    block=st.integers(20, 60),
)
def test_read_corpus_round_trips_csv_module_output(texts, separator, line_end, block):
    written = [(f"a{number}", text) for number, text in enumerate(texts)]
    content = io.StringIO()
    writer = csv.writer(
        content, delimiter=separator, lineterminator=line_end, quoting=csv.QUOTE_ALL
    )
    writer.writerows([("author", "text"), *written])
    small_blocks = mock.patch.object(
        base, "iter_file_blocks", partial(streams.iter_file_blocks, block_bytes=block)
    )
    with tempfile.TemporaryDirectory() as directory, small_blocks:
        path = Path(directory, "posts.csv")
        path.write_bytes(content.getvalue().encode())
        assert read_rows(path, encoding="utf-8") == written


def test_zstandard_reader_joins_frames_and_warns_on_truncation(write_file, user_log):
    frames = zstandard.compress(TABLE.encode()) + zstandard.compress(b"c,last\n")
    assert read_rows(write_file("whole.csv.zst", frames)) == [*ROWS, ("c", "last")]
    assert "truncated" not in user_log.text
    assert read_rows(write_file("cut.csv.zst", frames[:-7])) == ROWS
    assert "cut.csv.zst is truncated" in user_log.text


def test_encoding_option_does_not_apply_to_utf8_labels(write_file):
    posts = write_file("posts.csv", "author,text\nЯна,привет\n".encode("cp1251"))
    for encoding in ("utf-8", "cp1251"):
        labels = write_file("labels.csv", "author,city\nЯна,Москва\n".encode(encoding))
        assert read_corpus(posts, labels=labels, encoding="cp1251").labels.rows() == [
            ("Яна", "Москва")
        ]
