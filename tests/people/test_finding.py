import numpy as np
import pytest
from synthetic_people import generate_corpus, generate_documents
from synthetic_texts import tokenize_authors

import lookalike
from lookalike.models.config import TrainingConfig
from lookalike.models.training import prepare_training_run
from lookalike.people import finding
from lookalike.people.exact_matches import find_duplicate_text_pairs, find_equal_label_pairs
from lookalike.people.finding import find_people
from lookalike.people.similarity import compute_nearest_similarities

PERSON_IDS = np.repeat(np.arange(36), [1, 2, 3, 4] * 9)


@pytest.mark.parametrize("screened", [False, True])
@pytest.mark.parametrize("labeled", [False, True])
def test_find_people_merges_ids_by_writing_style(labeled, screened, monkeypatch):
    monkeypatch.setattr(finding, "_SCREENING_TOKEN_COUNT", 0 if screened else 10**9)
    labels = {"coin": PERSON_IDS // 4 % 2 * 1.0} if labeled else None
    found = find_people(generate_corpus(PERSON_IDS), labels)
    linked, expected = (np.triu(people[:, None] == people, 1) for people in (found, PERSON_IDS))
    assert (linked & expected).sum() > 0.9 * (linked | expected).sum()


def test_find_people_merges_many_ids_per_person():
    people = np.repeat(np.arange(20), 9)
    assert find_people(generate_corpus(people)).tolist() == people.tolist()


def test_find_people_keeps_unrelated_authors_separate():
    people = np.arange(80)
    assert find_people(generate_corpus(people), {"coin": people % 2}).tolist() == people.tolist()


def test_find_people_keeps_conflicting_labels_separate():
    labels = PERSON_IDS // 4 % 2 * 1.0
    labels[2] = 1  # ids 1 and 2 are one person
    people = find_people(generate_corpus(PERSON_IDS), {"coin": labels})
    assert people[1] != people[2]
    assert people[3] == people[4]


def test_find_people_merges_duplicate_texts_and_stated_ids():
    documents = [generate_documents(person, 0) for person in range(6)]
    documents[1][:4] = documents[0][:4]  # 80 of 240 tokens: too few
    documents[3][:6] = documents[2][:6]
    people = find_people(tokenize_authors(*documents), stated=np.array([9, 8, 7, 6, 5, 6]))
    assert people.tolist() == [0, 1, 2, 2, 3, 2]


def test_find_duplicate_text_pairs_ignores_team_posts():
    texts = tokenize_authors(*(generate_documents(author // 2, 0) for author in range(30)))
    ages = np.arange(30) // 2 * 1.0
    assert len(find_duplicate_text_pairs(texts, ages[:, None])) == 15
    ages[:20:2] = 99
    assert len(find_duplicate_text_pairs(texts, ages[:, None])) == 0


def test_find_people_ignores_boilerplate_documents():
    boilerplate = generate_documents(99, 0)
    texts = tokenize_authors(
        *([*boilerplate, *generate_documents(person, 0)] for person in range(12))
    )
    assert find_people(texts).max() == 11


def test_find_equal_label_pairs_rejects_chance_collisions():
    rng = np.random.default_rng(0)
    traits = rng.integers(0, 9, (40, 5)) * 1.0
    assert len(find_equal_label_pairs(traits)) == 0
    first, second = find_equal_label_pairs(np.vstack([traits, traits[:10]])).T
    assert sorted((first - second)[first != second]) == [40] * 10
    assert len(find_equal_label_pairs(rng.integers(0, 2, (40, 5)) * 1.0)) == 0
    age = rng.integers(18, 70, 60) * 1.0
    assert len(find_equal_label_pairs(np.c_[age, 2020 - age, age // 5, age // 10, age > 40])) == 0


def test_compute_nearest_similarities_separates_same_and_other_people():
    people = np.array([0, 0, 1, 2, 3])
    same_person, other_person = compute_nearest_similarities(generate_corpus(people), people)
    assert np.isnan(same_person).tolist() == [False, False, True, True, True]
    assert same_person[0] == pytest.approx(same_person[1])
    assert same_person[0] > other_person[0] > 0


@pytest.mark.parametrize(("language", "people"), [("en", 83), ("es", 50), ("it", 19), ("nl", 18)])
def test_find_people_estimates_pan15_person_count(shared_corpus, language, people):
    corpus = lookalike.read_corpus(shared_corpus("pan15") / language)
    training = prepare_training_run(corpus, TrainingConfig(settings={"prior": "none"})).data
    assert training.person_ids.max() + 1 == pytest.approx(people, rel=0.1)
    by_gender = find_people(training.texts, {"gender": training.labels["gender"]})
    assert by_gender.max() + 1 == pytest.approx(people, rel=0.2)
