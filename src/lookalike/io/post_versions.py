"""Resolution of edits and deletions, which may be in another file than the post they concern."""

import numpy as np
import polars as pl

from lookalike.io.rows import (
    ACCOUNT_ACTIVATED,
    ACCOUNT_DEACTIVATED,
    POST_DELETED,
    skip_texts,
)
from lookalike.io.statistics import ReadStatistics


def apply_events(rows: pl.DataFrame, statistics: ReadStatistics) -> pl.DataFrame:
    """Return `rows` without event rows, and without the texts that those events withdraw."""
    if "event" not in rows or not rows["event"].count():
        return rows
    events = rows.filter(pl.col("event").is_not_null())
    rows = rows.filter(pl.col("event").is_null())
    if len(deletions := events.filter(event=POST_DELETED)):
        rows = skip_texts(rows, _find_deleted(rows, deletions), "deleted posts", statistics)
    account = pl.coalesce(name for name in ("account", "author") if name in rows)
    account_events = events.filter(pl.col("event").is_in([ACCOUNT_ACTIVATED, ACCOUNT_DEACTIVATED]))
    states = account_events.select("event", id=account).unique("id", keep="last")
    inactive_ids = states.filter(event=ACCOUNT_DEACTIVATED)["id"]
    is_inactive = rows.select(account.is_in(inactive_ids.implode())).to_series()
    return skip_texts(rows, is_inactive, "posts of deleted or deactivated accounts", statistics)


def _find_deleted(rows: pl.DataFrame, deletions: pl.DataFrame) -> pl.Series:
    """Return the mask of all versions of the posts that `deletions` name by id or by version."""
    post_id = pl.col("post").str.split_exact(":", 1).struct[0]  # without a table's text hash
    is_named = pl.any_horizontal(
        p.is_in(deletions["post"].implode()) for p in (pl.col("post"), post_id)
    )
    if "version" in rows:
        is_named |= pl.col("version").is_in(deletions["version"].implode())
    deleted_posts = rows.filter(is_named)["post"]
    return rows["post"].is_in(deleted_posts.implode())


def find_current_versions(rows: pl.DataFrame, author_indices: np.ndarray) -> np.ndarray:
    """Return the mask of the rows that no other row with the same author and `post` supersedes."""
    posts = pl.DataFrame({"author": author_indices, "post": rows["post"]})
    predicate = pl.struct(pl.all()).is_last_distinct() | pl.col("post").is_null()
    is_current = posts.select(predicate).to_series().to_numpy(writable=True)
    if "version" in rows and not is_current.all():
        is_repeated = rows["post"].is_in(rows["post"].filter(~is_current).implode())
        versions = rows.select("version").with_row_index().filter(is_repeated)
        indices = versions.sort("version", "index")["index"].to_numpy()
        is_current[indices] = posts[indices].select(predicate).to_series().to_numpy()
    return is_current
