"""Statistics of one read: the inputs, and what was read and skipped."""

from collections import Counter
from dataclasses import dataclass, field
from typing import SupportsInt

from lookalike.core.events import ProgressCallback, ignore_progress
from lookalike.core.formatting import format_count, format_truncated_list


@dataclass
class ReadStatistics:
    """Filled in by the readers, and reported to the user in one message.

    Attributes:
        inputs: The names of the inputs, keyed by a description of their format and columns.
        skipped: The number of skipped items, by reason.
        id_columns: The author column of each table.
        post_columns: The columns of the post tables, except for the author and the text.
        decimal_comma: Whether any post table uses a decimal comma.
        advance_progress: Takes the number of bytes just read from disk.
    """

    inputs: dict[str, list[str]] = field(default_factory=dict)
    skipped: Counter[str] = field(default_factory=Counter)
    id_columns: dict[str, str] = field(default_factory=dict)
    post_columns: list[str] = field(default_factory=list)
    decimal_comma: bool = False
    author_count: int = 0
    text_count: int = 0
    advance_progress: ProgressCallback = ignore_progress

    def record_input(self, name: object, description: str) -> None:
        """Record that input `name` was read in the described format."""
        self.inputs.setdefault(description, []).append(str(name))

    def record_skipped(self, reason: str, count: SupportsInt = 1) -> None:
        """Count skipped items under a reason, which is a plural noun such as "reposts"."""
        if count:
            self.skipped[reason] += int(count)

    def merge(self, other: "ReadStatistics") -> None:
        """Add the statistics of another partition of the same read."""
        for description, names in other.inputs.items():
            known = self.inputs.setdefault(description, [])
            known += [name for name in names if name not in known[-len(names) :]]
        self.skipped += other.skipped
        self.id_columns |= other.id_columns
        self.post_columns = list(dict.fromkeys(self.post_columns + other.post_columns))
        self.author_count += other.author_count
        self.text_count += other.text_count

    @property
    def input_names(self) -> str:
        """The first few input names, for a message."""
        names = (name for group in self.inputs.values() for name in group)
        return format_truncated_list(names) or "the input"

    @property
    def id_location(self) -> str:
        """The tables and columns that hold the author ids, for a message."""
        columns = format_truncated_list(map(repr, dict.fromkeys(self.id_columns.values())))
        tables = format_truncated_list(self.id_columns)
        return f"{tables}, column {columns}" if columns else self.input_names

    def format_summary(self) -> str:
        """Return "Read N texts by M authors from ...", followed by the skipped counts."""
        inputs = " and ".join(f"{format_truncated_list(v)} ({k})" for k, v in self.inputs.items())
        inputs = inputs or "the input"
        skipped = "; ".join(f"{reason}: {count:,}" for reason, count in self.skipped.items())
        texts = format_count(self.text_count, "text")
        summary = f"Read {texts} by {format_count(self.author_count, 'author')} from {inputs}."
        return f"{summary} Skipped {skipped}." if skipped else summary
