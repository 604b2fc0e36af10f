"""One target's sums by group, and the choice of estimator for each group."""

import numpy as np

from lookalike.analysis.quantification import records
from lookalike.analysis.quantification.error_model import ErrorModel
from lookalike.analysis.quantification.label_shift import CategoricalAccumulator, NumericAccumulator
from lookalike.analysis.quantification.labeled_sample import LabeledSample
from lookalike.analysis.quantification.options import LABEL_SHIFT
from lookalike.analysis.quantification.prediction_powered import PoweredEstimate
from lookalike.analysis.quantification.records import ESTIMATE_KEYS, Group
from lookalike.analysis.quantification.sums import GroupRows, KeyedSums
from lookalike.analysis.quantification.topic_shift import TopicShiftAccumulator
from lookalike.io.corpus import Target

# An interval that spans more than this fraction of the label's range is uninformative.
_MAX_INFORMATIVE_WIDTH = 0.6


class TargetAccumulator:
    """Sums the raw predictions, and the statistics of the estimator for `assumption`."""

    def __init__(self, target: Target, assumption: str) -> None:
        self.target, self._assumption = target, assumption
        self._totals = KeyedSums()
        self._label_limits: set[float] = set()
        self._estimator: TopicShiftAccumulator | CategoricalAccumulator | NumericAccumulator
        if assumption != LABEL_SHIFT:
            self._estimator = TopicShiftAccumulator()
        elif target.is_numeric:
            self._estimator = NumericAccumulator()
        else:
            self._estimator = CategoricalAccumulator(len(target.classes))

    def add_rows(self, rows: GroupRows, errors: ErrorModel) -> None:
        """Add the predictions of a model with these `errors`."""
        (groups, membership), raw = rows.membership, rows.values
        if not self.target.is_numeric:
            raw = np.eye(raw.shape[1])[raw.argmax(axis=1)]
        # After multiplication by the weights: the count, the weight and the squared weight.
        sizes = rows.weights[:, None] ** [-1, 0, 1]
        self._totals.add_rows(groups, membership @ np.hstack([sizes, raw, rows.values]))
        self._label_limits.update(errors.get_label_range())
        self._estimator.add_rows(rows, errors)

    def fill_groups(
        self, groups: list[Group], sample: LabeledSample | None, is_training_set: bool
    ) -> None:
        """Write this target's estimates into `groups`, which are in order of group index."""
        indices, totals = self._totals.merge_rows()
        if not len(indices):
            return
        counts, weights, squared_weights = totals[:, :3].T
        raw, predictions = np.hsplit(totals[:, 3:] / weights[:, None], 2)
        sizes, name = weights**2 / squared_weights, self.target.name
        limits = min(self._label_limits), max(self._label_limits)
        estimates, method = self._estimator.estimate_groups(sizes, limits), self._assumption
        if is_training_set:
            # The error model describes unseen authors, so no adjustment applies to these.
            lows, highs = np.minimum(estimates[..., 1], raw), np.maximum(estimates[..., 2], raw)
            estimates, method = np.stack([raw, lows, highs], axis=-1), records.UNCORRECTED
        for row, index in enumerate(indices.tolist()):
            group = groups[index]
            powered: list[PoweredEstimate] = []
            group["answered"][name], group["methods"][name] = round(counts[row]), method
            if sample and name in sample.target_names:
                group["labeled"][name], powered = sample.estimate_group(
                    self.target, index, predictions[row], sizes[row]
                )
            if powered:
                estimates[row] = [estimate[:3] for estimate in powered]
                widest = max(powered, key=lambda estimate: estimate.high - estimate.low)
                group["methods"][name] = records.LABELED_SAMPLE
                group["labels_to_halve"][name] = widest.labels_to_halve
            elif np.ptp(estimates[row], axis=1).max() > _MAX_INFORMATIVE_WIDTH * np.ptp(limits):
                group["uninformative"].append(name)
            table = np.column_stack([raw[row], estimates[row]]).tolist()
            for estimate, values in zip(group["targets"][name].values(), table, strict=True):
                estimate.update(
                    zip(ESTIMATE_KEYS, map(records.round_estimate, values), strict=True)
                )
