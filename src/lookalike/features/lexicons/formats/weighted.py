"""Tables of term weights: users' dictionaries and the World Well-Being Project's (WWBP) lexica."""

from pathlib import PurePath

import polars as pl

from lookalike.core.errors import LookalikeError
from lookalike.features.lexicons.files import (
    LexiconFile,
    LexiconSource,
    LexiconTables,
    parse_number_column,
    pivot_scores,
)

INTERCEPT_TERM = "_intercept"
COLUMN_ALIASES = {
    "term": ["term", "terms", "word", "words", "token", "phrase", "feature"],
    "category": ["category", "categories", "cat", "class", "label", "topic", "dimension"],
    "score": ["weight", "weights", "score", "value"],
}


def read_weighted_terms(file: LexiconFile) -> pl.DataFrame:
    """Return rows of lowercase term, category (by default the file's stem) and score."""
    rows = file.read_columns(COLUMN_ALIASES, optional=["category"])
    if "category" not in rows.columns:
        rows = rows.with_columns(category=pl.lit(PurePath(file.location).name.partition(".")[0]))
    return parse_weights(file, file.require_rows(rows, "term, category, weight"))


def parse_weights(file: LexiconFile, rows: pl.DataFrame) -> pl.DataFrame:
    """Return validated rows of term, category and score, from strings and their `row` numbers."""
    term, category, score, raw = map(pl.col, ("term", "category", "score", "raw"))
    ascii_score = score.str.replace("−", "-", literal=True)
    rows = rows.with_columns(term.str.to_lowercase(), raw=ascii_score, score=ascii_score)
    # `Pets`, `PETS` and `pets.` are one category, under its first spelling.
    normalized = category.str.normalize("NFKC").str.to_lowercase().str.strip_suffix(".")
    rows = rows.with_columns(parse_number_column("score"), category.first().over(normalized))
    # `1,500` is 1.5 only if other weights show that the comma is the decimal separator.
    is_ambiguous = raw.str.contains(r"^[+-]?[1-9][0-9]{0,2},[0-9]{3}$")
    has_decimal_comma = (raw.str.contains(",") & ~is_ambiguous).any()
    conflicts = score != score.first().over(term, category)
    checks = {
        "there is no term. Fill it in, or remove the row": term == "",
        "{term!r} has no category. Fill it in, or remove the row": category == "",
        "the weight {raw!r} is not a number. Write it as in -1.5": score.is_null(),
        "the weight {raw!r} may have a decimal comma or a thousands separator. Write it with a"
        " decimal point, or without the comma": is_ambiguous & ~has_decimal_comma,
        "{term!r} already has another weight in {category!r}, ignoring case. Keep one": conflicts,
    }
    for message, is_invalid in checks.items():
        for row in rows.filter(is_invalid).head(1).iter_rows(named=True):
            raise LookalikeError(f"{file.location}, row {row['row']}: {message.format(**row)}.")
    return rows.select(term, category, score).unique(maintain_order=True)


def parse_wwbp_age_gender(source: LexiconSource) -> LexiconTables:
    """Return `terms`: term, Age, Gender. `INTERCEPT_TERM` is one of the terms."""
    files = {name: source.require_file(f"emnlp14{name.lower()}.csv") for name in ("Age", "Gender")}
    return {"terms": _join_scores({name: read_weighted_terms(files[name]) for name in files})}


def parse_wwbp_correlations(source: LexiconSource) -> LexiconTables:
    """Return `terms`: term, and r for Age (over 30 minus 13 to 18), Gender and the five traits."""
    tables = {
        "old": _read_correlations(source.require_file("age_bins.30_*.csv"), 0, 3),
        "young": _read_correlations(source.require_file("age_bins.13_18*.csv"), 0, 3),
        "Gender": _read_correlations(source.require_file("gender.top100*.csv"), 1, 5),
    }
    for trait in "ENACO":
        tables[f"Pers{trait}"] = _read_correlations(source.require_file(f"{trait}.top100*.csv"), 0)
    age = (pl.col("old") - pl.col("young")).alias("Age")
    return {"terms": _join_scores(tables).select("term", age, pl.exclude("term", "old", "young"))}


def _join_scores(tables: dict[str, pl.DataFrame]) -> pl.DataFrame:
    """Return one row per term, with a score column for each of `tables`."""
    rows = pl.concat(table.with_columns(category=pl.lit(name)) for name, table in tables.items())
    return pivot_scores(rows, list(tables))


def _read_correlations(file: LexiconFile, *term_columns: int) -> pl.DataFrame:
    """Return rows of term and score, where each score is in the column after its term."""
    records = file.read_cells()
    pairs = (record[index : index + 2] for index in term_columns for record in records)
    schema = {"term": pl.String, "score": pl.String}
    rows = pl.DataFrame([pair for pair in pairs if len(pair) == 2], schema, orient="row")
    rows = rows.select(pl.col("term").str.to_lowercase(), parse_number_column("score"))
    rows = rows.filter(pl.col("term") != "", pl.col("score").is_between(-1, 1))
    return file.require_rows(rows, "term, r, p")
