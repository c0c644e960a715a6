"""When an outcome counts: the follow-up time, the horizon, and what competes with the event."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from clinml.base import DataError, Floats, listing
from clinml.clinical import DAYS_IN, header_words, time_units
from clinml.data.columns import CodeChoices, Header, as_numbers
from clinml.data.outcome.follow_up import EVENT, FollowUp
from clinml.data.table import Column
from clinml.data.values import day_numbers, refuse_excel_days

FEWEST_AT_HORIZON = 10  # patients
_LEAST_FOLLOWED = 0.1  # below it, each patient at the horizon would stand in for more than ten
_WELL_FOLLOWED = 0.4
_ROUND_HORIZONS = {
    "days": (7, 14, 30, 90, 180, 365, 730, 1096, 1826, 3652),
    "weeks": (1, 4, 12, 26, 52, 104, 156, 260),
    "months": (1, 3, 6, 12, 24, 36, 60, 120),
    "years": (0.5, 1, 2, 3, 5, 10),
}
_ROUND_NUMBERS = tuple(digit * 10.0**power for power in range(-1, 5) for digit in (1, 2, 3, 5))
_NEARLY_WHOLE = 0.001  # five years are 1,825 or 1,826 days
_GROWN_UP, _OLDEST = 40, 110
_LEAST_CODE = 99  # follow-up may well end for everyone after 7 days, or after 96 weeks


@dataclass(frozen=True)
class Timing:
    """
    Attributes
    ----------
    column, start
        The follow-up time is ``column``, or else how far that lies after ``start``.
    horizon
        In ``unit``, which is None where nobody has named it.
    competing
        The labels of an event after which the outcome can no longer happen. They are the outcome column's own, unless
        there is a ``competing_column``.
    missing
        What the user said of the missing codes in ``column``.
    without_ill
        Patients whose event came at time zero had it already, and are left out.
    """

    column: str
    horizon: float
    unit: str | None = None
    start: str | None = None
    competing: tuple[str, ...] = ()
    competing_column: str | None = None
    missing: tuple[str, ...] = ()
    without_ill: bool = False

    def __str__(self) -> str:
        """Such as 'within 5 years'."""
        if self.unit is None and self.start:
            return f"by time {self.horizon:,.6g} from {self.start}"
        if self.unit is None:
            return f"by {self.column} {self.horizon:,.6g}"
        amount, unit = self.spoken
        return f"within {amount:,.6g} {unit.removesuffix('s') if amount == 1 else unit}"

    @property
    def spoken(self) -> tuple[float, str]:
        """The horizon as one would say it: 5 years, and not 1,826 days. The unit is '' where nobody has named it."""
        if self.unit is None:
            return self.horizon, ""
        years = self.horizon * DAYS_IN[self.unit] / DAYS_IN["years"]
        if round(years) and math.isclose(years, round(years), rel_tol=_NEARLY_WHOLE):
            return round(years), "years"
        if self.horizon % 1 and math.isclose(12 * years, round(12 * years)) and self.unit != "years":
            return round(12 * years), "months"
        return self.horizon, self.unit

    @property
    def axis(self) -> str:
        return f"{self.unit.capitalize()} since screening" if self.unit else f"Time since screening ({self.column})"


def unit_of(column: Column) -> str | None:
    """The unit that a duration's cells, header or variable label name; days, for dates; years, for adults' ages."""
    if holds_dates(column):
        return "days"
    in_cells = [written for written in column.cell_units() if written]
    words = [word for text in (*in_cells, column.name, column.label or "") for word in header_words(text)]
    named = time_units(words)
    if len(named) > 1 and in_cells:
        raise DataError(f"The times in '{column.name}' are in {listing(named)}. Write them all in one unit.")
    if not named and Header(column.name).says_age and column.kind == "numeric":
        ages = column.cell_numbers[column.codes]
        return "years" if np.nanmedian(ages) >= _GROWN_UP and np.nanquantile(ages, 0.99) <= _OLDEST else None
    return named[0] if len(named) == 1 else None


def holds_dates(column: Column) -> bool:
    filled = column.labels.dropna().astype("str")
    return column.kind == "date" or bool(len(filled) and filled.str.fullmatch(r"(19|20)\d\d[01]\d[0-3]\d").all())


def _days(start: Column, end: Column) -> tuple[Floats, Floats]:
    """Both columns are read with the day first, or both with the month first. A cell that is no date gives NaN."""
    days = day_numbers([*start.cells, *end.cells], f"'{start.name}' and '{end.name}'")
    return days[start.codes], days[len(start.cells) :][end.codes]


def days_between(start: Column, end: Column) -> Floats:
    starts, ends = _days(start, end)
    return ends - starts


def _without_codes(column: Column, words: Sequence[str]) -> Floats:
    said = CodeChoices.of(words)
    declared = as_numbers(said.declared, column.name)
    codes = [code for code in said.codes_in(column) if code in declared or not 0 <= code < _LEAST_CODE]
    return np.where(np.isin(column.numbers, codes), np.nan, column.numbers)


def clocks(end: Column, start: Column | None, missing: Mapping[str, Sequence[str]]) -> tuple[Floats, Floats]:
    """When each row's follow-up starts and ends, on one clock; dates as day numbers. A missing code gives NaN."""
    for column in filter(None, (end, start)):
        refuse_excel_days(column.cells[column.counts > 0].tolist(), f"'{column.name}'")
    if holds_dates(end):
        if start is None or not holds_dates(start):
            raise DataError(f"'{end.name}' holds dates. Name the date on which follow-up starts too.", "--start COL")
        return _days(start, end)
    for column in filter(None, (end, start)):
        if column.kind != "numeric" or holds_dates(column):
            raise DataError(f"A follow-up time is a number, or two numbers, or two dates. '{column.name}' won't do.")
    first = _without_codes(start, missing.get(start.name, ())) if start else np.zeros(len(end.codes))
    return first, _without_codes(end, missing.get(end.name, ()))


def durations(end: Column, start: Column | None, unit: str | None, missing: Mapping[str, Sequence[str]]) -> Floats:
    """Each row's follow-up time. Dates are counted in ``unit``; numbers are in it already."""
    starts, ends = clocks(end, start, missing)
    return (ends - starts) / clock_unit(end, unit)


def clock_unit(end: Column, unit: str | None) -> float:
    """How many steps of the column's clock make one ``unit``."""
    return DAYS_IN[unit or "days"] if holds_dates(end) else 1.0


def is_within_reach(follow_up: FollowUp) -> bool:
    reached = int(np.count_nonzero(follow_up.time >= follow_up.horizon))
    return reached >= FEWEST_AT_HORIZON and follow_up.share_followed >= _LEAST_FOLLOWED


def proposed_horizon(follow_up: FollowUp, unit: str | None) -> float:
    """The longest round time to which follow-up is good, and which does not lie far beyond the events."""
    last_event = follow_up.time[follow_up.status == EVENT].max(initial=0)
    rounds = _ROUND_HORIZONS[unit] if unit else _ROUND_NUMBERS
    trials = [FollowUp(follow_up.time, follow_up.status, float(horizon)) for horizon in rounds]
    usable = [trial for trial in trials if is_within_reach(trial) and trial.horizon < 2 * last_event]
    good = [trial for trial in usable if trial.share_followed >= _WELL_FOLLOWED] or usable[:1]
    median = float(np.median(follow_up.time))
    step = 10.0 ** math.floor(math.log10(median) - 1) if median else 1.0
    return good[-1].horizon if good else float(f"{median // step * step:.2g}")
