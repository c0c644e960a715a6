"""A file of new patients as a model's rows. Types, codings and units come from the model, never from the file's
other patients; those can only cause a refusal."""

from dataclasses import dataclass, field, replace

import numpy as np

from clinml.base import Bools, Floats, Ints
from clinml.base.findings import Detail, Finding
from clinml.clinical import pretty
from clinml.data import Column, Table
from clinml.data.columns import CellReader, Input, Readout, Verdict
from clinml.data.identity import find_id, person_numbers
from clinml.data.rows import with_changes
from clinml.screening.model import LARGE_EFFECT, ScreeningModel
from clinml.screening.new_file.mapping import FileMapping
from clinml.screening.new_file.matching import (
    match_cells,
    match_columns,
    near_misses,
    reader_for,
    same_name,
    stated_unit,
)
from clinml.screening.new_file.notes import Notes
from clinml.screening.new_file.problems import UnmappedFile, find_problems

_MANY = 0.1  # of the rows
_MOST_QUOTED = 20  # unknown labels of one column; each costs a pass over the rows
_BLOCK_ROWS = 10_000
_BLOCK_CELLS = 1_000_000


@dataclass
class Intake:
    """A row that is not ``scorable`` has the reason in its note. Each input has a Readout, or None without a column.
    That is far smaller than the whole matrix. ``columns`` are the file's, by the name of their input, and
    ``units`` those in which its numbers were read."""

    readouts: list[Readout | None]
    scorable: Bools
    notes: Notes
    columns: dict[str, Column]
    findings: list[Finding] = field(default_factory=list)
    units: dict[str, str | None] = field(default_factory=dict)

    def take(self, rows: Ints) -> "Intake":
        """For reading these rows' values. The notes and findings stay those of the whole file."""
        return replace(
            self,
            readouts=[each and replace(each, entries=each.entries[rows]) for each in self.readouts],
            scorable=self.scorable[rows],
            columns={name: replace(column, codes=column.codes[rows]) for name, column in self.columns.items()},
        )

    def matrix(self, rows: slice = slice(None)) -> Floats:
        """These rows in the model's units and codes."""
        absent = np.full(len(self.scorable[rows]), np.nan)
        return np.column_stack([each.values[each.entries[rows]] if each else absent for each in self.readouts])

    def blocks(self) -> list[slice]:
        step = min(_BLOCK_ROWS, _BLOCK_CELLS // len(self.readouts))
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
    table = _with_changes(model, table, mapping)
    problems = find_problems(model, table, mapping)
    if any(problem.holds_up_file for problem in problems):
        raise UnmappedFile(table.source, problems)
    matched = match_columns(model.inputs, table, mapping)
    intake = Intake(
        readouts=[None] * len(model.inputs),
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
    case = "formula" if model.source else ""
    for position, (each, profile) in enumerate(zip(model.inputs, model.profiles, strict=True)):
        if column := intake.columns.get(each.name):
            intake.findings += _how_it_is_read(each, column, mapping)
            if each.categories:
                readout = Readout.of_labels(each, column, match_cells(each, column, mapping))
                _report_labels(intake, each, column, readout)
            else:
                reader = reader_for(each, profile, column, mapping)
                if not (each.unit or reader.factor) and (stated_unit(each, column, mapping) or column.cell_units()):
                    intake.report(~column.missing, Finding("unit-unchecked", (column.name,)))
                intake.units[each.name] = "" if reader.factor else reader.own_unit
                readout = reader.read(column, model.judged_ages(position, ages))
                _report_numbers(intake, reader, column, readout)
                outside = (readout.verdicts == Verdict.VALUE) & profile.is_outside(readout.values)
                intake.report(outside[readout.entries], Finding("outside-training", (column.name,), case=case))
            intake.readouts[position] = readout
    too_few = ~np.concatenate([model.can_score(intake.matrix(block)) for block in intake.blocks()])
    needed = {"fewest": model.fewest_inputs, "inputs": len(model.used)}
    finding = Finding("too-few-inputs", details=needed, case=case)
    intake.report(too_few & (intake.scorable | (not model.source)), finding, refuses=True)
    return intake


def _with_changes(model: ScreeningModel, table: Table, mapping: FileMapping) -> Table:
    """A file of visits gets each measurement's change so far, from the same patient's earlier rows."""
    visits = model.outcome.visits
    if not (visits and visits.changes and table.find(visits.column or "")):
        return table
    matched = match_columns(model.inputs, table, mapping)
    values = {}
    for each, profile in zip(model.inputs, model.profiles, strict=True):
        if each.name in visits.changes and each.name in matched:
            readout = reader_for(each, profile, matched[each.name], mapping.for_table(table)).read(matched[each.name])
            values[each.name] = np.where(readout.rows(Verdict.VALUE), readout.row_amounts, np.nan)
    persons = person_numbers(find_id(table.columns, None), table, None)
    return with_changes(table, replace(visits, changes=tuple(values)), persons, values.get)


def _ages(intake: Intake, model: ScreeningModel, mapping: FileMapping) -> Floats:
    """Each patient's age in years, or NaN. As in the form, only the model's own input gives it."""
    at = model.age_position
    if at is None or not (column := intake.columns.get(model.inputs[at].name)):
        return np.full(len(intake.scorable), np.nan)
    readout = reader_for(model.inputs[at], model.profiles[at], column, mapping).read(column)
    return readout.values[readout.entries]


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
        findings.append(Finding.of("mapped", column.name, how="taken to be right as it is"))
    if each.categories:
        if mapping.labels.get(column.name):
            findings.append(Finding.of("mapped", column.name, how="recoded"))
    elif factor := mapping.factors.get(column.name):
        findings.append(Finding.of("mapped", column.name, how=f"multiplied by {factor:g}"))
    elif unit := mapping.units.get(column.name):
        findings.append(Finding.of("mapped", column.name, how=f"read in {pretty(unit)}"))
    return findings


def _report_labels(intake: Intake, each: Input, column: Column, readout: Readout) -> None:
    intake.report(readout.rows(Verdict.DECLARED), Finding("missing-code", (column.name,), case="mapped"))
    unknown = readout.rows(Verdict.UNKNOWN_LABEL)
    finding = Finding("unseen-category", (column.name,), details={"categories": each.categories})
    intake.report(unknown, finding, refuses=True)
    for label in np.unique(column.codes[unknown])[:_MOST_QUOTED]:
        intake.notes.add(column.codes == label, f"'{column.name}' is '{column.cells[label]}'.", first=True)


def _report_numbers(intake: Intake, reader: CellReader, column: Column, readout: Readout) -> None:
    def report(verdict: Verdict, code: str, case: str = "", among: Bools | bool = True, **details: Detail) -> None:
        if (entries := (readout.verdicts == verdict) & among).any():
            finding = Finding(code, (column.name,), details=details, case=case)
            intake.report(entries[readout.entries], finding, verdict.refuses)

    report(Verdict.CODE, "missing-code")
    report(Verdict.DECLARED, "missing-code", "mapped")
    report(Verdict.UNREADABLE, "unreadable-cells", "refused")
    report(Verdict.AMBIGUOUS, "ambiguous-number")
    report(Verdict.WRONG_UNIT, "other-unit", "written", unit=pretty(reader.own_unit) or "one unit")
    for other in sorted(set(readout.looks_like[readout.verdicts == Verdict.OTHER_UNIT])):
        among = readout.looks_like == other
        report(Verdict.OTHER_UNIT, "other-unit", among=among, unit=pretty(reader.own_unit), other=pretty(other))
    report(Verdict.IMPOSSIBLE, "impossible-values", "refused")
    for number in np.unique(readout.written[readout.verdicts == Verdict.STRAY_CODE]).tolist():
        report(Verdict.STRAY_CODE, "stray-code", among=readout.written == number, number=number)
