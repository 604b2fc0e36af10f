"""Form fields. One declaration renders a field, and parses and validates what was submitted."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from typing import Any, Literal

from starlette.datastructures import FormData

from lookalike.apps.web.uploads import list_files
from lookalike.apps.web.wording import FIELD_LABELS
from lookalike.core.errors import ParameterError

TARGET_KINDS = {
    "": "Detect the kind",
    "category": "Category",
    "ordinal": "Ordinal (ordered levels)",
    "number": "Number",
}


@dataclass(frozen=True)
class Field:
    """A form field. `name` is that of the Python parameter.

    Attributes:
        kind: The control. `columns` is a checkbox per choice, `targets` adds each one's kind,
            and `lines` is a list of strings.
        choices: The label of each value.
        bounds: The least and the greatest value of a number.
        condition: (name, values): the field applies only if that other field has one of the values.
    """

    name: str
    kind: Literal[
        "select", "columns", "targets", "checkbox", "number", "text", "lines", "file", "files"
    ]
    help: str = ""
    choices: Mapping[str, str] = field(default_factory=dict)
    default: Any = None
    bounds: tuple[int, int] = (0, 2**32 - 1)
    condition: tuple[str, tuple[str, ...]] | None = None
    is_advanced: bool = False

    @property
    def label(self) -> str:
        """The visible name. A method's setting is named `METHOD.KEY`."""
        return FIELD_LABELS.get(self.name) or f"Setting: {self.name.partition('.')[2]}"

    def parse_value(self, form: FormData) -> Any:
        """Return the submitted value; None or an empty collection if the field was left blank.

        The value of `targets` maps each column to its `kind` and its `levels`.
        """
        texts = [value for value in form.getlist(self.name) if isinstance(value, str)]
        if self.kind in ("select", "columns", "targets"):
            for text in (text for text in texts if text not in self.choices):
                raise self._create_error(f"has no choice {text!r}. Reload the page")
        text = next(iter(texts), "")
        match self.kind:
            case "columns":
                return texts
            case "targets":
                return {column: self._parse_kind(form, column) for column in texts}
            case "checkbox":
                return bool(text)
            case "number":
                return self._parse_number(text.strip()) if text.strip() else self.default
            case "lines":
                return [line.strip() for line in text.splitlines() if line.strip()]
            case "file" | "files":
                return list_files(form, self.name)
        return (text if self.kind == "select" else text.strip()) or self.default

    def _parse_kind(self, form: FormData, column: str) -> dict[str, str]:
        """Return the `kind` and the `levels` that were submitted for a column."""
        return {key: str(form.get(f"{self.name}.{key}.{column}", "")) for key in ("kind", "levels")}

    def _parse_number(self, text: str) -> int:
        """Return `text` as an integer within `bounds`."""
        low, high = self.bounds
        if not (text.isdecimal() and len(text) < 20 and low <= int(text) <= high):
            raise self._create_error(f"must be a whole number from {low:,} to {high:,}")
        return int(text)

    def _create_error(self, cause: str) -> ParameterError:
        """Return an error whose message is this field's label, followed by `cause`."""
        return ParameterError(f"“{self.label}” {cause}.", parameter=self.name)


def parse_form(fields: Iterable[Field], form: FormData) -> dict[str, Any]:
    """Return the values by name, without blank fields and those whose condition is not met."""
    values: dict[str, Any] = {}
    for each in fields:
        if each.condition and values.get(each.condition[0]) not in each.condition[1]:
            continue
        if (value := each.parse_value(form)) not in (None, [], {}):
            values[each.name] = value
    return values


def format_targets(targets: Mapping[str, Mapping[str, str]]) -> list[str]:
    """Return the value of a `targets` field as `NAME`, `NAME:KIND` or `NAME:ordinal=LEVELS`."""
    specifications = []
    for column, choice in targets.items():
        kind, levels = choice["kind"], choice["levels"].strip()
        suffix = f"={levels}" if kind == "ordinal" and levels else ""
        specifications.append(f"{column}:{kind}{suffix}" if kind else column)
    return specifications


def build_choices(values: Iterable[str], blank: str | None = None) -> dict[str, str]:
    """Return choices that are their own labels, after an empty one labeled `blank`, if given."""
    return ({"": blank} if blank else {}) | {value: value for value in values}
