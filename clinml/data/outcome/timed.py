"""An event by a horizon, as a table records it."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from typing import ClassVar, Self

import numpy as np
import pandas as pd

from clinml.base import Answer, Bools, Clarification, DataError, Floats, Ints, OpenQuestions, listing
from clinml.base.findings import Finding, first_rows
from clinml.clinical import DAYS_IN
from clinml.data.columns import Header
from clinml.data.outcome.definition import event_definition
from clinml.data.outcome.follow_up import CENSORED, COMPETING, EVENT, FollowUp
from clinml.data.outcome.labels import doubtful_labels, named_label, outcome_labels, plain_event
from clinml.data.outcome.target import Target
from clinml.data.outcome.time_shapes import starts_from_zero
from clinml.data.outcome.timing import (
    Timing,
    clock_unit,
    clocks,
    durations,
    holds_dates,
    is_within_reach,
    proposed_horizon,
    unit_of,
)
from clinml.data.outcome.visits import last_rows, unused_visits
from clinml.data.outcome.yes_no import Observed, Outcome
from clinml.data.roles import Roles
from clinml.data.table import Column, Table
from clinml.data.values import says_left_follow_up

ALREADY_ILL = "Had the outcome when follow-up began"
_MANY_UNTIMED = 0.1  # of the rows, or of the events: the rest may no longer stand for them


@dataclass(frozen=True)
class TimedOutcome(Outcome):
    kind: ClassVar = "by-horizon"

    timing: Timing = field(kw_only=True)

    @classmethod
    def is_asked_for(cls, roles: Roles) -> bool:
        return bool(roles.time) and not roles.label_groups

    @classmethod
    def define(cls, table: Table, roles: Roles) -> "TimedOutcome":
        column, time = table[roles.outcome or ""], table[roles.time or ""]
        if time is column:
            raise DataError(f"'{column.name}' cannot be both the outcome and its follow-up time.")
        if roles.horizon is None or not 0 < roles.horizon < np.inf:
            raise DataError(
                f"Say by when the event counts: a horizon above 0, in the unit of '{time.name}'.", "--horizon H"
            )
        other, competing = _competing(table, column, roles.competing)
        start = table[roles.start].name if roles.start else None
        missing = tuple(roles.missing.get(time.name, ()))
        unit = time_unit(time, roles)
        horizon = roles.horizon * _horizon_unit(time, unit, roles)
        timing = Timing(time.name, horizon, unit, start, competing, other, missing, roles.at_zero == "drop")
        own = () if other else competing
        labels = [label for label in outcome_labels(column) if label not in own]
        is_unsaid = not (roles.positive or roles.negative or roles.above or roles.below)
        if is_unsaid and (event := plain_event([label for label in labels if label not in doubtful_labels(labels)])):
            roles = replace(roles, positive=(event,))
        said = replace(roles, negative=(*roles.negative, *own) if roles.negative else ())
        outcome = cls(**event_definition(column, said), timing=timing)
        if own and not outcome.positive:
            raise DataError("With a cut-off, name the competing event by its own column.", "--competing COL=LABEL")
        if both := set(own) & set(outcome.positive):
            raise DataError(f"The label '{both.pop()}' is given as both the event and the competing event.")
        return replace(outcome, negative=tuple(dict.fromkeys((*outcome.negative, *own))))

    def recorded(self, table: Table) -> Floats:
        """A patient who was lost is censored, and not unknown."""
        labels = table[self.column].labels
        events = super().recorded(table)
        lost = [label for label in labels.cat.categories if says_left_follow_up(label)]
        return np.where(np.isnan(events) & labels.isin(lost).to_numpy(bool), 0.0, events)

    def observe(self, table: Table, roles: Roles) -> Observed:
        timing = self.timing
        end = table[timing.column]
        if timing.start == timing.column:
            raise DataError(f"Follow-up cannot both start and end at '{end.name}', unless rows are visits.", "--visits")
        time = durations(end, table[timing.start] if timing.start else None, timing.unit, roles.missing)
        events = self.recorded(table)
        observed = self._timed(events, FollowUp(time, self._status(table, events), timing.horizon), ~(time >= 0))
        return observed.without({ALREADY_ILL: (time == 0) & (events == 1)}) if timing.without_ill else observed

    def observe_visits(self, table: Table, roles: Roles, patients: Ints, is_eligible: Bools | None) -> Observed:
        """A patient's follow-up ends with their first event, or else their last row. It counts from each visit."""
        if self.visits is None:
            return self.observe(table, roles)
        timing = self.timing
        end = table[timing.column]
        starts, ends = clocks(end, table[timing.start] if timing.start else None, roles.missing)
        if self.visits.basis == "any" and pd.Series(starts).groupby(patients).nunique().max() < 2:
            raise DataError(
                f"To predict from any visit, follow-up must start at each visit's time, counted as '{end.name}' is.",
                "--start COL",
            )
        recorded = self.recorded(table)
        status = self._status(table, recorded)
        last = last_rows(patients, ends, status, ~np.isnan(recorded))
        time = np.where(last < 0, np.nan, ends[last] - starts) / clock_unit(end, timing.unit)
        events = np.where(last < 0, recorded, recorded[last])
        unused = unused_visits(self.visits.chosen(table, patients, is_eligible), time, events == 1)
        events[np.logical_or.reduce(list(unused.values()))] = np.nan
        return self._timed(events, FollowUp(time, status[last], timing.horizon), np.isnan(time)).without(unused)

    def _status(self, table: Table, events: Floats) -> Ints:
        timing = self.timing
        source = table[timing.competing_column or self.column]
        competes = np.zeros(len(events), bool)
        if timing.competing:
            pairs = () if timing.competing_column else self.value_labels
            competes = Outcome(source.name, timing.competing, value_labels=pairs).events(source) == 1
        return np.select([events == 1, competes], [EVENT, COMPETING], CENSORED)

    def _timed(self, events: Floats, target: FollowUp, lacks_time: Bools) -> Observed:
        name = self.timing.column
        if self.timing.start is None and Header(name).says_age and not starts_from_zero(target.time):
            raise DataError(f"'{name}' holds ages. Name the age at which follow-up starts too.", "--start COL")
        is_untimed = ~np.isnan(events) & lacks_time
        _require_times_on_both_sides(events, is_untimed, name)
        findings = []
        if is_untimed.any():
            is_serious = (
                max(is_untimed[events == side].mean() for side in np.unique(events[is_untimed])) > _MANY_UNTIMED
            )
            rows = first_rows(is_untimed)
            findings.append(Finding.of("no-time", name, count=is_untimed.sum(), rows=rows, is_serious=is_serious))
        return Observed(np.where(is_untimed, np.nan, events), target, findings)

    def target_from(self, frame: pd.DataFrame) -> Target:
        return FollowUp(frame["time"].to_numpy(), frame["outcome"].to_numpy(), self.timing.horizon)

    def at_site(self, table: Table, roles: Roles, patients: Ints) -> tuple[Outcome, Observed]:
        """Times come in the model's unit."""
        timing = _site_timing(table, self.timing, roles)
        if table[timing.column] is table.find(self.timing.column):
            roles = replace(roles, missing={timing.column: timing.missing, **roles.missing})
        outcome = replace(self, column=roles.outcome or self.column, timing=timing)
        if roles.define_outcome or not self.is_defined:
            outcome = _redefined(table, self, timing, roles)
        else:
            _require_known_labels(table, outcome)
        here = replace(outcome, visits=self._visits_at(table, roles, patients))
        observed = here.observe_visits(table, roles, patients, None)
        recorded = observed.target.frame()
        recorded["time"] *= (
            DAYS_IN[timing.unit] / DAYS_IN[self.timing.unit] if timing.unit and self.timing.unit else 1.0
        )
        own = replace(self.timing if self.is_defined else outcome.timing, column=timing.column)
        own = replace(own, horizon=self.timing.horizon, unit=self.timing.unit)
        return replace(outcome, timing=own), replace(observed, target=self.target_from(recorded))

    def require_usable(self, target: Target, groups: Ints, fewest: int, advice: str = "", option: str = "") -> None:
        assert isinstance(target, FollowUp)
        if len(target) and not is_within_reach(target):
            reached = np.count_nonzero(target.time >= target.horizon)
            advice = advice or f"Choose a shorter time, such as {proposed_horizon(target, self.timing.unit):g}."
            raise DataError(
                f"Too few patients were followed for as long as {self.timing.horizon:g}: {reached:,} of "
                f"{len(target):,}, and the longest '{self.timing.column}' is {target.time.max():g}. {advice}",
                option,
            )

    def __str__(self) -> str:
        return self.predicted(self.name) if self.name else self.definition

    @property
    def definition(self) -> str:
        return f"{self._event}{', ' if self._event != self.column else ' '}{self.timing}"

    def predicted(self, event: str) -> str:
        return f"{event} {self.timing}"

    @property
    def state(self) -> str:
        return self.predicted(super().state)

    @property
    def of_risk(self) -> str:
        return f" {self.timing}"

    @property
    def _plain_negative(self) -> tuple[str, ...]:
        competing = () if self.timing.competing_column else self.timing.competing
        return tuple(label for label in self.negative if label not in competing)

    def _with_labels(self, changed: Callable[[tuple[str, ...]], tuple[str, ...]]) -> Self:
        timing = self.timing
        if timing.competing and not timing.competing_column:
            timing = replace(timing, competing=changed(timing.competing))
        return replace(super()._with_labels(changed), timing=timing)


def time_unit(time: Column, roles: Roles) -> str | None:
    """Dates are counted in the horizon's unit, unless another is asked for."""
    said = roles.time_unit or (roles.horizon_unit if holds_dates(time) else None)
    return _unit_named(said) if said else unit_of(time)


def _unit_named(text: str) -> str:
    unit = text.casefold().removesuffix("s") + "s"
    if unit not in DAYS_IN:
        raise DataError(f"'{text}' is no unit of time. Choose from: {listing(DAYS_IN)}.")
    return unit


def _horizon_unit(time: Column, unit: str | None, roles: Roles) -> float:
    """In the unit of the time."""
    if roles.horizon_unit is None:
        return 1.0
    if unit is None:
        answers = tuple(Answer.of(each.capitalize(), time_unit=each) for each in DAYS_IN)
        raise OpenQuestions([Clarification("time-unit", (time.name,), f"What does '{time.name}' count?", answers)])
    return DAYS_IN[_unit_named(roles.horizon_unit)] / DAYS_IN[unit]


def _competing(table: Table, column: Column, texts: tuple[str, ...]) -> tuple[str | None, tuple[str, ...]]:
    """The column that holds the competing event, if that is not the outcome's, and its labels."""
    found = []
    for text in filter(None, texts):
        name, _, label = text.partition("=")
        other = table.find(name.strip()) if label and text not in outcome_labels(column) else None
        found.append(
            (other.name, named_label(other, label.strip())) if other else (column.name, named_label(column, text))
        )
    names = {name for name, _ in found} or {column.name}
    if len(names) > 1:
        raise DataError(f"The competing events must all be in one column, not in {listing(sorted(names))}.")
    return None if column.name in names else names.pop(), tuple(dict.fromkeys(label for _, label in found))


def _require_times_on_both_sides(events: Floats, is_untimed: Bools, name: str) -> None:
    for side, who in ((1, "with"), (0, "without")):
        if (events == side).any() and is_untimed[events == side].mean() > 0.5:
            raise DataError(
                f"Most patients {who} the event have no time in '{name}'. It must run for everyone: up to the event, "
                "or else up to the last contact. A lone code such as 999 counts as missing."
            )


def _site_timing(table: Table, trained: Timing, roles: Roles) -> Timing:
    time = table.find(roles.time or trained.column)
    if time is None:
        raise DataError(f"This file has no follow-up time '{roles.time or trained.column}'. Name it.", "--time COL")
    is_as_trained = time is table.find(trained.column)
    unit = time_unit(time, roles)
    if is_as_trained and roles.time_unit is None and (unit is None or holds_dates(time)):
        unit = trained.unit
    if trained.unit and unit is None:
        raise DataError(
            f"The model counts in {trained.unit}. Say what '{time.name}' is counted in.", "--time-unit UNIT"
        )
    if unit and trained.unit is None:
        raise DataError(
            f"The model does not know the unit of its '{trained.column}', so it cannot convert {unit}. Give this file "
            "that column, in the training file's unit."
        )
    start = roles.start or (trained.start if is_as_trained else None)
    return replace(trained, column=time.name, unit=unit, start=start)


def _redefined(table: Table, trained: Outcome, timing: Timing, roles: Roles) -> TimedOutcome:
    if timing.competing and not roles.competing:
        if timing.competing_column is None:
            raise DataError(
                "The model allows for a competing event. Name this file's label for it too.", "--competing LABEL"
            )
        roles = replace(roles, competing=tuple(f"{timing.competing_column}={label}" for label in timing.competing))
    if not (roles.positive or roles.negative or roles.above or roles.below):
        roles = replace(roles, positive=trained.positive)
    roles = replace(roles, time=timing.column, start=timing.start, horizon=timing.horizon, time_unit=timing.unit)
    at_zero = roles.at_zero or ("drop" if timing.without_ill else None)
    return TimedOutcome.define(table, replace(roles, horizon_unit=None, at_zero=at_zero))


def _require_known_labels(table: Table, outcome: Outcome) -> None:
    """A new label may be a censored patient's, or a death. To leave it out would change the risk."""
    column = table[outcome.column]
    labels = outcome_labels(column)
    unplaced = set(column.labels[np.isnan(outcome.recorded(table))].dropna())
    if outcome.positive and (new := sorted(unplaced.intersection(labels).difference(doubtful_labels(labels)))):
        raise DataError(
            f"The model does not know these labels of '{column.name}': {listing(new)}. Say which are the event "
            "and which mean that they died first; the rest count as still at risk.",
            "--positive LABEL, --competing LABEL",
        )
