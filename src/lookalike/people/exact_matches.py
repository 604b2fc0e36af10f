"""Authors with identical documents or labels. Labels are (authors, targets); NaN is unknown."""

import numpy as np
import polars as pl

from lookalike.text.tokenized_corpus import TokenizedCorpus

_MIN_DOCUMENT_TOKEN_COUNT = 10
# A document that more authors have is boilerplate, and a label vector that more have is common.
_MAX_GROUP_SIZE = 10
_MIN_DUPLICATE_TOKEN_COUNT, _MIN_DUPLICATE_PROPORTION = 100, 0.25
# With this many label conflicts, the corpus attributes a team's posts to each of its members.
_MIN_CONFLICT_COUNT, _MIN_CONFLICT_PROPORTION = 10, 0.2
_MIN_TARGET_COUNT = 4
_MIN_GROUPED_PROPORTION = 0.1
_MAX_FALSE_DISCOVERY_RATE = 0.05


def find_duplicate_text_pairs(texts: TokenizedCorpus, labels: np.ndarray) -> np.ndarray:
    """Return (pairs, 2) authors whose common documents are a large part of the shorter text."""
    lengths = np.diff(texts.document_offsets)
    columns = {"text": texts.raw_documents.hash(), "id": texts.document_authors, "tokens": lengths}
    duplicates = (
        pl.DataFrame(columns)
        .filter(pl.col("tokens") >= _MIN_DOCUMENT_TOKEN_COUNT)
        .filter(pl.col("text").is_duplicated())
        .unique()
        .filter(pl.len().over("text") <= _MAX_GROUP_SIZE)
    )
    joined = duplicates.join(duplicates, on="text").filter(pl.col("id") < pl.col("id_right"))
    overlaps = joined.group_by("id", "id_right").agg(pl.col("tokens").sum()).to_numpy()
    pairs, token_counts = overlaps[:, :2], overlaps[:, 2]
    thresholds = _MIN_DUPLICATE_PROPORTION * texts.token_counts[pairs].min(axis=1)
    pairs = pairs[token_counts >= np.maximum(thresholds, _MIN_DUPLICATE_TOKEN_COUNT)]
    is_compatible = has_compatible_labels(labels, pairs)
    if (~is_compatible).sum() >= max(_MIN_CONFLICT_PROPORTION * len(pairs), _MIN_CONFLICT_COUNT):
        return pairs[:0]
    return pairs[is_compatible]


def has_compatible_labels(labels: np.ndarray, pairs: np.ndarray) -> np.ndarray:
    """Return for each of (pairs, 2) authors whether all labels known for both are equal."""
    return ~(np.abs(labels[pairs[:, 0]] - labels[pairs[:, 1]]) > 0).any(axis=1)


def find_equal_label_pairs(labels: np.ndarray) -> np.ndarray:
    """Return (pairs, 2) authors with identical labels, if far more exist than chance predicts."""
    pairs = [np.empty((0, 2), dtype=np.int64)]
    missing_masks, mask_indices = np.unique(np.isnan(labels), axis=0, return_inverse=True)
    for mask_index in np.flatnonzero((~missing_masks).sum(axis=1) >= _MIN_TARGET_COUNT):
        authors = np.flatnonzero(mask_indices == mask_index)
        known = labels[authors][:, ~missing_masks[mask_index]]
        _, first_rows, groups, sizes = np.unique(known, True, True, True, axis=0)
        is_grouped = (sizes[groups] > 1) & (sizes[groups] <= _MAX_GROUP_SIZE)
        if is_grouped.mean() < _MIN_GROUPED_PROPORTION or len(np.unique(groups[is_grouped])) < 3:
            continue
        observed_rate = _compute_collision_rate(known[is_grouped]) * is_grouped.mean() ** 2
        if _estimate_chance_collision_rate(known) <= _MAX_FALSE_DISCOVERY_RATE * observed_rate:
            pairs.append(np.column_stack([authors, authors[first_rows[groups]]])[is_grouped])
    return np.concatenate(pairs)


def _compute_collision_rate(labels: np.ndarray) -> float:
    """Return the proportion of all pairs of rows that are equal."""
    sizes = np.unique(labels, axis=0, return_counts=True)[1]
    return float(sizes @ (sizes - 1)) / (len(labels) * (len(labels) - 1))


def _estimate_chance_collision_rate(labels: np.ndarray) -> float:
    """Return the probability that two unrelated authors have identical labels.

    Each target is conditioned on its best predictor, so that age and birth year count once.
    """
    marginals = [_compute_collision_rate(column) for column in labels.T]
    order = np.argsort(marginals)
    rate = marginals[order[0]]
    for rank, target in enumerate(order[1:], 1):
        earlier = order[:rank]
        rate *= max(_compute_collision_rate(labels[:, [target, i]]) / marginals[i] for i in earlier)
    return rate
