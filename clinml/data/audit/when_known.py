"""The audit's steps on when each column was known: what is surely later, and what must be asked."""

from dataclasses import replace

from clinml.base import Answer, Clarification, Ints
from clinml.base.findings import Finding
from clinml.clinical import WORDS
from clinml.data.audit.checks import identifier, of_sampling
from clinml.data.audit.examined import Described, patient_numbers
from clinml.data.audit.inspection import Inspection
from clinml.data.audit.site_or_period import is_site_or_score, may_hold_sites
from clinml.data.columns import AuditedColumn, Header
from clinml.data.leakage import (
    TIME,
    AuditedTable,
    Doubt,
    find_doubts,
    find_hints,
    find_own_time,
    known_questions,
    needs_no_asking,
    shows_later_days,
)
from clinml.data.outcome import outcome_labels
from clinml.data.roles import Roles
from clinml.data.rows import change_name

_MOST_LABELS_READ = 20  # of the outcome, for the name of the disease
_ANY_OUTCOME = ("outcome", "status")  # as a header, these are as often a diagnosis of the same day


def with_later_columns(inspection: Inspection, described: list[Described]) -> tuple[Inspection, dict[str, Doubt]]:
    """The doubts do not depend on what the user keeps, so that one switch never moves another."""
    table, roles, observed = inspection.table, inspection.roles, inspection.observed
    columns = [each.audited for each in described if not (each.flaw and each.flaw.check in (identifier, of_sampling))]
    audited = AuditedTable(
        order=table.names,
        columns=columns,
        outcome=roles.outcome,
        outcome_labels=outcome_labels(table[roles.outcome])[:_MOST_LABELS_READ] if roles.outcome else (),
        y=columns[0].y if columns else None,
        patients=_patients(inspection) if inspection.has_visits else None,
    )
    doubts, hints = find_doubts(audited), find_hints(audited)
    for question in inspection.target.questions[1:] if inspection.target else ():  # one may give a worse stage away
        asking = replace(audited, columns=[replace(each, y=question.answers) for each in columns], y=question.answers)
        doubts, hints = find_doubts(asking) | doubts, find_hints(asking) | hints
    doubts = _said_to_be_later(inspection, audited) | doubts
    if observed and not (inspection.outcome and inspection.outcome.timing) and not roles.label_groups:
        suspected = (hint for hint in hints.values() if hint.is_time and not _is_vouched_for(hint.column, roles))
        times = {hint.column for hint in suspected if hint.is_strong or hint.column in roles.exclude}
        times |= {name for name, doubt in doubts.items() if doubt.is_time}
        inspection = replace(inspection, own_time=find_own_time(audited, doubts, times, observed.is_known))
    never = {each.audited.name for each in described if each.flaw and each.flaw.check.never_input}
    return replace(inspection, hints=hints), {name: doubt for name, doubt in doubts.items() if name not in never}


def _patients(inspection: Inspection) -> Ints:
    """A number for the patient of each row that is audited."""
    numbers = patient_numbers(inspection.id_column, inspection.events, len(inspection.table))
    return numbers[numbers >= 0]


def _is_vouched_for(name: str, roles: Roles) -> bool:
    return name in roles.keep or (roles.known == "all" and name not in roles.exclude)


def _said_to_be_later(inspection: Inspection, audited: AuditedTable) -> dict[str, Doubt]:
    roles = inspection.roles
    said = {}
    if roles.later_from:
        later = set(audited.order[audited.order.index(roles.later_from) :]) - set(map(change_name, roles.changes))
        reason = f"you said that everything from '{roles.later_from}' on is later"
        said = {
            each.name: Doubt(each.name, "after-screening", reason) for each in audited.columns if each.name in later
        }
    for column in audited.columns:
        if column.name == roles.time and column.is_amount:
            said[column.name] = Doubt(column.name, TIME, "you said that it is the follow-up time")
    return said


def ask_what_was_known(inspection: Inspection, described: list[Described], doubts: dict[str, Doubt]) -> None:
    table, roles, target = inspection.table, inspection.roles, inspection.target
    if target is None or inspection.observed is None:
        return
    used = {each.column.name for each in inspection.columns if each.role == "input"}
    inputs = [each.audited for each in described if each.audited.name in used]
    copied = table.origin.copied if table.origin else None
    of_the_visit = {roles.start, *map(change_name, roles.changes)}
    unknown = [
        column.name
        for column in inputs
        if (column.name in inspection.hints or not needs_no_asking(column))
        and (copied is None or column.name in copied)
        and column.name not in of_the_visit
    ]
    unconfirmed = tuple(name for name in unknown if not _is_vouched_for(name, roles))
    if confirmed := [name for name in unknown if name in roles.keep and name not in doubts]:
        inspection.findings.append(Finding.of("confirmed", *confirmed))
    if roles.known:
        inspection.findings.append(Finding.of("confirmed", case="all"))
    patients = _patients(inspection)
    reaches_later = _is_later_event(inspection) or any(
        shows_later_days(doubt) and not (roles.later_from and doubt.code == "after-screening")
        for doubt in doubts.values()
    )
    questions = []
    for answers in (None, *(question.answers for question in target.questions[1:])):
        asked = inputs if answers is None else [replace(column, y=answers) for column in inputs]
        if questions := known_questions(asked, unconfirmed, inspection.hints, table.names, patients, reaches_later):
            break
    unplaced = [each.name for each in inputs if each.name not in roles.keep and is_site_or_score(each)]
    inspection.questions.extend(_site_or_score(name, roles) for name in unplaced)
    others = (question for question in questions if not set(question.columns) <= set(unplaced))
    inspection.questions.extend(_or_the_site(question, inspection, inputs) for question in others)
    if questions:
        strongest = tuple(f"'{name}'" for question in questions for name in question.columns)
        finding = Finding.of("unconfirmed", *unconfirmed, case="open", strongest=strongest, is_serious=True)
        inspection.findings.append(finding)
    elif unconfirmed:
        inspection.findings.append(Finding.of("unconfirmed", *unconfirmed))


def _site_or_score(name: str, roles: Roles) -> Clarification:
    sentence = f"Does '{name}' say which hospital or practice each patient came from, or is it a score?"
    answers = (
        Answer("It is the hospital or practice", {"exclude": (name,)} if roles.site else {"site": name}),
        Answer.of("A score that was known on the day of screening", keep=(name,)),
        Answer.of("A score that came later", exclude=(name,)),
    )
    return Clarification("site-or-score", (name,), sentence, answers)


def _or_the_site(question: Clarification, inspection: Inspection, inputs: list[AuditedColumn]) -> Clarification:
    """A site is known on the day, but is no input, and no list of words has every header for it."""
    is_possible = any((column.name,) == question.columns and may_hold_sites(column) for column in inputs)
    if not is_possible or inspection.roles.site is not None:
        return question
    return replace(
        question, answers=(*question.answers, Answer.of("It is the hospital or site", site=question.columns[0]))
    )


def _is_later_event(inspection: Inspection) -> bool:
    outcome = inspection.outcome
    if outcome is None or outcome.timing or outcome.visits or inspection.own_time:
        return outcome is not None
    header = Header(outcome.column)
    is_named = (header.says_event and header.squashed not in _ANY_OUTCOME) or WORDS["onset"].in_header(header.words)
    is_named = is_named and bool(outcome.positive)  # with a cut-off, 'progression' is a score
    is_dated = header.later_measure is not None or header.is_surely_later or header.says_stay
    fate = WORDS["death"] | WORDS["alive"]
    return is_named or is_dated or any(fate.in_label(label) for label in (*outcome.positive, *outcome.negative))
