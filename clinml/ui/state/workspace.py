"""One visitor's work: all of the dashboard's state. A page only draws it, and ``clinml.ui.actions`` change it."""

from __future__ import annotations

import datetime
import secrets
import time
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal, TypeVar

from clinml.base import DataError, Progress
from clinml.data import Roles
from clinml.ui.state.job import SHARED_QUEUE, Job
from clinml.ui.state.linked import LinkedState, TodaysFiles
from clinml.ui.state.patient import PatientState


@dataclass(frozen=True)
class Visitor:
    """``folder`` holds their studies. Without one, nothing of theirs is written to disk.

    Only the host, alone on their own machine, may name paths or start downloads.
    """

    folder: Path | None
    is_host: bool = False


if TYPE_CHECKING:  # the first page comes up before these are imported
    from pathlib import Path

    from clinml.data import Cohort, Origin, Table
    from clinml.data.audit import Inspection
    from clinml.screening import ScreeningModel
    from clinml.screening.monitoring import Step
    from clinml.screening.new_file import FileMapping
    from clinml.screening.published import Entry
    from clinml.storage import Draft, Library, OpenStudy, Upload
    from clinml.study import Study
    from clinml.study.design import Recipe, Threshold
    from clinml.study.run import Fits
    from clinml.ui.state.event_answer import EventAnswer

Value = TypeVar("Value")


@dataclass(frozen=True)
class Finished:
    opened: OpenStudy
    unsaved: str | None = None


@dataclass(frozen=True)
class Refused:
    """What was entered in a field but cannot be used. The field goes on showing it, with the reason."""

    value: Any
    reason: str


@dataclass
class NewPatients:
    """A file that a finished model is applied to.

    ``outcome`` and ``event`` say where and how it records the outcome. Each is None where that is as in training.
    """

    upload: Upload | None = None
    given_mapping: FileMapping | None = None
    outcome: str | None = None
    event: EventAnswer | None = None
    roles: Roles = field(default_factory=Roles)  # its follow-up or stages, where they differ
    with_intervals: bool = False
    markers: tuple[str, ...] = ()
    date: str | None = None  # its day of screening, where several columns could be that
    by: Step = "quarter"
    screened_on: datetime.date | None = None  # for a check from linked files
    linked: TodaysFiles = field(default_factory=TodaysFiles)

    @property
    def mapping(self) -> FileMapping:
        from clinml.screening.new_file import FileMapping

        return self.given_mapping or FileMapping()

    @mapping.setter
    def mapping(self, mapping: FileMapping) -> None:
        self.given_mapping = mapping


@dataclass(frozen=True)
class ListSettings:
    """How many patients the clinic can see, the earlier lists to leave out, and the patient ID if it is not found."""

    top: int = 20
    leave_out: tuple[Upload, ...] = ()
    id: str | None = None


@dataclass
class Previews:
    """What is being looked at, but is no part of the study. It is cleared whenever the model changes."""

    threshold: Threshold | None = None
    prevalence: float | Literal[""] | None = None  # '' for the file's own
    candidate: str | None = None
    resamplers: tuple[str, ...] | None = None
    question: int = 0


@dataclass
class PlanForm:
    """What is entered on the page that plans a study."""

    aim: str = ""
    percent: float = 20.0
    auc: float = 0.75
    parameters: int = 20
    horizon: float = 5.0
    follow_up: float = 4.0


@dataclass(eq=False)
class Workspace:
    """
    Attributes
    ----------
    tab
        A random name, which the page's address holds, so that a reload finds this work again.
    draft
        The file on the Data page, even if it cannot be read. ``previous_draft`` is the one that it replaced.
    event
        The answers on the outcome as far as they have been given. The draft's roles have what follows from them.
    history
        The draft's roles as the Data page has shown them, the latest last.
    borrowed
        A study's cohort, which stands in for the draft's until the Data page is changed.
    design
        None for the default. ``previous_design`` is that of the file before, and is offered for reuse.
    refused
        By the name of a field of the design.
    other_model
        A model that was opened from a file or recalibrated, in place of the study's.
    entry, example
        A published model as far as it has been typed in, and the paper's worked example, with its result under ''.
    revising
        A change to the open study that takes a fit.
    jobs
        Slow evidence, by name, with what it was computed from.
    """

    visitor: Visitor
    tab: str = field(default_factory=lambda: secrets.token_hex(8))
    linked: LinkedState | None = None
    origins: tuple[Origin, ...] = ()  # of the extracted tables that were downloaded
    draft: Draft | None = None
    previous_draft: Draft | None = None
    event: EventAnswer | None = None
    history: list[Roles] = field(default_factory=list)
    borrowed: Cohort | None = None
    design: Recipe | None = None
    previous_design: Recipe | None = None
    refused: dict[str, Refused] = field(default_factory=dict)
    training: Job[Finished] | None = None
    fits: Fits | None = None
    opened: OpenStudy | None = None
    study: Study | None = None
    other_model: ScreeningModel | None = None
    entry: Entry | None = None
    example: dict[str, str] = field(default_factory=dict)
    revising: Job[None] | None = None
    plan: PlanForm = field(default_factory=PlanForm)
    previews: Previews = field(default_factory=Previews)
    site: NewPatients = field(default_factory=NewPatients)
    batch: NewPatients = field(default_factory=NewPatients)
    monitored: NewPatients = field(default_factory=NewPatients)
    work_list: ListSettings = field(default_factory=ListSettings)
    patient: PatientState = field(default_factory=PatientState)
    omitted_sections: frozenset[str] = frozenset()
    compared: tuple[Path, ...] = ()
    deleting: Path | None = None
    problem: str | None = None
    jobs: dict[str, tuple[Any, Job[Any]]] = field(default_factory=dict)
    last_seen: float = field(default_factory=time.monotonic)
    _memos: dict[str, tuple[Any, Any]] = field(default_factory=dict)

    def memo(self, name: str, depends_on: Any, compute: Callable[[], Value]) -> Value:
        """The latest value under a name, computed again when what it depends on has changed."""
        if name not in self._memos or self._memos[name][0] != depends_on:
            self._memos[name] = (depends_on, compute())
        return self._memos[name][1]

    def start(self, work: Callable[[Progress], Value]) -> Job[Value]:
        return Job(work, None if self.visitor.is_host else SHARED_QUEUE)

    def drop_job(self, name: str) -> None:
        if name in self.jobs:
            self.jobs.pop(name)[1].cancel()

    def forget_computed(self) -> None:
        for name in list(self.jobs):
            self.drop_job(name)
        self._memos.clear()

    def read(self, name: str, upload: Upload, keep_blank_rows: bool = False) -> Table | DataError:
        from clinml.data.io import read_bytes

        def attempt() -> Table | DataError:
            try:
                return read_bytes(
                    upload.content, upload.name, upload.options, keep_blank_rows=keep_blank_rows, origin=upload.origin
                )
            except DataError as error:
                return error

        return self.memo(f"read-{name}", upload, attempt)

    @property
    def holds_work(self) -> bool:
        held = (self.linked, self.draft, self.previous_draft, self.study, self.other_model, self.training, self.entry)
        return any(each is not None for each in held)

    @property
    def table(self) -> Table | None:
        """The draft's file, if it can be read."""
        table = self.read("draft", self.draft.upload) if self.draft else None
        if table is None or isinstance(table, DataError):
            return None
        from clinml.data.columns import with_parts

        return self.memo("parts", table, lambda: with_parts(table))

    @property
    def roles(self) -> Roles:
        """None count while the file lacks their columns, as under a wrong header row. The draft keeps them."""
        table = self.table
        if self.draft is None or table is None:
            return self.draft.roles if self.draft else Roles()
        from clinml.data.rows import change_name

        roles = self.draft.roles
        absent = roles.columns.difference(table.names, map(change_name, roles.changes), roles.compare)
        return roles if all(map(table.find, absent)) else Roles()

    @property
    def inspection(self) -> Inspection:
        if self.draft is None:
            raise DataError("Upload a table, or pick a sample.")
        from clinml.data.audit import inspect_table

        table = self.read("draft", self.draft.upload)
        if isinstance(table, DataError):
            raise DataError(table.sentence, table.option)
        roles = self.roles
        if all(map(table.find, roles.compare)):
            return self.memo("inspection", (table, roles), lambda: inspect_table(table, roles))
        from clinml.screening.published import with_rivals

        return self.memo("inspection", (table, roles), lambda: inspect_table(with_rivals(table, roles), roles))

    @property
    def cohort(self) -> Cohort:
        """Raises a DataError that says what is still needed."""
        if self.borrowed:
            return self.borrowed
        inspection = self.inspection
        from clinml.data import cohort_from

        return self.memo("cohort", (self.table, self.roles), lambda: cohort_from(inspection))

    @property
    def recipe(self) -> Recipe:
        from clinml.study.design import preset

        return self.design or preset()

    @property
    def library(self) -> Library | None:
        from clinml.storage import Library

        return Library(self.visitor.folder) if self.visitor.folder else None

    @property
    def model(self) -> ScreeningModel | None:
        return self.other_model or next(iter(self.models), None)

    @property
    def models(self) -> list[ScreeningModel]:
        """The one in use, and the study's."""
        from clinml.screening import screening_model

        return [each for each in (self.other_model, self.study and screening_model(self.study)) if each]

    @property
    def study_has_this_data(self) -> bool:
        if self.study is None:
            return False
        try:
            cohort, by = self.cohort, self.study.recipe.validation.by
            digest = self.memo("digest", (cohort, by), lambda: cohort.held_out_by(by).digest)
        except DataError:
            return False
        return digest == self.study.cohort.digest

    @property
    def study_has_this_design(self) -> bool:
        if self.study is None:
            return False
        return self.recipe.for_cohort(
            self.cohort if self.study_has_this_data else self.study.cohort
        ) == self.study.recipe.changed(pick=None)
