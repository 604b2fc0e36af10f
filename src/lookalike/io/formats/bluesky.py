"""Bluesky: Jetstream events, record listings, feeds and search results."""

import polars as pl

from lookalike.io.formats.base import JsonPlatform, PostFrames, Reader, ReadRequest
from lookalike.io.formats.json_fields import ROOT, extract_posts
from lookalike.io.formats.json_files import JsonFile
from lookalike.io.formats.json_records import get_nested_value
from lookalike.io.rows import ACCOUNT_ACTIVATED, ACCOUNT_DEACTIVATED, drop_rows

_POST_COLLECTION = "app.bsky.feed.post"


def _build_event_layout(prefix: str) -> dict[str, str]:
    """Return the layout of a Jetstream event whose commit fields start with `prefix`."""
    fields = {"operation": "operation", "collection": "collection", "post": "rkey"}
    fields |= {"text": "record.text", "language": "record.langs", "version": "rev"}
    fields |= {"date": "record.createdAt"}
    account = {"author": "did", "active": "account.active active"}
    return account | {column: prefix + field for column, field in fields.items()}


_COMMIT, _FLAT_EVENT = _build_event_layout("commit."), _build_event_layout("")
# A URI has the form at://DID/COLLECTION/KEY.
_RECORD = {"author": "uri", "uri": "uri", "text": "value.text", "language": "value.langs"}
_RECORD |= {"date": "value.createdAt"}
_VIEW = {
    "author": "author.did uri",
    "uri": "uri",
    "text": "record.text",
    "language": "record.langs",
    "date": "record.createdAt",
}
_FEED_ITEM = {
    column: " ".join(f"post.{field}" for field in fields.split())
    for column, fields in _VIEW.items()
} | {"reason": "reason.$type"}
_NESTED_LAYOUTS = {"payload": _FLAT_EVENT, "records": _RECORD, "feed": _FEED_ITEM, "posts": _VIEW}


def _detect_layout(record: dict) -> dict[str, str] | None:
    """Return the layout of a record that is itself an event or a post, else None."""
    if get_nested_value(record, str, "did").startswith("did:"):
        if record.keys() & {"kind", "commit"}:
            return _COMMIT
        if "rkey" in record:
            return _FLAT_EVENT
    if _is_post_view(get_nested_value(record, dict, "post")):
        return _FEED_ITEM
    if get_nested_value(record, str, "uri").startswith("at://") and "value" in record:
        return _RECORD
    return _VIEW if _is_post_view(record) else None


def _is_post_view(record: dict) -> bool:
    """Return whether `record` has the fields of `app.bsky.feed.defs#postView`."""
    return "record" in record and "did" in get_nested_value(record, dict, "author")


def is_matching_record(record: dict) -> bool:
    """Return whether `record` is, or directly contains, a Bluesky event or post."""
    nested = [item for key in _NESTED_LAYOUTS for item in get_nested_value(record, list, key)[:1]]
    items = [record, record.get("payload"), *nested]
    return any(_detect_layout(item) for item in items if isinstance(item, dict))


def read_json_posts(file: JsonFile, request: ReadRequest) -> PostFrames:
    """Yield posts, edits, deletions and account events, without reposts and other events."""
    root_layout = next(filter(None, map(_detect_layout, file.sample)), _COMMIT)
    layouts, statistics = {ROOT: root_layout, **_NESTED_LAYOUTS}, request.statistics
    for rows in extract_posts(file, request, "Bluesky", layouts, {"language": pl.List(pl.String)}):
        if rows["uri"].count():
            uri_segments = pl.col("uri").str.split("/")
            rows = rows.with_columns(
                pl.col("author").str.replace("^at://([^/]*).*", "$1"),
                collection=uri_segments.list.get(3, null_on_oob=True),
                post=uri_segments.list.get(4, null_on_oob=True),
            )
        events = {"true": ACCOUNT_ACTIVATED, "false": ACCOUNT_DEACTIVATED}
        event = pl.col("active").replace_strict(events, default=None, return_dtype=pl.String)
        rows = rows.with_columns(event=event)
        is_post = (rows["collection"] == _POST_COLLECTION).fill_null(rows["text"].is_not_null())
        is_other = ~is_post & rows["event"].is_null()
        rows = drop_rows(rows, is_other, "likes, reposts and other events", statistics)
        rows = drop_rows(rows, rows["reason"].str.ends_with("reasonRepost"), "reposts", statistics)
        # A deletion has a null text. As the post's last version, it supersedes the earlier ones.
        text = pl.when(pl.col("operation").ne_missing("delete")).then(pl.col("text").fill_null(""))
        rows = rows.with_columns(pl.col("language").list.first(), text=text)
        yield rows.drop("active", "operation", "collection", "uri", "reason")


READER = Reader(json_platform=JsonPlatform(("text",), is_matching_record, read_json_posts))
