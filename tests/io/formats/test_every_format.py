"""The benchmark's writers and the readers agree on the same posts, in every format."""

import polars as pl
import pytest

from benchmarks.reader_inputs import WRITERS
from lookalike import read_corpus
from lookalike.text.cleaning import clean_documents

POSTS = pl.DataFrame(
    {"author": ["1", "1", "2"], "text": ['Café, "so" & 🙂', "I <3 it; 5 > 4", "Ja"]}
)


@pytest.mark.parametrize("name", WRITERS)
def test_read_corpus_returns_same_texts_for_every_format(tmp_path, name):
    WRITERS[name](POSTS, tmp_path)
    corpus = read_corpus(tmp_path)
    assert len(corpus) == 2
    assert "\n".join(clean_documents(corpus.documents["text"])) == "\n".join(POSTS["text"])
