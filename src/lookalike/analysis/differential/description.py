"""An analysis in words: one line per target, and the sentences of its methods paragraph."""

from collections.abc import Mapping, Sequence
from typing import Any

from lookalike.analysis.differential import features
from lookalike.analysis.differential.records import (
    FALSE_DISCOVERY_RATE,
    AnalysisSettings,
    TargetAnalysis,
)
from lookalike.analysis.differential.sample import is_nominal
from lookalike.analysis.differential.terms import MIN_PMI_BITS
from lookalike.analysis.evaluation.metrics import REPLICATE_COUNT
from lookalike.analysis.methods.references import cite
from lookalike.core.formatting import format_count, format_list
from lookalike.io.corpus import Target
from lookalike.models.cross_validation import FOLD_COUNT

_KIND_NOUNS = {
    features.WORD: "word",
    features.PHRASE: "phrase",
    features.STYLE: "style feature",
    features.DICTIONARY: "dictionary score",
    features.TOPIC: "topic",
}


def summarize_target(analysis: TargetAnalysis, has_covariates: bool) -> str:
    """Return two sentences: the target's number of discoveries, and its incremental test."""
    text = {name: _format_r2(estimate) for name, estimate in analysis.incremental.items()}
    performance = f"{text['language']} with language"
    if has_covariates:
        performance = (
            f"{text['covariates']} with the covariates, {performance} and {text['both']} with both,"
            f" a gain of {text['gain']}"
        )
    return (
        f"For {analysis.target.name} ({analysis.person_count:,} people),"
        f" {analysis.count_discoveries():,} of {len(analysis.effects):,} tests had"
        f" q < {FALSE_DISCOVERY_RATE}. Out-of-fold R² was {performance}."
    )


def _format_r2(estimate: Any) -> str:
    """Return a `MetricEstimate` with its interval, to three decimals."""
    return "{value:z.3f} ({low:z.3f} to {high:z.3f})".format_map(estimate)


def describe_analysis(
    targets: Sequence[TargetAnalysis],
    settings: AnalysisSettings,
    sizes: Mapping[str, int],
    covariates: Sequence[Target],
    dictionary_names: Sequence[str],
) -> list[str]:
    """Return the sentences of the methods paragraph, for the fields of an `AnalysisResult`."""
    pooled = f", pooled from {sizes['authors']:,} ids" if sizes["authors"] > sizes["people"] else ""
    counts = max((each.count_features() for each in targets), key=lambda c: sum(c.values()))
    kinds = [
        format_count(counts[kind], noun) for kind, noun in _KIND_NOUNS.items() if kind in counts
    ]
    sentences = [
        f"We ran a differential language analysis {cite('schwartz2013')} on {sizes['words']:,}"
        f" words by {sizes['people']:,} people{pooled} (median {sizes['median_words']:,} words"
        " each).",
        f"The features were {format_list(kinds)}, each used by at least {settings.min_people}"
        " people; word and phrase counts were divided by the person's word count.",
    ]
    if features.PHRASE in counts:
        sentences.append(
            "Phrases of two or three words needed a pointwise mutual information"
            f" {cite('church1990')} of {MIN_PMI_BITS} bits per word after the first."
        )
    if dictionary_names:
        sentences.append(f"The dictionary scores came from {format_list(dictionary_names)}.")
    if settings.topics:
        sentences.append(
            f"Topics were learned by non-negative matrix factorization {cite('lee1999')} in"
            f" scikit-learn {cite('pedregosa2011')}."
        )
    names = format_list(
        [_describe_variable(each.target, "each against the rest") for each in targets]
    )
    effect = f"Pearson correlation with {names}"
    if covariates:
        controls = format_list([_describe_variable(each, "dummy-coded") for each in covariates])
        effect = f"partial correlation with {names}, controlling for {controls}"
    stratified = ", stratified by the covariates" if covariates else ""
    both = ", of least squares on the covariates, and of both" if covariates else ""
    return [
        *sentences,
        f"A feature's effect was its {effect}.",
        "Two-sided p-values came from a saddlepoint approximation to the resampling distribution"
        f" of the residuals{stratified} {cite('bi2020')}, or from the t-test where that gave"
        " p > 0.1, and were adjusted for the false discovery rate within each target"
        f" {cite('benjamini1995')}.",
        f"We measured the R² of ridge regression on the words' tf-idf{both} in {FOLD_COUNT}-fold"
        f" cross-validation (seed {settings.seed}); parentheses give 95% intervals from"
        f" {REPLICATE_COUNT:,} bootstrap resamples of people {cite('efron1993')}.",
        *(summarize_target(each, bool(covariates)) for each in targets),
    ]


def _describe_variable(variable: Target, multiclass_coding: str) -> str:
    """Return the name of `variable`, with its coding unless it is numeric."""
    classes = variable.classes
    if variable.is_numeric:
        return variable.name
    if not is_nominal(variable):
        return f"{variable.name} ({len(classes)} ordered levels, equally spaced)"
    if len(classes) == 2:
        return f"{variable.name} ({classes[1]} against {classes[0]})"
    return f"{variable.name} ({len(classes)} classes, {multiclass_coding})"
