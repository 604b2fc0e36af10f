"""The exceptions whose messages are written for users."""

from collections.abc import Iterable

from lookalike.core.events import format_parameter


class LookalikeError(ValueError):
    """Invalid input. The message names the location, the cause and the fix."""


class ParameterError(LookalikeError):
    """An error that the user fixes by changing one parameter, named as in the Python API.

    The message is `cause`, followed by "Set PARAMETER to ..." if `expected` (a noun phrase) or
    `choices` is given. Otherwise `cause` should itself mention `format_parameter(parameter)`.
    """

    def __init__(
        self,
        cause: str,
        *,
        parameter: str = "",
        value: object = None,
        expected: str = "",
        choices: Iterable[object] = (),
    ) -> None:
        self.parameter, self.value, self.choices = parameter, value, list(map(str, choices))
        if self.choices:
            expected = f"one of: {', '.join(self.choices)}"
        if expected:
            cause = f"{cause.removesuffix('.')}. Set {format_parameter(parameter)} to {expected}."
        super().__init__(cause)
