"""A table of any model's predictions, as Scored patients."""

from dataclasses import replace

import numpy as np
import pandas as pd
from scipy.stats import rankdata

from clinml.base import Clarification, DataError, require_answered
from clinml.base.findings import Finding
from clinml.data import Roles, Table
from clinml.data.audit import find_censored_deaths, follow_up_questions, inspect_table
from clinml.data.columns import row_numbers
from clinml.data.identity import find_id, identify
from clinml.data.outcome import outcome_from, with_stated_cut_off
from clinml.data.sampling import Signs, read_sampling, with_weight
from clinml.evidence.metrics.headline import Performance, performance
from clinml.evidence.metrics.scored import UNDEFINED, Scored


def _early_leavers(table: Table, roles: Roles) -> list[Clarification]:
    try:
        leavers = inspect_table(table, roles).early_leavers
    except DataError:  # about a column that is not used here
        return []
    return [leavers.question] if leavers else []


def points_performance(scored: Scored) -> Performance:
    """Points rank and decide, but are no probabilities: the figures of calibration are undefined."""
    return without_calibration(performance(as_ranks(scored)))


def as_ranks(scored: Scored) -> Scored:
    """Points as numbers between 0 and 1, in the same order and with the same decisions."""
    ranked = (rankdata(scored.risk) - 0.5) / len(scored)
    return replace(scored, risk=ranked, threshold=np.where(scored.positive, 0.0, 1.0))


def without_calibration(figures: Performance) -> Performance:
    return replace(
        figures,
        **dict.fromkeys(("brier", "calibration_intercept", "calibration_slope", "observed_expected"), UNDEFINED),
    )


def scored_table(
    table: Table, roles: Roles, risk_column: str, threshold: float, direction: int = 0
) -> tuple[Scored, list[Finding]]:
    """For points, ``direction`` is 1 where more are worse, and −1 where fewer are. For risks it is 0."""
    roles = with_stated_cut_off(table, roles)
    if not roles.outcome:
        raise DataError("Name the outcome column.", "--outcome COL")
    target = table[roles.outcome]
    column = table[risk_column]
    outcome = outcome_from(table, roles)
    observed = outcome.observe(table, roles)
    deaths = find_censored_deaths(table, outcome, observed, roles)
    leavers = _early_leavers(table, roles) if roles.time is None else []
    require_answered([*leavers, *follow_up_questions(table, roles, outcome, observed, deaths)])
    risks = column.numbers
    if direction:
        if column.unreadable.any():
            raise DataError(f"'{column.name}' must hold numbers. It doesn't in rows: {row_numbers(column.unreadable)}.")
        risks = direction * risks
        threshold *= direction
    else:
        risks[column.cell_units().get("%", False) | (column.stated_unit == "%")] /= 100
        if (wrong := (risks < 0) | (risks > 1) | column.unreadable).any():
            raise DataError(
                f"'{column.name}' must hold risks from 0 to 1. It doesn't in rows: {row_numbers(wrong)}. "
                "If it holds points, say which are worse.",
                "--points higher or --points lower",
            )
        if not 0 <= threshold <= 1:
            raise DataError(f"A threshold on risks is from 0 to 1, not {threshold:g}.")
    findings = [*table.findings, *([deaths.finding] if deaths else [])]
    used = observed.is_known & ~np.isnan(risks)
    used = np.isin(np.arange(len(table)), with_weight(table, roles, used)[0])
    known = observed.target.take(used)
    outcome.require_usable(known, np.arange(len(known)), 0)
    if not (known.question.answered(0).any() and known.question.answered(1).any()):
        raise DataError(f"The rows that have a risk in '{column.name}' do not include both outcomes.")
    if not used.all():
        findings.append(Finding.of("no-outcome", count=(~used).sum(), case="metrics"))
    design = [table[name] for name in roles.design_columns]
    others = [other for other in table if other is not column and other not in design]
    id_column = None
    if roles.id is None:
        id_column = find_id(others, target)
    elif roles.id:
        id_column = table[roles.id]
    patient = np.full(len(table), -1)
    if id_column:
        patient = pd.factorize(identify(id_column, others, target, findings).persons)[0]
    groups = np.where(patient < 0, len(table) + np.arange(len(table)), patient)[used]
    sampling = read_sampling(table, roles, np.flatnonzero(used), groups)
    signs = Signs.of(table, replace(roles, keep=(column.name,)), np.flatnonzero(used), known)
    findings += [Finding.of("sampling-overruled", case="open", sign=sign) for sign in signs.open.values()]
    known = known.sampled(replace(sampling, is_case_control=signs.cases_were_chosen)).at_prevalence(
        [roles.prevalence or None]
    )
    scored = Scored(known, risks[used], np.full(used.sum(), threshold), groups)
    if id_column and scored.repeats:
        findings.append(Finding.of("patient-id", id_column.name, case="intervals"))
    return scored, findings
