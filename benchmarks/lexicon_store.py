"""A store with every English lexicon of both papers, for the cases that need one.

NRC's files may not be redistributed. Synthetic files with as many rows replace them. Their terms
are a corpus's most frequent n-grams, so matching costs at least as much. Their scores are random.
"""

import os
import tempfile
from pathlib import Path
from unittest import mock

import numpy as np
import polars as pl

from benchmarks.archives import extract_archives, find_archives
from lookalike.features.lexicons.catalog import CATALOG
from lookalike.features.lexicons.formats.nrc import CATEGORIES, EMOTIONS
from lookalike.features.lexicons.installation import add_lexicon
from lookalike.features.przybyla2015 import get_lexicon_names
from lookalike.models.pimas2016.features import BRYSBAERT, DOMAINS, SENTIWORDNET, WORDNET


def populate_store(home: Path, corpora: Path, texts: pl.Series) -> None:
    """Install the lexicons in home, from `corpora` or `../lexicons`, archived or extracted."""
    with (
        tempfile.TemporaryDirectory() as staging_name,
        mock.patch.dict(os.environ, LOOKALIKE_HOME=str(home)),
    ):
        staging = Path(staging_name)
        roots = [staging, corpora, corpora.parent / "lexicons"]
        extract_archives(
            [archive for root in roots for archive in find_archives("lexicons", root)], staging
        )
        _write_synthetic_nrc_files(staging, texts)
        for name in [*get_lexicon_names("en"), BRYSBAERT, SENTIWORDNET, WORDNET, DOMAINS]:
            candidates = [root / (CATALOG[name].family or name) for root in roots]
            add_lexicon(name, next(filter(Path.is_dir, candidates), candidates[1]))


def _write_synthetic_nrc_files(directory: Path, texts: pl.Series) -> None:
    """Write files with the sizes and formats of NRC's lexicons, and terms from texts."""
    tokens = texts.str.to_lowercase().str.extract_all(r"#?[\w']+|[^\w\s]").explode().drop_nulls()
    words, bigrams = (
        _sort_by_frequency(tokens),
        _sort_by_frequency(tokens.head(-1) + " " + tokens.tail(-1)),
    )
    rng = np.random.default_rng(0)

    def write_tsv(path: str, **columns: object) -> None:
        (directory / path).parent.mkdir(exist_ok=True)
        rows = pl.DataFrame(columns)
        rows.write_csv(directory / path, include_header=False, separator="\t", quote_style="never")

    terms = words.head(14_154).repeat_by(len(CATEGORIES)).explode()
    flags = rng.binomial(1, 0.1, len(terms))
    write_tsv(
        "nrc-emolex/words.txt", word=terms, kind=np.resize(CATEGORIES, len(terms)), flag=flags
    )
    terms = words.head(16_862)
    emotions, scores = rng.choice(EMOTIONS, len(terms)), rng.random(len(terms))
    write_tsv("nrc-hashtag-emotion/words.txt", emotion=emotions, word=terms, score=scores)
    for path, terms in {
        "nrc-hashtag-sentiment/unigrams.txt": words.head(54_129),
        "nrc-hashtag-sentiment/bigrams.txt": bigrams.head(316_531),
        "sentiment140/unigrams.txt": words.head(62_468),
        "sentiment140/bigrams.txt": bigrams.head(700_000),  # The real size is unknown.
    }.items():
        write_tsv(path, term=terms, score=rng.normal(size=len(terms)), positive=1, negative=1)


def _sort_by_frequency(terms: pl.Series) -> pl.Series:
    """Return the distinct terms, most frequent first."""
    counts = terms.alias("term").value_counts()
    return counts.sort(["count", "term"], descending=True)["term"]
