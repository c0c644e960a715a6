"""Cells for spreadsheets, in which text stays text and numbers stay numbers."""

import codecs
import math
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from typing import IO, Any

import numpy as np
import pandas as pd

# What starts like a formula, but is none: a number with either decimal mark, or a dash for 'missing'.
_HARMLESS = r"[-+]?[.,]?\d[\d.,]*(?:[eE][-+]?\d+)?%?|[-+]|-+"
_LONG_BLOCK = 1000  # rows; a block this long may be followed by others, whose letters are not yet known


def defused(cells: pd.Series) -> pd.Series:
    """Text for a CSV file, with an apostrophe before whatever a spreadsheet would run as a formula."""
    cells = cells.astype("str")
    return cells.mask(cells.str.match(r"\s*[=+\-@]") & ~cells.str.fullmatch(_HARMLESS), "'" + cells)


def csv_bytes(frame: pd.DataFrame, header: bool = True) -> bytes:
    """UTF-8. Excel shows accents only after a byte-order mark, so a file that may have any starts with one."""
    safe = frame.apply(lambda column: column if pd.api.types.is_numeric_dtype(column) else defused(column))
    names = defused(pd.Series(frame.columns)).tolist()
    content = safe.to_csv(index=False, header=header and names, lineterminator="\n").encode()
    needs_mark = header and (not content.isascii() or len(frame) >= _LONG_BLOCK)
    return codecs.BOM_UTF8 + content if needs_mark else content


@contextmanager
def workbook(file: IO[bytes]) -> Iterator[Any]:
    import xlsxwriter

    with xlsxwriter.Workbook(file, {"in_memory": True}) as book:
        yield book


def write_rows(sheet: Any, rows: Iterable[Sequence[Any]], start: int = 0, style: Any = None) -> None:
    """Each cell is written by its type. XlsxWriter's own guess would make formulas and links out of text."""
    for row, cells in enumerate(rows, start):
        for column, cell in enumerate(cells):
            if isinstance(cell, int | float | np.number):
                if math.isfinite(cell):
                    sheet.write_number(row, column, cell, style)
            elif cell is not None and cell != "":
                sheet.write_string(row, column, str(cell), style)
