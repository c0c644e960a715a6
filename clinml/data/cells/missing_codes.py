"""Numbers that stand for 'not done', such as -4, 88 and 999, and the same numbers where they are ordinary values."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from clinml.base.arrays import Bools, Floats, Ints
from clinml.base.errors import DataError
from clinml.clinical.analytes import Analyte
from clinml.data.numbers import read_cell
from clinml.data.roles import NO_CODES, NOT_A_CODE

_HIGH = re.compile(r"[789]|9+[5-9]|77+|88+[789]?|(?:88+\.8+|9+\.9+|99+\.[5-9]+)")
_LOW = re.compile(r"-(?:[1-9]|9+\d|77+|88+|4+\.4+|9+\.9+)")
_FEWEST_ROWS = 3  # one high result is a sick patient, and three that are exactly alike are not
_FAR_BEYOND = 20  # times the highest other value, from which a single row is enough
_LEAST_GAP = 3  # so that the top of a short scale, such as 9 after 7, is never a code
_LEAST_GAP_WITHOUT_NINE = 5  # 7 or 8 alone is a code only beside answers such as 0, 1 and 2
_SHORT_SCALE = 3  # distinct values, beside which a single 9 is enough
_WIDE_SCALE = 5  # a top value from which -1 is no longer one of a few ordered codes
_MOSTLY = 0.9  # of the other values must fit a scale, for its bounds to count


@dataclass(frozen=True)
class Said:
    """What the user says of one column's codes."""

    declared: tuple[str, ...] = ()
    ordinary: tuple[str, ...] = ()
    looks_for_codes: bool = True

    @classmethod
    def of(cls, words: Sequence[str]) -> "Said":
        return cls(
            declared=tuple(word for word in words if word != NO_CODES and not word.startswith(NOT_A_CODE)),
            ordinary=tuple(word.removeprefix(NOT_A_CODE) for word in words if word.startswith(NOT_A_CODE)),
            looks_for_codes=NO_CODES not in words,
        )


def as_numbers(words: Sequence[str], column: str) -> list[float]:
    readings = [read_cell(word) for word in words]
    numbers = [reading.comma if np.isnan(reading.point) else reading.point for reading in readings]
    if wrong := [word for word, number in zip(words, numbers, strict=True) if np.isnan(number)]:
        raise DataError(f"'{wrong[0]}' is not a number, so it cannot be a code of '{column}' (--missing COL=CODE).")
    return numbers


def find_codes(values: Floats, counts: Ints, scales: Sequence[Analyte] = ()) -> list[float]:
    """The codes among a column's distinct ``values``, in rising order. ``scales`` are what its header may name."""
    is_high = _shaped_like(_HIGH, values, values >= 7)
    is_low = _shaped_like(_LOW, values, values < 0)
    is_code = np.zeros(len(values), bool)
    if not (is_high | is_low).any():
        return []
    for scale in scales:
        low, high = scale.possible
        is_outside = (values < low) | (values > high)
        is_other = ~(is_outside & (is_high | is_low))
        if counts[~is_outside].sum() >= _MOSTLY * counts[is_other].sum() > 0:
            is_code |= ~is_other
    for _ in range(2):  # a code at one end widens the range, and may hide one at the other
        is_code[~is_code] = _low_codes(values[~is_code], counts[~is_code], is_low[~is_code])
        is_code[~is_code] = _high_codes(values[~is_code], counts[~is_code], is_high[~is_code])
    return values[is_code].tolist()


def _shaped_like(pattern: re.Pattern[str], values: Floats, among: Bools) -> Bools:
    """Only the values at either end are looked at: a code never lies in the midst of a column."""
    ends = np.zeros(len(values), bool)
    ends[:20] = ends[-20:] = True
    is_shaped = np.zeros(len(values), bool)
    is_shaped[ends & among] = [bool(pattern.fullmatch(f"{value:.10g}")) for value in values[ends & among]]
    return is_shaped


def _high_codes(values: Floats, counts: Ints, is_shaped: Bools) -> Bools:
    """The longest run of code-like values at the top that stands apart from the rest."""
    others = np.flatnonzero(~is_shaped)
    for start in range(max(others[-1] + 1 if len(others) else 0, 2), len(values)):
        if _stands_apart(values[:start], values[start:], int(counts[start:].sum())):
            return np.arange(len(values)) >= start
    return np.zeros(len(values), bool)


def _stands_apart(ordinary: Floats, codes: Floats, rows: int) -> bool:
    gap = codes[0] - ordinary[-1]
    if codes[0] < 10:  # a digit is a code only on a scale without steps of its own, such as 3, 6, 9
        is_scale = bool((np.diff(ordinary) <= 1).all() and not (ordinary * 2 % 1).any())
        is_short = len(ordinary) <= _SHORT_SCALE
        if 9 in codes:
            return is_scale and (rows >= _FEWEST_ROWS or is_short) and gap >= _LEAST_GAP
        return is_scale and rows >= _FEWEST_ROWS and is_short and gap >= _LEAST_GAP_WITHOUT_NINE
    if codes[0] >= _FAR_BEYOND * np.abs(ordinary).max():
        return True
    return rows >= _FEWEST_ROWS and bool(gap > np.ptp(ordinary) / 2)


def _low_codes(values: Floats, counts: Ints, is_shaped: Bools) -> Bools:
    """Negative codes beside values that are never negative, or far below those that can be."""
    is_negative = values < 0
    none = np.zeros(len(values), bool)
    if not is_shaped.any():
        return none
    if (~is_negative).sum() < 2 or not is_shaped[is_negative].all():
        ordinary = values[~is_shaped | (values > -9)]
        return is_shaped & (values < ordinary[0] - np.ptp(ordinary)) if len(ordinary) > 1 else none
    negatives = values[is_negative]
    lowest, highest = values[~is_negative][[0, -1]]
    if lowest - negatives[-1] > 1:
        return is_negative
    # -1 beside 0 may be a change of score, whose values thin out below 0 one step at a time.
    runs_on = -2 in negatives or highest < _WIDE_SCALE
    is_heap = counts[values == -1].sum() > counts[values == lowest].sum()
    is_apart = (
        is_negative & (values < -_LEAST_GAP) & (values + 1 != np.append(values[1:], np.nan)) & (-2 not in negatives)
    )
    return is_negative if not runs_on and (is_heap or len(negatives) > 1) else is_apart
