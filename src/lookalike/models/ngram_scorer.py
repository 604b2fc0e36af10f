"""Linear scores over tf-idf vectors, for one or more models with a common n-gram vocabulary."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property

import numpy as np
import polars as pl

from lookalike.core import sparse
from lookalike.core.definitions import array_dataclass
from lookalike.core.parallel import map_in_threads
from lookalike.core.sparse_rows import SparseRows
from lookalike.features.ngrams import NgramVocabulary, decode_bigrams, encode_bigrams
from lookalike.features.tfidf import apply_sublinear_tf
from lookalike.models.base import State
from lookalike.models.target_encoding import validate_shape
from lookalike.text.tokenized_corpus import TokenizedCorpus


@array_dataclass
class NgramScorer:
    """Computes `tfidf @ weights`, summed over views: tf-idf vectors normalized separately.

    Attributes:
        idf: (terms, views), float32; 0 for a term that is not in the view.
        weights: (terms, views, scores), float32.
    """

    vocabulary: NgramVocabulary
    idf: np.ndarray
    weights: np.ndarray

    def __post_init__(self) -> None:
        validate_shape("weights", self.weights, *self.idf.shape, self.weights.shape[-1])
        validate_shape("idf", self.idf, len(self.vocabulary), self.weights.shape[1])

    @cached_property
    def _scaled_weights(self) -> np.ndarray:
        return np.multiply(self.weights, self.idf[:, :, None], order="C")

    @cached_property
    def _squared_idf(self) -> np.ndarray:
        return np.square(self.idf, order="C")

    def _compute_tf(self, counts: SparseRows) -> tuple[SparseRows, np.ndarray]:
        """Return the sublinear tf (in place), and the (authors, views) inverse tf-idf norms."""
        # With float64 sums, the order of an author's documents does not affect the result.
        norms = np.sqrt(apply_sublinear_tf(counts).multiply(self._squared_idf, is_squared=True))
        return counts, np.divide(1, norms, out=np.zeros_like(norms), where=norms > 0)

    def compute_scores(self, texts: TokenizedCorpus) -> np.ndarray:
        """Return the (authors, scores) linear scores."""
        count_terms = self.vocabulary.make_counter(texts.vocabulary)

        def score_batch(batch: TokenizedCorpus) -> np.ndarray:
            tf, inverse_norms = self._compute_tf(count_terms(batch))
            products = tf.multiply(self._scaled_weights.reshape(len(self.idf), -1))
            by_view = products.reshape(len(batch), *self.weights.shape[1:])
            return (by_view * inverse_norms[:, :, None]).sum(axis=1)

        return np.concatenate(list(map_in_threads(score_batch, texts.split_batches())))

    def compute_contributions(
        self, texts: TokenizedCorpus, columns: slice, gradients: np.ndarray, split_view: int
    ) -> tuple[sparse.csr_array, sparse.csr_array]:
        """Return (authors, terms) contributions, and their part from the views from `split_view`.

        The row sums of the first are those of `scores[:, columns] * gradients`.
        """
        counts = self.vocabulary.make_counter(texts.vocabulary)(texts)
        tf, inverse_norms = self._compute_tf(counts)
        authors = np.repeat(np.arange(len(texts)), np.diff(tf.indptr))
        weights, multipliers = self._scaled_weights[:, :, columns], np.zeros((2, len(tf.data)))
        for view, score in np.ndindex(weights.shape[1:]):
            author_scales = inverse_norms[:, view] * gradients[:, score]
            products = weights[tf.indices, view, score] * author_scales[authors]
            multipliers[int(view >= split_view)] += products
        total, part = (
            tf._replace(data=tf.data * each).to_csr().copy()
            for each in (multipliers.sum(axis=0), multipliers[1])
        )
        return total, part

    def combine_scores(self, coefficients: np.ndarray) -> NgramScorer:
        """Return the scorer that computes `scores @ coefficients`."""
        # As one matrix product, not one per term.
        weights = np.tensordot(self.weights, coefficients, axes=1)
        return replace(self, weights=weights.astype(np.float32))

    def get_state(self) -> State:
        """Return the state to save in a model file."""
        terms = {"unigrams": self.vocabulary.unigrams.to_list(), "bigrams": self.vocabulary.bigrams}
        return {**terms, "idf": self.idf, "weights": self.weights}

    @classmethod
    def from_state(cls, state: State) -> NgramScorer:
        """Restore the result of `get_state`, whose arrays may be float16."""
        unigrams = pl.Series(state["unigrams"], dtype=pl.String)
        vocabulary = NgramVocabulary(unigrams, state["bigrams"])
        return cls(vocabulary, state["idf"].astype(np.float32), state["weights"].astype(np.float32))


def sum_scorers(scorers: Sequence[NgramScorer]) -> NgramScorer:
    """Return the scorer that adds the scores of `scorers`, over the union of their vocabularies."""
    if len(scorers) == 1:
        return scorers[0]
    parts = [scorer.vocabulary for scorer in scorers]
    unigrams = pl.concat([part.unigrams for part in parts]).unique(maintain_order=True)
    lookup = NgramVocabulary(unigrams, np.empty((0, 2), dtype=np.int32))
    unigram_ids = [lookup.get_unigram_ids(part.unigrams) for part in parts]
    keys = [encode_bigrams(*ids[p.bigrams].T) for ids, p in zip(unigram_ids, parts, strict=True)]
    # The order of first appearance keeps frequent bigrams adjacent in the CPU cache.
    all_keys = pl.Series(np.concatenate(keys)).unique(maintain_order=True).to_numpy()
    vocabulary, order = NgramVocabulary(unigrams, decode_bigrams(all_keys)), np.argsort(all_keys)
    idf: list[np.ndarray] = []
    weights: list[np.ndarray] = []
    for scorer, ids, bigram_keys in zip(scorers, unigram_ids, keys, strict=True):
        bigram_ids = order[np.searchsorted(all_keys[order], bigram_keys)] + len(unigrams)
        for padded, values in ((idf, scorer.idf), (weights, scorer.weights)):
            padded.append(np.zeros((len(vocabulary), *values.shape[1:]), dtype=np.float32))
            padded[-1][np.concatenate([ids, bigram_ids])] = values
    return NgramScorer(vocabulary, np.concatenate(idf, axis=1), np.concatenate(weights, axis=1))
