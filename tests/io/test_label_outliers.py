"""Missing-value codes and outliers among labels."""

import re

import numpy as np
import polars as pl
import pytest

from lookalike import LookalikeError, read_corpus
from lookalike.io.label_outliers import find_outliers
from lookalike.io.options import ReadOptions
from lookalike.io.reader import read_labels

AGES = [18 + index % 53 for index in range(145)]
LIKERT = [1, 2, 3, 4, 5] * 20
INCOMES = np.random.default_rng(0).lognormal(10.5, 0.8, 145).round().tolist()


def make_labels(values, name="y"):
    return pl.DataFrame({"author": map(str, range(len(values))), name: map(str, values)})


@pytest.mark.parametrize(
    ("values", "target", "expected"),
    [
        (AGES + [999] * 5, "y", "999 (5 authors), outside its other values (18 to 70)"),
        (AGES + [999] * 200, "y", "999 (200 authors)"),
        ([*AGES, -9], "y", "-9 (1 author)"),
        ([*AGES, -99, 1985, 1990], "y", "-99 (1 author), 1985 (1 author), 1990 (1 author)"),
        ([*AGES, 99, 99], "y", "99 (2 authors)"),
        ([*AGES, 150], "age", "150 (1 author)"),
        ([*(1950 + age for age in AGES), 34], "y", "34 (1 author)"),
        ([*LIKERT, 9], "y:number", "9 (1 author)"),
        ([*LIKERT, 55], "y:number", "55 (1 author)"),
        ([*LIKERT, -99], "y:category", "-99 (1 author)"),
        (["f", "m"] * 9 + [-99] * 3, "y", "-99 (3 authors)"),
        ([*INCOMES, -1], "y", "-1 (1 author)"),
        ([*INCOMES, 9999999, 9999999], "y", "9999999 (2 authors)"),
    ],
)
def test_read_labels_rejects_codes_and_outliers(values, target, expected):
    labels = make_labels(values, target.partition(":")[0])
    with pytest.raises(LookalikeError, match=re.escape(f"has {expected}") + ".*missing="):
        read_labels(labels, ReadOptions(target=target))


@pytest.mark.parametrize(
    "values",
    [[-1, 0, 1] * 9, [1, 5, 9] * 9, range(100), range(-9, 10), [18, 19, 20, 21, 22] * 9 + [45]],
)
def test_find_outliers_accepts_scales(values):
    assert not find_outliers(np.array(values, dtype=float)).any()


@pytest.mark.parametrize("size", [30, 150, 2000])
@pytest.mark.parametrize(
    "generate",
    [
        pytest.param(lambda rng, size: rng.lognormal(10, 1, size).round(-2), id="income"),
        pytest.param(lambda rng, size: rng.lognormal(4, 2.5, size).round(), id="followers"),
        pytest.param(lambda rng, size: 1e4 * (1 + rng.pareto(1.2, size)), id="pareto"),
        pytest.param(lambda rng, size: rng.poisson(3, size) * 1.0, id="counts"),
        pytest.param(lambda rng, size: rng.standard_t(3, size), id="symmetric"),
    ],
)
def test_find_outliers_rarely_rejects_heavy_tails(generate, size):
    rng = np.random.default_rng(0)
    assert sum(find_outliers(generate(rng, size)).any() for _ in range(100)) <= 2


def test_read_corpus_accepts_declared_code_and_confirmed_outlier():
    labels = make_labels([*AGES, -99, 700])
    posts = labels.select("author", text=pl.lit("hello"))
    corpus = read_corpus(posts, labels=labels, missing=-99, allow_outliers="Y")
    assert corpus.labels["y"][-2:].to_list() == [None, 700]
    assert read_corpus(corpus, lang="en").labels.equals(corpus.labels)


def test_read_corpus_ignores_all_labels_after_revoked_consent(user_log):
    posts = pl.DataFrame({"author": list("abc"), "text": "hello", "side": list("lrl")})
    sexes = ["Male", "DATA_EXPIRED", "CONSENT_REVOKED"]
    labels = pl.DataFrame({"author": list("abc"), "Sex": sexes, "arm": list("xyx")})
    corpus = read_corpus(posts, labels=labels, target=["arm", "side"])
    expected = [("a", "x", "l", "Male"), ("b", "y", "r", None), ("c", None, None, None)]
    assert corpus.all_labels.rows() == expected
    assert "1 author revoked consent" in user_log.text
