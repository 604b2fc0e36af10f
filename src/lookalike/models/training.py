"""Preparation of a labeled corpus for training, and assembly of the fitted model."""

from dataclasses import dataclass, replace

import numpy as np
import polars as pl

from lookalike.core.errors import LookalikeError, ParameterError
from lookalike.core.events import format_parameter, log_info, log_warning
from lookalike.core.formatting import format_truncated_list
from lookalike.core.parallel import start_in_thread
from lookalike.features.embeddings import Encoder
from lookalike.features.lexicons.selection import warn_missing_lexicons
from lookalike.io.corpus import Corpus, Target, infer_targets
from lookalike.io.profile_schema import validate_column_names
from lookalike.models.auto.embedding_scorer import embed_training_texts
from lookalike.models.base import Method, Predictions, TrainingData
from lookalike.models.config import TrainingConfig
from lookalike.models.model import Model
from lookalike.models.prediction import PredictionBatch
from lookalike.models.pretrained.leakage import select_prior
from lookalike.models.registry import METHODS, get_method_class, parse_settings
from lookalike.models.screening import (
    screen_labels,
    select_languages,
    warn_about_rare_languages,
)
from lookalike.people.finding import find_people
from lookalike.text.duplicates import drop_duplicate_documents
from lookalike.text.language_detection import detect_languages
from lookalike.text.tokenized_corpus import TokenizedCorpus


@dataclass(frozen=True)
class TrainingRun:
    """The authors with a text and a usable label, sorted by id so that their order has no effect.

    Attributes:
        labels: Their rows of `Corpus.labels`.
        corpus_indices: Their row indices in the corpus.
    """

    config: TrainingConfig
    data: TrainingData
    labels: pl.DataFrame
    corpus_indices: np.ndarray

    def build_prediction_batch(self, predictions: Predictions) -> PredictionBatch:
        """Return `predictions`, which has one row per training author, as a batch."""
        return PredictionBatch.from_predictions(
            self.labels["author"],
            self.data.texts,
            self.data.targets,
            [(np.arange(len(self.labels)), predictions)],
            has_lookalike_step=predictions.lookalike_weight is not None,
        )


def prepare_training_run(
    corpus: Corpus, config: TrainingConfig, test_texts: TokenizedCorpus | None = None
) -> TrainingRun:
    """Tokenize the labeled authors, group them by person, and validate the targets.

    Authors and people come from every usable label column, so that they do not depend on which
    columns are targets. The prior excludes every source that overlaps with these authors or with
    `test_texts`.
    """
    indices = _find_labeled_indices(corpus)
    texts = TokenizedCorpus.from_corpus(corpus.take(indices))
    if (is_empty := texts.word_counts == 0).any():
        ids = corpus.authors["author"].gather(indices[is_empty])
        log_warning(
            f"Left out, for lack of any text: {len(ids)} authors ({format_truncated_list(ids)})."
        )
        texts, indices = texts.take(np.flatnonzero(~is_empty)), indices[~is_empty]
    if METHODS[config.method].has_input_checks:
        texts = drop_duplicate_documents(texts)
    texts = texts.with_languages(detect_languages(texts))
    label_table = corpus.labels[indices]
    if not infer_targets(label_table):
        raise LookalikeError("No author has both a text and a label. Check the text column.")
    settings = parse_settings(config.method, config.settings)
    prior_setting = settings.get("prior", "none")
    prior = start_in_thread(
        select_prior, prior_setting, texts, test_texts, infer_targets(label_table)
    )
    all_labels = corpus.all_labels[indices]
    columns = sorted(infer_targets(all_labels), key=lambda column: column.name)
    labels = {column.name: encode_labels(column, all_labels[column.name]) for column in columns}
    person_ids = find_people(texts, labels, encode_person_column(corpus.authors[indices]))
    label_table = screen_labels(label_table, person_ids)
    rows = _find_labeled_rows(label_table)
    warn_about_rare_languages(texts.languages[rows], person_ids[rows])
    if len(rows) < len(indices) and not config.has_independent_targets:
        texts, indices, label_table = texts.take(rows), indices[rows], label_table[rows]
        person_ids = np.unique(person_ids[rows], return_inverse=True)[1]
    targets = infer_targets(label_table)
    validate_column_names(targets)
    labels = {target.name: encode_labels(target, label_table[target.name]) for target in targets}
    data = TrainingData(
        texts,
        targets,
        labels,
        person_ids,
        settings,
        config.seed,
        config.lookalike,
        config.allow_missing_lexicons,
        prior=prior.result(),
    )
    if config.encoder is not None:
        encoder = Encoder.from_name(config.encoder, texts.languages)
        embed_training_texts(encoder, texts)  # once, for all folds
        data = replace(data, encoder=encoder)
    if config.allow_missing_lexicons:
        _warn_about_missing_lexicons(config.method, data)
    return TrainingRun(config, data, label_table.select("author", *labels), indices)


def build_model(run: TrainingRun, method: Method) -> Model:
    """Return `method`, fitted on `run`, as a model without validation metrics."""
    data, prior = run.data.take(run.data.find_labeled_indices()), run.data.prior
    return Model(
        method_name=run.config.method,
        method=method,
        settings=data.settings,
        seed=data.seed,
        lookalike=data.lookalike,
        allow_missing_lexicons=data.allow_missing_lexicons,
        encoder=data.encoder.get_state() if data.encoder else {},
        targets=data.targets,
        languages=select_languages(data.texts.languages, data.person_ids),
        baselines={t.name: _compute_baseline(t, data.labels[t.name]) for t in data.targets},
        author_count=len(data.texts),
        person_count=len(np.unique(data.person_ids)),
        has_lookalike_step=method.predict(data.texts.take(np.arange(1))).lookalike_weight
        is not None,
        prior={"language": prior.language, "sources": list(prior.sources)} if prior else {},
    )


def _warn_about_missing_lexicons(method: str, data: TrainingData) -> None:
    """Warn once per run; a warning in `Method.fit` would repeat for every fold."""
    build_feature_set = get_method_class(method).build_feature_set
    names = [
        name
        for language in sorted(select_languages(data.texts.languages, data.person_ids))
        for name in build_feature_set(language, data.settings, True).missing_lexicons
    ]
    warn_missing_lexicons(list(dict.fromkeys(names)))


def _find_labeled_indices(corpus: Corpus) -> np.ndarray:
    """Return the row indices of the authors with any usable label, sorted by author id."""
    columns = corpus.labels.get_columns()[1:]
    if not any(column.count() for column in columns):
        raise ParameterError(
            f"The corpus has no labels. Give a table of them with {format_parameter('labels')}, or"
            f" name a column of the posts with {format_parameter('target')}.",
            parameter="labels",
        )
    for column in columns:
        if not column.count():
            log_info(f"No author has a value for {column.name}, so it is not a target.")
    order = corpus.authors["author"].arg_sort().to_numpy().astype(np.int64)
    return order[_find_labeled_rows(corpus.all_labels[order])]


def _find_labeled_rows(labels: pl.DataFrame) -> np.ndarray:
    """Return the indices of the rows of `labels` that have a value besides `author`."""
    is_labeled = labels.select(pl.any_horizontal(pl.exclude("author").is_not_null()))
    return np.flatnonzero(is_labeled.to_series().to_numpy())


def encode_person_column(authors: pl.DataFrame) -> np.ndarray:
    """Return integer person ids from the `person` column. A null is a distinct person."""
    keys = pl.coalesce("person " + pl.col("person"), "author " + pl.col("author"))
    return authors.select(keys.rank("dense") - 1).to_series().to_numpy().astype(np.int64)


def encode_labels(target: Target, column: pl.Series) -> np.ndarray:
    """Return `column` as floats: class indices or values, and NaN for null."""
    if not target.is_numeric:
        column = column.cast(pl.Enum(target.classes)).to_physical()
    return column.cast(pl.Float64).to_numpy()


def _compute_baseline(target: Target, labels: np.ndarray) -> str | float:
    """Return the best constant prediction: the mean, or the most frequent class."""
    known = labels[~np.isnan(labels)]
    if target.is_numeric:
        return float(known.mean())
    return target.classes[np.bincount(known.astype(np.int64)).argmax()]
