"""The fitted two-stage model for one language."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
import polars as pl

from lookalike.core.errors import LookalikeError
from lookalike.features.lexicons.selection import LexiconSelection
from lookalike.io.corpus import Target
from lookalike.models.base import Predictions, State
from lookalike.models.forest import Forest, validate_shapes
from lookalike.models.przybyla2015.features import AuthorFeatures, extract_dense_features
from lookalike.models.przybyla2015.first_stage import (
    FirstStage,
    GroupForest,
    Matches,
    NearestNeighbor,
)
from lookalike.models.przybyla2015.linear import LinearPredictor
from lookalike.models.przybyla2015.stage_selector import StageSelector
from lookalike.text.tokenized_corpus import TokenizedCorpus

SecondStage = Forest | LinearPredictor

_FIRST_STAGES: dict[str, type[FirstStage]] = {"forest": GroupForest, "neighbour": NearestNeighbor}
_SECOND_STAGES: dict[str, type[SecondStage]] = {"forest": Forest, "linear": LinearPredictor}


@dataclass(frozen=True)
class StageOutputs:
    """Stage 2's predictions by target name, and stage 1's matches if there is such a stage."""

    fallback: Mapping[str, np.ndarray]
    matches: Matches | None

    def get_matches(self, target_index: int) -> tuple[np.ndarray, np.ndarray]:
        """Return the matches' labels for one target, and their similarity; NaN without stage 1."""
        if self.matches is None:
            missing = np.full(len(next(iter(self.fallback.values()))), np.nan)
            return missing, missing
        return self.matches.labels[:, target_index], self.matches.similarity

    def select_predictions(self, selectors: Mapping[str, StageSelector]) -> Predictions:
        """Combine the stages; `lookalike_weight` is the proportion of targets that were copied."""
        by_target, accepted = {}, []
        for index, (name, selector) in enumerate(selectors.items()):
            by_target[name] = selector.predict(self.fallback[name], *self.get_matches(index))
            accepted.append(selector.is_accepted(*self.get_matches(index)))
        return Predictions(by_target, None if self.matches is None else np.mean(accepted, axis=0))


@dataclass(frozen=True)
class TwoStageModel:
    """Both stages for one language. The mappings follow the columns of `first_stage.labels`."""

    language: str | None
    feature_names: Sequence[str]
    lemmas: pl.Series
    first_stage: FirstStage | None
    second_stages: Mapping[str, SecondStage]
    selectors: Mapping[str, StageSelector]

    def extract_features(
        self, texts: TokenizedCorpus, lexicons: LexiconSelection
    ) -> AuthorFeatures:
        """Return the features that the model was fitted on."""
        dense = extract_dense_features(texts, self.language, lexicons)
        if list(dense.names) != list(self.feature_names):
            raise LookalikeError("The model's features do not match its lexicons. Train it again.")
        return AuthorFeatures.from_corpus(texts, dense, self.lemmas, self.language)

    def run_stages(self, features: AuthorFeatures) -> StageOutputs:
        """Return the outputs of both stages, before one is selected."""
        values = {name: stage.predict(features.dense) for name, stage in self.second_stages.items()}
        matches = self.first_stage.find_matches(features) if self.first_stage else None
        return StageOutputs(values, matches)

    def explain(self, features: AuthorFeatures) -> list[tuple[np.ndarray, np.ndarray, np.ndarray]]:
        """Return scores, intercepts and (author_count, feature_count + 1) contributions per target.

        The last column is the match's. Where its label was copied, all other columns are 0.
        """
        outputs, explanations = self.run_stages(features), []
        for index, (name, stage) in enumerate(self.second_stages.items()):
            selector, matches = self.selectors[name], outputs.get_matches(index)
            scores, classes = selector.predict(outputs.fallback[name], *matches).value, None
            if scores.ndim == 2:
                classes = scores.round(8).argmax(axis=1)  # Break ties as the output table does.
                scores = scores[np.arange(len(scores)), classes]
            intercepts, contributions = stage.compute_contributions(features.dense, classes)
            accepted = selector.is_accepted(*matches)
            contributions[accepted] = 0
            from_match = np.where(accepted, scores - intercepts, 0)
            explanations.append((scores, intercepts, np.column_stack([contributions, from_match])))
        return explanations

    def describe_first_stage(self) -> dict[str, Any]:
        """Return the first stage's kind, lemma count and thresholds, as JSON values."""
        if self.first_stage is None:
            return {"kind": "none"}
        setting, sign = ("p_min", 1) if self.first_stage.kind == "forest" else ("d_max", -1)
        infinite_names = {-np.inf: "always", np.inf: "never"}
        thresholds = {
            name: infinite_names.get(selector.threshold, sign * selector.threshold)
            for name, selector in self.selectors.items()
        }
        return {"kind": self.first_stage.kind, "lemmas": len(self.lemmas), setting: thresholds}

    def get_state(self) -> State:
        """Return the serializable state."""
        first, seconds = self.first_stage, self.second_stages.values()
        return {
            "language": self.language,
            "feature_names": list(self.feature_names),
            "lemmas": self.lemmas.to_list(),
            "first_stage": first and {"kind": first.kind, **first.get_state()},
            "second_stages": [{"kind": stage.kind, **stage.get_state()} for stage in seconds],
            "selectors": [selector.get_state() for selector in self.selectors.values()],
        }

    @classmethod
    def from_state(cls, state: State, targets: Sequence[Target]) -> Self:
        """Restore and validate the result of `get_state`."""
        names, lemmas = list(state["feature_names"]), pl.Series(state["lemmas"], dtype=pl.String)
        if lemmas.has_nulls() or lemmas.is_duplicated().any():
            raise ValueError("lemmas must be distinct strings")
        first_stage = None
        if (saved := state["first_stage"]) is not None:
            _validate_first_stage(saved, len(names), targets)
            first_stage = _FIRST_STAGES[saved["kind"]].from_state(saved, len(lemmas))
        stages, selectors = {}, {}
        per_target = zip(targets, state["second_stages"], state["selectors"], strict=True)
        for target, stage, selector in per_target:
            stage_class = _SECOND_STAGES[stage["kind"]]
            stages[target.name] = stage_class.from_state(stage, len(names), len(target.classes))
            selectors[target.name] = StageSelector.from_state(selector)
        return cls(state["language"], names, lemmas, first_stage, stages, selectors)


def _validate_first_stage(state: State, feature_count: int, targets: Sequence[Target]) -> None:
    """Raise ValueError unless a first stage's state matches the features and the targets."""
    labels = state["labels"]
    validate_shapes(state, {"means": (feature_count,), "labels": (len(labels), len(targets))})
    for target, column in zip(targets, labels.T, strict=True):
        class_count = len(target.classes)
        if class_count and not np.isin(column[~np.isnan(column)], range(class_count)).all():
            raise ValueError(f"labels of {target.name!r} must be class indices below {class_count}")
