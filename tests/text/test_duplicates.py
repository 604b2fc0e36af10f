"""Tests of the removal of duplicate documents."""

import numpy as np
from synthetic_texts import tokenize_authors

from lookalike.text.duplicates import drop_duplicate_documents


def list_documents(texts):
    """Return each author's documents, rebuilt from their tokens."""
    tokens = np.split(
        texts.vocabulary.surface_forms.to_numpy()[texts.token_ids], texts.document_offsets[1:-1]
    )
    documents = [" ".join(each) for each in tokens]
    offsets = texts.author_offsets
    return [documents[offsets[index] : offsets[index + 1]] for index in range(len(texts))]


def test_drop_duplicate_documents_matches_set_semantics(kernel_path):
    rng = np.random.default_rng(0)
    authors = [
        [" ".join(rng.choice(["a", "b", "B"], rng.integers(4))) for _ in range(rng.integers(30))]
        for _ in range(50)
    ]
    expected = [list(dict.fromkeys(documents)) for documents in authors]
    texts = drop_duplicate_documents(tokenize_authors(*authors))
    assert list_documents(texts) == expected
    assert texts.raw_documents.to_list() == [text for author in expected for text in author]


def test_drop_duplicate_documents_ignores_masked_text_and_whitespace():
    copies = ["@ann see https://a.example/1", "@bob  see <b>https://a.example/2</b>\n"]
    texts = drop_duplicate_documents(tokenize_authors(copies, copies[:1]))
    assert list_documents(texts) == [["<user> see <url>"], ["<user> see <url>"]]


def test_form_counts_equal_token_counts(kernel_path):
    texts = tokenize_authors(["b a b", "B b"], [], "a")
    by_form = dict(
        zip(texts.vocabulary.surface_forms, texts.form_counts.toarray().T.tolist(), strict=True)
    )
    assert by_form == {"a": [1, 0, 1], "b": [3, 0, 0], "B": [1, 0, 0]}
