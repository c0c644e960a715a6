"""A frozen model at another hospital."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from datetime import datetime
from typing import Any

import numpy as np
import pandas as pd

from clinml.base import Bools, Floats, Ints, Progress
from clinml.base.findings import Finding
from clinml.clinical import demographic
from clinml.data import Choices, Column, Roles, Table
from clinml.data.audit import comparator_values, inspect_table, require_comparable
from clinml.data.columns import MOST_SUBGROUPS
from clinml.data.outcome import Outcome, Target, with_stated_cut_off
from clinml.evidence import ModelName, Recalibration, ThresholdRule, ValidationResults
from clinml.evidence.cohort import category_words, cohort_table
from clinml.evidence.comparison import Comparator, column_comparator
from clinml.evidence.metrics import (
    Assessment,
    Scored,
    StageResults,
    as_ranks,
    assess,
    over_time,
    performance_findings,
    population_findings,
    stage_results,
    usual_columns,
    without_calibration,
)
from clinml.screening.batch import score_intake
from clinml.screening.model import ScreeningModel
from clinml.screening.new_file import FileMapping, with_options
from clinml.screening.published import with_rivals
from clinml.screening.trace import Trace
from clinml.screening.validation.shift import input_shift, more_missing
from clinml.screening.validation.site_patients import find_site_patients
from clinml.study import Study
from clinml.study.design import Split, make_folds

_FOLDS = 5


@dataclass(frozen=True, eq=False)
class TestedQuestion:
    """``results`` has the form of a study's results.json. ``scores`` are the raw scores of the ``scored`` rows."""

    results: ValidationResults
    scored: Scored
    scores: Floats


@dataclass(frozen=True, eq=False)
class SiteRows:
    """All that a validation's figures are computed from, with no ID and, but for the subgroups, no input.

    ``risks`` has one array for each question, ``grouping`` the columns of the subgroups, and ``compared`` the scores
    that are in use there.
    """

    target: Target
    risks: list[Floats]
    groups: Ints
    grouping: pd.DataFrame
    compared: dict[str, Floats]

    def frame(self) -> pd.DataFrame:
        parts = {
            "target": self.target.frame(),
            "weighting": self.target.weighting(),
            "risk": pd.DataFrame(np.column_stack(self.risks)),
            "patient": pd.DataFrame({"group": self.groups}),
            "grouping": self.grouping,
            "compared": pd.DataFrame(self.compared),
        }
        return pd.concat([part.add_prefix(f"{name}:") for name, part in parts.items()], axis=1)

    @classmethod
    def from_frame(cls, frame: pd.DataFrame, outcome: Outcome) -> "SiteRows":
        def part(name: str) -> pd.DataFrame:
            return frame.filter(regex=f"^{name}:").rename(columns=lambda column: column.partition(":")[2])

        return cls(
            target=outcome.target_from(part("target")).weighted_as(part("weighting")),
            risks=list(part("risk").to_numpy().T),
            groups=frame["patient:group"].to_numpy(),
            grouping=part("grouping"),
            compared={name: values.to_numpy() for name, values in part("compared").items()},
        )

    def scored(self, model: ScreeningModel, number: int) -> Scored:
        thresholds = np.full(len(self.groups), model.questions[number].threshold)
        scored = Scored(self.target.asking(number), self.risks[number], thresholds, self.groups)
        return as_ranks(scored) if model.is_score else scored


@dataclass(frozen=True, eq=False)
class ExternalValidation:
    """``results`` and ``scored`` are those of the first of the ``questions``. ``used`` marks the ``table``'s rows
    that were tested, ``matrix`` has their inputs, and ``columns`` are those that the inputs were read from."""

    model: ScreeningModel
    questions: tuple[TestedQuestion, ...]
    traces: tuple[Trace, ...]
    rows: SiteRows
    table: Table
    roles: Roles
    used: Bools
    matrix: Floats
    columns: tuple[Column, ...]

    @property
    def results(self) -> ValidationResults:
        return self.questions[0].results

    @property
    def scored(self) -> Scored:
        return self.questions[0].scored

    def updated_to(self, model: ScreeningModel) -> "ExternalValidation":
        """With the record that this model was recalibrated from it."""
        update = Recalibration(model.fingerprint, model.threshold, model.evidence.performance)
        return self.with_results(recalibration=update)

    def with_results(self, **more: Any) -> "ExternalValidation":
        first = replace(self.questions[0], results=replace(self.results, **more))
        return replace(self, questions=(first, *self.questions[1:]))


def validate_model(
    model: ScreeningModel,
    table: Table,
    roles: Roles | None = None,
    study: Study | None = None,
    progress: Progress | None = None,
    *,
    mapping: FileMapping | None = None,
) -> ExternalValidation:
    """Apply a model to a file with outcomes. Given its study, the study's own patients are left out.

    Parameters
    ----------
    roles
        Where the file's outcome, ID, units or code for women differ from the training file's.
    mapping
        The file's columns, units and labels, where they differ from the training file's.

    Examples
    --------
    >>> validation = clinml.validate_model(model, other_site, study=study)
    >>> validation.results.overlap
    0
    """
    roles = with_stated_cut_off(table, roles or Roles())
    mapping = with_options(model, table, mapping, roles.units, roles.female, roles.missing)
    site = find_site_patients(model, table, roles, study, mapping)
    shift = input_shift(model, site.matrix, site.target.population)
    findings = site.findings + more_missing(
        [each for each, read in zip(shift, site.intake.readouts, strict=True) if read]
    )
    compared = _compared(table, roles, study, site.used)
    for name, values in compared.items():
        require_comparable(name, values, site.target, site.groups)
    grouping = pd.concat([_age_and_sex(model, site.matrix), _demographics(table, site.used)], axis=1)
    grouping = grouping.loc[:, ~grouping.columns.duplicated()]
    scores = [score_intake(each.pipeline, site.intake, progress)[site.used] for each in model.questions]
    risks = model.outcome.reconciled(
        each.calibrator.risks(own) for each, own in zip(model.questions, scores, strict=True)
    )
    rows = SiteRows(site.target, risks, site.groups, grouping, compared)

    def test(number: int) -> TestedQuestion:
        asked = model.asking(number) if number else model
        scored = rows.scored(model, number)
        results = ValidationResults(
            **_figures(asked, scored, rows, population_findings(scored, model.inputs, site.matrix) + findings),
            prevalence=None if number else roles.prevalence or None,
            name=model.name,
            created=datetime.now().astimezone().isoformat(timespec="seconds"),
            source=table.source,
            synthetic=model.evidence.synthetic,
            outcome=_in_words(site.outcome.asking(number), asked.outcome, roles),
            file_rows=len(table),
            rows=len(scored),
            patients=site.patients,
            overlap=site.overlap,
            inputs=[
                each.name
                for each, values in zip(model.inputs, site.matrix.T, strict=True)
                if not np.isnan(values).all()
            ],
            model=ModelName(asked.label, tuple(asked.pipeline.encoder.ratios)),
            candidates=[],
            shift=shift,
            left_out=site.left_out,
            published=model.source,
            is_score=model.is_score,
            choices=Choices(roles, table.options).to_toml(),
            mapping=mapping.to_pass_on(table).to_toml(),
            cohort=cohort_table(model.inputs, site.matrix, scored.question),
            unanswered=scored.question.unanswered,
            over_time=over_time(scored, model.outcome.timing),
        )
        return TestedQuestion(results, scored, scores[number])

    first, *later = (test(number) for number in range(len(model.questions)))
    stages = _stages(model, rows, [each.results for each in (first, *later)])
    first = replace(first, results=replace(first.results, stages=stages))
    return ExternalValidation(
        model,
        (first, *later),
        site.traces,
        rows,
        table,
        roles,
        site.used,
        site.matrix,
        (*site.intake.columns.values(),),
    )


def _figures(model: ScreeningModel, scored: Scored, rows: SiteRows, findings: list[Finding]) -> dict[str, Any]:
    """The fields of ValidationResults that a threshold can change. ``findings`` are those on the file."""
    assessment = assess(scored, rows.grouping)
    if model.is_score:
        assessment = replace(assessment, performance=without_calibration(assessment.performance), sites=None)
    folds = make_folds(rows.target, rows.groups, np.arange(len(rows.groups)), _FOLDS, 0) if rows.compared else []
    return vars(assessment) | {
        "events": assessment.tested.events,
        "fingerprint": model.fingerprint,
        "threshold": model.threshold,
        "threshold_rule": ThresholdRule.of(model.threshold_rule),
        "findings": [*performance_findings(scored, assessment.performance, assessment.calibrated), *findings],
        "development": model.evidence.performance,
        "comparators": [_comparator(name, values, folds, scored) for name, values in rows.compared.items()],
    }


def _stages(model: ScreeningModel, rows: SiteRows, assessments: Sequence[Assessment]) -> StageResults | None:
    return stage_results(
        outcome=model.outcome,
        scored=[rows.scored(model, number) for number in range(len(model.questions))],
        assessments=assessments,
        thresholds=[each.threshold for each in model.questions],
    )


def at_threshold_of(model: ScreeningModel, results: ValidationResults, rows: SiteRows) -> ValidationResults:
    """A validation computed again, for a model with the same risks and other thresholds."""
    scored = rows.scored(model, 0)
    on_file = results.findings[len(performance_findings(scored, results.performance, results.calibrated)) :]
    first = replace(results, **_figures(model, scored, rows, on_file))
    later = [assess(rows.scored(model, number), rows.grouping) for number in range(1, len(model.questions))]
    return replace(first, stages=_stages(model, rows, [first, *later]))


def _compared(table: Table, roles: Roles, study: Study | None, used: Bools) -> dict[str, Floats]:
    """The scores that the user names; or else the study's own, where this file has them."""
    names = roles.compare or [name for name in (study.cohort.roles.compare if study else ()) if table.find(name)]
    if not names:
        return {}
    table = with_rivals(table, roles)
    names = tuple(table[name].name for name in names)
    others = tuple(name for name in table.names if name not in names)
    codes = {name: codes for name, codes in (study.cohort.roles.missing if study else {}).items() if name in names}
    columns = inspect_table(table, Roles(id="", exclude=others, compare=names, missing=codes)).columns
    return {each.column.name: comparator_values(each)[used] for each in columns if each.column.name in names}


def _comparator(name: str, values: Floats, folds: list[Split], scored: Scored) -> Comparator:
    """A score's risks are cross-validated here, since a model file holds no training row."""
    order = np.concatenate([fold.test for fold in folds])
    in_folds = Scored(scored.target.take(order), scored.risk[order], scored.threshold[order], scored.groups[order])
    return column_comparator(name, values, scored.target, folds, in_folds)


def _demographics(table: Table, used: Bools) -> pd.DataFrame:
    columns = [column for column in table if demographic(column.name) and 0 < column.levels.max() < MOST_SUBGROUPS]
    return pd.DataFrame({column.name: column.labels.astype("str")[used].reset_index(drop=True) for column in columns})


def _in_words(outcome: Outcome, trained: Outcome, roles: Roles) -> str:
    """The outcome's name. A definition that is not the model's own is stated beside it."""
    name = roles.outcome_name or trained.name
    if name and outcome.definition != trained.definition and (trained.is_defined or outcome.column != trained.column):
        return f"{replace(trained, name=name)}, here {outcome.definition}"
    return str(replace(outcome, name=name))


def _age_and_sex(model: ScreeningModel, matrix: Floats) -> pd.DataFrame:
    wanted = usual_columns(model.inputs)
    columns = {
        each.name: pd.Series(values).map(dict(enumerate(category_words(each))))
        if each.categories
        else each.from_model(values)
        for each, values in zip(model.inputs, matrix.T, strict=True)
        if each.name in wanted and not np.isnan(values).all()
    }
    return pd.DataFrame(columns)
