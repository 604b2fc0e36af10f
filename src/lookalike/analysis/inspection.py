"""A dry run that summarizes the reading, cleaning and language detection of an input."""

from collections import Counter, deque
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from lookalike.core.formatting import format_truncated_list
from lookalike.core.parallel import map_in_threads
from lookalike.io.corpus import Corpus, summarize_labels
from lookalike.io.options import ReadOptions
from lookalike.io.profile_schema import MIN_OK_WORD_COUNT
from lookalike.io.reader import read_batches_with_statistics
from lookalike.io.statistics import ReadStatistics
from lookalike.io.writer import write_table
from lookalike.text.cleaning import normalize_text
from lookalike.text.language_detection import detect_languages
from lookalike.text.tokenized_corpus import TokenizedCorpus

_PREVIEW_ROW_COUNT = 5


@dataclass(frozen=True)
class InputSummary:
    """A dry run's result. `sections` has lines by title; `preview` the first cleaned texts."""

    sections: dict[str, list[str]]
    statistics: ReadStatistics
    word_count: int
    median_word_count: float
    preview: pl.DataFrame


def inspect_input(source: Any, options: ReadOptions, output: Path | None = None) -> list[str]:
    """Return the lines of a summary of source, and write its cleaned texts to output, if given."""
    return [
        f"{title if index == 0 else '':<11}{line}"
        for title, lines in summarize_input(source, options, output).sections.items()
        for index, line in enumerate(lines)
    ]


def summarize_input(source: Any, options: ReadOptions, output: Path | None = None) -> InputSummary:
    """Return a summary of source, and write its cleaned texts to output, if given."""
    statistics, language_counts = ReadStatistics(), Counter[str]()
    word_counts, labels = [], []
    preview: list[tuple[str, ...]] = []

    def inspect_batch(batch: Corpus) -> tuple[Corpus, TokenizedCorpus, pl.DataFrame]:
        """Return the batch, its tokens and languages, and the cleaned texts that are needed."""
        texts = TokenizedCorpus.from_corpus(batch)
        texts = texts.with_languages(detect_languages(texts))
        table = pl.DataFrame({"author": batch.documents["author"], "text": texts.raw_documents})
        if not output:
            table = table[np.flatnonzero(np.diff(texts.document_offsets))[:_PREVIEW_ROW_COUNT]]
        table = table.with_columns(normalize_text(table["text"]))
        return batch, texts, table.filter(pl.col("text") != "")

    def iter_cleaned_texts() -> Iterator[pl.DataFrame]:
        """Yield each batch's `author,text` table, and accumulate its statistics."""
        batches = read_batches_with_statistics(source, options, statistics)
        for batch, texts, table in map_in_threads(inspect_batch, batches):
            languages = texts.languages.filter(texts.word_counts > 0).fill_null("unclear")
            language_counts.update(languages.to_list())
            word_counts.append(texts.word_counts)
            labels.append(batch.labels)
            preview.extend(table.head(_PREVIEW_ROW_COUNT - len(preview)).rows())
            yield table

    if output:
        write_table(iter_cleaned_texts(), output)
    else:
        deque(iter_cleaned_texts(), maxlen=0)

    counts = np.concatenate(word_counts)
    empty_count = np.count_nonzero(counts == 0)
    short_count = np.count_nonzero(counts < MIN_OK_WORD_COUNT) - empty_count
    lengths = f"{empty_count:,} without words, {short_count:,} under {MIN_OK_WORD_COUNT} words"
    columns = format_truncated_list(map(repr, dict.fromkeys(statistics.post_columns)), 20)
    languages = (f"{code} {count:,}" for code, count in language_counts.most_common())
    skipped = [f"{reason}: {count:,}" for reason, count in statistics.skipped.items()]
    sections = {
        "Input": [f"{format_truncated_list(v)}: {kind}" for kind, v in statistics.inputs.items()],
        "Also has": [columns] if columns else [],
        "Authors": [f"{statistics.author_count:,} ({lengths})"],
        "Texts": [f"{statistics.text_count:,}"],
        "Words": [f"{counts.sum():,} (median {np.median(counts):,.0f} per author)"],
        "Languages": [format_truncated_list(languages, 12) or "none"],
        "Labels": summarize_labels(pl.concat(labels)) or ["none"],
        "Skipped": skipped or ["nothing"],
    }
    first_texts = pl.DataFrame(preview, schema=["author", "text"], orient="row")
    median = float(np.median(counts))
    return InputSummary(sections, statistics, int(counts.sum()), median, first_texts)
