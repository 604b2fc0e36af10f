"""Assemble feature batches into one table, in bounded memory.

Any batch can add a language or a frequent term, so batches are buffered until the schema is known.
"""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence

import numpy as np
import polars as pl
from scipy import sparse

from lookalike.core.errors import LookalikeError
from lookalike.core.events import format_parameter, log_info, log_warning
from lookalike.core.formatting import format_count
from lookalike.core.string_index import StringIndex
from lookalike.features.batch import FeatureBatch
from lookalike.features.lexicons.selection import warn_missing_lexicons
from lookalike.io.spill import POSITION_COLUMN, SpillBuffer, sort_by_position

_MAX_BUFFER_BYTES = 64_000_000
_CELL_BATCH_SIZE = 10_000_000
# Candidate terms that are tracked beyond the requested count. The limit bounds memory.
_EXTRA_CANDIDATE_COUNT = 200_000


class FeatureSchemaBuilder:
    """Accumulates the dense column `names`, missing lexicons and frequent terms of batches."""

    def __init__(self, max_term_count: int) -> None:
        self.names: dict[str, None] = {}  # an ordered set
        self.missing_lexicons: dict[str, None] = {}
        self._max_term_count = max_term_count
        self._terms = pl.DataFrame(schema={"term": pl.String, "count": pl.Int64})

    def add_batch(self, batch: FeatureBatch) -> None:
        """Update the schema with the columns and term frequencies of `batch`."""
        for group in batch.groups:
            self.names |= dict.fromkeys(group.values.columns)
            self.missing_lexicons |= dict.fromkeys(group.missing_lexicons)
            if group.author_frequency is None:
                self._terms = group.terms.to_frame()
            else:
                terms = pl.DataFrame({"term": group.terms, "count": group.author_frequency})
                terms = self._prune_terms(terms.filter(pl.col("count") > 0))
                totals = pl.concat([self._terms, terms]).group_by("term").sum()
                self._terms = self._prune_terms(totals)

    def _prune_terms(self, terms: pl.DataFrame) -> pl.DataFrame:
        """Return the rows of `terms` with the highest counts, up to the candidate limit."""
        limit = self._max_term_count + _EXTRA_CANDIDATE_COUNT
        return terms.top_k(limit, by=["count", "term"], reverse=[False, True])

    def select_terms(self) -> pl.Series:
        """Return the terms that get a column: the most frequent, or a model's first ones."""
        terms, limit = self._terms, self._max_term_count
        if "count" in terms:
            terms = terms.sort(["count", "term"], descending=[True, False])
        if len(terms) > limit > 0:
            option = format_parameter("terms")
            log_info(f"Only the {limit:,} most common terms have a column; {option} sets how many.")
        return terms["term"].head(limit)


def build_feature_table(
    batches: Iterable[FeatureBatch], dictionary_names: Sequence[str], max_term_count: int
) -> Iterator[pl.DataFrame]:
    """Yield the feature table in chunks with equal columns, in input order."""
    schema = FeatureSchemaBuilder(max_term_count)
    skipped_count, last_position, is_sorted = 0, -1, True
    with SpillBuffer(_MAX_BUFFER_BYTES) as buffer:
        for batch in batches:
            schema.add_batch(batch)
            buffer.append(batch)
            skipped_count += batch.skipped_author_count
            is_sorted &= bool((np.diff(batch.positions, prepend=last_position) > 0).all())
            last_position = batch.positions.max(initial=last_position)
        warn_missing_lexicons(list(schema.missing_lexicons))
        if skipped_count:
            log_warning(
                f"The method's features are empty for {format_count(skipped_count, 'author')} with"
                " no text, or in a language that the model does not support."
            )
        columns = list(schema.names), schema.select_terms(), dictionary_names
        chunks = (chunk for batch in buffer for chunk in _iterate_chunks(batch, *columns))
        if is_sorted:
            yield from (chunk.drop(POSITION_COLUMN) for chunk in chunks)
        else:
            yield from sort_by_position(chunks)


def align_batch(
    batch: FeatureBatch, names: Sequence[str], terms: pl.Series
) -> tuple[dict[str, pl.Series], sparse.csr_array, np.ndarray]:
    """Return the dense columns `names`, the counts of `terms`, and which rows have features."""
    size = len(batch.positions)
    values = {name: pl.Series(name, dtype=pl.Float64).extend_constant(None, size) for name in names}
    counts = sparse.csr_array((size, len(terms)), dtype=np.int32)
    has_features = np.zeros(size, dtype=bool)
    for group in batch.groups:
        has_features[group.rows] = True
        for column in group.values:
            values[column.name].scatter(group.rows, column)
        columns = StringIndex(terms).get_indices(group.terms)
        selected = group.term_counts[:, columns >= 0].tocoo()
        indices = (group.rows[selected.row], columns[columns >= 0][selected.col])
        counts += sparse.csr_array((selected.data, indices), counts.shape)
    return values, counts, has_features


def _iterate_chunks(
    batch: FeatureBatch, names: list[str], terms: pl.Series, dictionary_names: Sequence[str]
) -> Iterator[pl.DataFrame]:
    """Yield the table rows of `batch`, with their positions, in one or more dense chunks."""
    values, counts, has_features = align_batch(batch, names, terms)
    term_names = terms.to_list()
    words = pl.Series("words", batch.word_counts, pl.Int64)
    reserved = [*batch.metadata.columns, words.name, *names, *term_names]
    scores = disambiguate_dictionary_columns(batch.dictionary_scores, dictionary_names, reserved)
    for name, count in Counter([*reserved, *(column.name for column in scores)]).items():
        if count > 1:
            raise LookalikeError(
                f"Two columns would be named {name!r}. Rename the kept column or the dictionary."
            )
    positions = pl.Series(POSITION_COLUMN, batch.positions)
    dense = pl.DataFrame([*batch.metadata, words, *values.values(), *scores, positions])
    chunk_size = _CELL_BATCH_SIZE // (dense.width + len(terms)) + 1
    for start in range(0, max(len(dense), 1), chunk_size):
        rows = slice(start, start + chunk_size)
        columns = list(map(pl.Series, term_names, counts[rows].toarray(order="F").T))
        if len(skipped := np.flatnonzero(~has_features[rows])):
            columns = [column.scatter(skipped, None) for column in columns]
        yield dense[rows].hstack(columns)


def disambiguate_dictionary_columns(
    scores: Sequence[pl.DataFrame], dictionary_names: Sequence[str], reserved: Sequence[str]
) -> list[pl.Series]:
    """Return all columns of `scores`, naming duplicate or reserved ones `DICTIONARY:NAME`."""
    name_counts = Counter([*reserved, *(name for frame in scores for name in frame.columns)])
    return [
        column.alias(f"{dictionary}:{column.name}") if name_counts[column.name] > 1 else column
        for frame, dictionary in zip(scores, dictionary_names, strict=True)
        for column in frame
    ]
