"""Build a TokenizedCorpus from strings."""

import numpy as np
import polars as pl

from lookalike.text.tokenized_corpus import TokenizedCorpus


def tokenize_authors(*authors, language=None):
    """Return a TokenizedCorpus of `authors`, each a list of documents or a single document."""
    authors = [[author] if isinstance(author, str) else author for author in authors]
    return TokenizedCorpus.from_documents(
        pl.Series([document for author in authors for document in author], dtype=pl.String),
        np.array([len(author) for author in authors], dtype=np.int64),
        pl.Series([language] * len(authors), dtype=pl.String),
    )
