import re
from itertools import pairwise

from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from lookalike.core.strings import PackedStrings
from lookalike.text.interning import split_and_intern


def test_split_and_intern_handles_full_table_and_long_common_prefixes(kernel_path):
    words = [f"{a}{b}" for a in "abcdefghijklmnopqrst" for b in "abcdefghijklmnopqrst"]
    words += ["x" * length + suffix for length in range(6, 34) for suffix in "ab"]
    interned = split_and_intern(PackedStrings.from_list([" ".join(words)] * 2))
    assert interned.values.to_list() == words
    assert interned.ids.tolist() == 2 * list(range(len(words)))


def split_reference(string):
    """Return the segments of `string`, with `_` as a temporary substitute for joining spaces."""
    protected = re.sub(r"(?<=[0-9)]) (?=[0-9(])", "_", string)
    return [segment.replace("_", " ") for segment in protected.split()]


@settings(
    derandomize=True, deadline=None, suppress_health_check=[HealthCheck.function_scoped_fixture]
)
@given(strings=st.lists(st.text("aaaaab é\t", max_size=150) | st.text("a1() \n"), max_size=6))
def test_split_and_intern_matches_reference(kernel_path, strings):
    interned = split_and_intern(PackedStrings.from_list(strings))
    expected = list(map(split_reference, strings))
    values = interned.values.to_list()
    assert values == list(dict.fromkeys(segment for row in expected for segment in row))
    rows = [[values[i] for i in interned.ids[a:b]] for a, b in pairwise(interned.offsets)]
    assert rows == expected
