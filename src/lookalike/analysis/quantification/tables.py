"""The tables of an audience result, as data and as display strings."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import polars as pl

from lookalike.analysis.quantification.notes import has_too_few_labels
from lookalike.analysis.quantification.records import ESTIMATE_KEYS, Group, subtract_estimates
from lookalike.core.formatting import format_group_name, format_number
from lookalike.io.corpus import Target

_ESTIMATE_SCHEMA = {"group": pl.String, "authors": pl.Int64, "target": pl.String}
_ESTIMATE_SCHEMA |= {"answered": pl.Int64, "class": pl.String}
_SAMPLE_SCHEMA = {"method": pl.String, "labeled": pl.Int64, "labels_to_halve": pl.Int64}


def build_estimate_table(groups: Sequence[Group], key_names: Sequence[str]) -> pl.DataFrame:
    """Return one row per group, target and class, with a column for each of `key_names`."""
    schema = _ESTIMATE_SCHEMA | dict.fromkeys(ESTIMATE_KEYS, pl.Float64) | _SAMPLE_SCHEMA
    for name in key_names:
        while name in schema:
            name = f"by_{name}"
        schema[name] = pl.String
    rows = []
    for group in groups:
        keys = [group["keys"][name] for name in key_names]
        for target, estimates in group["targets"].items():
            head = group["group"], group["authors"], target, group["answered"][target]
            sample = (group["methods"], group["labeled"], group["labels_to_halve"])
            tail = [*(by_target.get(target) for by_target in sample), *keys]
            rows += [(*head, name, *each.values(), *tail) for name, each in estimates.items()]
    table = pl.DataFrame(rows, schema=schema, orient="row")
    return table if table["labeled"].count() else table.drop(*_SAMPLE_SCHEMA)


def build_difference_table(pairs: Iterable[tuple[Group, Group]]) -> pl.DataFrame:
    """Return `group` minus `reference` for every target and class that both have estimates of."""
    schema = dict.fromkeys(["group", "reference", "target", "class"], pl.String)
    rows = [
        (group["group"], reference["group"], target, name, *subtract_estimates(estimate, other))
        for group, reference in pairs
        for target in group["methods"]
        if target in reference["methods"]
        for (name, estimate), other in zip(
            group["targets"][target].items(), reference["targets"][target].values(), strict=True
        )
    ]
    numbers = dict.fromkeys(["difference", "low", "high"], pl.Float64)
    return pl.DataFrame(rows, schema=schema | numbers, orient="row")


def format_estimates(groups: Sequence[Group], targets: Sequence[Target]) -> pl.DataFrame:
    """Return the estimates as display strings, without repeated cells and unneeded columns."""
    # The ready models' targets differ by language, so a group lists only those that it has.
    listed = [[t for t in targets if g["answered"][t.name]] or targets[:1] for g in groups]
    pairs = list(zip(groups, listed, strict=True))
    has_several_methods = len({m for group in groups for m in group["methods"].values()}) > 1
    is_complete = all(g["answered"][t.name] == g["authors"] for g, own in pairs for t in own)
    rows = []
    for group, group_targets in pairs:
        group_cells = {"group": format_group_name(group["group"]) if group["keys"] else ""}
        group_cells["authors"] = f"{group['authors']:,}"
        for target in group_targets:
            name = target.name
            remarks = [group["methods"].get(name, "") * has_several_methods]
            remarks += ["too few labels" * has_too_few_labels(group, name)]
            remarks += ["cannot tell" * (name in group["uninformative"])]
            counts = {"answered": "" if is_complete else f"{group['answered'][name]:,}"}
            counts["labeled"] = f"{group['labeled'][name]:,}" if name in group["labeled"] else ""
            cells, note = group_cells | {"target": name} | counts, ", ".join(filter(None, remarks))
            for class_name, estimate in group["targets"][name].items():
                values = _format_estimate(estimate, target.is_numeric)
                rows.append(cells | {"class": class_name} | values | {"note": note})
                cells, group_cells, note = (
                    dict.fromkeys(cells, ""),
                    dict.fromkeys(group_cells, ""),
                    "",
                )
    return pl.DataFrame([column for column in pl.DataFrame(rows) if (column != "").any()])


def _format_estimate(estimate: Mapping[str, Any], is_numeric: bool) -> dict[str, str]:
    """Return the cells of an estimate: numbers, or percentages for a class."""
    values = [estimate[key] for key in ESTIMATE_KEYS]
    if is_numeric or values[0] is None:
        raw, value, low, high = (format_number(each, estimate["value"]) for each in values)
    else:
        decimal_places = int(estimate["high"] - estimate["low"] < 0.1)
        raw, value, low, high = (f"{each:.{decimal_places}%}" for each in values)
    interval = "" if values[0] is None else f"{low} to {high}"
    return {"estimate": value, "95% interval": interval, "raw": raw}


def format_differences(table: pl.DataFrame, targets: Sequence[Target]) -> pl.DataFrame:
    """Return rows of `build_difference_table` as display strings, with one of two classes."""
    classes = {target.name: target.classes for target in targets}
    rows = []
    for group, reference, target, name, *values in table.iter_rows():
        if len(classes[target]) == 2 and name == classes[target][1]:
            continue
        if classes[target]:
            difference, low, high = (f"{100 * value:z.1f}" for value in values)
        else:
            difference, low, high = (format_number(v, values[2] - values[1]) for v in values)
        pair = format_group_name(group), format_group_name(reference)
        unit = " points" if classes[target] else ""
        rows.append((*pair, target, name, difference + unit, f"{low} to {high}"))
    names = ["group", "minus", "target", "class", "difference", "95% interval"]
    return pl.DataFrame(rows, schema=dict.fromkeys(names, pl.String), orient="row")
