"""A small synthetic corpus whose labels can be learned from its words."""

import numpy as np
import polars as pl

STOP_WORDS = [
    "the",
    "and",
    "to",
    "of",
    "a",
    "i",
    "it",
    "that",
    "was",
    "in",
    "you",
    "for",
    "is",
    "have",
    "with",
    "this",
    "but",
    "not",
    "we",
    "they",
    "on",
    "at",
]
WORDS_BY_DRINK = {"tea": ["kettle", "scone", "teapot"], "coffee": ["espresso", "beans", "mug"]}
YOUNG_WORDS, OLD_WORDS = ["school", "homework", "party"], ["garden", "pension", "mortgage"]


def generate_labeled_authors(authors=60, posts=6, words=25, seed=0):
    """Return posts (`author`, `text`) and labels (`author`, `drink`, `age`), in English words.

    A fifth of an author's words indicate their drink, and a fifth depend on their age.
    """
    random = np.random.default_rng(seed)
    ids = [f"writer-{seed}-{index:03}" for index in range(authors)]
    drinks = [list(WORDS_BY_DRINK)[index % 2] for index in range(authors)]
    ages = random.integers(15, 66, authors)
    rows = []
    for author, drink, age in zip(ids, drinks, ages, strict=True):
        relative_age = (age - 15) / 50
        mixture = [
            (0.6, STOP_WORDS),
            (0.2, WORDS_BY_DRINK[drink]),
            (0.2 * relative_age, OLD_WORDS),
            (0.2 * (1 - relative_age), YOUNG_WORDS),
        ]
        vocabulary = [word for _, group in mixture for word in group]
        probabilities = [weight / len(group) for weight, group in mixture for _ in group]
        texts = random.choice(vocabulary, (posts, words), p=probabilities)
        rows += [(author, " ".join(text) + ".") for text in texts]
    return (
        pl.DataFrame(rows, schema=["author", "text"], orient="row"),
        pl.DataFrame({"author": ids, "drink": drinks, "age": ages}),
    )
