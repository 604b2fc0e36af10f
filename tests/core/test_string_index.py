import pickle
import random

import polars as pl
import pytest

from lookalike.core.string_index import StringIndex, intern_strings
from lookalike.core.strings import PackedStrings


def generate_strings(seed):
    """Return strings with common prefixes, on both sides of every key length."""
    rng = random.Random(seed)
    lengths = [*range(20), 125, 126, 127, 128]
    return [
        "x" * rng.choice(lengths) + "".join(rng.choices("a\0é", k=rng.randint(0, 3)))
        for _ in range(600)
    ]


def test_intern_strings_equals_dict_with_underestimated_count(kernel_path):
    strings = generate_strings(0)
    distinct, ids = intern_strings(PackedStrings.from_list(strings), expected_count=1)
    expected = list(dict.fromkeys(strings))
    assert distinct.to_list() == expected
    assert [expected[index] for index in ids] == strings


def test_get_indices_reads_a_table_built_by_compiled_code(interpret_kernels):
    indices = {string: i for i, string in enumerate(dict.fromkeys(generate_strings(0)))}
    index = pickle.loads(pickle.dumps(StringIndex(pl.Series(list(indices)))))
    interpret_kernels()
    queries = generate_strings(1)
    assert index.get_indices(pl.Series(queries)).tolist() == [indices.get(q, -1) for q in queries]


def test_get_indices_of_empty_index_finds_nothing(kernel_path):
    index = StringIndex(pl.Series([], dtype=pl.String))
    assert index.get_indices(pl.Series(["a", "", None])).tolist() == [-1, -1, -1]


def test_string_index_rejects_duplicates():
    with pytest.raises(ValueError, match="1 duplicates"):
        StringIndex(pl.Series(["a", "b", "a"]))
