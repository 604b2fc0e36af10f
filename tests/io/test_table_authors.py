"""The choice of the author and text columns."""

import polars as pl
import pytest

from lookalike import LookalikeError, read_corpus

DATED = "id,created_at,text\n1,2024-01-01,a\n2,2024-01-02,b\n"
NUMBERED = "id,Respondent No,text\n1,7,a\n2,7,b\n3,8,c\n"


@pytest.mark.parametrize(
    ("content", "message"),
    [(DATED, "id of a post.*author_column"), (NUMBERED, "may be in 'Respondent No'")],
)
def test_read_corpus_rejects_post_id_as_author(write_file, content, message):
    with pytest.raises(LookalikeError, match=message):
        read_corpus(write_file("posts.csv", content))


@pytest.mark.parametrize(
    ("content", "options"),
    [
        pytest.param("id,notes,text\n1,x,a\n2,x,b\n", {}, id="no evidence"),
        pytest.param(DATED + "2,2024-01-03,c\n", {}, id="repeated id"),
        pytest.param(DATED, {"author_column": "1"}, id="chosen by number"),
        pytest.param(DATED, {"labels": pl.DataFrame({"id": [1], "side": "l"})}, id="labeled"),
    ],
)
def test_read_corpus_keeps_id_as_author(write_file, content, options):
    corpus = read_corpus(write_file("posts.csv", content), **options)
    assert corpus.authors["author"].to_list() == ["1", "2"]


def test_read_corpus_names_authors_after_account_tables(write_directory, read_rows):
    directory = write_directory("accounts", {"ann.csv": DATED, "bo/tweets.csv": "text\nc\n"})
    assert read_rows(directory) == [("ann", "a"), ("ann", "b"), ("bo", "c")]


@pytest.mark.parametrize(
    "files",
    [
        {"part-1.csv": DATED, "part-2.csv": DATED},
        {"ann.csv": NUMBERED, "bo.csv": NUMBERED},
        {"essays.csv": DATED, "labels.csv": "id,age\n1,30\n"},
    ],
)
def test_read_corpus_rejects_file_name_as_author_of_several_people(write_directory, files):
    with pytest.raises(LookalikeError, match="id of a post"):
        read_corpus(write_directory("study", files))


def test_column_error_distinguishes_long_questions(write_file, read_rows):
    start = "Please take a few minutes to tell us in your own words about your last"
    path = write_file("survey.csv", f"user,{start} holiday,{start} job\na,3,Dull\n")
    with pytest.raises(LookalikeError, match=r"2 'Please take.*holiday', 3 'Please take.*job'"):
        read_corpus(path)
    assert read_rows(path, text_column="3") == [("a", "Dull")]


@pytest.mark.parametrize(
    "content",
    ["id,blogid,text\n1,u,a\n2,u,b\n", "id,pubdate,text\n1,2020,a\n2,2021,b\n2,2021,b\n"],
    ids=["name without separator", "row collected twice"],
)
def test_read_corpus_rejects_post_ids_in_untidy_table(write_file, content):
    with pytest.raises(LookalikeError, match="id of a post"):
        read_corpus(write_file("a.csv", content))
