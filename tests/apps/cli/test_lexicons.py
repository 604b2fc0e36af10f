"""The subcommand `lexicons`."""

import json

from synthetic_lexicons import LEXICON_FILES, write_files


def test_lexicons_list_shows_added_lexicon(run, lexicon_home, tmp_path):
    assert "mrc (en): missing" in run("lexicons", "list").out
    added = run("lexicons", "add", "mrc", write_files(tmp_path / "mrc", LEXICON_FILES["mrc"]))
    assert (added.status, "Wilson 1988" in added.err) == (0, True)
    assert "mrc (en): installed" in run("lexicons", "list").out
    assert json.loads(run("lexicons", "list", "--json").out)["lexicons"]["mrc"]["mirror"] is True


def test_lexicons_add_rejects_invalid_name_or_path(run, lexicon_home, tmp_path):
    for arguments, message in [
        (["liwc", tmp_path], "no lexicon 'liwc'"),
        (["mrc", tmp_path / "gone"], "Could not read"),
        (["wwbp-age-gender", tmp_path], "no file named emnlp14age.csv"),
    ]:
        outcome = run("lexicons", "add", *arguments)
        assert (outcome.status, message in outcome.err) == (2, True)
    assert not lexicon_home.exists()
