"""What became of the patients of each period, against what the model said. The patients are those of a validation."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from clinml.base import Floats, Ints
from clinml.base.findings import Finding
from clinml.data import Roles, Table
from clinml.data.outcome import EVENT, FollowUp, Target, TimedOutcome, YesNo, is_within_reach
from clinml.evidence.metrics import UNDEFINED, Interval, Scored, Z, as_ranks, auc_interval, observed_expected
from clinml.screening.batch import Screened
from clinml.screening.model import ScreeningModel
from clinml.screening.new_file import FileMapping
from clinml.screening.validation import FEWEST_TO_VALIDATE, TooFewOutcomes, find_site_patients, observed_at_site
from clinml.study import Study

FEWEST_PATIENTS = 10
_FOLLOWED = 0.5  # the share of a period's patients who must have been followed to its horizon
_STEPS = 200  # of the time up to the model's horizon
_ARRIVED = 0.8  # of the best period's share with an outcome; until then, the events may have come in first
_SURE = 2.7  # a z. With the slack, it allows for looking again and again, and back over any number of periods
_SLACK = 1.1  # of observed/expected, since a model's own level is known no better
_MATTERS = 1.25  # an observed/expected beyond this, or its inverse, is worth a recalibration
_AUC_SLACK = 0.05


@dataclass(frozen=True)
class Observation:
    """One period. ``observed`` and ``expected`` count events, in the time for which its patients have been followed.
    The AUC is by ``horizon``, which is None unless it is earlier than the model's own. It rests on the ``fewest``
    patients with one answer by then."""

    patients: int
    observed: float
    expected: float
    observed_expected: Interval
    auc: Interval
    fewest: int
    horizon: float | None = None


@dataclass(frozen=True)
class Miss:
    """A figure that is surely off over the periods from ``first`` on, and what it should be."""

    first: int
    value: float
    due: float


@dataclass(frozen=True)
class Outcomes:
    """By period, as far as they have arrived; the figures that are surely off; and what limits them."""

    periods: dict[int, Observation] = field(default_factory=dict)
    calibration: Miss | None = None
    discrimination: Miss | None = None
    findings: list[Finding] = field(default_factory=list)


@dataclass(frozen=True)
class _Course:
    """In each step of follow-up: the events, and the summed risks of the patients who are followed that far."""

    events: Floats
    exposure: Floats

    def __add__(self, other: "_Course") -> "_Course":
        return _Course(self.events + other.events, self.exposure + other.exposure)


def observe(
    model: ScreeningModel,
    screened: Screened,
    period: Ints,
    roles: Roles,
    study: Study | None,
    mapping: FileMapping,
) -> Outcomes:
    table = screened.table
    column = table[roles.outcome] if roles.outcome else table.find(model.outcome.column)
    if column is None or column.missing.all():
        return Outcomes()
    roles = replace(roles, outcome=column.name, prevalence="", weight="", site="")  # these are the clinic's own
    try:
        reader = _as_far_as_followed(model, table, roles, study)
        site = find_site_patients(reader, table, roles, study, mapping, is_later=True)
    except TooFewOutcomes:
        return Outcomes(findings=[Finding.of("outcomes-awaited")])
    of_row, risks = period[site.used], screened.risk[site.used]
    arrived = np.bincount(of_row[of_row >= 0], minlength=period.max() + 1)
    shares = arrived / np.maximum(np.bincount(period[(period >= 0) & ~np.isnan(screened.risk)], None, len(arrived)), 1)
    is_large = arrived >= FEWEST_PATIENTS
    best = shares[is_large].max(initial=0)
    observations, courses = {}, {}
    for number in np.flatnonzero(is_large & (shares >= _ARRIVED * best)).tolist():
        rows = of_row == number
        if found := _observation(model, site.target.take(rows), risks[rows], site.groups[rows]):
            observations[number], courses[number] = found
    # Outcomes that have yet to arrive are no fault of the file.
    findings = [replace(each, is_serious=False) for each in site.findings if each not in screened.findings]
    if 0 < best < _ARRIVED:
        findings.append(Finding.of("outcomes-partial", share=float(best)))
    calibration = None if model.is_score else _miscalibration(observations, courses, _tested_course(model))
    return Outcomes(observations, calibration, _lost_ranking(observations, model.evidence.performance.auc), findings)


def _as_far_as_followed(model: ScreeningModel, table: Table, roles: Roles, study: Study | None) -> ScreeningModel:
    """The model with a horizon that this file reaches. Only its way of reading the outcome is used."""
    observed = observed_at_site(model, table, roles, study)
    if not observed.is_known.any():
        raise TooFewOutcomes("No patient has an outcome yet.")
    target, outcome = observed.target.take(observed.is_known), model.outcome
    if not (isinstance(target, FollowUp) and isinstance(outcome, TimedOutcome)):
        return model
    if model.evidence.incidence is None or is_within_reach(target):
        return model
    if (horizon := _followed_to(target)) is None:
        raise TooFewOutcomes("No patient has been followed yet.")
    return replace(model, outcome=replace(outcome, timing=replace(outcome.timing, horizon=horizon)))


def _followed_to(target: FollowUp) -> float | None:
    """The longest time, up to the horizon, for which at least half were followed."""
    times = (float(f"{time:.2g}") for time in np.linspace(target.horizon, 0, _STEPS, endpoint=False)[1:])
    for time in dict.fromkeys([target.horizon, *(time for time in times if time < target.horizon)]):
        shorter = replace(target, horizon=time)
        if shorter.share_followed >= _FOLLOWED and is_within_reach(shorter):
            return time
    return None


def _tested_course(model: ScreeningModel) -> _Course | None:
    """When the events came among the patients that the model was tested on. Their risks add up to their events."""
    if (incidence := model.evidence.incidence) is None:
        return None
    events = model.evidence.tested.events
    so_far = np.interp(np.linspace(0, incidence.times[-1], _STEPS + 1)[1:], incidence.times, incidence.event)
    return _Course(events * np.diff(so_far, prepend=0) / so_far[-1], np.full(_STEPS, float(events)))


def _so_far(target: FollowUp, scored: Scored, tested: _Course) -> tuple[Scored, _Course]:
    """Who has had the event so far, and each patient's chance of that: the part of the risk that falls due while
    they are followed. So every event counts, however short the follow-up of the others."""
    has_event = (target.status == EVENT) & (target.time <= target.horizon)
    edges = np.linspace(0, target.horizon, _STEPS + 1)
    chances, exposure = np.zeros(len(target)), np.zeros(_STEPS)
    for step, time in enumerate((edges[:-1] + edges[1:]) / 2):
        followed = scored.risk * target.chance_followed_to(time) * (time <= target.time.max())
        chances += followed * tested.events[step] / tested.exposure[step]
        exposure[step] = followed.sum()
    course = _Course(np.histogram(target.time[has_event], edges)[0].astype(float), exposure)
    return replace(scored, target=YesNo(has_event.astype(np.int64)), risk=chances), course


def _observation(
    model: ScreeningModel, target: Target, risks: Floats, groups: Ints
) -> tuple[Observation, _Course] | None:
    counted = ranked = Scored(target, risks, np.full(len(risks), model.threshold), groups)
    course, earlier = _Course(np.zeros(_STEPS), np.zeros(_STEPS)), None
    if isinstance(target, FollowUp) and (timing := model.outcome.timing):
        target = replace(target, horizon=timing.horizon)
        tested = _tested_course(model)
        horizon = _followed_to(target) if tested else timing.horizon if is_within_reach(target) else None
        if horizon is None:
            return None
        earlier = horizon if horizon < timing.horizon else None
        counted = ranked = replace(ranked, target=replace(target, horizon=horizon))
        if tested:
            counted, course = _so_far(target, ranked, tested)
    observed = counted.question.prevalence * len(risks)
    if model.is_score:
        ranked, expected, ratio = as_ranks(ranked), math.nan, UNDEFINED
    else:
        expected = float(counted.risk.sum())
        ratio = observed_expected(counted) if observed else Interval(0.0, math.nan, math.nan)
    area = auc_interval(ranked) if ranked.fewest_patients >= FEWEST_TO_VALIDATE else UNDEFINED
    return Observation(len(risks), observed, expected, ratio, area, ranked.fewest_patients, earlier), course


def _miscalibration(
    observations: dict[int, Observation], courses: dict[int, _Course], tested: _Course | None
) -> Miss | None:
    """Of the runs of periods that end with the latest, the one whose observed/expected is most surely off.

    Few of the study's events came early, so what is due in a short follow-up is uncertain. The clinic's own earlier
    periods are pooled with the study to settle that, and the uncertainty that is left counts against an alarm.
    """
    misses = []
    for first in observations:
        run = [each for at, each in observations.items() if at >= first]
        observed, expected = sum(each.observed for each in run), max(sum(each.expected for each in run), 1e-12)
        due, doubt = expected, 0.0
        if tested:
            known = sum((each for at, each in courses.items() if at < first), tested)
            share = np.sum([each.exposure for at, each in courses.items() if at >= first], axis=0) / known.exposure
            due = max(float(share @ known.events), 1e-12)
            doubt = float(share**2 @ known.events) / due
        if observed >= max(expected, due) * _MATTERS or observed <= min(expected, due) / _MATTERS:
            allowed = due * _SLACK if observed > due else due / _SLACK
            deviance = 2 * (observed * math.log(observed / allowed if observed else 1) - observed + allowed)
            misses.append((math.sqrt(deviance / (_dispersion(run) + doubt)), Miss(first, observed / expected, 1.0)))
    return _surest(misses)


def _surest(misses: list[tuple[float, Miss]]) -> Miss | None:
    return max(((z, miss) for z, miss in misses if z >= _SURE), key=lambda each: each[0], default=(0, None))[1]


def _dispersion(run: Sequence[Observation]) -> float:
    """The variance of the count of events, over a Poisson count's. Weights and repeated patients raise it."""
    counted = [each for each in run if each.observed and each.observed_expected.high > each.observed_expected.low]
    if not counted:
        return 1.0
    errors = (math.log(each.observed_expected.high / each.observed_expected.value) / Z for each in counted)
    variance = sum((each.observed * error) ** 2 for each, error in zip(counted, errors, strict=True))
    return max(variance / sum(each.observed for each in counted), 0.5)


def _pooled_auc(run: Sequence[Observation], due: float = 1.0) -> tuple[float, float]:
    """With its standard error. A few cases that happen to lie close together would understate that, so it is at least
    Hanley and McNeil's for the AUC that is ``due``."""
    cases = np.array([each.fewest for each in run])
    weights = cases / cases.sum()
    least = np.sqrt(due**2 * (1 - due) / (1 + due) / cases)
    errors = np.maximum([(each.auc.high - each.auc.low) / (2 * Z) for each in run], least)
    return float(weights @ [each.auc.value for each in run]), float(np.linalg.norm(weights * errors))


def _lost_ranking(observations: dict[int, Observation], tested: Interval) -> Miss | None:
    """The same for the AUC, against the one that the model was tested with; without one, against earlier periods."""
    ranked = {at: each for at, each in observations.items() if not math.isnan(each.auc.value)}
    misses = []
    for first in ranked:
        before, doubt = tested.value, (tested.high - tested.low) / (2 * Z)
        if math.isnan(before) and (earlier := [each for at, each in ranked.items() if at < first]):
            before, doubt = _pooled_auc(earlier)
        area, error = _pooled_auc([each for at, each in ranked.items() if at >= first], before)
        misses.append(((before - _AUC_SLACK - area) / max(math.hypot(error, doubt), 1e-12), Miss(first, area, before)))
    return _surest(misses)
