"""A file as a relation of text. Its columns are called c0, c1 and so on, so that no header is part of a query."""

import bz2
import codecs
import errno
import glob
import gzip
import lzma
import re
import shutil
import zipfile
import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial
from itertools import islice
from pathlib import Path, PurePosixPath
from typing import IO, Any

import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq

from clinml.base import DataError, OpenQuestions, encoding_of, suggest
from clinml.data import ReadOptions, header_key, origin_path
from clinml.data.io import INVISIBLE, MAX_UNZIPPED, read_table
from clinml.data.io.formats import delimited_grid, visible_sheets
from clinml.data.values import offset_seconds
from clinml.extract.questions import which_encoding
from clinml.extract.sources import fhir
from clinml.extract.sources.database import Database

_TEXT = (".csv", ".tsv", ".txt", ".dat", ".psv")
_WORKBOOKS = (".xlsx", ".xlsm", ".xlsb", ".xls", ".ods")
_OTHER = (*_WORKBOOKS, ".parquet", ".pq", ".sav", ".zsav", ".dta", ".sas7bdat", ".xpt", ".rds", ".rdata")
_PACKED: dict[str, Any] = {".gz": gzip.open, ".bz2": bz2.open, ".xz": lzma.open}
_HEAD_BYTES = 2**16
_BLOCK_BYTES = 2**22
_CHECKED_BLOCKS = 16  # for UTF-8; a later slip stops the reading, with its line
_HEAD_ROWS = 20
_LONG_BYTES = 20 * 2**20
_QUOTED_CELL = re.compile(r'(?:^|\t)"(?:[^"]|"")*"(?=[\t\r\n]|$)', re.MULTILINE)
SAMPLE_ROWS = 50_000


@dataclass(frozen=True)
class Source:
    """``relation`` can follow FROM."""

    name: str
    headers: tuple[str, ...]
    relation: str

    def find(self, header: str) -> str | None:
        """The header as the file spells it."""
        for form in (str, header_key):
            if len(found := [own for own in self.headers if form(own) == form(header)]) == 1:
                return found[0]
        return None

    def column(self, header: str) -> str:
        if (own := self.find(header)) is not None:
            return f"c{self.headers.index(own)}"
        if self.headers.count(header) > 1:
            raise DataError(f"{self.name} has two columns called '{header}'. Rename one.")
        raise DataError(f"There is no column '{header}' in {self.name}. {suggest(header, self.headers)}")

    def sample(self, database: Database, rows: int = SAMPLE_ROWS) -> pd.DataFrame:
        database.reading(self.name)
        frame = database.frame(f"SELECT * FROM {self.relation} LIMIT {rows}").set_axis(self.headers, axis=1)
        return frame.loc[:, ~frame.columns.duplicated()].astype("str").fillna("")


def _suffix(name: str) -> str:
    path = PurePosixPath(name.casefold())
    return path.with_suffix("").suffix if path.suffix in _PACKED else path.suffix


def _is_among(name: str, suffixes: tuple[str, ...]) -> bool:
    is_hidden = any(part.startswith((".", "__MACOSX", "~$")) for part in PurePosixPath(name).parts)
    return not is_hidden and _suffix(name) in suffixes and not name.endswith(".origin.json")


def _with_sheets(name: str, content: Callable[[], bytes]) -> list[str]:
    """Each sheet of a workbook that has several is a table."""
    sheets = visible_sheets(content(), name) if _suffix(name) in _WORKBOOKS else []
    return [f"{name}/{sheet}" for sheet in sheets] if sheets[1:] else [name]


def _in_zip(path: Path, name: str) -> list[str]:
    with _opening(name), zipfile.ZipFile(path) as archive:

        def content(member: str) -> bytes:
            return archive.read(member) if archive.getinfo(member).file_size < MAX_UNZIPPED else b""

        members = sorted(archive.namelist())
        tables = [member for member in members if _is_among(member, (*_TEXT, *_OTHER))]
        names = [each for member in tables for each in _with_sheets(f"{name}/{member}", partial(content, member))]
    has_fhir = any(_is_among(member, fhir.SUFFIXES) for member in members)
    return names + [f"{name}/{table}" for table in fhir.TABLES if has_fhir]


def list_tables(place: Path) -> list[str]:
    """The tables in a folder or a zip, or in the file itself. Names are relative to ``base_folder(place)``."""
    if not place.exists():
        raise DataError(f"There is no file or folder {place}.")
    names = []
    holders = set()  # of FHIR's resources, as deep as they are found
    for path in filter(Path.is_file, sorted([*place.glob("*"), *place.glob("*/*")]) if place.is_dir() else [place]):
        name = path.relative_to(base_folder(place)).as_posix()
        if path.suffix.casefold() == ".zip":
            names += _in_zip(path, name)
        elif _is_among(name, fhir.SUFFIXES):
            holders.add(PurePosixPath(name if path == place else PurePosixPath(name).parent))
        elif path == place or (_is_among(name, (*_TEXT, *_OTHER)) and not origin_path(path).exists()):
            with _opening(name):
                names += _with_sheets(name, path.read_bytes)
    holders = {PurePosixPath()} if len(holders) > 1 else holders
    names += [(holder / table).as_posix() for holder in holders for table in fhir.TABLES]
    if not names:
        raise DataError("There is no table among these files. Use CSV, Parquet, Excel or FHIR files, or a zip of them.")
    return names


def base_folder(place: Path) -> Path:
    return place if place.is_dir() else place.parent


@contextmanager
def _opening(name: str) -> Iterator[None]:
    try:
        yield
    except (OSError, EOFError, zipfile.BadZipFile, zlib.error, lzma.LZMAError, RuntimeError, pa.ArrowInvalid) as error:
        if getattr(error, "errno", None) == errno.ENOSPC:
            raise DataError(f"The temporary disk is too full to unpack {name}. Set TMPDIR to a larger one.") from error
        cause = getattr(error, "strerror", None) or "it is damaged, cut short or locked with a password"
        raise DataError(f"Cannot open {name}: {cause}.") from error


class Sources:
    """Opens each file once. ``confined`` is for a visitor: nothing outside the folder, and a limit on unpacking.
    ``for_samples`` says that only the first rows will be read."""

    def __init__(
        self,
        database: Database,
        folder: Path,
        confined: bool = False,
        encoding: str | None = None,
        for_samples: bool = False,
    ) -> None:
        try:
            b"a".decode(encoding or "utf-8", "ignore")
        except LookupError:
            raise DataError(f"There is no encoding '{encoding}'.") from None
        self._database = database
        self._folder = folder
        self._confined = confined
        self._encoding = encoding
        self._for_samples = for_samples
        self._room = MAX_UNZIPPED if confined else shutil.disk_usage(database.folder).free
        self._opened: dict[str, Source] = {}
        self._exports: dict[Path, fhir.Export] = {}

    def __getitem__(self, name: str) -> Source:
        self._database.reading(name)
        if name not in self._opened:
            with _opening(name):
                self._opened[name] = self._resources(name) if name.endswith(fhir.FHIR) else self._table(name)
        return self._opened[name]

    def _table(self, name: str) -> Source:
        parts = [self._open(path, sheet, name) for path, sheet in self._paths(name)]
        if any(part.headers != parts[0].headers for part in parts):
            raise DataError(f"The files in {name} have different columns. Name one of them.")
        relation = " UNION ALL ".join(f"SELECT * FROM {part.relation}" for part in parts)
        return Source(name, parts[0].headers, f"({relation})")

    def _resolved(self, name: str) -> Path:
        path = (self._folder / name).resolve()
        if self._confined and not path.is_relative_to(self._folder.resolve()):
            raise DataError(f"{name} is not among the uploaded files.")
        return path

    def _paths(self, name: str) -> list[tuple[Path, str | None]]:
        """Files, each with its sheet. A folder, a zip or a name such as 'labs_*.csv' stands for several."""
        path = self._resolved(name)
        if path.is_dir() or (path.is_file() and path.suffix.casefold() == ".zip"):
            tables = [inner for inner in list_tables(path) if not inner.endswith(fhir.FHIR)]
            if not tables:
                raise DataError(f"There is no table in {name}.")
            return [part for inner in tables for part in self._paths(str(base_folder(path) / inner))]
        if path.is_file():
            return [(path, None)]
        if "*" in path.name and (parts := sorted(path.parent.glob(glob.escape(path.name).replace("[*]", "*")))):
            return [(part, None) for part in parts if part.is_file()] or [(path, None)]
        holder = next((parent for parent in path.parents if parent.is_file()), None)
        if holder is None:
            raise DataError(f"There is no file {name} in {self._folder.absolute()}.")
        if _suffix(holder.name) in _WORKBOOKS:
            return [(holder, path.name)]
        path, sheet = (path.parent, path.name) if _suffix(path.parent.name) in _WORKBOOKS else (path, None)
        with zipfile.ZipFile(holder) as archive:
            member = path.relative_to(holder).as_posix()
            if member not in archive.namelist():
                raise DataError(f"There is no {member} in {holder.name}. {suggest(member, archive.namelist())}")
            return [(self._unzipped(archive, member, name), sheet)]

    def _unzipped(self, archive: zipfile.ZipFile, member: str, name: str) -> Path:
        with archive.open(member) as packed:
            return self._copy(_blocks(packed), "".join(PurePosixPath(member).suffixes[-2:]), name)

    def _resources(self, name: str) -> Source:
        """A name such as 'export/Condition.fhir' stands for the resources of that type in a folder, a zip or a file."""
        path = self._resolved(name)
        if path.name not in fhir.TABLES:
            raise DataError(f"clinml does not read {name}. {suggest(path.name, fhir.TABLES)}")
        if path.parent not in self._exports:
            files = [self._json_file(own, file, name) for own, file in self._json_paths(path.parent, name)]
            self._exports[path.parent] = fhir.Export(self._database, files)
        headers, relation = self._exports[path.parent].table(path.name, keeps=not self._for_samples)
        return Source(name, headers, relation)

    def _json_paths(self, holder: Path, name: str) -> list[tuple[str, Path]]:
        """With the names that they came under."""
        if holder.is_dir():
            paths = sorted([*holder.glob("*"), *holder.glob("*/*")])
            named = [(path.relative_to(holder).as_posix(), path) for path in paths if path.is_file()]
            return [(own, path) for own, path in named if _is_among(own, fhir.SUFFIXES)]
        if holder.suffix.casefold() != ".zip":
            return [(holder.name, holder)]
        with zipfile.ZipFile(holder) as archive:
            members = [member for member in sorted(archive.namelist()) if _is_among(member, fhir.SUFFIXES)]
            return [(member, self._unzipped(archive, member, name)) for member in members]

    def _json_file(self, own: str, path: Path, name: str) -> fhir.File:
        with _unpacked(path) as file:
            head = file.read(_HEAD_BYTES)
        is_streamed = path.suffix == ".gz" and _suffix(own) != ".json" and not self._confined
        if head.startswith(codecs.BOM_UTF8) or (path.suffix.casefold() in _PACKED and not is_streamed):
            with _unpacked(path) as file:
                file.read(len(codecs.BOM_UTF8) if head.startswith(codecs.BOM_UTF8) else 0)
                path = self._copy(_blocks(file), ".json", name)
        return fhir.File(own, path, head, has_lines=_suffix(own) != ".json")

    def _copy(self, blocks: Iterator[bytes], suffix: str, name: str) -> Path:
        path = self._database.folder / f"{self._database.name()}{suffix}"
        with path.open("wb") as file:
            for block in blocks:
                self._database.progress.check()
                self._room -= file.write(block)
                if self._room < 0:
                    raise DataError(f"{name} is too large to unpack here.")
        return path

    def _open(self, path: Path, sheet: str | None, name: str) -> Source:
        with _unpacked(path) as file:
            head = file.read(_HEAD_BYTES)
        if not head.strip():
            raise DataError(f"{name} is empty.")
        if head.startswith(b"PAR1") and path.suffix.casefold() not in _PACKED:
            return self._parquet(path, name)
        if _suffix(path.name) in _OTHER or head.startswith((b"PK\x03\x04", b"\xd0\xcf\x11\xe0")):
            return self._through_reader(path, name, sheet)
        return self._text(path, name, head)

    def _parquet(self, path: Path, name: str) -> Source:
        schema = pq.read_schema(path)
        headers = tuple(schema.names)
        texts = ", ".join(f"{self._as_text(f'#{at + 1}', kind)} AS c{at}" for at, kind in enumerate(schema.types))
        file = self._database.constant(glob.escape(str(path)))
        return Source(name, headers, f"(SELECT {texts} FROM read_parquet({file}, hive_partitioning = false))")

    def _as_text(self, column: str, kind: pa.DataType) -> str:
        """A moment is written on the clock of its own time zone, with the offset. DuckDB would give it in UTC."""
        if not (zone := getattr(kind, "tz", None)):
            return f"CAST({column} AS VARCHAR)"
        if zone.startswith(("+", "-")):
            local = f"(timezone('UTC', {column}) + to_seconds({offset_seconds(zone)}))"
        else:
            local = f"timezone({self._database.constant(zone)}, {column})"
        minutes = f"round((epoch({local}) - epoch({column})) / 60)::INTEGER"
        offset = f"printf('%s%02d:%02d', if({minutes} < 0, '-', '+'), abs({minutes}) // 60, abs({minutes}) % 60)"
        return f"CAST({local} AS VARCHAR) || {offset}"

    def _through_reader(self, path: Path, name: str, sheet: str | None = None) -> Source:
        table = read_table(path, ReadOptions(encoding=self._encoding, sheet=sheet))
        frame = table.frame()
        columns = {f"c{at}": frame[header].replace("", None) for at, header in enumerate(table.names)}
        return Source(name, tuple(table.names), self._database.lookup(**columns))

    def _text(self, path: Path, name: str, head: bytes) -> Source:
        encoding = self._encoding or _encoding(path, head, name)
        text = head.decode(encoding, errors="ignore")
        if len(head) == _HEAD_BYTES and "\n" in text:
            text = text.rpartition("\n")[0]
        is_unquoted = _is_unquoted(text)
        text = text.replace('"', "'") if is_unquoted else text
        grid = delimited_grid(
            text.encode(), name, ReadOptions(encoding="utf-8", separator="\t" if is_unquoted else None)
        )
        top = list(islice(grid.rows, _HEAD_ROWS))
        headers = tuple(cell.strip(INVISIBLE) for cell in top[0])
        has_titles = sum(map(bool, headers)) <= max(map(len, top)) / 2 or len({len(row) for row in top if row}) > 1
        if has_titles or grid.separator == " ":
            return self._through_reader(path, name)
        if (
            codecs.lookup(encoding).name != "utf-8"
            or path.suffix in (".bz2", ".xz")
            or (self._confined and path.suffix == ".gz")
        ):
            with _unpacked(path) as file:
                texts = codecs.iterdecode(_blocks(file), encoding, errors="replace")
                path = self._copy((part.encode() for part in texts), ".csv", name)
        constant = self._database.constant
        columns = ", ".join(f"'c{at}': 'VARCHAR'" for at in range(len(headers)))
        is_long = path.stat().st_size > _LONG_BYTES  # nothing is left to detect but the length, which progress needs
        compression = "gzip" if path.suffix.casefold() == ".gz" else "none"
        quote = "" if is_unquoted else '"'
        relation = f"""read_csv({constant(glob.escape(str(path)))}, columns = {{{columns}}}, header = true,
                delim = {constant(grid.separator)}, quote = '{quote}', escape = '{quote}', skip = 0, comment = '',
                auto_detect = {is_long}, sample_size = {_HEAD_ROWS},
                compression = '{compression}', hive_partitioning = false)"""
        if is_unquoted:
            cells = ", ".join(f"{_without_quotes(f'c{at}')} AS c{at}" for at in range(len(headers)))
            relation = f"(SELECT {cells} FROM {relation})"
        return Source(name, headers, relation)


def _is_unquoted(text: str) -> bool:
    """Whether tabs part the cells and a quote is a mere character, as in the vocabularies of OMOP."""
    header, *lines = text.splitlines()
    is_even = all(line.count("\t") == header.count("\t") for line in lines if line)
    has_stray = '"' in _QUOTED_CELL.sub("", text)
    return "\t" in header and '"' not in header and is_even and (has_stray or '"' not in text)


def _without_quotes(column: str) -> str:
    inside = f"""nullif(replace({column}[2:-2], '""', '"'), '')"""
    return f"""CASE WHEN prefix({column}, '"') AND suffix({column}, '"') THEN {inside} ELSE {column} END"""


def _unpacked(path: Path) -> IO[bytes]:
    return _PACKED.get(path.suffix.casefold(), open)(path, "rb")


def _blocks(file: IO[bytes]) -> Iterator[bytes]:
    while block := file.read(_BLOCK_BYTES):
        yield block


def _encoding(path: Path, head: bytes, name: str) -> str:
    """As for a plain table, from the first lines that are more than ASCII."""
    if head.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
        return "utf_16"
    with _unpacked(path) as file:
        blocks = (block + file.readline() for block in islice(_blocks(file), _CHECKED_BLOCKS))
        telling = next((block for block in blocks if not block.isascii()), None)
    if encoding := encoding_of(telling) if telling else "utf_8":
        return encoding
    raise OpenQuestions([which_encoding(name)])
