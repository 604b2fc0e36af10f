"""Fit the neighbor model on leave-one-out searches, and test whether it recognizes people."""

from dataclasses import replace

import numpy as np
from scipy.special import log_softmax

from lookalike.core.arrays import build_membership_matrix
from lookalike.features.ngrams import MIN_PERSON_COUNT, NgramVocabulary
from lookalike.features.stylometry import StylometricVectorizer
from lookalike.io.corpus import Target
from lookalike.models.auto.neighbor_model import LabelMixer, MatchProbabilityModel, NeighborModel
from lookalike.models.base import Predictions, TargetPredictions, TrainingData
from lookalike.models.conformal import MISCOVERAGE_RATE
from lookalike.people.neighbor_index import LeaveOneOutIndex, Neighbors
from lookalike.text.tokenized_corpus import sample_excerpts

# The minimum number of people with several ids, and the minimum proportion of ids that they have.
_MIN_RECURRING_COUNT, _MIN_RECURRING_PROPORTION = 3, 0.05
_MAX_EXCERPT_COUNT, _EXCERPTS_PER_AUTHOR = 2_000, 8
# The total sample weight of one author's excerpts. Their full text has weight 1.
_EXCERPT_WEIGHT = 2
# The initial coefficients of the match model, which are also the center of its L2 penalty.
_PRIOR_COEFFICIENTS, _L2_PENALTY = np.array([-4.0, 0, 0, 0, 4.0, 0, 0, 0]), 0.1
_MIN_Z_SCORE = 1.64


def fit_neighbor_model(
    training: TrainingData, vocabulary: NgramVocabulary, linear: Predictions
) -> tuple[NeighborModel, dict[str, Predictions]] | None:
    """Return the model and `FitResult.validation`, or None if it helps no target.

    `linear` holds the linear model's out-of-fold predictions. The test of significance uses no
    label, so that the result for one target does not depend on the others.
    """
    texts, author_count = training.texts, len(training.texts)
    id_counts = np.unique(training.person_ids, return_counts=True)[1]
    recurring = id_counts[id_counts > 1]
    min_id_count = _MIN_RECURRING_PROPORTION * author_count
    if len(recurring) < _MIN_RECURRING_COUNT or recurring.sum() < min_id_count:
        return None
    vectorizer, vectors = StylometricVectorizer.fit(
        texts, vocabulary, training.person_ids, MIN_PERSON_COUNT
    )
    index = LeaveOneOutIndex(vectors, training.person_ids, texts.token_counts)
    people, rng = index.person_indices, np.random.default_rng(training.seed)
    per_author = _EXCERPT_WEIGHT if training.is_repeated else _EXCERPTS_PER_AUTHOR
    excerpt_count = min(_MAX_EXCERPT_COUNT, per_author * author_count)
    excerpt_authors = np.resize(rng.permutation(author_count), excerpt_count)
    excerpts = sample_excerpts(texts, excerpt_authors, rng)
    without_author, without_person = index.find_neighbors(vectors, np.arange(author_count))
    by_excerpt = index.find_neighbors(vectorizer.transform(excerpts), excerpt_authors)
    # The searches without the person make unseen authors as likely as seen ones in any corpus.
    searches = [
        (each, texts.token_counts, people, 1.0) for each in (without_author, without_person)
    ]
    weight = min(1, _EXCERPT_WEIGHT * author_count / excerpt_count)
    searches += [(n, excerpts.token_counts, people[excerpt_authors], weight) for n in by_excerpt]
    match_model = _fit_match_model(searches, float(np.median(texts.token_counts)))
    match_weights = match_model.predict_probabilities(without_author, texts.token_counts)
    if not _is_recognition_significant(without_author, match_weights, people):
        return None

    mixers, sibling_labels, labels = {}, {}, {}
    for target in training.targets:
        name = target.name
        labels[name] = _encode_label_columns(target, training.labels[name])
        mixers[name], sibling_labels[name] = _fit_mixer(
            labels[name], people, linear.by_target[name]
        )

    def predict_held_out(neighbors: Neighbors) -> Predictions:
        weights = match_model.predict_probabilities(neighbors, texts.token_counts)
        rows, mixed = neighbors.person_indices, {}
        is_same_person = (rows == people[:, None])[:, :, None]
        for name, mixer in mixers.items():
            propagated = np.where(is_same_person, sibling_labels[name][:, None], mixer.labels[rows])
            mixed[name] = mixer.mix_labels(linear.by_target[name], propagated, weights)
        return Predictions(mixed, weights.sum(axis=1))

    seen, useful_count = predict_held_out(without_author), 0
    for name, mixer in mixers.items():
        before, after = (_compute_error(p.by_target[name], labels[name]) for p in (linear, seen))
        if after < before:
            useful_count += 1
        else:  # An unknown label leaves the linear prediction unchanged.
            mixer.labels[:] = sibling_labels[name][:] = np.nan
    if not useful_count:
        return None
    seen = predict_held_out(without_author)
    validation = {"new_people": predict_held_out(without_person), "random_split": seen}
    return NeighborModel(vectorizer, index.neighbor_index, match_model, mixers), validation


def _is_recognition_significant(
    neighbors: Neighbors, weights: np.ndarray, person_indices: np.ndarray
) -> bool:
    """Return whether the match `weights` significantly reduce the Brier score of the person.

    That is the expected gain for a label that is constant within a person and otherwise random.
    """
    is_match = neighbors.person_indices == person_indices[:, None]
    gains = np.bincount(person_indices, (weights * (2 * is_match - weights)).sum(axis=1))
    return bool(gains.mean() > _MIN_Z_SCORE * gains.std(ddof=1) / np.sqrt(len(gains)))


def _fit_match_model(
    searches: list[tuple[Neighbors, np.ndarray, np.ndarray, float]], reference_token_count: float
) -> MatchProbabilityModel:
    """Return the penalized maximum likelihood model of which neighbor is the query's person.

    Each search is (neighbors, the queries' token counts, their person indices, sample weight).
    """
    from scipy.optimize import minimize

    initial = MatchProbabilityModel(_PRIOR_COEFFICIENTS, reference_token_count)
    batches = [
        (
            initial.compute_features(neighbors, token_counts),
            neighbors.person_indices >= 0,
            neighbors.person_indices == people[:, None],
            np.full(len(people), weight),
        )
        for neighbors, token_counts, people, weight in searches
    ]
    features, is_found, is_match, weights = map(np.concatenate, zip(*batches, strict=True))
    # The last class is "no neighbor matches", with logit 0.
    one_hot = np.column_stack([is_match, ~is_match.any(axis=1)])

    def compute_loss_and_gradient(coefficients: np.ndarray) -> tuple[float, np.ndarray]:
        logits = np.where(is_found, features @ coefficients, -np.inf)
        log_probabilities = log_softmax(np.pad(logits, ((0, 0), (0, 1))), axis=1)
        residuals = (np.exp(log_probabilities[:, :-1]) - is_match) * weights[:, None]
        deviation = coefficients - _PRIOR_COEFFICIENTS
        loss = _L2_PENALTY * deviation @ deviation / 2 - weights @ log_probabilities[one_hot]
        return loss, np.einsum("an,anc->c", residuals, features) + _L2_PENALTY * deviation

    result = minimize(compute_loss_and_gradient, _PRIOR_COEFFICIENTS, jac=True)
    return replace(initial, coefficients=result.x)


def _encode_label_columns(target: Target, labels: np.ndarray) -> np.ndarray:
    """Return (authors, 1) numbers or (authors, classes) one-hot rows; NaN where unknown."""
    if target.is_numeric:
        return labels[:, None]
    one_hot = labels[:, None] == np.arange(len(target.classes))
    return np.where(np.isnan(labels)[:, None], np.nan, one_hot)


def _fit_mixer(
    labels: np.ndarray, person_indices: np.ndarray, linear: TargetPredictions
) -> tuple[LabelMixer, np.ndarray]:
    """Return a target's mixer, and for each author the mean label of their person's other ids."""
    is_labeled, values = ~np.isnan(labels[:, :1]), np.nan_to_num(labels)
    membership = build_membership_matrix(person_indices, np.ones(len(labels)))
    sums, counts = membership @ values, membership @ is_labeled
    with np.errstate(invalid="ignore"):
        person_labels = sums / counts
        sibling_labels = (sums[person_indices] - values) / (counts[person_indices] - is_labeled)
    rows = ~np.isnan(labels + sibling_labels)[:, 0]
    predicted = linear.value.reshape(labels.shape)[rows]
    shifts, residuals = sibling_labels[rows] - predicted, labels[rows] - predicted
    consistency, bound = 1.0, 0.0
    if not np.allclose(shifts, residuals, rtol=1e-9, atol=0):
        slope = (shifts * residuals).sum() / max((shifts**2).sum(), 1e-300)
        consistency, coverage = float(np.clip(slope, 0, 1)), 1 - MISCOVERAGE_RATE
        bound = float(np.quantile(np.abs(residuals - consistency * shifts), coverage) / coverage)
    label_range = np.array([np.nanmin(labels), np.nanmax(labels)])
    return LabelMixer(person_labels, consistency, bound, label_range), sibling_labels


def _compute_error(predictions: TargetPredictions, labels: np.ndarray) -> float:
    """Return the sum of squared errors for the known rows of `_encode_label_columns`."""
    return float(np.nansum((predictions.value.reshape(labels.shape) - labels) ** 2))
