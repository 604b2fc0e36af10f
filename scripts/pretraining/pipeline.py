"""The stages that build the ready models from their features, and the cache of their results."""

import logging
from collections.abc import Callable, Mapping, Sequence
from functools import partial
from pathlib import Path
from typing import TypeVar

import joblib

from lookalike.core.files import write_atomically
from lookalike.models.pretrained.traits import TRAITS
from pretraining.assembly import save_ready_model
from pretraining.calibration import compute_slope_ratio
from pretraining.catalog import ModelConfig
from pretraining.domain import FittedDomain
from pretraining.fitting import FittedTarget, LanguageData, compute_demographic_weights, fit_target
from pretraining.samples import TargetSamples
from pretraining.validation import ValidatedTarget

logger = logging.getLogger(__name__)
Result = TypeVar("Result")
# A model's name, and the name of one of its targets.
_Key = tuple[str, str]


def load_or_compute(cache_directory: Path, name: str, compute: Callable[[], Result]) -> Result:
    """Return the result that is cached under `name`; call `compute` if its file is absent."""
    path = cache_directory / f"{name}.joblib"
    if not path.exists():
        logger.info("Computing %s.", name)
        with write_atomically(path) as temporary_path:
            joblib.dump(compute(), temporary_path)
    return joblib.load(path, mmap_mode="c")


def build_ready_models(
    configs: Sequence[ModelConfig],
    languages: Mapping[str, LanguageData],
    cache_directory: Path,
    paths: Mapping[str, Path],
) -> None:
    """Fit all models of `configs`, which inform each other, and save those that `paths` names."""
    fits = _fit_targets(configs, languages, cache_directory)
    inputs = {}
    for config in configs:
        data = languages[config.language]
        sources = {name: data.sources[name] for name in config.corpora}
        compute = partial(FittedDomain.from_sources, sources, config.language)
        inputs[config.name] = (
            data,
            load_or_compute(cache_directory, f"domain-{config.name}", compute),
        )
    samples = {key: TargetSamples.from_fit(fit, *inputs[key[0]]) for key, fit in fits.items()}
    slope_ratio = min(
        compute_slope_ratio(each)
        for (_, target), each in samples.items()
        if target == "gender" and len(each.left_out) > 1
    )
    logger.info("A model of one corpus keeps %.2f of its calibration slope.", slope_ratio)
    validated = {}
    for key, fit in fits.items():
        arguments = fit, *inputs[key[0]], samples[key], _list_foreign(samples, key), slope_ratio
        compute = partial(ValidatedTarget.from_fit, *arguments)
        validated[key] = load_or_compute(cache_directory, "-".join(["validation", *key]), compute)
    for config in (config for config in configs if config.name in paths):
        keys, path, errors = [(config.name, t) for t in config.targets], paths[config.name], {}
        for key in keys:
            errors |= validated[key].fit_errors(_list_foreign(validated, key))
        data, domain = inputs[config.name]
        save_ready_model(config, data, domain.model, [validated[key] for key in keys], errors, path)
        logger.info("Saved %s: %.1f MB.", path, path.stat().st_size / 1e6)


def _fit_targets(
    configs: Sequence[ModelConfig], languages: Mapping[str, LanguageData], cache_directory: Path
) -> dict[_Key, FittedTarget]:
    """Return the fit of each model's targets. A trait model must follow its language's default."""
    fits: dict[_Key, FittedTarget] = {}
    for config in configs:
        for target in config.targets:
            weights = None
            if target in TRAITS:
                demographics = [fits[config.language, name] for name in ("gender", "age")]
                weights = compute_demographic_weights(demographics, languages[config.language])
            compute = partial(fit_target, config, target, languages, weights)
            name = f"fit-{config.name}-{target}"
            fits[config.name, target] = load_or_compute(cache_directory, name, compute)
    return fits


def _list_foreign(by_key: Mapping[_Key, Result], key: _Key) -> list[Result]:
    """Return the values of the other models for the target of `key`."""
    return [value for other, value in by_key.items() if other[1] == key[1] and other != key]
