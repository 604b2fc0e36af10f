import os

import pytest

from lookalike import LookalikeError, read_corpus


def test_text_reader_takes_author_from_file_name(write_directory, user_log):
    essays = write_directory(
        "essays",
        {
            "p02.TXT": "It’s a café, truly".encode("cp1252"),
            "p01.txt": "\ufeffRT @ is how I start",
            "p03.txt": "It’s fine".encode("utf-16"),
            "p04.txt": "",
            "p05.docx": "x",
            "codes.txt": "participant\tgroup\np01\tx\n",
            **dict.fromkeys([".DS_Store", "._p01.txt", "__MACOSX/p01.txt", "ReadMe.txt"], "x"),
        },
    )
    corpus = read_corpus(essays, labels=essays / "codes.txt")
    assert corpus.documents.rows() == [
        ("p01", "RT @ is how I start"),
        ("p02", "It’s a café, truly"),
        ("p03", "It’s fine"),
    ]
    assert corpus.labels["group"].to_list() == ["x", None, None, None]
    assert "in cp1252" in user_log.text
    assert ".docx files: 1" in user_log.text
    assert len(read_corpus(essays)) == 4


def test_text_reader_takes_author_from_directory_name(write_directory):
    essays = write_directory(
        "essays", {"p.2/b.txt": "two", "p.2/a.txt": "one", "p1/a.txt": "three"}
    )
    (essays / "loop").symlink_to(essays)
    assert read_corpus(essays).documents.rows() == [("p.2", "one"), ("p.2", "two"), ("p1", "three")]
    for pattern in ("*/*.txt", "p*"):
        with pytest.raises(LookalikeError, match="would be one author"):
            read_corpus(essays / pattern)


@pytest.mark.parametrize("names", [("p1.txt", "p2/a.txt"), ("group/p1/a.txt",)])
def test_text_reader_rejects_ambiguous_nesting(write_directory, names):
    with pytest.raises(LookalikeError, match="unclear who wrote"):
        read_corpus(write_directory("essays", dict.fromkeys(names, "words")))


@pytest.mark.parametrize(
    "essay",
    [
        "Dear user, text, or call me, any time you like.\nYours, as ever, in haste, Jo",
        "\tAn indented start.\n\tAnd another.",
        "A:\tA transcript\nB:\tOf a talk",
        "PAR1 " + "x" * 250 + " gustaría",
        "1.\tIntroduction\n2.\tMethod",
        "Training done\t\t\nGood memories\t\t",
        "[{laughs}] Well",
        '{"Hello" I said}',
        "[laughs] Well, yes\nNo, never",
        "Speaker, listener and reader all differ here\nSo, what now",
    ],
)
def test_detect_format_classifies_essay_as_text(write_file, essay):
    assert read_corpus(write_file("p1.txt", essay)).documents.rows() == [("p1", essay)]


def test_detect_format_classifies_txt_table_as_delimited(write_file):
    path = write_file("in/export.txt", "Wave 1\r\nuser\ttext\r\na\tcafé\r\n".encode("utf-16"))
    assert read_corpus(path.parent).documents.rows() == [("a", "café")]
    with pytest.raises(LookalikeError, match="text_column="):
        read_corpus(write_file("other.txt", "who\tsaid\na\thello\n"))


def test_text_reader_escapes_non_utf8_file_name(write_file):
    try:
        path = write_file(os.fsdecode(b"in/Zo\xeb.txt"), "words")
    except OSError:
        pytest.skip("this file system takes only UTF-8 names")
    assert read_corpus(path.parent).authors["author"].to_list() == ["Zo\\xeb"]
