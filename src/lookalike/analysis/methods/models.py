"""The sentences of a methods paragraph that describe a model and its metrics."""

from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any

from lookalike.analysis.methods.references import cite, cite_resources
from lookalike.core.formatting import format_interval, format_list, format_number
from lookalike.models.model import Model, ModelRouter

# Each method's description, and the keys of its references.
_METHODS = {
    "auto": ("calibrated ridge regression on the tf-idf of words and word pairs", ("hoerl1970",)),
    "przybyla2015": (
        "a search for a similar training author, followed by a model of style and lexicon features",
        ("przybyla2015",),
    ),
    "pimas2016": (
        "a random forest on the concreteness, sentiment and topics of single documents",
        ("pimas2016", "breiman2001"),
    ),
}
_SOURCE_DESCRIPTIONS = {"other-languages": "the corpora of the other languages' ready models"}
_HEADLINE_METRICS = {
    "accuracy": "accuracy",
    "macro_f1": "macro F1",
    "auc": "AUC",
    "spearman": "Spearman's rho",
    "mae": "mean absolute error",
    "r": "Pearson's r",
}
# The baseline of any other headline metric follows from its definition.
_METRICS_WITH_BASELINE = ("accuracy", "mae")


def _list_corpora(sources: Iterable[str]) -> str:
    """Return a ready model's training sources with their citations, as part of a sentence."""
    return format_list(_SOURCE_DESCRIPTIONS.get(name, name) for name in cite_resources(sources))


def describe_method(
    method_name: str,
    settings: Mapping[str, Any],
    prior_sources: Sequence[str],
    lexicon_names: Iterable[str],
    encoder: Mapping[str, str],
) -> list[str]:
    """Return the sentences on a training method, with the corpora and lexicons that it used."""
    summary, keys = _METHODS[method_name]
    stated = ", ".join(f"{name}={value}" for name, value in settings.items() if value is not None)
    name = f"{method_name} ({stated})" if stated else method_name
    sentences = [f"The method was {name}: {summary} {cite(*keys)}."]
    if encoder:
        sentences.append(
            "The features included mean-pooled embeddings from the transformer"
            f" {Path(encoder['name']).name} (checksum {encoder['checksum'][:12]})."
        )
    if prior_sources:
        corpora = _list_corpora(prior_sources)
        sentences.append(f"It also used the scores of a model pretrained on {corpora}.")
    if lexicons := cite_resources(sorted(lexicon_names)):
        sentences.append(f"Its lexicons were {format_list(lexicons)}.")
    return sentences


def describe_training(model: Model) -> list[str]:
    """Return the sentences on a model's training data and method."""
    size = f"{model.author_count:,} authors"
    if sources := model.card.get("sources"):
        corpora, languages = _list_corpora(sources), format_list(model.languages)
        origin = f"The ready model for {languages} was trained on {size} from {corpora}."
    else:
        people = f" ({model.person_count:,} people)" * (model.person_count < model.author_count)
        origin = f"The model was trained on {size}{people}, with seed {model.seed}."
    prior_sources, lexicons = (
        model.prior.get("sources", ()),
        model.method.describe().get("lexicons"),
    )
    sentences = [
        origin,
        *describe_method(
            model.method_name, model.settings, prior_sources, lexicons or (), model.encoder
        ),
    ]
    if model.has_lookalike_step and model.method_name == "auto":
        sentences.append("Predictions were mixed with the labels of very similar training authors.")
    return sentences


def describe_model(model: Model) -> list[str]:
    """Return the sentences on a model's training and on its stored validation metrics."""
    sentences = describe_training(model)
    if score := model.validation.get("new_people"):
        sentences.append(
            "Its metrics come from its own tuning folds, which were grouped by person."
        )
        sentences += describe_score(score)
    return sentences


def find_used_models(router: ModelRouter, languages: Iterable[str | None]) -> list[Model]:
    """Return the distinct models of `router` for `languages`, or else its first model."""
    occurring = set(languages)
    used = [name for name in router.languages if name in occurring] or router.languages[:1]
    return list({id(model): model for model in map(router.get_model, used or [""])}.values())


def describe_used_models(router: ModelRouter, languages: Iterable[str | None]) -> list[str]:
    """Return the sentences on each model of `router` that predicts one of `languages`."""
    return [text for model in find_used_models(router, languages) for text in describe_model(model)]


def describe_score(score: Mapping[str, Any]) -> list[str]:
    """Return a sentence per target with its headline metrics, and one on their intervals."""
    sentences = []
    for target, estimates in score["targets"].items():
        parts = []
        for metric, name in _HEADLINE_METRICS.items():
            if (estimate := estimates.get(metric)) and (value := estimate["value"]) is not None:
                details = format_interval(estimate)
                if metric in _METRICS_WITH_BASELINE:
                    details += f"; baseline {format_number(estimate['baseline'], value)}"
                parts.append(f"{name} was {format_number(value)} ({details})")
        sentences += [f"For {target}, {format_list(parts)}."] if parts else []
    return [
        *sentences,
        f"Ranges are 95% intervals from a bootstrap over people {cite('efron1993')}, and a baseline"
        " is the score of the best constant prediction.",
    ]
