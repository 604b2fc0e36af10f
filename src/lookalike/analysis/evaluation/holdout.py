"""Evaluation on a separate test corpus, of a trained model or of a training configuration."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from lookalike.analysis.evaluation.age_alignment import infer_age_kind
from lookalike.analysis.evaluation.result import (
    TEST,
    EvaluationResult,
    build_evaluation_result,
    find_group_members,
)
from lookalike.analysis.methods.models import find_used_models
from lookalike.core.errors import LookalikeError, ParameterError
from lookalike.core.events import log_info, log_warning
from lookalike.core.formatting import format_truncated_list
from lookalike.io.age_groups import AGE_COLUMN_NAMES, parse_age_groups
from lookalike.io.corpus import Corpus, Target, infer_targets
from lookalike.io.options import ReadOptions
from lookalike.io.profile_schema import PREDICTED_STATUSES
from lookalike.io.reader import list_label_names, read_corpus
from lookalike.io.sources import buffer_pipes
from lookalike.models import training
from lookalike.models.model import ModelRouter
from lookalike.models.prediction import predict_batch
from lookalike.models.pretrained.leakage import exclude_overlapping_sources
from lookalike.models.pretrained.traits import TRAITS, standardize_traits
from lookalike.models.registry import get_method_class
from lookalike.people.finding import find_people
from lookalike.text.tokenized_corpus import TokenizedCorpus


def evaluate_model(
    router: ModelRouter, source: Any, options: ReadOptions, seed: int
) -> EvaluationResult:
    """Evaluate a trained model on source. A ready model excludes what it learned from source."""
    corpus = _read_test_corpus(source, options, router.targets, "labels")
    has_traits = tuple(target.name for target in router.targets) == TRAITS
    if has_traits and any(router.get_model(language).card for language in router.languages):
        log_info("This model predicts standard scores, so the labels are standardized too.")
        corpus = replace(corpus, labels=standardize_traits(corpus.labels))
    texts = TokenizedCorpus.from_corpus(corpus)
    return _score_router(exclude_overlapping_sources(router, texts), corpus, texts, seed)


def train_and_evaluate(
    source: Any, test: Any, test_labels: Any, options: ReadOptions, config: training.TrainingConfig
) -> EvaluationResult:
    """Train on all of source, and evaluate on test."""
    corpus = read_corpus(source, **vars(replace(options, by=None, keep=())))
    if not (targets := infer_targets(corpus.labels)):
        cause = "The training corpus has no labels"
        raise ParameterError(cause, parameter="labels", expected="a table of labels")
    test_options = replace(options, labels=test_labels, target=(), person_column=None)
    test_corpus = _read_test_corpus(test, test_options, targets, "test_labels")
    ids = test_corpus.authors["author"]
    if len(shared_ids := ids.filter(ids.is_in(corpus.authors["author"].implode()))):
        log_warning(
            f"In both corpora: {len(shared_ids):,} ids ({format_truncated_list(shared_ids)}). If"
            " they are the same people, these metrics do not hold for new people."
        )
    texts = TokenizedCorpus.from_corpus(test_corpus)
    run = training.prepare_training_run(corpus, config, texts)
    method = get_method_class(config.method).fit(replace(run.data, validate=False)).method
    router = ModelRouter.from_model(training.build_model(run, method))
    return _score_router(router, test_corpus, texts, config.seed)


def _score_router(
    router: ModelRouter, corpus: Corpus, texts: TokenizedCorpus, seed: int
) -> EvaluationResult:
    """Predict and score corpus. The metadata describes the model of its most common language."""
    batch = predict_batch(router, corpus, texts)
    languages = batch.languages.filter(batch.statuses.is_in(PREDICTED_STATUSES)).drop_nulls()
    model = router.get_model([*languages.mode().sort(), *router.languages, ""][0])
    metadata: dict[str, Any] = {"method": model.method_name, "settings": dict(model.settings)}
    metadata |= {"trained_on": model.author_count, "seed": seed}
    labels = {
        target.name: training.encode_labels(target, corpus.labels[target.name])
        for target in infer_targets(corpus.labels)
    }
    person_ids = find_people(texts, labels, training.encode_person_column(corpus.authors))
    descriptions = [model.method.describe()]
    result = build_evaluation_result({TEST: batch}, corpus, person_ids, descriptions, metadata)
    return replace(result, models=find_used_models(router, languages))


def _read_test_corpus(
    source: Any, options: ReadOptions, targets: Sequence[Target], labels_parameter: str
) -> Corpus:
    """Read source with only the labels that match targets. Errors name labels_parameter."""
    source, options = buffer_pipes(source), replace(options, labels=buffer_pipes(options.labels))
    kinds = options.targets or dict.fromkeys(_list_available_labels(source, options))
    target_names = format_truncated_list(target.name for target in targets)
    by_name = {target.name.lower(): target for target in targets}
    for age_name, alias in (AGE_COLUMN_NAMES, AGE_COLUMN_NAMES[::-1]):
        if age_name in by_name and age_name not in map(str.lower, kinds):
            by_name.setdefault(alias, by_name[age_name])
    selected = []
    for name, kind in kinds.items():
        if target := by_name.get(name.lower()):
            kind = kind or _infer_label_kind(name, target, source, options)
            selected.append(f"{name}:{kind}" if kind else name)
        elif options.targets:
            cause = f"The model has no target {name!r}. It has: {target_names}."
            raise ParameterError(cause, parameter="target", value=name)
    if not selected:
        cause = f"The test corpus has no labels for {target_names}"
        raise ParameterError(cause, parameter=labels_parameter, expected="a table of these labels")
    corpus = read_corpus(source, **vars(replace(options, target=selected)))
    find_group_members(corpus, corpus.authors)  # Rejects too many groups before training.
    return corpus


def _locate_labels(source: Any, options: ReadOptions) -> tuple[Any, ReadOptions]:
    """Return the source that holds the labels, and the read options that apply to it."""
    if options.labels is None:
        return source, options
    return options.labels, ReadOptions(author_column=options.author_column)


def _list_available_labels(source: Any, options: ReadOptions) -> list[str]:
    """Return the label names, without reading the texts if possible."""
    try:
        return list_label_names(*_locate_labels(source, options))
    except LookalikeError:  # Either the labels need the texts, or read_corpus reports the error.
        return read_corpus(source, **vars(options)).labels.columns[1:]


def _infer_label_kind(name: str, target: Target, source: Any, options: ReadOptions) -> str | None:
    """Return target's kind; for an age, the label's own kind, or None if it cannot be read."""
    if name.lower() in AGE_COLUMN_NAMES and (target.is_numeric or parse_age_groups(target.classes)):
        return infer_age_kind(name, *_locate_labels(source, options))
    return "number" if target.is_numeric else "category"
