"""Search, sorting and pagination of profiles, and the display values of one page."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import polars as pl

from lookalike.analysis.methods.models import find_used_models
from lookalike.analysis.reliability import list_reliabilities, select_reliability
from lookalike.core.formatting import format_number, format_probability
from lookalike.io import profile_schema
from lookalike.io.corpus import Target
from lookalike.io.profile_schema import TargetColumns
from lookalike.models.model import ModelRouter

PAGE_SIZE = 25
# Shorter texts count as untested if a model does not record the lengths that it was tested on.
_MIN_WORD_COUNT = 10
# A domain shift or a look-alike's weight above this value is pointed out.
_REMARK_THRESHOLD = 0.5
_REMARKS = {
    profile_schema.DOMAIN_SHIFT_COLUMN: "Unlike the training texts, so expect more errors.",
    profile_schema.LOOKALIKE_WEIGHT_COLUMN: "Closely resembles a training author.",
}
# Letters that Unicode does not decompose into a base letter and an accent.
_BASE_LETTERS = {"ø": "o", "ł": "l", "đ": "d", "ı": "i", "ß": "ss", "æ": "ae", "œ": "oe", "ς": "σ"}


def normalize_search_text(texts: pl.Series) -> pl.Series:
    """Return `texts` in lowercase and without accents, for searching and sorting."""
    folded = texts.str.normalize("NFKD").str.to_lowercase().str.replace_all(r"\p{Mn}", "")
    return folded.str.replace_many(_BASE_LETTERS)


@dataclass(frozen=True)
class TableQuery:
    """Which rows to show. `sort` is a key of `ProfileTable.sort_choices`; `page` starts at 1."""

    search: str = ""
    status: str = ""
    sort: str = ""
    page: int = 1


@dataclass(frozen=True, eq=False)
class ProfileTable:
    """The `profiles` that the models of `router` predicted, which end in `kept_columns`."""

    profiles: pl.DataFrame
    router: ModelRouter
    kept_columns: Sequence[str]

    @cached_property
    def status_counts(self) -> dict[str, int]:
        """The number of authors by status, most frequent first."""
        return dict(self.profiles["status"].value_counts(sort=True).iter_rows())

    @cached_property
    def targets(self) -> list[Target]:
        """The targets that were predicted for at least one author."""
        return [target for target in self.router.targets if self.profiles[target.name].count()]

    @cached_property
    def sort_choices(self) -> dict[str, str]:
        """The label of each order. A key is a column name after `+` or, for descending, `-`."""
        columns = ["author", "words", "status", *(target.name for target in self.targets)]
        return {"": "order in the data"} | {
            sign + column: f"{column}, {direction}"
            for column in [*columns, *self.kept_columns]
            for sign, direction in (("+", "ascending"), ("-", "descending"))
        }

    @cached_property
    def _folded_authors(self) -> pl.Series:
        return normalize_search_text(self.profiles["author"])

    @cached_property
    def _scales(self) -> dict[str, tuple[int, int] | tuple[float, float]]:
        """The range of each numeric target's intervals, in whole numbers if it is wide."""
        scales = {}
        for name in (target.name for target in self.targets if target.is_numeric):
            columns: Any = TargetColumns.from_table(self.profiles, name)
            low, high = columns.low.min(), columns.high.max()
            scales[name] = (math.floor(low), math.ceil(high)) if high - low > 2 else (low, high)
        return scales

    def build_page(self, query: TableQuery) -> dict[str, Any]:
        """Return the `rows` of one page, with `page`, `page_count`, `offset` and `match_count`."""
        rows = self._select_rows(query)
        page_count = max(1, math.ceil(len(rows) / PAGE_SIZE))
        page = min(max(query.page, 1), page_count)
        offset = (page - 1) * PAGE_SIZE
        profiles = self.profiles[rows.slice(offset, PAGE_SIZE)]
        views = [self._build_row(profiles[index]) for index in range(len(profiles))]
        position = {"page": page, "page_count": page_count, "offset": offset}
        return {"rows": views, "match_count": len(rows), **position}

    def _select_rows(self, query: TableQuery) -> pl.Series:
        """Return the indices of the matching rows in order. Missing values are always last."""
        search = normalize_search_text(pl.Series([query.search.strip()]))[0]
        mask = self._folded_authors.str.contains(search, literal=True)
        if query.status:
            mask &= self.profiles["status"] == query.status
        if not query.sort or query.sort not in self.sort_choices:
            return mask.arg_true()
        name = query.sort[1:]
        keys = [self._folded_authors if name == "author" else self.profiles[name]]
        if target := next((t for t in self.targets if t.name == name and t.classes), None):
            # By class in the model's order, and then by the class's probability.
            probabilities = TargetColumns.from_table(self.profiles, name).probabilities
            confidence = pl.DataFrame(probabilities).max_horizontal()
            keys = [keys[0].cast(pl.Enum(target.classes)), confidence]
        elif name in self.kept_columns:  # Numbers may have been read as text.
            keys.insert(0, keys[0].cast(pl.String).cast(pl.Float64, strict=False))
        frame = pl.DataFrame({str(index): key for index, key in enumerate(keys)})
        ordered = frame.with_row_index().filter(mask)
        is_descending = query.sort[0] == "-"
        return ordered.sort(
            frame.columns, descending=is_descending, nulls_last=True, maintain_order=True
        )["index"]

    def _build_row(self, profile: pl.DataFrame) -> dict[str, Any]:
        """Return the display values of a one-row table."""
        row = profile.row(0, named=True)
        targets = [target for target in self.targets if row[target.name] is not None]
        return {
            "profile": row,
            "kept": {name: row[name] for name in self.kept_columns},
            "remarks": [
                text for name, text in _REMARKS.items() if (row.get(name) or 0) > _REMARK_THRESHOLD
            ],
            "predictions": [
                self._build_prediction(TargetColumns.from_table(profile, target.name))
                | self._build_reliability(target, row)
                for target in targets
            ],
        }

    def _build_prediction(self, columns: TargetColumns) -> dict[str, Any]:
        """Return a prediction's texts, and its bar's `start`, `end` and `marker` within [0, 1]."""
        name, value = columns.name, columns.values[0]
        if columns.low is None or columns.high is None:
            probability = columns.probabilities[value][0]
            texts = {"value": value, "detail": format_probability(probability)}
            bar = {"start": 0, "end": probability, "marker": None, "ticks": ("0%", "100%")}
            return {"name": name, **texts, **bar}
        (minimum, maximum), low, high = self._scales[name], columns.low[0], columns.high[0]
        start, end, marker = ((x - minimum) / (maximum - minimum or 1) for x in (low, high, value))
        ticks = [str(x) if isinstance(x, int) else format_number(x) for x in (minimum, maximum)]
        interval = f"{format_number(low, value)} to {format_number(high, value)}"
        bar = {"start": start, "end": end, "marker": marker, "ticks": ticks}
        return {"name": name, "value": format_number(value), "detail": interval, **bar}

    def _build_reliability(self, target: Target, row: Mapping[str, Any]) -> dict[str, Any]:
        """Return the `reliability` at the row's length, and whether the text `is_too_short`."""
        (model,) = find_used_models(self.router, [row["language"]])
        reliability = select_reliability(list_reliabilities(model, target), row["words"])
        is_short = row["status"] == profile_schema.STATUS_SHORT
        word_range = reliability.word_range if reliability else None
        is_untested = row["words"] < min(word_range or [_MIN_WORD_COUNT])
        is_too_short = is_short and (is_untested or bool(reliability and reliability.is_weak))
        return {"reliability": reliability, "is_too_short": is_too_short}
