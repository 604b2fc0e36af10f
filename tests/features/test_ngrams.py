from collections import Counter
from itertools import pairwise

import numpy as np
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from scipy import sparse
from sklearn.feature_extraction.text import TfidfTransformer
from synthetic_texts import tokenize_authors

from lookalike.features import ngrams
from lookalike.features.ngrams import BOUNDARY_TOKEN, select_ngrams
from lookalike.features.style import STYLE_FEATURE_NAMES, compute_style_features
from lookalike.features.tfidf import apply_sublinear_tf, compute_idf, normalize_rows
from lookalike.text import tokenized_corpus

documents = st.lists(st.sampled_from("aAbcdef!"), max_size=8).map(" ".join)


def count_terms_reference(author):
    counts = Counter()
    for words in (document.lower().split() for document in author if document):
        counts.update(
            words + [f"{a} {b}" for a, b in pairwise([BOUNDARY_TOKEN, *words, BOUNDARY_TOKEN])]
        )
    return counts


@settings(
    derandomize=True, deadline=None, suppress_health_check=[HealthCheck.function_scoped_fixture]
)
@given(authors=st.lists(st.lists(documents, max_size=3), min_size=1, max_size=8))
def test_count_terms_equals_reference(kernel_path, authors):
    texts = tokenize_authors(*authors)
    terms = select_ngrams(texts, np.arange(len(authors)), min_person_count=2)
    expected = [count_terms_reference(author) for author in authors]
    author_counts = Counter(term for counts in expected for term in counts)
    assert set(terms.names) - {BOUNDARY_TOKEN} == {
        term for term in author_counts if author_counts[term] >= 2
    }
    assert terms.count_terms(texts).toarray().tolist() == [
        [c[t] for t in terms.names] for c in expected
    ]


def test_select_ngrams_counts_each_person_once():
    texts = tokenize_authors("own word", "word", "own word", "own word", "word")
    names = select_ngrams(texts, np.array([0, 1, 0, 0, 2])).names
    assert set(names) == {BOUNDARY_TOKEN, "word", f"word {BOUNDARY_TOKEN}"}


def test_select_ngrams_prunes_rare_candidates_first(monkeypatch):
    monkeypatch.setattr(tokenized_corpus, "_TOKEN_BATCH_SIZE", 20)
    monkeypatch.setattr(ngrams, "_MAX_CANDIDATE_COUNT", 10)
    texts = tokenize_authors(*(f"all say own{number}" for number in range(100)))
    names = select_ngrams(texts, np.arange(100), min_person_count=100).names
    assert set(names) == {BOUNDARY_TOKEN, "all", "say", f"{BOUNDARY_TOKEN} all", "all say"}


def test_tfidf_equals_scikit_learn():
    counts = sparse.csr_array(np.array([[3, 0, 1], [0, 0, 0], [1, 2, 5], [0, 0, 0]], np.float32))
    expected = TfidfTransformer(sublinear_tf=True).fit_transform(counts).toarray()
    idf = compute_idf(counts)
    assert normalize_rows(apply_sublinear_tf(counts), idf).toarray() == pytest.approx(
        expected, abs=1e-6
    )


def test_compute_style_features_returns_square_root_proportions():
    rates = compute_style_features(
        tokenize_authors(["I LOVE Tuesdays sooo !!", "don't #go 42 :) 😂"])
    )[0]
    counts = dict(zip(STYLE_FEATURE_NAMES, rates**2 * 10, strict=True))
    del counts["documentLength"]
    assert counts == pytest.approx(dict.fromkeys(counts, 1) | {"mark": 2})
    assert rates[-1] == pytest.approx(np.log(5))


def test_count_terms_has_same_entry_order_on_both_paths(interpret_kernels):
    words = np.random.default_rng(0).zipf(1.5, (20, 5, 30)) % 200
    texts = tokenize_authors(*([" ".join(f"w{n}" for n in row) for row in rows] for rows in words))
    vocabulary = select_ngrams(texts, np.arange(20), min_person_count=2)
    actual = vocabulary.count_terms(texts)
    interpret_kernels()
    expected = vocabulary.count_terms(texts)
    for name in ("data", "indices", "indptr"):
        np.testing.assert_array_equal(getattr(actual, name), getattr(expected, name), strict=True)
