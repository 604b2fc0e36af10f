"""The standard charts of the reports. Each function returns static inline SVG."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import cycle

import numpy as np
from markupsafe import Markup

from lookalike.analysis.rendering.plot import Axis, Plot, Values
from lookalike.analysis.rendering.svg import COLORS, DEFAULT_WIDTH, LINE_HEIGHT, wrap_text

_MARK_HEIGHT = 20
_MAX_MARKED_POINT_COUNT = 40


@dataclass(frozen=True)
class IntervalRow:
    """An estimate with its interval, and optionally the uncorrected value `raw`."""

    label: str
    value: float | None
    low: float | None
    high: float | None
    raw: float | None = None


@dataclass(frozen=True)
class LineSeries:
    """A value per x position, and optionally an interval. None or NaN leaves a gap."""

    name: str
    values: Values
    lows: Values | None = None
    highs: Values | None = None


def draw_interval_chart(rows: Sequence[IntervalRow], axis: Axis) -> Markup:
    """Return a chart with a dot (value), a band (interval) and a tick (raw value) per row."""
    plot, y = _create_row_plot([row.label for row in rows], axis)
    lows, highs, raws = ([getattr(row, key) for row in rows] for key in ("low", "high", "raw"))
    plot.add_segments(lows, highs, y, y, stroke_width=7, opacity=0.3)
    plot.add_points([row.value for row in rows], y, 4.5)
    plot.add_segments(raws, raws, y - 7, y + 7, stroke=COLORS[1], stroke_width=2)
    return plot.render(f"{axis.title}, with intervals")


def draw_bar_chart(values: Mapping[str, float], axis: Axis) -> Markup:
    """Return a chart with one horizontal bar from 0 per label in `values`."""
    plot, y = _create_row_plot(list(values), axis, mark_height=12)
    plot.add_rectangles(np.zeros(len(y)), list(values.values()), y - 4, y + 4)
    return plot.render(axis.title)


def _create_row_plot(
    labels: Sequence[str], axis: Axis, mark_height: int = _MARK_HEIGHT
) -> tuple[Plot, np.ndarray]:
    """Return a plot with each label wrapped above its row, and the rows' y values in pixels."""
    lines, baselines, centers, height = [], [], [], 0
    for label in labels:
        for line in wrap_text(label, DEFAULT_WIDTH - 45):
            height += LINE_HEIGHT
            lines.append(line)
            baselines.append(2.0 - height)
        centers.append(-height - mark_height / 2)
        height += mark_height
    plot = Plot(axis, Axis(domain=(-height, 0), ticks={}), height=height)
    plot.add_row_labels(baselines, lines)
    return plot, np.array(centers)


def draw_line_chart(
    series: Sequence[LineSeries], x_labels: Sequence[str], y_axis: Axis, x_title: str = ""
) -> Markup:
    """Return a line and a band per series over equally spaced `x_labels`, thinned to fit."""
    x, colors = np.arange(len(x_labels)), cycle(COLORS)
    # The margin keeps the first and the last label inside the image.
    margin = max(0.08 * len(x), 0.3)
    x_axis = Axis(x_title, domain=(-margin, len(x) - 1 + margin), ticks=dict(enumerate(x_labels)))
    plot, legend = Plot(x_axis, y_axis), {}
    for each, color in zip(series, colors, strict=False):
        legend[each.name] = color
        if each.lows is not None and each.highs is not None:
            plot.add_band(x, each.lows, each.highs, color)
        plot.add_line(x, each.values, color)
        plot.add_points(x, each.values, 3 if len(x) <= _MAX_MARKED_POINT_COUNT else 1.5, fill=color)
    plot.legend = legend if len(series) > 1 else {}
    return plot.render(y_axis.title)


def draw_histogram(
    edges: np.ndarray, heights: Mapping[str, np.ndarray], x_axis: Axis, y_axis: Axis
) -> Markup:
    """Return overlaid histograms: each named array of `heights` has one value per bin."""
    top = max(float(values.max()) for values in heights.values())
    legend = dict(zip(heights, COLORS, strict=False))
    plot = Plot(x_axis, replace(y_axis, domain=(0, 1.05 * top)), height=170, legend=legend)
    for name, values in heights.items():
        bottoms = np.where(values > 0, 0, np.nan)
        plot.add_rectangles(edges[:-1], edges[1:], bottoms, values, fill=legend[name], opacity=0.6)
    return plot.render(f"{y_axis.title} by {x_axis.title}")
