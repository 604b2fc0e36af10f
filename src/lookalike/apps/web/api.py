"""The documented endpoints `/api/profiles` and `/api/profiles.csv`."""

import asyncio
from collections.abc import Callable
from pathlib import Path
from typing import Any

import polars as pl
from fastapi import APIRouter, Request, Response
from fastapi.responses import JSONResponse

from lookalike.apps.web import uploads
from lookalike.apps.web.jobs import Job
from lookalike.apps.web.tasks import predict_table
from lookalike.apps.web.wording import READ_OPTION_LABELS
from lookalike.apps.web.workspace import (
    DEFAULT_MODEL_ID,
    build_text_frame,
    generate_id,
    get_workspace,
)
from lookalike.core.errors import LookalikeError
from lookalike.io.writer import write_table

router = APIRouter()
API_PATHS = ("/api/profiles", "/api/profiles.csv")
_DEFAULT_FILE_NAMES = {
    "application/json": "posts.json",
    "text/csv": "posts.csv",
    "text/plain": None,
}


@router.post(API_PATHS[0])
async def post_profiles(request: Request) -> Response:
    """Return the profiles of the request's body as JSON."""

    def build_response(profiles: pl.DataFrame, job: Job, directory: Path) -> Response:
        notes = [message.text for message in job.messages]
        return JSONResponse({"version": 1, "profiles": profiles.to_dicts(), "notes": notes})

    return await _predict_body(request, build_response)


@router.post(API_PATHS[1])
async def post_profiles_csv(request: Request) -> Response:
    """Return the profiles of the request's body as the CSV that `lookalike predict` writes."""

    def build_response(profiles: pl.DataFrame, job: Job, directory: Path) -> Response:
        write_table(profiles, path := directory.with_name("profiles.csv"))
        return Response(path.read_bytes(), media_type="text/csv")

    return await _predict_body(request, build_response)


async def _predict_body(
    request: Request, build_response: Callable[[pl.DataFrame, Job, Path], Response]
) -> Response:
    """Return `build_response` of the body's profiles, or an error. The body is then deleted."""
    workspace, options = get_workspace(request), _parse_query(request)
    request, file_name = uploads.limit_request(request), _get_file_name(request)
    job, owner_id = Job(workspace.directory, "api"), generate_id()
    path = workspace.create_upload_directory(owner_id) / (file_name or "text")

    def predict_upload() -> Response:
        profiler = workspace.models[DEFAULT_MODEL_ID].profiler
        profiles = predict_table(profiler, path if file_name else _read_text(path), options)
        return build_response(profiles, job, path.parent)

    try:
        with path.open("wb") as file:
            async for chunk in request.stream():
                file.write(chunk)
        future = workspace.runner.start_job(job, predict_upload, path.stat().st_size)
        await asyncio.wrap_future(future)
    finally:
        workspace.delete_files(owner_id)
    return JSONResponse({"error": job.error[0]}, job.error[1]) if job.error else job.value


def _parse_query(request: Request) -> dict[str, Any]:
    """Return the read options in the query string, and reject any other parameter but `name`."""
    query, names = request.query_params, ("name", *READ_OPTION_LABELS)
    if unknown := [key for key in query if key not in names]:
        choices = ", ".join(names)
        raise LookalikeError(f"There is no parameter {unknown[0]!r}. Choose among {choices}.")
    return {
        key: query.getlist(key) if key == "text_column" else query[key]
        for key in READ_OPTION_LABELS
        if query.get(key)
    }


def _get_file_name(request: Request) -> str | None:
    """Return the validated file name, which is never a path, or None for one author's text."""
    media_type = request.headers.get("content-type", "").partition(";")[0].strip().lower()
    name = request.query_params.get("name")
    if name is None and media_type in _DEFAULT_FILE_NAMES:
        return _DEFAULT_FILE_NAMES[media_type]
    if name is None or media_type.startswith("multipart/"):
        raise LookalikeError(
            "Send the file itself as the body, not a form, and its name as ?name=posts.csv."
            f" The name is optional for these types: {', '.join(_DEFAULT_FILE_NAMES)}."
        )
    uploads.validate_file_names([name])
    return name


def _read_text(path: Path) -> pl.DataFrame:
    """Return the UTF-8 text in `path` as a frame with one author."""
    try:
        return build_text_frame(path.read_bytes().decode("utf-8-sig"))
    except UnicodeDecodeError:
        raise LookalikeError("The text is not UTF-8. Send it as a file, by name.") from None
