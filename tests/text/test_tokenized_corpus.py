from itertools import pairwise

import numpy as np
from synthetic_texts import tokenize_authors

from lookalike.text import tokenized_corpus
from lookalike.text.tokenized_corpus import sample_excerpts

AUTHORS = [["One two, three!", "#four 5"], [], ["😂 @tern http://a.b"], ["Six six"]]


def join_tokens(texts):
    """Return each author's tokens, separated by spaces."""
    tokens = texts.vocabulary.surface_forms.gather(texts.token_ids).to_list()
    return [" ".join(tokens[start:stop]) for start, stop in pairwise(texts.token_offsets)]


def test_word_counts_exclude_punctuation_emoji_and_masks():
    assert tokenize_authors(*AUTHORS).word_counts.tolist() == [5, 0, 0, 2]


def test_take_returns_authors_in_requested_order(kernel_path):
    subset = tokenize_authors(*AUTHORS).take(np.array([3, 1, 0]))
    assert join_tokens(subset) == ["Six six", "", "One two , three ! #four 5"]
    assert subset.documents.to_list() == ["Six six", "One two, three!", "#four 5"]


def test_tokenized_corpus_is_independent_of_batch_size(monkeypatch, kernel_path):
    expected = join_tokens(tokenize_authors(*AUTHORS))
    monkeypatch.setattr(tokenized_corpus, "_BYTE_BATCH_SIZE", 10)
    monkeypatch.setattr(tokenized_corpus, "_TOKEN_BATCH_SIZE", 3)
    texts = tokenize_authors(*AUTHORS)
    assert len(texts.split_batches()) > 1
    assert join_tokens(texts) == expected
    assert texts.word_counts.tolist() == [5, 0, 0, 2]


def test_sample_excerpts_returns_short_spans_of_source_author():
    texts = tokenize_authors(["a b c", "", "d e f g h i j k", "l"], "m", ["n o", "p q r s"])
    authors = np.repeat([0, 1, 2], 50)
    excerpts = sample_excerpts(texts, authors, np.random.default_rng(0))
    for excerpt, author in zip(join_tokens(excerpts), authors, strict=True):
        assert excerpt in join_tokens(texts)[author]
    assert set(excerpts.token_counts[:50]) == {1, 2, 3, 4, 5, 6}


def test_compact_vocabulary_keeps_only_forms_that_occur():
    subset = tokenize_authors(*AUTHORS).take(np.array([3, 1])).compact_vocabulary()
    assert subset.vocabulary.surface_forms.to_list() == ["Six", "six"]
    assert join_tokens(subset) == ["Six six", ""]
