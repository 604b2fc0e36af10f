"""Estimates from a labeled sample, beside the labels alone and `ppi_py`.

A population is a corpus's holdout half, reweighted to a share of women. Each simulated input is
drawn from it with replacement.
"""

import numpy as np
from scipy import stats

from benchmarks.audience.holdout import SPLIT_SEEDS, print_row, train_on_half
from benchmarks.inputs import InputStore
from lookalike.analysis.quantification.prediction_powered import estimate_with_labels

INPUT_COUNT = 1000
# The corpus, the share of women (None for mean age), and the numbers of labels and of authors.
CASES = [
    *(("pan17", share, 50, 1000) for share in (0.05, 0.2, 0.5, 0.8)),
    ("pan17", 0.5, 180, 1800),
    *(("persuasion", share, 50, 1000) for share in (0.2, 0.5)),
    *(("happydb", None, label_count, 1000) for label_count in (50, 200)),
    ("bundestag", None, 50, 400),
]


def print_results(inputs: InputStore) -> None:
    """Print each case's coverage, and its width as a multiple of that of the labels alone."""
    from ppi_py import ppi_mean_ci

    names = ["coverage", "width", "ppi_py coverage", "ppi_py width", "distance between centers"]
    print_row(["corpus", "estimate", "labels", "authors", *names])
    for name, share, label_count, author_count in CASES:
        holdout = train_on_half(inputs.corpora_directory, name, SPLIT_SEEDS[0])
        labels, predictions = holdout.get_columns("age" if share is None else "gender")
        labels, predictions = labels[~np.isnan(labels)], predictions[~np.isnan(labels)]
        weights = np.ones(len(labels))
        if share is not None:
            weights = np.where(labels, share / labels.mean(), (1 - share) / (1 - labels.mean()))
        weights /= weights.sum()
        truth, rng, rows = weights @ labels, np.random.default_rng(0), []
        for indices in rng.choice(len(labels), (INPUT_COUNT, author_count), p=weights):
            known, scores = labels[indices[:label_count]], predictions[indices]
            sample = known, scores[:label_count]
            estimate = estimate_with_labels(
                *sample, np.ones(label_count), scores.mean(), author_count, share is not None
            )
            peer = np.ravel(ppi_mean_ci(*sample, scores[label_count:], alpha=0.05))
            baseline = _compute_baseline_width(known, share is not None)
            cells = [
                (100 * (low <= truth <= high), high - low) for low, high in (estimate[1:3], peer)
            ]
            rows.append([*cells[0], *cells[1], abs(estimate.value - peer.mean()), baseline])
        *means, baseline = np.mean(rows, axis=0)
        title = "mean age" if share is None else f"{share:.0%} women"
        scales = [1, baseline, 1, baseline, baseline]
        print_row([name, title, label_count, author_count], np.divide(means, scales))


def _compute_baseline_width(labels: np.ndarray, is_proportion: bool) -> float:
    """Return the width of SciPy's Wilson or t interval for the labels alone."""
    if not is_proportion:
        return float(np.ptp(stats.t.interval(0.95, len(labels) - 1, 0, stats.sem(labels))))
    test = stats.binomtest(int(labels.sum()), len(labels))
    return float(np.ptp(test.proportion_ci(method="wilson")))
