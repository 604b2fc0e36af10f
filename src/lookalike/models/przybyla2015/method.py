"""The method `przybyla2015`: one two-stage model per language."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any, Self

import numpy as np
import polars as pl
from scipy import sparse

from lookalike.features import przybyla2015
from lookalike.features.base import FeatureMatrix, FeatureSet
from lookalike.features.lexicons.selection import LexiconSelection
from lookalike.io.corpus import Target
from lookalike.models.base import (
    LOOKALIKE_FEATURE_NAME,
    Contributions,
    FitResult,
    Predictions,
    State,
    TargetPredictions,
    TrainingData,
)
from lookalike.models.forest import list_top_features
from lookalike.models.przybyla2015.features import extract_dense_features
from lookalike.models.przybyla2015.two_stage import TwoStageModel
from lookalike.text.tokenized_corpus import TokenizedCorpus

# The authors of a language with fewer people are assigned to the most frequent language.
_MIN_PEOPLE_PER_LANGUAGE = 10


@dataclass(frozen=True)
class Przybyla2015:
    """Implements `Method`. `models[0]` also serves the languages that have no model."""

    targets: Sequence[Target]
    lexicons: LexiconSelection
    models: Sequence[TwoStageModel]

    @classmethod
    def fit(cls, data: TrainingData) -> FitResult:
        """Fit a model for each language that has enough people."""
        from lookalike.models.przybyla2015.training import fit_two_stage_model

        languages = _select_languages(data)
        names = [name for each in languages for name in przybyla2015.get_lexicon_names(each)]
        lexicons = LexiconSelection.from_store(names, data.allow_missing_lexicons)
        partitions = _partition_by_language(data.texts, languages)
        results = [
            fit_two_stage_model(data.take(rows), language, lexicons, data)
            for language, rows in zip(languages, partitions, strict=True)
        ]
        models, validations = zip(*results, strict=True)
        validation = {}
        for scheme in max(validations, key=len):
            # The two schemes coincide in a language where no person has several ids.
            predictions = [schemes.get(scheme, schemes["new_people"]) for schemes in validations]
            validation[scheme] = _merge_predictions(partitions, predictions)
        return FitResult(cls(data.targets, lexicons, models), validation)

    def predict(self, texts: TokenizedCorpus) -> Predictions:
        """Predict each author with the model of their language."""
        partitions, predictions = [], []
        for model, rows in self._route_authors(texts):
            outputs = model.run_stages(model.extract_features(texts.take(rows), self.lexicons))
            partitions.append(rows)
            predictions.append(outputs.select_predictions(model.selectors))
        return _merge_predictions(partitions, predictions)

    def explain(self, texts: TokenizedCorpus) -> dict[str, Contributions]:
        """Return contributions to each value, or to the predicted class's probability."""
        names = [*self._feature_names, LOOKALIKE_FEATURE_NAME]
        scores, intercepts = np.zeros((2, len(self.targets), len(texts)))
        values = np.zeros((len(self.targets), len(texts), len(names)))
        for model, rows in self._route_authors(texts):
            cells = rows[:, None], [*map(names.index, model.feature_names), -1]
            features = model.extract_features(texts.take(rows), self.lexicons)
            for index, explanation in enumerate(model.explain(features)):
                scores[index, rows], intercepts[index, rows], values[index][cells] = explanation
        results = zip(self.targets, scores, intercepts, map(sparse.csr_array, values), strict=True)
        return {
            target.name: Contributions("identity", score, intercept, matrix, pl.Series(names))
            for target, score, intercept, matrix in results
        }

    def describe(self) -> dict[str, Any]:
        """Return the first stages, the top features and the lexicon versions, as JSON values."""
        top_features: dict[str, dict[str, Any]] = {target.name: {} for target in self.targets}
        for index, model in enumerate(self.models):
            key = f"importance in {model.language}" if index else "importance"
            for name, stage in model.second_stages.items():
                top_features[name][key] = list_top_features(model.feature_names, stage.importances)
        stages = {model.language or "any": model.describe_first_stage() for model in self.models}
        description = {"first_step": stages, "strongest": top_features}
        return description | self.lexicons.get_state()

    def get_state(self) -> State:
        """Return the serializable state."""
        return {"models": [model.get_state() for model in self.models], **self.lexicons.get_state()}

    @classmethod
    def from_state(cls, state: State, targets: Sequence[Target]) -> Self:
        """Restore and validate the result of `get_state`."""
        models = [TwoStageModel.from_state(model, targets) for model in state["models"]]
        if len({model.first_stage is None for model in models}) != 1:
            raise ValueError("models must be non-empty, and all or none must have a first_stage")
        return cls(targets, LexiconSelection.from_state(state), models)

    @classmethod
    def build_feature_set(
        cls, language: str | None, settings: Mapping[str, Any], allow_missing_lexicons: bool
    ) -> FeatureSet:
        """Return the extractors that training would use for `language`."""
        names = przybyla2015.get_lexicon_names(language)
        lexicons = LexiconSelection.from_store(names, allow_missing_lexicons)
        extract_dense = partial(extract_dense_features, language=language, lexicons=lexicons)
        count_lemmas = partial(przybyla2015.count_all_lemmas, language=language)
        return FeatureSet([extract_dense], count_lemmas, lexicons.missing)

    def get_feature_set(self) -> FeatureSet:
        """Return the extractors of the fitted features."""
        return FeatureSet([self._extract_dense, self._count_lemmas], None, self.lexicons.missing)

    def _extract_dense(self, texts: TokenizedCorpus) -> FeatureMatrix:
        """Return all languages' dense features; NaN where an author's language lacks one."""
        names = self._feature_names
        values = np.full((len(texts), len(names)), np.nan)
        for model, rows in self._route_authors(texts):
            features = extract_dense_features(texts.take(rows), model.language, self.lexicons)
            values[rows[:, None], [*map(names.index, features.names)]] = features.values
        return FeatureMatrix(names, values)

    def _count_lemmas(self, texts: TokenizedCorpus) -> FeatureMatrix:
        """Return the counts of all models' lemmas, lemmatizing in each author's language."""
        lemmas = pl.concat(model.lemmas for model in self.models).unique(maintain_order=True)
        partitions, counts = [], []
        for model, rows in self._route_authors(texts):
            partitions.append(rows)
            counts.append(przybyla2015.count_lemmas(texts.take(rows), lemmas, model.language))
        values = sparse.vstack(counts, format="csr")[np.argsort(np.concatenate(partitions))]
        return FeatureMatrix((przybyla2015.LEMMA_PREFIX + lemmas).to_list(), values)

    @property
    def _feature_names(self) -> list[str]:
        return list(dict.fromkeys(name for model in self.models for name in model.feature_names))

    def _route_authors(self, texts: TokenizedCorpus) -> list[tuple[TwoStageModel, np.ndarray]]:
        """Return each model that has authors in `texts`, with their row indices."""
        indices = _partition_by_language(texts, [model.language for model in self.models])
        return [
            (model, rows) for model, rows in zip(self.models, indices, strict=True) if rows.size
        ]


def _select_languages(data: TrainingData) -> list[str | None]:
    """Return the language with the most people, then the others that have enough people."""
    authors = pl.DataFrame({"language": data.texts.languages, "person": data.person_ids})
    counts = authors.drop_nulls().group_by("language").agg(count=pl.col("person").n_unique())
    ranked = counts.sort("count", "language", descending=[True, False]).rows()
    others = [language for language, count in ranked[1:] if count >= _MIN_PEOPLE_PER_LANGUAGE]
    return [ranked[0][0] if ranked else None, *others]


def _partition_by_language(
    texts: TokenizedCorpus, languages: Sequence[str | None]
) -> list[np.ndarray]:
    """Return the row indices for each of `languages`; the first gets all unmatched authors."""
    assignments = np.zeros(len(texts), dtype=np.int64)
    for index, language in enumerate(languages[1:], 1):
        assignments[texts.languages.eq_missing(language).to_numpy()] = index
    return [np.flatnonzero(assignments == index) for index in range(len(languages))]


def _merge_predictions(partitions: list[np.ndarray], batches: list[Predictions]) -> Predictions:
    """Return the `batches`, which cover the row indices `partitions`, merged in row order."""
    order = np.argsort(np.concatenate(partitions))

    def merge_arrays(*arrays: Any) -> Any:
        return None if arrays[0] is None else np.concatenate(arrays)[order]

    by_target = {}
    for name in batches[0].by_target:
        fields = (vars(batch.by_target[name]).values() for batch in batches)
        by_target[name] = TargetPredictions(*map(merge_arrays, *fields))
    return Predictions(by_target, merge_arrays(*(batch.lookalike_weight for batch in batches)))
