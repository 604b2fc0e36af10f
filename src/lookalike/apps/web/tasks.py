"""The tasks. Each passes a form's values to the Python API that the command calls."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from functools import cache
from typing import Any

import polars as pl

import lookalike
from lookalike.analysis.explanation.result import MAX_REPORT_TEXTS
from lookalike.analysis.methods.models import find_used_models
from lookalike.analysis.reliability import Reliability
from lookalike.analysis.rendering.pages import EMBEDDED_LAYOUT
from lookalike.analysis.result import Result
from lookalike.apps.web import forms
from lookalike.apps.web.fields import Field, format_targets
from lookalike.apps.web.profile_table import ProfileTable
from lookalike.apps.web.records import Dataset, Outcome
from lookalike.apps.web.uploads import validate_author_count
from lookalike.apps.web.workspace import Workspace
from lookalike.core.errors import ParameterError
from lookalike.core.events import log_warning
from lookalike.features.embeddings import DEFAULT_ENCODER
from lookalike.io.corpus import infer_targets
from lookalike.io.options import ReadOptions
from lookalike.io.profile_schema import PREDICTED_STATUSES
from lookalike.io.reader import read_batches
from lookalike.profiler import Profiler

MAX_EXPLAINED_AUTHOR_COUNT = 10_000
_GROUPING_OPTIONS = ("by", "period", "date_column", "date_order")
_LABEL_OPTIONS = ("missing", "allow_outliers", "person_column")


@dataclass(frozen=True)
class TaskInput:
    """A submitted form. In `values`, `model` is a ModelEntry, `test` a Dataset, and files paths."""

    dataset: Dataset
    values: Mapping[str, Any]

    @property
    def profiler(self) -> Profiler:
        includes_non_personal = self.values.get("include_non_personal", False)
        return self.values["model"].profiler.with_non_personal(includes_non_personal)

    def select_values(self, *names: str) -> dict[str, Any]:
        """Return the values among `names` that were given."""
        return {name: self.values[name] for name in names if name in self.values}

    def build_options(self, *names: str) -> dict[str, Any]:
        """Return the dataset's read options, with the given values among `names`."""
        return {**self.dataset.options, **self.select_values(*names)}

    def build_label_options(self, *names: str) -> dict[str, Any]:
        """Return `build_options` with the labels table, the targets and their parsing options."""
        targets = format_targets(self.values.get("target", {}))
        labels = {"labels": self.dataset.labels_path, "target": targets}
        return self.build_options(*_LABEL_OPTIONS, *names) | labels

    def build_grouping_options(self, *names: str) -> dict[str, Any]:
        """Return `build_options` with the groups, and the labels table if it has their columns."""
        options = self.build_options(*_GROUPING_OPTIONS, *names)
        columns = {*options.get("by", ()), options.get("weight_column")}
        if columns & set(self.dataset.inspection.label_columns):
            options["labels"] = self.dataset.labels_path
        return options

    def create_profiler(self) -> Profiler:
        """Return an untrained profiler with the form's method and settings."""
        settings = {key.partition(".")[2]: v for key, v in self.values.items() if "." in key}
        options = self.select_values("method", "lookalike", "seed", "allow_missing_lexicons")
        encoder = DEFAULT_ENCODER if self.values.get("encoder") else None
        return Profiler(settings=settings, encoder=encoder, **options)


def predict_table(profiler: Profiler, source: Any, options: Mapping[str, Any]) -> pl.DataFrame:
    """Return all profiles, or raise TooLargeError as soon as there are too many authors."""
    tables = []
    for table in profiler.predict_batches(source, **options):
        tables.append(table)
        validate_author_count(sum(map(len, tables)))
    return pl.concat(tables)


def run_predict(task: TaskInput) -> Outcome:
    """Return the profiles."""
    profiler = task.profiler
    profiles = predict_table(profiler, task.dataset.source, task.build_options("keep"))
    languages = profiles["language"].filter(profiles["status"].is_in(PREDICTED_STATUSES))
    return Outcome(
        {"profiles": lambda: profiles},
        profiles=ProfileTable(profiles, profiler.router, task.values.get("keep", [])),
        models=find_used_models(profiler.router, languages.unique()) if len(languages) else (),
    )


def run_explain(task: TaskInput) -> Outcome:
    """Return the explanations of the chosen authors, or of all."""
    summary, authors = task.dataset.inspection.summary, task.values.get("author", ())
    assert summary
    if (len(authors) or summary.statistics.author_count) > MAX_EXPLAINED_AUTHOR_COUNT:
        cause = f"The web interface explains up to {MAX_EXPLAINED_AUTHOR_COUNT:,} authors at once"
        raise ParameterError(cause, parameter="author", expected="the ids that you need")
    shaded, options = max(MAX_REPORT_TEXTS, len(authors)), task.build_options("author", "top")
    result = task.profiler.explain(task.dataset.source, shaded=shaded, **options)
    return _build_outcome(result, {"contributions": result.table})


def run_audience(task: TaskInput) -> Outcome:
    """Return the audience's estimates, its groups' differences, and its authors' profiles."""
    names = ("weight_column", "labeled_sample", "assume", "missing", "allow_outliers")
    result = task.profiler.audience(task.dataset.source, **task.build_grouping_options(*names))
    tables = {"estimates": result.table}
    tables |= {"differences": result.differences} if len(result.groups) > 1 else {}
    tables["profiles"] = cache(lambda: _predict_with_groups(task))
    return replace(_build_outcome(result, tables), models=result.models)


def _predict_with_groups(task: TaskInput) -> pl.DataFrame:
    """Return the profiles with the grouping columns: one row per author and group."""
    source, options = task.dataset.source, task.build_grouping_options()
    profiles = predict_table(task.profiler, source, task.dataset.options)
    if "by" not in options:
        return profiles
    read_options = ReadOptions(
        **task.build_options("by"), labels=options.get("labels"), skips_default_targets=True
    )
    groups = pl.concat(
        batch.documents.drop("text").unique(maintain_order=True)
        for batch in read_batches(source, read_options)
    )
    return profiles.join(groups, "author", "left", suffix="_group", maintain_order="left_right")


def run_sample(task: TaskInput) -> Outcome:
    """Return a random sample of authors to label."""
    options = task.build_grouping_options("size", "seed")
    sample = task.profiler.draw_sample(task.dataset.source, **options)
    return Outcome({"sample": lambda: sample})


def run_train(task: TaskInput) -> Profiler:
    """Return the trained profiler."""
    return task.create_profiler().fit(task.dataset.source, **task.build_label_options())


def run_evaluate(task: TaskInput) -> Outcome:
    """Return the metrics and the profiles of the chosen evaluation."""
    source, options = task.dataset.source, task.build_label_options("by", "folds")
    if "model" in task.values:
        if task.values["model"].origin == f"trained on {task.dataset.name}":
            log_warning("The model was trained on this data, so these metrics are too high.")
        result = lookalike.evaluate(
            source, model=task.profiler, seed=task.values["seed"], **options
        )
    elif test := task.values.get("test"):
        # Each corpus is read with its own options.
        corpus = lookalike.read_corpus(source, **task.build_label_options())
        test_options = replace(task, dataset=test).build_label_options("by")
        test_options.pop("person_column", None)
        test_corpus = lookalike.read_corpus(test.source, **test_options)
        options = task.select_values("by", "allow_outliers")
        result = lookalike.evaluate(corpus, task.create_profiler(), test=test_corpus, **options)
    else:
        result = lookalike.evaluate(source, task.create_profiler(), **options)
    scores, verdicts = result.scores[result.schemes[0]]["targets"], []
    for target in infer_targets(result.sample.labels):
        if estimate := scores.get(target.name, {}).get("mae" if target.is_numeric else "accuracy"):
            is_weak = target.name in result.find_weak_targets()
            reliability = Reliability(
                target, estimate["value"], estimate["baseline"], None, is_weak
            )
            who = "unseen authors" if "folds" in task.values else "the test authors"
            verdicts.append(f"{target.name}: {reliability.format_sentence(who=who)}")
    tables = {"metrics": result.table, "profiles": lambda: result.profiles}
    return replace(_build_outcome(result, tables), verdicts=verdicts)


def run_analyze(task: TaskInput) -> Outcome:
    """Return the features that go with each target."""
    names = ("dictionaries", "topics", "min_people", "examples", "seed")
    covariates = format_targets(task.values.get("covariates", {}))
    options = task.build_label_options(*names)
    result = lookalike.analyze(task.dataset.source, covariates=covariates, **options)
    tables = {"effects": result.table, "variance explained": result.incremental_table}
    return replace(_build_outcome(result, tables), verdicts=result.summarize_targets().splitlines())


def _build_outcome(result: Result, tables: Mapping[str, Callable[[], pl.DataFrame]]) -> Outcome:
    """Return the outcome that shows and offers the report of `result`."""
    return Outcome(tables, result, result.to_html(EMBEDDED_LAYOUT))


@dataclass(frozen=True)
class Task:
    """A page with a form. `needs_labels` tasks train, and share one queue."""

    title: str
    description: str
    button_label: str
    result_name: str
    list_fields: Callable[[Workspace, Dataset], list[Field]]
    run: Callable[[TaskInput], Outcome | Profiler]
    needs_labels: bool = False


TASKS = {
    "predict": Task(
        "Predict",
        "Estimate each author's traits from their text.",
        "Predict",
        "Profiles",
        forms.list_predict_fields,
        run_predict,
    ),
    "explain": Task(
        "Explain",
        "See which words and habits led to each prediction.",
        "Explain",
        "Explanation",
        forms.list_explain_fields,
        run_explain,
    ),
    "audience": Task(
        "Audience",
        "Estimate the composition of the authors as a whole, by group or over time.",
        "Estimate",
        "Audience",
        forms.list_audience_fields,
        run_audience,
    ),
    "sample": Task(
        "Draw a sample",
        "Choose random authors to label. Their true labels make an audience estimate unbiased.",
        "Draw the sample",
        "Sample to label",
        forms.list_sample_fields,
        run_sample,
    ),
    "train": Task(
        "Train",
        "Learn your own labels, and get a model that predicts them for other authors.",
        "Train the model",
        "Model",
        forms.list_train_fields,
        run_train,
        needs_labels=True,
    ),
    "evaluate": Task(
        "Evaluate",
        "Measure how accurately labels are predicted for unseen authors.",
        "Evaluate",
        "Evaluation",
        forms.list_evaluate_fields,
        run_evaluate,
        needs_labels=True,
    ),
    "analyze": Task(
        "Analyze",
        "Find the words, phrases and topics that go with a label.",
        "Analyze",
        "Language analysis",
        forms.list_analyze_fields,
        run_analyze,
        needs_labels=True,
    ),
}
