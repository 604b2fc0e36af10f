"""The documented accuracy of the ready models, computed through the Python API.

These are parts of `benchmarks.accuracy`.
"""

from collections.abc import Iterator
from pathlib import Path

import numpy as np
import polars as pl

import lookalike
from lookalike.io.corpus import Corpus
from lookalike.models.pretrained.registry import list_pretrained_names
from lookalike.models.pretrained.traits import TRAITS

OUTSIDE_CORPORA = (
    "worry/en",
    "pan14-socialmedia/en",
    "pan15/en",
    "pan15/es",
    "pan15/it",
    "pan15/nl",
)
PAN15_TRAITS = ("open", "conscientious", "extroverted", "agreeable", "stable")
TRAIT_CORPORA = ("envent", "essays", "persuasion", "wassa21")
TRAINING_SIZE, SEED_COUNT, MAX_TEST_SIZE = 150, 3, 1000


def read_labeled_corpus(directory: Path, targets: list[str]) -> Corpus:
    """Return a PAN corpus, or one of `posts.csv` and `labels.csv` with only `targets`."""
    if (directory / "posts.csv").exists():
        labels = directory / "labels.csv"
        return lookalike.read_corpus(directory / "posts.csv", labels=labels, target=targets)
    return lookalike.read_corpus(directory)


def predict_undeclared(profiler: lookalike.Profiler, corpus: Corpus) -> pl.DataFrame:
    """Return the profiles of `corpus` with detected languages, joined to the `*_true` labels."""
    labels = corpus.labels.select("author", pl.exclude("author").name.suffix("_true"))
    return profiler.predict(corpus.documents.select("author", "text")).join(labels, on="author")


def evaluate_outside_corpora(corpora: Path) -> Iterator[str]:
    """Yield metrics on the corpora outside training. A missing gender counts as half right."""
    for name in OUTSIDE_CORPORA:
        corpus = read_labeled_corpus(corpora / name, ["gender", "age"])
        profiles = predict_undeclared(lookalike.ready(), corpus)
        is_right = (pl.col("gender") == pl.col("gender_true")).cast(pl.Float64)
        binary = profiles.filter(pl.col("gender_true").is_in(["female", "male"]))
        recalls = binary.group_by("gender_true").agg(recall=is_right.fill_null(0.5).mean())
        confidence = pl.max_horizontal("gender_p_female", "gender_p_male")
        metrics = {
            "balanced accuracy": pl.lit(recalls["recall"].mean()),
            "confidence - accuracy": confidence.mean() - is_right.mean(),
            "missing": pl.col("gender").is_null().mean(),
            "mean age": pl.col("age").mean(),
        }
        if "age_true" in profiles:
            metrics |= {
                "age MAE": (pl.col("age") - pl.col("age_true")).abs().mean(),
                "r": pl.corr("age", "age_true"),
                "width": (pl.col("age_high") - pl.col("age_low")).mean(),
                "coverage": pl.col("age_true").is_between("age_low", "age_high").mean(),
            }
        values = profiles.select(**metrics).row(0, named=True)
        yield f"{name}: " + ", ".join(f"{key} {value:.3f}" for key, value in values.items())


def list_card_metrics(corpora: Path) -> Iterator[str]:
    """Yield the metrics that the build stored: on each left-out corpus, and on its holdout set."""
    for name in list_pretrained_names():
        card = lookalike.ready(name).describe()["card"]
        for section in ("left_out", "held_back"):
            for corpus, score in card[section].items():
                cells = (
                    f"{target} {metric} {estimate['value']:.3f}"
                    for target, metrics in score["targets"].items()
                    for metric, estimate in metrics.items()
                )
                yield f"{name} {section} {corpus}: {', '.join(cells)}"


def evaluate_ready_traits(corpora: Path) -> Iterator[str]:
    """Yield the correlations of `en-big5` with PAN 2015's traits, where `stable` is reversed."""
    profiles = predict_undeclared(
        lookalike.ready("en-big5"), lookalike.read_corpus(corpora / "pan15/en")
    )
    pairs = zip(TRAITS, PAN15_TRAITS, strict=True)
    correlations = profiles.select(pl.corr(ours, f"{theirs}_true") for ours, theirs in pairs).row(0)
    correlations = np.multiply(correlations, [1, 1, 1, 1, -1])
    yield f"pan15/en: mean r {correlations.mean():.3f}, by trait {correlations.round(2)}"


def evaluate_trait_prior(corpora: Path) -> Iterator[str]:
    """Yield the mean r on unseen authors after training on 150, with the prior and without it."""
    for name in TRAIT_CORPORA:
        corpus = read_labeled_corpus(corpora / name / "en", [f"{t}:number" for t in TRAITS])
        for setting in (f"-{name}", "none"):
            correlations = []
            for seed in range(SEED_COUNT):
                order = np.random.default_rng(seed).permutation(len(corpus))
                training, test = np.split(order[: TRAINING_SIZE + MAX_TEST_SIZE], [TRAINING_SIZE])
                profiler = lookalike.Profiler(settings={"prior": setting}, lookalike=False)
                profiler.fit(corpus.take(np.sort(training)))
                profiles = predict_undeclared(profiler, corpus.take(np.sort(test)))
                by_trait = profiles.select(pl.corr(t, f"{t}_true").fill_nan(0) for t in TRAITS)
                correlations += by_trait.row(0)
            yield f"{name}, prior={setting}: mean r {np.mean(correlations):.3f}"


PARTS = {
    "ready": evaluate_outside_corpora,
    "cards": list_card_metrics,
    "big5": evaluate_ready_traits,
    "big5-prior": evaluate_trait_prior,
}
