"""The first look at a table: the role of each column, and what was found on the way."""

from dataclasses import dataclass, replace
from typing import Any, Literal

import numpy as np
import pandas as pd

from clinml.arrays import Floats
from clinml.data.audit import CHECKS, STRONG_AUC, Suspect
from clinml.data.identity import find_id
from clinml.data.inputs import Input
from clinml.data.labs import describe_column
from clinml.data.outcome import Outcome, define_outcome
from clinml.data.roles import Roles
from clinml.data.table import Column, Table
from clinml.errors import DataError, count
from clinml.findings import Finding

Role = Literal["input", "outcome", "id", "excluded"]


@dataclass(frozen=True)
class Examined:
    """One column after the audit. ``objection`` is the audit's case against it, even where the user keeps it."""

    column: Column
    role: Role
    input: Input
    values: pd.Series
    objection: Finding | None = None

    def summary(self) -> dict[str, Any]:
        values = self.values if self.values.dtype == float else None
        if values is None and self.column.kind == "numeric" and not self.column.readings.ambiguous.any():
            values = pd.Series(self.column.numbers)
        return {
            "name": self.column.name,
            "kind": self.column.kind,
            "role": self.role,
            "missing": int(self.values.isna().sum()),
            "mean": float(values.mean()) if values is not None and values.notna().any() else None,
            "analyte": self.input.analyte,
            "unit": self.input.unit,
        }


@dataclass(frozen=True)
class Inspection:
    """``events`` has 1, 0 or NaN for each row of the table. It and ``outcome`` are None until there is an outcome."""

    table: Table
    roles: Roles
    columns: list[Examined]
    outcome: Outcome | None
    events: Floats | None
    findings: list[Finding]

    @property
    def id(self) -> Column | None:
        return next((each.column for each in self.columns if each.role == "id"), None)

    def summary(self) -> dict[str, Any]:
        return {
            "rows": len(self.table),
            "events": None if self.events is None else int(np.nansum(self.events)),
            "read_as": self.table.how,
            "columns": [each.summary() for each in self.columns],
            "findings": [{"code": f.code, "column": f.column, "message": f.message} for f in self.findings],
        }


def inspect_table(table: Table, roles: Roles | None = None) -> Inspection:
    """Audit every column. Where the outcome's labels need the user's word, that is a finding, not an error."""
    roles = _with_true_names(table, roles or Roles())
    findings = list(table.findings)
    target = table[roles.outcome] if roles.outcome else None
    outcome, events = None, None
    if target:
        try:
            outcome = define_outcome(target, roles)
            events = outcome.events(target)
            findings += _dropped_rows(target, events)
        except DataError as error:
            findings.append(Finding("outcome-unclear", str(error), target.name))
    id_column = find_id(table.columns, target) if roles.id is None else table[roles.id] if roles.id else None
    if id_column and id_column.name in roles.keep and roles.id is None and id_column.levels.max() + 1 == len(table):
        id_column = None
    if id_column and roles.id is None:
        message = f"'{id_column.name}' is taken as the patient ID. A patient's rows stay on one side of every split."
        findings.append(Finding("patient-id", message, id_column.name))
    columns = []
    for column in table:
        if column is target or (column is id_column and column.name not in roles.keep):
            role: Role = "outcome" if column is target else "id"
            columns.append(Examined(column, role, Input(column.name), column.labels))
        else:
            columns.append(_examine(column, roles, events, findings))
    return Inspection(table, roles, columns, outcome, events, findings)


def _with_true_names(table: Table, roles: Roles) -> Roles:
    """The roles with each column named exactly as the table names it."""
    roles = replace(
        roles,
        outcome=roles.outcome and table[roles.outcome].name,
        id=roles.id and table[roles.id].name,
        exclude=tuple(table[name].name for name in roles.exclude),
        keep=tuple(table[name].name for name in roles.keep),
        categorical=tuple(table[name].name for name in roles.categorical),
        units={table[name].name: unit for name, unit in roles.units.items()},
        labs={table[name].name: lab for name, lab in roles.labs.items()},
    )
    if roles.outcome and roles.outcome in (roles.id, *roles.keep):
        raise DataError(f"'{roles.outcome}' is the outcome, so it cannot also be the ID or an input.")
    if both := set(roles.keep) & {*roles.exclude, roles.id}:
        raise DataError(f"'{both.pop()}' is to be kept as an input, but is also excluded or the ID. Choose one.")
    return roles


def _dropped_rows(column: Column, events: Floats) -> list[Finding]:
    absent = column.missing | (column.unreadable if column.kind == "numeric" else False)
    reasons = {
        "no-outcome": (absent, "with no outcome"),
        "label-left-out": (np.isnan(events) & ~absent, "whose label is neither positive nor negative"),
    }
    return [
        Finding(code, f"Dropped {count(int(rows.sum()), 'row')} {why}.", column.name)
        for code, (rows, why) in reasons.items()
        if rows.any()
    ]


def excluded(name: str) -> Finding:
    return Finding("excluded", f"'{name}' is left out at your request.", name)


def _examine(column: Column, roles: Roles, events: Floats | None, findings: list[Finding]) -> Examined:
    name = column.name
    noted: list[Finding] = []
    try:
        described, values = describe_column(
            column, noted, roles.labs.get(name), roles.units.get(name), roles.female, name in roles.categorical
        )
    except DataError:
        if name not in roles.exclude:
            raise
        return Examined(column, "excluded", Input(name), column.labels)
    rows = np.ones(len(values), bool) if events is None else ~np.isnan(events)
    suspect = Suspect(column, described, values[rows], None if events is None else events[rows].astype(np.int64))
    code, reason = next(((c.code, reason) for c in CHECKS if (reason := c.reason(suspect))), ("", None))
    reason = reason and reason + ("" if reason.endswith("?") else ".")
    objection = Finding(code, f"'{name}' is left out: {reason}", name) if reason else None
    if name in roles.exclude:
        findings.append(excluded(name))
        return Examined(column, "excluded", described, values, objection)
    if objection and (name not in roles.keep or suspect.distinct == 0):
        findings.append(objection)
        return Examined(column, "excluded", described, values, objection)
    findings += noted
    if objection:
        limits = code not in ("mostly-missing", "constant", "free-text")
        findings.append(Finding("kept", f"'{name}' is kept at your request, though {reason}", name, limits))
    elif suspect.value_auc >= STRONG_AUC:
        message = f"'{name}' is a strong predictor (AUC {suspect.value_auc:.2f} alone). Check that it is known in time."
        findings.append(Finding("strong-predictor", message, name))
    return Examined(column, "input", described, values, objection)
