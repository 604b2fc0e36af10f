"""The subcommand `lookalike analyze`."""

import sys
from typing import Annotated

from lookalike.apps.cli.options import (
    AsJson,
    Corpora,
    InputOptions,
    LabelOptions,
    Output,
    Report,
    Seed,
    collect_options,
    validate_outputs,
)
from lookalike.apps.cli.output import print_json, print_table, print_text
from lookalike.apps.cli.parameters import Option
from lookalike.core.errors import LookalikeError
from lookalike.core.events import log_info


def run_analyze(
    corpus: Corpora,
    label_options: LabelOptions,
    input_options: InputOptions,
    covariate: Annotated[
        list[str] | None,
        Option(metavar="NAME[:number|:category]", help="A label to control for. Repeatable."),
    ] = None,
    dictionary: Annotated[
        list[str] | None,
        Option(
            metavar="FILE",
            help="Also test a LIWC .dic, or a table of term,category,weight. Repeatable.",
        ),
    ] = None,
    topics: Annotated[
        int, Option(metavar="N", help="Also test this many topics, learned from the corpus.")
    ] = 0,
    min_people: Annotated[
        int | None,
        Option(
            metavar="N", help="How many people must use a feature. By default 0.5%, and at least 5."
        ),
    ] = None,
    examples: Annotated[
        bool,
        Option("--examples", help="Quote the strongest terms in context, in the report or JSON."),
    ] = False,
    seed: Seed = 0,
    output: Output = None,
    report: Report = None,
    as_json: AsJson = False,
) -> None:
    """Find the language that goes with a target, controlling for covariates.

    Tests every word, phrase and style feature, and measures how much language adds to the
    covariates' prediction. -o saves a row per target and feature.
    """
    from lookalike.differential import analyze
    from lookalike.io.writer import write_table

    validate_outputs([*corpus, label_options.labels, *(dictionary or ())], output, report)
    if examples and not (report or as_json):
        raise LookalikeError("--examples adds excerpts to a report. Add --report FILE or --json.")
    options = collect_options(
        label_options, input_options, covariates=covariate, dictionaries=dictionary
    )
    result = analyze(
        corpus, topics=topics, min_people=min_people, examples=examples, seed=seed, **options
    )
    if output:
        write_table(result.table(), output)
        log_info(f"Wrote the effects to {output}.")
    if report:
        result.save_report(report)
        log_info(f"Wrote the report to {report}.")
    if as_json:
        print_json(result.to_dict())
    elif output or sys.stdout.isatty():
        print_text(repr(result))
    else:
        print_table([result.table()])
        log_info(result.summarize_targets())
