"""How well risks rank patients: AUC with DeLong's interval and paired test, and the ROC and precision-recall curves."""

from dataclasses import dataclass

import numpy as np
from scipy.special import expit, ndtr, stdtr, stdtrit

from clinml.base import Figure, Floats
from clinml.evidence.metrics.pooling import Estimate, Pooled, mean_of, on_logit_scale, pool
from clinml.evidence.metrics.scored import Interval, Scored, wilson
from clinml.study.design import FEWEST_SITES

_GRID = np.linspace(0, 1, 101).round(2)
_LEAST_CLEAR = 0.005  # of a difference in AUC


@dataclass(frozen=True)
class Difference(Interval):
    """``p`` is two-sided. A difference is clear where its interval leaves out zero, and it is large enough to show
    in two decimals. Between models that rank patients almost alike, even 0.002 can have such an interval."""

    p: Figure

    @property
    def is_ahead(self) -> bool:
        return self.low > 0 and self.value >= _LEAST_CLEAR

    @property
    def is_behind(self) -> bool:
        return self.high < 0 and self.value <= -_LEAST_CLEAR


@dataclass(frozen=True)
class Curves:
    """On one fixed grid ``x``, so that no point is a patient: sensitivity at that false-positive rate, and precision
    at that recall."""

    x: list[float]
    sensitivity: list[Figure]
    precision: list[Figure]


def _influence(scored: Scored, risk: Floats) -> Floats:
    """DeLong's components, scaled so that their squares add up to his variance."""
    question = scored.question
    influence = np.zeros(len(risk))
    for answer, sign in ((1, 1), (0, -1)):
        own = question.answered(answer)
        shares, place = question.placements(risk, answer)
        patients = scored.patients(own)
        influence[own] = sign * (place - shares @ place) * shares * np.sqrt(patients / max(patients - 1, 1))
    return influence


def auc_within(scored: Scored) -> Interval:
    """From all pairs of a case and a control; with sites, from those of the same site."""
    area = scored.question.auc(scored.risk)
    if area in (0, 1):  # DeLong's variance is then 0, which would claim certainty
        return wilson(area, scored.fewest_patients)
    return scored.interval(area, scored.standard_error(_influence(scored, scored.risk)), 0, 1)


def _log_odds_of_auc(scored: Scored) -> Estimate:
    """A site whose AUC is 0 or 1 gets half a pair the other way, and the largest error that such an AUC can have."""
    area = scored.question.auc(scored.risk)
    error = scored.standard_error(_influence(scored, scored.risk))
    margin = 0.5 / scored.fewest_patients**2
    if not margin < area < 1 - margin:
        area = float(np.clip(area, margin, 1 - margin))
        error = np.sqrt(area * (1 - area) / scored.fewest_patients)
    return on_logit_scale(area, error)


def pooled_auc(scored: Scored) -> Pooled:
    return pool([_log_odds_of_auc(scored.at_site(rows)) for _, rows, _ in scored.by_site], expit, scored.widening)


def auc_interval(scored: Scored) -> Interval:
    """With enough large sites, the AUCs within them, pooled by random effects."""
    pooled = pooled_auc(scored)
    return auc_within(scored) if np.isnan(pooled.value) else pooled.interval


def _lead(scored: Scored, other: Floats) -> Estimate:
    difference = scored.question.auc(scored.risk) - scored.question.auc(other)
    return Estimate(difference, scored.standard_error(_influence(scored, scored.risk) - _influence(scored, other)))


def auc_difference(scored: Scored, other: Floats) -> Difference:
    """The AUC of ``scored`` minus that of other risks for the same rows, by DeLong's paired test. Where AUCs are
    pooled over sites, so is the error of their difference."""
    leads = [_lead(scored.at_site(rows), other[rows]) for _, rows, _ in scored.by_site]
    leads = [lead for lead in leads if lead.error > 0]
    if len(leads) >= FEWEST_SITES:
        difference = auc_interval(scored).value - auc_interval(scored.with_risks(other)).value
        error = mean_of(leads)[0].error * scored.widening
        low, high = np.clip(difference + stdtrit(len(leads) - 1, 0.975) * error * np.array([-1, 1]), -1, 1).tolist()
        return Difference(difference, low, high, float(2 * stdtr(len(leads) - 1, -abs(difference) / error)))
    difference, error = _lead(scored, other)
    p = 2 * ndtr(-abs(difference) / error) if error > 0 else 1.0
    interval = scored.interval(difference, error, -1, 1)
    return Difference(interval.value, interval.low, interval.high, float(p))


def _positives(scored: Scored) -> tuple[Floats, Floats]:
    """True and false positives, as the threshold falls through each distinct risk."""
    question = scored.question.within_sites
    step = np.unique(-scored.risk[question.has_answer], return_inverse=True)[1]
    question = question[question.has_answer]
    true, false = (np.cumsum(np.bincount(step, question.weights * (question.answers == each))) for each in (1, 0))
    return true.astype(float), false.astype(float)


def _roc(true: Floats, false: Floats) -> Floats:
    return np.interp(_GRID, np.r_[0, false / false[-1]], np.r_[0, true / true[-1]])


def curves(scored: Scored) -> Curves:
    """With sites, the ROC curve is the mean of theirs, each with the weight that its AUC has in the pooled one."""
    true, false = _positives(scored)
    sensitivity = _roc(true, false)
    if parts := [scored.at_site(rows) for _, rows, _ in scored.by_site]:
        estimates = list(map(_log_odds_of_auc, parts))
        between = pool(estimates).tau2
        pairs = [
            part.question.weights.sum() * part.question.prevalence * (1 - part.question.prevalence) for part in parts
        ]
        weights = pairs if np.isnan(between) else [1 / (each.error**2 + between + 1e-12) for each in estimates]
        sensitivity = np.average([_roc(*_positives(part)) for part in parts], axis=0, weights=weights)
    reached = np.searchsorted(true / true[-1], _GRID - 1e-12)
    precision = (true / (true + false))[np.maximum(reached, np.argmax(true > 0))]
    return Curves(_GRID.tolist(), sensitivity.tolist(), precision.tolist())
