"""Synthetic rows in each published format: file contents by lexicon and file name."""

from lookalike.features.lexicons.installation import add_lexicon

EMOLEX_CATEGORIES = "anger anticipation disgust fear joy negative positive sadness surprise trust"


def _format_emolex(**words):
    return "".join(
        f"{word}\t{category}\t{int(category in flagged)}\r\n"
        for word, flagged in words.items()
        for category in EMOLEX_CATEGORIES.split()
    )


def _format_mrc_row(word, ratings, word_class="N"):
    return f"{'0' * 25}{''.join(f'{r:03}' for r in ratings)} {word_class} AS   {word}|||\n"


def _format_trait_file(letter, name, r):
    text = f",{name},p\nglumpy,{-r},1E-9\n,,\nso zibble,{2 * r},0\n"
    return {f"{letter}.top100.1to3grams.gender_age_controlled.rmatrix.csv": text}


def _format_age_file(*rows):
    return "Ages,,,,,\nTop Negative,,,Top Positive,,\nfeature,r,p,feature,r,p\n" + "\n".join(rows)


_SENTISTRENGTH = {
    "SentimentLookupTable.txt": "love\t3\tcomment\r\nhate\t-4\r\ngood\t3\r\nnice\t2\r\nbad\t-2\r\n"
    "awful\t-4\r\nadmir*\t3\r\nadmiral*\t1\r\nhappy\t2\r\nadore\t5\r\nk*\t-3\r\nshock\t-3\r\n",
    "BoosterWordList.txt": "very\t1\nextremely\t2\nslightly\t-1\na bit\t-1\n",
    "IdiomLookupTable.txt": "shock horror\t-2\nwhat's good\t1\nno score\n",
    "EmoticonLookupTable.txt": ":)\t1\n:(\t-1\n:D\t1\nXD\t1\n8)\t1\n:*\t1\n:|\t0\n:(\t1\n",
    "NegatingWordList.txt": "not\r\ndon't\r\n",
    "Dictionary.txt": "so\nlove\ngood\ngod\nhappy\nbazaar\n",
}
LEXICON_FILES = {
    **{f"sentistrength-{language}": _SENTISTRENGTH for language in ("en", "es", "it", "nl")},
    "nrc-emolex": {
        "NRC-Emotion-Lexicon-Wordlevel-v0.92.txt": _format_emolex(
            zibble=["joy", "positive", "trust", "anticipation", "surprise"],
            glumpy=["anger", "negative", "sadness", "fear", "disgust", "surprise"],
            null=[],
        )
    },
    "nrc-hashtag-emotion": {
        "NRC-Hashtag-Emotion-Lexicon-v0.2.txt": "A title\n\nSome prose.\n........\n\n"
        "joy\t#zibble\t0.75\ntrust\t#zibble\t0.5\nsurprise\t#zibble\t2\nanticipation\tglumpy\t1\n"
        "anger\tglumpy\t0.1\ndisgust\tglumpy\t0.2\nfear\tglumpy\t0.3\nsadness\tglumpy\t4e-01"
    },
    "nrc-hashtag-sentiment": {
        "unigrams-pmilexicon.txt": "@someone\t7\t9\t0\n#zibble\t5\t6\t0\nglumpy\t-1.5\t3\t17\n",
        "bigrams-pmilexicon.txt": "so glumpy\t-0.5\t4\t9\n",
        "pairs-pmilexicon.txt": "zibble---so glumpy\t5\t6\t0\r\n",
    },
    "sentiment140": {
        "unigrams-pmilexicon.txt": 'Zibble\t5\t5\t0\n"café\t4\t1\t1\nzibble\t1\t9\t3\n'
        "glumpy\t-4\t1\t9\n"
    },
    "afinn": {"AFINN-111.txt": "zibble\t3\nglumpy\t-3\nso glumpy\t-5"},
    "mrc": {
        "mrc2.dct": _format_mrc_row("ZIBBLE", [500, 600, 610, 400, 700, 200])
        + _format_mrc_row("ZIBBLE", [520, 0, 610, 400, 700, 200], "V")
        + _format_mrc_row("GLUMPY", [300, 300, 100, 100, 100, 0])
        + _format_mrc_row("SO", [0] * 6)
    },
    "wwbp-age-gender": {
        "emnlp14age.csv": '"term","weight"\n"_intercept","20"\n"zibble","40"\n",","-8"\n"""","1"\n',
        "emnlp14gender.csv": '"term","weight"\n"_intercept","-1"\n"glumpy","16"\n":d","4"\n',
    },
    "wwbp-correlations": {
        **_format_trait_file("E", "ext", 0.08),
        **_format_trait_file("N", "neu", 0.16),
        **_format_trait_file("A", "agr", 0.24),
        **_format_trait_file("C", "con", 0.32),
        **_format_trait_file("O", "ope", 0.4),
        "gender.top100.1to3grams.csv": "Women,,,,Men,,,\nrank,term,r,p,rank,term,r,p\n"
        "1,zibble,0.4,0,1,so glumpy,-0.16,0\n",
        "age_bins.13_18.gender_adjusted.rmatrix.top100s.csv": _format_age_file(
            "glumpy,-0.1,0, Zibble,0.2,0"
        ),
        "age_bins.30_+.gender_adjusted.rmatrix.top100s.csv": _format_age_file(
            "zibble,-0.3,0,glumpy,0.1,0", "zibble,-0.2,0,,,"
        ),
    },
    "sel": {
        "SEL.txt": "Palabra\t PFA\tCategoría\r\nfeliz \t0.9\tAlegría\r\nmiedo\t0.8\tMiedo\r\n"
        "miedo\t0.2\tSorpresa\r\nmiedo\t0.8\tMiedo\r\nasco\t0.6\tRepulsión\r\nasco\t0.3\tEnojo\r\n"
        "asco\t0.15\tTristeza\r\n"
    },
    "moors-dutch-norms": {
        "norms.csv": "\ufeffWords,Translation,M V,M A,M P,M AoA,M V men\n"
        "Hond,dog,6,4,3,3.5,1\noorlog,war,1,7,6,6.5,1\n"
    },
}


def write_files(directory, files):
    directory.mkdir(parents=True, exist_ok=True)
    for name, content in files.items():
        (directory / name).write_bytes(content if isinstance(content, bytes) else content.encode())
    return directory


def install_lexicons(directory, *names):
    """Install the synthetic lexicons `names` (default: all) into the store at LOOKALIKE_HOME."""
    for name in names or LEXICON_FILES:
        add_lexicon(name, write_files(directory / name, LEXICON_FILES[name]))
