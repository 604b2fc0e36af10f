import pytest
from exports import build_workbook, build_zip

from lookalike import LookalikeError, read_corpus

POSTS = [
    [],
    [None, "Wave 1"],
    [],
    [None, "User", "Text", "age"],
    [None, "007", "one", 20.5],
    [None, 17, 42],
]


def test_read_corpus_finds_header_and_selects_sheet(write_file, user_log):
    path = write_file(
        "study.xlsx", build_workbook(Posts=POSTS, Later=[["user", "text"], ["b", "two"]])
    )
    corpus = read_corpus(path, target="age:number")
    assert corpus.documents.rows() == [("007", "one"), ("17", "42")]
    assert corpus.labels["age"].to_list() == [20.5, None]
    assert "not 'Later'" in user_log.text
    assert read_corpus(path, sheet="later").documents.rows() == [("b", "two")]
    with pytest.raises(LookalikeError, match="'Posts', 'Later'"):
        read_corpus(path, sheet="Other")


@pytest.mark.parametrize("order", [1, -1])
def test_read_corpus_reads_posts_and_labels_from_one_workbook(write_file, order):
    sheets = [("Posts", [["user", "text"], ["a", "one"]]), ("People", [["user", "y"], ["a", "u"]])]
    path = write_file(
        "study.xlsx", build_workbook(Empty=[], About=[["By Jo"]], **dict(sheets[::order]))
    )
    corpus = read_corpus(path, labels=path)
    assert (corpus.documents.rows(), corpus.labels.rows()) == ([("a", "one")], [("a", "u")])


def test_read_corpus_rejects_long_ids_in_numeric_cells(write_file):
    rows = [["user", "text"], ["1234567890123456789", "one"], [123456789012345, "two"]]
    assert read_corpus(write_file("a.xlsx", build_workbook(a=rows))).authors[
        "author"
    ].to_list() == [
        "1234567890123456789",
        "123456789012345",
    ]
    with pytest.raises(LookalikeError, match=r"column 'user'.*lost digits"):
        read_corpus(write_file("b.xlsx", build_workbook(a=[*rows, [1234567890123456789, "three"]])))


def test_read_corpus_filters_qualtrics_export(write_file):
    rows = [
        ["Status", "IPAddress", "ResponseId", "RecipientEmail", "Q4", "Q5"],
        ["Response Type", "IP Address", "Response ID", "Recipient Email", "Your week", "Side"],
        [0, "192.0.2.1", "R_a1", "a@example.org", "Night shifts", "left"],
        [1, "", "R_a2", "", "testing", "left"],
    ]
    path = write_file("survey.xlsx", build_workbook(a=rows))
    corpus = read_corpus(path, text_column="Q4", labels=path)
    assert corpus.documents.rows() == [("R_a1", "Night shifts")]
    assert corpus.labels.columns == ["author", "Q5"]
    with pytest.raises(LookalikeError, match="no column 'IPAddress'"):
        read_corpus(path, text_column="Q4", keep="IPAddress")


def test_read_corpus_accepts_zipped_csv_and_rejects_docx(write_file):
    survey = {"My survey.csv": "user,text\na,one\n", "__MACOSX/._My survey.csv": "x"}
    assert read_corpus(write_file("survey.zip", build_zip(survey))).documents.rows() == [
        ("a", "one")
    ]
    with pytest.raises(LookalikeError, match="not a workbook"):
        read_corpus(
            write_file("essay.docx", build_zip({"word/document.xml": "<a/>", "b.xml": "<b/>"}))
        )
