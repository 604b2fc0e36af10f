"""Single-file lexicons of word ratings: AFINN, Brysbaert, Moors, MRC and SEL."""

import polars as pl

from lookalike.features.lexicons.files import (
    LexiconSource,
    LexiconTables,
    is_workbook,
    parse_number_column,
    pivot_scores,
)

_LOWERCASE_TERM = pl.col("term").str.to_lowercase()
_BRYSBAERT_COLUMNS = {"mean": ["Conc.M"], "sd": ["Conc.SD"], "known": ["Percent_known"]}
_MOORS_COLUMNS = {"valence": ["M V"], "arousal": ["M A"], "dominance": ["M P"], "aoa": ["M AoA"]}
# Each rating is a field of three digits, at this offset in the line.
_MRC_OFFSETS = {"FAM": 25, "CONC": 28, "IMAG": 31, "MEANC": 34, "MEANP": 37, "AOA": 40}
_SEL_EMOTIONS = {
    "alegría": "joy",
    "enojo": "anger",
    "miedo": "fear",
    "repulsión": "disgust",
    "sorpresa": "surprise",
    "tristeza": "sadness",
}


def parse_afinn(source: LexiconSource) -> LexiconTables:
    """Return `terms`: term, score from -5 to 5. Of several versions, AFINN-111 is preferred."""
    file = source.require_main_file("AFINN-111.txt", "AFINN-en-165.txt", "AFINN-96.txt")
    rows = file.read_complete_rows("term", "score").with_columns(parse_number_column("score"))
    rows = rows.filter(pl.col("score").is_between(-5, 5)).filter(pl.col("term").is_first_distinct())
    return {"terms": file.require_rows(rows, "term, tab, number from -5 to 5")}


def parse_brysbaert(source: LexiconSource) -> LexiconTables:
    """Return `ratings`: term, mean concreteness (1 to 5), sd, known (proportion of raters)."""
    suffixes = ("txt", "csv", "tsv", "xlsx")
    file = source.require_main_file(*(f"concreteness*.{suffix}" for suffix in suffixes))
    rows = file.read_columns({"term": ["Word"], **_BRYSBAERT_COLUMNS})
    rows = rows.select(_LOWERCASE_TERM, *map(parse_number_column, _BRYSBAERT_COLUMNS)).drop_nulls()
    rows = rows.filter(pl.col("term") != "", pl.col("mean").is_between(1, 5))
    rows = rows.filter(pl.col("term").is_first_distinct())
    return {"ratings": file.require_rows(rows, "word, rating from 1 to 5, deviation, proportion")}


def parse_moors(source: LexiconSource) -> LexiconTables:
    """Return `terms`: Dutch term, and each of `_MOORS_COLUMNS` over all raters."""
    file = source.require_main_file("*Moors*.csv", "*Moors*.xls*", "*.csv", "*.xls*")
    rows = file.read_columns({"term": ["Words"], **_MOORS_COLUMNS})
    rows = rows.select(_LOWERCASE_TERM, *map(parse_number_column, _MOORS_COLUMNS))
    rows = rows.filter(pl.col("term") != "", pl.any_horizontal(pl.exclude("term").is_not_null()))
    return {"terms": file.require_rows(rows, "word, then numbers")}


def parse_mrc(source: LexiconSource) -> LexiconTables:
    """Return `terms`: term, and each rating's mean over its word classes; null if unrated."""
    file, line = source.require_main_file("mrc2.dct", "*.dct"), pl.col("line")
    term = line.str.slice(51).str.extract(r"^([^|]*)").str.strip_chars().str.to_lowercase()
    ratings = {
        name: line.str.slice(offset, 3).cast(pl.Int32).replace(0, None)
        for name, offset in _MRC_OFFSETS.items()
    }
    rows = file.read_lines().to_frame().filter(line.str.contains(r"^.{25}[0-9]{18}.{8}[^|]+\|"))
    rows = rows.select(term=term, **ratings)
    rows = rows.filter(pl.any_horizontal(pl.exclude("term").is_not_null()))
    file.require_rows(rows, "43 digits, 8 letters or spaces, a word, |")
    return {"terms": rows.group_by("term", maintain_order=True).mean()}


def parse_sel(source: LexiconSource) -> LexiconTables:
    """Return `terms`: Spanish lemma, and its weight for each emotion; 0 if none is listed."""
    file = source.require_main_file("SEL.txt", "SEL*.txt", "SEL*.csv", "SEL*.xlsx")
    lines = [] if is_workbook(file) else file.read_text().split("\n")
    separator = max("\t;,", key=lambda char: sum(char in line for line in lines))
    records = ([cell for cell in record if cell] for record in file.read_cells(separator))
    # All copies end in the weight and the emotion. The workbook starts with a row number.
    cells = [[row[row[0].isdecimal()], *row[-2:]] for row in records if len(row) >= 3]
    schema = dict.fromkeys(["term", "score", "category"], pl.String)
    emotion = pl.col("category").str.to_lowercase().replace_strict(_SEL_EMOTIONS, default=None)
    rows = pl.DataFrame(cells, schema, orient="row")
    rows = rows.select(_LOWERCASE_TERM, parse_number_column("score"), emotion).drop_nulls()
    file.require_rows(rows, "word, weight, emotion (such as Alegría)")
    return {"terms": pivot_scores(rows, list(_SEL_EMOTIONS.values()))}
