import numpy as np
import pytest
from synthetic_texts import tokenize_authors

from lookalike.core.errors import LookalikeError
from lookalike.features.dictionaries import read_dictionary

LIWC = "%\n1\tpets\n2\tfood\n3\tunused\n%\nkitt*\t1\nkitty\t2\nhot dog\t2\ndog\t1\nfish\t1\t2\n"
WEIGHTED = (
    "term,category,weight\n_intercept,cute,2\nkitten,cute,1.5\nKitten,big,-3\nhot dog,big,6\n"
)


@pytest.fixture
def score_texts(tmp_path):
    def compute_scores(name, content, *authors):
        (tmp_path / name).write_bytes(content.encode())
        features = read_dictionary(tmp_path / name)(tokenize_authors(*authors))
        return {name: features[name].tolist() for name in features.names}

    return compute_scores


@pytest.mark.parametrize(
    "content",
    [
        LIWC,
        "\ufeff" + LIWC.replace("\n", "\r"),
        LIWC.replace("\n", "\t\t\r\n\n"),
        LIWC.replace("\t", "  "),
        "My words\n"
        + LIWC.upper()
        .replace("PETS", "pets (Pets)")
        .replace("FOOD", "food")
        .replace("UNUSED", "unused"),
        LIWC.replace("\t1", "\t01") + "fish\t1\n",
    ],
)
def test_liwc_score_is_matches_per_word(score_texts, content):
    # Of six words: kittens and fish are pets; kitty, hot dog and fish are food.
    scores = score_texts("my.dic", content, "Kittens, kitty: hot dog and fish!", "nothing")
    assert scores == {"pets": [2 / 6, 0], "food": [3 / 6, 0], "unused": [0, 0]}


def test_liwc_skips_conditions_with_warning_but_keeps_emoticons(score_texts, caplog):
    extra = "like\t(02 134)125/464\nkind\t<of>131/125\n(to) like\t1\n:(\t3\n<3\t3\n"
    assert score_texts("my.dic", LIWC + extra, "to like :( <3")["unused"] == [2 / 2]
    assert "skipped 3 lines" in caplog.text


@pytest.mark.parametrize(
    "content",
    [
        WEIGHTED,
        WEIGHTED.replace(",", ";").replace(".", ","),
        WEIGHTED.replace(",", "\t") + '"\tbig\t1\n',
        "My weights\n\n"
        + WEIGHTED.replace("term,category,weight", "Term, Category ,WEIGHT")
        + ",,\n",
        WEIGHTED + "kitten,cute,1.5",
        WEIGHTED.replace("dog,big", "dog,BIG."),
    ],
)
def test_weighted_score_is_weight_sum_per_token(score_texts, content):
    scores = score_texts("my.csv", content, "kitten, kitten: hot dog", [])
    np.testing.assert_array_equal(scores["cute"], [2 + 2 * 1.5 / 6, np.nan])
    np.testing.assert_array_equal(scores["big"], [(-2 * 3 + 6) / 6, np.nan])


def test_read_dictionary_warns_about_unmatchable_terms(score_texts, caplog):
    assert score_texts("a.csv", "term,weight\n@nasa,1\nkitt*,1\n", "@nasa kitten") == {"a": [0]}
    assert "match nothing: @nasa" in caplog.text
    assert "literal here (kitt*)" in caplog.text


def test_category_defaults_to_file_stem(score_texts):
    assert score_texts("mood.csv", "weight,term\n4,null\n", "null void") == {"mood": [2]}


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("a.dic", "2\nword/AB\nother\n", "spelling dictionary"),
        ("a.dic", "%\n1\tpets\n%\ndog\t7\n", "line 4: there is no category 7"),
        ("a.dic", "%\n1\tpets\n1\tfood\n%\ndog\t1\n", "line 3: a category"),
        ("a.dic", "%\n1\tpets\n%\ndog\n", "line 4: a term must be followed"),
        ("a.csv", "dog,pets,1\n", "no header with the columns term, weight"),
        ("a.csv", "term,weight\n", "no row"),
        ("a.csv", "term,weight\ndog,much\n", "row 2: the weight 'much'"),
        ("a.csv", "term,weight\ndog,nan\n", "row 2: the weight 'nan'"),
        ("a.csv", "term,weight\ndog,1,5\n", "row 2: 3 cells"),
        ("a.csv", "term;weight\ndog;1,500\n", "thousands"),
        ("a.csv", "term,weight\ndog,1\nDog,2\n", "row 3: 'dog' already has"),
        ("a.csv", 'term,weight\n"dog,1\ncat,2\n', "row 2: a quote is not closed"),
        ("a.csv", "term,category,weight\ndog,,1\n", "no category"),
    ],
)
def test_read_dictionary_error_names_location_and_cause(score_texts, name, content, message):
    with pytest.raises(LookalikeError, match=message):
        score_texts(name, content, "dog")
