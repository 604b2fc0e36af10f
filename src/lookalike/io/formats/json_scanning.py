"""Scanning the structure of JSON bytes, which is several times as fast as parsing them."""

from collections.abc import Sequence

import numpy as np

from lookalike.core.jit import JitKernel

_QUOTE, _BACKSLASH, _COLON, _COMMA, _SPACE, _LINE_FEED = b'"\\:, \n'
_OBJECT_START, _OBJECT_END, _ARRAY_START, _ARRAY_END = b"{}[]"


def find_brackets(data: bytes) -> tuple[np.ndarray, np.ndarray]:
    """Return the offsets of the brackets outside strings, and whether each opens a value."""
    values, offsets = np.frombuffer(data, np.uint8), np.empty(len(data), np.int64)
    offsets = offsets[: _write_bracket_offsets(values, offsets)]
    return offsets, np.isin(values[offsets], [_OBJECT_START, _ARRAY_START])


def extract_rows(data: bytes, path: Sequence[str] = ()) -> bytes | None:
    """Return the objects under the keys `path` as a JSON array with one object per line.

    Arrays are flattened at every level. The result is None if there is no such object, or if the
    brackets or quotes of `data` are unbalanced.
    """
    keys = [key.encode(errors="surrogatepass") for key in path]
    output = np.empty(2 * len(data) + 1, np.uint8)
    size = _copy_rows(
        np.frombuffer(data, np.uint8),
        np.frombuffer(b"".join(keys), np.uint8),
        np.cumsum([0, *map(len, keys)]),
        output,
    )
    return b"".join([b"[", output[: size - 2].data, b"]"]) if size > 0 else None


def convert_rows_to_lines(rows: bytes) -> bytes:
    """Return the result of `extract_rows` as JSON Lines."""
    return rows[1:-1].replace(b",\n", b"\n")


@JitKernel
def _write_bracket_offsets(data: np.ndarray, offsets: np.ndarray) -> int:
    """Write the offsets of the brackets outside strings, and return their count."""
    index = count = 0
    while index < len(data):
        if data[index] == _QUOTE:
            index += 1
            while index < len(data) and data[index] != _QUOTE:
                index += 2 if data[index] == _BACKSLASH else 1
        elif data[index] | 0x20 == _OBJECT_START or data[index] | 0x20 == _OBJECT_END:
            offsets[count] = index
            count += 1
        index += 1
    return count


@JitKernel
def _copy_rows(
    data: np.ndarray, keys: np.ndarray, key_offsets: np.ndarray, output: np.ndarray
) -> int:
    """Write each row, a comma and a line feed. Return the byte count; -1 if `data` is invalid."""
    key_count = len(key_offsets) - 1
    # `depth` counts the open objects, and `matched_count` those whose current key is on the path.
    index = size = depth = array_depth = matched_count = row_start = string_start = string_end = 0
    while index < len(data):
        byte = data[index]
        if byte == _OBJECT_START:
            if depth == key_count:
                row_start = index
            depth += 1
        elif byte in (_ARRAY_START, _ARRAY_END):
            array_depth += 1 if byte == _ARRAY_START else -1
        elif not depth:
            if byte > _SPACE and byte != _COMMA:
                return -1
        elif byte == _QUOTE:
            index = string_start = index + 1
            while index < len(data) and data[index] != _QUOTE:
                if data[index] == _LINE_FEED:
                    return -1
                index += 2 if data[index] == _BACKSLASH else 1
            string_end = index
        elif byte == _COLON and depth <= min(key_count, matched_count + 1):
            key_start = key_offsets[depth - 1]
            is_match = string_end - string_start == key_offsets[depth] - key_start
            for offset in range(string_end - string_start if is_match else 0):
                is_match &= data[string_start + offset] == keys[key_start + offset]
            matched_count = depth if is_match else depth - 1
        elif byte == _OBJECT_END:
            depth -= 1
            matched_count = min(matched_count, depth)
            if depth == key_count == matched_count:
                source, target = data[row_start : index + 1], output[size:]
                for offset in range(len(source)):
                    target[offset] = _SPACE if source[offset] == _LINE_FEED else source[offset]
                size += len(source) + 2
                output[size - 2], output[size - 1] = _COMMA, _LINE_FEED
        index += 1
    return -1 if depth or array_depth else size
