"""Audience estimation in memory that grows only with the groups and the labeled sample."""

from collections import Counter, defaultdict
from collections.abc import Iterable

import numpy as np
import polars as pl

from lookalike.analysis.quantification import records
from lookalike.analysis.quantification.error_model import ErrorModel
from lookalike.analysis.quantification.fingerprint import Fingerprint, HashSketch, hash_authors
from lookalike.analysis.quantification.labeled_sample import LabeledSample
from lookalike.analysis.quantification.members import GroupKey, Members, collect_members
from lookalike.analysis.quantification.options import AudienceOptions
from lookalike.analysis.quantification.records import Group
from lookalike.analysis.quantification.result import AudienceResult
from lookalike.analysis.quantification.sums import GroupRows
from lookalike.analysis.quantification.target_accumulator import TargetAccumulator
from lookalike.core.errors import LookalikeError
from lookalike.core.events import log_warning, track_progress
from lookalike.io.corpus import Corpus, Target
from lookalike.io.profile_schema import UNPREDICTED_STATUSES
from lookalike.models.model import Model, ModelRouter

_DEFAULT_OPTIONS = AudienceOptions()


def estimate_audience(
    router: ModelRouter,
    batches: Iterable[Corpus],
    options: AudienceOptions = _DEFAULT_OPTIONS,
    sample: LabeledSample | None = None,
) -> AudienceResult:
    """Return the estimates for the authors of `batches`, and log the result's notes."""
    accumulator = GroupAccumulator(router, options, sample)
    result = collect_members(router, batches, options, accumulator).build_result()
    for note in result.list_notes():
        log_warning(note)
    return result


class GroupAccumulator:
    """Accumulates batches of predictions, and estimates every target for every group."""

    def __init__(
        self,
        router: ModelRouter,
        options: AudienceOptions = _DEFAULT_OPTIONS,
        sample: LabeledSample | None = None,
    ) -> None:
        self._router, self._options, self._sample = router, options, sample
        self._group_indices: dict[GroupKey, int] = {}
        self._status_counts: dict[int, Counter[str]] = defaultdict(Counter)
        self._accumulators = [TargetAccumulator(t, options.assume) for t in router.targets]
        self._languages: set[str] = set()
        self._unweighted_count = 0
        self._training: tuple[Fingerprint, HashSketch] | None = None

    def add_members(self, members: Members) -> None:
        """Add each author of `members` to each of their groups."""
        batch, authors = members.batch, members.author_indices
        groups = members.index_groups(self._group_indices)
        statuses = pl.DataFrame({"group": groups, "status": batch.statuses[authors]})
        for group, status, count in statuses.group_by("group", "status").len().iter_rows():
            self._status_counts[group][status] += count
        self._unweighted_count += int(np.isnan(members.weights).sum())
        sample_rows = self._sample.find_authors(batch.authors) if self._sample else authors
        for language in self._router.languages or [""]:
            is_routed = batch.languages.eq_missing(language).to_numpy() | (not language)
            is_routed &= members.weights > 0
            for accumulator in self._accumulators:
                target = accumulator.target
                values = batch.by_target[target.name].value.reshape(len(batch), -1)
                if not (mask := (is_routed & ~np.isnan(values[:, 0]))[authors]).any():
                    continue
                self._languages.add(language)
                indices, counts = authors[mask], members.hashed_counts
                rows = GroupRows(
                    groups[mask],
                    values[indices],
                    batch.word_counts[indices],
                    members.weights[indices],
                    None if counts is None else counts[indices],
                )
                errors = _load_error_model(self._router.get_model(language), target)
                accumulator.add_rows(rows, errors)
                if self._sample:
                    self._sample.add_rows(target.name, rows, sample_rows[indices])
                if errors.fingerprint and not self._training:
                    self._training = errors.fingerprint, HashSketch(len(errors.fingerprint.bits))
        if self._training and members.hashed_counts is not None:
            self._training[1].add_hashes(hash_authors(members.hashed_counts)[batch.word_counts > 0])

    def estimate_groups(self) -> list[Group]:
        """Return the groups with their estimates: by period, and then largest first."""
        groups = [
            records.create_group(
                dict(zip(self._options.key_names, key, strict=True)),
                self._status_counts[index].total(),
                {status: self._status_counts[index][status] for status in UNPREDICTED_STATUSES},
                self._router.targets,
            )
            for key, index in self._group_indices.items()
        ]
        is_training_set = self._is_training_set()
        with track_progress("Estimating", len(self._accumulators)) as advance:
            for accumulator in self._accumulators:
                accumulator.fill_groups(groups, self._sample, is_training_set)
                advance(1)
        groups.sort(key=lambda group: (-group["authors"], group["group"] or ""))
        if self._options.period:  # "~" sorts the group without a date after all digits.
            groups.sort(key=lambda group: records.get_period(group) or "~")
        return groups

    def build_result(self) -> AudienceResult:
        """Return the estimates with what is known about the input as a whole."""
        if self._sample:
            self._sample.report_unmatched()
        if self._options.weight_column and not self._languages:
            column = self._options.weight_column
            raise LookalikeError(
                f"No author with a prediction has a positive weight in {column!r}."
            )
        models = [self._router.get_model(language) for language in sorted(self._languages)]
        return AudienceResult(
            self.estimate_groups(),
            self._router.targets,
            self._options,
            is_training_set=self._is_training_set(),
            unweighted_count=self._unweighted_count,
            models=list({id(model): model for model in models}.values()),
        )

    def _is_training_set(self) -> bool:
        """Return whether the added authors are largely the model's training authors."""
        return self._training is not None and self._training[0].is_match(self._training[1])


def _load_error_model(model: Model, target: Target) -> ErrorModel:
    """Return the ErrorModel of `target` in `model`."""
    if (state := model.errors.get(target.name)) is None:
        raise LookalikeError(
            f"The model has no record of its errors on {target.name}, which an audience estimate"
            " needs. Train the model again."
        )
    return ErrorModel.from_state(state)
