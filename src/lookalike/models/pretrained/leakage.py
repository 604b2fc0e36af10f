"""Prevention of data leakage from a ready model's corpora into training and evaluation."""

from collections.abc import Iterable, Sequence
from dataclasses import replace

from lookalike.core.errors import ParameterError
from lookalike.core.events import format_parameter, log_info, log_warning
from lookalike.io.corpus import Target
from lookalike.models.base import Prior
from lookalike.models.model import Model, ModelRouter
from lookalike.models.persistence.storage import load_documents
from lookalike.models.pretrained.registry import (
    DEFAULT_LANGUAGE,
    PretrainedFile,
    index_pretrained_files,
    list_pretrained_languages,
)
from lookalike.models.pretrained.sketch import Sketch, match_sketches
from lookalike.models.pretrained.subset_models import (
    add_trait_scores,
    load_linear_method,
    load_prior,
    load_restricted_model,
)
from lookalike.models.pretrained.traits import TRAIT_MODEL_NAME, match_trait
from lookalike.text.tokenized_corpus import TokenizedCorpus

# The proportion of the authors that a language needs in order to select the prior.
_MIN_LANGUAGE_PROPORTION = 0.2


def parse_excluded_sources(setting: str) -> set[str]:
    """Return the corpora that a value of the setting `prior`, like `-blogs,-pan17`, excludes."""
    if setting in ("all", "none"):
        return set()
    valid = {f"-{name}" for file in index_pretrained_files().values() for name in file.sources}
    entries = set(setting.replace(",", " ").split())
    if not entries or not entries <= valid:
        raise ParameterError(
            f"prior={setting} is not valid. Give all, none, or the sources to exclude, each with"
            f" a minus and separated by commas: {_format_names(valid)}.",
            parameter="settings",
            value={"prior": setting},
        )
    return {entry[1:] for entry in entries}


def find_overlapping_sources(files: Sequence[PretrainedFile], texts: TokenizedCorpus) -> set[str]:
    """Return the corpora of one language's ready models that contain some or all of `texts`."""
    sketches = {
        name: Sketch(state["sampling_interval"], state["hashes"])
        for file in files
        for name, state in load_documents(file.path, ["sketches"])[0].items()
    }
    return match_sketches(texts, load_linear_method(files[0]).term_scorer.vocabulary, sketches)


def select_prior(
    setting: str,
    texts: TokenizedCorpus,
    test_texts: TokenizedCorpus | None = None,
    targets: Sequence[Target] = (),
) -> Prior | None:
    """Return the prior for the language of `texts`, or None if no source remains.

    It excludes the sources that `setting` names, and those that overlap with either corpus. It has
    a score for each of `targets` that is a Big Five trait, if the language has such a model.
    """
    if setting == "none":
        return None
    files = index_pretrained_files()
    counts = {code: texts.languages.eq_missing(code).sum() for code in list_pretrained_languages()}
    language = max(counts, key=counts.__getitem__)
    has_model = counts[language] / len(texts) >= _MIN_LANGUAGE_PROPORTION
    # Emoji, punctuation and loanwords transfer some of the default prior to any other language.
    used_files = [files[language if has_model else DEFAULT_LANGUAGE]]
    trait_file = files.get(TRAIT_MODEL_NAME.format(language))
    if has_model and trait_file and any(map(match_trait, targets)):
        used_files.append(trait_file)
    excluded, overlapping = parse_excluded_sources(setting), set[str]()
    for corpus in [texts] if test_texts is None else [texts, test_texts]:
        overlapping |= find_overlapping_sources(used_files, corpus)
    if names := _format_names(overlapping - excluded):
        log_info(f"The prior excludes {names}, which contains some of these texts.")
    excluded |= overlapping
    sources, *trait_sources = ([n for n in f.sources if n not in excluded] for f in used_files)
    prior = load_prior(used_files[0], sources, texts.token_counts) if sources else None
    if prior and any(trait_sources):
        return add_trait_scores(prior, used_files[1], trait_sources[0], targets)
    return prior


def exclude_overlapping_sources(router: ModelRouter, texts: TokenizedCorpus) -> ModelRouter:
    """Return a router for evaluation on `texts`, whose ready models were not trained on them.

    Any other model is kept, with a warning if its prior overlaps with `texts`.
    """
    replacements: dict[int, Model] = {}

    def get_model(language: str) -> Model:
        model = router.get_model(language)
        if id(model) not in replacements:
            replacements[id(model)] = _exclude_overlap(model, texts)
        return replacements[id(model)]

    return replace(router, get_model=get_model)


def _exclude_overlap(model: Model, texts: TokenizedCorpus) -> Model:
    """Return `model`, or its subset model without the sources that overlap with `texts`."""
    files = index_pretrained_files()
    if prior_files := [f for f in files.values() if model.prior.get("language") in f.languages]:
        if overlapping := find_overlapping_sources(prior_files, texts) & {*model.prior["sources"]}:
            setting = {"prior": ",".join(f"-{name}" for name in sorted(overlapping))}
            log_warning(
                "These metrics may overestimate the model's performance: its prior was trained on"
                f" {_format_names(overlapping)}, which contains some of these texts. Train it again"
                f" with {format_parameter('settings', setting)}."
            )
        return model
    # A saved copy of a format 1 ready model has a card without a name.
    file = files.get(model.card.get("name", model.languages[0])) if model.card else None
    if not file or not (overlapping := find_overlapping_sources([file], texts)):
        return model
    sources = [name for name in file.sources if name not in overlapping]
    log_info(
        f"The ready model {file.name} was trained on some of these texts"
        f" ({_format_names(overlapping)}). These metrics are for the same method trained on"
        f" {_format_names(sources)} alone."
    )
    return load_restricted_model(file, sources)


def _format_names(names: Iterable[str]) -> str:
    """Return `names`, sorted and separated by commas."""
    return ", ".join(sorted(names))
