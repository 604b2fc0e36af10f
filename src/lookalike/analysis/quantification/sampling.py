"""Drawing a stratified random sample of authors to label."""

from collections import Counter
from collections.abc import Iterable, Sequence
from hashlib import blake2b

import numpy as np
import polars as pl

from lookalike.analysis.quantification.members import GroupKey, Members, collect_members
from lookalike.analysis.quantification.options import AudienceOptions
from lookalike.core.errors import LookalikeError, ParameterError
from lookalike.io.corpus import Corpus
from lookalike.io.profile_schema import PREDICTED_STATUSES
from lookalike.models.model import ModelRouter


def draw_sample(
    router: ModelRouter, batches: Iterable[Corpus], options: AudienceOptions, size: int, seed: int
) -> pl.DataFrame:
    """Return `size` predicted authors, with their groups and an empty column for each target."""
    for name, value, minimum in [("size", size, 1), ("seed", seed, 0)]:
        if value < minimum:
            cause = f"The sample's {name} is {value}"
            raise ParameterError(cause, parameter=name, value=value, expected=f"{minimum} or more")
    sampler = collect_members(router, batches, options, StratifiedSampler(size, seed))
    authors, keys = sampler.select_authors()
    columns: dict[str, Sequence[str | None]] = {"author": authors}
    columns |= dict(zip(options.key_names, zip(*keys, strict=True), strict=True))
    columns |= {target.name: [None] * len(authors) for target in router.targets}
    return pl.DataFrame(columns, schema=dict.fromkeys(columns, pl.String))


class StratifiedSampler:
    """A sample with proportional allocation, in which all authors are equally likely.

    Equal probabilities keep the sample valid under any other grouping. An author's random priority
    is a hash of their id, so the sample does not depend on the input's order.
    """

    def __init__(self, size: int, seed: int) -> None:
        self._size, self._seed = size, seed
        self._group_indices: dict[GroupKey, int] = {}
        self._stratum_sizes: Counter[int] = Counter()
        self._candidates: list[pl.DataFrame] = []

    def add_members(self, members: Members) -> None:
        """Keep each stratum's `size` best priorities. An author's stratum is their first group."""
        ids = members.batch.authors.to_list()
        digests = b"".join(
            blake2b(f"{self._seed} {i}".encode(), digest_size=8).digest() for i in ids
        )
        authors = pl.DataFrame({"author": ids, "priority": np.frombuffer(digests, "<u8")})
        is_eligible = members.batch.statuses.is_in(PREDICTED_STATUSES).to_numpy()
        indices = members.author_indices
        rows = authors[indices].with_columns(stratum=members.index_groups(self._group_indices))
        rows = rows.with_columns(key.alias(f"key {i}") for i, key in enumerate(members.keys))
        rows = rows.filter(is_eligible[indices]).sort(rows.columns[3:] or "stratum")
        rows = rows.unique("author", keep="first").select("author", "priority", "stratum")
        self._stratum_sizes.update(dict(rows["stratum"].value_counts().iter_rows()))
        is_kept = pl.col("priority").rank("ordinal").over("stratum") <= self._size
        self._candidates = [pl.concat([*self._candidates, rows]).filter(is_kept)]

    def select_authors(self) -> tuple[list[str], list[GroupKey]]:
        """Return the sampled ids in random order, and the group that each was drawn from."""
        if not (total := self._stratum_sizes.total()):
            raise LookalikeError("No author has a prediction, so there is no sample to draw.")
        keys = list(self._group_indices)
        strata = sorted(self._stratum_sizes, key=lambda index: repr(keys[index]))
        # Systematic rounding: each stratum's expected count is exactly its proportional share.
        bounds = np.cumsum([0, *(self._stratum_sizes[index] for index in strata)])
        start = np.random.default_rng(self._seed).integers(total)
        counts = np.diff((bounds * min(self._size, total) + start) // total)
        count = pl.col("stratum").replace_strict(strata, counts.tolist())
        rows = self._candidates[0].filter(
            pl.col("priority").rank("ordinal").over("stratum") <= count
        )
        rows = rows.sort("priority")
        return rows["author"].to_list(), [keys[index] for index in rows["stratum"]]
