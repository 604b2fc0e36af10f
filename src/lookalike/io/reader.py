"""Reading of any input as one Corpus, as batches, or as labels."""

import math
from collections.abc import Iterator
from dataclasses import replace
from typing import Any, Unpack

import polars as pl

from lookalike.core.errors import LookalikeError
from lookalike.core.events import log_info, log_warning, track_progress
from lookalike.core.formatting import format_truncated_list
from lookalike.io.columns import NoTextColumnError
from lookalike.io.corpus import Corpus, summarize_labels
from lookalike.io.formats import frames
from lookalike.io.grouping import group_rows, split_corpus
from lookalike.io.labels import LabelCollector
from lookalike.io.options import CorpusKwargs, ReadOptions, to_string_list
from lookalike.io.sources import Source, buffer_pipes, find_sources, open_label_tables
from lookalike.io.spill import partition_by_author
from lookalike.io.statistics import ReadStatistics
from lookalike.io.table import Table
from lookalike.io.virtual_paths import close_cached_zips

BATCH_BYTES = 16_000_000


def read_corpus(source: Any, **options: Unpack[CorpusKwargs]) -> Corpus:
    """Read authors with their texts and labels.

    Args:
        source: A file, directory or glob, a pandas or Polars frame, a list of those, or a Corpus.
        **options: The command's read options, as keywords. `labels` is a path or a frame.

    Raises:
        LookalikeError: If the input cannot be read, or is ambiguous.
    """
    read_options, statistics = ReadOptions.from_kwargs(options, CorpusKwargs), ReadStatistics()
    (corpus,) = read_batches_with_statistics(source, read_options, statistics, math.inf)
    if statistics.inputs:
        log_info("\n".join([statistics.format_summary(), *summarize_labels(corpus.labels)]))
    return corpus


def read_batches(
    source: Any, options: ReadOptions, batch_bytes: int = BATCH_BYTES
) -> Iterator[Corpus]:
    """Yield batches of whole authors in bounded memory. `position` gives their input order.

    Labels are read only if options.labels or options.target is set.
    """
    statistics = ReadStatistics()
    with_labels = options.labels is not None or bool(options.target)
    yield from read_batches_with_statistics(source, options, statistics, batch_bytes, with_labels)
    if statistics.inputs:
        log_info(statistics.format_summary())


def read_labels(source: Any, options: ReadOptions | None = None) -> pl.DataFrame:
    """Read a truth file, a labeled directory, a table or a frame, in the form of Corpus.labels."""
    collector, _ = _collect_labels(replace(options or ReadOptions(), labels=source))
    labels = collector.build_index(ReadStatistics())
    assert labels is not None
    return labels.frame


def list_label_names(source: Any, options: ReadOptions | None = None) -> list[str]:
    """Return the targets that `read_labels` can read from source, without parsing their values."""
    collector, tables = _collect_labels(replace(options or ReadOptions(), labels=source, target=()))
    return to_string_list([*collector.targets, *(n for t in tables for n in t.opt_in_targets)])


def _collect_labels(options: ReadOptions) -> tuple[LabelCollector, list[Table]]:
    """Return the collected cells and the tables of options.labels, when there are no posts."""
    collector, tables = LabelCollector(options), open_label_tables(options, has_posts=False)
    for table in tables:
        collector.add_table(table)
    return collector, tables


def read_batches_with_statistics(
    source: Any,
    options: ReadOptions,
    statistics: ReadStatistics,
    batch_bytes: float = BATCH_BYTES,
    with_labels: bool = True,
) -> Iterator[Corpus]:
    """Yield batches of whole authors, and fill in statistics instead of logging a summary."""
    if isinstance(source, Corpus):
        yield from split_corpus(_apply_options(source, options), batch_bytes, "the corpus")
        return
    sources = find_sources(source, options, statistics)
    if options.labels is not None:
        options = replace(options, labels=buffer_pipes(options.labels))
        tables = open_label_tables(options)
    else:
        tables = [table for s in sources if with_labels and (table := s.open_embedded_labels())]
    collector, labels = LabelCollector(options), None
    chunks = read_rows(sources, options, statistics)
    chunks = (collector.extract_labels(chunk, statistics) for chunk in chunks)
    for rows in partition_by_author(chunks, statistics, may_spill=batch_bytes < math.inf):
        if labels is None:  # The labels among the posts are complete only at the first partition.
            for table in tables:
                collector.add_table(table, statistics.id_columns.values())
            labels = collector.build_index(statistics)
        if len(corpus := group_rows(rows, options, statistics, labels)):
            yield from split_corpus(corpus, batch_bytes, statistics.input_names)
    if not statistics.author_count:
        raise LookalikeError(f"{statistics.format_summary()} Check that this is the right input.")
    if labels is not None:
        labels.report_unmatched(statistics.input_names)


def read_rows(
    sources: list[Source], options: ReadOptions, statistics: ReadStatistics
) -> Iterator[pl.DataFrame]:
    """Yield each source's ungrouped post rows. Skip discovered tables without a text column."""
    total_bytes = sum(source.size for source in sources)
    errors = {}
    with track_progress("Reading", total_bytes or None) as statistics.advance_progress:
        for source in sources:
            try:
                yield from source.read_posts(options, statistics)
            except NoTextColumnError as error:
                if source.is_explicit:
                    raise
                errors[source.paths[0]] = error
    close_cached_zips()
    if errors and not statistics.inputs:
        raise next(iter(errors.values()))
    if errors:
        log_warning(f"Not read, for lack of a text column: {format_truncated_list(errors)}.")


def _apply_options(corpus: Corpus, options: ReadOptions) -> Corpus:
    """Return the corpus with the options applied that do not concern files."""
    has_new_labels = options.labels is not None
    changes = (options.target, options.lang, options.missing, options.passthrough_columns)
    if not has_new_labels and not any(changes):
        return corpus
    kept, groups = corpus.kept.columns[1:], corpus.documents.columns[2:]
    keeps_people = corpus.authors["person"].count() and options.person_column not in kept + groups
    options = replace(
        options,
        labels=options.labels if has_new_labels else corpus,
        keep=[*kept, *to_string_list(options.keep)],
        by=to_string_list(options.by) or groups,
        person_column=None if keeps_people else options.person_column,
    )
    statistics = ReadStatistics(inputs={"Corpus": ["the corpus"]}, post_columns=kept + groups)
    collector = LabelCollector(options)
    rows = collector.extract_labels(frames.convert_corpus_to_rows(corpus), statistics)
    for table in open_label_tables(options):
        collector.add_table(table)
    labels = collector.build_index(statistics)
    result = group_rows(rows, options, statistics, labels)
    if labels is not None and has_new_labels:
        labels.report_unmatched(statistics.input_names)
    if not has_new_labels and corpus.unlisted_labels is not None:
        result = replace(result, unlisted_labels=corpus.all_labels.drop("author"))
    if "group" in corpus.authors and options.by == groups:  # Textless authors have no other row.
        result = replace(result, authors=result.authors.with_columns(corpus.authors["group"]))
    if options.person_column:
        return result
    return replace(result, authors=result.authors.with_columns(corpus.authors["person"]))
