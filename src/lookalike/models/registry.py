"""The methods by name, and their settings. Help output imports this, so it imports no method."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from importlib import import_module
from typing import TYPE_CHECKING, Any

from lookalike.core.errors import ParameterError

if TYPE_CHECKING:
    from lookalike.models.base import Method


@dataclass(frozen=True)
class Setting:
    """A method's setting. `parse` converts the user's text, and raises ValueError if invalid."""

    default: str
    help: str
    parse: Callable[[str], Any] = str


@dataclass(frozen=True)
class MethodSpec:
    """A method's module (relative to `lookalike.models`), class name and settings.

    With `has_input_checks`, copies of a document count once, and predictions have a domain shift.
    """

    module: str
    class_name: str
    settings: Mapping[str, Setting]
    has_input_checks: bool = False


def _parse_switch(text: str) -> bool:
    """Return the value of on/off, true/false, yes/no or 1/0. Other text raises ValueError."""
    return ["off", "false", "no", "0", "on", "true", "yes", "1"].index(text) >= 4


def _make_positive_parser(convert: Callable[[str], float], limit: float) -> Callable[[str], float]:
    """Return a parser of numbers in (0, `limit`]."""

    def parse_number(text: str) -> float:
        if not 0 < (value := convert(text)) <= limit:
            raise ValueError(f"value must be in (0, {limit}], got {text}")
        return value

    return parse_number


def _make_choice_parser(*choices: str, max_number: float | None = None) -> Callable[[str], Any]:
    """Return a parser of `choices` and, if `max_number` is given, of numbers from 0 to it."""

    def parse_choice(text: str) -> str | float:
        if text in choices:
            return text
        if max_number is None or not 0 <= float(text) <= max_number:
            raise ValueError(f"value must be in {choices} or up to {max_number=}, got {text}")
        return float(text)

    return parse_choice


METHODS = {
    "auto": MethodSpec(
        "auto.method",
        "Auto",
        {
            "prior": Setting(
                "all",
                "the ready model's corpora to use: all, none, or those to exclude (-blogs,-pan17)",
            ),
        },
        has_input_checks=True,
    ),
    "przybyla2015": MethodSpec(
        "przybyla2015.method",
        "Przybyla2015",
        {
            "first_step": Setting(
                "paper",
                "how a look-alike is found: forest, neighbour, or paper (forest for English only)",
                _make_choice_parser("paper", "forest", "neighbour"),
            ),
            "p_min": Setting(
                "0.12",
                "the forest's look-alike needs more than this share of votes: 0 to 1, or tuned",
                _make_choice_parser("tuned", max_number=1),
            ),
            "d_max": Setting(
                "paper",
                "the neighbour must be nearer than this: a distance, always, tuned, or paper"
                " (Spanish 90, but always for age; Italian and Dutch always; others tuned)",
                _make_choice_parser("paper", "always", "tuned", max_number=1e300),
            ),
            "second_step": Setting(
                "forest",
                "what predicts the rest: forest, or logistic (ridge regression for numbers)",
                _make_choice_parser("forest", "logistic"),
            ),
            "trees": Setting("500", "per forest, 1 to 5000", _make_positive_parser(int, 5000)),
        },
    ),
    "pimas2016": MethodSpec(
        "pimas2016.method",
        "Pimas2016",
        {
            "domains": Setting("on", "a flag for each WordNet domain: on or off", _parse_switch),
            "balance": Setting(
                "on",
                "give each class its share of the authors, not of the texts: on or off",
                _parse_switch,
            ),
            "filter": Setting(
                "off",
                "train only on documents outside DBSCAN's dense regions: on or off",
                _parse_switch,
            ),
            "eps": Setting(
                "0.5",
                "the filter's radius in standard deviations, up to 100",
                _make_positive_parser(float, 100),
            ),
            "neighbours": Setting(
                "5",
                "how many documents make a region dense, 1 to 100",
                _make_positive_parser(int, 100),
            ),
            "trees": Setting("100", "per forest, 1 to 5000", _make_positive_parser(int, 5000)),
            "leaf": Setting(
                "5", "minimum documents per leaf, 1 to 10000", _make_positive_parser(int, 10_000)
            ),
        },
    ),
}


def _get_method_spec(method: str) -> MethodSpec:
    """Return the entry of `METHODS`, or raise ParameterError for an unknown name."""
    if method not in METHODS:
        raise ParameterError(
            f"There is no method {method!r}", parameter="method", value=method, choices=METHODS
        )
    return METHODS[method]


def get_method_class(method: str) -> "type[Method]":
    """Import and return the class of the method named `method`."""
    spec = _get_method_spec(method)
    return getattr(import_module(f"lookalike.models.{spec.module}"), spec.class_name)


def parse_settings(method: str, overrides: Mapping[str, Any]) -> dict[str, Any]:
    """Return the parsed value of every setting of `method`, from `overrides` or its default."""
    settings = _get_method_spec(method).settings
    for key in overrides:
        if key not in settings:
            message = f"The method {method} has no setting {key!r}. It has: {', '.join(settings)}."
            raise ParameterError(message, parameter="settings", value=overrides)
    parsed = {}
    for key, setting in settings.items():
        text = str(overrides.get(key, setting.default)).strip().lower()
        try:
            parsed[key] = setting.parse(text)
        except ValueError:
            message = f"{key}={text} is not valid. {key}: {setting.help}."
            raise ParameterError(message, parameter="settings", value=overrides) from None
    return parsed


def format_settings_help() -> str:
    """Return one paragraph per setting, with its method, default and help text."""
    return "\n\n".join(
        f"{method}: {key}={setting.default}; {setting.help}."
        for method, spec in METHODS.items()
        for key, setting in spec.settings.items()
    )
