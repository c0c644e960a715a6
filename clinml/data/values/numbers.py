"""Numbers as people write them: either decimal mark, thousands separators, bounds such as '<0.5', flags and units."""

import math
import re
import unicodedata
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from clinml.base import Bools, Floats
from clinml.clinical import WORDS, is_unit

BARE_NUMBER = re.compile(r"-?[0-9]{1,20}(?:\.[0-9]{1,20})?")
# Most cells: a number that can be read in only one way, and that needs no closer look.
_PLAIN = r"-?(?:[0-9]+|[0-9]+\.(?:[0-9]{1,2}|[0-9]{4,}))"
_CURRENCY = r"(?:(?:US|[ACR])?\$|[€£¥₹฿₩]|USD|EUR|GBP|CHF)"
_YEARS = rf"(?:\s*(?:{WORDS['years'].pattern}|años|y)(?: old)?)?"
_OR_MORE = (
    r"(?:or|and|&) (?:older|over|above|more|greater|higher|up)|plus|(?:und|oder) (?:älter|mehr)|(?:et|ou) plus|"
    r"[oy] más|ou mais|e oltre|o più|(?:en|of) ouder|岁?及?以上"
)
# The open top of a scale, such as '90+' or '90 or older'. With one digit, '3+' is a grade.
TOP_CODED = rf"(\d{{2,}}){_YEARS}\s*(?:\+|{_OR_MORE}){_YEARS}"
_MARK = r"(?:[*!↑↓⇑⇓▲▼]+|[(\[](?:[hla]|hh|ll|high|low|abn\w*|crit\w*)[)\]])"
_FLAG = r"(?:hh?|ll?|hi|lo|high|low|abn|abnormal|crit|critical)"
# A laboratory's flag on a result outside its reference interval: before it, at its end, or before its unit.
_FLAGS = (
    (rf"^(?:{_MARK}|{_FLAG}\s)\s*(?=[-<>≤≥\d])", ""),
    (rf"(\d.*?)(?:\s*{_MARK}|\s+{_FLAG}){{1,3}}$", r"\1"),
    (rf"(\d)(?:\s*{_MARK}|\s+{_FLAG})\s+(?=\S*[/%]|mmhg$)", r"\1 "),
)
SCORE = r"^(\d{1,3}(?:[.,]\d\d?)?)\s*/\s*(\d{1,3})$"  # with its maximum: '26/30'


class Grammar(NamedTuple):
    """How a cell is read. The calculator's script takes these patterns as they are, so they keep to the syntax that
    Python and JavaScript share. Case does not count.

    A space goes before a ``glued`` flag, whose case does count: '8l' is a slip for 81. The ``rewrites`` follow, in
    order. ``cell`` then gives the sign, digits, exponent, trailing minus and unit. ``grouped``
    is a whole part with thousands separators.
    """

    glued: str
    rewrites: tuple[tuple[str, str], ...]
    cell: str
    grouped: str


GRAMMAR = Grammar(
    glued=r"([\d*!])(?=(?:HH?|LL?)(?:$|[ *!]))",
    rewrites=(
        ("[−–]", "-"),
        ("’", "'"),
        *_FLAGS,
        (rf"^{TOP_CODED}$", r"\1"),
        (rf"^(?:over|above|older than)\s*(\d{{2,}}){_YEARS}$", r"\1"),  # the bound, as for '>89'
        (rf"^([-+(]?)\s*{_CURRENCY}\s*", r"\1"),
        (rf"\s*{_CURRENCY}(?=\)?$)", ""),
        (r"^\(([\d.,]+)\)$", r"-\1"),
        (r"(\d) (10[*^])", r"\1 x\2"),  # the 10 of '7.2 10^9/L' belongs to the unit
    ),
    cell=r"^(?:[<>]=?|[≤≥~])?\s*([-+]?)\s*([.,]?\d(?:[\d.,' ]*\d)?[.,]?)(e[-+]?\d+)?(-?)\s*(.*)$",
    grouped=r"^(?:[1-9]\d{0,2}([.,' ])\d{3}(?:\1\d{3})*|[1-9]\d?(?:,\d\d)+,\d{3})$",
)
_REWRITES = [(re.compile(pattern, re.IGNORECASE), replacement) for pattern, replacement in GRAMMAR.rewrites]
_CELL = re.compile(GRAMMAR.cell, re.IGNORECASE)
_MAY_BE_NUMBER = rf"[^A-Za-z]|(?i:{_CURRENCY}|over|above|older|{_FLAG}\s)"
LONGEST_NUMBER = 60  # characters, with its unit and flag
LARGEST = 1e30  # trees compute in 32-bit floats, and no measurement comes near this
_MAJORITY = 9  # cells with one decimal mark for each with the other, which is then a slip


class Number(NamedTuple):
    """A cell's value if the decimal mark is a point, and if it is a comma. NaN where that reading is impossible."""

    point: float = math.nan
    comma: float = math.nan
    unit: str = ""

    @property
    def value(self) -> float:
        """With a decimal point, if it can be read so."""
        return self.comma if math.isnan(self.point) else self.point


def full_matches(cells: pd.Index, pattern: str) -> Bools:
    """As ``cells.str.fullmatch``, whose fixed cost is most of the time that a short column takes."""
    texts = pa.array(cells.array, pa.large_string())
    return np.asarray(pc.match_substring_regex(texts, f"^(?:{pattern})$").fill_null(False), bool)


def _with_mark(digits: str, mark: str) -> str | None:
    """The digits in Python's notation, if they are well formed with this decimal mark."""
    whole, _, fraction = digits.partition(mark)
    if (fraction.isdecimal() or not fraction) and (whole.isdecimal() or not whole or re.match(GRAMMAR.grouped, whole)):
        return re.sub(r"\D", "", whole) + "." + fraction
    return None


def _parse(text: str) -> Number | None:
    match = _CELL.match(text)
    if not match:
        return None
    sign, digits, exponent, minus, unit = match.groups("")
    if (unit and not is_unit(unit)) or (minus and (sign or unit)):
        return None
    plain = [_with_mark(digits, mark) for mark in ".,"]
    point, comma = (float(f"{sign or minus}{number}{exponent}") if number else math.nan for number in plain)
    return Number() if abs(point) > LARGEST or abs(comma) > LARGEST else Number(point, comma, unit)


def without_flag(text: str) -> str:
    bare = spaced = re.sub(GRAMMAR.glued, r"\1 ", text)
    for pattern, replacement in _FLAGS if len(text) <= LONGEST_NUMBER else ():
        bare = re.sub(pattern, replacement, bare, flags=re.IGNORECASE)
    return text if bare == spaced else bare


def read_number(text: str) -> Number:
    text = unicodedata.normalize("NFKC", text).strip()
    if len(text) > LONGEST_NUMBER or not re.match(_MAY_BE_NUMBER, text):
        return Number()
    if not re.fullmatch(r"[\d.,]+", text):
        text = re.sub(GRAMMAR.glued, r"\1 ", text)
        for pattern, replacement in _REWRITES:
            text = pattern.sub(replacement, text)
    return _parse(text) or Number()


@dataclass(frozen=True)
class Numbers:
    """Both readings of each distinct cell of a column."""

    point: Floats
    comma: Floats
    units: dict[int, str]

    @classmethod
    def of(cls, cells: pd.Index) -> "Numbers":
        texts = pa.array(cells.array, pa.large_string())
        plain = full_matches(cells, _PLAIN) & (np.asarray(pc.binary_length(texts)) < 30)
        point = np.full(len(cells), np.nan)
        point[plain] = texts.filter(plain).cast(pa.float64())
        comma = np.where(np.asarray(pc.match_substring(texts, "."), bool), np.nan, point)
        rest = np.flatnonzero(~plain)
        if not len(rest):
            return cls(point, comma, {})
        units = {}
        rest = rest[np.asarray(cells[rest].str.match(_MAY_BE_NUMBER), bool)]
        for position, cell in zip(rest, cells[rest].tolist(), strict=True):
            point[position], comma[position], unit = read_number(cell)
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
    """A number that a file stored as a number, as text that ``read_number`` can read in only one way."""
    if float(value).is_integer() and abs(value) < 1e18:
        return str(int(value))
    text = repr(float(value))
    return text + "0" if re.fullmatch(r"-?[1-9]\d{0,2}\.\d{3}", text) else text
