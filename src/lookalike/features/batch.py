"""Feature extraction for one batch of authors, by author or by document."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

import numpy as np
import polars as pl
from scipy import sparse

from lookalike.core.arrays import concatenate_ranges, reduce_segments
from lookalike.features.base import FeatureExtractor, FeatureMatrix, FeatureSet, RowUnit
from lookalike.features.tfidf import count_column_entries
from lookalike.io.corpus import Corpus
from lookalike.text.tokenized_corpus import TokenizedCorpus

# A document's position packs its author's position above its index within that author.
_DOCUMENT_INDEX_BITS = 28

# A tokenized corpus, and each feature set with the indices of its authors.
FeatureAssignment = tuple[TokenizedCorpus, list[tuple[FeatureSet, np.ndarray]]]


@dataclass(frozen=True)
class FeatureGroupBatch:
    """The features of the `rows` of a batch that share one `FeatureSet`.

    Attributes:
        term_counts: Shape (row_count, term_count).
        author_frequency: The number of authors who use each term; None for a model's fixed terms.
    """

    rows: np.ndarray
    values: pl.DataFrame
    terms: pl.Series
    term_counts: sparse.csr_array
    author_frequency: np.ndarray | None
    missing_lexicons: Sequence[str]


@dataclass(frozen=True)
class FeatureBatch:
    """The features of a batch, with one row per author or document.

    Attributes:
        metadata: `author` and the passthrough columns.
        word_counts: The number of words, numbers and hashtags in each row's texts.
        positions: Sort keys that restore the input order.
        groups: The method's features. A skipped author is in no group.
        dictionary_scores: One table per user dictionary.
    """

    metadata: pl.DataFrame
    word_counts: np.ndarray
    positions: np.ndarray
    groups: list[FeatureGroupBatch]
    dictionary_scores: list[pl.DataFrame]
    skipped_author_count: int


def apply_extractor(
    extract: FeatureExtractor, texts: TokenizedCorpus, by: RowUnit
) -> FeatureMatrix:
    """Return the result of `extract` with one row per author or per document.

    Document features are averaged by author. For author features, each document acts as an author.
    """
    if by == "document":
        return replace(extract(_split_documents(texts)), by=by)
    matrix = extract(texts)
    if matrix.by == by:
        return matrix
    return FeatureMatrix(matrix.names, reduce_segments(matrix.values, texts.author_offsets, "mean"))


def _split_documents(texts: TokenizedCorpus) -> TokenizedCorpus:
    """Return `texts` with each document as an author."""
    offsets = np.arange(len(texts.raw_documents) + 1)
    languages = texts.languages.gather(texts.document_authors)
    return replace(texts, author_offsets=offsets, languages=languages)


def extract_batch(
    corpus: Corpus,
    extractor: Callable[[Corpus], FeatureAssignment],
    dictionaries: Sequence[FeatureExtractor],
    by: RowUnit,
    include_terms: bool,
) -> FeatureBatch:
    """Return the features of `corpus`. `include_terms` enables open-vocabulary term counts."""
    texts, assignments = extractor(corpus)
    groups = [_extract_group(*pair, texts, by, include_terms) for pair in assignments]
    scores = [_to_frame([apply_extractor(dictionary, texts, by)]) for dictionary in dictionaries]
    metadata, positions = corpus.kept, corpus.authors["position"].to_numpy().astype(np.int64)
    if by == "document":
        authors, excluded = texts.document_authors, (*metadata.columns, "text")
        metadata = metadata[authors].hstack([c for c in corpus.documents if c.name not in excluded])
        indices = np.arange(len(authors)) - texts.author_offsets[authors]
        positions = positions[authors] << _DOCUMENT_INDEX_BITS | indices
    skipped_count = len(texts) - sum(len(authors) for _, authors in assignments)
    word_counts = (_split_documents(texts) if by == "document" else texts).word_counts
    return FeatureBatch(metadata, word_counts, positions, groups, scores, skipped_count)


def _extract_group(
    features: FeatureSet, authors: np.ndarray, texts: TokenizedCorpus, by: RowUnit, open_terms: bool
) -> FeatureGroupBatch:
    """Apply `features` to `authors`, including its open vocabulary only if `open_terms`."""
    offsets, subset = texts.author_offsets, texts.take(authors)
    rows = authors if by == "author" else concatenate_ranges(offsets[authors], offsets[authors + 1])
    count_terms = features.open_vocabulary_extractor if open_terms else None
    extractors = [*features.extractors, *([count_terms] if count_terms else [])]
    matrices = [apply_extractor(extract, subset, by) for extract in extractors]
    values = _to_frame([matrix for matrix in matrices if not sparse.issparse(matrix.values)])
    matrices = [matrix for matrix in matrices if sparse.issparse(matrix.values)]
    matrices = matrices or [FeatureMatrix([], sparse.csr_array((len(rows), 0)))]
    terms = pl.concat(pl.Series("term", matrix.names, pl.String) for matrix in matrices)
    counts = sparse.hstack([matrix.values for matrix in matrices], format="csr", dtype=np.int32)
    frequency = None
    if count_terms:
        indptr = counts.indptr if by == "author" else counts.indptr[subset.author_offsets]
        shape = (len(subset), len(terms))
        author_counts = sparse.csr_array((counts.data, counts.indices, indptr), shape, copy=True)
        author_counts.sum_duplicates()
        frequency = count_column_entries(author_counts)
    return FeatureGroupBatch(rows, values, terms, counts, frequency, features.missing_lexicons)


def _to_frame(matrices: Sequence[FeatureMatrix]) -> pl.DataFrame:
    """Return the columns of dense `matrices` as Float64, with null for NaN."""
    return pl.DataFrame(
        [
            pl.Series(name, column, pl.Float64, nan_to_null=True)
            for matrix in matrices
            for name, column in zip(matrix.names, matrix.values.T.astype(np.float64), strict=True)
        ]
    )
