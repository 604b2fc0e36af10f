"""The relation between predictions and labels, fitted on texts of similar length.

A class's likelihood is proportional to `probability ** slope * exp(offset)`. A numeric
prediction has the expectation `offset + slope * label`, both standardized.
"""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

# A forest can predict a probability of exactly 0.
_MIN_PROBABILITY = 1e-4
# Prior standard deviation of an unseen domain's offset (relative to the scores' standard
# deviation) and of its relative change in slope.
_DOMAIN_SHIFT_STD = 0.25
# The number of people from which a domain has full weight; smaller ones are noisy.
_FULL_WEIGHT_PERSON_COUNT = 200
_LACK_OF_FIT_BIN_COUNT = 8
_NOISE_Z_SQUARED = 2.0


@dataclass(frozen=True)
class ValidationSample:
    """Out-of-fold predictions with their labels. A person may have several rows.

    Attributes:
        predictions: Probabilities, shape (row_count, class_count), or numbers, (row_count,).
        domain_ids: The corpus of each row.
    """

    predictions: np.ndarray
    labels: np.ndarray
    person_ids: np.ndarray
    domain_ids: np.ndarray

    def take(self, rows: np.ndarray) -> "ValidationSample":
        """Return the selected rows, with their person and domain ids renumbered from 0."""
        ids = _renumber_ids(self.person_ids[rows]), _renumber_ids(self.domain_ids[rows])
        return ValidationSample(self.predictions[rows], self.labels[rows], *ids)

    def to_columns(self) -> tuple[np.ndarray, np.ndarray]:
        """Return the predictions and the labels (one-hot classes) as (row_count, column_count)."""
        if self.predictions.ndim == 1:
            return self.predictions[:, None], self.labels[:, None]
        return self.predictions, 1.0 * (self.labels[:, None] == range(self.predictions.shape[1]))

    def compute_weights(self) -> np.ndarray:
        """Return row weights that balance people and domains, and sum to the person count."""
        weights = 1 / np.bincount(self.person_ids)[self.person_ids]
        sizes = np.bincount(self.domain_ids, weights)
        capped = np.minimum(sizes, _FULL_WEIGHT_PERSON_COUNT)
        return weights * (capped / sizes)[self.domain_ids] * sizes.sum() / capped.sum()


class LengthBinCorrection(NamedTuple):
    """The correction for one text length. Fields may have a leading axis of bins or groups.

    Attributes:
        offsets: Shape (class_count,), where a numeric target counts as one class.
        parameter_covariance: Of the fitted (offset, slope), shape (class_count, 2, 2).
        domain_shift_covariance: Of their change in a typical other domain; the same shape.
        prediction_variance: The variance of numeric predictions, or 0.
    """

    slope: np.ndarray
    offsets: np.ndarray
    parameter_covariance: np.ndarray
    domain_shift_covariance: np.ndarray
    prediction_variance: np.ndarray

    def compute_log_ratio_variances(self) -> np.ndarray:
        """Return the variance of each class's one-vs-rest log likelihood ratio."""
        return self.domain_shift_covariance[..., 0, 0] / _DOMAIN_SHIFT_STD**2


def compute_likelihoods(
    probabilities: np.ndarray, slope: np.ndarray, offsets: np.ndarray
) -> np.ndarray:
    """Return recalibrated probabilities under a uniform prior, shape (row_count, class_count)."""
    logits = np.log(np.maximum(probabilities, _MIN_PROBABILITY)) * slope[..., None] + offsets
    odds = np.exp(np.maximum(logits - logits.max(axis=1, keepdims=True), -20))
    return odds / odds.sum(axis=1, keepdims=True)


def fit_categorical_correction(sample: ValidationSample, cross_domain: bool) -> LengthBinCorrection:
    """Return a temperature and class biases, net of each domain's class priors."""
    from scipy.optimize import minimize

    weights, probabilities = sample.compute_weights(), sample.predictions
    rows, labels = np.arange(len(weights)), sample.labels.astype(np.int64)
    counts = np.full((sample.domain_ids.max() + 1, probabilities.shape[1]), 0.5)
    np.add.at(counts, (sample.domain_ids, labels), weights)
    priors = (counts / counts.sum(axis=1, keepdims=True))[sample.domain_ids]
    log_priors = np.log(priors)
    log_means = np.log(weights @ probabilities / weights.sum() + _MIN_PROBABILITY)
    centered = np.log(np.maximum(probabilities, _MIN_PROBABILITY)) - log_means
    # The parameters are deviations from the model's probabilities; `scales` preconditions them.
    scales = 1 / np.sqrt(1 + np.append(weights @ centered.var(axis=1), weights @ priors))

    def unpack_parameters(parameters: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        slope = np.asarray(1 + parameters[0])
        return slope, parameters[1:] - slope * log_means

    def compute_loss_and_gradient(scaled: np.ndarray) -> tuple[float, np.ndarray]:
        parameters = scaled * scales
        slope, offsets = unpack_parameters(parameters)
        residuals = compute_likelihoods(probabilities, slope, offsets + log_priors)
        loss = parameters @ parameters / 2 - weights @ np.log(residuals[rows, labels])
        residuals[rows, labels] -= 1
        gradient = np.append((weights @ (residuals * centered)).sum(), weights @ residuals)
        return loss, (gradient + parameters) * scales

    bounds = [(-1 / scales[0], None)] + [(None, None)] * probabilities.shape[1]
    start, options = np.zeros(len(bounds)), {"ftol": 1e-7}
    solution = minimize(compute_loss_and_gradient, start, jac=True, bounds=bounds, options=options)
    slope, offsets = unpack_parameters(solution.x * scales)
    posteriors = compute_likelihoods(probabilities, slope, offsets + log_priors)
    posteriors = posteriors.clip(1e-9, 1 - 1e-9)
    log_ratios = np.log(posteriors / (1 - posteriors) * (1 - priors) / priors)
    covariances, shifts = np.empty((2, len(offsets), 2, 2))
    for index, (log_ratio, posterior) in enumerate(zip(log_ratios.T, posteriors.T, strict=True)):
        is_member = labels == index
        variance = np.cov(log_ratio, aweights=weights, ddof=0)
        shifts[index] = np.diag([variance, 1]) * _DOMAIN_SHIFT_STD**2
        derivatives = is_member - posterior, posterior * (1 - posterior)
        # The class counts are known, so only the variance within each class contributes.
        strata, shift = sample.domain_ids * 2 + is_member, shifts[index] if cross_domain else None
        covariances[index] = _estimate_covariance(sample, log_ratio, *derivatives, strata, shift)
    return LengthBinCorrection(slope, offsets, covariances, shifts, np.zeros(()))


def shrink_offsets(correction: LengthBinCorrection, priors: np.ndarray) -> LengthBinCorrection:
    """Return a categorical correction with its offsets shrunk toward division by `priors`.

    This is positive-part James-Stein shrinkage: a deviation within its standard error vanishes.
    """
    priors = priors.clip(1e-6, 1 - 1e-6)
    neutral = -correction.slope * np.log(priors)
    deviations = correction.offsets - neutral
    deviations -= deviations @ priors
    z_squared = priors @ (
        (deviations / (1 - priors)) ** 2 / correction.parameter_covariance[:, 0, 0]
    )
    weight = 1 - _NOISE_Z_SQUARED / max(z_squared, _NOISE_Z_SQUARED)
    return correction._replace(offsets=neutral + weight * deviations)


def fit_numeric_correction(sample: ValidationSample, cross_domain: bool) -> LengthBinCorrection:
    """Regress the predictions on the labels by weighted least squares."""
    weights, predictions, labels = sample.compute_weights(), sample.predictions, sample.labels
    roots = np.sqrt(weights)
    design = np.column_stack([roots, roots * labels])
    offset, slope = np.linalg.lstsq(design, roots * predictions)[0]
    residuals = predictions - offset - slope * labels
    variance = np.cov(predictions, aweights=weights, ddof=0)
    mse = np.average(residuals**2, weights=weights) + 1e-9
    shift = np.diag([variance, slope**2]) * _DOMAIN_SHIFT_STD**2
    derivatives, strata = (residuals / mse, 1 / mse), np.zeros_like(sample.domain_ids)
    covariance = _estimate_covariance(
        sample, labels, *derivatives, strata, shift if cross_domain else None
    )
    # Nonlinearity biases groups far from the training mean, so lack of fit adds slope variance.
    edges = np.quantile(labels, np.arange(1, _LACK_OF_FIT_BIN_COUNT) / _LACK_OF_FIT_BIN_COUNT)
    bins = _renumber_ids(np.searchsorted(np.unique(edges), labels))
    lack_of_fit = (np.bincount(bins, weights * residuals) ** 2 / np.bincount(bins, weights)).sum()
    covariance[1, 1] += max(lack_of_fit - mse * bins.max(), 0) / weights.sum()
    return LengthBinCorrection(slope, np.array([offset]), covariance[None], shift[None], variance)


def _estimate_covariance(
    sample: ValidationSample,
    inputs: np.ndarray,
    gradients: np.ndarray,
    curvatures: np.ndarray,
    strata: np.ndarray,
    prior_shift: np.ndarray | None,
) -> np.ndarray:
    """Return the (2, 2) sandwich covariance of a fitted offset and slope, clustered by person.

    `gradients` and `curvatures` are each row's log-likelihood derivatives with respect to
    `offset + slope * input`. Both parameters have a standard normal prior. With `prior_shift`,
    which counts as one observed domain, the covariance of an unseen domain's shift is added.
    """
    weights, design = sample.compute_weights(), np.stack([np.ones(len(inputs)), inputs])
    scores, weighted_design = design * gradients, design * (weights * curvatures)

    def invert_information(rows: np.ndarray | slice) -> np.ndarray:
        return np.linalg.inv(weighted_design[:, rows] @ design[:, rows].T + np.eye(2))

    def sum_by_id(ids: np.ndarray, values: np.ndarray) -> np.ndarray:
        return np.array([np.bincount(ids, row * weights) for row in values])

    means = sum_by_id(strata, scores) / np.maximum(np.bincount(strata, weights), 1e-9)
    person_scores = sum_by_id(sample.person_ids, scores - means[:, strata])
    inverse = invert_information(slice(None))
    covariance = inverse @ (person_scores @ person_scores.T + np.eye(2)) @ inverse
    if prior_shift is None:
        return covariance
    by_domain = enumerate(sum_by_id(sample.domain_ids, scores).T)
    shifts = np.array([invert_information(sample.domain_ids == i) @ row for i, row in by_domain])
    return covariance + (shifts.T @ shifts + prior_shift) / len(shifts) * (1 + 1 / len(shifts))


def _renumber_ids(ids: np.ndarray) -> np.ndarray:
    """Map ids to consecutive integers from 0, preserving their order."""
    return np.unique(ids, return_inverse=True)[1]
