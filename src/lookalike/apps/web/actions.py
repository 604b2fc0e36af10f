"""The routes that change the workspace. Most start a job, and return its id as `job`."""

import asyncio
import time
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Annotated, Any

from fastapi import APIRouter, Depends, Request
from starlette.datastructures import FormData
from starlette.exceptions import HTTPException

from lookalike.apps.web import forms
from lookalike.apps.web.datasets import inspect_dataset
from lookalike.apps.web.fields import parse_form
from lookalike.apps.web.jobs import Job
from lookalike.apps.web.pages import get_task
from lookalike.apps.web.records import Dataset, Record, ResultEntry
from lookalike.apps.web.tasks import TaskInput
from lookalike.apps.web.uploads import list_files, read_form, save_files
from lookalike.apps.web.workspace import (
    PASTED_TEXT_NAME,
    Workspace,
    build_model_entry,
    build_text_frame,
    generate_id,
    get_workspace,
)
from lookalike.core.errors import LookalikeError, ParameterError
from lookalike.features.embeddings import ENGLISH_ENCODER, MULTILINGUAL_ENCODER
from lookalike.models.auto.method import Auto
from lookalike.profiler import Profiler, load

router = APIRouter()
Form = Annotated[FormData, Depends(read_form)]
State = Annotated[Workspace, Depends(get_workspace)]
_POLL_TIMEOUT_SECONDS = 0.4


@router.post("/datasets")
def add_dataset(workspace: State, form: Form) -> dict[str, str]:
    """Store the uploaded files as one dataset, and inspect it."""
    if not (files := list_files(form, "files")):
        raise LookalikeError("There are no files in this upload. Choose at least one.")
    dataset_id = generate_id()
    save_files(files, directory := workspace.create_upload_directory(dataset_id))
    first, *others = sorted(directory.iterdir())
    dataset = Dataset(
        id=dataset_id,
        name=_make_unique_name(workspace, first.name + f" and {len(others):,} more" * bool(others)),
        source=directory if others else first,
        byte_count=sum(file.size or 0 for file in files),
    )
    return _start_inspection(workspace, dataset)


@router.post("/datasets/{dataset_id}")
def update_dataset(workspace: State, form: Form, dataset_id: str) -> dict[str, str]:
    """Inspect a dataset again, with new options or a new labels table."""
    dataset = workspace.get_record("datasets", dataset_id)
    options = parse_form(forms.list_dataset_fields(dataset), form)
    labels, tables = options.pop("labels", None), dict(dataset.tables)
    if files := options.pop("labels_file", None):
        (path,) = save_files(files[:1], workspace.create_upload_directory(dataset_id))
        labels, tables[path.name] = path.name, path
    dataset = replace(dataset, options=options, labels=labels, tables=tables, form_values={})
    return _start_inspection(workspace, dataset)


@router.post("/texts")
def predict_text(workspace: State, form: Form) -> dict[str, str]:
    """Store a pasted text as a dataset, and predict for it."""
    text, name = str(form.get("text", "")), _make_unique_name(workspace, PASTED_TEXT_NAME)
    values = parse_form([forms.build_model_field(workspace)], form)
    dataset = Dataset(
        id=generate_id(), name=name, source=build_text_frame(text), byte_count=len(text)
    )
    dataset = inspect_dataset(dataset, workspace, Job(workspace.directory))
    if not dataset.inspection.summary:
        raise ParameterError("The text has no words. Paste a few sentences.", parameter="text")
    workspace.add_record(dataset)
    return _start_task(workspace, "predict", dataset, values)


@router.post("/tasks/{task_name}")
def submit_task(workspace: State, form: Form, task_name: str) -> dict[str, str]:
    """Start a task with the values of its form."""
    dataset = workspace.get_record("datasets", str(form.get("dataset")))
    if not dataset.inspection.summary:
        raise LookalikeError(f"{dataset.name} cannot be read. Correct it on the Data page.")
    fields = get_task(task_name).list_fields(workspace, dataset)
    values = parse_form(fields, form)
    for each in fields:
        if each.kind in ("file", "files") and each.name in values:
            paths = save_files(values[each.name], workspace.create_upload_directory(dataset.id))
            values[each.name] = paths if each.kind == "files" else paths[0]
    dataset.form_values[task_name] = values
    return _start_task(workspace, task_name, dataset, values)


@router.post("/results/{result_id}/explanations")
def explain_author(workspace: State, form: Form, result_id: str) -> dict[str, str]:
    """Explain one author of a profile table, with the data and options that it was made from."""
    entry = workspace.get_record("results", result_id)
    workspace.get_record("datasets", entry.dataset.id)  # Its files must still exist.
    values = {**entry.values, "author": [str(form.get("author"))]}
    return _start_task(workspace, "explain", entry.dataset, values)


@router.post("/models")
def open_model(workspace: State, form: Form) -> dict[str, str]:
    """Load an uploaded model file, and delete the file."""
    if not (files := list_files(form, "files")):
        raise ParameterError("Choose a model file first.", parameter="files")
    model_id = generate_id()
    (path,) = save_files(files[:1], workspace.create_upload_directory(model_id))

    def load_upload() -> Record:
        try:
            return build_model_entry(model_id, path.name, _load_uploaded_model(path), "opened")
        finally:
            workspace.delete_files(model_id)

    job = Job(workspace.directory, title=f"Opening {path.name}")
    return {"job": workspace.start_job(job, f"/models/{model_id}", load_upload, 0, False)}


def _load_uploaded_model(path: Path) -> Profiler:
    """Return the profiler in an uploaded file, which may need no encoder but a default one."""
    profiler = load(path)
    method = profiler.model.method
    scorer = method.linear_model.embedding_scorer if isinstance(method, Auto) else None
    if scorer and scorer.encoder.name not in (ENGLISH_ENCODER, MULTILINGUAL_ENCODER):
        raise LookalikeError(
            f"{path.name} needs the encoder {scorer.encoder.name!r}, and an uploaded model may use"
            " only a default encoder. To use it, name the model when you start lookalike."
        )
    return profiler


@router.get("/jobs/{job_id}")
async def poll_job(request: Request, job_id: str) -> dict[str, Any]:
    """Return a job's state as soon as it ends, or its progress after a short wait."""
    job, url, future = get_workspace(request).get_record("jobs", job_id)
    if job.state == "running":
        await asyncio.wait([asyncio.wrap_future(future)], timeout=_POLL_TIMEOUT_SECONDS)
    state = {"title": job.title, "state": job.state, "progress": job.get_progress(), "url": url}
    return state | {"error": job.error and job.error[0], "parameter": job.parameter}


@router.delete("/jobs/{job_id}")
def cancel_job(workspace: State, job_id: str) -> None:
    """Cancel a job. The workspace stays as it was."""
    workspace.get_record("jobs", job_id).job.cancel()


@router.post("/{collection}/{record_id}/removal")
def remove_record(workspace: State, collection: str, record_id: str) -> dict[str, str]:
    """Remove a dataset, a result or a user's model, and return the `url` of its list."""
    if collection not in ("datasets", "models", "results"):
        raise HTTPException(404, "There is no such page.")
    record = workspace.get_record(collection, record_id)
    if not getattr(record, "is_removable", True):
        raise LookalikeError(f"{record.name} cannot be removed.")
    workspace.delete_record(record)
    return {"url": "/" if collection == "datasets" else f"/{collection}"}


def _make_unique_name(workspace: Workspace, name: str) -> str:
    """Return `name`, followed by a number if a dataset or a model already has it."""
    taken = {each.name for each in [*workspace.datasets.values(), *workspace.models.values()]}
    candidates = [name, *(f"{name} ({number})" for number in range(2, len(taken) + 2))]
    return next(candidate for candidate in candidates if candidate not in taken)


def _start_inspection(workspace: Workspace, dataset: Dataset) -> dict[str, str]:
    """Start the job that inspects and stores `dataset`. If it is never stored, delete its files."""
    job = Job(workspace.directory, "data", title=f"Reading {dataset.name}")
    work = partial(inspect_dataset, dataset, workspace, job)
    job_id = workspace.start_job(job, dataset.url, work, dataset.byte_count, False)

    def delete_unused_files(future: object) -> None:
        if dataset.id not in workspace.datasets:
            workspace.delete_files(dataset.id)

    workspace.jobs[job_id].future.add_done_callback(delete_unused_files)
    return {"job": job_id}


def _start_task(
    workspace: Workspace, task_name: str, dataset: Dataset, values: dict[str, Any]
) -> dict[str, str]:
    """Start the job that runs a task, and stores its result or its model."""
    task, record_id, inputs = get_task(task_name), generate_id(), dict(values)
    for name, collection in (("model", "models"), ("test", "datasets")):
        if name in values:
            inputs[name] = workspace.get_record(collection, values[name])
    job = Job(workspace.directory, title=f"{task.title}: {dataset.name}")

    def run_task() -> Record:
        outcome = task.run(TaskInput(dataset, inputs))
        if isinstance(outcome, Profiler):
            name = _make_unique_name(workspace, values.get("name", f"Model of {dataset.name}"))
            entry = build_model_entry(record_id, name, outcome, f"trained on {dataset.name}")
            return replace(entry, messages=job.messages)
        return ResultEntry(
            id=record_id,
            name=task.result_name,
            messages=job.messages,
            task_name=task_name,
            dataset=dataset,
            model=inputs.get("model"),
            values=values,
            created_at=time.strftime("%H:%M"),
            outcome=outcome,
        )

    url = f"/{'models' if task_name == 'train' else 'results'}/{record_id}"
    return {"job": workspace.start_job(job, url, run_task, dataset.byte_count, task.needs_labels)}
