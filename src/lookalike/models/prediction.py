"""Routing of authors to models, and prediction in batches."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import field, replace
from functools import partial
from typing import Self

import numpy as np
import polars as pl

from lookalike.core.definitions import array_dataclass
from lookalike.core.events import log_warning, track_progress
from lookalike.core.parallel import map_in_threads
from lookalike.core.series import build_series
from lookalike.io import profile_schema
from lookalike.io.corpus import Corpus, Target
from lookalike.io.profile_schema import TargetColumns, compute_statuses, validate_column_names
from lookalike.io.spill import POSITION_COLUMN, sort_by_position
from lookalike.models.base import ExcerptPredictions, Predictions, TargetPredictions
from lookalike.models.model import Model, ModelRouter
from lookalike.models.pretrained.person_detector import load_person_detector
from lookalike.text.duplicates import drop_duplicate_documents
from lookalike.text.language_detection import detect_languages
from lookalike.text.tokenized_corpus import TokenizedCorpus

# Far below any prediction's uncertainty, and far above errors caused by summation order.
_DECIMALS = 8
# The domain shift above which an author counts as shifted.
_SHIFT_THRESHOLD = 0.5
_MIN_PERSON_PROBABILITY = 0.5

# Row indices in a batch, and the predictions for those rows.
PartialPredictions = tuple[np.ndarray, Predictions]


@array_dataclass
class PredictionBatch:
    """Predictions with author metadata. Every series and array has one row per author.

    Attributes:
        by_target: Rounded predictions for each of `targets`; NaN where there is none.
        diagnostics: Those of `profile_schema.DIAGNOSTIC_COLUMNS` that the models provide, rounded.
    """

    authors: pl.Series
    statuses: pl.Series
    languages: pl.Series
    word_counts: np.ndarray
    targets: Sequence[Target]
    by_target: Mapping[str, TargetPredictions]
    diagnostics: Mapping[str, np.ndarray] = field(default_factory=dict)

    @property
    def lookalike_weight(self) -> np.ndarray | None:
        """The weight of the look-alike step; None unless a model has one."""
        return self.diagnostics.get(profile_schema.LOOKALIKE_WEIGHT_COLUMN)

    @property
    def domain_shift(self) -> np.ndarray | None:
        """The domain shift in [0, 1]; None unless a model measures it."""
        return self.diagnostics.get(profile_schema.DOMAIN_SHIFT_COLUMN)

    @classmethod
    def from_predictions(
        cls,
        authors: pl.Series,
        texts: TokenizedCorpus,
        targets: Sequence[Target],
        parts: Sequence[PartialPredictions],
        has_lookalike_step: bool = False,
        is_other_language: np.ndarray | bool = False,
        has_domain_shift: bool = False,
    ) -> Self:
        """Scatter `parts` into one batch. A row that is in no part gets NaN."""
        statuses = compute_statuses(texts.word_counts, is_other_language)
        by_target = {t.name: _scatter_predictions(t, parts, len(authors)) for t in targets}
        weights, shifts = np.full((2, len(authors)), np.nan)
        for indices, part in parts:
            weights[indices] = 0 if part.lookalike_weight is None else part.lookalike_weight
            if part.domain_shift is not None:
                shifts[indices], has_domain_shift = part.domain_shift, True
        diagnostics = {}
        if has_lookalike_step:
            diagnostics[profile_schema.LOOKALIKE_WEIGHT_COLUMN] = weights.round(_DECIMALS)
        if has_domain_shift:
            diagnostics[profile_schema.DOMAIN_SHIFT_COLUMN] = shifts.round(_DECIMALS)
        languages, word_counts = texts.languages, texts.word_counts
        return cls(authors, statuses, languages, word_counts, targets, by_target, diagnostics)

    @classmethod
    def from_excerpts(
        cls, authors: pl.Series, targets: Sequence[Target], excerpts: ExcerptPredictions
    ) -> Self:
        """Return one row per excerpt. `excerpts.author_indices` index the ids in `authors`."""
        row_count = len(excerpts.author_indices)
        parts = [(np.arange(row_count), excerpts.predictions)]
        return cls(
            authors[excerpts.author_indices],
            compute_statuses(excerpts.word_counts),
            pl.repeat(None, row_count, dtype=pl.String, eager=True),
            excerpts.word_counts,
            targets,
            {target.name: _scatter_predictions(target, parts, row_count) for target in targets},
        )

    @classmethod
    def concatenate(cls, batches: Sequence[Self]) -> Self:
        """Stack batches with the same targets. A diagnostic is kept if all have it."""
        names = [n for n in batches[0].diagnostics if all(n in b.diagnostics for b in batches)]
        return cls(
            pl.concat(batch.authors for batch in batches),
            pl.concat(batch.statuses for batch in batches),
            pl.concat(batch.languages for batch in batches),
            np.concatenate([batch.word_counts for batch in batches]),
            batches[0].targets,
            {
                name: TargetPredictions.concatenate([batch.by_target[name] for batch in batches])
                for name in batches[0].by_target
            },
            {name: np.concatenate([b.diagnostics[name] for b in batches]) for name in names},
        )

    def __len__(self) -> int:
        return len(self.authors)

    def take(self, indices: np.ndarray) -> "PredictionBatch":
        """Return the rows at the integer `indices`."""
        return PredictionBatch(
            self.authors[indices],
            self.statuses[indices],
            self.languages[indices],
            self.word_counts[indices],
            self.targets,
            {name: predictions.take(indices) for name, predictions in self.by_target.items()},
            {name: values[indices] for name, values in self.diagnostics.items()},
        )

    def with_person_probabilities(
        self, probabilities: np.ndarray, include_non_personal: bool
    ) -> "PredictionBatch":
        """Return a copy with `probabilities`, in which an unlikely person has no predictions.

        With `include_non_personal`, statuses and predictions do not change.
        """
        probabilities = probabilities.round(_DECIMALS)
        rows = np.flatnonzero(
            (probabilities < _MIN_PERSON_PROBABILITY) & (not include_non_personal)
        )

        def clear_rows(values: np.ndarray) -> np.ndarray:
            values = values.copy()
            values[rows] = np.nan
            return values

        status = profile_schema.STATUS_NON_PERSONAL
        statuses = self.statuses.clone().scatter(rows, status) if len(rows) else self.statuses
        return replace(
            self,
            statuses=statuses,
            by_target={
                name: TargetPredictions(*map(clear_rows, predictions.arrays))
                for name, predictions in self.by_target.items()
            },
            diagnostics={name: clear_rows(values) for name, values in self.diagnostics.items()}
            | {profile_schema.PERSON_PROBABILITY_COLUMN: probabilities},
        )

    def get_class_indices(self, target_name: str) -> np.ndarray:
        """Return each author's most probable class index, or -1 if there is no prediction."""
        probabilities = self.by_target[target_name].value
        return np.where(np.isnan(probabilities[:, 0]), -1, probabilities.argmax(axis=1))

    def to_target_columns(self) -> dict[str, TargetColumns]:
        """Return each target's predictions as Polars series, by target name."""
        return {
            target.name: TargetColumns.from_intervals(target, *self.by_target[target.name].arrays)
            if target.is_numeric
            else TargetColumns.from_probabilities(target, self.by_target[target.name].value)
            for target in self.targets
        }

    def to_table(self) -> pl.DataFrame:
        """Return the public profile table."""
        metadata = self.authors, self.statuses, self.languages, self.word_counts
        columns = self.to_target_columns().values()
        return profile_schema.build_profile_table(*metadata, columns, self.diagnostics)


def _scatter_predictions(
    target: Target, parts: Sequence[PartialPredictions], row_count: int
) -> TargetPredictions:
    """Return `target`'s rounded predictions for `row_count` rows; NaN where no part has one."""
    shape = (3, row_count) if target.is_numeric else (1, row_count, len(target.classes))
    arrays = np.full(shape, np.nan)
    for indices, part in parts:
        if target.name in part.by_target:
            arrays[:, indices] = part.by_target[target.name].arrays
    if not target.is_numeric:
        return TargetPredictions(*arrays.round(_DECIMALS))
    # Significant figures instead of decimals, because a target may have any scale.
    rounded = build_series("", arrays.ravel()).round_sig_figs(_DECIMALS + 2)
    return TargetPredictions(*rounded.to_numpy(writable=True).reshape(shape))


@array_dataclass
class RoutedBatch:
    """A tokenized batch, and the model that predicts for each of its authors.

    Attributes:
        texts: Without duplicate documents if the router has input checks.
        is_other_language: True for an author who has text in a language without a model.
        routes: Each model with its authors' row indices. Authors without text are in no route.
    """

    texts: TokenizedCorpus
    is_other_language: np.ndarray
    routes: list[tuple[Model, np.ndarray]]


def route_authors(
    router: ModelRouter, corpus: Corpus, texts: TokenizedCorpus | None = None
) -> RoutedBatch:
    """Assign authors to models by detected language. `texts` is `corpus`, if already tokenized."""
    texts = texts or TokenizedCorpus.from_corpus(corpus)
    if router.has_input_checks:
        texts = drop_duplicate_documents(texts)
    texts = texts.with_languages(detect_languages(texts, router.languages))
    has_text, languages = texts.word_counts > 0, texts.languages.to_numpy()
    is_unrouted = has_text.copy()
    masks_by_model: dict[int, tuple[Model, np.ndarray]] = {}
    for language in router.languages or [""]:
        mask = is_unrouted.copy()
        if language:
            mask[is_unrouted] = languages[is_unrouted] == language
        if mask.any():
            model = router.get_model(language)
            _, previous_mask = masks_by_model.get(id(model), (model, False))
            masks_by_model[id(model)] = (model, mask | previous_mask)
            is_unrouted &= ~mask
    routes = [(model, np.flatnonzero(mask)) for model, mask in masks_by_model.values()]
    return RoutedBatch(texts, is_unrouted, routes)


def predict_routed_batch(
    router: ModelRouter, corpus: Corpus, routed: RoutedBatch
) -> PredictionBatch:
    """Return predictions for `corpus`, given the result of `route_authors`."""
    parts, person_probabilities = [], np.full(len(corpus), np.nan)
    for model, rows in routed.routes:
        # The model and the detector share its cached counts.
        texts = routed.texts.take(rows).compact_vocabulary()
        parts.append((rows, model.method.predict(texts)))
        if router.detects_non_personal:
            person_probabilities[rows] = load_person_detector().predict_probabilities(texts)
    batch = PredictionBatch.from_predictions(
        corpus.authors["author"],
        routed.texts,
        router.targets,
        parts,
        router.has_lookalike_step,
        routed.is_other_language,
        router.has_input_checks,
    )
    if router.detects_non_personal:
        return batch.with_person_probabilities(person_probabilities, router.include_non_personal)
    return batch


def predict_batch(
    router: ModelRouter, corpus: Corpus, texts: TokenizedCorpus | None = None
) -> PredictionBatch:
    """Return predictions for every author of `corpus`, in order. `texts` saves tokenizing it."""
    return predict_routed_batch(router, corpus, route_authors(router, corpus, texts))


def predict_positioned_profiles(router: ModelRouter, corpus: Corpus) -> pl.DataFrame:
    """Return the profile table, the kept columns, and the positions for `sort_by_position`."""
    kept_columns = corpus.kept.get_columns()[1:]
    validate_column_names(router.targets, (column.name for column in kept_columns))
    positions = corpus.authors["position"].alias(POSITION_COLUMN)
    return predict_batch(router, corpus).to_table().hstack([*kept_columns, positions])


def predict_batches(router: ModelRouter, batches: Iterable[Corpus]) -> Iterator[pl.DataFrame]:
    """Yield profile tables for the authors of all `batches`, in order of first appearance."""

    def generate_tables() -> Iterator[pl.DataFrame]:
        with track_progress("Profiling") as advance:
            for profiles in map_in_threads(partial(predict_positioned_profiles, router), batches):
                advance(len(profiles))
                yield profiles

    return warn_about_domain_shift(sort_by_position(generate_tables()))


def warn_about_domain_shift(tables: Iterable[pl.DataFrame]) -> Iterator[pl.DataFrame]:
    """Yield the profile `tables`, then log a warning if most predicted authors are shifted."""
    author_count = shifted_count = 0
    for table in tables:
        if (name := profile_schema.DOMAIN_SHIFT_COLUMN) in table.columns:
            author_count += table[name].count()
            shifted_count += int((table[name].to_numpy() > _SHIFT_THRESHOLD).sum())
        yield table
    if 2 * shifted_count > author_count:
        log_warning(
            f"Most of the input is unlike the model's training texts: {shifted_count:,} of"
            f" {author_count:,} authors have a domain_shift above {_SHIFT_THRESHOLD}. Their"
            " predictions are less certain, and may be biased as a group."
        )
