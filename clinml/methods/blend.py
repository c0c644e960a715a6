"""The default classifier: an average of models that go wrong in different ways."""

from typing import Any, Self

import numpy as np
from scipy.special import expit, logit
from scipy.stats import yeojohnson, yeojohnson_llf
from sklearn.base import BaseEstimator, ClassifierMixin, clone
from sklearn.ensemble import ExtraTreesClassifier, HistGradientBoostingClassifier, RandomForestClassifier
from sklearn.utils import Tags, check_random_state
from sklearn.utils.multiclass import type_of_target
from sklearn.utils.validation import check_is_fitted, validate_data

from clinml.base.arrays import Floats, Ints
from clinml.methods.logistic import fit_logistic
from clinml.methods.penalised import fit_lasso, fit_ridge

_POWERS = np.linspace(-3, 5, 33)
_BENDS = (-1, 0, 1)  # in standard deviations
_FEWEST_TO_BOOST = 500
_PATIENT_FOLDS = 5
_STIFFNESS = 20  # a prior standard deviation of 0.22 for the share


class Blend(ClassifierMixin, BaseEstimator):
    """The mean log-odds of up to six models. Its fitted form holds no training row.

    Three are regressions: a ridge and a lasso on power-transformed features, and an additive model with three smooth
    bends in each feature. The rest are trees: Extra Trees, a random forest and gradient boosting, whose weight grows
    with the rows. On clinical tables learned weights are mostly noise, so only the balance of the two families is
    learned, from left-out rows, and it is shrunk toward even.

    Parameters
    ----------
    random_state : int, RandomState or None
    """

    def __init__(self, random_state: Any = None) -> None:
        self.random_state = random_state

    def fit(self, X: Any, y: Any, groups: Any = None) -> Self:
        """``groups`` gives each row's patient. Without it, a patient's other visits would pass for unseen rows, and
        the members that memorise would look best."""
        X, y = validate_data(self, X, y, dtype=np.float64)
        if (kind := type_of_target(y, input_name="y", raise_unknown=True)) != "binary":
            raise ValueError(f"Only binary classification is supported. The type of the target is {kind}.")
        self.classes_, y = np.unique(y, return_inverse=True)
        if len(self.classes_) < 2:
            raise ValueError("Both classes are needed, but y has one class.")
        rows, seed = len(y), check_random_state(self.random_state).randint(2**31 - 1)
        visits, folds = _by_patient(groups, seed)
        sample = X[:: 1 + rows // 5_000]
        self.numeric_ = np.array([len(np.unique(column)) > 2 for column in sample.T])
        numbers = sample[:, self.numeric_]
        self.bounds_ = np.percentile(numbers, [1, 99], axis=0).reshape(2, -1)
        bounded = np.clip(numbers, *self.bounds_)
        self.moments_ = _moments(bounded)
        self.powers_ = _best_powers(self._standard(numbers))
        self.powered_moments_ = _moments(self._powered(numbers))

        smooth = self._smooth(X)
        ridge, left_out = fit_ridge(smooth, y, seed, folds)
        self.linear_ = (ridge + fit_lasso(smooth, y, seed, visits)) / 2
        self.additive_ = self._fit_additive(X, y, seed, folds)
        self.trees_ = [forest.fit(smooth, y) for forest in _forests(rows, visits, seed)]
        unseen = np.mean([_unseen_odds(forest, smooth, y, folds) for forest in self.trees_], axis=0)
        among_trees, patients = [1.0, 1.0], round(rows / visits)
        if patients >= _FEWEST_TO_BOOST:
            self.trees_.append(_boosting(patients, visits, seed).fit(smooth, y))
            among_trees.append(min(2.0, patients / 5_000))
        share = _share_of_regressions(left_out, unseen, y, visits, start=2 / (2 + sum(among_trees)))
        self.weights_ = np.r_[share * np.array([2, 1]) / 3, (1 - share) * np.array(among_trees) / sum(among_trees)]
        return self

    def _standard(self, numbers: Floats) -> Floats:
        return np.clip((numbers - self.moments_[0]) / self.moments_[1], -1e3, 1e3)

    def _powered(self, numbers: Floats) -> Floats:
        powered = self._standard(numbers)
        for power in np.unique(self.powers_):
            powered[:, self.powers_ == power] = yeojohnson(powered[:, self.powers_ == power], power)
        return powered

    def _smooth(self, X: Floats) -> Floats:
        """The features with their skew taken out, so that no extreme value carries a prediction."""
        numbers = (self._powered(X[:, self.numeric_]) - self.powered_moments_[0]) / self.powered_moments_[1]
        return np.hstack([np.clip(numbers, -4, 4), X[:, ~self.numeric_]])

    def _terms(self, X: Floats) -> Floats:
        numbers = self._standard(np.clip(X[:, self.numeric_], *self.bounds_))
        bends = (0.7 * np.tanh(1.5 * (numbers - centre)) for centre in _BENDS)
        return np.hstack([numbers, X[:, ~self.numeric_], *bends])

    def _fit_additive(self, X: Floats, y: Ints, seed: int, folds: Ints | None) -> Floats:
        """Fit twice. The second fit shrinks hardest the features that did least in the first."""
        terms = self._terms(X)
        feature = np.r_[np.arange(X.shape[1]), np.tile(np.arange(self.numeric_.sum()), len(_BENDS))]
        strength = np.sqrt(
            np.bincount(feature, terms.var(axis=0) * fit_ridge(terms, y, seed, folds).coefficients[1:] ** 2)
        )
        freedom = np.sqrt(strength / (strength.mean() or 1) + 0.1)[feature]
        terms *= freedom
        return fit_ridge(terms, y, seed, folds).coefficients * np.r_[1, freedom]

    def predict_proba(self, X: Any) -> Floats:
        check_is_fitted(self)
        X = validate_data(self, X, dtype=np.float64, reset=False)
        smooth = self._smooth(X)
        odds = [fit[0] + terms @ fit[1:] for fit, terms in ((self.linear_, smooth), (self.additive_, self._terms(X)))]
        odds += [_odds(model.predict_proba(smooth)) for model in self.trees_]
        risk = expit(np.average(np.clip(odds, -8, 8), axis=0, weights=self.weights_))
        return np.column_stack([1 - risk, risk])

    def predict(self, X: Any) -> np.ndarray:
        best = self.predict_proba(X).argmax(axis=1)
        return self.classes_[best]

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.classifier_tags.multi_class = False
        return tags


def _moments(numbers: Floats) -> Floats:
    return np.array([numbers.mean(axis=0), np.where(np.ptp(numbers, axis=0) > 0, numbers.std(axis=0), 1)])


def _best_powers(numbers: Floats) -> Floats:
    """Each column's Yeo-Johnson power. A grid over all columns at once is far quicker than optimising each."""
    if not numbers.size:
        return np.zeros(0)
    return _POWERS[np.argmax([yeojohnson_llf(power, numbers) for power in _POWERS], axis=0)]


def _odds(probabilities: Floats) -> Floats:
    return logit(0.005 + 0.99 * probabilities[:, 1])


def _by_patient(groups: Any, seed: int) -> tuple[float, Ints | None]:
    """How many rows the average patient has; and folds of whole patients, unless hardly any repeat."""
    if groups is None:
        return 1.0, None
    patients, patient = np.unique(groups, return_inverse=True)
    visits = len(patient) / len(patients)
    if visits < 1.1 or len(patients) < _PATIENT_FOLDS:
        return 1.0, None
    return visits, np.random.default_rng(seed).permutation(len(patients))[patient] % _PATIENT_FOLDS


def _forests(rows: int, visits: float, seed: int) -> list[Any]:
    """Each tree draws at most as many rows as there are patients, so that no patient's visits fill a leaf."""
    patients = max(2, round(rows / visits))
    trees = int(np.clip(120_000 // patients, 60, 200))  # the more patients, the steadier each tree
    drawn = min(patients, int(np.clip(patients // 2, 800, 2_000)))  # searching for the best cut is the slow part
    both = {"n_estimators": trees, "bootstrap": True, "oob_score": True, "random_state": seed}
    return [
        ExtraTreesClassifier(max_features=0.4, min_samples_leaf=3, max_samples=min(patients, 20_000), **both),
        RandomForestClassifier(criterion="entropy", min_samples_leaf=4, max_samples=drawn, **both),
    ]


def _unseen_odds(forest: Any, X: Floats, y: Ints, folds: Ints | None) -> Floats:
    """Each row's log-odds from trees that saw none of its patient's rows."""
    odds = _odds(forest.oob_decision_function_)
    del forest.oob_decision_function_  # a fitted model keeps no figure for each patient
    for rows in () if folds is None else (folds == fold for fold in range(_PATIENT_FOLDS)):
        if len(set(y[~rows])) == 2:
            small = clone(forest).set_params(n_estimators=forest.n_estimators // 4, oob_score=False)
            odds[rows] = _odds(small.fit(X[~rows], y[~rows]).predict_proba(X[rows]))
    return odds


def _boosting(patients: int, visits: float, seed: int) -> HistGradientBoostingClassifier:
    return HistGradientBoostingClassifier(
        learning_rate=0.05,
        max_iter=min(400, int(3.5 * patients**0.5)),
        max_leaf_nodes=int(np.clip(patients // 1_500, 5, 16)),
        min_samples_leaf=round(15 * visits),
        l2_regularization=3 * visits,
        max_features=0.3,
        max_bins=64,
        early_stopping=False,
        random_state=seed,
    )


def _share_of_regressions(regression: Floats, trees: Floats, y: Ints, visits: float, start: float) -> float:
    """Stack the two families' log-odds for rows that they had not seen. A ridge holds the share near ``start``."""
    design = np.column_stack([np.ones(len(y)), (regression + trees) / 2, regression - trees])
    _, slope, lean = fit_logistic(
        design, y, penalty=np.array([1e-6, 1e-3, _STIFFNESS * visits]), tolerance=1e-6
    ).coefficients
    return float(np.clip(start + lean / max(slope, 0.5), 0.1, 0.9))
