"""The interface's names for Python parameters, statuses, languages and file formats."""

from lookalike.io import profile_schema

# The read options that belong to a dataset, and that a request may set. None is a file path.
READ_OPTION_LABELS = {
    "author_column": "Author column",
    "text_column": "Text columns",
    "lang": "Language",
    "separator": "Separator",
    "encoding": "Encoding",
    "sheet": "Sheet",
    "format": "Format",
}
DATASET_FIELD_LABELS = READ_OPTION_LABELS | {"labels": "Labels table"}
FIELD_LABELS = DATASET_FIELD_LABELS | {
    "allow_missing_lexicons": "Train without missing lexicons",
    "allow_outliers": "Targets whose extreme values are true",
    "assume": "Assumption",
    "author": "Authors",
    "by": "Group by",
    "covariates": "Control for",
    "dataset": "Data",
    "date_column": "Date column",
    "date_order": "Date order",
    "dictionaries": "Dictionaries",
    "encoder": "Add transformer embeddings",
    "examples": "Quote examples",
    "folds": "Folds",
    "include_non_personal": "Include bots and organizations",
    "keep": "Columns to copy",
    "labeled_sample": "Labeled sample",
    "labels_file": "Upload a labels table",
    "lookalike": "Use look-alikes",
    "method": "Method",
    "min_people": "Minimum number of people",
    "missing": "Codes for a missing value",
    "model": "Model",
    "name": "Name of the model",
    "period": "Period",
    "person_column": "Person column",
    "scheme": "What to test",
    "seed": "Random seed",
    "settings": "Method settings",
    "size": "Sample size",
    "target": "Targets",
    "test": "Test data",
    "test_labels": "Labels table of the test data",
    "top": "Features per prediction",
    "topics": "Topics",
    "weight_column": "Weight column",
}
# The name and the explanation of each status.
STATUS_DESCRIPTIONS = {
    profile_schema.STATUS_OK: (
        "Enough text",
        f"At least {profile_schema.MIN_OK_WORD_COUNT} words, in a language that the model knows.",
    ),
    profile_schema.STATUS_SHORT: (
        "Short text",
        f"Fewer than {profile_schema.MIN_OK_WORD_COUNT} words, so predictions are less reliable.",
    ),
    profile_schema.STATUS_EMPTY: (
        "No text",
        "No prediction: no words are left once links, markup and reposts are removed.",
    ),
    profile_schema.STATUS_OTHER_LANGUAGE: (
        "Other language",
        "No prediction: the model was not trained on this language. If the language was detected"
        f" wrongly, set “{FIELD_LABELS['lang']}” on the Data page.",
    ),
    profile_schema.STATUS_NON_PERSONAL: (
        "Not a person",
        "No prediction: this reads like a bot, an organization or a document. To predict anyway,"
        f" select “{FIELD_LABELS['include_non_personal']}”.",
    ),
}
TABLE_FORMAT_NAMES = {
    "csv": "CSV",
    "xlsx": "Excel",
    "sav": "SPSS",
    "dta": "Stata",
    "parquet": "Parquet",
    "jsonl": "JSON Lines",
}
_LANGUAGES = (
    "af:Afrikaans ar:Arabic bn:Bengali bg:Bulgarian ca:Catalan zh:Chinese hr:Croatian cs:Czech"
    " da:Danish nl:Dutch en:English et:Estonian fi:Finnish fr:French gl:Galician de:German el:Greek"
    " he:Hebrew hi:Hindi hu:Hungarian id:Indonesian it:Italian ja:Japanese ko:Korean lv:Latvian"
    " lt:Lithuanian ms:Malay no:Norwegian fa:Persian pl:Polish pt:Portuguese ro:Romanian"
    " ru:Russian sr:Serbian sk:Slovak sl:Slovenian es:Spanish sw:Swahili sv:Swedish tl:Tagalog"
    " th:Thai tr:Turkish uk:Ukrainian ur:Urdu vi:Vietnamese"
)
LANGUAGE_NAMES = dict(entry.split(":") for entry in _LANGUAGES.split())


def format_language(code: str | None) -> str:
    """Return the English name of a language code."""
    return LANGUAGE_NAMES.get(code, f"language “{code}”") if code else "language unclear"
