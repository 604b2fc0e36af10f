"""The base class of the objects that `evaluate`, `audience`, `explain` and `analyze` return."""

import os
from abc import ABC, abstractmethod
from typing import Any

import polars as pl

from lookalike.analysis.methods.references import MethodsParagraph
from lookalike.analysis.rendering.pages import NOTEBOOK_LAYOUT, PAGE_LAYOUT
from lookalike.core.files import write_atomically


class Result(ABC):
    """The outcome of an analysis, available as a table, as JSON values and as HTML.

    A subclass imports its report module inside `to_html`, so that computing a result loads no
    chart library.
    """

    @property
    def is_report_private(self) -> bool:
        """Whether the report quotes authors, so that only the file's owner may read it."""
        return False

    @property
    def methods(self) -> MethodsParagraph:
        """A paragraph for a paper on what was run, with its references."""
        return MethodsParagraph.from_sentences(self.describe_methods())

    @abstractmethod
    def describe_methods(self) -> list[str]:
        """Return the sentences of `methods` that follow the package's name and version."""

    @abstractmethod
    def table(self) -> pl.DataFrame:
        """Return the result in long format."""

    @abstractmethod
    def to_dict(self) -> dict[str, Any]:
        """Return the result as JSON values, with the keys of the command's JSON output."""

    @abstractmethod
    def to_html(self, layout: str = PAGE_LAYOUT) -> str:
        """Return the report inside the base template `layout`."""

    def save_report(self, path: str | os.PathLike[str]) -> None:
        """Write the report to `path` as one self-contained HTML file."""
        html = self.to_html()
        with write_atomically(path, self.is_report_private) as temporary:
            temporary.write_text(html, encoding="utf-8")

    def __getitem__(self, key: str) -> Any:
        return self.to_dict()[key]

    def _repr_html_(self) -> str:
        return self.to_html(NOTEBOOK_LAYOUT)
