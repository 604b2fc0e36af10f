import numpy as np
import polars as pl
import pytest
from synthetic_lexicons import install_lexicons
from synthetic_texts import tokenize_authors

import lookalike
from lookalike import extraction
from lookalike.core.errors import ParameterError
from lookalike.features import table
from lookalike.features.base import FeatureMatrix
from lookalike.features.batch import apply_extractor
from lookalike.io import reader

POSTS = pl.DataFrame(
    {
        "author": ["d", "c", "d", "b", "a", "e"],
        "text": ["x x x x", "y z", "x", "z y q", "z", ""],
        "language": ["en", "es", "en", "en", "es", "en"],
    }
)


def test_apply_extractor_averages_document_features_by_author():
    def extract_constants(texts):
        return FeatureMatrix(["n"], np.array([[1.0], [np.nan], [4.0]]), "document")

    features = apply_extractor(extract_constants, tokenize_authors(["a", "b", "c"], []), "author")
    np.testing.assert_array_equal(features["n"], [2.5, np.nan])


@pytest.mark.parametrize("by", ["author", "document"])
def test_extract_features_selects_terms_by_author_frequency(by):
    features = lookalike.extract_features(POSTS, terms=3, by=by)
    assert features.columns[-3:] == ["term:z", "term:<edge> z", "term:y"]


def test_extract_features_uses_each_authors_language(lexicon_home, tmp_path):
    install_lexicons(tmp_path)
    posts = pl.DataFrame(
        {
            "author": ["english", "spanish"],
            "text": [
                "the dog and the cat, with all of the zibble that they have in this house",
                "el perro y el gato de la casa, con todo el miedo que tienen por las noches",
            ],
        }
    )
    features = lookalike.extract_features(posts, "przybyla2015", terms=0)
    assert features["LexiconAFINN", "SELEmotion_fear"].rows() == [(3, None), (None, 0.8)]


@pytest.mark.parametrize("by", ["author", "document"])
@pytest.mark.parametrize("direction", [1, -1])
def test_extract_features_is_independent_of_batch_size_and_order(monkeypatch, by, direction):
    expected, read = lookalike.extract_features(POSTS, by=by), reader.read_batches
    monkeypatch.setattr(
        extraction, "read_batches", lambda *arguments: iter(list(read(*arguments, 1))[::direction])
    )
    monkeypatch.setattr(table, "_MAX_BUFFER_BYTES", 1)
    monkeypatch.setattr(table, "_CELL_BATCH_SIZE", 1)
    assert lookalike.extract_features(POSTS, by=by).equals(expected)
    assert expected["author"].to_list() == list("dcbae" if by == "author" else "ddcba")


@pytest.mark.parametrize(
    ("options", "message"),
    [
        pytest.param({"by": "forum"}, "by='forum'", id="unknown_row_unit"),
        pytest.param({"terms": -1}, "Set terms= to", id="negative_term_count"),
        pytest.param({"document_column": "id"}, "needs by='document'", id="rows_by_author"),
        pytest.param({"folds": 5}, "folds= does not apply", id="unknown_option"),
    ],
)
def test_feature_batches_rejects_invalid_option_before_reading(options, message):
    with pytest.raises(ParameterError, match=message):
        extraction.feature_batches(POSTS, **options)
