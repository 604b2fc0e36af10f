"""The FastAPI application: its routes, middleware and error responses."""

from pathlib import Path

from fastapi import FastAPI, Request, Response
from fastapi.exceptions import RequestValidationError
from fastapi.responses import JSONResponse
from fastapi.staticfiles import StaticFiles
from starlette.exceptions import HTTPException
from starlette.requests import ClientDisconnect

from lookalike.apps.web import actions, api, downloads, pages
from lookalike.apps.web.jobs import get_error_details
from lookalike.apps.web.rendering import render_page
from lookalike.apps.web.security import Credentials, SameOriginMiddleware, TokenMiddleware
from lookalike.apps.web.workspace import DEFAULT_MODEL_ID, Workspace
from lookalike.core.errors import LookalikeError


def create_app(workspace: Workspace, credentials: Credentials) -> FastAPI:
    """Return the application. Its JSON API needs no token if the default model is a ready one."""
    app = FastAPI(
        # FastAPI's documentation pages load scripts from the network.
        openapi_url=None,
        # Otherwise an environment variable could enable the export of request data.
        telemetry={"auto_configure": False, "tracing": False, "metrics": False, "logs": False},
    )
    app.state.workspace = workspace
    is_public = workspace.models[DEFAULT_MODEL_ID].origin == "ready"
    app.add_middleware(TokenMiddleware, credentials, api.API_PATHS if is_public else ())
    app.add_middleware(SameOriginMiddleware)
    app.mount("/static", StaticFiles(directory=Path(__file__).parent / "static"))
    for module in (api, pages, downloads, actions):
        app.include_router(module.router)
    for error_type in (LookalikeError, OSError, HTTPException, RequestValidationError):
        app.add_exception_handler(error_type, _handle_error)
    app.add_exception_handler(ClientDisconnect, lambda *_: Response(status_code=400))
    return app


def _handle_error(request: Request, error: Exception) -> Response:
    """Return an error as a page if a browser navigated to the URL, and otherwise as JSON."""
    if isinstance(error, HTTPException):
        message, status = error.detail, error.status_code
    elif isinstance(error, RequestValidationError):
        message, status = "This address has an invalid parameter.", 400
    else:
        message, status = get_error_details(error)
    if request.method == "GET" and "text/html" in request.headers.get("accept", ""):
        return render_page("error.html", status, message=message)
    parameter = getattr(error, "parameter", "")
    return JSONResponse(
        {"error": message} | ({"parameter": parameter} if parameter else {}), status
    )
