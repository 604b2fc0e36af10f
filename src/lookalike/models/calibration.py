"""Calibration of linear scores into probabilities and intervals, as a function of text length.

An outcome's logit is `log(prior) + bias + slope * score * code`. Bias and slope are piecewise
linear in the log token count. For two classes this is Platt scaling; for a numeric target it gives
a distribution over the training range. With three or more classes a positive score also has a
quadratic term: in a short text it comes from one informative word, while low scores are noise.
"""

from dataclasses import replace

import numpy as np

from lookalike.core.definitions import array_dataclass
from lookalike.models.base import State, TargetPredictions
from lookalike.models.conformal import MISCOVERAGE_RATE, compute_tail_probability
from lookalike.models.target_encoding import TargetEncoding, validate_shape

_LOG_TOKEN_KNOTS = np.log([1, 5, 25, 125, 625, 3125, 15625])
_KNOT_COUNT = len(_LOG_TOKEN_KNOTS)
_SMOOTHNESS_PENALTY = 3.0
_L2_PENALTY = 0.05
# Prior mean at each knot, and its L2 penalty, for the slope of a stacked score.
_PRIOR_SLOPES, _PRIOR_L2_PENALTY = np.array([0.1, 0.5, 1.0, 1.4, 1.6, 1.6, 1.6]), 2.0
# The number of (row, outcome) pairs that the logits are fitted on.
_MAX_CELL_COUNT = 1_500_000
# The number of those pairs that are predicted at once, which fit in the CPU cache.
_BATCH_CELL_COUNT = 60_000
_MAX_LABEL_NOISE_RATE = 0.2
# A pseudocount of correctly labeled authors, so that a small corpus finds no noise by chance.
_LABEL_NOISE_PENALTY = 20.0


@array_dataclass
class Calibration:
    """The mapping from one target's (authors, scores) linear scores to its predictions.

    Attributes:
        bias_terms: (knots, outcomes).
        slopes: (knots, scores), non-negative.
        tail_probabilities: (knots,) the probability that an interval excludes at each end.
        label_noise_rate: the proportion of authors whose class is independent of their scores.
        quadratic_slopes: (knots,) the coefficient of the square of a positive score.
    """

    encoding: TargetEncoding
    bias_terms: np.ndarray
    slopes: np.ndarray
    tail_probabilities: np.ndarray
    label_noise_rate: float
    quadratic_slopes: np.ndarray

    def __post_init__(self) -> None:
        outcome_count, score_count = self.encoding.codes.shape
        validate_shape("bias_terms", self.bias_terms, _KNOT_COUNT, outcome_count)
        validate_shape("slopes", self.slopes, _KNOT_COUNT, score_count)
        validate_shape("tail_probabilities", self.tail_probabilities, _KNOT_COUNT)
        validate_shape("quadratic_slopes", self.quadratic_slopes, _KNOT_COUNT)
        if not 0 <= (rate := self.label_noise_rate) <= _MAX_LABEL_NOISE_RATE:
            raise ValueError(f"label_noise_rate {rate} is outside [0, {_MAX_LABEL_NOISE_RATE}]")

    def predict_probabilities(self, scores: np.ndarray, token_counts: np.ndarray) -> np.ndarray:
        """Return the (authors, outcomes) probabilities."""
        return self._add_noise(self._compute_softmax(scores, _compute_length_weights(token_counts)))

    def predict(self, scores: np.ndarray, token_counts: np.ndarray) -> TargetPredictions:
        """Return class probabilities, or a numeric target's mean and 90% interval."""
        size = max(_BATCH_CELL_COUNT // len(self.encoding.priors), 1)
        if len(scores) <= size:
            return self._predict_batch(scores, token_counts)
        batches = (slice(start, start + size) for start in range(0, len(scores), size))
        parts = [self._predict_batch(scores[rows], token_counts[rows]) for rows in batches]
        return TargetPredictions.concatenate(parts)

    def _predict_batch(self, scores: np.ndarray, token_counts: np.ndarray) -> TargetPredictions:
        """Return the result of `predict`, computed for all rows at once."""
        probabilities, encoding = self.predict_probabilities(scores, token_counts), self.encoding
        if not encoding.is_numeric:
            return TargetPredictions(probabilities)
        label_min, label_max = encoding.label_range
        mean = np.clip(probabilities @ encoding.bin_means, label_min, label_max)
        tails = _compute_length_weights(token_counts) @ self.tail_probabilities
        low, high = _compute_quantiles(
            probabilities, encoding.bin_edges, np.array([tails, 1 - tails])
        )
        return TargetPredictions(mean, low.clip(label_min, mean), high.clip(mean, label_max))

    def _compute_softmax(self, scores: np.ndarray, knot_weights: np.ndarray) -> np.ndarray:
        """Return the (authors, outcomes) probabilities without label noise."""
        evidence = knot_weights @ self.slopes
        if self.quadratic_slopes.any():
            evidence += (knot_weights @ self.quadratic_slopes)[:, None] * scores.clip(0)
        evidence *= scores
        logits = self.encoding.multiply_codes(evidence, transpose=True)
        logits += knot_weights @ (np.log(self.encoding.priors) + self.bias_terms)
        # Not scipy.special.softmax: importing it would add about 55 ms to `predict`.
        logits -= logits.max(axis=1, keepdims=True)
        odds = np.exp(logits, out=logits)
        return np.divide(odds, odds.sum(axis=1, keepdims=True), out=odds)

    def _add_noise(self, probabilities: np.ndarray) -> np.ndarray:
        """Return `probabilities` mixed with the priors at `label_noise_rate`."""
        return probabilities + self.label_noise_rate * (self.encoding.priors - probabilities)

    def compute_neutral_scores(self, token_counts: np.ndarray) -> np.ndarray:
        """Return each author's score at which a binary target's probabilities equal its priors.

        That of a numeric target is 0.
        """
        if self.encoding.is_numeric:
            return np.zeros(len(token_counts))
        knot_weights = _compute_length_weights(token_counts)
        slopes = knot_weights @ self.slopes[:, 0] * np.diff(self.encoding.codes[:, 0])
        biases = knot_weights @ (self.bias_terms[:, 0] - self.bias_terms[:, 1])
        return biases / np.maximum(slopes, 1e-6)

    def compute_path_gradients(
        self, scores: np.ndarray, token_counts: np.ndarray, class_indices: np.ndarray
    ) -> np.ndarray:
        """Return the (authors, scores) gradient of the output, averaged from 0 to `scores`.

        The output is a numeric target's mean, or the logit of the class in `class_indices`.
        """
        codes, bin_means = self.encoding.codes, self.encoding.bin_means
        one_hot = np.eye(len(codes))[class_indices]
        knot_weights, gradients = _compute_length_weights(token_counts), []
        for fraction in (np.arange(16) + 0.5) / 16:
            softmax = self._compute_softmax(fraction * scores, knot_weights)
            if self.encoding.is_numeric:
                by_logit = softmax * (bin_means - (softmax @ bin_means)[:, None])
            else:
                others = (softmax + 1e-300) * (1 - one_hot)
                by_logit = one_hot - others / others.sum(axis=1, keepdims=True)
                if noise_rate := self.label_noise_rate:
                    clean = (softmax * one_hot).sum(axis=1, keepdims=True)
                    noisy = (self._add_noise(softmax) * one_hot).sum(axis=1, keepdims=True)
                    by_logit *= (1 - noise_rate) * clean * (1 - clean) / (noisy * (1 - noisy))
            quadratic = (knot_weights @ self.quadratic_slopes)[:, None] * scores.clip(0)
            slopes = knot_weights @ self.slopes + 2 * fraction * quadratic
            gradients.append(by_logit @ codes * slopes)
        return np.mean(gradients, axis=0)

    def get_state(self) -> State:
        """Return the state to save in a model file."""
        return {
            "encoding": self.encoding.get_state(),
            "bias_terms": self.bias_terms,
            "slopes": self.slopes,
            "tail_probabilities": self.tail_probabilities,
            "label_noise_rate": self.label_noise_rate,
            "quadratic_slopes": self.quadratic_slopes,
        }

    @classmethod
    def from_state(cls, state: State) -> "Calibration":
        """Restore the result of `get_state`."""
        encoding = TargetEncoding.from_state(state["encoding"])
        linear = state["bias_terms"], state["slopes"], state["tail_probabilities"]
        return cls(encoding, *linear, state["label_noise_rate"], state["quadratic_slopes"])


def fit_calibration(
    encoding: TargetEncoding,
    scores: np.ndarray,
    token_counts: np.ndarray,
    labels: np.ndarray,
    weights: np.ndarray,
    is_stacked: bool = False,
) -> Calibration:
    """Return the penalized maximum likelihood calibration of out-of-fold `scores`.

    `weights` are 1 for one person's full text. `is_stacked` means that `scores` are shrunken
    estimates of the codes: the slopes are then shrunk toward typical positive values instead of 0,
    and the biases in proportion to the scores, so that weak scores give predictions near the
    priors. Scores that are all 0 give a calibration that predicts the priors.
    """
    biases, slopes = (np.zeros((_KNOT_COUNT, size)) for size in encoding.codes.shape)
    tails = np.full(_KNOT_COUNT, MISCOVERAGE_RATE / 2)
    calibration = Calibration(encoding, biases, slopes, tails, 0.0, np.zeros(_KNOT_COUNT))
    if scores.any():
        order = np.random.default_rng(0).permutation(len(labels))
        rows = np.sort(order[: _MAX_CELL_COUNT // len(encoding.priors)])
        sample = scores[rows], token_counts[rows], labels[rows], weights[rows]
        calibration = _fit_logits(calibration, *sample, is_stacked)
    if encoding.is_numeric:
        return fit_intervals(calibration, scores, token_counts, labels, weights)
    return calibration


def _fit_logits(
    initial: Calibration,
    scores: np.ndarray,
    token_counts: np.ndarray,
    labels: np.ndarray,
    weights: np.ndarray,
    is_stacked: bool,
) -> Calibration:
    """Return `initial` with its biases, slopes and label noise rate fitted by L-BFGS-B."""
    from scipy.optimize import minimize

    encoding, knot_weights = initial.encoding, _compute_length_weights(token_counts)
    observed = np.arange(len(labels)), encoding.get_outcome_indices(labels)
    squares, outcome_count = scores.clip(0) ** 2, len(encoding.priors)
    # A class has its own bias. All have one slope, as a rare class has too few authors for its own.
    bias_basis = encoding.compute_bias_basis() if encoding.is_numeric else None
    slope_basis = np.eye(scores.shape[1]) if encoding.is_numeric else np.ones((1, scores.shape[1]))
    bias_count = outcome_count if bias_basis is None else bias_basis.shape[1]
    slope_count = len(slope_basis)
    is_slope = np.repeat([0, 1, 0], [bias_count, slope_count, 1])
    prior_means = np.outer(_PRIOR_SLOPES * is_stacked, is_slope)
    differences = np.diff(np.eye(_KNOT_COUNT), axis=0)
    penalty = _SMOOTHNESS_PENALTY * differences.T @ differences
    penalty += (_PRIOR_L2_PENALTY if is_stacked else _L2_PENALTY) * np.eye(_KNOT_COUNT)
    multipliers, information = np.ones(len(is_slope)), np.full(len(is_slope), 0.25)
    if is_stacked:
        variance = np.average((scores**2).mean(axis=1), weights=weights)
        multipliers[:bias_count] = 1 / np.clip(variance, 1e-6, 1)
    if encoding.is_one_hot:
        information[:bias_count] = encoding.priors * (1 - encoding.priors)
        by_class = [np.average(each**2, axis=0, weights=weights) for each in (scores, squares)]
        information[bias_count:] = np.sum(by_class, axis=1)
    # Preconditioning: the optimizer sees each parameter in units of its approximate standard error.
    precisions = np.outer(weights @ knot_weights, information)
    knot_scales = 1 / np.sqrt(precisions + np.outer(penalty.diagonal(), multipliers))
    noise_scale = 1 / np.sqrt(30 * weights.sum() + 100)

    def unpack_parameters(parameters: np.ndarray) -> tuple[np.ndarray, Calibration]:
        by_knot = parameters[:-1].reshape(_KNOT_COUNT, -1) * knot_scales
        biases = by_knot[:, :bias_count]
        return by_knot - prior_means, replace(
            initial,
            bias_terms=biases if bias_basis is None else biases @ bias_basis.T,
            slopes=by_knot[:, bias_count:-1] @ slope_basis,
            label_noise_rate=min(float(parameters[-1] * noise_scale), _MAX_LABEL_NOISE_RATE),
            quadratic_slopes=by_knot[:, -1],
        )

    def compute_loss_and_gradient(parameters: np.ndarray) -> tuple[float, np.ndarray]:
        deviations, calibration = unpack_parameters(parameters)
        noise_rate, by_penalty = calibration.label_noise_rate, penalty @ deviations * multipliers
        residuals = calibration._compute_softmax(scores, knot_weights)
        clean = residuals[observed] + 1e-300
        noise_effect = encoding.priors[observed[1]] - clean
        likelihoods = clean + noise_rate * noise_effect
        loss = -weights @ np.log(likelihoods) + (deviations * by_penalty).sum() / 2
        residuals[observed] -= 1
        by_score = encoding.multiply_codes(residuals)
        by_slope = (by_score * scores) @ slope_basis.T
        by_square = np.einsum("rs,rs->r", by_score, squares)
        row_weights = knot_weights.T * (weights * (1 - noise_rate) * clean / likelihoods)
        by_bias = row_weights @ residuals
        by_bias = by_bias if bias_basis is None else by_bias @ bias_basis
        by_knot = np.column_stack([by_bias, row_weights @ by_slope, row_weights @ by_square])
        by_knot = (by_knot + by_penalty) * knot_scales
        by_noise = _LABEL_NOISE_PENALTY - weights @ (noise_effect / likelihoods)
        return loss + _LABEL_NOISE_PENALTY * noise_rate, np.append(by_knot, by_noise * noise_scale)

    max_quadratic = None if encoding.is_one_hot else 0
    max_noise = 0 if encoding.is_numeric else _MAX_LABEL_NOISE_RATE / noise_scale
    knot_bounds = [*[(None, None)] * bias_count, *[(0, None)] * slope_count, (0, max_quadratic)]
    bounds = [*knot_bounds * _KNOT_COUNT, (0, max_noise)]
    start, options = np.zeros(len(bounds)), {"maxiter": 200, "ftol": 1e-7}
    result = minimize(compute_loss_and_gradient, start, jac=True, bounds=bounds, options=options)
    return unpack_parameters(result.x)[1]


def fit_intervals(
    calibration: Calibration,
    scores: np.ndarray,
    token_counts: np.ndarray,
    labels: np.ndarray,
    weights: np.ndarray,
) -> Calibration:
    """Return a numeric target's `calibration` with conformal tail probabilities at each knot."""
    edges = calibration.encoding.bin_edges
    bin_fractions = ((labels[:, None] - edges[:-1]) / np.diff(edges)).clip(0, 1)
    cdf = (calibration.predict_probabilities(scores, token_counts) * bin_fractions).sum(axis=1)
    # A total weight of 20 people, spread over all lengths, stabilizes a knot with few rows.
    local_weights = weights * (_compute_length_weights(token_counts).T + min(20 / weights.sum(), 1))
    tails = [compute_tail_probability(cdf, knot_weights) for knot_weights in local_weights]
    return replace(calibration, tail_probabilities=np.array(tails))


def compute_knot_weights(positions: np.ndarray, knots: np.ndarray) -> np.ndarray:
    """Return the (positions, knots) weights of linear interpolation, constant outside `knots`."""
    indices = np.arange(len(knots))
    # Transposed, so that NumPy's inner loop runs over the positions.
    return np.maximum(1 - np.abs(np.interp(positions, knots, indices) - indices[:, None]), 0).T


def _compute_length_weights(token_counts: np.ndarray) -> np.ndarray:
    """Return the (authors, knots) interpolation weights of the text lengths."""
    return compute_knot_weights(np.log(np.maximum(token_counts, 1)), _LOG_TOKEN_KNOTS)


def _compute_quantiles(histograms: np.ndarray, edges: np.ndarray, levels: np.ndarray) -> np.ndarray:
    """Return the quantiles at (level_count, row_count) `levels`; a bin has uniform density."""
    cdf = np.cumsum(histograms, axis=1)
    is_reached = cdf >= levels[:, :, None]
    is_reached[:, :, -1] = True
    cells = np.arange(len(cdf)), is_reached.argmax(axis=2)
    masses = histograms[cells]
    bin_fractions = (levels - (cdf[cells] - masses)) / np.maximum(masses, 1e-300)
    return edges[cells[1]] + bin_fractions.clip(0, 1) * np.diff(edges)[cells[1]]
