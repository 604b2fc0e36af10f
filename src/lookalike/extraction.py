"""The Python API for feature export."""

import os
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from itertools import chain
from pathlib import Path
from typing import Any, Self, Unpack

import numpy as np
import polars as pl

from lookalike.core.errors import LookalikeError, ParameterError
from lookalike.core.events import format_parameter, track_progress
from lookalike.core.parallel import map_in_threads
from lookalike.features.base import FeatureSet, RowUnit
from lookalike.features.batch import FeatureAssignment, FeatureBatch, extract_batch
from lookalike.features.dictionaries import read_dictionary
from lookalike.features.embeddings import Encoder
from lookalike.features.table import build_feature_table
from lookalike.io.corpus import Corpus
from lookalike.io.options import ReadKwargs, ReadOptions
from lookalike.io.reader import read_batches
from lookalike.models.config import TrainingConfig
from lookalike.models.model import ModelRouter
from lookalike.models.prediction import route_authors
from lookalike.models.registry import get_method_class, parse_settings
from lookalike.profiler import Profiler
from lookalike.text.language_detection import detect_languages
from lookalike.text.tokenized_corpus import TokenizedCorpus

_LANGUAGE_SAMPLE_SIZE = 50
_METHOD_TERM_COUNT, _MODEL_TERM_COUNT = 1_000, 10_000

FilePath = str | os.PathLike[str]


class FeatureKwargs(ReadKwargs, total=False):
    """All keyword arguments of `feature_batches`."""

    by: RowUnit
    dictionaries: FilePath | Sequence[FilePath]
    terms: int | None
    document_column: str | None


def extract_features(
    source: Any, profiler: Profiler | str = "auto", **options: Unpack[FeatureKwargs]
) -> pl.DataFrame:
    """Return `author` and one column per feature. See `feature_batches` for the arguments."""
    return pl.concat(feature_batches(source, profiler, **options))


def feature_batches(
    source: Any,
    profiler: Profiler | str = "auto",
    *,
    by: RowUnit = "author",
    dictionaries: FilePath | Sequence[FilePath] = (),
    terms: int | None = None,
    document_column: str | None = None,
    **options: Unpack[ReadKwargs],
) -> Iterator[pl.DataFrame]:
    """Yield the feature table in chunks of rows, in bounded memory.

    Args:
        source: A file, directory or glob, a pandas or Polars frame, a list of those, or a Corpus.
        profiler: A method name or a profiler. A fitted profiler gives its model's columns.
        by: One row per `author`, in order of first occurrence, or per `document`.
        dictionaries: LIWC `.dic` files or `term,category,weight` tables to score in addition.
        terms: The number of term count columns: by default 1,000, or 10,000 for a fitted profiler.
        document_column: An input column, such as a post id, to copy to the rows by document.
        **options: The options of `read_corpus`.
    """
    if by not in ("author", "document"):
        cause = f"{format_parameter('by', by)}: features are by author or by document"
        raise ParameterError(cause, parameter="by", value=by, choices=("author", "document"))
    if document_column and by != "document":
        raise ParameterError(
            f"{format_parameter('document_column')} needs {format_parameter('by', 'document')}."
            f" Add that, or use {format_parameter('keep')}.",
            parameter="document_column",
            value=document_column,
        )
    if terms is not None and terms < 0:
        cause = f"The term count is {terms}"
        raise ParameterError(cause, parameter="terms", value=terms, expected="an integer from 0 up")
    read_options = ReadOptions.from_kwargs(options, ReadKwargs, by=document_column)
    profiler = Profiler(profiler) if isinstance(profiler, str) else profiler
    if terms is None:
        terms = _MODEL_TERM_COUNT if profiler.is_fitted else _METHOD_TERM_COUNT
    if isinstance(dictionaries, str | os.PathLike):
        dictionaries = [dictionaries]
    scorers = {path: read_dictionary(path) for path in dict.fromkeys(map(Path, dictionaries))}

    def extract_batches() -> Iterator[FeatureBatch]:
        corpora = read_batches(source, read_options)
        extractor: Callable[[Corpus], FeatureAssignment]
        if profiler.is_fitted:
            extractor = partial(_assign_model_features, profiler.router)
        else:
            corpora = chain([first := next(corpora)], corpora)
            extractor = MethodFeatureExtractor.from_corpus(first, profiler.config)
            del first
        arguments = (extractor, list(scorers.values()), by, terms != 0)
        with track_progress("Extracting features") as advance:
            for batch in map_in_threads(lambda corpus: extract_batch(corpus, *arguments), corpora):
                advance(len(batch.positions))
                yield batch

    return build_feature_table(extract_batches(), [path.stem for path in scorers], terms)


def _assign_model_features(router: ModelRouter, corpus: Corpus) -> FeatureAssignment:
    """Assign each fitted model's features to the authors that it would predict."""
    batch = route_authors(router, corpus)
    return batch.texts, [(model.method.get_feature_set(), rows) for model, rows in batch.routes]


@dataclass(frozen=True)
class MethodFeatureExtractor:
    """Selects a method's features by each author's language, or `main_language` if unclear."""

    config: TrainingConfig
    main_language: str
    encoder: Encoder | None = None
    _feature_sets: dict[str, FeatureSet] = field(default_factory=dict)

    @classmethod
    def from_corpus(cls, corpus: Corpus, config: TrainingConfig) -> Self:
        """Return an extractor whose `main_language` is the most common in a sample of authors."""
        sample = corpus.take(np.arange(0, len(corpus), len(corpus) // _LANGUAGE_SAMPLE_SIZE + 1))
        languages = detect_languages(TokenizedCorpus.from_corpus(sample))
        modes = languages.drop_nulls().mode().sort()
        encoder = None if config.encoder is None else Encoder.from_name(config.encoder, languages)
        return cls(config, modes[0] if len(modes) else "en", encoder)

    def __call__(self, corpus: Corpus) -> FeatureAssignment:
        """Return the tokenized corpus, and each language's feature set with its authors."""
        texts = TokenizedCorpus.from_corpus(corpus)
        languages = detect_languages(texts, [self.main_language]).fill_null(self.main_language)
        assignments = []
        for language in languages.unique().sort():
            rows = np.flatnonzero((languages == language).to_numpy() & (texts.token_counts > 0))
            if len(rows):
                if language not in self._feature_sets:
                    self._feature_sets[language] = self._build_feature_set(language)
                assignments.append((self._feature_sets[language], rows))
        return texts.with_languages(languages), assignments

    def _build_feature_set(self, language: str) -> FeatureSet:
        """Return the method's features for `language`, loading the lexicons that they need."""
        settings = parse_settings(self.config.method, self.config.settings)
        method = get_method_class(self.config.method)
        try:
            features = method.build_feature_set(
                language, settings, self.config.allow_missing_lexicons
            )
        except LookalikeError as error:
            if language == self.main_language:
                raise
            raise LookalikeError(
                f"{error}\nThey are for the authors who write in {language}. To use one language"
                f" for all authors, set {format_parameter('lang', self.main_language)}."
            ) from None
        embeddings = [self.encoder.extract_features] if self.encoder else []
        return replace(features, extractors=[*features.extractors, *embeddings])
