"""The one reader of tables, for training, screening and validation."""

import unicodedata
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from functools import reduce
from itertools import chain, islice
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from clinml.base import Bools, DataError, Ints, count, listing
from clinml.base.findings import Finding, first_rows
from clinml.data.io.formats import frame_grid, holds_ids, open_grid, row_names_header
from clinml.data.io.grid import INVISIBLE, MAX_COLUMNS, Grid, check_size
from clinml.data.io.layout import Layout, Row, find_layout, has_row_names, is_footer, unique_names
from clinml.data.io.samples import SYNTHETIC, is_synthetic_sample
from clinml.data.io.spreadsheet import undefused
from clinml.data.origin import Origin, read_origin
from clinml.data.table import Column, ReadOptions, Table

_LOOK_AHEAD = 200
_BLOCK_ROWS = 20_000
_BLOCK_CELLS = 200_000
_SPARE_COLUMNS = 50  # without a header or an early value; a later row may still fill one
_SPREADSHEET_ERROR = r"#.+|err:\d+"  # among the cells that count as missing
_MOST_FOOTERS = 10  # rows of totals or notes; no table has more below it
_FEWEST_SUMMED = 5  # rows; among fewer, one can be the sum of the rest by chance


def read_table(
    source: str | Path | pd.DataFrame, options: ReadOptions | None = None, *, keep_blank_rows: bool = False
) -> Table:
    """Read a file, or take a DataFrame through the same steps.

    ``keep_blank_rows`` keeps rows of nothing but separators, so that output lines up with the input.

    Examples
    --------
    >>> import pandas as pd
    >>> len(clinml.read_table(pd.DataFrame({"age": [70, 81], "sex": ["F", "M"]})))
    2
    """
    if isinstance(source, pd.DataFrame):
        return _table(frame_grid(source, "DataFrame"), "the table", options or ReadOptions(), keep_blank_rows)
    path = Path(source)
    try:
        check_size(size=path.stat().st_size)
        content = path.read_bytes()
    except OSError as error:
        raise DataError(f"Cannot open {path}: {error.strerror}.") from error
    return read_bytes(content, path.name, options, keep_blank_rows=keep_blank_rows, origin=read_origin(path))


def read_bytes(
    content: bytes,
    name: str,
    options: ReadOptions | None = None,
    *,
    keep_blank_rows: bool = False,
    origin: Origin | None = None,
) -> Table:
    """Read the content of a file called ``name``."""
    options = options or ReadOptions()
    if not content:
        raise DataError(f"{name} is empty.")
    if options.decimal not in (None, ".", ","):
        raise DataError(f"The decimal mark must be '.' or ',', not '{options.decimal}'.")
    table = _table(open_grid(content, name, options), name, options, keep_blank_rows)
    if is_synthetic_sample(content):
        table.is_synthetic = True
        table.findings.insert(0, SYNTHETIC)
    if origin and origin.describes(content):
        _attach(table, origin.without_paths())
    elif origin:
        table.findings.append(Finding.of("origin-outdated"))
    return table


def _attach(table: Table, origin: Origin) -> None:
    """An extracted table has decimal points, and the units that its linked files gave."""
    table.origin = origin
    table.is_synthetic = SYNTHETIC in origin.findings
    table.findings[:0] = origin.findings
    for column in table:
        column.decimal = "."
        column.row_unit = origin.units.get(column.name)


@dataclass(frozen=True)
class _Body:
    """The columns below the header. ``titles`` counts the rows above it; ``short`` has the lines that lack cells."""

    layout: Layout
    columns: list[Column]
    titles: int = 0
    short: list[int] = field(default_factory=list)


def _body(grid: Grid, name: str, options: ReadOptions) -> _Body:
    if grid.columns is not None:
        if not grid.columns:
            raise DataError(f"{name} is empty.")
        return _Body(Layout(0, 1, [column.name.strip(INVISIBLE) for column in grid.columns]), grid.columns)
    top = _top_rows(grid)
    if not any(map(any, top)):
        raise DataError(f"{name} is empty.")
    is_shifted = grid.may_have_row_names and options.header_row in (None, 1) and has_row_names(top)
    if is_shifted:
        layout = Layout(0, 1, [row_names_header(top[0]), *top[0]])
    else:
        layout = find_layout(top, options.header_row)
    width = len(layout.names) or max(map(len, top[layout.start :]))
    short: list[int] = []
    columns = _collect(_even_rows(chain(top[layout.start :], grid.rows), width, layout, short), width)
    if is_shifted:
        grid.findings.append(Finding.of("row-names"))
        if not holds_ids(columns[0]):
            return _Body(Layout(0, 1, top[0]), columns[1:], short=short)
    titles = sum(map(any, top[: layout.start if layout.header is None else layout.header]))
    return _Body(layout, columns, titles, short)


def _top_rows(grid: Grid) -> list[Row]:
    """The first rows, without the run of empty cells that a spreadsheet may leave on their right."""
    top = []
    used = 0
    for row in islice(grid.rows, _LOOK_AHEAD):
        check_size(columns=len(row) if "".join(row[MAX_COLUMNS:]).strip(INVISIBLE) else 0)
        cells = [cell.strip(INVISIBLE) for cell in row[:MAX_COLUMNS]]
        used = max(used, max((at + 1 for at, cell in enumerate(cells) if cell), default=0))
        top.append(cells)
    return [row[: used + _SPARE_COLUMNS] for row in top]


def _table(grid: Grid, name: str, options: ReadOptions, keep_blank_rows: bool) -> Table:
    body = _body(grid, name, options)
    layout = body.layout
    columns = body.columns
    width = len(columns)
    keep, footers = _patient_rows(columns, keep_blank_rows)
    headers = np.full(len(keep), bool(layout.names))  # joined exports repeat theirs
    for column, header in zip(columns, layout.names, strict=False):
        headers &= column.holds(header)
    keep &= ~headers
    if not keep.any():
        raise DataError(f"{name} has no rows of data below its header.")

    for column in columns:
        column.keep_rows(keep)
    has_name = [at < len(layout.names) and bool(layout.names[at]) for at in range(width)]
    used = [at for at, column in enumerate(columns) if has_name[at] or not column.holds("").all()]
    check_size(rows=int(keep.sum()), columns=len(used))
    names = unique_names([unicodedata.normalize("NFC", cell) for cell in layout.names], used)
    units = layout.units + [""] * width
    table = Table(
        source=name,
        columns=[
            replace(columns[at], name=header, row_unit=units[at] or None)
            for header, at in zip(names, used, strict=True)
        ],
        options=options,
        how={**grid.how, "Header": "none" if layout.header is None else f"row {layout.header + 1}"},
        sheets=grid.sheets,
        findings=grid.findings,
    )
    table.how["Decimal mark"] = _settle_decimal_marks(table.columns, options.decimal, grid.separator)
    skipped = {"above the header": body.titles, "of units": int(bool(layout.units)), "of totals or notes": footers}
    skipped["repeating the header"] = int(headers.sum())
    if parts := [f"{count(number, 'row')} {what}" for what, number in skipped.items() if number]:
        table.findings.append(Finding.of("rows-skipped", parts=tuple(parts)))
    for header, times in Counter(filter(None, layout.names)).items():
        if times > 1:
            table.findings.append(Finding.of("repeated-header", header))
    if len(body.short) > footers:
        table.findings.append(Finding.of("short-rows", count=len(body.short), lines=listing(body.short)))
    table.findings.extend(_spreadsheet_errors(table))
    return table


def _spreadsheet_errors(table: Table) -> Iterator[Finding]:
    for column in table:
        is_error = column.says(_SPREADSHEET_ERROR)
        if is_error.any() and (rows := is_error[column.codes] & column.missing).any():
            yield Finding.of("spreadsheet-errors", column.name, count=rows.sum(), rows=first_rows(rows))


def _even_rows(rows: Iterator[Row], width: int, layout: Layout, short: list[int]) -> Iterator[Row]:
    """Rows of one width. A cell past the header means that cells have shifted, so it stops the reading."""
    named = max((at + 1 for at, name in enumerate(layout.names) if name), default=width)
    for line, row in enumerate(rows, layout.start + 1):
        if len(row) != width:
            if len(row) < 2 and not "".join(row).strip(INVISIBLE):
                continue
            if "".join(row[width:]).strip(INVISIBLE):
                raise DataError(
                    f"Line {line} has {len(row)} cells, but the table has {count(width, 'column')}. A separator inside "
                    "a value needs quotes around it. Otherwise, set the separator or the header row."
                )
            if len(row) < named:
                short.append(line)
        yield row if len(row) == width else (row + [""] * width)[:width]


def _collect(rows: Iterator[Row], width: int) -> list[Column]:
    """Turn rows into nameless columns a block at a time, keeping each distinct cell once."""
    blocks: list[list[tuple[pa.Array, Ints]]] = [[] for _ in range(width)]
    total = 0
    step = max(1, min(_BLOCK_ROWS, _BLOCK_CELLS // width))
    while block := list(chain.from_iterable(islice(rows, step))):  # a list of rows would keep the collector busy
        total += len(block) // width
        check_size(rows=total - _LOOK_AHEAD, columns=width)
        cells = pa.array(block, pa.string())
        for at, parts in enumerate(blocks):
            parts.append(_encoded(cells.take(np.arange(at, len(cells), width))))
    return [_joined(blocks.pop(0)) for _ in range(width)]


def _encoded(cells: pa.Array) -> tuple[pa.Array, Ints]:
    """The distinct cells, and each one's position among them in the narrowest integers that hold it."""
    encoded = cells.dictionary_encode()
    return encoded.dictionary, encoded.indices.to_numpy().astype(np.min_scalar_type(-1 - len(encoded.dictionary)))


def _joined(blocks: list[tuple[pa.Array, Ints]]) -> Column:
    written = pa.concat_arrays([pa.array([], pa.string()), *(cells for cells, _ in blocks)])
    cells, positions = _encoded(undefused(pc.utf8_trim(written, INVISIBLE)))
    of_block = np.split(positions, np.cumsum([len(cells) for cells, _ in blocks], dtype=int))
    codes = np.concatenate([positions[:0], *(own[codes] for own, (_, codes) in zip(of_block, blocks, strict=False))])
    if len(blocks) > 1:
        pa.default_memory_pool().release_unused()
    return Column("", pd.Index(pd.array(cells, dtype="str"), copy=False), codes)


def _patient_rows(columns: list[Column], keep_blank_rows: bool) -> tuple[Bools, int]:
    """Which rows are patients, and how many rows of totals or notes are at the foot."""
    filled = ~reduce(np.logical_and, (column.holds("") for column in columns))
    keep = np.ones_like(filled) if keep_blank_rows else filled.copy()
    positions = np.flatnonzero(filled)
    footers = 0
    for at in positions[:0:-1][:_MOST_FOOTERS]:
        row = [column.cell(at) for column in columns]
        label = next(column for column in columns if column.cell(at))
        is_unique = (label.codes == label.codes[at]).sum() == 1
        if not ((is_footer(row) and is_unique) or _is_sum(columns, at)):
            break
        keep[at:] = False
        footers = footers + 1
    return keep, footers


def _is_sum(columns: list[Column], at: int) -> bool:
    """Whether a row without a label holds nothing but the sums of the rows above it."""
    cells = [column for column in columns if column.cell(at)]
    if at < _FEWEST_SUMMED or len(cells) < 2 or cells[0].cell(at)[0].isalpha():
        return False
    exceeds = False  # zeros add up to zero, which makes no total
    for column in cells:
        values = pd.to_numeric(column.cells.str.replace(",", "."), errors="coerce").to_numpy(float)[column.codes]
        if not np.isclose(np.nansum(values[:at]), values[at], rtol=1e-4):
            return False
        exceeds |= bool(values[at] > np.nan_to_num(values[:at]).max())
    return exceeds


def _settle_decimal_marks(columns: list[Column], given: str | None, separator: str | None) -> str:
    """Give each column the mark that its own cells show, else the one that the rest of the file shows."""
    marks = {column.parsed.mark for column in columns if column.kind == "numeric"} - {None}
    shared = next(iter(marks)) if len(marks) == 1 else None
    for column in columns:
        readings = column.parsed
        column.decimal = readings.mark or given
        if column.decimal or not readings.ambiguous.any():
            continue
        has_comma = bool(column.cells[readings.ambiguous].str.contains(",").any())
        in_hundreds = (readings.point == readings.comma) & (np.abs(readings.point) >= 100)
        if in_hundreds.sum() > 2 and not shared:  # beside 950 and 875, the cell '1,020' is a thousand and twenty
            column.decimal = "." if has_comma else ","
        elif not has_comma and separator != ";" and "," not in marks:
            column.decimal = "."
        else:
            column.decimal = shared
    names = sorted({"point" if mark == "." else "comma" for mark in marks | {given} if mark})
    if len(names) > 1:
        return " and ".join(names) + ", column by column"
    return names[0] if names else "point"
