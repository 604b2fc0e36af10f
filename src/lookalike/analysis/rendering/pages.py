"""Render the HTML templates, with all user content escaped, and validate report paths."""

import os
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING, Any

from lookalike.analysis.rendering.text import format_feature_name
from lookalike.core import formatting
from lookalike.core.errors import LookalikeError
from lookalike.core.files import validate_writable_path

if TYPE_CHECKING:
    from jinja2 import Environment

# Base templates: a self-contained file, a notebook cell, and a part of the web interface.
PAGE_LAYOUT, NOTEBOOK_LAYOUT, EMBEDDED_LAYOUT = "page.html", "fragment.html", "bare.html"


@cache
def get_environment() -> "Environment":
    """Return the shared Jinja environment, importing Jinja on first use."""
    from importlib.metadata import version

    import jinja2

    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("lookalike.analysis.rendering"),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.globals["version"] = version("lookalike")
    environment.filters |= {
        "number": formatting.format_number,
        "feature": format_feature_name,
        "interval": formatting.format_interval,
        "p_value": formatting.format_p_value,
        "percent": formatting.format_probability,
        "thousands": "{:,}".format,
    }
    return environment


def render_template(template: str, **values: Any) -> str:
    """Return the HTML of the named template, with `values` as its variables."""
    return get_environment().get_template(template).render(values)


def validate_report_path(path: str | os.PathLike[str]) -> None:
    """Raise LookalikeError unless `path` is writable and has an HTML extension."""
    validate_writable_path(path)
    if Path(path).suffix.lower() not in (".html", ".htm"):
        raise LookalikeError(f"{path}: a report is a web page. End its name with .html.")
