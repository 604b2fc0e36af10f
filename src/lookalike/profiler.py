"""The Python API for training, prediction, evaluation, explanation and audience estimates."""

import copy
import os
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self, Unpack

import polars as pl

from lookalike.core.errors import LookalikeError, ParameterError
from lookalike.core.events import format_parameter, log_warning
from lookalike.io import caller_frames
from lookalike.io.options import CorpusKwargs, ReadKwargs, ReadOptions, to_string_list
from lookalike.io.reader import read_batches, read_corpus
from lookalike.models.config import TrainingConfig
from lookalike.models.model import Model, ModelRouter
from lookalike.models.persistence.storage import load_model, save_model
from lookalike.models.prediction import predict_batches
from lookalike.models.pretrained.registry import load_pretrained_model, load_pretrained_router

if TYPE_CHECKING:
    from lookalike.analysis.evaluation.result import EvaluationResult
    from lookalike.analysis.explanation.records import AuthorExplanation
    from lookalike.analysis.explanation.result import ExplanationResult
    from lookalike.analysis.quantification.result import AudienceResult

_READY_NAME_PATTERN = re.compile(r"(?i)[a-z]{2}(?:-big5)?")


class Profiler:
    """Learn labels from authors' texts, and predict them for other authors.

    A `source` is a file, directory or glob, a pandas or Polars frame, a list of those, or a Corpus.
    `options` are those of `read_corpus`, except `by`, which only `audience` accepts. With
    `include_non_personal`, a ready model also predicts for bots, organizations and documents.

    Args:
        method: `auto`, `przybyla2015` or `pimas2016`.
        settings: The method's settings, by name.
        lookalike: Whether predictions may use the labels of a very similar training author.
        seed: The random seed of the folds and of all sampling.
        allow_missing_lexicons: Whether a paper's method may train without some of its lexicons.
        encoder: A transformer whose embeddings `auto` adds to its features: `default`, a name on
            the Hugging Face hub, or a directory.
    """

    def __init__(
        self,
        method: str = "auto",
        *,
        settings: Mapping[str, Any] | None = None,
        lookalike: bool = True,
        seed: int = 0,
        allow_missing_lexicons: bool = False,
        encoder: str | os.PathLike[str] | None = None,
    ) -> None:
        settings = dict(settings or {})
        encoder = None if encoder is None else os.fspath(encoder)
        self.config = TrainingConfig(
            method, settings, lookalike, seed, allow_missing_lexicons, encoder
        )
        self._model: Model | None = None
        self._router: ModelRouter | None = None

    @classmethod
    def from_model(cls, model: Model) -> Self:
        """Return a fitted profiler that predicts with `model`, and trains as it was trained."""
        profiler = cls(
            model.method_name,
            settings=model.settings,
            lookalike=model.lookalike,
            seed=model.seed,
            allow_missing_lexicons=model.allow_missing_lexicons,
            encoder=model.encoder.get("name"),
        )
        profiler._model, profiler._router = model, ModelRouter.from_model(model)
        return profiler

    @property
    def is_fitted(self) -> bool:
        """Whether the profiler can predict."""
        return self._router is not None

    @property
    def router(self) -> ModelRouter:
        """The mapping from language to model."""
        if self._router is None:
            raise LookalikeError("This profiler has not been trained. Call fit(corpus) first.")
        return self._router

    @property
    def model(self) -> Model:
        """The fitted model. The profiler of all ready models has none."""
        if self._model is None:
            languages = ", ".join(self.router.languages)
            raise LookalikeError(f"These are several ready models. Choose one: {languages}.")
        return self._model

    def fit(self, source: Any, **options: Unpack[ReadKwargs]) -> Self:
        """Train on the authors who have both a text and a label, and return the profiler."""
        from lookalike.analysis.validation import fit_and_validate
        from lookalike.models.training import prepare_training_run

        ReadOptions.from_kwargs(options, ReadKwargs)  # rejects `by`
        run = prepare_training_run(read_corpus(source, **options), self.config)
        self._model = fit_and_validate(run)
        self._router = ModelRouter.from_model(self._model)
        self.warn_about_weak_targets()
        return self

    def with_non_personal(self, include_non_personal: bool = True) -> Self:
        """Return a copy that sets `include_non_personal` in every call; itself if that is False."""
        if not include_non_personal:
            return self
        profiler = copy.copy(self)
        profiler._router = replace(self.router, include_non_personal=True)
        return profiler

    def predict(
        self, source: Any, *, include_non_personal: bool = False, **options: Unpack[ReadKwargs]
    ) -> pl.DataFrame:
        """Return the profile table: one row per author, in order of first appearance."""
        return pl.concat(
            self.with_non_personal(include_non_personal).predict_batches(source, **options)
        )

    def predict_texts(
        self, texts: Iterable[Any], *, lang: str | None = None, include_non_personal: bool = False
    ) -> pl.DataFrame:
        """Return one profile per item of a list or Series. `author` is the item's index, from 0.

        An item is a text, a list of one author's texts, or a missing value.
        """
        frame = caller_frames.build_text_frame(texts)
        profiles = self.predict(frame, include_non_personal=include_non_personal, lang=lang)
        return profiles.cast({"author": pl.Int64})

    def join_profiles(
        self,
        frame: Any,
        source: Any = None,
        *,
        suffix: str = "_predicted",
        include_non_personal: bool = False,
        **options: Unpack[ReadKwargs],
    ) -> Any:
        """Return a copy of a pandas or Polars frame, with the profile of each row's author.

        Args:
            frame: Keeps its rows, columns, types and index. An author without a profile gets nulls.
            source: The texts; by default, those in `frame`.
            suffix: Appended to the name of a profile column if `frame` has a column of that name.
        """
        keys = caller_frames.read_author_keys(frame, options.get("author_column"), source is None)
        if source is None:
            source, options["author_column"] = frame, keys.name
        profiles = self.predict(source, include_non_personal=include_non_personal, **options)
        return caller_frames.append_profiles(frame, keys, profiles, self.router.targets, suffix)

    def predict_batches(
        self, source: Any, *, include_non_personal: bool = False, **options: Unpack[ReadKwargs]
    ) -> Iterator[pl.DataFrame]:
        """Yield the rows of `predict` in batches, in bounded memory."""
        if getattr(source, "ndim", 0) == 1 or isinstance(source, pl.Series):
            cause = "source is a single column, with no author ids."
            hint = "Pass the whole frame or, for one author per text, call predict_texts(texts)."
            raise ParameterError(f"{cause} {hint}", parameter="source")
        self.warn_about_weak_targets()
        batches = read_batches(source, ReadOptions.from_kwargs(options, ReadKwargs))
        return predict_batches(self.with_non_personal(include_non_personal).router, batches)

    def explain(
        self,
        source: Any,
        *,
        author: str | Sequence[str] | None = None,
        top: int = 12,
        shaded: int | None = None,
        include_non_personal: bool = False,
        **options: Unpack[ReadKwargs],
    ) -> "ExplanationResult":
        """Return the results of `explain_each`. By default, `shaded` is what a report can show."""
        from lookalike.analysis.explanation.result import MAX_REPORT_TEXTS, ExplanationResult

        shaded = MAX_REPORT_TEXTS if shaded is None else shaded
        profiler = self.with_non_personal(include_non_personal)
        explanations = profiler.explain_each(
            source, author=author, top=top, shaded=shaded, **options
        )
        return ExplanationResult(list(explanations), self.router)

    def explain_each(
        self,
        source: Any,
        *,
        author: str | Sequence[str] | None = None,
        top: int = 12,
        shaded: int = 0,
        include_non_personal: bool = False,
        **options: Unpack[ReadKwargs],
    ) -> "Iterator[AuthorExplanation]":
        """Yield one explanation per author, in order of first appearance and in bounded memory.

        Args:
            author: The ids to explain; by default, all.
            top: The number of features to list for each prediction.
            shaded: The number of leading authors that include their text with token contributions.
        """
        from lookalike.analysis.explanation.contributions import BATCH_BYTES, explain_batches

        self.warn_about_weak_targets()
        batches = read_batches(source, ReadOptions.from_kwargs(options, ReadKwargs), BATCH_BYTES)
        router = self.with_non_personal(include_non_personal).router
        return explain_batches(router, batches, to_string_list(author), top, shaded)

    def audience(
        self,
        source: Any,
        by: str | Sequence[str] | None = None,
        *,
        period: str | None = None,
        date_column: str | None = None,
        date_order: str | None = None,
        weight_column: str | None = None,
        labeled_sample: Any = None,
        assume: str = "topic-shift",
        include_non_personal: bool = False,
        **options: Unpack[ReadKwargs],
    ) -> "AudienceResult":
        """Return estimated class proportions and means, overall or for each group.

        Args:
            by: Grouping columns of the posts, or of the table `labels`.
            period: `day`, `week`, `month`, `quarter` or `year` of `date_column` (default: `date`).
            date_order: `day-first` or `month-first`, for dates such as 01/02/2020.
            weight_column: Survey weights, in the posts or in `labels`.
            labeled_sample: A path or frame with true labels for a random sample of the authors.
            assume: `topic-shift`, or `label-shift` for groups from the training population.
        """
        from lookalike.analysis.quantification.groups import estimate_audience
        from lookalike.analysis.quantification.labeled_sample import LabeledSample
        from lookalike.analysis.quantification.options import AudienceOptions

        dates = period, date_column, date_order
        grouping = AudienceOptions(to_string_list(by), *dates, weight_column, assume)
        read_options, sample = grouping.build_read_options(options), None
        if labeled_sample is None:
            self.warn_about_weak_targets()
        else:
            sample = LabeledSample.from_source(labeled_sample, self.router.targets, read_options)
        router = self.with_non_personal(include_non_personal).router
        return estimate_audience(router, read_batches(source, read_options), grouping, sample)

    def draw_sample(
        self,
        source: Any,
        size: int,
        by: str | Sequence[str] | None = None,
        *,
        period: str | None = None,
        date_column: str | None = None,
        date_order: str | None = None,
        seed: int = 0,
        include_non_personal: bool = False,
        **options: Unpack[ReadKwargs],
    ) -> pl.DataFrame:
        """Return `size` random authors to label for `audience`, stratified by its groups."""
        from lookalike.analysis.quantification.options import AudienceOptions
        from lookalike.analysis.quantification.sampling import draw_sample

        grouping = AudienceOptions(to_string_list(by), period, date_column, date_order)
        batches = read_batches(source, grouping.build_read_options(options))
        router = self.with_non_personal(include_non_personal).router
        return draw_sample(router, batches, grouping, size, seed)

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the model file atomically."""
        save_model(self.model, path)

    def describe(self) -> dict[str, Any]:
        """Return the model's manifest: method, settings, targets, languages and metrics."""
        return self.model.build_manifest()

    def get_baselines(self, language: str | None = None) -> Mapping[str, str | float]:
        """Return each target's most frequent class or mean, in `language`'s or the first model."""
        if language is None or language not in self.router.languages:
            language = next(iter(self.router.languages), "")
        return self.router.get_model(language).baselines

    def warn_about_weak_targets(self) -> None:
        """Log a warning if the model does not clearly beat its baseline for some target."""
        if self._model and (names := ", ".join(self._model.find_weak_targets())):
            log_warning(
                f"On new people, this model does not clearly beat its baseline for: {names}."
            )

    def __repr__(self) -> str:
        if self._router is None:
            return f"<Profiler: {self.config.method}, not trained>"
        targets = ", ".join(target.name for target in self._router.targets)
        return f"<Profiler: {self.config.method}; {targets}; {', '.join(self._router.languages)}>"


def load(path: str | os.PathLike[str]) -> Profiler:
    """Return the profiler in a model file."""
    return Profiler.from_model(load_model(path))


def ready(language: str | None = None) -> Profiler:
    """Return a ready model, such as `en` or `en-big5`, or by default one per author's language."""
    if language is not None:
        return Profiler.from_model(load_pretrained_model(language.strip().lower()))
    profiler = Profiler()
    profiler._router = load_pretrained_router()
    return profiler


def open_model(name: str | None) -> Profiler:
    """Return the profiler for a file path, a ready model's name, or None (all ready models)."""
    if name is None or (_READY_NAME_PATTERN.fullmatch(name) and not Path(name).is_file()):
        return ready(name)
    return load(name)


def evaluate(
    source: Any,
    method: str | Profiler = "auto",
    *,
    model: str | os.PathLike[str] | Profiler | None = None,
    test: Any = None,
    test_labels: Any = None,
    folds: int | None = None,
    settings: Mapping[str, Any] | None = None,
    lookalike: bool | None = None,
    seed: int | None = None,
    allow_missing_lexicons: bool | None = None,
    include_non_personal: bool = False,
    encoder: str | os.PathLike[str] | None = None,
    **options: Unpack[CorpusKwargs],
) -> "EvaluationResult":
    """Measure the performance of a method, or of a trained model, on unseen authors.

    Args:
        source: A labeled corpus, read with `options` as by `read_corpus`.
        method: A method name, or a Profiler whose configuration to train with.
        model: A trained Profiler, a model file or a ready model's language, to score on `source`.
        test: Another corpus to score on, after training on all of `source`.
        test_labels: The labels of `test`, unless it has its own.
        folds: The number of cross-validation folds, used without `model` and `test`; default 5.
        include_non_personal: Whether a ready `model` predicts for bots and organizations too.
        settings, lookalike, seed, allow_missing_lexicons, encoder: As for `Profiler`; they
            override the configuration of `method`.
    """
    from lookalike.analysis.evaluation.cross_validation import cross_validate
    from lookalike.analysis.evaluation.holdout import evaluate_model, train_and_evaluate

    overrides: dict[str, Any] = {"settings": settings, "lookalike": lookalike, "seed": seed}
    overrides["allow_missing_lexicons"] = allow_missing_lexicons
    overrides["encoder"] = None if encoder is None else os.fspath(encoder)
    config = method.config if isinstance(method, Profiler) else TrainingConfig(method)
    config = replace(config, **{k: value for k, value in overrides.items() if value is not None})
    read_options = ReadOptions.from_kwargs(options, CorpusKwargs)
    _validate_evaluation_options(config, model, test, test_labels, folds)
    if model is not None:
        profiler = model if isinstance(model, Profiler) else open_model(os.fspath(model))
        router = profiler.with_non_personal(include_non_personal).router
        return evaluate_model(router, source, read_options, config.seed)
    if test is not None:
        return train_and_evaluate(source, test, test_labels, read_options, config)
    return cross_validate(read_corpus(source, **options), config, folds)


def _validate_evaluation_options(
    config: TrainingConfig, model: object, test: object, test_labels: object, folds: int | None
) -> None:
    """Raise ParameterError if the arguments of `evaluate` conflict."""
    model_name, test_name = format_parameter("model"), format_parameter("test")
    if model is not None and test is not None:
        cause = f"{model_name} scores a trained model, and {test_name} trains a new one."
        raise ParameterError(f"{cause} Give one of them.", parameter="test")
    if test_labels is not None and test is None:
        cause = f"{format_parameter('test_labels')} needs a test corpus"
        raise ParameterError(cause, parameter="test", expected="the corpus that they label")
    if folds is not None and (model is not None or test is not None):
        cause = f"With {model_name} or {test_name} there are no folds."
        raise ParameterError(f"{cause} Remove {format_parameter('folds')}.", parameter="folds")
    if model is not None:
        for name, default in vars(TrainingConfig(seed=config.seed)).items():
            if (value := getattr(config, name)) != default:
                cause = f"{model_name} scores a model as it was trained."
                hint = f"Remove {format_parameter(name, value)}, or {model_name}."
                raise ParameterError(f"{cause} {hint}", parameter=name, value=value)
