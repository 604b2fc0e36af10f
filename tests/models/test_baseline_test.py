"""The level and the power of `is_better_than_baseline` on cross-validated metrics."""

import numpy as np
import pytest

from lookalike.analysis.evaluation import metrics
from lookalike.models.model import is_better_than_baseline

AUTHOR_COUNT = 150


def compute_pass_rate(effect):
    """Return how often leave-one-out regressions on 10 features pass, in 400 simulated corpora."""
    rng, bootstrap = np.random.default_rng(0), metrics.ClusterBootstrap(np.arange(AUTHOR_COUNT))
    results = []
    for _ in range(400):
        features = rng.normal(size=(AUTHOR_COUNT, 10))
        labels = effect * features[:, 0] + rng.normal(size=AUTHOR_COUNT)
        kernel = features @ features.T
        predictions = (kernel - np.diag(kernel.diagonal())) @ labels / (3 * AUTHOR_COUNT)
        r = metrics.summarize_replicates(
            metrics.compute_pearson_r(labels, predictions, bootstrap), 0
        )
        rmse = {"value": np.std(labels - predictions), "baseline": labels.std()}
        results.append(is_better_than_baseline({"r": r, "rmse": rmse}))
    return np.mean(results)


@pytest.mark.parametrize(("effect", "minimum", "maximum"), [(0, 0, 0.05), (0.5, 0.8, 1)])
def test_is_better_than_baseline_has_level_and_power(effect, minimum, maximum):
    assert minimum <= compute_pass_rate(effect) <= maximum


@pytest.mark.parametrize(("low", "expected"), [(0.51, False), (0.52, True)])
def test_is_better_than_baseline_widens_accuracy_margin(low, expected):
    # The margin is 1.187 times 0.09 or 0.08, and the gain is 0.1.
    estimate = {"value": 0.6, "low": low, "baseline": 0.5}
    assert is_better_than_baseline({"accuracy": estimate, "macro_f1": estimate}) == expected
