"""The corpora that the input checks are trained on, and seeded samples of them."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import polars as pl

import lookalike
from lookalike.text.duplicates import drop_duplicate_documents
from lookalike.text.tokenized_corpus import TokenizedCorpus

# The languages of each corpus. Never add `pan15` or `worry`: they are test sets.
CORPUS_LANGUAGES = {
    "blogs": "en",
    "bundestag": "de",
    "crowdflower": "en",
    "csi": "nl",
    "envent": "en",
    "essays": "en",
    "gxg-children": "it",
    "gxg-journalism": "it",
    "gxg-news": "nl",
    "gxg-twitter": "it nl",
    "gxg-youtube": "it nl",
    "happydb": "en",
    "isear": "en",
    "pan14-reviews": "en",
    "pan16": "en",
    "pan17": "en es",
    "pan19": "en es",
    "parlamento": "pt",
    "parlamint": "es",
    "persuasion": "en",
    "tagit": "it",
    "trustpilot": "de en fr it nl",
    "wassa21": "en",
}
HUMAN = "human"
# Its people often post headlines with links, as feeds do. Only the detector is trained on it.
LINK_SHARING_CORPUS = "pan16"
_LABEL_TABLES = ("labels", "authors")
_DEFAULT_AUTHOR_COUNT = 1_000
# The corpora with non-personal authors need more, and those with long texts fewer.
_AUTHOR_COUNTS = {"pan17": 2_000, "pan19": 3_000, "crowdflower": 4_000}
_AUTHOR_COUNTS |= dict.fromkeys(["bundestag", "parlamento", "parlamint"], 300)

# Returns the directory of a corpus, given its name and language.
CorpusFinder = Callable[[str, str], Path]


@dataclass(frozen=True)
class Sample:
    """Authors of one corpus, language and kind, such as `human` or `bot`, without duplicates."""

    corpus: str
    language: str
    kind: str
    texts: TokenizedCorpus

    @classmethod
    def from_texts(cls, corpus: str, language: str, kind: str, texts: TokenizedCorpus) -> "Sample":
        """Drop duplicate documents and authors without words, as prediction does."""
        texts = drop_duplicate_documents(texts.take(np.flatnonzero(texts.word_counts > 0)))
        return cls(corpus, language, kind, texts.with_languages(pl.Series([language] * len(texts))))


def read_samples(directory: Path, name: str, language: str) -> list[Sample]:
    """Return one sample per kind of author in the corpus `name`, extracted in `directory`."""
    rng = np.random.default_rng(0)
    author_count = _AUTHOR_COUNTS.get(name, _DEFAULT_AUTHOR_COUNT)
    files = sorted(directory.glob("*.xml")) if name == "blogs" else []  # too large to read whole
    files = [files[index] for index in rng.permutation(len(files))[:author_count]]
    tables = [path for path in sorted(directory.glob("*.csv")) if path.stem not in _LABEL_TABLES]
    corpus = lookalike.read_corpus(files or tables or directory)
    order = corpus.authors["author"].arg_sort().to_numpy()
    corpus = corpus.take(rng.permutation(order)[:author_count])
    kinds = np.full(len(corpus), HUMAN)
    if name in ("pan19", "crowdflower"):
        labels = pl.read_csv(directory / "labels.csv", infer_schema=False)
        kinds = corpus.authors["author"].replace_strict(labels["author"], labels["kind"]).to_numpy()
    texts = TokenizedCorpus.from_corpus(corpus)
    return [
        Sample.from_texts(name, language, str(kind), texts.take(np.flatnonzero(kinds == kind)))
        for kind in np.unique(kinds)
    ]


def read_training_samples(find_corpus: CorpusFinder) -> list[Sample]:
    """Return the samples of every corpus and language in `CORPUS_LANGUAGES`."""
    return [
        sample
        for name, languages in CORPUS_LANGUAGES.items()
        for language in languages.split()
        for sample in read_samples(find_corpus(name, language), name, language)
    ]
