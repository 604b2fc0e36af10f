"""The 2016 paper's four lexicons, with synthetic rows in the published formats."""

from lookalike.features.lexicons.installation import add_lexicon

WORDNET_FILES = {
    "brysbaert-concreteness": {
        "Concreteness_ratings.txt": (
            "Word\tBigram\tConc.M\tConc.SD\tUnknown\tTotal\tPercent_known\tSUBTLEX\tDom_Pos\r\n"
            "kettle\t0\t5\t0\t0\t30\t1.00\t9\tNoun\r\n"
            "school\t0\t4\t1\t3\t30\t0.90\t9\tNoun\r\n"
            "pension\t0\t1.5\t1.4\t1\t20\t0.95\t9\t#N/A\r\n"
            "school bus\t1\t4.5\t0.5\t0\t30\t1.00\t0\t#N/A\r\n"
        )
    },
    "sentiwordnet": {
        "SentiWordNet_3.0.0.txt": (
            "# POS\tID\tPosScore\tNegScore\tSynsetTerms\tGloss\n"
            "a\t00000001\t0.75\t0\tfine#1 grim#2\tas in word#1\n"
            "n\t00000002\t0\t0.25\tfine#1 penalty#10\t\n"
            "a\t00000003\t0.125\t0.625\tgrim#1\t\n"
            "n\t00000004\t1\t0\tparty#1\t\n"
            "\t\t\t\t#\t\n"
        )
    },
    "wordnet-3.0": {
        "index.noun": (
            "  1 A licence line\n"
            "bass n 2 1 @ 2 0 00000001 00000002  \n"
            "goose n 1 0 1 0 00000002  \n"
            "lute n 1 0 1 0 00000001  \n"
            "me n 1 0 1 0 00000002  \n"
            "teapot n 1 0 1 0 00000003  \n"
            "thing n 2 0 2 0 00000003 00000009  \n"
        ),
        "index.verb": "thing v 2 0 2 0 00000001 00000002  \n",
        "index.adj": "grim a 1 0 1 0 00000003  \n",
        "index.adv": "well r 1 0 1 0 00000004  \n",
        "noun.exc": "geese goose\nlutae lute\n",
        "verb.exc": "went go\n",
        "adj.exc": "grimmer grim\n",
        "adv.exc": "best well\n",
    },
    "wordnet-domains": {
        "wordnet-domains-3.2-wordnet-3.0.txt": (
            "00000001-n Lute#n#1 music\n00000001-n bass#n#1 music\n"
            "00000002-n goose#n#1 animals food\n00000003-n teapot#n#1 food\n"
        ),
        "WND_hierarchy.txt": "Humanities\n\tArt\n\t\tMusic\nScience\n\tAnimals\nFood\n",
    },
}


def install_wordnet_lexicons(directory, names=WORDNET_FILES):
    """Write the files below `directory`, and add them to the store."""
    for name in names:
        (directory / name).mkdir(exist_ok=True)
        for file, content in WORDNET_FILES[name].items():
            (directory / name / file).write_bytes(content.encode())
        add_lexicon(name, directory / name)
