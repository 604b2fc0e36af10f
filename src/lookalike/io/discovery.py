"""Finding the input files under directories, and the format of each."""

import os
import re
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path
from typing import Any

from lookalike.core.definitions import defer_pattern
from lookalike.core.errors import LookalikeError
from lookalike.io import columns, private_messages
from lookalike.io.archives import is_archive, is_zip, open_archive
from lookalike.io.formats import blogs
from lookalike.io.formats.base import DirectoryListing, FileSample, ReadRequest
from lookalike.io.formats.registry import find_format, load_reader, parse_format_option
from lookalike.io.options import ReadOptions
from lookalike.io.signatures import reject_binary_file
from lookalike.io.statistics import ReadStatistics
from lookalike.io.streams import (
    COMPRESSION_SUFFIXES,
    check_compression_ratio,
    decode_sample,
    get_content_suffix,
    read_head,
    translate_read_errors,
)
from lookalike.io.virtual_paths import VirtualPath, list_zip_members

# (format name, path) pairs
Inputs = list[tuple[str, Path]]

_DATA_SUFFIXES = (
    *(".csv", ".tsv", ".tab", ".xlsx", ".xlsm", ".xls", ".parquet", ".pq"),
    *(".sav", ".zsav", ".dta"),
    *(".json", ".jsonl", ".ndjson", ".zip", ".tar", ".tgz", ".txt"),
)
_REDDIT_DUMP_NAME = defer_pattern(r"R[CS]_[0-9]{4}|.*_(comments|submissions)$")
_IGNORED_NAME = defer_pattern(
    r"(?i)\.|~\$|(__macosx|_success|thumbs\.db|desktop\.ini)$"
    r"|(read[ _]?me|licen[cs]e)(\.(txt|md|html?))?$"
)
_PLAIN_HEADER = defer_pattern(r'([A-Za-z0-9_ ,;\t"]+)[\r\n]')
_MAX_DEPTH = 50
_TABLE_FORMATS = ("delimited", "json", "excel", "parquet", "spss", "stata")
_CHAT_FORMATS = ("slack", "telegram", "whatsapp")
_ZIPPED_DIRECTORY = "zip"
_OFFICE_MEMBER = defer_pattern(r"\[Content_Types\]\.xml|mimetype|\.(xls[xm]|docx|pptx)")


def detect_format(path: Path, options: ReadOptions, is_named: bool = True) -> str:
    """Return a file's format: a registry name, or "zip". An archive ignores `options.format`."""
    if not path.is_file():
        raise LookalikeError(f"{path} is not a regular file. Name a file, a directory or a pipe.")
    requested_format = parse_format_option(options.format)
    if blogs.FILE_NAME.fullmatch(path.name):
        return requested_format or "blogs"
    # A study may have a text file per post, and their number multiplies the cost of detection.
    is_document = path.suffix == ".txt" and not is_named
    if is_archive(head := read_head(path, 4096) if is_document else read_head(path)):
        return _detect_archive_format(path, is_zip(head))
    sample = FileSample(path, get_content_suffix(path), head, decode_sample(head), options)
    name = requested_format or _detect_content_format(sample)
    if name in (None, "delimited", "json", "text_files"):
        reject_binary_file(head, path, options.encoding)
    return name or "delimited"


def _detect_content_format(sample: FileSample) -> str | None:
    """Return the first format whose reader recognizes the file, or None."""
    # The usual input needs none of the other readers' modules.
    if sample.suffix in (".csv", ".tsv") and (header := _PLAIN_HEADER.match(sample.text)):
        names = set(map(columns.normalize_column_name, re.split(r'[,;\t"]', header[1])))
        if names & columns.AUTHOR_COLUMN_NAMES and names & columns.TEXT_COLUMN_NAMES:
            return "delimited"
    return find_format("file", lambda reader: reader.is_matching_file(sample))


def _detect_archive_format(path: Path, is_zip_file: bool) -> str:
    """Return the format of a workbook or a tar, or "zip" for a zip that is read as a directory."""
    root_names = [entry.name for entry in VirtualPath(path).iterdir()] if is_zip_file else []
    if is_zip_file and not any(map(_OFFICE_MEMBER.fullmatch, [path.suffix, *root_names])):
        return _ZIPPED_DIRECTORY
    with open_archive(path) as archive:
        if name := find_format("archive", lambda reader: reader.is_matching_archive(archive)):
            return name
    if is_zip_file:
        raise LookalikeError(
            f"{path} is an office document, not a workbook. "
            "Save its content as CSV, xlsx or plain text."
        )
    raise LookalikeError(f"{path} is a tar archive. Extract it, or use a zip instead.")


def _detect_export(listing: DirectoryListing) -> str | None:
    """Return the format of the export whose root is the listed directory, if there is one."""
    return find_format("archive", lambda reader: reader.is_matching_directory(listing))


class InputFinder:
    """A search for inputs, which skips the file that `options.labels` names.

    Attributes:
        named_paths: The files that the user named, as opposed to a directory or a glob.
    """

    def __init__(self, options: ReadOptions, statistics: ReadStatistics) -> None:
        self.options, self.statistics = options, statistics
        self.named_paths: set[Path] = set()
        self._labels_stat: os.stat_result | None = None
        if isinstance(options.labels, str | os.PathLike):
            with suppress(OSError, ValueError, RuntimeError):
                self._labels_stat = Path(options.labels).expanduser().stat()

    def is_labels_file(self, path: Path) -> bool:
        """Return whether `path` is the same file as `options.labels`."""
        stat = self._labels_stat
        return bool(stat and path.is_file() and os.path.samestat(stat, path.stat()))

    def _is_candidate(self, path: Path) -> bool:
        """Return whether `path` is neither the labels file nor a hidden or auxiliary file."""
        return not _IGNORED_NAME.match(path.name) and not self.is_labels_file(path)

    def find_inputs(self, paths: list[Path], is_only_input: bool) -> Inputs:
        """Return the inputs in or under `paths`. If `is_only_input`, no file name is ignored."""
        if len(paths) == 1:
            self.named_paths.add(paths[0])
        else:
            directories = list(dict.fromkeys(path.parent for path in paths))
            if len(directories) > 1:  # The user has not named these.
                public_directories = set(self._remove_private_paths(directories))
                paths = [path for path in paths if path.parent in public_directories]
            paths = self._remove_private_paths(paths)
        inputs = []
        for path in paths:
            if path.is_dir():
                if len(paths) == 1 or self._is_candidate(path):
                    inputs += self._scan_directory(path)
            elif is_only_input or not _IGNORED_NAME.match(path.name):
                inputs += self._resolve_file(path, is_only_input)
        return self._remove_chats(inputs, paths[0] if len(paths) == 1 else None)

    def _remove_private_paths(self, paths: list[Path]) -> list[Path]:
        """Return `paths` without the tables and directories that are named as private messages."""
        private_paths = [
            path
            for path in paths
            if private_messages.has_private_name(path)
            and (path.is_dir() or get_content_suffix(path) in _DATA_SUFFIXES)
            and get_content_suffix(path) != ".txt"
        ]
        private_messages.report_private_inputs(private_paths, self.statistics)
        return [path for path in paths if path not in private_paths]

    def _remove_chats(self, inputs: Inputs, root: Path | None) -> Inputs:
        """Return `inputs` without chats, unless those are all the texts under `root`."""

        def is_chat(name: str, path: Path) -> bool:
            has_chat_name = private_messages.has_chat_name
            is_in_chats = root not in (None, path, path.parent) and has_chat_name(path.parent)
            is_table = name in _TABLE_FORMATS
            return name in _CHAT_FORMATS or is_in_chats or (is_table and has_chat_name(path))

        chats = {path: None for name, path in inputs if is_chat(name, path)}
        others = [(name, path) for name, path in inputs if path not in chats]
        if not chats or not any(self._has_texts(*entry) for entry in others):
            return inputs
        private_messages.report_private_inputs(list(chats), self.statistics)
        return others

    def _has_texts(self, format_name: str, path: Path) -> bool:
        """Return whether an input is anything but a table without a text column."""
        open_table = load_reader(format_name).open_table
        if not open_table or format_name in ("json", "text_files"):
            return True
        table = open_table(ReadRequest([path], self.options, ReadStatistics()))
        return bool(columns.find_text_indices(table.columns, self.options))

    def _scan_zip(self, path: Path, ancestors: tuple[Path, ...] = ()) -> Inputs:
        """Return the inputs in a zip. The zip itself stands for an export that is all it holds."""
        root = VirtualPath(path)
        outermost = next((parent for parent in ancestors if parent.is_file()), path)
        members = list_zip_members(root)
        check_compression_ratio(path, outermost.stat().st_size, sum(members.values()))
        names = [name for name in members if not _IGNORED_NAME.match(name.rpartition("/")[2])]
        if path in self.named_paths and len(names) == 1 and "/" not in names[0]:
            member = root / names[0]  # a compressed file, rather than a directory
            if not _detect_export(DirectoryListing(root, [member], [])):
                self.named_paths.add(member)
                return self._resolve_file(member, is_only_input=True)
        entries = list(filter(self._is_candidate, root.iterdir()))
        if (
            len(entries) == 1
            and entries[0].is_dir()
            and not _detect_export(DirectoryListing(root, [], entries))
        ):
            inputs = self._scan_directory(entries[0], (*ancestors, root))  # the zipped directory
        else:
            inputs = self._scan_directory(root, ancestors)
        if len(inputs) == 1 and (inputs[0][1] == root or inputs[0][1].is_dir()):
            return [(inputs[0][0], path)]
        return inputs

    def _resolve_file(self, path: Path, is_only_input: bool) -> Inputs:
        """Return the input that a named file stands for: itself, its export's directory or none."""
        # A shell expands `export/*.csv` to the private messages too.
        if not is_only_input and path.suffix.lower() == ".csv":
            from lookalike.io.formats import reddit_export

            if reddit_export.is_export_file(path.with_name("comments.csv")):
                return [("reddit_export", path.parent)]
        format_name = detect_format(path, self.options)
        if format_name == _ZIPPED_DIRECTORY:
            return self._scan_zip(path)
        if format_name == "text_files" and self.is_labels_file(path):
            return []
        if format_name == "json":
            from lookalike.io.formats import convokit

            if convokit.UTTERANCES_FILE.fullmatch(path.name):
                return [("convokit", path.parent)]
        if format_name == "x_archive" and path.suffix.lower() == ".js":
            from lookalike.io.formats import x_archive

            if x_archive.TWEETS_FILE.fullmatch(path.name):
                return [("x_archive", path.parent)]
            if is_only_input:
                raise LookalikeError(
                    f"{path} is part of an X archive, but not tweets.js. "
                    "Give the archive's zip or directory."
                )
            return []
        return [(format_name, path)] if is_only_input or format_name != "pan_truth" else []

    def _scan_directory(self, directory: Path, ancestors: tuple[Path, ...] = ()) -> Inputs:
        """Return the inputs under `directory`, recursively and in sorted order."""
        with translate_read_errors(directory):
            if directory.resolve() in ancestors or len(ancestors) > _MAX_DEPTH:
                self.statistics.record_skipped("directories that contain themselves")
                return []
            listing = DirectoryListing(directory, [], [])
            is_virtual = isinstance(directory, VirtualPath)
            entries: Iterable[Any] = directory.iterdir() if is_virtual else os.scandir(directory)
            for entry in sorted(entries, key=lambda entry: entry.name):
                if self._is_candidate(path := directory / entry.name):
                    (listing.subdirectories if entry.is_dir() else listing.files).append(path)
            if name := _detect_export(listing):
                return [(name, directory)]
        ancestors = (*ancestors, directory.resolve())
        inputs = self._classify_files(self._remove_private_paths(listing.files), ancestors)
        has_text_files = any(name == "text_files" for name, _ in inputs)
        for subdirectory in self._remove_private_paths(listing.subdirectories):
            nested_inputs = self._scan_directory(subdirectory, ancestors)
            if not nested_inputs:
                self.statistics.record_skipped("directories with nothing to read")
            for name, path in nested_inputs:
                if name == "text_directories" or (name == "text_files" and has_text_files):
                    raise LookalikeError(
                        f"{directory} has text files at more than one level, or too deep, so it is "
                        f"unclear who wrote {path}. Give a directory of either AUTHOR.txt files or "
                        "AUTHOR/DOCUMENT.txt subdirectories."
                    )
                inputs.append(("text_directories" if name == "text_files" else name, path))
        return inputs

    def _classify_files(self, files: list[Path], ancestors: tuple[Path, ...]) -> Inputs:
        """Return the inputs among the files of one directory, and count the others as skipped."""
        inputs, other_files = [], []
        for path in files:
            if path.suffix.lower() == ".xml":
                inputs.append(("blogs" if blogs.FILE_NAME.fullmatch(path.name) else "pan", path))
            else:
                other_files.append(path)
        # The other files of an XML corpus are labels and documentation, not posts.
        is_xml_corpus = len(inputs) > len(other_files) or any(
            path.name.lower() == "truth.txt" for path in other_files
        )
        for path in other_files:
            suffix = get_content_suffix(path)
            is_data = suffix in _DATA_SUFFIXES or path.suffix.lower() in COMPRESSION_SUFFIXES
            is_dump = not suffix and _REDDIT_DUMP_NAME.match(path.stem)
            if (is_data or is_dump or self.options.format) and not (inputs and is_xml_corpus):
                if (format_name := detect_format(path, self.options, False)) == _ZIPPED_DIRECTORY:
                    inputs += self._scan_zip(path, ancestors)
                elif format_name != "pan_truth":
                    inputs.append((format_name, path))
            elif path.name.lower() != "truth.txt":
                self.statistics.record_skipped(f"{suffix or 'other'} files")
        return inputs
