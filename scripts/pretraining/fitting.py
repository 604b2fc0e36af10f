"""The term weights of one target: pooled over corpora, with each left out, and per corpus."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import NamedTuple

import numpy as np
from scipy import sparse

from lookalike.io.corpus import Target
from lookalike.models.auto.domain_shift import compute_cross_domain_weights
from lookalike.models.pretrained.registry import TRANSFER_SOURCE
from lookalike.models.pretrained.subset_models import average_weights
from lookalike.models.pretrained.traits import TRAITS
from lookalike.models.target_encoding import TargetEncoding
from pretraining.catalog import ModelConfig, Regularization
from pretraining.feature_space import CLASS_KEY, FeatureSpace
from pretraining.regression import CorpusProblems, compute_moments, fit_term_weights, solve_moments
from pretraining.sources import Source
from pretraining.targets import RegressionLabels, build_target

# The multiplier of the part of a trait's weights that predicted gender and age explain.
_DEMOGRAPHIC_WEIGHT, _DEMOGRAPHIC_L2_PENALTY = 0.5, 5.0
_CLASS_L2_PENALTY = 1.0
HALF_IN_DOMAIN_TOKEN_COUNT = 500
# The minimum `level_weight` of the in-domain weights, which may learn a level from the genre.
_IN_DOMAIN_LEVEL_WEIGHT = 0.2


@dataclass(frozen=True)
class LanguageData:
    """The corpora of one language by name, and their features."""

    sources: Mapping[str, Source]
    space: FeatureSpace


class TermWeights(NamedTuple):
    """(terms, scores) weights for any genre and, optionally, for long texts of a training genre."""

    cross_domain: np.ndarray
    in_domain: np.ndarray | None = None

    def compute_scores(
        self, features: sparse.csr_array, token_counts: np.ndarray, shifts: np.ndarray
    ) -> np.ndarray:
        """Return the (rows, scores) mixture of both scores that the saved model computes."""
        scores = features @ self.cross_domain.astype(np.float32)
        if self.in_domain is None:
            return scores
        weights = compute_cross_domain_weights(shifts, token_counts, HALF_IN_DOMAIN_TOKEN_COUNT)
        in_domain = features @ self.in_domain.astype(np.float32)
        return in_domain + weights[:, None] * (scores - in_domain)


@dataclass(frozen=True)
class FittedTarget:
    """One target's fits in one language. All weights are quantized to float16.

    Attributes:
        labels: By corpus that has the target.
        pooled, without_holdout: Fitted on all authors, and on those outside the holdout sets.
        left_out: By corpus, fitted without it and without its namesakes in other languages.
        by_source: By corpus, and for `TRANSFER_SOURCE`, cross-domain weights of that source alone.
        transfer_author_count: The number of authors that `TRANSFER_SOURCE` stands for.
    """

    target: Target
    encoding: TargetEncoding
    labels: dict[str, RegressionLabels]
    pooled: TermWeights
    without_holdout: TermWeights
    left_out: dict[str, TermWeights]
    by_source: dict[str, np.ndarray]
    transfer_author_count: int


class _Problem(NamedTuple):
    """A training set: author masks by corpus, and the moments of other languages' corpora.

    The moments of a corpus are by embedding model.
    """

    author_masks: Mapping[str, np.ndarray]
    foreign_moments: list[dict[str, np.ndarray]]


@dataclass(frozen=True)
class _TargetFitter:
    """Fits one target's term weights on several training sets at once."""

    regularization: Regularization
    data: LanguageData
    labels: Mapping[str, RegressionLabels]
    demographic_weights: np.ndarray | None
    _moments: dict[tuple[str, str, bytes], np.ndarray] = field(default_factory=dict)

    def fit(self, problems: Sequence[_Problem]) -> list[TermWeights]:
        """Return the cross-domain and any in-domain weights of `problems`."""
        weights = self.fit_cross_domain(problems)
        if (penalty := self.regularization.in_domain_l2_penalty) is None:
            return list(map(TermWeights, weights))
        corpora = self._build_corpora(problems, self._weight_by_length())
        in_domain = fit_term_weights(corpora, np.stack(weights, axis=1), penalty)
        return list(map(TermWeights, weights, map(quantize_weights, in_domain.swapaxes(0, 1))))

    def fit_cross_domain(self, problems: Sequence[_Problem]) -> list[np.ndarray]:
        """Return the quantized weights of `problems`, whose masks have the same keys."""
        weights = np.stack(list(map(self._compute_prior_mean, problems)), axis=1)
        if corpora := self._build_corpora(problems, self.labels):
            weights = fit_term_weights(corpora, weights, self.regularization.l2_penalty)
        return list(map(quantize_weights, weights.swapaxes(0, 1)))

    def _build_corpora(
        self, problems: Sequence[_Problem], labels: Mapping[str, RegressionLabels]
    ) -> list[CorpusProblems]:
        """Return each corpus's part in `problems`."""
        return [
            CorpusProblems(
                self._get_author_features(name),
                labels[name],
                np.column_stack([problem.author_masks[name] for problem in problems]),
            )
            for name in problems[0].author_masks
        ]

    def _weight_by_length(self) -> dict[str, RegressionLabels]:
        """Return `labels`, reweighted by the squared weight of each author's in-domain score."""
        reweighted = {}
        for name, labels in self.labels.items():
            lengths = self.data.sources[name].texts.token_counts
            rest = compute_cross_domain_weights(np.zeros(1), lengths, HALF_IN_DOMAIN_TOKEN_COUNT)
            reweighted[name] = replace(
                labels,
                sample_weight=labels.sample_weight * (1 - rest) ** 2,
                level_weight=max(labels.level_weight, _IN_DOMAIN_LEVEL_WEIGHT),
            )
        return reweighted

    def _get_author_features(self, name: str) -> sparse.csr_array:
        """Return the tf-idf rows of a corpus's authors, without its excerpts."""
        return self.data.space.features[name][: len(self.labels[name].values)]

    def _compute_embedding_moments(self, model: str, name: str, mask: np.ndarray) -> np.ndarray:
        """Return the cached moments of a corpus's authors in `mask`, for an embedding model."""
        if (key := (model, name, mask.tobytes())) not in self._moments:
            embedded_authors = self.data.space.embedded_authors[model][name]
            self._moments[key] = compute_moments(embedded_authors, self.labels[name], mask)
        return self._moments[key]

    def _compute_prior_mean(self, problem: _Problem) -> np.ndarray:
        """Return the term weights of the regressions on embeddings, classes and demographics."""
        space, labels = self.data.space, self.labels
        masks = [(name, mask) for name, mask in problem.author_masks.items() if mask.any()]

        def solve_regression(key: str, l2_penalty: float) -> np.ndarray | None:
            moments = [self._compute_embedding_moments(key, *each) for each in masks]
            moments += [each[key] for each in problem.foreign_moments if key in each]
            return solve_moments(moments, l2_penalty).astype(np.float32) if moments else None

        penalty = self.regularization.embedding_l2_penalty
        by_model = [
            vectors @ coefficients
            for model, vectors in space.embeddings.items()
            if (coefficients := solve_regression(model, penalty)) is not None
        ]
        mean = self.regularization.embedding_weight * np.mean(by_model, axis=0)
        mean = np.pad(mean, ((0, len(space.vocabulary.bigrams)), (0, 0)))
        if class_weight := self.regularization.class_weight:
            mean += (
                class_weight * space.class_signs @ solve_regression(CLASS_KEY, _CLASS_L2_PENALTY)
            )
        if masks and (basis := self.demographic_weights) is not None:
            moments = [
                compute_moments(self._get_author_features(name) @ basis, labels[name], mask)
                for name, mask in masks
            ]
            mean += _DEMOGRAPHIC_WEIGHT * basis @ solve_moments(moments, _DEMOGRAPHIC_L2_PENALTY)
        return mean


def fit_target(
    config: ModelConfig,
    target_name: str,
    languages: Mapping[str, LanguageData],
    demographic_weights: np.ndarray | None = None,
) -> FittedTarget:
    """Return the fits of one of a model's targets, given the corpora of all `languages`.

    Regressions on the word embeddings of all languages give each term's prior mean. For a trait,
    so does one on the scores of the (terms, scores) `demographic_weights`.
    """
    data = languages[config.language]
    sources = {name: data.sources[name] for name in config.corpora}
    target, encoding = build_target(target_name, sources.values())
    labels = _collect_labels(sources, target, encoding)
    foreign, transfer_author_count = [], 0
    for other in languages.values():
        # More than two classes, such as the varieties of a language, are specific to it.
        if other is not data and len(target.classes) <= 2:
            for name, each in _collect_labels(other.sources, target, encoding).items():
                shared = {
                    m: a[name]
                    for m, a in other.space.embedded_authors.items()
                    if m in data.space.embedded_authors
                }
                foreign.append((name, {m: compute_moments(a, each) for m, a in shared.items()}))
                transfer_author_count += np.count_nonzero(each.sample_weight)

    fitter = _TargetFitter(
        config.get_regularization(target_name), data, labels, demographic_weights
    )
    masks = {name: np.ones(len(sources[name].texts), dtype=bool) for name in labels}
    all_foreign = [moments for _, moments in foreign]
    problems = {
        name: _Problem(masks | {name: ~masks[name]}, [m for n, m in foreign if n != name])
        for name in labels
        if len(labels) > 1 or any(n != name for n, _ in foreign)
    }
    training_masks = {name: ~sources[name].is_holdout for name in labels}
    pooled, without_holdout, *weights = fitter.fit(
        [_Problem(masks, all_foreign), _Problem(training_masks, all_foreign), *problems.values()]
    )
    left_out = dict(zip(problems, weights, strict=True))
    by_source = {
        name: fitter.fit_cross_domain([_Problem({name: masks[name]}, [])])[0] for name in labels
    }
    if foreign:
        by_source[TRANSFER_SOURCE] = fitter.fit_cross_domain([_Problem({}, all_foreign)])[0]
    fits = pooled, without_holdout, left_out, by_source
    return FittedTarget(target, encoding, labels, *fits, int(transfer_author_count))


def _collect_labels(
    sources: Mapping[str, Source], target: Target, encoding: TargetEncoding
) -> dict[str, RegressionLabels]:
    """Return the labels of each of `sources` that has `target`."""
    labels = {n: RegressionLabels.from_source(s, target, encoding) for n, s in sources.items()}
    return {name: each for name, each in labels.items() if each}


def compute_demographic_weights(fits: Iterable[FittedTarget], data: LanguageData) -> np.ndarray:
    """Return (terms, fits) weights that are out of sample for every corpus with traits."""
    names = [name for name, source in data.sources.items() if TRAITS[0] not in source.labels]
    columns = [[fit.by_source[name] for name in names if name in fit.by_source] for fit in fits]
    return np.hstack(list(map(average_weights, columns)))


def quantize_weights(weights: np.ndarray) -> np.ndarray:
    """Return float16 values rounded to four significant bits, which compress well."""
    bits = np.ascontiguousarray(weights, dtype=np.float16).view(np.uint16)
    return ((bits + 0x40) & 0xFF80).view(np.float16)
