"""How a group's mean prediction responds to its labels, and how much it varies with its topics.

A class is a label of 0 or 1, and its prediction is its probability. A numeric target is one
column. Unless stated otherwise, a variance is a multiple of the label's variance.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, fields
from typing import Any, Self

import numpy as np
from scipy import sparse

from lookalike.analysis.quantification.corrections import LengthBinCorrection, ValidationSample
from lookalike.analysis.quantification.word_profile import compute_frequencies
from lookalike.core.arrays import build_membership_matrix

# The median `topic_ratio` of eight corpora, and its weight as a number of clusters.
_TYPICAL_TOPIC_RATIO, _TOPIC_RATIO_PRIOR_WEIGHT = 0.6, 5
_UNMEASURED_RESIDUAL_VARIANCE = 0.012
# The floor of the squared sensitivity across corpora, where it is far lower than within one.
_MIN_CROSS_DOMAIN_SCALE = 1e-4
_AUTHORS_PER_CLUSTER, _MAX_CLUSTER_COUNT = 40, 20
_COMPONENT_COUNT, _MAX_CLUSTERED_AUTHOR_COUNT = 20, 5000
# The mean squared error of a corpus's mean prediction under a model of another genre.
_CATEGORICAL_GENRE_VARIANCE, _NUMERIC_GENRE_VARIANCE = 0.25**2, 1.2**2


@dataclass(frozen=True)
class GroupEffects:
    """The parameters of one target's random-effects model.

    Attributes:
        label_means, label_variances, prediction_means: In the label's units, (column_count,).
        sensitivities: The slope of the prediction on the label, shape (bin_count, column_count).
        topic_ratio: The variance of the mean prediction between topics, per squared sensitivity.
        residual_variance: The mean squared error of a topic's mean prediction.
        left_out_variance: That of a left-out corpus; 0 unless the validation was cross-domain.
    """

    label_means: np.ndarray
    label_variances: np.ndarray
    prediction_means: np.ndarray
    sensitivities: np.ndarray
    topic_ratio: float = _TYPICAL_TOPIC_RATIO
    residual_variance: float = _UNMEASURED_RESIDUAL_VARIANCE
    left_out_variance: float = 0.0

    def get_state(self) -> dict[str, Any]:
        """Return the constructor's arguments as JSON values."""
        return {f.name: np.asarray(getattr(self, f.name)).tolist() for f in fields(self)}

    @classmethod
    def from_state(cls, state: Mapping[str, Any]) -> Self:
        """Return the parameters that `get_state` describes."""
        values: dict[str, Any] = {key: np.array(value)[()] for key, value in state.items()}
        return cls(**values)

    @classmethod
    def from_corrections(
        cls, bins: LengthBinCorrection, label_statistics: Mapping[str, float]
    ) -> Self:
        """Return the parameters that `bins` imply, for a model that stores no others."""
        if label_statistics:
            mean, variance = np.array([[label_statistics["mean"]], [label_statistics["std"] ** 2]])
            return cls(mean, variance, mean, bins.slope[:, None])
        # The probabilities whose likelihoods are uniform are the class proportions in training.
        odds = np.exp(-bins.offsets.mean(axis=0) / max(bins.slope.mean(), 0.5))
        priors = odds / odds.sum()
        variances = priors * (1 - priors)
        # In the binormal model with separation d, the log ratio's variance is d^2 + variance d^4.
        separations = (np.sqrt(1 + 4 * variances * bins.compute_log_ratio_variances()) - 1) / 2
        return cls(priors, variances, priors, separations / (1 + separations))


def get_genre_variance(column_count: int) -> float:
    """Return the typical squared error in another genre. A numeric target has one column."""
    return _NUMERIC_GENRE_VARIANCE if column_count == 1 else _CATEGORICAL_GENRE_VARIANCE


def fit_group_effects(
    authors: ValidationSample,
    bins: Sequence[ValidationSample],
    hashed_counts: sparse.csr_array | None,
    cross_domain: bool,
) -> GroupEffects:
    """Return the parameters for the whole texts of `authors`, and for each of the length `bins`.

    `hashed_counts` has one row per row of `authors`; without it, no topics are clustered.
    """
    predictions, labels = authors.to_columns()
    weights = authors.compute_weights()
    label_means = np.average(labels, axis=0, weights=weights)
    variances = np.maximum(np.average((labels - label_means) ** 2, axis=0, weights=weights), 1e-12)
    prediction_means = np.average(predictions, axis=0, weights=weights)
    sensitivities = np.array([_fit_sensitivities(sample) for sample in bins])
    slopes = _fit_sensitivities(authors)
    if cross_domain:
        errors = _average_by_id(labels - predictions, authors.domain_ids, weights)
        # The typical variance replaces one degree of freedom, so that one corpus suffices.
        total = (errors**2).sum() / variances.sum() + get_genre_variance(len(variances))
        variance = total / len(errors)
        # A corpus's topic effect is the part of its mean prediction that its labels do not explain.
        explained = label_means + slopes * (labels - label_means)
        topic_effects = _average_by_id(predictions - explained, authors.domain_ids, weights)
        topic_variance = (topic_effects**2).sum() / len(errors) / variances.sum()
        scale = max(slopes**2 @ variances / variances.sum(), _MIN_CROSS_DOMAIN_SCALE)
        ratio = _shrink_topic_ratio(topic_variance / scale, len(errors) - 1)
        return GroupEffects(label_means, variances, label_means, sensitivities, ratio, 0, variance)
    if hashed_counts is None or len(labels) < 2 * _AUTHORS_PER_CLUSTER:
        return GroupEffects(label_means, variances, prediction_means, sensitivities)
    rows = np.random.default_rng(0).permutation(len(labels))[:_MAX_CLUSTERED_AUTHOR_COUNT]
    clusters = _cluster_topics(hashed_counts[rows])
    topic_variance, residual_variance = (
        _estimate_cluster_variance(values[rows], clusters) / variances.sum()
        for values in (predictions, labels - predictions)
    )
    scale = max(slopes**2 @ variances / variances.sum(), 0.01)
    ratio = _shrink_topic_ratio(topic_variance / scale, clusters.max())
    return GroupEffects(
        label_means, variances, prediction_means, sensitivities, ratio, residual_variance
    )


def _shrink_topic_ratio(ratio: float, degrees_of_freedom: int) -> float:
    """Return the measured `ratio`, shrunk toward the typical one."""
    weight = degrees_of_freedom / (degrees_of_freedom + _TOPIC_RATIO_PRIOR_WEIGHT)
    return weight * ratio + (1 - weight) * _TYPICAL_TOPIC_RATIO


def _fit_sensitivities(sample: ValidationSample) -> np.ndarray:
    """Return each column's least-squares slope of prediction on label, within domains."""
    predictions, labels = sample.to_columns()
    weights, domain_ids = sample.compute_weights(), sample.domain_ids
    centered = labels - _average_by_id(labels, domain_ids, weights)[domain_ids]
    return weights @ (centered * predictions) / np.maximum(weights @ centered**2, 1e-12)


def _average_by_id(values: np.ndarray, ids: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """Return the weighted mean row of `values` for each of the consecutive `ids`."""
    membership = build_membership_matrix(ids, weights)
    return membership @ values / membership.sum(axis=1)[:, None]


def _cluster_topics(hashed_counts: sparse.csr_array) -> np.ndarray:
    """Return consecutive cluster ids, from k-means on the principal components of the rows."""
    from scipy.cluster.vq import kmeans, vq

    roots = np.sqrt(compute_frequencies(hashed_counts)[0].toarray())
    roots -= roots.mean(axis=0)
    components = roots @ np.linalg.eigh(roots.T @ roots)[1][:, -_COMPONENT_COUNT:]
    components /= np.maximum(np.linalg.norm(components, axis=1, keepdims=True), 1e-12)
    cluster_count = min(len(roots) // _AUTHORS_PER_CLUSTER, _MAX_CLUSTER_COUNT)
    centers, _ = kmeans(components, components[:cluster_count], thresh=1e-4)
    return np.unique(vq(components, centers)[0], return_inverse=True)[1]


def _estimate_cluster_variance(values: np.ndarray, clusters: np.ndarray) -> float:
    """Return the one-way ANOVA estimate of the variance between clusters, summed over columns."""
    sizes, row_count = np.bincount(clusters), len(clusters)
    means = _average_by_id(values, clusters, np.ones(row_count))
    within = ((values - means[clusters]) ** 2).sum() / (row_count - len(sizes))
    between = sizes @ ((means - values.mean(axis=0)) ** 2).sum(axis=1)
    effective_count = max(row_count - float(sizes @ sizes) / row_count, 1)
    return max(float(between - (len(sizes) - 1) * within) / effective_count, 0.0)
