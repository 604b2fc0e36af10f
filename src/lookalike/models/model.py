"""A fitted method with its metadata, and the router that selects a model by language."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import partial
from typing import Any, Self

from lookalike.io.corpus import Target
from lookalike.models.base import Method
from lookalike.models.registry import METHODS

_MIN_USEFUL_MACRO_F1 = 0.55
# The bootstrap takes authors as independent, but in cross-validation two authors train each other's
# models. On random labels that multiplies the standard error by sqrt(2), and by 1.7 for r, which
# also responds to tuning. These factors turn a 95% margin into a one-sided 5% bound.
_CLASS_MARGIN_FACTOR, _R_MARGIN_FACTOR = 2**0.5 * 1.645 / 1.96, 1.7 * 1.645 / 1.96


@dataclass(frozen=True)
class Model:
    """A fitted method, and the metadata that the manifest stores.

    Attributes:
        languages: The training languages, most frequent first. Empty accepts every language.
        baselines: By target, the most frequent class or the mean.
        has_lookalike_step: Whether predictions include a `lookalike_weight`.
        validation: Out-of-fold metrics, by kind of split.
        errors: By target, the state of the error model that `audience` corrects with.
        prior: The `language` and `sources` of the prior that training had, if any.
        encoder: The `name` and `checksum` of its transformer, if it has one.
        lookalike, allow_missing_lexicons: The arguments of `Profiler` that it was trained with.
        card: A ready model's training corpora, limitations and metrics.
        allows_input_checks: False for a model from format 1, whose predictions must not change.
    """

    method_name: str
    method: Method
    settings: Mapping[str, Any]
    seed: int
    targets: Sequence[Target]
    languages: Sequence[str]
    baselines: Mapping[str, str | float]
    author_count: int
    person_count: int
    has_lookalike_step: bool
    validation: Mapping[str, Any] = field(default_factory=dict)
    errors: Mapping[str, Any] = field(default_factory=dict)
    prior: Mapping[str, Any] = field(default_factory=dict)
    card: Mapping[str, Any] = field(default_factory=dict)
    lookalike: bool = True
    allow_missing_lexicons: bool = False
    encoder: Mapping[str, str] = field(default_factory=dict)
    allows_input_checks: bool = True

    def build_manifest(self) -> dict[str, Any]:
        """Return the metadata and the method's description as JSON values."""
        return {
            "method": self.method_name,
            "settings": self.settings,
            "seed": self.seed,
            "lookalike": self.lookalike,
            "allow_missing_lexicons": self.allow_missing_lexicons,
            "encoder": dict(self.encoder),
            "targets": {
                target.name: {"kind": "number"}
                if target.is_numeric
                else {"kind": target.kind, "classes": list(target.classes)}
                for target in self.targets
            },
            "languages": self.languages,
            "baselines": self.baselines,
            "authors": self.author_count,
            "people": self.person_count,
            "has_lookalike_step": self.has_lookalike_step,
            "validation": self.validation,
            "errors": self.errors,
            "prior": self.prior,
            "card": self.card,
            "allows_input_checks": self.allows_input_checks,
            # Even linear weights reveal the labels of their training authors, given their posts.
            "private": not self.card,
        } | self.method.describe()

    @classmethod
    def from_manifest(cls, manifest: Mapping[str, Any], method: Method) -> Self:
        """Return the model that consists of `method` and the metadata in `manifest`."""
        return cls(
            method_name=manifest["method"],
            method=method,
            settings=manifest["settings"],
            seed=manifest["seed"],
            # Format 1 has neither key. Training again then adds no step that the model lacks.
            lookalike=manifest.get("lookalike", manifest["has_lookalike_step"]),
            encoder=dict(manifest.get("encoder", {})),
            allow_missing_lexicons=manifest.get(
                "allow_missing_lexicons", bool(manifest.get("missing_lexicons"))
            ),
            targets=parse_manifest_targets(manifest),
            languages=manifest["languages"],
            baselines=manifest["baselines"],
            author_count=manifest["authors"],
            person_count=manifest["people"],
            has_lookalike_step=manifest["has_lookalike_step"],
            allows_input_checks=manifest.get("allows_input_checks", True),
            **{key: manifest.get(key, {}) for key in ("validation", "errors", "prior", "card")},
        )

    def find_weak_targets(self) -> list[str]:
        """Return the targets that do not clearly beat their baseline on unseen people."""
        by_target = self.validation.get("new_people", {}).get("targets", {})
        return [name for name, metrics in by_target.items() if not is_better_than_baseline(metrics)]


def parse_manifest_targets(manifest: Mapping[str, Any]) -> list[Target]:
    """Return the targets that a manifest lists."""
    entries = manifest["targets"].items()
    return [
        Target(name, tuple(entry.get("classes", ())), entry["kind"] == "ordinal")
        for name, entry in entries
    ]


def is_better_than_baseline(metrics: Mapping[str, Mapping[str, float]]) -> bool:
    """Return whether one target's metrics beat a constant prediction's, at a level of 5%."""
    if "rmse" in metrics:
        rmse, r = metrics["rmse"], metrics["r"]
        return rmse["value"] < rmse["baseline"] and _compute_lower_bound(r, _R_MARGIN_FACTOR) > 0
    # An ordinal model can rank authors well although one level is nearly always the most probable.
    if "spearman" in metrics:
        return _compute_lower_bound(metrics["spearman"], _R_MARGIN_FACTOR) > 0
    # With imbalanced classes a gain may show only in macro F1. Random guessing also raises macro
    # F1, so accuracy must exceed the baseline too.
    accuracy, macro_f1 = metrics["accuracy"], metrics["macro_f1"]
    return _compute_lower_bound(accuracy, _CLASS_MARGIN_FACTOR) > accuracy["baseline"] or (
        accuracy["value"] > accuracy["baseline"]
        and _compute_lower_bound(macro_f1, _CLASS_MARGIN_FACTOR) > _MIN_USEFUL_MACRO_F1
    )


def _compute_lower_bound(estimate: Mapping[str, float], margin_factor: float) -> float:
    """Return the value minus `margin_factor` times its distance from `low`; 0 if undefined."""
    value, low = estimate["value"] or 0, estimate["low"] or 0
    return value - margin_factor * (value - low)


@dataclass(frozen=True)
class ModelRouter:
    """A mapping from language to model: one model, or all the ready models.

    Attributes:
        languages: Those that have a model, most likely first. If empty, `get_model("")` serves all.
        targets: The union of the models' targets.
        get_model: Returns the model for one of `languages`, and may load a file.
        has_input_checks: Whether copies of a document count once, and profiles have a domain shift.
        detects_non_personal: Whether profiles have a `person_probability`: for ready models only.
        include_non_personal: Whether authors who are probably not people get predictions too.
    """

    languages: Sequence[str]
    targets: Sequence[Target]
    has_lookalike_step: bool
    get_model: Callable[[str], Model]
    has_input_checks: bool = True
    detects_non_personal: bool = True
    include_non_personal: bool = False

    @classmethod
    def from_model(cls, model: Model) -> Self:
        """Return a picklable router that maps all of `model`'s languages to it."""
        get_model = partial(_get_fixed_model, model)
        has_checks = model.allows_input_checks and METHODS[model.method_name].has_input_checks
        checks = has_checks, has_checks and bool(model.card)
        return cls(model.languages, model.targets, model.has_lookalike_step, get_model, *checks)

    def load_models(self) -> dict[str, Model]:
        """Return every model by language; the key is "" if `languages` is empty."""
        return {language: self.get_model(language) for language in self.languages or [""]}


def _get_fixed_model(model: Model, language: str) -> Model:
    """Return `model` for any language. Unlike a lambda, this can be pickled."""
    return model
