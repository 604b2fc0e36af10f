"""The gain in accuracy from `--encoder`, and its speed against `sentence-transformers`."""

import argparse
import tempfile
from collections import defaultdict
from pathlib import Path
from unittest import mock

import numpy as np
import polars as pl

import lookalike
from benchmarks.runner import run_python
from lookalike.features.embeddings import ENGLISH_ENCODER
from lookalike.features.transformer import Transformer

CORPORA = ("envent", "persuasion")
TRAITS = ("openness", "conscientiousness", "extraversion", "agreeableness", "neuroticism")
SAMPLE_SIZE, MIN_TEST_SIZE = 1_000, 300
# The number of random splits for each number of training authors.
SPLIT_COUNTS = {150: 3, 700: 2}
SPEED_AUTHOR_COUNT, SPEED_WORD_COUNT = 500, 250
PEER_PROGRAM = """
import sys, polars, sentence_transformers
texts = polars.read_csv(sys.argv[1])["text"].to_list()
sentence_transformers.SentenceTransformer(sys.argv[2]).encode(texts)
"""


def read_sample(directory: Path, size: int) -> tuple[pl.DataFrame, pl.DataFrame]:
    """Return the posts and labels of `size` random authors of a CSV corpus."""
    labels = pl.read_csv(
        directory / "labels.csv", schema_overrides={"author": pl.String}, infer_schema_length=None
    )
    labels = labels.sample(fraction=1, shuffle=True, seed=0).head(size)
    posts = pl.read_csv(directory / "posts.csv", infer_schema=False)
    return posts.filter(pl.col("author").is_in(labels["author"].implode())), labels


def compute_correlations(
    posts: pl.DataFrame, labels: pl.DataFrame, training_size: int, encoder: str | None
) -> dict[str, float]:
    """Train on the first `training_size` authors, and return each target's r on the others."""
    names = [name for name in ("age", *TRAITS) if name in labels]
    labels = labels.select("author", *names)
    training, test = labels.head(training_size), labels.slice(training_size)
    options = {"target": [f"{name}:number" for name in names], "lang": "en"}
    # The prior excludes the corpus, because it detects the overlap with the training texts.
    profiler = lookalike.Profiler(encoder=encoder, lookalike=False).fit(
        posts.join(training, on="author", how="semi", maintain_order="left"),
        labels=training,
        allow_outliers=names,
        **options,
    )
    joined = test.join(profiler.predict(posts, lang="en"), on="author", suffix="_predicted")
    return {name: joined.select(pl.corr(name, f"{name}_predicted")).item() for name in names}


def measure_accuracy(corpora: Path, encoder: str) -> None:
    """Print the mean r without and with `encoder`, by corpus, target kind and training size."""
    rows = []
    for corpus in CORPORA:
        posts, labels = read_sample(corpora / corpus / "en", SAMPLE_SIZE)
        for size, split_count in SPLIT_COUNTS.items():
            for seed in range(split_count * (len(labels) >= size + MIN_TEST_SIZE)):
                shuffled = labels.sample(fraction=1, shuffle=True, seed=seed)
                plain, encoded = (
                    compute_correlations(posts, shuffled, size, each) for each in (None, encoder)
                )
                for name in plain:
                    kind = "age" if name == "age" else "traits"
                    rows.append((size, corpus, kind, plain[name], encoded[name]))
    table = pl.DataFrame(rows, ["authors", "corpus", "kind", "auto", "encoder"], orient="row")
    with pl.Config(tbl_rows=-1, float_precision=3):
        for keys in (["authors", "corpus", "kind"], ["authors", "kind"], ["authors"]):
            print(table.group_by(keys).agg(pl.mean("auto", "encoder")).sort(keys))


def memoize_embeddings() -> mock._patch:
    """Return a patch under which each text is embedded once for all splits."""
    embed_texts, caches = Transformer.embed_texts, defaultdict(dict)

    def embed_new_texts(transformer: Transformer, texts: list[str]) -> np.ndarray:
        cache = caches[transformer.checksum]
        if missing := [text for text in texts if text not in cache]:
            cache.update(zip(missing, embed_texts(transformer, missing), strict=True))
        return np.array([cache[text] for text in texts])

    return mock.patch.object(Transformer, "embed_texts", embed_new_texts)


def measure_speed(corpora: Path, encoder: str) -> None:
    """Print the time and memory of `train --encoder`, and of the peer's embedding alone."""
    posts, labels = read_sample(corpora / "essays/en", 2 * SPEED_AUTHOR_COUNT)
    words = pl.col("text").str.extract_all(r"\S+")
    posts = posts.filter(words.list.len() >= SPEED_WORD_COUNT).head(SPEED_AUTHOR_COUNT)
    posts = posts.with_columns(words.list.head(SPEED_WORD_COUNT).list.join(" "))
    with tempfile.TemporaryDirectory() as directory:
        path = f"{directory}/posts.csv"
        posts.join(labels.select("author", "openness"), on="author").write_csv(path)
        options = ["--target", "openness", "--encoder", encoder, "-o", f"{directory}/m.lookalike"]
        seconds, _, megabytes, _ = run_python(["-m", "lookalike", "train", path, *options])
        print(f"lookalike: {seconds:.1f} s, {megabytes:.0f} MB", flush=True)
        peer_seconds, _, megabytes, _ = run_python(["-c", PEER_PROGRAM, path, encoder])
    print(f"sentence-transformers: {peer_seconds:.1f} s, {megabytes:.0f} MB")
    print(f"its time / ours: {peer_seconds / seconds:.1f}")


def main() -> None:
    """Run one part of the benchmark."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpora", type=Path, help="the directory of the extracted corpora")
    parser.add_argument("part", choices=["accuracy", "speed"])
    parser.add_argument("--encoder", default=ENGLISH_ENCODER)
    arguments = parser.parse_args()
    if arguments.part == "speed":
        measure_speed(arguments.corpora, arguments.encoder)
        return
    with memoize_embeddings():
        measure_accuracy(arguments.corpora, arguments.encoder)


if __name__ == "__main__":
    main()
