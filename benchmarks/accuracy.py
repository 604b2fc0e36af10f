"""The documented accuracy metrics, computed through the Python API.

Run it as `python -m benchmarks.accuracy CORPORA [PART]...`, on extracted corpora.
"""

import argparse
import logging
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

import lookalike
from benchmarks import ready_models
from lookalike.analysis.evaluation.scoring import group_metrics_by_target, score_profiles
from lookalike.io.corpus import Corpus
from lookalike.models.config import TrainingConfig
from lookalike.models.training import prepare_training_run
from lookalike.people.finding import find_people

PAN15_LANGUAGES = ("en", "es", "it", "nl")
PAN15_FOLD_COUNT = 10
PAN15_SEEDS = (0, 1, 2)
NO_PRIOR = {"prior": "none"}
METRICS = ("accuracy", "ece", "mae", "r", "coverage", "pan_rank")


def evaluate_pan17(corpora: Path) -> Iterator[str]:
    """Cross-validate on PAN 2017 with five folds."""
    english = lookalike.read_corpus(corpora / "pan17/en")
    is_in_first_two = pl.int_range(pl.len()).over("author") < 2
    experiments = {
        "en": (english, {}),
        "en, prior=none": (english, {"settings": NO_PRIOR}),
        "en, two tweets": (_replace_posts(english, english.documents.filter(is_in_first_two)), {}),
        "es": (corpora / "pan17/es", {}),
    }
    for name, (corpus, options) in experiments.items():
        result = lookalike.evaluate(corpus, **options)
        yield from _format_metrics(name, result["new_people"])
        is_enabled = "lookalike_weight" in result.profiles
        yield f"{name}: the look-alike step is {'on' if is_enabled else 'off'}"


def evaluate_short_texts(corpora: Path) -> Iterator[str]:
    """Train on whole PAN 2017 English authors, and test on two tweets per holdout author."""
    corpus = lookalike.read_corpus(corpora / "pan17/en")
    is_in_first_two = pl.int_range(pl.len()).over("author") < 2
    short = _replace_posts(corpus, corpus.documents.filter(is_in_first_two))
    yield from _format_metrics(
        "two tweets", _score_out_of_fold(corpus, short, fold_count=5, seed=0)
    )


def evaluate_blogs(corpora: Path) -> Iterator[str]:
    """Evaluate on a holdout fifth of the bloggers, with whole and truncated texts."""
    corpus = lookalike.read_corpus(corpora / "blogs/en")
    is_holdout = _assign_folds(corpus, 5, seed=0) == 0
    holdout, profiler = corpus.take(is_holdout), lookalike.Profiler().fit(corpus.take(~is_holdout))
    yield f"the look-alike step is {'on' if profiler.model.has_lookalike_step else 'off'}"
    yield from _format_metrics("whole", score_profiles(profiler.predict(holdout), holdout.labels))
    first_posts = holdout.documents.unique("author", keep="first", maintain_order=True)
    for word_count in (20, 100):
        truncated = pl.col("text").str.extract_all(r"\S+").list.head(word_count).list.join(" ")
        profiles = profiler.predict(first_posts.with_columns(truncated), lang="en")
        yield from _format_metrics(f"{word_count} words", score_profiles(profiles, holdout.labels))


def evaluate_cross_genre(corpora: Path) -> Iterator[str]:
    """Train on PAN 2016's tweets and test on other genres. The prior excludes the test corpus."""
    tweets = lookalike.read_corpus(corpora / "pan16/en")
    for name in ("blogs", "pan14-reviews", "pan14-socialmedia"):
        yield from _format_metrics(
            name, lookalike.evaluate(tweets, test=corpora / name / "en")["test"]
        )


def evaluate_pimas(corpora: Path) -> Iterator[str]:
    """Evaluate pimas2016, trained on PAN 2016's tweets. Its lexicons must be installed."""
    tweets = lookalike.read_corpus(corpora / "pan16/en")
    names = ("pan14-reviews", "pan14-socialmedia", "blogs")
    tests = {name: lookalike.read_corpus(corpora / name / "en") for name in names}
    for settings in ({}, {"domains": "off"}, {"filter": "on"}):
        profiler = lookalike.Profiler("pimas2016", settings=settings).fit(tweets)
        yield from _format_metrics(f"{settings}, tweets", profiler.model.validation["new_people"])
        for name, test in tests.items():
            score = lookalike.evaluate(test, model=profiler)["test"]
            yield from _format_metrics(f"{settings}, {name}", score)


def evaluate_unseen_people(corpora: Path) -> Iterator[str]:
    """Evaluate PAN 2015 on unseen people: default, no look-alike step, and also no prior."""
    for language in PAN15_LANGUAGES:
        corpus = lookalike.read_corpus(corpora / "pan15" / language)
        for options in ({}, {"lookalike": False}, {"lookalike": False, "settings": NO_PRIOR}):
            score = lookalike.evaluate(corpus, **options)["new_people"]
            yield from _format_metrics(
                f"{language}, {options}", score, ("gender", "age_group", "all")
            )


def evaluate_pan15_rank(corpora: Path) -> Iterator[str]:
    """Compute PAN 2015's rank under random folds. Each fold is deduplicated and tuned alone."""
    means = []
    for language in PAN15_LANGUAGES:
        corpus = lookalike.read_corpus(corpora / "pan15" / language)
        scores = [
            _score_out_of_fold(corpus, corpus, PAN15_FOLD_COUNT, seed) for seed in PAN15_SEEDS
        ]
        ranks = [score["pan_rank"]["value"] for score in scores]
        means.append(np.mean(ranks))
        yield f"{language}: {means[-1]:.4f}, by seed {np.round(ranks, 4)}"
    yield f"mean: {np.mean(means):.4f}"


def count_people(corpora: Path) -> Iterator[str]:
    """Count the people that deduplication finds with all labels, with gender and with none."""
    names = [f"pan15/{language}" for language in PAN15_LANGUAGES]
    for name in [*names, "pan17/en", "pan17/es", "pan16/en", "blogs/en"]:
        corpus = lookalike.read_corpus(corpora / name)
        training = prepare_training_run(corpus, TrainingConfig(settings=NO_PRIOR)).data
        label_sets = (training.labels, {"gender": training.labels["gender"]}, {})
        counts = [int(find_people(training.texts, labels).max()) + 1 for labels in label_sets]
        yield f"{name}: {len(training.texts)} ids; people by all labels, gender, none: {counts}"


def evaluate_split_authors(corpora: Path) -> Iterator[str]:
    """Split PAN 2017 English authors into two ids, and evaluate a random label per person."""
    corpus = lookalike.read_corpus(corpora / "pan17/en")
    for person_count in (50, 200, 1000, len(corpus)):
        rng = np.random.default_rng(person_count)
        sample = corpus.take(np.sort(rng.permutation(len(corpus))[:person_count]))
        coins = sample.labels.select("author", coin=rng.choice(["heads", "tails"], person_count))
        is_second_half = (pl.int_range(pl.len()) * 2 >= pl.len()).over("author")
        posts = sample.documents.join(coins, on="author", maintain_order="left")
        posts = posts.with_columns(author=pl.format("{} {}", "author", is_second_half))
        result = lookalike.evaluate(lookalike.read_corpus(posts, target="coin", lang="en"))
        for scheme in result.schemes:
            yield from _format_metrics(
                f"{person_count} people, {result['people']} found, {scheme}", result[scheme]
            )


def _replace_posts(corpus: Corpus, posts: pl.DataFrame) -> Corpus:
    """Return an English corpus of `posts` with the labels of `corpus`."""
    return lookalike.read_corpus(posts, labels=corpus.labels, lang="en")


def _assign_folds(corpus: Corpus, fold_count: int, seed: int) -> np.ndarray:
    """Return a random fold index for each author."""
    return np.random.default_rng(seed).permutation(len(corpus)) % fold_count


def _score_out_of_fold(
    training: Corpus, testing: Corpus, fold_count: int, seed: int
) -> dict[str, Any]:
    """Score `testing`, which has the authors of `training` in order, under random folds."""
    fold_indices = _assign_folds(training, fold_count, seed)
    profiles = [
        lookalike.Profiler(seed=seed)
        .fit(training.take(fold_indices != fold))
        .predict(testing.take(fold_indices == fold))
        for fold in range(fold_count)
    ]
    return score_profiles(pl.concat(profiles, how="diagonal"), training.labels)


def _format_metrics(
    title: str, score: Mapping[str, Any], targets: tuple[str, ...] = ()
) -> Iterator[str]:
    """Yield one line per target and metric. By default, all targets are included."""
    for target, metrics in group_metrics_by_target(score).items():
        for metric in METRICS:
            if metric in metrics and target in (targets or [target]):
                value, low, high, baseline = (
                    "none" if number is None else f"{number:.3f}"
                    for number in metrics[metric].values()
                )
                yield f"{title}: {target} {metric} {value} ({low} to {high}), baseline {baseline}"


PARTS = {
    **ready_models.PARTS,
    "pan17": evaluate_pan17,
    "lengths": evaluate_short_texts,
    "blogs": evaluate_blogs,
    "genres": evaluate_cross_genre,
    "pimas": evaluate_pimas,
    "strangers": evaluate_unseen_people,
    "rank": evaluate_pan15_rank,
    "people": count_people,
    "halves": evaluate_split_authors,
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpora", type=Path, help="holds pan15, pan16, pan17, blogs and so on")
    parser.add_argument("parts", nargs="*", default=list(PARTS), help=", ".join(PARTS))
    arguments = parser.parse_args()
    if unknown := [name for name in arguments.parts if name not in PARTS]:
        parser.error(f"{unknown[0]} is not a part. Choose from {', '.join(PARTS)}.")
    logging.disable(logging.WARNING)
    for name in arguments.parts:
        for line in PARTS[name](arguments.corpora):
            print(f"{name}, {line}", flush=True)


if __name__ == "__main__":
    main()
