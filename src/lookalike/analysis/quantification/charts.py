"""The charts of an audience report. Each function returns SVG charts by heading."""

from collections import Counter
from collections.abc import Sequence
from typing import Any

from markupsafe import Markup

from lookalike.analysis.quantification.records import Group, get_period, get_series_key
from lookalike.analysis.rendering.charts import (
    IntervalRow,
    LineSeries,
    draw_interval_chart,
    draw_line_chart,
)
from lookalike.analysis.rendering.plot import Axis
from lookalike.core.formatting import format_group_name
from lookalike.io.corpus import Target
from lookalike.io.dates import list_periods

MAX_SERIES_COUNT = 7
_MAX_ROW_COUNT = 90
_MAX_CHARTED_CLASS_COUNT = 12


def draw_group_charts(groups: Sequence[Group], targets: Sequence[Target]) -> dict[str, Markup]:
    """Return a chart per target with a band (interval), a dot and a tick (raw value) per row."""
    charts, is_grouped = {}, bool(groups[0]["keys"])
    for target in targets:
        names = _list_charted_classes(target, is_grouped)[:_MAX_ROW_COUNT]
        answered = [group for group in groups if group["answered"][target.name]]
        rows = []
        for group in answered[: _MAX_ROW_COUNT // len(names)]:
            for name in names:
                parts = [format_group_name(group["group"]), name] if is_grouped else [name]
                e: Any = group["targets"][target.name][name]
                label = ": ".join(parts) if len(names) > 1 else parts[0]
                rows.append(IntervalRow(label, e["value"], e["low"], e["high"], e["raw"]))
        if rows:
            axis = _create_axis(target, names[0] if len(names) == 1 else "authors")
            charts[target.name] = draw_interval_chart(rows, axis)
    return charts


def draw_period_charts(
    groups: Sequence[Group], targets: Sequence[Target], period: str
) -> dict[str, Markup]:
    """Return a line chart with bands per target and class. A period without posts is a gap."""
    dated = {(get_series_key(g), label): g for g in groups if (label := get_period(g))}
    if not dated:
        return {}
    periods = list_periods(
        min(label for _, label in dated), max(label for _, label in dated), period
    )
    sizes: Counter[tuple[str | None, ...]] = Counter()
    for (key, _), group in dated.items():
        sizes[key] += group["authors"]
    charts = {}
    for target in targets:
        if not any(group["answered"][target.name] for group in dated.values()):
            continue
        names = _list_charted_classes(target, is_grouped=True)[:_MAX_CHARTED_CLASS_COUNT]
        for name in names:
            series = []
            for key, _ in sizes.most_common(MAX_SERIES_COUNT):
                members = (dated.get((key, label)) for label in periods)
                estimates = [g["targets"][target.name][name] if g else {} for g in members]
                columns = ([e.get(field) for e in estimates] for field in ("value", "low", "high"))
                series.append(LineSeries(" / ".join(map(format_group_name, key)), *columns))
            heading = f"{target.name}: {name}" if len(names) > 1 else target.name
            charts[heading] = draw_line_chart(series, periods, _create_axis(target, name))
    return charts


def _list_charted_classes(target: Target, is_grouped: bool) -> Sequence[str]:
    """Return `mean` or the classes. When groups are compared, the second of two is redundant."""
    return (
        target.classes[:1]
        if is_grouped and len(target.classes) == 2
        else target.classes or ["mean"]
    )


def _create_axis(target: Target, class_name: str) -> Axis:
    """Return the axis of a numeric target's mean, or of the share of `class_name`."""
    if target.is_numeric:
        return Axis(f"mean {target.name}")
    return Axis(f"share of {class_name}", is_percent=True, domain=(0, 1))
