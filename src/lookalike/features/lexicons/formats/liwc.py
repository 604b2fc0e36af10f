"""LIWC's `.dic`: numbered categories between two lines of `%`, then terms with category ids."""

import re

import polars as pl

from lookalike.core.errors import LookalikeError
from lookalike.core.events import log_warning
from lookalike.core.formatting import format_count, format_truncated_list
from lookalike.features.lexicons.files import LexiconFile

_ID_PATTERN = re.compile(r"[0-9]{1,18}")
_CATEGORY_PATTERN = re.compile(rf"({_ID_PATTERN.pattern})\s+([^\t]+).*")
# `like (02 134)125/464`, `kind <of>131/125`, `(to) like`; but not the emoticons `:(` and `<3`.
_CONDITION_PATTERN = re.compile(r"\s[(<][^()<>]+[)>]|\s[0-9]+/[0-9]|^\(\w[^()]*\)\s+[^\s0-9]")


def is_section_delimiter(line: str) -> bool:
    """Return whether `line` opens or closes the list of categories."""
    return line.strip() == "%"


def read_liwc(file: LexiconFile) -> tuple[pl.DataFrame, list[str]]:
    """Return rows of lowercase term, category and score 1; and all category names, in order."""
    stripped = map(str.strip, file.read_lines())
    lines = [(number, line) for number, line in enumerate(stripped, 1) if line]
    delimiters = [index for index, (_, line) in enumerate(lines) if is_section_delimiter(line)]
    if len(delimiters) < 2:
        is_hunspell = bool(lines) and lines[0][1].isdecimal()
        raise LookalikeError(
            f"{file.location} {'looks like a spelling dictionary, and ' * is_hunspell}is not in"
            " LIWC's format: a line `%`, numbered categories, a line `%`, then terms with numbers."
        )
    categories = _parse_categories(file, lines[delimiters[0] + 1 : delimiters[1]])
    records, skipped = [], []
    for number, line in lines[delimiters[1] + 1 :]:
        if _CONDITION_PATTERN.search(line):
            skipped.append(number)
            continue
        term, ids = _parse_entry(line)
        if unknown := [category_id for category_id in ids if category_id not in categories]:
            raise LookalikeError(
                f"{file.location}, line {number}: there is no category {unknown[0]}."
                " List it between the two lines of `%`, or correct the number."
            )
        if not ids:
            raise LookalikeError(
                f"{file.location}, line {number}: a term must be followed by tab-separated category"
                " numbers. Add them, or remove the line."
            )
        records += [(term.lower(), categories[category_id], 1.0) for category_id in ids]
    if skipped:
        count, numbers = format_count(len(skipped), "line"), format_truncated_list(skipped)
        log_warning(f"{file.location}: skipped {count} with a condition ({numbers}).")
    schema = {"term": pl.String, "category": pl.String, "score": pl.Float64}
    rows = pl.DataFrame(records, schema, orient="row").unique(maintain_order=True)
    file.require_rows(rows, "term, tab, category number")
    return rows, list(dict.fromkeys(categories.values()))


def _parse_categories(file: LexiconFile, lines: list[tuple[int, str]]) -> dict[int, str]:
    """Return the category names by id, from (line number, line) pairs."""
    categories: dict[int, str] = {}
    for number, line in lines:
        match = _CATEGORY_PATTERN.fullmatch(line)
        # LIWC 2015 appends a description: `posemo (Positive Emotions)`.
        name = match[2].partition(" (")[0].strip() if match else ""
        if not match or categories.setdefault(int(match[1]), name) != name:
            raise LookalikeError(
                f"{file.location}, line {number}: a category must be a unique number, a tab and a"
                " name. Correct the line."
            )
    return categories


def _parse_entry(line: str) -> tuple[str, list[int]]:
    """Return the term and ids (none if invalid), split at the first tab or the trailing numbers."""
    head, tab, _ = line.partition("\t")
    words = line.split()
    start = len(head.split()) if tab else len(words)
    while not tab and start > 1 and _ID_PATTERN.fullmatch(words[start - 1]):
        start -= 1
    is_valid = all(map(_ID_PATTERN.fullmatch, words[start:]))
    return " ".join(words[:start]), list(map(int, words[start:])) if is_valid else []
