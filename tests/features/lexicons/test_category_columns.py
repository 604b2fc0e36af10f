"""Dictionaries with a column per category."""

import polars as pl
import pytest

from lookalike import LookalikeError, extract_features

POSTS = pl.DataFrame({"author": ["a"], "text": ["The kitten ate soup!"]})  # 4 words, 5 tokens


@pytest.mark.parametrize(
    ("content", "expected"),
    [
        pytest.param("DicTerm,pets,food\nkitt*,X,\nsoup,,X\n", (1 / 4, 1 / 4), id="marks"),
        pytest.param("DicTerm;pets;food\nkitt*;0,5;\nsoup;1;2\n", (1.5 / 4, 2 / 4), id="weights"),
        pytest.param("word\tpets\tfood\nkitten\t1\t0\n", (1 / 4, 0), id="unused category"),
        pytest.param("term,pets,food\nkitten,2,0\n_intercept,,3\n", (2 / 5, 3), id="regression"),
    ],
)
def test_extract_features_scores_category_columns(tmp_path, content, expected):
    (path := tmp_path / "my.dicx").write_text(content)
    features = extract_features(POSTS, dictionaries=[path], terms=0)
    assert features.select("pets", "food").row(0) == pytest.approx(expected)


def test_extract_features_rejects_invalid_cell(tmp_path):
    (path := tmp_path / "my.dicx").write_text("DicTerm,pets\ncat,X\ndog,maybe\n")
    with pytest.raises(LookalikeError, match="row 3: the weight 'maybe'"):
        extract_features(POSTS, dictionaries=[path])
