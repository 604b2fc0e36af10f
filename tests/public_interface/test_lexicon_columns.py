"""Documented feature columns that require a lexicon."""

import polars as pl
import pytest

SUMMARIES = "min max mean"
NRC_CATEGORIES = "anger anticipation disgust fear joy negative positive sadness surprise trust"
# Lexicon name: rows of a minimal file, for the lexicons that are not distributable.
SYNTHETIC_ROWS = {
    "nrc-emolex": [f"good\t{category}\t1" for category in NRC_CATEGORIES.split()],
    "nrc-hashtag-emotion": ["joy\tgood\t0.5"],
    "nrc-hashtag-sentiment": ["good\t0.5\t1\t1"],
    "sentiment140": ["good\t0.5\t1\t1"],
}
# (method, language, lexicon names, {column prefix: column suffixes})
CASES = [
    (
        "przybyla2015",
        "en",
        "afinn mrc wwbp-age-gender wwbp-correlations " + " ".join(SYNTHETIC_ROWS),
        {
            "NRCEmotion_": NRC_CATEGORIES,
            "NRC": "TwitterSentiment HashtagSentiment HashtagSentiment140",
            "Lexicon": "AFINN",
            "MRC_": "FAM CONC IMAG MEANC MEANP AOA",
            "WWBP": "LexAge LexGender AllAge AllGender",
            "WWBPAllPers": "E N A C O",
        },
    ),
    ("przybyla2015", "es", "sel", {"SELEmotion_": "joy anger fear disgust surprise sadness"}),
    (
        "przybyla2015",
        "nl",
        "sentistrength-nl moors-dutch-norms",
        {"SS": "Positive Negative", "NLEmotion_": "valence arousal dominance aoa"},
    ),
    (
        "pimas2016",
        "en",
        "brysbaert-concreteness sentiwordnet wordnet-3.0 wordnet-domains",
        {
            "concreteness_": SUMMARIES,
            "concretenessSD_": SUMMARIES,
            "percentKnown_": SUMMARIES,
            "polarity_": f"{SUMMARIES} sd",
            "domain_": "music animals",
        },
    ),
]


@pytest.mark.parametrize(
    ("method", "language", "lexicon_names", "suffixes_by_prefix"),
    CASES,
    ids=[f"{method}-{language}" for method, language, *_ in CASES],
)
def test_features_have_documented_lexicon_columns(
    run,
    example_posts,
    shared_lexicons,
    lexicon_home,
    tmp_path,
    method,
    language,
    lexicon_names,
    suffixes_by_prefix,
):
    for name in lexicon_names.split():
        source = shared_lexicons / name.removesuffix("-nl")
        if name in SYNTHETIC_ROWS:
            source = tmp_path / "unigrams.txt"
            source.write_text("\n".join(SYNTHETIC_ROWS[name]) + "\n")
        result = run("lexicons", "add", name, source)
        assert result.status == 0, result.err
    path = tmp_path / "features.csv"
    arguments = ["--method", method, "--lang", language, "--allow-missing-lexicons", "--terms", 0]
    assert run("features", example_posts, *arguments, "-o", path).status == 0
    expected = {
        prefix + suffix
        for prefix, suffixes in suffixes_by_prefix.items()
        for suffix in suffixes.split()
    }
    assert expected <= set(pl.read_csv(path).columns)
