"""Progress bars for background jobs."""

from collections.abc import Callable
from typing import Any, TypeVar

import streamlit as st

from clinml.base.errors import count
from clinml.base.progress import Progress
from clinml.ui.job import Job
from clinml.ui.text import literal
from clinml.ui.workspace import Workspace

Result = TypeVar("Result")


@st.fragment(run_every=0.5)
def watch(job: Job[Any], key: str) -> None:
    """A bar with Cancel, which draws the page again when the job ends."""
    if job.is_done():
        st.rerun()
    stage, left = job.progress.stage, job.progress.seconds_left
    if left and left > 45:
        stage += f": about {count(round(left / 60), 'minute')} left"
    with st.container(border=True, horizontal=True, vertical_alignment="center"):
        st.progress(job.progress.share, "Stopping" if job.progress.cancel.is_set() else literal(stage))
        st.button("Cancel", key=f"cancel-{key}", on_click=job.cancel)


def computed(space: Workspace, key: str, work: Callable[[Progress], Result]) -> Result | None:
    """The result of slow work on the current study; until there is one, its progress or its failure, and None."""
    if key not in space.jobs:
        space.jobs[key] = Job(work)
        space.jobs[key].is_done(wait=0.15)  # quick work needs no bar
    return outcome_of(space, key)


def outcome_of(space: Workspace, key: str) -> Any:
    job = space.jobs[key]
    if not job.is_done():
        watch(job, key)
    elif job.error:
        st.error(literal(job.error), icon=":material/error:")
        st.button("Try again", key=f"again-{key}", on_click=space.drop_job, args=(key,))
    else:
        return job.result
    return None


def on_request(space: Workspace, key: str, label: str, work: Callable[[Progress], Result]) -> Result | None:
    """Like ``computed``, but it waits for a click, unless the study already keeps the table called ``key``."""
    from clinml.evidence.slow import cached_table

    kept = cached_table(space.study, key) if space.study else None
    if kept is not None:
        return kept
    if key not in space.jobs:
        st.button(label, type="primary", on_click=lambda: space.jobs.update({key: Job(work)}))
        return None
    return outcome_of(space, key)


def job_key(space: Workspace, group: str, *depends_on: object) -> str:
    """A key for a job on an uploaded file. The job for an earlier file or model is dropped."""

    def fresh() -> str:
        space.drop_job(group)
        return group

    return space.memo(f"job-{group}", depends_on, fresh)
