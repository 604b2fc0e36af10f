import gzip
import math

import pytest

from lookalike import LookalikeError, read_corpus
from lookalike.io.options import ReadOptions
from lookalike.io.reader import (
    list_label_names,
    read_batches,
    read_batches_with_statistics,
    read_labels,
)
from lookalike.io.statistics import ReadStatistics

AUTHOR = """<author lang="EN" age_group="65-XX" gender="female"><documents count="9">
<document id="1"><![CDATA[one ]]>🙂<![CDATA[ two]]>&#11;</document>
<document><![CDATA[RT @other: not mine]]></document><document/>
</documents></author>"""


def test_pan_reader_excludes_attributes_from_documents(write_file, user_log):
    write_file("pan/en/truth.txt", "a1:::FEMALE:::65-XX\n")
    corpus = read_corpus(write_file("pan/en/a1.xml", AUTHOR).parent.parent)
    assert corpus.documents.rows() == [("a1", "one 🙂 two ")]
    assert corpus.labels.to_dicts() == [{"author": "a1", "gender": "female", "age_group": "65-xx"}]
    assert corpus.authors["language"].to_list() == ["en"]
    assert "reposts: 1; empty texts: 1" in user_log.text


def test_pan_reader_matches_equivalent_csv(write_file):
    table = write_file("posts.csv", "author,text\na1,one 🙂 two \na1,RT @other: not mine\na1,\n")
    assert read_corpus(table).documents.equals(read_corpus(write_file("a1.xml", AUTHOR)).documents)


@pytest.mark.parametrize(
    "content",
    [
        "<author><document>one<br/>t<b>w</b>o</document></author>",
        "<AUTHOR><DOCUMENT>one two</DOCUMENT></AUTHOR>",
        '<author xmlns="urn:example"><document>one two</document></author>',
        "<author><conversations><conversation>one two</conversation></conversations></author>",
    ],
)
def test_pan_reader_parses_xml_variants(write_file, content):
    for path in (
        write_file("a.xml", content),
        write_file("a.xml.gz", gzip.compress(content.encode())),
    ):
        ((author, text),) = read_corpus(path).documents.rows()
        assert (author, text.split()) == ("a", ["one", "two"])


def test_pan_reader_rejects_text_outside_documents(write_file):
    with pytest.raises(LookalikeError, match="no <document> around it"):
        read_corpus(write_file("a.xml", "<author><post>one</post></author>"))


def test_read_batches_ignores_invalid_truth_file(write_file):
    write_file("en/a1.xml", AUTHOR)
    directory = write_file("en/truth.txt", "a1:::F:::25-34\nnonsense\n").parent
    assert [len(batch) for batch in read_batches(directory, ReadOptions())] == [1]
    with pytest.raises(LookalikeError, match=r"truth\.txt, line 2"):
        read_corpus(directory)


@pytest.mark.parametrize(
    ("line", "expected"),
    [
        ("a:::M:::50-XX", {"gender": "male", "age_group": "50-xx"}),
        ("a;female;new zealand", {"gender": "female", "variety": "new zealand"}),
        ("a:::human:::male", {"bot": "human", "gender": "male"}),
        ("id:::gender:::age\na:::F:::23", {"gender": "female", "age": 23}),
        ("a:::1", {"label": "1"}),
        ("a:::bot:::bot", {"bot": "bot", "gender": None}),
        (
            "a:::F:::XX-XX:::0.1:::-0.2:::0.3:::0.0:::0.5",
            {"gender": "female", "age_group": None, "extroverted": 0.1, "stable": -0.2}
            | {"agreeable": 0.3, "conscientious": 0.0, "open": 0.5},
        ),
    ],
)
def test_read_labels_parses_truth_file_variants(write_file, line, expected):
    assert read_labels(write_file("truth.txt", line + "\r\n")).to_dicts() == [
        {"author": "a", **expected}
    ]


def test_blog_reader_takes_labels_from_file_name(write_file):
    content = b"<Blog><date>31,May,2004</date><post>\n AT&T <3 caf\xe9 <grin></post><post>b</post>"
    path = write_file("blogs/17.female.24.indUnk.Leo.xml", content)
    corpus = read_corpus(path.parent)
    assert corpus.documents.rows() == [("17", "AT&T <3 caf\ufffd <grin>"), ("17", "b")]
    assert corpus.labels.to_dicts() == [{"author": "17", "gender": "female", "age": 24.0}]
    assert read_corpus(path, target=["sign", "industry"]).labels.row(0) == ("17", "Leo", None)
    assert list_label_names(path) == ["gender", "age", "industry", "sign"]


# The counts are those of the corpora's own descriptions.
@pytest.mark.parametrize(
    ("name", "authors", "texts"),
    [
        ("pan14-reviews", 2_159, 2_821),
        ("pan14-socialmedia", 141, 2_823),
        ("pan15", 324, 31_082),
        ("pan16", 436, 277_792),
        ("pan17", 6_400, 639_997),
        ("blogs", 15_423, 224_498),
        ("csi", 661, 1_815),
    ],
)
def test_read_batches_matches_published_corpus_counts(shared_corpus, name, authors, texts):
    directory, statistics = shared_corpus(name), ReadStatistics()
    labels = directory / "nl" / "authors.csv" if name == "csi" else None
    (corpus,) = read_batches_with_statistics(
        directory, ReadOptions(labels=labels), statistics, math.inf
    )
    assert len(corpus) == authors
    assert len(corpus.documents) + statistics.skipped.total() == texts
    assert set(statistics.skipped) <= {"reposts", "empty texts"}
    assert set(corpus.labels["gender"].str.to_lowercase()) == {"female", "male"}
