"""The NRC lexicons. Lines that are not data rows, such as a preamble, are skipped."""

import re
from fnmatch import fnmatchcase

import polars as pl

from lookalike.core.errors import LookalikeError
from lookalike.features.lexicons.files import (
    LexiconFile,
    LexiconSource,
    LexiconTables,
    parse_number_column,
    pivot_scores,
)

EMOTIONS = ("anger", "anticipation", "disgust", "fear", "joy", "sadness", "surprise", "trust")
CATEGORIES = tuple(sorted([*EMOTIONS, "negative", "positive"]))
# File names that identify either tweet lexicon, or a variant with separate negated scores.
_SPECIFIC_NAME_PATTERN = re.compile("^(hs|emoticon)-|afflex")


def parse_emolex(source: LexiconSource) -> LexiconTables:
    """Return `terms`: term, and 0 or 1 for each of `CATEGORIES`."""
    patterns = ("NRC-Emotion-Lexicon-Wordlevel*.txt", "*wordlevel*.txt", "*emolex*.txt")
    file = source.require_main_file(*patterns)
    rows = _filter_categories(file.read_complete_rows("term", "category", "score"), CATEGORIES)
    # NRC's sense-level (`word--synonyms`) and intensity lexicons have the same three fields.
    is_binary = pl.col("score").is_in([0.0, 1.0]) & ~pl.col("term").str.contains("--")
    rows = rows.filter(is_binary, is_binary.mean() > 0.5)
    file.require_rows(rows, "word, tab, emotion, tab, 0 or 1")
    return {"terms": pivot_scores(rows, CATEGORIES)}


def parse_hashtag_emotion(source: LexiconSource) -> LexiconTables:
    """Return `terms`: term, and its score for each of `EMOTIONS`; 0 if none is listed."""
    file = source.require_main_file("NRC-Hashtag-Emotion-Lexicon*.txt", "*hashtag*emotion*.txt")
    rows = _filter_categories(file.read_complete_rows("category", "term", "score"), EMOTIONS)
    # Reject EmoLex, whose rows for words such as `joy` would parse with the fields swapped.
    is_emolex = rows["term"].is_in(CATEGORIES).all() and rows["score"].is_in([0.0, 1.0]).all()
    file.require_rows(rows.clear() if is_emolex else rows, "emotion, tab, term, tab, score")
    return {"terms": pivot_scores(rows, EMOTIONS)}


def parse_hashtag_sentiment(source: LexiconSource) -> LexiconTables:
    """Return `terms` (term, score) of the Hashtag Sentiment Lexicon."""
    return _parse_tweet_sentiment(source, prefix="hs-", keyword="hashtag")


def parse_sentiment140(source: LexiconSource) -> LexiconTables:
    """Return `terms` (term, score) of the Sentiment140 (Emoticon) Lexicon."""
    return _parse_tweet_sentiment(source, prefix="emoticon-", keyword="140")


def _parse_tweet_sentiment(source: LexiconSource, prefix: str, keyword: str) -> LexiconTables:
    """Return `terms`: the unigrams, followed by the bigrams if their file is present.

    File names start with `prefix` since version 1.0. Older names are the same for both lexicons,
    which only `keyword` in the directory name distinguishes.
    """
    files = [file for file in source.files if fnmatchcase(file.name, "*unigram*.txt")]
    files = files or [source.require_main_file("unigrams-pmilexicon.txt")]
    prefixed = [file for file in files if file.name.startswith(f"{prefix}unigrams")]
    generic = [file for file in files if not _SPECIFIC_NAME_PATTERN.search(file.name)]
    named = [file for file in generic if keyword in f"{file.directory.name} {file.name}".lower()]
    if not (candidates := prefixed or named or generic):
        raise LookalikeError(
            f"{files[0].location} is another of NRC's lexicons. Give the directory that has"
            f" {prefix}unigrams.txt or unigrams-pmilexicon.txt."
        )
    unigrams = candidates[0]
    for file in candidates:
        if (file.directory, file.name) != (unigrams.directory, unigrams.name):
            raise LookalikeError(
                f"{unigrams.location} and {file.location} could both be this lexicon. Give the"
                " directory of just one."
            )
    terms = _read_scores(unigrams)
    if terms["term"].str.contains(" |---").all():
        raise LookalikeError(
            f"{unigrams.location} lists no single words. Give the unigram file, or its directory."
        )
    bigram_path = (unigrams.directory, unigrams.name.replace("unigram", "bigram"))
    for file in source.files:
        if (file.directory, file.name) == bigram_path and file is not unigrams:
            return {"terms": pl.concat([terms, _read_scores(file)])}
    return {"terms": terms}


def _read_scores(file: LexiconFile) -> pl.DataFrame:
    rows = file.read_complete_rows("term", "score", "positive", "negative")
    rows = rows.select("term", parse_number_column("score")).drop_nulls()
    return file.require_rows(rows, "term, score and two counts, separated by tabs")


def _filter_categories(rows: pl.DataFrame, categories: tuple[str, ...]) -> pl.DataFrame:
    """Return the lowercased rows that have a numeric score and one of `categories`."""
    rows = rows.select(pl.col("term", "category").str.to_lowercase(), parse_number_column("score"))
    return rows.drop_nulls().filter(pl.col("category").is_in(categories))
