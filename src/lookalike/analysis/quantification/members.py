"""Prediction of batches of authors, and their assignment to groups."""

from collections.abc import Iterable
from copy import deepcopy
from dataclasses import dataclass, replace
from typing import Protocol, TypeVar

import numpy as np
import polars as pl
from scipy import sparse

from lookalike.analysis.quantification.options import AudienceOptions
from lookalike.analysis.quantification.word_profile import count_hashed_words
from lookalike.core.errors import LookalikeError
from lookalike.core.events import track_progress
from lookalike.core.parallel import map_in_threads
from lookalike.io.corpus import Corpus
from lookalike.io.dates import DATE_ORDERS, assign_periods, make_ambiguous_date_error
from lookalike.io.label_parsing import parse_labels
from lookalike.io.table import cast_to_strings
from lookalike.models.model import ModelRouter
from lookalike.models.prediction import PredictionBatch, predict_routed_batch, route_authors

# A group's value in each of `AudienceOptions.key_names`.
GroupKey = tuple[str | None, ...]


@dataclass(frozen=True)
class Members:
    """A batch of authors, with one membership for each group that an author wrote in.

    Attributes:
        weights: Each author's survey weight; NaN if it is missing.
        hashed_counts: Each author's row of `count_hashed_words`, if the model can use it.
        author_indices: Each membership's row in `batch`.
        keys: Each membership's value in each key column. Empty if all authors are one group.
    """

    batch: PredictionBatch
    weights: np.ndarray
    hashed_counts: sparse.csr_array | None
    author_indices: np.ndarray
    keys: tuple[pl.Series, ...] = ()

    @classmethod
    def from_batch(cls, batch: PredictionBatch) -> "Members":
        """Return the unweighted authors of `batch` as one group."""
        return cls(batch, np.ones(len(batch)), None, np.arange(len(batch)))

    def index_groups(self, known: dict[GroupKey, int]) -> np.ndarray:
        """Return each membership's group index in `known`, to which new groups are added."""
        if not self.keys:
            return np.full(len(self.author_indices), known.setdefault((), 0))
        keys = pl.DataFrame({str(index): column for index, column in enumerate(self.keys)})
        unique = keys.unique()
        indices = pl.Series([known.setdefault(key, len(known)) for key in unique.iter_rows()])
        lookup = unique.with_columns(index=indices)
        joined = keys.join(lookup, keys.columns, "left", nulls_equal=True, maintain_order="left")
        return joined["index"].to_numpy()


class MemberCollector(Protocol):
    """An accumulator of batches of members."""

    def add_members(self, members: Members) -> None:
        """Add one batch. No author is in two batches."""


Collector = TypeVar("Collector", bound=MemberCollector)


def collect_members(
    router: ModelRouter, batches: Iterable[Corpus], options: AudienceOptions, collector: Collector
) -> Collector:
    """Predict every author once, and return `collector`, or a copy of it, with all batches added.

    A late date such as 25/02/2020 can decide how an early 01/02/2020 is read. Until then, each
    date order has its own copy of the collector, so that the input is read only once.
    """
    orders: tuple[str, ...] = (options.date_order,) if options.date_order else DATE_ORDERS

    def predict_members(corpus: Corpus) -> tuple[dict[str, Members], str | None]:
        keys, ambiguous = [corpus.documents[name] for name in options.by], None
        keys_by_order = {orders[0]: keys}
        if options.period and options.date_source:
            cells = corpus.documents[options.date_source]
            periods, ambiguous = assign_periods(cells, options.period, orders)
            keys_by_order = {order: [*keys, labels] for order, labels in periods.items()}
        members = predict_authors(router, corpus, options.weight_column)
        return {o: _assign_groups(members, corpus, k) for o, k in keys_by_order.items()}, ambiguous

    collectors, example = dict.fromkeys(orders, collector), None
    with track_progress("Profiling") as advance:
        for by_order, ambiguous in map_in_threads(predict_members, batches):
            collectors = {order: each for order, each in collectors.items() if order in by_order}
            if not collectors:
                raise LookalikeError(
                    f"The column {options.date_source!r} mixes day-first and month-first dates."
                    " Write every date as YYYY-MM-DD."
                )
            if ambiguous and not example and len(collectors) > 1:
                example, collectors[orders[1]] = (
                    ambiguous,
                    deepcopy(collector, {id(router): router}),
                )
            for order, each in {id(c): (o, c) for o, c in collectors.items()}.values():
                each.add_members(by_order[order])
            advance(len(by_order[order].batch))
    if example and len(collectors) > 1:
        raise make_ambiguous_date_error(options.date_source or "", example)
    return next(iter(collectors.values()))


def predict_authors(
    router: ModelRouter, corpus: Corpus, weight_column: str | None = None
) -> Members:
    """Return the authors of `corpus` as one group, with their predictions and weights."""
    routed = route_authors(router, corpus)
    members = Members.from_batch(predict_routed_batch(router, corpus, routed))
    states = (state for model, _ in routed.routes for state in model.errors.values())
    if any(state.get("fingerprint") for state in states):
        members = replace(members, hashed_counts=count_hashed_words(routed.texts))
    if weight_column is None:
        return members
    cells = cast_to_strings(corpus.kept[weight_column], "The weights")
    weights = parse_labels(cells, "number", (), False, "The weights")
    if (is_negative := weights < 0).any():
        index = is_negative.arg_true()[0]
        raise LookalikeError(
            f"The weights: {weight_column!r} is {weights[index]:g} for the author"
            f" {corpus.authors['author'][index]!r}. A weight cannot be negative."
        )
    return replace(members, weights=weights.to_numpy())


def _assign_groups(members: Members, corpus: Corpus, keys: list[pl.Series]) -> Members:
    """Return `members` in the groups of `keys`, which have one value per document of `corpus`."""
    if not keys:
        return members
    authors = pl.DataFrame({"author": np.arange(len(corpus))})
    columns = {str(index): column for index, column in enumerate(keys)}
    document_authors = np.repeat(np.arange(len(corpus)), corpus.authors["documents"].to_numpy())
    pairs = pl.DataFrame({"author": document_authors, **columns}).unique(maintain_order=True)
    # An author without documents is in the group without values.
    indices, *values = authors.join(pairs, on="author", how="left", maintain_order="left")
    return replace(members, author_indices=indices.to_numpy(), keys=tuple(values))
