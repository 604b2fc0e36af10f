"""What the workspace holds: datasets, models and results."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Any, ClassVar

import polars as pl

from lookalike.analysis.inspection import InputSummary
from lookalike.analysis.result import Result
from lookalike.apps.web.messages import Message
from lookalike.models.model import Model
from lookalike.profiler import Profiler

if TYPE_CHECKING:
    from lookalike.apps.web.profile_table import ProfileTable


@dataclass(frozen=True, eq=False, kw_only=True)
class Record:
    """An entry of the workspace, with the log `messages` of the job that created it."""

    collection: ClassVar[str]
    id: str
    name: str
    messages: Sequence[Message] = ()

    @property
    def url(self) -> str:
        return f"/{self.collection}/{self.id}"


@dataclass(frozen=True)
class Inspection:
    """What was found in a dataset. Without `summary`, it cannot be used, and `error` says why.

    Attributes:
        columns, sheets: The choices for the read options.
        post_columns, label_columns: The columns of the posts and of the labels that a task can use.
        preview, label_preview: The first rows of the posts and of the labels table.
    """

    summary: InputSummary | None = None
    error: str = ""
    columns: Sequence[str] = ()
    sheets: Sequence[str] = ()
    post_columns: Sequence[str] = ()
    label_columns: Sequence[str] = ()
    preview: pl.DataFrame | None = None
    label_preview: pl.DataFrame | None = None


@dataclass(frozen=True, eq=False, kw_only=True)
class Dataset(Record):
    """Uploaded texts, with the options that belong to them.

    Attributes:
        options: The read options.
        tables: The files that may serve as the labels table, by name; `labels` is one of the names.
        form_values: By task, the values that were last submitted for this dataset.
    """

    collection = "datasets"
    source: Path | pl.DataFrame
    byte_count: int
    options: Mapping[str, Any] = field(default_factory=dict)
    tables: Mapping[str, Path] = field(default_factory=dict)
    labels: str | None = None
    inspection: Inspection = field(default_factory=Inspection)
    form_values: dict[str, dict[str, Any]] = field(default_factory=dict)

    @property
    def labels_path(self) -> Path | None:
        return self.tables[self.labels] if self.labels else None


@dataclass(frozen=True, eq=False, kw_only=True)
class ModelEntry(Record):
    """A model that tasks can use. `load_profiler` returns it, and may read a file."""

    collection = "models"
    load_profiler: Callable[[], Profiler]
    origin: str
    target_names: Sequence[str]
    is_removable: bool = False

    @property
    def profiler(self) -> Profiler:
        return self.load_profiler()


@dataclass(frozen=True)
class Outcome:
    """What a task produced.

    Attributes:
        tables: A function that returns each downloadable table, by name.
        result: The source of the report, whose `html` is for the result's page.
        models: The models that predicted, whose reliability the page states.
        verdicts: Sentences on how far to trust the result, if no model describes it.
    """

    tables: Mapping[str, Callable[[], pl.DataFrame]]
    result: Result | None = None
    html: str = ""
    profiles: "ProfileTable | None" = None
    models: Sequence[Model] = ()
    verdicts: Sequence[str] = ()


@dataclass(frozen=True, eq=False, kw_only=True)
class ResultEntry(Record):
    """The `outcome` of a task, with its inputs as they were when it ran."""

    collection = "results"
    task_name: str
    dataset: Dataset
    model: ModelEntry | None
    values: Mapping[str, Any]
    created_at: str
    outcome: Outcome
