"""The number of training authors behind each of a model's strongest terms."""

from collections.abc import Iterable, Mapping

import numpy as np
import polars as pl

from lookalike.features.ngrams import BOUNDARY_TOKEN, NgramVocabulary
from lookalike.models.base import TrainingData

_TERM_PREFIX = "term:"


def count_term_authors(
    training: TrainingData, strongest: Mapping[str, Mapping[str, Iterable]]
) -> dict[str, dict[str, int]]:
    """Return, by target and n-gram feature, how many of the target's labeled authors use it.

    `strongest` has `(feature, weight)` pairs by target and class. Other features are skipped.
    """
    features = {
        target: [
            name
            for pairs in by_class.values()
            for name, _ in pairs
            if name.startswith(_TERM_PREFIX)
        ]
        for target, by_class in strongest.items()
    }
    terms = {
        name: name.removeprefix(_TERM_PREFIX).split(" ")
        for names in features.values()
        for name in names
    }
    if not terms:
        return {}
    unigrams = dict.fromkeys(
        [BOUNDARY_TOKEN, *(token for term in terms.values() for token in term)]
    )
    ids = {token: index for index, token in enumerate(unigrams)}
    bigrams = [[ids[token] for token in term] for term in terms.values() if len(term) == 2]
    vocabulary = NgramVocabulary(pl.Series(list(ids)), np.array(bigrams, dtype=np.int32))
    is_used = vocabulary.count_terms(training.texts).astype(bool)
    columns = {_TERM_PREFIX + name: index for index, name in enumerate(vocabulary.names)}
    counts = {}
    for target, names in features.items():
        totals = is_used.T @ (~np.isnan(training.labels[target])).astype(np.int64)
        counts[target] = {name: int(totals[columns[name]]) for name in names}
    return counts
