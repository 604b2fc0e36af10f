"""Tests of saving and loading model files."""

import io
import json
import zipfile

import numpy as np
import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra import numpy as arrays
from polars.testing import assert_frame_equal
from synthetic import generate_labeled_authors

import lookalike
from lookalike.models.persistence import archive

POSTS, LABELS = generate_labeled_authors()
PERSONAL_DATA = "@ternhandle ternmail@post.example http://ternsite.example/x +44 7700 900 123"


@pytest.fixture(scope="module")
def profiler():
    rare_word = (
        pl.when(pl.int_range(pl.len()) < 12).then(pl.lit(" zibbleword")).otherwise(pl.lit(""))
    )
    posts = POSTS.with_columns(text=pl.col("text") + " " + PERSONAL_DATA + rare_word)
    return lookalike.Profiler().fit(posts, labels=LABELS)


@pytest.fixture(scope="module")
def model_path(profiler, tmp_path_factory):
    profiler.save(path := tmp_path_factory.mktemp("model") / "study.lookalike")
    return path


def read_members(path):
    with zipfile.ZipFile(path) as zip_file:
        return {name: zip_file.read(name) for name in zip_file.namelist()}


def copy_with_members(model_path, path, replacements):
    with zipfile.ZipFile(path, "w") as zip_file:
        for name, content in (read_members(model_path) | replacements).items():
            zip_file.writestr(name, content)
    return path


def test_load_restores_predictions_and_description(profiler, model_path):
    loaded, posts = lookalike.load(model_path), generate_labeled_authors(seed=2)[0]
    assert_frame_equal(loaded.predict(posts), profiler.predict(posts), check_exact=True)
    assert loaded.describe() == profiler.describe()


def test_save_stores_no_personal_data(model_path):
    assert all(name.endswith((".json", ".npy")) for name in read_members(model_path))
    content = b"".join(read_members(model_path).values())
    assert b"kettle" in content
    for forbidden in ("ternhandle", "ternmail", "ternsite", '"7700"', "zibbleword", "writer-0-"):
        assert forbidden.encode() not in content
    assert POSTS["text"][0].encode() not in content


def test_load_rejects_newer_format(model_path, tmp_path):
    manifest = json.loads(read_members(model_path)["manifest.json"]) | {"format_version": 99}
    path = copy_with_members(model_path, tmp_path / "new", {"manifest.json": json.dumps(manifest)})
    with pytest.raises(lookalike.LookalikeError, match="newer lookalike"):
        lookalike.load(path)


@pytest.mark.parametrize("array", [np.array([print], dtype=object), np.zeros((7, 5, 3))])
def test_load_rejects_invalid_array_in_any_member(model_path, tmp_path, array):
    np.save(content := io.BytesIO(), array)
    for name in [name for name in read_members(model_path) if name.endswith(".npy")]:
        with pytest.raises(lookalike.LookalikeError, match="damaged"):
            lookalike.load(
                copy_with_members(model_path, tmp_path / "odd", {name: content.getvalue()})
            )


@pytest.mark.parametrize("limit", ["MAX_ARRAY_BYTES", "MAX_JSON_BYTES"])
def test_save_rejects_oversized_model_and_keeps_old_file(profiler, tmp_path, monkeypatch, limit):
    monkeypatch.setattr(archive, limit, 100)
    path = tmp_path / "earlier.lookalike"
    path.write_text("earlier")
    with pytest.raises(lookalike.LookalikeError, match="too large to save"):
        profiler.save(path)
    assert path.read_text() == "earlier"


def test_load_rejects_oversized_arrays(model_path, monkeypatch):
    monkeypatch.setattr(archive, "MAX_ARRAY_BYTES", 100)
    with pytest.raises(lookalike.LookalikeError, match="the limit is"):
        lookalike.load(model_path)


@settings(derandomize=True, max_examples=40, deadline=None)
@given(st.floats(0, 1, exclude_max=True), st.binary(max_size=3))
def test_load_rejects_corrupt_file_or_predicts_correctly(profiler, model_path, position, noise):
    content = model_path.read_bytes()
    offset = int(position * len(content))
    (path := model_path.with_name("damaged")).write_bytes(
        content[:offset] + noise + (content[offset + len(noise) :] if noise else b"")
    )
    try:
        loaded = lookalike.load(path)
    except lookalike.LookalikeError:
        return
    assert_frame_equal(loaded.predict(POSTS.head(6)), profiler.predict(POSTS.head(6)))


@settings(derandomize=True, max_examples=40, deadline=None)
@given(st.text(), arrays.arrays(st.sampled_from("ifde?"), arrays.array_shapes(min_side=0)))
def test_archive_round_trips_any_state(model_path, text, array):
    archive.write_archive(path := model_path.with_name("state"), {"state": {"a": [text, array.T]}})
    with zipfile.ZipFile(path) as zip_file:
        text_read, array_read = archive.read_document(zip_file, "state")["a"]
    assert text_read == text
    np.testing.assert_array_equal(array_read, array.T, strict=True)
