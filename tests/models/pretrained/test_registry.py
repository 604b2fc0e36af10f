"""Tests of the packaged ready models and their index."""

import zipfile

import numpy as np
import polars as pl
import pytest
from synthetic_texts import tokenize_authors

import lookalike
from lookalike.models.persistence.storage import load_model
from lookalike.models.pretrained import registry
from lookalike.models.pretrained.subset_models import load_restricted_model
from lookalike.models.pretrained.traits import TRAITS

FILES = registry.index_pretrained_files()
parametrize_name = pytest.mark.parametrize("name", FILES)
# By language, a post by a typically female author and one by a typically male author.
POSTS = {
    "en": ("My husband and I love this dress so much", "My wife and I watched the football"),
    "de": ("Mein Mann und ich lieben dieses Kleid", "Meine Frau und ich schauen gern Fußball"),
    "es": ("Mi marido me compró un vestido precioso", "Estoy contento con el partido de fútbol"),
    "fr": ("Je suis ravie de cette jolie robe", "Je suis satisfait du match de football"),
    "it": ("Sono contenta del mio vestito nuovo", "Sono contento della partita di calcio"),
    "nl": ("Mijn man vindt mijn jurk heel mooi", "Mijn vrouw en ik kijken naar voetbal"),
    "pt": ("Muito obrigada, o meu marido adora o vestido", "Muito obrigado, foi um bom futebol"),
}


def test_default_router_has_every_language_and_no_traits():
    router = lookalike.ready().router
    assert router.languages == list(POSTS)
    assert [target.name for target in router.targets] == ["gender", "age", "variety"]


def test_predict_routes_short_posts_without_a_declared_language():
    texts = [text for pair in POSTS.values() for text in pair]
    profiles = lookalike.ready().predict(pl.DataFrame({"author": texts, "text": texts}))
    assert profiles["language"].to_list() == np.repeat(list(POSTS), 2).tolist()
    female_posts, male_posts = profiles["gender_p_male"].to_numpy().reshape(-1, 2).T
    assert (female_posts < male_posts).all()
    assert profiles["age"].is_between(18, 65).all()


def test_predict_loads_only_the_needed_language(monkeypatch):
    loaded_paths = set()

    def record_load(path):
        loaded_paths.add(path.name)
        return load_model(path)

    monkeypatch.setattr(registry, "_load_cached_model", record_load)
    lookalike.ready().predict(pl.DataFrame({"author": ["a"], "text": [POSTS["fr"][0]]}))
    assert loaded_paths == {"fr.lookalike"}


def test_big_five_model_predicts_standard_scores_with_wide_intervals(run, example_posts):
    status, output, _ = run("predict", example_posts, "-m", "en-big5", "--lang", "en")
    assert status == 0
    profiles = pl.read_csv(output.encode())
    for trait in TRAITS:
        assert profiles[trait].abs().max() < 1
        # A standard normal variable has the 90% interval ±1.645, which r = 0.1 barely narrows.
        assert (profiles[f"{trait}_high"] - profiles[f"{trait}_low"]).is_between(2.6, 3.8).all()


def test_packaged_files_fit_in_a_30_mb_wheel():
    paths = [path for path in registry.MODEL_DIRECTORY.iterdir() if path.is_file()]
    assert sum(path.stat().st_size for path in paths) < 28_000_000


@parametrize_name
def test_ready_model_is_public_and_excludes_the_outside_tests(name):
    assert not lookalike.ready(name).describe()["private"]
    assert not {"pan15", "worry"} & {*FILES[name].sources}


def test_restricted_weights_are_the_mean_of_the_sources_weights():
    texts = tokenize_authors(POSTS["en"][0])
    blogs, pan17, both = (
        load_restricted_model(FILES["en"], sources).method.term_scorer.compute_scores(texts)[0]
        for sources in (["blogs"], ["pan17"], ["blogs", "pan17"])
    )
    assert len(pan17) == 1  # It has gender, but no age.
    assert both == pytest.approx([(blogs[0] + pan17[0]) / 2, blogs[1]], abs=1e-6)


def test_restricted_model_changes_only_the_targets_of_the_excluded_corpus():
    file = FILES["es"]
    model = load_restricted_model(file, [name for name in file.sources if name != "pan17"])
    assert [target.name for target in model.targets] == ["gender", "age"]
    texts = tokenize_authors(POSTS["es"][0])
    restricted, full = (m.method.predict(texts).by_target for m in (model, file.load_model()))
    assert restricted["age"].value == pytest.approx(full["age"].value)
    assert restricted["gender"].value != pytest.approx(full["gender"].value)


def test_load_model_does_not_read_the_sources_weights(monkeypatch):
    opened_members, open_member = [], zipfile.ZipFile.open

    def record_open(archive, member):
        opened_members.append(member)
        return open_member(archive, member)

    monkeypatch.setattr(zipfile.ZipFile, "open", record_open)
    load_model(path := FILES["en"].path)
    assert sum(member.compress_size for member in opened_members) < path.stat().st_size / 2


@parametrize_name
def test_models_command_prints_model_card(run, name):
    status, output, _ = run("models", name)
    assert status == 0
    corpus, target = FILES[name].sources[0], FILES[name].targets[0].name
    for expected in ("non-commercial", "credit", "leave-one-corpus-out", f"{corpus},{target},"):
        assert expected in output
