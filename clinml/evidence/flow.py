"""How the rows of a file became those of a study."""

from dataclasses import dataclass

import numpy as np

from clinml.data.cohort import Cohort
from clinml.data.follow_up import COMPETING, FollowUp
from clinml.data.origin import Step
from clinml.evidence.masking import is_small

WITH = "With the outcome"
WITHOUT = "Without it"
LEFT_EARLY = "Left follow-up before the horizon"
_REASONS = {
    "no-outcome": "No outcome recorded",
    "label-left-out": "An outcome label that was not placed",
    "no-time": "No usable follow-up time",
}


@dataclass(frozen=True)
class Flow:
    """Of ``start`` rows, the ``ineligible`` were not meant to be studied, and the ``dropped`` could not be."""

    start: int
    ineligible: tuple[Step, ...]
    dropped: tuple[Step, ...]

    @property
    def eligible(self) -> int:
        return self.start - sum(step.left_out for step in self.ineligible)


def patient_flow(cohort: Cohort) -> Flow:
    origin = cohort.origin
    flow = Flow(origin.patients, origin.steps, ()) if origin else Flow(cohort.file_rows, (), ())
    lost = flow.eligible - len(cohort)
    counts = {
        reason: sum(finding.count or 0 for finding in cohort.findings if finding.code == code)
        for code, reason in _REASONS.items()
    }
    if sum(counts.values()) != lost:  # the findings count ineligible rows too, and those of format 1 count nothing
        counts = {"No usable outcome": lost}
    return Flow(flow.start, flow.ineligible, tuple(Step(reason, rows) for reason, rows in counts.items() if rows))


def outcome_groups(cohort: Cohort) -> dict[str, np.ndarray]:
    """The rows of each group that the outcome forms. Every row is in one."""
    if names := cohort.outcome.stage_names:
        return {f"Stage {name}": cohort.target.classes == number for number, name in enumerate(names)}
    question = cohort.target.question
    groups = {WITH: question.answered(1), WITHOUT: question.answered(0)}
    return groups | {LEFT_EARLY: ~question.has_answer} if question.unanswered else groups


def competing_events(cohort: Cohort) -> int | None:
    """How many of those without the outcome had a competing event by the horizon, unless it tells of a few people."""
    target = cohort.target
    if not isinstance(target, FollowUp):
        return None
    events = int(np.count_nonzero((target.status == COMPETING) & (target.time <= target.horizon)))
    others = int(target.question.answered(0).sum()) - events
    return None if is_small(events) or is_small(others) else events


def follow_up_quartiles(cohort: Cohort) -> list[float] | None:
    """Of the time to the outcome, a competing event or the last contact."""
    target = cohort.target
    return np.quantile(target.time, [0.25, 0.5, 0.75]).tolist() if isinstance(target, FollowUp) else None
