"""Attribution of n-gram contributions to the spans of text in which the n-grams occur."""

import re
from collections import deque
from collections.abc import Mapping
from itertools import pairwise

import numpy as np
import polars as pl

from lookalike.analysis.explanation.records import Passage
from lookalike.features.ngrams import BOUNDARY_TOKEN
from lookalike.models.base import Contributions
from lookalike.text.tokenized_corpus import TokenizedCorpus
from lookalike.text.tokenizer import tokenize

MAX_CHARACTER_COUNT = 30_000
# A chunk is a run of non-whitespace characters. Group 1 is the whitespace before it.
_CHUNK_PATTERN = re.compile(r"(\s*)(\S+)")


def attribute_tokens(
    texts: TokenizedCorpus, author_index: int, by_target: Mapping[str, Contributions]
) -> tuple[list[Passage], bool]:
    """Return the start of an author's text with span contributions, and whether it is truncated.

    A contribution is split evenly among the n-gram's occurrences, and among a bigram's tokens.
    """
    author = texts.take(np.array([author_index]))
    documents, is_truncated = _truncate_documents(author.documents)
    spans, tokens = _split_into_spans(documents)
    types = author.vocabulary.lowercase_forms.gather(author.token_ids)
    document_ids = np.repeat(np.arange(len(author.documents)), np.diff(author.document_offsets))
    # Totals are over the whole text, so that attributions do not depend on the truncation.
    all_ngrams = _list_ngrams(pl.DataFrame({"document": document_ids, "type": types}))
    totals = all_ngrams.group_by("name").agg(total=pl.sum("weight"))
    ngrams = _list_ngrams(tokens).join(totals, on="name", maintain_order="left")
    offsets = np.cumsum([0, *map(len, spans)])
    passages = [Passage(spans=document, pulls={}) for document in spans]
    for target_name, contributions in by_target.items():
        row = contributions.values[author_index : author_index + 1].astype(np.float64)
        names = contributions.feature_names.gather(row.indices)
        features = pl.DataFrame({"name": names, "value": row.data})
        matches = ngrams.join(features, on="name", maintain_order="left")
        weights = (matches["value"] * matches["weight"] / matches["total"]).to_numpy()
        sums = np.bincount(tokens["span"].to_numpy()[matches["token"]], weights, offsets[-1])
        for passage, values in zip(passages, np.split(sums, offsets[1:-1]), strict=True):
            passage["pulls"][target_name] = values.astype(np.float64).tolist()
    return passages, is_truncated


def _truncate_documents(documents: pl.Series) -> tuple[list[str], bool]:
    """Return the nonempty documents up to `MAX_CHARACTER_COUNT`, and whether text was dropped."""
    kept: list[str] = []
    remaining_count = MAX_CHARACTER_COUNT
    for document in documents.filter(documents != ""):
        if len(document) > remaining_count:
            prefix = document[: remaining_count + 1]
            return [*kept, prefix.rpartition(" ")[0] or prefix], True
        kept.append(document)
        remaining_count -= len(document)
    return kept, False


def _list_ngrams(tokens: pl.DataFrame) -> pl.DataFrame:
    """Return each `token` index with the `name` of each of its n-grams and its `weight` in it."""
    current, indexed = pl.col("type"), tokens.with_row_index("token")
    frames = [indexed.select("token", name="term:" + current, weight=1.0)]
    for step in (1, -1):
        neighbor = current.shift(step).over("document")
        bigram = [neighbor.fill_null(BOUNDARY_TOKEN), current][::step]
        weight = pl.when(neighbor.is_null()).then(1.0).otherwise(0.5)
        frames.append(indexed.select("token", name=pl.format("term:{} {}", *bigram), weight=weight))
    return pl.concat(frames)


def _split_into_spans(documents: list[str]) -> tuple[list[list[str]], pl.DataFrame]:
    """Return each document's spans, and each token's `document`, global `span` index and `type`."""
    chunks_by_document = [_CHUNK_PATTERN.findall(document) for document in documents]
    unique_chunks = list({chunk for chunks in chunks_by_document for _, chunk in chunks})
    tokens = tokenize(pl.Series(unique_chunks, dtype=pl.String))
    forms = tokens.values.gather(tokens.ids).to_list()
    alignments = {
        chunk: _align_tokens(chunk, forms[start:stop])
        for chunk, (start, stop) in zip(unique_chunks, pairwise(tokens.offsets), strict=True)
    }
    spans_by_document, rows, offset = [], [], 0
    for index, chunks in enumerate(chunks_by_document):
        spans: list[str] = []
        for whitespace, chunk in chunks:
            spans += [whitespace] if whitespace else []
            for text, span_tokens in alignments[chunk]:
                rows += [(index, offset + len(spans), token) for token in span_tokens]
                spans.append(text)
        spans_by_document.append(spans)
        offset += len(spans)
    schema = {"document": pl.Int64, "span": pl.Int64, "type": pl.String}
    frame = pl.DataFrame(rows, schema, orient="row")
    return spans_by_document, frame.with_columns(pl.col("type").str.to_lowercase())


def _align_tokens(chunk: str, tokens: list[str]) -> list[tuple[str, list[str]]]:
    """Split `chunk` into spans, each with its tokens, by matching tokens from both ends.

    Text that the tokenizer replaced, such as a URL, remains as one span in the middle.
    """
    head, tail, unmatched = [], [], deque(tokens)
    while unmatched and _is_token_match(text := chunk[: len(unmatched[0])], unmatched[0]):
        head.append((text, [unmatched.popleft()]))
        chunk = chunk[len(text) :]
    while unmatched and _is_token_match(text := chunk[-len(unmatched[-1]) :], unmatched[-1]):
        tail.append((text, [unmatched.pop()]))
        chunk = chunk[: -len(text)]
    middle = [(chunk, list(unmatched))] if chunk or unmatched else []
    return head + middle + tail[::-1]


def _is_token_match(text: str, token: str) -> bool:
    """Return whether `text` equals `token`, whose ASCII quotes match any character."""
    pairs = zip(text, token, strict=False)
    return len(text) == len(token) and all(a == b or b in "'\"" for a, b in pairs)
