"""SVG elements, the chart colors, and text measurement without a font file."""

import re
import unicodedata
from collections.abc import Iterable
from xml.etree.ElementTree import Element, tostring

from markupsafe import Markup

# The Okabe-Ito palette, which is distinguishable with most color vision deficiencies.
COLORS = ("#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9", "#5f6b76")
MUTED_COLOR, TEXT_COLOR, GRID_COLOR = "#8a949e", "#3b444d", "#e6e9ec"
FONT_FAMILY, FONT_SIZE, LINE_HEIGHT = "Helvetica, Arial, sans-serif", 12, 15
# Fits a 390 px viewport without scaling.
DEFAULT_WIDTH = 340
_NON_XML_PATTERN = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\ud800-\udfff\ufffe\uffff]")


def replace_invalid_characters(text: str) -> str:
    """Return `text` with U+FFFD for each character that XML forbids."""
    return _NON_XML_PATTERN.sub("\ufffd", text)


def create_element(tag: str, text: str | None = None, **attributes: object) -> Element:
    """Return an element. In attribute names `_` stands for `-`, and floats are rounded."""
    values = {
        name.replace("_", "-"): f"{round(value, 2):g}" if isinstance(value, float) else str(value)
        for name, value in attributes.items()
    }
    element = Element(tag, values)
    element.text = text and replace_invalid_characters(text)
    return element


def render_svg(children: Iterable[Element], width: float, height: float, title: str) -> Markup:
    """Return a self-contained SVG image with escaped text. `title` is its accessible name."""
    root = create_element(
        "svg",
        xmlns="http://www.w3.org/2000/svg",
        width=width,
        height=height,
        viewBox=f"0 0 {width:g} {height:g}",
        role="img",
        aria_label=replace_invalid_characters(title),
        font_family=FONT_FAMILY,
        font_size=FONT_SIZE,
        fill=TEXT_COLOR,
        style="background: #fff",
    )
    root.extend(children)
    return Markup(tostring(root, encoding="unicode"))


def estimate_text_width(text: str, font_size: float = FONT_SIZE) -> float:
    """Return the approximate width of `text` in pixels, in a sans-serif font."""
    return font_size * sum(map(_estimate_character_width, text))


def _estimate_character_width(character: str) -> float:
    """Return the approximate advance width of `character`, in em."""
    if unicodedata.category(character) in ("Mn", "Me", "Cf"):
        return 0
    if unicodedata.east_asian_width(character) in "WF" or unicodedata.category(character) == "So":
        return 1.2
    if character in "fijlrtI .,:;!'()[]/-":
        return 0.31
    return 0.92 if character in "mwMW@%" else 0.72 if character.isupper() else 0.57


def wrap_text(text: str, max_width: float) -> list[str]:
    """Return the lines of `text` that fit `max_width` pixels, broken at spaces where possible."""
    lines = [""]
    for word in text.split():
        segments = [f" {word}"] if estimate_text_width(word) <= max_width else f" {word}"
        for segment in segments:
            if lines[-1] and estimate_text_width(lines[-1] + segment) > max_width:
                lines.append("")
            lines[-1] = (lines[-1] + segment).lstrip()
    return lines
