"""Definitions that keep a module's import fast, since imports dominate a small job's time."""

import re
from dataclasses import dataclass, field
from typing import Any, AnyStr, TypeVar, cast, dataclass_transform

Instance = TypeVar("Instance")


class _DeferredPattern:
    """A proxy of a compiled pattern, whose attributes are copied when they are first read."""

    def __init__(self, pattern: str | bytes, flags: int) -> None:
        self.pattern, self._flags = pattern, flags

    def __getattr__(self, name: str) -> Any:
        setattr(self, name, value := getattr(re.compile(self.pattern, self._flags), name))
        return value


def defer_pattern(pattern: AnyStr, flags: int = 0) -> re.Pattern[AnyStr]:
    """Return `re.compile(pattern, flags)`, deferred. Use its methods, not the functions of `re`."""
    return cast(re.Pattern[AnyStr], _DeferredPattern(pattern, flags))


@dataclass_transform(frozen_default=True, field_specifiers=(field,))
def array_dataclass(cls: type[Instance]) -> type[Instance]:
    """Return `cls` as a frozen dataclass that compares by identity, and has no generated repr.

    That suits a class that holds arrays, and halves the time to define it.
    """
    return dataclass(frozen=True, eq=False, repr=False)(cls)
