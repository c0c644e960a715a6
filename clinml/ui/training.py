"""The run in the background. It survives clicks, page switches and, for a visitor with a folder, a refresh."""

from __future__ import annotations

from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

import streamlit as st

from clinml.base.errors import StoreError
from clinml.base.progress import Progress
from clinml.ui.job import Job, host_workers
from clinml.ui.navigation import go_to
from clinml.ui.text import literal
from clinml.ui.waiting import watch
from clinml.ui.workspace import Workspace

if TYPE_CHECKING:
    from clinml.study.recipe import Recipe
    from clinml.study.study import Study


@dataclass(frozen=True)
class Finished:
    study: Study
    ran: tuple[str, Recipe]
    unsaved: str | None


_RUNS: dict[Path, Job[Finished]] = {}  # by the owner's folder


def start(space: Workspace) -> None:
    """Train on the current cohort and design, and go to the Results page."""
    import clinml
    from clinml.study.tasks import Fits

    cohort, recipe, library = space.cohort, space.recipe, space.library
    fits = space.fits = space.fits or Fits()

    def work(progress: Progress) -> Finished:
        study = clinml.run_study(cohort, recipe, workers=host_workers(), progress=progress, fits=fits)
        progress.update(1, "Saving")
        clinml.screening_model(study)
        try:
            if library:
                library.add(study)
        except StoreError as error:
            return Finished(study, (cohort.digest, recipe), f"The study finished, but was not saved. {error}")
        return Finished(study, (cohort.digest, recipe), None)

    space.problem, space.training = None, Job(work)
    if space.visitor.folder:
        _RUNS[space.visitor.folder] = space.training
    go_to("results")


def collect(space: Workspace) -> None:
    """Find a run that an earlier page load started, and take in the study of one that has ended."""
    folder = space.visitor.folder
    if space.training is None and folder and not (space.table or space.study):
        space.training = _RUNS.get(folder)
    job = space.training
    if job is None or not job.is_done():
        return
    space.training = None
    if folder and _RUNS.get(folder) is job:
        del _RUNS[folder]
    space.problem = job.result.unsaved if job.result else job.error
    if job.result and (space.table or space.borrowed):
        space.use_study(job.result.study, job.result.ran)
    elif job.result:
        space.open_study(job.result.study)


def status(space: Workspace) -> None:
    if space.training:
        watch(space.training, "training")
    if space.problem:
        with st.container(horizontal=True, vertical_alignment="center"):
            st.warning(literal(space.problem), icon=":material/warning:")
            st.button("Dismiss", on_click=setattr, args=(space, "problem", None))
