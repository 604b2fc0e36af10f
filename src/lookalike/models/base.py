"""The interface of a profiling method: its inputs, its outputs and its protocols."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import field, fields, replace
from functools import cached_property
from typing import TYPE_CHECKING, Any, ClassVar, Literal, Protocol, Self

import numpy as np
import polars as pl

from lookalike.core import sparse
from lookalike.core.definitions import array_dataclass
from lookalike.core.string_index import StringIndex
from lookalike.features.base import FeatureSet
from lookalike.features.ngrams import NgramVocabulary
from lookalike.io.corpus import Target
from lookalike.text.tokenized_corpus import TokenizedCorpus

if TYPE_CHECKING:
    from lookalike.features.embeddings import Encoder
    from lookalike.models.ngram_scorer import NgramScorer

# Nested dicts and lists of JSON values and numeric NumPy arrays: what a model file can store.
State = dict[str, Any]
# The feature name of the look-alike step's contribution in an explanation.
LOOKALIKE_FEATURE_NAME = "look-alike"


@array_dataclass
class Serializable:
    """A dataclass whose fields a model file stores under `state_keys`, in the order of fields."""

    state_keys: ClassVar[tuple[str, ...]]

    def get_state(self) -> State:
        """Return the state to save in a model file."""
        values = (getattr(self, each.name) for each in fields(self))
        return dict(zip(self.state_keys, values, strict=True))

    @classmethod
    def from_state(cls, state: State) -> Self:
        """Restore the result of `get_state`."""
        return cls(*(state[key] for key in cls.state_keys))


@array_dataclass
class Prior:
    """Linear scores from models of other corpora, which do not contain the training authors.

    Attributes:
        language, sources: The ready model's language, and the corpora that the scores come from.
        scores: The first score separates the two `classes` in any genre, with a threshold of 0.
        groups: Ranges of scores to include or exclude together, the most general first.
        trait_targets: The targets that are personality traits. Each has one more score, in this
            order after `groups`, which was trained on that trait.
    """

    language: str
    sources: tuple[str, ...]
    scores: NgramScorer
    groups: tuple[slice, ...]
    classes: tuple[str, ...]
    trait_targets: tuple[str, ...] = ()

    @cached_property
    def _general_weights(self) -> tuple[StringIndex, np.ndarray]:
        """The index of the terms, and the first two groups' weights at unit variance."""
        weights = self.scores.weights[:, 0, : self.groups[:2][-1].stop]
        deviations = np.maximum(weights.std(axis=0), 1e-12)
        return StringIndex(self.scores.vocabulary.names), weights / deviations

    def compute_general_weights(self, vocabulary: NgramVocabulary) -> np.ndarray:
        """Return the first two groups' weights at unit variance; 0 for terms the prior lacks."""
        term_index, weights = self._general_weights
        indices = term_index.get_indices(vocabulary.names)
        return weights[indices] * (indices >= 0)[:, None]

    def get_class_direction(self, target: Target) -> int:
        """Return 1 if `target.classes` are prefixes of `classes`, -1 if reversed, otherwise 0."""
        if len(target.classes) == len(self.classes):
            for direction in (1, -1):
                pairs = zip(self.classes[::direction], target.classes, strict=True)
                if all(name.startswith(prefix.lower()) for name, prefix in pairs):
                    return direction
        return 0


@array_dataclass
class TrainingData:
    """Labeled authors and training options: the input of `Method.fit`.

    Attributes:
        texts: Every author has at least one token. Only for `auto` may one have no label at all.
        labels: By target, each author's class index or value as a float; NaN if unknown.
        person_ids: Each author's person as an integer. A person's authors share a fold.
        settings: The result of `parse_settings`.
        lookalike: Whether a look-alike step is allowed.
        validate: Whether to compute `FitResult.validation` even if that costs extra work.
        is_repeated: Whether the predictions of many such fits are averaged, so that each may use
            fewer folds and excerpts.
    """

    texts: TokenizedCorpus
    targets: Sequence[Target]
    labels: Mapping[str, np.ndarray]
    person_ids: np.ndarray
    settings: Mapping[str, Any] = field(default_factory=dict)
    seed: int = 0
    lookalike: bool = True
    allow_missing_lexicons: bool = False
    validate: bool = True
    prior: Prior | None = None
    encoder: Encoder | None = None
    is_repeated: bool = False

    def get_canonical_targets(self) -> list[Target]:
        """Return the targets by class count, numeric last, whatever the input's column order."""
        return sorted(self.targets, key=lambda t: (t.is_numeric, len(t.classes), t.name.lower()))

    def find_labeled_indices(self) -> np.ndarray:
        """Return the indices of the authors who have a label for at least one target."""
        return np.flatnonzero(~np.isnan(list(self.labels.values())).all(axis=0))

    def compute_strata(self) -> np.ndarray:
        """Return each author's dense rank by all labels, to stratify folds with."""
        labels = np.column_stack([self.labels[t.name] for t in self.get_canonical_targets()])
        return np.unique(np.nan_to_num(labels, nan=np.inf), axis=0, return_inverse=True)[1].ravel()

    def take(self, indices: np.ndarray) -> Self:
        """Return the authors at `indices`. A class may then have no author."""
        return replace(
            self,
            texts=self.texts.take(indices),
            labels={name: values[indices] for name, values in self.labels.items()},
            person_ids=self.person_ids[indices],
        )


@array_dataclass
class TargetPredictions:
    """One target's predictions; NaN for an author who has none.

    Attributes:
        value: Probabilities, shape (author_count, class_count), or numbers, shape (author_count,).
        low, high: The bounds of the 90% prediction interval of a number.
    """

    value: np.ndarray
    low: np.ndarray | None = None
    high: np.ndarray | None = None

    @property
    def arrays(self) -> list[np.ndarray]:
        """`value`, followed by `low` and `high` if present."""
        return [array for array in (self.value, self.low, self.high) if array is not None]

    @classmethod
    def concatenate(cls, parts: Sequence[Self]) -> Self:
        """Return the rows of all `parts`, in order."""
        return cls(*map(np.concatenate, zip(*(part.arrays for part in parts), strict=True)))

    def take(self, indices: np.ndarray) -> TargetPredictions:
        """Return the rows at `indices`."""
        return TargetPredictions(*(array[indices] for array in self.arrays))


@array_dataclass
class Predictions:
    """Predictions by target name, and each author's look-alike weight and domain shift, if any."""

    by_target: Mapping[str, TargetPredictions]
    lookalike_weight: np.ndarray | None = None
    domain_shift: np.ndarray | None = None


@array_dataclass
class Contributions:
    """An additive explanation of one target: `intercept + values.sum(axis=1) == score`.

    Attributes:
        link: Whether `score` is the predicted number, or the logit of the most probable class.
        values: Shape (author_count, feature_count).
        feature_names: An n-gram is `term:` and its tokens, joined by a space. The look-alike step
            is `look-alike`, and the effect of calibration is `calibration`.
        prior_values: The part of the leading columns of `values` that comes from the prior.
    """

    link: Literal["identity", "logit"]
    score: np.ndarray
    intercept: np.ndarray
    values: sparse.csr_array
    feature_names: pl.Series
    prior_values: sparse.csr_array | None = None


def compute_clipped_logit(probabilities: np.ndarray) -> np.ndarray:
    """Return the logit of `probabilities`, clipped so that 0 and 1 give finite values."""
    clipped = np.clip(probabilities, 1e-12, 1 - 1e-12)
    return np.log(clipped / (1 - clipped))  # importing scipy.special would slow down startup


def compute_link_score(predictions: TargetPredictions) -> np.ndarray:
    """Return `Contributions.score`: the number, or the logit of the most probable class."""
    value = predictions.value
    return value if value.ndim == 1 else compute_clipped_logit(value.max(axis=1))


class Method(Protocol):
    """A fitted method. Its output for an author does not depend on the other authors given."""

    @classmethod
    def fit(cls, data: TrainingData, /) -> FitResult:
        """Return the fitted method with its out-of-fold predictions."""

    def predict(self, texts: TokenizedCorpus, /) -> Predictions:
        """Return predictions for every author in `texts`."""

    def explain(self, texts: TokenizedCorpus, /) -> dict[str, Contributions]:
        """Return, by target name, the feature contributions that sum to the predictions."""

    @classmethod
    def build_feature_set(
        cls, language: str | None, settings: Mapping[str, Any], allow_missing_lexicons: bool, /
    ) -> FeatureSet:
        """Return the features that training on `language` would use, for export."""

    def get_feature_set(self) -> FeatureSet:
        """Return the features that the method was fitted on."""

    def describe(self) -> dict[str, Any]:
        """Return JSON values for the manifest.

        `strongest`: by target, then by class (or `higher` and `lower`, or `importance`), a list
        of `[feature, weight]`, strongest first.
        `term_authors`: by target, then by n-gram in `strongest`, its number of training authors.
        `lexicons` (checksum by name) and `missing_lexicons`, if the method uses lexicons.
        """

    def get_state(self) -> State:
        """Return everything that `from_state` needs."""

    @classmethod
    def from_state(cls, state: State, targets: Sequence[Target], /) -> Self:
        """Return the saved method. Raise ValueError or LookupError if `state` is inconsistent."""


@array_dataclass
class ExcerptPredictions:
    """Out-of-fold predictions for short excerpts, with each excerpt's training author."""

    author_indices: np.ndarray
    word_counts: np.ndarray
    predictions: Predictions


@array_dataclass
class FitResult:
    """A fitted method, and its out-of-fold predictions for the training authors.

    `validation` has the key `new_people` (folds grouped by person), and may have `random_split`.
    """

    method: Method
    validation: Mapping[str, Predictions]
    excerpts: ExcerptPredictions | None = None
