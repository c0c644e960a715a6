"""The default classifier for an event by a horizon."""

from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator, ClassifierMixin

from clinml.base.arrays import Floats, Ints
from clinml.data.follow_up import COMPETING, EVENT, FollowUp
from clinml.methods.blend import BASIS_ROWS, boosting, boosting_weight, by_patient, fit_basis, forests
from clinml.methods.converters import to_plain
from clinml.methods.hazards import Exposure
from clinml.methods.penalised import MOST_TERMS
from clinml.methods.plain.hazards import Hazards

_USED_FOLLOW_UP = 2  # horizons; later events still say who is at risk, but ever less about the risk by the horizon
_HAZARD_WEIGHTS = (1.0, 1.0)  # of the linear and the additive member, beside 1 for each forest


class HazardBlend(ClassifierMixin, BaseEstimator):
    """The mean log-odds at the horizon of two regressions of the hazards, two forests and, in a large cohort, boosting.

    The regressions learn from every patient for as long as they were followed. The trees learn from those whose
    answer is known, with censoring weights.

    Parameters
    ----------
    random_state : int
    """

    def __init__(self, random_state: int = 0) -> None:
        self.random_state = random_state

    def fit(self, X: Floats, y: Ints, follow_up: FollowUp, groups: Any = None, synthetic: Any = None) -> Self:
        seed = self.random_state
        visits, _ = by_patient(groups, seed)
        self.classes_ = np.array([0, 1])
        self.basis_ = fit_basis(X[:: 1 + len(X) // BASIS_ROWS])
        smooth = self.basis_.smooth(X)
        exposure = Exposure.of(follow_up, until=_USED_FOLLOW_UP * follow_up.horizon)
        self.linear_ = _hazards(exposure, smooth, visits, seed)
        self.additive_ = _hazards(exposure, self.basis_.terms(X), visits, seed)

        question = follow_up.question
        known = question.weights > 0
        patients = round(known.sum() / visits)
        self.trees_ = [forest.set_params(oob_score=False) for forest in forests(patients, seed)]
        weights = [*_HAZARD_WEIGHTS, 1.0, 1.0]
        if weight := boosting_weight(patients):
            self.trees_.append(boosting(patients, visits, seed))
            weights.append(weight)
        for trees in self.trees_:
            trees.fit(smooth[known], y[known], sample_weight=question.weights[known] / question.weights[known].mean())
        self.weights_ = np.array(weights) / sum(weights)
        return self

    def predict_proba(self, X: Floats) -> Floats:
        risk = to_plain(self).predict(X)
        return np.column_stack([1 - risk, risk])


def _hazards(exposure: Exposure, X: Floats, visits: float, seed: int) -> Hazards:
    """A ridge is the same after a rotation, so a wide table is fitted on its leading components."""
    if X.shape[1] <= min(len(X), MOST_TERMS):
        return exposure.model(*(exposure.fit_shrunk(X, cause, visits) for cause in (EVENT, COMPETING)))
    from sklearn.utils.extmath import randomized_svd

    axes = randomized_svd(X, min(len(X), MOST_TERMS), random_state=seed)[2]
    rotated = _hazards(exposure, X @ axes.T, visits, seed)
    return Hazards(rotated.edges, rotated.rates, rotated.coefficients @ axes)
