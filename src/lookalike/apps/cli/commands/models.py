"""The subcommand `lookalike models`."""

from collections.abc import Iterator, Mapping, Sequence
from itertools import zip_longest
from typing import Annotated, Any

from lookalike.apps.cli.console import escape_control_characters
from lookalike.apps.cli.options import AsJson
from lookalike.apps.cli.output import format_cell, print_json, print_scores, print_table, print_text
from lookalike.apps.cli.parameters import Argument
from lookalike.core.formatting import format_count, format_number

PRIVACY_NOTICE = (
    "This model file is as private as its corpus. It was fitted to each training author's word use,"
    " so whoever has the file and a person's posts can recover that person's labels. That is why"
    " only its owner may read it. Share it only with those who may see the labels."
)
# Headings of the model card's metrics, by key.
_CARD_HEADINGS = {
    "left_out": "On a corpus that it has not seen (leave-one-corpus-out):",
    "held_back": "On unseen authors of its own corpora (a holdout set of a fifth of each):",
}
_FEATURE_COLUMN_COUNT = 3
_MIN_FEATURE_COLUMN_WIDTH = 24

_WeightedFeatures = Sequence[tuple[str, float]]


def run_models(
    model: Annotated[
        str | None, Argument(metavar="MODEL", help="A model file, or a ready model's name.")
    ] = None,
    as_json: AsJson = False,
) -> None:
    """List the ready models, or describe one model."""
    import polars as pl

    from lookalike.models.pretrained.registry import list_pretrained_names
    from lookalike.profiler import open_model, ready

    if model is not None:
        (print_json if as_json else _print_description)(open_model(model).describe())
        return
    descriptions = {name: ready(name).describe() for name in list_pretrained_names()}
    if as_json:
        print_json({"models": descriptions})
        return
    rows = [
        (name, ", ".join(description["targets"]), description["authors"])
        for name, description in descriptions.items()
    ]
    print_table([pl.DataFrame(rows, schema=["model", "targets", "authors"], orient="row")])


def _print_description(description: Mapping[str, Any]) -> None:
    """Print a model's manifest: an outline, the strongest features and the metrics."""
    card = description["card"]
    # `errors` holds coefficients that a reader cannot use; the other keys have their own sections.
    excluded_keys = {
        "errors",
        "validation",
        "private",
        "strongest",
        "term_authors",
        "card",
        *_CARD_HEADINGS,
    }
    outline = {
        key: value for key, value in {**description, **card}.items() if key not in excluded_keys
    }
    print_text("\n".join(_format_outline(outline)))
    print_text(f"private: yes. {PRIVACY_NOTICE}" if description["private"] else "private: no")
    term_authors = description.get("term_authors", {})
    print_text("\n".join(_format_strongest_features(description["strongest"], term_authors)))
    sections = {"validation:": description["validation"]}
    sections |= {heading: card.get(key) for key, heading in _CARD_HEADINGS.items()}
    for heading, scores in sections.items():
        if scores:
            print_text(f"\n{heading}")
            print_scores(scores)


def _format_outline(entries: Mapping[str, Any], indent: str = "") -> Iterator[str]:
    """Yield a `key: value` line for each nonempty entry, indenting nested mappings."""
    for key, value in entries.items():
        if value and isinstance(value, Mapping):
            yield f"{indent}{key}:"
            yield from _format_outline(value, indent + "  ")
        elif value and isinstance(value, list | tuple):
            yield f"{indent}{key}: {', '.join(map(format_cell, value))}"
        elif value or value == 0:
            yield f"{indent}{key}: {format_cell(value)}"


def _format_strongest_features(
    strongest: Mapping[str, Mapping[str, _WeightedFeatures]],
    term_authors: Mapping[str, Mapping[str, int]],
) -> Iterator[str]:
    """Yield the lines of a table per target, with one column per class or direction."""
    from rich.cells import cell_len, set_cell_size

    for target, features_by_class in strongest.items():
        columns = [
            _format_feature_column(name, features, term_authors.get(target, {}))
            for name, features in features_by_class.items()
            if features
        ]
        yield f"\nstrongest features for {target}:" + ("" if columns else " none")
        for start in range(0, len(columns), _FEATURE_COLUMN_COUNT):
            group = columns[start : start + _FEATURE_COLUMN_COUNT]
            widths = [max(_MIN_FEATURE_COLUMN_WIDTH, *map(cell_len, column)) for column in group]
            if start:
                yield ""
            for row in zip_longest(*group, fillvalue=""):
                yield f"  {'  '.join(map(set_cell_size, row, widths))}".rstrip()


def _format_feature_column(
    heading: str, features: _WeightedFeatures, author_counts: Mapping[str, int]
) -> list[str]:
    """Return `heading`, then one `weight name (N authors)` cell per feature."""
    from lookalike.analysis.rendering.text import format_feature_name

    largest_weight = features[0][1]
    cells = [
        f"{format_number(weight, largest_weight):>5} {format_feature_name(name)}"
        + (f" ({format_count(author_counts[name], 'author')})" if name in author_counts else "")
        for name, weight in features
    ]
    return [escape_control_characters(cell) for cell in (heading, *cells)]
