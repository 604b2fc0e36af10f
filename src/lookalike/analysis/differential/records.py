"""The settings and per-target results of an analysis, and selections from its effects table."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import polars as pl

from lookalike.analysis.differential.examples import Excerpt
from lookalike.analysis.differential.features import PHRASE, WORD
from lookalike.analysis.differential.incremental import IncrementalTest
from lookalike.core.errors import ParameterError
from lookalike.core.events import format_parameter
from lookalike.features.ngrams import MIN_PERSON_COUNT
from lookalike.io.corpus import Target

FALSE_DISCOVERY_RATE = 0.05
IS_DISCOVERY = pl.col("q_value") < FALSE_DISCOVERY_RATE
IS_TERM = pl.col("kind").is_in([WORD, PHRASE])


@dataclass(frozen=True)
class AnalysisSettings:
    """The arguments of `analyze`, validated. `covariates` are column names."""

    covariates: Sequence[str] = ()
    topics: int = 0
    min_people: int | None = None
    examples: bool = False
    seed: int = 0

    def __post_init__(self) -> None:
        for name, minimum in {"topics": 0, "min_people": MIN_PERSON_COUNT, "seed": 0}.items():
            if (value := getattr(self, name)) is not None and value < minimum:
                cause = f"{format_parameter(name, value)} is too low"
                raise ParameterError(
                    cause, parameter=name, value=value, expected=f"{minimum} or more"
                )


@dataclass(frozen=True)
class TargetAnalysis:
    """The results for one target.

    Attributes:
        effects: One row per class and feature; within a class, by increasing p-value.
        examples: Excerpts by feature name; empty unless requested.
    """

    target: Target
    person_count: int
    effects: pl.DataFrame
    incremental: IncrementalTest
    examples: Mapping[str, Sequence[Excerpt]]

    def count_features(self) -> dict[str, int]:
        """Return the number of tested features of each kind that occurs."""
        kinds = self.effects.unique("feature")["kind"]
        return dict(kinds.value_counts().sort("kind", descending=True).iter_rows())

    def count_discoveries(self) -> int:
        """Return the number of tests that are significant at `FALSE_DISCOVERY_RATE`."""
        return len(self.effects.filter(IS_DISCOVERY))


def select_strongest(effects: pl.DataFrame, count: int) -> pl.DataFrame:
    """Return each class's `count` largest positive and negative effects, in decreasing order."""
    ranks = pl.col("effect").abs().rank("ordinal", descending=True)
    strongest = effects.filter(ranks.over("class", pl.col("effect") > 0) <= count)
    return strongest.sort("class", "effect", descending=[False, True], maintain_order=True)
