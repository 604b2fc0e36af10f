"""The lexicon versions that a method uses, pinned by checksum in a saved model."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, Self

from lookalike.core.errors import LookalikeError, ParameterError
from lookalike.core.events import format_parameter, log_warning
from lookalike.features.lexicons import store
from lookalike.features.lexicons.catalog import CATALOG, get_install_command


@dataclass(frozen=True)
class LexiconSelection:
    """The `checksums` of the lexicons in use. Those `missing` stay unused if installed later.

    `matches_all_phrases` is passed to each `Lexicon`.
    """

    checksums: Mapping[str, str]
    missing: Sequence[str] = ()
    matches_all_phrases: bool = True

    @classmethod
    def from_store(cls, names: Iterable[str], allow_missing: bool = False) -> Self:
        """Select the installed versions of `names`; all must exist unless `allow_missing`."""
        stored = {name: store.read_stored_checksum(name) for name in names}
        missing = [name for name, checksum in stored.items() if checksum is None]
        if missing and not allow_missing:
            raise ParameterError(
                f"This method needs lexicons that are not installed.\n{_format_commands(missing)}\n"
                f"Or omit their features, with {format_parameter('allow_missing_lexicons', True)}.",
                parameter="allow_missing_lexicons",
            )
        return cls({name: checksum for name, checksum in stored.items() if checksum}, missing)

    def __contains__(self, name: str) -> bool:
        return name in self.checksums

    def __getitem__(self, name: str) -> store.Lexicon:
        if store.read_stored_checksum(name) != self.checksums[name]:
            self.validate_versions()
        return replace(store.load_lexicon(name), matches_all_phrases=self.matches_all_phrases)

    def validate_versions(self) -> None:
        """Raise LookalikeError unless the store has exactly the selected versions."""
        stored = {name: store.read_stored_checksum(name) for name in self.checksums}
        errors = [
            f"The model was trained with another version of the lexicon {name} (checksum"
            f" {self.checksums[name]:.12}; installed: {checksum:.12})."
            f" Add that version with `lookalike lexicons add {name} PATH`, or train again."
            for name, checksum in stored.items()
            if checksum not in (None, self.checksums[name])
        ]
        if commands := _format_commands(name for name in stored if stored[name] is None):
            errors.append(
                f"The model was trained with lexicons that are not installed.\n{commands}"
            )
        if errors:
            raise LookalikeError("\n".join(errors))

    def get_state(self) -> dict[str, Any]:
        """Return the entries that a method includes in its state and in its description."""
        return {
            "lexicons": dict(self.checksums),
            "missing_lexicons": list(self.missing),
            "matches_all_phrases": self.matches_all_phrases,
        }

    @classmethod
    def from_state(cls, state: Mapping[str, Any]) -> Self:
        """Restore the result of `get_state`, without reading the store."""
        checksums = dict(state["lexicons"])
        if not all(name in CATALOG and isinstance(checksums[name], str) for name in checksums):
            raise ValueError(f"lexicons must map catalog names to checksums, got {checksums}")
        return cls(
            checksums, list(state["missing_lexicons"]), bool(state.get("matches_all_phrases"))
        )


def warn_missing_lexicons(missing: Sequence[str]) -> None:
    """Log one warning that lists the `missing` lexicons, if there are any."""
    if missing:
        log_warning(f"Without the features of these missing lexicons: {', '.join(missing)}.")


def _format_commands(names: Iterable[str]) -> str:
    return "\n".join(f"  {name}: {get_install_command(name)}" for name in names)
