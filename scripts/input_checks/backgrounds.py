"""The background token frequencies, against which a domain model contrasts its corpus."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np

from input_checks.corpora import HUMAN, LINK_SHARING_CORPUS, Sample
from lookalike.models.auto.domain_fitting import DomainSample
from lookalike.models.auto.token_frequencies import (
    GENERIC_BACKGROUND,
    OPEN_LICENSE_BACKGROUND,
    TokenFrequencies,
)
from lookalike.models.persistence.archive import write_archive

_OPEN_LICENSE_CORPORA = ("crowdflower", "parlamint", "persuasion", "wassa21")
_MIN_PERSON_COUNT, _MAX_FORM_COUNT = 20, 8_000
# The weight of the generic frequencies in corpora, so that no background is a single genre.
_GENERIC_WEIGHT = 2


def write_backgrounds(samples: Sequence[Sample], path: Path) -> None:
    """Write the mean frequencies of each language's human corpora, and of all of them."""
    tables = [
        (sample, DomainSample.from_texts(sample.texts, None, _MIN_PERSON_COUNT).frequencies)
        for sample in samples
        if sample.kind == HUMAN and sample.corpus != LINK_SHARING_CORPUS
    ]
    generic = TokenFrequencies.from_mixture([table for _, table in tables])
    groups = {GENERIC_BACKGROUND: [generic]}
    for sample, table in tables:
        groups.setdefault(sample.language, [generic] * _GENERIC_WEIGHT).append(table)
        if sample.corpus in _OPEN_LICENSE_CORPORA:
            groups.setdefault(OPEN_LICENSE_BACKGROUND, []).append(table)
    write_archive(path, {key: _build_state(group) for key, group in groups.items()})


def _build_state(tables: Sequence[TokenFrequencies]) -> dict[str, object]:
    """Return the most frequent forms of the mean of `tables`, as `load_background` reads them."""
    mixture = TokenFrequencies.from_mixture(tables)
    rows = np.sort(np.argsort(-mixture.values[:-2], kind="stable")[:_MAX_FORM_COUNT])
    frequent = mixture.take_forms(rows)
    return {"forms": frequent.forms.to_list(), "values": frequent.values.astype(np.float16)}
