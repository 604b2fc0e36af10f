"""The encoding of each target, and the regression problem that a corpus's labels define."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Self

import numpy as np
import polars as pl
from scipy import stats

from lookalike.io.corpus import Target
from lookalike.models.pretrained.traits import TRAITS
from lookalike.models.target_encoding import TargetEncoding
from lookalike.models.training import encode_labels
from pretraining.sources import Source

# Too few authors have any other gender label to learn from, so theirs counts as unknown.
_GENDERS = ("female", "male")
_MIN_AGE, _MAX_AGE = 13, 80
_MAX_STANDARD_SCORE = 3
# An author's weight is (reference size / corpus size) ^ exponent, which partly balances corpora.
_REFERENCE_CORPUS_SIZE, _BALANCING_EXPONENT = 4000, 0.5
_HALF_WEIGHT_TOKEN_COUNT = 20
# The multiplier of a corpus's squared mean residual in the loss of a numeric target.
_LEVEL_WEIGHT = 0.03


def build_target(name: str, sources: Iterable[Source]) -> tuple[Target, TargetEncoding]:
    """Return a target and its encoding, whose priors are independent of the corpora."""
    levels = np.linspace(0.001, 0.999, 9_999)
    if name == "age":
        ages = stats.lognorm.ppf(levels, 0.42, scale=32).round().clip(_MIN_AGE, _MAX_AGE)
        encoding = TargetEncoding.from_numeric_labels(ages)
        return Target(name), encoding.replace_basis([np.log(encoding.bin_means)])
    if name in TRAITS:
        scores = stats.norm.ppf(levels).round(1).clip(-_MAX_STANDARD_SCORE, _MAX_STANDARD_SCORE)
        encoding = TargetEncoding.from_numeric_labels(scores)
        return Target(name), encoding.replace_basis([encoding.bin_means])
    labels = pl.concat([source.labels[name] for source in sources if name in source.labels])
    classes = _GENDERS if name == "gender" else tuple(labels.drop_nulls().unique().sort())
    encoding = TargetEncoding.from_class_labels(np.arange(len(classes)), len(classes))
    return Target(name, classes), encoding


@dataclass(frozen=True)
class RegressionLabels:
    """One corpus's labels for one target. Every array has one row per author.

    Attributes:
        values: Class indices or numbers; NaN if unknown. An age group gives one of its years.
        responses: (authors, scores) the regression targets.
        sample_weight: 0 for an unknown label. All classes have the same total.
        level_weight: The multiplier in (0, 1] of the corpus's squared mean residual in the loss. A
            low value acts as an intercept per corpus, so that age is not learned from the genre.
    """

    values: np.ndarray
    responses: np.ndarray
    sample_weight: np.ndarray
    level_weight: float

    @classmethod
    def from_source(cls, source: Source, target: Target, encoding: TargetEncoding) -> Self | None:
        """Return the labels of `source`, or None if it has none for `target`."""
        if target.name in source.labels:
            values = _parse_labels(source.labels[target.name], target)
            responses = encoding.codes[encoding.get_outcome_indices(np.nan_to_num(values))]
        elif f"{target.name}_group" in source.labels:
            probabilities = _distribute_age_groups(source.labels[f"{target.name}_group"], encoding)
            draws = np.random.default_rng(0).random((len(probabilities), 1))
            values = encoding.bin_means[(probabilities.cumsum(axis=1) > draws).argmax(axis=1)]
            responses = probabilities @ encoding.codes
        else:
            return None
        token_counts = source.texts.token_counts
        weights = ~np.isnan(values) * token_counts / (token_counts + _HALF_WEIGHT_TOKEN_COUNT)
        weights *= (_REFERENCE_CORPUS_SIZE / len(values)) ** _BALANCING_EXPONENT
        if target.is_numeric:
            return cls(values, responses, weights, _LEVEL_WEIGHT)
        return cls(values, responses, balance_classes(np.nan_to_num(values), weights), 1.0)


def balance_classes(class_indices: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """Return `weights`, scaled so that all classes have the same total."""
    class_indices = class_indices.astype(np.int64)
    totals = np.bincount(class_indices, weights)
    return weights * totals.mean() / totals[class_indices]


def _parse_labels(column: pl.Series, target: Target) -> np.ndarray:
    """Return class indices or numbers, with a trait standardized within the corpus."""
    if not target.is_numeric:
        classes = column.str.to_lowercase().cast(pl.Enum(target.classes), strict=False)
        return encode_labels(target, classes)
    values = encode_labels(target, column)
    return stats.zscore(values, nan_policy="omit") if target.name in TRAITS else values


def _distribute_age_groups(groups: pl.Series, encoding: TargetEncoding) -> np.ndarray:
    """Return (authors, outcomes) probabilities: the priors, restricted to each author's group."""
    bounds = groups.str.replace("xx", str(_MAX_AGE)).str.split("-").list.to_array(2)
    low, high = bounds.cast(pl.Array(pl.Int64, 2)).to_numpy().T[:, :, None]
    weights = encoding.priors * ((low <= encoding.bin_means) & (encoding.bin_means <= high))
    return weights / weights.sum(axis=1, keepdims=True)
