"""The result of an evaluation: predictions, their labels, and the resulting metrics."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import polars as pl

from lookalike.analysis.evaluation.age_alignment import align_ages
from lookalike.analysis.evaluation.description import describe_evaluation
from lookalike.analysis.evaluation.scoring import (
    build_score_table,
    group_metrics_by_target,
    score_predictions,
    select_distinct_scores,
)
from lookalike.analysis.rendering.pages import NOTEBOOK_LAYOUT, PAGE_LAYOUT, render_template
from lookalike.analysis.rendering.text import format_table
from lookalike.analysis.result import Result
from lookalike.core.errors import LookalikeError, ParameterError
from lookalike.core.events import format_parameter, log_warning
from lookalike.core.formatting import format_estimate, format_number
from lookalike.io.corpus import Corpus
from lookalike.io.profile_schema import UNPREDICTED_STATUSES, validate_column_names
from lookalike.models.base import TrainingData
from lookalike.models.model import Model, is_better_than_baseline
from lookalike.models.prediction import PredictionBatch

NEW_PEOPLE, RANDOM_SPLIT, TEST = "new_people", "random_split", "test"
MAX_GROUP_COUNT = 200


@dataclass(frozen=True)
class EvaluationSample:
    """Labeled authors and their predictions under each scheme, aligned by row."""

    batches: Mapping[str, PredictionBatch]
    labels: pl.DataFrame
    person_ids: np.ndarray

    def take(self, indices: np.ndarray) -> "EvaluationSample":
        """Return the authors at these row indices."""
        batches = {scheme: batch.take(indices) for scheme, batch in self.batches.items()}
        return EvaluationSample(batches, self.labels[indices], self.person_ids[indices])

    def compute_scores(self, seed: int) -> dict[str, Any]:
        """Return the counts `authors` and `people`, and a score per scheme."""
        scores = {
            scheme: score_predictions(batch, self.labels, self.person_ids, seed)
            for scheme, batch in self.batches.items()
        }
        return {"authors": len(self.labels), "people": len(np.unique(self.person_ids)), **scores}


@dataclass(frozen=True, repr=False, eq=False)
class EvaluationResult(Result):
    """The performance of a method or a model on unseen authors.

    Attributes:
        profiles: One row per author, in corpus order, under the first scheme.
        scores: `authors`, `people`, and a score per scheme.
        groups: The same entries for each `group` value of the column `by`.
        metadata: `method`, `settings`, `seed`, and either `folds` or `trained_on`.
        method_descriptions: `Method.describe()` of each fold's model, or of the one model.
        training_data: The tokenized corpus of a cross-validation.
        models: The models that predicted a test corpus.
    """

    profiles: pl.DataFrame
    scores: Mapping[str, Any]
    by: str | None
    groups: Sequence[Mapping[str, Any]]
    metadata: Mapping[str, Any]
    sample: EvaluationSample
    method_descriptions: Sequence[Mapping[str, Any]]
    training_data: TrainingData | None
    models: Sequence[Model] = ()

    @property
    def schemes(self) -> list[str]:
        """`new_people` and `random_split`, or `test`. The first is the one to report."""
        return list(self.sample.batches)

    @property
    def distinct_schemes(self) -> list[str]:
        """The schemes to display: only the first, if both have the same metrics."""
        return list(select_distinct_scores({name: self.scores[name] for name in self.schemes}))

    @property
    def conclusion(self) -> str:
        """One sentence on which metrics apply to unseen authors."""
        author_count, person_count = self.scores["authors"], self.scores["people"]
        if TEST in self.scores:
            return self.describe_matched_authors() or (
                f"One model was scored on {author_count:,} test authors, without cross-validation."
            )
        if author_count == person_count:
            return (
                "Nobody was found under more than one id, so a random split tests on new people"
                " too, and the two sets of metrics are the same."
            )
        return (
            f"The {author_count:,} ids belong to {person_count:,} people, so a random split tests"
            " on people who are in the training set under another id, and only the metrics for new"
            " people hold for unseen people."
        )

    def to_dict(self) -> dict[str, Any]:
        """Return the scores, groups and metadata as JSON values."""
        breakdown = {"by": self.by, "groups": list(self.groups)} if self.by else {}
        texts = {"note": self.conclusion, "methods": self.methods.to_dict()}
        return {"version": 1, **self.scores, **breakdown, **self.metadata, **texts}

    def describe_methods(self) -> list[str]:
        """Return the sentences on the method, the validation and the metrics."""
        return describe_evaluation(self)

    def describe_matched_authors(self) -> str:
        """Return a sentence on the test authors who resemble training authors; "" if none do."""
        weights = self.sample.batches[TEST].lookalike_weight
        if weights is None or not (match_count := int((weights > 0.5).sum())):
            return ""
        return (
            f"The model matched {match_count:,} of the {self.scores['authors']:,} test authors to"
            " people in its training set, so these metrics may not hold for unseen people."
        )

    def table(self, schemes: Sequence[str] = ()) -> pl.DataFrame:
        """Return one row per metric and scheme, by default for all schemes.

        With `by`, `group` is null in the rows for all authors. Only those have per-class metrics,
        which come last.
        """
        groups = [(None, self.scores), *((group["group"] or "", group) for group in self.groups)]
        table = pl.concat(
            build_score_table(scores[scheme], per_class=name is None).select(
                pl.lit(name, pl.String).alias("group"),
                pl.lit(scores["authors"], pl.Int64).alias("authors"),
                pl.lit(scheme).alias("tested_on"),
                pl.all(),
            )
            for name, scores in groups
            for scheme in schemes or self.schemes
        ).sort(pl.col("metric").str.contains(":"), maintain_order=True)
        return table if self.by else table.drop("group", "authors")

    def to_html(self, layout: str = PAGE_LAYOUT) -> str:
        """Return the report, which names no author. The notebook layout omits the charts."""
        values = {
            "layout": layout,
            "evaluation": self,
            "methods": self.methods,
            "group_metrics": group_metrics_by_target,
        }
        if layout == NOTEBOOK_LAYOUT:
            return render_template("evaluation_fragment.html", **values)
        from lookalike.analysis.evaluation.report import build_report_context

        return render_template("evaluation.html", **values, **build_report_context(self))

    def find_weak_targets(self) -> list[str]:
        """Return the targets that do not clearly beat their baseline under the first scheme."""
        targets = self.scores[self.schemes[0]]["targets"]
        return [name for name, metrics in targets.items() if not is_better_than_baseline(metrics)]

    def __repr__(self) -> str:
        metrics = pivot_metrics(self.table(self.distinct_schemes))
        return f"{format_table(metrics)}\n\n{self.conclusion}"


def build_evaluation_result(
    batches: Mapping[str, PredictionBatch],
    corpus: Corpus,
    person_ids: np.ndarray,
    method_descriptions: Sequence[Mapping[str, Any]],
    metadata: Mapping[str, Any],
    training_data: TrainingData | None = None,
) -> EvaluationResult:
    """Score each scheme's batch, which has one row per author of corpus, with metadata's seed."""
    first_batch, kept = next(iter(batches.values())), corpus.kept.get_columns()[1:]
    validate_column_names(first_batch.targets, (column.name for column in kept))
    batches, labels, seed = dict(batches), corpus.labels, metadata["seed"]
    if TEST in batches:
        batches[TEST], labels = align_ages(first_batch, labels)
    is_labeled = labels.select(pl.any_horizontal(False, pl.exclude("author").is_not_null()))
    indices = is_labeled.to_series().arg_true().to_numpy()
    if not len(indices):
        raise LookalikeError("No author has a label that the model predicts. Check the labels.")
    sample = EvaluationSample(batches, labels, person_ids).take(indices)
    _check_prediction_statuses(first_batch.statuses[indices])
    groups = [
        {"group": group, **sample.take(members).compute_scores(seed)}
        for group, members in find_group_members(corpus, sample.labels).items()
    ]
    profiles, scores = first_batch.to_table().hstack(kept), sample.compute_scores(seed)
    by = next(iter(corpus.documents.columns[2:]), None)
    return EvaluationResult(
        profiles, scores, by, groups, metadata, sample, method_descriptions, training_data
    )


def _check_prediction_statuses(statuses: pl.Series) -> None:
    """Warn if some labeled authors have no prediction; raise LookalikeError if none has one."""
    counts = [int((statuses == status).sum()) for status in UNPREDICTED_STATUSES]
    empty_count, other_count, non_personal_count = counts
    causes = (
        f"{empty_count:,} have no text, and {other_count:,} write a language that the model is not"
        " for"
    )
    if non_personal_count:
        causes += (
            f"; {non_personal_count:,} do not look like a person's own writing (see"
            f" {format_parameter('include_non_personal', True)})"
        )
    if sum(counts) == len(statuses):
        raise LookalikeError(
            f"No labelled author got a prediction: {causes}. Check the model, or state their"
            f" language with {format_parameter('lang')}."
        )
    if any(counts):
        log_warning(f"Of the labelled authors, {causes}. They count as incorrectly predicted.")


def find_group_members(corpus: Corpus, authors: pl.DataFrame) -> dict[str | None, np.ndarray]:
    """Return the row indices of authors by value of the corpus's `by` column, if it has one."""
    if corpus.documents.width == 2:
        return {}
    memberships = corpus.documents.select("author", group=pl.nth(2)).unique()
    if "group" in corpus.authors:
        textless = corpus.authors.filter(pl.col("documents") == 0)
        memberships = pl.concat([memberships, textless.select("author", "group")])
    members = authors.select("author").with_row_index().join(memberships, on="author", how="left")
    groups = members.group_by("group").agg(pl.col("index").sort())
    if len(groups) > MAX_GROUP_COUNT:
        by = corpus.documents.columns[2]
        raise ParameterError(
            f"{format_parameter('by', by)} makes {len(groups):,} groups, and the limit is"
            f" {MAX_GROUP_COUNT}. Choose a column with fewer values.",
            parameter="by",
            value=by,
        )
    groups = groups.sort(pl.col("group").cast(pl.Float64, strict=False), "group", nulls_last=True)
    return {group: np.array(indices) for group, indices in groups.iter_rows()}


def pivot_metrics(table: pl.DataFrame) -> pl.DataFrame:
    """Format `EvaluationResult.table()` for display, with one column per scheme."""
    rows: dict[tuple, dict[str, str]] = {}
    for estimate in table.iter_rows(named=True):
        keys = {name: estimate[name] for name in ("target", "metric")}
        if "group" in estimate:
            group = "(everybody)" if estimate["group"] is None else estimate["group"] or "(none)"
            keys = {"group": f"{group}: {estimate['authors']:,}", **keys}
        row = rows.setdefault(tuple(keys.values()), keys)
        row[estimate["tested_on"]] = format_estimate(estimate)
        row.pop("baseline", None)  # Reinserted, so that it stays the last column.
        row["baseline"] = format_number(estimate["baseline"], estimate["value"])
    return pl.DataFrame(list(rows.values())).fill_null("")
