"""Responses of the X (Twitter) API, versions 1.1 and 2: single tweets or pages of tweets."""

from typing import Any

import polars as pl

from lookalike.io.formats.base import JsonPlatform, PostFrames, Reader, ReadRequest
from lookalike.io.formats.json_fields import ROOT, extract_posts
from lookalike.io.formats.json_files import JsonFile
from lookalike.io.formats.json_records import get_nested_value
from lookalike.io.own_words import skip_reposts_and_notices
from lookalike.io.rows import (
    ACCOUNT_ACTIVATED,
    ACCOUNT_DEACTIVATED,
    POST_DELETED,
    skip_texts,
)

_TEXT_FIELDS = ("text", "full_text")
_SHARED = {"language": "lang", "date": "created_at"}
# Compliance notices name the account in `id` (version 1.1) or `user.id` (version 2).
_SHARED |= {
    column: " ".join(f"user_{name}.id user_{name}.user.id" for name in names.split())
    for column, names in (
        ("deactivated", "delete suspend protect"),
        ("activated", "undelete unsuspend unprotect"),
    )
}
_V1 = _SHARED | {
    "author": "user.id_str user.id delete.status.user_id_str delete.status.user_id",
    "text": "extended_tweet.full_text full_text text",
    "long_text": "extended_tweet.full_text",
    "post": "id_str id",
    "original": "retweeted_status",
    "versions": "edit_history.edit_tweet_ids",
    "truncated": "truncated",
    "deleted": "delete.status.id_str delete.status.id",
}
_V2 = _SHARED | {
    "author": "author_id delete.tweet.author_id delete.post.author_id",
    "text": "note_post.text note_tweet.text text",
    "long_text": "note_post.text note_tweet.text",
    "post": "id",
    "references": "referenced_posts referenced_tweets",
    "versions": "edit_history_post_ids edit_history_tweet_ids",
    "deleted": "delete.tweet.id delete.post.id",
    "action": "action",  # in the result of a batch compliance job, whose `id` is a post or a user
}
# A top-level record may be a tweet of either version.
_ANY_VERSION = (
    _V1 | _V2 | {n: f"{_V2[n]} {_V1[n]}" for n in ("author", "long_text", "versions", "deleted")}
)
_ANY_VERSION |= {"text": f"{_V2['long_text']} {_V1['text']}", "post": _V1["post"]}
_DTYPES = {
    "original": pl.Struct({"id_str": pl.String}),
    "references": pl.List(pl.Struct({"type": pl.String})),
    "versions": pl.List(pl.String),
}
_EVENTS = {
    "deleted": POST_DELETED,
    "deactivated": ACCOUNT_DEACTIVATED,
    "activated": ACCOUNT_ACTIVATED,
}
_TEMPORARY_COLUMNS = [*_DTYPES, "long_text", "truncated", "action", *_EVENTS]
_ID_DIGITS = 20
# The end of a post of over 280 characters, if its long form was not requested.
_TRUNCATION_PATTERN = r"… ?https://t\.co/\w+$"
_MIN_TRUNCATED_BYTES = 270


def is_matching_record(record: dict) -> bool:
    """Return whether `record` is a tweet or a deletion, or a response that starts with one."""
    pages = [get_nested_value(record, list, key) for key in ("data", "statuses")]
    items = [record, record.get("data"), *(page[0] for page in pages if page)]
    return any(_is_tweet(item) or _is_deletion(item) for item in items)


def _is_deletion(item: Any) -> bool:
    """Return whether `item` is a stream's notice that a tweet was deleted."""
    if get_nested_value(item, str, "action") == "delete":
        return item.keys() >= {"id", "reason", "created_at"}
    return any(get_nested_value(item, dict, "delete", key) for key in ("status", "tweet", "post"))


def _is_tweet(item: Any) -> bool:
    """Return whether `item` has a text, and fields that are specific to X."""
    return any(get_nested_value(item, str, field) for field in _TEXT_FIELDS) and bool(
        get_nested_value(item, str, "user", "id_str")
        or ("id_str" in item and get_nested_value(item, dict, "user"))
        or item.keys() & f"{_V2['versions']} {_V2['references']} note_post note_tweet".split()
        # Any table may have these names, but X writes its ids as strings of digits.
        or all(get_nested_value(item, str, key).isdigit() for key in ("id", "author_id"))
    )


def read_json_posts(file: JsonFile, request: ReadRequest) -> PostFrames:
    """Yield tweets without retweets, and the deletions of tweets and accounts."""
    layouts = {ROOT: _ANY_VERSION, "data": _V2, "statuses": _V1}
    if request.options.author_column:  # Notices name an account by its id only.
        layouts = {key: layout | {"account": layout["author"]} for key, layout in layouts.items()}
    event = pl.coalesce(
        pl.when(pl.col(c).is_not_null()).then(pl.lit(e)) for c, e in _EVENTS.items()
    )
    account = "account" if request.options.author_column else "author"
    text = pl.col("text")
    is_marked = pl.col("truncated").eq_missing("true")
    for rows in extract_posts(file, request, "X API", layouts, _DTYPES):
        rows = _expand_compliance_results(rows).with_columns(
            pl.coalesce(account, "deactivated", "activated"),
            text=pl.when(event.is_null()).then(text.fill_null("")),
            post=pl.coalesce("deleted", "post"),
            event=event,
            is_truncated=pl.col("long_text").is_null() & (is_marked | has_truncation_mark(text)),
        )
        rows = set_post_versions(rows, pl.col("versions").list.first())
        reference_types = rows["references"].list.eval(pl.element().struct.field("type"))
        is_retweet = reference_types.list.contains("retweeted") | reference_types.list.contains(
            "reposted"
        )
        is_retweet |= rows["original"].is_not_null()
        rows = skip_texts(rows.drop(_TEMPORARY_COLUMNS), is_retweet, "reposts", request.statistics)
        yield skip_reposts_and_notices(rows, request.statistics)


def _expand_compliance_results(rows: pl.DataFrame) -> pl.DataFrame:
    """Return `rows` with each batch result as the deletion of a post, and of an account."""
    if not (is_result := rows["action"].eq_missing("delete") & rows["text"].is_null()).any():
        return rows
    results = [
        rows.filter(is_result).with_columns(pl.col("post").alias(name))
        for name in ("deleted", "deactivated")
    ]
    return pl.concat([rows.filter(~is_result), *results])


def has_truncation_mark(text: pl.Expr) -> pl.Expr:
    """Return whether a text ends as X ends the short form of a long post."""
    return (text.str.len_bytes() >= _MIN_TRUNCATED_BYTES) & text.str.contains(_TRUNCATION_PATTERN)


def set_post_versions(rows: pl.DataFrame, first_id: pl.Expr) -> pl.DataFrame:
    """Return `rows` with `first_id` as the `post` of an edited tweet, and its id as `version`.

    Both come from the column `versions`.
    """
    if not rows["versions"].count():
        return rows
    own_id = pl.col("post").str.split_exact(":", 1).struct[0]  # without a table's text hash
    return rows.with_columns(
        post=pl.coalesce(first_id, "post"), version=own_id.str.zfill(_ID_DIGITS)
    )


READER = Reader(json_platform=JsonPlatform(_TEXT_FIELDS, is_matching_record, read_json_posts))
