"""The default estimator: the posterior mean of a group's label in a random-effects model.

In standard deviations of the label, relative to the training authors:

    mean prediction = sensitivity * label_effect + topic_effect + noise
    mean label      =               label_effect + topic_effect + residual

A label effect is a change in class proportions among authors who write as in training; the mean
prediction understates it. A topic effect is a change that the predictions already reflect.
"""

from typing import NamedTuple

import numpy as np

from lookalike.analysis.quantification.error_model import ErrorModel
from lookalike.analysis.quantification.estimators import Z_95
from lookalike.analysis.quantification.group_effects import get_genre_variance
from lookalike.analysis.quantification.sums import GroupRows, KeyedSums
from lookalike.analysis.quantification.word_profile import Distance, WordProfile

# The prior of the label effect is a heavy-tailed mixture of normals with these variances. Its
# weights are for a group with the training topics, and for a group with other topics.
_LABEL_EFFECT_VARIANCES = np.array([0.02, 0.3, 2.0])
_MIXTURE_WEIGHTS = np.array([[0.62, 0.365, 0.015], [0.98, 0.019, 0.001]])
# The excess distance, as a multiple of its sampling noise, from which the topics surely differ.
_OTHER_TOPIC_DISTANCE = 0.4
# Between these excess distances, the input changes from other topics to another genre.
_OTHER_GENRE_DISTANCES = (0.05, 0.2)
# The sensitivity, relative to that of the longest texts, below which texts count as short.
_SHORT_TEXT_SENSITIVITY = 0.45
_MIN_RESIDUAL_VARIANCE = 0.002
_MIN_SENSITIVITY, _MIN_SENSITIVITY_Z, _MAX_SENSITIVITY = 0.02, 2.5, 0.999


class GroupMoments(NamedTuple):
    """Averages over each group's authors. Fields have shape (group_count, column_count).

    Attributes:
        prediction, prediction_variance: The mean and variance of the group's predictions.
        calibration_variance: Of the expected mean prediction, as a multiple of `label_variance`.
        sensitivity_variance: Of the estimated sensitivity.
        max_sensitivity: The sensitivity of the longest training texts.

    The other fields are those of `GroupEffects`.
    """

    prediction: np.ndarray
    prediction_variance: np.ndarray
    label_mean: np.ndarray
    label_variance: np.ndarray
    training_prediction: np.ndarray
    sensitivity: np.ndarray
    topic_ratio: np.ndarray
    residual_variance: np.ndarray
    left_out_variance: np.ndarray
    calibration_variance: np.ndarray
    sensitivity_variance: np.ndarray
    max_sensitivity: np.ndarray


def estimate_under_topic_shift(
    moments: GroupMoments, sizes: np.ndarray, distance: Distance | None, limits: tuple[float, float]
) -> np.ndarray:
    """Return each estimate and its 95% interval, shape (group_count, column_count, 3).

    Args:
        sizes: Each group's effective number of authors.
        distance: Without it, every group is taken to have other topics in the training genre.
        limits: The range of the label.
    """
    column_count = moments.prediction.shape[1]
    other_topic, other_genre = np.ones(len(sizes)), np.zeros(len(sizes))
    if distance is not None:
        other_topic = distance.excess / np.maximum(distance.noise, 1e-12) / _OTHER_TOPIC_DISTANCE
        # Texts far shorter than in training are distant for that reason alone.
        relative = moments.sensitivity.sum(axis=1) / moments.max_sensitivity.sum(axis=1).clip(1e-9)
        other_topic = np.minimum(other_topic, relative / _SHORT_TEXT_SENSITIVITY)
        other_genre = np.interp(distance.excess - distance.noise, _OTHER_GENRE_DISTANCES, [0, 1])
    effects, variances = _compute_posterior(moments, sizes[:, None], other_topic.clip(0, 1))
    variances += other_genre[:, None] * get_genre_variance(column_count)
    values = moments.label_mean + np.sqrt(moments.label_variance) * effects
    values = values.clip(*limits)
    scale = moments.label_variance
    if column_count > 1:
        values /= values.sum(axis=1, keepdims=True)
        # A class that is rare in training varies more in a group where it is common.
        scale = np.maximum(scale, (scale + values * (1 - values)) / 2)
    margins = Z_95 * np.sqrt(variances * scale)
    # Without a clear response to the label, the interval would only restate the prior.
    thresholds = np.maximum(
        _MIN_SENSITIVITY_Z * np.sqrt(moments.calibration_variance), _MIN_SENSITIVITY
    )
    margins[(moments.sensitivity < thresholds).all(axis=1)] = np.inf
    return np.stack([values, values - margins, values + margins], axis=-1).clip(*limits)


def _compute_posterior(
    moments: GroupMoments, sizes: np.ndarray, other_topic: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Return the posterior mean and variance of the standardized mean label.

    `other_topic`, shape (group_count,), is the probability that a group has a topic effect. The
    intermediate arrays have the axes (has topic effect, label effect variance, group, column).
    """
    label_effect = _LABEL_EFFECT_VARIANCES[:, None, None]
    has_topic = np.arange(2)[:, None, None, None]
    slope = moments.sensitivity.clip(0, _MAX_SENSITIVITY)
    topic_effect = has_topic * moments.topic_ratio * slope**2
    # The error of a left-out corpus includes a typical label effect, which is counted below.
    genre_error = moments.left_out_variance - (1 - slope) ** 2 * _LABEL_EFFECT_VARIANCES[0]
    residual = has_topic * moments.residual_variance + genre_error.clip(_MIN_RESIDUAL_VARIANCE)
    observed = (moments.prediction - moments.training_prediction) / np.sqrt(moments.label_variance)
    # Two pseudo-authors with the variance of calibrated predictions stabilize a small group.
    scatter = (sizes * moments.prediction_variance / moments.label_variance + 2 * slope) / (
        sizes + 1
    )
    noise = scatter / sizes + moments.calibration_variance + 1e-9
    noise = noise + moments.sensitivity_variance * label_effect
    # For a ready model's classes, the genre error is noise in the mean prediction, and other topics
    # do not make a label effect less likely. A number's prediction responds too weakly for this.
    is_broad = (moments.left_out_variance[:, 0] > 0) & (slope.shape[1] > 1)
    noise = noise + is_broad[:, None] * residual
    observed_variance = slope**2 * label_effect + topic_effect + noise
    covariance = slope * label_effect + topic_effect
    gain = covariance / observed_variance
    variance = label_effect + topic_effect + residual - gain * covariance
    # The interval holds both for the population and for the authors' own mean label.
    variance += np.maximum(1 - 2 * gain * slope, 0) / sizes
    mixture = np.where(is_broad, _MIXTURE_WEIGHTS[0, :, None], _MIXTURE_WEIGHTS[..., None])
    priors = np.stack([1 - other_topic, other_topic])[:, None] * mixture
    log_weights = np.log(priors[..., None] + 1e-300) - np.log(observed_variance) / 2
    log_weights -= observed**2 / observed_variance / 2
    weights = np.exp(log_weights - log_weights.max(axis=(0, 1)))
    weights /= weights.sum(axis=(0, 1))
    mean = (weights * gain * observed).sum(axis=(0, 1))
    return mean, (weights * (variance + (gain * observed - mean) ** 2)).sum(axis=(0, 1))


class TopicShiftAccumulator:
    """Sums one target's `GroupMoments` and word frequencies by group."""

    def __init__(self) -> None:
        self._moments, self._frequencies = KeyedSums(), KeyedSums()
        self._profile: WordProfile | None = None

    def add_rows(self, rows: GroupRows, errors: ErrorModel) -> None:
        """Add the predictions of a model with these `errors`."""
        (groups, membership), effects = rows.membership, errors.effects
        totals = membership.sum(axis=1)[:, None]
        bin_weights = membership @ errors.compute_bin_weights(rows.word_counts)
        sensitivities = bin_weights @ effects.sensitivities
        covariances = errors.sum_corrections(rows.word_counts, membership).parameter_covariance
        # A cross-domain covariance describes the same errors as `left_out_variance`.
        covariances = covariances * (effects.left_out_variance == 0)
        offset_variances, slope_variances = covariances[..., 0, 0], covariances[..., 1, 1]
        if not errors.label_statistics:  # The delta method, from log-odds to probabilities.
            slopes = sensitivities / totals
            offset_variances = offset_variances * effects.label_variances * (1 - slopes) ** 2
            slope_variances = slope_variances * (slopes * (1 - slopes)) ** 2
        sums = GroupMoments(
            membership @ rows.values,
            membership @ rows.values**2,
            totals * effects.label_means,
            totals * effects.label_variances,
            totals * effects.prediction_means,
            sensitivities,
            totals * effects.topic_ratio,
            totals * effects.residual_variance,
            totals * effects.left_out_variance,
            offset_variances,
            slope_variances,
            totals * effects.sensitivities[-1],
        )
        self._moments.add_rows(groups, totals, np.stack(np.broadcast_arrays(*sums), axis=1))
        if errors.word_profile and rows.hashed_counts is not None:
            self._profile = errors.word_profile
            frequencies = self._profile.sum_by_group(rows.hashed_counts, membership)
            self._frequencies.add_rows(groups, frequencies)

    def estimate_groups(self, sizes: np.ndarray, limits: tuple[float, float]) -> np.ndarray:
        """Return the result of `estimate_under_topic_shift`, in order of group index."""
        sums = self._moments.merge_rows()[1]
        means = (sums[:, 1:] / sums[:, :1]).reshape(len(sums), len(GroupMoments._fields), -1)
        moments = GroupMoments(*means.swapaxes(0, 1))
        variances = np.maximum(moments.prediction_variance - moments.prediction**2, 0)
        moments = moments._replace(prediction_variance=variances)
        frequencies, profile = self._frequencies.merge_rows()[1], self._profile
        distance = profile.measure_distances(frequencies) if profile else None
        return estimate_under_topic_shift(moments, sizes, distance, limits)
