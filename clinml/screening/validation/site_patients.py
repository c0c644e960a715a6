"""The patients of another hospital's file on whom a model can be tested, and why the others cannot."""

from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from clinml.base import Bools, Clarification, DataError, Floats, Ints, count, require_answered
from clinml.base.findings import Finding
from clinml.data import Column, FlowStep, Roles, Table, flow_steps
from clinml.data.audit import find_censored_deaths, follow_up_questions, inspect_table, site_questions, with_site
from clinml.data.identity import count_patients, find_id, group_rows, identify, named_as_id, person_numbers
from clinml.data.outcome import Observed, Outcome, Target, outcome_labels
from clinml.data.rows import repeat_questions
from clinml.data.sampling import Signs, recruit, with_weight
from clinml.methods import with_leaving
from clinml.screening.batch import outside_conditions
from clinml.screening.model import ScreeningModel
from clinml.screening.new_file import FileMapping, Intake, take_in
from clinml.screening.trace import Trace
from clinml.screening.validation.overlap import NEEDS_NEW_PATIENTS, in_study, refuse_known_file
from clinml.study import Study

FEWEST_TO_VALIDATE = 5
_MANY_LEFT_OUT = 0.1  # of the rows: the rest may no longer stand for the site


class TooFewOutcomes(DataError):
    """The file is sound, but a model cannot be judged on it yet."""


@dataclass(frozen=True, eq=False)
class SitePatients:
    """``used`` marks them among the file's rows, and ``matrix``, ``target`` and ``groups`` are theirs alone.

    ``overlap`` counts the rows of the study's own patients, if that is known. ``traces`` are those by which a model
    that is recalibrated here knows this file again.
    """

    intake: Intake
    used: Bools
    matrix: Floats
    outcome: Outcome
    target: Target
    groups: Ints
    patients: int
    overlap: int | None
    traces: tuple[Trace, ...]
    left_out: tuple[FlowStep, ...]
    findings: list[Finding]


def find_site_patients(
    model: ScreeningModel, table: Table, roles: Roles, study: Study | None, mapping: FileMapping, is_later: bool = False
) -> SitePatients:
    """In a file that ``is_later`` than the study, its patients may have come back: only its very rows are left out."""
    intake = take_in(model, table, mapping)
    findings = intake.findings
    if not (roles.outcome or table.find(model.outcome.column)):
        raise DataError(f"There is no column '{model.outcome.column}'. Name this file's outcome.", "--outcome COL")
    column = table[roles.outcome or model.outcome.column]
    roles = replace(roles, outcome=column.name)
    noun, wanted = model.outcome.class_noun, len(model.outcome.class_names)
    given = roles.classes if model.outcome.chances_add_up else roles.stages
    if roles.define_outcome and not len(given) == len(roles.label_groups) == wanted:
        has = count(wanted, noun) if wanted else "no stages or classes"
        raise DataError(f"The model has {has}, and this file's outcome must have the same.", f"--{noun} LABEL")
    id_column = _id_column(table, column, roles, study)
    persons = person_numbers(id_column, table, column)
    outcome, observed = model.outcome.at_site(table, roles, persons)
    require_answered(_questions(model, table, roles, outcome, observed, persons))
    findings += observed.findings + _early_leavers(table, outcome, roles)
    identity = identify(id_column, table.columns, column, findings) if id_column else None
    matrix = intake.matrix()
    used = intake.scorable & observed.is_known
    overlap = in_study(study, None if is_later else identity, matrix, findings, roles.shared_ids, is_later)
    if overlap.finding and not (used & ~overlap.rows).any():
        raise DataError(
            f"{table.source} holds the study's own patients. {overlap.finding.sentence} {NEEDS_NEW_PATIENTS}"
        )
    readings = [matrix] if observed.is_known.all() else [matrix, matrix[observed.is_known]]
    refuse_known_file(model, table.source, readings)
    is_unrecorded = np.isnan(replace(outcome, column=column.name).recorded(table))
    for code, case, rows in (("no-outcome", "validation", is_unrecorded), ("not-scored", "", ~intake.scorable)):
        if rows.any():
            findings.append(Finding.of(code, case=case, count=rows.sum(), is_serious=rows.mean() > _MANY_LEFT_OUT))
    used &= ~overlap.rows
    used = np.isin(np.arange(len(table)), with_weight(table, roles, used)[0])
    for condition, is_outside in outside_conditions(model, table, mapping).items():
        if left_out := int((used & is_outside).sum()):
            findings.append(Finding.of("outside-conditions", count=left_out, condition=condition))
        used &= ~is_outside
    reasons = {
        "No usable outcome or follow-up": ~observed.is_known,
        "The model gives no result": ~intake.scorable,
        "One of the model's own patients": overlap.rows,
        "Outside the model's conditions, or without a weight": ~used,
    }
    intake.scorable = used
    target = observed.target.take(used)
    matrix = matrix[used]
    _require_enough(outcome, target, findings)
    identity = identity.take(used) if identity else None
    matched = {column.name, *(each.name for each in intake.columns.values())}
    others = [each for each in table if each is not id_column and each.name not in matched and not named_as_id(each)]
    inputs = np.column_stack([*(pd.factorize(values)[0] for values in (*matrix.T, *target.frame().to_numpy().T))])
    groups = group_rows(
        identity, [inputs, np.column_stack([inputs, *(each.levels[used] for each in others)])], findings
    )
    signs = sampling_signs(model, table, roles, study)
    require_answered(filter(None, [signs.question, *([] if is_later else site_questions(table, signs.roles))]))
    target, _ = recruit(
        table, signs.roles, np.flatnonzero(used), target, groups, identity, pd.DataFrame(index=groups), findings
    )
    target = with_leaving(target, matrix, model.inputs, groups).at_prevalence([roles.prevalence or None])
    if roles.define_outcome:
        outcome = outcome.without_lone_labels(column.labels[used], groups, findings)
    return SitePatients(
        intake=intake,
        used=used,
        matrix=matrix,
        outcome=outcome,
        target=target,
        groups=groups,
        patients=count_patients(identity.persons) if identity else len(groups),
        overlap=int(overlap.rows.sum()) if overlap.is_checked else None,
        left_out=flow_steps(observed.unused | reasons, ~used),
        traces=tuple(dict.fromkeys(Trace.of("recalibration", rows) for rows in (*readings, matrix))),
        findings=findings,
    )


def _questions(
    model: ScreeningModel, table: Table, roles: Roles, outcome: Outcome, observed: Observed, persons: Ints
) -> list[Clarification]:
    """A trained model has answered those on its labels, but this file may keep its deaths in another way, or hold
    patients who were ill from the start. A published one has never seen a file."""
    outcome = replace(outcome, column=roles.outcome or outcome.column)
    is_open = outcome.timing and not model.outcome.visits
    questions = repeat_questions(table, roles, outcome, persons, None) if is_open else []
    unit = outcome.timing.unit if outcome.timing else None
    said = replace(roles, horizon_unit=unit, at_zero="keep" if questions else roles.at_zero)
    deaths = find_censored_deaths(table, outcome, observed, roles)
    if model.outcome.is_defined:
        said = replace(said, positive=outcome.positive, negative=outcome.negative)
        deaths = deaths if model.outcome.timing and model.outcome.timing.competing else None
    return questions + follow_up_questions(table, said, outcome, observed, deaths)


def observed_at_site(model: ScreeningModel, table: Table, roles: Roles, study: Study | None) -> Observed:
    """What became of each row. The roles name the outcome's column."""
    column = table[roles.outcome or ""]
    persons = person_numbers(_id_column(table, column, roles, study), table, column)
    return model.outcome.at_site(table, roles, persons)[1]


def sampling_signs(model: ScreeningModel, table: Table, roles: Roles, study: Study | None) -> Signs:
    """Of how this file's patients were chosen. Its roles name the site. The model's own inputs are no sign."""
    column = table[roles.outcome or model.outcome.column]
    inputs = {found.name for each in model.inputs if (found := table.find(each.name))} - set(roles.design_columns)
    roles = replace(roles, outcome=column.name)
    observed = observed_at_site(model, table, roles, study)
    rows = np.flatnonzero(observed.is_known)
    return Signs.of(table, with_site(table, replace(roles, keep=tuple(inputs))), rows, observed.target.take(rows))


def _early_leavers(table: Table, outcome: Outcome, roles: Roles) -> list[Finding]:
    """A plain yes/no model can be tested in no other way, so here unequal follow-up is a limit and not a stop."""
    if type(outcome) is not Outcome or roles.time is not None or not (roles.define_outcome or outcome.positive):
        return []
    own = replace(roles, units={}, compare=())
    if not roles.define_outcome:
        labels = outcome_labels(table[own.outcome or ""])
        own = replace(own, positive=tuple(label for label in outcome.positive if label in labels))
    try:
        leavers = inspect_table(table, own).early_leavers
    except DataError:  # about a column that the model does not use
        return []
    return [Finding.of("left-early-here", leavers.time, share=leavers.share)] if leavers else []


def _require_enough(outcome: Outcome, target: Target, findings: list[Finding]) -> None:
    advice = "Check the unit of the times, or wait for more follow-up."
    try:
        outcome.require_usable(target, np.arange(len(target)), 0, advice, "--time-unit UNIT")
    except DataError as error:
        raise TooFewOutcomes(error.sentence, error.option) from None
    for number, question in enumerate(target.questions):
        with_it, without = (int(question.answered(answer).sum()) for answer in (1, 0))
        if min(with_it, without) < FEWEST_TO_VALIDATE:
            why = " ".join(finding.with_rows for finding in findings if finding.is_about("lost-rows"))
            raise TooFewOutcomes(
                f"Validation needs {FEWEST_TO_VALIDATE} patients with the outcome ({outcome.asking(number)}) and "
                f"{FEWEST_TO_VALIDATE} without, and there are {with_it} and {without}. {why}".strip()
            )


def _id_column(table: Table, target: Column, roles: Roles, study: Study | None) -> Column | None:
    if roles.id is not None:
        return table[roles.id] if roles.id else None
    trained = study.cohort.ids if study else None
    return (table.find(str(trained.name)) if trained is not None else None) or find_id(
        [each for each in table if each not in map(table.find, roles.design_columns)], target
    )
