r"""Translation of regular expressions to a nondeterministic automaton (Thompson 1968).

The syntax is a subset of Polars's: alternation, groups with or without flags, greedy repetition,
`^`, `$` and `(?-u:\b)`. A character, escape or class is an atom, which this module does not parse.
"""

import re
from collections.abc import Callable
from functools import partial, reduce
from typing import Literal, NamedTuple

TEXT_START, TEXT_END, WORD_BOUNDARY = ASSERTIONS = ("^", "$", r"(?-u:\b)")
_LEXEME = re.compile(
    r"\(\?-u:\\b\)|\(\?[i-]*u?:|\\[pPux]\{[^}]*\}|\\x..|\\.|\{\d+(?:,\d*)?\}|.", re.DOTALL
)
_REPETITION = re.compile(r"\{(\d+)(,?)(\d*)\}")
_REPETITION_SHORTHANDS = {"*": "{0,}", "+": "{1,}", "?": "{0,1}"}
_UNSUPPORTED_LEXEMES = ("(", "{", r"\b", r"\B", r"\A", r"\z", *_REPETITION_SHORTHANDS)

# Adds a subexpression's nodes in front of the given node, and returns the index of the first.
_Builder = Callable[[int], int]


class Node(NamedTuple):
    """A state of the automaton.

    Attributes:
        label: The source of an atom, one of ASSERTIONS, or the pattern index of a match.
        successors: Node indices, in descending priority.
    """

    kind: Literal["atom", "assertion", "branch", "match"]
    label: str | int
    successors: list[int]


class Nfa:
    """The `nodes` of some patterns, and the index of each pattern's first node in `starts`."""

    def __init__(self, patterns: tuple[str, ...]) -> None:
        self.nodes: list[Node] = []
        self.starts = []
        for index, pattern in enumerate(patterns):
            self._pattern, self._lexemes = pattern, _LEXEME.findall(f"{pattern})")[::-1]
            self.starts.append(self._parse_group("{}")(self._add_node("match", index)))
            if self._lexemes:
                raise ValueError(f"pattern {pattern!r} has an unmatched ')'")

    def _add_node(self, kind: str, label: str | int, *successors: int) -> int:
        """Append a node, and return its index."""
        self.nodes.append(Node(kind, label, list(successors)))  # type: ignore[arg-type]
        return len(self.nodes) - 1

    def _pop_lexeme(self) -> str:
        """Consume and return the next lexeme."""
        if not self._lexemes:
            raise ValueError(f"pattern {self._pattern!r} has an unclosed group or class")
        return self._lexemes.pop()

    def _parse_group(self, atom_template: str) -> _Builder:
        """Parse alternatives up to the closing `)`. `atom_template` applies the groups' flags."""
        alternatives: list[list[_Builder]] = [[]]
        while (lexeme := self._pop_lexeme()) != ")":
            repetition = _REPETITION.fullmatch(_REPETITION_SHORTHANDS.get(lexeme, lexeme))
            items = alternatives[-1]
            if lexeme == "|":
                alternatives.append([])
            elif repetition and items and self._lexemes[-1:] != ["?"]:
                minimum, comma, maximum = repetition.groups()
                optional_count = int(maximum or minimum) - int(minimum)
                counts = int(minimum), None if comma and not maximum else optional_count
                items[-1] = partial(self._add_repetition, items[-1], *counts)
            else:
                items.append(self._parse_item(lexeme, atom_template))

        def add_alternatives(successor: int) -> int:
            starts = [reduce(lambda n, add: add(n), each[::-1], successor) for each in alternatives]
            return self._add_node("branch", "", *starts)

        return add_alternatives

    def _parse_item(self, lexeme: str, atom_template: str) -> _Builder:
        """Parse the assertion, group or atom that starts with `lexeme`."""
        if lexeme in ASSERTIONS:
            return partial(self._add_node, "assertion", lexeme)
        if lexeme.startswith("(?"):
            flags = "{}" if lexeme == "(?:" else lexeme + "{})"
            return self._parse_group(atom_template.replace("{}", flags))
        if lexeme in _UNSUPPORTED_LEXEMES:
            raise ValueError(f"pattern {self._pattern!r} has an unsupported use of {lexeme!r}")
        atom, depth = lexeme, int(lexeme == "[")
        while depth:  # Classes nest.
            atom += (lexeme := self._pop_lexeme())
            depth += (lexeme == "[") - (lexeme == "]")
        return partial(self._add_node, "atom", atom_template.format(atom))

    def _add_repetition(
        self, add_item: _Builder, minimum: int, optional_count: int | None, successor: int
    ) -> int:
        """Add `minimum` items and then `optional_count` (None: any number) optional ones."""
        start = successor
        if optional_count is None:
            start = self._add_node("branch", "")
            self.nodes[start].successors.extend([add_item(start), successor])
        for _ in range(optional_count or 0):
            start = self._add_node("branch", "", add_item(start), successor)
        for _ in range(minimum):
            start = add_item(start)
        return start
