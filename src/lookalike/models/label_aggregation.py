"""Microaggregation of numeric labels, so that a model stores no rare person's exact value.

Domingo-Ferrer and Mateo-Sanz (2002), Practical data-oriented microaggregation for statistical
disclosure control, IEEE Transactions on Knowledge and Data Engineering 14(1).
"""

import numpy as np

from lookalike.features.ngrams import MIN_PERSON_COUNT

# The half-width of the range of labels that form a single group, in standard deviations.
_SINGLE_GROUP_Z_SCORE = 2
_GAP_FRACTIONS = np.array([0.125, 0.25, 0.5])


def aggregate_labels(labels: np.ndarray, person_ids: np.ndarray) -> np.ndarray:
    """Return each label replaced by the mean of its group. No label may be NaN.

    A group is a run of adjacent values that at least `MIN_PERSON_COUNT` people have. Values that
    are all common therefore stay as they are.
    """
    values, value_indices = np.unique(labels, return_inverse=True)
    order = np.argsort(value_indices, kind="stable")
    ends, sorted_people = np.cumsum(np.bincount(value_indices)).tolist(), person_ids[order].tolist()
    groups, group_count = [], 0
    people: set[int] = set()
    for start, stop in zip([0, *ends], ends, strict=False):
        groups.append(group_count)
        people.update(sorted_people[start:stop])
        if len(people) >= MIN_PERSON_COUNT:
            people, group_count = set(), group_count + 1
    # The largest values join the last complete group if they do not complete one themselves.
    value_groups = np.minimum(groups, max(group_count - 1, 0))
    label_groups = value_groups[value_indices]
    means = np.bincount(label_groups, labels) / np.bincount(label_groups)
    is_one_value = np.bincount(value_groups) == 1  # A mean of equal values has rounding errors.
    return np.where(is_one_value[label_groups], values[value_indices], means[label_groups])


def compute_label_range(labels: np.ndarray, person_ids: np.ndarray) -> tuple[float, float]:
    """Return a range of `labels` whose ends are no rare person's value. NaN is ignored.

    An end is the outermost group's mean, moved outward by part of the gap to the next group if it
    stays within the labels. A single group gives its mean ± 2 standard deviations.
    """
    known = labels[~np.isnan(labels)]
    means = np.unique(aggregate_labels(known, person_ids[~np.isnan(labels)]))
    if len(means) == 1:
        margin = _SINGLE_GROUP_Z_SCORE * known.std()
        return float(means[0] - margin), float(means[0] + margin)
    lows = means[0] - _GAP_FRACTIONS * (means[1] - means[0])
    highs = means[-1] + _GAP_FRACTIONS * (means[-1] - means[-2])
    margin = 1e-9 * np.ptp(known)  # A rounding error must not let an extreme label through.
    low = lows.min(where=lows > known.min() + margin, initial=means[0])
    return float(low), float(highs.max(where=highs < known.max() - margin, initial=means[-1]))
