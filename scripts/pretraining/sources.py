"""Reading of a training corpus: its deduplicated texts, labels, holdout set and excerpts."""

from dataclasses import dataclass
from pathlib import Path
from typing import Self

import numpy as np
import polars as pl

import lookalike
from lookalike.text.duplicates import drop_duplicate_documents
from lookalike.text.tokenized_corpus import TokenizedCorpus, sample_excerpts

_EXCERPT_COUNT = 2_500
_HOLDOUT_FOLD_COUNT = 5
_LABEL_FILE_NAMES = ("labels.csv", "authors.csv")


@dataclass(frozen=True)
class Source:
    """One training corpus. Its rows are all of its authors, followed by excerpts of their texts.

    Attributes:
        is_holdout: True for the fifth of the authors that is used for in-domain evaluation.
        excerpt_authors: The author index of each excerpt.
    """

    texts: TokenizedCorpus
    labels: pl.DataFrame
    is_holdout: np.ndarray
    excerpts: TokenizedCorpus
    excerpt_authors: np.ndarray

    @classmethod
    def from_directory(cls, directory: Path) -> Self:
        """Return the authors of a labeled corpus, sorted by id, without bots and organizations."""
        tables = sorted(directory.glob("*.csv"))
        corpus = lookalike.read_corpus(
            [path for path in tables if path.name not in _LABEL_FILE_NAMES] or directory
        )
        corpus = corpus.take(corpus.authors["author"].arg_sort().to_numpy())
        labels = corpus.labels
        if label_files := [path for path in tables if path.name in _LABEL_FILE_NAMES]:
            table = pl.read_csv(label_files[0], infer_schema=False)
            labels = labels.select("author").join(table, "author", "left", maintain_order="left")
        if "kind" in labels:
            indices = (labels["kind"] == "human").arg_true().to_numpy()
            corpus, labels = corpus.take(indices), labels[indices]
        return cls.from_texts(TokenizedCorpus.from_corpus(corpus), labels)

    @classmethod
    def from_texts(cls, texts: TokenizedCorpus, labels: pl.DataFrame) -> Self:
        """Return the authors who have text, with a sampled holdout set and sampled excerpts.

        Authors with the same value in a label column `group` may be one person, and share a fold.
        """
        indices = np.flatnonzero(texts.word_counts > 0)
        texts, labels = drop_duplicate_documents(texts.take(indices)), labels[indices]
        groups = labels["group" if "group" in labels else "author"].rank("dense").to_numpy() - 1
        rng = np.random.default_rng(0)
        is_holdout = rng.permutation(len(labels))[groups] % _HOLDOUT_FOLD_COUNT == 0
        authors = np.sort(np.resize(rng.permutation(len(labels)), _EXCERPT_COUNT))
        return cls(texts, labels, is_holdout, sample_excerpts(texts, authors, rng), authors)

    @property
    def row_authors(self) -> np.ndarray:
        """The author index of each row."""
        return np.concatenate([np.arange(len(self.texts)), self.excerpt_authors])

    @property
    def row_token_counts(self) -> np.ndarray:
        """The token count of each row."""
        return np.concatenate([self.texts.token_counts, self.excerpts.token_counts])
