"""Corrupt input gives either a usable result or a LookalikeError."""

import shutil
import tempfile
from contextlib import suppress
from pathlib import Path

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from synthetic_lexicons import LEXICON_FILES, write_files
from synthetic_texts import tokenize_authors
from synthetic_wordnet import WORDNET_FILES

from lookalike.core.errors import LookalikeError
from lookalike.features.dictionaries import read_dictionary
from lookalike.features.lexicons.catalog import CATALOG
from lookalike.features.lexicons.installation import add_lexicon
from lookalike.features.lexicons.selection import LexiconSelection
from lookalike.features.przybyla2015 import extract_lexicon_features

SAMPLES = LEXICON_FILES | WORDNET_FILES
FRAGMENTS = st.sampled_from(
    [fragment.encode() for fragment in [*'\t\n\r ,;"*%#|-(\0\x85é²', "9" * 30, "nan", "1e999"]]
)
EDITS = st.lists(
    st.tuples(
        st.floats(0, 1), st.sampled_from([0, 0, 1, 5, 999]), FRAGMENTS | st.binary(max_size=3)
    ),
    min_size=1,
    max_size=4,
)
TEXTS = tokenize_authors(["not very goood :) zibble!!", "so glumpy dogs"], [])
FAST_SETTINGS = settings(
    derandomize=True,
    max_examples=20,
    deadline=None,
    suppress_health_check=[HealthCheck.function_scoped_fixture],
)


def apply_edits(data, edits):
    for position, deleted_count, fragment in edits:
        index = int(position * len(data))
        data = data[:index] + fragment + data[index + deleted_count :]
    return data


@pytest.mark.parametrize("name", CATALOG)
def test_add_lexicon_accepts_every_sample(name, lexicon_home, tmp_path):
    assert add_lexicon(name, write_files(tmp_path / name, SAMPLES[name])) == [name]


@pytest.mark.parametrize("name", {entry.parser: name for name, entry in CATALOG.items()}.values())
@FAST_SETTINGS
@given(edits=EDITS, file_index=st.integers(0, 99))
def test_add_lexicon_handles_corrupt_file(name, lexicon_home, edits, file_index):
    files = dict(SAMPLES[name])
    file_name = list(files)[file_index % len(files)]
    files[file_name] = apply_edits(files[file_name].encode(), edits)
    with tempfile.TemporaryDirectory() as directory, suppress(LookalikeError):
        add_lexicon(name, write_files(Path(directory), files))
        features = extract_lexicon_features(
            TEXTS, CATALOG[name].language, LexiconSelection.from_store([name])
        )
        assert features.values.shape == (2, len(features.names))


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("a.dic", b"%\n1\tpets\n2\tfood\n%\ndog*\t1\nso glumpy\t1\t2\n"),
        ("a.csv", b'term,category,weight\n_intercept,a,1\n"dogs",a,1.5\nso,b,-2\n'),
        ("a.xlsx", b"PK\x03\x04 not a workbook"),
    ],
)
@settings(FAST_SETTINGS, max_examples=60)
@given(edits=EDITS)
def test_read_dictionary_handles_corrupt_file(name, content, tmp_path, edits):
    (tmp_path / name).write_bytes(apply_edits(content, edits))
    with suppress(LookalikeError):
        features = read_dictionary(tmp_path / name)(TEXTS)
        assert features.values.shape == (2, len(features.names))


@settings(FAST_SETTINGS, max_examples=60)
@given(edits=EDITS)
def test_add_lexicon_handles_corrupt_zip(lexicon_home, tmp_path, edits):
    directory = write_files(tmp_path / "afinn", LEXICON_FILES["afinn"])
    path = Path(shutil.make_archive(directory, "zip", directory))
    path.write_bytes(apply_edits(path.read_bytes(), edits))
    with suppress(LookalikeError):
        assert add_lexicon("afinn", path) == ["afinn"]
