"""A target as a discrete distribution over outcomes: its classes, or narrow bins of its values."""

from collections.abc import Mapping
from dataclasses import field, replace
from itertools import accumulate, pairwise, starmap

import numpy as np

from lookalike.core.definitions import array_dataclass
from lookalike.io.corpus import Target
from lookalike.models.base import Serializable
from lookalike.models.label_aggregation import aggregate_labels, compute_label_range

_MAX_BIN_COUNT = 48
# With fewer labeled authors, only the linear trend of a numeric target is learned.
_MIN_AUTHORS_FOR_RANK_CODES = 400


def validate_shape(name: str, array: np.ndarray, *expected_shape: int) -> None:
    """Raise ValueError unless the parameter `name`, with value `array`, has `expected_shape`."""
    if array.shape != expected_shape:
        raise ValueError(f"{name} must have shape {expected_shape}, got {array.shape}")


@array_dataclass
class TargetEncoding(Serializable):
    """A target's outcomes, and the regression targets that encode them.

    Attributes:
        priors: (outcomes,) positive proportions in the training labels.
        codes: (outcomes, scores) regression targets, each column with mean 0 and variance 1.
        bin_means, bin_edges, label_range: (outcomes,), (outcomes + 1,), (2,); empty for classes.
    """

    state_keys = ("priors", "codes", "bin_means", "bin_edges", "label_range")
    priors: np.ndarray
    codes: np.ndarray
    bin_means: np.ndarray = field(default_factory=lambda: np.empty(0))
    bin_edges: np.ndarray = field(default_factory=lambda: np.empty(0))
    label_range: np.ndarray = field(default_factory=lambda: np.empty(0))

    def __post_init__(self) -> None:
        count = len(self.codes)
        validate_shape("priors", self.priors, count)
        validate_shape("bin_means", self.bin_means, count if self.is_numeric else 0)
        validate_shape("bin_edges", self.bin_edges, count + 1 if self.is_numeric else 0)
        validate_shape("label_range", self.label_range, 2 if self.is_numeric else 0)

    @property
    def is_numeric(self) -> bool:
        """Whether the outcomes are bins, as opposed to classes."""
        return len(self.bin_means) > 0

    @classmethod
    def from_target(
        cls, target: Target, labels: np.ndarray, person_ids: np.ndarray
    ) -> "TargetEncoding":
        """Return the encoding for the kind of `target`. No label may be NaN.

        An ordinal target's one code is the level index, so that calibration fits an
        adjacent-category logit model (Agresti 2010, Analysis of Ordinal Categorical Data).
        """
        if target.is_numeric:
            return cls.from_aggregated_labels(labels, person_ids)
        encoding = cls.from_class_labels(labels, len(target.classes))
        if target.is_ordinal:
            return encoding.replace_basis([np.arange(len(target.classes), dtype=np.float64)])
        return encoding

    @classmethod
    def from_class_labels(cls, labels: np.ndarray, class_count: int) -> "TargetEncoding":
        """Return standardized one-hot codes for class indices; one column for two classes."""
        # The pseudocount keeps the prior positive for a class that is absent from a fold.
        counts = np.maximum(np.bincount(labels.astype(np.int64), minlength=class_count), 0.01)
        priors = counts / counts.sum()
        codes = (np.eye(class_count) - priors) / np.sqrt(priors * (1 - priors))
        return cls(priors, codes[:, 1:] if class_count == 2 else codes)

    @classmethod
    def from_numeric_labels(cls, labels: np.ndarray) -> "TargetEncoding":
        """Return quantile bins of `labels`, encoded by mean and, with enough labels, by rank."""
        distinct = np.unique(labels)
        bin_ends = np.arange(len(distinct) - 1)
        if len(distinct) > _MAX_BIN_COUNT:
            levels = np.linspace(0, 1, _MAX_BIN_COUNT + 1)[1:-1]
            quantiles = np.quantile(labels, levels, method="lower")
            bin_ends = np.intersect1d(bin_ends, np.searchsorted(distinct, quantiles))
        inner_edges = (distinct[bin_ends] + distinct[bin_ends + 1]) / 2
        bins = np.searchsorted(inner_edges, labels)
        counts = np.bincount(bins)
        priors, means = counts / counts.sum(), np.bincount(bins, labels) / counts
        # The outer bins extend past the extreme labels by half the gap to the next label.
        padding = np.diff(distinct)[[0, -1]] / 2 if len(distinct) > 1 else np.ones(2)
        edges = np.r_[distinct[0] - padding[0], inner_edges, distinct[-1] + padding[1]]
        ranks = np.cumsum(priors) - priors / 2
        basis = [means, ranks, ranks**2] if len(labels) >= _MIN_AUTHORS_FOR_RANK_CODES else [means]
        return cls(priors, _build_orthonormal_basis(basis, priors), means, edges, distinct[[0, -1]])

    @classmethod
    def from_aggregated_labels(cls, labels: np.ndarray, person_ids: np.ndarray) -> "TargetEncoding":
        """Return `from_numeric_labels` for microaggregated `labels`, which hides rare values."""
        encoding = cls.from_numeric_labels(aggregate_labels(labels, person_ids))
        label_range = np.array(compute_label_range(labels, person_ids))
        if len(encoding.priors) == 1 and np.ptp(label_range):
            encoding = replace(encoding, bin_edges=label_range)
        return replace(encoding, label_range=label_range)

    @property
    def is_one_hot(self) -> bool:
        """Whether each of three or more classes has its own score."""
        return not self.is_numeric and self.codes.shape[1] == len(self.priors) > 2

    def multiply_codes(self, values: np.ndarray, transpose: bool = False) -> np.ndarray:
        """Return `values @ codes` for rows that sum to 0, or `values @ codes.T` up to a constant.

        Both are the same product with a diagonal matrix if `is_one_hot`, which takes linear time.
        """
        if self.is_one_hot:
            return values * np.ptp(self.codes, axis=0)
        return values @ (self.codes.T if transpose else self.codes)

    def replace_basis(self, basis: list[np.ndarray]) -> "TargetEncoding":
        """Return the same outcomes, encoded by the (outcomes,) vectors in `basis`."""
        return replace(self, codes=_build_orthonormal_basis(basis, self.priors))

    def get_outcome_indices(self, labels: np.ndarray) -> np.ndarray:
        """Return the bin or class index of each label. No label may be NaN."""
        if self.is_numeric:
            return np.searchsorted(self.bin_edges[1:-1], labels)
        return labels.astype(np.int64)

    def compute_bias_basis(self) -> np.ndarray:
        """Return the (bins, vectors) basis in which calibration may shift the log priors."""
        return _build_orthonormal_basis([*self.codes.T, *self.codes.T**2], self.priors)


def compute_column_slices(encodings: Mapping[str, TargetEncoding]) -> dict[str, slice]:
    """Return each target's columns in an array of all the targets' scores, by target name."""
    bounds = pairwise(accumulate((each.codes.shape[1] for each in encodings.values()), initial=0))
    return dict(zip(encodings, starmap(slice, bounds), strict=True))


def _build_orthonormal_basis(vectors: list[np.ndarray], weights: np.ndarray) -> np.ndarray:
    """Return the centered columns of weighted Gram-Schmidt, without nearly dependent ones."""
    basis = [np.ones(len(weights))]
    for vector in vectors:
        residual = vector - weights @ vector
        initial_norm = np.sqrt(weights @ residual**2)
        for previous in basis:
            residual = residual - (weights @ (residual * previous)) * previous
        norm = np.sqrt(weights @ residual**2)
        if norm > 1e-3 * initial_norm and len(basis) < len(weights):
            basis.append(residual / norm)
    return np.column_stack(basis[1:] or [np.zeros(len(weights))])
