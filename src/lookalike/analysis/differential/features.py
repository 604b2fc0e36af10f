"""The features of an analysis: terms, style, dictionary scores and topics, one value per person."""

import warnings
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import polars as pl
from scipy import sparse

from lookalike.analysis.differential.terms import TermCounts, count_phrases, count_words
from lookalike.core.errors import ParameterError
from lookalike.core.events import format_parameter, track_progress
from lookalike.features.base import FeatureExtractor, FeatureMatrix
from lookalike.features.style import extract_style_features
from lookalike.features.table import disambiguate_dictionary_columns
from lookalike.features.tfidf import apply_sublinear_tf, compute_idf, normalize_rows
from lookalike.text.tokenized_corpus import TokenizedCorpus

FEATURE_KINDS = WORD, PHRASE, STYLE, DICTIONARY, TOPIC = (
    "word",
    "phrase",
    "style",
    "dictionary",
    "topic",
)
# Topics are learned from at most this many people and words, without the most frequent words.
_MAX_TOPIC_PERSON_COUNT, _MAX_TOPIC_WORD_COUNT, _MAX_STOP_WORD_COUNT = 4000, 5000, 150
_TOPIC_NAME_WORD_COUNT = 5


@dataclass(frozen=True)
class LanguageFeatures:
    """Every feature, with the terms first.

    Attributes:
        catalog: `feature` and `kind` (one of `FEATURE_KINDS`), one row per feature.
        values: (features, people). A term's value is its count per word of the person's text.
        tfidf: (people, words) float32 rows of unit length, without phrases.
    """

    catalog: pl.DataFrame
    values: sparse.csr_array
    tfidf: sparse.csr_array


def extract_language_features(
    texts: TokenizedCorpus,
    min_person_count: int,
    dictionaries: Sequence[tuple[str, FeatureExtractor]],
    topic_count: int,
    seed: int,
) -> LanguageFeatures:
    """Return the features of `texts`, whose authors are people. `dictionaries` are named."""
    with track_progress("Counting words and phrases", 3) as advance:
        words, word_ids = count_words(texts, min_person_count)
        if words.terms.is_empty():
            raise ParameterError(
                f"No word is used by {min_person_count} people. Add texts, or lower"
                f" {format_parameter('min_people')}.",
                parameter="min_people",
                value=min_person_count,
            )
        advance(1)
        groups = [(WORD, words)]
        for length in (2, 3):
            groups.append((PHRASE, count_phrases(texts, words, word_ids, length, min_person_count)))
            advance(1)
    catalogs = [_build_catalog("term:" + group.terms, kind) for kind, group in groups]
    counts = sparse.vstack([group.counts for _, group in groups], format="csr", dtype=np.float32)
    dense = {STYLE: extract_style_features(texts)}
    if topic_count:
        dense[TOPIC] = fit_topics(words, texts.word_counts, topic_count, seed)
    if dictionaries:
        reserved = [name for matrix in dense.values() for name in matrix.names]
        reserved += pl.concat(catalogs)["feature"].to_list()
        dense[DICTIONARY] = _score_dictionaries(texts, dictionaries, reserved)
    tfidf = _compute_tfidf(words.counts)
    del groups, words
    catalogs += [_build_catalog(matrix.names, kind) for kind, matrix in dense.items()]
    blocks = [sparse.csr_array(matrix.values.T) for matrix in dense.values()]
    values = sparse.vstack([counts, *blocks], format="csr", dtype=np.float64)
    values.data[: counts.nnz] /= texts.word_counts.astype(np.int32).take(counts.indices)
    return LanguageFeatures(pl.concat(catalogs), values, tfidf)


def _build_catalog(names: Sequence[str] | pl.Series, kind: str) -> pl.DataFrame:
    """Return the rows of `LanguageFeatures.catalog` for features of one kind."""
    frame = pl.Series("feature", names, pl.String).to_frame()
    return frame.with_columns(kind=pl.lit(kind))


def _compute_tfidf(counts: sparse.csr_array) -> sparse.csr_array:
    """Return the (people, terms) normalized tf-idf of (terms, people) `counts`."""
    by_person = counts.T.tocsr().astype(np.float32, copy=False)
    return normalize_rows(apply_sublinear_tf(by_person), compute_idf(by_person))


def _score_dictionaries(
    texts: TokenizedCorpus,
    dictionaries: Sequence[tuple[str, FeatureExtractor]],
    reserved: Sequence[str],
) -> FeatureMatrix:
    """Return all dictionaries' scores, named as in the feature table."""
    matrices = [score(texts) for _, score in dictionaries]
    frames = [pl.DataFrame(matrix.values, list(matrix.names), orient="row") for matrix in matrices]
    names = [name for name, _ in dictionaries]
    columns = disambiguate_dictionary_columns(frames, names, reserved)
    return FeatureMatrix([column.name for column in columns], np.column_stack(columns))


def fit_topics(
    words: TermCounts, word_counts: np.ndarray, topic_count: int, seed: int
) -> FeatureMatrix:
    """Return each person's relative frequency of NMF topics, named `topic:NUMBER TOP WORDS`.

    It is the sum over words of p(topic | word) times the word's relative frequency, as in Schwartz
    et al. (2013). `word_counts` has each person's text length.
    """
    from sklearn.decomposition import NMF
    from sklearn.exceptions import ConvergenceWarning

    rows = np.flatnonzero(words.terms.str.contains(r"^#?\p{L}").to_numpy())
    rows = rows[np.argsort(-words.counts.sum(axis=1)[rows], kind="stable")]
    rows = rows[min(_MAX_STOP_WORD_COUNT, len(rows) // 10) :][:_MAX_TOPIC_WORD_COUNT]
    people = np.random.default_rng(seed).permutation(len(word_counts))[:_MAX_TOPIC_PERSON_COUNT]
    if topic_count > (limit := min(len(rows), len(people))):
        cause = f"{len(people):,} people and {len(rows):,} words cannot give {topic_count} topics"
        raise ParameterError(
            cause, parameter="topics", value=topic_count, expected=f"at most {limit}"
        )
    counts = words.counts[rows]
    model = NMF(topic_count, init="nndsvda", max_iter=60, random_state=seed)
    with track_progress("Learning topics"), warnings.catch_warnings():
        # Later iterations barely change the topics, and any topic is a valid feature to test.
        warnings.simplefilter("ignore", ConvergenceWarning)
        loadings = model.fit_transform(_compute_tfidf(counts)[people])
    weights = model.components_ * loadings.sum(axis=0)[:, None]
    weights = weights[np.argsort(-weights.sum(axis=1), kind="stable")]
    top_words = np.argsort(-weights, axis=1, kind="stable")[:, :_TOPIC_NAME_WORD_COUNT]
    names = [
        f"topic:{number} {' '.join(words.terms.gather(rows[indices]))}"
        for number, indices in enumerate(top_words, start=1)
    ]
    probabilities = weights / np.maximum(weights.sum(axis=0), 1e-30)
    return FeatureMatrix(names, counts.T @ probabilities.T / word_counts[:, None])
