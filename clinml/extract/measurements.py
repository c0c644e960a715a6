"""Summaries of each test in the look-back window. A long file is read once."""

from collections import Counter
from collections.abc import Collection, Mapping
from dataclasses import dataclass, field

import numpy as np
import pandas as pd

from clinml.base.arrays import Floats
from clinml.base.errors import DataError
from clinml.base.findings import Finding
from clinml.clinical.units import split_header
from clinml.data.dates import YEAR
from clinml.data.labels import MISSING
from clinml.data.labs import NO_LAB
from clinml.data.numbers import LARGEST, Readings
from clinml.extract.codes import Code, Named, read_names
from clinml.extract.columns import Built, common
from clinml.extract.definition import Measurements, Summary
from clinml.extract.linked import Linked
from clinml.extract.population import Population
from clinml.extract.sources import SAMPLE_ROWS
from clinml.extract.units import Conversion, settle_unit

_AGGREGATES: dict[Summary, str] = {
    "last": "arg_max(value, time)",
    "mean": "avg(value)",
    "count": "count(*)",
    "min": "min(value)",
    "max": "max(value)",
    "slope": f"CASE WHEN count(*) > 1 THEN regr_slope(value, time) * {YEAR} END",
}
PER_YEAR = " per year"  # after the unit of a slope
_DIGITS = 11  # significant; the order in which threads add up moves only later ones


@dataclass
class _Test:
    """``rows`` counts its values by the code and the unit as the file spells them."""

    name: str
    loinc: str
    rows: Counter[tuple[str, str]] = field(default_factory=Counter)


def long_rows(linked: Linked, part: Measurements, from_sample: bool = False) -> str:
    """A relation of ``id``, ``time``, ``code``, ``unit`` and ``cell``, for a long file and a wide one alike."""
    source = linked.sources[part.file]
    events = linked.events(part, from_sample).relation
    if part.name and part.value:
        unit = f"coalesce({source.column(part.unit)}, '')" if part.unit else "''"
        code, cell = source.column(part.name), source.column(part.value)
        return f"(SELECT id, time, {code} AS code, {unit} AS unit, {cell} AS cell FROM {events})"
    names = linked.database.constant(list(part.columns))
    cells = ", ".join(map(source.column, part.columns))
    return f"(SELECT id, time, unnest({names}) AS code, '' AS unit, unnest([{cells}]) AS cell FROM {events})"


def _in_window(linked: Linked, population: Population, part: Measurements) -> str:
    """A relation of ``patient``, ``time``, ``code``, ``unit`` and ``value``, with nothing from after the index."""
    database = linked.database
    windows = population.windows(linked, part.lookback_days)
    for from_sample in (True, False):
        rows = long_rows(linked, part, from_sample)
        sample = database.frame(f"SELECT DISTINCT cell FROM (FROM {rows} WHERE cell IS NOT NULL LIMIT {SAMPLE_ROWS})")
        mark = linked.definition.decimal or Readings.of(pd.Index(sample["cell"], dtype="str")).mark
        is_plain = f"abs(try_cast(cell AS DOUBLE)) <= {LARGEST}"
        if mark == ",":
            is_plain += " AND NOT contains(cell, '.')"
        table = database.store(
            f"""SELECT patient, time, code, unit, CASE WHEN {is_plain} THEN try_cast(cell AS DOUBLE) END AS value,
                    CASE WHEN patient IS NULL THEN id WHEN {is_plain} THEN NULL ELSE cell END AS odd
                FROM {rows} LEFT JOIN {windows} USING (id)
                WHERE cell IS NOT NULL AND (patient IS NULL OR time IS NULL OR time BETWEEN opens AND closes)"""
        )
        if not from_sample or not database.rows(f"SELECT 1 FROM {table} WHERE time IS NULL LIMIT 1"):
            break
        database.drop(table)  # further down, the file may spell its dates in another way
    linked.check_links(part, table, "odd")
    usable = f"(SELECT * FROM {table} WHERE patient IS NOT NULL AND time IS NOT NULL AND code IS NOT NULL)"
    plain = f"SELECT patient, time, code, unit, value FROM {usable} WHERE value IS NOT NULL"
    if (odd := _odd_cells(linked, part, usable, mark)) is None:
        return f"({plain})"
    return f"""({plain} UNION ALL SELECT patient, time, code, coalesce(own_unit, unit), number
                FROM {usable} JOIN {odd} ON odd = cell)"""


def _odd_cells(linked: Linked, part: Measurements, rows: str, mark: str | None) -> str | None:
    """Cells such as '<0.5' and '1,2' are read as in any other table, each distinct one once."""
    found = linked.database.frame(f"SELECT odd, count(*) AS n FROM {rows} WHERE odd IS NOT NULL GROUP BY ALL")
    if found.empty:
        return None
    cells = pd.Index(found["odd"], dtype="str").str.strip()
    read = Readings.of(cells)
    mark = mark or read.mark
    if mark is None and read.ambiguous.any():
        raise DataError(
            f"The values in {part.file} are ambiguous: in one such as 1,234 the comma may be a decimal mark or a "
            'thousands separator. Set the decimal mark (decimal = "," or ".", at the top of the definition).'
        )
    is_text = ~read.readable & ~np.asarray(cells.str.fullmatch(MISSING.pattern, case=False), bool)
    if is_text.any():
        linked.note(Finding.of("linked-rows", case="no-number", file=part.file, count=found["n"][is_text].sum()))
    if not read.readable.any():
        return None
    return linked.database.lookup(
        cell=found["odd"][read.readable],
        number=read.values(mark or ".")[read.readable],
        own_unit=[read.units.get(int(at)) for at in np.flatnonzero(read.readable)],
    )


def _tests(linked: Linked, part: Measurements, values: str) -> list[_Test]:
    """Names that differ only in case are one test, under its commonest spelling."""
    found = linked.database.rows(f"SELECT code, unit, count(*) AS n FROM {values} GROUP BY ALL ORDER BY n DESC, 1, 2")
    names = read_names(linked, part.names, [code.strip() for code, _, _ in found])
    tests: dict[str, _Test] = {}
    unseen = set(part.tests)
    for code, unit, rows in found:
        named = names.get((code.strip(), ""), Named(code.strip()))
        patterns = set(filter(Code(code.strip(), "", named.label).matches, part.tests))
        unseen -= patterns
        if named.label and (patterns or not part.tests):
            name, stated = split_header(named.label)
            if not (part.unit and unit.strip()) and stated:  # 'Glucose (mg/dL)' and 'Glucose (mmol/L)' stay apart
                name = named.label
            tests.setdefault(name.casefold(), _Test(name, named.loinc)).rows[code, unit] = rows
    for pattern in sorted(unseen):
        linked.note(Finding.of("code-unseen", pattern=pattern))
    return [tests[key] for key in sorted(tests)]


def _unit_of(spelled: str) -> str:
    return "" if MISSING.fullmatch(spelled.strip()) else spelled.strip()


def _conversion(test: _Test, target: str | None) -> Conversion:
    rows: Counter[str] = Counter()
    for (_, unit), number in test.rows.items():
        rows[_unit_of(unit)] += number
    return settle_unit(test.name, test.loinc, rows, target)


def _summarise(linked: Linked, part: Measurements, values: str, tests: list[_Test], units: list[Conversion]) -> str:
    """A table of ``patient``, ``test``, and ``s0``, ``s1`` and so on for the summaries."""
    entries = [
        (number, code, unit, *conversion.scales[_unit_of(unit)])
        for number, (test, conversion) in enumerate(zip(tests, units, strict=True))
        for code, unit in test.rows
        if _unit_of(unit) in conversion.scales
    ]
    if not entries:
        raise DataError(f"No value in {part.file} is in a unit that can be converted to the model's.")
    scales = linked.database.lookup(
        **dict(zip(("test", "code", "unit", "factor", "shift"), zip(*entries, strict=True), strict=True))
    )
    summaries = ", ".join(f"{_AGGREGATES[name]} AS s{at}" for at, name in enumerate(part.summaries))
    return linked.database.store(
        f"""SELECT patient, test, {summaries} FROM (
                SELECT patient, test::INTEGER AS test, time, avg(value * factor + shift) AS value
                FROM {values} JOIN {scales} USING (code, unit) GROUP BY 1, 2, 3
            ) GROUP BY ALL"""
    )


def _rounded(values: Floats) -> Floats:
    with np.errstate(divide="ignore"):
        scale = 10.0 ** np.clip(_DIGITS - np.ceil(np.log10(np.abs(values))), 0, 22)
    return np.round(values * scale) / scale


def stem_of(name: str, summary: Summary, part: Measurements, taken: Collection[str]) -> str:
    """The last value has the test's own name, unless a column of the patients' file has taken that."""
    name += part.suffix
    return name if summary == "last" and name.casefold() not in taken else f"{name}_{summary}"


def measurement_inputs(
    linked: Linked,
    population: Population,
    part: Measurements,
    taken: Collection[str],
    wanted: Mapping[str, str | None] | None,
) -> list[Built]:
    """``wanted`` has a model's inputs by their stems in lower case, each with its unit."""
    database = linked.database
    values = _in_window(linked, population, part)
    tests = _tests(linked, part, values)
    targets: list[str | None] = [None] * len(tests)
    if wanted is not None:
        stems = {
            test.name: [stem_of(test.name, name, part, taken).casefold() for name in part.summaries] for test in tests
        }
        tests = [test for test in tests if wanted.keys() & stems[test.name]]
        targets = [next(filter(None, map(wanted.get, stems[test.name])), None) for test in tests]
    if not tests:
        linked.note(Finding.of("empty-window", file=part.file, days=part.lookback_days))
        return []
    units = [_conversion(test, target) for test, target in zip(tests, targets, strict=True)]
    table = _summarise(linked, part, values, tests, units)
    counts = dict(database.rows(f"SELECT test, count(*) FROM {table} GROUP BY ALL"))
    patients = {test.name: counts.get(number, 0) for number, test in enumerate(tests)}
    is_chosen = wanted is not None or part.tests
    names = patients if is_chosen else common(linked, patients, int(population.is_in.sum()), part.file)
    kept = [number for number, test in enumerate(tests) if test.name in names]

    rows = np.full(len(tests), len(kept))  # the last row takes whatever is not kept
    rows[kept] = np.arange(len(kept))
    matrices = [np.full((len(kept) + 1, len(linked)), np.nan) for _ in part.summaries]
    for batch in database.batches(f"FROM {table}"):
        cells = rows[batch["test"].to_numpy()], batch["patient"].to_numpy()
        for at, matrix in enumerate(matrices):
            matrix[cells] = batch[f"s{at}"].to_numpy(zero_copy_only=False)
    database.drop(table)
    built = []
    for row, number in enumerate(kept):
        _note_units(linked, tests[number], units[number])
        for summary, matrix in zip(part.summaries, matrices, strict=True):
            stem = stem_of(tests[number].name, summary, part, taken)
            built.append(_column(stem, summary, matrix[row], tests[number], units[number]))
    return built


def _note_units(linked: Linked, test: _Test, conversion: Conversion) -> None:
    scales = [(conversion.scales.get(_unit_of(unit)), rows) for (_, unit), rows in test.rows.items()]
    unit = conversion.unit or ""
    if converted := sum(rows for scale, rows in scales if scale not in (None, (1, 0))):
        linked.note(Finding.of("linked-units", count=converted, test=test.name, unit=unit))
    if unit and "" in conversion.scales and len(conversion.scales) > 1:
        assumed = sum(rows for (_, spelled), rows in test.rows.items() if not _unit_of(spelled))
        if assumed:
            linked.note(Finding.of("linked-units", case="assumed", count=assumed, test=test.name))
    if lost := sum(rows for scale, rows in scales if scale is None):
        linked.note(Finding.of("linked-units", case="lost", count=lost, test=test.name, unit=unit))


def _column(stem: str, summary: Summary, values: Floats, test: _Test, conversion: Conversion) -> Built:
    if summary == "count":
        return Built(stem, np.nan_to_num(values).astype(np.int32), lab=NO_LAB)
    values[:] = _rounded(values)
    if summary == "slope":
        return Built(stem, values, conversion.unit and conversion.unit + PER_YEAR, lab=NO_LAB)
    analyte = conversion.analyte if test.loinc else None  # its name alone would not be recognised
    # Sources mislabel units, and a measurement that is named for a column must fit it.
    fits = analyte and analyte.impossible(values, conversion.unit or "").sum() <= np.isfinite(values).sum() / 10
    lab = analyte.key if analyte and fits else None
    return Built(stem, values, conversion.unit, conversion.is_mixed, lab if summary == "last" else None)
