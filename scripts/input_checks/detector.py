"""Training of the person detector, and its cross-validation on unseen corpora and bots."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
import polars as pl
from scipy import sparse
from sklearn.cluster import KMeans
from sklearn.ensemble import HistGradientBoostingClassifier
from sklearn.linear_model import LogisticRegression

from input_checks.corpora import HUMAN, LINK_SHARING_CORPUS, Sample
from lookalike.core.arrays import compute_offsets, concatenate_ranges
from lookalike.core.string_index import StringIndex
from lookalike.features.ngrams import select_ngrams
from lookalike.features.templates import compute_template_features
from lookalike.models.forest import LEAF, Forest
from lookalike.models.pretrained.person_detector import (
    PersonDetector,
    compute_root_frequencies,
    stack_inputs,
)
from lookalike.text.tokenized_corpus import TokenizedCorpus, sample_excerpts

FOLD_COUNT = 5
# The languages that have non-personal examples, and therefore word scores.
_WORD_LANGUAGES = ("en", "es")
_MIN_PERSON_COUNT, _MAX_TYPE_COUNT = 20, 4_000
# Each word score separates people from these kinds.
_SCORE_KINDS = (("bot", "organization"), ("code", "legal", "log"))
# These are split across the folds, and every other corpus is left out whole. `pan17` has the only
# long samples of tweets without retweets, which is how platform exports are read.
_SPLIT_CORPORA = ("crowdflower", "pan16", "pan17", "pan19")
# An author of `LINK_SHARING_CORPUS` has up to 1,000 posts, which are split into a bot's size.
_CHUNK_DOCUMENT_COUNT, _MAX_CHUNK_COUNT = 100, 4
_BOT_CLUSTER_COUNT = 60
# The sample weight of an author by kind, and its multiplier by view.
_KIND_WEIGHTS = {HUMAN: 1, "bot": 3.5, "organization": 0.4, "code": 0.5, "legal": 0.3, "log": 0.5}
_VIEW_WEIGHTS = {"author": 1, "excerpt": 0.3, "joined": 0.15}
# A smaller sample of people is weighted up to this size, so that every genre counts.
_MIN_EFFECTIVE_AUTHOR_COUNT = 1_000
_INVERSE_PENALTY = 10.0
_BOOSTING_PARAMETERS = {
    "max_iter": 80,
    "learning_rate": 0.15,
    "max_depth": 7,
    "max_features": 0.2,
    "max_bins": 63,
    "min_samples_leaf": 40,
    "l2_regularization": 5.0,
    "early_stopping": False,
    "random_state": 0,
}


@dataclass(frozen=True)
class TrainingRows:
    """Every sampled author in three views: whole, as an excerpt, and joined into one document.

    Attributes:
        table: `corpus`, `language`, `kind`, `view`, `fold` and `weight` of each row.
        frequencies: (rows, types) root frequencies.
    """

    table: pl.DataFrame
    types: pl.Series
    frequencies: sparse.csr_array
    features: np.ndarray

    @classmethod
    def from_samples(cls, samples: Sequence[Sample]) -> Self:
        """Select the types, and extract the features of each view of each sample."""
        rng, types = np.random.default_rng(0), _select_types(samples)
        index, corpora = StringIndex(types), sorted({sample.corpus for sample in samples})
        tables, frequencies, features = [], [], []
        for sample in samples:
            texts = sample.texts
            columns = index.get_indices(texts.vocabulary.lowercase_forms)
            forms = np.flatnonzero(columns >= 0)
            entries = np.ones(len(forms)), (forms, columns[forms])
            to_types = sparse.csr_array(entries, (len(columns), len(types)))
            folds = rng.integers(FOLD_COUNT, size=len(texts))
            if sample.kind == "bot":  # Related bots must share a fold.
                clusters = KMeans(_BOT_CLUSTER_COUNT, n_init=1, random_state=0)
                folds = clusters.fit_predict(
                    _to_int32(compute_root_frequencies(texts).to_csr() @ to_types)
                )
            elif sample.kind == HUMAN and sample.corpus not in _SPLIT_CORPORA:
                folds[:] = corpora.index(sample.corpus)
            if sample.corpus == LINK_SHARING_CORPUS:
                texts, authors = split_into_chunks(texts)
                folds = folds[authors]
            views = {"author": texts, "excerpt": sample_excerpts(texts, np.arange(len(texts)), rng)}
            if len(texts.raw_documents) > len(texts):
                views["joined"] = _join_documents(texts)
            scale = max(_MIN_EFFECTIVE_AUTHOR_COUNT / len(texts), 1) if sample.kind == HUMAN else 1
            for view, rows in views.items():
                weight = float(_KIND_WEIGHTS[sample.kind] * _VIEW_WEIGHTS[view] * scale)
                labels = {"corpus": sample.corpus, "language": sample.language, "kind": sample.kind}
                columns = {**labels, "view": view, "weight": weight, "fold": folds % FOLD_COUNT}
                tables.append(pl.DataFrame(columns))
                frequencies.append(compute_root_frequencies(rows).to_csr() @ to_types)
                features.append(compute_template_features(rows))
        table = pl.concat(tables, how="vertical_relaxed")
        return cls(table, types, _to_int32(sparse.vstack(frequencies, "csr")), np.vstack(features))

    def get_mask(self, column: str, values: Sequence[object]) -> np.ndarray:
        """Return whether each row's `column` is in `values`."""
        return self.table[column].is_in(list(values)).to_numpy()


def _select_types(samples: Sequence[Sample]) -> pl.Series:
    """Return the types that enough authors of one sample in `_WORD_LANGUAGES` use."""
    vocabularies = [
        select_ngrams(s.texts, np.arange(len(s.texts)), _MIN_PERSON_COUNT, _MAX_TYPE_COUNT, 0)
        for s in samples
        if s.language in _WORD_LANGUAGES
    ]
    return pl.concat(vocabulary.unigrams[1:] for vocabulary in vocabularies).unique().sort()


def split_into_chunks(texts: TokenizedCorpus) -> tuple[TokenizedCorpus, np.ndarray]:
    """Return each author's first chunks of consecutive documents, and each chunk's author."""
    counts = (np.diff(texts.author_offsets) // _CHUNK_DOCUMENT_COUNT).clip(1, _MAX_CHUNK_COUNT)
    authors = np.arange(len(texts)).repeat(counts)
    indices = concatenate_ranges(np.zeros_like(counts), counts)
    starts = texts.author_offsets[authors] + indices * _CHUNK_DOCUMENT_COUNT
    stops = np.minimum(starts + _CHUNK_DOCUMENT_COUNT, texts.author_offsets[authors + 1])
    documents, offsets = concatenate_ranges(starts, stops), compute_offsets(stops - starts)
    return texts.regroup_documents(documents, offsets, texts.languages.gather(authors)), authors


def _join_documents(texts: TokenizedCorpus) -> TokenizedCorpus:
    """Return the tokens of `texts` with one document per author. The raw text is not joined."""
    offsets = np.arange(len(texts) + 1)
    return replace(texts, document_offsets=texts.token_offsets, author_offsets=offsets)


def _to_int32(matrix: sparse.csr_array) -> sparse.csr_array:
    """Return `matrix` with the 32-bit indices that scikit-learn requires."""
    indices = (array.astype(np.int32) for array in (matrix.indices, matrix.indptr))
    return sparse.csr_array((matrix.data, *indices), matrix.shape)


def fit_word_scores(rows: TrainingRows) -> tuple[np.ndarray, np.ndarray]:
    """Return the (types, scores) mean weights of the folds, and the out-of-fold (rows, scores)."""
    weights = np.zeros((len(rows.types), len(_SCORE_KINDS)))
    scores = np.zeros((len(rows.table), len(_SCORE_KINDS)))
    is_usable = rows.get_mask("language", _WORD_LANGUAGES) & ~rows.get_mask("view", ["joined"])
    is_human, sample_weight = rows.get_mask("kind", [HUMAN]), rows.table["weight"].to_numpy()
    for fold, column in np.ndindex(FOLD_COUNT, len(_SCORE_KINDS)):
        is_held_out = rows.get_mask("fold", [fold])
        mask = is_usable & ~is_held_out & rows.get_mask("kind", [HUMAN, *_SCORE_KINDS[column]])
        model = LogisticRegression(C=_INVERSE_PENALTY, solver="liblinear", dual=True, tol=0.1)
        model.set_params(random_state=0)
        model.fit(rows.frequencies[mask], is_human[mask], sample_weight[mask])
        weights[:, column] += model.coef_[0] / FOLD_COUNT
        scores[is_held_out, column] = rows.frequencies[is_held_out] @ model.coef_[0]
    return weights, scores


def fit_boosted_trees(rows: TrainingRows, scores: np.ndarray, mask: np.ndarray) -> Forest:
    """Return the trees that predict the logit of being a person, fitted on the rows in `mask`.

    A row with word scores is used again without them, which carries it over to other languages.
    """
    has_words = rows.get_mask("language", _WORD_LANGUAGES)
    indices = np.r_[np.flatnonzero(mask), np.flatnonzero(mask & has_words)]
    has_scores = np.arange(len(indices)) >= mask.sum()
    inputs = stack_inputs(rows.features[indices], scores[indices], has_scores)
    model = HistGradientBoostingClassifier(**_BOOSTING_PARAMETERS)
    labels, weights = rows.get_mask("kind", [HUMAN]), rows.table["weight"].to_numpy()
    return convert_boosted_trees(model.fit(inputs, labels[indices], weights[indices]))


def convert_boosted_trees(model: HistGradientBoostingClassifier) -> Forest:
    """Return the regression forest whose prediction is `model.decision_function`."""
    trees = [predictor.nodes for (predictor,) in model._predictors]
    sizes, nodes = np.array([len(tree) for tree in trees]), np.concatenate(trees)
    roots, is_leaf = compute_offsets(sizes)[:-1], nodes["is_leaf"].astype(bool)
    children = np.column_stack([nodes["left"], nodes["right"]]) + roots.repeat(sizes)[:, None]
    # A forest averages its trees, where boosting adds them to a baseline.
    values = nodes["value"][is_leaf] * len(trees) + model._baseline_prediction.item()
    return Forest(
        output_count=1,
        importances=np.zeros(model.n_features_in_),
        roots=roots.astype(np.int32),
        split_features=np.where(is_leaf, LEAF, nodes["feature_idx"]).astype(np.int32),
        thresholds=nodes["num_threshold"].astype(np.float32),
        missing_goes_right=nodes["missing_go_to_left"] == 0,
        children=children.astype(np.int32),
        leaf_sizes=np.ones(len(values), dtype=np.int32),
        leaf_entry_counts=np.ones(len(values), dtype=np.int16),
        leaf_columns=np.zeros(len(values), dtype=np.int16),
        leaf_sums=values,
    )


def fit_detector(
    rows: TrainingRows, type_weights: np.ndarray, scores: np.ndarray
) -> PersonDetector:
    """Return the detector of all `rows`, given the result of `fit_word_scores`."""
    trees = fit_boosted_trees(rows, scores, np.ones(len(scores), dtype=bool))
    padded = np.vstack([type_weights, np.zeros(len(_SCORE_KINDS))]).round(2)
    return PersonDetector(_WORD_LANGUAGES, rows.types, padded, trees)


def predict_out_of_fold(rows: TrainingRows, scores: np.ndarray) -> pl.DataFrame:
    """Return `rows.table` with the out-of-fold `logit`, and the `logit_without_words`."""
    logits, has_words = np.zeros((2, len(scores))), rows.get_mask("language", _WORD_LANGUAGES)
    for fold in range(FOLD_COUNT):
        mask = rows.get_mask("fold", [fold])
        trees = fit_boosted_trees(rows, scores, ~mask)
        for output, has_scores in zip(
            logits, (has_words[mask], np.zeros_like(has_words[mask])), strict=True
        ):
            output[mask] = trees.predict(
                stack_inputs(rows.features[mask], scores[mask], has_scores)
            )
    return rows.table.with_columns(logit=logits[0], logit_without_words=logits[1])


def cross_validate(rows: TrainingRows, scores: np.ndarray) -> pl.DataFrame:
    """Return the proportion of flagged whole authors, by kind, corpus and language."""
    authors = predict_out_of_fold(rows, scores).filter(view="author")
    rates = (pl.col("logit", "logit_without_words") < 0).mean()
    return authors.group_by("kind", "corpus", "language", maintain_order=True).agg(rates)
