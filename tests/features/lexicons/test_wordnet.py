"""Parsers of the 2016 paper's lexicons. Expected values come from the published files."""

from contextlib import suppress

import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from synthetic_wordnet import WORDNET_FILES

from lookalike import LookalikeError
from lookalike.features.lexicons.files import LexiconFile, LexiconSource
from lookalike.features.lexicons.installation import parse_lexicon


def parse_published(directory, name):
    return parse_lexicon(name, LexiconSource.from_path(next(directory.rglob(name))))


def parse_sample(name, changes=None):
    contents = {file: text.encode() for file, text in WORDNET_FILES[name].items()} | (changes or {})
    return parse_lexicon(
        name, LexiconSource(name, [LexiconFile(k, lambda v=v: v) for k, v in contents.items()])
    )


def test_parse_brysbaert_matches_published_values(shared_lexicons):
    ratings = parse_published(shared_lexicons, "brysbaert-concreteness")["ratings"]
    rows = ratings.rows_by_key("term", unique=True)
    assert len(rows) == 39_954
    assert (rows["apple"], rows["idea"], rows["null"][0]) == ((5, 0, 1), (1.61, 1.2, 1), 1.79)
    assert "i" in rows


def test_parse_brysbaert_reads_workbook(shared_lexicons):
    workbook = next((shared_lexicons / "brysbaert-concreteness").glob("*.xlsx"))
    rows = parse_lexicon("brysbaert-concreteness", LexiconSource.from_path(workbook))["ratings"]
    rows = rows.rows_by_key("term", unique=True)
    assert (len(rows), rows["idea"], "true" in rows) == (39_954, (1.61, 1.2, 1), True)


def test_parse_wordnet_rejects_other_version():
    with pytest.raises(LookalikeError, match=r"from WordNet 3\.1"):
        parse_sample("wordnet-3.0", {"index.noun": b"  14 WordNet 3.1 Copyright 2011\n"})


def test_parse_sentiwordnet_matches_published_values(shared_lexicons):
    senses = parse_published(shared_lexicons, "sentiwordnet")["first_senses"]
    scores = senses.filter(pos="a").drop("pos").rows_by_key("term", unique=True)
    assert [scores[word] for word in ("good", "bad", "happy")] == [
        (0.75, 0),
        (0, 0.625),
        (0.875, 0),
    ]
    assert len(senses) == 117_798 + 11_529 + 21_479 + 4_481  # one for each line of the indexes


def test_parse_wordnet_matches_published_values(shared_lexicons):
    tables = parse_published(shared_lexicons, "wordnet-3.0")
    lemmas = dict(tables["senses"].group_by("pos").agg(pl.col("term").n_unique()).rows())
    assert lemmas == {"n": 117_798, "v": 11_529, "a": 21_479, "r": 4_481}
    dog = tables["senses"].filter(term="dog", pos="n")["offset"]
    assert (len(dog), dog[0]) == (7, 2084071)
    assert {("geese", "goose", "n"), ("went", "go", "v")} <= set(tables["irregular"].rows())


def test_parse_wordnet_domains_matches_published_values(shared_lexicons):
    tables = parse_published(shared_lexicons, "wordnet-domains")
    synsets, parents = tables["synsets"], dict(tables["hierarchy"].rows())
    # Of the file's distinct keys, 4 lack an offset and 7 adjectives occur under both `a` and `s`.
    assert synsets.n_unique(["pos", "offset"]) == 74_064 - 4 - 7
    assert synsets["domain"].n_unique() == 167
    assert synsets.filter(pos="n", offset=2084071)["domain"].to_list() == ["animals", "biology"]
    assert (len(parents), list(parents.values()).count(None)) == (168, 6)
    assert (parents["archaeology"], parents["history"]) == ("history", "humanities")


@pytest.mark.parametrize("name", WORDNET_FILES)
def test_parsers_ignore_line_endings_and_byte_order_mark(name):
    exported = {
        file: "\r\n".join(text.splitlines()).encode("utf-8-sig")
        for file, text in WORDNET_FILES[name].items()
    }
    for key, table in parse_sample(name, exported).items():
        assert table.equals(parse_sample(name)[key])


@pytest.mark.parametrize(("separator", "decimal_mark"), [(",", "."), (";", ",")])
def test_parse_brysbaert_reads_spreadsheet_export(separator, decimal_mark):
    name = "brysbaert-concreteness"
    ((file, text),) = WORDNET_FILES[name].items()
    header, rows = text.replace("\t", separator).split("\n", 1)
    exported = f"Ratings\n\n{header.upper()}\n{rows.replace('.', decimal_mark)}".encode()
    assert parse_sample(name, {file: exported})["ratings"].equals(parse_sample(name)["ratings"])


@pytest.mark.parametrize(
    ("file", "content", "message"),
    [
        ("wordnet-domains-3.2-wordnet-3.0.txt", b"00001740-n\tfood music\n", "no row of the form"),
        ("WND_hierarchy.txt", b"Art\n\t\tMusic\n", "line 2"),
        ("WND_hierarchy.txt", b"Food\nMusic\n", r"lacks domains .*\(animals\)"),
    ],
)
def test_parse_wordnet_domains_rejects_inconsistent_files(file, content, message):
    with pytest.raises(LookalikeError, match=message):
        parse_sample("wordnet-domains", {file: content})


@pytest.mark.parametrize("name", WORDNET_FILES)
@settings(derandomize=True, max_examples=40, deadline=None)
@given(data=st.data())
def test_parsers_return_tables_or_lookalike_error_for_corrupt_input(name, data):
    file = data.draw(st.sampled_from(sorted(WORDNET_FILES[name])))
    content = WORDNET_FILES[name][file].encode()
    start = data.draw(st.integers(0, len(content)))
    stop = data.draw(st.integers(start, len(content)))
    inserted = data.draw(
        st.binary(max_size=6) | st.text("\t\n #-.019e", max_size=12).map(str.encode)
    )
    with suppress(LookalikeError):
        tables = parse_sample(name, {file: content[:start] + inserted + content[stop:]})
        assert {k: t.schema for k, t in tables.items()} == {
            k: t.schema for k, t in parse_sample(name).items()
        }
        assert all(len(table) for table in tables.values())


def test_add_explains_that_fbk_distribution_is_for_another_wordnet(run, tmp_path, lexicon_home):
    (tmp_path / "wn-domains-3.2-20070223").write_text("00001740-n\tfactotum\n")
    result = run("lexicons", "add", "wordnet-domains", tmp_path)
    assert result.status == 2
    assert "WordNet 2.0" in result.err
    assert "lifted-wordnet-domains" in result.err
