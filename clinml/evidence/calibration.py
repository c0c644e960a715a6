"""Whether risks can be taken at face value."""

import numpy as np
import pandas as pd
from scipy.special import expit, logit

from clinml.base.arrays import Floats
from clinml.evidence.scored import Interval, Scored
from clinml.methods.logistic import fit_logistic

FEWEST_IN_A_BAND = 20


def _log_odds(risk: Floats) -> Floats:
    return logit(np.clip(risk, 1e-9, 1 - 1e-9))


def _fit(scored: Scored, design: Floats, offset: Floats | float = 0.0, penalty: float = 1e-9) -> tuple[Floats, Floats]:
    """Coefficients and their covariance, by patient where rows repeat."""
    coefficients, covariance = fit_logistic(design, scored.y, offset, penalty)
    if scored.repeats:
        gradients = design * (scored.y - expit(design @ coefficients + offset))[:, None]
        by_patient = pd.DataFrame(gradients).groupby(scored.patient).sum().to_numpy() @ covariance
        covariance = by_patient.T @ by_patient
    return coefficients, covariance * scored.widening**2


def calibration_intercept(scored: Scored) -> Interval:
    """With the slope fixed at 1. Below 0, risks are too high on the whole."""
    (intercept,), covariance = _fit(scored, np.ones((len(scored), 1)), _log_odds(scored.risk))
    return scored.interval(float(intercept), np.sqrt(covariance[0, 0]))


def calibration_slope(scored: Scored) -> Interval:
    """Undefined where all risks are the same, or where they separate the outcomes completely."""
    odds = _log_odds(scored.risk)
    cases, controls = odds[scored.y == 1], odds[scored.y == 0]
    if odds.std() < 1e-9 or cases.min() >= controls.max() or cases.max() <= controls.min():
        return scored.interval(np.nan, np.nan)
    coefficients, covariance = _fit(scored, np.column_stack([np.ones(len(odds)), (odds - odds.mean()) / odds.std()]))
    return scored.interval(float(coefficients[1] / odds.std()), np.sqrt(covariance[1, 1]) / odds.std())


def observed_expected(scored: Scored) -> Interval:
    observed, expected = scored.y.sum(), max(scored.risk.sum(), 1e-9)
    error = scored.standard_error(scored.y / observed - scored.risk / expected)
    return {key: float(np.exp(value)) for key, value in scored.interval(np.log(observed / expected), error).items()}


def brier(scored: Scored) -> Interval:
    losses = (scored.risk - scored.y) ** 2
    return scored.interval(float(losses.mean()), scored.standard_error((losses - losses.mean()) / len(losses)), 0, 1)


def _spline(x: Floats, knots: Floats) -> Floats:
    """A restricted cubic spline basis with its intercept."""

    def piece(knot: float) -> Floats:
        return (np.maximum(x - knot, 0) ** 3 - np.maximum(x - knots[-1], 0) ** 3) / (knots[-1] - knot)

    return np.column_stack([np.ones(len(x)), x, *(piece(knot) - piece(knots[-2]) for knot in knots[:-2])])


def calibration_curve(scored: Scored) -> pd.DataFrame:
    """The observed rate, with a 95% band, over the middle 98% of the risks: a spline in the log-odds."""
    odds = _log_odds(scored.risk)
    grid = np.linspace(np.quantile(scored.risk, 0.01), np.quantile(scored.risk, 0.99), 50)
    x, at = ((values - odds.mean()) / (odds.std() + 1e-9) for values in (odds, _log_odds(grid)))
    knots = np.unique(np.quantile(x, [0.05, 0.35, 0.65, 0.95] if scored.fewest_patients >= 50 else [0.1, 0.5, 0.9]))
    coefficients, covariance = _fit(scored, _spline(x, knots), penalty=0.01)
    basis = _spline(at, knots)
    fitted = basis @ coefficients
    margin = scored.quantile * np.sqrt(np.maximum(((basis @ covariance) * basis).sum(axis=1), 0))
    return pd.DataFrame(
        {"risk": grid, "observed": expit(fitted), "low": expit(fitted - margin), "high": expit(fitted + margin)}
    )


def risk_bands(scored: Scored) -> pd.DataFrame:
    """Up to ten equal groups of similar risk, with the number in each who had the outcome."""
    bands = int(np.clip(len(scored) // FEWEST_IN_A_BAND, 1, 10))
    edges = np.unique(np.quantile(scored.risk, np.linspace(0, 1, bands + 1)[1:-1]).round(3))
    rows = pd.DataFrame({"risk": scored.risk, "y": scored.y})
    while len(edges):  # tied risks can leave a band nearly empty; it joins its neighbour
        sizes = np.bincount(np.searchsorted(edges, scored.risk, "right"), minlength=len(edges) + 1)
        if sizes.min() >= FEWEST_IN_A_BAND / 2:
            break
        edges = np.delete(edges, min(int(sizes.argmin()), len(edges) - 1))
    table = rows.groupby(np.searchsorted(edges, scored.risk, "right")).agg(
        risk=("risk", "mean"), patients=("y", "size"), events=("y", "sum")
    )
    return table.assign(start=np.r_[0, edges], end=np.r_[edges, 1])
