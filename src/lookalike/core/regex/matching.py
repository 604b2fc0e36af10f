"""Searches of packed strings with cached automata."""

import threading
from functools import cache
from pathlib import Path
from typing import NamedTuple

import numpy as np
import polars as pl

from lookalike.core.cache import compute_file_digest, load_cached_array
from lookalike.core.jit import JitKernel
from lookalike.core.strings import PADDING, PackedStrings

_TEXT_START_INDEX = 256
_BUILD_LOCK = threading.Lock()


class _Automaton(NamedTuple):
    """The fields of `dfa.build_dfa`."""

    symbols: np.ndarray
    transitions: np.ndarray
    start_states: np.ndarray


def match_patterns(strings: PackedStrings, patterns: tuple[str, ...]) -> np.ndarray:
    """Return one uint32 per string, whose bit i is set if it contains a match of `patterns[i]`."""
    match_bits = np.empty(len(strings), dtype=np.uint32)
    arguments = strings.data, strings.bounds, *_load_automaton(patterns, False), match_bits
    _match_patterns(*arguments)
    return match_bits


def find_matches(strings: PackedStrings, pattern: str) -> tuple[PackedStrings, np.ndarray]:
    """Return all nonempty matches, in the buffer of `strings`, and each string's offset in them."""
    # The buffers have their worst-case size: pages that are never written use no memory.
    bounds = np.empty((strings.byte_count, 2), dtype=np.uint32)
    offsets = np.zeros(len(strings) + 1, dtype=np.int32)
    count = _find_matches(
        *(strings.data, strings.bounds, *_load_automaton((pattern,), True)),
        *(np.zeros(strings.max_byte_count, dtype=np.int64), bounds, offsets),
    )
    return PackedStrings(strings.data, bounds[:count]), offsets


def replace_matches(strings: PackedStrings, pattern: str, replacement: str) -> PackedStrings:
    """Return `strings` with the literal `replacement` for every nonempty match of `pattern`.

    Without any match, the result is the same object.
    """
    matches, offsets = find_matches(strings, pattern)
    if not len(matches):
        return strings
    inserted = np.frombuffer(replacement.encode(), np.uint8)
    data = np.empty(strings.byte_count + len(matches) * len(inserted) + len(PADDING), np.uint8)
    bounds = np.empty_like(strings.bounds)
    arguments = strings.data, strings.bounds, matches.bounds, offsets, inserted, data, bounds
    size = _replace_spans(*arguments)
    return PackedStrings(data[: size + len(PADDING)], bounds)


@cache
def _load_automaton(patterns: tuple[str, ...], is_anchored: bool) -> _Automaton:
    """Return the result of `build_dfa`, from the disk cache if possible."""

    def build_automaton() -> np.ndarray:
        from lookalike.core.regex.dfa import build_dfa

        return build_dfa(patterns, is_anchored)

    sources = [compute_file_digest(Path(__file__).with_name(name)) for name in ("nfa.py", "dfa.py")]
    with _BUILD_LOCK:
        key = patterns, is_anchored, pl.__version__.split(".")[:2], sources
        record = load_cached_array("automaton", key, build_automaton)
    return _Automaton(*(record[name] for name in _Automaton._fields))


def _decode_character(data: np.ndarray, index: int) -> tuple[int, int]:
    """Return the code point whose UTF-8 encoding starts at `index`, and the index after it."""
    code_point = data[index & 0xFFFFFFFF] & 0xFF
    if code_point < 0x80:
        return code_point, index + 1
    length = 2 + (code_point >= 0xE0) + (code_point >= 0xF0)
    code_point &= 0x7F >> length
    for offset in range(1, length):
        code_point = code_point << 6 | data[index + offset] & 0x3F
    return code_point & 0x1FFFFF, index + length


@JitKernel
def _match_patterns(
    data: np.ndarray,
    bounds: np.ndarray,
    symbols: np.ndarray,
    transitions: np.ndarray,
    start_states: np.ndarray,
    match_bits: np.ndarray,
) -> int:
    """Fill `match_bits` for `match_patterns`."""
    for row in range(len(bounds)):
        index, end = bounds[row, 0] & 0xFFFFFFFF, bounds[row, 1] & 0xFFFFFFFF
        state, bits = start_states[_TEXT_START_INDEX], 0
        while index < end:
            code_point, index = _decode_character(data, index)
            entry = state + symbols[code_point]
            state = transitions[entry, 0]
            bits |= transitions[entry, 1]
        match_bits[row] = bits | transitions[state, 1]
    return 0


@JitKernel
def _find_matches(
    data: np.ndarray,
    bounds: np.ndarray,
    symbols: np.ndarray,
    transitions: np.ndarray,
    start_states: np.ndarray,
    visits: np.ndarray,
    match_bounds: np.ndarray,
    offsets: np.ndarray,
) -> int:
    """Fill the outputs of `find_matches`, and return the match count.

    `visits` holds the last row and state at each position. An attempt that repeats them cannot
    match, so it stops. That avoids quadratic time in a long word (Reps 1998).
    """
    count = 0
    for row in range(len(bounds)):
        first, end = bounds[row, 0] & 0xFFFFFFFF, bounds[row, 1] & 0xFFFFFFFF
        start, state = first, start_states[_TEXT_START_INDEX]
        while start < end:
            index = match_end = start
            while state:
                if index == end:
                    match_end = end if transitions[state, 1] else match_end
                    break
                code_point, next_index = _decode_character(data, index)
                entry = state + symbols[code_point]
                match_end = index if transitions[entry, 1] else match_end
                state, position = transitions[entry, 0], (index - first) & 0xFFFFFFFF
                visit = row << 32 | state
                if visits[position] == visit:
                    break
                visits[position], index = visit, next_index
            if match_end > start:
                match_bounds[count, 0], match_bounds[count, 1] = start, match_end
                count, start = count + 1, match_end
            else:
                start = _decode_character(data, start)[1]
            state = start_states[data[start - 1]]
        offsets[row + 1] = count
    return count


@JitKernel
def _replace_spans(
    data: np.ndarray,
    bounds: np.ndarray,
    spans: np.ndarray,
    offsets: np.ndarray,
    replacement: np.ndarray,
    output: np.ndarray,
    output_bounds: np.ndarray,
) -> int:
    """Fill the outputs of `replace_matches`, and return the used size of `output`."""
    size = 0
    for row in range(len(bounds)):
        output_bounds[row, 0], start = size, bounds[row, 0]
        for span in range(offsets[row], offsets[row + 1] + 1):
            is_last = span == offsets[row + 1]
            for index in range(start, bounds[row, 1] if is_last else spans[span, 0]):
                output[size & 0xFFFFFFFF] = data[index & 0xFFFFFFFF]
                size += 1
            if not is_last:
                for byte in replacement:
                    output[size & 0xFFFFFFFF] = byte
                    size += 1
                start = spans[span, 1]
        output_bounds[row, 1] = size
    return size
