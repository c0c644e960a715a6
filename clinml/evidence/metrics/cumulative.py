"""How the outcome builds up during follow-up: in everyone, and by predicted risk."""

from dataclasses import dataclass, replace

import numpy as np

from clinml.base import Floats
from clinml.data.outcome import COMPETING, FollowUp, Target, Timing
from clinml.evidence.masking import is_small
from clinml.evidence.metrics.scored import Interval, Scored

_STEPS = 40  # on a fixed grid, so that no point is a patient's own time
LISTED = range(0, _STEPS + 1, 8)  # the steps that a table shows
_GROUPS = ("Lowest third of risks", "Middle third", "Highest third")
_FEWEST_IN_A_GROUP = 10


@dataclass(frozen=True)
class Incidence:
    """Aalen-Johansen estimates at each of ``times``, which end at the horizon. ``within`` is that in words, and
    ``spoken`` its number and unit.

    The record travels in reports and models, so ``at_risk`` is given only at the ``LISTED`` times, and only where
    neither it nor its fall from the number before is a small count.
    """

    within: str
    axis: str
    times: list[float]
    event: list[float]
    competing: list[float]
    at_risk: list[int | None]
    spoken: tuple[float, str] = (0, "")

    @property
    def as_said(self) -> tuple[str, float]:
        """The axis in the unit of ``within``, and what turns ``times`` into it: five years are not drawn in days."""
        amount, unit = self.spoken
        return (f"{unit.capitalize()} since screening", amount / self.times[-1]) if unit else (self.axis, 1.0)


@dataclass(frozen=True)
class RiskGroup:
    """``risk`` is the mean that was predicted for the horizon, and ``observed`` what happened by then."""

    name: str
    rows: int
    risk: float
    observed: Interval
    event: list[float]


@dataclass(frozen=True)
class OverTime:
    incidence: Incidence
    observed: Interval
    groups: list[RiskGroup]


def _times(follow_up: FollowUp) -> Floats:
    return np.linspace(0, follow_up.horizon, _STEPS + 1)


def shown_at_risk(at_risk: list[int]) -> list[int | None]:
    shown: list[int | None] = [None] * len(at_risk)
    last = at_risk[0]
    for step in LISTED:
        if not (is_small(at_risk[step]) or is_small(last - at_risk[step])):
            shown[step] = last = at_risk[step]
    return shown


def incidence(target: Target, timing: Timing | None) -> Incidence | None:
    if timing is None or not isinstance(target, FollowUp):
        return None
    times = _times(target)
    return Incidence(
        within=str(timing),
        axis=timing.axis,
        times=times.tolist(),
        event=target.incidence(times).tolist(),
        competing=target.incidence(times, COMPETING).tolist(),
        at_risk=shown_at_risk(target.at_risk(times).tolist()),
        spoken=timing.spoken,
    )


def observed_risk(scored: Scored) -> Interval:
    """No fitted model has a part in it, so its interval is not widened."""
    return replace(scored, widening=1.0).proportion(scored.question.answers == 1, np.ones(len(scored), bool))


def over_time(scored: Scored, timing: Timing | None) -> OverTime | None:
    everyone = incidence(scored.target, timing)
    if everyone is None or not isinstance(scored.target, FollowUp):
        return None
    third = np.searchsorted(scored.risk_quantiles([1 / 3, 2 / 3]), scored.risk)
    groups = []
    for number, name in enumerate(_GROUPS):
        rows = third == number
        if rows.sum() >= _FEWEST_IN_A_GROUP:
            curve = scored.target.take(rows).incidence(_times(scored.target)).tolist()
            risk = scored.question[rows].mean(scored.risk[rows])
            groups.append(RiskGroup(name, int(rows.sum()), risk, observed_risk(scored[rows]), curve))
    return OverTime(everyone, observed_risk(scored), groups)
