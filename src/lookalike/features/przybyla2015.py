"""The features of Przybyła and Teisseyre (2015): 15 text-based, 41 lexicon-based, and lemmas."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial

import numpy as np
import polars as pl
from scipy import sparse

from lookalike.core.arrays import build_membership_matrix, compute_offsets, reduce_segments
from lookalike.core.parallel import map_in_threads
from lookalike.core.string_index import StringIndex
from lookalike.features.base import FeatureExtractor, FeatureMatrix, stack_features
from lookalike.features.dictionaries import DictionaryScorer
from lookalike.features.lexicons.selection import LexiconSelection
from lookalike.features.lexicons.store import Lexicon
from lookalike.features.ngrams import MIN_PERSON_COUNT
from lookalike.features.phrase_matcher import PhraseMatcher
from lookalike.features.sentistrength import SentiStrength
from lookalike.features.tfidf import count_column_entries
from lookalike.text.lemmatizer import find_misspellings, lemmatize_tokens, lemmatize_types
from lookalike.text.tokenized_corpus import TokenizedCorpus
from lookalike.text.tokenizer import MASK_TOKENS, URL, USER
from lookalike.text.vocabulary import TokenVocabulary

TEXT_FEATURE_NAMES = (
    "length", "wordLength", "urls", "hashtags", "citations", "capitals", "exclamations",
    "questions", "emoticonsPos", "emoticonsNeg", "repeatedLetters", "repeatedMarks", "numbers",
    "errors", "yuleK",
)  # fmt: skip
LEMMA_PREFIX = "lemma:"
MAX_LEMMA_COUNT = 20_000
# The paper's patterns. They span several tokens, so they are matched in the documents.
_DOCUMENT_PATTERNS = {
    "emoticonsPos": r"(?:^|\s)[:;]\S*[\)DpP\]\*]",
    "emoticonsNeg": r"(?:^|\s):\S*[\(/\\\|C]",
    "numbers": r"(?:^|\s)\d+([\.,]\d+)*",
}

_ExtractorFactory = Callable[[Lexicon], FeatureExtractor]


def compute_text_features(texts: TokenizedCorpus, language: str | None) -> np.ndarray:
    """Return one row per author with the columns `TEXT_FEATURE_NAMES`; NaN for a zero denominator.

    Counts are per nonempty document. `errors` is NaN for a language without a dictionary.
    """
    vocabulary = texts.vocabulary
    names, counts = vocabulary.get_or_compute("text_features", lambda: _count_in_forms(vocabulary))
    totals = dict(zip(names, texts.sum_by_author(counts).T, strict=True))
    totals |= _count_in_documents(texts)
    errors = find_misspellings(vocabulary, language)
    totals["errors"] = (
        np.full(len(texts), np.nan) if errors is None else texts.sum_by_author(errors)
    )
    denominators = {
        "wordLength": texts.word_counts,
        "capitals": totals["letters"],
        "repeatedLetters": totals["letters"],
        "repeatedMarks": totals["exclamations"] + totals["questions"],
    }
    rates = [
        _compute_ratio(totals[name], denominators.get(name, totals["documents"]))
        for name in TEXT_FEATURE_NAMES[:-1]
    ]
    word_types = np.where(vocabulary.is_word, vocabulary.type_ids, -1)
    batches = (b.count_columns(word_types, len(vocabulary.types)) for b in texts.split_batches())
    return np.column_stack([*rates, np.concatenate(list(map(compute_yule_k, batches)))])


def compute_yule_k(type_counts: sparse.csr_array) -> np.ndarray:
    """Return Yule's (1944) K = 10^4 * (sum(f^2) - N) / N^2 for each row of counts f with sum N.

    A higher K means more repetition. A row with N = 0 gives NaN.
    """
    frequencies = type_counts.data.astype(np.float64)  # f^2 can overflow int32
    totals = reduce_segments(frequencies, type_counts.indptr, "sum")
    return 1e4 * (reduce_segments(frequencies**2, type_counts.indptr, "sum") - totals) / totals**2


def _count_in_forms(vocabulary: TokenVocabulary) -> tuple[list[str], np.ndarray]:
    """Return the names of the token-level counts, and their values for each surface form."""
    token = pl.col("token")
    unmasked = pl.when(token.is_in(MASK_TOKENS)).then(pl.lit("")).otherwise(token)
    punctuation = token.str.count_matches("[!?]")
    counts = pl.DataFrame({"token": vocabulary.surface_forms}).select(
        wordLength=token.str.len_chars() * pl.Series(vocabulary.is_word),
        urls=token == URL,
        hashtags=token.str.contains(r"^#_*[\p{L}\p{N}]"),
        citations=token == USER,
        letters=unmasked.str.replace_all(r"\P{L}+", "").str.len_chars(),
        capitals=token.str.count_matches(r"\p{Lu}"),
        exclamations=token.str.count_matches("!", literal=True),
        questions=token.str.count_matches("?", literal=True),
        repeatedLetters=pl.Series(_count_repeated_letters(vocabulary.lowercase_forms)),
        repeatedMarks=punctuation - (punctuation > 0),  # a sequence of `!` and `?` is one token
    )
    return counts.columns, counts.cast(pl.Int32).to_numpy(order="c")


def _count_repeated_letters(tokens: pl.Series) -> np.ndarray:
    """Return the number of letters in each token that equal the preceding character."""
    letters = tokens.str.replace_all(r"\P{L}", " ") + " "
    codes = np.frombuffer(letters.str.join("").item().encode("utf-32-le"), dtype=np.uint32)
    repeats = np.flatnonzero((codes[1:] == codes[:-1]) & (codes[1:] != ord(" ")))
    return np.diff(np.searchsorted(repeats, compute_offsets(letters.str.len_chars().to_numpy())))


def _count_in_documents(texts: TokenizedCorpus) -> dict[str, np.ndarray]:
    """Return each author's totals of nonempty documents, characters and `_DOCUMENT_PATTERNS`."""
    text = pl.col("text")
    counts = pl.DataFrame({"text": texts.documents}).select(
        documents=text != "",
        length=text.str.len_chars(),
        **{name: text.str.count_matches(pattern) for name, pattern in _DOCUMENT_PATTERNS.items()},
    )
    return {c.name: np.bincount(texts.document_authors, c.to_numpy(), len(texts)) for c in counts}


def _compute_ratio(numerators: np.ndarray, denominators: np.ndarray) -> np.ndarray:
    """Return the elementwise quotient, NaN where the denominator is 0."""
    return numerators / np.where(denominators > 0, denominators, np.nan)


def select_lemmas(
    texts: TokenizedCorpus, person_ids: np.ndarray, language: str | None
) -> pl.Series:
    """Return the lemmas of at least `MIN_PERSON_COUNT` people, most widely used first.

    Punctuation, emoji and mask tokens count as lemmas.
    """
    candidates = lemmatize_tokens(texts.vocabulary, language).unique().sort()
    membership = build_membership_matrix(person_ids, np.ones(len(person_ids), dtype=np.int32))
    person_counts = count_column_entries(membership @ count_lemmas(texts, candidates, language))
    order = np.argsort(-person_counts, kind="stable")[:MAX_LEMMA_COUNT]
    return candidates.gather(order[person_counts[order] >= MIN_PERSON_COUNT])


def count_lemmas(
    texts: TokenizedCorpus, lemmas: pl.Series, language: str | None
) -> sparse.csr_array:
    """Return the counts of `lemmas`, shape (author_count, lemma_count)."""
    columns = StringIndex(lemmas).get_indices(lemmatize_tokens(texts.vocabulary, language))
    return texts.count_columns(columns, len(lemmas))


def count_all_lemmas(texts: TokenizedCorpus, language: str | None) -> FeatureMatrix:
    """Return the counts by author of every lemma in the vocabulary."""
    lemmas = lemmatize_tokens(texts.vocabulary, language).unique().sort()
    return FeatureMatrix((LEMMA_PREFIX + lemmas).to_list(), count_lemmas(texts, lemmas, language))


def _build_mean_extractor(
    columns: pl.Expr, lexicon: Lexicon, language: str | None = None
) -> FeatureExtractor:
    """Return an extractor of the mean `columns` over each author's matched terms.

    With a `language`, the lemmas of unlisted words are tried too.
    """
    terms = lexicon.tables["terms"]
    matcher, table = PhraseMatcher(terms["term"], lexicon=lexicon), terms.select(columns)
    values = table.to_numpy(order="c")

    def extract_means(texts: TokenizedCorpus) -> FeatureMatrix:
        lemmas = lemmatize_types(texts.vocabulary, language) if language else None
        matches = matcher.find_matches(texts, lemmas)
        return FeatureMatrix(table.columns, matches.reduce_values(values, "mean", "author"))

    return extract_means


def _build_overlapping_extractor(name: str, lexicon: Lexicon) -> FeatureExtractor:
    """Return an extractor of the mean score of each author's matched terms, which may overlap."""
    terms = lexicon.tables["terms"]
    matcher, scores = (
        PhraseMatcher(terms["term"], lexicon=lexicon),
        terms.select(_SCORES).to_numpy(),
    )

    def extract_mean(texts: TokenizedCorpus) -> FeatureMatrix:
        sums, totals = np.zeros((2, len(texts), 1))
        for counts in matcher.count_overlapping(texts):
            sums += counts.multiply(scores)
            totals[:, 0] += np.nan_to_num(reduce_segments(counts.data, counts.indptr, "sum"))
        return FeatureMatrix([name], _compute_ratio(sums, totals))

    return extract_mean


def _build_rate_extractor(prefix: str, lexicon: Lexicon) -> FeatureExtractor:
    """Return an extractor that applies WWBP's formula to each score column of a lexicon."""
    table = lexicon.tables["terms"].select("term", _SCORES.name.prefix(prefix))
    weights = table.unpivot(index="term", variable_name="category", value_name="score")
    return DictionaryScorer(weights, table.columns[1:], rules="wwbp")


def _build_sentistrength(lexicon: Lexicon, language: str) -> FeatureExtractor:
    """Return an extractor of SentiStrength's scores."""
    return SentiStrength(lexicon.tables, language)


_SCORES = pl.exclude("term")
_VALENCE = pl.sum_horizontal("joy", "trust") - pl.sum_horizontal(
    "anger", "disgust", "fear", "sadness"
)
# By language and lexicon name, in column order.
_FACTORIES: dict[str | None, dict[str, _ExtractorFactory]] = {
    "en": {
        "sentistrength-en": partial(_build_sentistrength, language="en"),
        "nrc-emolex": partial(_build_mean_extractor, _SCORES.name.prefix("NRCEmotion_")),
        "nrc-hashtag-sentiment": partial(_build_overlapping_extractor, "NRCTwitterSentiment"),
        "nrc-hashtag-emotion": partial(
            _build_mean_extractor, _VALENCE.alias("NRCHashtagSentiment")
        ),
        "sentiment140": partial(_build_overlapping_extractor, "NRCHashtagSentiment140"),
        "afinn": partial(_build_mean_extractor, _SCORES.alias("LexiconAFINN")),
        "mrc": partial(_build_mean_extractor, _SCORES.name.prefix("MRC_")),
        "wwbp-age-gender": partial(_build_rate_extractor, "WWBPLex"),
        "wwbp-correlations": partial(_build_rate_extractor, "WWBPAll"),
    },
    "es": {
        "sentistrength-es": partial(_build_sentistrength, language="es"),
        "sel": partial(_build_mean_extractor, _SCORES.name.prefix("SELEmotion_"), language="es"),
    },
    "it": {"sentistrength-it": partial(_build_sentistrength, language="it")},
    "nl": {
        "sentistrength-nl": partial(_build_sentistrength, language="nl"),
        "moors-dutch-norms": partial(
            _build_mean_extractor, _SCORES.name.prefix("NLEmotion_"), language="nl"
        ),
    },
}


def get_lexicon_names(language: str | None) -> list[str]:
    """Return the lexicons that the paper uses for `language`: none outside its four languages."""
    return list(_FACTORIES.get(language, {}))


def extract_lexicon_features(
    texts: TokenizedCorpus, language: str | None, lexicons: LexiconSelection
) -> FeatureMatrix:
    """Return the lexicon features of `language` by author, for the available `lexicons` only."""
    factories = _FACTORIES.get(language, {})
    names = [name for name in factories if name in lexicons]
    extractors = list(map_in_threads(lambda n: lexicons[n].get_or_build(factories[n]), names))

    def extract_batch(batch: TokenizedCorpus) -> FeatureMatrix:
        return stack_features([extract(batch) for extract in extractors], len(batch))

    batches = list(map_in_threads(extract_batch, texts.split_batches()))
    return replace(batches[0], values=np.vstack([batch.values for batch in batches]))
