"""The input files of the cases. Each is generated from the corpora on first use, and cached."""

import shutil
import sys
import tempfile
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import polars as pl

import lookalike
from benchmarks.archives import extract_archives, find_archives
from benchmarks.lexicon_store import populate_store

HOLDOUT_STEP = 5  # Every fifth author is in the test set.


@dataclass(frozen=True)
class InputStore:
    """Generates inputs from the corpora, archived or extracted, and caches them."""

    corpora_directory: Path
    work_directory: Path

    def get_path(self, name: str) -> Path:
        """Return the path of an input in GENERATORS, generating it if it is absent."""
        path = self.work_directory / name
        if not path.exists():
            partial_path = path.with_suffix(".part")
            GENERATORS[name](self, partial_path)
            partial_path.rename(path)
        return path

    def read_table(self, name: str) -> pl.DataFrame:
        """Return a CSV input, with every column as String."""
        return pl.read_csv(self.get_path(name), infer_schema=False)

    def read_english_corpus(self, name: str) -> lookalike.Corpus:
        """Return a corpus's English authors, extracting its archives if necessary."""
        corpora, work = self.corpora_directory, self.work_directory
        for parent in (corpora, work):
            if (parent / name).is_dir():
                return lookalike.read_corpus(parent / name / "en")
        archives = find_archives(name, corpora)
        if not archives:
            sys.exit(f"{corpora} holds neither {name}.tar.xz nor a directory {name}.")
        with tempfile.TemporaryDirectory(dir=work) as staging:
            extract_archives(archives, Path(staging))
            shutil.move(Path(staging, name), work)
        return lookalike.read_corpus(work / name / "en")


InputGenerator = Callable[[InputStore, Path], object]


def build_corpus_generators(corpus: str) -> dict[str, InputGenerator]:
    """Return the generators of a corpus's posts and labels: all, training set and test set."""

    def write_split(suffix: str, is_test: bool, inputs: InputStore, path: Path) -> None:
        authors = inputs.read_table(f"{corpus}-labels.csv")["author"].sort()
        test_authors = authors.gather_every(HOLDOUT_STEP).implode()
        rows = inputs.read_table(f"{corpus}{suffix}.csv")
        rows.filter(pl.col("author").is_in(test_authors) == is_test).write_csv(path)

    def write_frame(attribute: str, inputs: InputStore, path: Path) -> None:
        getattr(inputs.read_english_corpus(corpus), attribute).write_csv(path)

    return {
        f"{corpus}.csv": partial(write_frame, "documents"),
        f"{corpus}-labels.csv": partial(write_frame, "labels"),
        **{
            f"{corpus}-{split}{suffix}.csv": partial(write_split, suffix, split == "test")
            for split in ("train", "test")
            for suffix in ("", "-labels")
        },
    }


def _read_blogs_and_pan17(inputs: InputStore, suffix: str = "") -> pl.DataFrame:
    """Return the posts of both corpora or, with suffix `-labels`, their labels."""
    frames = [inputs.read_table(f"{corpus}{suffix}.csv") for corpus in ("blogs", "pan17")]
    return pl.concat(frames, how="diagonal")


def _append_id_suffix(rows: pl.DataFrame, suffix: object) -> pl.DataFrame:
    """Return the rows with `-SUFFIX` appended to every author id."""
    return rows.with_columns(pl.col("author") + f"-{suffix}")


def write_30mb(inputs: InputStore, path: Path) -> None:
    """Write every tenth author of the blogs and PAN 2017."""
    _read_blogs_and_pan17(inputs).filter(pl.col("author").rle_id() % 10 == 0).write_csv(path)


def write_300mb(inputs: InputStore, path: Path) -> None:
    """Write the blogs and PAN 2017, and a tenth of them again to exceed 300 MB."""
    repeated = _append_id_suffix(inputs.read_table("30mb.csv"), "again")
    pl.concat([_read_blogs_and_pan17(inputs), repeated]).write_csv(path)


def write_3gb(inputs: InputStore, path: Path) -> None:
    """Write ten copies of 300mb.csv under new ids, with each author's rows scattered."""
    shuffled = inputs.read_table("300mb.csv").sample(fraction=1, shuffle=True, seed=0)
    with path.open("wb") as file:
        for index, rows in enumerate(shuffled.iter_slices(len(shuffled) // 100)):
            copies = pl.concat(_append_id_suffix(rows, copy) for copy in range(10))
            copies = copies.sample(fraction=1, shuffle=True, seed=index)
            copies.write_csv(file, include_header=index == 0)


def write_100k_authors(inputs: InputStore, path: Path) -> None:
    """Write the blogs and PAN 2017 with gender, each author split into up to seven ids."""
    labels = _read_blogs_and_pan17(inputs, "-labels")
    posts = _read_blogs_and_pan17(inputs).join(labels, on="author", maintain_order="left")
    ids = pl.format("{}-{}", "author", pl.int_range(pl.len()).over("author") % 7)
    posts.select(ids.alias("author"), "text", "gender").write_csv(path)


def write_1m_authors(inputs: InputStore, path: Path) -> None:
    """Write a million authors with one tweet each, by repeating those of PAN 2017."""
    texts = inputs.read_table("pan17.csv")["text"]
    rows = pl.int_range(1_000_000, eager=True)
    pl.DataFrame({"author": rows, "text": texts.gather(rows % len(texts))}).write_csv(path)


def write_500_classes(inputs: InputStore, path: Path) -> None:
    """Write the first 15 tweets of 2,000 authors of PAN 2017."""
    is_selected = (pl.col("author").rle_id() < 2_000) & (pl.int_range(pl.len()).over("author") < 15)
    inputs.read_table("pan17.csv").filter(is_selected).write_csv(path)


def write_500_class_labels(inputs: InputStore, path: Path) -> None:
    """Write an arbitrary group for each author of 500-classes.csv, with four authors per group."""
    authors = inputs.read_table("500-classes.csv").select(pl.col("author").unique().sort())
    authors.with_columns(group=pl.format("group {}", pl.int_range(pl.len()) % 500)).write_csv(path)


GENERATORS: dict[str, InputGenerator] = {
    **build_corpus_generators("pan15"),
    **build_corpus_generators("pan16"),
    **build_corpus_generators("pan17"),
    **build_corpus_generators("blogs"),
    "30mb.csv": write_30mb,
    "300mb.csv": write_300mb,
    "3gb.csv": write_3gb,
    "100k-authors.csv": write_100k_authors,
    "1m-authors.csv": write_1m_authors,
    "500-classes.csv": write_500_classes,
    "500-classes-labels.csv": write_500_class_labels,
    "one-author.csv": lambda inputs, path: inputs.read_table("pan17.csv").head(100).write_csv(path),
    "lexicon-home": lambda inputs, path: populate_store(
        path, inputs.corpora_directory, inputs.read_table("30mb.csv")["text"]
    ),
}

if __name__ == "__main__":
    corpora_directory, work_directory, *names = sys.argv[1:]
    for name in names:
        InputStore(Path(corpora_directory), Path(work_directory)).get_path(name)
