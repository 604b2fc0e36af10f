"""The Python API for differential language analysis."""

import os
from collections.abc import Sequence
from pathlib import Path
from typing import Any, Unpack

from lookalike.analysis.differential.records import AnalysisSettings
from lookalike.analysis.differential.result import AnalysisResult
from lookalike.analysis.differential.study import analyze_corpus
from lookalike.core.errors import LookalikeError, ParameterError
from lookalike.core.events import format_parameter
from lookalike.extraction import FilePath
from lookalike.features.dictionaries import read_dictionary
from lookalike.io.corpus import Corpus
from lookalike.io.options import ReadKwargs, ReadOptions, to_string_list
from lookalike.io.reader import read_corpus


def analyze(
    source: Any,
    *,
    covariates: str | Sequence[str] = (),
    dictionaries: FilePath | Sequence[FilePath] = (),
    topics: int = 0,
    min_people: int | None = None,
    examples: bool = False,
    seed: int = 0,
    **options: Unpack[ReadKwargs],
) -> AnalysisResult:
    """Return the words, phrases and other features that go with each target, given covariates.

    Args:
        source: A labeled corpus, read with `options` as by `read_corpus`; `target` is required.
        covariates: The label columns to control for, written like a `target`.
        dictionaries: LIWC `.dic` files or `term,category,weight` tables to score in addition.
        topics: The number of topics to learn from the corpus.
        min_people: The number of people who must use a feature; by default 0.5%, and at least 5.
        examples: Whether to keep excerpts of the strongest terms, which makes the result private.
        seed: The random seed of the folds, the bootstrap, the topics and the excerpts.
    """
    read_options = ReadOptions.from_kwargs(options, ReadKwargs)
    covariate_names = list(ReadOptions(target=covariates).targets)
    settings = AnalysisSettings(covariate_names, topics, min_people, examples, seed)
    if not read_options.targets:
        cause = "An analysis needs a target"
        raise ParameterError(cause, parameter="target", expected="a column of the labels")
    for name in filter(read_options.targets.__contains__, covariate_names):
        raise ParameterError(
            f"{name} is both a target and a covariate. Remove"
            f" {format_parameter('covariates', name)}, or analyze it in a separate run.",
            parameter="covariates",
            value=name,
        )
    if isinstance(dictionaries, str | os.PathLike):
        dictionaries = [dictionaries]
    scorers = [(p.stem, read_dictionary(p)) for p in dict.fromkeys(map(Path, dictionaries))]
    options["target"] = to_string_list(read_options.target) + to_string_list(covariates)
    return analyze_corpus(_read_variables(source, options, covariate_names), settings, scorers)


def _read_variables(source: Any, options: ReadKwargs, covariate_names: Sequence[str]) -> Corpus:
    """Return the corpus, whose covariates are read as targets. Errors name the right parameter."""
    try:
        return read_corpus(source, **options)
    except LookalikeError as error:
        message = str(error)
        for name in covariate_names:
            for value in (f"{name}:{kind}" for kind in ("number", "category", "ordinal")):
                spellings = (format_parameter(each, value) for each in ("target", "covariates"))
                message = message.replace(*spellings)  # type: ignore[arg-type]
            if getattr(error, "value", None) == name:
                message = message.replace("as a target", "as a covariate")
                message = message.replace(
                    format_parameter("target"), format_parameter("covariates")
                )
        if message == str(error):
            raise
        raise ParameterError(message, parameter="covariates") from None
