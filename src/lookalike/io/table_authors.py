"""The choice of a table's author column, which must not be a column of post ids."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

import polars as pl

from lookalike.core.definitions import defer_pattern
from lookalike.core.errors import LookalikeError, ParameterError
from lookalike.core.events import format_parameter
from lookalike.io import columns
from lookalike.io.author_ids import normalize_author_ids
from lookalike.io.streams import get_content_stem
from lookalike.io.table import cast_to_strings

_MAX_LOOKAHEAD_BYTES = 128_000_000
_WORD = defer_pattern(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])|#")
# A name without separators, such as `blogid` or `pubdate`.
_COMPOUND = defer_pattern(
    r"(?!(?:in)?valid|(?:un|pre)?paid|covid|android|rapid|liquid|solid|hybrid|vivid|avoid|thyroid"
    r"|(?:candi|man|vali|up)date|(?:full|part|over|life|bed)time|zipcode|postcode|unicode)"
    r"([a-z]{3,})(id|code|date|time|timestamp)"
)
_METRIC_WORDS = {"likes", "like", "favorite", "favorites", "retweets", "retweet", "replies"}
_METRIC_WORDS |= {"shares", "views", "upvotes", "url", "permalink", "link", "hashtags"}
_DATE_WORDS = {
    "date",
    "datetime",
    "time",
    "timestamp",
    "created",
    "posted",
    "published",
    "createdat",
}
_DATE_WORDS |= {"fecha", "datum"}
_IDENTIFIER_WORDS = {"id", "no", "nr", "num", "number", "code", "#", "pid", "uid", "userid"}
_PERSON_WORDS = {"respondent", "subject", "person", "participant", "user", "author", "account"}
_PERSON_WORDS |= {"member", "student", "patient", "name", "from", "sender", "writer", "pid", "uid"}
_REFERENCE_WORDS = {"reply", "to", "quoted", "retweeted", "retweet", "mentions", "parent", "place"}
_GENERIC_STEM = defer_pattern(r"(?i)(all[ _-]?)?(tweets|posts|comments|texts|timeline|data|export)")
_LABELS_STEM = defer_pattern(r"(?i)labels|people|participants|demographics|codebook|metadata|truth")
_SHARD_STEM = defer_pattern(
    r"(?i)(part|shard|chunk|batch|page|wave|tweets|posts|data)[ _-]?\d.*|\d{4}[_-]\d\d([_-]\d\d)?"
    r"|(train|test|dev|valid|validation)([_-].*)?"
)


def infer_account_names(paths: list[Path]) -> dict[Path, str | None]:
    """Return the author of each of `paths` if it held one account. A lone table may hold many."""
    paths = [path for path in paths if not _LABELS_STEM.search(get_content_stem(path))]
    return {path: _infer_account_name(path) for path in paths} if len(paths) > 1 else {}


def _infer_account_name(path: Path) -> str | None:
    """Return the author of a table that holds one account; None if `path` is named like a shard."""
    stem = get_content_stem(path)
    if _GENERIC_STEM.fullmatch(stem):
        return path.absolute().parent.name.removesuffix(".zip")
    return None if _SHARD_STEM.fullmatch(stem) else stem


def _split_words(column: str) -> set[str]:
    """Return the lowercase words of a short column name, such as `RespondentID`."""
    words = _WORD.findall(column)
    if len(words) == 1 and (match := _COMPOUND.fullmatch(words[0].lower())):
        words = list(match.groups())
    return set(map(str.lower, words)) if len(words) <= 5 else set()


def _is_person_column(column: str) -> bool:
    """Return whether a column is named as if it could tell the authors apart."""
    words = _split_words(column)
    return bool(words & _PERSON_WORDS) and not words & _REFERENCE_WORDS


def has_date_column(names: Sequence[str]) -> bool:
    """Return whether any column is named like a date or a time."""
    return any(_split_words(name) & _DATE_WORDS for name in names)


def is_account_table(names: Sequence[str]) -> bool:
    """Return whether the columns `names`, besides the text, describe posts but no author."""
    describes_posts = any(
        _split_words(name) & (_IDENTIFIER_WORDS | _METRIC_WORDS) for name in names
    )
    is_plausible = not names or describes_posts or has_date_column(names)
    return is_plausible and not any(map(_is_person_column, names))


def list_identifier_columns(names: Sequence[str]) -> list[str]:
    """Return the columns that are named like an identifier."""
    return [name for name in names if _split_words(name) & _IDENTIFIER_WORDS]


@dataclass(frozen=True)
class PostIdEvidence:
    """Evidence that `ids`, the column `id` of the table at `location`, identifies posts.

    Attributes:
        candidates: The distinct values of each other identifier column that has repeats.
        listing: The table's columns, for the message.
    """

    location: str
    ids: pl.Series
    candidates: list[pl.Series]
    listing: str

    @property
    def has_several_people(self) -> bool:
        return any(_is_person_column(c.name) and len(c) > 1 for c in self.candidates)

    def is_used_by_labels(self, label_ids: pl.Series) -> bool:
        """Return whether `ids` match more of `label_ids` than any candidate column does."""
        label_keys, *keys = (
            normalize_author_ids(values, lambda: self.location)[1]
            for values in (label_ids, self.ids, *self.candidates)
        )
        id_count, *candidate_counts = (int(k.is_in(label_keys.implode()).sum()) for k in keys)
        # Ids that all have a label are authors, even if a code such as 1, 2 matches as many.
        return id_count == len(self.ids) or id_count > max(candidate_counts, default=0)

    def make_error(self) -> LookalikeError:
        """Return the error that names the candidates for the author column."""
        names = columns.format_column_names(column.name for column in self.candidates)
        hint = f"The author may be in {names}. " if names else ""
        return ParameterError(
            f"{self.location}: {self.ids.name!r} differs in every row, so it looks like the id of "
            f"a post, not of an author. {hint}The columns are {self.listing}. Choose with "
            f"{format_parameter('author_column')}, also if each row is a person. If each "
            "account has a table, name the tables after the accounts and give their directory.",
            parameter="author_column",
        )


def find_post_id_evidence(
    chunks: Iterator[pl.DataFrame],
    id_column: str,
    text_columns: Sequence[str],
    names: Sequence[str],
    location: str,
    listing: str,
) -> tuple[list[pl.DataFrame], PostIdEvidence | None]:
    """Return the chunks that were consumed, and the evidence that `id_column` holds post ids.

    That requires unique ids, and among the other columns `names` a date or an identifier with
    repeats. Up to _MAX_LOOKAHEAD_BYTES of the table are examined.
    """
    consumed: list[pl.DataFrame] = []
    keys = []

    def concatenate(name: str) -> pl.Series:
        values = pl.concat(cast_to_strings(chunk[name], location) for chunk in consumed)
        return values.filter(values != "")

    for chunk in chunks:
        consumed.append(chunk)
        # A row that was collected twice is one post.
        text_hashes = chunk.select(map(chunk.get_column, text_columns)).hash_rows()
        keys.append(
            pl.DataFrame({"id": cast_to_strings(chunk[id_column], location), "text": text_hashes})
        )
        ids = pl.concat(keys).unique()["id"].alias(id_column)
        if (ids := ids.filter(ids != "")).n_unique() < len(ids):
            return consumed, None
        if sum(frame.estimated_size() for frame in consumed) > _MAX_LOOKAHEAD_BYTES:
            break
    if not consumed or ids.is_empty():
        return consumed, None
    identifiers = [
        n for n in list_identifier_columns(names) if not consumed[0][n].dtype.is_nested()
    ]
    candidates = [c.unique() for c in map(concatenate, identifiers) if c.n_unique() < len(c)]
    if not candidates and not has_date_column(names):
        return consumed, None
    return consumed, PostIdEvidence(location, ids, candidates, listing)
