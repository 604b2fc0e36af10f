import numpy as np
import pytest
from synthetic_texts import tokenize_authors

from lookalike.features.ngrams import select_ngrams
from lookalike.features.stylometry import StylometricVectorizer

AUTHORS = [["Hi , qzx!", "hi"], "Hi , qzx!", "Hi , qzx!", "Hi , you?", "hi you"]
PERSON_IDS = np.array([0, 0, 1, 2, 3])


def fit_vectorizer():
    texts = tokenize_authors(*AUTHORS)
    return StylometricVectorizer.fit(texts, select_ngrams(texts, PERSON_IDS), PERSON_IDS, 3)


def test_fit_keeps_only_ngrams_of_min_person_count():
    vectorizer = fit_vectorizer()[0]
    assert set(vectorizer.character_ngrams) == {" ", "H", "i", ",", " Hi", "Hi ", " , "}
    shapes = {int(key).to_bytes(5).lstrip(b"\0") for key in vectorizer.shape_ngrams}
    assert shapes == {b"\2Aa", b"Aa ", b"a ,", b" , ", b", a", b"\2Aa ,", b"Aa , ", b"a , a"}


def test_transform_is_independent_of_other_authors_and_document_order():
    vectorizer, expected = fit_vectorizer()
    actual = vectorizer.transform(tokenize_authors("other 字", AUTHORS[0][::-1], [], ""))
    assert actual[[1]].toarray().tolist() == expected[[0]].toarray().tolist()
    assert actual[[2, 3]].nnz == 0
    assert expected[[0]].power(2).sum() == pytest.approx(1)
