import numpy as np
import pytest
from synthetic_lexicons import install_lexicons
from synthetic_texts import tokenize_authors

from lookalike.features.lexicons.installation import add_lexicon
from lookalike.features.lexicons.selection import LexiconSelection
from lookalike.features.przybyla2015 import (
    TEXT_FEATURE_NAMES,
    compute_text_features,
    count_lemmas,
    extract_lexicon_features,
    get_lexicon_names,
    select_lemmas,
)


@pytest.mark.parametrize(
    ("name", "documents", "expected"),
    [
        ("length", ["héllo", "a b"], 4),  # (5 + 3) / 2
        ("length", ["four", "", "  "], 4),  # empty documents do not count
        ("wordLength", ["I walked, @somebody!", "no"], 3),  # (1 + 6 + 2) / 3
        ("urls", ["see http://t.co/a and www.b.org", "none"], 1),
        ("hashtags", ["#a #b # c", "http://x.org/#d #e"], 1.5),
        ("citations", ["@ann hi @bob", "a@b.org", "@ noon", "hi"], 0.5),
        ("capitals", ["ÉA bc 12", "D @SHOUT http://t.co/XYZ"], 0.6),  # 3 of 5 letters
        ("exclamations", ["oh!!! no!", "?!"], 2.5),
        ("questions", ["why?? http://a.org/?q", "so?!"], 1.5),
        ("emoticonsPos", [":) hi ;-D :P :] :*", "no:) :( : )"], 2.5),
        ("emoticonsPos", ["a :)) b\n:-)"], 2),
        ("emoticonsNeg", [r":( :-/ :\ :| :C", "http://a.org ;( :c"], 2.5),
        ("repeatedLetters", ["Ooops, 11 too", "o ok"], 3 / 11),  # Ooo gives 2, oo gives 1
        ("repeatedMarks", ["a!!! b?", "c?! d! e ? ?"], 3 / 9),
        ("repeatedMarks", ["calm."], np.nan),
        ("numbers", ["1,000.5 or 3rd b4 (7)", "20 30"], 2),
        ("errors", ["The hosue is nice, Hosue", "@qwrt #qwrt 42 wiht"], 1.5),
        ("yuleK", ["The cat, the", "dog!"], 1250),  # 10^4 (4 + 1 + 1 - 4) / 16
        ("yuleK", ["a " * 50_000], 9999.8),  # 10^4 (1 - 1 / 50,000); the square overflows int32
        ("yuleK", ["!!"], np.nan),
    ],
)
def test_compute_text_features_returns_expected_value(name, documents, expected):
    features = compute_text_features(tokenize_authors(["Somebody else!!! :)"], documents, []), "en")
    assert features[1, TEXT_FEATURE_NAMES.index(name)] == pytest.approx(expected, nan_ok=True)
    assert np.isnan(features[2]).all()


def test_compute_text_features_lacks_only_errors_without_dictionary():
    features = compute_text_features(tokenize_authors("猫が好き!"), "ja")
    assert np.array(TEXT_FEATURE_NAMES)[np.isnan(features[0])].tolist() == ["errors"]


def test_compute_text_features_returns_nan_for_empty_text():
    assert np.isnan(compute_text_features(tokenize_authors(""), "en")).all()


def test_select_lemmas_requires_three_people():
    texts = tokenize_authors(
        "Walked walks, geese @ann a@b.org",
        "walking geese @ann a@b.org",
        "walk goose @ann",
        "walk @ann a@b.org",
    )
    lemmas = select_lemmas(texts, np.array([0, 1, 1, 2]), "en")
    assert lemmas.to_list() == ["<email>", "<user>", "walk"]  # goose has 3 ids, but 2 people
    counts = count_lemmas(tokenize_authors("I walk and walked @bob", ""), lemmas, "en")
    assert counts.toarray().tolist() == [[0, 1, 2], [0, 0, 0]]


def test_count_lemmas_has_no_columns_without_shared_lemmas():
    texts = tokenize_authors("one", "two")
    lemmas = select_lemmas(texts, np.arange(2), "en")
    assert count_lemmas(texts, lemmas, "en").shape == (2, 0)


# Eight tokens: zibble twice, glumpy once and after `so`; `so zibble` once.
ENGLISH = ["So zibble, so glumpy", "#zibble Zibble null"]
EXPECTED = {
    "en": {
        "SSPositive": 1,
        "SSNegative": -1,
        # Four words are listed: zibble twice, glumpy, and null with no emotion.
        "NRCEmotion_anger": 1 / 4,
        "NRCEmotion_anticipation": 2 / 4,
        "NRCEmotion_disgust": 1 / 4,
        "NRCEmotion_fear": 1 / 4,
        "NRCEmotion_joy": 2 / 4,
        "NRCEmotion_negative": 1 / 4,
        "NRCEmotion_positive": 2 / 4,
        "NRCEmotion_sadness": 1 / 4,
        "NRCEmotion_surprise": 3 / 4,
        "NRCEmotion_trust": 2 / 4,
        "NRCTwitterSentiment": (-0.5 - 1.5 + 5) / 3,
        "NRCHashtagSentiment": (0.75 + 0.5 - 0.1 - 0.2 - 0.3 - 0.4) / 2,
        "NRCHashtagSentiment140": (1 - 4 + 1) / 3,
        "LexiconAFINN": (3 - 5 + 3) / 3,
        "MRC_FAM": (510 + 300 + 510) / 3,
        "MRC_CONC": (600 + 300 + 600) / 3,
        "MRC_IMAG": (610 + 100 + 610) / 3,
        "MRC_MEANC": (400 + 100 + 400) / 3,
        "MRC_MEANP": (700 + 100 + 700) / 3,
        "MRC_AOA": 200,
        "WWBPLexAge": 20 + (2 * 40 - 8) / 8,
        "WWBPLexGender": -1 + 16 / 8,
        "WWBPAllAge": (2 * (-0.3 - 0.2) + (0.1 + 0.1)) / 8,
        "WWBPAllGender": (2 * 0.4 - 0.16) / 8,
        "WWBPAllPersE": (0.16 - 0.08) / 8,
        "WWBPAllPersN": (0.32 - 0.16) / 8,
        "WWBPAllPersA": (0.48 - 0.24) / 8,
        "WWBPAllPersC": (0.64 - 0.32) / 8,
        "WWBPAllPersO": (0.8 - 0.4) / 8,
    },
    "es": {
        "SSPositive": 1,
        "SSNegative": -1,
        "SELEmotion_joy": 0.9 / 3,
        "SELEmotion_anger": 0.3 / 3,
        "SELEmotion_fear": 0.8 / 3,
        "SELEmotion_disgust": 0.6 / 3,
        "SELEmotion_surprise": 0.2 / 3,
        "SELEmotion_sadness": 0.15 / 3,
    },
    "nl": {
        "SSPositive": 1,
        "SSNegative": -1,
        "NLEmotion_valence": (6 + 1) / 2,
        "NLEmotion_arousal": (4 + 7) / 2,
        "NLEmotion_dominance": (3 + 6) / 2,
        "NLEmotion_aoa": (3.5 + 6.5) / 2,
    },
    "it": {"SSPositive": 3, "SSNegative": -2},
    "fr": {},
}
TEXTS = {"en": ENGLISH, "es": "felices con miedo y asco", "nl": "honden in de oorlog"}


def extract_available_features(texts, language):
    return extract_lexicon_features(
        texts, language, LexiconSelection.from_store(get_lexicon_names(language), True)
    )


@pytest.mark.parametrize("language", EXPECTED)
def test_extract_lexicon_features_returns_expected_values(language, lexicon_home, tmp_path):
    install_lexicons(tmp_path, *get_lexicon_names(language))
    features = extract_available_features(
        tokenize_authors(TEXTS.get(language, "good, bad"), []), language
    )
    assert list(features.names) == list(EXPECTED[language])
    assert features.values[0] == pytest.approx(list(EXPECTED[language].values()))
    assert np.isnan(features.values[1]).all()


def test_extract_lexicon_features_returns_nan_or_intercept_without_match(lexicon_home, tmp_path):
    install_lexicons(tmp_path, "afinn", "wwbp-age-gender")
    features = extract_available_features(tokenize_authors("other words"), "en")
    assert features.names == ["LexiconAFINN", "WWBPLexAge", "WWBPLexGender"]
    np.testing.assert_array_equal(features.values, [[np.nan, 20, -1]])


def test_extract_lexicon_features_reproduces_published_wwbp_example(lexicon_home, shared_lexicons):
    add_lexicon("wwbp-age-gender", shared_lexicons / "wwbp-age-gender")
    values = extract_available_features(tokenize_authors("i love my wife"), "en").values
    assert values[0] == pytest.approx([77.9646, -107.0941], abs=1e-4)
