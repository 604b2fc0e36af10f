"""The state of one server process: its records, its jobs and its private directory."""

import secrets
import shutil
from collections.abc import Callable
from concurrent.futures import Future
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import polars as pl
from starlette.exceptions import HTTPException
from starlette.requests import Request

from lookalike.apps.web.jobs import Job, JobRunner
from lookalike.apps.web.records import Dataset, ModelEntry, Record, ResultEntry
from lookalike.apps.web.wording import format_language
from lookalike.models.pretrained.registry import index_pretrained_files
from lookalike.profiler import Profiler, ready

DEFAULT_MODEL_ID = "default"
PASTED_TEXT_NAME = "pasted text"
_READY_ROUTER_NAME = "Ready model of each author's language"


class PageJob(NamedTuple):
    """A job that a page started, the `url` of the record that it creates, and its future."""

    job: Job
    url: str
    future: Future[None]


class Workspace:
    """The datasets, models and results by id, oldest first. Files are under `directory`."""

    def __init__(self, directory: Path, profiler: Profiler, model_name: str | None) -> None:
        """`profiler` is the default model; without `model_name`, that is all the ready models."""
        self.directory, self.runner = directory, JobRunner()
        self.datasets: dict[str, Dataset] = {}
        self.models: dict[str, ModelEntry] = {}
        self.results: dict[str, ResultEntry] = {}
        self.jobs: dict[str, PageJob] = {}
        name = model_name or _READY_ROUTER_NAME
        origin = "opened at startup" if model_name and profiler.describe()["private"] else "ready"
        self.add_record(build_model_entry(DEFAULT_MODEL_ID, name, profiler, origin, False))
        if model_name:
            self.add_record(build_model_entry("ready", _READY_ROUTER_NAME, ready(), "ready", False))
        for name, file in index_pretrained_files().items():
            entry = ModelEntry(
                id=f"ready-{name}",
                name=f"{format_language(file.languages[0])} ready model ({name})",
                load_profiler=partial(ready, name),
                origin="ready",
                target_names=[target.name for target in file.targets],
            )
            self.add_record(entry)

    def add_record(self, record: Record) -> None:
        """Store `record`, replacing any that has its id."""
        getattr(self, record.collection)[record.id] = record

    def get_record(self, collection: str, record_id: str) -> Any:
        """Return an entry of `datasets`, `models`, `results` or `jobs`, or raise a 404 error."""
        if record_id not in (records := getattr(self, collection)):
            reason = "It was removed, or it is from an earlier run of the server."
            raise HTTPException(404, f"This {collection[:-1]} no longer exists. {reason}")
        return records[record_id]

    def delete_record(self, record: Record) -> None:
        """Remove `record` and its files."""
        del getattr(self, record.collection)[record.id]
        self.delete_files(record.id)

    def list_usable_datasets(self) -> list[Dataset]:
        """Return the datasets that were read without an error, newest first."""
        return [each for each in list(self.datasets.values())[::-1] if each.inspection.summary]

    def create_upload_directory(self, owner_id: str) -> Path:
        """Return a new, empty directory, which `delete_files(owner_id)` removes."""
        directory = self.directory / owner_id / generate_id() / "upload"
        directory.mkdir(parents=True)
        return directory

    def delete_files(self, owner_id: str) -> None:
        """Remove the directories that were created for `owner_id`."""
        shutil.rmtree(self.directory / owner_id, ignore_errors=True)

    def start_job(
        self, job: Job, url: str, work: Callable[[], Record], byte_count: int, is_training: bool
    ) -> str:
        """Start `work`, which returns the record to store at `url`, and return the job's id."""
        future = self.runner.start_job(job, work, byte_count, is_training, self.add_record)
        self.jobs[job_id := generate_id()] = PageJob(job, url, future)
        return job_id

    def list_running_jobs(self) -> dict[str, Job]:
        """Return the pages' jobs that have not ended, by id."""
        jobs = list(self.jobs.items())
        return {job_id: each.job for job_id, each in jobs if each.job.state == "running"}


def build_model_entry(
    entry_id: str, name: str, profiler: Profiler, origin: str, is_removable: bool = True
) -> ModelEntry:
    """Return the entry of a loaded profiler."""
    return ModelEntry(
        id=entry_id,
        name=name,
        load_profiler=lambda: profiler,
        origin=origin,
        target_names=[target.name for target in profiler.router.targets],
        is_removable=is_removable,
    )


def build_text_frame(text: str) -> pl.DataFrame:
    """Return `text` as the only post of one author."""
    return pl.DataFrame({"author": [PASTED_TEXT_NAME], "text": [text]})


def generate_id() -> str:
    """Return 16 random hexadecimal digits."""
    return secrets.token_hex(8)


def get_workspace(request: Request) -> Workspace:
    """Return the workspace of the application that received `request`."""
    return request.app.state.workspace
