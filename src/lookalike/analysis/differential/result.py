"""The result of `lookalike.analyze`."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import polars as pl

from lookalike.analysis.differential.description import describe_analysis, summarize_target
from lookalike.analysis.differential.records import (
    IS_DISCOVERY,
    AnalysisSettings,
    TargetAnalysis,
    select_strongest,
)
from lookalike.analysis.rendering.pages import PAGE_LAYOUT
from lookalike.analysis.rendering.text import format_table
from lookalike.analysis.result import Result
from lookalike.core.formatting import format_interval, format_number, format_p_value
from lookalike.io.corpus import Target

_COLUMNS = ("class", "feature", "effect", "low", "high", "p_value", "q_value", "author_count")
_EXTRA_COLUMNS = ("cohens_d", "author_frequency", "frequency", "kind")
_PREVIEW_FEATURE_COUNT, _MAX_PREVIEW_ROW_COUNT = 5, 60


@dataclass(frozen=True, repr=False, eq=False)
class AnalysisResult(Result):
    """The features that go with each target.

    Attributes:
        sizes: The counts `authors` (ids), `people`, `words` and `median_words` (per person).
    """

    targets: Sequence[TargetAnalysis]
    settings: AnalysisSettings
    sizes: Mapping[str, int]
    covariates: Sequence[Target]
    dictionary_names: Sequence[str]

    @property
    def is_report_private(self) -> bool:
        """Whether the report has excerpts."""
        return self.settings.examples

    def table(self) -> pl.DataFrame:
        """Return one row per target, class and feature; `cohens_d` only if some target has it."""
        table = pl.concat(
            each.effects.select(
                pl.lit(each.target.name).alias("target"), *_COLUMNS, *_EXTRA_COLUMNS
            )
            for each in self.targets
        )
        return table if table["cohens_d"].count() else table.drop("cohens_d")

    def incremental_table(self) -> pl.DataFrame:
        """Return the out-of-fold R² of `covariates`, `language` and `both`, and the `gain`."""
        return pl.DataFrame(
            {"target": each.target.name, "model": model, **estimate}  # type: ignore[dict-item]
            for each in self.targets
            for model, estimate in each.incremental.items()
        ).drop("baseline")

    def to_dict(self) -> dict[str, Any]:
        """Return the sizes, settings, per-target summaries, `effects` and methods paragraph."""
        targets = {
            each.target.name: {
                "kind": each.target.kind,
                "people": each.person_count,
                "features": each.count_features(),
                "discoveries": each.count_discoveries(),
                "incremental": each.incremental,
                **({"examples": each.examples} if self.settings.examples else {}),
            }
            for each in self.targets
        }
        settings = vars(self.settings) | {"dictionaries": list(self.dictionary_names)}
        results = {"targets": targets, "effects": self.table().to_dicts()}
        return {
            "version": 1,
            **self.sizes,
            **settings,
            **results,
            "methods": self.methods.to_dict(),
        }

    def to_html(self, layout: str = PAGE_LAYOUT) -> str:
        """Return the word clouds, plots and tables, which name no author."""
        from lookalike.analysis.differential.report import render_report

        return render_report(self, layout)

    def describe_methods(self) -> list[str]:
        """Return the sentences on the data, the features, the tests and their results."""
        return describe_analysis(
            self.targets, self.settings, self.sizes, self.covariates, self.dictionary_names
        )

    def summarize_targets(self) -> str:
        """Return a line per target, with its number of discoveries and its incremental test."""
        return "\n".join(summarize_target(each, bool(self.covariates)) for each in self.targets)

    def format_strongest(self) -> str:
        """Return a text table of the strongest discoveries in each direction; "" if none."""
        rows = [
            {
                "target": each.target.name,
                "class": row["class"] or "",
                "feature": row["feature"],
                "effect": format_number(row["effect"], 1).rjust(6),
                "95% interval": format_interval(row | {"value": 1}),
                "q_value": format_p_value(row["q_value"]),
            }
            for each in self.targets
            for row in select_strongest(each.effects.filter(IS_DISCOVERY), _PREVIEW_FEATURE_COUNT)
            .head(_MAX_PREVIEW_ROW_COUNT)
            .iter_rows(named=True)
        ]
        return format_table(pl.DataFrame(rows)) if rows else ""

    def __repr__(self) -> str:
        return f"{self.format_strongest()}\n\n{self.summarize_targets()}".lstrip()
