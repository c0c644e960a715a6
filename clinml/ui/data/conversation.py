"""What clinml needs to know, one question at a time, and the answers so far."""

from functools import partial

import streamlit as st

from clinml.base import Clarification, count, listing
from clinml.data import Table
from clinml.data.audit import Inspection
from clinml.data.leakage import KNOWN_AT_SCREENING
from clinml.data.rows import change_name
from clinml.ui.actions import data, question
from clinml.ui.state import Workspace
from clinml.ui.widgets import act, ask, literal, panel, required, some_of

_VISITS = {
    "first": "The model predicts from each patient's first visit.",
    "any": "The model predicts from any visit before the outcome.",
    "own": "Every row is used as it is.",
}
_SHARED_IDS = {
    "same": "The same ID at two hospitals is one patient.",
    "different": "Each hospital numbers its own patients.",
}
_AT_ZERO = {
    "drop": "Patients who had the outcome at time zero are left out.",
    "keep": "An outcome at time zero counts as a new case.",
}


def ask_next(space: Workspace, questions: list[Clarification]) -> None:
    if not questions:
        return
    st.subheader("What clinml needs to know")
    asked = questions[0]
    with st.container(border=True, key="open-question"):
        ask(asked, partial(question.answer, space))
        if asked.code == KNOWN_AT_SCREENING and space.table:
            _shortcuts(space, space.table, asked)
    if len(questions) > 1:
        st.caption(f"{count(len(questions) - 1, 'more question')} may follow. An answer often settles several.")


def _shortcuts(space: Workspace, table: Table, asked: Clarification) -> None:
    st.caption("The day of screening is the day on which a doctor would use the model. To answer for many at once:")
    with st.container(horizontal=True, vertical_alignment="bottom"):
        st.button(
            "All of my columns were known by then",
            help="Those that are surely later stay out. The report says that you confirmed the rest.",
            on_click=act(data.set_roles, space, known="all"),
        )
        st.selectbox(
            "Everything from this column on was recorded later",
            table.names[1:],
            None,
            placeholder="Choose a column, if the file is laid out that way",
            help="Many files have baseline columns on the left, and follow-up on the right.",
            **required("later-from", space.roles.later_from, lambda name: data.set_roles(space, later_from=name)),
        )
    if len(asked.columns) > 1:
        st.caption("If only some of them were known, untick the others under 'Inputs', below.")


def offer_changes(space: Workspace, inspection: Inspection) -> None:
    roles = space.roles
    if roles.visits != "any":
        return
    added = set(map(change_name, roles.changes))
    names = [
        each.column.name
        for each in inspection.columns
        if each.role == "input" and each.values.dtype == float and each.column.name not in (*added, roles.start)
    ]
    st.multiselect(
        "Add the change since the first visit in",
        placeholder="Optional, such as a memory score",
        help="A falling score can say more than a low one. At each visit, only the results so far are used.",
        **some_of("changes", names, list(roles.changes), partial(question.set_changes, space)),
    )


def show_answers(space: Workspace) -> None:
    """Each can be taken back, so that no answer is a dead end. An answer on one column shows in the list of inputs."""
    roles = space.roles
    said = {
        ("visits", "visit_time", "changes"): _VISITS.get(roles.visits or ""),
        ("at_zero",): _AT_ZERO.get(roles.at_zero or ""),
        ("real_rows",): roles.real_rows and "Every row is a different, real patient.",
        ("where",): roles.where and f"Only rows are studied where {listing(roles.where)}.",
        ("known",): roles.known and "All columns were known on the day of screening.",
        ("later_from",): roles.later_from and f"Everything from '{roles.later_from}' on came later.",
        ("id",): "No column is a patient ID." if roles.id == "" else roles.id and f"The patient ID is '{roles.id}'.",
        ("shared_ids",): _SHARED_IDS.get(roles.shared_ids or ""),
        ("site",): roles.site and f"'{roles.site}' is the hospital or site.",
    }
    given = {fields: sentence for fields, sentence in said.items() if sentence}
    if not given:
        return
    with panel(f"Your answers ({len(given)})", "answers", "checklist"):
        for fields, sentence in given.items():
            with st.container(horizontal=True, vertical_alignment="center"):
                st.markdown(literal(sentence), width="stretch")
                st.button("Take back", key=f"take-back-{fields[0]}", on_click=act(question.take_back, space, fields))
