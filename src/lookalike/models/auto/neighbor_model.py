"""The look-alike step of `auto`: propagate the labels of an author's nearest training people."""

from collections.abc import Mapping, Sequence

import numpy as np

from lookalike.core.definitions import array_dataclass
from lookalike.features.stylometry import StylometricVectorizer
from lookalike.io.corpus import Target
from lookalike.models.base import Predictions, Serializable, State, TargetPredictions
from lookalike.models.conformal import MISCOVERAGE_RATE
from lookalike.models.target_encoding import validate_shape
from lookalike.people.neighbor_index import NeighborIndex, Neighbors
from lookalike.text.tokenized_corpus import TokenizedCorpus

_TAIL = MISCOVERAGE_RATE / 2
# Below 1, because even a near-identical text may be a quotation or an imitation.
_MAX_MATCH_PROBABILITY = 0.995
_MARGIN_SCALE = 0.03
# The knots of the piecewise linear coefficients, as log(reference_token_count / token count).
_LENGTH_KNOTS = np.array([0.2, 1, 3, 6])


@array_dataclass
class LabelMixer(Serializable):
    """Combines one target's linear predictions with the labels of the nearest training people.

    Attributes:
        labels: (people, classes) proportions or (people, 1) means over their ids; NaN is unknown.
        label_consistency: the weight in [0, 1] of a neighbor's label against the linear prediction.
        residual_bound: the half-width of the uniform error around a propagated number.
        label_range: the minimum and maximum training label.
    """

    state_keys = ("labels", "label_consistency", "residual_bound", "label_range")
    labels: np.ndarray
    label_consistency: float
    residual_bound: float
    label_range: np.ndarray

    def mix_labels(
        self, linear: TargetPredictions, neighbor_labels: np.ndarray, weights: np.ndarray
    ) -> TargetPredictions:
        """Return the mixture of `linear` and (authors, neighbors, columns) `neighbor_labels`.

        `weights` are (authors, neighbors). The remainder goes to `linear`, as does a NaN label's.
        """
        weights = weights * ~np.isnan(neighbor_labels[:, :, 0])
        values, consistency = linear.value.reshape(len(weights), 1, -1), self.label_consistency
        centers = consistency * np.nan_to_num(neighbor_labels) + (1 - consistency) * values
        linear_weight = 1 - weights.sum(axis=1, keepdims=True)
        mixed = linear_weight * values[:, 0] + (weights[:, :, None] * centers).sum(axis=1)
        if linear.low is None or linear.high is None:
            return TargetPredictions(mixed)
        # The linear model's distribution is taken as uniform between its five known points.
        label_min, label_max = (np.full(len(weights), bound) for bound in self.label_range)
        points = np.column_stack([label_min, linear.low, linear.value, linear.high, label_max])
        starts = np.hstack([points[:, :-1], centers[:, :, 0] - self.residual_bound])
        stops = np.hstack([points[:, 1:], centers[:, :, 0] + self.residual_bound])
        masses = np.hstack([linear_weight * [_TAIL, 0.5 - _TAIL, 0.5 - _TAIL, _TAIL], weights])
        low, high = (
            _compute_mixture_quantile(starts, stops, masses, p) for p in (_TAIL, 1 - _TAIL)
        )
        mean = mixed[:, 0].clip(label_min, label_max)
        return TargetPredictions(mean, low.clip(label_min, mean), high.clip(mean, label_max))


def _compute_mixture_quantile(
    starts: np.ndarray, stops: np.ndarray, masses: np.ndarray, level: float
) -> np.ndarray:
    """Return each row's quantile of (rows, components) uniform distributions or point masses."""
    knots, widths = np.sort(np.hstack([starts, stops]), axis=1), stops - starts
    densities = np.divide(masses, widths, out=np.zeros_like(masses), where=widths > 0)
    partial = densities[:, None] * np.maximum(knots[:, :, None] - starts[:, None], 0)
    cdf = np.where(knots[:, :, None] >= stops[:, None], masses[:, None], partial).sum(axis=2)
    rows, upper = np.arange(len(knots)), (cdf >= level - 1e-12).argmax(axis=1)
    lower = np.maximum(upper - 1, 0)
    start = knots[rows, lower, None]
    density = (densities * ((starts <= start) & (start < stops))).sum(axis=1)
    offset = np.maximum(level - cdf[rows, lower], 0) / np.maximum(density, 1e-300)
    return np.minimum(start[:, 0] + offset, knots[rows, upper])


@array_dataclass
class MatchProbabilityModel:
    """A multinomial logit for which neighbor, if any, is the same person as the author.

    Attributes:
        coefficients: the intercept and its changes between length knots; the same for the slope.
        reference_token_count: the median training length. Only shorter texts are adjusted.
    """

    coefficients: np.ndarray
    reference_token_count: float

    def __post_init__(self) -> None:
        validate_shape("coefficients", self.coefficients, 2 * len(_LENGTH_KNOTS))
        if not (count := self.reference_token_count) > 0:
            raise ValueError(f"reference_token_count must be positive, got {count}")

    def compute_features(self, neighbors: Neighbors, token_counts: np.ndarray) -> np.ndarray:
        """Return the (authors, neighbors, coefficients) design matrix."""
        # The margins of unrelated authors are heavy-tailed, hence the logarithmic scale.
        margins = np.arcsinh(neighbors.margins / _MARGIN_SCALE)[:, :, None]
        log_ratios = np.log(self.reference_token_count / np.maximum(token_counts, 1))[:, None]
        ramps = ((log_ratios - _LENGTH_KNOTS[:-1]) / np.diff(_LENGTH_KNOTS)).clip(0, 1)
        basis = np.column_stack([np.ones(len(token_counts)), ramps])[:, None, :]
        return np.concatenate([np.ones_like(margins) * basis, margins * basis], axis=2)

    def predict_probabilities(self, neighbors: Neighbors, token_counts: np.ndarray) -> np.ndarray:
        """Return (authors, neighbors): the probability that the author is that person."""
        logits = self.compute_features(neighbors, token_counts) @ self.coefficients
        odds = np.exp(logits) * (neighbors.person_indices >= 0)
        return _MAX_MATCH_PROBABILITY * odds / (1 + odds.sum(axis=1, keepdims=True))


@array_dataclass
class NeighborModel:
    """Finds an author's nearest training people, and weights their labels by match probability."""

    vectorizer: StylometricVectorizer
    index: NeighborIndex
    match_model: MatchProbabilityModel
    label_mixers: Mapping[str, LabelMixer]

    def predict(self, texts: TokenizedCorpus, linear: Predictions) -> Predictions:
        """Return the `linear` predictions for `texts`, mixed with their neighbors' labels."""
        neighbors = self.index.find_neighbors(self.vectorizer.transform(texts))
        weights = self.match_model.predict_probabilities(neighbors, texts.token_counts)
        mixed = {}
        for name, mixer in self.label_mixers.items():
            labels = mixer.labels[neighbors.person_indices]
            mixed[name] = mixer.mix_labels(linear.by_target[name], labels, weights)
        return Predictions(mixed, weights.sum(axis=1))

    def get_state(self) -> State:
        """Return the state to save in a model file."""
        return {
            "vectorizer": self.vectorizer.get_state(),
            "index": self.index.get_state(),
            "match_coefficients": self.match_model.coefficients,
            "reference_token_count": self.match_model.reference_token_count,
            "label_mixers": [mixer.get_state() for mixer in self.label_mixers.values()],
        }

    @classmethod
    def from_state(cls, state: State, targets: Sequence[Target]) -> "NeighborModel":
        """Restore the result of `get_state`, and validate it against `targets`."""
        vectorizer = StylometricVectorizer.from_state(state["vectorizer"])
        index = NeighborIndex.from_state(state["index"], len(vectorizer.column_weights))
        mixers = {}
        for target, mixer_state in zip(targets, state["label_mixers"], strict=True):
            mixers[target.name] = mixer = LabelMixer.from_state(mixer_state)
            validate_shape("labels", mixer.labels, len(index.baselines), len(target.classes) or 1)
        match_parameters = state["match_coefficients"], state["reference_token_count"]
        return cls(vectorizer, index, MatchProbabilityModel(*match_parameters), mixers)
