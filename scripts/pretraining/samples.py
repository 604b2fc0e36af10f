"""Samples of a target's out-of-sample scores, on which a ready model is calibrated."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple, Self

import numpy as np

from lookalike.models.pretrained.subset_models import average_weights
from lookalike.models.target_encoding import TargetEncoding
from pretraining.domain import FittedDomain
from pretraining.fitting import FittedTarget, LanguageData, TermWeights
from pretraining.targets import balance_classes

# The sample weight of one corpus's authors, and also of its excerpts.
_WEIGHT_PER_CORPUS = 500
_MAX_SAMPLE_SIZE = 600
_ADULT_AGE = 18


class Samples(NamedTuple):
    """The data arguments of `fit_shift_response`; all but the last, those of `fit_calibration`."""

    scores: np.ndarray
    token_counts: np.ndarray
    labels: np.ndarray
    weights: np.ndarray
    shifts: np.ndarray

    @classmethod
    def concatenate(cls, parts: Sequence[Self]) -> Self:
        """Return the rows of all `parts`."""
        return cls(*map(np.concatenate, zip(*parts, strict=True)))

    def reweight(self, multiplier: float, step: int = 1) -> Self:
        """Return every `step`-th row, with `multiplier` times the total weight."""
        samples = type(self)(*(array[::step] for array in self))
        scale = multiplier * self.weights.sum() / samples.weights.sum()
        return samples._replace(weights=samples.weights * scale)


@dataclass(frozen=True)
class TargetSamples:
    """One target's out-of-sample scores, by corpus.

    Attributes:
        in_domain: The holdout set, scored by the model of all other authors.
        left_out: Scored by the pooled model of the other corpora.
        averaged: Scored by the mean of the other sources' own models.
        interval_weights: How well each corpus's labels can show the coverage of an interval.
    """

    encoding: TargetEncoding
    in_domain: Mapping[str, Samples]
    left_out: Mapping[str, Samples]
    averaged: Mapping[str, Samples]
    interval_weights: Mapping[str, float]

    @classmethod
    def from_fit(cls, fit: FittedTarget, data: LanguageData, domain: FittedDomain) -> Self:
        """Return a sample of each corpus's authors and excerpts, in which classes are balanced."""

        def score_corpus(name: str, term_weights: TermWeights, is_in_domain: bool) -> Samples:
            source = data.sources[name]
            labels = fit.labels[name].values[source.row_authors]
            is_eligible = source.is_holdout[source.row_authors] | (not is_in_domain)
            if fit.target.name == "age" and not is_in_domain:
                # Leaving out the only corpus with minors causes errors that the model avoids.
                is_eligible = labels >= _ADULT_AGE
            rows, weights = _sample_rows(is_eligible & ~np.isnan(labels), len(source.texts))
            if not fit.encoding.is_numeric:
                weights = balance_classes(labels[rows], weights)
            shifts = (domain.in_domain_shifts if is_in_domain else domain.left_out_shifts)[name]
            token_counts = source.row_token_counts[rows]
            features = data.space.features[name][rows]
            scores = term_weights.compute_scores(features, token_counts, shifts[rows])
            return Samples(scores, token_counts, labels[rows], weights, shifts[rows])

        means = {
            name: average_weights([w for other, w in fit.by_source.items() if other != name])
            for name in fit.left_out
        }
        return cls(
            fit.encoding,
            {name: score_corpus(name, fit.without_holdout, True) for name in fit.labels},
            {name: score_corpus(name, each, False) for name, each in fit.left_out.items()},
            {name: score_corpus(name, TermWeights(each), False) for name, each in means.items()},
            {name: _get_interval_weight(fit, data, name) for name in fit.labels},
        )

    def exclude_corpus(self, name: str) -> Self:
        """Return the samples without those of the corpus `name`."""
        in_domain, left_out, averaged = (
            {other: samples for other, samples in by_corpus.items() if other != name}
            for by_corpus in (self.in_domain, self.left_out, self.averaged)
        )
        return replace(self, in_domain=in_domain, left_out=left_out, averaged=averaged)


def _get_interval_weight(fit: FittedTarget, data: LanguageData, name: str) -> float:
    """Return 0.5 for a corpus with age groups, 0 for a number with two values, and otherwise 1."""
    if fit.target.name not in data.sources[name].labels:
        return 0.5
    return float(not fit.target.is_numeric or len(np.unique(fit.labels[name].responses)) > 2)


def _sample_rows(is_eligible: np.ndarray, author_count: int) -> tuple[np.ndarray, np.ndarray]:
    """Return random row indices, and weights with the same total for authors and for excerpts."""
    rows = np.random.default_rng(0).permutation(np.flatnonzero(is_eligible))
    parts = [rows[mask][:_MAX_SAMPLE_SIZE] for mask in (rows < author_count, rows >= author_count)]
    weights = [np.full(len(part), _WEIGHT_PER_CORPUS / len(part)) for part in parts]
    return np.concatenate(parts), np.concatenate(weights)
