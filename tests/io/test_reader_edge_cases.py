"""Irregular but common inputs, read through the command."""

import io
import json
import random

import exports
import polars as pl
import pytest
from synthetic import generate_labeled_authors

from lookalike import read_corpus

TEXT = "I think that we should go to the café now, it’s not far and I love it"


def parse_output_table(outcome):
    assert outcome.status == 0, outcome.err
    return pl.read_csv(io.StringIO(outcome.out), infer_schema=False)


def get_error_message(outcome):
    assert (outcome.status, outcome.out) == (2, "")
    return outcome.err.splitlines()[-1]


@pytest.fixture
def inspect_rows(run, tmp_path):
    """`inspect_rows(*arguments)` returns the rows that `inspect -o` writes."""

    def run_inspect(*arguments):
        outcome = run("inspect", *arguments, "-o", tmp_path / "cleaned.parquet")
        assert outcome.status == 0, outcome.err
        return pl.read_parquet(tmp_path / "cleaned.parquet").rows()

    return run_inspect


@pytest.fixture
def train(run, tmp_path):
    """`train(**columns)` trains on the synthetic posts, with labels for their first authors."""
    posts, _ = generate_labeled_authors()
    authors = posts["author"].unique(maintain_order=True).to_list()
    posts.write_csv(tmp_path / "posts.csv")

    def run_train(**columns):
        label_count = len(next(iter(columns.values())))
        pl.DataFrame({"author": authors[:label_count]} | columns).write_csv(tmp_path / "labels.csv")
        return run(
            "train",
            tmp_path / "posts.csv",
            "--labels",
            tmp_path / "labels.csv",
            "-o",
            run_train.model,
        )

    run_train.authors, run_train.model = authors, tmp_path / "m.lookalike"
    return run_train


@pytest.mark.parametrize("name", ["posts.csv", "posts.jsonl"])
def test_predict_preserves_all_digits_of_long_ids(run, tmp_path, name):
    ids = [1234567890123456789, 1234567890123456788]
    posts = pl.DataFrame({"author": ids, "text": TEXT})
    (posts.write_csv if name.endswith("csv") else posts.write_ndjson)(tmp_path / name)
    output_path = tmp_path / "out.jsonl"
    assert run("predict", tmp_path / name, "-o", output_path, "--pan", tmp_path / "pan").status == 0
    assert [json.loads(line)["author"] for line in output_path.read_text().splitlines()] == list(
        map(str, ids)
    )
    assert {int(path.stem) for path in (tmp_path / "pan").iterdir()} == set(ids)


def test_predict_rejects_rounded_ids(run, write_file, tmp_path):
    pl.DataFrame({"user": [17.0, 2.0**60], "text": TEXT}).write_parquet(tmp_path / "big.parquet")
    for path in (write_file("a.csv", "user,text\n1.23457E+18,hi\n"), tmp_path / "big.parquet"):
        assert "column 'user'" in get_error_message(run("predict", path))
    pl.DataFrame({"user": 17.0, "text": TEXT}).write_parquet(tmp_path / "small.parquet")
    assert parse_output_table(run("predict", tmp_path / "small.parquet"))["author"].to_list() == [
        "17"
    ]


def test_predict_distinguishes_ids_by_leading_zeros(run, write_file):
    posts = write_file("posts.csv", "author,text\n007,one\n7,two\n008,three\n")
    assert parse_output_table(run("predict", posts))["author"].to_list() == ["007", "7", "008"]
    outcome = run("inspect", posts, "--labels", write_file("labels.csv", "author,y\n8,a\n9,b\n"))
    assert "'008' and '8' differ only in leading zeros" in get_error_message(outcome)


def test_predict_treats_only_empty_cell_as_missing_author(run, write_file, inspect_rows):
    posts = write_file("posts.csv", "author,text\nNA,NA\nnull,null\nNone,None\n,lost\n")
    assert inspect_rows(posts) == [(name, name) for name in ("NA", "null", "None")]
    assert "texts without an author: 1" in run("predict", posts).err


def test_train_merges_class_spellings(train):
    outcome = train(gender=["M", "m", "Male", " male", "Male", "F", "female", "female"] * 5)
    assert outcome.status == 0
    assert "gender: Male 25, female 15" in outcome.err


def test_train_reports_and_omits_class_of_two_people(train, run, tmp_path):
    outcome = train(gender=["woman", "man"] * 20 + ["non-binary"] * 2)
    assert any("non-binary" in line and " 2" in line for line in outcome.err.splitlines())
    assert "gender_p_non-binary" not in parse_output_table(
        run("predict", tmp_path / "posts.csv", "-m", train.model)
    )


def test_train_treats_blank_label_as_unknown(train):
    outcome = train(side=["l", "r", "l", None] * 10, age=[None, *range(21, 60)])
    assert outcome.status == 0
    assert "side: l 20, r 10;" in outcome.err
    assert "age: 39 numbers from 21 to 59" in outcome.err


def test_train_reads_binary_codes_as_classes_and_rejects_word_among_numbers(train):
    assert "gender: 1 20, 2 20" in train(gender=[1, 2] * 20).err
    assert "'age' should hold numbers, but a cell reads 'twenty'" in get_error_message(
        train(age=["twenty", *map(str, range(21, 60))])
    )


def test_labels_accept_equal_duplicates_and_reject_conflicts(run, write_file):
    posts = write_file("posts.csv", "author,text\na,one\nb,two\n")
    equal = read_corpus(posts, labels=write_file("equal.csv", "author,y\na,u\na,U\nb,v\n"))
    assert (len(equal.labels), len(equal.documents)) == (2, 2)
    outcome = run("inspect", posts, "--labels", write_file("other.csv", "author,y\na,u\na,v\n"))
    assert "author 'a' has more than one value for 'y'" in get_error_message(outcome)


def test_train_reports_unmatched_authors(train):
    outcome = train(author=[*train.authors[:39], "ghost"], side=["l", "r"] * 20)
    assert outcome.status == 0
    assert (
        f"{len(train.authors) - 39} with texts but no labels ('{train.authors[39]}'" in outcome.err
    )
    assert "1 with labels but no texts ('ghost')" in outcome.err
    message = get_error_message(train(author=["x", "y"], side=["l", "r"]))
    assert f"'{train.authors[0]}'" in message
    assert "'x', 'y'" in message


def test_commands_handle_author_without_words(run, write_file, train, tmp_path):
    posts = write_file("some.csv", "author,text\nblank,\nfan,RT @star: hello there\n")
    assert parse_output_table(run("predict", posts)).select(
        "author", "status", "words", "gender"
    ).rows() == [
        ("blank", "empty", "0", None),
        ("fan", "empty", "0", None),
    ]
    with (tmp_path / "posts.csv").open("a") as stream:
        stream.write("blank,\n")
    outcome = train(author=[*train.authors[:39], "blank"], side=["l", "r"] * 20)
    assert outcome.status == 0
    assert "blank" in outcome.err


def test_predict_returns_uncertain_prediction_for_one_word(run, write_file):
    (row,) = parse_output_table(
        run("predict", write_file("a.csv", "author,text\na,ok\n"))
    ).to_dicts()
    low, age, high = (float(row[name]) for name in ("age_low", "age", "age_high"))
    assert 13 <= low < age < high <= 100
    assert high - low > 15
    assert float(row["gender_p_female"]) == pytest.approx(0.5, abs=0.1)


def test_features_scores_dictionary_case_insensitively(run, write_file, tmp_path):
    posts = write_file("a.csv", "author,text\na,Love it\nb,LOVE it\nc,love it\nd,leave it\n")
    dictionary, output_path = (
        write_file("warm.dic", "%\n1\tfond\n%\nlove\t1\n"),
        tmp_path / "features.csv",
    )
    assert (
        run("features", posts, "--lang", "en", "--dictionary", dictionary, "-o", output_path).status
        == 0
    )
    *matching, other = pl.read_csv(output_path).select("^.*fond.*$").rows()
    assert len(set(matching)) == 1
    assert matching[0] != other


def test_predict_returns_same_profiles_for_all_encodings(run, write_file, inspect_rows):
    content = f'author,text\nZoë,"{TEXT}"\n'
    paths = [
        write_file(f"{name}.csv", content.encode(name))
        for name in ("utf-8", "utf-8-sig", "cp1252", "utf-16")
    ]
    assert len({run("predict", path).out for path in paths}) == 1
    assert all(inspect_rows(path) == [("Zoë", TEXT)] for path in paths)


def test_inspect_reads_multirow_headers(write_file, inspect_rows):
    assert inspect_rows(write_file("a.csv", "Wave 1,\n,\nauthor,text\na,one\n")) == [("a", "one")]
    survey = (
        'ResponseId,Status,Q4\nResponse ID,Response Type,"Describe your week,\nbriefly"\n'
        '"{""ImportId"":""_recordId""}","{""ImportId"":""status""}","{""ImportId"":""QID4""}"\n'
        "R_a1,IP Address,Night shifts.\nR_a2,Survey Preview,test\n"
    )
    assert inspect_rows(write_file("b.csv", survey), "--text-column", "Q4") == [
        ("R_a1", "Night shifts.")
    ]


def test_inspect_keeps_quotes_in_unquoted_tsv(write_file, inspect_rows):
    rows = [("a", '"Open'), ("b", "between"), ("c", 'shut"'), ("d", "after")]
    assert (
        inspect_rows(write_file("a.tsv", "\n".join(map("\t".join, [("author", "text"), *rows]))))
        == rows
    )


def test_predict_rejects_row_with_too_many_cells(run, write_file):
    outcome = run("predict", write_file("long.csv", 'author,text\na,"two\nlines"\nb,hi, there\n'))
    assert "long.csv, row 3: 3 cells, but the header has 2" in get_error_message(outcome)


def test_predict_skips_truncated_last_line(run, write_file):
    outcome = run("predict", write_file("a.jsonl", '{"author":"a","text":"hi"}\n{"author":"b","te'))
    assert parse_output_table(outcome)["author"].to_list() == ["a"]
    assert "line 2: the last line is cut off" in outcome.err


def test_inspect_keeps_angle_brackets_in_plain_text(write_file, inspect_rows):
    assert inspect_rows(write_file("a.txt", "I <3 cats and 5 > 4")) == [
        ("a", "I <3 cats and 5 > 4")
    ]


def test_inspect_reads_only_public_posts_from_archives(write_file, inspect_rows):
    assert inspect_rows(write_file("x.zip", exports.build_zip(exports.X_ARCHIVE))) == [
        ("9001", text) for text in exports.X_TEXTS
    ]
    mastodon_rows = inspect_rows(write_file("outbox.json", json.dumps(exports.OUTBOX)))
    assert (len(mastodon_rows), "secret" in str(mastodon_rows)) == (2, False)


def test_score_joins_by_author_id(run, write_file):
    truth = write_file("truth.csv", "author,y\na,u\nb,v\nc,v\nd,u\n")
    score = json.loads(
        run("score", write_file("p.csv", "author,y\nc,v\nb,v\na,u\n"), truth, "--json").out
    )
    assert (score["missing"], score["targets"]["y"]["accuracy"]["value"]) == (1, 0.75)


@pytest.mark.parametrize(
    ("separator", "shared_words", "class_words"),
    [
        pytest.param(" ", "في من على هذا اليوم", {"tea": "شَايٌ", "coffee": "قهوة"}, id="Arabic"),
        pytest.param(" ", "मैं और है में आज", {"tea": "दिन", "coffee": "दीन"}, id="Hindi"),
        pytest.param(
            "", "我们 今天 喜欢 朋友 一起", {"tea": "绿茶", "coffee": "咖啡"}, id="Chinese"
        ),
        pytest.param(
            "",
            "私は 今日 とても です 友達と",
            {"tea": "おちゃ", "coffee": "コーヒー"},
            id="Japanese",
        ),
    ],
)
def test_train_supports_non_latin_scripts(run, tmp_path, separator, shared_words, class_words):
    rng = random.Random(0)
    for name in ("seen", "new"):
        rows = [
            (
                f"{name}{drink}{number}",
                separator.join(rng.choices([*shared_words.split(), word], k=150)),
                drink,
            )
            for drink, word in class_words.items()
            for number in range(15)
        ]
        pl.DataFrame(rows, ["author", "text", "drink"], orient="row").write_csv(
            tmp_path / f"{name}.csv"
        )
    model = tmp_path / "m.lookalike"
    assert run("train", tmp_path / "seen.csv", "--target", "drink", "-o", model).status == 0
    profiles = parse_output_table(run("predict", tmp_path / "new.csv", "-m", model))
    assert profiles["drink"].to_list() == ["tea"] * 15 + ["coffee"] * 15
    assert set(profiles["status"]) == {"ok"}


def test_inspect_reports_format_counts_and_labels(run, write_file):
    posts = write_file(
        "posts.csv", f'user;body;mood\na;"{TEXT}";up\nb;RT @a: hi;down\n'.encode("cp1252")
    )
    report = " ".join(run("inspect", posts, "--target", "mood").out.split())
    for part in (
        "CSV with semicolons in cp1252; author 'user', text 'body'",
        "Authors 2 (1 without words, 1 under 100 words)",
        "Languages en 1",
        "Labels mood: down 1, up 1",
        "Skipped reposts: 1",
    ):
        assert part in report


def test_score_normalizes_ids_classes_and_headers(run, write_file):
    profiles = "AUTHOR,BAND,BAND P 18-24,AGE,AGE LOW,AGE HIGH\nZoe\u0308 O’Neil,18-24,0.75,20,18,25"
    truth = "author,band,age\nZoë O'Neil,18 – 24,21\n"
    outcome = run(
        "score", write_file("profiles.csv", profiles), write_file("truth.csv", truth), "--json"
    )
    band, age = json.loads(outcome.out)["targets"].values()
    assert (band["accuracy"]["value"], band["ece"]["value"]) == (1, 0.25)
    assert age["coverage"]["value"] == 1
