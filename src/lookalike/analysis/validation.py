"""Train a model, and attach the scores and error models of its internal cross-validation."""

from dataclasses import replace

from lookalike.analysis.evaluation.scoring import score_predictions
from lookalike.analysis.quantification.error_model import ValidationPredictions, fit_error_models
from lookalike.analysis.quantification.word_profile import count_hashed_words
from lookalike.core.parallel import start_in_thread
from lookalike.models.base import FitResult
from lookalike.models.model import Model
from lookalike.models.prediction import PredictionBatch
from lookalike.models.registry import get_method_class
from lookalike.models.training import TrainingRun, build_model


def fit_and_validate(run: TrainingRun) -> Model:
    """Fit the run's method, and return it as a model with validation scores."""
    return build_validated_model(run, get_method_class(run.config.method).fit(run.data))


def build_validated_model(run: TrainingRun, fit: FitResult) -> Model:
    """Return fit as a model, with scores and error models from its out-of-fold predictions."""
    rows, targets = run.data.find_labeled_indices(), run.data.targets
    hashed_counts = start_in_thread(count_hashed_words, run.data.texts.take(rows))
    labels, person_ids = run.labels[rows], run.data.person_ids[rows]
    batches = {name: run.build_prediction_batch(p).take(rows) for name, p in fit.validation.items()}
    scores = {
        scheme: score_predictions(batch, labels, person_ids, run.config.seed)
        for scheme, batch in batches.items()
    }
    excerpts = None
    if fit.excerpts is not None:
        excerpts = PredictionBatch.from_excerpts(run.labels["author"], targets, fit.excerpts)
    validation = ValidationPredictions(batches["new_people"], labels, person_ids, excerpts)
    errors = fit_error_models(targets, [validation], hashed_counts=hashed_counts.result())
    return replace(build_model(run, fit.method), validation=scores, errors=errors)
