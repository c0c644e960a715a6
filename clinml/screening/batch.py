"""Screening many patients."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import IO

import numpy as np
import pandas as pd

from clinml.base.arrays import Floats
from clinml.base.errors import DataError, count
from clinml.base.findings import Finding
from clinml.base.progress import Progress
from clinml.data.spreadsheet import csv_bytes, workbook, write_rows
from clinml.data.table import Column, Table
from clinml.screening.intake import Intake, take_in
from clinml.screening.model import ScreeningModel

_BLOCK = 10_000
_MOST_EXCEL_CELLS = 4_000_000  # a workbook is built in memory, so that no temporary file holds patients
_ADDED = ("risk", "screen", "note")


@dataclass(frozen=True)
class Screened:
    """One result for each row of the table, in its order. ``risk`` is NaN where the row was not scored."""

    table: Table
    risk: Floats
    threshold: float
    notes: np.ndarray
    findings: list[Finding]

    def decisions(self, rows: slice = slice(None)) -> np.ndarray:
        risk = self.risk[rows]
        return np.select([np.isnan(risk), risk >= self.threshold], ["not scored", "positive"], "negative")

    @property
    def summary(self) -> str:
        positive, unscored = int((self.risk >= self.threshold).sum()), int(np.isnan(self.risk).sum())
        negative = len(self.risk) - positive - unscored
        return (
            f"Of {count(len(self.risk), 'row')}: {positive:,} positive, {negative:,} negative, {unscored:,} not scored."
        )

    def frame(self, rows: slice = slice(None)) -> pd.DataFrame:
        """The patients as they were written, with ``risk``, ``screen`` and ``note``."""
        frame = self.table.frame(rows)
        for name in frame.columns.intersection(_ADDED):
            renamed = f"{name}_in_file"
            while renamed in frame:
                renamed += "_"
            frame = frame.rename(columns={name: renamed})
        return frame.assign(risk=self.risk[rows], screen=self.decisions(rows), note=self.notes[rows])

    def _blocks(self) -> Iterator[pd.DataFrame]:
        """The output, with the numbers of numeric columns written in one way, whatever their decimal mark was."""
        numbers = {position: _bare_numbers(column) for position, column in enumerate(self.table)}
        for start in range(0, len(self.risk), _BLOCK):
            rows = slice(start, start + _BLOCK)
            block = self.frame(rows)
            for position, column in enumerate(self.table):
                if (cells := numbers[position]) is not None:
                    block.isetitem(position, cells[column.codes[rows]])
            yield block

    def write_csv(self, file: IO[bytes]) -> None:
        for number, block in enumerate(self._blocks()):
            file.write(csv_bytes(block, header=not number))

    def write_excel(self, file: IO[bytes]) -> None:
        require_fits_excel(self.table)
        with workbook(file) as book:
            sheet = book.add_worksheet("Screening")
            sheet.freeze_panes(1, 0)
            for number, block in enumerate(self._blocks()):
                write_rows(sheet, [block.columns], style=book.add_format({"bold": True}))
                write_rows(sheet, block.itertuples(index=False), 1 + number * _BLOCK)


def fits_excel(table: Table) -> bool:
    return len(table) * (len(table.columns) + len(_ADDED)) <= _MOST_EXCEL_CELLS


def require_fits_excel(table: Table) -> None:
    if not fits_excel(table):
        raise DataError(f"The results would pass the limit of {_MOST_EXCEL_CELLS:,} cells for Excel. Write a CSV file.")


def _bare_numbers(column: Column) -> np.ndarray | None:
    """Each distinct cell of a numeric column: as a number, or as its text if it is more than a number."""
    if column.kind != "numeric" or (column.decimal is None and column.readings.ambiguous.any()):
        return None
    values = column.readings.values(column.decimal or ".")
    is_bare = np.asarray(column.cells.str.fullmatch(r"[-+]?[\d., ']+(?:[eE][-+]?\d+)?"), bool) & (np.abs(values) < 1e15)
    cells = column.cells.to_numpy(object, copy=True)
    cells[is_bare] = np.array([int(v) if v.is_integer() else v for v in values[is_bare].tolist()], dtype=object)
    return cells


def score_intake(model: ScreeningModel, intake: Intake, progress: Progress | None = None) -> Floats:
    """Each row's raw score, or NaN."""
    scores = np.full(len(intake.scorable), np.nan)
    for block in intake.blocks():
        (progress or Progress()).update(block.start / len(scores), "Screening")
        rows = intake.scorable[block]
        scores[block][rows] = model.pipeline.scores(intake.matrix(block)[rows])
    return scores


def screen_table(
    model: ScreeningModel,
    table: Table,
    units: Mapping[str, str] | None = None,
    female: str | None = None,
    progress: Progress | None = None,
) -> Screened:
    """Give each patient in a table a risk.

    Parameters
    ----------
    units
        By column, where the file does not state them and they are not the training file's.
    female
        The file's code for women, where sex is a number.

    Examples
    --------
    >>> list(clinml.screen_table(model, other_site).frame())[-3:]
    ['risk', 'screen', 'note']
    """
    intake = take_in(model, table, units, female)
    if not model.evidence.performance.beats_chance:
        intake.note(intake.scorable, "The model has not been shown to do better than chance.")
    if model.evidence.synthetic:
        intake.note(intake.scorable, "The model was trained on synthetic patients.")
    risk = model.calibrator.risks(score_intake(model, intake, progress))
    return Screened(table, risk, model.threshold, intake.notes, intake.findings)
