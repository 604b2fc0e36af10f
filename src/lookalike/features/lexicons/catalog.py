"""The supported lexicons: citations, license terms, parsers and download locations."""

# ruff: noqa: E501

from dataclasses import dataclass
from urllib.parse import quote

from lookalike.core.downloads import Download
from lookalike.core.errors import LookalikeError


@dataclass(frozen=True)
class CatalogEntry:
    """The metadata of one lexicon.

    Attributes:
        parser: `module.function` in `formats`, from `LexiconSource` to `LexiconTables`.
        source: Where a user can obtain the files, as they must if `downloads` is empty.
        is_mirror: Whether a download is a third party's copy.
        family: A name for this lexicon together with its counterparts in other languages.
    """

    language: str
    parser: str
    citation: str
    terms: str
    source: str
    downloads: tuple[Download, ...] = ()
    is_mirror: bool = False
    family: str | None = None


def _list_github_files(directory: str, checksums: dict[str, str]) -> tuple[Download, ...]:
    """Return a download per file name in `directory`, given as `OWNER/REPOSITORY/COMMIT/PATH/`."""
    base = f"https://raw.githubusercontent.com/{directory}"
    return tuple(Download(base + quote(name), checksum) for name, checksum in checksums.items())


_NRC_TWEET_CITATION = "Kiritchenko, Zhu & Mohammad 2014, JAIR 50"
_NRC_TERMS = "research use, no redistribution; commercial licence from NRC"
_NRC_URL = "http://saifmohammad.com/WebPages/lexicons.html"

_SENTISTRENGTH_FILES = {
    "en": {
        "SentiStrengthDataEnglishOctober2019.zip": "sha256:b403cded85fae039ab9fe020b3bd4f5850f500e82f5e387ce5acf68d9ef38211"
    },
    "es": {
        "SentiStrengthSpanish.zip": "sha256:0b1fce680749d9e1643daf40f145380165f2695565e3a50adc4ea04beec2946d"
    },
    "it": {
        "SentiStrengthItalian.zip": "sha256:ebe63459c624d59a57c79a1c9b139d0f0db08d9591c3f537441ad5d7db5f716a"
    },
    "nl": {
        "SentiStrengthDutch.zip": "sha256:8e9e671055dd5811944c048751e352f2b97dfdee9ce641dbf6cf3910741c28b2"
    },
}

CATALOG = {
    f"sentistrength-{language}": CatalogEntry(
        language,
        "sentistrength.parse_sentistrength",
        "Thelwall et al. 2010, JASIST 61(12)",
        "none stated for the word lists",
        "https://github.com/MikeThelwall/SentiStrength",
        _list_github_files(
            "MikeThelwall/SentiStrength/6d49fb6e4cb002722fd6f80ba9899816c33f28f5/", checksums
        ),
        family="sentistrength",
    )
    for language, checksums in _SENTISTRENGTH_FILES.items()
} | {
    "nrc-emolex": CatalogEntry(
        "en",
        "nrc.parse_emolex",
        "Mohammad & Turney 2013, Computational Intelligence 29(3)",
        _NRC_TERMS,
        _NRC_URL,
    ),
    "nrc-hashtag-emotion": CatalogEntry(
        "en", "nrc.parse_hashtag_emotion", _NRC_TWEET_CITATION, _NRC_TERMS, _NRC_URL
    ),
    "nrc-hashtag-sentiment": CatalogEntry(
        "en", "nrc.parse_hashtag_sentiment", _NRC_TWEET_CITATION, _NRC_TERMS, _NRC_URL
    ),
    "sentiment140": CatalogEntry(
        "en", "nrc.parse_sentiment140", _NRC_TWEET_CITATION, _NRC_TERMS, _NRC_URL
    ),
    "afinn": CatalogEntry(
        "en",
        "norms.parse_afinn",
        "Nielsen 2011, CEUR-WS 718",
        "ODbL",
        "https://github.com/fnielsen/afinn",
        (
            Download(
                "package:afinn/data/AFINN-111.txt",
                "sha256:4703e14ed5ce7cb73591037cf21a202c0bdf8bdac06392808a1d5606ecf77a06",
            ),
        ),
    ),
    "mrc": CatalogEntry(
        "en",
        "norms.parse_mrc",
        "Wilson 1988, Behavior Research Methods, Instruments & Computers 20(1)",
        "research use; the mirror says CC BY-NC-SA 3.0",
        "the Oxford Text Archive, item 1054",
        _list_github_files(
            "samzhang111/mrc-psycholinguistics/c822ce47f19dc744b5d504a1543dcf7cadd83118/",
            {"mrc2.dct": "sha256:ffc9288129546723a9e7599e5fcf1eba0dbbb09e4da11a15030a9751c9d48782"},
        ),
        is_mirror=True,
    ),
    "wwbp-age-gender": CatalogEntry(
        "en",
        "weighted.parse_wwbp_age_gender",
        "Sap et al. 2014, EMNLP",
        "CC BY-NC-SA 3.0",
        "https://github.com/wwbp/lexica",
        _list_github_files(
            "wwbp/lexica/abaff9a1ae90757cfe77770fafbfcd16c92cd992/age_gender/",
            {
                "emnlp14age.csv": "sha256:e7ea6de87b1d73a0e8e7615d27fdbfe25322949d2dfe66ea0b400c193b06ce1b",
                "emnlp14gender.csv": "sha256:2ed49285defa8c9c5b16f8443cbe134985b412071b7fdf8e4cc35d15294fcdab",
            },
        ),
    ),
    "wwbp-correlations": CatalogEntry(
        "en",
        "weighted.parse_wwbp_correlations",
        "Schwartz et al. 2013, PLOS ONE 8(9)",
        "GPL-3.0",
        "https://github.com/wwbp/word_and_phrase_correlations",
        _list_github_files(
            "wwbp/word_and_phrase_correlations/2d1631a7c011693aa9ab8346ecaa26a888fe5656/csv/",
            {
                "A.top100.1to3grams.gender_age_controlled.rmatrix.csv": "sha256:840a2efaadcfa6523e1b8122fd09d311a16b58f3deef23976f52a28b81239f6b",
                "C.top100.1to3grams.gender_age_controlled.rmatrix.csv": "sha256:49ee74ccf4335b619dd0f4305f23ba876279bd447f2ac221d4cf5118e6447133",
                "E.top100.1to3grams.gender_age_controlled.rmatrix.csv": "sha256:07970070af3bf5d87953cdcea786ad32c3df904758954c505467954b9471e743",
                "N.top100.1to3grams.gender_age_controlled.rmatrix.csv": "sha256:28cbd8a107781ac202180c19cf329f7470b7afce809c3eb00a229c031cd52bc3",
                "O.top100.1to3grams.gender_age_controlled.rmatrix.csv": "sha256:d036583ba18b6de21397b71e6768cd87356f1fea151b162bd62824eaa140dbe5",
                "age_bins.13_18.gender_adjusted.rmatrix.top100s.csv": "sha256:818191d7747498e037ea5c2863d3c1a7b3dcf8be4c37b4c629459ada6d1eca3e",
                "age_bins.30_+.gender_adjusted.rmatrix.top100s.csv": "sha256:5948ec7cf8223b72464136fe220f5e3df10e8107561a69ea47c84e200c84f063",
                "gender.top100.1to3grams.csv": "sha256:819a019c33216bffc07d1656350c769cbbae8bd841c5325e76b6d4196513a6c5",
                "age_bins.19_22.gender_adjusted.rmatrix.top100s.csv": "sha256:fbb4c507f0bc7c178d5927834beca0b678459c50e9120be1c6d7a8675d1ad02c",
                "age_bins.23_29.gender_adjusted.rmatrix.top100s.csv": "sha256:5c0dd862d98a0f2a63afe64817c1158f287f0c6f51e87dcc9557633a85c5f53b",
            },
        ),
    ),
    "sel": CatalogEntry(
        "es",
        "norms.parse_sel",
        "Sidorov et al. 2013, MICAI 2012",
        "not confirmed; ask its authors",
        "https://www.cic.ipn.mx/~sidorov/SEL.txt",
        _list_github_files(
            "IsaacRodgz/NLP/59ab8fa4cc3f664433f1f9af0a3fdb1289ee6a78/tarea1/",
            {"SEL.txt": "sha256:27e55369b97ff74f920ddd39e32fde9d6311fb5bd5d45e6ee3dcd1023425acc1"},
        ),
        is_mirror=True,
    ),
    "moors-dutch-norms": CatalogEntry(
        "nl",
        "norms.parse_moors",
        "Moors et al. 2013, Behavior Research Methods 45(1)",
        "not confirmed; ask its authors",
        "the supplement of doi:10.3758/s13428-012-0243-8",
        _list_github_files(
            "AntheSevenants/CanonComments/61ccae964ada4580f487f7c68bd66049d9b57428/data/",
            {
                "4299WordNorms Moors et al.csv": "sha256:723a158e9656037ae7feb74324026f5170d3f9bdf81e6d775ca376d367f3d739"
            },
        ),
        is_mirror=True,
    ),
    "brysbaert-concreteness": CatalogEntry(
        "en",
        "norms.parse_brysbaert",
        "Brysbaert, Warriner & Kuperman 2014, Behavior Research Methods 46",
        "not confirmed; a third party says CC BY-NC-ND 3.0",
        "http://crr.ugent.be/archives/1330",
        _list_github_files(
            "ArtsEngine/concreteness/0e52728a0c419c7755924b6c8b9d467b3c01720b/",
            {
                "Concreteness_ratings_Brysbaert_et_al_BRM.txt": "sha256:0b4082dbd38585b0ee1fd258145b7a50592f8d0d98e5fc6b6844ceef3cd8ecc8"
            },
        ),
        is_mirror=True,
    ),
    "sentiwordnet": CatalogEntry(
        "en",
        "wordnet.parse_sentiwordnet",
        "Baccianella, Esuli & Sebastiani 2010, LREC",
        "CC BY-SA (3.0 or 4.0, by version)",
        "https://github.com/aesuli/SentiWordNet",
        _list_github_files(
            "aesuli/SentiWordNet/b10f69f6d7fb763fb8a89fe0b9267a6eff49393d/data/",
            {"SentiWordNet_3.0.0.txt": "git:1ccf18b7286b9f531d6dea9e887a5c6ba5227c82"},
        ),
    ),
    "wordnet-3.0": CatalogEntry(
        "en",
        "wordnet.parse_wordnet",
        "Fellbaum 1998, MIT Press",
        "any use, keeping Princeton's notice",
        "https://wordnet.princeton.edu/",
        _list_github_files(
            "nltk/wordnet/ce91915ae38a341ae845be4d825ef6003cddf395/wn/data/wordnet-3.0/",
            {
                "index.adj": "sha256:42f58dda2c7cff66eb8fa55ba62e0a873a9b3f43c878e8201108f5dab6dcff28",
                "index.adv": "sha256:6f5465ed5758fe9c8a2f7ec17b1300f3aa875756c70ff7cba162f7e71bcf88ea",
                "index.noun": "sha256:a490d99d93d017bf4822fe2f0ffa51fd73911ce271dc7535fade21f8814b5a04",
                "index.verb": "sha256:c7c79b558d787f1e31c6f8b3eeadb8fcbb26a64545ecc1241e21d9b61f95ee8e",
                "adj.exc": "sha256:8824cc24bbedd797b9702316b27f07cd4c2b76b629539f0a1276f03926758016",
                "adv.exc": "sha256:e7291461b629abfe63301bbe1998cee09fd575ed7107abd7ea9763adb05bf0a8",
                "noun.exc": "sha256:2b5d675c380b39ecf595af9fa9d4e7feb1d58c643b0bff08c40ed5bfe41fab7a",
                "verb.exc": "sha256:dbbcf9a601b2d77e934e413b91d90e88ec7f933a8b77cfc00602a923b891b42c",
            },
        ),
        is_mirror=True,
    ),
    "wordnet-domains": CatalogEntry(
        "en",
        "wordnet.parse_wordnet_domains",
        "Bentivogli et al. 2004, COLING workshop",
        "CC BY 3.0 (FBK)",
        "github.com/morungos/lifted-wordnet-domains, and WND_hierarchy.txt from github.com/rubenIzquierdo/semantic_class_manager",
        _list_github_files(
            "morungos/lifted-wordnet-domains/04c9f89788cbeb5880a42137d7ae61ec8c369793/",
            {
                "wordnet-domains-3.2-wordnet-3.0.txt": "sha256:8703fd27032975a09c1d0c446243459279788bc32106179bd340649f148ee300"
            },
        )
        + _list_github_files(
            "rubenIzquierdo/semantic_class_manager/b196ba8a7840f13a3c9711d0e4d03cb8eb2737a4/resources/wn-domains-3.2/",
            {
                "WND_hierarchy.txt": "sha256:743cf029ee1d28c749016bec2b18d339264c1b16f6f4c13e270b80708f821509"
            },
        ),
        is_mirror=True,
    ),
}


def resolve_lexicon_names(name: str) -> list[str]:
    """Return the catalog keys for a lexicon or family `name`, ignoring case."""
    names = [key for key, entry in CATALOG.items() if name.strip().lower() in (key, entry.family)]
    if not names:
        raise LookalikeError(f"There is no lexicon {name!r}. Choose from: {', '.join(CATALOG)}.")
    return names


def get_install_command(name: str) -> str:
    """Return the shell command that installs the lexicon `name`."""
    entry = CATALOG[name]
    if entry.downloads:
        installs = (f"pip install {file.package} && " for file in entry.downloads if file.package)
        return f"{''.join(installs)}lookalike lexicons fetch {name}"
    return f"lookalike lexicons add {name} PATH (get it from {entry.source})"
