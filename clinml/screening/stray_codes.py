"""Numbers in a new file that look like codes for 'not done', and that the training file never had."""

import numpy as np

from clinml.base.arrays import Floats
from clinml.data.cells.missing_codes import find_codes
from clinml.data.inputs import Input
from clinml.evidence.profile import Profile
from clinml.screening.amounts import Amounts
from clinml.screening.checks import impossible, likely_units, outside_training

_NEVER_BY_CHANCE = 777  # from here up, a number such as 999 is a code even in a single row
_MANY_ROWS = 100
_USUAL_CODES = (
    *(0, 9, 77, 88, 95, 96, 97, 98, 99, 777, 888, 995, 996, 997, 998, 999, 7777, 8888, 9997, 9998, 9999, 99999),
    *(88.8, 99.9, 888.8, 999.9),
    *(-1, -2, -3, -4, -5, -6, -7, -8, -9, -77, -88, -99, -999, -9999),
)


def stray_codes(each: Input, profile: Profile, amounts: Amounts) -> list[float]:
    """As the file writes them. Each stands apart from the training range, and from the file's other values."""
    written = amounts.written[~np.isnan(amounts.values)]
    trained = each.from_model(np.array([profile.low, profile.high]), amounts.unit) / amounts.factor
    values, counts = np.unique(np.r_[written, trained], return_counts=True)
    is_new = outside_training(profile, each.to_model(amounts.factor * values, amounts.unit))
    counts = np.where(is_new & (values >= _NEVER_BY_CHANCE), _MANY_ROWS, counts)
    is_code = np.isin(values, find_codes(values, counts))
    is_code |= (values == 0) & _zero_is_a_code(each, profile, amounts, values[~is_code])
    return values[is_code & is_new].tolist()


def _zero_is_a_code(each: Input, profile: Profile, amounts: Amounts, values: Floats) -> bool:
    """A measurement's bounds say so. Otherwise 0 must lie over a standard deviation below all else, and not be the
    next step of a scale that starts at 1."""
    if each.lab:
        return bool(impossible(each, np.zeros(1), amounts.unit)[0])
    lowest = amounts.factor * values[values != 0].min(initial=np.inf)
    return bool(lowest > profile.sd and lowest != 1)


def passing_as_values(each: Input, profile: Profile, amounts: Amounts, codes: list[float]) -> list[float]:
    """The codes that would be scored. A measurement's own checks stop the rows of the others."""
    values = amounts.factor * np.array(codes)
    is_stopped = impossible(each, values, amounts.unit) | (likely_units(each, profile, values, amounts.unit) != "")
    return [code for code, stopped in zip(codes, is_stopped, strict=True) if not stopped]


def is_typed_code(each: Input, profile: Profile, value: float, unit: str | None) -> bool:
    """Whether a number typed for one patient is a usual code, and would keep a file of that patient from a risk."""
    if value not in _USUAL_CODES:
        return False
    no = np.zeros(1, bool)
    return bool(stray_codes(each, profile, Amounts(np.array([value], float), unit, is_code=no, is_declared=no)))


def typed_codes(each: Input, profile: Profile, unit: str | None) -> list[float]:
    return [code for code in _USUAL_CODES if is_typed_code(each, profile, code, unit)]
