"""What every page has around it, and what a page does when it is opened too early."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, NoReturn

import streamlit as st

from clinml.base.errors import DataError
from clinml.ui import training
from clinml.ui.access import has_sign_in
from clinml.ui.job import explain_failure
from clinml.ui.navigation import NAVIGATED, PAGES, link, navigate
from clinml.ui.text import literal
from clinml.ui.workspace import Workspace, workspace

if TYPE_CHECKING:
    from clinml.data.cohort import Cohort
    from clinml.study.study import Study


@contextmanager
def page(name: str) -> Iterator[Workspace]:
    if NAVIGATED not in st.session_state:  # a first visit by deep link skips app.py
        navigate()
        st.stop()
    space = workspace()
    st.html(Path(__file__).with_name("style.css"))
    st.title(PAGES[name][1])
    try:
        training.collect(space)
        _sidebar(space)
        with st.container():  # always there, so that the rest of the page keeps its place
            training.status(space)
        yield space
    except Exception as error:  # noqa: BLE001  (no page shows a traceback)
        st.error(literal(explain_failure(error)), icon=":material/error:")


def _sidebar(space: Workspace) -> None:
    with st.sidebar:
        if space.study:
            synthetic = " (synthetic data)" if space.study.cohort.is_synthetic else ""
            st.caption(f"Study: {literal(space.study.name)}{synthetic}")
        if not space.visitor.folder:
            st.caption("This server is shared. Your work lasts for this visit, and is not saved.")
        if has_sign_in() and space.visitor.folder:
            st.caption(f"Signed in as {literal(str(st.user.get('email') or st.user.get('name') or 'you'))}")
            st.button("Sign out", on_click=st.logout)
        elif has_sign_in():
            st.button("Sign in to keep your studies", on_click=st.login)


def stop(message: str, *links: tuple[str, str]) -> NoReturn:
    st.info(literal(message), icon=":material/info:")
    for name, label in links:
        link(name, label)
    st.stop()


def need_cohort(space: Workspace) -> Cohort:
    try:
        return space.cohort
    except DataError as error:
        stop(f"First, finish the Data page. {error}", ("data", "Go to Data"))


def need_study(space: Workspace) -> Study:
    if space.study is None:
        if space.training:
            stop("This page fills in when the run has finished. You can use the other pages meanwhile.")
        first = ("design", "Go to Design") if space.table or space.borrowed else ("data", "Go to Data")
        saved = [("studies", "Open a saved study")] if space.visitor.folder else []
        stop("First, train a model. This page shows what comes of it.", first, *saved)
    if (changed := space.changed_since_run) and not space.training:
        st.warning(
            f"The {' and '.join(changed)} changed after this study was run, so this page shows the earlier study. "
            "Train again on the Design page to bring it up to date.",
            icon=":material/history:",
        )
    return space.study
