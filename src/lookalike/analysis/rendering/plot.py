"""A plot with two axes and layers of marks. `leather` supplies the axes, ticks and lines."""

import math
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from decimal import Decimal
from itertools import groupby
from typing import Any
from xml.etree.ElementTree import Element

import leather
import numpy as np
from markupsafe import Markup

from lookalike.analysis.rendering import svg
from lookalike.analysis.rendering.svg import COLORS, LINE_HEIGHT, create_element

# `leather` is configured through the attributes of its theme module.
vars(leather.theme).update(
    tick_color=svg.GRID_COLOR,
    zero_color=svg.MUTED_COLOR,
    label_color=svg.TEXT_COLOR,
    tick_font_family=svg.FONT_FAMILY,
    tick_font_size=svg.FONT_SIZE - 1,
    tick_font_char_height=svg.FONT_SIZE,
    tick_font_char_width=7,
    axis_title_font_char_height=svg.FONT_SIZE,
)
_RIGHT_MARGIN, _TOP_MARGIN, _TICK_GAP = 20, 8, 12

Values = Sequence[float | None] | np.ndarray


@dataclass(frozen=True)
class Axis:
    """An axis. By default its `domain` is the data's range, and its `ticks` are round numbers.

    `ticks` maps positions to labels; an empty mapping hides the axis.
    """

    title: str = ""
    is_percent: bool = False
    domain: tuple[float, float] | None = None
    is_log: bool = False
    ticks: Mapping[float, str] | None = None


class _Scale(leather.Scale):
    """The linear or logarithmic mapping of an `Axis` whose data are `values`."""

    def __init__(self, axis: Axis, values: Sequence[float]) -> None:
        self._axis = axis
        self._transform: Callable[[float], float] = math.log10 if axis.is_log else float
        ends = axis.domain or (min(values, default=1), max(values, default=1))
        low, high = map(self._transform, ends)
        if math.isclose(low, high):
            low, high = low - (abs(low) / 10 or 1), high + (abs(high) / 10 or 1)
        padding = 0 if axis.domain else (high - low) / 25
        self._low, self._high = low - padding, high + padding

    def project(self, value: float, range_min: float, range_max: float) -> float:
        """Return the pixel coordinate of `value`, clipped to the range."""
        position = (self._transform(value) - self._low) / (self._high - self._low)
        return round(range_min + (range_max - range_min) * min(max(position, 0), 1), 1)

    def select_ticks(self, length: float, is_horizontal: bool) -> dict[float, str]:
        """Return evenly thinned tick labels by position, which fit into `length` pixels."""
        ticks = self._list_round_ticks() if self._axis.ticks is None else self._axis.ticks
        positions = list(ticks)
        width = max(map(svg.estimate_text_width, ticks.values()), default=0)
        spacing = (width if is_horizontal else LINE_HEIGHT) + _TICK_GAP
        pixels = np.array([self.project(position, 0, length) for position in positions])
        step = 1
        while np.diff(pixels[::step]).min(initial=np.inf) < spacing:
            step += 1
        start = positions.index(0) % step if 0 in positions else 0
        return {
            tick: svg.replace_invalid_characters(ticks[tick]) for tick in positions[start::step]
        }

    def _list_round_ticks(self) -> dict[float, str]:
        """Return the labels of the round numbers in the domain, by position."""
        if not self._axis.is_log:
            ends = (Decimal(f"{end:.12g}") for end in (self._low, self._high))
            candidates = list(map(float, leather.Linear(*ends).ticks()))
        else:
            multiples = (1,) if self._high - self._low > 2 else (1, 2, 5)
            exponents = range(math.floor(self._low), math.ceil(self._high) + 1)
            candidates = [multiple * 10.0**power for power in exponents for multiple in multiples]
        factor, unit = (100, "%") if self._axis.is_percent else (1, "")
        return {
            tick: f"{tick * factor:,.12g}{unit}"
            for tick in candidates
            if self._low - 1e-12 <= self._transform(tick) <= self._high + 1e-12
        }


@dataclass(frozen=True)
class _Canvas:
    """The data area of a plot, in pixels."""

    width: float
    height: float
    x_scale: _Scale
    y_scale: _Scale

    def project(self, x: float, y: float) -> tuple[float, float]:
        """Return the pixel coordinates of a data point."""
        return self.x_scale.project(x, 0, self.width), self.y_scale.project(y, self.height, 0)


@dataclass
class Plot:
    """Layers of marks, drawn in the order of addition. A row with None or NaN is omitted.

    `width` is that of the image, and `height` that of the data area. `legend` maps names to colors.
    Each `style` holds SVG presentation attributes, such as `stroke_width`.
    """

    x_axis: Axis
    y_axis: Axis
    width: float = svg.DEFAULT_WIDTH
    height: float = 200
    legend: Mapping[str, str] = field(default_factory=dict)
    _layers: list[Callable[[_Canvas], Element]] = field(default_factory=list)
    _x_values: list[float] = field(default_factory=list)
    _y_values: list[float] = field(default_factory=list)

    def add_line(self, x: Values, y: Values, color: str = COLORS[0], dashes: str = "none") -> None:
        """Add a line through the points, with the SVG dash array `dashes`."""
        line = leather.Line(color, 1.6, dashes)
        for run in self._split_runs([x], [y]):
            series = leather.Series(run)
            self._layers.append(
                lambda c, series=series: line.to_svg(  # type: ignore[misc]
                    c.width, c.height, c.x_scale, c.y_scale, series, iter(())
                )
            )

    def add_band(self, x: Values, lows: Values, highs: Values, color: str = COLORS[0]) -> None:
        """Add the translucent area between `lows` and `highs`."""

        def draw_polygon(canvas: _Canvas, run: list[tuple[float, ...]]) -> Element:
            outline = [(x, low) for x, low, _ in run] + [(x, high) for x, _, high in run[::-1]]
            points = " ".join("{},{}".format(*canvas.project(*point)) for point in outline)
            # An isolated interval has no area, and is visible through its stroke.
            return create_element("polygon", points=points, stroke_width=6 * (len(run) == 1))

        runs = self._split_runs([x], [lows, highs])
        self._add_layer(draw_polygon, runs, fill=color, stroke=color, opacity=0.2)

    def add_points(
        self, x: Values, y: Values, radii: Values | float = 3.0, **style: object
    ) -> None:
        """Add circles with `radii` in pixels."""

        def draw_circle(canvas: _Canvas, row: tuple[float, ...]) -> Element:
            center_x, center_y = canvas.project(*row[:2])
            return create_element("circle", cx=center_x, cy=center_y, r=row[2])

        rows = self._list_rows([x], [y], np.broadcast_to(np.array(radii, float), len(x)))
        self._add_layer(draw_circle, rows, **{"fill": COLORS[0], **style})

    def add_segments(self, x1: Values, x2: Values, y1: Values, y2: Values, **style: object) -> None:
        """Add straight lines from (x1, y1) to (x2, y2)."""

        def draw_segment(canvas: _Canvas, row: tuple[float, ...]) -> Element:
            start, end = canvas.project(*row[::2]), canvas.project(*row[1::2])
            return create_element("line", x1=start[0], y1=start[1], x2=end[0], y2=end[1])

        rows = self._list_rows([x1, x2], [y1, y2])
        self._add_layer(draw_segment, rows, **{"stroke": COLORS[0], **style})

    def add_rectangles(
        self, x1: Values, x2: Values, y1: Values, y2: Values, **style: object
    ) -> None:
        """Add rectangles with the opposite corners (x1, y1) and (x2, y2)."""

        def draw_rectangle(canvas: _Canvas, row: tuple[float, ...]) -> Element:
            (left, top), (right, bottom) = canvas.project(*row[::2]), canvas.project(*row[1::2])
            return create_element("path", d=f"M{left} {top}H{right}V{bottom}H{left}Z")

        rows = self._list_rows([x1, x2], [y1, y2])
        self._add_layer(draw_rectangle, rows, **{"fill": COLORS[0], **style})

    def add_row_labels(self, y: Sequence[float], labels: Sequence[str]) -> None:
        """Add text at the left edge of the data area, with its baseline at `y`."""

        def draw_label(canvas: _Canvas, row: tuple[float, str]) -> Element:
            baseline = canvas.y_scale.project(row[0], canvas.height, 0)
            return create_element("text", row[1], x=3, y=baseline)

        self._add_layer(draw_label, list(zip(y, labels, strict=True)))

    def add_point_labels(self, x: Values, y: Values, labels: Sequence[str]) -> None:
        """Add text beside points, omitting each label that would overlap an earlier one."""
        rows = self._list_rows([x], [y], np.arange(len(labels)))

        def draw_labels(canvas: _Canvas) -> Element:
            group = create_element("g", stroke="#fff", stroke_width=2.5, paint_order="stroke")
            boxes: list[tuple[float, float, float]] = []
            for *point, index in rows:
                (left, top), label = canvas.project(*point), labels[int(index)]
                width = svg.estimate_text_width(label)
                left += 5 if left + 5 + width < canvas.width + _RIGHT_MARGIN else -5 - width
                is_free = (abs(top - t) > 12 or left > r or left + width < s for s, r, t in boxes)
                if left >= 0 and all(is_free):
                    boxes.append((left - 3, left + width + 3, top))
                    group.append(create_element("text", label, x=left, y=top + 4))
            return group

        self._layers.append(draw_labels)

    def render(self, description: str) -> Markup:
        """Return the plot as inline SVG, with `description` as its accessible name."""
        x_scale, y_scale = _Scale(self.x_axis, self._x_values), _Scale(self.y_axis, self._y_values)
        y_ticks = y_scale.select_ticks(self.height, is_horizontal=False)
        left = max(map(svg.estimate_text_width, y_ticks.values()), default=0) + 12
        canvas = _Canvas(self.width - left - _RIGHT_MARGIN, self.height, x_scale, y_scale)
        x_ticks = x_scale.select_ticks(canvas.width, is_horizontal=True)
        # The y title is horizontal and above the plot, where it can wrap.
        header, top = self._draw_header()
        body = create_element("g", transform=f"translate({left:.0f} {top + _TOP_MARGIN})")
        for side, scale, ticks in (("bottom", x_scale, x_ticks), ("left", y_scale, y_ticks)):
            if ticks:
                axis = leather.Axis(list(ticks), lambda tick, *_, labels=ticks: labels[tick])
                body.append(axis.to_svg(canvas.width, canvas.height, scale, side))
        body.extend(draw(canvas) for draw in self._layers)
        bottom = self.height + 24
        for line in filter(None, svg.wrap_text(self.x_axis.title, canvas.width)):
            bottom += LINE_HEIGHT
            center = canvas.width / 2
            body.append(create_element("text", line, x=center, y=bottom - 4, text_anchor="middle"))
        height = top + _TOP_MARGIN + bottom + 2
        return svg.render_svg([*header, body], self.width, height, description)

    def _draw_header(self) -> tuple[list[Element], int]:
        """Return the elements of the legend and the y title, and their total height."""
        elements, bottom = [], 0
        for name, color in [*self.legend.items(), (self.y_axis.title, None)]:
            if color:
                elements.append(create_element("circle", cx=6, cy=bottom + 8, r=4.5, fill=color))
            for line in filter(None, svg.wrap_text(name, self.width - 30)):
                bottom += LINE_HEIGHT
                elements.append(create_element("text", line, x=16 if color else 1, y=bottom - 3))
        return elements, bottom + 3 * bool(elements)

    def _add_layer(
        self, draw_mark: Callable[[_Canvas, Any], Element], rows: Iterable[Any], **style: Any
    ) -> None:
        """Add a group with one element per row, which `draw_mark` returns."""

        def draw_group(canvas: _Canvas) -> Element:
            group = create_element("g", **style)
            group.extend(draw_mark(canvas, row) for row in rows)
            return group

        self._layers.append(draw_group)

    def _list_rows(self, x: list[Values], y: list[Values], *others: Values) -> list[tuple]:
        """Return the complete rows of the columns, and extend the axes' data by them."""
        return [row for run in self._split_runs(x, y, *others) for row in run]

    def _split_runs(self, x: list[Values], y: list[Values], *others: Values) -> list[list[tuple]]:
        """Return the runs of consecutive complete rows, and extend the axes' data by them."""
        rows = map(tuple, np.array([*x, *y, *others], dtype=float).T.tolist())
        grouped = groupby(rows, lambda row: all(map(math.isfinite, row)))
        runs = [list(run) for is_complete, run in grouped if is_complete]
        for row in (row for run in runs for row in run):
            self._x_values += row[: len(x)]
            self._y_values += row[len(x) : len(x) + len(y)]
        return runs
