"""Documented commands, flags, settings, lexicon names and environment variables."""

import json
import re

import pytest

READ_FLAGS = "--author-column --text-column --separator --encoding --sheet --format --lang"
LABEL_FLAGS = "--labels --target --missing --person-column"
TRAIN_FLAGS = f"{LABEL_FLAGS} --method --set --no-lookalike --seed --allow-missing-lexicons"
FLAGS_BY_COMMAND = {
    "": "--help --install-completion",
    "predict": f"{READ_FLAGS} -m -o --keep --pan --cluster",
    "audience": f"{READ_FLAGS} -m --by --json --report",
    "explain": f"{READ_FLAGS} -m --author --top --json --report",
    "train": f"{READ_FLAGS} {TRAIN_FLAGS} -o",
    "evaluate": f"{READ_FLAGS} {TRAIN_FLAGS} -m -o --folds --test --test-labels --by --keep"
    " --json --report",
    "score": "--seed --json",
    "features": f"{READ_FLAGS} -m -o --method --set --by --terms --keep --document-column"
    " --dictionary",
    "inspect": f"{READ_FLAGS} --labels -o",
    "models": "--json",
    "lexicons list": "--json",
    "lexicons fetch": "--help",
    "lexicons add": "--help",
    "serve": "-m --port",
}
INPUT_FORMATS = (
    "csv tsv xlsx parquet json text pan blogs x reddit convokit mastodon facebook bluesky table"
)
LEXICON_NAMES = (
    "sentistrength-en sentistrength-es sentistrength-it sentistrength-nl nrc-emolex"
    " nrc-hashtag-emotion nrc-hashtag-sentiment sentiment140 afinn mrc wwbp-age-gender"
    " wwbp-correlations sel moors-dutch-norms brysbaert-concreteness sentiwordnet wordnet-3.0"
    " wordnet-domains"
)
SETTINGS = [
    ("auto", "prior=all"),
    ("auto", "prior=none"),
    ("auto", "prior=-blogs,-pan17"),
    ("przybyla2015", "first_step=paper p_min=0.12 d_max=paper second_step=forest trees=500"),
    ("przybyla2015", "first_step=forest p_min=tuned d_max=always second_step=logistic"),
    ("przybyla2015", "first_step=neighbour d_max=tuned"),
    ("przybyla2015", "d_max=90"),
    ("pimas2016", "domains=on balance=on filter=off eps=0.5 neighbours=5 trees=100 leaf=5"),
    ("pimas2016", "domains=off balance=off filter=on"),
]


def split_words(text):
    return set(re.findall(r"[\w-]+(?:\.\d+)?", re.sub(r"\x1b\[[\d;]*m", "", text)))


@pytest.mark.parametrize("command", FLAGS_BY_COMMAND)
def test_help_lists_documented_flags(run, monkeypatch, command):
    monkeypatch.setenv("COLUMNS", "200")
    result = run(*command.split(), "--help")
    assert result.status == 0
    assert set(FLAGS_BY_COMMAND[command].split()) <= split_words(result.out)


def test_help_lists_documented_commands(run):
    commands = {command.split()[0] for command in FLAGS_BY_COMMAND if command}
    assert commands <= split_words(run("--help").out)


def test_unknown_format_error_lists_documented_formats(run, example_posts):
    result = run("inspect", example_posts, "--format", "unknown")
    assert result.status == 2
    assert set(INPUT_FORMATS.split()) <= split_words(result.err)


@pytest.mark.parametrize(("method", "settings"), SETTINGS)
def test_documented_settings_are_accepted(
    run, example_posts, lexicon_home, tmp_path, method, settings
):
    arguments = [part for setting in settings.split() for part in ("--set", setting)]
    arguments += ["--method", method, "--allow-missing-lexicons", "--lang", "en", "--terms", 0]
    result = run("features", example_posts, *arguments, "-o", tmp_path / "features.csv")
    assert result.status == 0, result.err


def test_unknown_setting_exits_with_status_2(run, example_posts, tmp_path):
    result = run("features", example_posts, "--set", "unknown=1", "-o", tmp_path / "features.csv")
    assert result.status == 2


def test_lexicon_list_has_documented_names(run, lexicon_home):
    output = run("lexicons", "list", "--json").out
    assert json.loads(output)["version"] == 1
    assert set(LEXICON_NAMES.split()) <= split_words(output)


def test_lookalike_home_sets_lexicon_directory(run, tmp_path, monkeypatch):
    monkeypatch.setenv("LOOKALIKE_HOME", str(tmp_path / "home"))
    source = tmp_path / "AFINN-111.txt"
    source.write_text("good\t3\nbad\t-3\n")
    assert run("lexicons", "add", "afinn", source).status == 0
    assert len(list((tmp_path / "home" / "lexicons").glob("afinn*"))) == 1
