import numpy as np
import polars as pl
import pytest
from py3langid.langid import MODEL_FILE, LanguageIdentifier

from lookalike.text.language_identifier import compute_language_scores

SAMPLES = [
    "the cat sat on the mat",
    "",
    " hola ",
    "ово је српски језик",
    "ovo je jezik",
    "你好世界",
    "a",
]


@pytest.fixture(scope="module")
def identifier():
    return LanguageIdentifier.from_model_file(MODEL_FILE)


def test_compute_language_scores_matches_py3langid(identifier, kernel_path):
    codes, scores = compute_language_scores(pl.Series(SAMPLES))
    assert set(codes) == {code for code in identifier.labels if len(code) == 2} - {"an"}
    expected = [[dict(identifier.rank(sample))[code] for code in codes] for sample in SAMPLES]
    np.testing.assert_allclose(scores, expected, rtol=1e-5)


def test_compute_language_scores_accepts_only_featureless_samples():
    _, scores = compute_language_scores(pl.Series(["", ""]))
    assert (scores == np.finfo(np.float32).min).all()
