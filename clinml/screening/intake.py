"""A file of new patients as a model's rows. Types, codings and units come from the model, never from the file's
other patients; those can only cause a refusal."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace

import numpy as np
import pandas as pd

from clinml.base.arrays import Bools, Floats, Ints
from clinml.base.errors import DataError, listing
from clinml.base.findings import Finding
from clinml.clinical.recognition import recognise
from clinml.clinical.units import pretty, unit_key
from clinml.data.inputs import Input
from clinml.data.labs import in_one_unit, known_unit
from clinml.data.table import Column, Table
from clinml.evidence.profile import Profile
from clinml.screening.checks import atypical_median, doubted_units, impossible, likely_units, outside_training
from clinml.screening.matching import match_cells, match_columns, near_misses, same_name
from clinml.screening.model import LARGE_EFFECT, ScreeningModel

_MANY = 0.1  # of the rows
_BLOCK_ROWS = 10_000
_BLOCK_CELLS = 1_000_000


@dataclass
class Intake:
    """A row that is not ``scorable`` has the reason in its note. For each input, ``values`` has the value of each
    distinct cell and each row's cell, or None without a column. That is far smaller than the whole matrix."""

    values: list[tuple[Floats, Ints] | None]
    scorable: Bools
    notes: np.ndarray
    findings: list[Finding] = field(default_factory=list)

    def matrix(self, rows: slice = slice(None)) -> Floats:
        """These rows in the model's units and codes."""
        absent = np.full(len(self.scorable[rows]), np.nan)
        return np.column_stack([absent if each is None else each[0][each[1][rows]] for each in self.values])

    def blocks(self) -> list[slice]:
        step = min(_BLOCK_ROWS, _BLOCK_CELLS // len(self.values))
        return [slice(start, start + step) for start in range(0, len(self.scorable), step)]

    def note(self, rows: Bools, text: str, first: bool = False) -> None:
        """Equal notes share one string."""
        joined = {old: (f"{text} {old}" if first else f"{old} {text}").strip() for old in set(self.notes[rows])}
        self.notes[rows] = np.array([joined[before] for before in self.notes[rows]], dtype=object)

    def report(self, rows: Bools, finding: Finding, refuses: bool = False) -> None:
        """Note a finding on its rows, and count them. The reason for a refusal comes first in both."""
        if not rows.any():
            return
        self.note(rows, finding.note, first=refuses)
        counted = replace(finding, count=int(rows.sum()), is_serious=bool(rows.mean() > _MANY))
        if refuses:
            self.scorable &= ~rows
            self.findings.insert(0, counted)
        else:
            self.findings.append(counted)


def take_in(
    model: ScreeningModel, table: Table, units: Mapping[str, str] | None = None, female: str | None = None
) -> Intake:
    """``units`` and ``female`` are what the user says of this file's units, and of its code for women."""
    columns = match_columns(model.inputs, table)
    absent = [each.name for each in model.inputs if each.name not in columns]
    if len(columns) < model.fewest_inputs:
        raise DataError(
            f"{table.source} has {len(columns)} of the model's {len(model.inputs)} inputs, and a risk needs at least "
            f"{model.fewest_inputs}. Missing columns: {listing(absent, 25)}."
        )
    declared = {(columns.get(name) or table[name]).name: unit for name, unit in (units or {}).items()}
    rows = len(table)
    intake = Intake(
        [None] * len(model.inputs), np.ones(rows, bool), np.full(rows, "", dtype=object), list(table.findings)
    )
    if absent:
        finding = Finding.of("column-missing", *absent)
        if abs(effect := model.effect_of_lacking(absent)) >= LARGE_EFFECT:
            way = "higher" if effect > 0 else "lower"
            finding = Finding.of("column-missing", *absent, case="shifts", points=abs(100 * effect), way=way)
        intake.note(np.ones(rows, bool), finding.note)
        intake.findings.append(finding)
        lacking, unused = [i for i in model.inputs if i.name in absent], [c for c in table if c not in columns.values()]
        intake.findings += near_misses(lacking, unused)
    for position, (each, profile) in enumerate(zip(model.inputs, model.profiles, strict=True)):
        if column := columns.get(each.name):
            if not same_name(each, column):
                intake.findings.append(Finding.of("column-matched", column.name, input=each.name))
            by_cell = np.full(len(column.cells), np.nan)
            by_cell[column.codes] = (
                _categories(intake, each, column, female)
                if each.categories
                else _numbers(intake, each, profile, column, declared.get(column.name))
            )
            intake.values[position] = (by_cell, column.codes)
    _doubt_unstated_units(intake, model, columns, declared)
    too_few = ~np.concatenate([model.can_score(intake.matrix(block)) for block in intake.blocks()])
    needed = {"fewest": model.fewest_inputs, "inputs": len(model.inputs)}
    intake.report(too_few, Finding("too-few-inputs", details=needed), refuses=True)
    return intake


def _categories(intake: Intake, each: Input, column: Column, female: str | None) -> Floats:
    known = match_cells(each, column, female)
    values = np.array([np.nan if label is None else each.categories.index(label) for label in known])[column.codes]
    unseen = np.isnan(values) & ~column.missing
    labels = np.unique(column.codes[unseen])
    # With 1/2 for 0/1, the 1s would be misread too. So would the Spanish M (mujer) beside H.
    is_coded = column.readings.readable[labels].all() or (each.is_sex and "h" in column.cells[labels].str.lower())
    if is_coded and unseen.sum() > 0.2 * (~column.missing).sum():
        hint = "Give the code for women (--female CODE), or recode it." if each.is_sex else "Recode it."
        raise DataError(
            f"Column '{column.name}' has the code {listing(column.cells[labels])}, but the model was trained on "
            f"{listing(each.categories)}. {hint}"
        )
    for label in labels[:20]:
        intake.note(
            column.codes == label,
            f"'{column.cells[label]}' is not a category of '{column.name}' that the model knows, and is "
            "taken as missing.",
        )
    intake.note(np.isin(column.codes, labels[20:]), f"'{column.name}' has an unknown category, taken as missing.")
    if unseen.any():
        is_many = bool(unseen.mean() > _MANY)
        intake.findings.append(
            Finding.of(
                "unseen-category", column.name, count=unseen.sum(), is_serious=is_many, categories=each.categories
            )
        )
    return values


def _stated_unit(each: Input, column: Column, declared: str | None) -> str | None:
    """The unit that the user or the file gives. The training file's own header means what it meant there."""
    if declared or column.name == each.name:
        return declared or column.row_unit
    return column.stated_unit or next((m.unit for m in recognise(column.name) if m.analyte.key == each.analyte), None)


def _numbers(intake: Intake, each: Input, profile: Profile, column: Column, declared: str | None) -> Floats:
    name, stated = column.name, _stated_unit(each, column, declared)
    unit = known_unit(each.lab, stated, name) if each.lab and stated else each.unit
    if stated and each.unit and not each.lab and unit_key(stated) != unit_key(each.unit):
        raise DataError(f"Column '{name}' is in {stated}, but the model needs {each.unit}. Convert it.")
    if not each.unit and (stated or column.cell_units()):
        intake.report(~column.missing, Finding("unit-unchecked", (name,)))
    values = in_one_unit(column, each.lab, unit or next(iter(column.cell_units()), None))
    if not stated and not column.cell_units():
        _refuse_other_unit(each, profile, column, values)
    intake.report(column.unreadable, Finding("unreadable-cells", (name,), case="new"))
    # Other cells settle whether '5.125' has a decimal mark. They may cost this patient a risk, but never change it.
    other_way = column.readings.values("," if column.decimal == "." else ".")[column.codes]
    read, unread = (outside_training(profile, each.to_model(numbers, unit)) for numbers in (values, other_way))
    doubtful = column.readings.ambiguous[column.codes] & read & ~unread
    intake.report(doubtful, Finding("ambiguous-number", (name,)), refuses=True)
    likely = likely_units(each, profile, values, unit)
    for other in sorted(set(likely) - {""}):
        units = {"unit": pretty(unit), "other": pretty(other)}
        intake.report(likely == other, Finding("other-unit", (name,), details=units), refuses=True)
    wrong = impossible(each, values, unit) & (likely == "")
    intake.report(wrong, Finding("impossible-values", (name,), case="new"))
    values = np.where(wrong | (likely != ""), np.nan, each.to_model(values, unit))
    intake.report(outside_training(profile, values), Finding("outside-training", (name,)))
    return values


def _doubt_unstated_units(
    intake: Intake, model: ScreeningModel, columns: dict[str, Column], declared: dict[str, str]
) -> None:
    """A file that states SI units for some tests may have them for a test whose unit it does not state."""
    units, unstated, row = {}, {}, np.full(len(model.inputs), np.nan)
    for at, (each, values) in enumerate(zip(model.inputs, intake.values, strict=True)):
        if each.lab and values and not (column := columns[each.name]).cell_units():
            stated = _stated_unit(each, column, declared.get(column.name))
            units[at], unstated[at] = each.lab.find_unit(stated) if stated else each.unit, not stated
            row[at] = pd.Series(values[0][values[1]]).median()
    for at, other in doubted_units(model.inputs, units, row).items():
        if unstated[at]:
            column = columns[model.inputs[at].name]
            details = {"unit": pretty(units[at]), "other": pretty(other)}
            intake.report(~column.missing, Finding("unit-doubted", (column.name,), details=details))


def _refuse_other_unit(each: Input, profile: Profile, column: Column, values: Floats) -> None:
    median = atypical_median(each, profile, values)
    if median is None or each.lab is None:
        return
    others = each.lab.typical_units(median)
    if others or not same_name(each, column):
        seems = f"look like {pretty(others[0])}" if others else f"do not look like {each.lab.label}"
        raise DataError(
            f"The values of '{column.name}' {seems}, and the model was trained in {pretty(each.unit)}. State the unit "
            f"in the header, or set it for this file (--unit '{column.name}={others[0] if others else 'UNIT'}')."
        )
