"""The `Method` implementation of `auto`, and the features that it exports."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import field, replace
from functools import partial
from typing import TYPE_CHECKING, Any

import numpy as np

from lookalike.core import sparse
from lookalike.core.definitions import array_dataclass
from lookalike.core.parallel import start_in_thread
from lookalike.features.base import FeatureMatrix, FeatureSet
from lookalike.features.ngram_lookup import UNIGRAM_ID_BITS
from lookalike.features.ngrams import NgramVocabulary, select_ngrams
from lookalike.features.style import extract_style_features
from lookalike.io.corpus import Target
from lookalike.models import base
from lookalike.models.auto.domain_shift import DomainModel, ShiftResponse
from lookalike.models.auto.linear_model import LinearModel, StyleScaler
from lookalike.models.calibration import Calibration
from lookalike.models.ngram_scorer import NgramScorer
from lookalike.text.tokenized_corpus import TokenizedCorpus

if TYPE_CHECKING:
    from lookalike.models.auto.neighbor_model import NeighborModel

# The capacity of `NgramVocabulary`, which exceeds the n-gram count of any batch.
_MAX_UNIGRAM_COUNT, _MAX_BIGRAM_COUNT = (1 << UNIGRAM_ID_BITS) - 1, 7 << UNIGRAM_ID_BITS
# One corpus cannot show how its model does on other genres, so `benchmarks.input_checks`
# measures that on pairs of corpora.
_CLASS_RESPONSE = ShiftResponse((1.0, 0.6))
_NUMBER_RESPONSE = ShiftResponse((1.0, 0.8), (1.0, 1.3))
# A cross-domain score is already smaller than the in-domain score that it replaces.
_CROSS_DOMAIN_RESPONSE = ShiftResponse((1.0, 0.9))


@array_dataclass
class Auto:
    """A linear model and an optional neighbor model. Implements `base.Method`."""

    targets: Sequence[Target]
    linear_model: LinearModel
    neighbor_model: NeighborModel | None = None
    term_authors: Mapping[str, Mapping[str, int]] = field(default_factory=dict)

    @classmethod
    def fit(cls, training: base.TrainingData) -> base.FitResult:
        """Fit the linear model, and a neighbor model if one is allowed and recognizes people."""
        from lookalike.models.auto.domain_fitting import fit_training_domain
        from lookalike.models.auto.linear_fitting import fit_linear_model
        from lookalike.models.auto.neighbor_fitting import fit_neighbor_model
        from lookalike.models.term_support import count_term_authors

        domain_model = start_in_thread(fit_training_domain, training)
        vocabulary = select_ngrams(training.texts, training.person_ids)
        linear_model, out_of_fold, excerpts = fit_linear_model(training, vocabulary)
        fitted = training.lookalike and fit_neighbor_model(training, vocabulary, out_of_fold)
        neighbor_model, validation = fitted or (None, {"new_people": out_of_fold})
        responses = {
            t.name: _NUMBER_RESPONSE if t.is_numeric else _CLASS_RESPONSE for t in training.targets
        } | dict.fromkeys(linear_model.cross_domain_targets, _CROSS_DOMAIN_RESPONSE)
        method = cls(training.targets, linear_model, neighbor_model)
        method = method.with_domain_model(domain_model.result(), responses)
        if not training.is_repeated:
            counts = count_term_authors(training, method.describe()["strongest"])
            method = replace(method, term_authors=counts)
        return base.FitResult(method, validation, excerpts)

    @classmethod
    def from_linear_weights(
        cls,
        targets: Sequence[Target],
        term_scorer: NgramScorer,
        intercepts: np.ndarray,
        calibrations: Mapping[str, Calibration],
        cross_domain_targets: Sequence[str] = (),
        half_in_domain_token_count: float = 0,
    ) -> Auto:
        """Return a method that has neither style features nor a neighbor model."""
        no_style = StyleScaler(np.empty(0), np.empty(0)), np.empty((0, len(intercepts)))
        linear = LinearModel(term_scorer, *no_style, intercepts, calibrations, cross_domain_targets)
        return cls(targets, replace(linear, half_in_domain_token_count=half_in_domain_token_count))

    def with_domain_model(
        self, domain_model: DomainModel | None, responses: Mapping[str, ShiftResponse]
    ) -> Auto:
        """Return a copy that measures domain shift, and applies `responses` by target name."""
        linear = replace(self.linear_model, domain_model=domain_model, shift_responses=responses)
        return replace(self, linear_model=linear)

    @property
    def term_scorer(self) -> NgramScorer:
        """The n-gram weights of the linear model."""
        return self.linear_model.ngram_scorer

    def predict(self, texts: TokenizedCorpus) -> base.Predictions:
        """Return the linear model's predictions, mixed with the labels of any neighbors."""
        shifts = self.linear_model.compute_domain_shift(texts)
        linear = base.Predictions(self.linear_model.predict(texts, shifts))
        mixed = self.neighbor_model.predict(texts, linear) if self.neighbor_model else linear
        return replace(mixed, domain_shift=shifts) if self.linear_model.domain_model else mixed

    def explain(self, texts: TokenizedCorpus) -> dict[str, base.Contributions]:
        """Return the contributions by target. The neighbors' effect is one more feature."""
        predictions = self.predict(texts).by_target
        contributions = self.linear_model.explain(texts, predictions)
        if self.neighbor_model:
            for name, linear in contributions.items():
                score = base.compute_link_score(predictions[name])
                effect = sparse.csr_array((score - linear.score)[:, None])
                values = sparse.hstack([linear.values, effect], format="csr")
                names = linear.feature_names.extend_constant(base.LOOKALIKE_FEATURE_NAME, 1)
                contributions[name] = replace(
                    linear, score=score, values=values, feature_names=names
                )
        return contributions

    @classmethod
    def build_feature_set(
        cls, language: str | None, settings: Mapping[str, Any], allow_missing_lexicons: bool
    ) -> FeatureSet:
        """Return the extractors of the style features and of the counts of all n-grams."""
        return FeatureSet([extract_style_features], _extract_all_term_counts)

    def get_feature_set(self) -> FeatureSet:
        """Return the extractors of the style features, any embeddings, and the term counts."""
        extract_terms = partial(_extract_term_counts, self.term_scorer.vocabulary)
        scorer = self.linear_model.embedding_scorer
        embeddings = [scorer.encoder.extract_features] if scorer else []
        return FeatureSet([extract_style_features, *embeddings, extract_terms])

    def describe(self) -> dict[str, Any]:
        """Return the manifest entries `strongest` and `term_authors`."""
        top_terms = {each.name: self.linear_model.find_top_terms(each) for each in self.targets}
        return {"strongest": top_terms, "term_authors": self.term_authors}

    def get_state(self) -> base.State:
        """Return the state to save in a model file."""
        models = {"linear_model": self.linear_model, "neighbor_model": self.neighbor_model}
        states = {key: model.get_state() for key, model in models.items() if model}
        return states | {"term_authors": self.term_authors}

    @classmethod
    def from_state(cls, state: base.State, targets: Sequence[Target]) -> Auto:
        """Restore the result of `get_state`, and validate it against `targets`."""
        neighbor_model = None
        if "neighbor_model" in state:
            from lookalike.models.auto.neighbor_model import NeighborModel

            neighbor_model = NeighborModel.from_state(state["neighbor_model"], targets)
        linear_model = LinearModel.from_state(state["linear_model"], targets)
        return cls(targets, linear_model, neighbor_model, state.get("term_authors", {}))


def _extract_term_counts(vocabulary: NgramVocabulary, texts: TokenizedCorpus) -> FeatureMatrix:
    """Return the counts of `vocabulary`, named `term:NGRAM`, without the boundary token (id 0)."""
    return FeatureMatrix("term:" + vocabulary.names[1:], vocabulary.count_terms(texts)[:, 1:])


def _extract_all_term_counts(texts: TokenizedCorpus) -> FeatureMatrix:
    """Return the counts of every unigram and bigram in `texts`."""
    person_ids = np.arange(len(texts))
    vocabulary = select_ngrams(texts, person_ids, 1, _MAX_UNIGRAM_COUNT, _MAX_BIGRAM_COUNT)
    return _extract_term_counts(vocabulary, texts)
