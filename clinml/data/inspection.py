"""The first look at a table: the role of each column, and what was found on the way."""

from dataclasses import asdict, dataclass, replace
from typing import Any, Literal

import numpy as np
import pandas as pd

from clinml.base.arrays import Floats, Ints
from clinml.base.errors import DataError
from clinml.base.findings import Finding
from clinml.base.shell import command_line
from clinml.data import site_or_period
from clinml.data.audit import Flaw, find_flaw
from clinml.data.cells.pairs import part_names, with_parts
from clinml.data.deaths import CensoredDeaths, find_censored_deaths
from clinml.data.description import describe
from clinml.data.habits import habit_findings
from clinml.data.hindsight import Doubt, EarlyLeavers, Sheet, find_doubts, find_early_leavers
from clinml.data.identity import choose_id
from clinml.data.identity.signs import repeats
from clinml.data.inputs import Input
from clinml.data.labs import ages_in
from clinml.data.long_file import long_file_findings
from clinml.data.observation import Observed, observe, outcome_from, recorded_events
from clinml.data.origin import Origin
from clinml.data.outcome import Outcome, dropped_rows, outcome_labels, with_stated_cut_off
from clinml.data.roles import Roles
from clinml.data.row_filter import filter_rows
from clinml.data.suspect import Suspect
from clinml.data.table import Column, Table

STRONG_AUC = 0.85
_NEVER_INPUTS = ("identifier", "constant", "date")  # so it does not matter when they were known
_HARMLESS_TO_KEEP = ("mostly-missing", "constant", "free-text")
_VISIT_CODES = ("visit-ids", "person-id")
_MOST_LABELS_READ = 20  # of the outcome, for the name of the disease

Role = Literal["input", "outcome", "id", "excluded"]


@dataclass(frozen=True)
class Examined:
    """One column after the audit. ``objection`` is the audit's case against it, even where the user keeps it.
    ``doubt`` is that case again, where it is that the column may not be known on the day of screening."""

    column: Column
    role: Role
    input: Input
    values: pd.Series
    objection: Finding | None = None
    doubt: Doubt | None = None

    def summary(self) -> dict[str, Any]:
        values = self.values if self.values.dtype == float else None
        is_coded = self.input.coding is not None or (len(self.input.categories) > 2 and not self.input.is_sex)
        is_readable = self.column.kind == "numeric" and not self.column.readings.ambiguous.any()
        if values is None and is_readable and not is_coded:
            values = pd.Series(self.column.numbers)
        return {
            "name": self.column.name,
            "kind": "categorical" if is_coded else self.column.kind,
            "role": self.role,
            "missing": int(self.values.isna().sum()),
            "mean": float(values.mean()) if values is not None and values.notna().any() else None,
            "analyte": self.input.analyte,
            "unit": self.input.unit,
            "missing_codes": list(self.input.missing_values),
        }


@dataclass(frozen=True)
class Inspection:
    """``outcome`` and ``observed`` are None until there is an outcome. ``early_leavers`` is set where the file has a
    follow-up time that the outcome needs, and the roles say nothing of it. ``deaths`` is set where patients who died
    would be censored."""

    table: Table
    roles: Roles
    columns: list[Examined]
    outcome: Outcome | None
    observed: Observed | None
    findings: list[Finding]
    early_leavers: EarlyLeavers | None = None
    deaths: CensoredDeaths | None = None

    @property
    def open_question(self) -> Finding | None:
        """What the user must answer before any risk is computed, since the default would give a wrong one."""
        if self.early_leavers:
            return _left_early(self.early_leavers)
        return self.deaths.finding if self.deaths and not self.roles.competing else None

    @property
    def events(self) -> Floats | None:
        """1, 0 or NaN for each row of the table."""
        return self.observed.events if self.observed else None

    @property
    def id(self) -> Column | None:
        return next((examined.column for examined in self.columns if examined.role == "id"), None)

    @property
    def doubts(self) -> list[Doubt]:
        """The columns that may be known only later, in the file's order, but for those that the user left out."""
        return [
            examined.doubt
            for examined in self.columns
            if examined.doubt and examined.column.name not in (*self.roles.exclude, *self.roles.compare)
        ]

    def summary(self) -> dict[str, Any]:
        return {
            "rows": len(self.table),
            "events": None if self.events is None else int(np.nansum(self.events)),
            "read_as": self.table.how,
            "columns": [examined.summary() for examined in self.columns],
            "doubtful": [asdict(doubt) for doubt in self.doubts],
            "findings": [{"code": f.code, "column": f.column, "message": f.message} for f in self.findings],
        }


def inspect_table(table: Table, roles: Roles | None = None) -> Inspection:
    """Audit every column. Where the outcome's labels need the user's word, that is a finding, not an error.

    Examples
    --------
    >>> inspection = clinml.inspect_table(table, clinml.Roles("dementia"))
    >>> inspection.id.name, inspection.doubts
    ('patient_id', [])
    """
    table = with_parts(table)
    roles = _with_true_names(table, with_stated_cut_off(table, roles or Roles()))
    if table.origin:
        roles = replace(
            roles, labs={name: lab for name, lab in table.origin.labs.items() if table.find(name)} | roles.labs
        )
    findings = [*table.findings, *long_file_findings(table)]
    target = table[roles.outcome] if roles.outcome else None
    outcome = None
    observed = None
    if target:
        try:
            defined = outcome_from(table, roles)
            observed = observe(table, defined, roles)
            outcome = defined
            findings += [*dropped_rows(target, recorded_events(table, outcome)), *observed.findings]
        except DataError as error:
            findings.append(Finding.of("outcome-unclear", target.name, problem=str(error)))
    if roles.where:
        table, observed = _filtered(table, roles, observed, findings)
    events = observed.events if observed else None
    id_column = choose_id(table, roles, target, findings)
    examined = {}
    if target:
        examined[target.name] = Examined(target, "outcome", Input(target.name), target.labels)
    if id_column and id_column.name not in roles.keep:
        examined[id_column.name] = Examined(id_column, "id", Input(id_column.name), id_column.labels)
    described = []
    ages = ages_in(table, roles.labs, roles.units)
    for column in table:
        if column.name in examined:
            continue
        try:
            described.append(_describe(column, roles, events, ages))
        except DataError:
            if column.name not in roles.exclude:
                raise
            examined[column.name] = Examined(column, "excluded", Input(column.name), column.labels)
    has_visits = (id_column is not None and repeats(id_column)) or any(
        finding.code in _VISIT_CODES for finding in findings
    )
    sheet = _sheet(table, roles, described, has_visits)
    doubts = _find_doubts(sheet, roles, described)
    for question in observed.target.take(observed.is_known).questions[1:] if observed else ():
        doubts = _find_doubts(_asking(sheet, question.answers), roles, described) | doubts
    early_leavers = None
    if observed and roles.time is None and not roles.stages:
        early_leavers = find_early_leavers(sheet, observed.is_known)
    if early_leavers:
        findings.append(_left_early(early_leavers))
    timing = outcome.timing if outcome else None
    deaths = None
    if outcome and observed and timing:
        clocks = [table[name] for name, doubt in doubts.items() if doubt.code == "follow-up-time"]
        others = [clock for clock in clocks if clock.kind == "numeric" and clock.name != timing.column]
        deaths = find_censored_deaths(table, outcome, observed, roles, () if timing.start else others)
    if deaths:
        findings.append(deaths.finding)
    of_the_outcome = (timing.column, timing.competing_column) if timing else ()
    patients = _patients(id_column, events, len(table))
    for description in described:
        name = description.suspect.name
        if name in of_the_outcome:
            examined[name] = Examined(table[name], "outcome", Input(name), description.values)
            continue
        shareable = _without_lone_labels(description, patients, name in doubts)
        examined[name] = _settle(shareable, doubts.get(name), roles, findings)
    inputs = [description.suspect for description in described if examined[description.suspect.name].role == "input"]
    if observed and observed.is_known.any():
        question = observed.target.take(observed.is_known).question
        findings += habit_findings({suspect.name: suspect.missing for suspect in inputs}, question)
    return Inspection(
        table=table,
        roles=roles,
        columns=[examined[name] for name in table.names],
        outcome=outcome,
        observed=observed,
        findings=findings,
        early_leavers=early_leavers,
        deaths=deaths,
    )


def _filtered(
    table: Table, roles: Roles, observed: Observed | None, findings: list[Finding]
) -> tuple[Table, Observed | None]:
    """The rows that fail a condition keep their numbers, but have no outcome. The table's origin counts them."""
    is_in, steps = filter_rows(table, roles)
    origin = table.origin or Origin("", len(table))
    findings.append(Finding.of("row-filter", count=(~is_in).sum(), conditions=roles.where))
    if observed:
        observed = replace(observed, events=np.where(is_in, observed.events, np.nan))
    return replace(table, origin=replace(origin, steps=(*origin.steps, *steps))), observed


def _left_early(leavers: EarlyLeavers) -> Finding:
    start = ["--start", leavers.start] if leavers.start else []
    options = command_line(["--time", leavers.time, *start, "--horizon", f"{leavers.horizon:g}"])
    return Finding.of("left-early", leavers.time, share=leavers.share, options=options)


def _true_names(table: Table, names: tuple[str, ...]) -> tuple[str, ...]:
    """A column that was split stands for its parts."""
    found = []
    for name in names:
        parts = [] if table.find(name) else [part.name for part in map(table.find, part_names(name)) if part]
        found += parts or [table[name].name]
    return tuple(found)


def _with_true_names(table: Table, roles: Roles) -> Roles:
    """The roles with each column named exactly as the table names it."""
    roles = replace(
        roles,
        outcome=roles.outcome and table[roles.outcome].name,
        id=roles.id and table[roles.id].name,
        time=roles.time and table[roles.time].name,
        start=table[roles.start].name if roles.start else None,
        later_from=table[roles.later_from].name if roles.later_from else None,
        exclude=_true_names(table, roles.exclude),
        keep=_true_names(table, roles.keep),
        compare=tuple(dict.fromkeys(table[name].name for name in roles.compare)),
        basic=_true_names(table, roles.basic),
        categorical=tuple(table[name].name for name in roles.categorical),
        units={table[name].name: unit for name, unit in roles.units.items()},
        labs={table[name].name: lab for name, lab in roles.labs.items()},
        missing={table[name].name: codes for name, codes in roles.missing.items()},
    )
    if roles.outcome and roles.outcome in (roles.id, *roles.keep):
        raise DataError(f"'{roles.outcome}' is the outcome, so it cannot also be the ID or an input.")
    if roles.time and roles.time in (roles.id, *roles.keep):
        raise DataError(f"'{roles.time}' is the follow-up time, so it cannot also be the ID or an input.")
    if both := set(roles.keep) & {*roles.exclude, roles.id}:
        raise DataError(f"'{both.pop()}' is to be kept as an input, but is also excluded or the ID. Choose one.")
    return roles


@dataclass(frozen=True)
class _Described:
    """A column whose values and unit are settled. ``notes`` tell how, and matter only if it becomes an input."""

    suspect: Suspect
    values: pd.Series
    notes: list[Finding]
    flaw: Flaw | None
    kept_values: pd.Series | None = None  # in place of ``values``, if it becomes an input


def _describe(column: Column, roles: Roles, events: Floats | None, ages: Floats | None) -> _Described:
    described = describe(column, roles, ages)
    values = described.values
    if events is None:
        suspect = Suspect(described.column, described.input, values, None)
    else:
        known = ~np.isnan(events)
        suspect = Suspect(described.column, described.input, values[known], events[known].astype(np.int64))
    return _Described(suspect, values, described.notes, find_flaw(suspect))


def _patients(id_column: Column | None, events: Floats | None, rows: int) -> Ints:
    """A number for each row's patient, or -1 where the row has no outcome."""
    patients = np.arange(rows)
    if id_column:
        patients = np.where(id_column.missing, patients, rows + id_column.levels)
    return patients if events is None else np.where(np.isnan(events), -1, patients)


def _without_lone_labels(described: _Described, patients: Ints, is_doubted: bool) -> _Described:
    """A label that only one patient has may be a name or a note. The cohort takes such labels out of an ordinary
    input. Here they are taken out of the findings, and of a column that is an input only if the user keeps it."""
    suspect = described.suspect
    is_contested = is_doubted or described.flaw is not None
    if suspect.column.kind == "numeric" or not (described.notes or is_contested):
        return described
    is_counted = patients >= 0
    holders = pd.Series(patients[is_counted]).groupby(described.values.to_numpy()[is_counted]).nunique()
    shared = set(holders.index[holders > 1])
    notes = [_quoting_only(shared, note) for note in described.notes]
    if not is_contested or len(shared) in (0, len(holders)):
        return replace(described, notes=notes)
    notes.append(Finding.of("lone-label", suspect.name, count=len(holders) - len(shared)))
    return replace(described, notes=notes, kept_values=described.values.where(described.values.isin(shared)))


def _quoting_only(labels: set[str], finding: Finding) -> Finding:
    codes = finding.details.get("codes")
    if not isinstance(codes, tuple):
        return finding
    return replace(finding, details={**finding.details, "codes": tuple(code for code in codes if code in labels)})


def _sheet(table: Table, roles: Roles, described: list[_Described], has_visits: bool) -> Sheet:
    suspects = [each.suspect for each in described if not (each.flaw and each.flaw.code == "identifier")]
    sheet = Sheet(
        order=table.names,
        suspects=suspects,
        outcome=roles.outcome,
        outcome_labels=outcome_labels(table[roles.outcome])[:_MOST_LABELS_READ] if roles.outcome else (),
        y=suspects[0].y if suspects else None,
        has_visits=has_visits,
    )
    for suspect in suspects:
        if suspect.name == roles.time and suspect.is_amount:
            sheet.doubt(suspect, "follow-up-time", "you said that it is the follow-up time")
    return sheet


def _asking(sheet: Sheet, answers: Ints) -> Sheet:
    """A column may give away a worse stage, and not the first."""
    suspects = [replace(suspect, y=answers) for suspect in sheet.suspects]
    return replace(sheet, suspects=suspects, y=answers, doubts={})


def _find_doubts(sheet: Sheet, roles: Roles, described: list[_Described]) -> dict[str, Doubt]:
    """The list does not depend on what the user keeps, so that one switch never moves another."""
    if not sheet.suspects:
        return {}
    flaws = {description.suspect.name: description.flaw.code for description in described if description.flaw}
    doubts = find_doubts(sheet, {*flaws, *roles.exclude, *roles.compare}, roles.later_from)
    return {name: doubt for name, doubt in doubts.items() if flaws.get(name) not in _NEVER_INPUTS}


def _objection(case: Doubt | Flaw, suspect: Suspect) -> Finding:
    if case.code == site_or_period.CODE and site_or_period.can_split(suspect):
        option = command_line(["--split-by", suspect.name])
        return Finding.of(case.code, suspect.name, case=site_or_period.SPLITS, reason=case.reason, option=option)
    return Finding.of(case.code, suspect.name, reason=case.reason)


def _settle(described: _Described, doubt: Doubt | None, roles: Roles, findings: list[Finding]) -> Examined:
    """Give the column its role, from the audit's case against it and the user's word."""
    suspect = described.suspect
    name = described.suspect.name
    case = doubt or described.flaw
    objection = _objection(case, suspect) if case else None
    left_out = Examined(
        column=suspect.column,
        role="excluded",
        input=suspect.input,
        values=described.values,
        objection=objection,
        doubt=doubt,
    )
    if name in roles.compare:
        findings += [Finding.of("compared", name), *described.notes]
        return left_out
    if name in roles.exclude:
        findings.append(Finding.of("excluded", name))
        return left_out
    if objection and (name not in roles.keep or suspect.distinct == 0):
        findings.append(objection)
        return left_out
    findings += described.notes
    if case:
        findings.append(Finding.of("kept", name, reason=case.reason, is_serious=case.code not in _HARMLESS_TO_KEEP))
    elif suspect.value_auc >= STRONG_AUC:
        findings.append(Finding.of("strong-predictor", name, auc=suspect.value_auc))
    values = described.values if described.kept_values is None else described.kept_values
    return replace(left_out, role="input", values=values, doubt=doubt and replace(doubt, overruled=True))
