"""Numbers that stand for 'not done', such as -4, 88 and 999, and the same numbers where they are ordinary values."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from clinml.base import Answer, Bools, Clarification, DataError, Floats, Ints, listing
from clinml.clinical import Analyte
from clinml.data.roles import NO_CODES, NOT_A_CODE
from clinml.data.table import Column
from clinml.data.values import looks_like_code, read_number

_FEWEST_ROWS = 3  # one high result is a sick patient, and three that are exactly alike are not
_LONG_CODE = 777  # a lone 88 or 99 is too often a true value to ask about
_FAR_BEYOND = 20  # times the highest other value, from which a single row is enough
_LEAST_GAP = 3  # so that the top of a short scale, such as 9 after 7, is never a code
_LEAST_GAP_WITHOUT_NINE = 5  # 7 or 8 alone is a code only beside answers such as 0, 1 and 2
_SHORT_SCALE = 3  # distinct values, beside which a single 9 is enough
_WIDE_SCALE = 5  # a top value from which -1 is no longer one of a few ordered codes
_MANY_VALUES = 20  # distinct ones; beside them, a value that is commoner than any other need not lie as far off
_MOSTLY = 0.9  # of the other values must fit a scale, for its bounds to count


@dataclass(frozen=True)
class CodeChoices:
    """What the user says of one column's codes."""

    declared: tuple[str, ...] = ()
    ordinary: tuple[str, ...] = ()
    looks_for_codes: bool = True

    @classmethod
    def of(cls, words: Sequence[str]) -> "CodeChoices":
        return cls(
            declared=tuple(word for word in words if word != NO_CODES and not word.startswith(NOT_A_CODE)),
            ordinary=tuple(word.removeprefix(NOT_A_CODE) for word in words if word.startswith(NOT_A_CODE)),
            looks_for_codes=NO_CODES not in words,
        )

    def codes_in(self, column: Column, scales: Sequence[Analyte] = ()) -> list[float]:
        """Those that are declared, and those that the column's values show."""
        codes = set(as_numbers(self.declared, column.name))
        if self.looks_for_codes:
            by_cell = column.cell_numbers
            is_judged = ~np.isnan(by_cell) & (column.counts > 0) & ~np.isin(by_cell, list(codes))
            values, position = np.unique(by_cell[is_judged], return_inverse=True)
            found = find_codes(values, np.bincount(position, column.counts[is_judged]).astype(np.int64), scales)
            codes |= set(found) - set(as_numbers(self.ordinary, column.name))
        return sorted(codes)


def rare_code_question(name: str, values: Floats, said: CodeChoices) -> Clarification | None:
    """One or two rows with 999 may be a code, or a sick patient. ``values`` are those that were taken as amounts."""
    found = find_codes(np.unique(values[~np.isnan(values)]), None) if said.looks_for_codes else []
    codes = [code for code in found if abs(code) >= _LONG_CODE and code not in as_numbers(said.ordinary, name)]
    if not codes:
        return None
    texts = tuple(f"{code:.10g}" for code in codes)
    sentence = f"'{name}' has the value {listing(texts)}, far from its other values. Does that mean 'not done'?"
    answers = (
        Answer.of("Yes, it is a code", missing={name: (*said.declared, *texts)}),
        Answer.of("No, it is a true value", missing={name: (*said.declared, *(NOT_A_CODE + text for text in texts))}),
    )
    return Clarification("rare-code", (name,), sentence, answers)


def as_numbers(words: Sequence[str], column: str) -> list[float]:
    numbers = [read_number(word).value for word in words]
    if wrong := [word for word, number in zip(words, numbers, strict=True) if np.isnan(number)]:
        raise DataError(f"'{wrong[0]}' is not a number, so it cannot be a code of '{column}'.", "--missing COL=CODE")
    return numbers


def find_codes(
    values: Floats, counts: Ints | None, scales: Sequence[Analyte] = (), known: Sequence[float] = ()
) -> list[float]:
    """The codes among a column's distinct ``values``, in rising order. ``scales`` are what its header may name.

    Without ``counts``, one row is enough: a code that passed for an outcome, or for a new patient's value, would do
    more harm than a true value that is held back. Those that are ``known`` to be true values are no codes.
    """
    is_usual = looks_like_code(values) & (values != 0) & ~np.isin(values, known)
    is_code = np.zeros(len(values), bool)
    if not is_usual.any():
        return []
    rows = np.full(len(values), np.inf) if counts is None else counts.astype(float)
    for scale in scales:
        is_outside = (values < scale.possible[0]) | (values > scale.possible[1])
        if rows[~is_outside].sum() >= _MOSTLY * rows[~(is_outside & is_usual)].sum() > 0:
            is_code |= is_outside & is_usual
    for _ in range(2):  # a code at one end widens the range, and may hide one at the other
        for find, side in ((_low_codes, values < 0), (_high_codes, values > 0)):
            is_code[~is_code] = find(values[~is_code], rows[~is_code], (is_usual & side)[~is_code])
    return values[is_code].tolist()


def codes_among(values: Floats) -> list[float]:
    """The codes among an outcome's values, such as 9 and -4 beside 0 and 1. A mark of 99 beside 85 is none."""
    distinct = np.unique(values[~np.isnan(values)])
    codes = find_codes(distinct, None)
    highest = np.setdiff1d(distinct, codes).max(initial=0)
    return [code for code in codes if not 10 <= code < min(100, 2 * highest)] if len(distinct) - len(codes) > 1 else []


def _high_codes(values: Floats, counts: Floats, is_shaped: Bools) -> Bools:
    """The longest run of code-like values at the top that stands apart from the rest."""
    others = np.flatnonzero(~is_shaped)
    for start in range(max(others[-1] + 1 if len(others) else 0, 2), len(values)):
        if _stands_apart(values[:start], values[start:], counts[start:].sum(), counts[:start].max()):
            return np.arange(len(values)) >= start
    return np.zeros(len(values), bool)


def _stands_apart(ordinary: Floats, codes: Floats, rows: float, commonest: float) -> bool:
    gap = codes[0] - ordinary[-1]
    if codes[0] < 10:  # a digit is a code only on a scale without steps of its own, such as 3, 6, 9
        is_scale = bool((np.diff(ordinary) <= 1).all() and not (ordinary * 2 % 1).any())
        is_short = len(ordinary) <= _SHORT_SCALE
        if 9 in codes:
            return is_scale and (rows >= _FEWEST_ROWS or is_short) and gap >= _LEAST_GAP
        if np.isinf(rows):
            return is_scale and bool(gap > ordinary[-1])
        return is_scale and rows >= _FEWEST_ROWS and is_short and gap >= _LEAST_GAP_WITHOUT_NINE
    if codes[0] >= _FAR_BEYOND * np.abs(ordinary).max():
        return True
    is_heap = rows > commonest and len(ordinary) >= _MANY_VALUES
    return rows >= _FEWEST_ROWS and bool(gap > np.ptp(ordinary) / (4 if is_heap else 2))


def _low_codes(values: Floats, counts: Floats, is_shaped: Bools) -> Bools:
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
    is_enough = bool(np.isinf(counts).all())
    runs_on = -2 in negatives or (highest < _WIDE_SCALE and not is_enough)
    is_heap = is_enough or counts[values == -1].sum() > counts[values == lowest].sum()
    is_apart = (
        is_negative & (values < -_LEAST_GAP) & (values + 1 != np.append(values[1:], np.nan)) & (-2 not in negatives)
    )
    return is_negative if not runs_on and (is_heap or len(negatives) > 1) else is_apart
