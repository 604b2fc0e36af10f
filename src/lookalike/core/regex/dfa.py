"""The subset construction of a deterministic automaton, with Perl's priorities (Cox 2010).

Its alphabet is the classes of code points that no atom distinguishes. Polars evaluates the atoms,
so their syntax and Unicode tables are Polars's.
"""

import sys
from functools import cache

import numpy as np
import polars as pl

from lookalike.core.cache import build_record
from lookalike.core.regex.nfa import TEXT_END, TEXT_START, WORD_BOUNDARY, Nfa

# What lies on one side of a position. The start states follow the dead state in this order.
_EDGE, _NON_WORD, _WORD = range(3)
_WORD_ATOM = "[0-9A-Za-z_]"
_MAX_SYMBOL_COUNT, _MAX_PATTERN_COUNT = 256, 32

# The active nodes in descending priority, and what precedes the position.
_State = tuple[tuple[int, ...], int]


def build_dfa(patterns: tuple[str, ...], is_anchored: bool) -> np.ndarray:
    """Return the automaton as one record of arrays.

    An anchored automaton finds the preferred match that starts at a given position. An unanchored
    one finds every position at which a match of any pattern ends.

    Fields:
        symbols: The symbol of each code point. Symbol 0 is the end of the text.
        transitions: At `state + symbol`, the next state, and a bit for each pattern with a match
            that ends before the symbol. States are multiples of the symbol count; 0 is dead.
        start_states: By the preceding byte; the last is for the start of the text.
    """
    nfa = Nfa(patterns)
    atoms = sorted({_WORD_ATOM, *(str(node.label) for node in nfa.nodes if node.kind == "atom")})
    symbols, atom_sets = _build_alphabet(atoms)
    if len(atom_sets) > _MAX_SYMBOL_COUNT or len(patterns) > _MAX_PATTERN_COUNT:
        raise ValueError(f"too large: {len(patterns)} patterns with {len(atom_sets)} symbols")
    sides = [_EDGE, *(_WORD if _WORD_ATOM in each else _NON_WORD for each in atom_sets[1:])]
    dead_state: _State = ((), _EDGE)
    states = [dead_state, *((tuple(nfa.starts), side) for side in (_EDGE, _NON_WORD, _WORD))]
    indices = {state: index for index, state in enumerate(states)}
    transitions = []
    for active, before in states:  # The list grows as states are discovered.
        closures = {s: _compute_closure(nfa, active, before, s, is_anchored) for s in set(sides)}
        restarts = nfa.starts if active and not is_anchored else []
        for atom_set, side in zip(atom_sets, sides, strict=True):
            atom_nodes, match_bits = closures[side]
            successors = [
                nfa.nodes[n].successors[0] for n in atom_nodes if nfa.nodes[n].label in atom_set
            ]
            target = (tuple(dict.fromkeys(successors + restarts)), side)
            target = target if target[0] and side != _EDGE else dead_state
            if indices.setdefault(target, len(states)) == len(states):
                states.append(target)
            transitions.append((indices[target] * len(atom_sets), match_bits))
    byte_sides = [sides[symbols[byte]] for byte in range(256)]
    start_states = (np.array([*byte_sides, _EDGE], np.uint32) + 1) * len(atom_sets)
    table = np.array(transitions, np.uint32)
    return build_record({"transitions": table, "start_states": start_states, "symbols": symbols})


def _compute_closure(
    nfa: Nfa, active: tuple[int, ...], before: int, after: int, is_anchored: bool
) -> tuple[list[int], int]:
    """Return the atom nodes that `active` reaches without a character, and the match bits.

    In an anchored automaton, a match discards the nodes of lower priority.
    """
    is_satisfied: dict[str | int, bool] = {
        TEXT_START: before == _EDGE,
        TEXT_END: after == _EDGE,
        WORD_BOUNDARY: (before == _WORD) != (after == _WORD),
    }
    stack, visited, atom_nodes, match_bits = list(active[::-1]), set(), [], 0
    while stack and not (is_anchored and match_bits):
        if (index := stack.pop()) in visited:
            continue
        visited.add(index)
        kind, label, successors = nfa.nodes[index]
        if kind == "atom":
            atom_nodes.append(index)
        elif kind == "match":
            match_bits |= 1 << int(label)
        elif kind == "branch" or is_satisfied[label]:
            stack += successors[::-1]
    return (atom_nodes if is_anchored else sorted(atom_nodes)), match_bits


def _build_alphabet(atoms: list[str]) -> tuple[np.ndarray, list[set[str]]]:
    """Return each code point's uint8 symbol, and the atoms that match each symbol."""
    bounds = [_find_range_bounds(atom) for atom in atoms]
    starts = np.unique(np.concatenate([[0], *bounds]))
    is_member = np.array([np.searchsorted(each, starts, side="right") % 2 for each in bounds])
    distinct, symbols = np.unique(is_member.T, axis=0, return_inverse=True)
    atom_sets = [{atoms[index] for index in np.flatnonzero(row)} for row in distinct]
    lengths = np.diff(starts, append=sys.maxunicode + 1)
    return (symbols.ravel() + 1).astype(np.uint8).repeat(lengths), [set(), *atom_sets]


@cache
def _find_range_bounds(atom: str) -> np.ndarray:
    """Return the alternating starts and stops of the code point ranges that `atom` matches."""
    runs = _list_code_points().str.extract_all(f"(?:{atom})+").item()
    return np.array([(ord(run[0]), ord(run[-1]) + 1) for run in runs], np.int64).ravel()


@cache
def _list_code_points() -> pl.Series:
    """Return a series of one string, which has all code points but the surrogates, in order."""
    code_points = np.r_[:0xD800, 0xE000 : sys.maxunicode + 1].astype("<u4")
    return pl.Series([code_points.tobytes().decode("utf-32-le")])
