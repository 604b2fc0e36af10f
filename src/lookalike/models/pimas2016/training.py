"""Fit the forests, on all training documents and on folds grouped by person."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from lookalike.core.arrays import compute_offsets, reduce_segments
from lookalike.core.errors import ParameterError
from lookalike.core.events import format_parameter, log_info
from lookalike.features.lexicons.selection import LexiconSelection
from lookalike.io.corpus import Target
from lookalike.models.base import TrainingData
from lookalike.models.cross_validation import predict_out_of_fold
from lookalike.models.forest import Forest
from lookalike.models.forest_training import fit_forest
from lookalike.models.pimas2016.density import find_noise_points
from lookalike.models.pimas2016.features import extract_document_features, fill_missing
from lookalike.models.ranked_features import RankedFeatures

# Limit on tree_count * document_count per fold. A fold keeps at least 5% of the trees.
_FOLD_BUDGET = 1_500_000


@dataclass(frozen=True)
class ForestTrainer:
    """The training documents: `features` has `document_counts` consecutive rows per author.

    `labels` has each document's label by target name; NaN if unknown or removed by the filter.
    """

    data: TrainingData
    features: np.ndarray
    ranked_features: RankedFeatures
    document_counts: np.ndarray
    labels: dict[str, np.ndarray]

    @classmethod
    def from_data(cls, data: TrainingData, lexicons: LexiconSelection) -> Self:
        """Extract the documents' features, and apply the density filter if it is enabled."""
        features, offsets = extract_document_features(data.texts, lexicons)
        is_kept = np.ones(len(features), dtype=bool)
        if data.settings["filter"]:
            is_kept = find_noise_points(features, data.settings["eps"], data.settings["neighbours"])
            if data.validate:
                log_info(f"The filter keeps {is_kept.sum()} of {len(features)} documents.")
        counts, labels = np.diff(offsets), {}
        for name in (target.name for target in data.targets):
            labels[name] = np.where(is_kept, data.labels[name].repeat(counts), np.nan)
            if np.isnan(labels[name]).all():
                raise ParameterError(
                    f"The filter leaves no document to learn {name} from. Lower eps or raise"
                    f" neighbours with {format_parameter('settings')}, or disable the filter.",
                    parameter="settings",
                )
        return cls(
            data, fill_missing(features), RankedFeatures.from_matrix(features), counts, labels
        )

    def fit(self, target: Target, labels: np.ndarray, tree_count: int) -> Forest:
        """Return a forest fitted to the documents whose entry in `labels` is not NaN."""
        is_balanced = target.classes and self.data.settings["balance"]
        return fit_forest(
            self.ranked_features,
            labels,
            len(target.classes),
            tree_count=tree_count,
            min_leaf_size=self.data.settings["leaf"],
            seed=self.data.seed,
            sample_weight=self._compute_sample_weight(labels) if is_balanced else None,
            is_ordinal=target.is_ordinal,
        )

    def cross_validate(self) -> dict[str, np.ndarray]:
        """Return out-of-fold author predictions: for numeric targets, or for all if validating."""
        data, max_count = self.data, self.data.settings["trees"]
        targets = [target for target in data.targets if target.is_numeric or data.validate]
        tree_count = min(max(_FOLD_BUDGET // len(self.features), max_count // 20, 1), max_count)

        def predict_fold(is_test_author: np.ndarray) -> dict[str, np.ndarray]:
            is_test, means = is_test_author.repeat(self.document_counts), {}
            offsets = compute_offsets(self.document_counts[is_test_author])
            for target in targets:
                labels = np.where(is_test, np.nan, self.labels[target.name])
                if not np.isnan(labels).all():
                    values = self.fit(target, labels, tree_count).predict(self.features[is_test])
                    means[target.name] = reduce_segments(values, offsets, "mean")
            return means

        return predict_out_of_fold(data, predict_fold)

    def _compute_sample_weight(self, labels: np.ndarray) -> np.ndarray:
        """Return document weights that sum to each class's author count.

        One document is weak evidence, so a class that writes more would otherwise win every mean.
        """
        labeled = np.flatnonzero(~np.isnan(labels))
        classes = labels[labeled].astype(np.int64)
        authors = np.arange(len(self.document_counts)).repeat(self.document_counts)[labeled]
        author_counts = np.bincount(classes[np.unique(authors, return_index=True)[1]])
        weights = np.zeros(len(labels))
        weights[labeled] = author_counts[classes] / np.bincount(classes)[classes]
        return weights
