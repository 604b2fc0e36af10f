"""Selection of the author, text and other columns of a table by name.

In every function, `location` names the table in error messages.
"""

import os
import re
from collections.abc import Container, Iterable, Sequence
from functools import lru_cache

from lookalike.core.definitions import defer_pattern
from lookalike.core.errors import LookalikeError, ParameterError
from lookalike.core.events import format_parameter
from lookalike.core.formatting import format_truncated_list
from lookalike.io.author_ids import normalize_unicode
from lookalike.io.options import ReadOptions, to_string_list

AUTHOR_COLUMN_NAMES = {"author", "authorid", "user", "userid", "username", "screenname"}
AUTHOR_COLUMN_NAMES |= {"speaker", "participant", "participantid", "responseid"}
TEXT_COLUMN_NAMES = {"text", "fulltext", "body", "content", "message", "post", "tweet", "essay"}
MAX_HEADER_SCORE = 2
# Used only if no column is in AUTHOR_COLUMN_NAMES.
_FALLBACK_AUTHOR_PATTERN = defer_pattern(
    r"(author|user|speaker|participant|respondent|writer|account|person|subject(?=.))"
    r"\.?(id|idstr|code|name|username|screenname|handle)?|handle"
)
_MAX_NAME_LENGTH, _MAX_NAME_END_LENGTH = 60, 30
_MAX_LISTED_COLUMNS = 200
_MAX_HEADER_CELL_LENGTH = 40  # of a cell that is compared with the usual names
_DATA_CELL = defer_pattern(r"(?![QVXqvx])[A-Za-z_]{0,5}[0-9][0-9 .:/-]*")


class NoTextColumnError(LookalikeError):
    """A table has no text column, so it holds something other than posts, such as labels."""


@lru_cache(maxsize=4096)
def normalize_column_name(name: str) -> str:
    """Return the name without case, spaces, `_`, `-` and a deduplication suffix such as `(2)`."""
    return re.sub(r"(^| )\(\d+\)$|[ _-]", "", normalize_unicode(name)).casefold()


def deduplicate_column_names(header: Iterable[str | None]) -> list[str]:
    """Strip header cells, and append the 1-based column number to blank or repeated ones."""
    names: dict[str, None] = {}
    for number, cell in enumerate(header, 1):
        name = (cell or "").strip()
        while not name or name in names:
            name += f" ({number})"
        names[name] = None
    return list(names)


def score_header(cells: Sequence[str], options: ReadOptions) -> int:
    """Return 0 to 2: one point if a cell names an author column, one for a text column."""
    text_names = _normalize_requested(options.text_column) if options.text_column else set()
    names = {normalize_column_name(c) for c in cells if len(c) < _MAX_HEADER_CELL_LENGTH}
    has_text = bool(names & TEXT_COLUMN_NAMES) or bool(
        text_names and _find_indices(cells, text_names)
    )
    has_author = any(map(_is_author_name, names)) or bool(
        options.author_column and find_author_indices(cells, options)
    )
    return has_author + has_text


def _is_author_name(name: str) -> bool:
    """Return whether a normalized column name is a usual one for the author."""
    return (
        name in AUTHOR_COLUMN_NAMES
        or name == "id"
        or bool(_FALLBACK_AUTHOR_PATTERN.fullmatch(name))
    )


def _normalize_requested(option: str | Sequence[str] | None) -> set[str]:
    """Return the normalized column names in an option, without column numbers."""
    return {normalize_column_name(name) for name in to_string_list(option) if not name.isdecimal()}


def find_text_indices(cells: Sequence[str], options: ReadOptions) -> set[int]:
    """Return the indices of the cells that name a requested text column, or else a usual one."""
    return _find_indices(cells, _normalize_requested(options.text_column) or TEXT_COLUMN_NAMES)


def find_author_indices(cells: Sequence[str], options: ReadOptions) -> set[int]:
    """Return the indices of the cells that could name an author column."""
    names = (normalize_column_name(c) for c in cells if len(c) < _MAX_HEADER_CELL_LENGTH)
    requested = _normalize_requested(options.author_column)
    return _find_indices(cells, {"id", *filter(_is_author_name, names), *requested})


def _find_indices(cells: Sequence[str], names: set[str]) -> set[int]:
    """Return the indices of the cells whose normalized form is in names. Skip long cells."""
    limit = max(2 * max(map(len, names)) + 10, _MAX_HEADER_CELL_LENGTH)
    return {i for i, c in enumerate(cells) if len(c) < limit and normalize_column_name(c) in names}


def _filter_columns(columns: Sequence[str], names: Container[str]) -> list[str]:
    """Return the columns whose normalized name is in names."""
    return [column for column in columns if normalize_column_name(column) in names]


def find_column(name: str, columns: Sequence[str], location: str) -> str | None:
    """Return the column that equals name, exactly or after normalization; None if none does."""
    if name in columns:
        return name
    matches = _filter_columns(columns, {normalize_column_name(name)})
    if len(matches) > 1:
        names = format_column_names(matches)
        raise LookalikeError(f"{location}: {name!r} could be {names}. Spell it exactly.")
    return matches[0] if matches else None


def require_column(name: str, columns: Sequence[str], location: str, parameter: str) -> str:
    """Return the column with this name or else this 1-based number, or raise ParameterError."""
    if (column := find_column(name, columns, location)) is not None:
        return column
    if column := {str(number): c for number, c in enumerate(columns, 1)}.get(name):
        return column
    listing = format_numbered_columns(columns)
    cause = f"{location}: there is no column {name!r}. The columns are {listing}"
    raise ParameterError(cause, parameter=parameter, value=name, expected="a name or a number")


def find_requested_columns(
    columns: Sequence[str], location: str, options: ReadOptions
) -> dict[str, str]:
    """Map each requested target and passthrough name to its column, if the table has one."""
    names = [*options.targets, *options.passthrough_columns]
    matches = {name: column for name in names if (column := find_column(name, columns, location))}
    for column in matches.values():
        if any(other == f"{column} ({number})" for number, other in enumerate(columns, 1)):
            raise LookalikeError(f"{location}: two columns are named {column!r}. Rename one.")
    return matches


def find_author_column(
    columns: Sequence[str], location: str, preferred: Iterable[str] = (), has_posts: bool = False
) -> str:
    """Return the first preferred column that exists, else the only one named like an author."""
    for name in preferred:
        if column := find_column(name, columns, location):
            return column
    ids = _filter_columns(columns, {"id"})
    fallbacks = [c for c in columns if _FALLBACK_AUTHOR_PATTERN.fullmatch(normalize_column_name(c))]
    # In a table of posts, `id` beside `Author Name` is ambiguous: it may identify the post.
    fallbacks = ids + fallbacks if has_posts else ids or fallbacks
    matches = _filter_columns(columns, AUTHOR_COLUMN_NAMES) or fallbacks
    if len(matches) == 1:
        return matches[0]
    label_hint = "Name the column of ids 'author', or as it is in the table of posts."
    hint = format_column_hint() if has_posts else label_hint
    raise LookalikeError(f"{_format_ambiguity(location, 'author', matches, columns)} {hint}")


def find_text_columns(columns: Sequence[str], location: str, options: ReadOptions) -> list[str]:
    """Return the columns in options.text_column, else the only one named like a text."""
    if names := to_string_list(options.text_column):
        return to_string_list(require_column(n, columns, location, "text_column") for n in names)
    matches = _filter_columns(columns, TEXT_COLUMN_NAMES)
    if len(matches) == 1:
        return matches
    message = f"{_format_ambiguity(location, 'text', matches, columns)} {format_column_hint()}"
    raise LookalikeError(message) if matches else NoTextColumnError(message)


def format_column_names(columns: Iterable[str]) -> str:
    """Return a list of the non-blank column names, with long ones shortened."""
    return format_truncated_list(filter(None, _shorten_names(list(columns))), max_items=40)


def format_numbered_columns(columns: Sequence[str]) -> str:
    """Return a list of the non-blank column names, each after its 1-based number."""
    names = (f"{n} {name}" for n, name in enumerate(_shorten_names(columns), 1) if name)
    return format_truncated_list(names, _MAX_LISTED_COLUMNS)


def _shorten_names(columns: Sequence[str]) -> list[str]:
    """Return each name quoted: its start and, if another starts the same, the part that differs."""
    names = [" ".join(column.split()) for column in columns]
    if len(names) > 1 and _DATA_CELL.fullmatch(names[0]):  # There is no header, so these are posts.
        return [name and (repr(name) if name.count(" ") < 4 else "(a text)") for name in names]
    ordered = sorted(set(names))
    shortened = {}
    for index, name in enumerate(ordered):
        neighbors = ordered[max(index - 1, 0) : index] + ordered[index + 1 : index + 2]
        shared = max((len(os.path.commonprefix([name, n])) for n in neighbors), default=0)  # noqa: RUF071
        text = name
        if shared > _MAX_NAME_LENGTH - _MAX_NAME_END_LENGTH and len(name) > _MAX_NAME_LENGTH:
            word_start = max(name.rfind(" ", 0, shared) + 1, shared - 10)
            text = f"{name[: min(_MAX_NAME_END_LENGTH - 10, word_start)]}...{name[word_start:]}"
        shortened[name] = text if len(text) <= _MAX_NAME_LENGTH else f"{text[:_MAX_NAME_LENGTH]}..."
    return [name and repr(shortened[name]) for name in names]


def format_column_hint() -> str:
    """Return the sentence that tells the user how to select the author and text columns."""
    parameters = " and ".join(map(format_parameter, ("author_column", "text_column")))
    return f"Choose with {parameters}, by name or by number."


def _format_ambiguity(location: str, role: str, matches: list[str], columns: Sequence[str]) -> str:
    """Return the message for zero or several columns that match a role."""
    cause = f"{format_column_names(matches)} each look" if matches else "no column looks"
    return (
        f"{location}: {cause} like the {role}. The columns are {format_numbered_columns(columns)}."
    )
