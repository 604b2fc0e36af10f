import numpy as np
from synthetic_texts import tokenize_authors

from lookalike.io.corpus import Target
from lookalike.models.base import TrainingData
from lookalike.models.term_support import count_term_authors


def test_count_term_authors_counts_each_labeled_author_once():
    texts = tokenize_authors(["My cat my cat"], ["cat my", "a dog"], ["my cat"])
    training = TrainingData(texts, [Target("x")], {"x": np.array([1, 2, np.nan])}, np.arange(3))
    expected = {"term:cat": 2, "term:my cat": 1, "term:dog <edge>": 1}
    strongest = {"x": {"higher": [(name, 1.0) for name in [*expected, "style:emoji"]]}}
    assert count_term_authors(training, strongest) == {"x": expected}
