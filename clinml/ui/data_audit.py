"""The Data page's list of the columns that may be known only later, with the switches that overrule the audit."""

from functools import partial

import streamlit as st

from clinml.base.errors import count
from clinml.data.hindsight import QUESTION, Doubt
from clinml.data.inspection import Inspection
from clinml.data.table import Table
from clinml.ui.actions import data
from clinml.ui.bound import bind
from clinml.ui.text import literal
from clinml.ui.widgets import panel
from clinml.ui.workspace import Workspace

_MOST_IN_SIGHT = 8


def ask_what_was_known(space: Workspace, inspection: Inspection) -> None:
    """Only where the audit has doubts."""
    if not inspection.doubts:
        return
    st.subheader(QUESTION)
    st.caption("These columns seem to be filled in later. Each stays out of the model until you switch it on.")
    for doubt in inspection.doubts[:_MOST_IN_SIGHT]:
        _doubtful_column(space, doubt)
    if rest := inspection.doubts[_MOST_IN_SIGHT:]:
        with panel(f"And {count(len(rest), 'more column')}", "more-doubtful") as more:
            for doubt in rest if more.open else []:
                _doubtful_column(space, doubt)


def ask_later_from(space: Workspace, table: Table) -> None:
    st.selectbox(
        "Everything from this column on was recorded later",
        table.names[1:],
        None,
        placeholder="Choose a column, if the file is laid out that way",
        help="Many files have baseline columns on the left, and follow-up on the right.",
        **bind("later-from", space.roles.later_from, lambda name: data.set_roles(space, later_from=name)),
    )


def _doubtful_column(space: Workspace, doubt: Doubt) -> None:
    with st.container(horizontal=True, vertical_alignment="center", border=True):
        st.markdown(f"**{literal(doubt.column)}**: {literal(doubt.reason)}.", width="stretch")
        sets_kept = partial(data.set_kept, space, doubt.column)
        st.toggle("Known in time", **bind(f"known-{doubt.column}", doubt.overruled, sets_kept))
