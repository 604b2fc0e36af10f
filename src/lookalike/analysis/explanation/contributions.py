"""Explanations for batches of authors, in input order and bounded memory."""

import math
from collections.abc import Iterable, Iterator, Sequence
from itertools import pairwise
from typing import cast

import numpy as np
import polars as pl

from lookalike.analysis.explanation.attribution import attribute_tokens
from lookalike.analysis.explanation.records import AuthorExplanation, Feature, TargetExplanation
from lookalike.core.errors import ParameterError
from lookalike.core.events import format_parameter, track_progress
from lookalike.core.formatting import format_truncated_list
from lookalike.core.parallel import map_in_threads
from lookalike.io.corpus import Corpus, Target
from lookalike.io.profile_schema import PREDICTED_STATUSES
from lookalike.io.spill import sort_items_by_position
from lookalike.models.base import LOOKALIKE_FEATURE_NAME, Contributions, TargetPredictions
from lookalike.models.model import ModelRouter
from lookalike.models.prediction import predict_routed_batch, route_authors

# Contributions for every term and target need far more memory than the text does.
BATCH_BYTES = 3_000_000
_AUTHOR_BATCH_SIZE = 2_000


def explain_batches(
    router: ModelRouter, batches: Iterable[Corpus], authors: Sequence[str], top: int, shaded: int
) -> Iterator[AuthorExplanation]:
    """Yield explanations of the ids in `authors` (all if empty), in order of first appearance.

    Each prediction lists `top` features. The first `shaded` authors get `passages`.
    """
    if top < 0:
        cause = f"Cannot list {top} features"
        raise ParameterError(cause, parameter="top", value=top, expected="0 or more")

    def explain_task(task: tuple[Corpus, np.ndarray]) -> tuple[pl.Series, list[AuthorExplanation]]:
        return task[0].authors["position"], _explain_corpus(router, *task, top)

    def generate_chunks() -> Iterator[tuple[pl.Series, list[AuthorExplanation]]]:
        tasks = _split_batches(_filter_authors(batches, authors) if authors else batches, shaded)
        with track_progress("Explaining") as advance:
            for positions, explanations in map_in_threads(explain_task, tasks):
                advance(len(explanations))
                yield positions, explanations

    for index, explanation in enumerate(sort_items_by_position(generate_chunks())):
        yield explanation if index < shaded else drop_passages(explanation)


def drop_passages(explanation: AuthorExplanation) -> AuthorExplanation:
    """Return a copy of `explanation` without the author's text."""
    copy = explanation.copy()
    copy.pop("passages", None)
    copy.pop("is_truncated", None)
    return copy


def _split_batches(batches: Iterable[Corpus], shaded: int) -> Iterator[tuple[Corpus, np.ndarray]]:
    """Yield small batches, each with a mask of the authors who may be among the first `shaded`."""
    earliest = np.empty(0, dtype=np.int64)  # Batches may arrive out of order.
    for batch in batches:
        for start in range(0, len(batch), _AUTHOR_BATCH_SIZE):
            corpus = batch.take(np.arange(start, min(start + _AUTHOR_BATCH_SIZE, len(batch))))
            positions = corpus.authors["position"].cast(pl.Int64).to_numpy()
            earliest = np.sort(np.concatenate([earliest, positions]))[:shaded]
            yield corpus, np.isin(positions, earliest)


def _filter_authors(batches: Iterable[Corpus], authors: Sequence[str]) -> Iterator[Corpus]:
    """Yield only the ids in `authors`, then raise ParameterError if any was not found."""
    missing, examples = set(authors), []
    for batch in batches:
        ids = batch.authors["author"]
        examples = ids.head(3).to_list()
        if (is_requested := ids.is_in(list(authors))).any():
            missing -= set(ids.filter(is_requested))
            yield batch.take(is_requested.to_numpy())
    if missing:
        raise ParameterError(
            f"The input has no author {format_truncated_list(map(repr, sorted(missing)))}."
            f" Its ids include {format_truncated_list(map(repr, examples))}."
            f" Check {format_parameter('author')}.",
            parameter="author",
        )


def _explain_corpus(
    router: ModelRouter, corpus: Corpus, needs_passages: np.ndarray, top: int
) -> list[AuthorExplanation]:
    """Return every author's explanation, with passages where the mask `needs_passages` is set."""
    routed = route_authors(router, corpus)
    batch = predict_routed_batch(router, corpus, routed)
    metadata = batch.authors, batch.statuses, batch.languages, batch.word_counts.tolist()
    explanations = [
        AuthorExplanation(author=author, status=status, language=language, words=words, targets={})
        for author, status, language, words in zip(*metadata, strict=True)
    ]
    for name, values in batch.diagnostics.items():
        for record, value in zip(explanations, pl.Series(values, nan_to_null=True), strict=True):
            cast(dict[str, object], record)[name] = value
    targets = {target.name: target for target in router.targets}
    is_predicted = batch.statuses.is_in(PREDICTED_STATUSES).to_numpy()
    for model, routed_rows in routed.routes:
        if not len(rows := routed_rows[is_predicted[routed_rows]]):
            continue
        texts = routed.texts.take(rows)
        by_target = model.method.explain(texts)
        for name, contributions in by_target.items():
            predictions = batch.by_target[name].take(rows)
            for index, target in _explain_target(targets[name], predictions, contributions, top):
                explanations[rows[index]]["targets"][name] = target
        for index in np.flatnonzero(needs_passages[rows]).tolist():
            author = explanations[rows[index]]
            predicted = {name: by_target[name] for name in author["targets"]}
            author["passages"], author["is_truncated"] = attribute_tokens(texts, index, predicted)
    return explanations


def _explain_target(
    target: Target, predictions: TargetPredictions, contributions: Contributions, top: int
) -> Iterator[tuple[int, TargetExplanation]]:
    """Yield the row index and explanation of each author who has a prediction."""
    arrays = np.column_stack(predictions.arrays)
    for index, (features, rest) in enumerate(select_top_features(contributions, top)):
        values = arrays[index].tolist()
        if math.isnan(values[0]):
            continue
        if target.is_numeric:
            prediction = dict(zip(("answer", "low", "high"), values, strict=True))
        else:
            best = values.index(max(values))
            prediction = {"answer": target.classes[best], "probability": values[best]}
        record = prediction | {
            "link": contributions.link,
            "score": float(contributions.score[index]),
            "intercept": float(contributions.intercept[index]),
            "features": features,
            "rest": rest,
        }
        yield index, cast(TargetExplanation, record)


def select_top_features(
    contributions: Contributions, top: int
) -> Iterator[tuple[list[Feature], float]]:
    """Yield each author's `top` largest nonzero contributions, and the sum of the others.

    The look-alike feature is listed whatever its rank.
    """
    matrix = contributions.values
    lookalike_column = contributions.feature_names.index_of(LOOKALIKE_FEATURE_NAME)
    selections, remainders = [], []
    for start, stop in pairwise(matrix.indptr):
        values, columns = matrix.data[start:stop].astype(np.float64), matrix.indices[start:stop]
        sizes = np.abs(values)
        cutoff = np.partition(sizes, -top)[-top] if 0 < top < len(sizes) else 0 if top else np.inf
        indices = np.flatnonzero((sizes >= cutoff) | (columns == lookalike_column))
        # Ties are broken by column, so that the result is independent of document order.
        indices = indices[np.lexsort((columns[indices], -sizes[indices]))]
        is_listed = (np.arange(len(indices)) < top) | (columns[indices] == lookalike_column)
        indices = indices[is_listed & (sizes[indices] > 0)]
        selections.append(start + indices)
        remainders.append(float(np.delete(values, indices).sum()))
    columns = matrix.indices[np.concatenate(selections)]
    from_prior = np.zeros(len(columns))
    if (prior := contributions.prior_values) is not None and (
        is_term := columns < prior.shape[1]
    ).any():
        rows = np.repeat(np.arange(len(selections)), list(map(len, selections)))
        from_prior[is_term] = prior[rows[is_term], columns[is_term]]
    names, parts = iter(contributions.feature_names[columns].to_list()), iter(from_prior.tolist())
    for entries, rest in zip(selections, remainders, strict=True):
        listed = matrix.data[entries].tolist()
        yield (
            [Feature(name=next(names), contribution=v, from_prior=next(parts)) for v in listed],
            rest,
        )
