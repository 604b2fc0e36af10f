"""Event routing, and parameter names in messages."""

import pickle

import pytest

from lookalike.apps.cli.console import ConsoleSink
from lookalike.core.errors import ParameterError
from lookalike.core.events import format_parameter, install_sink
from lookalike.core.parallel import map_in_threads


@pytest.mark.parametrize(
    ("arguments", "expected_python", "expected_command"),
    [
        (("text_column",), "text_column=", "--text-column"),
        (("folds", 3), "folds=3", "--folds 3"),
        (("lookalike", False), "lookalike=False", "--no-lookalike"),
        (("settings", {"prior": "none"}), "settings={'prior': 'none'}", "--set prior=none"),
    ],
)
def test_format_parameter_follows_active_sink(arguments, expected_python, expected_command):
    assert format_parameter(*arguments) == expected_python
    with install_sink(ConsoleSink()):
        assert format_parameter(*arguments) == expected_command


def test_worker_threads_inherit_sink():
    with install_sink(ConsoleSink()):
        assert list(map_in_threads(format_parameter, ["by", "lang"])) == ["--by", "--lang"]


def test_parameter_error_survives_pickling():
    error = ParameterError("No text column.", parameter="text_column", choices=["a", "b"])
    restored = pickle.loads(pickle.dumps(error))
    assert str(restored) == "No text column. Set text_column= to one of: a, b."
    assert (restored.parameter, restored.choices) == ("text_column", ["a", "b"])
