"""How well risks rank patients: AUC with DeLong's interval and paired test, and the ROC and precision-recall curves."""

import numpy as np
import pandas as pd
from scipy.special import ndtr

from clinml.base.arrays import Floats, Ints
from clinml.base.ranks import auc, placements
from clinml.evidence.scored import Interval, Scored, wilson

_GRID = np.linspace(0, 1, 101).round(2)


def _influence(scored: Scored, risk: Floats) -> Floats:
    """DeLong's components, scaled so that their squares add up to his variance."""
    influence = np.empty(len(risk))
    for value, sign in ((1, 1), (0, -1)):
        own = scored.y == value
        place, patients = placements(risk[own], risk[~own]), len(np.unique(scored.patient[own]))
        influence[own] = sign * (place - place.mean()) / own.sum() * np.sqrt(patients / max(patients - 1, 1))
    return influence


def auc_interval(scored: Scored) -> Interval:
    area = auc(scored.y, scored.risk)
    if area in (0, 1):  # DeLong's variance is then 0, which would claim certainty
        return wilson(area, scored.fewest_patients)
    return scored.interval(area, scored.standard_error(_influence(scored, scored.risk)), 0, 1)


def auc_difference(scored: Scored, other: Floats) -> Interval:
    """The AUC of ``scored`` minus that of other risks for the same rows, with DeLong's two-sided ``p``."""
    difference = auc(scored.y, scored.risk) - auc(scored.y, other)
    error = scored.standard_error(_influence(scored, scored.risk) - _influence(scored, other))
    p = 2 * ndtr(-abs(difference) / error) if error > 0 else 1.0
    return {**scored.interval(difference, error, -1, 1), "p": float(p)}


def _running_counts(y: Ints, risk: Floats) -> tuple[Floats, Floats]:
    """True and false positives as the threshold falls through each distinct risk."""
    level = np.unique(-risk, return_inverse=True)[1]
    return np.cumsum(np.bincount(level, y)), np.cumsum(np.bincount(level, 1 - y))


def curves(y: Ints, risk: Floats) -> pd.DataFrame:
    """On one fixed grid ``x``, so that no point is a patient: sensitivity at that false-positive rate, and precision
    at that recall."""
    true, false = _running_counts(y, risk)
    reached = np.searchsorted(true / true[-1], _GRID - 1e-12)
    return pd.DataFrame(
        {
            "x": _GRID,
            "sensitivity": np.interp(_GRID, np.r_[0, false / false[-1]], np.r_[0, true / true[-1]]),
            "precision": (true / (true + false))[np.maximum(reached, np.argmax(true > 0))],
        }
    )
