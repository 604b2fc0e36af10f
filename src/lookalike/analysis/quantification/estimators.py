"""Estimators of a group's class prevalences and mean, corrected for prediction errors.

`likelihoods`, shape (row_count, class_count), holds P(text | class) up to one factor per row.
`author_counts`, shape (row_count,), is the number of authors that each row represents.
"""

import numpy as np

Z_95 = 1.96
# The search grid for an interval bound, as fractions of the distance from the estimate to 0 or 1.
_SEARCH_GRID = np.append(0, np.geomspace(1e-4, 1 - 1e-9, 23))


def maximize_likelihood(likelihoods: np.ndarray, author_counts: np.ndarray) -> np.ndarray:
    """Return the most likely prevalences, shape (class_count,), given one uniform pseudo-author.

    This is the fixed point of the EM algorithm of Saerens, Latinne and Decaestecker (2002).
    Newton's method needs a few steps, where EM needs thousands for nearly uniform likelihoods.
    """
    class_count = likelihoods.shape[1]
    prevalences, total_count = np.full(class_count, 1 / class_count), author_counts.sum() + 1
    for _ in range(100):
        posteriors = likelihoods * prevalences / (likelihoods @ prevalences)[:, None]
        gradient = author_counts @ posteriors + 1 / class_count - total_count * prevalences
        step = np.linalg.solve(_compute_information(posteriors, author_counts), gradient)
        # The step is relative, so this damping keeps every prevalence positive.
        prevalences *= 1 + step / (1 + np.abs(step).max())
        if np.abs(step).max() < 1e-7:
            break
    return prevalences / prevalences.sum()


def estimate_prevalence(
    likelihoods: np.ndarray, author_counts: np.ndarray, parameter_covariance: np.ndarray
) -> np.ndarray:
    """Return each prevalence and its 95% likelihood-ratio interval, shape (class_count, 3).

    `parameter_covariance`, shape (class_count, 2, 2), is the covariance of the offset and slope
    of each class's one-vs-rest log-odds. It widens the intervals.
    """
    prevalences = maximize_likelihood(likelihoods, author_counts)
    class_count, mixture = len(prevalences), likelihoods @ prevalences
    posteriors = likelihoods * prevalences / mixture[:, None]
    covariance = np.linalg.inv(_compute_information(posteriors, author_counts))
    # The subtracted term accounts for the constraint that the prevalences sum to 1.
    variances = prevalences**2 * (covariance.diagonal() - 1 / (author_counts.sum() + 1))
    estimates = np.empty((class_count, 3))
    for index, prevalence in enumerate(prevalences):
        positive = likelihoods[:, index]
        negative = np.maximum(mixture - positive * prevalence, 1e-12) / (1 - prevalence)
        information = author_counts @ ((positive - negative) / mixture) ** 2
        information += (1 / prevalence**2 + (class_count - 1) / (1 - prevalence) ** 2) / class_count
        # The search fixes the other classes' ratios; this factor restores their variance.
        inflation = max(variances[index] * information, 1)
        bounds = _find_interval_bounds(
            positive, negative, author_counts, prevalence, parameter_covariance[index], inflation
        )
        estimates[index] = prevalence, *bounds
    if (estimates[:, 1:] == [0, 1]).all():
        # No prevalence is rejected, so any imbalance is noise: weight all authors as one.
        estimates[:, 0] = maximize_likelihood(likelihoods, author_counts / author_counts.sum())
    return estimates


def _compute_information(posteriors: np.ndarray, author_counts: np.ndarray) -> np.ndarray:
    """Return the observed information matrix of relative changes in the prevalences."""
    class_count = posteriors.shape[1]
    return (posteriors.T * author_counts) @ posteriors + np.eye(class_count) / class_count


def _find_interval_bounds(
    positive: np.ndarray,
    negative: np.ndarray,
    author_counts: np.ndarray,
    prevalence: float,
    covariance: np.ndarray,
    variance_inflation: float,
) -> list[float]:
    """Return [low, high] for a class with likelihoods `positive`; the rest have `negative`."""
    candidates = prevalence + np.outer([-prevalence, 1 - prevalence], _SEARCH_GRID)
    mixture = negative + candidates[..., None] * (positive - negative)
    log_likelihood, inverse_square = np.log(mixture) @ author_counts, mixture**-2
    information = inverse_square @ (author_counts * (positive - negative) ** 2)
    products = author_counts * positive * negative
    gradients = inverse_square @ np.column_stack([products, products * np.log(positive / negative)])
    dispersion = 1 + ((gradients @ covariance) * gradients).sum(axis=-1) / (information + 1e-12)
    deviance = 2 * np.maximum(log_likelihood[:, :1] - log_likelihood, 0)
    # The dispersion is overestimated far from the estimate, so use the first crossing.
    z_scores = np.maximum.accumulate(np.sqrt(deviance / (dispersion * variance_inflation)), axis=1)
    return [float(np.interp(Z_95, z_scores[end], candidates[end], right=end)) for end in (0, 1)]


def estimate_mean(
    raw_mean: float, offset: float, slope: float, covariance: np.ndarray, limits: np.ndarray
) -> tuple[float, float, float]:
    """Solve `raw_mean = offset + slope * mean`; return the mean and its 95% Fieller interval.

    Values are standardized and clipped to `limits`; `covariance` is that of (offset, slope).
    A standard normal prior shrinks the mean of a small group. If the slope is not significantly
    positive, the result is `raw_mean` with `limits` as its interval.
    """
    excess, margin = raw_mean - offset, Z_95**2 * covariance
    quadratic, linear = slope**2 - margin[1, 1], slope * excess + margin[0, 1]
    if slope <= 0 or quadratic <= 0:
        return float(np.clip(raw_mean, *limits)), limits[0], limits[1]
    root = np.sqrt(max(linear**2 - quadratic * (excess**2 - margin[0, 0]), 0))
    # A solution outside the limits is clipped, and its interval is shifted by the same amount.
    solution = np.clip(excess / slope, *limits)
    bounds = (linear + np.array([-root, root])) / quadratic + solution - excess / slope
    low, high = np.clip(bounds, *limits).tolist()
    return float(np.clip(excess * slope / (slope**2 + covariance[0, 0]), low, high)), low, high
