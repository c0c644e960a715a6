"""Numbers as people write them: either decimal mark, thousands separators, bounds such as '<0.5', and units."""

import math
import re
import unicodedata
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import pandas as pd

from clinml.base.arrays import Bools, Floats
from clinml.clinical.units import is_unit

_CELL = re.compile(r"(?:[<>]=?|[≤≥~])?\s*([-+]?)\s*([.,]?\d(?:[\d.,' ]*\d)?[.,]?)(e[-+]?\d+)?(-?)\s*(.*)", re.I)
# Most cells: a number that can be read in only one way, and that needs no closer look.
_PLAIN = r"-?(?:[0-9]+|[0-9]+\.(?:[0-9]{1,2}|[0-9]{4,}))"
_CURRENCY = r"(?:(?:US|[ACR])?\$|[€£¥₹฿₩]|USD|EUR|GBP|CHF)"
_MONEY = re.compile(rf"^([-+(]?)\s*{_CURRENCY}\s*|\s*{_CURRENCY}(?=\)?$)")
_YEARS = r"(?:\s*(?:years?|yrs?|y|jahre|ans|años|anos|anni|jaar)(?: old)?)?"
_OR_MORE = (
    r"(?:or|and|&) (?:older|over|above|more|greater|higher|up)|plus|(?:und|oder) (?:älter|mehr)|(?:et|ou) plus|"
    r"[oy] más|ou mais|e oltre|o più|(?:en|of) ouder|岁?及?以上"
)
# The open top of a scale, such as '90+' or '90 or older'. With one digit, '3+' is a grade.
TOP_CODED = rf"(\d{{2,}}){_YEARS}\s*(?:\+|{_OR_MORE}){_YEARS}"
_TOP_CODED = re.compile(TOP_CODED, re.IGNORECASE)
_OVER = re.compile(rf"(?:over|above|older than)\s*(\d{{2,}}){_YEARS}", re.IGNORECASE)  # the bound, as for '>89'
LARGEST = 1e30  # trees compute in 32-bit floats, and no measurement comes near this
_MAJORITY = 9  # cells with one decimal mark for each with the other, which is then a slip


class Reading(NamedTuple):
    """A cell's value if the decimal mark is a point, and if it is a comma. NaN where that reading is impossible."""

    point: float = math.nan
    comma: float = math.nan
    unit: str = ""


def _with_mark(digits: str, mark: str) -> str | None:
    """The digits in Python's notation, if they are well formed with this decimal mark."""
    whole, _, fraction = digits.partition(mark)
    grouped = re.fullmatch(r"[1-9]\d{0,2}([.,' ])\d{3}(?:\1\d{3})*|[1-9]\d?(?:,\d\d)+,\d{3}", whole)
    if (fraction.isdecimal() or not fraction) and (grouped or whole.isdecimal() or not whole):
        return re.sub(r"\D", "", whole) + "." + fraction
    return None


def read_cell(text: str) -> Reading:
    text = unicodedata.normalize("NFKC", text).translate({0x2212: "-", 0x2013: "-", 0x2019: "'"}).strip()
    return _read_number(text) or _read_worded(text)


def _read_worded(text: str) -> Reading:
    if top := _TOP_CODED.fullmatch(text) or _OVER.fullmatch(text):
        return _read_number(top[1]) or Reading()
    amount, signs = _MONEY.subn(r"\1", text)
    return (_read_number(amount) if signs == 1 else None) or Reading()


def _read_number(text: str) -> Reading | None:
    match = _CELL.fullmatch(re.sub(r"^\(([\d.,]+)\)$", r"-\1", text))
    if not match:
        return None
    sign, digits, exponent, minus, unit = match.groups("")
    if unit.startswith(("^", "*")) and digits.endswith(" 10"):  # the 10 of '7.2 10^9/L' belongs to the unit
        digits = digits.removesuffix(" 10")
        unit = "10" + unit
    if (unit and not is_unit(unit)) or (minus and (sign or unit)):
        return None
    plain = [_with_mark(digits, mark) for mark in ".,"]
    point, comma = (float(f"{sign or minus}{number}{exponent}") if number else math.nan for number in plain)
    return Reading() if abs(point) > LARGEST or abs(comma) > LARGEST else Reading(point, comma, unit)


@dataclass(frozen=True)
class Readings:
    """Both readings of each distinct cell of a column."""

    point: Floats
    comma: Floats
    units: dict[int, str]

    @classmethod
    def of(cls, cells: pd.Index) -> "Readings":
        plain = np.asarray(cells.str.fullmatch(_PLAIN), bool) & np.asarray(cells.str.len() < 30, bool)
        point = np.full(len(cells), np.nan)
        point[plain] = cells[plain].astype("float64[pyarrow]")
        comma = np.where(np.asarray(cells.str.contains(".", regex=False), bool), np.nan, point)
        units = {}
        rest = np.flatnonzero(
            ~plain & np.asarray(cells.str.match(rf"[^A-Za-z]|{_CURRENCY}|(?i:over|above|older)"), bool)
        )
        for position, cell in zip(rest, cells[rest].tolist(), strict=True):
            point[position], comma[position], unit = read_cell(cell)
            if unit:
                units[int(position)] = unit
        return cls(point, comma, units)

    @property
    def readable(self) -> Bools:
        return ~np.isnan(self.point) | ~np.isnan(self.comma)

    @property
    def ambiguous(self) -> Bools:
        """Cells such as '1,234', which are good numbers with either decimal mark."""
        return ~np.isnan(self.point) & ~np.isnan(self.comma) & (self.point != self.comma)

    @property
    def mark(self) -> str | None:
        """The decimal mark that the cells themselves show, if nearly all that show one agree."""
        points = int((self.readable & np.isnan(self.comma)).sum())
        commas = int((self.readable & np.isnan(self.point)).sum())
        if points > _MAJORITY * commas:
            return "."
        return "," if commas > _MAJORITY * points else None

    def values(self, mark: str) -> Floats:
        """The numbers, with ``mark`` settling the ambiguous cells."""
        first, second = (self.point, self.comma) if mark == "." else (self.comma, self.point)
        return np.where(np.isnan(first), second, first)


def number_text(value: float) -> str:
    """A number that a file stored as a number, as text that ``read_cell`` can read in only one way."""
    if float(value).is_integer() and abs(value) < 1e18:
        return str(int(value))
    text = repr(float(value))
    return text + "0" if re.fullmatch(r"-?[1-9]\d{0,2}\.\d{3}", text) else text
