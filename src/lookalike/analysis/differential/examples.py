"""Excerpts that show a term in context. They are tokens, so handles and addresses stay masked."""

from typing import TypedDict

import numpy as np

from lookalike.text.tokenized_corpus import TokenizedCorpus

_CONTEXT_TOKEN_COUNT = 8


class Excerpt(TypedDict):
    """An occurrence of a term as written, with the tokens around it in its document."""

    before: str
    match: str
    after: str


def find_excerpt(texts: TokenizedCorpus, author: int, term: str) -> Excerpt:
    """Return the first occurrence of `term` in the documents of `author`, who must use it."""
    first, last = texts.author_offsets[author : author + 2]
    offsets = texts.document_offsets[first : last + 1]
    ids = texts.token_ids[offsets[0] : offsets[-1]]
    forms, tokens = texts.vocabulary.lowercase_forms.gather(ids), term.split(" ")
    offsets = offsets - offsets[0]
    starts = np.arange(len(ids))
    documents = np.searchsorted(offsets, starts, side="right") - 1
    starts = starts[starts + len(tokens) <= offsets[documents + 1]]
    for index, token in enumerate(tokens):
        starts = starts[(forms == token).to_numpy()[starts + index]]
    start, stop, document = starts[0], starts[0] + len(tokens), documents[starts[0]]
    left = max(start - _CONTEXT_TOKEN_COUNT, offsets[document])
    right = min(stop + _CONTEXT_TOKEN_COUNT, offsets[document + 1])
    before, match, after = (
        " ".join(texts.vocabulary.surface_forms.gather(ids[begin:end]))
        for begin, end in ((left, start), (start, stop), (stop, right))
    )
    return Excerpt(before=before, match=match, after=after)
