"""An event by a horizon, where some patients leave follow-up before it, and some first die of something else."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np
import pandas as pd

from clinml.base import Bools, Floats, Ints
from clinml.data.outcome.target import Question, Target

CENSORED = 0
EVENT = 1
COMPETING = 2
LARGEST_WEIGHT = 20  # of one patient, where leaving depends on the inputs; a few would otherwise decide a figure
_CASE_LOG_WEIGHTS = np.array([-12.0, 12.0])  # beside 0 for a control
_LEAST_COUNT = 1e-3  # so that a known answer never has the weight 0


@dataclass(frozen=True, eq=False)
class _Censoring:
    """The reverse Kaplan-Meier estimate at each time at which someone left. At a tie, events come first.

    ``at_risk`` counts each row by its relative hazard of leaving, which makes this the baseline of Cox's model.
    """

    times: Floats
    left: Floats
    at_risk: Floats
    hazard: Floats  # of leaving, summed over none, one, two and so on of ``times``

    @classmethod
    def of(cls, time: Floats, status: Ints, weights: Floats, ratios: Floats) -> "_Censoring":
        has_left = status == CENSORED
        times, step = np.unique(time[has_left], return_inverse=True)
        left, leavers = (np.bincount(step, each[has_left], len(times)) for each in (weights, weights * ratios))
        order = np.argsort(time)
        later = np.r_[np.cumsum((weights * ratios)[order][::-1])[::-1], 0]
        at_risk = later[np.searchsorted(time[order], times, "right")] + leavers
        with np.errstate(divide="ignore"):  # where the last patient left
            steps = -np.log1p(-leavers / at_risk) * left / leavers
        return cls(times, left.astype(float), at_risk, np.r_[0, np.cumsum(steps)])


@dataclass(frozen=True, eq=False)
class Leaving:
    """Each row's relative hazard of leaving follow-up, and the positions of the inputs that it depends on.

    ``counts`` bound the weights. They are under 1 for patients of a kind that is hardly ever followed to the horizon,
    whatever their answer. To cut only the large weights would cut only those who stayed well, and inflate the risk.
    """

    ratios: Floats
    inputs: tuple[int, ...]
    counts: Floats

    def take(self, rows: Ints | Bools) -> "Leaving":
        return Leaving(self.ratios[rows], self.inputs, self.counts[rows])


@dataclass(frozen=True, eq=False)
class FollowUp(Target):
    """Each row's ``time`` ends in its ``status``. The question is whether the event came first, and by the horizon.

    A patient who left before the horizon has no answer. Those who were followed for longer stand in for them, each
    with the inverse of the chance of being followed that long. With ``leaving``, that chance is the patient's own.
    """

    time: Floats
    status: Ints
    horizon: float
    leaving: Leaving | None = None

    def take(self, rows: Ints | Bools) -> "FollowUp":
        leaving = self.leaving and self.leaving.take(rows)
        return FollowUp(self.time[rows], self.status[rows], self.horizon, leaving, sampling=self.sampling.take(rows))

    def leaving_by(self, ratios: Floats, inputs: tuple[int, ...] = ()) -> Self:
        """With these relative hazards of leaving."""
        unbounded = Leaving(ratios, inputs, np.ones(len(ratios)))
        counts = np.clip(LARGEST_WEIGHT * replace(self, leaving=unbounded).chance_followed, _LEAST_COUNT, 1)
        return replace(self, leaving=replace(unbounded, counts=counts))

    def with_case_weights(self, prevalence: float | None) -> "FollowUp":
        """Chosen cases are too many whenever their event came. So those after the horizon, who count among the well,
        lose weight with the rest: all by the one factor that gives the stated share."""
        if not (self.sampling.is_case_control and prevalence):
            return self
        from scipy.optimize import brentq

        def weighted(log_weight: float) -> "FollowUp":
            weights = np.exp(log_weight * (self.status == EVENT))
            return self.sampled(replace(self.sampling, weights=weights / weights.mean(), class_weights=None))

        def excess(log_weight: float) -> float:
            return weighted(log_weight).question.prevalence - prevalence

        is_reached = np.prod([excess(end) for end in _CASE_LOG_WEIGHTS]) < 0
        return weighted(brentq(excess, *_CASE_LOG_WEIGHTS, xtol=1e-6)) if is_reached else self

    def weighting(self) -> pd.DataFrame:
        return super().weighting().assign(leaving=self.leaving.ratios) if self.leaving else super().weighting()

    def weighted_as(self, frame: pd.DataFrame) -> Self:
        target = super().weighted_as(frame)
        return target.leaving_by(frame["leaving"].to_numpy()) if "leaving" in frame else target

    def frame(self) -> pd.DataFrame:
        return pd.DataFrame({"outcome": self.status, "time": self.time})

    @property
    def settings(self) -> str:
        return f"by {self.horizon!r}"

    @cached_property
    def _censoring(self) -> _Censoring:
        return _Censoring.of(self.time, self.status, self.survey_weights, self._ratios)

    @cached_property
    def survey_weights(self) -> Floats:
        return np.ones(len(self.time)) if self.sampling.weights is None else self.sampling.weights

    @cached_property
    def _ratios(self) -> Floats:
        return self.leaving.ratios if self.leaving else np.ones(len(self.time))

    def _weights(self, rows: Ints | Bools, steps: Ints) -> Floats:
        """Of rows that got past so many of the censoring times."""
        weights = np.exp(self._ratios[rows] * self._censoring.hazard[steps])
        return np.minimum(weights * self.leaving.counts[rows], LARGEST_WEIGHT) if self.leaving else weights

    @cached_property
    def _has_ended(self) -> Bools:
        return (self.time <= self.horizon) & (self.status != CENSORED)

    @cached_property
    def _steps_passed(self) -> Ints:
        """For each row with an answer, how many of the censoring times it had to get past; otherwise -1."""
        last = min(self.horizon, self.time.max(initial=0))
        is_beyond = self.time > last
        stops_there = (self.time == last) & (self.status == CENSORED)
        # Where follow-up stops at the horizon for most, as in a 28-day trial, they were followed for long enough.
        # Where no one reaches it, as in a small subgroup, the estimate stays as it was when the last one left.
        is_through = is_beyond | stops_there if stops_there.sum() > is_beyond.sum() else is_beyond
        times = self._censoring.times
        through = np.searchsorted(times, last, "left" if (is_through & stops_there).any() else "right")
        return np.select([self._has_ended, is_through], [np.searchsorted(times, self.time), through], -1)

    @cached_property
    def observed(self) -> tuple[Question, ...]:
        has_answer = self._steps_passed >= 0
        weights = np.zeros(len(self.time))
        weights[has_answer] = self._weights(has_answer, self._steps_passed[has_answer])
        answers = (self._has_ended & (self.status == EVENT)).astype(np.int64)
        return (Question(answers, weights, self.leaving.counts if self.leaving else None),)

    @property
    def chance_followed(self) -> Floats:
        """Each row's chance of not having left before the horizon."""
        return self.chance_followed_to(self.horizon)

    def chance_followed_to(self, time: float) -> Floats:
        return np.exp(-self._ratios * self._censoring.hazard[np.searchsorted(self._censoring.times, time)])

    @property
    def share_followed(self) -> float:
        return float(np.average(self.chance_followed, weights=self.survey_weights))

    def influence(self, weighted: Floats) -> Floats:
        """Each row also moves the others' weights, through its censoring martingale (Blanche and others 2013)."""
        censoring = self._censoring
        steps = len(censoring.times)
        has_answer = self._steps_passed >= 0
        by_step = np.bincount(self._steps_passed[has_answer], (weighted * self._ratios)[has_answer], steps + 1)
        per_leaver = np.cumsum(by_step[::-1])[::-1][1:] / censoring.at_risk
        expected = np.r_[0, np.cumsum(per_leaver * censoring.left / censoring.at_risk)]
        has_left = self.status == CENSORED
        before = np.searchsorted(censoring.times, self.time)
        martingale = has_left * np.r_[per_leaver, 0][before] - self._ratios * expected[before + has_left]
        return weighted + self.survey_weights * martingale

    def incidence(self, times: Floats, cause: int = EVENT) -> Floats:
        """The Aalen-Johansen estimate of the share who have had this cause by each time."""
        rows = np.flatnonzero(self.status == cause)
        rows = rows[np.argsort(self.time[rows])]
        weights = self._weights(rows, np.searchsorted(self._censoring.times, self.time[rows]))
        weights *= self.survey_weights[rows]
        if self.sampling.class_weights is not None:
            weights *= self.sampling.class_weights[self.classes[rows]]
        everyone = self.question.weights.sum()
        return np.r_[0, np.cumsum(weights)][np.searchsorted(self.time[rows], times, "right")] / everyone

    def at_risk(self, times: Floats) -> Ints:
        return len(self.time) - np.searchsorted(np.sort(self.time), times)
