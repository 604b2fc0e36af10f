"""A model's accuracy on unseen authors by text length, and its description in plain words."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import polars as pl

from lookalike.core.formatting import format_count, format_number, format_probability
from lookalike.io.corpus import Target
from lookalike.models.model import Model

# A corpus with fewer people in a length bin is left out of its mean, unless no corpus has more.
_MIN_CORPUS_PERSON_COUNT = 30
# The proportion of the baseline's error that a model must remove to be more than "a little" better.
_MIN_ERROR_REDUCTION = 0.1


def measure_length_bins(
    target: Target, rows: pl.DataFrame, masks: Sequence[np.ndarray]
) -> list[dict[str, float]]:
    """Return `min_words`, `max_words`, `people`, `value` and `baseline` for each nonempty mask.

    `value` is the accuracy or the mean absolute error, and `baseline` that of the best constant
    prediction. Both are means over the corpora. `rows` has an out-of-fold `prediction`, and its
    `label`, `words`, `person` and `domain` (the corpus).
    """
    label, prediction = pl.col("label"), pl.col("prediction")
    bins = []
    for members in filter(len, map(rows.filter, masks)):
        constant = _find_best_constant(target, members)
        if target.is_numeric:
            value, baseline = (prediction - label).abs(), (label - constant).abs()
        else:
            value, baseline = prediction.arr.arg_max() == label, label == constant
        by_corpus = members.group_by("domain", maintain_order=True).agg(
            people=pl.col("person").n_unique(), value=value.mean(), baseline=baseline.mean()
        )
        people, words = pl.col("people"), pl.col("words")
        by_corpus = by_corpus.filter(
            (people >= _MIN_CORPUS_PERSON_COUNT) | (people == people.max())
        )
        metrics = by_corpus.select(people.sum(), pl.col("value", "baseline").mean())
        limits = members.select(min_words=words.min(), max_words=words.max())
        bins.append(limits.hstack(metrics).row(0, named=True))
    return bins


def _find_best_constant(target: Target, rows: pl.DataFrame) -> float:
    """Return the median label or the largest class's index, with all corpora weighted equally."""
    labels = rows["label"].to_numpy()
    weights = rows.select(1 / pl.len().over("domain")).to_series().to_numpy()
    if target.is_numeric:
        return float(np.quantile(labels, 0.5, weights=weights, method="inverted_cdf"))
    return float(np.bincount(labels.astype(np.int64), weights).argmax())


@dataclass(frozen=True)
class Reliability:
    """A target's accuracy or mean absolute error on unseen authors, with that of the baseline.

    Attributes:
        word_range: The text lengths that were tested; None if the model does not record them.
        is_weak: Whether the model is at most a little better than the baseline.
    """

    target: Target
    value: float
    baseline: float
    word_range: tuple[int, int] | None
    is_weak: bool

    def format_value(self, value: float) -> str:
        """Return an accuracy as a percentage, or an error in the target's unit."""
        if self.target.is_numeric:
            return format_number(value, max(self.baseline, self.value))
        return format_probability(value)

    def format_sentence(self, word_count: float | None = None, who: str = "unseen authors") -> str:
        """Return how often the model is right about `who`, and against what baseline."""
        value, baseline = map(self.format_value, (self.value, self.baseline))
        low, high = self.word_range or (0, 0)
        scope = f"with {low:,} to {format_count(high, 'word')}" if high else "of all text lengths"
        if self.target.is_numeric:
            text = f"is off by {value} on average; always guessing the median, by {baseline}."
        else:
            text = f"is right {value} of the time; always guessing the largest class, {baseline}."
        sentences = [f"On {who} {scope}, the model {text}"]
        sentences += ["Treat its predictions as guesses."] * self.is_weak
        if word_count is not None and high and word_count < low:
            sentences.append("It was not tested on a text this short, so expect worse.")
        elif word_count is not None and not high:
            sentences.append("Expect worse for a short text.")
        return " ".join(sentences)


def list_reliabilities(model: Model, target: Target) -> list[Reliability]:
    """Return one entry per length bin, shortest first; else one for all lengths, if it is known."""
    bins = model.errors.get(target.name, {}).get("length_metrics")
    is_weak = target.name in model.find_weak_targets()
    reliabilities = []
    for each in bins or _average_stored_metrics(model, target):
        value, baseline = float(each["value"]), float(each["baseline"])
        error, baseline_error = (
            (value, baseline) if target.is_numeric else (1 - value, 1 - baseline)
        )
        has_small_gain = error >= (1 - _MIN_ERROR_REDUCTION) * baseline_error
        word_range = (each["min_words"], each["max_words"]) if bins else None
        reliabilities.append(
            Reliability(target, value, baseline, word_range, is_weak or has_small_gain)
        )
    return reliabilities


def select_reliability(entries: Sequence[Reliability], word_count: float) -> Reliability | None:
    """Return the last entry that starts at or below `word_count`, else the first; None if empty."""
    reached = [each for each in entries if each.word_range and each.word_range[0] <= word_count]
    return reached[-1] if reached else next(iter(entries), None)


def describe_reliability(model: Model, target: Target, word_count: float) -> str:
    """Return sentences on how far to trust a prediction for a text of `word_count` words."""
    reliability = select_reliability(list_reliabilities(model, target), word_count)
    if reliability is None:
        return "The model has no record of its accuracy. Evaluate it on labeled authors."
    return reliability.format_sentence(word_count)


def _average_stored_metrics(model: Model, target: Target) -> list[Mapping[str, Any]]:
    """Return the mean `value` and `baseline` of the validation or the card; [] without either."""
    validation = [model.validation["new_people"]] if "new_people" in model.validation else []
    metric = "mae" if target.is_numeric else "accuracy"
    card = (list(model.card.get(key, {}).values()) for key in ("left_out", "held_back"))
    for scores in (validation, *card):
        estimates = [score["targets"].get(target.name, {}).get(metric) for score in scores]
        if known := [each for each in estimates if each and each["value"] is not None]:
            return [{key: np.mean([each[key] for each in known]) for key in ("value", "baseline")}]
    return []
