"""Author pairs with similar writing, and a corpus-specific threshold for merging them.

Unrelated authors can be similar too: friends, or users of an app that posts for them. The number
of such false matches is estimated from other corpora, and from the pairs whose labels conflict.
"""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from scipy import sparse

from lookalike.features.ngrams import select_ngrams
from lookalike.features.stylometry import StylometricVectorizer
from lookalike.features.tfidf import apply_sublinear_tf, compute_idf, normalize_rows
from lookalike.people.exact_matches import has_compatible_labels
from lookalike.people.neighbor_search import InvertedIndex, Matches
from lookalike.text.tokenized_corpus import TokenizedCorpus

_MIN_TOKEN_COUNT = 100
# Bounds on how many of an author's nearest neighbors may be the same person.
_MIN_SAME_PERSON_RANKS, _MAX_SAME_PERSON_RANKS = 3, 16
# The ranks after those are unrelated authors, in two bands.
_NEAR_BAND_SIZE, _FAR_BAND_SIZE = 9, 12
_MIN_GAP_RATIO = 2.5
# Fewer and larger clusters are classes, not people.
_MIN_CLUSTER_COUNT = 12
# One author's scale estimate is noisy, so it is shrunk toward the median.
_SCALE_SHRINKAGE = 0.25
_SAMPLE_TOKEN_COUNT = 1_500_000
_MAX_RARE_WORD_FREQUENCY, _SCREENING_VISIT_BUDGET = 100, 3_000
# Pairs below this margin count as unrelated, and give the chance rate of compatible labels.
_MIN_MARGIN = 1
# A common topic produces many weak pairs, so only larger margins are evidence of recurring people.
_MIN_RECURRENCE_MARGIN = 2.5
# The weight of the expected false match count, in pairs with conflicting labels.
_FALSE_MATCH_PSEUDOCOUNT = 2
_FALSE_MATCH_COST = 2


@dataclass(frozen=True)
class SimilarPairs:
    """Author pairs by descending margin.

    Attributes:
        authors: (pairs, 2) author indices.
        margins: the similarity above that of the nearest unrelated authors, divided by its scale.
        is_compatible: whether the pair's labels allow it to be one person.
        false_counts: the expected number of unrelated pairs with at least this margin.
    """

    authors: np.ndarray
    margins: np.ndarray
    is_compatible: np.ndarray
    false_counts: np.ndarray

    def filter(self, mask: np.ndarray) -> "SimilarPairs":
        """Return the pairs under `mask`, with `false_counts` reduced in proportion."""
        counts = self.false_counts[mask] * mask.sum() / max(len(mask), 1)
        return SimilarPairs(
            self.authors[mask], self.margins[mask], self.is_compatible[mask], counts
        )

    def _estimate_chance_rate(self) -> float:
        """Return the probability that similar but unrelated authors have compatible labels."""
        unrelated = self.is_compatible[self.margins < _MIN_MARGIN]
        return (unrelated.sum() + 1) / (len(unrelated) + 1)

    def _compute_gains(self, chance_rate: float, min_margin: float) -> np.ndarray:
        """Return the utility of merging compatible pairs down to each margin >= `min_margin`."""
        observed = _FALSE_MATCH_PSEUDOCOUNT + np.cumsum(~self.is_compatible)
        expected = _FALSE_MATCH_PSEUDOCOUNT + (1 - chance_rate) * self.false_counts
        costs = _FALSE_MATCH_COST * chance_rate * (observed / expected) * self.false_counts
        return (np.cumsum(self.is_compatible) - costs)[self.margins >= min_margin]

    def has_recurring_people(self) -> bool:
        """Return whether compatible pairs with large margins significantly exceed false matches."""
        # Unrelated pairs with large margins are often friends, whose labels agree more often.
        gains = self._compute_gains(np.sqrt(self._estimate_chance_rate()), _MIN_RECURRENCE_MARGIN)
        return bool((gains > 2 * np.sqrt(np.cumsum(self.is_compatible)[: len(gains)])).any())

    def compute_affinities(self, author_count: int) -> sparse.csr_array:
        """Return symmetric (authors, authors) margin / threshold; -1e9 for a label conflict."""
        chance_rate = self._estimate_chance_rate()
        # The less often labels agree by chance, the lower the threshold may be.
        gains = self._compute_gains(chance_rate, _MIN_MARGIN * chance_rate**0.25)
        threshold = self.margins[gains.argmax()] if gains.max(initial=0) > 0 else np.inf
        affinities = np.where(self.is_compatible, self.margins / threshold, -1e9)
        upper = sparse.csr_array((affinities, tuple(self.authors.T)), (author_count, author_count))
        return upper + upper.T


def search_style_vectors(texts: TokenizedCorpus, labels: np.ndarray) -> SimilarPairs:
    """Return the author pairs with similar style vectors. `labels` is (authors, targets)."""
    return _build_pairs(_match_style_vectors(texts), texts, labels, lambda margin: 0.35 / margin**2)


def search_rare_words(texts: TokenizedCorpus, labels: np.ndarray) -> SimilarPairs:
    """Return the author pairs with common rare words: a fast screen for `search_style_vectors`."""
    types = texts.vocabulary.type_ids
    by_token = sum(np.bincount(b.token_ids, minlength=len(types)) for b in texts.split_batches())
    frequencies = np.bincount(types, by_token)
    columns = np.where(frequencies[types] <= _MAX_RARE_WORD_FREQUENCY, types, -1)
    counts = texts.count_columns(columns, len(frequencies))
    counts.data = counts.data.astype(np.float32)
    vectors = normalize_rows(apply_sublinear_tf(counts), compute_idf(counts))
    matches = InvertedIndex(vectors, _SCREENING_VISIT_BUDGET).find_candidates(vectors)
    return _build_pairs(matches.exclude_self(), texts, labels, lambda margin: 0.5 / margin)


def _build_pairs(
    matches: Matches,
    texts: TokenizedCorpus,
    labels: np.ndarray,
    estimate_false_rate: Callable[[np.ndarray], np.ndarray],
) -> SimilarPairs:
    """Return the distinct pairs in `matches` that have a positive margin and enough tokens.

    `estimate_false_rate` maps a margin to the expected false matches per author at or above it.
    """
    margins, is_long = _compute_margins(matches), texts.token_counts >= _MIN_TOKEN_COUNT
    queries, ranks = np.nonzero((margins > 0) & is_long[:, None] & is_long[matches.rows])
    authors = np.sort(np.column_stack([queries, matches.rows[queries, ranks]]), axis=1)
    margins = margins[queries, ranks]
    distinct = np.unique(authors @ [len(texts), 1], return_index=True)[1]
    order = distinct[np.argsort(-margins[distinct], kind="stable")]
    authors, margins = authors[order], margins[order]
    false_counts = is_long.sum() * estimate_false_rate(margins)
    return SimilarPairs(authors, margins, has_compatible_labels(labels, authors), false_counts)


def compute_nearest_similarities(
    texts: TokenizedCorpus, person_ids: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Return each author's largest cosine with another id of their person, and with anyone else.

    It is NaN if there is none, or if the corpus is large and the person is not sampled.
    """
    people = np.unique(person_ids, return_inverse=True)[1]
    draws = np.random.default_rng(0).random(people.max() + 1)[people]
    sample = np.flatnonzero(draws < _SAMPLE_TOKEN_COUNT / len(texts.token_ids))
    cosines = np.full((2, len(texts)), -np.inf)
    if len(sample):
        matches = _match_style_vectors(texts.take(sample))
        is_same_person = people[sample][matches.rows] == people[sample, None]
        for row, mask in zip(cosines, (is_same_person, ~is_same_person), strict=True):
            row[sample] = matches.similarities.max(axis=1, where=mask, initial=-np.inf)
    same_person, other_person = np.where(np.isfinite(cosines), cosines, np.nan)
    return same_person, other_person


def _count_same_person_ranks(matches: Matches) -> int:
    """Return the last rank after which the median similarity drops more than chance explains."""
    # Among unrelated authors, the gap between consecutive ranks is about proportional to 1 / rank.
    gaps = -np.diff(np.median(matches.sort_similarities()[:, :-1], axis=0))
    gaps *= np.arange(1, len(gaps) + 1)
    max_rank = min(_MAX_SAME_PERSON_RANKS, len(matches.rows) // _MIN_CLUSTER_COUNT)
    ranks = np.flatnonzero(gaps[:max_rank] > _MIN_GAP_RATIO * np.median(gaps[-_FAR_BAND_SIZE:]))
    return max(_MIN_SAME_PERSON_RANKS, ranks.max(initial=0) + 1)


def _compute_margins(matches: Matches) -> np.ndarray:
    """Return (authors, candidates) similarities, standardized by both authors' unrelated ranks."""
    near_start = _count_same_person_ranks(matches)
    far_start = near_start + _NEAR_BAND_SIZE
    baselines = matches.compute_mean_similarity(near_start, far_start)
    scales = baselines - matches.compute_mean_similarity(far_start, far_start + _FAR_BAND_SIZE)
    scales += _SCALE_SHRINKAGE * (max(np.median(scales), 1e-3) - scales)
    margins = 2 * matches.similarities - baselines[:, None] - baselines[matches.rows]
    return margins / (scales[:, None] + scales[matches.rows])


def _match_style_vectors(texts: TokenizedCorpus) -> Matches:
    """Return each author's nearest others, over all features that two authors use (never saved)."""
    authors = np.arange(len(texts))
    vectors = StylometricVectorizer.fit(texts, select_ngrams(texts, authors, 2), authors, 2)[1]
    return InvertedIndex(vectors).find_matches(vectors).exclude_self()
