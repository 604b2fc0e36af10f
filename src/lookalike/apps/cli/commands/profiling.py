"""The subcommands that apply a model: `predict` and `explain`."""

import json
import sys
from collections.abc import Iterable, Iterator
from itertools import chain, islice
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import click

from lookalike.apps.cli.options import (
    AsJson,
    IncludeNonPersonal,
    InputOptions,
    Inputs,
    Keep,
    Model,
    Output,
    Report,
    collect_options,
    validate_outputs,
)
from lookalike.apps.cli.output import (
    JSON_VERSION,
    format_cell,
    print_table,
    print_text,
    save_table,
)
from lookalike.apps.cli.parameters import Option
from lookalike.core.events import log_info
from lookalike.core.formatting import format_probability

if TYPE_CHECKING:
    import polars as pl

    from lookalike.analysis.explanation.records import AuthorExplanation
    from lookalike.io.profile_schema import TargetColumns

_MAX_TERMINAL_AUTHORS = 20
_TABLE_BATCH_SIZE = 1_000


def run_predict(
    inputs: Inputs,
    input_options: InputOptions,
    model: Model = None,
    output: Output = None,
    pan: Annotated[
        Path | None, Option(metavar="DIR", help="Write PAN's XML here, one file per author.")
    ] = None,
    keep: Keep = None,
    cluster: Annotated[
        str | None,
        Option(
            metavar="local|ADDRESS",
            help="Run on Dask: on this machine's cores, or through the scheduler at this address.",
        ),
    ] = None,
    include_non_personal: IncludeNonPersonal = False,
) -> None:
    """Profile the authors of some texts.

    Every author gets a row, with a probability for each class and a 90% interval for each number.
    """
    import polars as pl

    from lookalike.io.status_counts import StatusCounts
    from lookalike.profiler import open_model

    validate_outputs([*inputs, model], table=output)
    if pan:
        from lookalike.io.pan_predictions import validate_pan_directory, write_pan_predictions

        validate_pan_directory(pan)
    profiler = open_model(model).with_non_personal(include_non_personal)
    profiles: Iterable[pl.DataFrame]
    options = collect_options(input_options, keep=keep)
    if cluster is None:
        profiles = profiler.predict_batches(inputs, **options)
    else:
        from lookalike.cluster import predict_batches

        profiles = predict_batches(profiler, inputs, cluster, **options)
    status_counts = StatusCounts()
    profiles = status_counts.count_batches(profiles)
    if pan:
        profiles = [all_profiles := pl.concat(profiles)]
        write_pan_predictions(all_profiles, pan, profiler.get_baselines)
        log_info(f"Wrote PAN's XML to {pan}.")
    if output:
        save_table(profiles, output, "table")
    else:
        print_table(profiles, format_for_terminal=_format_profiles)
    status_counts.log_summary()


def _format_profiles(profiles: "pl.DataFrame") -> "pl.DataFrame":
    """Return one text column per target, such as `female (82%)` or `27.3 (19.0 to 38.5)`."""
    import polars as pl

    from lookalike.io.profile_schema import (
        DOMAIN_SHIFT_COLUMN,
        PERSON_PROBABILITY_COLUMN,
        TargetColumns,
        infer_target_kinds,
    )

    for name in infer_target_kinds(profiles.columns):
        target = TargetColumns.from_table(profiles, name)
        cells = [_format_prediction(target, index) for index in range(len(profiles))]
        detail_columns = [column.name for column in target.to_columns()[1:]]
        profiles = profiles.with_columns(pl.Series(name, cells, pl.String)).drop(detail_columns)
    # Both full column names would make the rows wrap on an 80-column terminal.
    profiles = profiles.drop(PERSON_PROBABILITY_COLUMN, strict=False)
    if "shift" in profiles.columns:
        return profiles
    return profiles.rename({DOMAIN_SHIFT_COLUMN: "shift"}, strict=False)


def _format_prediction(target: "TargetColumns", row_index: int) -> str | None:
    """Return one author's prediction with its probability or interval; None if it is missing."""
    if (value := target.values[row_index]) is None:
        return None
    if target.low is None or target.high is None:
        return f"{value} ({format_probability(target.probabilities[value][row_index])})"
    low, high = format_cell(target.low[row_index]), format_cell(target.high[row_index])
    return f"{format_cell(value)} ({low} to {high})"


def run_explain(
    inputs: Inputs,
    input_options: InputOptions,
    model: Model = None,
    author: Annotated[
        list[str] | None, Option(metavar="ID", help="Explain this author only. Repeatable.")
    ] = None,
    top: Annotated[
        int, Option(min=0, metavar="N", help="How many features to list for each prediction.")
    ] = 12,
    report: Report = None,
    as_json: AsJson = False,
    include_non_personal: IncludeNonPersonal = False,
) -> None:
    """Show how much each feature contributed to each prediction.

    The contributions sum to the score. A look-alike's weight is stated; their identity is not.
    """
    from lookalike.analysis.explanation.result import (
        MAX_REPORT_AUTHORS,
        MAX_REPORT_TEXTS,
        ExplanationResult,
    )
    from lookalike.profiler import open_model

    validate_outputs([*inputs, model], report=report)
    shaded = max(MAX_REPORT_TEXTS, len(author or ())) if report else 0
    profiler = open_model(model).with_non_personal(include_non_personal)
    explanations = profiler.explain_each(
        inputs, author=author, top=top, shaded=shaded, **collect_options(input_options)
    )
    # Raises any input error before the first line is printed.
    head = list(islice(explanations, MAX_REPORT_AUTHORS + 1))
    if report:
        ExplanationResult(head, profiler.router).save_report(report)
        log_info(f"Wrote the report to {report}. It quotes the authors' texts.")
        if len(head) > shaded:
            log_info(
                f"It charts at most the first {MAX_REPORT_AUTHORS} authors, and shades the texts of"
                f" the first {shaded}. Choose others with --author ID."
            )
    all_explanations = chain(head, explanations)
    if as_json:
        _print_explanations_as_json(all_explanations)
    elif sys.stdout.isatty():
        _print_bar_charts(all_explanations, max(_MAX_TERMINAL_AUTHORS, len(author or ())))
    else:
        batches = iter(lambda: list(islice(all_explanations, _TABLE_BATCH_SIZE)), [])
        print_table(ExplanationResult(batch, profiler.router).table() for batch in batches)


def _print_explanations_as_json(explanations: "Iterable[AuthorExplanation]") -> None:
    """Stream one JSON object, with one author per line."""
    from lookalike.analysis.explanation.contributions import drop_passages

    click.echo(f'{{"version": {JSON_VERSION}, "authors": [', nl=False)
    for index, author in enumerate(explanations):
        line = json.dumps(drop_passages(author), allow_nan=False)
        sys.stdout.write(f"{',' if index else ''}\n{line}")
    click.echo("\n]}")


def _print_bar_charts(explanations: "Iterator[AuthorExplanation]", max_count: int) -> None:
    """Print a bar chart for each of the first `max_count` authors."""
    from lookalike.analysis.explanation.result import render_terminal_chart

    for author in islice(explanations, max_count):
        for line in render_terminal_chart(author):
            print_text(line.replace("\n", " "))
    if omitted_count := sum(1 for _ in explanations):
        log_info(
            f"These are {max_count} of {max_count + omitted_count:,} authors. Choose others with"
            " --author ID; --json gives them all."
        )
