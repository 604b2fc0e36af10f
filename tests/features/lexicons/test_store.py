import pytest
from synthetic_lexicons import LEXICON_FILES, install_lexicons, write_files
from synthetic_wordnet import install_wordnet_lexicons

from lookalike.core.errors import LookalikeError
from lookalike.features.lexicons import store
from lookalike.features.lexicons.installation import add_lexicon
from lookalike.features.lexicons.selection import LexiconSelection

pytestmark = pytest.mark.usefixtures("lexicon_home")


def add_afinn(directory, text):
    add_lexicon("afinn", write_files(directory, {"list.txt": text}) / "list.txt")
    return store.read_stored_checksum("afinn")


def test_checksum_depends_only_on_parsed_values(tmp_path):
    first = add_afinn(tmp_path, "good\t3\n")
    assert add_afinn(tmp_path, "good\t3\r\n\r\n") == first
    assert add_afinn(tmp_path, "good\t2\n") != first
    assert store.load_lexicon("afinn").tables["terms"].rows() == [("good", 2)]


def test_add_lexicon_keeps_store_unchanged_on_error(tmp_path):
    before = add_afinn(tmp_path, "good\t3\n")
    with pytest.raises(LookalikeError, match="no row"):
        add_afinn(tmp_path, "<html>")
    assert store.read_stored_checksum("afinn") == before
    assert [path.name for path in store.get_store_directory().iterdir()] == ["afinn.zip"]


def test_from_store_lists_install_command_of_each_missing_lexicon(tmp_path):
    install_lexicons(tmp_path, "afinn")
    with pytest.raises(
        LookalikeError, match=r"(?s)fetch mrc.*add sentiment140 PATH.*allow_missing_lexicons=True"
    ):
        LexiconSelection.from_store(["afinn", "mrc", "sentiment140"])
    lexicons = LexiconSelection.from_store(["afinn", "mrc"], allow_missing=True)
    install_lexicons(tmp_path, "mrc")
    assert "mrc" not in LexiconSelection.from_state(lexicons.get_state())
    assert lexicons.get_state()["missing_lexicons"] == ["mrc"]


def test_selection_rejects_other_or_missing_version(tmp_path):
    add_afinn(tmp_path, "good\t3\n")
    lexicons = LexiconSelection.from_state(LexiconSelection.from_store(["afinn"]).get_state())
    assert lexicons["afinn"].tables["terms"].height == 1
    add_afinn(tmp_path, "good\t2\n")
    with pytest.raises(LookalikeError, match="another version of the lexicon afinn"):
        lexicons["afinn"]
    (store.get_store_directory() / "afinn.zip").unlink()
    with pytest.raises(LookalikeError, match=r"(?s)not installed.*fetch afinn"):
        lexicons["afinn"]


def test_store_reports_corrupt_archive(tmp_path):
    install_lexicons(tmp_path, "mrc")
    (store.get_store_directory() / "mrc.zip").write_bytes(b"PK")
    assert store.describe_lexicons()["mrc"]["status"] == "damaged"
    with pytest.raises(LookalikeError, match=r"damaged.*fetch mrc"):
        store.load_lexicon("mrc")


def test_add_lexicon_splits_sentistrength_by_language(tmp_path):
    files = LEXICON_FILES["sentistrength-en"]
    for directory in ("all/SentiStrengthDutch", "all/SentiStrengthSpanish", "lists"):
        write_files(tmp_path / directory, files)
    assert add_lexicon("SentiStrength", tmp_path / "all") == [
        "sentistrength-es",
        "sentistrength-nl",
    ]
    assert add_lexicon("sentistrength-nl", tmp_path / "all") == ["sentistrength-nl"]
    with pytest.raises(LookalikeError, match="which language"):
        add_lexicon("sentistrength", tmp_path / "lists")
    assert add_lexicon("sentistrength-it", tmp_path / "lists") == ["sentistrength-it"]


def test_add_lexicon_rejects_sentistrength_in_other_language(lexicon_home, tmp_path):
    files = LEXICON_FILES["sentistrength-en"]
    with pytest.raises(LookalikeError, match="this is sentistrength-es"):
        add_lexicon("sentistrength-en", write_files(tmp_path / "SentiStrengthSpanish", files))
    project_directory = write_files(tmp_path / "dutch-study" / "lists", files)
    assert add_lexicon("sentistrength-en", project_directory) == ["sentistrength-en"]


def test_checksums_equal_those_of_first_release(tmp_path):
    """Saved models pin these checksums, so a parser's output must not change."""
    install_lexicons(tmp_path)
    install_wordnet_lexicons(tmp_path)
    expected = {
        "sentistrength-en": "a7bb80657894",
        "sentistrength-es": "a7bb80657894",
        "sentistrength-it": "a7bb80657894",
        "sentistrength-nl": "a7bb80657894",
        "nrc-emolex": "2fc8ccd37ed9",
        "nrc-hashtag-emotion": "f6d85b461bad",
        "nrc-hashtag-sentiment": "4a6b99591941",
        "sentiment140": "ec3d5f5a77ec",
        "afinn": "1ec974a22c59",
        "mrc": "f3f77bf6feb3",
        "wwbp-age-gender": "16b5b9169089",
        "wwbp-correlations": "fcf8c765f3e9",
        "sel": "27b932ff54ad",
        "moors-dutch-norms": "c8de7c6f1dc0",
        "brysbaert-concreteness": "1fd646c4d1c9",
        "sentiwordnet": "490fa4b1a000",
        "wordnet-3.0": "474363444c14",
        "wordnet-domains": "1995f63c4fce",
    }
    assert {name: store.read_stored_checksum(name)[:12] for name in expected} == expected
