"""A ready model's domain model, and the domain shift of its own corpora."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
import polars as pl

from lookalike.models.auto.domain_fitting import DomainSample, fit_domain_model
from lookalike.models.auto.domain_shift import DomainModel
from lookalike.models.auto.token_frequencies import TokenFrequencies
from pretraining.feature_space import MIN_PERSON_COUNT
from pretraining.sources import Source


@dataclass(frozen=True)
class FittedDomain:
    """A domain model, and by corpus the shift of each row, with and without that corpus in it."""

    model: DomainModel
    in_domain_shifts: Mapping[str, np.ndarray]
    left_out_shifts: Mapping[str, np.ndarray]

    @classmethod
    def from_sources(cls, sources: Mapping[str, Source], language: str) -> Self:
        """Return the model with one component per source. A sole source has left-out shift 1."""
        samples = _sample_sources(sources)
        model, in_domain, left_out = fit_domain_model([*samples.values()], [language]), {}, {}
        for name, source in sources.items():
            in_domain[name] = _compute_row_shifts(model, source)
            left_out[name] = np.ones_like(in_domain[name])
            if others := [sample for other, sample in samples.items() if other != name]:
                left_out[name] = _compute_row_shifts(fit_domain_model(others, [language]), source)
        return cls(model, in_domain, left_out)


def _sample_sources(sources: Mapping[str, Source]) -> dict[str, DomainSample]:
    """Return each source's frequencies of the forms that enough people use in any one source.

    With only its own frequent forms, a small corpus would fit its authors worse than a large one.
    """
    frequent = (DomainSample.from_texts(s.texts, None, MIN_PERSON_COUNT) for s in sources.values())
    forms = pl.concat(sample.frequencies.forms for sample in frequent).unique()
    samples = {name: DomainSample.from_texts(source.texts) for name, source in sources.items()}
    return {
        name: replace(
            sample,
            frequencies=_select_forms(sample.frequencies, forms),
            fold_frequencies=_select_forms(sample.fold_frequencies, forms),
        )
        for name, sample in samples.items()
    }


def _select_forms(table: TokenFrequencies, forms: pl.Series) -> TokenFrequencies:
    """Return `table` with every form outside `forms` counted as unknown."""
    return table.take_forms(np.flatnonzero(table.forms.is_in(forms.implode()).to_numpy()))


def _compute_row_shifts(model: DomainModel, source: Source) -> np.ndarray:
    """Return the domain shift of the authors of `source`, then of its excerpts."""
    return np.concatenate([model.compute_shift(part) for part in (source.texts, source.excerpts)])
