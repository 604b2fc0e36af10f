"""Run a differential language analysis on a labeled corpus."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np
import polars as pl
from scipy import stats

from lookalike.analysis.differential.correlation import AdjustedFeatures
from lookalike.analysis.differential.examples import Excerpt, find_excerpt
from lookalike.analysis.differential.features import LanguageFeatures, extract_language_features
from lookalike.analysis.differential.incremental import run_incremental_test
from lookalike.analysis.differential.records import (
    IS_DISCOVERY,
    IS_TERM,
    AnalysisSettings,
    TargetAnalysis,
    select_strongest,
)
from lookalike.analysis.differential.result import AnalysisResult
from lookalike.analysis.differential.sample import Design, Sample, build_design, build_sample
from lookalike.core.errors import ParameterError
from lookalike.core.events import format_parameter, log_warning, track_progress
from lookalike.features.base import FeatureExtractor
from lookalike.io.corpus import Corpus

# By default a feature needs this many people, or this proportion of them if that is more.
_DEFAULT_MIN_PERSON_COUNT, _DEFAULT_MIN_PERSON_PROPORTION = 5, 0.005
_EXAMPLE_TERM_COUNT, _EXAMPLES_PER_TERM = 8, 3


def analyze_corpus(
    corpus: Corpus, settings: AnalysisSettings, dictionaries: Sequence[tuple[str, FeatureExtractor]]
) -> AnalysisResult:
    """Return the analysis of every label of `corpus` that is not a covariate."""
    sample = build_sample(corpus)
    person_count, covariates = len(sample.texts), settings.covariates
    names = [name for name in corpus.labels.columns[1:] if name not in covariates]
    designs = [build_design(sample, name, covariates) for name in names]
    default = max(_DEFAULT_MIN_PERSON_COUNT, round(_DEFAULT_MIN_PERSON_PROPORTION * person_count))
    min_person_count = settings.min_people or default
    settings = replace(settings, min_people=min_person_count)
    features = extract_language_features(
        sample.texts, min_person_count, dictionaries, settings.topics, settings.seed
    )
    targets = []
    with track_progress("Testing features", len(designs)) as advance:
        for design in designs:
            if omitted_count := person_count - len(design.people):
                log_warning(
                    f"{design.target.name}: {omitted_count:,} of {person_count:,} people are left"
                    " out, because the target or a covariate is unknown."
                )
            effects = compute_effects(features, design, min_person_count)
            tfidf = features.tfidf[design.people] if omitted_count else features.tfidf
            incremental = run_incremental_test(design, tfidf, settings.seed)
            examples = dict(_find_examples(sample, features, design, effects, settings))
            effects = effects.drop("row")
            targets.append(
                TargetAnalysis(design.target, len(design.people), effects, incremental, examples)
            )
            advance(1)
    word_counts = sample.texts.word_counts
    sizes = {"authors": sample.id_count, "people": person_count, "words": int(word_counts.sum())}
    sizes["median_words"] = int(np.median(word_counts))
    variables = [sample.variables[name] for name in covariates]
    return AnalysisResult(targets, settings, sizes, variables, [name for name, _ in dictionaries])


def compute_effects(
    features: LanguageFeatures, design: Design, min_person_count: int
) -> pl.DataFrame:
    """Return `TargetAnalysis.effects`, with each feature's `row` in `features`."""
    values, person_count = features.values, len(design.people)
    if person_count < values.shape[1]:
        values = values[:, design.people]
    frequencies = np.diff(values.indptr)
    catalog = features.catalog.with_row_index("row").with_columns(
        author_count=pl.lit(person_count, pl.Int64),
        author_frequency=pl.Series(frequencies, dtype=pl.Int64),
        frequency=pl.when(IS_TERM).then(pl.Series(values.sum(axis=1) / person_count)),
    )
    adjusted = AdjustedFeatures(values, design.basis, frequencies >= min_person_count)
    catalog = catalog.filter(adjusted.is_testable)
    if catalog.is_empty():
        raise ParameterError(
            f"Among the {person_count:,} people with a value for {design.target.name}, no feature"
            f" varies and is used by {min_person_count}. Add texts, or lower"
            f" {format_parameter('min_people')}.",
            parameter="min_people",
            value=min_person_count,
        )
    frames = []
    for class_name, outcome in zip(design.class_names, design.outcomes.T, strict=True):
        frame = catalog.hstack(pl.DataFrame(vars(adjusted.compute_correlations(outcome))))
        frame = frame.sort("p_value", -pl.col("effect").abs(), "feature")
        if class_name is None:
            frame = frame.with_columns(cohens_d=pl.lit(None, pl.Float64))
        frames.append(frame.with_columns(pl.lit(class_name, pl.String).alias("class")))
    effects = pl.concat(frames)
    return effects.with_columns(q_value=stats.false_discovery_control(effects["p_value"]))


def _find_examples(
    sample: Sample,
    features: LanguageFeatures,
    design: Design,
    effects: pl.DataFrame,
    settings: AnalysisSettings,
) -> Iterator[tuple[str, list[Excerpt]]]:
    """Yield the strongest discovered terms with excerpts of random people, if they are enabled."""
    if not settings.examples:
        return
    rng = np.random.default_rng(settings.seed)
    strongest = select_strongest(effects.filter(IS_TERM & IS_DISCOVERY), _EXAMPLE_TERM_COUNT)
    for feature, row in strongest.select("feature", "row").unique(maintain_order=True).iter_rows():
        people = rng.permutation(np.intersect1d(features.values[[row]].indices, design.people))
        term = feature.removeprefix("term:")
        yield feature, [find_excerpt(sample.texts, p, term) for p in people[:_EXAMPLES_PER_TERM]]
