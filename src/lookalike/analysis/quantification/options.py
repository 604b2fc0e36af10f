"""The options of an audience estimate."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

from lookalike.core.errors import ParameterError
from lookalike.core.events import format_parameter, log_warning
from lookalike.io.dates import DATE_ORDERS, PERIODS
from lookalike.io.options import ReadKwargs, ReadOptions

TOPIC_SHIFT, LABEL_SHIFT = "topic-shift", "label-shift"
ASSUMPTIONS = (TOPIC_SHIFT, LABEL_SHIFT)
_DEFAULT_DATE_COLUMN = "date"


@dataclass(frozen=True)
class AudienceOptions:
    """The validated arguments of `Profiler.audience` that define the groups and the estimator."""

    by: Sequence[str] = ()
    period: str | None = None
    date_column: str | None = None
    date_order: str | None = None
    weight_column: str | None = None
    assume: str = TOPIC_SHIFT

    def __post_init__(self) -> None:
        allowed = {"period": PERIODS, "date_order": DATE_ORDERS, "assume": ASSUMPTIONS}
        for name, choices in allowed.items():
            if (value := getattr(self, name)) not in (None, *choices):
                cause = f"{format_parameter(name, value)} is not valid"
                raise ParameterError(cause, parameter=name, value=value, choices=choices)
        for name in ("date_column", "date_order"):
            if getattr(self, name) and not self.period:
                cause = f"{format_parameter(name)} needs a period"
                raise ParameterError(cause, parameter="period", choices=PERIODS)
        if "text" in self.by:
            cause = "Authors cannot be grouped by their text"
            raise ParameterError(cause, parameter="by", value="text", expected="another column")

    @property
    def date_source(self) -> str | None:
        """The column that holds the dates; None without a period."""
        return (self.date_column or _DEFAULT_DATE_COLUMN) if self.period else None

    @property
    def key_names(self) -> list[str]:
        """The name of each value that identifies a group: the `by` columns, then the period."""
        period_name = f"{self.period} of {self.date_source}" if "period" in self.by else "period"
        return [*self.by, period_name] if self.period else list(self.by)

    def build_read_options(self, options: Mapping[str, Any]) -> ReadOptions:
        """Return the read options with the needed columns, and without default targets."""
        read_options = ReadOptions.from_kwargs(options, ReadKwargs, by=self.by)
        if read_options.labels is not None and not (self.key_names or self.weight_column):
            log_warning(
                f"{format_parameter('labels')} supplies only grouping and weight columns, and none"
                f" is requested. Give true labels as {format_parameter('labeled_sample')}."
            )
        return replace(
            read_options,
            date_column=self.date_source,
            weight_column=self.weight_column,
            skips_default_targets=True,
        )
