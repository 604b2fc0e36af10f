"""fastText's supervised classifier, with one line per author."""

import tempfile
from pathlib import Path

import fasttext
import polars as pl

from benchmarks.peers.command import run_command

LABEL_PREFIX = "__label__"


def format_lines(texts: pl.Series) -> list[str]:
    """Return each text as one lowercase line, with spaces around punctuation."""
    spaced = texts.str.to_lowercase().str.replace_all(r"[^\w\s]", " $0 ")
    return spaced.str.replace_all("\n", " ", literal=True).to_list()


def train_model(texts: pl.Series, labels: pl.Series, path: str) -> None:
    """Train a classifier on one text per author, and save it at path."""
    with tempfile.TemporaryDirectory() as directory:
        examples = Path(directory, "examples.txt")
        with examples.open("w", encoding="utf-8") as file:
            for label, line in zip(labels, format_lines(texts), strict=True):
                print(LABEL_PREFIX + label, line, file=file)
        model = fasttext.train_supervised(
            str(examples), dim=10, epoch=25, lr=1, wordNgrams=2, minCount=2, thread=2, verbose=0
        )
    model.save_model(path)


def predict_labels(texts: pl.Series, path: str) -> list[str]:
    """Return each text's most probable label under the model at path."""
    # A list at a time is the faster call, and the only one that works with NumPy 2.
    labels, _ = fasttext.load_model(path).predict(format_lines(texts))
    return [best.removeprefix(LABEL_PREFIX) for (best,) in labels]


if __name__ == "__main__":
    run_command(train_model, predict_labels)
