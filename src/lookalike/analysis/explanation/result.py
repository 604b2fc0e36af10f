"""The result of `Profiler.explain`, and its formatting for the terminal and as HTML."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import polars as pl

from lookalike.analysis.explanation.contributions import drop_passages
from lookalike.analysis.explanation.records import AuthorExplanation, Feature, TargetExplanation
from lookalike.analysis.methods.models import describe_used_models, find_used_models
from lookalike.analysis.reliability import describe_reliability
from lookalike.analysis.rendering.pages import NOTEBOOK_LAYOUT, PAGE_LAYOUT, render_template
from lookalike.analysis.rendering.text import format_feature_name
from lookalike.analysis.result import Result
from lookalike.core.formatting import format_count, format_number, format_probability
from lookalike.io.profile_schema import (
    STATUS_EMPTY,
    STATUS_NON_PERSONAL,
    STATUS_OTHER_LANGUAGE,
    STATUS_SHORT,
)
from lookalike.models.model import ModelRouter

MAX_REPORT_AUTHORS = 500
MAX_REPORT_TEXTS = 25
_MAX_PREVIEW_AUTHORS = 5
_BAR_WIDTH = 14
_NAME_WIDTH = 30
# A span with a lower intensity is not highlighted.
_MIN_INTENSITY = 0.08
# A contribution below this fraction of the score is a rounding error, and gets no bar.
_MIN_RELATIVE_CONTRIBUTION = 1e-6
_STATUS_MESSAGES = {
    STATUS_EMPTY: "No predictions, because there is no text.",
    STATUS_OTHER_LANGUAGE: "No predictions, because the model is not for this author's language.",
    STATUS_NON_PERSONAL: "No predictions, because this does not look like a person's own writing.",
}


@dataclass(frozen=True, repr=False)
class ExplanationResult(Result):
    """The explanations of `authors`, in order of first appearance, by the models of `router`."""

    is_report_private = True
    authors: Sequence[AuthorExplanation]
    router: ModelRouter

    def describe_methods(self) -> list[str]:
        """Return the sentences on the models, and on how their predictions were decomposed."""
        return [
            *describe_used_models(self.router, (author["language"] for author in self.authors)),
            "We decomposed each prediction into an intercept and one contribution per feature,"
            " which sum to the model's score.",
        ]

    def to_dict(self) -> dict[str, Any]:
        """Return the explanations as JSON values, without the authors' texts."""
        return {"version": 1, "authors": [drop_passages(author) for author in self.authors]}

    def table(self) -> pl.DataFrame:
        """Return one row per term of each score, and one per author without predictions."""
        rows: list[tuple] = []
        for author in self.authors:
            prefix = (author["author"], author["status"])
            rows += [
                (*prefix, name, str(target["answer"]), *term)
                for name, target in author["targets"].items()
                for term in [
                    ("intercept", target["intercept"], None),
                    *((f["name"], f["contribution"], f["from_prior"]) for f in target["features"]),
                    ("rest", target["rest"], None),
                ]
            ] or [(*prefix, *[None] * 5)]
        names = ("author", "status", "target", "answer", "feature")
        schema = dict.fromkeys(names, pl.String) | {
            "contribution": pl.Float64,
            "from_prior": pl.Float64,
        }
        return pl.DataFrame(rows, schema, orient="row")

    def to_html(self, layout: str = PAGE_LAYOUT) -> str:
        """Return the first authors' charts and highlighted texts; only a few in a notebook."""
        is_full_page = layout != NOTEBOOK_LAYOUT
        authors = self.authors[: MAX_REPORT_AUTHORS if is_full_page else _MAX_PREVIEW_AUTHORS]
        return render_template(
            "explanation.html",
            layout=layout,
            methods=self.methods,
            is_full_page=is_full_page,
            views=[build_author_view(author) for author in authors],
            reliabilities=[self._describe_reliabilities(author) for author in authors],
            text_count=sum("passages" in author for author in authors),
            omitted_count=len(self.authors) - len(authors),
        )

    def _describe_reliabilities(self, author: AuthorExplanation) -> dict[str, str]:
        """Return by target how far to trust a prediction for a text as long as the author's."""
        (model,) = find_used_models(self.router, [author["language"]])
        return {t.name: describe_reliability(model, t, author["words"]) for t in model.targets}

    def __repr__(self) -> str:
        authors = self.authors[:_MAX_PREVIEW_AUTHORS]
        lines = [line for author in authors for line in render_terminal_chart(author)]
        if omitted_count := len(self.authors) - len(authors):
            lines.append(f"... and {omitted_count:,} more authors.")
        return "\n".join(lines)


def build_author_view(author: AuthorExplanation) -> dict[str, Any]:
    """Return the display values that the terminal chart and the HTML templates share."""
    details = [format_count(author["words"], "word"), author["language"]]
    details += ["a short text"] if author["status"] == STATUS_SHORT else []
    if (shift := author.get("domain_shift")) is not None:
        details.append(f"domain shift {shift:.2f}")
    message = _STATUS_MESSAGES.get(author["status"])
    if (weight := author.get("lookalike_weight")) is not None:
        percentage = format_probability(weight)
        message = f"A look-alike from the training corpus has a weight of {percentage}."
    targets = [_build_target_view(author, name) for name in author["targets"]]
    return {
        "author": author["author"],
        "details": ", ".join(filter(None, details)),
        "message": message,
        "is_truncated": author.get("is_truncated", False),
        "is_text_omitted": "passages" in author and not any(view["passages"] for view in targets),
        "targets": targets,
    }


def _build_target_view(author: AuthorExplanation, name: str) -> dict[str, Any]:
    """Return target `name`'s display values. A bar is (label, value text, length in [-1, 1])."""
    target = author["targets"][name]
    value = target["answer"]
    if isinstance(value, str):
        prediction = f"{value} ({format_probability(target['probability'])})"
        directions = (f"towards {value}", "away from it")
    else:
        low, high = (format_number(bound, value) for bound in (target["low"], target["high"]))
        prediction = f"{format_number(value)} ({low} to {high})"
        directions = ("higher", "lower")
    contributions = [
        (_format_feature_label(feature), feature["contribution"])
        for feature in target["features"]
        if abs(feature["contribution"]) > _MIN_RELATIVE_CONTRIBUTION * abs(target["score"])
    ]
    scale = max((abs(amount) for _, amount in contributions), default=1)
    bars = [
        (label, ("+" if amount > 0 else "-") + format_number(abs(amount), scale), amount / scale)
        for label, amount in contributions
    ]
    return {
        "name": name,
        "prediction": prediction,
        "directions": directions,
        "bars": bars,
        "summary": _summarize_sum(target, sum(amount for _, amount in contributions)),
        "passages": _compute_highlights(author, name),
    }


def _summarize_sum(target: TargetExplanation, listed_sum: float) -> str:
    """Return the path from the intercept to the score, as probabilities or in the target's unit."""
    value = target["answer"]
    scores = np.array([target["intercept"], target["intercept"] + listed_sum, target["score"]])
    if isinstance(value, str):
        probabilities = 0.5 + np.tanh(scores / 2) / 2 if target["link"] == "logit" else scores
        start, middle, end = map(format_probability, probabilities.clip(0, 1))
        subject = f"The probability of {value}"
    else:
        start, middle, end = (format_number(score, value) for score in scores)
        subject = "The estimate"
    return (
        f"{subject} starts at {start}. These features move it to {middle}, and all others to {end}."
    )


def _format_feature_label(feature: Feature) -> str:
    """Return a feature's display name, marked if the prior supplies most of its contribution."""
    is_from_prior = (
        feature["from_prior"] * feature["contribution"] > feature["contribution"] ** 2 / 2
    )
    return format_feature_name(feature["name"]) + (" (prior)" if is_from_prior else "")


def _compute_highlights(author: AuthorExplanation, name: str) -> list[Iterable[tuple[str, float]]]:
    """Return each document's (span, intensity in [-1, 1]) pairs; [] if no span contributes."""
    passages = author.get("passages", [])
    sizes = [abs(value) for passage in passages for value in passage["pulls"][name] if value]
    if not sizes:
        return []
    scale = np.quantile(sizes, 0.98)
    intensities = [np.clip(np.array(passage["pulls"][name]) / scale, -1, 1) for passage in passages]
    return [
        zip(passage["spans"], (row.round(2) * (abs(row) >= _MIN_INTENSITY)).tolist(), strict=True)
        for passage, row in zip(passages, intensities, strict=True)
    ]


def render_terminal_chart(author: AuthorExplanation) -> Iterator[str]:
    """Yield the lines of a diverging bar chart of an author's contributions."""
    from rich.cells import set_cell_size

    view = build_author_view(author)
    yield f"{view['author']} ({view['details']})"
    if view["message"]:
        yield f"  {view['message']}"
    for target in view["targets"]:
        yield f"  {target['name']}: {target['prediction']}"
        positive, negative = target["directions"]
        if target["bars"]:
            yield f"{negative:>{4 + _NAME_WIDTH + 9 + _BAR_WIDTH}} │ {positive}"
        for label, value, length in target["bars"]:
            bar = "█" * max(1, round(abs(length) * _BAR_WIDTH))
            left, right = ("", bar) if length > 0 else (bar, "")
            yield f"    {set_cell_size(label, _NAME_WIDTH)} {value:>8} {left:>{_BAR_WIDTH}}│{right}"
        yield f"    {target['summary']}"
    yield ""
