"""Tests of the person detector's training code."""

import numpy as np
import pytest
from input_checks.detector import convert_boosted_trees, split_into_chunks
from sklearn.ensemble import HistGradientBoostingClassifier
from synthetic_texts import tokenize_authors


def test_convert_boosted_trees_matches_decision_function(kernel_path):
    rng = np.random.default_rng(0)
    inputs = rng.normal(size=(600, 3)).astype(np.float32)
    labels = inputs[:, 0] * inputs[:, 1] + inputs[:, 2] > 0.5
    inputs[rng.random(600) < 0.3, 2] = np.nan
    model = HistGradientBoostingClassifier(max_iter=10).fit(inputs[:300], labels[:300])
    expected = model.decision_function(inputs[300:])
    assert convert_boosted_trees(model).predict(inputs[300:]) == pytest.approx(expected)


def test_split_into_chunks_keeps_up_to_four_chunks_of_each_author():
    documents = [[f"post {index}" for index in range(count)] for count in (30, 250, 900)]
    chunks, authors = split_into_chunks(tokenize_authors(*documents))
    assert authors.tolist() == [0, 1, 1, 2, 2, 2, 2]
    assert np.diff(chunks.author_offsets).tolist() == [30, *[100] * 6]
    assert chunks.raw_documents.to_list() == documents[0] + documents[1][:200] + documents[2][:400]
