"""The audit of a table, step by step: the outcome, the rows, the columns, and when each was known."""

from dataclasses import replace

import numpy as np

from clinml.base import Clarification, DataError, Floats, Ints, OpenQuestions
from clinml.base.findings import Finding
from clinml.data.audit.deaths import find_censored_deaths
from clinml.data.audit.examined import Described, Examined, Role, examine, patient_numbers, settle, without_lone_labels
from clinml.data.audit.follow_up import follow_up_questions
from clinml.data.audit.inspection import Inspection
from clinml.data.audit.names import with_true_names
from clinml.data.audit.row_filter import filter_rows
from clinml.data.audit.site_or_period import with_site
from clinml.data.audit.when_known import ask_what_was_known, with_later_columns
from clinml.data.choices import Choices
from clinml.data.columns import NO_LAB, CodeChoices, Header, Input, ages_in, describe, rare_code_question, with_parts
from clinml.data.identity import SharedIds, choose_id, long_file_findings, person_numbers
from clinml.data.leakage import (
    Doubt,
    habit_findings,
)
from clinml.data.origin import Origin
from clinml.data.outcome import dropped_rows, outcome_from, unit_of, with_stated_cut_off
from clinml.data.roles import NO_CODES, Roles
from clinml.data.rows import change_name, made_up_questions, repeat_questions, with_changes
from clinml.data.table import Table


def inspect_table(table: Table, roles: Roles | None = None) -> Inspection:
    """Audit every column. What needs the user's word is among the ``questions``, and is no error.

    Examples
    --------
    >>> inspection = clinml.inspect_table(table, clinml.Roles("dementia"))
    >>> inspection.id.name, inspection.doubts, inspection.questions
    ('patient_id', [], [])
    """
    table = with_parts(table)
    roles = with_true_names(table, with_stated_cut_off(table, roles or Roles()))
    if table.origin:
        labs = {name: lab for name, lab in table.origin.labs.items() if table.find(name)}
        roles = replace(roles, labs=labs | roles.labs)
    roles = _with_age_as_clock(table, roles)
    findings = [*table.findings, *long_file_findings(table)]
    id_column = choose_id(
        table,
        with_site(table, roles) if roles.shared_ids else roles,
        table[roles.outcome] if roles.outcome else None,
        findings,
    )
    inspection = _with_changes(_with_outcome(_with_eligible(Inspection(table, roles, findings, id_column=id_column))))
    settled, described = _described(inspection)
    inspection, doubts = with_later_columns(inspection, described)
    inspection = _with_roles(_with_follow_up_checked(inspection, doubts), settled, described, doubts)
    _ask_about_rare_codes(inspection)
    if question := inspection.signs and inspection.signs.question:
        inspection.questions.insert(0, question)
    _ask_about_shared_ids(inspection)
    _ask_about_made_up_rows(inspection)
    ask_what_was_known(inspection, described, doubts)
    return inspection


def _with_age_as_clock(table: Table, roles: Roles) -> Roles:
    """Follow-up starts on the day of screening. So an age from which it starts is the patient's age, by any name."""
    start = roles.start and table[roles.start]
    if not start or not Header(start.name).says_age or unit_of(start) != "years":
        return roles
    others = (column for column in table if column.name not in (start.name, roles.time, *roles.exclude))
    is_only_age = ages_in(others, roles.labs, roles.units) is None
    return replace(roles, labs={start.name: "age"} | roles.labs) if is_only_age else roles


def _with_eligible(inspection: Inspection) -> Inspection:
    """The rows that fail a condition keep their numbers, but have no outcome. The table's origin counts them."""
    table, roles = inspection.table, inspection.roles
    if not roles.where:
        return inspection
    is_in, steps = filter_rows(table, roles)
    origin = table.origin or Origin("", len(table))
    inspection.findings.append(Finding.of("row-filter", count=(~is_in).sum(), conditions=roles.where))
    table = replace(table, origin=replace(origin, steps=(*origin.steps, *steps)))
    return replace(inspection, table=table, is_eligible=is_in)


def _persons(inspection: Inspection) -> Ints:
    table, outcome = inspection.table, inspection.roles.outcome
    return person_numbers(inspection.id, table, table[outcome] if outcome else None, with_site(table, inspection.roles))


def _with_outcome(inspection: Inspection) -> Inspection:
    table, roles, findings, is_in = inspection.table, inspection.roles, inspection.findings, inspection.is_eligible
    if not roles.outcome:
        return inspection
    try:
        outcome = outcome_from(table, roles)
        if outcome.visits and inspection.id is None:
            raise DataError("To tell a patient's visits apart from other patients, name the patient ID.", "--id COL")
        persons = _persons(inspection) if inspection.has_visits else np.arange(len(table))
        inspection.questions.extend(repeat_questions(table, roles, outcome, persons, is_in))
        observed = outcome.observe_visits(table, roles, persons, is_in)
    except DataError as error:
        if isinstance(error, OpenQuestions):
            inspection.questions.extend(error.questions)
        elif inspection.questions:  # such as dates of visits, which have no start until that is answered
            error = OpenQuestions(inspection.questions)
        findings.append(Finding.of("outcome-unclear", roles.outcome, problem=error.sentence, option=error.option))
        return replace(inspection, outcome_error=error)
    if outcome.visits:
        findings.append(Finding.of("visits", basis=str(outcome.visits)))
    else:
        findings += dropped_rows(table[roles.outcome], outcome.recorded(table))
    findings += observed.findings
    if is_in is not None:
        observed = replace(observed, events=np.where(is_in, observed.events, np.nan))
    return replace(inspection, outcome=outcome, observed=observed)


def _with_changes(inspection: Inspection) -> Inspection:
    table, roles, visits = inspection.table, inspection.roles, inspection.outcome and inspection.outcome.visits
    if not (visits and visits.changes):
        return inspection

    def values_of(name: str) -> Floats | None:
        values = describe(table[name], roles, ages_in(table, roles.labs, roles.units)).values
        return values.to_numpy(float) if values.dtype == float else None

    return replace(inspection, table=with_changes(table, visits, _persons(inspection), values_of))


def _described(inspection: Inspection) -> tuple[dict[str, Examined], list[Described]]:
    """The columns whose role is settled already, and all the others."""
    table, roles = inspection.table, inspection.roles
    roles_of: dict[str | None, Role] = (
        {inspection.id.name: "id"} if inspection.id and inspection.id.name not in roles.keep else {}
    )
    roles_of = {roles.outcome: "outcome", **roles_of}
    roles_of |= dict.fromkeys(roles.design_columns, "excluded")
    ages = ages_in(table, roles.labs, roles.units)
    roles = replace(roles, missing={change_name(name): (NO_CODES,) for name in roles.changes} | roles.missing)
    described = []
    for column in (column for column in table if column.name not in roles_of):
        try:
            described.append(examine(column, roles, inspection.events, ages))
        except DataError as error:
            if column.name in roles.exclude:
                roles_of[column.name] = "excluded"
            elif isinstance(error, OpenQuestions) and not (column.decimal is None and column.parsed.ambiguous.any()):
                inspection.questions.extend(error.questions)
                plain = replace(roles, labs=roles.labs | {column.name: NO_LAB})
                described.append(examine(column, plain, inspection.events, ages))
            else:
                raise
    return {
        name: Examined(table[name], role, Input(name), table[name].labels) for name, role in roles_of.items() if name
    }, described


def _with_follow_up_checked(inspection: Inspection, doubts: dict[str, Doubt]) -> Inspection:
    table, roles, outcome, observed = inspection.table, inspection.roles, inspection.outcome, inspection.observed
    if not (outcome and observed):
        return inspection
    deaths = None
    if timing := outcome.timing:
        times = [name for name, doubt in doubts.items() if doubt.is_time]
        times += [name for name, hint in inspection.hints.items() if hint.is_time and hint.is_strong]
        others = [table[name] for name in times if name != timing.column and table[name].kind == "numeric"]
        deaths = find_censored_deaths(table, outcome, observed, roles, [] if timing.start else others)
    inspection = replace(inspection, deaths=deaths)
    inspection.findings.extend(found.finding for found in (inspection.early_leavers, deaths) if found)
    # However visits are used, those from the day of the outcome go.
    said = replace(roles, at_zero="keep") if inspection.questions and inspection.has_visits else roles
    inspection.questions.extend(follow_up_questions(table, said, outcome, observed, deaths))
    if leavers := inspection.early_leavers:
        timed = Choices(roles).answered(leavers.by_a_time).roles
        trial = replace(inspection, roles=timed, findings=[], questions=[], outcome=None, observed=None, own_time=None)
        later = _with_follow_up_checked(_with_outcome(trial), doubts).questions
        inspection.questions[:] = [leavers.question, *_if_by_a_time(later, inspection.questions)]
    return inspection


def _if_by_a_time(later: list[Clarification], open_now: list[Clarification]) -> list[Clarification]:
    """The questions that a horizon would bring are listed at once, so that nobody is stopped again for them."""
    codes = {question.code for question in open_now}
    new = (question for question in later if question.code not in codes)
    return [*open_now, *(replace(each, sentence=f"For a risk by a set time: {each.sentence}") for each in new)]


def _with_roles(
    inspection: Inspection, settled: dict[str, Examined], described: list[Described], doubts: dict[str, Doubt]
) -> Inspection:
    table, roles, findings = inspection.table, inspection.roles, inspection.findings
    timing = inspection.outcome and inspection.outcome.timing
    patients = patient_numbers(inspection.id_column, inspection.events, len(table))
    visits = inspection.outcome and inspection.outcome.visits
    for each in described:
        name = each.audited.name
        is_clock = visits and name in (roles.start, roles.visit_time) and name not in roles.keep
        is_of_follow_up = timing and name in (timing.column, timing.competing_column)
        if is_clock:  # the age at each visit is an input too
            is_of_follow_up = not (each.audited.is_recognised or Header(name).says_age)
        if is_of_follow_up:
            settled[name] = Examined(table[name], "outcome", Input(name), each.values)
            continue
        doubt = None if is_clock else doubts.get(name)
        settled[name] = settle(without_lone_labels(each, patients, bool(doubt)), doubt, roles, findings)
    gaps = {each.audited.name: each.audited.missing for each in described if settled[each.audited.name].role == "input"}
    if inspection.target:
        findings += habit_findings(gaps, inspection.target.question)
    return replace(inspection, columns=[settled[name] for name in table.names])


def _ask_about_rare_codes(inspection: Inspection) -> None:
    """A recognised measurement has bounds of its own, which settle it."""
    roles = inspection.roles
    for each in inspection.columns:
        name = each.column.name
        is_plain = each.role == "input" and each.values.dtype == float and not each.input.analyte
        if is_plain and name not in map(change_name, roles.changes):
            question = rare_code_question(name, each.values.to_numpy(), CodeChoices.of(roles.missing.get(name, ())))
            inspection.questions.extend([question] if question else [])


def _ask_about_shared_ids(inspection: Inspection) -> None:
    table, found = inspection.table, inspection.id_column
    if found is None or found.site or not found.has_visits or inspection.roles.shared_ids:
        return
    if site := with_site(table, inspection.roles).site:
        others = [column for column in table if column is not found.column]
        if question := SharedIds.of(found.levels, table[site], others).question:
            inspection.questions.insert(0, question)


def _ask_about_made_up_rows(inspection: Inspection) -> None:
    if inspection.events is None:
        return
    usable = [each.column for each in inspection.columns if each.role == "input"]
    questions = made_up_questions(usable, inspection.events, inspection.has_visits or bool(inspection.roles.matched))
    if not inspection.roles.real_rows:
        inspection.questions[:0] = questions  # no other answer matters until the rows are real
    elif questions:
        inspection.findings.append(Finding.of("real-rows"))
