"""Tests of duplicate posts and non-personal text, through the Python API and the commands."""

import io
import json
import textwrap
from dataclasses import replace
from pathlib import Path

import polars as pl
import pytest
from polars.testing import assert_frame_equal
from synthetic import generate_labeled_authors

import lookalike

RELEASED_DIRECTORY = Path(__file__).parents[1] / "model_file" / "released" / "1"
POST = "my husband loves the kettle"
NON_PERSONAL_TEXTS = {
    "code": [Path(textwrap.__file__).read_text(encoding="utf-8")],
    "log": [
        "\n".join(
            f"03/{day:02} 08:1{day % 7}:40 NOTICE the backup of volume {day} is complete rc=0"
            for day in range(1, 29)
        )
    ],
    "legal": [
        "1. The Tenant shall pay the Rent to the Landlord in accordance with this Agreement. 2. The"
        " Landlord shall not be liable for any loss or damage arising out of the use of the"
        " Premises, except to the extent required by applicable law. 3. Either party may terminate"
        " this Agreement by written notice, provided that such notice is given in accordance with"
        " Section 7. 4. If any provision of this Agreement is held to be invalid or unenforceable,"
        " the remaining provisions shall remain in full force and effect."
    ],
    "feed": [
        f"Weather in the city at {hour}:00: {hour % 9} C, wind {hour + 3} km/h https://a.example/w"
        for hour in range(24)
    ],
    "german_feed": [
        f"Der Pegel ist um {hour}:00 auf {hour + 310} cm #Pegel https://a.example/p"
        for hour in range(24)
    ],
}


def build_posts(texts_by_author):
    rows = [(author, text) for author, texts in texts_by_author.items() for text in texts]
    return pl.DataFrame(rows, schema=["author", "text"], orient="row")


@pytest.fixture(scope="module")
def own_profiler():
    posts, labels = generate_labeled_authors()
    return lookalike.Profiler().fit(posts, labels=labels)


@pytest.fixture(scope="module")
def mixed_posts(example_posts, tmp_path_factory):
    """The path of the example's people, followed by one feed."""
    path = tmp_path_factory.mktemp("mixed") / "posts.csv"
    people = pl.read_csv(example_posts).select("author", "text")
    pl.concat([people, build_posts({"feed": NON_PERSONAL_TEXTS["feed"]})]).write_csv(path)
    return path


@pytest.mark.parametrize("is_ready_model", [False, True])
def test_predict_counts_copies_once(own_profiler, is_ready_model):
    profiler = lookalike.ready() if is_ready_model else own_profiler
    profiles = profiler.predict(build_posts({"once": [POST], "copied": [POST] * 20})).drop("author")
    assert profiles.select("status", "words").rows() == [("short", 5), ("short", 5)]
    assert_frame_equal(profiles[0], profiles[1])


def test_fit_counts_copies_once(own_profiler):
    posts, labels = generate_labeled_authors()
    with_copies = lookalike.Profiler().fit(pl.concat([posts, posts[::5]]), labels=labels)
    assert_frame_equal(with_copies.predict(posts), own_profiler.predict(posts))


def test_format_1_model_counts_every_copy_and_has_no_new_columns():
    model = lookalike.load(RELEASED_DIRECTORY / "auto.lookalike").model
    profiler = lookalike.Profiler.from_model(replace(model, card={"sources": {}}))
    profiles = profiler.predict(build_posts({"copied": [POST] * 20}), lang="en")
    assert profiles.select("status", "words").rows() == [("ok", 100)]
    assert not {"domain_shift", "person_probability"} & set(profiles.columns)


@pytest.mark.parametrize("kind", NON_PERSONAL_TEXTS)
def test_ready_model_gives_no_prediction_for_non_personal_text(kind):
    posts = build_posts({kind: NON_PERSONAL_TEXTS[kind]})
    # With its language declared, German text reaches the detector through the English model too.
    (row,) = lookalike.ready("en").predict(posts, lang="en").to_dicts()
    assert (row["status"], row["gender"], row["age_low"]) == ("non_personal", None, None)
    assert row["person_probability"] < 0.5


def test_include_non_personal_changes_only_non_personal_rows(mixed_posts):
    profiler = lookalike.ready()
    included = profiler.predict(mixed_posts, include_non_personal=True)
    default = profiler.predict(mixed_posts)
    assert default.filter(status="non_personal")["author"].to_list() == ["feed"]
    assert_frame_equal(default[:-1], included[:-1])
    assert included[-1, "status"] == "ok"
    assert included[-1, "gender"] is not None
    assert included[-1, "person_probability"] == default[-1, "person_probability"]


def test_own_model_predicts_for_non_personal_text(own_profiler):
    profiles = own_profiler.predict(build_posts(NON_PERSONAL_TEXTS), lang="en")
    assert not profiles["drink"].has_nulls()
    assert "person_probability" not in profiles.columns


@pytest.mark.parametrize("flags", [(), ("--include-non-personal",)], ids=["default", "included"])
def test_commands_apply_include_non_personal(run, mixed_posts, tmp_path, flags):
    expected_status = "ok" if flags else "non_personal"
    predicted = run("predict", mixed_posts, *flags)
    assert pl.read_csv(io.StringIO(predicted.out))[-1, "status"] == expected_status
    assert ("--include-non-personal" in predicted.err) == (not flags)
    explained = run("explain", mixed_posts, "--json", "--report", tmp_path / "a.html", *flags)
    feed = json.loads(explained.out)["authors"][-1]
    assert (feed["status"], bool(feed["targets"])) == (expected_status, bool(flags))
    (group,) = json.loads(run("audience", mixed_posts, "--json", *flags).out)["groups"]
    assert group["unanswered"]["non_personal"] == (not flags)
    labels = pl.read_csv(mixed_posts).select("author").unique().with_columns(gender=pl.lit("male"))
    labels.write_csv(labels_path := tmp_path / "labels.csv")
    evaluated = run("evaluate", mixed_posts, "-m", "en", "--labels", labels_path, *flags)
    assert evaluated.status == 0
    assert ("a person's own writing" in evaluated.err) == (not flags)
