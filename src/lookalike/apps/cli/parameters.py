"""Conversion of a function with annotated parameters to a Click command."""

import signal
import sys
from collections.abc import Callable
from dataclasses import fields, is_dataclass
from inspect import Parameter, signature
from pathlib import Path
from types import UnionType
from typing import Any, NamedTuple, get_args, get_origin

import click

from lookalike.apps.cli.console import EXIT_SIGNAL_OFFSET


class Argument(NamedTuple):
    """The annotation of a positional argument. One of type `list[str]` takes several values."""

    metavar: str
    help: str


class Option:
    """The annotation of an option. One of type `list[str]` is repeatable.

    Without `flags`, the flag is the parameter's name. `min` and `max` bound an integer.
    """

    def __init__(
        self,
        *flags: str,
        help: str,
        metavar: str | None = None,
        min: int | None = None,
        max: int | None = None,
    ) -> None:
        self.flags, self.help, self.metavar, self.min, self.max = flags, help, metavar, min, max


def build_command(name: str, function: Callable[..., None]) -> click.Command:
    """Return the command that calls `function`, with its docstring as the help.

    A parameter is `Annotated` with an Argument or an Option, or is a dataclass of such fields.
    """
    declared = signature(function).parameters.values()
    groups: dict[str, Any] = {p.name: p.annotation for p in declared if is_dataclass(p.annotation)}
    parameters = [parameter for parameter in declared if parameter.name not in groups]
    for group in groups.values():
        parameters += signature(group).parameters.values()

    def call_function(**values: Any) -> None:
        values = {n: list(v) or None if isinstance(v, tuple) else v for n, v in values.items()}
        for name, group in groups.items():
            values[name] = group(**{field.name: values.pop(field.name) for field in fields(group)})
        try:
            function(**values)
        except KeyboardInterrupt:  # Click would exit with status 1.
            sys.exit(EXIT_SIGNAL_OFFSET + signal.SIGINT)

    converted = list(map(_convert_parameter, parameters))
    return click.Command(name, callback=call_function, params=converted, help=function.__doc__)


def _convert_parameter(parameter: Parameter) -> click.Parameter:
    """Return the Click parameter for one of type `Annotated[T or T | None, Argument or Option]`."""
    value_type, annotation = get_args(parameter.annotation)
    if isinstance(value_type, UnionType):
        value_type = get_args(value_type)[0]
    is_list, is_required = get_origin(value_type) is list, parameter.default is Parameter.empty
    value_type = get_args(value_type)[0] if is_list else value_type
    settings: dict[str, Any] = {"required": is_required, "help": annotation.help}
    settings["type"] = (
        click.Path(readable=False, path_type=Path) if value_type is Path else value_type
    )
    if not is_required and parameter.default is not None:
        settings["default"] = parameter.default
    if isinstance(annotation, Argument):
        metavar = (
            annotation.metavar if is_required else f"[{annotation.metavar}]"
        ) + "..." * is_list
        return click.Argument(
            [parameter.name], nargs=-1 if is_list else 1, metavar=metavar, **settings
        )
    if annotation.min is not None:
        settings["type"] = click.IntRange(annotation.min, annotation.max)
    if value_type is bool:
        settings["is_flag"] = True
    flags = annotation.flags or [f"--{parameter.name.replace('_', '-')}"]
    settings |= {"metavar": annotation.metavar, "multiple": is_list, "show_default": True}
    return click.Option([*flags, parameter.name], **settings)
