"""The validated options of training. Prediction imports this module, but not `training`."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

from lookalike.core.errors import ParameterError
from lookalike.core.events import format_parameter
from lookalike.models.registry import parse_settings


@dataclass(frozen=True)
class TrainingConfig:
    """The arguments of `Profiler`, validated. `settings` are not yet parsed."""

    method: str = "auto"
    settings: Mapping[str, Any] = field(default_factory=dict)
    lookalike: bool = True
    seed: int = 0
    allow_missing_lexicons: bool = False
    encoder: str | None = None

    def __post_init__(self) -> None:
        settings = parse_settings(self.method, self.settings)
        if settings.get("prior", "all") != "all":
            from lookalike.models.pretrained.leakage import parse_excluded_sources

            parse_excluded_sources(settings["prior"])
        if self.encoder is not None and self.method != "auto":
            cause = f"{format_parameter('encoder')} is not available for the method {self.method}"
            raise ParameterError(cause, parameter="method", value=self.method, expected="auto")
        if self.seed < 0:
            cause, expected = f"The seed is {self.seed}", "a non-negative integer"
            raise ParameterError(cause, parameter="seed", value=self.seed, expected=expected)

    @property
    def has_independent_targets(self) -> bool:
        """Whether the method fits each target alone, and accepts authors without any label."""
        return self.method == "auto"
