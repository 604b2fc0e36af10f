"""The subcommands that use labels: `train`, `evaluate` and `score`."""

from pathlib import Path
from typing import Annotated

from lookalike.apps.cli.commands.models import PRIVACY_NOTICE
from lookalike.apps.cli.options import (
    AllowOutliers,
    AsJson,
    AuthorColumn,
    Corpora,
    IncludeNonPersonal,
    InputOptions,
    Keep,
    LabelOptions,
    Missing,
    Output,
    Report,
    Seed,
    TrainingOptions,
    build_model_option,
    collect_options,
    validate_output_path,
    validate_outputs,
)
from lookalike.apps.cli.output import (
    METRICS_LEGEND,
    print_json,
    print_scores,
    print_table,
    save_table,
)
from lookalike.apps.cli.parameters import Argument, Option
from lookalike.core.events import log_info, log_warning
from lookalike.core.files import validate_writable_path


def run_train(
    corpus: Corpora,
    output: Annotated[
        Path, Option("-o", "--output", metavar="MODEL", help="The model file to write.")
    ],
    label_options: LabelOptions,
    training_options: TrainingOptions,
    input_options: InputOptions,
) -> None:
    """Learn your own labels from labelled authors.

    Prints the out-of-fold metrics of the folds that the model was tuned on.
    """
    validate_writable_path(output)
    validate_output_path(output, [*corpus, label_options.labels])
    profiler = training_options.create_profiler().fit(
        corpus, **collect_options(label_options, input_options)
    )
    profiler.save(output)
    log_info(f"Wrote the model to {output}.")
    description = profiler.describe()
    log_warning(PRIVACY_NOTICE)
    if description["validation"]:
        log_info(
            "These are out-of-fold metrics from the folds that the model was tuned on, so they may"
            " be slightly high."
        )
        print_scores(description["validation"])


def run_evaluate(
    corpus: Corpora,
    label_options: LabelOptions,
    training_options: TrainingOptions,
    input_options: InputOptions,
    model: Annotated[
        str | None,
        build_model_option("Score this model file, or this ready model, instead of training."),
    ] = None,
    test: Annotated[
        list[str] | None,
        Option(metavar="CORPUS", help="Train on all of CORPUS, and score on this. Repeatable."),
    ] = None,
    test_labels: Annotated[
        str | None, Option(metavar="FILE", help="The labels of --test, unless it has its own.")
    ] = None,
    folds: Annotated[
        int | None, Option(metavar="N", help="The number of cross-validation folds. By default, 5.")
    ] = None,
    by: Annotated[
        str | None, Option(metavar="COLUMN", help="Break the metrics down by a column.")
    ] = None,
    output: Output = None,
    keep: Keep = None,
    report: Report = None,
    as_json: AsJson = False,
    include_non_personal: IncludeNonPersonal = False,
) -> None:
    """Measure accuracy on unseen authors.

    Cross-validates twice: on new people, with all the ids of a person in one fold, and on a random
    split. All tuning happens inside the folds. -o saves the out-of-fold profiles.
    """
    from lookalike import profiler
    from lookalike.analysis.evaluation.result import pivot_metrics

    inputs = [*corpus, *(test or ()), label_options.labels, test_labels, model]
    validate_outputs(inputs, table=output, report=report)
    result = profiler.evaluate(
        corpus,
        training_options.create_profiler(),
        model=model,
        test=test,
        test_labels=test_labels,
        folds=folds,
        include_non_personal=include_non_personal,
        **collect_options(label_options, input_options, by=by, keep=keep),
    )
    if output:
        save_table([result.profiles], output, "profiles")
    if report:
        result.save_report(report)
        log_info(f"Wrote the report to {report}.")
    if as_json:
        print_json(result.to_dict())
    else:
        print_table([result.table(result.distinct_schemes)], format_for_terminal=pivot_metrics)
        log_info(METRICS_LEGEND)
    log_info(result.conclusion)
    if weak_targets := result.find_weak_targets():
        log_warning(f"Not clearly better than the baseline: {', '.join(weak_targets)}.")


def run_score(
    predictions: Annotated[
        str,
        Argument(metavar="PREDICTIONS", help="A table of profiles, or a directory of PAN's XML."),
    ],
    truth: Annotated[
        str,
        Argument(metavar="TRUTH", help="A table of labels, a truth file or a labelled directory."),
    ],
    target: Annotated[
        list[str] | None,
        Option(
            metavar="NAME[:KIND]",
            help="A column of the truth to score; KIND is number, category or ordinal. Repeatable."
            " By default, all that are predicted.",
        ),
    ] = None,
    author_column: AuthorColumn = None,
    missing: Missing = None,
    allow_outliers: AllowOutliers = None,
    seed: Seed = 0,
    as_json: AsJson = False,
) -> None:
    """Compare profiles with the true labels.

    A missing prediction counts as a wrong class, or as the true mean of a numeric target.
    """
    from lookalike.analysis.evaluation.scoring import build_score_table, score_files
    from lookalike.io.options import ReadOptions

    options = collect_options(
        target=target, author_column=author_column, missing=missing, allow_outliers=allow_outliers
    )
    score = score_files(predictions, truth, ReadOptions(**options), seed)
    if as_json:
        print_json(score)
    else:
        print_table([build_score_table(score)])
        log_info(METRICS_LEGEND)
