"""False discoveries of `analyze` on real texts with random labels, beside the t-test's.

Run `python -m benchmarks.analyze_validity CORPUS [--authors N] [--targets N]`.
"""

import argparse
from collections.abc import Callable

import numpy as np
from scipy import special, stats

import lookalike
from lookalike.analysis.differential.correlation import AdjustedFeatures
from lookalike.analysis.differential.features import extract_language_features
from lookalike.analysis.differential.records import FALSE_DISCOVERY_RATE
from lookalike.text.tokenized_corpus import TokenizedCorpus

MIN_PERSON_COUNT = 5
# By name: whether the analysis has the covariate, and how to draw labels given that covariate.
SCENARIOS: dict[str, tuple[bool, Callable[[np.random.Generator, np.ndarray], np.ndarray]]] = {
    "log-normal": (False, lambda rng, z: rng.lognormal(size=len(z))),
    "5% positive": (False, lambda rng, z: rng.random(len(z)) < 0.05),
    "log-normal, confounded": (True, lambda rng, z: rng.lognormal(0.5 * z)),
    "imbalanced, confounded": (True, lambda rng, z: rng.random(len(z)) < special.expit(z - 3)),
}


def has_discovery(p_values: np.ndarray) -> bool:
    """Return whether any of `p_values` is significant after the Benjamini-Hochberg adjustment."""
    return bool(stats.false_discovery_control(p_values).min() < FALSE_DISCOVERY_RATE)


def main() -> None:
    """Parse the arguments, and print the number of targets with a discovery in each scenario."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpus", help="any input that lookalike reads")
    parser.add_argument("--authors", type=int, default=1000)
    parser.add_argument("--targets", type=int, default=1000)
    arguments = parser.parse_args()
    corpus, rng = lookalike.read_corpus(arguments.corpus), np.random.default_rng(0)
    texts = TokenizedCorpus.from_corpus(
        corpus.take(rng.permutation(len(corpus))[: arguments.authors])
    )
    texts = texts.take(np.flatnonzero(texts.word_counts))
    values = extract_language_features(texts, MIN_PERSON_COUNT, [], 0, 0).values
    # Text length goes with many words, and with the variance of every relative frequency.
    covariate = stats.zscore(np.log(texts.word_counts))
    print(f"{len(texts):,} authors, {values.shape[0]:,} features, {arguments.targets:,} targets")
    for name, (has_covariate, draw_labels) in SCENARIOS.items():
        columns = [np.ones(len(texts)), *[covariate] * has_covariate]
        basis = np.column_stack(columns) / np.sqrt(len(texts))
        features, degrees = AdjustedFeatures(values, basis), len(texts) - len(columns) - 1
        own_count = textbook_count = 0
        for _ in range(arguments.targets):
            result = features.compute_correlations(1.0 * draw_labels(rng, covariate))
            t_scores = np.abs(result.effect) * np.sqrt(degrees / (1 - result.effect**2))
            own_count += has_discovery(result.p_value)
            textbook_count += has_discovery(2 * special.stdtr(degrees, -t_scores))
        print(f"{name}: analyze {own_count}, t-test {textbook_count}", flush=True)


if __name__ == "__main__":
    main()
