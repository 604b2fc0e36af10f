"""Render the web interface's templates, which share the reports' filters and stylesheet."""

from functools import cache
from typing import Any

import jinja2
from starlette.responses import HTMLResponse

from lookalike.analysis.rendering.pages import get_environment
from lookalike.apps.web.wording import FIELD_LABELS, format_language
from lookalike.core.formatting import format_count


@cache
def _get_web_environment() -> jinja2.Environment:
    """Return the reports' environment, extended by this package's templates."""
    shared = get_environment()
    assert shared.loader
    loaders = [jinja2.PackageLoader("lookalike.apps.web"), shared.loader]
    environment = shared.overlay(loader=jinja2.ChoiceLoader(loaders))
    environment.filters = shared.filters | {"counted": format_count, "language": format_language}
    environment.globals = shared.globals | {"field_labels": FIELD_LABELS}
    return environment


def render_page(template: str, status_code: int = 200, **values: Any) -> HTMLResponse:
    """Return a response with the named template, and `values` as its variables."""
    return HTMLResponse(_get_web_environment().get_template(template).render(values), status_code)
