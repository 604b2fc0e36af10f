"""Reposts, quotes and notices that the text alone reveals, in any format."""

import polars as pl

from lookalike.core.definitions import defer_pattern
from lookalike.core.series import find_matching_rows, match_strings
from lookalike.io.rows import drop_rows, map_rows, skip_texts
from lookalike.io.statistics import ReadStatistics

# Corpora mask handles as `#USER#`, `<user>`, `[USER]`, `{{USERNAME}}` or `USER`, remove them, or
# lowercase all.
_RETWEET_START = (
    r"(?:RT:? ?(?:\[?[@＠]|(?i:[#<\[{_$*]+(?:user|mention|handle)|user(?:name)? ?:)|USER|MENTION)"
    r"|RT +: |rt (?:@\w+|#user#|<user>)|Retweeted [^\n]{1,60} \(@\w+\):)"
)
_RETWEET_PATTERN = rf"^ *{_RETWEET_START}"
_RETWEET_LINE = r"(?m)^RT [@＠#<\[]\S+: .*\n?"
_X_NOTICE_PATTERN = (
    r"^(?:@\w+['’]s account (?:is temporarily unavailable because|has been withheld in)"
    r"|This (?:Tweet|Post|post|account) (?:from @\w+ )?(?:has been withheld|is unavailable"
    r"|violated the (?:Twitter|X) Rules|was deleted by the|is from a suspended account)"
    r"|(?:Tweet|Post|Account) withheld$)"
)
REMOVED_PATTERN = (
    r"^\s*(?i:\\?\[ ?(?:deleted|removed|unavailable)(?: (?:by|in response to) .*)? ?\\?\]"
    r"|this (?:message|comment|post) (?:was|has been) (?:deleted|removed)(?: by [^.\n]{1,80})?\.?"
    r")\s*$"
)
_SKIP_PATTERNS = {
    "reposts": _RETWEET_PATTERN,
    "platform notices": _X_NOTICE_PATTERN,
}
DELETED_AUTHOR = "[deleted]"
_QUOTE_TAG = defer_pattern(r"(?i)\[(/?)quote(?:[= ][^\]\n]*)?\]|<(/?)blockquote(?:\s[^<>]*)?>")


def skip_reposts_and_notices(rows: pl.DataFrame, statistics: ReadStatistics) -> pl.DataFrame:
    """Skip the texts that start like a retweet, and the notices that stand in for a post."""
    if not match_strings(rows["text"], "|".join(_SKIP_PATTERNS.values())).any():
        return rows
    for reason, pattern in _SKIP_PATTERNS.items():
        rows = skip_texts(rows, rows["text"].str.contains(pattern), reason, statistics)
    return rows


def filter_unknown_posts(rows: pl.DataFrame, statistics: ReadStatistics) -> pl.DataFrame:
    """Return posts of an unknown platform without reposts, notices and marked quotes."""
    is_deleted = rows["author"] == DELETED_AUTHOR
    rows = drop_rows(rows, is_deleted, "posts by deleted accounts or bots", statistics)
    rows = skip_reposts_and_notices(rows, statistics)
    if (is_removed := match_strings(rows["text"], REMOVED_PATTERN)).any():
        rows = skip_texts(rows, pl.Series(is_removed), "deleted or removed posts", statistics)
    if not len(indices := find_matching_rows(rows["text"], r"(?i:\[/quote\]|</blockquote>)")):
        return rows
    return rows.with_columns(map_rows(rows["text"], indices, _remove_quotes))


def remove_retweet_lines(texts: pl.Series, statistics: ReadStatistics) -> pl.Series:
    """Return texts that may have a tweet per line, without the lines that are retweets."""
    if not (count := texts.str.count_matches(_RETWEET_LINE).sum()):
        return texts
    statistics.record_skipped("reposts", count)
    return texts.str.replace_all(_RETWEET_LINE, "")


def _remove_quotes(text: str) -> str:
    """Return `text` without its closed BBCode or HTML block quotes, which may be nested."""
    parts, end, quote_start, depth = [], 0, 0, 0
    for tag in _QUOTE_TAG.finditer(text):
        if not (tag[1] or tag[2]):
            quote_start, depth = quote_start if depth else tag.start(), depth + 1
        elif depth and not (depth := depth - 1):
            parts.append(text[end:quote_start])
            end = tag.end()
    return "\n".join([*parts, text[end:]])
