"""The paper's feature matrix, with one row per document."""

from functools import partial

import numpy as np

from lookalike.core.arrays import compute_offsets
from lookalike.core.parallel import map_in_threads
from lookalike.features import pimas2016
from lookalike.features.base import FeatureExtractor
from lookalike.features.lexicons.selection import LexiconSelection
from lookalike.text.tokenized_corpus import TokenizedCorpus

BRYSBAERT, SENTIWORDNET = "brysbaert-concreteness", "sentiwordnet"
WORDNET, DOMAINS = "wordnet-3.0", "wordnet-domains"
# Below every feature's range. Trees fit faster on this than on NaN, and split it off as easily.
_MISSING_VALUE = -2


def select_lexicons(include_domains: bool, allow_missing: bool) -> LexiconSelection:
    """Return the installed versions of the paper's lexicons."""
    names = [BRYSBAERT, SENTIWORDNET, *([WORDNET, DOMAINS] if include_domains else [])]
    return LexiconSelection.from_store(names, allow_missing)


def build_extractors(lexicons: LexiconSelection) -> dict[FeatureExtractor, list[str]]:
    """Return the extractors that `lexicons` allows with their feature names, in paper order."""
    extractors: dict[FeatureExtractor, list[str]] = {}
    if BRYSBAERT in lexicons:
        extractor = partial(pimas2016.extract_concreteness, brysbaert=lexicons[BRYSBAERT])
        extractors[extractor] = pimas2016.CONCRETENESS_NAMES
    if WORDNET in lexicons and DOMAINS in lexicons:
        wordnet, domains = lexicons[WORDNET], lexicons[DOMAINS]
        extractor = partial(pimas2016.extract_domain_flags, wordnet=wordnet, domains=domains)
        extractors[extractor] = pimas2016.get_domain_names(domains)
    if SENTIWORDNET in lexicons:
        extractor = partial(pimas2016.extract_polarity, sentiwordnet=lexicons[SENTIWORDNET])
        extractors[extractor] = pimas2016.POLARITY_NAMES
    extractors[pimas2016.extract_hashtag_usage] = pimas2016.HASHTAG_NAMES
    extractors[pimas2016.extract_token_length] = pimas2016.TOKEN_LENGTH_NAMES
    return extractors


def extract_document_features(
    texts: TokenizedCorpus, lexicons: LexiconSelection
) -> tuple[np.ndarray, np.ndarray]:
    """Return one row per non-empty document, and the (author_count + 1,) row offsets.

    The matrix is float32 and column-major, as trees read it, and NaN where no word matched.
    """
    extractors = build_extractors(lexicons)
    offsets = np.append(0, np.cumsum(np.diff(texts.document_offsets) > 0))[texts.author_offsets]
    shape = (offsets[-1], sum(map(len, extractors.values())))
    features, batches = np.empty(shape, dtype=np.float32, order="F"), texts.split_batches()
    batch_offsets = offsets[compute_offsets(np.array([len(batch) for batch in batches]))]

    def fill_rows(index: int) -> None:
        batch, column = batches[index], 0
        non_empty = np.flatnonzero(np.diff(batch.document_offsets))
        rows = features[batch_offsets[index] : batch_offsets[index + 1]]
        for extract, names in extractors.items():
            rows[:, column : column + len(names)] = extract(batch).values[non_empty]
            column += len(names)

    fill_rows(0)  # This caches the results per type, which each thread would otherwise compute.
    list(map_in_threads(fill_rows, range(1, len(batches))))
    return features, offsets


def fill_missing(features: np.ndarray) -> np.ndarray:
    """Replace NaN by a constant below every feature's range, in place; return `features`."""
    return np.fmax(features, _MISSING_VALUE, out=features)
