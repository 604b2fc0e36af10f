"""The command-line interface that the peers share."""

import argparse
from collections.abc import Callable, Sequence

import polars as pl


def run_command(
    train: Callable[[pl.Series, pl.Series, str], None],
    predict: Callable[[pl.Series, str], Sequence[str]],
) -> None:
    """Call train or predict, with the same arguments as `lookalike train` and `predict`."""
    parser = argparse.ArgumentParser()
    parser.add_argument("action", choices=["train", "predict"])
    parser.add_argument("posts")
    parser.add_argument("--labels")
    parser.add_argument("--target", default="gender")
    parser.add_argument("-m", "--model")
    parser.add_argument("-o", "--output", required=True)
    arguments = parser.parse_args()

    posts = pl.read_csv(arguments.posts, infer_schema=False)
    authors = posts.group_by("author", maintain_order=True).agg(pl.col("text").str.join(" "))
    del posts
    if arguments.action == "train":
        labels = pl.read_csv(arguments.labels, infer_schema=False)
        authors = authors.join(labels, on="author", maintain_order="left")
        authors = authors.sample(fraction=1, shuffle=True, seed=0)
        train(authors["text"], authors[arguments.target], arguments.output)
    else:
        predictions = pl.Series(arguments.target, predict(authors["text"], arguments.model))
        authors.select("author", predictions).write_csv(arguments.output)
