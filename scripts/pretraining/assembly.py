"""Assembly of a ready model's file: weights, weights per source, sketches and model card."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from lookalike.models.auto.domain_shift import DomainModel, ShiftResponse
from lookalike.models.auto.method import Auto
from lookalike.models.base import State
from lookalike.models.model import Model
from lookalike.models.ngram_scorer import NgramScorer
from lookalike.models.persistence.storage import save_model
from lookalike.models.pretrained.registry import TRANSFER_SOURCE
from lookalike.models.pretrained.sketch import Sketch
from lookalike.models.pretrained.subset_models import (
    CALIBRATION_DOCUMENT,
    LEFT_OUT_DOCUMENT,
    SOURCE_DOCUMENT,
    TargetModel,
    build_linear_method,
)
from pretraining import catalog
from pretraining.feature_space import FeatureSpace
from pretraining.fitting import HALF_IN_DOMAIN_TOKEN_COUNT, FittedTarget, LanguageData
from pretraining.validation import ValidatedTarget, compute_card_metrics


def save_ready_model(
    config: catalog.ModelConfig,
    data: LanguageData,
    domain_model: DomainModel,
    targets: Sequence[ValidatedTarget],
    errors: Mapping[str, Any],
    path: Path,
) -> None:
    """Write the model file of `targets` to `path`."""
    fits, space = [each.fit for each in targets], data.space
    author_counts = {name: len(data.sources[name].texts) for name in config.corpora}
    author_count = sum(author_counts.values())
    if transfer_author_count := max(fit.transfer_author_count for fit in fits):
        author_counts[TRANSFER_SOURCE] = transfer_author_count
    model = Model(
        "auto",
        _build_method(targets, data.space, domain_model),
        settings={},
        seed=0,
        targets=[fit.target for fit in fits],
        languages=[config.language],
        baselines={fit.target.name: _compute_baseline(fit) for fit in fits},
        author_count=author_count,
        person_count=author_count,
        has_lookalike_step=False,
        errors=errors,
        card={
            "name": config.name,
            "terms": catalog.TERMS,
            "limits": {key: catalog.LIMITS[key] for key in config.limits},
            "sources": {n: {"authors": c, **catalog.CORPORA[n]} for n, c in author_counts.items()},
            "held_back": compute_card_metrics([each.in_domain for each in targets]),
            "left_out": compute_card_metrics([each.left_out for each in targets]),
        },
    )
    sketches = {
        name: Sketch.from_corpus(data.sources[name].texts, space.vocabulary).get_state()
        for name in config.corpora
    }
    save_model(model, path, sketches=sketches, **_build_subset_documents(targets))


def _build_method(
    targets: Sequence[ValidatedTarget], space: FeatureSpace, domain_model: DomainModel
) -> Auto:
    """Return the method of the pooled weights."""
    models = {
        each.fit.target: TargetModel(
            each.fit.pooled.cross_domain, each.calibration, each.response, each.fit.pooled.in_domain
        )
        for each in targets
    }
    idf = space.idf.astype(np.float16)[:, None]
    scorer = NgramScorer(space.vocabulary, idf, np.empty((len(idf), 1, 0)))
    return build_linear_method(models, scorer, domain_model, HALF_IN_DOMAIN_TOKEN_COUNT)


def _build_subset_documents(targets: Sequence[ValidatedTarget]) -> dict[str, State]:
    """Return the documents that `subset_models` reads, each with one entry per target."""
    documents: dict[str, State] = defaultdict(dict)
    for each in targets:
        fit, target_name = each.fit, each.fit.target.name
        documents[CALIBRATION_DOCUMENT][target_name] = {
            "calibration": each.subset_calibration.get_state(),
            "response": ShiftResponse().get_state(),
        }
        for name, weights in fit.by_source.items():
            documents[SOURCE_DOCUMENT.format(name)][target_name] = weights
        for name, (calibration, response) in each.left_out_calibrations.items():
            documents[LEFT_OUT_DOCUMENT.format(name)][target_name] = {
                "weights": fit.left_out[name].cross_domain,
                "calibration": calibration.get_state(),
                "response": response.get_state(),
            }
    return documents


def _compute_baseline(fit: FittedTarget) -> str | float:
    """Return the mean under the target's priors, or the most frequent class."""
    if fit.encoding.is_numeric:
        return round(float(fit.encoding.priors @ fit.encoding.bin_means), 2) + 0.0
    values = np.concatenate([labels.values for labels in fit.labels.values()])
    return fit.target.classes[np.bincount(values[~np.isnan(values)].astype(np.int64)).argmax()]
