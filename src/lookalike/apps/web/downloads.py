"""The routes that return files: tables, reports and models, as the command writes them."""

import json
import re
from collections.abc import Callable
from importlib.util import find_spec
from pathlib import Path

from fastapi import APIRouter, Request, Response
from fastapi.responses import FileResponse
from starlette.background import BackgroundTask
from starlette.exceptions import HTTPException

from lookalike.apps.web.messages import MessageSink
from lookalike.apps.web.wording import TABLE_FORMAT_NAMES
from lookalike.apps.web.workspace import Workspace, generate_id, get_workspace
from lookalike.core.errors import LookalikeError
from lookalike.core.events import install_sink
from lookalike.io.statistical_files import RULES_BY_SUFFIX
from lookalike.io.writer import write_table

router = APIRouter()


def list_table_formats() -> dict[str, str]:
    """Return the name of each table format that can be written, by suffix."""
    unavailable = () if find_spec("pyreadstat") else RULES_BY_SUFFIX
    return {key: name for key, name in TABLE_FORMAT_NAMES.items() if f".{key}" not in unavailable}


@router.get("/results/{result_id}/{name}.{suffix}")
def download_result(request: Request, result_id: str, name: str, suffix: str) -> Response:
    """Return one of a result's tables, or its report as HTML or JSON."""
    workspace = get_workspace(request)
    entry = workspace.get_record("results", result_id)
    result, tables = entry.outcome.result, entry.outcome.tables

    def write_file(path: Path) -> None:
        if name in tables and suffix in list_table_formats():
            write_table(tables[name](), path)
        elif result and (name, suffix) == ("report", "html"):
            result.save_report(path)
        elif result and (name, suffix) == ("report", "json"):
            path.write_text(json.dumps(result.to_dict(), allow_nan=False))
        else:
            raise HTTPException(404, "This result has no such download.")

    stem = f"{Path(entry.dataset.name).stem[:40]} {entry.task_name} {name[:20]}"
    return _send_file(workspace, stem, suffix[:10], write_file)


@router.get("/models/{model_id}/file")
def download_model(request: Request, model_id: str) -> Response:
    """Return the file of a model that is not a ready one."""
    workspace = get_workspace(request)
    entry = workspace.get_record("models", model_id)
    if entry.origin == "ready":
        raise HTTPException(404, "A ready model is part of lookalike, and has no download.")
    stem = entry.name.removesuffix(".lookalike")[:50]
    return _send_file(workspace, stem, "lookalike", entry.profiler.save)


def _send_file(
    workspace: Workspace, stem: str, suffix: str, write_file: Callable[[Path], None]
) -> Response:
    """Return the file that `write_file` creates as an attachment, and delete it afterward."""
    owner_id, sink = generate_id(), MessageSink(workspace.directory)
    stem, suffix = (re.sub(r"\W+", "-", part).strip("-") for part in (stem, suffix))
    path = workspace.create_upload_directory(owner_id) / f"{stem or 'download'}.{suffix}"
    try:
        with install_sink(sink):
            write_file(path)
    except BaseException as error:
        workspace.delete_files(owner_id)
        if isinstance(error, LookalikeError):
            raise LookalikeError(sink.strip_directories(str(error))) from None
        raise
    cleanup = BackgroundTask(workspace.delete_files, owner_id)
    return FileResponse(path, filename=path.name, background=cleanup)
