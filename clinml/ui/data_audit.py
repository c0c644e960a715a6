"""The Data page's account of the columns that the audit leaves out, and the switches that overrule it."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import TypeVar

import streamlit as st

from clinml.base.errors import count
from clinml.data.hindsight import QUESTION, Doubt
from clinml.data.inspection import Examined, Inspection
from clinml.ui.actions import data
from clinml.ui.bound import act, bind
from clinml.ui.text import literal
from clinml.ui.widgets import panel
from clinml.ui.workspace import Workspace

_MOST_IN_SIGHT = 8
Item = TypeVar("Item")


def show_audit(space: Workspace, inspection: Inspection) -> None:
    if inspection.id and space.roles.id is None:
        st.caption(literal(f"'{inspection.id.name}' is taken as the patient ID."))
    flawed = [each for each in inspection.columns if each.objection and not each.doubt]
    flawed = [each for each in flawed if each.column.name not in space.roles.exclude]
    _short_list(space, flawed, _flawed_column, "more-flawed")
    _ask_what_was_known(space, inspection)


def _ask_what_was_known(space: Workspace, inspection: Inspection) -> None:
    st.subheader(QUESTION)
    if inspection.doubts:
        st.caption("These columns seem to be filled in later. Each stays out of the model until you switch it on.")
    else:
        st.caption("No column looks as if it were filled in later. If you know of one, leave it out.")
    _short_list(space, inspection.doubts, _doubtful_column, "more-doubtful")
    st.selectbox(
        "Everything from this column on was recorded later",
        inspection.table.names[1:],
        None,
        placeholder="Choose a column, if the file is laid out that way",
        help="Many files have baseline columns on the left, and follow-up on the right.",
        **bind("later-from", space.roles.later_from, lambda name: data.set_roles(space, later_from=name)),
    )


def _short_list(space: Workspace, items: Sequence[Item], show: Callable[[Workspace, Item], None], key: str) -> None:
    for item in items[:_MOST_IN_SIGHT]:
        show(space, item)
    if rest := items[_MOST_IN_SIGHT:]:
        with panel(f"And {count(len(rest), 'more column')}", key) as more:
            for item in rest if more.open else []:
                show(space, item)


def _doubtful_column(space: Workspace, doubt: Doubt) -> None:
    with st.container(horizontal=True, vertical_alignment="center", border=True):
        st.markdown(f"**{literal(doubt.column)}**: {literal(doubt.reason)}.", width="stretch")
        sets_kept = partial(data.set_kept, space, doubt.column)
        st.toggle("Known in time", **bind(f"known-{doubt.column}", doubt.overruled, sets_kept))


def _flawed_column(space: Workspace, each: Examined) -> None:
    name = each.column.name
    is_kept = each.role == "input"
    with st.container(horizontal=True, vertical_alignment="center", border=True):
        message = each.objection.message if each.objection and not is_kept else f"'{name}' is used at your request."
        st.markdown(literal(message), width="stretch")
        st.button(
            "Leave it out" if is_kept else "Use it",
            key=f"keep-{name}",
            on_click=act(data.set_kept, space, name, not is_kept),
            disabled=each.column.kind == "empty",
        )
