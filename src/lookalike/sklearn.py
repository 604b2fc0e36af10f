"""scikit-learn estimators. Each item of `X` is one author: a string, or a list of posts."""

import os
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any, Self

import numpy as np
import polars as pl
from scipy import sparse
from sklearn.base import BaseEstimator, ClassifierMixin, RegressorMixin, TransformerMixin
from sklearn.model_selection import BaseCrossValidator
from sklearn.utils import (
    Tags,
    check_array,
    check_consistent_length,
    check_random_state,
    column_or_1d,
)
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_is_fitted

from lookalike.analysis.validation import fit_and_validate
from lookalike.core.errors import LookalikeError, ParameterError
from lookalike.core.events import log_warning
from lookalike.core.formatting import format_count
from lookalike.core.parallel import map_in_threads
from lookalike.extraction import FilePath, MethodFeatureExtractor
from lookalike.features.batch import FeatureBatch, extract_batch
from lookalike.features.dictionaries import read_dictionary
from lookalike.features.lexicons.selection import warn_missing_lexicons
from lookalike.features.table import (
    FeatureSchemaBuilder,
    align_batch,
    disambiguate_dictionary_columns,
)
from lookalike.io.corpus import Corpus
from lookalike.io.formats.frames import is_list
from lookalike.io.options import ReadOptions
from lookalike.io.profile_schema import STATUS_OTHER_LANGUAGE
from lookalike.io.reader import read_batches, read_batches_with_statistics
from lookalike.io.rows import build_string_series
from lookalike.io.statistics import ReadStatistics
from lookalike.models.config import TrainingConfig
from lookalike.models.cross_validation import assign_folds
from lookalike.models.prediction import PredictionBatch, predict_batch
from lookalike.models.training import prepare_training_run
from lookalike.people.finding import find_people
from lookalike.profiler import Profiler
from lookalike.text.tokenized_corpus import TokenizedCorpus

__all__ = ["AuthorClassifier", "AuthorFeatures", "AuthorRegressor", "PersonKFold", "people_of"]

_TARGET_NAME = "y"
_INPUT_HINT = "Give a list, array or Series with one item per author: a string, or a list of posts."


class _NonTextInputError(LookalikeError):
    """`X` does not contain texts; it may be a feature matrix."""


def _build_corpus(texts: Any, language: str | None = None) -> Corpus:
    """Return a corpus with one author per item of `texts`, whose id is the item's index."""
    authors = [_extract_posts(item, index) for index, item in enumerate(_extract_items(texts))]
    if not authors:
        raise LookalikeError(f"X is empty. {_INPUT_HINT}")
    # Zero-padded, because training sorts the authors by id.
    ids = pl.int_range(len(authors), eager=True).cast(pl.String).str.zfill(len(str(len(authors))))
    post_authors = np.arange(len(authors)).repeat([len(posts) for posts in authors])
    posts = build_string_series([post for posts in authors for post in posts])
    frame = pl.DataFrame({"author": ids[post_authors], "text": posts})
    options = ReadOptions(lang=language)
    (corpus,) = read_batches_with_statistics(frame, options, ReadStatistics(), np.inf)
    return corpus


def _extract_items(texts: Any) -> Iterable[Any]:
    """Return the items of a sequence, a series or a data frame with one column."""
    if hasattr(texts, "columns"):
        if (column_count := len(texts.columns)) != 1:
            raise _NonTextInputError(f"X has {column_count} columns. Select the text column.")
        texts = texts.to_series() if isinstance(texts, pl.DataFrame) else texts.iloc[:, 0]
    if hasattr(texts, "to_list"):
        return texts.to_list()
    if isinstance(texts, str | bytes | dict | set) or not isinstance(texts, Iterable):
        raise _NonTextInputError(f"X is a single {type(texts).__name__}. {_INPUT_HINT}")
    return texts


def _extract_posts(item: Any, index: int) -> list[Any]:
    """Return an item's non-missing posts, or one empty post so that the author keeps a row."""
    posts = [post for post in (item if is_list(item) else [item]) if not _is_missing(post)]
    for post in posts:
        if not isinstance(post, str):
            raise _NonTextInputError(
                f"X, row {index}: expected text, not {type(post).__name__}. {_INPUT_HINT}"
            )
    return posts or [""]


def _is_missing(value: Any) -> bool:
    """Return whether `value` is None, NaN or `pandas.NA`."""
    is_nan = isinstance(value, float | np.floating) and np.isnan(value)
    return value is None or is_nan or type(value).__name__ == "NAType"


def _rank_columns(values: Any, parameter: str, row_count: int) -> np.ndarray:
    """Return each column's dense ranks, shape (row_count, column_count); NaN where missing."""
    table = np.asarray(values, dtype=object)
    if table.ndim not in (1, 2) or len(table) != row_count:
        raise LookalikeError(f"{parameter} has shape {table.shape}, but X has {row_count} authors.")
    table = table.reshape(row_count, -1)
    ranks = np.full(table.shape, np.nan)
    for index, cells in enumerate(table.T):
        column = pl.Series([None if _is_missing(cell) else cell for cell in cells], strict=False)
        if column.count():
            ranks[:, index] = column.rank("dense").cast(pl.Float64).to_numpy()
    return ranks


def _encode_groups(groups: Any, row_count: int) -> np.ndarray:
    """Return integer person ids for `groups`. Each missing value is a distinct person."""
    ranks = _rank_columns(groups, "groups", row_count)[:, 0]
    return np.where(np.isnan(ranks), -1 - np.arange(row_count), ranks).astype(np.int64)


class _TextEstimator(BaseEstimator):
    """An estimator whose `X` is a sequence of texts."""

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.string, tags.input_tags.two_d_array = True, False
        return tags


class _ProfilerEstimator(_TextEstimator):
    """The parameters, training and prediction that the classifier and the regressor share."""

    def __init__(
        self,
        method: str = "auto",
        *,
        settings: Mapping[str, Any] | None = None,
        lookalike: bool = True,
        language: str | None = None,
        allow_missing_lexicons: bool = False,
        random_state: int | np.random.RandomState | None = 0,
    ) -> None:
        self.method = method
        self.settings = settings
        self.lookalike = lookalike
        self.language = language
        self.allow_missing_lexicons = allow_missing_lexicons
        self.random_state = random_state

    def _fit_profiler(self, texts: Any, labels: Sequence[pl.Series], groups: Any) -> None:
        """Set `profiler_`, with one target for each series in `labels`."""
        state = self.random_state
        seed = int(
            state.randint(2**31 - 1) if isinstance(state, np.random.RandomState) else state or 0
        )
        config = TrainingConfig(
            self.method, self.settings or {}, self.lookalike, seed, self.allow_missing_lexicons
        )
        corpus = _build_corpus(texts, self.language)
        check_consistent_length(corpus.authors["author"], *labels)
        corpus = replace(corpus, labels=corpus.labels.hstack(list(labels)))
        if groups is not None:
            person_ids = pl.Series(_encode_groups(groups, len(corpus))).cast(pl.String)
            corpus = replace(corpus, authors=corpus.authors.with_columns(person=person_ids))
        self.profiler_ = Profiler.from_model(fit_and_validate(prepare_training_run(corpus, config)))

    def _predict_batch(self, texts: Any) -> PredictionBatch:
        """Return predictions in the order of `texts`, and warn about other languages."""
        check_is_fitted(self)
        corpora = read_batches(_build_corpus(texts, self.language), ReadOptions())
        batches = map_in_threads(partial(predict_batch, self.profiler_.router), corpora)
        batch = PredictionBatch.concatenate(list(batches))
        if count := int((batch.statuses == STATUS_OTHER_LANGUAGE).sum()):
            log_warning(
                f"The training labels' average is used for {format_count(count, 'author')} in"
                " another language. To treat all authors alike, set language."
            )
        return batch


class AuthorClassifier(ClassifierMixin, _ProfilerEstimator):
    """Predict a class from authors' texts. The parameters are those of `Profiler`.

    An author with no text, or in a language that training did not have, gets `class_prior_`.

    Attributes:
        classes_: The sorted labels.
        class_prior_: Their proportions in the training set.
        profiler_: The fitted `Profiler`, to save or to explain with. Its target is `y`.
    """

    def fit(self, X: Any, y: Any, groups: Any = None) -> Self:
        """Train. `groups` marks authors as one person, in addition to those that are detected."""
        y = column_or_1d(y, warn=True)
        check_classification_targets(y)
        classes, codes, counts = np.unique(y, return_inverse=True, return_counts=True)
        labels = pl.Series(_TARGET_NAME, list(map(str, classes))).gather(codes)
        self._fit_profiler(X, [labels], groups)
        self.classes_, self.class_prior_ = classes, counts / len(y)
        return self

    def predict_proba(self, X: Any) -> np.ndarray:
        """Return probabilities, shape (author_count, class_count), in the order of `classes_`."""
        batch = self._predict_batch(X)
        columns = {str(label): index for index, label in enumerate(self.classes_)}
        # The model lacks a class whose authors all had no text. It keeps probability 0.
        fitted_columns = [columns[name] for name in batch.targets[0].classes]
        probabilities = np.zeros((len(batch), len(self.classes_)))
        probabilities[:, fitted_columns] = batch.by_target[_TARGET_NAME].value
        probabilities[np.isnan(probabilities).any(axis=1)] = self.class_prior_
        return probabilities / probabilities.sum(axis=1, keepdims=True)  # undo rounding errors

    def predict(self, X: Any) -> np.ndarray:
        """Return each author's most probable class."""
        class_indices = self.predict_proba(X).argmax(axis=1)
        return self.classes_[class_indices]


class AuthorRegressor(RegressorMixin, _ProfilerEstimator):
    """Predict one or more numbers from authors' texts. The parameters are those of `Profiler`.

    An author with no text, or in a language that training did not have, gets the training mean.

    Attributes:
        profiler_: The fitted `Profiler`. Its target is `y`, or its targets are `y0`, `y1` ...
    """

    def fit(self, X: Any, y: Any, groups: Any = None) -> Self:
        """Train on `y`, shape (author_count,) or (author_count, target_count)."""
        y = check_array(y, ensure_2d=False, dtype=np.float64, input_name="y")
        names = [_TARGET_NAME] if y.ndim == 1 else [f"{_TARGET_NAME}{n}" for n in range(y.shape[1])]
        self._fit_profiler(X, [*map(pl.Series, names, y.reshape(len(y), -1).T)], groups)
        self._fallback = np.stack([y.mean(axis=0), *np.quantile(y, [0.05, 0.95], axis=0)])
        return self

    def predict(self, X: Any) -> np.ndarray:
        """Return one row per author, shaped like the rows of `y`."""
        return self._predict_with_bounds(X)[0]

    def predict_interval(self, X: Any) -> tuple[np.ndarray, np.ndarray]:
        """Return the lower and upper bounds of the 90% intervals, each shaped like `predict`."""
        _, low, high = self._predict_with_bounds(X)
        return low, high

    def _predict_with_bounds(self, texts: Any) -> np.ndarray:
        """Return the predictions, lower bounds and upper bounds, stacked on the first axis."""
        batch = self._predict_batch(texts)
        values = np.stack([target.arrays for target in batch.by_target.values()], axis=-1)
        values = values.reshape(3, len(batch), *self._fallback.shape[1:])
        return np.where(np.isnan(values), self._fallback[:, None], values)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.target_tags.multi_output = True
        return tags


class AuthorFeatures(TransformerMixin, _TextEstimator):
    """Extract a method's features per author, named as in `lookalike features`.

    A feature that matches none of an author's words is NaN. An author with no text gets zeros.

    Args:
        method: `auto`, `przybyla2015` or `pimas2016`, with its `settings`.
        terms: The number of term count columns; the terms that most training authors use.
        dictionaries: LIWC `.dic` files, or tables of `term,category,weight`, to score as well.
        language: The language of all authors; by default, the most frequent in training.
        sparse_output: Whether to return a sparse matrix, which suits many terms.

    Attributes:
        language_: The language whose lexicons and lemmas are used.
    """

    def __init__(
        self,
        method: str = "auto",
        *,
        settings: Mapping[str, Any] | None = None,
        terms: int = 1000,
        dictionaries: FilePath | Sequence[FilePath] = (),
        language: str | None = None,
        allow_missing_lexicons: bool = False,
        sparse_output: bool = False,
    ) -> None:
        self.method = method
        self.settings = settings
        self.terms = terms
        self.dictionaries = dictionaries
        self.language = language
        self.allow_missing_lexicons = allow_missing_lexicons
        self.sparse_output = sparse_output

    def fit(self, X: Any, y: Any = None) -> Self:
        """Select the language and the output columns."""
        self._fit_schema(X)
        return self

    def fit_transform(self, X: Any, y: Any = None) -> Any:
        """Return `fit(X).transform(X)`, extracting the features only once."""
        return self._build_matrix(self._fit_schema(X))

    def transform(self, X: Any) -> Any:
        """Return the features, shape (author_count, feature_count)."""
        check_is_fitted(self)
        return self._build_matrix(self._extract_batches(_build_corpus(X), self.language_))

    def get_feature_names_out(self, input_features: Any = None) -> np.ndarray:
        """Return the column names: dense features, dictionary scores, then term counts."""
        check_is_fitted(self)
        return np.array([*self._dense_names, *self._score_names, *self._term_names], dtype=object)

    def _fit_schema(self, texts: Any) -> list[FeatureBatch]:
        """Set the fitted attributes, and return the features of `texts`."""
        _validate_integer("terms", self.terms, minimum=0)
        corpus, schema = _build_corpus(texts, self.language), FeatureSchemaBuilder(int(self.terms))
        language = MethodFeatureExtractor.from_corpus(corpus, self._build_config()).main_language
        batches = list(self._extract_batches(corpus, language))
        for batch in batches:
            schema.add_batch(batch)
        if not schema.names:
            raise LookalikeError("No author in X has any text. Check that it is the right column.")
        warn_missing_lexicons(list(schema.missing_lexicons))
        self._dense_names, self._term_names = list(schema.names), schema.select_terms()
        stems = [path.stem for path in self._get_dictionary_paths()]
        scores = disambiguate_dictionary_columns(
            batches[0].dictionary_scores, stems, self._dense_names
        )
        self._score_names, self.language_ = [column.name for column in scores], language
        return batches

    def _build_config(self) -> TrainingConfig:
        """Return the training configuration that selects the method's features."""
        return TrainingConfig(
            self.method, self.settings or {}, allow_missing_lexicons=self.allow_missing_lexicons
        )

    def _get_dictionary_paths(self) -> list[Path]:
        """Return `dictionaries` as a list of paths."""
        paths = self.dictionaries
        return list(map(Path, [paths] if isinstance(paths, str | os.PathLike) else paths))

    def _extract_batches(self, corpus: Corpus, language: str) -> Iterator[FeatureBatch]:
        """Yield the features of `corpus` in order, treating every author as `language`."""
        extract = partial(
            extract_batch,
            extractor=MethodFeatureExtractor(self._build_config(), language),
            dictionaries=[read_dictionary(path) for path in self._get_dictionary_paths()],
            by="author",
            include_terms=self.terms > 0,
        )
        return map_in_threads(extract, read_batches(corpus, ReadOptions(lang=language)))

    def _build_matrix(self, batches: Iterable[FeatureBatch]) -> Any:
        """Return `batches` as one matrix with the fitted columns."""
        blocks = []
        for batch in batches:
            values, counts, has_text = align_batch(batch, self._dense_names, self._term_names)
            frames = [pl.DataFrame(values), *batch.dictionary_scores]
            dense = np.hstack([frame.to_numpy() for frame in frames])
            blocks.append([sparse.csr_matrix(np.where(has_text[:, None], dense, 0)), counts])
        matrix = sparse.csr_matrix(sparse.bmat(blocks, format="csr", dtype=np.float64))
        return matrix if self.sparse_output else matrix.toarray()


def _validate_integer(parameter: str, value: Any, minimum: int) -> None:
    """Raise ParameterError unless `value` is an integer of at least `minimum`."""
    if not isinstance(value, int | np.integer) or value < minimum:
        message = f"{parameter} is {value!r}. Give an integer of at least {minimum}."
        raise ParameterError(message, parameter=parameter, value=value)


def people_of(texts: Any, labels: Any = None, groups: Any = None) -> np.ndarray:
    """Return each author's integer person id, to pass as `groups` to any splitter.

    Args:
        labels: Shape (author_count,) or (author_count, target_count). A person's authors must
            agree on every target, so more targets make the detection more reliable.
        groups: Person ids that are already known.
    """
    tokenized = TokenizedCorpus.from_corpus(_build_corpus(texts))
    columns = () if labels is None else _rank_columns(labels, "y", len(tokenized)).T
    known_ids = None if groups is None else _encode_groups(groups, len(tokenized))
    return find_people(tokenized, {str(n): column for n, column in enumerate(columns)}, known_ids)


class PersonKFold(BaseCrossValidator):
    """Stratified folds, grouped by `people_of(X, y, groups)`, or by `groups` if `X` is numeric."""

    __metadata_request__split = {"groups": True}  # noqa: RUF012 (scikit-learn's own protocol)

    def __init__(self, n_splits: int = 5, *, random_state: Any = 0) -> None:
        _validate_integer("n_splits", n_splits, minimum=2)
        self.n_splits = n_splits
        self.random_state = random_state

    def get_n_splits(self, X: Any = None, y: Any = None, groups: Any = None) -> int:
        """Return the number of folds."""
        return self.n_splits

    def _iter_test_masks(
        self, X: Any = None, y: Any = None, groups: Any = None
    ) -> Iterator[np.ndarray]:
        """Yield the boolean mask of each fold's test set."""
        try:
            person_ids = people_of(X, y, groups)
        except _NonTextInputError as error:
            if groups is None:
                raise LookalikeError(f"{error} Or pass groups=people_of(texts, y).") from None
            person_ids = _encode_groups(groups, np.shape(X)[0])
        if (person_count := len(np.unique(person_ids))) < self.n_splits:
            raise LookalikeError(
                f"There are only {person_count} people for {self.n_splits} folds. Lower n_splits."
            )
        row_count = len(person_ids)
        strata = np.zeros(row_count) if y is None else _rank_columns(y, "y", row_count)[:, 0]
        seed = check_random_state(self.random_state).randint(2**31 - 1)
        folds = assign_folds(person_ids, strata, self.n_splits, seed)
        return (folds == fold for fold in range(self.n_splits))
