"""What the client and the workers exchange besides rows: settings, the model and diagnostics."""

import pickle
from dataclasses import dataclass, field, fields

import polars as pl
import zstandard

import lookalike
from lookalike.core.errors import LookalikeError
from lookalike.core.events import EventSink, format_parameter
from lookalike.io.options import ReadOptions
from lookalike.io.statistics import ReadStatistics
from lookalike.models.model import ModelRouter

HASH_SEED = 2016  # differs from the seeds with which `partition_by_author` splits a bucket
_PLACEHOLDER = "PLACEHOLDER"
# For each read option: how it is formatted alone, and with _PLACEHOLDER as its value.
ParameterFormats = dict[str, tuple[str, str]]


def _collect_parameter_formats() -> ParameterFormats:
    """Return how the active sink, which may not be picklable, formats each read option."""
    names = [option.name for option in fields(ReadOptions)]
    return {name: (format_parameter(name), format_parameter(name, _PLACEHOLDER)) for name in names}


@dataclass
class WorkerDiagnostics(EventSink):
    """An event sink that records warnings, and formats parameters as the client's sink does."""

    parameter_formats: ParameterFormats = field(default_factory=_collect_parameter_formats)
    statistics: ReadStatistics = field(default_factory=ReadStatistics)
    warnings: list[str] = field(default_factory=list)

    def log_message(self, message: str, is_warning: bool) -> None:
        """Record a warning; discard any other message."""
        if is_warning:
            self.warnings.append(message)

    def format_parameter(self, name: str, value: object = None) -> str:
        """Return a read option in the client's format; any other parameter in Python's."""
        if name not in self.parameter_formats:
            return super().format_parameter(name, value)
        name_only, template = self.parameter_formats[name]
        return name_only if value is None else template.replace(_PLACEHOLDER, str(value))

    def merge(self, other: "WorkerDiagnostics") -> None:
        """Add the statistics and warnings of another task."""
        self.statistics.merge(other.statistics)
        self.warnings += other.warnings


def _describe_versions() -> str:
    """Return the versions and a sample hash, which must match for buckets to agree."""
    sample_hash = pl.Series(["an author with a long name"]).hash(HASH_SEED).item() % 10_000
    return f"lookalike {lookalike.__version__} and Polars {pl.__version__} (hash {sample_hash})"


@dataclass(frozen=True)
class Job:
    """The settings that the client sends with every task."""

    options: ReadOptions
    bucket_count: int
    client_versions: str = field(default_factory=_describe_versions)
    parameter_formats: ParameterFormats = field(default_factory=_collect_parameter_formats)

    def check_versions(self) -> None:
        """Raise LookalikeError if this worker's software differs from the client's."""
        if self.client_versions != _describe_versions():
            raise LookalikeError(
                f"A worker has {_describe_versions()}, and this machine {self.client_versions}."
                " Install the same versions on all of them."
            )


def serialize_router(router: ModelRouter) -> bytes:
    """Return a compressed pickle, since the scheduler holds several copies of a large forest."""
    return zstandard.compress(pickle.dumps(router, pickle.HIGHEST_PROTOCOL), level=1)


def deserialize_router(data: bytes) -> ModelRouter:
    """Return the router that `serialize_router` wrote."""
    return pickle.loads(zstandard.decompress(data))
