import numpy as np
import pytest
from synthetic_lexicons import LEXICON_FILES, write_files
from synthetic_texts import tokenize_authors

from lookalike.features.lexicons.files import LexiconSource
from lookalike.features.lexicons.installation import parse_lexicon
from lookalike.features.sentistrength import SentiStrength


def load_scorer(path):
    return SentiStrength(parse_lexicon("sentistrength-en", LexiconSource.from_path(path)), "en")


@pytest.fixture(scope="module")
def scorer(tmp_path_factory):
    return load_scorer(
        write_files(tmp_path_factory.mktemp("lists"), LEXICON_FILES["sentistrength-en"])
    )


# love 3, good 3, nice 2, happy 2, adore 5, bad -2, shock -3, hate -4, awful -4
@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("a table", (1, -1)),
        ("nice, GOOD, bad. Awful", (3, -4)),
        ("admired", (3, -1)),
        ("admiralty", (1, -1)),  # the longer, neutral stem
        ("kettle", (1, -1)),  # a stem of one letter is ignored
        ("#love", (3, -1)),
        ("loove", (3, -1)),  # corrected, but one extra letter is no emphasis
        ("looove", (4, -1)),
        ("haaappy", (3, -1)),
        ("goooood", (4, -1)),  # good, not god
        ("baaad", (1, -3)),
        ("sooo", (2, -1)),
        ("bazaar 10000", (1, -1)),
        ("shock horror", (1, -2)),
        ("what's good", (1, -1)),
        ("very good", (4, -1)),
        ("extremely bad", (1, -4)),
        ("a bit bad", (1, -1)),
        ("slightly awful", (1, -3)),
        ("very old good", (3, -1)),
        ("extremely adore", (5, -1)),
        ("not good", (1, -2)),  # -3 / 2, away from zero
        ("not adore", (1, -3)),
        ("not nice", (1, -1)),
        ("not awful", (1, -1)),
        ("not very extremely good", (1, -2)),
        ("not so good", (3, -1)),
        ("not. Good", (3, -1)),
        ("good love", (4, -1)),
        ("nice love", (3, -1)),
        ("shock shock", (1, -4)),
        ("good shock", (3, -3)),
        ("good!", (3, -1)),
        ("good!!", (4, -1)),
        ("nice but bad news?!", (2, -3)),
        ("bad. Tables!!", (2, -2)),
        ("really??", (1, -1)),
        (":) :(", (2, -2)),
        (":)))", (2, -1)),
        ("XD", (2, -1)),
        ("xd :|", (1, -1)),
        ("fine 8)", (2, -1)),
        ("(page 8)", (2, -1)),  # indistinguishable from the emoticon
        ("(18) 8 )", (1, -1)),
    ],
)
def test_score_documents_applies_rules(scorer, text, expected):
    assert scorer.score_documents(tokenize_authors(text)).tolist() == [list(expected)]


def test_score_documents_respects_document_boundaries(scorer):
    documents = ["not", "good", "love very", "good", "!!", "not", "very good"]
    assert scorer.score_documents(tokenize_authors(documents))[:, 0].tolist() == [
        1,
        3,
        3,
        3,
        2,
        1,
        4,
    ]


def test_sentistrength_averages_documents_by_author(scorer):
    values = scorer(tokenize_authors(["good", "", "awful"], [])).values
    np.testing.assert_array_equal(values, [[2, -2.5], [np.nan, np.nan]])


def test_sentistrength_reproduces_manual_with_published_lexicon(shared_lexicons):
    scorer = load_scorer(shared_lexicons / "sentistrength/SentiStrengthDataEnglishOctober2019.zip")
    texts = tokenize_authors(
        "i love your dog.", "love you", "I hate frogs but love dogs.", "i don't hate you."
    )
    assert scorer(texts).values.tolist() == [[3, -1], [3, -1], [3, -4], [1, -1]]
