"""Read options: their keyword argument types, and their parsed form."""

import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Self, TypedDict

from lookalike.core.definitions import defer_pattern
from lookalike.core.errors import ParameterError
from lookalike.core.events import format_parameter

_LANGUAGE_TAG_PATTERN = defer_pattern(r"([a-z]{2})(?:[-_][a-z0-9]{2,8})*")
_TARGET_KIND_PATTERN = defer_pattern(r"(?is)(.+?):(number|category|ordinal)((?<=ordinal)=.*)?")
_LANGUAGE_ALIASES = {"english": "en", "spanish": "es", "italian": "it", "dutch": "nl"}
_LANGUAGE_ALIASES |= {"eng": "en", "spa": "es", "ita": "it", "nld": "nl"}
_LANGUAGE_ALIASES |= {"german": "de", "french": "fr", "portuguese": "pt"}
_LANGUAGE_ALIASES |= {"deu": "de", "fra": "fr", "por": "pt"}
# Deprecated codes, and placeholders for an unknown language.
_LANGUAGE_REPLACEMENTS = {"in": "id", "iw": "he", "na": None, "xx": None}


class ReadKwargs(TypedDict, total=False):
    """The read options except `by`, which only a function that groups posts accepts."""

    lang: str | None
    author_column: str | None
    text_column: str | Sequence[str]
    format: str | None
    encoding: str | None
    separator: str | None
    sheet: str | None
    keep: str | Sequence[str]
    labels: Any
    target: str | Sequence[str]
    missing: str | Sequence[str]
    allow_outliers: str | Sequence[str]
    person_column: str | None


class CorpusKwargs(ReadKwargs, total=False):
    """All read options."""

    by: str | None


@dataclass(frozen=True)
class ReadOptions:
    """The keyword arguments of `read_corpus`, with their defaults."""

    labels: Any = None
    target: str | Sequence[str] = ()
    lang: str | None = None
    author_column: str | None = None
    text_column: str | Sequence[str] = ()
    person_column: str | None = None
    format: str | None = None
    encoding: str | None = None
    separator: str | None = None
    sheet: str | None = None
    missing: str | Sequence[str] = ()
    allow_outliers: str | Sequence[str] = ()
    keep: str | Sequence[str] = ()
    by: str | Sequence[str] | None = None
    # Set by `audience` only. See `document_columns` and `kept_columns`.
    date_column: str | None = None
    weight_column: str | None = None
    skips_default_targets: bool | None = None

    @classmethod
    def from_kwargs(cls, options: Mapping[str, Any], schema: type, **overrides: Any) -> Self:
        """Combine options and overrides, rejecting a set option that TypedDict `schema` lacks."""
        supported = schema.__annotations__
        for name, value in options.items():
            is_unset = value is None or (isinstance(value, list | tuple) and not value)
            if name not in supported and not (is_unset and name in cls.__annotations__):
                raise ParameterError(
                    f"{format_parameter(name)} does not apply here. The read options are "
                    f"{', '.join(map(format_parameter, supported))}.",
                    parameter=name,
                    value=value,
                )
        return cls(**{**options, **overrides})

    @property
    def format_name(self) -> str:
        """`format` in lowercase; empty if it is not set."""
        return (self.format or "").lower()

    @property
    def targets(self) -> dict[str, str | None]:
        """The kind of each target: `number`, `category`, `ordinal[=LEVELS]`, or None to infer."""
        kinds: dict[str, str | None] = {}
        for target in to_string_list(self.target):
            if match := _TARGET_KIND_PATTERN.fullmatch(target):
                kinds[match[1]] = match[2].lower() + (match[3] or "")
            else:
                kinds[target] = None
        return kinds

    @property
    def document_columns(self) -> dict[str, str]:
        """The columns that each document carries, with the option that names each."""
        dates = dict.fromkeys(to_string_list(self.date_column), "date_column")
        return dict.fromkeys(to_string_list(self.by), "by") | dates

    @property
    def kept_columns(self) -> dict[str, str]:
        """The columns that each author carries, with the option that names each."""
        weights = dict.fromkeys(to_string_list(self.weight_column), "weight_column")
        return dict.fromkeys(to_string_list(self.keep), "keep") | weights

    @property
    def passthrough_columns(self) -> list[str]:
        """The input columns named by `keep`, `by` and the options for single columns."""
        options = (self.keep, self.by, self.person_column, self.date_column, self.weight_column)
        return to_string_list(name for option in options for name in to_string_list(option))


def to_string_list(option: str | float | Iterable[Any] | None) -> list[str]:
    """Return the distinct values of an option that takes zero, one or several values."""
    if option is None:
        return []
    values = [option] if isinstance(option, str | int | float) else option
    return list(dict.fromkeys(map(str, values)))


def parse_language_tag(tag: str) -> str | None:
    """Return the two-letter code of a tag such as `EN` or `en-GB`; None for `und` and the like."""
    match = _LANGUAGE_TAG_PATTERN.fullmatch(tag.strip().lower())
    return _LANGUAGE_REPLACEMENTS.get(match[1], match[1]) if match else None


def parse_language_option(lang: str) -> str:
    """Return the language code for the `lang` option: a tag, a three-letter code or a name."""
    name = lang.strip().lower()
    code = _LANGUAGE_ALIASES.get(name) or parse_language_tag(name)
    if code is None and not re.fullmatch("[a-z]{3}", name):
        cause = f"{lang!r} is not a language code"
        raise ParameterError(cause, parameter="lang", value=lang, expected="one such as en or nl")
    return code or name
