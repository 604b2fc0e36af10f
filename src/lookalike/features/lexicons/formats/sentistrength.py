"""SentiStrength's word lists, published as one flat zip per language."""

import re
from collections.abc import Mapping
from itertools import pairwise

import polars as pl

from lookalike.core.errors import LookalikeError
from lookalike.features.lexicons.files import LexiconFile, LexiconSource, LexiconTables

_SENTIMENT_FILES = ("SentimentLookupTable.txt", "EmotionLookupTable.txt")
_LANGUAGE_CODES = {"english": "en", "spanish": "es", "italian": "it", "dutch": "nl"}
_LANGUAGE_PATTERN = re.compile("|".join(_LANGUAGE_CODES))
_SCORE_PATTERN = re.compile(r"[+-]?[0-5]")


def parse_sentistrength(source: LexiconSource) -> LexiconTables:
    """Return tables of (term, score), and of terms for `negators` and `words`."""
    file = source.require_file(*_SENTIMENT_FILES)
    return {
        "sentiment": file.require_rows(_read_scores(file), "term, tab, integer"),
        "boosters": _read_scores(source.find_file("BoosterWordList.txt")),
        "idioms": _read_scores(source.find_file("IdiomLookupTable.txt")),
        "emoticons": _read_scores(source.find_file("EmoticonLookupTable.txt"), keep_case=True),
        "negators": _read_terms(source.find_file("NegatingWordList.txt")),
        "words": _read_terms(source.find_file("Dictionary.txt", "EnglishWordList.txt")),
    }


def split_by_language(source: LexiconSource, names: Mapping[str, str]) -> dict[str, LexiconSource]:
    """Return the files of each lexicon in `names`, which maps language codes to lexicon names.

    A file's language is that of the innermost directory or zip whose name has one.
    """
    source.require_file(*_SENTIMENT_FILES)
    groups: dict[str | None, LexiconSource] = {}
    for file in source.files:
        matches = _LANGUAGE_PATTERN.findall(str(file.directory).lower())
        code = _LANGUAGE_CODES[matches[-1]] if matches else None
        groups.setdefault(code, LexiconSource(source.location, [])).files.append(file)
    groups = {code: group for code, group in groups.items() if group.find_file(*_SENTIMENT_FILES)}
    if len(names) == 1 and len(groups) == 1:
        [(requested, name)], [(detected, group)] = names.items(), groups.items()
        # A language higher up in the path may be that of a project, not of the lists.
        parent_name = group.require_file(*_SENTIMENT_FILES).directory.name.lower()
        if detected != requested and _LANGUAGE_PATTERN.search(parent_name):
            raise LookalikeError(
                f"{source.location}: by its name, this is sentistrength-{detected}, not {name}."
                " Add it as that, or rename it."
            )
        return {name: group}
    if sources := {name: groups[code] for code, name in names.items() if code in groups}:
        return sources
    raise LookalikeError(
        f"{source.location}: the names do not say which language these lists are in. Give the zip"
        f" or directory of one language, as one of: {', '.join(names.values())}."
    )


def _read_terms(file: LexiconFile | None) -> pl.DataFrame:
    """Return the distinct lowercase first fields of an optional file."""
    terms = file.read_fields("term") if file else pl.DataFrame(schema={"term": pl.String})
    terms = terms.select(pl.col("term").str.to_lowercase()).filter(pl.col("term") != "")
    return terms.unique(maintain_order=True)


def _read_scores(file: LexiconFile | None, keep_case: bool = False) -> pl.DataFrame:
    """Return the (term, score) pairs of an optional file. Dutch has several on some lines."""
    scores: dict[str, int] = {}
    for line in file.read_lines() if file else ():
        for index, (term, score) in enumerate(pairwise(map(str.strip, line.split("\t")))):
            is_term = term and not (index and _SCORE_PATTERN.fullmatch(term))
            if is_term and _SCORE_PATTERN.fullmatch(score):
                scores.setdefault(term if keep_case else term.lower(), int(score))
    return pl.DataFrame(list(scores.items()), {"term": pl.String, "score": pl.Int8}, orient="row")
