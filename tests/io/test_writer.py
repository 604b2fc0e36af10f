"""Writing of tables and PAN predictions, and reading them back."""

from xml.etree import ElementTree

import polars as pl
import pytest

from lookalike import LookalikeError
from lookalike.analysis.evaluation.scoring import score_files
from lookalike.io.options import ReadOptions
from lookalike.io.pan_predictions import write_pan_predictions
from lookalike.io.profile_reader import read_profiles
from lookalike.io.writer import write_table

PROFILES = pl.DataFrame(
    {
        "author": ["007", "=1+1", "-5", "'@x", "NA"],
        "language": ["en", "en", "es", None, "en"],
        "gender": ["F", "M", "F", None, "M"],
        "gender_p_F": [0.75, 0.25, 0.5, None, 0.0],
        "age": [13.0, 24.5, 49.4, None, 70.0],
        "age_low": [-1.0, 1.0, 1.0, None, 1.0],
        "age_high": [80.0, 80.0, 80.0, None, 80.0],
    }
)


@pytest.mark.parametrize("name", ["out.csv", "out.JSONL", "out[1].parquet"])
def test_write_table_round_trips_profiles(tmp_path, name):
    write_table(PROFILES.iter_slices(2), tmp_path / name)
    assert read_profiles(tmp_path / name).equals(PROFILES)
    assert [path.name for path in tmp_path.iterdir()] == [name]


def test_write_table_escapes_formulas(capfd):
    write_table(pl.DataFrame({"=a": ["=1+1", "-0.5", "+x", "@y", "-2+3", "it's"], "n": -1}), None)
    cells = ["'=1+1", "-0.5", "'+x", "'@y", "'-2+3", "it's"]
    assert capfd.readouterr().out.splitlines() == ["'=a,n", *(f"{cell},-1" for cell in cells)]


@pytest.mark.parametrize("name", ["out.csv", "out.jsonl", "out.parquet"])
def test_write_table_keeps_existing_file_when_interrupted(write_file, name):
    def generate_chunks():
        yield from PROFILES.iter_slices(2)
        raise KeyboardInterrupt

    path = write_file(name, "old")
    with pytest.raises(KeyboardInterrupt):
        write_table(generate_chunks(), path)
    assert [entry.read_text() for entry in path.parent.iterdir()] == ["old"]


def test_write_table_rejects_unknown_suffix(tmp_path):
    with pytest.raises(LookalikeError, match=r"\.csv, \.parquet, \.jsonl"):
        write_table(PROFILES, tmp_path / "out.docx")


def test_write_pan_predictions_uses_defaults_and_age_groups(tmp_path):
    write_pan_predictions(PROFILES, tmp_path / "pan", lambda _: {"gender": "F", "age": 30.0})
    assert ElementTree.parse(tmp_path / "pan" / "007.xml").getroot().attrib == {
        "id": "007",
        "type": "not relevant",
        "lang": "en",
        "gender": "female",
        "age_group": "18-24",
    }
    assert sorted(
        read_profiles(tmp_path / "pan").select("author", "gender", "age_group").rows()
    ) == [
        ("'@x", "female", "25-34"),
        ("-5", "female", "35-49"),
        ("007", "female", "18-24"),
        ("=1+1", "male", "25-34"),
        ("NA", "male", "65-xx"),
    ]


def test_write_pan_predictions_keeps_files_inside_directory(tmp_path):
    ids = [
        "../up",
        f"{tmp_path}/top",
        "..",
        "a\\b",
        '<&">',
        "Ann",
        "ann",
        "x" * 300,
        "README",
        "%2E",
    ]
    write_pan_predictions(
        pl.DataFrame({"author": ids}),
        tmp_path / "pan",
        lambda _: {"open": -0.25, "my label": "<b>"},
    )
    assert [path.name for path in tmp_path.iterdir()] == ["pan"]
    assert len({path.name.lower() for path in (tmp_path / "pan").iterdir()}) == len(ids)
    predictions = read_profiles(tmp_path / "pan").select("author", "open", "my_label")
    assert sorted(predictions.rows()) == [(author, -0.25, "<b>") for author in sorted(ids)]


def test_write_pan_predictions_writes_nothing_on_error(tmp_path):
    with pytest.raises(LookalikeError, match="control character"):
        write_pan_predictions(
            pl.DataFrame({"author": ["fine", "a\x01"]}), tmp_path / "pan", lambda _: {"open": 0.0}
        )
    assert not list(tmp_path.iterdir())


def test_write_pan_predictions_rejects_corpus_directory(write_file):
    path = write_file("en/007.xml", "<author><document>words</document></author>")
    with pytest.raises(LookalikeError, match="holds a corpus"):
        write_pan_predictions(PROFILES, path.parent, lambda _: {"gender": "F"})


def read_attributes(directory):
    return [ElementTree.parse(path).getroot().attrib for path in sorted(directory.iterdir())]


def test_write_pan_predictions_writes_only_targets_of_own_model(tmp_path):
    profiles = pl.DataFrame({"author": ["a", "b"], "language": ["en", "es"], "gender": "male"})
    defaults = {"en": {"gender": "female"}, "es": {"gender": "female", "variety": "peru"}}
    write_pan_predictions(profiles, tmp_path, defaults.get)
    assert [row.get("variety") for row in read_attributes(tmp_path)] == [None, "peru"]


@pytest.mark.parametrize(
    ("columns", "truth", "expected"),
    [
        (
            {"bot": ["bot", "human"], "gender": ["male", "female"]},
            "a:::bot:::bot\nb:::human:::female",
            [{"type": "bot", "gender": "bot"}, {"type": "human", "gender": "female"}],
        ),
        ({"label": ["1", "0"]}, "a:::1\nb:::0", [{"type": "1"}, {"type": "0"}]),
        ({"label": ["i", "ni"]}, "a:::I\nb:::NI", [{"type": "I"}, {"type": "NI"}]),
    ],
)
def test_pan_predictions_round_trip_through_type(tmp_path, write_file, columns, truth, expected):
    profiles = pl.DataFrame({"author": ["a", "b"], "language": "en", **columns})
    defaults = {name: values[0] for name, values in columns.items()}
    write_pan_predictions(profiles, tmp_path / "pan", lambda _: defaults)
    assert read_attributes(tmp_path / "pan") == [
        {"id": author, "lang": "en", **row} for author, row in zip("ab", expected, strict=True)
    ]
    score = score_files(tmp_path / "pan", write_file("truth.txt", truth), ReadOptions())
    accuracies = {name: metrics["accuracy"]["value"] for name, metrics in score["targets"].items()}
    assert accuracies == dict.fromkeys(columns, 1)


@pytest.mark.parametrize("batch_count", [1, 3])
def test_write_table_reports_failed_parquet_write(tmp_path, monkeypatch, batch_count):
    def fail(*arguments, **options):
        raise pl.exceptions.ComputeError("parquet: underlying IO error: full (os error 28)")

    monkeypatch.setattr(pl.DataFrame, "write_parquet", fail)
    with pytest.raises(LookalikeError, match="No space left on device"):
        write_table([PROFILES] * batch_count, tmp_path / "out.parquet")
    assert not list(tmp_path.iterdir())
