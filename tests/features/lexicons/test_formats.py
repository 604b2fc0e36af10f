import gzip
import shutil
from pathlib import Path

import polars as pl
import pytest
from synthetic_lexicons import LEXICON_FILES, write_files

from lookalike.core.errors import LookalikeError
from lookalike.features.lexicons.files import LexiconSource
from lookalike.features.lexicons.installation import parse_lexicon

SENTISTRENGTH = "sentistrength/SentiStrength{}.zip"
NRC = ["nrc-emolex", "nrc-hashtag-emotion", "nrc-hashtag-sentiment"]


def parse_rows(name, path, table="terms"):
    return {
        term: values
        for term, *values in parse_lexicon(name, LexiconSource.from_path(path))[table].iter_rows()
    }


@pytest.mark.parametrize(
    ("name", "path", "row_count", "expected"),
    [
        ("afinn", "afinn", 2477, {"good": [3], "bad": [-3], "not good": [-2]}),
        ("afinn", "afinn/AFINN-en-165.txt", 3382, {"good": [3], "not good": [-2]}),
        ("mrc", "mrc", 4923, {"apple": [598, 620, 637, 451, 767, 211]}),
        *(
            (
                "sel",
                f"sel/{file}",
                1891,
                {"feliz": [0.966, 0, 0, 0, 0, 0], "miedo": [0, 0, 0.932, 0, 0.297, 0]},
            )
            for file in ("", "SEL_full.txt", "SEL.xlsx")
        ),
        (
            "moors-dutch-norms",
            "moors-dutch-norms",
            4299,
            {"liefde": [6.53, 5.59, 5.58, 5.84], "oorlog": [1.5, 6.22, 5.97, 6.39]},
        ),
        (
            "sentistrength-en",
            SENTISTRENGTH.format("DataEnglishOctober2019"),
            2846,
            {"love": [3], "hate": [-4], "admiral*": [1]},
        ),
        ("sentistrength-es", SENTISTRENGTH.format("Spanish"), 26766, {"amor": [5], "odio": [-5]}),
        (
            "sentistrength-it",
            SENTISTRENGTH.format("Italian"),
            8422 - 24,
            {"amore": [4], "odio": [-4]},
        ),
        ("sentistrength-nl", SENTISTRENGTH.format("Dutch"), 2008, {"goed": [2], "haat": [-4]}),
    ],
)
def test_parsers_match_published_values(shared_lexicons, name, path, row_count, expected):
    rows = parse_rows(name, shared_lexicons / path, "sentiment" if "senti" in name else "terms")
    assert len(rows) == row_count
    for term, values in expected.items():
        assert rows[term] == pytest.approx(values)


def test_parse_mrc_matches_published_rating_counts(shared_lexicons):
    terms = parse_lexicon("mrc", LexiconSource.from_path(shared_lexicons / "mrc"))["terms"]
    assert terms.count().row(0)[1:] == (4923, 4295, 4828, 2628, 893, 1904)
    assert terms.filter(term="idea").select("CONC", "AOA").row(0) == (259, None)


@pytest.mark.parametrize(
    ("name", "expected"),
    [
        (
            "wwbp-age-gender",
            [
                ("_intercept", "Age", 23.2188604687),
                ("wife", "Age", 221.401552284),
                ("_intercept", "Gender", -0.06724152),
                ("husband", "Gender", 469.026020307),
            ],
        ),
        (
            "wwbp-correlations",
            [
                ("daughter", "Age", 0.3053623242 + 0.1512790814),
                ("party", "PersE", 0.110272),
                ("anime", "PersE", -0.087327),
                ("depression", "PersN", -0.06832),
                ("<3", "Gender", 0.3174061266),
                ("wishes he", "Gender", -0.1740911593),
            ],
        ),
    ],
)
def test_wwbp_parsers_match_published_values(shared_lexicons, name, expected):
    terms = parse_lexicon(name, LexiconSource.from_path(shared_lexicons / name))["terms"]
    for term, column, value in expected:
        assert terms.filter(term=term)[column].item() == value


@pytest.mark.parametrize("name", LEXICON_FILES)
@pytest.mark.parametrize("variant", ["crlf", "cr", "utf-16", "gzip", "zip", "gzip in a zip", "tar"])
def test_parsers_ignore_compression_encoding_and_line_endings(name, variant, tmp_path):
    def encode_file(text):
        text = text.removeprefix("\ufeff").replace("\r\n", "\n")
        text = text.replace("\n", {"crlf": "\r\n", "cr": "\r"}.get(variant, "\n"))
        data = text.encode("utf-16" if variant == "utf-16" else "utf-8")
        return gzip.compress(data) if "gzip" in variant else data

    files = {
        file + ".gz" * ("gzip" in variant): encode_file(text)
        for file, text in LEXICON_FILES[name].items()
    }
    path = write_files(tmp_path / "other" / "inner", files).parent
    if variant.endswith(" zip") or variant == "zip":
        shutil.make_archive(path, "zip", path)
        path = path.with_suffix(".zip")
    if variant == "tar":
        path = Path(shutil.make_archive(path, "gztar", path))
    plain = parse_lexicon(
        name, LexiconSource.from_path(write_files(tmp_path / "plain", LEXICON_FILES[name]))
    )
    assert all(
        table.equals(plain[key])
        for key, table in parse_lexicon(name, LexiconSource.from_path(path)).items()
    )


@pytest.mark.parametrize("name", [*NRC, "afinn", "mrc", "sel", "moors-dutch-norms"])
def test_parsers_reject_file_of_another_lexicon(name, tmp_path):
    for other in {*NRC, "afinn", "mrc", "sel"} - {name}:
        text = next(iter(LEXICON_FILES[other].values())) + "\njoy\tjoy\t1" * (other == "nrc-emolex")
        write_files(tmp_path, {"words.txt": text})
        with pytest.raises(LookalikeError, match=r"words\.txt has no"):
            parse_lexicon(name, LexiconSource.from_path(tmp_path / "words.txt"))


def write_tweet_lexicon(directory, pattern, word):
    """Write a unigram file and a bigram file, named as `pattern` with `uni` and `bi`."""
    rows = {"uni": f"{word}\t1\t5\t2\n", "bi": f"so {word}\t2\t9\t1\n"}
    return write_files(directory, {pattern.format(size): row for size, row in rows.items()})


@pytest.mark.parametrize(
    "layout",
    [
        {
            "tags": "NRC-Hashtag-Sentiment-Lexicon-v1.0/HS-{}grams.txt",
            "faces": "NRC-Emoticon-Lexicon-v1.0/Emoticon-{}grams.txt",
            "tags_NEG": "NRC-Hashtag-Sentiment-AffLexNegLex-v1.0/HS-AFFLEX-NEGLEX-{}grams.txt",
            "faces_NEG": "NRC-Emoticon-AffLexNegLex-v1.0/Emoticon-AFFLEX-NEGLEX-{}grams.txt",
        },
        {"tags": "HS-{}grams.txt", "faces": "Emoticon-{}grams.txt"},
        {
            "tags": "NRC-Hashtag-Sentiment-Lexicon-v0.1/{}grams-pmilexicon.txt",
            "faces": "Sentiment140-Lexicon-v0.1/{}grams-pmilexicon.txt",
            "faces_NEG": "Sentiment140AffLexNegLex/S140-AFFLEX-NEGLEX-{}grams.txt",
        },
    ],
)
def test_tweet_parsers_select_their_files_from_nrc_suite(layout, tmp_path):
    for word, path in layout.items():
        write_tweet_lexicon(tmp_path / Path(path).parent, Path(path).name, word)
    assert parse_rows("nrc-hashtag-sentiment", tmp_path) == {"tags": [1], "so tags": [2]}
    assert parse_rows("sentiment140", tmp_path) == {"faces": [1], "so faces": [2]}


def test_parse_sentiment140_rejects_ambiguous_or_wrong_files(tmp_path):
    for directory in "ab":
        write_tweet_lexicon(tmp_path / "old" / directory, "{}grams-pmilexicon.txt", directory)
    write_tweet_lexicon(tmp_path / "new", "HS-{}grams.txt", "tags")
    write_tweet_lexicon(tmp_path / "negated", "S140-AFFLEX-NEGLEX-{}grams.txt", "faces_NEG")
    write_files(tmp_path, LEXICON_FILES["nrc-hashtag-sentiment"])
    for path, message in {
        "old": "directory of just one",
        "new": "another of NRC's",
        "negated": "another of NRC's",
        "bigrams-pmilexicon.txt": "no single words",
        "pairs-pmilexicon.txt": "no single words",
    }.items():
        with pytest.raises(LookalikeError, match=message):
            parse_lexicon("sentiment140", LexiconSource.from_path(tmp_path / path))


def test_parse_sentiment140_preserves_unusual_terms(tmp_path):
    terms = ['"café', "null", "#", ",,,,", "----", "l\ufffd", "i’ve", "<3<3", "\x01", "a\x85b"]
    write_files(tmp_path, {"a.txt": "".join(f"{term}\t-5\t0\t7\n" for term in terms)})
    assert parse_rows("sentiment140", tmp_path) == {term: [-5] for term in terms}


@pytest.mark.parametrize(
    "text",
    [
        "zibble--glee, mirth\tjoy\t1\nzibble--glee, mirth\tfear\t0\n",
        "zibble\tjoy\t0.98\nglumpy\tjoy\t0.12\nnull\tjoy\t0.000\n",
    ],
)
def test_parse_emolex_rejects_sense_and_intensity_lexicons(text, tmp_path):
    with pytest.raises(LookalikeError, match="0 or 1"):
        parse_lexicon("nrc-emolex", LexiconSource.from_path(write_files(tmp_path, {"a.txt": text})))


def test_parse_sel_reads_spanish_locale_export(tmp_path):
    write_files(tmp_path, {"a.csv": "feliz;0,9;Alegría\nasco;0,6;Repulsión\n".encode("cp1252")})
    assert parse_rows("sel", tmp_path) == {
        "feliz": [0.9, 0, 0, 0, 0, 0],
        "asco": [0, 0, 0, 0.6, 0, 0],
    }


def test_parse_moors_handles_two_headers_and_duplicate_names(tmp_path):
    text = ";All;;;;Men\nWords;M V;M A;M P;M AoA;M V\nnul;6,5;4;3;3,25;1\n"
    write_files(tmp_path, {"a.csv": text})
    assert parse_rows("moors-dutch-norms", tmp_path) == {"nul": [6.5, 4, 3, 3.25]}


def test_parse_sentistrength_reads_several_pairs_per_line(tmp_path):
    write_files(tmp_path, {"SentimentLookupTable.txt": "a\t2\tb\t-3\tnote\nc-1\n\nA\t4\n"})
    sentiment = parse_lexicon("sentistrength-nl", LexiconSource.from_path(tmp_path))["sentiment"]
    assert sentiment.equals(pl.DataFrame({"term": ["a", "b"], "score": [2, -3]}))
