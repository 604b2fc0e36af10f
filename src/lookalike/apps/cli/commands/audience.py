"""The subcommand `audience`."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from lookalike.apps.cli.options import (
    AllowOutliers,
    AsJson,
    IncludeNonPersonal,
    InputOptions,
    Inputs,
    Missing,
    Model,
    Output,
    Report,
    Seed,
    collect_options,
    validate_outputs,
)
from lookalike.apps.cli.output import print_json, print_table, save_table
from lookalike.apps.cli.parameters import Option
from lookalike.core.errors import LookalikeError
from lookalike.core.events import log_info

if TYPE_CHECKING:
    from lookalike.analysis.quantification.result import AudienceResult


def run_audience(
    inputs: Inputs,
    input_options: InputOptions,
    model: Model = None,
    by: Annotated[
        list[str] | None,
        Option(
            metavar="COLUMN",
            help="Group by a column. Repeatable. Authors count wherever they wrote.",
        ),
    ] = None,
    period: Annotated[
        str | None, Option(metavar="UNIT", help="Group by day, week, month, quarter or year.")
    ] = None,
    date_column: Annotated[
        str | None, Option(metavar="COLUMN", help="The dates for --period. By default, `date`.")
    ] = None,
    date_order: Annotated[
        str | None,
        Option(metavar="ORDER", help="day-first or month-first, for dates such as 01/02/2020."),
    ] = None,
    weight_column: Annotated[
        str | None, Option(metavar="COLUMN", help="A column of survey weights, one per author.")
    ] = None,
    labels: Annotated[
        str | None,
        Option(metavar="FILE", help="A table of authors, for grouping and weight columns only."),
    ] = None,
    labeled_sample: Annotated[
        str | None,
        Option(
            metavar="FILE",
            help="True labels for a random sample of the authors. The estimates then hold whatever"
            " the model's bias.",
        ),
    ] = None,
    missing: Missing = None,
    allow_outliers: AllowOutliers = None,
    sample: Annotated[
        int | None,
        Option(min=1, metavar="N", help="Draw N authors to label, instead of estimating."),
    ] = None,
    seed: Seed = 0,
    assume: Annotated[
        str,
        Option(
            metavar="SHIFT",
            help="topic-shift, or label-shift for a group from the training population.",
        ),
    ] = "topic-shift",
    differences: Annotated[
        bool, Option("--differences", help="Give the table of differences between the groups.")
    ] = False,
    output: Output = None,
    report: Report = None,
    as_json: AsJson = False,
    include_non_personal: IncludeNonPersonal = False,
) -> None:
    """Estimate the composition of a group of authors.

    Gives class proportions and means with 95% intervals, from the model or with a labeled sample.
    """
    from lookalike.profiler import open_model

    validate_outputs([*inputs, model, labels, labeled_sample], table=output, report=report)
    if differences and not (by or period):
        raise LookalikeError("--differences compares groups. Define them with --by or --period.")
    dates = {"period": period, "date_column": date_column, "date_order": date_order}
    options = collect_options(input_options, by=by, labels=labels, **dates)
    options |= collect_options(missing=missing, allow_outliers=allow_outliers)
    profiler = open_model(model).with_non_personal(include_non_personal)
    if sample is None:
        options |= {"weight_column": weight_column, "labeled_sample": labeled_sample}
        result = profiler.audience(inputs, assume=assume, **options)
        _write_result(result, differences, output, report, as_json)
        return
    conflicts = {"--labeled-sample": labeled_sample, "--differences": differences}
    for flag, value in (conflicts | {"--report": report, "--json": as_json}).items():
        if value:
            raise LookalikeError(f"--sample draws authors, and estimates nothing. Remove {flag}.")
    table = profiler.draw_sample(inputs, sample, seed=seed, **options)
    if output:
        save_table([table], output, f"sample of {len(table):,} authors")
    else:
        print_table([table])
    log_info("Fill in the authors' true labels, and give the file as --labeled-sample.")


def _write_result(
    result: "AudienceResult",
    shows_differences: bool,
    output: Path | None,
    report: Path | None,
    as_json: bool,
) -> None:
    """Write the requested files, and print the JSON or, without `output`, the table."""
    from lookalike.analysis.quantification.tables import format_differences, format_estimates

    table = result.differences() if shows_differences else result.table()
    if report:
        result.save_report(report)
        log_info(f"Wrote the report to {report}.")
    if output:
        save_table([table], output, "differences" if shows_differences else "estimates")
    if as_json:
        print_json(result.to_dict())
        return
    if shows_differences and not output:
        print_table([table], lambda head: format_differences(head, result.targets))
    elif not output:
        rows_per_group = len(table) // len(result.groups)
        print_table(
            [table],
            lambda head: format_estimates(
                result.groups[: -(-len(head) // rows_per_group)], result.targets
            ),
        )
    log_info(result.legend)
