import numpy as np
import pytest
from synthetic_texts import tokenize_authors
from synthetic_wordnet import install_wordnet_lexicons

from lookalike.features.lexicons.store import load_lexicon
from lookalike.features.pimas2016 import (
    extract_concreteness,
    extract_domain_flags,
    extract_hashtag_usage,
    extract_polarity,
    extract_token_length,
)

NAN = np.nan


@pytest.fixture
def lexicons(lexicon_home, tmp_path):
    install_wordnet_lexicons(tmp_path)


def tokenize_with_context(document):
    """Return a corpus with `document` at row 2, to expose leaks from adjacent documents."""
    return tokenize_authors(["lute kettle #fine party", ""], [document, "goose grim pension"])


@pytest.mark.parametrize(
    ("document", "rating", "deviation", "known"),
    [
        pytest.param(
            "A Kettle, a school, a pension",
            (1.5, 5, 3.5),
            (0, 1.4, 0.8),
            (0.9, 1, 0.95),
            id="three",
        ),
        pytest.param(
            "kettles kettle school school", (4, 5, 4.5), (0, 1, 0.5), (0.9, 1, 0.95), id="lemma"
        ),
        pytest.param(
            "the school bus", (4.5,) * 3, (0.5,) * 3, (1,) * 3, id="two words are one term"
        ),
        pytest.param("nothing rated", (NAN,) * 3, (NAN,) * 3, (NAN,) * 3, id="no match"),
    ],
)
def test_extract_concreteness_returns_rating_statistics(
    lexicons, document, rating, deviation, known
):
    features = extract_concreteness(
        tokenize_with_context(document), load_lexicon("brysbaert-concreteness")
    )
    expected = {"concreteness": rating, "concretenessSD": deviation, "percentKnown": known}
    for score, values in expected.items():
        actual = [features[f"{score}_{suffix}"][2] for suffix in ("min", "max", "mean")]
        assert actual == pytest.approx(values, nan_ok=True)


@pytest.mark.parametrize(
    ("document", "expected"),
    [
        pytest.param("fine", (0.25, 0.25, 0.25, 0), id="mean of first senses"),  # (.75 - .25) / 2
        pytest.param("grim unheard parties", (1, -0.5, 0.25, 0.75), id="two known"),
        # Mean -0.25; squared deviations 1/16, 1/16 and 1/4 have the mean 1/8.
        pytest.param("grim GRIM fine", (0.25, -0.5, -0.25, 0.125**0.5), id="repeats count"),
        pytest.param("penalty word", (NAN,) * 4, id="sense 10 and the gloss are no first sense"),
    ],
)
def test_extract_polarity_returns_score_statistics(lexicons, document, expected):
    features = extract_polarity(tokenize_with_context(document), load_lexicon("sentiwordnet"))
    actual = [features[f"polarity_{suffix}"][2] for suffix in ("max", "min", "mean", "sd")]
    assert actual == pytest.approx(expected, nan_ok=True)


@pytest.mark.parametrize(
    ("document", "expected"),
    [
        pytest.param("lute", "art music", id="music 1, art 1/2, humanities 1/4"),
        pytest.param("lutae", "art music", id="WordNet's irregular form"),
        pytest.param("lutes", "art music", id="regular form"),
        pytest.param("geese", "animals food science", id="a sense with two domains"),
        pytest.param("lute bass", "art music", id="music 3/2, art 3/4, animals and food 1/2"),
        pytest.param("lute bass teapot", "art food music", id="music and food 3/2"),
        pytest.param("lute thing", "art music", id="senses without a domain count: food 1/4"),
        pytest.param("lute thing thing", "art food music", id="food 1/2"),
        pytest.param("me", "", id="function word"),
        pytest.param("grim", "", id="the same offset in another part of speech"),
    ],
)
def test_extract_domain_flags_marks_main_domains(lexicons, document, expected):
    features = extract_domain_flags(
        tokenize_with_context(document),
        load_lexicon("wordnet-3.0"),
        load_lexicon("wordnet-domains"),
    )
    flags = dict(zip(features.names, features.values[2].tolist(), strict=True))
    domains = ["humanities", "art", "music", "science", "animals", "food"]
    assert flags == {f"domain_{name}": int(name in expected) for name in domains}


@pytest.mark.parametrize(
    ("document", "expected"),
    [
        pytest.param("#tea and #2cakes today !", (1, 2, 0.4), id="two of five"),
        pytest.param("we are #1 # x.com/a#b", (0, 0, 0), id="none"),
        pytest.param("", (NAN,) * 3, id="empty"),
    ],
)
def test_extract_hashtag_usage_returns_count_and_proportion(document, expected):
    features = extract_hashtag_usage(tokenize_with_context(document))
    actual = [features[f"hashtag_{name}"][2] for name in ("any", "count", "share")]
    assert actual == pytest.approx(expected, nan_ok=True)


@pytest.mark.parametrize(
    ("document", "mean", "median"),
    [
        pytest.param("wonderful a to", 4, 2, id="odd"),
        pytest.param("café, @somebody: is a marvelous!", 4, 3, id="even; only words"),
        pytest.param(":) http://example.com", NAN, NAN, id="no words"),
    ],
)
def test_extract_token_length_returns_mean_and_median(document, mean, median):
    features = extract_token_length(tokenize_with_context(document))
    actual = [features["tokenLength_mean"][2], features["tokenLength_median"][2]]
    assert actual == pytest.approx([mean, median], nan_ok=True)
