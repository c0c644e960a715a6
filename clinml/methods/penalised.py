"""Logistic regressions that set their own penalty. Coefficients start with the intercept."""

from typing import NamedTuple

import numpy as np
from scipy.special import expit
from sklearn.linear_model import LogisticRegression
from sklearn.utils.extmath import randomized_svd

from clinml.arrays import Floats, Ints
from clinml.logistic import fit_logistic

MOST_TERMS = 600


class Ridge(NamedTuple):
    """``left_out`` is each row's log-odds from a fit without that row."""

    coefficients: Floats
    left_out: Floats


def fit_ridge(X: Floats, y: Ints, seed: int) -> Ridge:
    """The penalty minimises the approximate leave-one-out log loss (Rad and Maleki 2020). That needs no folds, so it
    adds neither their cost nor their noise."""
    if X.shape[1] > min(len(X), MOST_TERMS):  # a ridge is the same after a rotation, and the rotated table is narrower
        axes = (
            np.linalg.svd(X, full_matrices=False)[2]
            if len(X) <= MOST_TERMS
            else randomized_svd(X, MOST_TERMS, random_state=seed)[2]
        )
        rotated, left_out = fit_ridge(X @ axes.T, y, seed)
        return Ridge(np.r_[rotated[0], rotated[1:] @ axes], left_out)
    design = np.column_stack([np.ones(len(X)), X])
    best, lowest = Ridge(np.zeros(design.shape[1]), np.zeros(len(y))), np.inf
    for penalty in np.logspace(3.5, -1, 10):
        penalties = np.r_[1e-6, np.full(X.shape[1], penalty)]
        coefficients, covariance = fit_logistic(design, y, penalty=penalties, start=best.coefficients, tolerance=1e-2)
        odds = design @ coefficients
        risk, leverage = expit(odds), np.einsum("ij,ij->i", design @ covariance, design)
        left_out = odds - leverage * (y - risk) / (1 - leverage * risk * (1 - risk))
        loss = np.mean(np.logaddexp(0, left_out) - y * left_out)
        if loss >= lowest:
            break
        best, lowest = Ridge(coefficients, left_out), loss
    return best


def fit_lasso(X: Floats, y: Ints, seed: int) -> Floats:
    """The penalty is a quarter of the largest gradient that pure noise would give to any standardised feature."""
    noise = np.sqrt(len(y) * y.var() * 2 * np.log(2 * X.shape[1]))
    lasso = LogisticRegression(l1_ratio=1, C=4 / noise, solver="liblinear", intercept_scaling=10, random_state=seed)
    return np.r_[lasso.fit(X, y).intercept_, lasso.coef_[0]]
