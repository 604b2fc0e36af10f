import polars as pl
import pytest

from lookalike.text.cleaning import clean_documents, normalize_irregular, remove_markup


@pytest.mark.parametrize(
    ("raw", "expected"),
    [
        pytest.param("I <3 cats and 5 > 4", "I <3 cats and 5 > 4", id="no markup"),
        pytest.param("a <b and c> d <grin>", "a <b and c> d <grin>", id="words in brackets"),
        pytest.param('<a href="/x"><s>@</s><b>tern</b></a> hi', "@tern hi", id="a mention"),
        pytest.param("one<br/>two</P>three", "one\ntwo\nthree", id="line breaks"),
        pytest.param('hi<img class="e" alt="😂" src="x">', "hi 😂", id="emoji as an image"),
        pytest.param("AT&T &amp; &lt;b&gt; &#233;", "AT&T & <b> é", id="entities, once"),
        pytest.param("&amp;lt; &nbsp;… &#13;&#10;x", "&lt;  \nx", id="entity, then replacement"),
        pytest.param("?a=1&copy=2", "?a=1&copy=2", id="no semicolon"),
        pytest.param("cafe\u0301", "café", id="decomposed"),
        pytest.param("a\r\nb\rc\u00a0d\u200b\x00\t", "a\nb\nc d", id="unusual whitespace"),
        pytest.param("see urlLink this", "see  this", id="removed link"),
    ],
)
def test_clean_documents_returns_plain_text(raw, expected):
    assert clean_documents(pl.Series([raw])).to_list() == [expected]
    assert normalize_irregular(remove_markup(pl.Series([raw])).to_list())[0].strip() == expected
    assert clean_documents(pl.Series([raw] * 2000)).unique().to_list() == [expected]
    assert clean_documents(pl.Series(["<p>x</p> &amp;", raw, "y"])).to_list() == [
        "x\n &",
        expected,
        "y",
    ]


def test_clean_documents_does_not_modify_input():
    documents = pl.Series(["<b>x</b>"])
    clean_documents(documents)
    assert documents.to_list() == ["<b>x</b>"]
