"""A file's bytes as rows of text cells, whatever its format. Nothing here knows what a header is."""

import csv
import datetime
import io
import re
import zipfile
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from functools import partial
from itertools import islice
from pathlib import PurePath
from typing import Any

import pandas as pd

from clinml.base.errors import DataError, suggest
from clinml.data.numbers import number_text
from clinml.data.table import ReadOptions

MAX_BYTES = 200 * 2**20
MAX_UNZIPPED = 1024 * 2**20
MAX_ROWS = 2_000_000
MAX_COLUMNS = 2_000
MAX_CELLS = 100_000_000
SEPARATORS = {"\t": "tab", ";": "semicolon", "|": "pipe", ",": "comma"}
_STATISTICS = {".sav": "sav", ".zsav": "sav", ".dta": "dta", ".sas7bdat": "sas7bdat", ".xpt": "xport"}
_ENCODINGS = ["utf_8", "utf_16", "utf_16_le", "utf_16_be", "cp1252"]
_ROWS_AROUND_TABLE = 100  # titles and notes do not count towards the limit
_SNIFFED_CHARACTERS = 500_000  # enough lines to find the separator of a wide table
_WEIGHT_OF_AGREEMENT = 0.25  # being on every line counts for more than giving lines of one width
_SNIFFED_LINES = 200  # enough to reach past any titles


@dataclass
class Grid:
    """``named`` is true where the format itself has column names, which are then the first row."""

    rows: Iterator[list[str]]
    how: dict[str, str]
    named: bool = False
    separator: str | None = None
    sheets: list[str] = field(default_factory=list)


def check_size(size: int = 0, rows: int = 0, columns: int = 0, unzipped: int = 0) -> None:
    limits = (
        (size > MAX_BYTES, "is larger than the limit of 200 MB"),
        (unzipped > MAX_UNZIPPED, "unzips to more than the limit of 1 GB"),
        (rows > MAX_ROWS, f"has more than the limit of {MAX_ROWS:,} rows"),
        (columns > MAX_COLUMNS, f"has more than the limit of {MAX_COLUMNS:,} columns"),
        (rows * columns > MAX_CELLS, f"has more than the limit of {MAX_CELLS:,} cells"),
    )
    for exceeded, problem in limits:
        if exceeded:
            raise DataError(f"The file {problem}. Keep only the rows and columns that you need, or split it.")


def open_grid(content: bytes, name: str, options: ReadOptions) -> Grid:
    check_size(size=len(content))
    suffix = PurePath(name).suffix.lower()
    if content.startswith(b"PAR1"):
        form = "Parquet"
        read = partial(_parquet, content)
    elif content.startswith((b"PK\x03\x04", b"\xd0\xcf\x11\xe0")):
        form = "Excel"
        read = partial(_workbook, content, options.sheet)
    elif suffix in _STATISTICS:
        form = "SPSS, Stata or SAS"
        read = partial(_statistics, content, _STATISTICS[suffix], options.encoding)
    else:
        return _delimited(content, name, options)
    try:
        return read()
    except DataError:
        raise
    except Exception as error:  # each parser has its own exceptions for a damaged file
        raise DataError(f"{name} is not a readable {form} table ({error}). Save it again, or as CSV.") from error


def frame_grid(frame: pd.DataFrame, form: str) -> Grid:
    check_size(rows=len(frame), columns=frame.shape[1])
    narrow = frame.select_dtypes("float32").columns  # 1.1 in 32 bits would otherwise become 1.100000023
    frame = frame.astype(dict.fromkeys(narrow, str)).astype(dict.fromkeys(narrow, float))

    def rows() -> Iterator[list[str]]:
        yield [str(name) for name in frame.columns]
        yield from _texts(frame.itertuples(index=False, name=None))

    return Grid(rows(), {"Format": form}, named=True)


def _texts(rows: Iterable[Iterable[Any]]) -> Iterator[list[str]]:
    return ([_text(value) for value in row] for row in rows)


def _text(value: Any) -> str:
    if value is None or value is pd.NaT or value is pd.NA:
        return ""
    if isinstance(value, float):
        return "" if value != value else number_text(value)
    return value.isoformat() if isinstance(value, datetime.date) else str(value)


def _delimited(content: bytes, name: str, options: ReadOptions) -> Grid:
    from charset_normalizer import from_bytes

    check_size(rows=max(content.count(b"\n"), content.count(b"\r")) - _ROWS_AROUND_TABLE)
    encoding = options.encoding
    if encoding is None:
        guess = from_bytes(content, cp_isolation=_ENCODINGS, threshold=1.0).best()
        if guess is None:
            raise DataError(f"{name} is not a table, or its encoding is unusual. If so, name it (--encoding cp1250).")
        encoding = guess.encoding
    undecodable = DataError(f"{name} cannot be read with the encoding '{encoding}'. Choose another.")
    try:
        start = io.TextIOWrapper(io.BytesIO(content), encoding, newline="").read(_SNIFFED_CHARACTERS).lstrip("\ufeff")
    except (LookupError, UnicodeError) as error:
        raise undecodable from error
    if start.count("\0") > 2 or re.match(r"\s*(%PDF|<[!?]|<html|\{\s*\"|\[\s*\{)", start, re.IGNORECASE):
        raise DataError(f"{name} is not a table. Use CSV, TSV, Excel, Parquet, SPSS, Stata or SAS.")
    hint = re.match(r'"?sep=(.)"?\s', start)
    separator = options.separator or (hint[1] if hint else _separator(start))
    separator = {word: mark for mark, word in SEPARATORS.items()}.get(separator, separator.replace("\\t", "\t"))
    if len(separator) != 1 or separator in '"\r\n':
        raise DataError(f"The separator must be one character, or one of: {', '.join(SEPARATORS.values())}.")

    def rows() -> Iterator[list[str]]:
        lines = io.TextIOWrapper(io.BytesIO(content), encoding, newline="")
        reader = csv.reader(_clean(lines), delimiter=separator, skipinitialspace=True, strict=True)
        line = 0
        try:
            for row in reader:
                line = reader.line_num
                yield row
        except UnicodeError as error:
            raise undecodable from error
        except csv.Error as error:
            raise DataError(f"Line {line + 1} of {name} has an unclosed or stray quote ({error}).") from error

    how = {"Format": "text", "Encoding": encoding.replace("_", "-"), "Separator": SEPARATORS.get(separator, separator)}
    return Grid(rows(), how, separator=separator)


def _clean(lines: Iterable[str]) -> Iterator[str]:
    """Drop a byte-order mark, and stray spaces after a closing quote, which a strict reader would refuse."""
    for line in lines:
        yield re.sub(r'" +(?=[,;|\t\r\n]|$)', '"', line.lstrip("\ufeff")) if '" ' in line else line.lstrip("\ufeff")


def _separator(start: str) -> str:
    """The separator that splits the most lines into one number of cells. The comma is last, as it is also a mark."""

    def agreement(separator: str) -> tuple[float, bool]:
        unquoted = re.sub(r'"[^"]*"', "", start)
        counts = [line.count(separator) for line in islice(filter(str.strip, unquoted.splitlines()), _SNIFFED_LINES)]
        widths = Counter(count for count in counts if count)
        if not widths:
            return 0.0, False
        width, agreeing = widths.most_common(1)[0]
        score = widths.total() / len(counts) + agreeing / len(counts) * _WEIGHT_OF_AGREEMENT
        return round(score, 2), width > 1

    return max(SEPARATORS, key=agreement) if any(mark in start for mark in SEPARATORS) else ","


def _workbook(content: bytes, sheet: str | None) -> Grid:
    from python_calamine import CalamineWorkbook

    if content.startswith(b"PK"):
        _check_zipped(zipfile.ZipFile(io.BytesIO(content)))
    book = CalamineWorkbook.from_filelike(io.BytesIO(content))
    if sheet is not None and sheet not in book.sheet_names:
        raise DataError(f"There is no sheet '{sheet}'. {suggest(sheet, book.sheet_names)}")
    sheets = (
        book.get_sheet_by_name(name, load_merged_cells=False) for name in ([sheet] if sheet else book.sheet_names)
    )
    chosen = max(sheets, key=lambda worksheet: worksheet.height * worksheet.width)
    check_size(rows=chosen.height - _ROWS_AROUND_TABLE, columns=chosen.width)
    which = chosen.name + ("" if sheet or len(book.sheet_names) == 1 else f" (the largest of {len(book.sheet_names)})")
    rows = _texts(chosen.to_python(skip_empty_area=False))
    return Grid(rows, {"Format": "Excel", "Sheet": which}, sheets=book.sheet_names)


def _check_zipped(archive: zipfile.ZipFile) -> None:
    """Refuse a workbook that is too large before it is loaded: one far-off cell makes a whole sheet that large."""
    check_size(unzipped=sum(member.file_size for member in archive.infolist()))
    for member in archive.namelist():
        if member.startswith("xl/worksheets/sheet"):
            with archive.open(member) as file:
                extent = re.search(rb'<dimension ref="\w+:([A-Z]+)(\d+)"', file.read(2000))
            if extent:
                columns = sum((letter - 64) * 26**place for place, letter in enumerate(reversed(extent[1])))
                check_size(rows=int(extent[2]), columns=columns)


def _parquet(content: bytes) -> Grid:
    from pyarrow.parquet import ParquetFile

    file = ParquetFile(io.BytesIO(content))
    meta = file.metadata
    unzipped = sum(meta.row_group(group).total_byte_size for group in range(meta.num_row_groups))
    check_size(rows=meta.num_rows, columns=meta.num_columns, unzipped=unzipped)
    frame = file.read().to_pandas()
    return frame_grid(frame.reset_index() if any(frame.index.names) else frame, "Parquet")


def _statistics(content: bytes, form: str, encoding: str | None) -> Grid:
    import pyreadstat

    read = getattr(pyreadstat, f"read_{form}")
    _, meta = read(io.BytesIO(content), metadataonly=True, encoding=encoding)
    check_size(rows=meta.number_rows or 0, columns=meta.number_columns)
    frame, meta = read(io.BytesIO(content), encoding=encoding, row_limit=MAX_ROWS + 1)
    for name, labels in meta.variable_value_labels.items():
        if frame[name].dropna().isin(list(labels)).all():  # labels on a few values only leave it a number
            frame[name] = frame[name].map(labels)
    return frame_grid(frame, {"sav": "SPSS", "dta": "Stata"}.get(form, "SAS"))
