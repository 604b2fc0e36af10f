"""The fields of every form. Column choices come from the dataset's inspection."""

from dataclasses import replace

from lookalike.analysis.quantification.options import LABEL_SHIFT, TOPIC_SHIFT
from lookalike.apps.web.fields import Field, build_choices
from lookalike.apps.web.records import Dataset
from lookalike.apps.web.wording import LANGUAGE_NAMES
from lookalike.apps.web.workspace import DEFAULT_MODEL_ID, Workspace
from lookalike.features.transformer import is_encoder_installed
from lookalike.io.dates import DATE_ORDERS, PERIODS
from lookalike.io.formats.registry import FORMATS
from lookalike.models.registry import METHODS

CROSS_VALIDATION, TEST_DATA, TRAINED_MODEL = "cross-validation", "test-data", "trained-model"
_ENCODINGS = (
    "utf-8 utf-16 cp1250 cp1251 cp1252 cp1253 cp1254 cp1255 cp1256 cp1257 cp850 iso-8859-2"
    " iso-8859-15 koi8-r mac-roman shift-jis euc-kr gb18030 big5"
)
_SEPARATORS = {",": "Comma", ";": "Semicolon", "\t": "Tab", "|": "Vertical bar"}
_SEED = Field("seed", "number", "The same seed gives the same result.", default=0, is_advanced=True)
_MISSING = Field(
    "missing", "lines", "Labels that mean unknown, such as -99. One per line.", is_advanced=True
)
_NON_PERSONAL = Field(
    "include_non_personal",
    "checkbox",
    "A ready model otherwise skips text that does not read like a person's own writing.",
    is_advanced=True,
)


def list_dataset_fields(dataset: Dataset) -> list[Field]:
    """Return the fields of a dataset's read options and its labels table."""
    found, detect = dataset.inspection, "Detect"
    columns = [*found.columns, *dataset.options.get("text_column", ())]
    formats = [value for entry in FORMATS.values() for value in entry.option_values]
    fields = [
        Field("author_column", "select", "", build_choices(columns, detect) if columns else {}),
        Field(
            "text_column", "columns", "With none selected, it is detected.", build_choices(columns)
        ),
        Field("sheet", "select", "", build_choices(found.sheets, detect) if found.sheets else {}),
        Field(
            "lang",
            "select",
            "Choose one only if every author writes in it.",
            {"": "Detect for each author"} | LANGUAGE_NAMES,
        ),
        Field(
            "labels", "select", "", build_choices(dataset.tables, "None") if dataset.tables else {}
        ),
        Field("labels_file", "file", "One row per author: their id, and a column for each label."),
        Field("separator", "select", "", {"": detect} | _SEPARATORS, is_advanced=True),
        Field(
            "encoding", "select", "", build_choices(_ENCODINGS.split(), detect), is_advanced=True
        ),
        Field("format", "select", "", build_choices([*formats, "table"], detect), is_advanced=True),
    ]
    return [each for each in fields if each.choices or each.kind == "file"]


def build_model_field(workspace: Workspace) -> Field:
    """Return the choice of a model. The default is the user's newest, if there is one."""
    entries = list(workspace.models.values())
    own_entries = [entry for entry in reversed(entries) if entry.is_removable]
    choices = {entry.id: entry.name for entry in [*own_entries, *entries]}
    default = own_entries[0].id if own_entries else DEFAULT_MODEL_ID
    return Field("model", "select", "Train or open others on the Models page.", choices, default)


def list_predict_fields(workspace: Workspace, dataset: Dataset) -> list[Field]:
    """Return the fields of the task `predict`."""
    keep_help = "They are added to the profiles. Each needs one value per author."
    keep = Field("keep", "columns", keep_help, build_choices(dataset.inspection.post_columns))
    return [build_model_field(workspace), keep, _NON_PERSONAL]


def list_explain_fields(workspace: Workspace, dataset: Dataset) -> list[Field]:
    """Return the fields of the task `explain`."""
    return [
        build_model_field(workspace),
        Field("author", "lines", "One id per line. Leave it empty to explain everybody."),
        Field("top", "number", default=12, bounds=(0, 100), is_advanced=True),
        _NON_PERSONAL,
    ]


def list_audience_fields(workspace: Workspace, dataset: Dataset) -> list[Field]:
    """Return the fields of the task `audience`."""
    sample_help = (
        "Optional: a table of true labels for a random sample of these authors. The estimates then"
        " hold even if the model is biased."
    )
    assumptions = {
        TOPIC_SHIFT: "Groups may have topics of their own",
        LABEL_SHIFT: "Groups come from the training population",
    }
    weights = build_choices(_list_columns(dataset), "None")
    return [
        build_model_field(workspace),
        *_list_grouping_fields(dataset),
        Field("labeled_sample", "file", sample_help),
        Field("weight_column", "select", "Survey weights.", weights, is_advanced=True),
        Field("assume", "select", "", assumptions, TOPIC_SHIFT, is_advanced=True),
        _MISSING,
        Field("allow_outliers", "lines", "One name per line.", is_advanced=True),
        _NON_PERSONAL,
    ]


def list_sample_fields(workspace: Workspace, dataset: Dataset) -> list[Field]:
    """Return the fields of the task `sample`."""
    size = Field(
        "size", "number", "The number of authors to label.", default=100, bounds=(1, 10**6)
    )
    return [
        build_model_field(workspace),
        size,
        *_list_grouping_fields(dataset),
        _SEED,
        _NON_PERSONAL,
    ]


def list_train_fields(workspace: Workspace, dataset: Dataset) -> list[Field]:
    """Return the fields of the task `train`."""
    return [
        *_list_label_fields(dataset, "The labels to learn. With none selected, all that fit."),
        Field("name", "text", "Optional."),
        *_list_method_fields(),
        _SEED,
    ]


def list_evaluate_fields(workspace: Workspace, dataset: Dataset) -> list[Field]:
    """Return the fields of the task `evaluate`."""
    others = {e.id: e.name for e in workspace.list_usable_datasets() if e.id != dataset.id}
    schemes = {CROSS_VALIDATION: "Training on this data, by cross-validation"}
    schemes |= {TRAINED_MODEL: "An existing model, on this data"}
    schemes |= {TEST_DATA: "Training on this data, tested on other data"} if others else {}
    trains = ("scheme", (CROSS_VALIDATION, TEST_DATA))
    groups = build_choices(_list_columns(dataset), "None")
    return [
        Field("scheme", "select", "", schemes, CROSS_VALIDATION),
        replace(build_model_field(workspace), condition=("scheme", (TRAINED_MODEL,))),
        Field("test", "select", "", others, condition=("scheme", (TEST_DATA,))),
        *_list_label_fields(dataset, "The labels to test. With none selected, all that fit."),
        Field("by", "select", "Also gives the metrics for each group.", groups),
        Field(
            "folds",
            "number",
            default=5,
            bounds=(2, 100),
            condition=("scheme", (CROSS_VALIDATION,)),
            is_advanced=True,
        ),
        *(replace(each, condition=each.condition or trains) for each in _list_method_fields()),
        replace(_NON_PERSONAL, condition=("scheme", (TRAINED_MODEL,))),
        _SEED,
    ]


def list_analyze_fields(workspace: Workspace, dataset: Dataset) -> list[Field]:
    """Return the fields of the task `analyze`."""
    columns = build_choices(_list_columns(dataset))
    min_people_help = "How many must use a feature. By default 0.2% of them, and at least 5."
    dictionary_help = "Optional: LIWC .dic files, or tables of term, category and weight."
    return [
        *_list_label_fields(dataset, "The labels whose language you want to see."),
        Field("covariates", "targets", "Labels such as age, whose effect is removed.", columns),
        Field("dictionaries", "files", dictionary_help),
        Field("topics", "number", "How many to learn and test.", default=0, bounds=(0, 2000)),
        Field(
            "examples", "checkbox", "The report then contains authors' text, so keep it private."
        ),
        Field("min_people", "number", min_people_help, bounds=(1, 10**6), is_advanced=True),
        _SEED,
    ]


def _list_columns(dataset: Dataset) -> list[str]:
    """Return the columns of the labels and of the posts, except for the author and the text."""
    return [*dataset.inspection.label_columns, *dataset.inspection.post_columns]


def _list_grouping_fields(dataset: Dataset) -> list[Field]:
    """Return the fields that split an audience by columns and by period."""
    has_period = ("period", PERIODS)
    dates = build_choices(dataset.inspection.post_columns, "Detect")
    orders = build_choices(DATE_ORDERS, "Detect")
    by_help = "An author counts in every group in which they wrote."
    fields = [Field("by", "columns", by_help, build_choices(_list_columns(dataset)))]
    if dataset.inspection.post_columns:
        fields += [
            Field("period", "select", "Groups posts by date.", build_choices(PERIODS, "None")),
            Field("date_column", "select", "", dates, condition=has_period),
            Field(
                "date_order", "select", "For dates like 01/02/2020.", orders, condition=has_period
            ),
        ]
    return fields


def _list_label_fields(dataset: Dataset, target_help: str) -> list[Field]:
    """Return the fields that select and parse the labels."""
    columns = build_choices(_list_columns(dataset))
    people = build_choices(columns, "None")
    person_help = "Says which ids belong to one person."
    return [
        Field("target", "targets", target_help, columns),
        _MISSING,
        Field("allow_outliers", "columns", "", columns, is_advanced=True),
        Field("person_column", "select", person_help, people, is_advanced=True),
    ]


def _list_method_fields() -> list[Field]:
    """Return the fields of the method and its settings. `encoder` needs its extra."""
    method_help = "auto suits most data. The others reproduce papers, and need lexicons."
    lookalike_help = "Recognizes a training author under another id. The model then stores authors."
    papers = ("method", tuple(name for name in METHODS if name != "auto"))
    fields = [
        Field("method", "select", method_help, build_choices(METHODS), "auto"),
        *(
            Field(
                f"{name}.{key}",
                "text",
                f"{setting.help[0].upper()}{setting.help[1:]}. By default: {setting.default}.",
                condition=("method", (name,)),
            )
            for name, spec in METHODS.items()
            for key, setting in spec.settings.items()
        ),
        Field("allow_missing_lexicons", "checkbox", condition=papers),
        Field("lookalike", "checkbox", lookalike_help, default=True),
    ]
    if is_encoder_installed():
        encoder_help = (
            "Helps with a few hundred authors, and takes minutes. Its first use downloads a model"
            " of up to 1.2 GB from Hugging Face. No text leaves this machine."
        )
        fields.append(Field("encoder", "checkbox", encoder_help, condition=("method", ("auto",))))
    return [replace(each, is_advanced=True) for each in fields]
