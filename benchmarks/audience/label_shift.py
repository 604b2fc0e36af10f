"""`--assume label-shift` on bloggers drawn by label, beside QuaPy's EMQ and the default."""

import numpy as np
import polars as pl

import lookalike
from benchmarks.audience.holdout import Holdout, print_row, summarize_estimates
from benchmarks.inputs import InputStore
from lookalike.analysis.quantification.options import ASSUMPTIONS

GROUP_SIZE, GROUPS_PER_PREVALENCE = 800, 20
TARGETS = ["gender", "age"]


def print_results(inputs: InputStore) -> None:
    """Print the errors on whole blogs and on their first 50 words."""
    labels = {part: inputs.get_path(f"blogs-{part}-labels.csv") for part in ("train", "test")}
    training = lookalike.read_corpus(
        inputs.get_path("blogs-train.csv"), labels=labels["train"], target=TARGETS
    )
    profiler = lookalike.Profiler(settings={"prior": "-blogs"}, lookalike=False).fit(training)
    posts = inputs.read_table("blogs-test.csv")
    first_words = pl.col("text").first().str.split(" ").list.head(50).list.join(" ")
    short_posts = posts.group_by("author", maintain_order=True).agg(first_words)
    print_row(["texts", "target", "method", "raw error", "error", "coverage", "width"])
    for name, texts in {"whole": posts, "50 words": short_posts}.items():
        test = lookalike.read_corpus(texts, labels=labels["test"], target=TARGETS)
        holdout = Holdout.from_corpus(profiler.router, test)
        for target in TARGETS:
            groups = holdout.draw_groups(target, GROUP_SIZE, GROUPS_PER_PREVALENCE)
            for assume in ASSUMPTIONS:
                rows = holdout.estimate_groups(target, groups, assume)
                print_row([name, target, assume], summarize_estimates(rows))
            if target == "gender":
                prior = (training.labels["gender"] == "female").mean()
                print_row([name, target, "QuaPy EMQ", ""], [_measure_emq(holdout, groups, prior)])


def _measure_emq(holdout: Holdout, groups: list[np.ndarray], prior: float) -> float:
    """Return the mean error, in points, of QuaPy's EM on the model's probabilities."""
    from quapy.method.aggregative import EMQ

    labels, predictions = holdout.get_columns("gender")
    probabilities = np.column_stack([predictions, 1 - predictions])
    estimates = [EMQ.EM(np.array([prior, 1 - prior]), probabilities[rows])[0][0] for rows in groups]
    return 100 * np.abs(estimates - np.array([labels[rows].mean() for rows in groups])).mean()
