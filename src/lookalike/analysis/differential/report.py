"""The report of an analysis: word clouds, plots, and the table behind each."""

from typing import TYPE_CHECKING, Any

import numpy as np
import polars as pl
from markupsafe import Markup

from lookalike.analysis.differential.records import (
    FALSE_DISCOVERY_RATE,
    IS_DISCOVERY,
    IS_TERM,
    TargetAnalysis,
    select_strongest,
)
from lookalike.analysis.rendering.charts import IntervalRow, draw_interval_chart
from lookalike.analysis.rendering.pages import PAGE_LAYOUT, render_template
from lookalike.analysis.rendering.plot import Axis, Plot
from lookalike.analysis.rendering.svg import COLORS, MUTED_COLOR
from lookalike.analysis.rendering.text import format_feature_name
from lookalike.analysis.rendering.word_cloud import draw_word_cloud

if TYPE_CHECKING:
    from lookalike.analysis.differential.result import AnalysisResult

# A term's color by its mean relative frequency. Each has a contrast of at least 4.5 on white.
_FREQUENCY_EDGES = (1e-4, 1e-3)
_FREQUENCY_COLORS = {"under 1": "#6b7580", "1 to 10": COLORS[0], "over 10": "#b23c00"}
# Per direction: the terms of a cloud, and the other features of an interval chart.
_CLOUD_TERM_COUNT, _OTHER_FEATURE_COUNT = 50, 6
_PLOT_GRID_SIZE, _PLOT_LABEL_COUNT = 24, 8
# The classes shown per target, in a full page and in any other layout.
_MAX_CLASS_COUNT, _MAX_PREVIEW_CLASS_COUNT = 40, 6


def render_report(result: "AnalysisResult", layout: str) -> str:
    """Return the HTML of `result` inside the base template `layout`."""
    limit = _MAX_CLASS_COUNT if layout == PAGE_LAYOUT else _MAX_PREVIEW_CLASS_COUNT
    return render_template(
        "analysis.html",
        layout=layout,
        result=result,
        views=[_build_target_view(each, limit) for each in result.targets],
        frequency_colors=_FREQUENCY_COLORS,
        false_discovery_rate=FALSE_DISCOVERY_RATE,
        methods=result.methods,
    )


def _build_target_view(analysis: TargetAnalysis, max_class_count: int) -> dict[str, Any]:
    """Return a target's sections: those of the classes with the most discoveries."""
    frames = analysis.effects.partition_by("class", maintain_order=True)
    counts = [-len(frame.filter(IS_DISCOVERY)) for frame in frames]
    shown = np.sort(np.argsort(counts, kind="stable")[:max_class_count])
    return {
        "analysis": analysis,
        "sections": [_build_section(analysis, frames[index]) for index in shown],
        "omitted_count": len(frames) - len(shown),
    }


def _build_section(analysis: TargetAnalysis, effects: pl.DataFrame) -> dict[str, Any]:
    """Return the charts and table rows for the `effects` of one class or numeric target."""
    name, classes, class_name = analysis.target.name, analysis.target.classes, effects["class"][0]
    if class_name is None:
        title, directions = name, (f"higher {name}", f"lower {name}")
    else:
        rest = classes[0] if len(classes) == 2 else "the rest"
        title, directions = f"{name}: {class_name} against {rest}", (class_name, rest)
    terms = effects.filter(IS_TERM)
    strongest = select_strongest(terms.filter(IS_DISCOVERY), _CLOUD_TERM_COUNT)
    sides = strongest.filter(pl.col("effect") > 0), strongest.filter(pl.col("effect") < 0).reverse()
    clouds = [
        {
            "direction": direction,
            "chart": _draw_cloud(rows, direction),
            "rows": rows.to_dicts(),
            "examples": {
                f: analysis.examples[f] for f in rows["feature"] if f in analysis.examples
            },
        }
        for direction, rows in zip(directions, sides, strict=True)
    ]
    plotted = pl.concat([strongest, _sample_points(terms)]).unique("feature")
    plotted = plotted.sort("effect", "feature", descending=True)
    others = select_strongest(effects.filter(~IS_TERM), _OTHER_FEATURE_COUNT).to_dicts()
    axis = Axis(f"effect (above 0: {directions[0]})")
    intervals = [
        IntervalRow(format_feature_name(row["feature"]), row["effect"], row["low"], row["high"])
        for row in others
    ]
    return {
        "title": title,
        "clouds": clouds,
        "plot": _draw_frequency_plot(plotted, axis) if len(plotted) else None,
        "plot_rows": plotted.to_dicts(),
        "is_plot_sampled": len(plotted) < len(terms),
        "other_chart": draw_interval_chart(intervals, axis) if others else None,
        "other_rows": others,
    }


def _sample_points(terms: pl.DataFrame) -> pl.DataFrame:
    """Return the first of `terms` in each cell of a grid over the frequency plot."""
    x, y = (
        ((value - value.min()) / (value.max() - value.min()) * _PLOT_GRID_SIZE).round()
        for value in (pl.col("frequency").log(), pl.col("effect"))
    )
    return terms.filter(pl.struct(x, y).is_first_distinct())


def _list_terms(rows: pl.DataFrame) -> list[str]:
    """Return the terms of `rows`, without their prefix."""
    return rows["feature"].str.strip_prefix("term:").to_list()


def _draw_cloud(rows: pl.DataFrame, direction: str) -> Markup | None:
    """Return the cloud of `rows`, sized by effect and colored by frequency; None if empty."""
    if rows.is_empty():
        return None
    palette = list(_FREQUENCY_COLORS.values())
    colors = [palette[index] for index in np.digitize(rows["frequency"], _FREQUENCY_EDGES)]
    weights = rows["effect"].abs().to_numpy()
    return draw_word_cloud(_list_terms(rows), weights, colors, f"Terms that go with {direction}")


def _draw_frequency_plot(rows: pl.DataFrame, effect_axis: Axis) -> Markup:
    """Return the plot of effect against frequency, with the strongest discoveries labeled."""
    rows = rows.with_columns(pl.col("frequency") * 10_000)
    legend = {f"q < {FALSE_DISCOVERY_RATE}": COLORS[0], "not significant": MUTED_COLOR}
    plot = Plot(Axis("uses per 10,000 words", is_log=True), effect_axis, height=330, legend=legend)
    discoveries = rows.filter(IS_DISCOVERY)
    for subset, color in ((rows.filter(~IS_DISCOVERY), MUTED_COLOR), (discoveries, COLORS[0])):
        x, y = subset["frequency"].to_numpy(), subset["effect"].to_numpy()
        plot.add_points(x, y, 2.5, fill=color, fill_opacity=0.55)
    labeled = select_strongest(discoveries, _PLOT_LABEL_COUNT).sort(-pl.col("effect").abs())
    x, y = labeled["frequency"].to_numpy(), labeled["effect"].to_numpy()
    plot.add_point_labels(x, y, _list_terms(labeled))
    return plot.render("Effect against frequency")
