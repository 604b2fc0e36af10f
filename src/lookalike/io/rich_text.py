"""JSON values as text, including rich text: strings and typed fragments in nested lists."""

import json
from typing import Any

_TEXT_KEYS = ("text", "full_text", "content", "body", "value", "rendered", "children")


def format_value(value: Any) -> str | None:
    """Return a JSON value as text, or None for null and NaN."""
    if value is None or value != value:
        return None
    return value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)


def join_fragments(value: Any) -> str:
    """Return the text of a string, a rich-text object or a list of those, without block quotes."""
    fragments, pending = [], [value]
    while pending:
        value = pending.pop()
        if type(value) is list:
            pending += reversed(value)
        elif type(value) is not dict:
            fragments.append(format_value(value) or "")
        elif value.get("type") != "blockquote":
            pending += [value[key] for key in _TEXT_KEYS if key in value][:1]
    return "".join(fragments)
