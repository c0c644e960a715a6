"""The Data page's fold, for what most files do not need."""

import streamlit as st

from clinml.data.table import Table
from clinml.ui import data_audit, data_roles, data_rows
from clinml.ui.question_form import ask_kind, kind_is_open
from clinml.ui.widgets import panel
from clinml.ui.workspace import Workspace

_ROWS_SHOWN = 100


def more_options(space: Workspace, table: Table) -> None:
    """It starts open if one of its options is in use."""
    roles = space.roles
    is_used = bool(roles.compare or roles.basic or roles.where or roles.later_from)
    label = "More: compare with a score, study only some rows, save these choices, see the rows"
    with panel(label, "data-more", "tune", is_used) as fold:
        data_roles.choose_comparators(space, table)
        left, right = st.columns(2, gap="large")
        with left:
            data_rows.choose_rows(space)
        with right:
            data_audit.ask_later_from(space, table)
        with st.container():
            if roles.outcome and not kind_is_open(space, table, table[roles.outcome]):
                ask_kind(space, table[roles.outcome])
        data_roles.keep_choices(space)
        if fold.open:
            st.caption(f"The first {min(len(table), _ROWS_SHOWN)} rows, as they were read:")
            st.dataframe(table.frame(slice(_ROWS_SHOWN)), height=240, hide_index=True)
