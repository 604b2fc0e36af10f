"""Synthetic people, each with their own preferred words. A person may have several author ids."""

import numpy as np
import polars as pl
from synthetic import STOP_WORDS
from synthetic_texts import tokenize_authors

_SYLLABLES = [consonant + vowel for consonant in "bdfgklmnprstvz" for vowel in "aeiou"]
_WORDS = np.array([first + second for first in _SYLLABLES for second in _SYLLABLES[:12]])


def generate_documents(person_id, seed, document_count=12, word_count=20):
    """Return documents of 50% common words, 25% preferred words and 25% random words."""
    preferred = np.random.default_rng(person_id).choice(_WORDS, 40)
    rng = np.random.default_rng([person_id, seed, 1])
    pools = [STOP_WORDS, STOP_WORDS, preferred, _WORDS]
    words = np.array([rng.choice(pool, (document_count, word_count // 4)) for pool in pools])
    return [" ".join(rng.permutation(words[:, row].ravel())) for row in range(document_count)]


def generate_corpus(person_ids):
    """Return a TokenizedCorpus with one author per entry of `person_ids`."""
    documents = (generate_documents(person_id, seed) for seed, person_id in enumerate(person_ids))
    return tokenize_authors(*documents)


def generate_class_label(person_id):
    """Return the person's label `coin`, which is independent of their words."""
    return "heads" if np.random.default_rng([person_id, 2]).random() < 0.5 else "tails"


def generate_numeric_label(person_id):
    """Return the person's label `number` in [0, 100], which is independent of their words."""
    return round(np.random.default_rng([person_id, 3]).random() * 100, 1)


def generate_posts(person_ids, first_seed=0, **sizes):
    """Return a post table with one author per entry of `person_ids`."""
    rows = []
    for seed, person_id in enumerate(person_ids, first_seed):
        labels = generate_class_label(person_id), generate_numeric_label(person_id)
        for text in generate_documents(person_id, seed, **sizes):
            rows.append((f"writer-{seed:05}", text, f"person-{person_id}", *labels))
    return pl.DataFrame(rows, schema=["author", "text", "person", "coin", "number"], orient="row")
