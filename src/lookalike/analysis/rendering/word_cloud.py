"""Word clouds as inline SVG, in which the words remain text."""

from collections.abc import Sequence

import numpy as np
from markupsafe import Markup

from lookalike.analysis.rendering import svg

_HEIGHT = 250
_MIN_FONT_SIZE, _MAX_FONT_SIZE = 11, 36
_SPIRAL_POINT_COUNT = 4000
_GOLDEN_ANGLE = np.pi * (3 - np.sqrt(5))


def draw_word_cloud(
    words: Sequence[str], weights: np.ndarray, colors: Sequence[str], description: str
) -> Markup:
    """Return a cloud whose font sizes are linear in `weights`, without overlapping words.

    Words are placed by decreasing weight, each at the first free point of a spiral from the
    center. A word that fits nowhere is omitted.
    """
    steps, extent = np.arange(_SPIRAL_POINT_COUNT), np.array([svg.DEFAULT_WIDTH, _HEIGHT]) / 2
    directions = np.column_stack([np.cos(steps * _GOLDEN_ANGLE), np.sin(steps * _GOLDEN_ANGLE)])
    spiral = directions * np.sqrt(1.5 * steps / len(steps))[:, None] * extent
    shortfalls = (weights.max() - weights) / max(np.ptp(weights), 0.3 * weights.max())
    font_sizes = _MAX_FONT_SIZE - (_MAX_FONT_SIZE - _MIN_FONT_SIZE) * shortfalls
    centers, half_sizes, elements = np.empty((0, 2)), np.empty((0, 2)), []
    for index in np.argsort(-weights, kind="stable"):
        unit_width = max(svg.estimate_text_width(words[index], 1), 0.3)
        padded_size = np.array([unit_width + 0.55, 1.15])  # in em
        font_size = min(font_sizes[index], (svg.DEFAULT_WIDTH - 1) / padded_size[0])
        half_size = font_size * padded_size / 2
        is_free = (np.abs(spiral) + half_size <= extent).all(axis=1)
        for center, reach in zip(centers, half_sizes + half_size, strict=True):
            distances = np.abs(spiral - center)
            is_free &= (distances[:, 0] >= reach[0]) | (distances[:, 1] >= reach[1])
        if is_free.any():
            x, y = spiral[is_free.argmax()]
            centers, half_sizes = np.vstack([centers, (x, y)]), np.vstack([half_sizes, half_size])
            # textLength makes any font fill the estimated box.
            size = {"font_size": float(font_size), "textLength": unit_width * font_size}
            position = {"x": x, "y": y + 0.34 * font_size, "lengthAdjust": "spacingAndGlyphs"}
            text = svg.create_element("text", words[index], fill=colors[index], **size, **position)
            elements.append(text)
    half_height = np.ceil((np.abs(centers[:, 1]) + half_sizes[:, 1]).max(initial=0)) + 2
    transform = f"translate({extent[0]:g} {half_height:g})"
    group = svg.create_element("g", transform=transform, text_anchor="middle")
    group.extend(elements)
    return svg.render_svg([group], svg.DEFAULT_WIDTH, 2 * half_height, description)
