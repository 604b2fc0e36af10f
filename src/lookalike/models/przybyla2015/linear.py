"""The linear alternative to a forest in stage 2: logistic regression or ridge regression."""

from dataclasses import dataclass
from typing import ClassVar, Self

import numpy as np

from lookalike.models.base import State
from lookalike.models.forest import validate_shapes
from lookalike.models.przybyla2015.features import compute_column_means, impute_missing

_RIDGE_PENALTIES = np.logspace(-1, 5, 13)
_QUADRATURE_POINT_COUNT = 32


@dataclass(frozen=True)
class LinearPredictor:
    """A linear model of standardized features, with the interface of `Forest`.

    Attributes:
        weights: (feature_count, class_count), or (feature_count, 1) for regression.
        label_range: The range of the training labels, which bounds a regression.
    """

    kind: ClassVar[str] = "linear"
    means: np.ndarray
    scales: np.ndarray
    weights: np.ndarray
    intercepts: np.ndarray
    label_range: np.ndarray

    @classmethod
    def fit_constant(cls, labels: np.ndarray, class_count: int, feature_count: int) -> Self:
        """Return the model that always predicts the class priors, or the mean label."""
        labels = labels[~np.isnan(labels)]
        intercepts = labels.mean(keepdims=True)
        if class_count:
            intercepts = np.log(np.bincount(labels.astype(int), minlength=class_count) + 1e-300)
        weights = np.zeros((feature_count, len(intercepts)))
        bounds = np.array([labels.min(), labels.max()])
        return cls(np.zeros(feature_count), np.ones(feature_count), weights, intercepts, bounds)

    @classmethod
    def fit(
        cls, features: np.ndarray, labels: np.ndarray, class_count: int, is_ordinal: bool = False
    ) -> Self:
        """Fit to the rows whose label is not NaN; `class_count` is 0 for regression."""
        from sklearn.linear_model import LogisticRegression, RidgeCV

        model = cls.fit_constant(labels, class_count, features.shape[1])
        features, labels = features[~np.isnan(labels)], labels[~np.isnan(labels)]
        if np.ptp(labels) == 0:
            return model
        model.means[:] = compute_column_means(features)
        features = impute_missing(features, model.means)
        model.scales[:] = np.where(np.ptp(features, axis=0) > 1e-12, features.std(axis=0), 1)
        if is_ordinal:
            model._fit_adjacent_categories(model._scale_features(features), labels.astype(np.int64))
            return model
        estimator = LogisticRegression(max_iter=1000) if class_count else RidgeCV(_RIDGE_PENALTIES)
        estimator.fit(model._scale_features(features), labels)
        weights = np.atleast_2d(estimator.coef_)
        outputs = estimator.classes_.astype(np.int64) if class_count else np.arange(1)
        model.intercepts[outputs] = 0
        outputs = outputs[-len(weights) :]  # Of two classes, only the second has weights.
        model.weights[:, outputs], model.intercepts[outputs] = weights.T, estimator.intercept_
        return model

    def _fit_adjacent_categories(self, features: np.ndarray, levels: np.ndarray) -> None:
        """Fit an adjacent-category logit model in place, with LogisticRegression's L2 penalty."""
        from scipy.optimize import minimize
        from scipy.special import log_softmax

        observed, indices = np.unique(levels, return_inverse=True)
        codes, one_hot = (observed - levels.mean()) / levels.std(), np.eye(len(observed))[indices]

        def compute_loss_and_gradient(parameters: np.ndarray) -> tuple[float, np.ndarray]:
            intercepts, weights = np.split(parameters, [len(observed)])
            logits = log_softmax(np.outer(features @ weights, codes) + intercepts, axis=1)
            residuals = np.exp(logits) - one_hot
            gradient = np.r_[residuals.sum(axis=0), residuals @ codes @ features + weights]
            return weights @ weights / 2 - (one_hot * logits).sum(), gradient

        start = np.zeros(len(observed) + features.shape[1])
        fitted = minimize(compute_loss_and_gradient, start, jac=True, method="L-BFGS-B").x
        self.intercepts[observed], weights = np.split(fitted, [len(observed)])
        self.weights[:, observed] = np.outer(weights, codes)

    @property
    def importances(self) -> np.ndarray:
        """The largest absolute weight of each feature."""
        return np.abs(self.weights).max(axis=1)

    def predict(self, features: np.ndarray) -> np.ndarray:
        """Return (row_count, class_count) probabilities, or (row_count,) values."""
        from scipy.special import softmax

        scores = self._scale_features(features) @ self.weights + self.intercepts
        if len(self.intercepts) > 1:
            return softmax(scores, axis=1)
        return scores[:, 0].clip(*self.label_range)

    def compute_contributions(
        self, features: np.ndarray, class_indices: np.ndarray | None = None
    ) -> tuple[np.ndarray, np.ndarray]:
        """Return intercepts and contributions that sum to the value or the class's probability.

        Contributions are integrated gradients along the line from the feature means to each row.
        """
        from scipy.special import softmax

        standardized, predictions = self._scale_features(features), self.predict(features)
        scores = standardized @ self.weights
        if class_indices is None:
            clipped = predictions[:, None] - self.intercepts
            gradients = np.divide(clipped, scores, out=np.ones_like(scores), where=scores != 0)
        else:
            one_hot = np.eye(len(self.intercepts))[class_indices]
            predictions, gradients = (predictions * one_hot).sum(axis=1), np.zeros_like(scores)
            quadrature = np.polynomial.legendre.leggauss(_QUADRATURE_POINT_COUNT)
            for point, weight in zip(*quadrature, strict=True):
                probabilities = softmax(scores * (point + 1) / 2 + self.intercepts, axis=1)
                selected = (probabilities * one_hot).sum(axis=1, keepdims=True)
                gradients += weight / 2 * selected * (one_hot - probabilities)
        contributions = standardized * (gradients @ self.weights.T)
        return predictions - contributions.sum(axis=1), contributions

    def _scale_features(self, features: np.ndarray) -> np.ndarray:
        return (impute_missing(features, self.means) - self.means) / self.scales

    def get_state(self) -> State:
        """Return the serializable state."""
        return {
            "means": self.means,
            "scales": self.scales,
            "weights": self.weights,
            "intercepts": self.intercepts,
            "label_range": self.label_range,
        }

    @classmethod
    def from_state(cls, state: State, feature_count: int, class_count: int) -> Self:
        """Restore and validate the result of `get_state`."""
        shapes: dict[str, tuple[int, ...]] = {
            "means": (feature_count,),
            "scales": (feature_count,),
            "weights": (feature_count, max(class_count, 1)),
            "intercepts": (max(class_count, 1),),
            "label_range": (2,),
        }
        validate_shapes(state, shapes)
        return cls(*(state[key] for key in shapes))
