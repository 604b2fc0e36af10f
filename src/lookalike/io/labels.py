"""Collection of labels from tables and posts, and their join with the authors of the texts."""

import re
from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from itertools import chain

import polars as pl

from lookalike.core.errors import LookalikeError, ParameterError
from lookalike.core.events import format_parameter, log_info, log_warning
from lookalike.core.formatting import format_count, format_truncated_list
from lookalike.io import columns
from lookalike.io.author_ids import normalize_author_ids
from lookalike.io.formats import qualtrics
from lookalike.io.identifier_columns import is_identifier_column
from lookalike.io.label_outliers import validate_label_values
from lookalike.io.label_parsing import CONSENT_REVOKED_PATTERN, drop_unknown_cells, parse_labels
from lookalike.io.options import ReadOptions, to_string_list
from lookalike.io.ordinal_levels import ORDINAL_KIND, format_ordinal_kind
from lookalike.io.rows import prefix_user_column
from lookalike.io.statistics import ReadStatistics
from lookalike.io.table import FOOTER_PATTERN, Table, cast_author_ids, cast_to_strings

_MAX_UNLABELED_EXAMPLES = 1000


def collapse_by_author(
    authors: pl.DataFrame, values: pl.Series, keys: pl.Series, location: str
) -> pl.Series:
    """Return the single non-blank value of each of keys, or null. Raise an error on a conflict.

    `authors` has the `key` and the `author` of each element of values.
    """
    known = authors.select("key", "author", value=values).drop_nulls("value")
    if values.dtype == pl.String:
        known = known.with_columns(pl.col("value").str.strip_chars()).filter(pl.col("value") != "")
    known = known.unique(["key", "value"], keep="first", maintain_order=True)
    if (conflicts := known.filter(pl.col("key").is_duplicated())).height:
        raise LookalikeError(
            f"{location}: author {conflicts['author'][0]!r} has more than one value for "
            f"{values.name!r}. It must be the same in all of an author's rows."
        )
    joined = keys.to_frame("key").join(known, on="key", how="left", maintain_order="left")
    return joined["value"].alias(values.name)


@dataclass
class LabelIndex:
    """Parsed labels and passthrough columns, one row per author key. It records the matches.

    `unlisted` has the usable label columns that are not targets.
    """

    location: str
    keys: pl.Series
    frame: pl.DataFrame
    passthrough: dict[str, pl.Series]
    unlisted: list[pl.Series]
    _matched_rows: list[pl.Series] = field(default_factory=list)
    _unlabeled_count: int = 0
    _unlabeled_ids: list[str] = field(default_factory=list)

    def match_authors(
        self, ids: pl.Series, keys: pl.Series
    ) -> tuple[pl.DataFrame, dict[str, pl.Series], pl.DataFrame | None]:
        """Return these authors' labels, passthrough columns and unlisted labels, in their order."""
        index = self.keys.to_frame("key").with_row_index("row")
        rows = keys.to_frame("key").join(index, on="key", how="left", maintain_order="left")["row"]
        self._matched_rows.append(rows.drop_nulls())
        self._unlabeled_count += rows.null_count()
        capacity = _MAX_UNLABELED_EXAMPLES - len(self._unlabeled_ids)
        self._unlabeled_ids += ids.filter(rows.is_null())[:capacity].to_list()
        labels = pl.DataFrame([ids, *(column.gather(rows) for column in self.frame[:, 1:])])
        passthrough = {name: column.gather(rows) for name, column in self.passthrough.items()}
        unlisted = [column.gather(rows) for column in self.unlisted]
        return labels, passthrough, pl.DataFrame(unlisted) if unlisted else None

    def report_unmatched(self, input_names: str) -> None:
        """Warn about authors with only texts or only labels. Raise an error if none has both."""
        matched = pl.concat(self._matched_rows)
        is_matched = pl.int_range(len(self.frame), eager=True).is_in(matched.implode())
        textless_ids = self.frame["author"].filter(~is_matched).to_list()
        hint = _describe_near_match(self._unlabeled_ids, textless_ids)
        unlabeled = format_truncated_list(map(repr, self._unlabeled_ids))
        textless = format_truncated_list(map(repr, textless_ids))
        if matched.is_empty():
            raise LookalikeError(
                f"No author of {input_names} ({unlabeled}) has a label in {self.location} "
                f"({textless or 'no rows'}). {hint}Use the same ids in both, or choose another "
                f"column with {format_parameter('author_column')}."
            )
        parts = [f"{format_count(len(matched), 'author')} with texts and labels"]
        if unlabeled:
            parts.append(f"{self._unlabeled_count:,} with texts but no labels ({unlabeled})")
        if textless:
            parts.append(f"{len(textless_ids):,} with labels but no texts ({textless})")
        if unlabeled or textless:
            log_warning(f"{self.location}: {'; '.join(parts)}. {hint}".strip())


def _describe_near_match(text_ids: Sequence[str], label_ids: Sequence[str]) -> str:
    """Return a sentence about two ids that probably differ by accident, or "" if none do."""
    for difference, normalize in (
        ("leading zeros", lambda name: name.lstrip("0")),
        ("letter case", str.casefold),
        ("a leading @", lambda name: name.lstrip("@")),
        ("a file suffix", lambda name: name.removesuffix(".txt").removesuffix(".xml")),
    ):
        by_key = {normalize(name): name for name in label_ids}
        for name in text_ids:
            if normalize(name) in by_key:
                pair = f"{name!r} and {by_key[normalize(name)]!r}"
                return f"Ids such as {pair} differ only in {difference}, and are not joined. "
    return ""


class LabelCollector:
    """Accumulates unparsed label cells. `targets` maps each target found so far to its kind."""

    def __init__(self, options: ReadOptions) -> None:
        self.options = options
        self.targets: dict[str, str | None] = {}
        self._unlisted: dict[str, str | None] = {}  # Like `targets`, for the other label columns.
        self._validated_names: set[str] = set()
        self._frames: list[pl.DataFrame] = []  # `author`, `key` and prefixed user columns
        self._locations: list[str] = []
        self._available_columns: list[str] = []
        self._decimal_comma = False

    def add_table(self, table: Table, id_columns: Iterable[str] = ()) -> None:
        """Collect the cells of a label table, whose author column may be one of id_columns."""
        table = qualtrics.filter_responses(table, ReadStatistics())
        options, location = self.options, table.name
        requested = to_string_list(options.author_column)
        leaf_names = [name.rpartition(".")[2] for name in requested]
        preferred = [*to_string_list(table.id_column), *requested, *leaf_names, *id_columns]
        author = columns.find_author_column(table.columns, location, preferred)
        self._available_columns += [name for name in table.columns if name != author]
        selected = columns.find_requested_columns(table.columns, location, options)
        defaults = (
            [] if options.skips_default_targets else self._list_default_targets(table, author)
        )
        if options.targets:
            targets = {name: kind for name, kind in options.targets.items() if name in selected}
        else:
            targets = dict.fromkeys(defaults)
            selected |= {name: name for name in targets}
        target_columns = {selected[name] for name in targets}
        unlisted = [name for name in defaults if name not in {*target_columns, *options.targets}]
        frame = table.read_columns(to_string_list([author, *selected.values(), *unlisted]))
        for name, kind in targets.items():
            self._set_kind(name, kind or table.kinds.get(selected[name]), frame[selected[name]])
        if table.has_validated_labels:
            self._validated_names |= {*targets, *unlisted}
        self._decimal_comma |= table.decimal_comma
        cells = {
            prefix_user_column(name): cast_to_strings(frame[column], location)
            for name, column in selected.items()
        }
        for name in unlisted:
            with suppress(LookalikeError):  # A column that was not requested never stops reading.
                cells[prefix_user_column(name)] = cast_to_strings(frame[name], location)
                self._unlisted[name] = table.kinds.get(name)
        ids = cast_author_ids(frame[author], location)
        rows = pl.DataFrame({"author": ids, **cells}).drop_nulls("author")
        if rows.height and re.search(FOOTER_PATTERN, last_id := rows["author"][-1]):
            log_info(f"{location}: the last row, {last_id!r}, is not read as an author.")
            rows = rows[:-1]
        self._add_frame(rows, location, f"{location}, column {author!r}")

    def extract_labels(self, rows: pl.DataFrame, statistics: ReadStatistics) -> pl.DataFrame:
        """Collect the requested targets from post rows, and return the rows without them."""
        targets, location = self.options.targets, statistics.input_names
        found = {name: column for name in targets if (column := prefix_user_column(name)) in rows}
        if not found:
            return rows
        for name, column in found.items():
            self._set_kind(name, targets[name], rows[column])
        cells = [cast_to_strings(rows[column], location) for column in found.values()]
        self._decimal_comma |= statistics.decimal_comma
        unique_rows = pl.DataFrame([rows["author"], *cells]).unique(maintain_order=True)
        self._add_frame(unique_rows, location, statistics.id_location)
        passthrough = self.options.passthrough_columns
        return rows.drop(column for name, column in found.items() if name not in passthrough)

    def build_index(self, statistics: ReadStatistics) -> LabelIndex | None:
        """Parse the cells into one value per author and target. Return None if there are none."""
        options, location = self.options, format_truncated_list(dict.fromkeys(self._locations))
        if absent := [name for name in options.targets if name not in self.targets]:
            available = to_string_list(self._available_columns + statistics.post_columns)
            raise ParameterError(
                f"{location or statistics.input_names}: there is no column {absent[0]!r} to use as"
                " a target. "
                + (f"There are {columns.format_column_names(available)}. " if available else "")
                + f"Check {format_parameter('target')}, or give a table of labels with"
                f" {format_parameter('labels')}.",
                parameter="target",
                value=absent[0],
            )
        if not self._frames:
            return None
        cells = pl.concat(self._frames, how="diagonal", rechunk=True)
        authors = cells.select("key", "author").unique("key", keep="first", maintain_order=True)
        keys, cells = authors["key"], _drop_revoked_rows(cells, location)
        names = list(options.targets) or self._exclude_identifiers(cells, location)
        labels = [self._parse_target(name, cells, keys, location) for name in names]
        passthrough = {
            name: collapse_by_author(cells, cells[prefixed].alias(name), keys, location)
            for name in options.passthrough_columns
            if (prefixed := prefix_user_column(name)) in cells
        }
        frame = pl.DataFrame([authors["author"], *labels])
        return LabelIndex(location, keys, frame, passthrough, self._parse_unlisted(cells, keys))

    def _exclude_identifiers(self, cells: pl.DataFrame, location: str) -> list[str]:
        """Return the default targets that do not identify people, and warn about the others."""
        if identifiers := [name for name in self.targets if self._is_identifier(name, cells)]:
            log_warning(
                f"{location}: left out, as they look like contact details, names, ids or free text:"
                f" {', '.join(map(repr, identifiers))}. To learn one of them, list the targets"
                f" with {format_parameter('target')}."
            )
        return [name for name in self.targets if name not in identifiers]

    def _is_identifier(self, name: str, cells: pl.DataFrame) -> bool:
        """Return whether the column `name` of cells identifies people."""
        if name in self._validated_names:
            return False
        values = cells.select("key", prefix_user_column(name)).unique().to_series(1).alias(name)
        missing = to_string_list(self.options.missing)
        return is_identifier_column(drop_unknown_cells(values, missing))

    def _parse_target(
        self, name: str, cells: pl.DataFrame, keys: pl.Series, location: str
    ) -> pl.Series:
        """Return the target's validated label for each of keys."""
        if name == "author":
            raise LookalikeError(f"{location}: 'author' cannot be a target. Rename the column.")
        labels = self._parse_column(name, self.targets[name], cells, keys, location)
        confirmed = map(columns.normalize_column_name, to_string_list(self.options.allow_outliers))
        if (
            name not in self._validated_names
            and columns.normalize_column_name(name) not in confirmed
        ):
            validate_label_values(labels, location)
        return labels

    def _parse_unlisted(self, cells: pl.DataFrame, keys: pl.Series) -> list[pl.Series]:
        """Return the unlisted columns that have one valid label per author, aligned with keys."""
        parsed = []
        for name, kind in self._unlisted.items():
            if name in self.targets or self._is_identifier(name, cells):
                continue
            with suppress(LookalikeError):
                try:
                    parsed.append(self._parse_column(name, kind, cells, keys))
                except ParameterError:  # a few integers, which may be a scale or codes
                    parsed.append(self._parse_column(name, "number", cells, keys))
        return [column for column in parsed if column.count()]

    def _parse_column(
        self, name: str, kind: str | None, cells: pl.DataFrame, keys: pl.Series, location: str = ""
    ) -> pl.Series:
        """Return the parsed value of the column `name` for each of keys."""
        column = cells[prefix_user_column(name)].alias(name)
        missing = to_string_list(self.options.missing)
        values = parse_labels(column, kind, missing, self._decimal_comma, location)
        return collapse_by_author(cells, values, keys, location)

    def _list_default_targets(self, table: Table, author_column: str) -> list[str]:
        """Return the columns that are targets if none is requested: those with no other role."""
        roles = (self.options.text_column, self.options.keep, self.options.person_column)
        used = [author_column, *table.opt_in_targets, *chain(*map(to_string_list, roles))]
        excluded = {"", "unnamed:0", "id", *map(columns.normalize_column_name, used)}
        excluded |= columns.AUTHOR_COLUMN_NAMES | columns.TEXT_COLUMN_NAMES
        return [c for c in table.columns if columns.normalize_column_name(c) not in excluded]

    def _set_kind(self, name: str, kind: str | None, column: pl.Series) -> None:
        """Record a target's kind. If None, a categorical dtype or an earlier call decides."""
        if isinstance(column.dtype, pl.Enum) and kind in (None, ORDINAL_KIND):
            kind = format_ordinal_kind(column.dtype.categories)
        is_categorical = column.dtype == pl.Categorical
        self.targets[name] = kind or ("category" if is_categorical else self.targets.get(name))

    def _add_frame(self, frame: pl.DataFrame, location: str, id_location: str) -> None:
        """Store the rows that have an author, with normalized ids."""
        ids, keys = normalize_author_ids(frame["author"], lambda: id_location)
        self._frames.append(frame.with_columns(author=ids, key=keys).filter(keys != ""))
        self._locations.append(location)


def _drop_revoked_rows(cells: pl.DataFrame, location: str) -> pl.DataFrame:
    """Return cells without the authors who have the code for revoked consent in any column."""
    has_code = pl.any_horizontal(pl.col(pl.String).str.contains(CONSENT_REVOKED_PATTERN))
    revoked_keys = cells.filter(has_code)["key"].unique()
    if len(revoked_keys):
        log_warning(
            f"{location}: {format_count(len(revoked_keys), 'author')} revoked consent"
            " (CONSENT_REVOKED). All their labels are ignored, so they are not trained on."
        )
    return cells.filter(~pl.col("key").is_in(revoked_keys.implode()))
