"""A file of new patients as a model's rows. Types, codings and units come from the model, never from the file's
other patients; those can only cause a refusal."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace

import numpy as np
import pandas as pd

from clinml.base.arrays import Bools, Floats, Ints
from clinml.base.findings import Finding
from clinml.clinical.units import pretty
from clinml.data.inputs import Input
from clinml.data.table import Column, Table
from clinml.evidence.profile import Profile
from clinml.screening.amounts import read_amounts, stated_unit
from clinml.screening.checks import (
    FEWEST_TO_JUDGE_A_COLUMN,
    age_position,
    doubted_units,
    enough_of,
    impossible,
    judged_ages,
    likely_units,
    outside_training,
)
from clinml.screening.mapping import FileMapping
from clinml.screening.matching import match_cells, match_columns, near_misses, same_name
from clinml.screening.model import LARGE_EFFECT, ScreeningModel
from clinml.screening.notes import Notes
from clinml.screening.problems import UnmappedFile, find_problems

_MANY = 0.1  # of the rows
_CLEARLY_NEARER = 2  # times, to the training median
_MOST_QUOTED = 20  # unknown labels of one column; each costs a pass over the rows
_BLOCK_ROWS = 10_000
_BLOCK_CELLS = 1_000_000


@dataclass
class Intake:
    """A row that is not ``scorable`` has the reason in its note. For each input, ``values`` has the value of each
    distinct cell and each row's cell, or None without a column. That is far smaller than the whole matrix.
    ``columns`` are the file's, by the name of their input."""

    values: list[tuple[Floats, Ints] | None]
    scorable: Bools
    notes: Notes
    columns: dict[str, Column]
    findings: list[Finding] = field(default_factory=list)

    def matrix(self, rows: slice = slice(None)) -> Floats:
        """These rows in the model's units and codes."""
        absent = np.full(len(self.scorable[rows]), np.nan)
        return np.column_stack([absent if each is None else each[0][each[1][rows]] for each in self.values])

    def empty_cells(self, inputs: Sequence[Input]) -> Iterator[tuple[str, Bools]]:
        """Each matched column's name, and its empty rows. A minus sign among plus grades is a result."""
        for each, values in zip(inputs, self.values, strict=True):
            if values is not None:
                by_cell, codes = values
                column = self.columns[each.name]
                yield column.name, column.missing & np.isnan(by_cell)[codes]

    def blocks(self) -> list[slice]:
        step = min(_BLOCK_ROWS, _BLOCK_CELLS // len(self.values))
        return [slice(start, start + step) for start in range(0, len(self.scorable), step)]

    def report(self, rows: Bools, finding: Finding, refuses: bool = False) -> None:
        """Note a finding on its rows, and count them. The reason for a refusal comes first in both."""
        if not rows.any():
            return
        self.notes.add(rows, finding.note, first=refuses)
        counted = replace(finding, count=int(rows.sum()), is_serious=bool(rows.mean() > _MANY))
        if refuses:
            self.scorable &= ~rows
            self.findings.insert(0, counted)
        else:
            self.findings.append(counted)


def take_in(model: ScreeningModel, table: Table, mapping: FileMapping) -> Intake:
    """Refuses a file that has a problem with a whole column, and names all its problems."""
    problems = find_problems(model, table, mapping)
    if not all(problem.codes for problem in problems):
        raise UnmappedFile(table.source, problems)
    matched = match_columns(model.inputs, table, mapping)
    intake = Intake(
        values=[None] * len(model.inputs),
        scorable=np.ones(len(table), bool),
        notes=Notes(len(table)),
        columns={each.name: matched[each.name] for each in model.used_inputs if each.name in matched},
        findings=list(table.findings),
    )
    _report_absent_columns(intake, model, table)
    if unused := mapping.absent_from(table):
        intake.findings.append(Finding.of("mapping-unused", *unused))
    mapping = mapping.for_table(table)
    ages = _ages(intake, model, mapping)
    for position, (each, profile) in enumerate(zip(model.inputs, model.profiles, strict=True)):
        if column := intake.columns.get(each.name):
            intake.findings += _how_it_is_read(each, column, mapping)
            if each.categories:
                values = _categories(intake, each, column, mapping)
            else:
                judged = judged_ages(model.inputs, model.profiles, position, ages)
                values = _numbers(intake, each, profile, column, mapping, judged)
                for code in (code for problem in problems if problem.input == each.name for code in problem.codes):
                    rows = read_amounts(each, column, mapping).written == code
                    intake.report(rows, Finding("stray-code", (column.name,), details={"code": code}), refuses=True)
            intake.values[position] = _by_cell(values, column)
    _doubt_unstated_units(intake, model, mapping)
    too_few = ~np.concatenate([model.can_score(intake.matrix(block)) for block in intake.blocks()])
    needed = {"fewest": model.fewest_inputs, "inputs": len(model.used)}
    intake.report(too_few, Finding("too-few-inputs", details=needed), refuses=True)
    return intake


def _by_cell(values: Floats, column: Column) -> tuple[Floats, Ints]:
    """The value of each distinct cell, and each row's cell. One number may be true of a child and refused for an
    adult: such rows point to an empty cell at the end."""
    is_known = ~np.isnan(values)
    by_cell = np.full(len(column.cells) + 1, np.nan)
    by_cell[column.codes[is_known]] = values[is_known]
    is_refused = ~is_known & ~np.isnan(by_cell[column.codes])
    if not is_refused.any():
        return by_cell, column.codes
    return by_cell, np.where(is_refused, len(column.cells), column.codes.astype(np.int64))


def _ages(intake: Intake, model: ScreeningModel, mapping: FileMapping) -> Floats:
    """Each patient's age in years, or NaN. As in the form, only the model's own input gives it."""
    at = age_position(model.inputs)
    if at is None or not (column := intake.columns.get(model.inputs[at].name)):
        return np.full(len(intake.scorable), np.nan)
    amounts = read_amounts(model.inputs[at], column, mapping)
    return model.inputs[at].to_model(amounts.values, amounts.unit)


def _report_absent_columns(intake: Intake, model: ScreeningModel, table: Table) -> None:
    absent = [each for each in model.used_inputs if each.name not in intake.columns]
    if not absent:
        return
    names = [each.name for each in absent]
    finding = Finding.of("column-missing", *names)
    if abs(effect := model.effect_of_lacking(names)) >= LARGE_EFFECT:
        way = "higher" if effect > 0 else "lower"
        finding = Finding.of("column-missing", *names, case="shifts", points=abs(100 * effect), way=way)
    intake.notes.add(np.ones(len(table), bool), finding.note)
    intake.findings.append(finding)
    intake.findings += near_misses(absent, [column for column in table if column not in intake.columns.values()])


def _how_it_is_read(each: Input, column: Column, mapping: FileMapping) -> list[Finding]:
    findings = []
    if not same_name(each, column):
        findings.append(Finding.of("column-matched", column.name, input=each.name))
    if mapping.confirms(column):
        findings.append(Finding.of("mapped", column.name, how="taken to mean what it did in training"))
    if each.categories:
        if mapping.labels.get(column.name):
            findings.append(Finding.of("mapped", column.name, how="recoded"))
    elif factor := mapping.factors.get(column.name):
        findings.append(Finding.of("mapped", column.name, how=f"multiplied by {factor:g}"))
    elif unit := mapping.units.get(column.name):
        findings.append(Finding.of("mapped", column.name, how=f"read in {pretty(unit)}"))
    return findings


def _categories(intake: Intake, each: Input, column: Column, mapping: FileMapping) -> Floats:
    known = match_cells(each, column, mapping)
    values = np.array([each.categories.index(category) if category else np.nan for category in known])[column.codes]
    is_dropped = np.array([category == "" for category in known])[column.codes] & ~column.missing
    intake.report(is_dropped, Finding("missing-code", (column.name,), case="mapped"))
    unseen = np.isnan(values) & ~column.missing & ~is_dropped
    if not unseen.any():
        return values
    labels = np.unique(column.codes[unseen])
    for label in labels[:_MOST_QUOTED]:
        text = f"'{column.cells[label]}' is not a category of '{column.name}' that the model knows"
        intake.notes.add(column.codes == label, f"{text}, and is taken as missing.")
    others = np.isin(column.codes, labels[_MOST_QUOTED:])
    intake.notes.add(others, f"'{column.name}' has an unknown category, taken as missing.")
    is_many = bool(unseen.mean() > _MANY)
    intake.findings.append(
        Finding.of("unseen-category", column.name, count=unseen.sum(), is_serious=is_many, categories=each.categories)
    )
    return values


def _numbers(
    intake: Intake, each: Input, profile: Profile, column: Column, mapping: FileMapping, ages: Floats
) -> Floats:
    """The column in the model's unit, with NaN for each value that is missing or refused."""
    about = (column.name,)
    amounts = read_amounts(each, column, mapping)
    unit = amounts.unit
    factor = mapping.factors.get(column.name)
    if not (each.unit or factor) and (stated_unit(each, column, mapping) or column.cell_units()):
        intake.report(~column.missing, Finding("unit-unchecked", about))
    intake.report(column.unreadable, Finding("unreadable-cells", about, case="new"))
    intake.report(amounts.is_code, Finding("missing-code", about))
    intake.report(amounts.is_declared, Finding("missing-code", about, case="mapped"))
    values = each.to_model(amounts.values, unit)

    # Other cells settle whether '5.125' has a decimal mark. They may cost this patient a risk, but never change it.
    if column.readings.ambiguous.any():
        other_way = (factor or 1) * column.readings.values("," if column.decimal == "." else ".")[column.codes]
        fits_other_way = ~outside_training(profile, each.to_model(other_way, unit))
        doubtful = column.readings.ambiguous[column.codes] & outside_training(profile, values) & fits_other_way
        intake.report(doubtful, Finding("ambiguous-number", about), refuses=True)

    likely = likely_units(each, profile, amounts.values, unit, ages)
    is_foreign = likely.astype(bool)
    for other in sorted(set(likely[is_foreign])):
        units = {"unit": pretty(unit), "other": pretty(other)}
        intake.report(likely == other, Finding("other-unit", about, details=units), refuses=True)
    is_impossible = impossible(each, amounts.values, unit, ages) & ~is_foreign
    intake.report(is_impossible, Finding("impossible-values", about, case="refused"), refuses=True)
    values = np.where(is_impossible | is_foreign, np.nan, values)
    intake.report(outside_training(profile, values), Finding("outside-training", about))
    return values


def _doubt_unstated_units(intake: Intake, model: ScreeningModel, mapping: FileMapping) -> None:
    """A file that states SI units for some tests may have them for a test whose unit it does not state."""
    units = {}
    unstated = set()
    medians = np.full(len(model.inputs), np.nan)
    for at, (each, values) in enumerate(zip(model.inputs, intake.values, strict=True)):
        if not (each.lab and values):
            continue
        column = intake.columns[each.name]
        if column.cell_units() or column.name in mapping.factors:
            continue
        stated = stated_unit(each, column, mapping)
        units[at] = each.lab.find_unit(stated) if stated else each.unit
        if not (stated or column.stated_unit or mapping.confirms(column)):
            unstated.add(at)
        by_cell, codes = values
        known = by_cell[codes]
        medians[at] = pd.Series(enough_of(known[~np.isnan(known)])).median()
    for at, other in doubted_units(model.inputs, model.profiles, units, medians).items():
        each = model.inputs[at]
        column = intake.columns[each.name]
        # One patient's value may be unusual, but hardly the median of a whole column.
        is_median = (~column.missing).sum() >= FEWEST_TO_JUDGE_A_COLUMN
        in_other_unit = each.to_model(each.from_model(medians[[at]]), other)[0]
        usual = np.median(model.profiles[at].quantiles)
        fits_as_it_is = abs(medians[at] - usual) < abs(in_other_unit - usual) / _CLEARLY_NEARER
        if at in unstated and not (is_median and fits_as_it_is):
            details = {"unit": pretty(units[at]), "other": pretty(other)}
            intake.report(~column.missing, Finding("unit-doubted", (column.name,), details=details))
