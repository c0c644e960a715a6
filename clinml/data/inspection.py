"""The first look at a table: the role of each column, and what was found on the way."""

from dataclasses import asdict, dataclass, replace
from typing import Any

import numpy as np

from clinml.base.arrays import Floats, Ints
from clinml.base.errors import DataError
from clinml.base.findings import Finding
from clinml.base.shell import command_line
from clinml.data.cells.pairs import with_parts
from clinml.data.cut_off import with_stated_cut_off
from clinml.data.deaths import CensoredDeaths, find_censored_deaths
from clinml.data.examined import Described, Examined, describe_column, patient_numbers, settle, without_lone_labels
from clinml.data.habits import habit_findings
from clinml.data.hindsight import Doubt, EarlyLeavers, Sheet, find_doubts, find_early_leavers
from clinml.data.identity import choose_id
from clinml.data.identity.signs import repeats
from clinml.data.inputs import Input
from clinml.data.labs import ages_in
from clinml.data.long_file import long_file_findings
from clinml.data.observation import Observed, observe, outcome_from, recorded_events
from clinml.data.origin import Origin
from clinml.data.outcome import Outcome
from clinml.data.outcome_definition import dropped_rows
from clinml.data.outcome_labels import outcome_labels
from clinml.data.role_names import with_true_names
from clinml.data.roles import Roles
from clinml.data.row_filter import filter_rows
from clinml.data.table import Column, Table

_NEVER_INPUTS = ("identifier", "constant", "date")  # so it does not matter when they were known
_VISIT_CODES = ("visit-ids", "person-id")
_MOST_LABELS_READ = 20  # of the outcome, for the name of the disease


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
    roles = with_true_names(table, with_stated_cut_off(table, roles or Roles()))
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
            described.append(describe_column(column, roles, events, ages))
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
    patients = patient_numbers(id_column, events, len(table))
    for description in described:
        name = description.suspect.name
        if name in of_the_outcome:
            examined[name] = Examined(table[name], "outcome", Input(name), description.values)
            continue
        shareable = without_lone_labels(description, patients, name in doubts)
        examined[name] = settle(shareable, doubts.get(name), roles, findings)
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


def _sheet(table: Table, roles: Roles, described: list[Described], has_visits: bool) -> Sheet:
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


def _find_doubts(sheet: Sheet, roles: Roles, described: list[Described]) -> dict[str, Doubt]:
    """The list does not depend on what the user keeps, so that one switch never moves another."""
    if not sheet.suspects:
        return {}
    flaws = {description.suspect.name: description.flaw.code for description in described if description.flaw}
    doubts = find_doubts(sheet, {*flaws, *roles.exclude, *roles.compare}, roles.later_from)
    return {name: doubt for name, doubt in doubts.items() if flaws.get(name) not in _NEVER_INPUTS}
