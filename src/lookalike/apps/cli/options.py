"""The arguments and options that several commands share."""

import glob
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from lookalike.apps.cli.parameters import Argument, Option
from lookalike.core.errors import LookalikeError
from lookalike.models.registry import METHODS, format_settings_help

if TYPE_CHECKING:
    from lookalike.profiler import Profiler


def build_model_option(help_text: str) -> Any:
    """Return the option `-m`, with a command's own `help_text`."""
    return Option("-m", "--model", metavar="MODEL", help=help_text)


Inputs = Annotated[list[str], Argument(metavar="INPUT", help="Files, directories or globs.")]
Corpora = Annotated[
    list[str], Argument(metavar="CORPUS", help="Files, directories or globs of texts.")
]
Model = Annotated[
    str | None,
    build_model_option(
        "A model file, or a ready model's name. By default, each author gets the ready model"
        " of their language."
    ),
]
Keep = Annotated[
    list[str] | None, Option(metavar="COLUMN", help="Copy a column into the profiles. Repeatable.")
]
Missing = Annotated[
    list[str] | None,
    Option(metavar="CODE", help="A label that means unknown, such as -99. Repeatable."),
]
AllowOutliers = Annotated[
    list[str] | None,
    Option(metavar="TARGET", help="Confirm that a target's extreme values are true. Repeatable."),
]
AuthorColumn = Annotated[
    str | None, Option(metavar="COLUMN", help="The column that holds the authors' ids.")
]
Output = Annotated[
    Path | None,
    Option(
        "-o",
        "--output",
        metavar="FILE",
        help="Save the table as .csv, .parquet, .jsonl, .xlsx, .sav or .dta.",
    ),
]
Report = Annotated[
    Path | None, Option(metavar="FILE.html", help="Save a self-contained HTML report with charts.")
]
Seed = Annotated[int, Option(min=0, max=2**32 - 1, metavar="N", help="The random seed.")]
IncludeNonPersonal = Annotated[
    bool,
    Option(
        "--include-non-personal",
        help="Let a ready model also profile bots, organizations, code, logs and legal text.",
    ),
]
AsJson = Annotated[bool, Option("--json", help="Print one JSON object.")]


@dataclass(frozen=True)
class InputOptions:
    """Overrides for input detection. The fields are keyword arguments of `read_corpus`."""

    lang: Annotated[
        str | None,
        Option(metavar="CODE", help="Every author's language, such as en. By default, detected."),
    ] = None
    author_column: AuthorColumn = None
    text_column: Annotated[
        list[str] | None, Option(metavar="COLUMN", help="A column that holds text. Repeatable.")
    ] = None
    format: Annotated[
        str | None, Option(metavar="NAME", help="The input's format, if it is not detected.")
    ] = None
    encoding: Annotated[
        str | None, Option(metavar="NAME", help="The input's encoding, such as cp1251.")
    ] = None
    separator: Annotated[
        str | None, Option(metavar="CHARACTER", help="The delimiter of a text table.")
    ] = None
    sheet: Annotated[
        str | None, Option(metavar="NAME", help="The sheet of a workbook, if it is not found.")
    ] = None


@dataclass(frozen=True)
class LabelOptions:
    """The location and types of the labels. The fields are keyword arguments of `read_corpus`."""

    labels: Annotated[
        str | None, Option(metavar="FILE", help="A table with a row of labels for each author.")
    ] = None
    target: Annotated[
        list[str] | None,
        Option(
            metavar="NAME[:KIND]",
            help="A column of the labels or of the posts to learn. Repeatable. By default, every"
            " column of the labels that does not identify people. KIND is number, category,"
            " ordinal, or ordinal=LOWEST,...,HIGHEST.",
        ),
    ] = None
    missing: Missing = None
    allow_outliers: AllowOutliers = None
    person_column: Annotated[
        str | None, Option(metavar="COLUMN", help="A column that says which ids are one person.")
    ] = None


def collect_options(*groups: InputOptions | LabelOptions, **others: Any) -> dict[str, Any]:
    """Return the fields of `groups` and the `others` that are not None, as keyword arguments."""
    options = {name: value for group in groups for name, value in vars(group).items()} | others
    return {name: value for name, value in options.items() if value is not None}


@dataclass(frozen=True)
class TrainingOptions:
    """The training method and its settings."""

    method: Annotated[str, Option(metavar="|".join(METHODS), help="The training method.")] = "auto"
    settings: Annotated[
        list[str] | None,
        Option(
            "--set",
            metavar="KEY=VALUE",
            help=f"A setting of the method. Repeatable.\n\n{format_settings_help()}",
        ),
    ] = None
    no_lookalike: Annotated[
        bool,
        Option("--no-lookalike", help="Leave out the look-alike step, which stores each author."),
    ] = False
    seed: Seed = 0
    encoder: Annotated[
        str | None,
        Option(
            metavar="default|NAME|DIRECTORY",
            help="Add the embeddings of a transformer to auto's features. Needs the extra encoder.",
        ),
    ] = None
    allow_missing_lexicons: Annotated[
        bool,
        Option("--allow-missing-lexicons", help="Omit features whose lexicon is not installed."),
    ] = False

    def create_profiler(self) -> "Profiler":
        """Return an untrained profiler with these options."""
        from lookalike.profiler import Profiler

        settings = {}
        for setting in self.settings or ():
            key, separator, value = setting.partition("=")
            if not separator:
                raise LookalikeError(f"--set {setting} has no value. Write it as --set KEY=VALUE.")
            settings[key.strip()] = value
        return Profiler(
            self.method,
            settings=settings,
            lookalike=not self.no_lookalike,
            seed=self.seed,
            allow_missing_lexicons=self.allow_missing_lexicons,
            encoder=self.encoder,
        )


MODEL_SUFFIX = ".lookalike"


def validate_outputs(
    inputs: Sequence[str | None], table: Path | None = None, report: Path | None = None
) -> None:
    """Raise, before any long work, if the `table` or `report` path cannot be used."""
    if table:
        from lookalike.io.writer import validate_table_path

        validate_table_path(table)
        validate_output_path(table, inputs)
    if report:
        from lookalike.analysis.rendering.pages import validate_report_path

        validate_report_path(report)
        validate_output_path(report, inputs)


def validate_output_path(output: Path, inputs: Sequence[str | None]) -> None:
    """Raise if `output` exists and is one of `inputs` (under any name) or is inside one."""
    resolved = output.expanduser().resolve()
    if not resolved.exists():
        return
    # A model may be stored in its corpus directory, because it is never read as input.
    protected = [resolved] if resolved.suffix == MODEL_SUFFIX else [resolved, *resolved.parents]
    for pattern in filter(None, inputs):
        path = Path(pattern).expanduser()
        matches = [path] if path.exists() else glob.glob(str(path), recursive=True)  # noqa: PTH207
        if any(candidate.samefile(match) for match in matches for candidate in protected):
            raise LookalikeError(
                f"{output} is among the inputs ({pattern}), and would be overwritten."
                " Choose another output name or directory."
            )
