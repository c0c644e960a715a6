"""Text with a separator between its cells."""

import csv
import io
import re
from collections import Counter
from collections.abc import Iterable, Iterator
from itertools import islice

from clinml.base import DataError, encoding_of
from clinml.data.io.grid import ROWS_AROUND_TABLE, SEPARATORS, Grid, check_size
from clinml.data.table import ReadOptions

_SNIFFED_CHARACTERS = 500_000  # enough lines to find the separator of a wide table
_WEIGHT_OF_AGREEMENT = 0.25  # being on every line counts for more than giving lines of one width
_SNIFFED_LINES = 200  # enough to reach past any titles
_MOST_TITLE_LINES = 20
_QUOTED = re.compile(r'(?<![^\s,;|])"(?:[^"]|"")*"(?![^\s,;|])')
_R_HEADER = re.compile(r'"[^"\n]*"(?:([ ,;\t])"[^"\n]*")+\r?\n')  # write.table quotes every name
_R_ESCAPE = re.compile(r'\\"[^,;\t\r\n"]')  # write.table puts a backslash before a quote within text
_TEXT_OR_MOMENT = re.compile(r'"(?:\\.|[^"\\])*"|(\d{4}-\d\d-\d\d \d\d:\d\d:[\d.]+)')
_FEWEST_SPACED_COLUMNS = 3  # two words on each line may be one column of names
_NAMES = {**SEPARATORS, " ": "space"}


def delimited_grid(content: bytes, name: str, options: ReadOptions) -> Grid:
    check_size(rows=max(content.count(b"\n"), content.count(b"\r")) - ROWS_AROUND_TABLE)
    encoding = options.encoding or encoding_of(content)
    if encoding is None:
        raise DataError(f"{name} is not a table, or its encoding is unusual. If so, name it.", "--encoding cp1250")
    undecodable = DataError(f"{name} cannot be read with the encoding '{encoding}'. Choose another.")
    try:
        start = io.TextIOWrapper(io.BytesIO(content), encoding, newline="").read(_SNIFFED_CHARACTERS).lstrip("\ufeff")
    except (LookupError, UnicodeError) as error:
        raise undecodable from error
    if start.count("\0") > 2 or re.match(r"\s*(%PDF|<[!?]|<html|\{\s*\"|\[\s*\{)", start, re.IGNORECASE):
        raise DataError(f"{name} is not a table. Use CSV, TSV, Excel, Parquet, SPSS, Stata, SAS or R.")
    hint = re.match(r'"?sep=(.)"?\s', start)
    separator = options.separator or (hint[1] if hint else _separator(start))
    separator = {word: mark for mark, word in _NAMES.items()}.get(separator, separator.replace("\\t", "\t"))
    if len(separator) != 1 or separator in '"\r\n':
        raise DataError(f"The separator must be one character, or one of: {', '.join(_NAMES.values())}.")
    is_from_r = bool(_R_HEADER.match(start))
    escape = "\\" if is_from_r and _R_ESCAPE.search(start) else None
    titles = [] if is_from_r else _titles(start, separator)

    def rows() -> Iterator[list[str]]:
        lines = io.TextIOWrapper(io.BytesIO(content), encoding, newline="")
        table = _clean(islice(lines, len(titles), None))
        if separator == " ":
            table = map(_quote_moments, table)
        reader = csv.reader(table, delimiter=separator, skipinitialspace=True, strict=True, escapechar=escape)
        yield from titles
        line = 0
        try:
            for row in reader:
                line = reader.line_num
                yield row
        except UnicodeError as error:
            raise undecodable from error
        except csv.Error as error:
            raise DataError(
                f"Line {len(titles) + line + 1} of {name} has an unclosed or stray quote ({error})."
            ) from error

    how = {"Format": "text", "Encoding": encoding.replace("_", "-"), "Separator": _NAMES.get(separator, separator)}
    return Grid(rows(), how, separator=separator, may_have_row_names=is_from_r or separator in " \t")


def _clean(lines: Iterable[str]) -> Iterator[str]:
    """Drop a byte-order mark, and stray spaces after a closing quote, which a strict reader would refuse."""
    for line in lines:
        yield re.sub(r'" +(?=[,;|\t\r\n]|$)', '"', line.lstrip("\ufeff")) if '" ' in line else line.lstrip("\ufeff")


def _quote_moments(line: str) -> str:
    """write.table leaves a date with its time unquoted, although a space parts the two."""
    return _TEXT_OR_MOMENT.sub(lambda match: f'"{match[1]}"' if match[1] else match[0], line) if ":" in line else line


def _separator(start: str) -> str:
    """The separator that splits the most lines into one number of cells. The comma is last, as it is also a mark."""
    if header := _R_HEADER.match(start):
        return header[1]
    if _is_spaced(start):
        return " "
    unquoted = _QUOTED.sub("", start)

    def agreement(separator: str) -> tuple[float, bool]:
        counts = [line.count(separator) for line in islice(filter(str.strip, unquoted.splitlines()), _SNIFFED_LINES)]
        widths = Counter(count for count in counts if count)
        if not widths:
            return 0.0, False
        width, agreeing = widths.most_common(1)[0]
        score = widths.total() / len(counts) + agreeing / len(counts) * _WEIGHT_OF_AGREEMENT
        return round(score, 2), width > 1

    return max(SEPARATORS, key=agreement) if any(mark in start for mark in SEPARATORS) else ","


def _is_spaced(start: str) -> bool:
    """Whether spaces part the cells, as they do for R's write.table."""
    lines = list(islice(filter(str.strip, _QUOTED.sub("x", start).splitlines()), _SNIFFED_LINES))
    if len(start) >= _SNIFFED_CHARACTERS - 1:
        lines = lines[:-1]  # it may be cut short
    if len(lines) < 2 or any(mark in lines[0] for mark in SEPARATORS):
        return False
    width = len(lines[1].split())
    has_number = any(re.fullmatch(r"-?[\d.]+", cell) for cell in lines[1].split())
    is_even = all(len(line.split()) == width for line in lines[1:]) and len(lines[0].split()) in (width - 1, width)
    return width >= _FEWEST_SPACED_COLUMNS and has_number and is_even and not re.search(r"[;|\t]|, ", lines[1])


def _titles(start: str, separator: str) -> list[list[str]]:
    """The lines down to the last title whose quotes break the rules, as in: "Memory clinic" export."""
    lines = list(islice(_clean(io.StringIO(start, newline="")), _SNIFFED_LINES))
    widths = Counter(line.count(separator) + 1 for line in lines if separator in line)
    width = max(widths, key=widths.__getitem__, default=0)
    last = 0
    for at in range(min(len(lines), _MOST_TITLE_LINES)):
        reader = csv.reader(lines[at:], delimiter=separator, skipinitialspace=True, strict=True)
        try:
            row = next(reader)
        except csv.Error:
            if not width or sum(bool(cell.strip()) for cell in lines[at].split(separator)) == width:
                break
            last = at + 1
        else:
            if reader.line_num > 1 or sum(map(bool, row)) > width / 2:
                break
    return [[line.strip().strip(separator)] for line in lines[:last]]
