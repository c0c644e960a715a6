"""One visitor's work. It is all of the dashboard's state, apart from the widgets' own."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING, Any

import streamlit as st

from clinml.base.errors import DataError, StoreError
from clinml.data.roles import Roles
from clinml.ui.access import Visitor, current_visitor
from clinml.ui.job import Job

if TYPE_CHECKING:  # the first page comes up before these are imported
    from clinml.data.cohort import Cohort
    from clinml.data.inspection import Inspection
    from clinml.data.table import Table
    from clinml.screening.model import ScreeningModel
    from clinml.storage.library import Library
    from clinml.study.recipe import Recipe
    from clinml.study.study import Study
    from clinml.study.tasks import Fits


@dataclass
class Workspace:
    """
    Attributes
    ----------
    upload
        The name and bytes of the last file, even if it could not be read, so that it can be read in another way.
    read_from
        The upload that ``table`` was read from.
    borrowed
        A study's cohort, which stands in for the file's until the Data page is changed.
    ran
        The data digest and the recipe that ``study`` came from.
    model
        A model that was opened from a file or recalibrated, in place of the study's.
    uploads
        The name and bytes of each file that the study's model is applied to. An uploader forgets them off its page.
    editions
        Counters in widget keys. Raising one resets its widgets.
    """

    visitor: Visitor
    upload: tuple[str, bytes] | None = None
    read_from: tuple[str, bytes] | None = None
    table: Table | None = None
    roles: Roles = field(default_factory=Roles)
    borrowed: Cohort | None = None
    design: Recipe | None = None
    training: Job[Any] | None = None
    fits: Fits | None = None
    study: Study | None = None
    ran: tuple[str, Recipe] | None = None
    model: ScreeningModel | None = None
    problem: str | None = None
    jobs: dict[str, Job[Any]] = field(default_factory=dict)
    uploads: dict[str, tuple[str, bytes] | None] = field(default_factory=dict)
    editions: dict[str, int] = field(default_factory=dict)
    _memos: dict[str, tuple[Any, Any]] = field(default_factory=dict)

    def key(self, group: str, name: object = "") -> str:
        return f"{group}-{self.editions.get(group, 0)}-{name}"

    def reset(self, *groups: str) -> None:
        for group in groups:
            for key in [key for key in st.session_state if str(key).startswith(self.key(group))]:
                del st.session_state[key]
            self.editions[group] = self.editions.get(group, 0) + 1

    def memo(self, name: str, depends_on: Any, compute: Callable[[], Any]) -> Any:
        """The latest value under a name, computed again when what it depends on has changed."""
        if name not in self._memos or self._memos[name][0] != depends_on:
            self._memos[name] = (depends_on, compute())
        return self._memos[name][1]

    def use_table(self, table: Table, roles: Roles) -> None:
        self.table, self.read_from, self.roles, self.borrowed = table, self.upload, roles, None
        self.reset("roles", "roles-answers")

    def set_roles(self, **changes: Any) -> None:
        if (roles := replace(self.roles, **changes)) != self.roles:
            self.roles, self.borrowed = roles, None

    @property
    def inspection(self) -> Inspection:
        from clinml.data.inspection import inspect_table

        if (table := self.table) is None:
            raise DataError("Upload a table, or pick a sample.")
        return self.memo("inspection", (table, self.roles), lambda: inspect_table(table, self.roles))

    @property
    def cohort(self) -> Cohort:
        """Raises a DataError that says what is still needed."""
        if self.borrowed:
            return self.borrowed
        inspection = self.inspection
        from clinml.data.cohort import cohort_from

        return self.memo("cohort", (self.table, self.roles), lambda: cohort_from(inspection))

    @property
    def recipe(self) -> Recipe:
        from clinml.study.presets import preset

        return self.design or preset()

    def use_recipe(self, recipe: Recipe | None) -> None:
        """None goes back to the default."""
        self.design = recipe
        self.reset("design")

    @property
    def library(self) -> Library | None:
        from clinml.storage.library import Library

        return Library(self.visitor.folder) if self.visitor.folder else None

    def use_study(self, study: Study | None, ran: tuple[str, Recipe] | None = None) -> None:
        self.study, self.ran, self.model = study, ran, None
        self.stop_jobs()
        self.uploads.clear()
        self.reset("results", "uploads")

    def open_study(self, study: Study) -> None:
        """Make a saved study the current one, with its cohort and design."""
        self.borrowed = study.cohort
        self.use_recipe(study.recipe.changed(pick=None))
        self.use_study(study, (study.cohort.digest, self.recipe))

    def revise(self, study: Study) -> None:
        """Put a changed study in place of the current one, and save the change."""
        self.stop_jobs()
        self.study, self.model = study, None
        self.save_change(study)

    def save_change(self, study: Study) -> None:
        from clinml.storage.study_folder import update_study

        try:
            update_study(study)
        except StoreError as error:
            self.problem = f"The change holds for this visit, but was not saved. {error}"

    def drop_job(self, key: str) -> None:
        if job := self.jobs.pop(key, None):
            job.cancel()

    def stop_jobs(self) -> None:
        for key in list(self.jobs):
            self.drop_job(key)

    @property
    def changed_since_run(self) -> list[str]:
        if self.ran is None:
            return []
        try:
            digest = self.cohort.digest
        except DataError:
            digest = ""
        return ["data"] * (digest != self.ran[0]) + ["design"] * (self.recipe != self.ran[1])


def workspace() -> Workspace:
    visitor = current_visitor()
    if "workspace" not in st.session_state or st.session_state["workspace"].visitor != visitor:
        st.session_state["workspace"] = Workspace(visitor)
    return st.session_state["workspace"]
