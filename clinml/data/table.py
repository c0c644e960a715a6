"""A Table: the cells of a file as text, column by column, and what they hold."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Literal

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from clinml.base import Answer, Bools, Clarification, DataError, Floats, Ints, OpenQuestions, suggest
from clinml.base.findings import Finding
from clinml.clinical import header_words, is_unit, names_sex, recognise, split_header, squash
from clinml.data.origin import Origin
from clinml.data.values import MISSING, TOP_CODED, Numbers, full_matches, is_date, label_key, unify

Kind = Literal["numeric", "categorical", "date", "empty"]
_MONTH = r"(?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*\.?"
_DATE = (
    rf"(?:\d{{4}}[-/.]\d\d?[-/.]\d\d?|\d\d?[-/.]\d\d?[-/.]\d{{2,4}}|\d\d?[- ]?{_MONTH}[- ,]*\d{{2,4}}"
    rf"|{_MONTH} \d\d?,? \d{{4}})(?:[ t,]+\d\d?:\d\d.*)?"
)
# A day, a word and a year, which is a date if the word is a month in any language that clinml knows.
_WORDED_DATE = r"(?:\d\d?\D{3,18}|\D{3,12}\d\d?\D{1,4})\d{4}(?:[ t,]+\d\d?:\d\d.*)?"
# '<65' and '65+' alone are two groups, and not numbers. So are the lines of therapy '1L' and '2L'.
_BAND = rf"(?:[<>≤≥]|over|above|older).*|{TOP_CODED}|\d\d?\s*[hl][a-z]*"
_DATE_SHARE = 0.8  # of the filled cells; the rest may be notes or slips
_LEADING_ZERO_SHARE = 0.02  # more than stray slips, so the cells are codes
_FEW_NUMBERS = 10  # distinct ones; so few may be the grades of a scale


@dataclass(frozen=True)
class ReadOptions:
    """Overrides for reading a file. ``header_row`` counts from 1, and 0 means that there is no header.

    Examples
    --------
    >>> import pathlib
    >>> _ = pathlib.Path("labs.csv").write_text("age;urea\\n70;6,5\\n81;7,25\\n")
    >>> clinml.read_table("labs.csv", clinml.ReadOptions(decimal=","))["urea"].numbers.tolist()
    [6.5, 7.25]
    """

    separator: str | None = None
    decimal: str | None = None
    header_row: int | None = None
    encoding: str | None = None
    sheet: str | None = None


@dataclass(eq=False)
class Column:
    """One column. Each distinct cell is held and parsed once: row ``i`` has the text ``cells[codes[i]]``."""

    name: str
    cells: pd.Index
    codes: Ints
    row_unit: str | None = None
    decimal: str | None = None  # set by the reader: the mark that settles cells such as '1,234'
    label: str | None = None  # the variable label of an SPSS, Stata or SAS file
    value_labels: dict[str, str] = field(default_factory=dict)  # the file's label for each code, used or not
    declared_missing: tuple[float, ...] = ()  # codes that the file calls missing; their cells are already empty
    out_of: float | None = None  # the maximum of scores that were written as '26/30'

    @property
    def text(self) -> pd.Series:
        return pd.Series(pd.Categorical.from_codes(self.codes, self.cells), name=self.name)

    def cell(self, row: int) -> str:
        return str(self.cells[self.codes[row]])

    def holds(self, text: str) -> Bools:
        """Which rows have exactly this text."""
        return np.asarray(pc.equal(pa.array(self.cells.array), text), bool)[self.codes]

    def keep_rows(self, rows: Bools) -> None:
        """Drop the other rows, and the cells that only they had. For the reader, before any cell is parsed."""
        codes = self.codes[rows]
        is_used = np.zeros(len(self.cells), bool)
        is_used[codes] = True
        self.cells = self.cells[is_used]
        self.codes = (np.cumsum(is_used) - 1).astype(codes.dtype)[codes]

    def recoded(self, texts: Sequence[str]) -> "Column":
        """``texts`` has the new text of each distinct cell."""
        positions, cells = pd.factorize(pd.Index(texts, dtype="str"))
        return replace(self, cells=cells, codes=positions[self.codes])

    def blanked(self, is_blank: Bools) -> "Column":
        """``is_blank`` goes by distinct cell."""
        return self.recoded(np.where(is_blank, "", self.cells).tolist())

    @property
    def stated_unit(self) -> str | None:
        """The unit in the header, in a row of units below it, or in the variable label."""
        return self.row_unit or split_header(self.name)[1] or _unit_in_label(self.label or "")

    @cached_property
    def _is_bare_number(self) -> Bools:
        return full_matches(self.cells, r"-?[0-9]+(?:\.[0-9]+)?")

    def says(self, pattern: str) -> Bools:
        """Which distinct cells match the pattern, in any case. Bare numbers are not tried, as it would be compiled
        again for each column of a wide table."""
        matches = np.zeros(len(self.cells), bool)
        if (others := ~self._is_bare_number).any():
            matches[others] = full_matches(self.cells[others], f"(?i){pattern}")
        return matches

    @cached_property
    def is_blank(self) -> Bools:
        return self.says(MISSING.pattern)

    @property
    def missing(self) -> Bools:
        return self.is_blank[self.codes]

    @cached_property
    def counts(self) -> Ints:
        """How many rows have each distinct cell; 0 for those that are missing."""
        return np.where(self.is_blank, 0, np.bincount(self.codes, minlength=len(self.cells)))

    @cached_property
    def parsed(self) -> Numbers:
        """The cells as numbers. A value label reads as its code."""
        if not self.value_labels:
            return Numbers.of(self.cells)
        codes = {label: code for code, label in self.value_labels.items()}
        return Numbers.of(pd.Index([codes.get(cell, cell) for cell in self.cells.tolist()], dtype="str"))

    @property
    def cell_numbers(self) -> Floats:
        """Each distinct cell's number: enough to judge a column by, even where its decimal mark is still in doubt."""
        return self.parsed.values(self.decimal or ".")

    @cached_property
    def kind(self) -> Kind:
        filled = self.counts.sum()
        if not filled:
            return "empty"

        def share(cells: Bools) -> float:
            return float(self.counts[np.asarray(cells, bool)].sum() / filled)

        if self.value_labels and self.cells.isin(self.value_labels.values()).any():
            return "categorical"
        if share(self.says(_DATE)) >= _DATE_SHARE:
            return "date"
        is_worded = share(self.says(_WORDED_DATE)) >= _DATE_SHARE
        if is_worded and share(np.array([is_date(cell) for cell in self.cells])) >= _DATE_SHARE:
            return "date"
        if share(full_matches(self.cells, r"0\d+")) > _LEADING_ZERO_SHARE and not recognise(
            self.name
        ):  # codes such as 007
            return "categorical"
        readable = self.parsed.readable
        if 1 < readable.sum() <= _FEW_NUMBERS and self.cells[readable].str.fullmatch(_BAND, case=False).all():
            return "categorical"
        # A word that recurs among a few numbers, such as '3+' or 'None', is a category of its own.
        if readable.sum() <= _FEW_NUMBERS and (self.counts[~readable] > max(2, 0.05 * filled)).any():
            return "categorical"
        return "numeric" if share(readable) >= (0.5 if readable.sum() > _FEW_NUMBERS else 0.75) else "categorical"

    @property
    def numbers(self) -> Floats:
        """Each row's number, or NaN."""
        if self.decimal is None and self.parsed.ambiguous.any():
            raise self.ambiguity()
        return self.cell_numbers[self.codes]

    def ambiguity(self) -> DataError:
        row = int(np.flatnonzero(self.parsed.ambiguous[self.codes])[0])
        sentence = (
            f"Column '{self.name}' is ambiguous: '{self.cell(row)}' in row {row + 1} may have a "
            "decimal mark or a thousands separator, and nothing else in the file tells which. "
            "Which is the decimal mark?"
        )
        answers = (
            Answer("A point, as in 1.5", {"decimal": "."}, "--decimal ."),
            Answer("A comma, as in 1,5", {"decimal": ","}, "--decimal ,"),
        )
        return OpenQuestions([Clarification("decimal-mark", (self.name,), sentence, answers)])

    @property
    def unreadable(self) -> Bools:
        """Rows that hold something, but not a number."""
        return (~self.parsed.readable & ~self.is_blank)[self.codes]

    def cell_units(self) -> dict[str, Bools]:
        """Each unit that is written in cells, with the rows that have it."""
        units = np.full(len(self.cells), "", dtype=object)
        units[list(self.parsed.units)] = list(self.parsed.units.values())
        return {unit: (units == unit)[self.codes] for unit in sorted(set(self.parsed.units.values()))}

    @cached_property
    def labels(self) -> pd.Series:
        """Each row's category, with one spelling for each; NaN where it is missing."""
        order = np.argsort(-self.counts, kind="stable")[: np.count_nonzero(self.counts)]
        cells = self.cells[order].tolist()
        spelling = unify(cells, names_sex(self.name))
        spelled = np.full(len(self.cells), None, dtype=object)
        spelled[order] = [spelling[cell] for cell in cells]
        codes, categories = pd.factorize(spelled, sort=True)
        return pd.Series(pd.Categorical.from_codes(codes[self.codes], categories.astype(str)), name=self.name)

    @cached_property
    def levels(self) -> Ints:
        """Each row's value as a number that equal values share; -1 where it is missing."""
        if self.kind == "numeric":
            return pd.factorize(self.cell_numbers[self.codes], sort=True)[0]
        return self.labels.cat.codes.to_numpy(np.int64)

    @property
    def words(self) -> list[str]:
        return header_words(self.name)


@dataclass(eq=False)
class Table:
    """``how`` tells, in words for the user, how the file was read. Rows are numbered from 1, below the header.

    Examples
    --------
    >>> table.names[:3]
    ['patient_id', 'age', 'sex']
    """

    source: str
    columns: list[Column]
    options: ReadOptions = field(default_factory=ReadOptions)
    how: dict[str, str] = field(default_factory=dict)
    sheets: list[str] = field(default_factory=list)
    findings: list[Finding] = field(default_factory=list)
    origin: Origin | None = None
    is_synthetic: bool = False

    def __len__(self) -> int:
        return len(self.columns[0].codes)

    def __iter__(self) -> Iterator[Column]:
        return iter(self.columns)

    @property
    def names(self) -> list[str]:
        return [column.name for column in self.columns]

    def find(self, name: str) -> Column | None:
        """The column of this name. Case, spaces and punctuation don't matter, unless two columns differ only so."""
        for form in (str, label_key, header_key):
            found = [column for column in self.columns if form(column.name) == form(name)]
            if len(found) == 1:
                return found[0]
        return None

    def __getitem__(self, name: str) -> Column:
        if column := self.find(name):
            return column
        raise DataError(f"There is no column '{name}' in {self.source}. {suggest(name, self.names)}")

    def frame(self, rows: slice = slice(None)) -> pd.DataFrame:
        """The cells as they were written."""
        return pd.DataFrame({column.name: column.cells[column.codes[rows]] for column in self.columns})


def _unit_in_label(label: str) -> str | None:
    """A label is a phrase, so its unit may also follow 'in' or a comma: 'Body weight in pounds'."""
    ending = re.search(r"(?:,|\bin) (\S+)$", label)
    return split_header(label)[1] or (ending[1] if ending and is_unit(ending[1]) else None)


def header_key(name: str) -> str:
    """A header without case, spaces and punctuation, but with the signs that tell CD4+ from CD4-, or % from #."""
    name = re.sub(r"-(?!\w)", "minus", name.strip())
    return squash(name.replace("%", "percent").replace("#", "count").replace("+", "plus")) or name
