"""The method `pimas2016`: a forest over documents, with predictions averaged per author."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
import polars as pl
from scipy import sparse

from lookalike.core.arrays import reduce_segments
from lookalike.core.parallel import map_in_threads
from lookalike.features.base import FeatureSet
from lookalike.features.lexicons.selection import LexiconSelection
from lookalike.io.corpus import Target
from lookalike.models.base import (
    Contributions,
    FitResult,
    Predictions,
    State,
    TargetPredictions,
    TrainingData,
)
from lookalike.models.conformal import ConformalInterval
from lookalike.models.forest import Forest, list_top_features
from lookalike.models.pimas2016.features import (
    build_extractors,
    extract_document_features,
    fill_missing,
    select_lexicons,
)
from lookalike.text.tokenized_corpus import TokenizedCorpus


@dataclass(frozen=True)
class Pimas2016:
    """Implements `Method`, with a forest per target and an interval per numeric target."""

    lexicons: LexiconSelection
    feature_names: Sequence[str]
    forests: Mapping[str, Forest]
    intervals: Mapping[str, ConformalInterval]

    @classmethod
    def fit(cls, data: TrainingData) -> FitResult:
        """Fit the forests, and calibrate the intervals on out-of-fold predictions."""
        from lookalike.models.pimas2016.training import ForestTrainer

        lexicons = select_lexicons(data.settings["domains"], data.allow_missing_lexicons)
        trainer = ForestTrainer.from_data(data, lexicons)
        out_of_fold = trainer.cross_validate()
        intervals = {
            name: ConformalInterval.fit(values, data.labels[name], data.person_ids)
            for name, values in out_of_fold.items()
            if values.ndim == 1
        }
        forests = {
            target.name: trainer.fit(target, trainer.labels[target.name], data.settings["trees"])
            for target in data.targets
        }
        feature_names = [name for names in build_extractors(lexicons).values() for name in names]
        method = cls(lexicons, feature_names, forests, intervals)
        validation = {"new_people": method._add_intervals(out_of_fold)} if data.validate else {}
        return FitResult(method, validation)

    def predict(self, texts: TokenizedCorpus) -> Predictions:
        """Return each author's mean document prediction."""

        def predict_batch(batch: TokenizedCorpus) -> dict[str, np.ndarray]:
            return self._predict_means(*extract_document_features(batch, self.lexicons))

        batches = list(map_in_threads(predict_batch, texts.split_batches()))
        means = {name: np.concatenate([batch[name] for batch in batches]) for name in self.forests}
        return self._add_intervals(means)

    def explain(self, texts: TokenizedCorpus) -> dict[str, Contributions]:
        """Return contributions to each value, or to the predicted class's probability."""
        features, offsets = extract_document_features(texts, self.lexicons)
        explanations, names = {}, pl.Series(self.feature_names)
        for name, scores in self._predict_means(features, offsets).items():
            classes = None
            if scores.ndim == 2:
                scores, classes = scores.max(axis=1), scores.argmax(axis=1).repeat(np.diff(offsets))
            by_document = self.forests[name].compute_contributions(features, classes)
            intercepts, values = (reduce_segments(array, offsets, "mean") for array in by_document)
            matrix = sparse.csr_array(np.nan_to_num(values))
            explanations[name] = Contributions("identity", scores, intercepts, matrix, names)
        return explanations

    def _predict_means(self, features: np.ndarray, offsets: np.ndarray) -> dict[str, np.ndarray]:
        """Return the authors' mean predictions by target. Fills NaN in `features` in place."""
        fill_missing(features)
        return {
            name: reduce_segments(forest.predict(features), offsets, "mean")
            for name, forest in self.forests.items()
        }

    def _add_intervals(self, means: Mapping[str, np.ndarray]) -> Predictions:
        """Return `means` as predictions, with intervals for the numeric targets."""
        by_target = {name: TargetPredictions(values) for name, values in means.items()}
        for name, interval in self.intervals.items():
            by_target[name] = interval.predict_intervals(means[name])
        return Predictions(by_target)

    @classmethod
    def build_feature_set(
        cls, language: str | None, settings: Mapping[str, Any], allow_missing_lexicons: bool
    ) -> FeatureSet:
        """Return the extractors that training would use: the English ones, for any `language`."""
        lexicons = select_lexicons(settings["domains"], allow_missing_lexicons)
        return FeatureSet(list(build_extractors(lexicons)), None, lexicons.missing)

    def get_feature_set(self) -> FeatureSet:
        """Return the extractors of the fitted features."""
        return FeatureSet(list(build_extractors(self.lexicons)), None, self.lexicons.missing)

    def describe(self) -> dict[str, Any]:
        """Return the top features and the lexicon versions, as JSON values."""
        top_features = {
            name: {"importance": list_top_features(self.feature_names, forest.importances)}
            for name, forest in self.forests.items()
        }
        return {"strongest": top_features, **self.lexicons.get_state()}

    def get_state(self) -> State:
        """Return the serializable state."""
        return self.lexicons.get_state() | {
            "feature_names": list(self.feature_names),
            "forests": [forest.get_state() for forest in self.forests.values()],
            "intervals": [interval.get_state() for interval in self.intervals.values()],
        }

    @classmethod
    def from_state(cls, state: State, targets: Sequence[Target]) -> Self:
        """Restore and validate the result of `get_state`."""
        names = [str(name) for name in state["feature_names"]]
        forests = {
            target.name: Forest.from_state(forest, len(names), len(target.classes))
            for target, forest in zip(targets, state["forests"], strict=True)
        }
        numeric = [target.name for target in targets if target.is_numeric]
        restored = map(ConformalInterval.from_state, state["intervals"])
        intervals = dict(zip(numeric, restored, strict=True))
        return cls(LexiconSelection.from_state(state), names, forests, intervals)
