"""Logistic regressions that set their own penalty. Coefficients start with the intercept."""

from typing import NamedTuple

import numpy as np
from scipy.special import expit
from sklearn.linear_model import LogisticRegression
from sklearn.utils.extmath import randomized_svd

from clinml.base.arrays import Floats, Ints
from clinml.methods.logistic import LogisticFit, fit_logistic

MOST_TERMS = 600


class Ridge(NamedTuple):
    """``left_out`` is each row's log-odds from a fit without that row, or without its fold."""

    coefficients: Floats
    left_out: Floats


def fit_ridge(X: Floats, y: Ints, seed: int, folds: Ints | None = None) -> Ridge:
    """The penalty minimises the approximate leave-one-out log loss (Rad and Maleki 2020). That needs no folds, so it
    adds neither their cost nor their noise. Where patients repeat, whole ``folds`` of them are left out instead."""
    if X.shape[1] > min(len(X), MOST_TERMS):  # a ridge is the same after a rotation, and the rotated table is narrower
        axes = (
            np.linalg.svd(X, full_matrices=False)[2]
            if len(X) <= MOST_TERMS
            else randomized_svd(X, MOST_TERMS, random_state=seed)[2]
        )
        rotated, left_out = fit_ridge(X @ axes.T, y, seed, folds)
        return Ridge(np.r_[rotated[0], rotated[1:] @ axes], left_out)
    design = np.column_stack([np.ones(len(X)), X])
    best, lowest = Ridge(np.zeros(design.shape[1]), np.zeros(len(y))), np.inf
    for penalty in np.logspace(3.5, -1, 10):
        penalties = np.r_[1e-6, np.full(X.shape[1], penalty)]
        fit = fit_logistic(design, y, penalty=penalties, start=best.coefficients, tolerance=1e-2)
        left_out = _left_out(design, y, fit, folds)
        loss = float(np.mean(np.logaddexp(0, left_out) - y * left_out))
        if loss >= lowest:
            break
        best, lowest = Ridge(fit.coefficients, left_out), loss
    return best


def _left_out(design: Floats, y: Ints, fit: LogisticFit, folds: Ints | None) -> Floats:
    """One Newton step from the full fit toward the fit without each row, or without each fold."""
    odds = design @ fit.coefficients
    residual, weight = y - expit(odds), expit(odds) * expit(-odds)
    if folds is None:
        leverage = np.einsum("ij,ij->i", design @ fit.covariance, design)
        return odds - leverage * residual / (1 - leverage * weight)
    information = np.linalg.inv(fit.covariance)
    for rows in (folds == fold for fold in np.unique(folds)):
        part = design[rows]
        odds[rows] -= part @ np.linalg.solve(information - (part.T * weight[rows]) @ part, part.T @ residual[rows])
    return odds


def fit_lasso(X: Floats, y: Ints, seed: int, visits: float = 1.0) -> Floats:
    """The penalty is a quarter of the largest gradient that pure noise would give to any standardised feature, where
    each patient has this many ``visits``."""
    noise = np.sqrt(visits * len(y) * y.var() * 2 * np.log(2 * X.shape[1]))
    lasso = LogisticRegression(l1_ratio=1, C=4 / noise, solver="liblinear", intercept_scaling=10, random_state=seed)
    return np.r_[lasso.fit(X, y).intercept_, lasso.coef_[0]]
