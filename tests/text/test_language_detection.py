import pytest
from synthetic_texts import tokenize_authors

from lookalike.text.language_detection import detect_languages


@pytest.mark.parametrize(
    ("text", "language"),
    [
        ("I think that you would like the new garden", "en"),
        ("Hoy hace mucho calor y no quiero salir", "es"),
        ("Ich habe heute leider keine Zeit, weil ich noch sehr lange arbeiten muss", "de"),
        ("Сегодня очень холодно и я сижу дома", "ru"),
        ("Dzisiaj jest bardzo zimno, więc zostaję w domu i czytam książkę", "pl"),
        ("ok", "en"),
        ("die hard marathon tonight", "en"),
        ("😂", None),
    ],
)
def test_detect_languages_identifies_language(text, language):
    assert detect_languages(tokenize_authors(text), ["en", "es"]).to_list() == [language]


def test_detect_languages_keeps_declared_language():
    assert detect_languages(tokenize_authors("the cat and the dog", language="it")).to_list() == [
        "it"
    ]


@pytest.mark.parametrize("expected", [(), ("en",), ("nl", "en")])
def test_detect_languages_distinguishes_afrikaans_from_dutch(expected):
    texts = tokenize_authors(
        "Ek het gister met die trein van die stad af gekom, maar dit was baie laat en ons het ook"
        " nog op die stasie gewag. Hulle het gesê dat dit nie weer sal gebeur nie.",
        "Ik ben gisteren met de trein van de stad gekomen, maar het was erg laat en we hebben ook"
        " nog op het station gewacht. Ze zeiden dat het niet weer zal gebeuren.",
    )
    assert detect_languages(texts, expected).to_list() == ["af", "nl"]


@pytest.mark.parametrize(
    ("text", "language"),
    [
        ("grazie mille", "it"),
        ("très bien", "fr"),
        ("Schnelle Lieferung", "de"),
        ("ok", "en"),
        ("12345", "en"),
        ("Smith et al. replicated", "en"),
        ("Nice to meet Van Morrison", "en"),
    ],
)
def test_detect_languages_routes_a_few_words_between_expected_languages(text, language):
    expected = ["en", "de", "es", "fr", "it", "nl", "pt"]
    assert detect_languages(tokenize_authors(text), expected).to_list() == [language]
