"""CSV, TSV and other delimited text. Polars parses regular rows, and `csv` the others."""

import codecs
import csv
import io
import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from itertools import chain, islice

import polars as pl

from lookalike.core.definitions import defer_pattern
from lookalike.core.errors import LookalikeError, ParameterError
from lookalike.core.events import format_parameter
from lookalike.core.formatting import format_count
from lookalike.core.parallel import prefetch_items
from lookalike.io import limits
from lookalike.io.columns import (
    MAX_HEADER_SCORE,
    TEXT_COLUMN_NAMES,
    deduplicate_column_names,
    normalize_column_name,
    score_header,
)
from lookalike.io.formats import quoting
from lookalike.io.formats.base import Reader, ReadRequest
from lookalike.io.formats.headers import find_header_row, select_data_rows
from lookalike.io.options import ReadOptions
from lookalike.io.rows import CHUNK_BYTES
from lookalike.io.streams import transcode_to_utf8, translate_decoding_errors
from lookalike.io.table import HEADER_SEARCH_ROWS, Table

_DESCRIPTIONS = {",": "CSV", ";": "CSV with semicolons", "\t": "TSV", "|": "CSV with bars"}
_SEPARATOR_ALIASES = {"comma": ",", "semicolon": ";", "tab": "\t", "\\t": "\t", "pipe": "|"}
_SAMPLE_BYTES = 1_000_000
_SNIFFER_SAMPLE_LENGTH = 65_536
_PROSE = defer_pattern(r"\S \S+ \S|\S [a-z]")


@dataclass(frozen=True)
class Dialect:
    """The syntax of a delimited file, and its `location` for messages."""

    location: str
    separator: str
    is_quoted: bool = True
    line_end: bytes = b"\n"
    is_quoting_uncertain: bool = False  # Quotes may turn out to be literal, as in many TSV files.
    has_backslash_escapes: bool = False

    def create_reader(self, lines: Iterable[str], strict: bool = False) -> Iterator[list[str]]:
        """Return a `csv.reader` over `lines`."""
        return csv.reader(
            lines,
            delimiter=self.separator,
            quoting=csv.QUOTE_MINIMAL if self.is_quoted else csv.QUOTE_NONE,
            skipinitialspace=self.separator != " ",
            strict=strict,
        )

    def make_unclosed_quote_error(self, row_number: int) -> LookalikeError:
        """Return the error for a row whose end cannot be found."""
        return LookalikeError(
            f"{self.location}, row {row_number}: a quote is not closed, or the row is larger than "
            f"the limit of {limits.MAX_DOCUMENT_BYTES // 1_000_000} MB. Put the whole text in "
            'quotes, and double any quote inside it: "a ""fine"" day".'
        )


def open_table(request: ReadRequest) -> Table:
    """Return the requested file as a lazy table."""
    return parse_table(request.iter_blocks(), str(request.path), request)


def parse_table(blocks: Iterator[bytes], location: str, request: ReadRequest) -> Table:
    """Detect the encoding, the dialect and the header row, and return the rows as a lazy table."""
    options = request.options
    blocks, encoding = transcode_to_utf8(blocks, location, options.encoding)
    first_block = next(blocks)
    sample = first_block[:_SAMPLE_BYTES].decode(errors="surrogateescape")
    separator = detect_separator(sample, options)

    csv.field_size_limit(max(csv.field_size_limit(), limits.MAX_DOCUMENT_BYTES))
    stream = io.StringIO(sample, newline="")
    records, end_offsets = [], []
    for record in islice(Dialect(location, separator).create_reader(stream), HEADER_SEARCH_ROWS):
        records.append(record)
        end_offsets.append(stream.tell())
    header_index = find_header_row(records, location, options)
    header, preamble = records[header_index], sample[: end_offsets[header_index]]
    with translate_decoding_errors(location, encoding):
        body = first_block[len(preamble.encode()) :]

    line_end = b"\r" if preamble.endswith("\r") else b"\n"
    is_uncertain = separator == "\t" and f'"{header[0]}"' not in preamble
    has_escapes = not is_uncertain and quoting.has_backslash_escapes(
        body[:_SAMPLE_BYTES], separator, line_end
    )
    dialect = Dialect(location, separator, True, line_end, is_uncertain, has_escapes)
    first_rows = records[header_index + 1 : header_index + 3]
    if body.startswith(f'"1"{separator}'.encode()) and _has_r_row_names(first_rows, len(header)):
        header = ["", *header]
    columns = deduplicate_column_names(header)

    def read_chunks(requested_columns: list[str]) -> Iterator[pl.DataFrame]:
        parse = _parse_with_csv if has_escapes else _parse_blocks
        frames = parse(chain([body], blocks), dialect, columns, header_index + 1)
        return select_data_rows(
            prefetch_items(frames), requested_columns, location, request.statistics
        )

    description = _DESCRIPTIONS.get(separator, "CSV")
    description += "" if encoding == "utf-8" else f" in {encoding}"
    return Table(
        location,
        description,
        columns,
        read_chunks,
        decimal_comma=separator == ";",
        first_row=next(iter(first_rows), ()),
    )


def _has_r_row_names(first_rows: list[list[str]], header_width: int) -> bool:
    """Return whether two rows start with the unnamed row numbers that R's write.table adds."""
    return len(first_rows) == 2 and all(
        row[:1] == [str(row_number)] and any(row[header_width:])
        for row_number, row in enumerate(first_rows, 1)
    )


def detect_separator(text: str, options: ReadOptions) -> str:
    """Return the separator that `options` sets, else the one detected at the start of `text`."""
    if name := options.separator or ("\t" if options.format_name == "tsv" else None):
        separator = _SEPARATOR_ALIASES.get(name.lower(), name)
        if len(separator.encode()) != 1 or separator in '"\r\n':
            raise ParameterError(
                f"{name!r} cannot separate cells",
                parameter="separator",
                value=name,
                expected="one character, such as ';', or the word tab",
            )
        return separator
    sample = text[:_SNIFFER_SAMPLE_LENGTH]
    lines = sample.splitlines()[:HEADER_SEARCH_ROWS]
    header_line, best_score = "", 0
    for line in lines:
        if (score := score_header(re.split(r'[,;\t|"]', line), options)) > best_score:
            header_line, best_score = line, score
        if best_score == MAX_HEADER_SCORE:
            break
    candidates = [known for known in _DESCRIPTIONS if known in header_line] or list(_DESCRIPTIONS)
    if len(candidates) == 1:
        return candidates[0]
    import clevercsv

    dialect = clevercsv.Sniffer().sniff(sample.replace("\0", ""), delimiters=candidates)
    return (dialect and dialect.delimiter) or candidates[0]


def _parse_blocks(
    blocks: Iterator[bytes], dialect: Dialect, columns: list[str], row_offset: int
) -> Iterator[pl.DataFrame]:
    """Yield the rows in `blocks`, which follow `row_offset` rows, with Polars where possible."""
    remainder, delimiters = b"", (dialect.separator, dialect.line_end)
    for block in chain(blocks, [None]):
        if block is None and not remainder:
            return
        data = remainder + (dialect.line_end if block is None else block)
        end = quoting.find_last_row_end(data, *delimiters) if dialect.is_quoted else None
        if block is None and end != len(data):
            end = None
        if dialect.is_quoting_uncertain and (
            end is None or quoting.has_rows_inside_quotes(data, *delimiters, len(columns))
        ):
            dialect, end = replace(dialect, is_quoted=False), data.rfind(dialect.line_end) + 1
        if end is None:
            yield from _parse_with_csv(chain([data], blocks), dialect, columns, row_offset)
            return
        data, remainder = data[:end], data[end:]
        if data:
            frames = _parse_with_polars(data, dialect, columns)
            for frame in frames or _parse_with_csv([data], dialect, columns, row_offset):
                row_offset += frame.height
                yield frame
        if len(remainder) > limits.MAX_DOCUMENT_BYTES:
            raise dialect.make_unclosed_quote_error(row_offset + 1)


def _parse_with_polars(data: bytes, dialect: Dialect, columns: list[str]) -> list[pl.DataFrame]:
    """Return the complete rows in `data` as one frame; no frame if Polars cannot be trusted."""
    try:
        frame = pl.read_csv(
            data,
            has_header=False,
            schema=dict.fromkeys(columns, pl.String),
            separator=dialect.separator,
            quote_char='"' if dialect.is_quoted else None,
            eol_char=dialect.line_end.decode(),
            raise_if_empty=False,
            missing_columns="insert",
        )
    except pl.exceptions.PolarsError:
        return []
    # Polars silently pads a short row, which may be the second line of an unquoted text.
    if frame.width > 1 and frame[:, -1].has_nulls():
        first_cells = frame[:, 0].filter(frame[:, -1].is_null())
        if first_cells.str.contains(_PROSE.pattern).any():
            return []
    return [frame]


def _parse_with_csv(
    blocks: Iterable[bytes], dialect: Dialect, columns: list[str], row_offset: int
) -> Iterator[pl.DataFrame]:
    """Yield rows that Polars rejects or misreads, such as `5" nail`. Errors name the row."""
    width, schema = len(columns), dict.fromkeys(columns, pl.String)
    min_width = min(width, 2) if normalize_column_name(columns[0]) in TEXT_COLUMN_NAMES else width
    lines = _decode_lines(blocks, dialect.location)
    if dialect.has_backslash_escapes:
        lines = map(quoting.convert_backslash_escapes, lines)
    records, estimated_bytes = [], 0
    for row_number, record in parse_records(lines, dialect, row_offset):
        if any(cell.strip() for cell in record[width:]):
            raise LookalikeError(
                f"{dialect.location}, row {row_number}: {len(record)} cells, but the header has "
                f"{width}. Put quotes around any text that contains {dialect.separator!r}, "
                f"or name the right separator with {format_parameter('separator')}."
            )
        if 0 < len(record) < min_width and _PROSE.search(record[0]):
            raise LookalikeError(
                f"{dialect.location}, row {row_number}: {format_count(len(record), 'cell')}, but "
                f"the header has {width}. Put quotes around any text that has line breaks, or "
                "remove this row."
            )
        records.append(record[:width] + [None] * (width - len(record)))
        estimated_bytes += sum(map(len, record)) + 50 * width
        if estimated_bytes > CHUNK_BYTES:
            yield pl.DataFrame(records, schema, orient="row")
            records, estimated_bytes = [], 0
    yield pl.DataFrame(records, schema, orient="row")


def parse_records(
    lines: Iterable[str], dialect: Dialect, row_offset: int = 0
) -> Iterator[tuple[int, list[str]]]:
    """Yield (1-based row number, cells). A stray quote is tolerated only within one line."""
    record_lines: list[str] = []

    def track_lines() -> Iterator[str]:
        for line in lines:
            record_lines.append(line)
            yield line

    reader, row_number = dialect.create_reader(track_lines(), strict=True), row_offset
    while True:
        row_number += 1
        record_lines.clear()
        try:
            record = next(reader, None)
        except csv.Error:
            if len(record_lines) > 1 or len(record_lines[0]) > limits.MAX_DOCUMENT_BYTES:
                raise dialect.make_unclosed_quote_error(row_number) from None
            # The empty line yields a second record unless an open quote consumes it.
            record, *next_records = dialect.create_reader([record_lines[0], ""])
            if not next_records:
                raise dialect.make_unclosed_quote_error(row_number) from None
        if record is None:
            return
        yield row_number, record


def _decode_lines(blocks: Iterable[bytes], location: str) -> Iterator[str]:
    """Yield the lines of UTF-8 `blocks`, with their line ends."""
    decoder, remainder = codecs.getincrementaldecoder("utf-8")(), ""
    with translate_decoding_errors(location, "utf-8"):
        for block in blocks:
            stream = io.StringIO(remainder + decoder.decode(block), newline="")
            *lines, remainder = list(stream) or [""]
            yield from lines
            if len(remainder) > limits.MAX_DOCUMENT_BYTES:
                raise limits.make_size_error(location, "a row", limits.MAX_DOCUMENT_BYTES)
        if remainder := remainder + decoder.decode(b"", final=True):
            yield remainder


READER = Reader(open_table=open_table)
