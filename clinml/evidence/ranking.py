"""Tests among several methods: Friedman's ranks, Nemenyi's critical difference, and Holm's correction."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from clinml.base.arrays import Floats
from clinml.base.records import Figure


@dataclass(frozen=True)
class Friedman:
    statistic: Figure
    p: Figure
    mean_ranks: dict[str, Figure]


def friedman(scores: pd.DataFrame) -> Friedman:
    """``scores`` has a row for each fold and a column for each method. Rank 1 is best. Ties are corrected for."""
    from scipy.special import chdtrc

    folds, methods = scores.shape
    ranks = scores.round(12).rank(axis=1, ascending=False)
    middle = (methods + 1) / 2
    spread = float(((ranks - middle) ** 2).to_numpy().sum())
    statistic = (methods - 1) * float(((ranks.sum() - folds * middle) ** 2).sum()) / spread if spread else 0.0
    return Friedman(statistic, float(chdtrc(methods - 1, statistic)), ranks.mean().to_dict())


def critical_difference(methods: int, folds: int) -> float:
    """Mean ranks closer than this do not differ at the 5% level (Demšar 2006)."""
    from scipy.stats import studentized_range

    return float(studentized_range.ppf(0.95, methods, np.inf) * np.sqrt(methods * (methods + 1) / (12 * folds)))


def holm(p_values: Floats) -> Floats:
    order = np.argsort(p_values)
    adjusted = np.empty(len(order))
    adjusted[order] = np.maximum.accumulate(p_values[order] * np.arange(len(order), 0, -1))
    return np.minimum(adjusted, 1)
