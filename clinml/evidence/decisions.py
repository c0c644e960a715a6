"""What acting on the risks would do."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from clinml.base.arrays import Floats
from clinml.base.records import Figure
from clinml.data.target import Question

# Hundredths made by division equal their literals; numpy.arange lands just above 0.15, and drops the ties there.
THRESHOLDS = [step / 100 for step in range(1, 81)]
_RISK_BINS = 20


@dataclass(frozen=True)
class DecisionCurve:
    """Net benefit of the model, and of referring everyone. Referring no one has none."""

    threshold: list[float]
    model: list[Figure]
    everyone: list[Figure]


@dataclass(frozen=True)
class RiskDistribution:
    """The share of each outcome group in each band of five percentage points."""

    risk: list[float]
    events: list[Figure]
    others: list[Figure]


@dataclass(frozen=True)
class PerThousand:
    """What happens to 1,000 screened people at a prevalence, and the predictive values there."""

    prevalence: float
    found: int
    missed: int
    needless: int
    ppv: Figure
    npv: Figure


def _share_referred(question: Question, risk: Floats, answer: int, cuts: Floats) -> Floats:
    """Of everyone, the share who have this answer and a risk at or above each cut."""
    rows = np.flatnonzero(question.answered(answer))
    rows = rows[np.argsort(risk[rows])]
    below = np.concatenate([[0], np.cumsum(question.weights[rows])])
    return (below[-1] - below[np.searchsorted(risk[rows], cuts)]) / question.weights.sum()


def decision_curve(question: Question, risk: Floats, thresholds: Sequence[float] = THRESHOLDS) -> DecisionCurve:
    cuts = np.array(thresholds)
    harm = cuts / (1 - cuts)
    model = _share_referred(question, risk, 1, cuts) - _share_referred(question, risk, 0, cuts) * harm
    everyone = question.prevalence - (1 - question.prevalence) * harm
    return DecisionCurve(cuts.tolist(), model.tolist(), everyone.tolist())


def risk_distribution(question: Question, risk: Floats) -> RiskDistribution:
    edges = np.arange(_RISK_BINS + 1) / _RISK_BINS

    def shares(answer: int) -> list[float]:
        weights = question.weights * question.answered(answer)
        return (np.histogram(risk, edges, weights=weights)[0] / weights.sum()).tolist()

    centres = (edges[:-1] + edges[1:]) / 2
    return RiskDistribution(centres.round(3).tolist(), events=shares(1), others=shares(0))


def per_thousand(sensitivity: float, specificity: float, prevalence: float) -> PerThousand:
    found = prevalence * sensitivity
    missed = prevalence - found
    needless = (1 - prevalence) * (1 - specificity)
    cleared = 1 - prevalence - needless
    return PerThousand(
        prevalence=prevalence,
        found=round(1000 * found),
        missed=round(1000 * missed),
        needless=round(1000 * needless),
        ppv=found / (found + needless) if found + needless > 1e-12 else np.nan,
        npv=cleared / (cleared + missed) if cleared + missed > 1e-12 else np.nan,
    )
