"""Partial correlations agree with statsmodels, and their p-values with resampling."""

import numpy as np
import pytest
import statsmodels.api as sm
from scipy import sparse, special, stats

from lookalike.analysis.differential.correlation import AdjustedFeatures, assign_strata


def compute_correlations(values, outcome, covariates=()):
    basis = np.linalg.qr(np.column_stack([np.ones(len(outcome)), *covariates]))[0]
    return AdjustedFeatures(sparse.csr_array(values), basis).compute_correlations(outcome)


def generate_word_rates(rng, person_count, word_count, multipliers=1):
    """Return (words, people) relative frequencies of Zipf-distributed words in short texts."""
    lengths = rng.lognormal(3.5, 0.7, person_count).round() + 1
    counts = rng.poisson(np.outer(0.1 / np.arange(1, word_count + 1), lengths) * multipliers)
    return counts[(counts > 0).sum(axis=1) >= 5] / lengths


def test_common_features_agree_with_statsmodels():
    rng = np.random.default_rng(0)
    age, group = rng.normal(40, 10, 800), 1.0 * (rng.random(800) < 0.5)
    values = rng.poisson(20 + age / 10 + np.outer(np.linspace(-1, 1, 9), group)) / 100
    result = compute_correlations(values, group, [age])
    for index, feature in enumerate(values):
        fit = sm.OLS(feature, sm.add_constant(np.column_stack([group, age]))).fit()
        effect = fit.tvalues[1] / np.hypot(fit.tvalues[1], np.sqrt(fit.df_resid))
        fisher = np.tanh(np.arctanh(effect) + np.array([-1.96, 1.96]) / np.sqrt(800 - 4))
        assert result.effect[index] == pytest.approx(effect, abs=1e-10)
        assert result.cohens_d[index] == pytest.approx(fit.params[1] / np.sqrt(fit.scale))
        assert [result.low[index], result.high[index]] == pytest.approx(fisher, abs=0.01)
        z_scores = stats.norm.isf([result.p_value[index] / 2, fit.pvalues[1] / 2])
        assert z_scores[0] == pytest.approx(z_scores[1], abs=0.3)


@pytest.mark.parametrize("extreme_count", [3, 4, 5])
def test_rare_feature_p_value_agrees_with_resampling(extreme_count):
    rng = np.random.default_rng(1)
    outcome, feature = np.sort(rng.lognormal(0, 0.7, 400)), np.zeros(400)
    users = [*range(395, 395 - 3 * extreme_count, -3), *range(100, 112 - extreme_count)]
    feature[users] = rng.uniform(1, 2, 12)
    residuals = outcome - outcome.mean()
    draws = rng.choice(residuals, (400_000, 12)) @ (feature[users] - feature.mean())
    draws += rng.normal(0, feature.mean() * residuals.std() * np.sqrt(388), len(draws))
    expected = np.mean(np.abs(draws) >= feature @ residuals)
    assert compute_correlations([feature], outcome).p_value[0] == pytest.approx(expected, rel=0.25)


def test_one_outlier_is_no_evidence():
    rng = np.random.default_rng(2)
    outcome, feature = rng.normal(size=500), np.zeros(500)
    outcome[0], feature[:5] = 100, [0.5, 0.01, 0.01, 0.01, 0.01]
    result = compute_correlations([feature], outcome)
    assert result.effect[0] > 0.9
    assert result.p_value[0] > 0.5 / 500  # The outlier is anybody with probability 1 / 500.


@pytest.mark.parametrize(
    "draw_outcome",
    [
        pytest.param(lambda rng, covariate: rng.lognormal(0 * covariate), id="log_normal"),
        pytest.param(lambda rng, covariate: rng.random(len(covariate)) < 0.05, id="imbalanced"),
        pytest.param(lambda rng, covariate: rng.lognormal(covariate), id="heteroscedastic"),
        pytest.param(
            lambda rng, covariate: rng.random(len(covariate)) < special.expit(2 * covariate - 3),
            id="confounded",
        ),
    ],
)
def test_null_targets_rarely_yield_a_discovery(draw_outcome):
    rng = np.random.default_rng(3)
    covariate = rng.normal(size=400)
    values = generate_word_rates(
        rng, 400, 300, np.exp(np.outer(rng.normal(0, 0.4, 300), covariate))
    )
    results = [
        compute_correlations(values, 1.0 * draw_outcome(rng, covariate), [covariate])
        for _ in range(100)
    ]
    t_scores = [each.effect * np.sqrt(397 / (1 - each.effect**2)) for each in results]
    textbook, actual = (
        (stats.false_discovery_control(p_values, axis=1).min(axis=1) < 0.05).sum()
        for p_values in (2 * stats.t.sf(np.abs(t_scores), 397), [each.p_value for each in results])
    )
    assert textbook > 30
    assert actual <= 10  # the 99th percentile of Binomial(100, 0.05) is 11


def test_features_that_do_not_vary_given_covariates_are_dropped():
    covariate = np.arange(20.0)
    basis = np.linalg.qr(np.column_stack([np.ones(20), covariate]))[0]
    values = sparse.csr_array([np.full(20, 0.1), 2 * covariate + 1, covariate**2, np.zeros(20)])
    assert AdjustedFeatures(values, basis).is_testable.tolist() == [False, False, True, False]


def test_without_covariates_there_is_one_stratum():
    outcome, basis = np.random.default_rng(4).lognormal(size=500), np.full((500, 1), 500**-0.5)
    residuals = outcome - outcome.mean()
    assert not assign_strata(basis, basis @ (basis.T @ outcome), residuals).any()
