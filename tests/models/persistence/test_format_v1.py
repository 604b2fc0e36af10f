"""Tests of released model files against the profiles that they gave. Never rewrite those files."""

import zipfile
from pathlib import Path

import numpy as np
import polars as pl
import pytest
import synthetic_lexicons
import synthetic_wordnet
from polars.testing import assert_frame_equal

import lookalike
from lookalike.models.calibration import Calibration
from lookalike.models.persistence.archive import read_document
from lookalike.models.persistence.format_v1 import migrate_calibration, read_migrated_document
from lookalike.models.persistence.storage import FORMAT_VERSION, load_manifest

RELEASED_DIRECTORY = Path(__file__).parents[2] / "model_file" / "released"


@pytest.mark.parametrize(
    "directory", sorted(RELEASED_DIRECTORY.iterdir()), ids=lambda path: f"format_{path.name}"
)
def test_released_model_keeps_profiles_after_load_and_save(directory, lexicon_home, tmp_path):
    synthetic_lexicons.install_lexicons(tmp_path)
    synthetic_wordnet.install_wordnet_lexicons(tmp_path)
    paths = sorted(directory.glob("*.lookalike"))
    assert paths
    for path in paths:
        assert load_manifest(path)["format_version"] == int(directory.name)
        lookalike.load(path).save(converted_path := tmp_path / path.name)
        assert load_manifest(converted_path)["format_version"] == FORMAT_VERSION
        expected = pl.read_csv(path.with_suffix(".csv"))
        for model_path in (path, converted_path):
            profiles = lookalike.load(model_path).predict(directory / "posts.csv", lang="en")
            assert_frame_equal(profiles, expected, check_dtypes=False, abs_tol=1e-5)


@pytest.mark.parametrize(
    "name", ["auto", "auto-with-gate", "przybyla2015-forest", "przybyla2015-neighbour", "pimas2016"]
)
def test_migrated_state_equals_state_of_loaded_model(name):
    path = RELEASED_DIRECTORY / "1" / f"{name}.lookalike"
    model = lookalike.load(path).model
    with zipfile.ZipFile(path) as archive:
        migrated = read_migrated_document(archive, "state", model.method_name)
    assert ("linear_model" in migrated) == (model.method_name == "auto")
    assert ("neighbor_model" in migrated) == (name == "auto-with-gate")
    np.testing.assert_equal(migrated, model.method.get_state())


def test_migrate_calibration_defaults_optional_keys_to_zero():
    with zipfile.ZipFile(RELEASED_DIRECTORY / "1" / "auto.lookalike") as archive:
        state = read_document(archive, "state")["base"]["calibrations"][0]
    del state["misfits"], state["surges"]
    calibration = Calibration.from_state(migrate_calibration(state))
    assert calibration.label_noise_rate == 0
    assert not calibration.quadratic_slopes.any()
