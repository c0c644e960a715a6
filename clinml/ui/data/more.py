"""The Data page's fold, for what most files do not need."""

import streamlit as st

from clinml.data import Table
from clinml.ui.data import rows, sampling
from clinml.ui.data.question_form import ask_kind, kind_is_open
from clinml.ui.data.roles import choose_comparators, choose_id, keep_choices
from clinml.ui.state import Workspace
from clinml.ui.widgets import panel

_ROWS_SHOWN = 100


def more_options(space: Workspace, table: Table) -> None:
    """It starts open if one of its options is in use."""
    roles = space.roles
    is_used = bool(roles.compare or roles.basic)
    label = "More: compare with a score, study only some rows, name the hospital or the patient ID, see the rows"
    with panel(label, "data-more", "tune", is_used) as fold:
        choose_comparators(space, table)
        rows.choose_rows(space)
        with st.container():
            if roles.outcome and not kind_is_open(space, table, table[roles.outcome]):
                ask_kind(space, table[roles.outcome])
        with st.container(horizontal=True):
            sampling.choose_site(space, table)
            choose_id(space, table)
        keep_choices(space)
        if fold.open:
            st.caption(f"The first {min(len(table), _ROWS_SHOWN)} rows, as they were read:")
            st.dataframe(table.frame(slice(_ROWS_SHOWN)), height=240, hide_index=True)
