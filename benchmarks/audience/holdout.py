"""A model with its predictions for holdout authors, and estimates for groups of those authors."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cache
from pathlib import Path

import numpy as np
import polars as pl

import lookalike
from lookalike.analysis.quantification.groups import GroupAccumulator
from lookalike.analysis.quantification.members import Members, predict_authors
from lookalike.analysis.quantification.options import TOPIC_SHIFT, AudienceOptions
from lookalike.models.model import ModelRouter

# Each corpus's directory, its targets, and the label column that defines its natural groups.
CORPORA = {
    "bundestag": ("bundestag/de", ["gender", "age"], "party"),
    "tagit": ("tagit/it", ["gender"], "topic"),
    "happydb": ("happydb/en", ["gender", "age"], "country"),
    "isear": ("isear/en", ["gender", "age"], "country_code"),
    "persuasion": ("persuasion/en", ["gender", "age"], "education"),
    "wassa21": ("wassa21/en", ["gender", "age"], "education"),
    "pan17": ("pan17/en", ["gender"], "variety"),
    "blogs": ("blogs/en", ["gender", "age"], "industry"),
}
MAX_BLOG_COUNT = 4000
# The estimator's constants were chosen on splits with the seeds 0 to 3.
SPLIT_SEEDS = (4, 5)
PREVALENCES = np.linspace(0.1, 0.9, 9)


@dataclass(frozen=True)
class Holdout:
    """A model, and the predictions and labels of authors that it was not trained on."""

    router: ModelRouter
    members: Members
    labels: pl.DataFrame

    @classmethod
    def from_corpus(cls, router: ModelRouter, corpus: lookalike.Corpus) -> "Holdout":
        """Return the predictions of `router` for `corpus`."""
        return cls(router, predict_authors(router, corpus), corpus.labels)

    def get_columns(self, target: str) -> tuple[np.ndarray, np.ndarray]:
        """Return the labels and predictions of `age`, or of being female; NaN unless both exist."""
        predictions = self.members.batch.by_target[target].value
        labels = self.labels[target]
        if target == "gender":
            labels, predictions = labels == "female", predictions[:, 0]
        return labels.cast(pl.Float64).to_numpy() + 0 * predictions, predictions

    def draw_groups(self, target: str, max_size: int, repeat_count: int) -> list[np.ndarray]:
        """Return groups with each of PREVALENCES of women, or of authors above the median age."""
        labels, rng = self.get_columns(target)[0], np.random.default_rng(0)
        threshold = 0.5 if target == "gender" else np.nanmedian(labels)
        upper, lower = np.flatnonzero(labels > threshold), np.flatnonzero(labels <= threshold)
        size = min(max_size, len(upper), len(lower))
        return [
            np.append(rng.choice(upper, count, False), rng.choice(lower, size - count, False))
            for count in np.repeat(PREVALENCES * size, repeat_count).round().astype(int)
        ]

    def estimate_groups(
        self, target: str, groups: Sequence[np.ndarray], assume: str = TOPIC_SHIFT
    ) -> np.ndarray:
        """Return the rows (truth, raw, value, low, high) of `groups`, in points or in years."""
        names = pl.Series(np.repeat(np.arange(len(groups)), [*map(len, groups)])).cast(pl.String)
        accumulator = GroupAccumulator(self.router, AudienceOptions(["group"], assume=assume))
        indices = np.concatenate(groups)
        accumulator.add_members(replace(self.members, author_indices=indices, keys=(names,)))
        records = sorted(accumulator.estimate_groups(), key=lambda group: int(group["group"]))
        name, scale = ("female", 100) if target == "gender" else ("mean", 1)
        labels = self.get_columns(target)[0]
        return scale * np.array(
            [
                [labels[rows].mean(), *record["targets"][target][name].values()]
                for rows, record in zip(groups, records, strict=True)
            ]
        )


@cache
def train_on_half(corpora_directory: Path, name: str, seed: int) -> Holdout:
    """Return a model of a random half of one of CORPORA, with its other half."""
    directory, targets, column = CORPORA[name]
    source, options = corpora_directory / directory, {"target": [*targets, f"{column}:category"]}
    rng = np.random.default_rng(seed)
    if name == "blogs":
        source = rng.permutation(sorted(map(str, source.glob("*.xml"))))[:MAX_BLOG_COUNT].tolist()
    elif name != "pan17":
        source, options["labels"] = source / "posts.csv", source / "labels.csv"
    corpus = lookalike.read_corpus(source, **options)
    training, test = map(corpus.take, np.array_split(rng.permutation(len(corpus)), 2))
    profiler = lookalike.Profiler(lookalike=False).fit(training, target=targets)
    return Holdout.from_corpus(profiler.router, test)


def summarize_estimates(rows: np.ndarray) -> np.ndarray:
    """Return the mean raw error, error, coverage in percent and width of `estimate_groups`."""
    truth, raw, value, low, high = rows.T
    is_covered = (low <= truth) & (truth <= high)
    return np.mean([abs(raw - truth), abs(value - truth), 100 * is_covered, high - low], axis=1)


def print_row(names: Sequence[object], values: Sequence[float] = ()) -> None:
    """Print a row of a Markdown table."""
    print("|", " | ".join([*map(str, names), *(f"{v:.2f}" for v in values)]), "|", flush=True)
