"""SQL that reads a column of times as seconds: since 1970 for dates, and since day 0 where times are days."""

import datetime
from dataclasses import dataclass
from typing import Literal

from clinml.base.errors import DataError
from clinml.data.dates import CLOCK, DAY, FIRST_YEAR, read_dates, seconds_of
from clinml.data.labels import MISSING
from clinml.extract.database import Database
from clinml.extract.definition import Definition
from clinml.extract.sources import SAMPLE_ROWS

Kind = Literal["dates", "days", "empty"]
_ISO_SECONDS = (seconds_of(datetime.date(FIRST_YEAR, 1, 1)), seconds_of(datetime.date(2400, 1, 1)))
_LEAST_COMPACT_DATE = 18_500_101  # as in 20200131; no count of days comes near it
_LEAST_READABLE = 0.8  # of the filled cells; the rest may be notes or slips


@dataclass(frozen=True)
class Times:
    """``seconds`` is NULL where the cell is no time."""

    kind: Kind
    seconds: str


def read_times(
    database: Database,
    definition: Definition,
    relation: str,
    column: str,
    place: str,
    *,
    is_past: bool = False,
    from_sample: bool = False,
) -> Times:
    """``from_sample`` spares a long file one reading, if its first rows are all numbers or all ISO dates."""
    if definition.visit_days:
        visits = database.lookup(cell=list(definition.visit_days), days=list(definition.visit_days.values()))
        if database.rows(f"SELECT 1 FROM {relation} WHERE {column} IN (SELECT cell FROM {visits}) LIMIT 1"):
            return Times("days", f"(SELECT days * {DAY}::DOUBLE FROM {visits} WHERE cell = {column})")
    number = f"try_cast({column} AS DOUBLE)"
    with_comma = f"try_cast(replace({column}, ',', '.') AS DOUBLE)"
    iso = _between(f"epoch(try_cast({column} AS TIMESTAMP))", *_ISO_SECONDS)
    # DuckDB takes the PM of '2:30 PM' for a time zone, and drops it.
    iso = f"CASE WHEN strlen({column}) <= 10 OR NOT (contains({column}, 'M') OR contains({column}, 'm')) THEN {iso} END"
    blank = database.constant(f"(?i)\\s*(?:{MISSING.pattern})\\s*")
    rows = f"(SELECT {column} FROM {relation} {f'LIMIT {SAMPLE_ROWS}' if from_sample else ''})"
    [(filled, numbers, with_commas, isos)] = database.rows(
        f"""SELECT count(*), count({_days(number)}), count({_days(with_comma)}), count({iso})
            FROM {rows} WHERE NOT regexp_full_match({column}, {blank})"""
    )
    if not filled:
        if from_sample:
            return read_times(database, definition, relation, column, place, is_past=is_past)
        return Times("empty", "NULL::DOUBLE")
    if with_commas >= _LEAST_READABLE * filled:
        return Times("days", f"round({_days(number if numbers == with_commas else with_comma)} * {DAY})")
    if isos == filled:
        return Times("dates", iso)
    return _local_dates(database, definition, relation, column, place, is_past)


def _between(value: str, low: float, high: float) -> str:
    return f"CASE WHEN {value} BETWEEN {low} AND {high} THEN {value} END"


def _days(number: str) -> str:
    return _between(number, -_LEAST_COMPACT_DATE, _LEAST_COMPACT_DATE - 1)


def _local_dates(
    database: Database, definition: Definition, relation: str, column: str, place: str, is_past: bool
) -> Times:
    """Each distinct day is read in Python, and the time of day in SQL."""
    clock = database.constant(CLOCK)
    day = f"regexp_replace(trim({column}), {clock}, '')"
    found = database.rows(f"SELECT {day}, count(*) FROM {relation} WHERE {column} IS NOT NULL GROUP BY ALL")
    counts = {cell: rows for cell, rows in found if not MISSING.fullmatch(cell)}
    dates = read_dates(counts, definition.date_order, place, is_past)
    if sum(counts[cell] for cell in dates) < _LEAST_READABLE * sum(counts.values()):
        hint = f' with date_order = "{definition.date_order}"' if definition.date_order else ""
        raise DataError(
            f"Much of {place} cannot be read as dates{hint}, or as numbers of days. Is it the right column?"
        )
    days = database.lookup(cell=list(dates), midnight=list(dates.values()))
    hours, minutes, seconds, half = (f"regexp_extract(trim({column}), {clock}, {group})" for group in (1, 2, 3, 4))
    hour = f"try_cast({hours} AS INTEGER)"
    hour = f"CASE lower({half}) WHEN 'a' THEN {hour} % 12 WHEN 'p' THEN {hour} % 12 + 12 ELSE {hour} END"
    time = f"({hour}) * 3600 + try_cast({minutes} AS INTEGER) * 60 + coalesce(try_cast({seconds} AS INTEGER), 0)"
    return Times("dates", f"((SELECT midnight FROM {days} WHERE cell = {day}) + coalesce({time}, 0))")
