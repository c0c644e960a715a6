"""study.json: all of a study that is neither a table nor the fitted model."""

from dataclasses import dataclass
from typing import Any

import pandas as pd

from clinml.base.findings import Finding
from clinml.data.cohort import Cohort
from clinml.data.hindsight import Doubt
from clinml.data.inputs import Input
from clinml.data.observation import target_from
from clinml.data.origin import Origin
from clinml.data.outcome import Outcome
from clinml.data.roles import Roles
from clinml.data.table import ReadOptions
from clinml.evidence.results import ValidationResults
from clinml.study.candidate import Candidate
from clinml.study.entries import Entry
from clinml.study.native_threshold import NativeMetrics
from clinml.study.selection import Selection

Parameters = dict[str, dict[str, Any]]


@dataclass(frozen=True)
class CohortRecord:
    source: str
    inputs: tuple[Input, ...]
    outcome: Outcome
    id: str | None
    file_rows: int
    findings: list[Finding]
    roles: Roles
    options: ReadOptions
    doubts: tuple[Doubt, ...]
    origin: Origin | None = None

    @classmethod
    def of(cls, cohort: Cohort) -> "CohortRecord":
        return cls(
            source=cohort.source,
            inputs=cohort.inputs,
            outcome=cohort.outcome,
            id=None if cohort.ids is None else str(cohort.ids.name),
            file_rows=cohort.file_rows,
            findings=cohort.findings,
            roles=cohort.roles,
            options=cohort.options,
            doubts=cohort.doubts,
            origin=cohort.origin,
        )

    def cohort(self, data: pd.DataFrame, rows: pd.DataFrame) -> Cohort:
        return Cohort(
            source=self.source,
            inputs=self.inputs,
            outcome=self.outcome,
            frame=data,
            target=target_from(rows, self.outcome),
            rows=rows["row"].to_numpy(),
            groups=rows["group"].to_numpy(),
            ids=rows["id"].rename(self.id) if self.id else None,
            file_rows=self.file_rows,
            findings=self.findings,
            roles=self.roles,
            options=self.options,
            doubts=self.doubts,
            persons=rows.get("person"),
            origin=self.origin,
        )


def rows_table(cohort: Cohort) -> pd.DataFrame:
    """What ``CohortRecord.cohort`` takes as ``rows``."""
    table = cohort.target.frame().assign(row=cohort.rows, group=cohort.groups)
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
    def of(cls, entry: Entry) -> "EntryRecord":
        tuned = {number: candidate.parameters for number, candidate in entry.tuned.items()}
        return cls(entry.candidate.choices, entry.candidate.parameters, tuned, entry.training, entry.notes, entry.error)

    def entry(self) -> Entry:
        tuned = {number: Candidate.of(self.choices, point) for number, point in self.tuned.items()}
        return Entry(Candidate.of(self.choices, self.parameters), tuned, self.training, self.notes, self.error)


@dataclass(frozen=True)
class ModelCheck:
    """Made-up patients, and the scores that the model gave them when it was saved."""

    background: list[list[float]]
    scores: list[float]


@dataclass(frozen=True)
class QuestionRecord:
    """A further question on the stages. A StudyRecord has the same fields for the first."""

    entries: dict[str, EntryRecord]
    selections: dict[int, Selection]
    pipeline: str
    check: ModelCheck
    findings: list[Finding]


@dataclass(frozen=True)
class StudyRecord:
    """``files`` has the SHA-256 of each other file that the study needs, and ``pipeline`` names the model's."""

    format: int
    name: str
    created: str
    versions: dict[str, str]
    digest: str
    files: dict[str, str]
    cohort: CohortRecord
    recipe: dict[str, Any]
    splits: tuple[str, ...]
    entries: dict[str, EntryRecord]
    selections: dict[int, Selection]
    pipeline: str
    check: ModelCheck
    findings: list[Finding]
    validations: tuple[ValidationResults, ...]
    author_notes: dict[str, str]
    higher: tuple[QuestionRecord, ...] = ()

    @property
    def questions(self) -> list[QuestionRecord]:
        return [QuestionRecord(self.entries, self.selections, self.pipeline, self.check, self.findings), *self.higher]
