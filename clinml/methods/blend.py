"""The default classifier: an average of models that go wrong in different ways."""

from typing import Any, Self

import numpy as np
from scipy.stats import yeojohnson_llf
from sklearn.base import BaseEstimator, ClassifierMixin, clone
from sklearn.ensemble import ExtraTreesClassifier, HistGradientBoostingClassifier, RandomForestClassifier
from sklearn.utils import Tags, check_random_state
from sklearn.utils.multiclass import type_of_target
from sklearn.utils.validation import check_is_fitted, validate_data

from clinml.base.arrays import Bools, Floats, Ints
from clinml.methods.converters import to_plain
from clinml.methods.logistic import fit_logistic
from clinml.methods.penalised import FREE, fit_lasso, fit_ridge
from clinml.methods.plain.blend import BENDS, Basis, standardised, vote_log_odds, yeo_johnson

_POWERS = np.linspace(-3, 5, 33)  # in quarters, on both sides of 1, which changes nothing
BASIS_ROWS = 5_000  # enough for percentiles and powers
_BOUNDS = (1, 99)  # percentiles, beyond which the additive model is flat
_LEAST_FREEDOM = 0.1  # so that a feature that did nothing in the first additive fit can still enter the second

_PATIENT_FOLDS = 5
_FEWEST_VISITS = 1.1  # below this mean, leaving out a row is as good as leaving out its patient
_FOLD_FOREST_DIVISOR = 4  # a fold's forest only judges the trees, so a quarter of them will do

_TREES_TIMES_PATIENTS = 120_000  # the more patients, the steadier each tree, and the fewer are needed
_TREES = (60, 200)  # fewest and most
_RANDOM_FOREST_DRAW = (800, 2_000)  # fewest and most rows; searching for the best cut is the slow part
_MOST_EXTRA_TREES_DRAW = 20_000  # bounds the time, and the size of the model

_FEWEST_TO_BOOST = 500  # patients; on fewer, boosting adds only noise
_PATIENTS_PER_BOOSTING_WEIGHT = 5_000  # with this many, boosting counts as much as a forest
_MOST_BOOSTING_WEIGHT = 2.0  # as much as both forests
_ROUNDS_PER_ROOT_PATIENT = 3.5  # in place of early stopping, which would cost rows
_MOST_ROUNDS = 400
_PATIENTS_PER_LEAF = 1_500  # larger cohorts can support deeper interactions
_LEAVES = (5, 16)  # fewest and most
_FEWEST_PATIENTS_IN_LEAF = 15
_LEAF_PENALTY = 3  # for each visit, as a patient's visits are not separate evidence

_REGRESSION_WEIGHTS = np.array([2, 1])  # the linear member is two models, and the additive member one
_STIFFNESS = 20  # a prior standard deviation of 0.22 for the share
_SLOPE_PENALTY = 1e-3  # only keeps the slope finite where the classes separate
_FLATTEST_STACK = 0.5  # dividing by a smaller slope would blow up noise
_SHARES = (0.1, 0.9)  # neither family is ever dropped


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

    def fit(self, X: Any, y: Any, groups: Any = None, synthetic: Any = None) -> Self:
        """``groups`` gives each row's patient. Without it, a patient's other visits would pass for unseen rows, and
        the members that memorise would look best.

        ``synthetic`` marks the rows that a resampler made. Such a row lies between patients, so no fold can hold it
        without leaking. The members learn from every row, but penalties and weights come from fits to the real rows.
        """
        X, y = validate_data(self, X, y, dtype=np.float64)
        if (kind := type_of_target(y, input_name="y", raise_unknown=True)) != "binary":
            raise ValueError(f"Only binary classification is supported. The type of the target is {kind}.")
        self.classes_, y = np.unique(y, return_inverse=True)
        if len(self.classes_) < 2:
            raise ValueError("Both classes are needed, but y has one class.")
        seed = check_random_state(self.random_state).randint(2**31 - 1)
        real = _real_rows(synthetic, y)
        judged = slice(None) if real is None else real
        visits, folds = by_patient(None if groups is None else np.asarray(groups)[judged], seed)
        patients = round(len(y) / visits)

        self.basis_ = fit_basis(X[:: 1 + len(X) // BASIS_ROWS])
        smooth = self.basis_.smooth(X)
        ridge, left_out = fit_ridge(smooth, y, seed, folds, real)
        self.linear_ = (ridge + fit_lasso(smooth, y, seed, visits)) / 2
        self.additive_ = self._fit_additive(X, y, seed, folds, real)

        judged_forests = forests(round(len(y[judged]) / visits), seed)
        unseen = np.mean([_unseen_odds(forest, smooth[judged], y[judged], folds) for forest in judged_forests], axis=0)
        if real is not None:
            judged_forests = [forest.set_params(oob_score=False).fit(smooth, y) for forest in forests(patients, seed)]
        self.trees_ = judged_forests
        tree_weights = [1.0, 1.0]
        if weight := boosting_weight(patients):
            self.trees_.append(boosting(patients, visits, seed).fit(smooth, y))
            tree_weights.append(weight)

        share = _share_of_regressions(left_out, unseen, y[judged], visits, start=2 / (2 + sum(tree_weights)))
        self.weights_ = np.r_[
            share * _REGRESSION_WEIGHTS / _REGRESSION_WEIGHTS.sum(),
            (1 - share) * np.array(tree_weights) / sum(tree_weights),
        ]
        return self

    def _fit_additive(self, X: Floats, y: Ints, seed: int, folds: Ints | None, real: Bools | None) -> Floats:
        """Fit twice. The second fit shrinks hardest the features that did least in the first."""
        terms = self.basis_.terms(X)
        feature = np.r_[np.arange(X.shape[1]), np.tile(np.arange(self.basis_.numeric.sum()), len(BENDS))]
        first = fit_ridge(terms, y, seed, folds, real).coefficients[1:]
        strength = np.sqrt(np.bincount(feature, terms.var(axis=0) * first**2))
        freedom = np.sqrt(strength / (strength.mean() or 1) + _LEAST_FREEDOM)[feature]
        terms *= freedom
        return fit_ridge(terms, y, seed, folds, real).coefficients * np.r_[1, freedom]

    def predict_proba(self, X: Any) -> Floats:
        check_is_fitted(self)
        risk = to_plain(self).predict(validate_data(self, X, dtype=np.float64, reset=False))
        return np.column_stack([1 - risk, risk])

    def predict(self, X: Any) -> np.ndarray:
        best = self.predict_proba(X).argmax(axis=1)
        return self.classes_[best]

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.classifier_tags.multi_class = False
        return tags


def _real_rows(synthetic: Any, y: Ints) -> Bools | None:
    """None where every row is to count as real: none is synthetic, or cleaning left real rows of only one class."""
    if synthetic is None or not np.any(synthetic):
        return None
    real = ~np.asarray(synthetic, bool)
    return real if len(set(y[real])) == 2 else None


def fit_basis(X: Floats) -> Basis:
    numeric = np.array([len(np.unique(column)) > 2 for column in X.T])
    numbers = X[:, numeric]
    bounds = np.percentile(numbers, _BOUNDS, axis=0).reshape(2, -1)
    moments = _moments(np.clip(numbers, *bounds))
    standard = standardised(numbers, moments)
    powers = _best_powers(standard)
    return Basis(numeric, bounds, moments, powers, _moments(np.asfortranarray(yeo_johnson(standard, powers))))


def _moments(numbers: Floats) -> Floats:
    return np.array([numbers.mean(axis=0), np.where(np.ptp(numbers, axis=0) > 0, numbers.std(axis=0), 1)])


def _best_powers(numbers: Floats) -> Floats:
    """Each column's Yeo-Johnson power. A grid over all columns at once is far quicker than optimising each."""
    if not numbers.size:
        return np.zeros(0)
    return _POWERS[np.argmax([yeojohnson_llf(power, numbers) for power in _POWERS], axis=0)]


def by_patient(groups: Any, seed: int) -> tuple[float, Ints | None]:
    """How many rows the average patient has; and folds of whole patients, unless hardly any repeat."""
    if groups is None:
        return 1.0, None
    patients, patient = np.unique(groups, return_inverse=True)
    visits = len(patient) / len(patients)
    if visits < _FEWEST_VISITS or len(patients) < _PATIENT_FOLDS:
        return 1.0, None
    return visits, np.random.default_rng(seed).permutation(len(patients))[patient] % _PATIENT_FOLDS


def forests(patients: int, seed: int) -> list[Any]:
    """Each tree draws at most as many rows as there are patients, so that no patient's visits fill a leaf."""
    patients = max(2, patients)
    trees = int(np.clip(_TREES_TIMES_PATIENTS // patients, *_TREES))
    drawn = min(patients, int(np.clip(patients // 2, *_RANDOM_FOREST_DRAW)))
    both = {"n_estimators": trees, "bootstrap": True, "oob_score": True, "random_state": seed}
    return [
        ExtraTreesClassifier(
            max_features=0.4, min_samples_leaf=3, max_samples=min(patients, _MOST_EXTRA_TREES_DRAW), **both
        ),
        RandomForestClassifier(criterion="entropy", min_samples_leaf=4, max_samples=drawn, **both),
    ]


def _unseen_odds(forest: Any, X: Floats, y: Ints, folds: Ints | None) -> Floats:
    """Fit the forest. Returns each row's log-odds from trees that saw none of its patient's rows."""
    odds = vote_log_odds(forest.fit(X, y).oob_decision_function_[:, 1])
    del forest.oob_decision_function_  # a fitted model keeps no figure for each patient
    if folds is None:
        return odds
    for fold in range(_PATIENT_FOLDS):
        rows = folds == fold
        if len(set(y[~rows])) == 2:
            small = clone(forest).set_params(n_estimators=forest.n_estimators // _FOLD_FOREST_DIVISOR, oob_score=False)
            odds[rows] = vote_log_odds(small.fit(X[~rows], y[~rows]).predict_proba(X[rows])[:, 1])
    return odds


def boosting_weight(patients: int) -> float:
    """Beside 1 for each forest."""
    return min(_MOST_BOOSTING_WEIGHT, patients / _PATIENTS_PER_BOOSTING_WEIGHT) if patients >= _FEWEST_TO_BOOST else 0


def boosting(patients: int, visits: float, seed: int) -> HistGradientBoostingClassifier:
    return HistGradientBoostingClassifier(
        learning_rate=0.05,
        max_iter=min(_MOST_ROUNDS, int(_ROUNDS_PER_ROOT_PATIENT * patients**0.5)),
        max_leaf_nodes=int(np.clip(patients // _PATIENTS_PER_LEAF, *_LEAVES)),
        min_samples_leaf=round(_FEWEST_PATIENTS_IN_LEAF * visits),
        l2_regularization=_LEAF_PENALTY * visits,
        max_features=0.3,
        max_bins=64,
        early_stopping=False,
        random_state=seed,
    )


def _share_of_regressions(regression: Floats, trees: Floats, y: Ints, visits: float, start: float) -> float:
    """Stack the two families' log-odds for rows that they had not seen. A ridge holds the share near ``start``."""
    design = np.column_stack([np.ones(len(y)), (regression + trees) / 2, regression - trees])
    _, slope, lean = fit_logistic(
        design, y, penalty=np.array([FREE, _SLOPE_PENALTY, _STIFFNESS * visits]), tolerance=1e-6
    ).coefficients
    return float(np.clip(start + lean / max(slope, _FLATTEST_STACK), *_SHARES))
