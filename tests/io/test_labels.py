"""Label parsing, and the join of labels with posts."""

import polars as pl
import pytest

from lookalike import LookalikeError, read_corpus
from lookalike.io.options import ReadOptions
from lookalike.io.reader import read_labels

POSTS = pl.DataFrame({"author": ["a", "b", "c"], "text": ["one", "two", "three"]})


def parse_cells(cells, **options):
    frame = pl.DataFrame({"author": map(str, range(len(cells))), "y": cells})
    return read_labels(frame, ReadOptions(**options))["y"].to_list()


@pytest.mark.parametrize(
    ("cells", "options", "expected"),
    [
        (["0", "1", "1.0"], {}, ["0", "1", "1"]),
        ([0.0, 1.0, float("nan")], {}, ["0", "1", None]),
        ([True, False], {}, ["true", "false"]),
        (["yes", "Yes.", "ＹＥＳ", "yes", "no"], {}, ["yes"] * 4 + ["no"]),
        (["M", "F", "m"], {}, ["m", "F", "m"]),
        (["18-24", "25-34", "65"], {}, ["18-24", "25-34", "65"]),
        (["1.5", "NA", "n/a", " ", ".", "−2", "３"], {}, [1.5, None, None, None, None, -2, 3]),
        (["1,200", "23,500.5", "950"], {}, [1200, 23500.5, 950]),
        (["1.200", "23.500,5", "12 000"], {}, [1200, 23500.5, 12000]),
        (["1.200", "2.500", "3.000"], {}, [1.2, 2.5, 3]),
        (["12.5%", "20 %", "3%"], {}, [12.5, 20, 3]),
        (["$1,200.50", "$950", "$3"], {}, [1200.5, 950, 3]),
        (["23 years", "25.5", "٣١"], {}, [23, 25.5, 31]),
        (["20s", "30s", "40s"], {}, ["20s", "30s", "40s"]),
        (["a", "b", "-", "?", "#REF!"], {}, ["a", "b", None, None, None]),
        (["+", "-"], {}, ["+", "-"]),
        (["yes", "Y", "N", "TRUE"], {}, ["yes", "yes", "N", "TRUE"]),
        (["true", "1", "false", "F"], {}, ["true", "true", "false", "false"]),
        (["25-34", "25-34", "25 – 34", "A", "A-"], {}, ["25-34"] * 3 + ["A", "A-"]),
        (["no_one", "no one", "no one", "No-one"], {}, ["no one"] * 4),
        (["1", "2", "3"], {"target": "y:number"}, [1, 2, 3]),
        (["1", "2", "3"], {"target": "y:category"}, ["1", "2", "3"]),
        (["1", "2", "-99.0", "Refused"], {"missing": [-99, "refused"]}, ["1", "2", None, None]),
        (pl.Series(["1", "2", "3"], dtype=pl.Categorical), {}, ["1", "2", "3"]),
    ],
)
def test_read_labels_parses_values(cells, options, expected):
    assert parse_cells(cells, **options) == expected


@pytest.mark.parametrize(
    ("cells", "options", "message"),
    [
        (["1", "2", "3"], {}, "1, 2, 3, which may be a scale or codes.*y:number' or target='y:cat"),
        (["1,200", "3,400", "950"], {}, "1,200, whose separator may group thousands"),
        (["10%", "0.2", "30%"], {}, "mixes % and plain numbers"),
        (["1.5", "2.5", "inf"], {}, "a cell reads 'inf'"),
        (["a", "b"], {"target": "y:number"}, "should hold numbers"),
        (["a", "b"], {"target": "z"}, "no column 'z'.*There are 'y'"),
    ],
)
def test_read_labels_rejects_ambiguous_values(cells, options, message):
    with pytest.raises(LookalikeError, match=message):
        parse_cells(cells, **options)


@pytest.mark.parametrize(
    "content",
    [
        "author,role,\na,user,\nuser,mod,left early\n",
        "Author,Jo Smith\nDate,2024\n\nparticipant,role\na,user\nuser,mod\n",
        "user,role\n\na,user\n\nuser,mod\n",
        "Subject ID,role\na,user\nuser,mod\n",
    ],
)
def test_read_labels_finds_header_row(write_file, content):
    labels = read_labels(write_file("labels.csv", content))
    assert labels.to_dict(as_series=False) == {"author": ["a", "user"], "role": ["user", "mod"]}


def test_read_corpus_rejects_duplicate_target_column(write_file):
    with pytest.raises(LookalikeError, match="two columns are named 'y'"):
        read_corpus(write_file("a.csv", "author,text,y,y\na,hi,u,v\n"), target="y")


def test_read_corpus_reads_labels_from_one_row_per_author(write_file):
    path = write_file(
        "people.csv", "participant;essay;gender;openness\nP1;Hi, you.;f;3,5\nP2;No;m;1,250"
    )
    assert read_corpus(path).labels.columns == ["author"]
    expected = [("P1", "f", 3.5), ("P2", "m", 1.25)]
    assert read_corpus(path, target=["gender", "openness:number"]).labels.rows() == expected
    assert read_corpus(path, labels=path).labels.columns == ["author", "gender", "openness"]


def test_read_corpus_combines_targets_from_posts_and_labels():
    labels = pl.DataFrame({"id": ["c", "a"], "Gender": ["f", "m"], "unused": [1, 2]})
    posts = POSTS.with_columns(side=pl.Series(["left", "right", None]))
    corpus = read_corpus(posts, labels=labels, target=["gender", "side"])
    assert corpus.labels.rows() == [("a", "m", "left"), ("b", None, "right"), ("c", "f", None)]


def test_read_corpus_reads_person_and_group_from_labels():
    labels = POSTS.select("author", who=pl.Series(["p", "p", ""]), y=pl.Series(["u", "u", "v"]))
    corpus = read_corpus(POSTS, labels=labels, person_column="who", by="y")
    assert corpus.labels.columns == ["author", "y"]
    assert corpus.authors["person"].to_list() == ["p", "p", None]
    assert corpus.documents["y"].to_list() == ["u", "u", "v"]


def test_read_labels_skips_unique_strings_and_totals_row(write_file, user_log):
    lines = [f"{row},a{row},mail{row}@example.org,{row % 2}," for row in range(30)]
    path = write_file("labels.csv", "\n".join([",author,email,y,", *lines, ",Total,,15,"]))
    labels = read_labels(path)
    assert (labels.columns, set(labels["y"])) == (["author", "y"], {"0", "1"})
    assert "free text: 'email'." in user_log.text


def test_read_corpus_merges_visually_identical_ids():
    posts = pl.DataFrame({"author": ["Zoe\u0308 O’Neil ", "Zoë\u00a0O'Neil", "zoë"], "text": "hi"})
    corpus = read_corpus(posts, labels=pl.DataFrame({"author": ["\u200bZoë O'Neil"], "y": "u"}))
    assert corpus.labels.rows() == [("Zoe\u0308 O’Neil", "u"), ("zoë", None)]
    assert corpus.authors["documents"].to_list() == [2, 1]
