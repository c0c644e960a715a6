"""Who is in, judged only by what was known at the index."""

from dataclasses import dataclass, field

import numpy as np

from clinml.base import Bools, DataError, Floats, Ints
from clinml.base.findings import Finding
from clinml.clinical import CODE_GROUPS, GROUP_SETS
from clinml.data import FlowStep
from clinml.data.values import DAY, YEAR
from clinml.extract.definition import Event
from clinml.extract.patients.moments import ages_at, by_patient, index_times, observed, record_span, times_of
from clinml.extract.sources import Linked, chosen_codes, rows_with

LAST_INSTANT = DAY - 0.001  # of a day


@dataclass
class Population:
    """``closes`` is the last instant that an input may come from: the index, or the end of its day if it is a date.

    Attributes
    ----------
    is_new
        They are to be screened, and not followed up.
    observed_until
        The end of the period of observation that holds the index, where there are periods.
    reasons
        For each patient who is out, the place of the reason among the ``steps``.
    """

    index: Floats
    closes: Floats
    ages: Floats | None
    is_in: Bools
    is_new: bool = False
    observed_until: Floats | None = None
    steps: list[FlowStep] = field(default_factory=list)
    reasons: Ints = field(init=False)

    def __post_init__(self) -> None:
        self.reasons = np.full(len(self.index), -1)

    def leave_out(self, is_out: Bools, reason: str) -> None:
        if left_out := int((self.is_in & is_out).sum()):
            self.reasons[self.is_in & is_out] = len(self.steps)
            self.steps.append(FlowStep(reason, left_out))
            self.is_in = self.is_in & ~is_out

    def windows(self, linked: Linked, lookback_days: float | None) -> str:
        """A table of ``patient``, ``id``, ``opens`` and ``closes``. It is the only way from an event to an input."""
        opens = self.index - (np.inf if lookback_days is None else lookback_days * DAY)
        if self.ages is not None and linked.definition.patients.birth:  # a date before birth stands for none
            opens = np.fmax(opens, self.index - (self.ages + 1) * YEAR)
        return linked.database.lookup(
            patient=linked.ids.index.to_numpy("int32"),
            id=linked.keys,
            opens=opens,
            closes=np.where(self.is_in, self.closes, np.nan),
        )


def closing(linked: Linked, index: Floats) -> Floats:
    is_day = linked.kind == "dates" and not np.nansum(index % DAY)
    return index + LAST_INSTANT if is_day else index


def find_population(linked: Linked, is_new: bool = False) -> Population:
    part = linked.definition.patients
    index = index_times(linked)
    if np.isnan(index).all():
        raise DataError("No patient has a day of screening. Check the column or the event that gives it ('index').")
    if isinstance(part.index, Event) and part.index.which == "last":
        linked.note(Finding.of("last-as-index"))
    ages = ages_at(linked, index)
    population = Population(index, closing(linked, index), ages, np.ones(len(linked), bool), is_new)
    population.leave_out(np.isnan(index), "No day of screening")
    _by_age(linked, population)
    _by_history(linked, population)
    _by_codes(linked, population)
    _note_limits(linked)
    return population


def _note_limits(linked: Linked) -> None:
    """A calculator or an ONNX file has no flow diagram, so this is all that says for whom its model is."""
    include = linked.definition.include
    ages = {"more": include.min_age, "less": include.max_age}
    conditions = [
        *(f"aged {age:g} or {side}" for side, age in ages.items() if age is not None),
        *(f"with a record of {name}" for name in include.require),
        *(f"without a record of {name}" for name in include.exclude),
    ]
    if conditions:
        linked.note(Finding.of("linked-population", conditions=", and ".join(conditions)))


def _by_age(linked: Linked, population: Population) -> None:
    limits = linked.definition.include
    ages = population.ages
    if ages is not None and linked.definition.patients.birth:
        population.leave_out(ages < 0, "Born after the day of screening")
    if limits.min_age is None and limits.max_age is None:
        return
    if ages is None:
        raise DataError("Age limits need each patient's age. Under [patients], name the column of 'birth' or 'age'.")
    population.leave_out(np.isnan(ages), "Age unknown")
    if limits.min_age is not None:
        population.leave_out(ages < limits.min_age, f"Younger than {limits.min_age:g}")
    if limits.max_age is not None:
        population.leave_out(np.floor(ages) > limits.max_age, f"Older than {limits.max_age:g}")


def _by_history(linked: Linked, population: Population) -> None:
    part = linked.definition.patients
    days = linked.definition.include.history_days
    start = None
    if part.periods:
        start, end = observed(linked, part.periods, population.closes)
        due = population.index
        if population.is_new:  # every period ends by the export, and many at the last visit
            due = np.fmin(due, np.max(end, initial=-np.inf, where=np.isfinite(end))) - YEAR
        population.leave_out(~(end + LAST_INSTANT >= due), "Not under observation on the day of screening")
        population.observed_until = np.where(np.isinf(end), np.nan, end)
    if part.history_start is not None:
        start = times_of(linked, part.history_start, "history_start", population.index)
    if start is None and not days:
        return
    start = record_span(linked, "min") if start is None else start
    reason = f"Under {days:g} days of history" if days else "Not yet in the records on the day of screening"
    population.leave_out(~(start <= population.closes - days * DAY), reason)


def _by_codes(linked: Linked, population: Population) -> None:
    include = linked.definition.include
    for name in include.require:
        population.leave_out(~_had(linked, population, name), f"No {name} by the day of screening")
    for name in include.exclude:
        population.leave_out(_had(linked, population, name), f"Had {name} by the day of screening")


def _had(linked: Linked, population: Population, name: str) -> Bools:
    definition = linked.definition
    if not definition.diagnoses:
        raise DataError(f"To require or exclude '{name}', the definition needs a file of [[diagnoses]].")
    groups = [name] if name in (*definition.groups, *CODE_GROUPS, *GROUP_SETS) else []
    had = np.zeros(len(linked), bool)
    is_recorded = False
    for part in definition.diagnoses:
        codes = chosen_codes(linked, part, [name], groups)
        is_recorded |= bool(codes)
        rows = rows_with(linked, part, [codes])
        had |= by_patient(linked, f"SELECT patient, min(time) FROM {rows} GROUP BY ALL") <= population.closes
    if not is_recorded:
        linked.note(Finding.of("code-unseen", pattern=name))
    return had
