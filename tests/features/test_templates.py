"""Tests of the template features."""

import numpy as np
import pytest
from synthetic_texts import tokenize_authors

from lookalike.features.templates import compute_template_features

DOCUMENTS = ["Now playing jazz https://a.example", "", "Now playing https://b.example", "@ann hi ."]


def test_compute_template_features_matches_hand_calculation(kernel_path):
    (features,) = compute_template_features(tokenize_authors(DOCUMENTS))
    # 10 tokens of 7 forms, of which 4 occur once. The documents have 4, 3 and 3 tokens.
    assert (features[:-14] ** 2).sum() == pytest.approx(1)
    assert features[-14:-9] == pytest.approx(
        [np.log(10), np.log(10 / 7), 4 / 7, np.log(3), np.std([4, 3, 3]) / (10 / 3)]
    )
    # One of the three pairs has the same first token, second token, last token and length.
    assert features[-9:-5] ** 2 == pytest.approx([1 / 3] * 4)
    assert features[-5:] == pytest.approx([0, 1 / 3, 2 / 3, 1 / 3, np.log(10 / 3)])


def test_compute_template_features_ignores_document_order_and_other_authors():
    (alone,) = compute_template_features(tokenize_authors(DOCUMENTS))
    empty, _, reordered = compute_template_features(tokenize_authors([], "Now", DOCUMENTS[::-1]))
    assert reordered == pytest.approx(alone)
    assert not empty.any()
