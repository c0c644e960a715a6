"""Dates as hospitals spell them. The month names are model-labelled."""

import datetime
import re
import unicodedata
from collections.abc import Iterable, Sequence

import numpy as np

from clinml.base.arrays import Floats
from clinml.base.errors import DataError

DAY = 86_400.0
YEAR = 365.25 * DAY
EPOCH = datetime.datetime(1970, 1, 1)
FIRST_YEAR = 1850
CLOCK = r"(?i)[ T,]+(\d\d?):(\d\d)(?::(\d\d)(?:[.,]\d+)?)? ?(?:([ap])\.?m\.?)? ?(?:Z|UTC|[-+]\d\d:?\d*)?$"
_BUDDHIST_FROM = 2400  # MIMIC's shifted years end before 2300
_BUDDHIST_ERA = 543
_YEARS_AHEAD = 10  # a two-digit year this far ahead is still read as the future, which no input can use
_MONTHS = (
    "jan ene gen|feb fev|mar mrz maa mrt mae|apr avr abr|may mai mei mag maj|jun juin giu|jul juil lug|aug aou ago|"
    "sep set|oct okt out ott|nov|dec dez dic des"
)
_MONTH_BY_START = {start: number for number, starts in enumerate(_MONTHS.split("|"), 1) for start in starts.split()}
_FILLERS = ("de", "of", "st", "nd", "rd", "th", "er")
_STAND_IN = re.compile(
    r"\b[29]999\b|^[29]999\d{4}$|^(?:1900\D?01\D?01|0?1\D0?1\D1900|1899\D12\D3[01])\b"
)  # for no date
_DOTTED = re.compile(r"\d\d?\.\d\d?\.\d{2,4}")  # with the day first, unless a date shows otherwise
_SET_THE_ORDER = (
    'Set the order of dates (date_order = "dmy" or "mdy", at the top of the definition), or write them as 2020-04-03.'
)


def seconds_of(moment: datetime.date) -> float:
    if not isinstance(moment, datetime.datetime):
        moment = datetime.datetime.combine(moment, datetime.time())
    return (moment.replace(tzinfo=None) - EPOCH).total_seconds()


def date_of(seconds: float) -> datetime.date:
    return (EPOCH + datetime.timedelta(seconds=seconds)).date()


def _date(year: str, month: str | int, day: str, is_past: bool) -> float | None:
    number = int(year)
    if len(year) == 2:
        number += 2000 if 2000 + number <= datetime.date.today().year + (0 if is_past else _YEARS_AHEAD) else 1900
    elif _BUDDHIST_FROM <= number < _BUDDHIST_FROM + _BUDDHIST_ERA:
        number -= _BUDDHIST_ERA
    try:
        return seconds_of(datetime.date(number, int(month), int(day))) if number >= FIRST_YEAR else None
    except (ValueError, OverflowError):
        return None


def readings(cell: str, is_past: bool = False) -> tuple[float | None, float | None]:
    """A date without a time of day, in seconds since 1970: read with the day first, and with the month first."""
    text = re.sub("[\u0300-\u036f]", "", unicodedata.normalize("NFKD", cell).casefold())
    numbers = re.findall(r"[0-9]+", text)
    words = [word for word in re.findall("[a-z]+", text) if word not in _FILLERS]
    only = None
    if len(words) == 1 and len(numbers) == 2:
        day, year = numbers[::-1] if len(numbers[0]) == 4 else numbers
        month = _MONTH_BY_START.get(words[0][:4]) or _MONTH_BY_START.get(words[0][:3])
        only = _date(year, month, day, is_past) if month else None
    elif not words and re.fullmatch(r"\d{8}", text):
        only = _date(text[:4], text[4:6], text[6:], is_past)
    elif not words and len(numbers) == 3:
        first, second, third = numbers
        if len(first) != 4:
            return _date(third, second, first, is_past), _date(third, first, second, is_past)
        only = _date(first, second, third, is_past)
    return only, only


def read_dates(
    cells: Iterable[str], order: str | None, place: str, is_past: bool = False, remedy: str = _SET_THE_ORDER
) -> dict[str, float]:
    """The cells that are dates. One order of day and month holds for a whole column."""
    both = {cell: readings(cell, is_past) for cell in cells}
    if order is None:
        day_first = any(dmy is not None and mdy is None for dmy, mdy in both.values())
        month_first = any(mdy is not None and dmy is None for dmy, mdy in both.values())
        if day_first and month_first:
            raise DataError(f"In {place}, some dates have the day first and others the month. Write them in one way.")
        if not (day_first or month_first) and any(dmy != mdy for dmy, mdy in both.values()):
            raise DataError(f"The dates in {place} are ambiguous: each could have the day or the month first. {remedy}")
        order = "mdy" if month_first else "dmy"
    chosen = {cell: mdy if order == "mdy" else dmy for cell, (dmy, mdy) in both.items()}
    return {cell: seconds for cell, seconds in chosen.items() if seconds is not None}


def _day_and_time(cell: str) -> tuple[str, float]:
    """The cell without its time of day, and that time in seconds."""
    clock = re.search(CLOCK, cell.strip())
    if clock is None:
        return cell.strip(), 0.0
    hours, minutes, seconds = (int(part or 0) for part in clock.groups()[:3])
    if half := clock[4]:
        hours = hours % 12 + (12 if half.lower() == "p" else 0)
    return cell.strip()[: clock.start()], 3600.0 * hours + 60 * minutes + seconds


def is_date(cell: str) -> bool:
    return readings(_day_and_time(cell)[0]) != (None, None)


def day_numbers(cells: Sequence[str], place: str, order: str | None = None) -> Floats:
    """Days since 1970, with the time of day. A cell that is no date, or a database's stand-in for none, gives NaN."""
    parts = [("", 0.0) if _STAND_IN.search(cell) else _day_and_time(cell) for cell in cells]
    days = {day for day, _ in parts}
    if order is None and any(map(_DOTTED.fullmatch, days)):
        is_day_first = all(dmy is not None or mdy is None for dmy, mdy in map(readings, days))
        order = "dmy" if is_day_first else None
    midnights = read_dates(days, order, place, remedy="Write them as 2020-04-03.")
    return np.array([midnights.get(day, np.nan) + time for day, time in parts], float) / DAY
