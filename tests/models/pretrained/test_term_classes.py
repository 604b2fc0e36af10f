"""Tests of the term classes, in the build script and in the packaged models."""

import polars as pl
import pytest
from pretraining.catalog import MODELS
from pretraining.term_classes import build_class_vocabulary, encode_term_classes, list_class_terms
from synthetic_texts import tokenize_authors

import lookalike


def test_agreement_needs_both_forms_of_a_long_word():
    terms = list_class_terms("it", ["stanca", "stanco", "ancora", "la", "lo"])
    signs = dict(terms.filter(pl.col("term").str.starts_with("ero ")).select("term", "sign").rows())
    assert signs == {"ero stanca": -1, "ero stanco": 1, "ero incinta": 1} | dict.fromkeys(
        ["ero mamma", "ero madre"], 1
    )


@pytest.mark.parametrize("language", sorted({config.language for config in MODELS}))
def test_every_phrase_is_a_term_of_the_tokenizer(language):
    terms = list_class_terms(language, [])
    vocabulary = build_class_vocabulary(terms)
    # The counter reserves the first unigram for document boundaries.
    vocabulary = type(vocabulary)(
        pl.concat([pl.Series(["<edge>"]), vocabulary.unigrams]), vocabulary.bigrams + 1
    )
    counts = vocabulary.count_terms(tokenize_authors(*([term] for term in terms["term"])))
    by_class = counts @ encode_term_classes(terms, vocabulary)
    assert by_class[range(len(terms)), terms["class_index"]].min() >= 1


@pytest.mark.parametrize(
    ("language", "feminine", "masculine"),
    [
        ("es", "Estoy agotada", "Estoy agotado"),
        ("fr", "Je suis épuisée", "Je suis épuisé"),
        ("it", "Ero distrutta", "Ero distrutto"),
        ("pt", "Fiquei exausta", "Fiquei exausto"),
    ],
)
def test_ready_model_reads_gender_agreement(language, feminine, masculine):
    posts = pl.DataFrame({"author": ["a", "b"], "text": [feminine, masculine]})
    profiles = lookalike.ready().predict(posts, lang=language)
    assert profiles["gender"].to_list() == ["female", "male"]
