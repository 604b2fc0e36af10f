"""The bibliography, in-text citations, and the methods paragraph that lists what it cites."""

import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from functools import cache
from pathlib import Path

from lookalike import __version__

_ENTRY_PATTERN = re.compile(r"^@(\w+)\{(\w+),$(.*?)^\}$", re.MULTILINE | re.DOTALL)
_FIELD_PATTERN = re.compile(r"^  (\w+) = \{(.*)\},$", re.MULTILINE)
_VENUE_FIELDS = ("journal", "booktitle", "publisher", "howpublished")


@dataclass(frozen=True)
class Reference:
    """A BibTeX entry. `resources` are the corpora and lexicons that the work describes."""

    key: str
    entry_type: str
    fields: Mapping[str, str]
    resources: tuple[str, ...]

    def _get_names(self) -> str:
        """Return the `author` field, or the `editor` field of an edited book."""
        return self.fields.get("author") or self.fields["editor"]

    def format_citation(self) -> str:
        """Return the author-year citation without parentheses, such as `Bi et al., 2020`."""
        names = [name.split(",")[0].strip("{}") for name in self._get_names().split(" and ")]
        authors = f"{names[0]} et al." if len(names) > 2 else " & ".join(names)
        return f"{authors}, {self.fields['year']}"

    def format_entry(self) -> str:
        """Return the entry of a reference list, as plain text."""
        fields = self.fields
        authors = self._get_names().replace(" and others", " et al.").replace(" and ", "; ")
        if "author" not in fields:
            authors += " (Ed.)"
        details = [fields.get(name) for name in (*_VENUE_FIELDS, "volume", "pages", "note")]
        text = (
            f"{authors} ({fields['year']}). {fields['title']}. {', '.join(filter(None, details))}."
        )
        return re.sub(r"[{}\\]", "", text).replace("--", "–")

    def format_bibtex(self) -> str:
        """Return the entry in BibTeX."""
        lines = [f"  {name} = {{{value}}},\n" for name, value in self.fields.items()]
        return f"@{self.entry_type}{{{self.key},\n{''.join(lines)}}}\n"


@cache
def load_references() -> dict[str, Reference]:
    """Return the entries of `references.bib` by key. That of this package states its version."""
    source = Path(__file__).with_name("references.bib").read_text(encoding="utf-8")
    references = {}
    for entry_type, key, body in _ENTRY_PATTERN.findall(source):
        fields = dict(_FIELD_PATTERN.findall(body))
        resources = tuple(filter(None, fields.pop("keywords", "").split(", ")))
        references[key] = Reference(key, entry_type, fields, resources)
    own = references["lookalike"]
    references["lookalike"] = replace(own, fields={**own.fields, "note": f"Version {__version__}"})
    return references


def cite(*keys: str) -> str:
    """Return the in-text citation of the entries `keys`, in parentheses."""
    return f"({'; '.join(load_references()[key].format_citation() for key in keys)})"


def cite_resources(names: Iterable[str]) -> list[str]:
    """Return each corpus or lexicon name with its citation, if it has one.

    The resource `pan14` also matches the name `pan14-reviews`.
    """
    cited = []
    for name in names:
        keys = [
            reference.key
            for reference in load_references().values()
            if any(f"{name}-".startswith(f"{resource}-") for resource in reference.resources)
        ]
        cited.append(f"{name} {cite(*keys)}" if keys else name)
    return cited


@dataclass(frozen=True, repr=False)
class MethodsParagraph:
    """A paragraph for a paper. Printing it gives the text, followed by its references."""

    text: str

    @classmethod
    def from_sentences(cls, sentences: Iterable[str]) -> "MethodsParagraph":
        """Return `sentences`, after one that names and cites this version of the package."""
        return cls(" ".join([f"We used lookalike {__version__} {cite('lookalike')}.", *sentences]))

    @property
    def references(self) -> list[Reference]:
        """The works that `text` cites, in alphabetical order."""
        cited = (each for each in load_references().values() if each.format_citation() in self.text)
        return sorted(cited, key=Reference.format_citation)

    @property
    def bibtex(self) -> str:
        """The references as the content of a `.bib` file."""
        return "\n".join(reference.format_bibtex() for reference in self.references)

    def to_dict(self) -> dict[str, object]:
        """Return `text`, `references` and `bibtex` as JSON values."""
        entries = [reference.format_entry() for reference in self.references]
        return {"text": self.text, "references": entries, "bibtex": self.bibtex}

    def __repr__(self) -> str:
        return "\n".join([self.text, "", *(each.format_entry() for each in self.references)])
