"""Grouping of post rows, in any order, into a Corpus."""

from collections.abc import Iterator
from itertools import pairwise

import numpy as np
import polars as pl

from lookalike.core.errors import ParameterError
from lookalike.core.events import format_parameter
from lookalike.core.parallel import get_thread_count
from lookalike.core.series import build_frame, build_series, match_strings, take_rows
from lookalike.core.string_index import intern_strings
from lookalike.core.strings import PackedStrings, count_bytes
from lookalike.io import limits
from lookalike.io.author_ids import normalize_author_ids
from lookalike.io.columns import format_column_names
from lookalike.io.corpus import Corpus
from lookalike.io.labels import LabelIndex, collapse_by_author
from lookalike.io.options import (
    ReadOptions,
    parse_language_option,
    parse_language_tag,
)
from lookalike.io.post_versions import apply_events, find_current_versions
from lookalike.io.rows import prefix_user_column
from lookalike.io.statistics import ReadStatistics
from lookalike.io.table import cast_to_strings


def group_rows(
    rows: pl.DataFrame,
    options: ReadOptions,
    statistics: ReadStatistics,
    labels: LabelIndex | None = None,
) -> Corpus:
    """Build a Corpus from all the rows of some authors, and count them in statistics.

    If the rows are one partition of the input, `position` is each row's index in the input.
    """
    location, rows = statistics.input_names, apply_events(rows, statistics)
    ids, keys, author_indices, first_rows = _index_authors(rows["author"], statistics)
    document_rows = _select_document_rows(rows, author_indices, statistics)
    document_authors = author_indices[document_rows]
    # Gathering from one chunk copies only string views; from several, it copies every text.
    texts = take_rows(rows["text"].rechunk(), document_rows)
    documents = {"author": take_rows(ids, document_authors), "text": texts}
    matches = labels.match_authors(ids, keys) if labels else (ids.to_frame(), {}, None)
    label_frame, label_columns, unlisted = matches

    def get_row_column(name: str, parameter: str) -> pl.Series:
        if prefix_user_column(name) in rows:
            return rows[prefix_user_column(name)].rechunk().alias(name)
        available = format_column_names(dict.fromkeys(statistics.post_columns))
        hint = f"Choose among {available}." if available else "Leave the option out."
        cause = f"{location}: there is no column {name!r} for {format_parameter(parameter)}."
        raise ParameterError(f"{cause} {hint}", parameter=parameter, value=name)

    def get_author_column(name: str, parameter: str) -> pl.Series:
        if name in label_columns:
            return label_columns[name]
        has_author = author_indices >= 0
        indices = author_indices[has_author]
        authors = pl.DataFrame({"key": indices, "author": ids[indices]})
        values = get_row_column(name, parameter).filter(has_author)
        return collapse_by_author(authors, values, pl.Series(np.arange(len(ids))), location)

    author_groups = {}
    for by, parameter in options.document_columns.items():
        if by in documents:
            continue
        if by in label_columns and prefix_user_column(by) not in rows:
            groups, indices = label_columns[by], (document_authors, np.arange(len(ids)))
        else:
            groups, indices = get_row_column(by, parameter), (document_rows, first_rows)
        documents[by], author_groups["group"] = (
            cast_to_strings(groups[each], location).str.strip_chars().replace("", None)
            for each in indices
        )

    people = languages = pl.Series([None] * len(ids), dtype=pl.String)
    if name := options.person_column:
        people = cast_to_strings(get_author_column(name, "person_column"), location)
        _, people = normalize_author_ids(people, lambda: f"{location}, column {name!r}")
        people = people.replace(["", "NA", "N/A", "NaN"], None)
    if options.lang:
        languages = pl.Series([parse_language_option(options.lang)] * len(ids), dtype=pl.String)
    elif "language" in rows:
        languages = _find_majority_languages(rows["language"], author_indices, len(ids))
    positions = rows["position"][first_rows] if "position" in rows else build_series("", first_rows)
    authors = {
        "author": ids,
        "documents": build_series("", np.bincount(document_authors, minlength=len(ids))),
        "position": positions,
        "language": languages,
        "person": people,
        **author_groups,
    }
    kept = [get_author_column(n, p) for n, p in options.kept_columns.items() if n != "author"]
    statistics.author_count += len(ids)
    statistics.text_count += len(document_rows)
    kept_frame = pl.DataFrame([ids, *kept])
    return Corpus(build_frame(documents), label_frame, build_frame(authors), kept_frame, unlisted)


def _index_authors(
    raw_ids: pl.Series, statistics: ReadStatistics
) -> tuple[pl.Series, pl.Series, np.ndarray, np.ndarray]:
    """Number the authors in order of first appearance.

    Returns the authors' ids, their keys, each row's author index (-1 if it has no author) and
    each author's first row.
    """
    packed_ids = PackedStrings.from_series(raw_ids)
    author_indices = intern_strings(packed_ids, len(raw_ids))[1].astype(np.int64)
    # An index first occurs where it exceeds all earlier ones.
    first_rows = np.diff(np.maximum.accumulate(author_indices), prepend=-1).nonzero()[0]
    raw_ids = raw_ids.fill_null("") if raw_ids.has_nulls() else raw_ids
    unique_ids = take_rows(raw_ids.rechunk(), first_rows)
    ids, keys = normalize_author_ids(unique_ids, lambda: statistics.id_location)
    if keys is unique_ids:
        return ids, keys, author_indices, first_rows
    is_first = (keys.is_first_distinct() & (keys != "")).to_numpy()
    unique_keys = keys.filter(is_first)
    author_indices = _find_indices(keys, unique_keys)[author_indices]
    return ids.filter(is_first), unique_keys, author_indices, first_rows[is_first]


def _select_document_rows(
    rows: pl.DataFrame, author_indices: np.ndarray, statistics: ReadStatistics
) -> np.ndarray:
    """Return the indices of the rows that are documents, sorted by author. Count the others."""
    is_blank = ~(selected := match_strings(rows["text"], r"\S"))
    if rows["text"].has_nulls():  # These were skipped, and are already counted.
        is_blank &= rows["text"].is_not_null().to_numpy()
    has_author = author_indices >= 0
    statistics.record_skipped("empty texts", np.count_nonzero(is_blank & has_author))
    statistics.record_skipped("texts without an author", np.count_nonzero(selected & ~has_author))
    selected = selected & has_author
    if "post" in rows:
        is_last = find_current_versions(rows, author_indices)
        superseded_count = np.count_nonzero(selected & ~is_last)
        statistics.record_skipped("repeated, edited or deleted posts", superseded_count)
        selected &= is_last
    indices = np.flatnonzero(selected)
    authors = author_indices[indices]
    if (authors[1:] >= authors[:-1]).all():
        return indices
    # NumPy uses radix sort for 16-bit integers, which is several times faster.
    sort_keys = authors.astype(np.uint16) if authors.max() < 2**16 else authors
    return indices[np.argsort(sort_keys, kind="stable")]


def _find_indices(values: pl.Series, unique_values: pl.Series) -> np.ndarray:
    """Return the index of each value in unique_values, or -1 if it is absent."""
    indices = values.cast(pl.Enum(unique_values), strict=False).to_physical()
    if indices.has_nulls():
        indices = indices.cast(pl.Int64).fill_null(-1)
    return indices.to_numpy().astype(np.int64)


def _find_majority_languages(
    tags: pl.Series, author_indices: np.ndarray, author_count: int
) -> pl.Series:
    """Return the most frequent language code in each author's rows; null if there is none."""
    unique_tags = tags.drop_nulls().unique()
    codes = pl.Series([*map(parse_language_tag, unique_tags), None], dtype=pl.String)
    languages = codes.drop_nulls().unique().sort()
    votes = _find_indices(codes, languages)[_find_indices(tags, unique_tags)]
    is_valid = (votes >= 0) & (author_indices >= 0)
    pairs = author_indices[is_valid] * len(languages) + votes[is_valid]
    pairs, counts = np.unique(pairs, return_counts=True)
    authors, votes = np.divmod(pairs[np.argsort(-counts, kind="stable")], max(len(languages), 1))
    authors, winners = np.unique(authors, return_index=True)
    result = pl.Series([None] * author_count, dtype=pl.String)
    return result.scatter(authors, languages[votes[winners]])


def split_corpus(
    corpus: Corpus, batch_bytes: float, location: str, thread_count: int | None = None
) -> Iterator[Corpus]:
    """Yield zero-copy slices of whole authors, with up to about batch_bytes of text each.

    Several slices are sized to finish together on thread_count threads; by default, on all.
    """
    sizes = count_bytes(corpus.documents["text"])
    if sizes.max(initial=0) > limits.MAX_DOCUMENT_BYTES:
        author = corpus.documents["author"][int(sizes.argmax())]
        raise limits.make_size_error(location, f"a text by {author!r}", limits.MAX_DOCUMENT_BYTES)
    if sizes.sum() <= batch_bytes:
        yield corpus
        return
    offsets = np.append(0, corpus.authors["documents"].to_numpy().cumsum())
    thread_count = thread_count or get_thread_count()
    even_bytes = sizes.sum() / (np.ceil(sizes.sum() / batch_bytes / thread_count) * thread_count)
    batch_indices = np.append(0, sizes.cumsum())[offsets[:-1]] // even_bytes
    boundaries = (np.flatnonzero(np.diff(batch_indices)) + 1).tolist()
    for start, stop in pairwise([0, *boundaries, len(corpus)]):
        documents = corpus.documents[int(offsets[start]) : int(offsets[stop])]
        yield corpus.select_authors(slice(start, stop), documents)
