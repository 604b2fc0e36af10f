"""The charts of the evaluation report. A `draw_` function returns None if it has too few rows."""

from typing import TYPE_CHECKING, Any

import numpy as np

from lookalike.analysis.evaluation import diagnostics
from lookalike.analysis.evaluation.diagnostics import ChartRows
from lookalike.analysis.evaluation.metrics import ClusterBootstrap
from lookalike.analysis.evaluation.pairing import (
    CategoricalPairs,
    NumericPairs,
    build_pairs,
    match_target_names,
)
from lookalike.analysis.rendering.charts import draw_histogram
from lookalike.analysis.rendering.plot import Axis, Plot
from lookalike.analysis.rendering.svg import MUTED_COLOR
from lookalike.core.events import track_progress
from lookalike.models.term_support import count_term_authors
from lookalike.people.similarity import compute_nearest_similarities

if TYPE_CHECKING:
    from lookalike.analysis.evaluation.result import EvaluationResult

_PANEL_WIDTH, _DASHES = 290, "4 3"


def build_report_context(result: "EvaluationResult") -> dict[str, Any]:
    """Return the variables of `evaluation.html` that hold diagnostics and SVG charts."""
    sample, similarity = result.sample, None
    sections: list[dict[str, Any]] = []
    batch = sample.batches[result.schemes[0]]
    bootstrap = ClusterBootstrap(sample.person_ids, result.metadata["seed"])
    curves = diagnostics.LengthCurves(batch.word_counts, bootstrap)
    pairs_by_target = build_pairs(batch.to_target_columns(), sample.labels)
    target_names = match_target_names(list(pairs_by_target), batch.by_target)
    with track_progress("Drawing", len(pairs_by_target)) as advance:
        for name, pairs in pairs_by_target.items():
            features = diagnostics.rank_features(result.method_descriptions, target_names[name])
            sections.append({"name": name, "features": features, **_build_panels(pairs, curves)})
            advance(1)
    term_authors = (
        result.method_descriptions[0].get("term_authors", {}) if result.method_descriptions else {}
    )
    if data := result.training_data:
        strongest = {target_names[each["name"]]: each["features"] for each in sections}
        term_authors = count_term_authors(data, strongest)
        cosines = compute_nearest_similarities(data.texts, data.person_ids)
        edges, counts = diagnostics.compute_similarity_histogram(*cosines)
        if counts:
            similarity = draw_histogram(edges, counts, Axis("cosine similarity"), Axis("ids"))
    for section in sections:
        section["term_authors"] = term_authors.get(target_names[section["name"]], {})
    median_words = int(np.median(batch.word_counts))
    return {"targets": sections, "median_words": median_words, "similarity": similarity}


def _build_panels(
    pairs: CategoricalPairs | NumericPairs, curves: diagnostics.LengthCurves
) -> dict[str, Any]:
    """Return one target's confusion matrix and charts, by their names in the template."""
    if isinstance(pairs, CategoricalPairs):
        reliability = diagnostics.compute_reliability_curve(pairs, curves.bootstrap)
        return {
            "confusion": diagnostics.compute_confusion_matrix(pairs),
            "reliability": _draw_reliability_diagram(reliability),
            "by_length": _draw_length_curve(curves.compute_accuracy(pairs), "accuracy", True),
        }
    return {
        "scatter": _draw_scatter_plot(diagnostics.bin_scatter_points(pairs)),
        "by_length": _draw_length_curve(curves.compute_mae(pairs), "mean absolute error", False),
        "coverage": _draw_length_curve(curves.compute_coverage(pairs), "interval coverage", True),
    }


def _draw_reliability_diagram(rows: ChartRows) -> str | None:
    """Return accuracy against confidence as SVG."""
    if not rows:
        return None
    minimum = min(min(row["confidence"], row["low"]) for row in rows)
    domain = (np.floor(minimum * 10 - 1e-9).clip(0) / 10, 1)
    x_axis, y_axis = (Axis(title, True, domain) for title in ("stated probability", "accuracy"))
    plot = Plot(x_axis, y_axis, _PANEL_WIDTH)
    plot.add_line(domain, domain, MUTED_COLOR, _DASHES)
    _add_estimates(plot, [row["confidence"] for row in rows], rows)
    return plot.render("Accuracy against stated probability")


def _draw_scatter_plot(rows: ChartRows) -> str | None:
    """Return predicted against true values as SVG, with point area by author count."""
    if not rows:
        return None
    x, y, counts = np.array([[row["true"], row["predicted"], row["authors"]] for row in rows]).T
    ends = [min(*x, *y), max(*x, *y)]
    plot = Plot(Axis("true"), Axis("predicted"), _PANEL_WIDTH)
    plot.add_line(ends, ends, MUTED_COLOR, _DASHES)
    plot.add_points(x, y, np.sqrt(1 + 45 * counts / max(6, counts.max())), fill_opacity=0.55)
    return plot.render("Predicted against true values")


def _draw_length_curve(rows: ChartRows, title: str, is_proportion: bool) -> str | None:
    """Return a metric and its baseline against word count as SVG."""
    if len(rows) < 2:
        return None
    words, baselines = [row["words"] for row in rows], [row["baseline"] for row in rows]
    top = 1 if is_proportion else 1.05 * max(*baselines, *(row["high"] for row in rows))
    x_axis = Axis("words per author", is_log=words[-1] > 8 * words[0] > 0)
    plot = Plot(x_axis, Axis(title, is_proportion, (0, top or 1)), _PANEL_WIDTH)
    plot.add_line(words, baselines, MUTED_COLOR, _DASHES)
    _add_estimates(plot, words, rows)
    return plot.render(f"{title} by words per author")


def _add_estimates(plot: Plot, x: list[float], rows: ChartRows) -> None:
    """Add the error bars of rows, and a line through their values."""
    values, lows, highs = ([row[key] for row in rows] for key in ("value", "low", "high"))
    plot.add_segments(x, x, lows, highs, opacity=0.45)
    plot.add_line(x, values)
    plot.add_points(x, values)
