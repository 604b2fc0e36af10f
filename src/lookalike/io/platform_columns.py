"""The columns that a platform's API or a collection tool writes into a table of posts."""

import polars as pl

from lookalike.io.columns import TEXT_COLUMN_NAMES, normalize_column_name
from lookalike.io.options import ReadOptions
from lookalike.io.own_words import filter_unknown_posts, skip_reposts_and_notices
from lookalike.io.rows import skip_texts
from lookalike.io.statistics import ReadStatistics
from lookalike.io.table import Table

_TWARC_RETWEET = "referenced_tweets.retweeted.id"
# The columns that are filled, or true, in a repost. The first two identify a table of tweets.
_REPOST_FLAGS = (
    *(_TWARC_RETWEET, "is_retweet", "referenced_posts.retweeted.id", "retweeted_status"),
    *("retweeted_status.id", "retweeted_status_id", "is_repost", "is_reblog", "reblog"),
    *("reblog.id", "forwarded_from", "is_forwarded", "retweeted_tweet", "retweeted_tweet.id"),
    *("retweet_tweetid", "retweet_id", "retweet_status_id", "retweeted_status.id_str", "is_rt"),
)
_FALSE_VALUES = [
    *("", "false", "f", "no", "0", "0.0", "na", "nan", "null", "none", "[]", "{}", "list()")
]
_TYPE_COLUMNS = ("type", "tweet_type", "post_type", "sourcetweet_type", "reference_type")
_DISCORD_NOTICES = "GuildMemberJoin|Channel[A-Z]\\w+|Recipient(Add|Remove)|ThreadCreated"
# (reason, columns, the pattern of their cells in a row that is skipped)
_SKIP_RULES = (
    ("reposts", _TYPE_COLUMNS, "(?i)^(re-?tweet|repost|reblog|boost)(ed)?$"),
    ("reposts", ("referenced_tweets", "referenced_posts"), "retweeted|reposted"),
    ("reposts", ("retweet", "repost"), "(?i)^true$"),  # A number would be a count.
    ("deleted or removed posts", ("is_deleted", "deleted"), "(?i)^(true|yes|1)$"),
    ("platform notices", ("type",), f"^({_DISCORD_NOTICES})$"),
)
_LONG_TEXT_COLUMNS = ("extended_tweet.full_text", "note_post.text", "note_tweet.text")
_REDDIT_COLUMNS = {"subreddit", "subredditid", "subreddit.displayname", "linkid", "selftext"}
# The input names of the other columns that `PlatformColumns.filter_original_posts` uses.
_ROLES = {
    "truncated": ("truncated",),
    "versions": ("edit_history_tweet_ids", "edit_history_post_ids"),
    "visibility": ("visibility",),
    "warning": ("spoiler_text",),
    "subtype": ("subtype",),
    "ts": ("ts",),
}


class PlatformColumns:
    """The platform-specific columns of a table.

    Attributes:
        columns: The table's column for each row column that `filter_original_posts` expects.
        author_names: The preferred author columns.
        text_name: The text column, if the platform has several that are named like one.
        long_text_name: The column whose cells, where filled, replace the text.
    """

    def __init__(self, table: Table, options: ReadOptions) -> None:
        names = {normalize_column_name(name): name for name in table.columns}
        is_plain = options.format_name == "table"
        flags = [*_REPOST_FLAGS, *([] if is_plain else _list_rule_columns(options))]
        roles = {name: (name,) for name in flags} | _ROLES
        self.columns = {
            role: names[key]
            for role, aliases in roles.items()
            for key in map(normalize_column_name, aliases)
            if key in names
        }
        # Tables of tweets have both the id and the handle, and handles change.
        is_from_x = not self.columns.keys().isdisjoint(_REPOST_FLAGS[:2])
        self.author_names = ["author_id", "user_id"] if is_from_x else []
        if table.is_json:  # In JSON, a flag may first occur after the sample.
            self.columns |= {
                flag: flag for flag in ("is_retweet", "retweeted_status")
            } | self.columns
            self.columns.pop("retweeted_status.id", None)
        for group in ({"visibility", "warning"}, {"subtype", "ts"}):
            if not group <= self.columns.keys():
                self.columns = {role: c for role, c in self.columns.items() if role not in group}
        self.is_reddit = bool(names.keys() & _REDDIT_COLUMNS) and not is_plain
        self._filter_texts = skip_reposts_and_notices if is_plain else filter_unknown_posts
        if self.is_reddit:
            from lookalike.io.formats import reddit

            self._filter_texts = reddit.filter_original_posts
        self.text_name, self.long_text_name = None, None
        text_keys = None if options.text_column else names.keys() & TEXT_COLUMN_NAMES
        if text_keys == {"text", "fulltext"}:
            self.text_name, self.long_text_name = names["text"], names["fulltext"]
        elif text_keys == set() and self.is_reddit and {"title", "selftext"} <= names.keys():
            self.text_name, self.columns["title"] = names["selftext"], names["title"]
            self._filter_texts = reddit.build_posts
        for key in map(normalize_column_name, _LONG_TEXT_COLUMNS):
            self.long_text_name = names.get(key, self.long_text_name)

    def filter_original_posts(self, rows: pl.DataFrame, statistics: ReadStatistics) -> pl.DataFrame:
        """Return `rows` without the platform's columns, and with only the authors' own words."""
        for reason, names, pattern in _SKIP_RULES:
            for name in filter(self.columns.__contains__, names):
                rows = skip_texts(rows, rows[name].str.contains(pattern), reason, statistics)
        for flag in filter(self.columns.__contains__, _REPOST_FLAGS):
            rows = skip_texts(rows, _is_set(rows[flag]), "reposts", statistics)
        if _TWARC_RETWEET in self.columns:  # twarc escapes line breaks
            rows = rows.with_columns(pl.col("text").str.replace_all(r"\n", "\n", literal=True))
        if "versions" in self.columns:
            from lookalike.io.formats import x_api

            first_id = pl.col("versions").str.extract("([0-9]+)")
            rows = x_api.set_post_versions(rows, first_id) if "post" in rows else rows
        if "visibility" in self.columns:
            from lookalike.io.formats import mastodon

            rows = mastodon.filter_public_posts(rows, statistics)
        if "subtype" in self.columns:
            from lookalike.io.formats import slack

            rows = slack.filter_own_messages(rows, statistics)
        rows = self._filter_texts(rows, statistics)
        if "truncated" in self.columns:
            is_restored = rows["has_long_text"] if "has_long_text" in rows else False
            rows = rows.with_columns(is_truncated=_is_set(rows["truncated"]) & ~pl.lit(is_restored))
        markers = [name for name in (*self.columns, "has_long_text") if name in rows]
        return rows.drop(markers) if markers else rows


def _list_rule_columns(options: ReadOptions) -> list[str]:
    """Return the columns of _SKIP_RULES, except any that a study uses as a label or a group."""
    requested = set(map(normalize_column_name, [*options.targets, *options.passthrough_columns]))
    names = (name for _, columns, _ in _SKIP_RULES for name in columns)
    return [name for name in names if normalize_column_name(name) not in requested]


def _is_set(flags: pl.Series) -> pl.Series:
    """Return whether each cell is neither false nor a missing value."""
    return ~flags.str.strip_chars().str.to_lowercase().is_in(_FALSE_VALUES)
