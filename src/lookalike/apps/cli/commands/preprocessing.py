"""The subcommands that stop before prediction: `inspect` and `features`."""

from typing import TYPE_CHECKING, Annotated

from lookalike.apps.cli.options import (
    InputOptions,
    Inputs,
    LabelOptions,
    Output,
    TrainingOptions,
    build_model_option,
    collect_options,
    validate_outputs,
)
from lookalike.apps.cli.output import print_table, print_text, save_table
from lookalike.apps.cli.parameters import Option
from lookalike.core.errors import LookalikeError
from lookalike.core.events import log_info

if TYPE_CHECKING:
    import polars as pl

_MAX_TERMINAL_COLUMNS = 8


def run_inspect(
    inputs: Inputs, label_options: LabelOptions, input_options: InputOptions, output: Output = None
) -> None:
    """Show how an input is read, without training or predicting.

    Reports the format, columns, authors, languages, labels and skipped rows. -o saves the cleaned
    texts.
    """
    from lookalike.analysis.inspection import inspect_input
    from lookalike.io.options import ReadOptions

    validate_outputs([*inputs, label_options.labels], table=output)
    options = ReadOptions(**collect_options(label_options, input_options))
    print_text("\n".join(inspect_input(inputs, options, output)))
    if output:
        log_info(f"Wrote the cleaned texts to {output}.")


def run_features(
    inputs: Inputs,
    input_options: InputOptions,
    training_options: TrainingOptions,
    output: Output = None,
    model: Annotated[
        str | None, build_model_option("Export the features of this model file or ready model.")
    ] = None,
    by: Annotated[str, Option(metavar="author|document", help="The unit of a row.")] = "author",
    dictionary: Annotated[
        list[str] | None,
        Option(
            metavar="FILE",
            help="Also score a LIWC .dic, or a table of term,category,weight. Repeatable.",
        ),
    ] = None,
    terms: Annotated[
        int | None,
        Option(
            metavar="N",
            help="How many term counts get a column. By default 1000, or 10000 with -m.",
        ),
    ] = None,
    keep: Annotated[
        list[str] | None,
        Option(metavar="COLUMN", help="Copy a column with one value per author. Repeatable."),
    ] = None,
    document_column: Annotated[
        str | None,
        Option(metavar="COLUMN", help="With --by document, copy a column such as a post's id."),
    ] = None,
    person_column: Annotated[
        str | None,
        Option(
            metavar="COLUMN",
            help="As for train. Like --seed and --no-lookalike, it changes no feature.",
        ),
    ] = None,
) -> None:
    """Export a method's features, and the scores by your own dictionaries."""
    from lookalike.extraction import feature_batches
    from lookalike.profiler import open_model

    validate_outputs([*inputs, model, *(dictionary or ())], table=output)
    profiler = open_model(model) if model else training_options.create_profiler()
    if model and (
        training_options.settings
        or training_options.encoder
        or training_options.method not in ("auto", profiler.config.method)
    ):
        raise LookalikeError(
            "A model brings its own method and settings. Leave out -m, or --method, --set"
            " and --encoder."
        )
    options = collect_options(
        input_options,
        by=by.strip().lower(),
        dictionaries=dictionary,
        terms=terms,
        keep=keep,
        document_column=document_column,
        person_column=person_column,
    )
    chunks = feature_batches(inputs, profiler, **options)
    if output:
        save_table(chunks, output, "features")
    else:
        print_table(chunks, format_for_terminal=_truncate_columns)


def _truncate_columns(table: "pl.DataFrame") -> "pl.DataFrame":
    """Return the columns of `table` that fit a terminal, and log how many are omitted."""
    if table.width > _MAX_TERMINAL_COLUMNS:
        log_info(
            f"These are {_MAX_TERMINAL_COLUMNS} of {table.width} columns. -o FILE saves them all."
        )
    return table[:, :_MAX_TERMINAL_COLUMNS]
