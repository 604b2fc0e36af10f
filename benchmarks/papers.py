"""Diagnostics of the papers' methods: `python -m benchmarks.papers CORPORA`."""

import sys
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

import numpy as np
from sklearn.ensemble import RandomForestClassifier
from sklearn.metrics import roc_auc_score

import lookalike
from lookalike.core.arrays import reduce_segments
from lookalike.models.base import TrainingData
from lookalike.models.config import TrainingConfig
from lookalike.models.pimas2016.features import extract_document_features, fill_missing
from lookalike.models.pimas2016.method import Pimas2016
from lookalike.models.training import prepare_training_run

TREE_COUNT = 10
BLOGGER_STRIDE = 15


def read_gender_data(source: Path | list[Path]) -> TrainingData:
    """Return the authors of `source` with gender labels; 1 is male."""
    config = TrainingConfig("pimas2016", {"trees": TREE_COUNT})
    data = prepare_training_run(lookalike.read_corpus(source, target="gender"), config).data
    return replace(data, validate=False)


def format_ranking(name: str, scores: np.ndarray, is_male: np.ndarray) -> str:
    """Return one line on the ranking and the threshold of `scores`, probabilities of male."""
    return (
        f"{name}: {len(scores)} authors, accuracy {np.mean((scores > 0.5) == is_male):.3f},"
        f" AUC {roc_auc_score(is_male, scores):.3f}, predicted male {np.mean(scores > 0.5):.0%},"
        f" accuracy at the median score {np.mean((scores > np.median(scores)) == is_male):.3f}"
    )


def diagnose_pimas(corpora: Path) -> Iterator[str]:
    """Yield the ranking and class shares of pimas2016, and of scikit-learn's own forest."""
    tweets = read_gender_data(corpora / "pan16/en")
    blogs = read_gender_data(sorted((corpora / "blogs/en").iterdir())[::BLOGGER_STRIDE])
    tests = {"PAN 2015 tweets": read_gender_data(corpora / "pan15/en"), "blogs": blogs}
    for domains in (True, False):
        method = Pimas2016.fit(
            replace(tweets, settings={**tweets.settings, "domains": domains})
        ).method
        for name, test in tests.items():
            scores = method.predict(test.texts).by_target["gender"].value[:, 1]
            yield format_ranking(f"{domains=}, {name}", scores, test.labels["gender"])

    assert isinstance(method, Pimas2016)
    features, offsets = extract_document_features(tweets.texts, method.lexicons)
    forest = RandomForestClassifier(TREE_COUNT, class_weight="balanced", random_state=0)
    forest.fit(fill_missing(features), tweets.labels["gender"].repeat(np.diff(offsets)))
    features, offsets = extract_document_features(blogs.texts, method.lexicons)
    votes = reduce_segments(forest.predict(fill_missing(features)), offsets, "mean")
    yield format_ranking("scikit-learn, majority vote, blogs", votes, blogs.labels["gender"])


if __name__ == "__main__":
    for line in diagnose_pimas(Path(sys.argv[1])):
        print(line, flush=True)
