"""PAN's prediction format: one XML file per author, with one empty `author` element."""

import hashlib
import os
import re
import shutil
import unicodedata
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from urllib.parse import quote

import numpy as np
import polars as pl

from lookalike.core.errors import LookalikeError, ParameterError
from lookalike.core.events import log_warning
from lookalike.core.files import convert_write_errors, validate_writable_path
from lookalike.core.formatting import format_count
from lookalike.io.age_groups import PAN_2015_AGE_GROUPS, PAN_AGE_GROUPS, bin_ages
from lookalike.io.formats.pan_truth import GENDERS, TRAITS
from lookalike.io.formats.xml_files import parse_xml
from lookalike.io.streams import read_file_bytes

_MAX_FILE_NAME_BYTES = 200
# The values of `type` in PAN 2019 to 2022, and the name of their target in a truth file.
_TYPE_TARGETS = {"bot": "bot", "human": "bot"} | dict.fromkeys(("0", "1", "I", "NI"), "label")
_TYPE_VALUES = {value.lower(): value for value in _TYPE_TARGETS}
_TYPE_TARGET_NAMES = ("bot", "label", "type")


def validate_pan_directory(directory: str | os.PathLike[str]) -> None:
    """Raise LookalikeError if directory is not writable, is a file, or holds a corpus."""
    path = Path(directory).expanduser()
    with convert_write_errors(directory):
        if not path.exists():
            validate_writable_path(path)
        elif not path.is_dir():
            raise ParameterError(f"{directory} is a file", parameter="pan", expected="a directory")
        elif any(file.is_dir() or b"<document" in file.read_bytes() for file in _list_xml(path)):
            cause = f"{directory} holds a corpus, which the predictions would overwrite"
            raise ParameterError(cause, parameter="pan", expected="another directory")


def write_pan_predictions(
    profiles: pl.DataFrame,
    directory: str | os.PathLike[str],
    get_defaults: Callable[[str | None], Mapping[str, str | float]],
) -> None:
    """Write one file per author, or none on failure.

    `get_defaults` takes a language, and returns the targets of its model, each with the value
    for authors without a prediction.
    """
    from lxml import etree

    validate_pan_directory(directory)
    path = Path(directory).expanduser()
    used_names: set[str] = set()
    with convert_write_errors(directory), _stage_directory(path) as staging:
        for row in _generate_attributes(profiles, get_defaults):
            try:
                element = etree.Element("author", row)
            except ValueError:
                raise LookalikeError(
                    f"The prediction for {row['id']!r} has a control character, which XML cannot "
                    "hold. Remove it from the id or the label."
                ) from None
            content = etree.tostring(element, encoding="utf-8") + b"\n"
            (staging / _make_file_name(row["id"], used_names)).write_bytes(content)
    if (old_count := len(_list_xml(path)) - len(profiles)) > 0:
        log_warning(f"{directory} also holds {format_count(old_count, 'prediction')} from before.")


def read_pan_predictions(paths: Iterable[Path]) -> pl.DataFrame:
    """Return `author`, `language` and one String column per target, with one row per file."""
    rows = []
    for path in paths:
        root = parse_xml(read_file_bytes(path), path)
        if root.tag != "author" or len(root) or not root.get("id"):
            raise LookalikeError(
                f'{path} is not a PAN prediction, such as <author id="1" gender="female"/>. '
                "Give the directory of PAN XML files that predict wrote."
            )
        row = {name: value for name, value in root.items() if name != "type"}
        if value := _TYPE_VALUES.get(root.get("type", "").strip().lower()):
            row = dict.fromkeys((_TYPE_TARGETS[value], "type"), value) | row
        row |= {name: row[name].lower() for name in ("gender", "age_group") if name in row}
        rows.append(row | {"author": row["id"], "language": row.get("lang")})
    schema = dict.fromkeys(["author", *(name for row in rows for name in row)], pl.String)
    return pl.DataFrame(rows, schema).drop("id", "lang", strict=False)


def _list_xml(directory: Path) -> list[Path]:
    """Return the entries of a directory that have the suffix `.xml`, in any case."""
    return [path for path in directory.iterdir() if path.suffix.lower() == ".xml"]


def _generate_attributes(
    profiles: pl.DataFrame, get_defaults: Callable[[str | None], Mapping[str, str | float]]
) -> Iterator[dict[str, str]]:
    """Yield each author's XML attributes, with the targets of their own language's model."""
    if "language" not in profiles:
        profiles = profiles.with_columns(language=pl.lit(None, pl.String))
    for group in profiles.partition_by("language"):
        attributes = _build_attributes(group, get_defaults(group["language"][0]))
        for row in pl.DataFrame(attributes).iter_rows(named=True):
            yield row | {"gender": "bot"} if row["type"] == "bot" and "gender" in row else row


def _is_type_target(target: str, values: list, target_count: int) -> bool:
    """Return whether a target with these predicted values belongs in the attribute `type`."""
    classes = {value.lower() if isinstance(value, str) else None for value in values}
    if classes <= {"bot", "human"}:
        return True
    is_candidate = target.lower() in _TYPE_TARGET_NAMES or target_count == 1
    return is_candidate and classes <= _TYPE_VALUES.keys()


def _build_attributes(
    profiles: pl.DataFrame, defaults: Mapping[str, str | float]
) -> dict[str, list[str]]:
    """Return each XML attribute's value for every author."""

    def get_values(name: str, default: str | float) -> list:
        values = profiles[name].to_list() if name in profiles else [None] * len(profiles)
        return [default if value is None else value for value in values]

    attributes = {
        "id": profiles["author"].to_list(),
        "type": ["not relevant"] * len(profiles),
        "lang": get_values("language", "xx"),
    }
    for target, default in defaults.items():
        values = get_values(target, default)
        if _is_type_target(target, values, len(defaults)):
            attributes["type"] = [_TYPE_VALUES[value.lower()] for value in values]
            if target.lower() in (_TYPE_TARGETS[attributes["type"][0]], "type"):
                continue  # `read_pan_predictions` restores this name.
        name = target.lower() if target.lower() in ("gender", "age", *TRAITS) else target
        if name == "gender":
            values = [GENDERS.get(str(value).lower(), value) for value in values]
        elif name == "age" and "age_group" not in defaults:
            name = "age_group"
            if not isinstance(default, str):
                # PAN 2015 is the only edition with traits.
                groups = PAN_2015_AGE_GROUPS if TRAITS[0] in defaults else PAN_AGE_GROUPS
                values = bin_ages(np.array(values), groups, clip_to_youngest=True).to_list()
        name = re.sub(r"[^A-Za-z0-9_.-]|^(?=[0-9.-]|xml)", "_", name)
        while name in attributes:
            name += "_"
        attributes[name] = [
            value if isinstance(value, str) else f"{value:.6f}".rstrip("0").rstrip(".")
            for value in values
        ]
    return attributes


def _make_file_name(author: str, used_names: set[str]) -> str:
    """Return a name that cannot escape its directory, and is unique even if case is ignored."""
    name = re.sub(r"[^\w @+=,.-]", lambda match: quote(match[0], safe=""), author)
    name = re.sub(r"^\.", "%2E", name)
    key = unicodedata.normalize("NFC", name).casefold()
    if key in used_names or len(name.encode()) > _MAX_FILE_NAME_BYTES:
        name = f"{name[:40]}~{hashlib.sha256(author.encode()).hexdigest()[:16]}"
    used_names.add(key)
    return f"{name}.xml"


@contextmanager
def _stage_directory(directory: Path) -> Iterator[Path]:
    """Yield an empty directory whose files move into `directory` if the block succeeds."""
    exists = directory.exists()
    staging = (directory if exists else directory.parent) / f".partial-{os.urandom(6).hex()}"
    try:
        staging.mkdir()
        yield staging
        if exists:
            files = list(staging.iterdir())
            for file in files:
                validate_writable_path(directory / file.name)
            for file in files:
                file.replace(directory / file.name)
        else:
            staging.rename(directory)
    finally:
        shutil.rmtree(staging, ignore_errors=True)
