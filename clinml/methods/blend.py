"""The default classifier: an average of models that go wrong in different ways."""

from typing import Any, Self

import numpy as np
from scipy.special import expit, logit
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.ensemble import ExtraTreesClassifier, HistGradientBoostingClassifier, RandomForestClassifier
from sklearn.preprocessing import PowerTransformer
from sklearn.utils import Tags, check_random_state
from sklearn.utils.extmath import randomized_svd
from sklearn.utils.multiclass import type_of_target
from sklearn.utils.validation import check_is_fitted, validate_data

from clinml.arrays import Floats, Ints
from clinml.logistic import fit_logistic

MOST_TERMS = 600
_BENDS = (-1, 0, 1)  # in standard deviations
_FEWEST_ROWS_TO_BOOST = 500


class Blend(ClassifierMixin, BaseEstimator):
    """The mean log-odds of up to five models. Its fitted form holds no training row.

    The members are ridge logistic regression on power-transformed features; an additive model with three smooth
    bends in each feature; Extra Trees; a random forest; and gradient boosting. The first four weigh the same, since
    on clinical tables learned weights are mostly noise. Boosting needs many rows, so its weight grows with them.

    Parameters
    ----------
    random_state : int, RandomState or None
    """

    def __init__(self, random_state: Any = None) -> None:
        self.random_state = random_state

    def fit(self, X: Any, y: Any) -> Self:
        X, y = validate_data(self, X, y, dtype=np.float64)
        if (kind := type_of_target(y, input_name="y", raise_unknown=True)) != "binary":
            raise ValueError(f"Only binary classification is supported. The type of the target is {kind}.")
        self.classes_, y = np.unique(y, return_inverse=True)
        if len(self.classes_) < 2:
            raise ValueError("Both classes are needed, but y has one class.")
        rows, seed = len(y), check_random_state(self.random_state).randint(2**31 - 1)
        sample = X[:: 1 + rows // 5_000]
        self.numeric_ = np.array([len(np.unique(column)) > 2 for column in sample.T])
        numbers = sample[:, self.numeric_]
        self.bounds_ = np.percentile(numbers, [1, 99], axis=0).reshape(2, -1)
        bounded = np.clip(numbers, *self.bounds_)
        self.moments_ = np.array([bounded.mean(axis=0), np.where(np.ptp(bounded, axis=0) > 0, bounded.std(axis=0), 1)])
        self.power_ = PowerTransformer().fit(self._standard(numbers)) if numbers.size else None

        smooth = self._smooth(X)
        self.linear_, self.additive_ = _ridge(smooth, y, seed), self._fit_additive(X, y, seed)
        forest = {
            "n_estimators": int(np.clip(120_000 // rows, 60, 200)),  # the more rows, the steadier each tree
            "min_samples_leaf": 4,
            "random_state": seed,
        }
        draw = {"bootstrap": True, "max_samples": 20_000} if rows > 20_000 else {}
        self.trees_ = [
            ExtraTreesClassifier(max_features=0.4, **forest, **draw).fit(smooth, y),
            RandomForestClassifier(criterion="entropy", max_samples=min(rows, 2_000), **forest).fit(smooth, y),
        ]
        self.weights_ = [1.0] * 4
        if rows >= _FEWEST_ROWS_TO_BOOST:
            self.trees_.append(_boosting(rows, seed).fit(smooth, y))
            self.weights_.append(min(2.0, rows / 5_000))
        return self

    def _standard(self, numbers: Floats) -> Floats:
        return np.clip((numbers - self.moments_[0]) / self.moments_[1], -1e3, 1e3)

    def _smooth(self, X: Floats) -> Floats:
        """The features with their skew taken out, so that no extreme value carries a prediction."""
        numbers = X[:, self.numeric_]
        if self.power_ is not None:
            numbers = np.clip(self.power_.transform(self._standard(numbers)), -4, 4)
        return np.hstack([numbers, X[:, ~self.numeric_]])

    def _terms(self, X: Floats) -> Floats:
        numbers = self._standard(np.clip(X[:, self.numeric_], *self.bounds_))
        bends = (0.7 * np.tanh(1.5 * (numbers - centre)) for centre in _BENDS)
        return np.hstack([numbers, X[:, ~self.numeric_], *bends])

    def _fit_additive(self, X: Floats, y: Ints, seed: int) -> Floats:
        """Fit twice. The second fit shrinks hardest the features that did least in the first."""
        terms = self._terms(X)
        feature = np.r_[np.arange(X.shape[1]), np.tile(np.arange(self.numeric_.sum()), len(_BENDS))]
        strength = np.sqrt(np.bincount(feature, terms.var(axis=0) * _ridge(terms, y, seed)[1:] ** 2))
        freedom = np.sqrt(strength / (strength.mean() or 1) + 0.1)[feature]
        terms *= freedom
        return _ridge(terms, y, seed) * np.r_[1, freedom]

    def predict_proba(self, X: Any) -> Floats:
        check_is_fitted(self)
        X = validate_data(self, X, dtype=np.float64, reset=False)
        smooth = self._smooth(X)
        odds = [fit[0] + terms @ fit[1:] for fit, terms in ((self.linear_, smooth), (self.additive_, self._terms(X)))]
        odds += [logit(0.005 + 0.99 * model.predict_proba(smooth)[:, 1]) for model in self.trees_]
        risk = expit(np.average(np.clip(odds, -8, 8), axis=0, weights=self.weights_))
        return np.column_stack([1 - risk, risk])

    def predict(self, X: Any) -> np.ndarray:
        best = self.predict_proba(X).argmax(axis=1)
        return self.classes_[best]

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.classifier_tags.multi_class = False
        return tags


def _boosting(rows: int, seed: int) -> HistGradientBoostingClassifier:
    return HistGradientBoostingClassifier(
        learning_rate=0.05,
        max_iter=min(400, int(3.5 * rows**0.5)),
        max_leaf_nodes=int(np.clip(rows // 1_500, 5, 16)),
        min_samples_leaf=15,
        l2_regularization=3,
        max_features=0.3,
        max_bins=64,
        early_stopping=False,
        random_state=seed,
    )


def _ridge(X: Floats, y: Ints, seed: int) -> Floats:
    """The intercept and coefficients of a logistic ridge, whose penalty minimises the approximate leave-one-out log
    loss (Rad and Maleki 2020). That needs no folds, so it adds neither their cost nor their noise."""
    if X.shape[1] > min(len(X), MOST_TERMS):  # a ridge is the same after a rotation, and the rotated table is narrower
        axes = (
            np.linalg.svd(X, full_matrices=False)[2]
            if len(X) <= MOST_TERMS
            else randomized_svd(X, MOST_TERMS, random_state=seed)[2]
        )
        rotated = _ridge(X @ axes.T, y, seed)
        return np.r_[rotated[0], rotated[1:] @ axes]
    design = np.column_stack([np.ones(len(X)), X])
    best, lowest = np.zeros(design.shape[1]), np.inf
    for penalty in np.logspace(3.5, -1, 10):
        penalties = np.r_[1e-6, np.full(X.shape[1], penalty)]
        coefficients, covariance = fit_logistic(design, y, penalty=penalties, start=best, tolerance=1e-2)
        odds = design @ coefficients
        risk, leverage = expit(odds), np.einsum("ij,ij->i", design @ covariance, design)
        left_out = odds - leverage * (y - risk) / (1 - leverage * risk * (1 - risk))
        loss = np.mean(np.logaddexp(0, left_out) - y * left_out)
        if loss >= lowest:
            break
        best, lowest = coefficients, loss
    return best
