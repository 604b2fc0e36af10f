"""The routes that return pages. All state is in the workspace, so a reload loses nothing."""

from typing import Annotated, Any

from fastapi import APIRouter, Depends, Request, Response
from starlette.exceptions import HTTPException

from lookalike.analysis import reliability
from lookalike.analysis.evaluation.scoring import group_metrics_by_target
from lookalike.apps.web import forms, uploads
from lookalike.apps.web.downloads import list_table_formats
from lookalike.apps.web.fields import TARGET_KINDS
from lookalike.apps.web.profile_table import TableQuery
from lookalike.apps.web.rendering import render_page
from lookalike.apps.web.tasks import TASKS, Task
from lookalike.apps.web.wording import STATUS_DESCRIPTIONS
from lookalike.apps.web.workspace import get_workspace

router = APIRouter()


def render_workspace_page(request: Request, template: str, **values: Any) -> Response:
    """Return a page with the navigation and the running jobs."""
    shared = {"tasks": TASKS, "limits": uploads, "reliability": reliability, "kinds": TARGET_KINDS}
    return render_page(template, 200, workspace=get_workspace(request), **shared, **values)


def get_task(name: str) -> Task:
    """Return the task `name`, or raise a 404 error."""
    if name not in TASKS:
        raise HTTPException(404, "There is no such page.")
    return TASKS[name]


@router.get("/")
def show_datasets(request: Request) -> Response:
    """Return the start page, which adds and lists datasets."""
    model_field = forms.build_model_field(get_workspace(request))
    return render_workspace_page(request, "datasets.html", model_field=model_field)


@router.get("/datasets/{dataset_id}")
def show_dataset(request: Request, dataset_id: str) -> Response:
    """Return what was found in a dataset, and the form of its options."""
    dataset = get_workspace(request).get_record("datasets", dataset_id)
    fields, values = (
        forms.list_dataset_fields(dataset),
        {**dataset.options, "labels": dataset.labels},
    )
    return render_workspace_page(
        request, "dataset.html", dataset=dataset, fields=fields, values=values
    )


@router.get("/tasks/{task_name}")
def show_task(
    request: Request, task_name: str, dataset: str = "", model: str = "", result: str = ""
) -> Response:
    """Return a task's form. The parameters are ids that preselect its inputs, or all its values."""
    workspace, task = get_workspace(request), get_task(task_name)
    earlier, datasets = workspace.results.get(result), workspace.list_usable_datasets()
    dataset_id = earlier.dataset.id if earlier else dataset
    selected = next((each for each in datasets if each.id == dataset_id), [*datasets, None][0])
    values = dict(selected.form_values.get(task_name, {})) if selected else {}
    values.pop("model", None)  # The default follows the newest model.
    if earlier and selected and selected.id == dataset_id:
        values = dict(earlier.values)
    return render_workspace_page(
        request,
        "task.html",
        task_name=task_name,
        datasets=datasets,
        dataset=selected,
        fields=task.list_fields(workspace, selected) if selected else [],
        values=values | ({"model": model} if model else {}),
    )


@router.get("/models")
def show_models(request: Request) -> Response:
    """Return the list of models, and the form that opens one."""
    return render_workspace_page(request, "models.html")


@router.get("/models/{model_id}")
def show_model(request: Request, model_id: str) -> Response:
    """Return a model's description and reliability; for a router, that of each model."""
    entry = get_workspace(request).get_record("models", model_id)
    models = {id(model): model for model in entry.profiler.router.load_models().values()}
    values = {"models": list(models.values()), "group_metrics": group_metrics_by_target}
    return render_workspace_page(request, "model.html", entry=entry, **values)


@router.get("/results")
def show_results(request: Request) -> Response:
    """Return the list of results."""
    return render_workspace_page(request, "results.html")


@router.get("/results/{result_id}")
def show_result(
    request: Request, result_id: str, query: Annotated[TableQuery, Depends()]
) -> Response:
    """Return a result with its downloads. `query` selects the rows of a profile table."""
    entry = get_workspace(request).get_record("results", result_id)
    profiles = entry.outcome.profiles
    return render_workspace_page(
        request,
        "result.html",
        entry=entry,
        query=query,
        table_page=profiles and profiles.build_page(query),
        statuses=STATUS_DESCRIPTIONS,
        table_formats=list_table_formats(),
    )
