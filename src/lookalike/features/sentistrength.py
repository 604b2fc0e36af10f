"""SentiStrength's rules, vectorized over tokens. The feature reference in docs/ lists them.

Thelwall et al. (2010), Sentiment strength detection in short informal text, JASIST 61(12).
"""

import re
from collections.abc import Collection
from dataclasses import dataclass, replace
from operator import itemgetter

import numpy as np
import polars as pl

from lookalike.core.arrays import concatenate_ranges, reduce_segments
from lookalike.features.base import FeatureMatrix
from lookalike.features.lexicons.files import LexiconTables
from lookalike.features.phrase_matcher import PhraseMatcher
from lookalike.text.tokenized_corpus import TokenizedCorpus
from lookalike.text.tokenizer import tokenize
from lookalike.text.vocabulary import TokenVocabulary

_NEUTRAL, _MILD, _STRONG, _MAX_STRENGTH = 1, 2, 3, 5
_MIN_ELONGATION = 2  # extra letters that count as emphasis
_REPEAT = re.compile(r"([^\W\d_])\1+")
_LONG_REPEAT = re.compile(r"([^\W\d_])\1{2,}")
_GET_LETTER = itemgetter(1)  # several times as fast as the template `\1`
# Double letters that cannot occur inside a word, or at its end.
_INVALID_DOUBLES = {"en": re.compile(r"([ahijkquvxyz])\1|([achijkmnpqruvwxyz])\2$")}
_DOUBLE_LETTER = "|".join(letter * 2 for letter in "abcdefghijklmnopqrstuvwxyzáàéèíìóòúùñ")
_MAX_WORD_BYTES = 200


class SpellingCorrector:
    """Removes repeated letters to reach one of `words`, or of `terms` if clearly elongated."""

    def __init__(self, words: Collection[str], terms: Collection[str], language: str) -> None:
        self._words = frozenset(words)
        self._known = self._words.union(terms)
        self._invalid_doubles = _INVALID_DOUBLES.get(language)

    def correct_types(self, types: pl.Series) -> pl.Series:
        """Return the corrected form of each lowercase type."""
        has_double = types.str.contains(_DOUBLE_LETTER) & (types.str.len_bytes() <= _MAX_WORD_BYTES)
        rows = has_double.arg_true()
        corrected = [self._correct_word(word) for word in types.gather(rows).to_list()]
        return types.clone().scatter(rows, pl.Series(corrected, dtype=pl.String))

    def _correct_word(self, word: str) -> str:
        """Return the first known shortening of `word`, or else `word` with repeats of at most 2."""
        if word in self._known:
            return word
        short, elongation_count = _LONG_REPEAT.subn(lambda run: 2 * run[1], word)
        targets = self._known if elongation_count else self._words
        if self._invalid_doubles and short not in targets:
            short = self._invalid_doubles.sub(lambda double: double[0][0], short)
        if short in targets:
            return short
        repeats = [match.start() for match in _REPEAT.finditer(short)]
        candidates = [short[:index] + short[index + 1 :] for index in repeats]
        if elongation_count:
            candidates.append(_LONG_REPEAT.sub(_GET_LETTER, word))
        if len(repeats) > 1:
            candidates.append(_REPEAT.sub(_GET_LETTER, short))
        return next(filter(targets.__contains__, candidates), short)


@dataclass(frozen=True)
class _TokenProperties:
    """SentiStrength's properties of each surface form of a vocabulary."""

    corrected: TokenVocabulary
    emoticon_scores: np.ndarray
    is_elongated: np.ndarray
    is_sentence_end: np.ndarray
    is_exclamation: np.ndarray


class SentiStrength:
    """A feature extractor: each author's mean positive and negative document strength."""

    def __init__(self, tables: LexiconTables, language: str) -> None:
        # The Italian list has `k*` and `v*`, which would score every word with that initial.
        words = tables["sentiment"].filter(~pl.col("term").str.contains(r"^\w\*$"))
        scored = pl.concat([tables["idioms"], words])
        self._terms = PhraseMatcher(scored["term"], stems=True)
        self._scores = scored["score"].to_numpy()
        self._boosters = PhraseMatcher(tables["boosters"]["term"], stems=True)
        self._boosts = tables["boosters"]["score"].to_numpy()
        self._negators = PhraseMatcher(tables["negators"]["term"], stems=True)
        terms = pl.concat(tables[key]["term"] for key in ("sentiment", "boosters", "negators"))
        dictionary = tables["words"]["term"].to_list()
        self._corrector = SpellingCorrector(dictionary, terms.to_list(), language)

        score = pl.col("score")
        emoticons = tables["emoticons"].with_columns(score.sign() * score.abs().clip(_MILD))
        is_token = np.diff(tokenize(emoticons["term"]).offsets) == 1
        self._emoticons = emoticons.filter(is_token)
        # `8)` and `8 )` have the same tokens, so multi-token emoticons are matched in the text.
        listed = emoticons.filter(~is_token, score != 0)
        self._any_emoticon_pattern = _build_segment_pattern(listed["term"])
        self._emoticon_patterns = {
            value: _build_segment_pattern(group["term"])
            for (value,), group in listed.group_by(score)
        }

    def __call__(self, texts: TokenizedCorpus) -> FeatureMatrix:
        means = reduce_segments(self.score_documents(texts), texts.author_offsets, "mean")
        return FeatureMatrix(("SSPositive", "SSNegative"), means)

    def score_documents(self, texts: TokenizedCorpus) -> np.ndarray:
        """Return (document_count, 2) strengths, in [1, 5] and [-5, -1]. NaN if it is empty."""
        forms = texts.vocabulary.get_or_compute(self, lambda: self._analyze_forms(texts.vocabulary))
        corrected = replace(texts, vocabulary=forms.corrected)
        is_boundary = np.zeros(len(texts.token_ids) + 1, dtype=bool)
        is_boundary[texts.document_offsets] = True

        starts, stops, scores = self._find_sentiment_terms(corrected, forms)
        scores = self._apply_modifiers(corrected, is_boundary, starts, scores)
        # A strong term gains a point directly after a strong term of the same sign.
        is_strong = np.abs(scores) >= _STRONG
        is_adjacent = (starts[1:] == stops[:-1]) & ~is_boundary[starts[1:]]
        is_reinforced = is_strong[1:] & is_strong[:-1] & (scores[1:] * scores[:-1] > 0)
        scores[1:] += np.sign(scores[1:]) * (is_adjacent & is_reinforced)
        polar = np.abs(scores) > _NEUTRAL
        starts, scores = _apply_exclamations(texts, forms, starts[polar], scores[polar])

        offsets = np.searchsorted(starts, texts.document_offsets)
        positive = np.fmax(reduce_segments(scores, offsets, "max"), _NEUTRAL)
        negative = np.fmin(reduce_segments(scores, offsets, "min"), -_NEUTRAL)
        rows = np.flatnonzero(texts.documents.str.contains(self._any_emoticon_pattern))
        candidates = texts.documents.gather(rows)
        for score, pattern in self._emoticon_patterns.items():
            matched = rows[candidates.str.contains(pattern).to_numpy()]
            positive[matched] = np.maximum(positive[matched], score)
            negative[matched] = np.minimum(negative[matched], score)
        strengths = np.column_stack([positive, negative]).clip(-_MAX_STRENGTH, _MAX_STRENGTH)
        strengths[np.diff(texts.document_offsets) == 0] = np.nan
        return strengths

    def _analyze_forms(self, vocabulary: TokenVocabulary) -> _TokenProperties:
        """Return the properties of each surface form. Hashtags are read as words."""
        types, forms = vocabulary.types.str.replace(r"^#(.)", "$1"), vocabulary.surface_forms
        corrected = self._corrector.correct_types(types)
        elongation = types.str.len_chars() - corrected.str.len_chars()
        # The tokenizer keeps `:)))` as one token, and the tables list `:)`.
        exact_scores, shortened_scores = (
            strings.replace_strict(*self._emoticons, default=0, return_dtype=pl.Int8).to_numpy()
            for strings in (forms, forms.str.replace(r"^([:;=<].*?[()D3])[()D3]+$", "$1"))
        )
        return _TokenProperties(
            TokenVocabulary(corrected.gather(vocabulary.type_ids)),
            np.where(exact_scores != 0, exact_scores, shortened_scores),
            (elongation >= _MIN_ELONGATION).to_numpy()[vocabulary.type_ids],
            forms.str.contains(r"^[.!?]+$").to_numpy(),
            forms.str.contains(r"^(?:![!?]|\?+!)").to_numpy(),
        )

    def _find_sentiment_terms(
        self, texts: TokenizedCorpus, forms: _TokenProperties
    ) -> tuple[np.ndarray, ...]:
        """Return the start, stop and score of each word, idiom or emoticon that is not neutral."""
        is_elongated = forms.is_elongated.take(texts.token_ids)
        form_scores = np.where(forms.is_elongated, np.int8(_MILD), forms.emoticon_scores)
        score_at = form_scores.take(texts.token_ids)
        length_at = np.ones(len(score_at), dtype=np.int32)
        matches = self._terms.find_matches(texts)
        scores = self._scores[matches.terms]
        polar = np.abs(scores) > _NEUTRAL
        starts, lengths, scores = matches.starts[polar], matches.lengths[polar], scores[polar]
        has_emphasis = is_elongated[starts] | is_elongated[starts + lengths - 1]
        score_at[concatenate_ranges(starts, starts + lengths)] = 0
        score_at[starts], length_at[starts] = scores + np.sign(scores) * has_emphasis, lengths
        starts = np.flatnonzero(score_at)
        return starts, starts + length_at[starts], score_at[starts].astype(np.int32)

    def _apply_modifiers(
        self,
        texts: TokenizedCorpus,
        is_boundary: np.ndarray,
        starts: np.ndarray,
        scores: np.ndarray,
    ) -> np.ndarray:
        """Return the `scores` of the terms at `starts`, after preceding boosters and negators."""
        boosters, negators = self._boosters.find_matches(texts), self._negators.find_matches(texts)
        is_negated_at = np.zeros(len(is_boundary), dtype=bool)
        is_negated_at[negators.starts + negators.lengths] = True
        is_negated_at &= ~is_boundary
        # Negation propagates across a chain of boosters.
        stops = boosters.starts + boosters.lengths
        is_first = (boosters.starts != np.r_[-1, stops][:-1]) | is_boundary[boosters.starts]
        chain_starts = np.maximum.accumulate(np.where(is_first, boosters.starts, 0))
        is_negated_at[stops] |= is_negated_at[chain_starts]
        boost_at = np.zeros(len(is_boundary), dtype=np.int8)
        boost_at[stops] = self._boosts[boosters.terms]

        has_context = ~is_boundary[starts]
        magnitudes = np.maximum(np.abs(scores) + boost_at[starts] * has_context, _NEUTRAL)
        negated = np.where(scores > 0, -((scores + 1) // 2), 0)
        return np.where(is_negated_at[starts] & has_context, negated, np.sign(scores) * magnitudes)


def _build_segment_pattern(strings: pl.Series) -> str:
    """Return a regular expression for any of `strings` between whitespace."""
    return rf"(?:^|\s)(?:{'|'.join(strings.str.escape_regex())})(?:\s|$)"


def _apply_exclamations(
    texts: TokenizedCorpus, forms: _TokenProperties, starts: np.ndarray, scores: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Return starts and scores after `!!` boosts its sentence's last term, or counts as one."""
    exclamations = np.flatnonzero(forms.is_exclamation.take(texts.token_ids))
    is_sentence_start = np.append(True, forms.is_sentence_end.take(texts.token_ids))
    is_sentence_start[texts.document_offsets] = True
    sentences = np.flatnonzero(is_sentence_start)
    sentence_starts = sentences[np.searchsorted(sentences, exclamations, side="right") - 1]
    next_terms = np.searchsorted(starts, exclamations)
    has_term = next_terms > np.searchsorted(starts, sentence_starts)
    boosted, insertions = next_terms[has_term] - 1, next_terms[~has_term]
    scores[boosted] += np.sign(scores[boosted])
    starts = np.insert(starts, insertions, exclamations[~has_term])
    return starts, np.insert(scores, insertions, _MILD)
