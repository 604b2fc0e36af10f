"""The documented metrics of `domain_shift` and `non_personal`.

Run it as `python -m benchmarks.input_checks CORPORA [--part NAME]...`, on extracted corpora.
"""

import argparse
import logging
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

import numpy as np
import polars as pl

import lookalike
from lookalike.io.corpus import Corpus
from lookalike.models.auto.domain_shift import ShiftResponse
from lookalike.models.pretrained.registry import index_pretrained_files

# English corpora with gender and age in years. `worry` is in no packaged file, and tunes nothing.
ADULT_CORPORA = ("persuasion", "wassa21", "happydb", "envent", "trustpilot")
# Corpora of people that the person detector was not trained on.
UNSEEN_PEOPLE = ("worry/en", "pan15/en", "pan15/es", "pan15/it", "pan15/nl")
# Candidate multipliers of the scores and of the interval widths, at a shift of 1.
RESPONSE_SCALES = ((1.0, 1.0), (0.8, 1.3), (0.6, 1.3), (0.6, 1.5))
MAX_AUTHOR_COUNT = 1_500


def read_sample(directory: Path, author_count: int = MAX_AUTHOR_COUNT) -> Corpus:
    """Return up to `author_count` authors of a corpus, in a seeded random order."""
    if (labels := directory / "labels.csv").exists():
        corpus = lookalike.read_corpus(
            directory / "posts.csv", labels=labels, target=["gender", "age"]
        )
    else:
        corpus = lookalike.read_corpus(directory)
    return corpus.take(np.random.default_rng(0).permutation(len(corpus))[:author_count])


def measure_profiles(profiler: lookalike.Profiler, corpus: Corpus) -> dict[str, float]:
    """Return the mean shift and the metrics of gender, and of the ages in the training range."""
    labels = corpus.labels.select("author", true_gender="gender", true_age="age")
    table = profiler.predict(corpus, lang="en").join(labels, on="author")
    encoding = profiler.model.method.linear_model.calibrations["age"].encoding
    age, low, high = pl.col("true_age"), pl.col("age_low"), pl.col("age_high")
    age = pl.when(age.is_between(*encoding.label_range)).then(age)
    is_correct, confidence = (
        pl.col("gender") == pl.col("true_gender"),
        pl.max_horizontal("gender_p_female", "gender_p_male"),
    )
    likelihood = confidence * is_correct + (1 - confidence) * ~is_correct
    misses = (low - age).clip(0) + (age - high).clip(0)
    return table.select(
        shift=pl.col("domain_shift").mean(),
        accuracy=is_correct.mean(),
        gap=(confidence - is_correct).mean(),
        log_loss=-likelihood.log().mean(),
        coverage=age.is_between(low, high).mean(),
        width=(high - low).mean(),
        interval_score=(high - low + 20 * misses).mean(),
    ).row(0, named=True)


def evaluate_blogs_model(corpora: Path) -> Iterator[str]:
    """Train on the blogs with a prior that has no test corpus, and test on every genre."""
    blogs = read_sample(corpora / "blogs/en", 20_000)
    is_holdout = np.arange(len(blogs)) < MAX_AUTHOR_COUNT
    sources = index_pretrained_files()["en"].sources
    prior = ",".join(f"-{name}" for name in ADULT_CORPORA if name in sources) or "all"
    profiler = lookalike.Profiler(settings={"prior": prior}, lookalike=False)
    profiler.fit(blogs.take(~is_holdout))
    yield _format_row("blogs holdout", measure_profiles(profiler, blogs.take(is_holdout)))
    for name in (*ADULT_CORPORA, "worry"):
        yield _format_row(name, measure_profiles(profiler, read_sample(corpora / name / "en")))


def compare_responses(corpora: Path) -> Iterator[str]:
    """Train on each corpus without a prior, and average each response's metrics on the others."""
    samples = {name: read_sample(corpora / name / "en") for name in ADULT_CORPORA}
    training = samples | {"blogs": read_sample(corpora / "blogs/en")}
    rows = []
    for name, corpus in training.items():
        model = lookalike.Profiler(settings={"prior": "none"}, lookalike=False).fit(corpus).model
        tests = [test.take(np.arange(300)) for other, test in samples.items() if other != name]
        domain_model = model.method.linear_model.domain_model
        for score_scale, interval_scale in RESPONSE_SCALES:
            response = ShiftResponse((1.0, score_scale), (1.0, interval_scale))
            method = model.method.with_domain_model(
                domain_model, {"gender": response, "age": response}
            )
            profiler = lookalike.Profiler.from_model(replace(model, method=method))
            scales = {"score_scale": score_scale, "interval_scale": interval_scale}
            rows += [scales | measure_profiles(profiler, test) for test in tests]
    means = pl.DataFrame(rows).group_by("score_scale", "interval_scale", maintain_order=True).mean()
    for row in means.iter_rows(named=True):
        yield _format_row("mean", row)


def evaluate_ready_models(corpora: Path) -> Iterator[str]:
    """Measure the ready models' checks on people outside all of their training data."""
    for name in UNSEEN_PEOPLE:
        profiles = lookalike.ready().predict(read_sample(corpora / name))
        non_personal = (pl.col("status") == "non_personal").mean()
        rates = profiles.select(non_personal=non_personal, shift=pl.col("domain_shift").mean())
        yield _format_row(name, rates.fill_null(np.nan).row(0, named=True))


def _format_row(title: str, values: dict[str, float]) -> str:
    """Return `title`, followed by each name and value."""
    return f"{title}: " + ", ".join(f"{name} {value:.3f}" for name, value in values.items())


PARTS = {
    "blogs": evaluate_blogs_model,
    "responses": compare_responses,
    "ready": evaluate_ready_models,
}


def main() -> None:
    """Print the results of the requested parts."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpora", type=Path, help="holds blogs, persuasion, pan15 and so on")
    parser.add_argument("--part", action="append", choices=PARTS, help="by default, all")
    arguments = parser.parse_args()
    logging.disable(logging.WARNING)
    for name in arguments.part or PARTS:
        for line in PARTS[name](arguments.corpora):
            print(f"{name}, {line}", flush=True)


if __name__ == "__main__":
    main()
