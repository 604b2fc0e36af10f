"""The per-document features of Pimas et al. (2016)."""

import numpy as np
import polars as pl
from scipy import sparse

from lookalike.core.arrays import Reduction, reduce_segments
from lookalike.core.string_index import StringIndex
from lookalike.features.base import FeatureMatrix
from lookalike.features.lexicons.formats.wordnet import SINGLE_WORD_PATTERN
from lookalike.features.lexicons.store import Lexicon
from lookalike.features.phrase_matcher import PhraseMatcher, PhraseMatches
from lookalike.text.lemmatizer import lemmatize_types
from lookalike.text.tokenized_corpus import TokenizedCorpus

_RATING_COLUMNS = {"concreteness": "mean", "concretenessSD": "sd", "percentKnown": "known"}
_REDUCTIONS: tuple[Reduction, ...] = ("min", "max", "mean")
CONCRETENESS_NAMES = [f"{name}_{suffix}" for suffix in _REDUCTIONS for name in _RATING_COLUMNS]
POLARITY_NAMES = ["polarity_max", "polarity_min", "polarity_mean", "polarity_sd"]
HASHTAG_NAMES = ["hashtag_any", "hashtag_count", "hashtag_share"]
TOKEN_LENGTH_NAMES = ["tokenLength_mean", "tokenLength_median"]
_PARENT_DOMAIN_WEIGHT = 0.5
_MIN_RELATIVE_DOMAIN_WEIGHT = 0.5
# A part-of-speech tagger would exclude these. In WordNet, `me` is Maine and `at` is astatine.
_FUNCTION_WORDS = (
    "a am an are as at be been being but by can could did do does doing done had has have having"
    " he i in is it its may me might must no not of on or shall should so there u us was we were"
    " who why will would"
)


def extract_concreteness(texts: TokenizedCorpus, brysbaert: Lexicon) -> FeatureMatrix:
    """Return the min, max and mean of three ratings over each document's words; NaN without any.

    The ratings (Brysbaert et al. 2014) are the raters' mean (5 is most concrete), their standard
    deviation, and the proportion of raters who knew the word.
    """
    matcher, ratings = brysbaert.get_or_build(_index_ratings)
    matches = _match_with_lemmas(matcher, texts)
    columns = [matches.reduce_values(ratings, name, "document") for name in _REDUCTIONS]
    return FeatureMatrix(CONCRETENESS_NAMES, np.hstack(columns), "document")


def extract_polarity(texts: TokenizedCorpus, sentiwordnet: Lexicon) -> FeatureMatrix:
    """Return the max, min, mean and standard deviation of each document's word polarities.

    Polarity, in [-1, 1], is the first sense's positive minus negative score in SentiWordNet
    (Baccianella et al. 2010), averaged over parts of speech. NaN without a known word.
    """
    matcher, polarities = sentiwordnet.get_or_build(_index_polarities)
    matches = _match_with_lemmas(matcher, texts)
    scores, offsets = polarities[matches.terms], matches.compute_offsets("document")
    low, high, mean = (reduce_segments(scores, offsets, name) for name in _REDUCTIONS)
    variance = reduce_segments((scores - mean.repeat(np.diff(offsets))) ** 2, offsets, "mean")
    values = np.column_stack([high, low, mean, np.sqrt(variance)])
    return FeatureMatrix(POLARITY_NAMES, values, "document")


def get_domain_names(domains: Lexicon) -> list[str]:
    """Return the column names of `extract_domain_flags`."""
    return ("domain_" + domains.tables["hierarchy"]["domain"]).to_list()


def extract_domain_flags(
    texts: TokenizedCorpus, wordnet: Lexicon, domains: Lexicon
) -> FeatureMatrix:
    """Return 1 for each document's main WordNet Domains (Bentivogli et al. 2004), else 0.

    A word's weight of 1 is divided evenly among its senses, each of which adds its part to all
    its domains. A parent gains half of each child's weight. Main domains have at least half the
    maximum weight.
    """
    cache = domains.get_or_build(_create_wordnet_cache)
    if wordnet.checksum not in cache:
        cache[wordnet.checksum] = _index_domains(wordnet, domains)
    matcher, word_weights = cache[wordnet.checksum]
    counts = _match_with_lemmas(matcher, texts).count_terms(word_weights.shape[0], "document")
    weights = counts @ word_weights
    maxima = reduce_segments(weights.data, weights.indptr, "max").repeat(np.diff(weights.indptr))
    # The parent of a single domain is exactly at the threshold, so allow for rounding errors.
    is_main = weights.data >= _MIN_RELATIVE_DOMAIN_WEIGHT * maxima * (1 - 1e-9)
    weights.data = is_main.astype(np.uint8)
    return FeatureMatrix(get_domain_names(domains), weights.toarray(), "document")


def extract_hashtag_usage(texts: TokenizedCorpus) -> FeatureMatrix:
    """Return whether each document has hashtags, their count, and their proportion of tokens."""
    vocabulary, offsets = texts.vocabulary, texts.document_offsets
    # As on Twitter, a hashtag needs a letter: `#1` is a number.
    is_hashtag = vocabulary.get_or_compute(
        "is_hashtag", lambda: vocabulary.surface_forms.str.contains(r"^#.*\p{L}").to_numpy()
    )
    counts = reduce_segments(is_hashtag, offsets, "sum", texts.token_ids)
    columns = [np.minimum(counts, 1), counts, counts / np.diff(offsets)]
    return FeatureMatrix(HASHTAG_NAMES, np.column_stack(columns), "document")


def extract_token_length(texts: TokenizedCorpus) -> FeatureMatrix:
    """Return the mean and median length in characters of each document's words; NaN without any."""
    positions = np.flatnonzero(texts.vocabulary.is_word.take(texts.token_ids))
    offsets = np.searchsorted(positions, texts.document_offsets)
    form_lengths = texts.vocabulary.surface_forms.str.len_chars().to_numpy()
    lengths = form_lengths.take(texts.token_ids[positions])
    columns = [reduce_segments(lengths, offsets, "mean"), _compute_medians(lengths, offsets)]
    return FeatureMatrix(TOKEN_LENGTH_NAMES, np.column_stack(columns), "document")


def _compute_medians(values: np.ndarray, offsets: np.ndarray) -> np.ndarray:
    """Return the median of each segment of the uint32 `values`, NaN if it is empty."""
    sizes = np.diff(offsets)
    # With the segment index in the high bits, one sort orders the values within every segment.
    high_bits = np.arange(len(sizes), dtype=np.int64).repeat(sizes) << 32
    ordered = np.sort(high_bits + values) - high_bits
    bound_sums = (offsets[:-1] + offsets[1:])[sizes > 0]
    medians = np.full(len(sizes), np.nan)
    medians[sizes > 0] = (ordered[(bound_sums - 1) // 2] + ordered[bound_sums // 2]) / 2
    return medians


def _match_with_lemmas(matcher: PhraseMatcher, texts: TokenizedCorpus) -> PhraseMatches:
    """Return the matches in `texts`, trying the English lemma of each unlisted word."""
    return matcher.find_matches(texts, lemmas=lemmatize_types(texts.vocabulary, "en"))


def _index_ratings(lexicon: Lexicon) -> tuple[PhraseMatcher, np.ndarray]:
    """Return a matcher of the rated terms, and their (term_count, 3) ratings."""
    ratings = lexicon.tables["ratings"]
    matcher = PhraseMatcher(ratings["term"], lexicon=lexicon)
    return matcher, ratings.select(_RATING_COLUMNS.values()).to_numpy()


def _index_polarities(lexicon: Lexicon) -> tuple[PhraseMatcher, np.ndarray]:
    """Return a matcher of SentiWordNet's single words, and the polarity of each."""
    words = (
        lexicon.tables["first_senses"]
        .filter(pl.col("term").str.contains(SINGLE_WORD_PATTERN))
        .group_by("term", maintain_order=True)
        .agg(score=(pl.col("positive") - pl.col("negative")).mean())
    )
    return PhraseMatcher(words["term"], lexicon=lexicon), words["score"].to_numpy()


def _create_wordnet_cache(_: Lexicon) -> dict[str, tuple[PhraseMatcher, sparse.csr_array]]:
    """Return an empty cache of `_index_domains` results by WordNet checksum."""
    return {}


def _index_domains(wordnet: Lexicon, domains: Lexicon) -> tuple[PhraseMatcher, sparse.csr_array]:
    """Return a word matcher, and (word_count, domain_count) weights that include ancestors."""
    senses, hierarchy = wordnet.tables["senses"], domains.tables["hierarchy"]
    irregular = (
        wordnet.tables["irregular"]
        .join(senses, left_on="form", right_on="term", how="anti")
        .join(senses, on=["term", "pos"])
        .select("pos", "offset", term="form")
        .unique()
    )
    senses = (
        pl.concat([senses, irregular], how="diagonal")
        .filter(pl.col("term").str.contains(SINGLE_WORD_PATTERN))
        .with_columns(weight=1 / pl.len().over("term"))
    )
    # Function words are indexed with zero weight, so that their lemmas are not tried.
    ignored = pl.Series(_FUNCTION_WORDS.split())
    words = senses["term"].append(ignored).unique().sort()
    senses = senses.filter(~pl.col("term").is_in(ignored.implode()))
    pairs = senses.join(domains.tables["synsets"], on=["pos", "offset"])
    rows = StringIndex(words).get_indices(pairs["term"])
    columns = StringIndex(hierarchy["domain"]).get_indices(pairs["domain"])
    entries = pairs["weight"].to_numpy(), (rows, columns)
    weights = sparse.csr_array(entries, (len(words), len(hierarchy)))
    # Row i is the weight that domain i passes to itself and to each ancestor.
    propagation = np.eye(len(hierarchy))
    indices = {domain: index for index, domain in enumerate(hierarchy["domain"])}
    for domain, parent in hierarchy.drop_nulls().iter_rows():
        propagation[indices[domain]] += _PARENT_DOMAIN_WEIGHT * propagation[indices[parent]]
    return PhraseMatcher(words, lexicon=wordnet), weights @ sparse.csr_array(propagation)
