"""The event sink that words the library's messages for a browser or an HTTP client."""

import os
import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

from lookalike.apps.web.wording import DATASET_FIELD_LABELS, FIELD_LABELS
from lookalike.core.events import EventSink


class Message(NamedTuple):
    """A log message of a job."""

    text: str
    is_warning: bool


@dataclass
class MessageSink(EventSink):
    """Collects log messages, and names parameters as the client sets them.

    Attributes:
        directory: The workspace's directory, which no message reveals.
        client: `api`, `data` for the Data page, or `task` for any other page.
    """

    directory: Path
    client: str = "task"
    messages: list[Message] = field(default_factory=list)

    def log_message(self, message: str, is_warning: bool) -> None:
        """Record `message` once, instead of printing it on the terminal."""
        if (entry := Message(self.strip_directories(message), is_warning)) not in self.messages:
            self.messages.append(entry)

    def format_parameter(self, name: str, value: object = None) -> str:
        """Return the quoted label of the form's field or, for the API, the parameter `name=`."""
        if self.client == "api":
            return f"{name}={'' if value is None else value}"
        text = f"“{FIELD_LABELS.get(name, name.replace('_', ' '))}”"
        if isinstance(value, Mapping):
            text += f" ({', '.join(f'{key}: {each}' for key, each in value.items())})"
        elif value is False:
            text += " (off)"
        elif value is not None and value is not True:
            text += f" ({str(value).replace(':', ', kind: ', 1)})"
        is_elsewhere = self.client == "task" and name in DATASET_FIELD_LABELS
        return text + " on the Data page" * is_elsewhere

    def strip_directories(self, message: str) -> str:
        """Return `message` with the paths of uploaded files as the user knows them."""
        separator = re.escape(os.sep)
        prefix = rf"{re.escape(str(self.directory))}(?:{separator}[0-9a-f]{{16}})*{separator}upload"
        return re.sub(prefix, "the upload", re.sub(prefix + separator, "", message))
