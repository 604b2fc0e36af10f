"""The result of `Profiler.audience`."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

import polars as pl

from lookalike.analysis.methods.models import describe_model
from lookalike.analysis.quantification import notes, tables
from lookalike.analysis.quantification.methods import describe_estimation
from lookalike.analysis.quantification.options import AudienceOptions
from lookalike.analysis.quantification.records import Group, select_pairs
from lookalike.analysis.rendering.pages import EMBEDDED_LAYOUT, PAGE_LAYOUT, render_template
from lookalike.analysis.rendering.text import format_table
from lookalike.analysis.result import Result
from lookalike.core.formatting import format_count
from lookalike.io.corpus import Target
from lookalike.models.model import Model

_MAX_DISPLAYED_GROUPS, _MAX_EMBEDDED_GROUPS = 30, 1_000
_MAX_DISPLAYED_DIFFERENCES = 60


@dataclass(frozen=True, repr=False)
class AudienceResult(Result):
    """Estimates for the groups that `options` define: by period, and then largest first.

    Attributes:
        is_training_set: Whether the input consists largely of the model's training authors.
        unweighted_count: The number of authors who are left out for lack of a weight.
        models: The models that made the predictions.
    """

    groups: list[Group]
    targets: Sequence[Target]
    options: AudienceOptions = field(default_factory=AudienceOptions)
    is_training_set: bool = False
    unweighted_count: int = 0
    models: Sequence[Model] = field(default=(), compare=False)

    @property
    def by(self) -> str | list[str] | None:
        """The grouping column, a list of several, or None."""
        names = list(self.options.by)
        return names if len(names) > 1 else next(iter(names), None)

    @property
    def legend(self) -> str:
        """What the estimates, their intervals and the raw values are."""
        return notes.describe_estimates(self.groups)

    def to_dict(self) -> dict[str, Any]:
        """Return the groups, their differences and the methods paragraph as JSON values."""
        return {
            "version": 1,
            "by": self.by,
            "period": self.options.period,
            "weight_column": self.options.weight_column,
            "assume": self.options.assume,
            "is_training_set": self.is_training_set,
            "groups": self.groups,
            "differences": self.differences().to_dicts(),
            "methods": self.methods.to_dict(),
        }

    def table(self) -> pl.DataFrame:
        """Return one row per group, target and class."""
        options = self.options
        has_key_columns = options.period or len(options.by) > 1
        return tables.build_estimate_table(
            self.groups, options.key_names if has_key_columns else ()
        )

    def differences(self) -> pl.DataFrame:
        """Return one row per pair of groups, target and class, with a 95% interval."""
        return tables.build_difference_table(select_pairs(self.groups, bool(self.options.period)))

    def list_notes(self) -> list[str]:
        """Return sentences on what limits the estimates, and on how to narrow them."""
        sentences = [notes.TRAINING_SET_NOTE] * self.is_training_set
        sentences += notes.describe_unpredicted_authors(self.groups)
        if self.unweighted_count:
            count, column = (
                format_count(self.unweighted_count, "author"),
                self.options.weight_column,
            )
            sentences.append(f"In no estimate, for lack of a weight in {column!r}: {count}.")
        for target in self.targets:
            sentences += notes.describe_target_limits(self.groups, target.name)
            sentences += notes.describe_further_labels(self.groups, target.name)
        return sentences

    def describe_methods(self) -> list[str]:
        """Return the sentences on the groups, the estimators and the models."""
        sentences = [*describe_estimation(self.groups, self.options)]
        sentences += notes.describe_unpredicted_authors(self.groups)
        return sentences + [text for model in self.models for text in describe_model(model)]

    def to_html(self, layout: str = PAGE_LAYOUT) -> str:
        """Return the charts and the tables. Only a full page's table has every group."""
        from lookalike.analysis.quantification import charts

        period, largest = self.options.period, self._select_largest_groups()
        limits = {PAGE_LAYOUT: len(self.groups), EMBEDDED_LAYOUT: _MAX_EMBEDDED_GROUPS}
        listed = self._select_largest_groups(limits.get(layout, _MAX_DISPLAYED_GROUPS))
        differences = tables.format_differences(self.differences(), self.targets)
        return render_template(
            "audience.html",
            layout=layout,
            result=self,
            methods=self.methods,
            charts=charts.draw_period_charts(self.groups, self.targets, period)
            if period
            else charts.draw_group_charts(largest, self.targets),
            estimates=tables.format_estimates(listed, self.targets),
            listed_count=len(listed),
            max_series_count=charts.MAX_SERIES_COUNT,
            is_chart_truncated=len(largest) < len(self.groups),
            differences=differences.head(_MAX_DISPLAYED_DIFFERENCES),
            difference_count=len(differences),
        )

    def __repr__(self) -> str:
        largest, sentences = self._select_largest_groups(), [*self.list_notes(), self.legend]
        if hidden_count := len(self.groups) - len(largest):
            sentences.insert(0, f"{hidden_count:,} smaller groups are not shown; table() has them.")
        table = tables.format_estimates(largest, self.targets)
        return "\n".join([format_table(table), "", *sentences])

    def _select_largest_groups(self, count: int = _MAX_DISPLAYED_GROUPS) -> list[Group]:
        """Return the `count` largest groups, in their order in `groups`."""
        indices = sorted(range(len(self.groups)), key=lambda index: -self.groups[index]["authors"])
        return [self.groups[index] for index in sorted(indices[:count])]
