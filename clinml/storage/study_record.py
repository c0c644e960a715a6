"""study.json: all of a study that is neither a table nor the fitted model."""

from dataclasses import dataclass, field, fields, replace
from typing import Any

import pandas as pd

from clinml.base.findings import Finding
from clinml.data import Cohort, FlowStep, Origin, ReadOptions, Roles
from clinml.data.columns import Input
from clinml.data.leakage import Doubt
from clinml.data.outcome import AnyOutcome
from clinml.data.sampling import Recruitment
from clinml.evidence import ValidationResults
from clinml.study import CandidateRun, NativeMetrics, SplitChoice
from clinml.study.design import Candidate

Parameters = dict[str, dict[str, Any]]


@dataclass(frozen=True)
class CohortRecord:
    source: str
    inputs: tuple[Input, ...]
    outcome: AnyOutcome
    id: str | None
    file_rows: int
    findings: list[Finding]
    roles: Roles
    options: ReadOptions
    doubts: tuple[Doubt, ...]
    origin: Origin | None = None
    is_synthetic: bool = False
    sites_and_periods: tuple[str, ...] = ()
    dropped: tuple[FlowStep, ...] = ()
    recruitment: Recruitment = field(default_factory=Recruitment)

    @classmethod
    def of(cls, cohort: Cohort) -> "CohortRecord":
        shared = {each.name: getattr(cohort, each.name) for each in fields(cls) if each.name != "id"}
        return cls(**shared, id=None if cohort.ids is None else str(cohort.ids.name))

    def cohort(self, data: pd.DataFrame, rows: pd.DataFrame) -> Cohort:
        target = self.outcome.target_from(rows).weighted_as(rows)
        return Cohort(
            **{name: value for name, value in vars(self).items() if name not in ("id", "origin")},
            origin=self.origin and self.origin.without_paths(),
            frame=data,
            target=target.sampled(replace(target.sampling, is_case_control=self.recruitment.cases_were_chosen)),
            rows=rows["row"].to_numpy(),
            groups=rows["group"].to_numpy(),
            ids=rows["id"].rename(self.id) if self.id else None,
            persons=rows.get("person"),
        )


def rows_table(cohort: Cohort) -> pd.DataFrame:
    """What ``CohortRecord.cohort`` takes as ``rows``."""
    table = cohort.target.frame().assign(row=cohort.rows, group=cohort.groups, **cohort.target.weighting())
    if cohort.ids is not None:
        table["id"] = cohort.ids
    if cohort.persons is not None:
        table["person"] = cohort.persons
    return table


@dataclass(frozen=True)
class EntryRecord:
    choices: dict[str, str]
    parameters: Parameters
    tuned: dict[int, Parameters]
    training: NativeMetrics | None
    notes: list[str]
    error: str | None

    @classmethod
    def of(cls, entry: CandidateRun) -> "EntryRecord":
        tuned = {number: candidate.parameters for number, candidate in entry.tuned.items()}
        return cls(entry.candidate.choices, entry.candidate.parameters, tuned, entry.training, entry.notes, entry.error)

    def entry(self) -> CandidateRun:
        tuned = {number: Candidate.of(self.choices, point) for number, point in self.tuned.items()}
        return CandidateRun(Candidate.of(self.choices, self.parameters), tuned, self.training, self.notes, self.error)


@dataclass(frozen=True)
class ModelCheck:
    """Made-up patients, and the scores that the model gave them when it was saved."""

    background: list[list[float]]
    scores: list[float]


@dataclass(frozen=True)
class QuestionRecord:
    """``pipeline`` names the file of its model."""

    entries: dict[str, EntryRecord]
    selections: dict[int, SplitChoice]
    pipeline: str
    check: ModelCheck
    findings: list[Finding]


@dataclass(frozen=True)
class StudyRecord:
    """``files`` has the SHA-256 of each other file that the study needs."""

    format: int
    name: str
    created: str
    versions: dict[str, str]
    digest: str
    files: dict[str, str]
    cohort: CohortRecord
    recipe: dict[str, Any]
    splits: tuple[str, ...]
    questions: tuple[QuestionRecord, ...]
    validations: tuple[ValidationResults, ...]
    author_notes: dict[str, str]
