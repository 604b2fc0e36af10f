"""The model of any subset of a ready model's sources, for the prior and for evaluation.

For each source, a file stores a model of that source alone and one of all the others, so its size
is linear in the number of sources. Any other subset has the mean of its members' own weights. No
subset's weights are fitted on the labels of another source. Prediction reads none of them.
"""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from lookalike.io.corpus import Target
from lookalike.models.auto.domain_shift import (
    DomainModel,
    ShiftResponse,
    compute_cross_domain_weights,
)
from lookalike.models.auto.method import Auto
from lookalike.models.base import Prior, State
from lookalike.models.calibration import Calibration
from lookalike.models.model import Model
from lookalike.models.ngram_scorer import NgramScorer
from lookalike.models.persistence.storage import load_documents
from lookalike.models.pretrained.registry import TRANSFER_SOURCE, PretrainedFile
from lookalike.models.pretrained.traits import match_trait

# The names of the documents in a ready model's file.
SOURCE_DOCUMENT, LEFT_OUT_DOCUMENT = "sources/{}", "left_out/{}"
CALIBRATION_DOCUMENT = "subset_calibrations"

# (terms, scores) weights by target name.
TargetWeights = Mapping[str, np.ndarray]


class TargetModel(NamedTuple):
    """One target's (terms, scores) weights, cross-domain and any in-domain, and calibration."""

    weights: np.ndarray
    calibration: Calibration
    response: ShiftResponse
    in_domain_weights: np.ndarray | None = None

    @classmethod
    def from_state(cls, state: State) -> "TargetModel":
        """Return the model that a ready model's file stores as `state`."""
        return cls(
            state["weights"].astype(np.float32),
            Calibration.from_state(state["calibration"]),
            ShiftResponse.from_state(state["response"]),
        )


def build_linear_method(
    models: Mapping[Target, TargetModel],
    scorer: NgramScorer,
    domain_model: DomainModel | None,
    half_in_domain_token_count: float,
) -> Auto:
    """Return the method of `models`, with the vocabulary and idf of `scorer`."""
    by_name = {target.name: each for target, each in models.items()}
    extra = {n: each.weights for n, each in by_name.items() if each.in_domain_weights is not None}
    main = np.hstack(
        [m.weights if m.in_domain_weights is None else m.in_domain_weights for m in models.values()]
    )
    return Auto.from_linear_weights(
        list(models),
        replace(scorer, weights=np.hstack([main, *extra.values()])[:, None]),
        np.zeros(main.shape[1]),
        {name: each.calibration for name, each in by_name.items()},
        list(extra),
        half_in_domain_token_count,
    ).with_domain_model(domain_model, {name: each.response for name, each in by_name.items()})


def average_weights(weights: Sequence[np.ndarray]) -> np.ndarray:
    """Return one target's float32 weights for a subset, given those of its sources."""
    return np.array(weights, dtype=np.float32).mean(axis=0)


def load_linear_method(file: PretrainedFile) -> Auto:
    """Return a ready model's method, whose vocabulary its sources' weights and sketches share."""
    method = file.load_model().method
    if not isinstance(method, Auto):
        raise TypeError(f"{file.path} must hold an Auto method, got {type(method).__name__}")
    return method


def _load_source_weights(file: PretrainedFile, sources: Sequence[str]) -> list[TargetWeights]:
    """Return the weights of each of `sources`, for the targets that it has labels for."""
    return load_documents(file.path, map(SOURCE_DOCUMENT.format, sources))


def _load_subset(file: PretrainedFile, sources: Sequence[str]) -> dict[str, TargetModel]:
    """Return the model of each target that `sources` label, by target name."""
    linear_model = load_linear_method(file).linear_model
    weights = linear_model.ngram_scorer.weights[:, 0]
    models = {
        name: TargetModel(
            weights[:, linear_model.get_cross_domain_columns(name)],
            linear_model.calibrations[name],
            linear_model.shift_responses[name],
            weights[:, columns] if name in linear_model.cross_domain_targets else None,
        )
        for name, columns in linear_model.column_slices.items()
    }
    excluded = [name for name in file.sources if name not in sources]
    if not excluded:
        return models
    if len(excluded) == 1 and excluded != [TRANSFER_SOURCE]:
        (labeled,) = _load_source_weights(file, excluded)
        (states,) = load_documents(file.path, [LEFT_OUT_DOCUMENT.format(*excluded)])
        return {
            name: TargetModel.from_state(states[name]) if name in labeled else model
            for name, model in models.items()
            if name in states or name not in labeled
        }
    by_source = _load_source_weights(file, sources)
    (states,) = load_documents(file.path, [CALIBRATION_DOCUMENT])
    return {
        name: TargetModel.from_state(states[name] | {"weights": average_weights(parts)})
        for name in models
        if (parts := [each[name] for each in by_source if name in each])
    }


def load_restricted_model(file: PretrainedFile, sources: Sequence[str]) -> Model:
    """Return a ready model as trained on only these of its `sources`."""
    model, linear = file.load_model(), load_linear_method(file).linear_model
    by_target = _load_subset(file, sources)
    targets = [target for target in model.targets if target.name in by_target]
    descriptions = {name: model.card["sources"][name] for name in sources}
    author_count = sum(d["authors"] for name, d in descriptions.items() if name != TRANSFER_SOURCE)
    return replace(
        model,
        method=build_linear_method(
            {target: by_target[target.name] for target in targets},
            linear.ngram_scorer,
            linear.domain_model,
            linear.half_in_domain_token_count,
        ),
        targets=targets,
        author_count=author_count,
        person_count=author_count,
        card={**model.card, "sources": descriptions},
    )


def load_prior(file: PretrainedFile, sources: Sequence[str], token_counts: np.ndarray) -> Prior:
    """Return three groups of scores: gender, the other targets, and those of each source alone.

    In-domain weights count as much as for texts of `token_counts` without domain shift, on average.
    """
    half_count = load_linear_method(file).linear_model.half_in_domain_token_count
    cross_domain_weight = compute_cross_domain_weights(np.zeros(1), token_counts, half_count).mean()
    gender, *others = (
        m.weights
        if m.in_domain_weights is None
        else m.in_domain_weights + cross_domain_weight * (m.weights - m.in_domain_weights)
        for m in _load_subset(file, sources).values()
    )
    by_source = _load_source_weights(file, sources if len(sources) > 1 else [])
    single_scores = [w for weights in by_source for w in weights.values() if w.shape[1] == 1]
    groups = [np.hstack(group) for group in ([gender], others, single_scores) if group]
    stops = np.cumsum([group.shape[1] for group in groups]).tolist()
    weights = np.hstack(groups, dtype=np.float32)
    scorer = replace(load_linear_method(file).term_scorer, weights=weights[:, None, :])
    slices = tuple(map(slice, [0, *stops], stops))
    return Prior(file.name, tuple(sources), scorer, slices, file.targets[0].classes)


def add_trait_scores(
    prior: Prior, file: PretrainedFile, sources: Sequence[str], targets: Sequence[Target]
) -> Prior:
    """Return `prior` with a score for each of `targets` that is a trait of the model `file`.

    That model has the vocabulary and idf of the default model of its language.
    """
    by_trait = _load_subset(file, sources)
    matches = {target.name: match for target in targets if (match := match_trait(target))}
    columns = [
        direction * by_trait[trait].weights[:, None] for trait, direction in matches.values()
    ]
    weights = np.concatenate([prior.scores.weights, *columns], axis=2, dtype=np.float32)
    return replace(
        prior,
        sources=tuple(dict.fromkeys([*prior.sources, *sources])),
        scores=replace(prior.scores, weights=weights),
        trait_targets=tuple(matches),
    )
