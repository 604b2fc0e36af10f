"""A zip container for nested JSON values and arrays. Every member is `.json` or `.npy`."""

import io
import json
import math
import re
import zipfile
from collections.abc import Mapping
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

import numpy as np

from lookalike.core.errors import LookalikeError
from lookalike.core.events import format_parameter
from lookalike.core.parallel import get_thread_count

MAX_ARRAY_BYTES = 2_000_000_000
MAX_JSON_BYTES = 64_000_000
_ARRAY_KEY = "$array"
_ARRAY_REFERENCE = re.compile(rb'"\$array"\s*:\s*"([^"]*)"')
_NPY_HEADER_BYTES = 128


def write_archive(path: Path, documents: Mapping[str, Any]) -> None:
    """Write each document as `NAME.json`, and each array in it as `arrays/N.npy`."""
    arrays: list[np.ndarray] = []

    def encode_array(value: np.ndarray | np.generic) -> Any:
        if isinstance(value, np.generic):
            return value.item()
        arrays.append(value)
        return {_ARRAY_KEY: f"arrays/{len(arrays) - 1}.npy"}

    with zipfile.ZipFile(path, "w") as archive:

        def write_member(name: str, content: bytes) -> None:
            # A ZipInfo has a fixed timestamp, so equal models give identical files.
            archive.writestr(zipfile.ZipInfo(name), content, zipfile.ZIP_DEFLATED, compresslevel=1)

        for name, document in documents.items():
            text = json.dumps(document, default=encode_array, ensure_ascii=False).encode()
            _check_save_size(len(text), MAX_JSON_BYTES)
            _check_save_size(sum(a.nbytes + _NPY_HEADER_BYTES for a in arrays), MAX_ARRAY_BYTES)
            write_member(f"{name}.json", text)
        for index, array in enumerate(arrays):
            np.save(buffer := io.BytesIO(), np.ascontiguousarray(array), allow_pickle=False)
            write_member(f"arrays/{index}.npy", buffer.getvalue())


def _check_save_size(byte_count: int, limit: int) -> None:
    """Raise LookalikeError if `read_document` would reject `byte_count` bytes."""
    if byte_count > limit:
        raise LookalikeError(
            f"The model is too large to save: a part of it takes {byte_count // 10**6:,} MB, and"
            f" the limit is {limit // 10**6:,} MB. Train it on fewer targets, or with fewer trees"
            f" or {format_parameter('lookalike', False)}."
        )


def read_document(archive: zipfile.ZipFile, name: str) -> Any:
    """Return the document `name`, with its array references replaced by read-only arrays."""
    member = archive.getinfo(f"{name}.json")
    _check_read_size(archive, member.filename, member.file_size, MAX_JSON_BYTES)
    text = _read_member(archive, member)
    # The references are found before the text is parsed, so that threads decompress the arrays.
    members = [archive.getinfo(path.decode()) for path in _ARRAY_REFERENCE.findall(text)]
    _check_read_size(archive, "arrays", sum(m.file_size for m in members), MAX_ARRAY_BYTES)
    with ThreadPoolExecutor(get_thread_count()) as pool:
        contents = {each.filename: pool.submit(_read_member, archive, each) for each in members}

        def decode_array(value: dict[str, Any]) -> Any:
            path = value.get(_ARRAY_KEY)
            return _parse_npy(contents[path].result()) if isinstance(path, str) else value

        return json.loads(text, object_hook=decode_array)


def _check_read_size(archive: zipfile.ZipFile, part: str, byte_count: int, limit: int) -> None:
    """Raise LookalikeError if `byte_count`, the size of a `part` of `archive`, exceeds `limit`."""
    if byte_count > limit:
        raise LookalikeError(
            f"{archive.filename}: its {part} would decompress to {byte_count // 10**6:,} MB,"
            f" and the limit is {limit // 10**6:,} MB. Check that this is a model file."
        )


def _read_member(archive: zipfile.ZipFile, member: zipfile.ZipInfo) -> bytes:
    """Return the decompressed content of `member`."""
    with archive.open(member) as stream:
        return stream.read(member.file_size + 1)  # bounded, in case file_size is wrong


def _parse_npy(content: bytes) -> np.ndarray:
    """Return the array in `content`. Unlike `np.load`, never allocate what the header claims."""
    stream = io.BytesIO(content)
    np.lib.format.read_magic(stream)
    shape, fortran_order, dtype = np.lib.format.read_array_header_1_0(stream)
    if dtype.kind not in "biuf" or fortran_order:
        raise ValueError(f"array must be numeric and in C order, got {dtype=}, {fortran_order=}")
    return np.frombuffer(content, dtype, math.prod(shape), stream.tell()).reshape(shape)
