"""The packaged classifier of whether a text is a person's own writing, for all ready models."""

from collections.abc import Sequence
from functools import cache, cached_property
from pathlib import Path
from zipfile import ZipFile

import numpy as np
import polars as pl

from lookalike.core.definitions import array_dataclass
from lookalike.core.sparse_rows import SparseRows
from lookalike.core.string_index import StringIndex
from lookalike.features.templates import compute_template_features
from lookalike.models.base import State
from lookalike.models.forest import Forest
from lookalike.models.persistence.archive import read_document
from lookalike.text.tokenized_corpus import TokenizedCorpus

DETECTOR_PATH = Path(__file__).with_name("person_detector.zip")


@array_dataclass
class PersonDetector:
    """Gradient-boosted trees over template features and linear word scores.

    Attributes:
        languages: Those that have word scores. An author in another has only template features.
        types, type_weights: Lowercase types, and their (types + 1, scores) weights. The last row,
            for an unknown type, is 0.
        trees: Predict the logit of being a person.
    """

    languages: Sequence[str]
    types: pl.Series
    type_weights: np.ndarray
    trees: Forest

    @cached_property
    def _index(self) -> StringIndex:
        return StringIndex(self.types)

    def predict_probabilities(self, texts: TokenizedCorpus) -> np.ndarray:
        """Return each author's probability of being a person. `texts` must have languages."""
        rows = self._index.get_indices(texts.vocabulary.packed_lowercase_forms)
        scores = compute_root_frequencies(texts).multiply(self.type_weights.take(rows, axis=0))
        has_scores = texts.languages.is_in(list(self.languages)).fill_null(False).to_numpy()
        inputs = stack_inputs(compute_template_features(texts), scores, has_scores)
        return 1 / (1 + np.exp(-self.trees.predict(inputs)))

    def get_state(self) -> State:
        """Return the state to save in the packaged file."""
        words = {"types": self.types.to_list(), "type_weights": self.type_weights}
        return {"languages": self.languages, **words, "trees": self.trees.get_state()}

    @classmethod
    def from_state(cls, state: State) -> "PersonDetector":
        """Restore the result of `get_state`."""
        trees = Forest.from_state(state["trees"], len(state["trees"]["importances"]), 0)
        return cls(state["languages"], pl.Series(state["types"]), state["type_weights"], trees)


def compute_root_frequencies(texts: TokenizedCorpus) -> SparseRows:
    """Return (author_count, form_count) square roots of relative frequencies; rows have norm 1."""
    counts = texts.form_rows
    values = counts.data / texts.token_counts.repeat(np.diff(counts.indptr))
    return counts._replace(data=np.sqrt(values, out=values))


def stack_inputs(features: np.ndarray, scores: np.ndarray, has_scores: np.ndarray) -> np.ndarray:
    """Return the trees' float32 (author_count, inputs); `scores` are NaN unless `has_scores`."""
    return np.hstack([features, np.where(has_scores[:, None], scores, np.nan)], dtype=np.float32)


@cache
def load_person_detector() -> PersonDetector:
    """Return the packaged detector, which is read once per process."""
    with ZipFile(DETECTOR_PATH) as archive:
        return PersonDetector.from_state(read_document(archive, "state"))
