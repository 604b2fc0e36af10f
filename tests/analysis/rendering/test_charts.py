"""Charts are well-formed SVG, with marks at their values and users' text as text."""

from itertools import combinations
from xml.etree.ElementTree import fromstring

import numpy as np
import pytest

from lookalike.analysis.rendering import charts
from lookalike.analysis.rendering.charts import Axis, IntervalRow, LineSeries
from lookalike.analysis.rendering.word_cloud import draw_word_cloud

MARKUP = '<img src=x onerror="f()"> & $x$'


def find_elements(svg, tag):
    return fromstring(svg).findall(f".//{{*}}{tag}")


def list_texts(svg):
    return [element.text for element in find_elements(svg, "text")]


def get_tick_positions(svg):
    return {element.text: float(element.get("x")) for element in find_elements(svg, "text")}


def test_interval_chart_places_marks_at_their_ticks():
    rows = [IntervalRow("a", 0.5, 0.25, 0.75, 1), IntervalRow("b", None, None, None)]
    svg = charts.draw_interval_chart(rows, Axis("share", is_percent=True, domain=(0, 1)))
    ticks, (band, raw) = get_tick_positions(svg), find_elements(svg, "line")[-2:]
    assert [float(dot.get("cx")) for dot in find_elements(svg, "circle")] == [ticks["50%"]]
    assert (float(band.get("x1")), float(band.get("x2"))) == (ticks["25%"], ticks["75%"])
    assert float(raw.get("x1")) == ticks["100%"]


def test_interval_chart_wraps_long_labels_without_losing_text():
    label = "Bündnis 90/Die Grünen, " * 4 + "W" * 60
    svg = charts.draw_interval_chart([IntervalRow(label, 1, 0, 2)], Axis(ticks={}))
    assert len(list_texts(svg)) > 3
    assert "".join(list_texts(svg)).replace(" ", "") == label.replace(" ", "")


@pytest.mark.parametrize("value", [0, -3, 1e-7, 2.5e9])
def test_axis_has_ticks_around_a_single_value(value):
    svg = charts.draw_interval_chart([IntervalRow("", value, value, value)], Axis())
    ticks = [float(text.replace(",", "")) for text in list_texts(svg) if text]
    assert min(ticks) <= value <= max(ticks)


def test_line_chart_leaves_gaps_and_thins_labels():
    values = np.arange(60.0)
    values[30] = np.nan
    labels = [f"{2020 + month // 12}-{month % 12 + 1:02}" for month in range(60)]
    svg = charts.draw_line_chart([LineSeries("", values, values - 1, values + 1)], labels, Axis())
    assert len(find_elements(svg, "polygon")) == len(find_elements(svg, "path")) == 2
    positions = [x for text, x in get_tick_positions(svg).items() if text in labels]
    assert len(positions) > 2
    assert np.diff(sorted(positions)).min() > 45  # the width of a label


@pytest.mark.parametrize(
    "draw",
    [
        lambda text: charts.draw_interval_chart([IntervalRow(text, 1, 0, 2)], Axis(text)),
        lambda text: charts.draw_bar_chart({text: 1}, Axis(text)),
        lambda text: charts.draw_line_chart([LineSeries(text, [1])] * 2, [text], Axis(text)),
        lambda text: charts.draw_histogram(np.arange(2), {text: np.ones(1)}, Axis(), Axis()),
        lambda text: draw_word_cloud([text], np.ones(1), ["#000"], text),
    ],
)
def test_user_text_remains_text(draw):
    svg = draw(f"{MARKUP}\x00")
    assert f"{MARKUP}\ufffd" in list_texts(svg)
    assert "<img" not in svg


def test_word_cloud_sizes_words_by_weight_without_overlap():
    words, weights = [f"word{'s' * (index % 7)}" for index in range(30)], np.linspace(1, 0.1, 30)
    elements = find_elements(draw_word_cloud(words, weights, ["#000"] * 30, ""), "text")
    names = ("x", "y", "textLength", "font-size")
    boxes = [[float(element.get(name)) for name in names] for element in elements]
    sizes = [box[3] for box in boxes]
    assert len(boxes) > 20
    assert sizes == sorted(set(sizes), reverse=True)
    for (x1, y1, width1, size1), (x2, y2, width2, size2) in combinations(boxes, 2):
        is_stacked = y1 - 0.8 * size1 >= y2 + 0.2 * size2 or y2 - 0.8 * size2 >= y1 + 0.2 * size1
        assert is_stacked or abs(x1 - x2) >= (width1 + width2) / 2
