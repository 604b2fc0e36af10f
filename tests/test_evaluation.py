import numpy as np
import polars as pl
import pytest
from synthetic import STOP_WORDS, generate_labeled_authors

import lookalike
from lookalike import LookalikeError


@pytest.fixture(scope="module")
def dataset():
    return generate_labeled_authors()


@pytest.fixture(scope="module")
def trained_profiler(dataset):
    return lookalike.Profiler().fit(dataset[0], labels=dataset[1])


def get_accuracy(score, target="drink"):
    return score["targets"][target]["accuracy"]["value"]


def test_evaluate_learns_random_labels_only_under_random_split():
    rng = np.random.default_rng(0)
    rows = []
    for person in range(60):
        # Three people share each distinctive word, the minimum for a model to keep it.
        distinctive = [
            f"pet{(person * step + step) % 60}x{step}{n}" for step in (1, 7, 11) for n in "ab"
        ]
        distinctive += [f"club{rng.permutation(20)[0]}n{n}" for n in range(12)]
        coin = rng.choice(["heads", "tails"])
        for alias in range(3):
            text = " ".join(rng.choice(STOP_WORDS + distinctive * 2, 300))
            rows.append((f"{person}-{alias}", text, coin, str(person)))
    posts = pl.DataFrame(rows, schema=["author", "text", "coin", "who"], orient="row")
    result = lookalike.evaluate(posts, target="coin", person_column="who", lang="en")
    assert (result["authors"], result["people"]) == (180, 60)
    assert get_accuracy(result["new_people"], "coin") < 0.68
    assert get_accuracy(result["random_split"], "coin") > 0.8
    assert "180 ids belong to 60 people" in result.conclusion


def test_evaluate_returns_all_profiles_in_input_order(dataset):
    posts, labels = dataset
    extra = pl.DataFrame({"author": ["z-unlabelled", "silent"], "text": [posts["text"][0], ""]})
    labels = pl.concat([labels, labels[0].with_columns(author=pl.lit("silent"))])
    posts = pl.concat([extra, posts.reverse()])
    result = lookalike.evaluate(posts, labels=labels, folds=2)
    assert result.profiles["author"].equals(posts["author"].unique(maintain_order=True))
    assert result.profiles["status"][:2].to_list() == ["short", "empty"]
    assert result.profiles["drink"].null_count() == 1
    assert (result["authors"], result["new_people"]["missing"]) == (61, 1)
    assert get_accuracy(result["new_people"]) == pytest.approx(60 / 61)
    assert result["new_people"] == result["random_split"]


def test_evaluate_counts_author_in_each_of_their_groups(dataset, trained_profiler):
    posts, labels = dataset
    row = pl.int_range(pl.len())
    posts = posts.with_columns(room=pl.when(row < 63).then(pl.lit("9")).otherwise(pl.lit("10")))
    result = lookalike.evaluate(posts, labels=labels, model=trained_profiler, by="room")
    assert [(group["group"], group["authors"]) for group in result["groups"]] == [
        ("9", 11),
        ("10", 50),
    ]
    assert "room" not in result.profiles
    assert "9: 11" in repr(result)


def test_evaluate_scores_test_corpus_against_test_labels(dataset):
    posts, labels = generate_labeled_authors(20, seed=1)
    swapped = labels.select("author", DRINK=pl.col("drink").str.to_uppercase().shift(1), mood=3)
    result = lookalike.evaluate(dataset[0], labels=dataset[1], test=posts, test_labels=swapped)
    assert result.schemes == ["test"]
    assert (result["authors"], list(result["test"]["targets"])) == (19, ["DRINK"])
    assert get_accuracy(result["test"], "DRINK") == 0


def test_evaluate_reads_labels_as_the_models_target_kind(dataset, trained_profiler):
    posts, labels = dataset
    labels = labels.with_columns(pl.col("age") // 20 * 20)
    assert (
        "rmse"
        in lookalike.evaluate(posts, labels=labels, model=trained_profiler)["test"]["targets"][
            "age"
        ]
    )


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"model": "en", "test": "x"}, "Give one of them"),
        ({"test_labels": "x"}, "Set test="),
        ({"model": "en", "folds": 3}, "no folds. Remove folds="),
        ({"model": "en", "lookalike": False}, "as it was trained"),
        ({"model": "en", "target": "drink"}, "no target 'drink'"),
        ({"test": pl.DataFrame({"author": ["a"], "text": ["hi"]})}, "Set test_labels="),
    ],
)
def test_evaluate_rejects_conflicting_options(dataset, options, message):
    with pytest.raises(LookalikeError, match=message):
        lookalike.evaluate(dataset[0], labels=dataset[1], **options)


@pytest.mark.parametrize(
    ("drinks", "message"),
    [([0.5, 1.5, 2.5, 3.5], "only 3 labelled people"), ([0.5] * 7 + [1.5], "only one value")],
)
def test_evaluate_rejects_too_small_corpus(drinks, message):
    posts, labels = generate_labeled_authors(len(drinks))
    labels = labels.select("author", drink=pl.Series(drinks))
    with pytest.raises(LookalikeError, match=message):
        lookalike.evaluate(posts, labels=labels, target="drink:number")


def test_evaluate_rejects_model_that_predicts_no_author(dataset, trained_profiler):
    with pytest.raises(LookalikeError, match="60 write a language that the model is not for"):
        lookalike.evaluate(dataset[0], labels=dataset[1], model=trained_profiler, lang="it")


def test_evaluate_scores_age_groups_under_either_column_name(dataset, trained_profiler):
    posts, labels = dataset
    groups = pl.when(pl.col("age") < 40).then(pl.lit("15-39")).otherwise(pl.lit("40-xx"))
    for name in ("age", "age_group"):
        truth = labels.select("author", groups.alias(name))
        assert (
            get_accuracy(
                lookalike.evaluate(posts, labels=truth, model=trained_profiler)["test"], name
            )
            > 0.8
        )


def test_evaluate_excludes_pretraining_sources_in_test_corpus(shared_corpus, dataset, caplog):
    reviews = lookalike.read_corpus(shared_corpus("pan14-reviews") / "en", target="gender")
    labels = dataset[1].select("author", gender="drink")
    with caplog.at_level("INFO", "lookalike"):
        unseen = lookalike.evaluate(reviews, model="en")
        lookalike.evaluate(dataset[0], labels=labels, test=reviews)
    assert unseen["trained_on"] < lookalike.ready("en").describe()["authors"]
    assert "The prior excludes pan14-reviews" in caplog.text


@pytest.mark.parametrize("is_in_labels", [True, False])
def test_evaluate_assigns_authors_without_text_to_their_group(is_in_labels):
    posts = pl.DataFrame({"author": list("abc"), "text": ["I like my tea", "so do I", ""]})
    labels = pl.DataFrame({"author": list("abc"), "gender": list("fmf")})
    (labels if is_in_labels else posts).insert_column(2, pl.Series("site", list("xyy")))
    result = lookalike.evaluate(posts, model="en", labels=labels, by="site", lang="en")
    assert [(group["group"], group["authors"]) for group in result.groups] == [("x", 1), ("y", 2)]
