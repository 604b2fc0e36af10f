"""Group the author ids that belong to one person."""

from collections.abc import Mapping

import numpy as np
from scipy import sparse

from lookalike.core.arrays import build_membership_matrix
from lookalike.people.exact_matches import find_duplicate_text_pairs, find_equal_label_pairs
from lookalike.people.similarity import SimilarPairs, search_rare_words, search_style_vectors
from lookalike.text.tokenized_corpus import TokenizedCorpus

# With fewer authors, the similarity of unrelated people cannot be estimated.
_MIN_AUTHOR_COUNT = 20
# Above this token count, a fast rare-word search decides whether the full search runs.
_SCREENING_TOKEN_COUNT = 400_000


def find_people(
    texts: TokenizedCorpus,
    labels: Mapping[str, np.ndarray] | None = None,
    stated: np.ndarray | None = None,
) -> np.ndarray:
    """Return each author's person id, numbered from 0 in order of first appearance.

    Args:
        texts: the authors' texts.
        labels: by target, a number per author; NaN is unknown. Authors whose labels differ are
            merged only through `stated`.
        stated: an integer person id per author, given by the user.
    """
    authors = np.arange(len(texts))
    label_matrix = np.column_stack([np.empty((len(texts), 0)), *(labels or {}).values()])
    links = [find_duplicate_text_pairs(texts, label_matrix), find_equal_label_pairs(label_matrix)]
    if stated is not None:
        _, first_authors, inverse = np.unique(stated, return_index=True, return_inverse=True)
        repeats = np.setdiff1d(authors, first_authors)
        links.append(np.column_stack([repeats, first_authors[inverse[repeats]]]))
    person_ids = _merge_people(authors, np.concatenate(links).astype(np.int64))
    if len(texts) < _MIN_AUTHOR_COUNT:
        return person_ids
    is_fully_labeled = ~np.isnan(label_matrix).any(axis=1)

    def select_candidates(pairs: SimilarPairs) -> list[SimilarPairs]:
        # Incomplete labels agree by chance more often, so those pairs get their own threshold.
        is_new = np.not_equal(*person_ids[pairs.authors].T)
        is_complete = is_fully_labeled[pairs.authors].all(axis=1)
        subsets = [pairs.filter(is_new & is_complete), pairs.filter(is_new & ~is_complete)]
        return subsets if any(subset.has_recurring_people() for subset in subsets) else []

    is_large = len(texts.token_ids) > _SCREENING_TOKEN_COUNT
    if is_large and not select_candidates(search_rare_words(texts, label_matrix)):
        return person_ids
    for pairs in select_candidates(search_style_vectors(texts, label_matrix)):
        person_ids = _cluster_people(person_ids, pairs)
        # A second pass over the unmerged authors has fewer false candidates.
        is_single = np.bincount(person_ids)[person_ids] == 1
        person_ids = _cluster_people(person_ids, pairs.filter(is_single[pairs.authors].all(axis=1)))
    return person_ids


def _merge_people(person_ids: np.ndarray, links: np.ndarray) -> np.ndarray:
    """Return `person_ids` renumbered by the connected components of (pairs, 2) person `links`."""
    if not len(links):
        return person_ids
    from scipy.sparse.csgraph import connected_components

    graph = sparse.coo_array((np.ones(len(links)), tuple(links.T)), (person_ids.max() + 1,) * 2)
    return connected_components(graph, directed=False)[1].astype(np.int64)[person_ids]


def _cluster_people(person_ids: np.ndarray, pairs: SimilarPairs) -> np.ndarray:
    """Return `person_ids` after merging mutual best matches while their mean affinity is >= 1."""
    affinities = pairs.compute_affinities(len(person_ids))
    while True:
        membership = build_membership_matrix(person_ids, 1 / np.bincount(person_ids)[person_ids])
        means = (membership @ affinities @ membership.T).tocoo()
        entries = np.flatnonzero((means.data >= 1) & (means.row < means.col))
        if not len(entries):
            return person_ids
        entries = entries[np.argsort(-means.data[entries], kind="stable")]
        links = np.column_stack([means.row[entries], means.col[entries]])
        is_best = np.zeros(links.size, dtype=bool)
        is_best[np.unique(links, return_index=True)[1]] = True
        person_ids = _merge_people(person_ids, links[is_best.reshape(-1, 2).all(axis=1)])
