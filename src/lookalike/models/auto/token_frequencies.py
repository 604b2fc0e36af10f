"""Relative token frequencies of a corpus, and the packaged background frequencies."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Self
from zipfile import ZipFile

import numpy as np
import polars as pl

from lookalike.core.string_index import StringIndex
from lookalike.models.persistence.archive import read_document

# Beside the ready models, because it has their terms of use.
BACKGROUND_PATH = Path(__file__).parents[1] / "pretrained" / "backgrounds.zip"
# Keys of the background file, beside the language codes.
GENERIC_BACKGROUND, OPEN_LICENSE_BACKGROUND = "generic", "open-license"


@dataclass(frozen=True)
class TokenFrequencies:
    """Relative frequencies of surface forms.

    Attributes:
        values: (forms + 2, ...), followed by the rows of document ends and of unknown forms.
    """

    forms: pl.Series
    values: np.ndarray

    @classmethod
    def from_mixture(cls, tables: Sequence[Self]) -> Self:
        """Return the mean of `tables`, over the sorted union of their forms."""
        forms = pl.concat(table.forms for table in tables).unique().sort()
        index, total = StringIndex(forms), np.zeros(len(forms) + 2)
        for table in tables:
            total[find_form_rows(index, table.forms)] += table.values
        return cls(forms, total / len(tables))

    @classmethod
    def from_known(cls, forms: pl.Series, known: np.ndarray) -> Self:
        """Return the rows `known` of `forms` and of document ends, with the rest as unknown."""
        unknown = (1 - known.sum(axis=0, keepdims=True)).clip(0)
        return cls(forms, np.concatenate([known, unknown]))

    def take_forms(self, rows: np.ndarray) -> Self:
        """Return the frequencies of the forms at `rows`, with every other form as unknown."""
        return self.from_known(self.forms.gather(rows), self.values[np.r_[rows, -2]])

    def align_values(self, index: StringIndex, form_count: int) -> np.ndarray:
        """Return `values` for the `form_count` forms of `index`, a superset; 0 for a new form."""
        aligned = np.zeros((form_count + 2, *self.values.shape[1:]))
        aligned[find_form_rows(index, self.forms)] = self.values
        return aligned


def find_form_rows(index: StringIndex, forms: pl.Series) -> np.ndarray:
    """Return the index of each form (-1 if unknown), then -2 for document ends, and -1."""
    return np.r_[index.get_indices(forms), -2, -1]


def has_background(key: str) -> bool:
    """Return whether the background file has frequencies for `key`."""
    with ZipFile(BACKGROUND_PATH) as archive:
        return f"{key}.json" in archive.namelist()


@cache
def load_background(key: str) -> TokenFrequencies:
    """Return the packaged frequencies of a language, or the generic ones if it has none."""
    with ZipFile(BACKGROUND_PATH) as archive:
        state = read_document(archive, key if has_background(key) else GENERIC_BACKGROUND)
    return TokenFrequencies(pl.Series(state["forms"]), state["values"].astype(np.float64))
