import polars as pl
import pytest
import simplemma

from lookalike.text.lemmatizer import find_misspellings, lemmatize_tokens
from lookalike.text.vocabulary import TokenVocabulary


def make_vocabulary(text):
    return TokenVocabulary(pl.Series(text.split(), dtype=pl.String))


@pytest.mark.parametrize(
    ("language", "text", "lemmas"),
    [
        ("en", "Walked geese I <url> #Dogs :D", "walk goose i <url> #dogs :d"),
        ("es", "Perros comieron", "perro comer"),
        ("it", "gatti", "gatto"),
        ("nl", "huizen", "huis"),
        ("no", "bilene", "bil"),
        pytest.param("zh", "猫 Cats", "猫 cats", id="no dictionary"),
        pytest.param(None, "Cats", "cats", id="no language"),
        pytest.param("en", "", "", id="no tokens"),
        pytest.param("en", "! 7", "! 7", id="no words"),
    ],
)
def test_lemmatize_tokens_returns_lowercase_lemmas(language, text, lemmas):
    vocabulary = make_vocabulary(text)
    assert lemmatize_tokens(vocabulary, language).to_list() == lemmas.split()
    assert vocabulary.types.to_list() == text.lower().split()


@pytest.mark.parametrize(
    ("language", "text"),
    [
        (
            "en",
            "geese londons paris blogists zorbized xyzcies qwrt cafés zorb's ann's can't rerunned",
        ),
        ("es", "perros madrid comiéndolo blogueros dámelo qwrt"),
        ("it", "gatti roma dell'elefante mangiarlo qwrt"),
    ],
)
def test_lemmatize_tokens_equals_simplemma(language, text):
    expected = [
        simplemma.lemmatize(word, language, low_memory=True).lower() for word in text.split()
    ]
    assert lemmatize_tokens(make_vocabulary(text), language).to_list() == expected


@pytest.mark.parametrize(
    ("language", "correct", "misspelled"),
    [
        ("en", "house HOUSE london neighbour's don't 42 <user> #hshtg :)", "hosue sooooo"),
        ("it", "casa dell'elefante", "cassssa"),
    ],
)
def test_find_misspellings_flags_unknown_words(language, correct, misspelled):
    assert not find_misspellings(make_vocabulary(correct), language).any()
    assert find_misspellings(make_vocabulary(misspelled), language).all()


def test_find_misspellings_returns_none_without_dictionary():
    assert find_misspellings(make_vocabulary("猫"), "ja") is None
